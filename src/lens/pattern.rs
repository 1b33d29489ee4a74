//! Matches keywords against a text, and shell-style globs against a name.
//!
//! Nothing is compiled, since a hook matches each pattern once and exits.

use std::collections::HashSet;

/// A text, ready to be asked for keywords.
pub struct KeywordText {
    lower: String,
    tokens: HashSet<String>,
}

impl KeywordText {
    pub fn of(text: &str) -> Self {
        let lower = text.to_lowercase().split_whitespace().collect::<Vec<_>>().join(" ");
        Self { tokens: tokens(&lower).map(str::to_owned).collect(), lower }
    }

    /// Words between spaces. Chinese, Japanese and Korean count by the character.
    pub fn count(&self) -> usize {
        let in_run = |run: &str| {
            let characters = run.chars().filter(|&c| is_cjk(c)).count();
            let others = run.split(is_cjk).filter(|part| part.contains(char::is_alphanumeric));
            (characters + others.count()).max(1)
        };
        self.lower.split_whitespace().map(in_run).sum()
    }

    /// The tokens of more than `letters` letters, each once, in the order of the text.
    pub fn longer_than(&self, letters: usize) -> impl Iterator<Item = &str> {
        let mut seen = HashSet::new();
        tokens(&self.lower).filter(move |token| token.len() > letters && seen.insert(*token))
    }

    /// A keyword that is a token must equal one. Any other must stand as a whole phrase.
    pub(super) fn has(&self, keyword: &str) -> bool {
        let keyword = keyword.trim().to_lowercase();
        if tokens(&keyword).next() == Some(keyword.as_str()) {
            return self.tokens.contains(&keyword);
        }
        let phrase = keyword.split_whitespace().collect::<Vec<_>>().join(" ");
        let is_word = |c: char| (c.is_alphanumeric() || c == '_') && !is_cjk(c);
        !phrase.is_empty()
            && self.lower.match_indices(&phrase).any(|(at, _)| {
                let (before, after) = (&self.lower[..at], &self.lower[at + phrase.len()..]);
                !(phrase.starts_with(is_word) && before.ends_with(is_word)
                    || phrase.ends_with(is_word) && after.starts_with(is_word))
            })
    }
}

/// The matches of `[A-Za-z][A-Za-z0-9_-]+`.
pub(super) fn tokens(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_' || c == '-'))
        .map(|run| run.trim_start_matches(|c: char| !c.is_ascii_alphabetic()))
        .filter(|token| token.len() > 1)
}

fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{AC00}'..='\u{D7AF}'
        | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{323AF}')
}

/// `*` also matches `/`, and a leading `**/` may match nothing.
pub(super) fn glob(pattern: &str, name: &str) -> bool {
    whole(pattern, name) || pattern.strip_prefix("**/").is_some_and(|rest| whole(rest, name))
}

fn whole(mut pattern: &str, mut name: &str) -> bool {
    // Only the latest `*` ever has to take more, which keeps this from being exponential.
    let mut star: Option<(&str, &str)> = None;
    loop {
        if pattern.starts_with('*') {
            pattern = pattern.trim_start_matches('*');
            star = Some((pattern, name));
        }
        let Some(c) = name.chars().next() else { return pattern.is_empty() };
        if let Some(rest) = one(pattern, c) {
            (pattern, name) = (rest, &name[c.len_utf8()..]);
        } else if let Some((after_star, from)) = star {
            (pattern, name) = (after_star, &from[from.ceil_char_boundary(1)..]);
            star = Some((pattern, name));
        } else {
            return false;
        }
    }
}

/// The rest of `pattern`, if its first element matches `c`.
fn one(pattern: &str, c: char) -> Option<&str> {
    let first = pattern.chars().next()?;
    let rest = &pattern[first.len_utf8()..];
    if first == '[' {
        let set = rest.strip_prefix('!').unwrap_or(rest);
        // A `]` that comes first is a member, and a `[` that never closes is itself.
        if let Some((end, _)) = set.char_indices().skip(1).find(|&(_, member)| member == ']') {
            return (holds(&set[..end], c) != rest.starts_with('!')).then(|| &set[end + 1..]);
        }
    }
    (first == '?' || first == c).then_some(rest)
}

fn holds(set: &str, c: char) -> bool {
    let mut members = set.chars();
    while let Some(low) = members.next() {
        let (mut ahead, mut high) = (members.clone(), low);
        if let (Some('-'), Some(last)) = (ahead.next(), ahead.next()) {
            (members, high) = (ahead, last);
        }
        if (low..=high).contains(&c) {
            return true;
        }
    }
    false
}
