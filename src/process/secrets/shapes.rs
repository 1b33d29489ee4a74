//! Recognises private keys, and the tokens of `policy/tokens.yaml`.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// No key or token is longer than this.
pub const LONGEST: usize = 16 * 1024;

/// How far a key's first line may be from its header, with comments and indentation between them.
const LONGEST_PREAMBLE: usize = 256;

fn ascii_pattern(source: &str) -> Regex {
    RegexBuilder::new(source).unicode(false).build().expect("a test compiles every shape")
}

static HEADER: LazyLock<Regex> =
    LazyLock::new(|| ascii_pattern("-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"));
static FOOTER: LazyLock<Regex> = LazyLock::new(|| ascii_pattern("-----END "));

/// Each token and each line of a private key, with its kind.
pub fn find(bytes: &[u8]) -> Vec<(Range<usize>, &'static str)> {
    let keys = private_keys(bytes).into_iter().map(|line| (line, "private-key"));
    tokens(bytes).chain(keys).collect()
}

pub fn is_token(value: &str) -> bool {
    // Most variables are paths or words, and compiling the patterns is most of the cost.
    value.len() >= 20 && !value.starts_with('/') && !find(value.as_bytes()).is_empty()
}

fn tokens(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, &'static str)> {
    static TOKENS: LazyLock<(Vec<&str>, Regex)> = LazyLock::new(|| {
        let shapes: BTreeMap<&str, &str> =
            serde_yaml::from_str(include_str!("../../../policy/tokens.yaml"))
                .expect("a test reads policy/tokens.yaml");
        let groups: Vec<String> = shapes.values().map(|shape| format!("({shape})")).collect();
        (shapes.into_keys().collect(), ascii_pattern(&groups.join("|")))
    });
    let (kinds, pattern) = &*TOKENS;
    pattern.captures_iter(bytes).filter_map(move |groups| {
        let (kind, token) = kinds
            .iter()
            .zip(groups.iter().skip(1))
            .find_map(|(kind, group)| Some((*kind, group?)))?;
        let text = token.as_bytes();
        // After an issuer's prefix, one long and varied stretch is enough.
        let is_varied = |run: &[u8]| run.len() >= 16 && BTreeSet::from_iter(run).len() >= 8;
        let is_random = text.split(|byte| !byte.is_ascii_alphanumeric()).any(is_varied)
            || text.len() >= 35 && BTreeSet::from_iter(text).len() >= 24;
        let is_real =
            is_random && !text.ends_with(b"EXAMPLE") && starts_a_word(&bytes[..token.start()]);
        is_real.then(|| (token.range(), kind))
    })
}

/// Whether what follows `before` is a new word, also after `\n` in JSON or a terminal's colour.
fn starts_a_word(before: &[u8]) -> bool {
    match before {
        [.., b'\\', _] | [.., b'0'..=b'9' | b'[', b'm'] => true,
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// The lines of Base64 in each private key. What is between them stays, be it JSON or a diff.
pub fn private_keys(bytes: &[u8]) -> Vec<Range<usize>> {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| ascii_pattern(r"(?:\\+[nrt]|(?m:^)\+|\b)([0-9A-Za-z+/]{12,}=*)"));
    let mut lines = Vec::new();
    for header in HEADER.find_iter(bytes) {
        let rest = &bytes[header.end()..bytes.len().min(header.end() + LONGEST)];
        let footer = FOOTER.find(rest).map(|footer| footer.start());
        let runs =
            LINE.captures_iter(&rest[..footer.unwrap_or(rest.len())]).filter_map(|it| it.get(1));
        // Code that only mentions a header has no Base64 after it.
        let is_body = |run: &regex::bytes::Match| run.len() >= 32 && looks_random(run.as_bytes());
        let mut runs = runs.skip_while(|run| !is_body(run)).peekable();
        if runs.peek().is_some_and(|first| first.start() <= LONGEST_PREAMBLE) {
            let body = runs.take_while(|run| footer.is_some() || is_body(run));
            lines.extend(body.map(|run| header.end() + run.start()..header.end() + run.end()));
        }
    }
    lines
}

/// Where the line starts that opens a private key whose end has not been printed yet.
pub fn start_of_open_key(lines: &[u8]) -> Option<usize> {
    let from = lines.len().saturating_sub(LONGEST);
    let header = HEADER.find_iter(&lines[from..]).last()?;
    let (before, rest) = (&lines[..from + header.start()], &lines[from + header.end()..]);
    let is_open = rest.starts_with(b"\n") || rest.starts_with(b"\r\n");
    let start = before.iter().rposition(|byte| *byte == b'\n').map_or(0, |newline| newline + 1);
    (is_open && !FOOTER.is_match(rest)).then_some(start)
}

/// Whether `text` has a stretch that no person would type: 16 or more letters and digits, mixed.
pub fn looks_random(text: &[u8]) -> bool {
    text.split(|byte| !byte.is_ascii_alphanumeric()).filter(|run| run.len() >= 16).any(|run| {
        let class = |byte: u8| (byte.is_ascii_digit(), byte.is_ascii_uppercase());
        let changes = run.windows(2).filter(|pair| class(pair[0]) != class(pair[1])).count();
        let different = run.iter().collect::<std::collections::BTreeSet<_>>().len();
        different >= 8
            && changes >= if run.iter().any(u8::is_ascii_digit) { 3 } else { run.len() * 2 / 5 }
    })
}
