//! Sets text by a terminal's columns, in which a Chinese character is two wide.
//!
//! A line breaks at a space or between Chinese characters, and never before a closing mark. Unlike
//! Unicode's rules, which break at a slash, that leaves a path or a flag whole, so it can be copied.

use console::{Alignment, Style, measure_text_width, pad_str};
use unicode_width::UnicodeWidthChar;

/// `{:12}` would count characters.
pub fn pad(text: &str, columns: usize) -> String {
    pad_str(text, columns, Alignment::Left, None).into_owned()
}

/// The lines of a plain paragraph, of which there is at least one.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut paragraph = Paragraph::default();
    paragraph.push(text, &Style::new());
    let lines = paragraph.lines(columns).into_iter().flat_map(|line| cut(&line, columns));
    let mut lines: Vec<String> = lines.collect();
    lines.resize(lines.len().max(1), String::new());
    lines
}

/// Cuts a word that is wider than a line, as in a script with no spaces. ASCII may be a path.
fn cut(line: &str, columns: usize) -> Vec<String> {
    if line.is_ascii() || measure_text_width(line) <= columns {
        return vec![line.to_owned()];
    }
    let (mut pieces, mut used) = (Vec::<String>::new(), 0);
    for c in line.chars() {
        let width = c.width().unwrap_or(0);
        used += width;
        match pieces.last_mut().filter(|_| used <= columns) {
            Some(piece) => piece.push(c),
            None => {
                pieces.push(c.into());
                used = width;
            }
        }
    }
    pieces
}

/// Text that is never broken, with what comes before it.
struct Word {
    after_space: bool,
    runs: Vec<(Style, String)>,
}

impl Word {
    fn width(&self) -> usize {
        self.runs.iter().map(|(_, text)| measure_text_width(text)).sum()
    }
}

/// Styled text, to be broken into lines.
#[derive(Default)]
pub struct Paragraph {
    words: Vec<Word>,
    last: Option<char>,
    /// The space or line break since the last character.
    gap: Option<char>,
}

fn is_wide(c: char) -> bool {
    c.width() == Some(2)
}

impl Paragraph {
    pub fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub fn push(&mut self, text: &str, style: &Style) {
        for c in text.chars() {
            if c.is_ascii_whitespace() {
                self.gap = Some(c);
                continue;
            }
            let (last, gap) = (self.last.replace(c).unwrap_or(' '), self.gap.take());
            let is_mark = |c: char| is_wide(c) && !c.is_alphanumeric();
            // A line break in the source is no space within Chinese.
            let is_joined = is_wide(last) && is_wide(c) || is_mark(last) || is_mark(c);
            let after_space = gap.is_some_and(|gap| gap != '\n' || !is_joined);
            let clings = "，。、；：？！）》”,.;:?!)`".contains(c) && !is_mark(last)
                || "）”，。；".contains(c)
                || c.width() == Some(0)
                || "（《“(`".contains(last) && !after_space;
            if self.words.is_empty() || after_space || (is_wide(last) || is_wide(c)) && !clings {
                self.words.push(Word { after_space, runs: Vec::new() });
            }
            if let Some(Word { runs, .. }) = self.words.last_mut() {
                match runs.last_mut().filter(|(last, _)| last == style) {
                    Some((_, text)) => text.push(c),
                    None => runs.push((style.clone(), c.into())),
                }
            }
        }
    }

    /// The fewest columns that it fits in.
    pub fn narrowest(&self) -> usize {
        self.words.iter().map(Word::width).max().unwrap_or(0)
    }

    /// Its width on one line.
    pub fn widest(&self) -> usize {
        self.words.iter().map(|word| word.width() + usize::from(word.after_space)).sum()
    }

    pub fn lines(&self, columns: usize) -> Vec<String> {
        let (mut lines, mut used) = (Vec::<String>::new(), 0);
        for word in &self.words {
            let text: String =
                word.runs.iter().map(|(style, text)| style.apply_to(text).to_string()).collect();
            let space = if word.after_space { " " } else { "" };
            used += space.len() + word.width();
            match lines.last_mut().filter(|_| used <= columns) {
                Some(line) => line.extend([space, &text]),
                None => {
                    lines.push(text);
                    used = word.width();
                }
            }
        }
        lines
    }
}
