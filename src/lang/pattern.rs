//! A format string as words and holes.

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
    /// `{*state}`: Roll's own words, so a plain string in it is a key too.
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
