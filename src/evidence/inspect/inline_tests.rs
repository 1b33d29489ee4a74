//! Finds the tests that Rust keeps inside its source files, and moves them between versions of one.

use std::ops::Range;

use super::language::{Family, Language};

const RUST: Language = Language { family: Family::Rust, comment: "//" };

/// An item that only tests see, from its first attribute to its end.
struct Item {
    bytes: Range<usize>,
    /// One that is inside another item cannot be moved to the end of the file.
    is_nested: bool,
}

/// The parts of `source` that only tests see.
pub fn spans(source: &str) -> Vec<Range<usize>> {
    items(source).into_iter().map(|item| item.bytes).collect()
}

/// `source` as its code, and the tests that can be moved.
pub fn split(source: &str) -> (String, String) {
    let (mut code, mut tests, mut done) = (String::new(), String::new(), 0);
    for Item { bytes, .. } in items(source).into_iter().filter(|item| !item.is_nested) {
        code += &source[done..bytes.start];
        tests.extend(["\n", &source[bytes.clone()], "\n"]);
        done = bytes.end;
    }
    (code + &source[done..], tests)
}

/// The code of one version of a file with the tests of another. `None` when their tests are equal.
pub fn transplant(code_of: &str, tests_of: &str) -> Option<String> {
    let ((code, own), (_, wanted)) = (split(code_of), split(tests_of));
    (own != wanted).then(|| code + &wanted)
}

fn items(source: &str) -> Vec<Item> {
    if !source.contains("test") {
        return Vec::new();
    }
    let masked = RUST.mask(source);
    let (mut found, mut at, mut depth) = (Vec::new(), 0, 0_usize);
    while let Some(&byte) = masked.as_bytes().get(at) {
        if byte != b'#' {
            depth = (depth + usize::from(byte == b'{')).saturating_sub(usize::from(byte == b'}'));
            at += 1;
            continue;
        }
        if depth == 0 && masked[at..].starts_with("#![cfg(test)]") {
            return vec![Item { bytes: 0..source.len(), is_nested: true }];
        }
        let (start, mut is_test) = (at, false);
        while masked[at..].starts_with("#[") {
            let end = end_of(&masked, at, b"]");
            is_test |= marks_a_test(&masked[at..end].replace(char::is_whitespace, ""));
            at = masked.len() - masked[end..].trim_start().len();
        }
        if is_test {
            at = end_of(&masked, at, if depth == 0 { b";}" } else { b";}," });
            let start = with_doc_comments(source, start);
            found.push(Item { bytes: start..at, is_nested: depth > 0 });
        }
        at = at.max(start + 1);
    }
    found
}

fn marks_a_test(attribute: &str) -> bool {
    ["#[cfg(test)]", "#[cfg(all(test,", "#[test]"].iter().any(|mark| attribute.starts_with(mark))
        || attribute.starts_with("#[cfg(all(") && attribute.ends_with(",test))]")
        || attribute.ends_with("::test]")
}

/// The place after the first of `ends` that is outside all brackets, or that closes them.
fn end_of(masked: &str, from: usize, ends: &[u8]) -> usize {
    let mut depth = 0_usize;
    for (at, byte) in masked.bytes().enumerate().skip(from) {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' if depth == 0 => return at,
            b')' | b']' | b'}' => depth -= 1,
            _ => {}
        }
        if depth == 0 && ends.contains(&byte) {
            // As in `use a::{b, c};`.
            return at + 1 + usize::from(masked[at + 1..].starts_with(';'));
        }
    }
    masked.len()
}

/// A doc comment that lost its item would not compile.
fn with_doc_comments(source: &str, mut start: usize) -> usize {
    while let Some(line) = source[..start].trim_end().rsplit('\n').next()
        && line.trim_start().starts_with("///")
    {
        start = source[..start].trim_end().len() - line.len();
    }
    start
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "fn a() { '}'; }\n\n/// Tests.\n#[allow(x)]\n#[cfg(test)]\nmod tests {\n    \
        #[test]\n    fn one() { \"}\"; }\n}\n\n#[derive(Debug)]\nstruct B;\n";

    #[test]
    fn tests_are_split_from_the_code_around_them() {
        let (code, tests) = split(OLD);
        assert_eq!(code, "fn a() { '}'; }\n\n\n\n#[derive(Debug)]\nstruct B;\n");
        assert!(tests.starts_with("\n/// Tests.\n#[allow(x)]") && tests.ends_with("\"}\"; }\n}\n"));
    }

    #[test]
    fn old_code_gets_the_new_tests_and_nothing_else() {
        let new = "#[cfg(test)]\nuse c::{d, e};\nfn z() {}\n#[cfg(all(test, unix))]\nmod more;\n";
        let laid = transplant(OLD, new).unwrap();
        assert!(laid.contains("fn a()") && laid.contains("use c::{d, e};\n\n#[cfg(all"), "{laid}");
        assert!(!laid.contains("fn z") && !laid.contains("fn one"), "{laid}");
        assert_eq!(transplant(OLD, &OLD.replace("fn a", "fn y")), None);
    }

    #[test]
    fn what_is_inside_another_item_stays_there() {
        let source = "struct A {\n    #[cfg(test)]\n    b: u8,\n}\n#[cfg(not(test))]\nfn c() {}\n";
        assert_eq!(split(source), (source.to_owned(), String::new()));
        assert_eq!(
            spans(source).iter().map(|span| &source[span.clone()]).collect::<Vec<_>>(),
            ["#[cfg(test)]\n    b: u8,"]
        );
    }
}
