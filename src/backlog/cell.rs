//! The description cell: a title with tags in it.
//!
//! Whatever [`escape_title`] writes reads back as the same title with no tags. It uses only
//! Markdown's own escapes, `\|` and `&#NN;`, so the row still renders as it was typed.

use std::borrow::Cow;

use super::markdown::{after_colon, card_id, split_token, strip_word};
use super::quote;
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::text::one_line;

/// How far to look for the end of a word that is only to be quoted in a message.
const LONGEST_WORD: usize = 100;

#[derive(Debug, Default, PartialEq)]
pub struct Tags {
    pub depends_on: Vec<CardId>,
    pub split_from: Option<CardId>,
    pub imported: Option<String>,
    pub manual_merge: bool,
    /// The names in its `agent:` tags. More than one is a fault.
    pub agents: Vec<String>,
    /// What is wrong with the first tag that could not be read.
    pub unreadable: Option<Message>,
}

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    DependsOn,
    SplitFrom,
    Imported,
    ManualMerge,
    Autofix,
    Agent,
    /// Earlier versions of Roll wrote it. It is only kept out of the title.
    Retired,
}

/// The first place from byte `from` on that starts as some tag's name does. Every byte of every
/// title comes through here, so it only looks bytes up in a table.
fn next_candidate(cell: &str, from: usize) -> Option<usize> {
    const STARTS: [&[u8; 3]; 10] =
        [b"age", b"aut", b"cha", b"dep", b"est", b"man", b"rol", b"spl", b"tas", b"tar"];
    // For each of the three places, the names that have a given letter there, one bit each.
    static NAMES: [[u16; 256]; 3] = {
        let (mut names, mut at) = ([[0; 256]; 3], 0);
        while at < 3 * STARTS.len() {
            let (name, place) = (at / 3, at % 3);
            names[place][STARTS[name][place] as usize] |= 1 << name;
            names[place][STARTS[name][place].to_ascii_uppercase() as usize] |= 1 << name;
            at += 1;
        }
        names
    };
    let starts_tag = |&[a, b, c]: &[u8; 3]| {
        NAMES[0][a as usize] & NAMES[1][b as usize] & NAMES[2][c as usize] != 0
    };
    cell.as_bytes()[from..].array_windows().position(starts_tag).map(|at| from + at)
}

/// Whether a cell is printable ASCII with single spaces, and has no escape or comment. It does not
/// stop early, which lets the compiler look at many bytes at once.
fn is_simple(cell: &str) -> bool {
    let bytes = cell.as_bytes();
    let is_odd = |byte: u8| {
        !(b' '..=b'~').contains(&byte) | (byte == b'<') | (byte == b'&') | (byte == b'|')
    };
    let pairs = bytes.iter().zip(bytes.get(1..).unwrap_or(&[]));
    !bytes.iter().fold(false, |found, &byte| found | is_odd(byte))
        && !pairs.fold(false, |found, (&a, &b)| found | ((a == b' ') & (b == b' ')))
}

/// The tag whose name starts at byte `at`, and the text after its name and colon.
#[inline]
fn tag_at(cell: &str, at: usize) -> Option<(Tag, &str)> {
    let bytes = cell.as_bytes();
    let names: &[(&str, Tag)] = match [bytes[at] | 0x20, *bytes.get(at + 1)? | 0x20] {
        [b'a', b'g'] => &[("agent", Tag::Agent)],
        [b'a', b'u'] => &[("autofix", Tag::Autofix)],
        [b'c', b'h'] => &[("chain depth", Tag::Retired)],
        [b'd', b'e'] => &[("depends on", Tag::DependsOn)],
        [b'e', b's'] => &[("est min", Tag::Retired)],
        [b'm', b'a'] => &[("manual merge", Tag::ManualMerge), ("manual only", Tag::Retired)],
        [b'r', b'o'] => &[("roll:manual merge", Tag::ManualMerge)],
        [b's', b'p'] => &[("split from", Tag::SplitFrom)],
        [b't', b'a'] => &[("task key", Tag::Imported), ("target submodule", Tag::Retired)],
        _ => return None,
    };
    let before = at.checked_sub(1).map_or(b' ', |at| bytes[at]);
    if before.is_ascii_alphanumeric() {
        return None;
    }
    let text = &cell[at..];
    let (tag, rest) = names.iter().find_map(|&(name, tag)| Some((tag, strip_word(text, name)?)))?;
    let is_prose = text[..text.len() - rest.len()].contains(' ') && !b"`[".contains(&before);
    match (tag, after_colon(rest)) {
        (Tag::DependsOn, Some(value)) => Some((tag, value)),
        (Tag::Agent, Some(value)) => {
            // `User-agent:Bot` and `the agent: it crashes` are parts of a title.
            let is_tag =
                b"`[".contains(&before) || b" (".contains(&before) && !value.starts_with(' ');
            (is_tag && !agent_name(value).is_empty()).then_some((tag, value))
        }
        _ if is_prose => None,
        (Tag::ManualMerge | Tag::Autofix | Tag::DependsOn, _) => Some((tag, rest)),
        (_, value) => Some((tag, value?)),
    }
}

/// The name at the start of an `agent:` tag's value.
fn agent_name(value: &str) -> &str {
    let value = value.trim_start();
    &value[..value.find([' ', '`', ']', ')', ',']).unwrap_or(value.len())]
}

impl Tags {
    /// Takes in the tags of one cell, and returns the rest of it as a title.
    pub fn read(&mut self, cell: &str) -> String {
        let is_simple = is_simple(cell);
        let cell = if is_simple { cell.into() } else { without_comments(cell) };
        let cell = &*cell;
        let mut title = String::with_capacity(cell.len());
        let (mut kept_from, mut from) = (0, 0);
        while let Some(at) = next_candidate(cell, from) {
            from = at + 1;
            if let Some(end) =
                tag_at(cell, at).and_then(|(tag, rest)| self.take(tag, cell, at, rest))
            {
                let (start, end) = wrapped(cell, at, end).unwrap_or((at, end));
                title.push_str(cell[kept_from..start.max(kept_from)].trim_end());
                (kept_from, from) = (end, end);
            }
        }
        title.push_str(cell[kept_from..].trim_end());
        if is_simple && !title.starts_with(' ') {
            return title;
        }
        if let Cow::Owned(unescaped) = unescape(&title) {
            title = unescaped;
        }
        if is_tidy(&title) { title } else { one_line(&title) }
    }

    /// Notes one tag. Returns where it ends, unless it is to stay in the title.
    fn take(&mut self, tag: Tag, cell: &str, at: usize, rest: &str) -> Option<usize> {
        let end_at = |rest: &str| cell.len() - rest.len();
        match tag {
            Tag::ManualMerge | Tag::Autofix => {
                self.manual_merge = true;
                let is_last = rest.is_empty() || rest.starts_with(" `");
                let stands_apart = wrapped(cell, at, end_at(rest)).is_some()
                    || tag == Tag::ManualMerge && is_last && cell[..at].ends_with(' ');
                stands_apart.then(|| end_at(rest))
            }
            Tag::Agent => {
                let name = agent_name(rest);
                if !self.agents.iter().any(|other| other.eq_ignore_ascii_case(name)) {
                    self.agents.push(one_line(name));
                }
                Some(end_at(&rest.trim_start()[name.len()..]))
            }
            Tag::Imported | Tag::Retired => {
                let value = rest.trim_start();
                let length = value.find([' ', '`', ']', ')']).unwrap_or(value.len());
                if tag == Tag::Imported && length > 0 {
                    self.imported = Some(value[..length].to_owned());
                }
                (length > 0).then(|| end_at(&value[length..]))
            }
            Tag::DependsOn | Tag::SplitFrom => {
                let name = &cell[at..end_at(rest)];
                let is_certain = name.ends_with([':', '：'])
                    && !name.trim_end_matches([':', '：', ' ']).contains(' ')
                    || cell[..at].ends_with('`');
                let list = IdList::read(rest);
                if let Some(word) = list.stray.filter(|_| is_certain || !list.ids.is_empty()) {
                    self.note_stray(word);
                    self.depends_on.extend(list.ids.into_iter().filter(|_| tag == Tag::DependsOn));
                    return None;
                }
                let end = (list.rest.len() < rest.len()).then(|| end_at(list.rest));
                match tag {
                    Tag::SplitFrom => self.split_from = list.ids.into_iter().next(),
                    _ => self.depends_on.extend(list.ids),
                }
                end
            }
        }
    }

    /// Takes in a cell of a `Depends on` column.
    pub fn read_dependencies(&mut self, cell: &str) {
        let list = IdList::read(cell.trim_start_matches('`'));
        let rest = Some(list.rest).filter(|rest| rest.contains(char::is_alphanumeric));
        if let Some(word) = list.stray.or(rest) {
            self.note_stray(word);
        }
        self.depends_on.extend(list.ids);
    }

    fn note_stray(&mut self, word: &str) {
        self.unreadable.get_or_insert_with(|| msg!("{}, which is not a card ID", quote(word)));
    }
}

struct IdList<'a> {
    ids: Vec<CardId>,
    /// What stands where an ID should.
    stray: Option<&'a str>,
    rest: &'a str,
}

impl<'a> IdList<'a> {
    fn read(text: &'a str) -> Self {
        let mut list = Self { ids: Vec::new(), stray: None, rest: text };
        if let Some(rest) = ["none", "n/a"].iter().find_map(|no| strip_word(text.trim_start(), no))
        {
            return Self { rest, ..list };
        }
        let is_gap = |c: char| c.is_whitespace() || ",，、;；&+/".contains(c);
        loop {
            let next = list.rest.trim_start_matches(is_gap);
            let gap = &list.rest[..list.rest.len() - next.len()];
            let next = next.strip_prefix("and ").unwrap_or(next);
            // IDs may each have their own backticks or brackets.
            let quoted =
                next.strip_prefix(['`', '[']).filter(|_| !gap.is_empty() || next.starts_with('['));
            let (word, after) = split_token(quoted.unwrap_or(next));
            if let Some(id) = card_id(word).filter(|_| !after.starts_with("..")) {
                list.ids.push(id);
                list.rest = quoted.and_then(|_| after.strip_prefix(['`', ']'])).unwrap_or(after);
                continue;
            }
            let is_expected = list.ids.is_empty()
                || gap.ends_with(',')
                || word.contains(|c: char| c.is_ascii_digit())
                    && (word.contains('-') || gap != " ");
            let next = &next[..next.floor_char_boundary(LONGEST_WORD)];
            let word = &next[..next.find([' ', '`', ',']).unwrap_or(next.len())];
            if is_expected && word.contains(char::is_alphanumeric) {
                list.stray = Some(word);
            }
            return list;
        }
    }
}

/// Widens a tag to the backticks or brackets around it.
fn wrapped(cell: &str, start: usize, end: usize) -> Option<(usize, usize)> {
    let after = cell[end..].trim_start_matches([' ', ',']);
    [("`[", "]`"), ("`", "`"), ("[", "]"), ("(", ")")].into_iter().find_map(|(open, close)| {
        Some((
            cell[..start].strip_suffix(open)?.len(),
            cell.len() - after.strip_prefix(close)?.len(),
        ))
    })
}

fn without_comments(cell: &str) -> Cow<'_, str> {
    if !cell.contains('<') {
        return cell.into();
    }
    let (mut kept, mut rest) = (String::new(), cell);
    while let Some((before, comment)) = rest.split_once("<!--")
        && !before.ends_with('`')
        && let Some((_, after)) = comment.split_once("-->")
    {
        kept.push_str(before);
        rest = after;
    }
    (kept + rest).into()
}

/// Whether [`one_line`] is sure to leave `text` alone. Nearly every title is, and this is far
/// quicker to find out.
fn is_tidy(text: &str) -> bool {
    let is_plain = |c| matches!(c, ' '..='~' | '\u{A1}'..='\u{167F}' | '\u{2010}'..='\u{2027}' | '\u{2070}'..='\u{2FFF}' | '\u{3001}'..);
    text.chars().all(is_plain)
        && !text.starts_with(' ')
        && !text.ends_with(' ')
        && !text.contains("  ")
}

pub fn unescape(cell: &str) -> Cow<'_, str> {
    if !cell.contains('|') && !cell.contains('&') {
        return cell.into();
    }
    let cell = cell.replace("\\|", "|");
    let mut pieces = cell.split("&#");
    let mut text = pieces.next().unwrap_or("").to_owned();
    for piece in pieces {
        match piece.split_once(';').map(|(code, rest)| (code.parse::<u8>(), rest)) {
            Some((Ok(code @ b'!'..=b'~'), rest)) => {
                text.push(code.into());
                text.push_str(rest);
            }
            _ => text.extend(["&#", piece]),
        }
    }
    text.into()
}

/// Keeps one line of text from ending its cell or opening a comment.
pub fn escape_markup(text: &str) -> String {
    text.replace("&#", "&#38;#").replace("<!--", "&#60;!--").replace('|', "\\|")
}

/// [`escape_markup`], and nothing in the text reads as a tag.
pub fn escape_title(title: &str) -> String {
    let marked_up = escape_markup(title);
    let mut cell = String::new();
    for (at, c) in marked_up.char_indices() {
        match tag_at(&marked_up, at) {
            Some(_) => cell.push_str(&format!("&#{};", u32::from(c))),
            None => cell.push(c),
        }
    }
    cell
}
