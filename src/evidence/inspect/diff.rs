//! Splits the output of `git diff` into files and lines.
//!
//! Any text parses. A diff that was cut in the middle loses the lines from the cut to the next
//! file, because nothing says whose they are.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Deleted,
    Renamed,
    Copied,
    #[default]
    Modified,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffLine<'a> {
    /// Starts a hunk at these line numbers.
    Hunk {
        old: usize,
        new: usize,
        header: &'a str,
    },
    Same(&'a str),
    Added(&'a str),
    Removed(&'a str),
    /// The line above has no newline at its end.
    NoNewline,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FileDiff<'a> {
    /// The name after the change, or a deleted file's last name.
    pub path: String,
    /// The name before a rename or a copy.
    pub from: Option<String>,
    pub change: ChangeKind,
    pub binary: bool,
    pub old_mode: Option<&'a str>,
    pub new_mode: Option<&'a str>,
    pub lines: Vec<DiffLine<'a>>,
    /// The diff was cut here: some of these lines are missing, and perhaps whole files after it.
    pub cut: bool,
}

impl<'a> FileDiff<'a> {
    pub fn added(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter_map(|line| match line {
            DiffLine::Added(text) => Some(*text),
            _ => None,
        })
    }

    pub fn removed(&self) -> impl Iterator<Item = &'a str> {
        self.lines.iter().filter_map(|line| match line {
            DiffLine::Removed(text) => Some(*text),
            _ => None,
        })
    }

    /// The number of each added line in the new file.
    pub fn added_numbers(&self) -> Vec<usize> {
        let (mut numbers, mut next) = (Vec::new(), 0);
        for line in &self.lines {
            match line {
                DiffLine::Hunk { new, .. } => next = *new,
                DiffLine::Same(_) => next += 1,
                DiffLine::Added(_) => {
                    numbers.push(next);
                    next += 1;
                }
                DiffLine::Removed(_) | DiffLine::NoNewline => {}
            }
        }
        numbers
    }

    pub fn old_path(&self) -> &str {
        self.from.as_deref().unwrap_or(&self.path)
    }

    fn read_header(&mut self, line: &'a str) {
        let after = |prefix| line.strip_prefix(prefix);
        if let Some(name) = after("rename from ") {
            (self.change, self.from) = (ChangeKind::Renamed, Some(unquote(name)));
        } else if let Some(name) = after("copy from ") {
            (self.change, self.from) = (ChangeKind::Copied, Some(unquote(name)));
        } else if let Some(name) = after("rename to ").or(after("copy to ")) {
            self.path = unquote(name);
        } else if let Some(mode) = after("new file mode ") {
            (self.change, self.new_mode) = (ChangeKind::Added, Some(mode));
        } else if let Some(mode) = after("deleted file mode ") {
            (self.change, self.old_mode) = (ChangeKind::Deleted, Some(mode));
        } else if let Some(mode) = after("old mode ") {
            self.old_mode = Some(mode);
        } else if let Some(mode) = after("new mode ") {
            self.new_mode = Some(mode);
        } else if line.starts_with("Binary files ") || line == "GIT binary patch" {
            self.binary = true;
        } else if line.starts_with('[') {
            self.cut = true;
        }
    }

    fn read(&mut self, line: &'a str) {
        if let Some(hunk) = hunk(line) {
            return self.lines.push(hunk);
        }
        if self.lines.is_empty() {
            return self.read_header(line);
        }
        match line.split_at_checked(1) {
            Some(("+", text)) => self.lines.push(DiffLine::Added(text)),
            Some(("-", text)) => self.lines.push(DiffLine::Removed(text)),
            Some((" ", text)) => self.lines.push(DiffLine::Same(text)),
            Some(("\\", _)) => self.lines.push(DiffLine::NoNewline),
            // `diff.suppressBlankEmpty` drops the space before an empty line.
            None if line.is_empty() => self.lines.push(DiffLine::Same("")),
            _ => self.cut = true,
        }
    }
}

pub fn parse(diff: &str) -> Vec<FileDiff<'_>> {
    let mut files: Vec<FileDiff> = Vec::new();
    for line in diff.split_terminator('\n') {
        if let Some(names) = line.strip_prefix("diff --git ") {
            files.push(FileDiff { path: named_twice(names), ..FileDiff::default() });
        } else if let Some(file) = files.last_mut().filter(|file| !file.cut && !file.binary) {
            file.read(line);
        }
    }
    files
}

fn hunk(header: &str) -> Option<DiffLine<'_>> {
    let (old, rest) = header.strip_prefix("@@ -")?.split_once(" +")?;
    let start = |range: &str| match range.split([',', ' ']).next()?.parse::<u32>() {
        Ok(number) => Some(number as usize),
        Err(_) => None,
    };
    Some(DiffLine::Hunk { old: start(old)?, new: start(rest)?, header })
}

/// Reads `a/NAME b/NAME`. A name may hold spaces, so the only safe place to split is the middle.
/// When the two differ, `rename to` follows and corrects the result.
fn named_twice(names: &str) -> String {
    let (first, second) = names.split_at(names.floor_char_boundary(names.len() / 2));
    let (first, second) = (unquote(first), unquote(second.strip_prefix(' ').unwrap_or(second)));
    match second.split_once('/') {
        Some((_prefix, name)) if first != second => name.to_owned(),
        _ => second,
    }
}

/// Undoes git's C-style quoting.
fn unquote(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else {
        return name.to_owned();
    };
    let (mut bytes, mut rest) = (Vec::new(), quoted.as_bytes());
    loop {
        let (byte, length) = match *rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', ..] => {
                ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), 4)
            }
            [b'\\', letter, ..] => {
                let control = b"abtnvfr".iter().position(|&known| known == letter);
                (control.map_or(letter, |at| 7 + at as u8), 2)
            }
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn names_are_read_as_they_are_on_disk() {
        let names = [
            ("a/文 b/档.md b/文 b/档.md", "文 b/档.md"),
            (r#""a/tab\t\"q\" \303\251" "b/tab\t\"q\" \303\251""#, "tab\t\"q\" é"),
            ("no/prefix no/prefix", "no/prefix"),
            ("a/x b/y z\nsimilarity index 100%\nrename from x\nrename to y z", "y z"),
        ];
        for (header, name) in names {
            assert_eq!(parse(&format!("diff --git {header}\n"))[0].path, name);
        }
    }

    #[test]
    fn lines_that_look_like_headers_are_content() {
        let files = parse("diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n--- x\n+++ y\n");
        assert_eq!(files[0].lines[1..], [DiffLine::Removed("-- x"), DiffLine::Added("++ y")]);
    }

    #[test]
    fn lines_after_a_cut_are_given_to_no_file() {
        let diff = "diff --git a/a b/a\n@@ -1 +1 @@\n+a\n[… 9 bytes left out …]\n+b\n\
            diff --git a/c b/c\n@@ -1 +1 @@\n+c\n";
        let seen = |file: &FileDiff| (file.added().collect::<String>(), file.cut);
        let files: Vec<_> = parse(diff).iter().map(seen).collect();
        assert_eq!(files, [("a".to_owned(), true), ("c".to_owned(), false)]);
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn any_text_parses_into_one_entry_for_each_header(
            diff in r#"(\ndiff --git |\n@@ -1 \+|\nrename to |[-+ "\\/é379\n]){0,60}"#
        ) {
            prop_assert_eq!(parse(&diff).len(), diff.matches("\ndiff --git ").count());
        }
    }
}
