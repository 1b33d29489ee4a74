//! Finds where the keys, values and comments of a YAML text are, which its parser does not say.
//!
//! The text has been parsed already. On what people seldom write, such as `? key`, the scan may be
//! wrong, and reading the edit back finds that out.

use std::ops::Range;

pub struct Layout {
    pub root: NodeSpan,
    /// Each runs from its `#` to the end of its line.
    pub comments: Vec<Range<usize>>,
}

pub struct NodeSpan {
    /// Just after the colon, dash or anchor that it follows.
    pub after: usize,
    /// From its first character to its last, so without the comment at its end.
    pub span: Range<usize>,
    pub shape: Shape,
}

pub enum Shape {
    Empty,
    BlockMap(Vec<MapEntry>),
    FlowMap(Vec<MapEntry>),
    /// Its entries start at their dashes, and have no keys.
    BlockList(Vec<MapEntry>),
    Other,
}

pub struct MapEntry {
    pub key: String,
    pub start: usize,
    pub value: NodeSpan,
}

impl NodeSpan {
    pub fn entries(&self) -> &[MapEntry] {
        match &self.shape {
            Shape::BlockMap(entries) | Shape::FlowMap(entries) => entries,
            Shape::Empty | Shape::BlockList(_) | Shape::Other => &[],
        }
    }
}

impl Layout {
    pub fn scan(text: &str) -> Self {
        let mut scanner = Scanner { text, at: 0, comments: Vec::new() };
        scanner.skip_gap();
        if scanner.is_at("---") {
            scanner.at += 3;
        }
        let root = scanner.part(Within::File);
        scanner.skip_gap();
        Self { root, comments: scanner.comments }
    }
}

pub fn column(text: &str, at: usize) -> usize {
    at - text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// What a value belongs to, and the column of that key or dash.
#[derive(Clone, Copy, PartialEq)]
enum Within {
    File,
    Key(usize),
    Dash(usize),
    Brackets,
}

impl Within {
    /// Whether a line that starts in this column is still a part of the value.
    fn holds(self, column: usize) -> bool {
        match self {
            Self::Key(indent) | Self::Dash(indent) => column > indent,
            Self::File | Self::Brackets => true,
        }
    }
}

struct Scanner<'a> {
    text: &'a str,
    at: usize,
    comments: Vec<Range<usize>>,
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn line(&self) -> &'a str {
        self.rest().lines().next().unwrap_or("")
    }

    fn column(&self) -> usize {
        column(self.text, self.at)
    }

    /// Whether `mark` comes next, as a word of its own.
    fn is_at(&self, mark: &str) -> bool {
        self.rest()
            .strip_prefix(mark)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(BLANK))
    }

    fn is_over(&self) -> bool {
        self.rest().is_empty() || self.column() == 0 && (self.is_at("...") || self.is_at("---"))
    }

    fn skip_gap(&mut self) {
        loop {
            self.at = self.text.len() - self.rest().trim_start_matches(BLANK).len();
            if !self.rest().starts_with('#') {
                return;
            }
            self.skip_comment();
        }
    }

    fn skip_comment(&mut self) {
        let comment = self.at..self.at + self.line().len();
        self.at = comment.end;
        // The scan looks ahead, and so may pass a comment twice.
        if self.comments.last().is_none_or(|last| last.start < comment.start) {
            self.comments.push(comment);
        }
    }

    fn part(&mut self, within: Within) -> NodeSpan {
        let after = self.at;
        self.skip_gap();
        let (start, column) = (self.at, self.column());
        let starts_line = self.text[start - column..start].trim().is_empty();
        let is_list = within != Within::Brackets && self.is_at("-");
        let belongs =
            !starts_line || within.holds(column) || is_list && within == Within::Key(column);
        let is_closed = within == Within::Brackets && self.rest().starts_with([',', ']', '}']);
        if self.is_over() || !belongs || is_closed {
            self.at = after;
            return NodeSpan { after, span: after..after, shape: Shape::Empty };
        }
        let may_nest =
            within != Within::Brackets && (starts_line || matches!(within, Within::Dash(_)));
        let shape = match self.rest().as_bytes()[0] {
            b'&' | b'!' => {
                self.at += self.rest().find(BLANK).unwrap_or(self.rest().len());
                return self.part(within);
            }
            b'{' => Shape::FlowMap(self.brackets()),
            b'[' => {
                self.brackets();
                Shape::Other
            }
            b'|' | b'>' => self.block_of_text(within),
            _ if is_list && may_nest => Shape::BlockList(self.block(Self::item)),
            _ if may_nest && self.is_at_key() => Shape::BlockMap(self.block(Self::entry)),
            _ => self.scalar(within),
        };
        NodeSpan { after, span: start..self.at, shape }
    }

    /// Reads entries for as long as they start in this column.
    fn block(&mut self, read: fn(&mut Self) -> Option<MapEntry>) -> Vec<MapEntry> {
        let (indent, mut end, mut entries) = (self.column(), self.at, Vec::new());
        while !self.is_over()
            && self.column() == indent
            && let Some(entry) = read(self)
        {
            entries.push(entry);
            end = self.at;
            self.skip_gap();
        }
        self.at = end;
        entries
    }

    fn item(&mut self) -> Option<MapEntry> {
        let (start, within) = (self.at, Within::Dash(self.column()));
        self.is_at("-").then(|| {
            self.at += 1;
            MapEntry { key: String::new(), start, value: self.part(within) }
        })
    }

    fn entry(&mut self) -> Option<MapEntry> {
        let (start, within) = (self.at, Within::Key(self.column()));
        let key = self.key(within)?;
        Some(MapEntry { key, start, value: self.part(within) })
    }

    fn is_at_key(&mut self) -> bool {
        let start = self.at;
        let found = self.key(Within::File).is_some();
        self.at = start;
        found
    }

    /// Reads a key and its colon, or else nothing.
    fn key(&mut self, within: Within) -> Option<String> {
        let start = self.at;
        if !self.skip_quoted() {
            self.at += plain_length(self.line(), within, true);
        }
        let key = self.text[start..self.at].trim_matches(['"', '\'']).to_owned();
        let after = self.rest().trim_start_matches([' ', '\t']).strip_prefix(':');
        self.at = after.map_or(start, |after| self.text.len() - after.len());
        after.map(|_| key)
    }

    fn brackets(&mut self) -> Vec<MapEntry> {
        let mut entries = Vec::new();
        self.at += 1;
        loop {
            self.skip_gap();
            let start = self.at;
            match self.rest().chars().next() {
                None => return entries,
                Some(']' | '}') => {
                    self.at += 1;
                    return entries;
                }
                Some(next) => {
                    let key = self.key(Within::Brackets).unwrap_or_default();
                    let value = self.part(Within::Brackets);
                    if self.at == start {
                        self.at += next.len_utf8();
                    } else {
                        entries.push(MapEntry { key, start, value });
                    }
                }
            }
        }
    }

    fn skip_quoted(&mut self) -> bool {
        let mut chars = self.rest().char_indices().peekable();
        let Some((_, quote @ ('"' | '\''))) = chars.next() else { return false };
        while let Some((at, c)) = chars.next() {
            if quote == '"' && c == '\\' {
                chars.next();
            } else if c == quote && chars.next_if(|&(_, next)| next == '\'' && c == '\'').is_none()
            {
                self.at += at + 1;
                return true;
            }
        }
        false
    }

    fn scalar(&mut self, within: Within) -> Shape {
        if self.skip_quoted() {
            return Shape::Other;
        }
        loop {
            self.at += plain_length(self.line(), within, false);
            let end = self.at;
            self.at = self.text.len() - self.rest().trim_start_matches(BLANK).len();
            let goes_on = self.text[end..self.at].contains('\n') && within.holds(self.column());
            if !goes_on || self.is_over() || plain_length(self.line(), within, false) == 0 {
                self.at = end;
                return Shape::Other;
            }
        }
    }

    /// After `|` or `>`, every line that is indented as far as the first is text.
    fn block_of_text(&mut self, within: Within) -> Shape {
        let (header, below) = (self.line(), self.at + self.line().len());
        let mut end = self.at + header.find(BLANK).unwrap_or(header.len());
        if let Some(comment) = header.find('#') {
            self.at += comment;
            self.skip_comment();
        }
        let (mut at, mut indent) = (below, None);
        for line in self.text[below..].split_inclusive('\n') {
            let column = line.len() - line.trim_start_matches(' ').len();
            if !line.trim().is_empty() {
                if !within.holds(column) || column < *indent.get_or_insert(column) {
                    break;
                }
                end = at + line.trim_end_matches(['\r', '\n']).len();
            }
            at += line.len();
        }
        self.at = end;
        Shape::Other
    }
}

const BLANK: [char; 4] = [' ', '\t', '\r', '\n'];

/// How much of `line` is unquoted text. Only a key ends at a colon, because the TypeScript Roll
/// wrote values such as `fast: cheap` without quotes.
fn plain_length(line: &str, within: Within, is_key: bool) -> usize {
    let ends = |&(at, c): &(usize, char)| match c {
        '#' => at == 0 || line[..at].ends_with(BLANK),
        ':' => is_key && line[at + 1..].chars().next().is_none_or(|next| BLANK.contains(&next)),
        ',' | '[' | ']' | '{' | '}' => within == Within::Brackets,
        _ => false,
    };
    let end = line.char_indices().find(ends).map_or(line.len(), |(at, _)| at);
    line[..end].trim_end_matches(BLANK).len()
}
