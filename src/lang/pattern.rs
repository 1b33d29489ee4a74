//! A format string as words and holes, and the ways in which a text can fill it.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Words(String),
    Hole(Hole),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hole {
    /// As in the format string. `{}` is named by its position, from 0.
    pub name: String,
    pub holds: Holds,
}

/// What a translation says of a hole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holds {
    /// `{title}`: someone else's text, or a figure.
    Text,
    /// `{"words}`: the owner's or an agent's words, which end the sentence.
    Quotation,
    /// `{*reason}`: Roll's own words, which are translated in turn.
    OwnWords,
    /// `{-plural}`: English grammar, which is left out.
    Grammar,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pattern(pub Vec<Piece>);

impl Pattern {
    /// Braces around anything but a hole are words, so any text is a pattern.
    pub fn parse(mut rest: &str) -> Self {
        let (mut pieces, mut words, mut position) = (Vec::new(), String::new(), 0);
        while let Some(at) = rest.find(['{', '}']) {
            words += &rest[..at];
            let (brace, after) = rest[at..].split_at(1);
            let inside = after.split_once('}').filter(|_| brace == "{");
            match inside.and_then(|(inside, after)| Some((hole(inside, &mut position)?, after))) {
                Some((hole, after)) => {
                    pieces.extend([Piece::Words(std::mem::take(&mut words)), Piece::Hole(hole)]);
                    rest = after;
                }
                None => {
                    words += brace;
                    rest = after.strip_prefix(brace).unwrap_or(after);
                }
            }
        }
        pieces.push(Piece::Words(words + rest));
        pieces.retain(|piece| !matches!(piece, Piece::Words(words) if words.is_empty()));
        Self(pieces)
    }

    pub fn holes(&self) -> impl Iterator<Item = &Hole> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Hole(hole) => Some(hole),
            Piece::Words(_) => None,
        })
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Words(words) => Some(words.as_str()),
            Piece::Hole(_) => None,
        })
    }

    pub fn fill(&self, mut value: impl FnMut(&Hole) -> String) -> String {
        self.0.iter().fold(String::new(), |text, piece| match piece {
            Piece::Words(words) => text + words,
            Piece::Hole(hole) => match hole.holds {
                Holds::Text | Holds::Quotation => text + &value(hole),
                Holds::OwnWords => join(text, &value(hole)),
                Holds::Grammar => text,
            },
        })
    }

    /// The first few ways to read `text` as this pattern, each with a value for every hole.
    /// `may_be_words` rules out places for the pattern's own words.
    pub fn readings<'t>(
        &self,
        text: &'t str,
        may_be_words: &dyn Fn(Range<usize>) -> bool,
    ) -> Vec<Vec<&'t str>> {
        let mut search = Search { text, may_be_words, steps: 0, values: vec![], found: vec![] };
        search.read(&self.0, 0);
        search.found
    }
}

/// Appends `right`, without the space that Chinese has no need of.
pub fn join(mut left: String, right: &str) -> String {
    let is_chinese = |c: char| matches!(c, '\u{3000}'..='\u{9FFF}' | '\u{FF00}'..='\u{FFEF}');
    if let Some(word) = right.strip_prefix(' ').filter(|word| !word.starts_with(' '))
        && (left.ends_with(['。', '，', '：', '；', '？'])
            || left.ends_with(is_chinese) && word.starts_with(is_chinese))
    {
        return left + word;
    }
    if right.starts_with(['（', '，', '：', '；']) && left.ends_with(' ') {
        left.pop();
    }
    left + right
}

fn hole(inside: &str, position: &mut usize) -> Option<Hole> {
    let name = inside.split(':').next()?;
    let (holds, name) = match name.split_at_checked(1) {
        Some(("*", name)) => (Holds::OwnWords, name),
        Some(("\"", name)) => (Holds::Quotation, name),
        Some(("-", name)) => (Holds::Grammar, name),
        _ => (Holds::Text, name),
    };
    if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return None;
    }
    if !name.is_empty() {
        return Some(Hole { name: name.to_owned(), holds });
    }
    *position += 1;
    Some(Hole { name: (*position - 1).to_string(), holds })
}

struct Search<'t, 'f> {
    text: &'t str,
    may_be_words: &'f dyn Fn(Range<usize>) -> bool,
    steps: usize,
    values: Vec<&'t str>,
    found: Vec<Vec<&'t str>>,
}

impl Search<'_, '_> {
    const MOST_READINGS: usize = 8;
    /// Text that repeats a pattern's words can be read in exponentially many ways.
    const MOST_STEPS: usize = 500;

    fn read(&mut self, pieces: &[Piece], at: usize) {
        self.steps += 1;
        let rest = &self.text[at..];
        match pieces {
            [] if rest.is_empty() => self.found.push(self.values.clone()),
            [] => {}
            [Piece::Words(words), later @ ..] => {
                if rest.starts_with(words) && (self.may_be_words)(at..at + words.len()) {
                    self.read(later, at + words.len());
                }
            }
            [Piece::Hole(_), later @ ..] => {
                for end in ends(rest, later) {
                    if self.found.len() == Self::MOST_READINGS || self.steps > Self::MOST_STEPS {
                        return;
                    }
                    self.values.push(&rest[..end]);
                    self.read(later, at + end);
                    self.values.pop();
                }
            }
        }
    }
}

/// Where a hole at the start of `text` could end, if the pieces after it are to fit.
fn ends(text: &str, later: &[Piece]) -> Vec<usize> {
    let places = text.char_indices().map(|(at, _)| at);
    match later {
        [] => vec![text.len()],
        [Piece::Words(last)] => Vec::from_iter(text.strip_suffix(last).map(str::len)),
        [Piece::Words(next), ..] => places.filter(|&at| text[at..].starts_with(next)).collect(),
        // Of two holes that touch, the second is an optional clause, as in `{count}{since}`.
        [Piece::Hole(_), after @ ..] => {
            let mut whole = ends(text, after);
            whole.extend(places.filter(|&at| text[at..].starts_with([' ', ',', ';', ':'])));
            whole
        }
    }
}
