//! Tells code from documents and data, and in code, comments and strings from the rest.

use crate::shell::{file_name, is_one_of};

/// Languages that Roll treats in a way of their own. The rest differ only in their comments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Rust,
    Go,
    Python,
    JavaScript,
    Shell,
    /// Compiled, with conditions in brackets and comments as in C.
    C,
    Other,
}

impl Family {
    pub fn is_compiled(self) -> bool {
        matches!(self, Self::Rust | Self::Go | Self::C)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language {
    pub family: Family,
    /// What starts a comment that runs to the end of the line.
    pub comment: &'static str,
}

const EXTENSIONS: [(&str, Family, &str); 12] = [
    ("rs", Family::Rust, "//"),
    ("go", Family::Go, "//"),
    ("py pyi pyx", Family::Python, "#"),
    ("js mjs cjs jsx ts mts cts tsx", Family::JavaScript, "//"),
    ("sh bash zsh ksh", Family::Shell, "#"),
    ("c h cc cpp cxx hpp hh cu m mm java kt scala cs swift dart zig sol d", Family::C, "//"),
    ("php groovy fs vue svelte astro gleam v", Family::Other, "//"),
    ("rb pl pm r R jl ex exs cr nim ps1 fish tcl awk gd coffee", Family::Other, "#"),
    ("lua hs elm purs adb", Family::Other, "--"),
    ("clj cljs cljc lisp el scm rkt", Family::Other, ";"),
    ("erl hrl", Family::Other, "%"),
    ("ml mli f90 vb pas", Family::Other, "!"),
];

/// Stands for each byte inside a string, in [`Language::mask`].
pub const IN_STRING: char = '\x01';

impl Language {
    /// `None` for a document or data. A script without an extension is known by its first line.
    pub fn of(path: &str, content: &[u8]) -> Option<Self> {
        let first = content.strip_prefix(b"#!").and_then(|rest| rest.split(|&b| b == b'\n').next());
        let extension = match (file_name(path).rsplit_once('.'), first.map(String::from_utf8_lossy))
        {
            (Some((_, extension)), _) => extension,
            (None, Some(line)) if line.contains("python") => "py",
            (None, Some(line)) if line.contains("node") => "js",
            (None, Some(line)) if line.trim_end().ends_with("sh") || line.contains("sh ") => "sh",
            (None, Some(_)) => "rb",
            (None, None) => return None,
        };
        let known = EXTENSIONS.iter().find(|(extensions, ..)| is_one_of(extensions, extension));
        known.map(|&(_, family, comment)| Self { family, comment })
    }

    /// `source` with spaces for its comments and [`IN_STRING`] for what its strings hold. Every
    /// byte keeps its place. A Python docstring counts as a comment.
    pub fn mask(self, source: &str) -> String {
        let mut masked = String::with_capacity(source.len());
        let blank = |masked: &mut String, text: &str, filler: char| {
            masked.extend(text.bytes().map(|byte| if byte == b'\n' { '\n' } else { filler }));
        };
        while let Some(c) = source[masked.len()..].chars().next() {
            let (before, rest) = source.split_at(masked.len());
            if let Some(length) = self.comment_at(before, rest) {
                blank(&mut masked, &rest[..length], ' ');
            } else if let Some([open, inner, close]) = self.string_at(rest) {
                let line = masked.rsplit('\n').next().unwrap_or_default();
                let is_docstring = self.family == Family::Python
                    && open.len() == 3
                    && line.trim_end_matches('r').trim().is_empty()
                    && !masked.trim_end().ends_with(['(', '[', ',', '=', '\\']);
                if is_docstring {
                    blank(&mut masked, &rest[..open.len() + inner.len() + close.len()], ' ');
                } else {
                    masked += open;
                    blank(&mut masked, inner, IN_STRING);
                    masked += close;
                }
            } else {
                masked.push(c);
                // An escaped quote or `#` outside a string, as in shell or a regular expression.
                masked.extend(rest.strip_prefix('\\').and_then(|rest| rest.chars().next()));
            }
        }
        masked
    }

    /// `source` without comments and blank lines: all that can change what it does.
    pub fn essence(self, source: &str) -> String {
        let masked = self.mask(source);
        let kept = source
            .bytes()
            .zip(masked.bytes())
            .map(|(byte, mask)| if mask == b' ' { mask } else { byte });
        let kept = String::from_utf8_lossy(&kept.collect::<Vec<_>>()).into_owned();
        let lines = kept.lines().map(str::trim_end).filter(|line| !line.is_empty());
        lines.collect::<Vec<_>>().join("\n")
    }

    /// `source` with all its text, and yet sure to fail when it is compiled or run.
    pub fn poison(self, source: &str) -> String {
        match self.family {
            // A shell runs each line before it has read the next, so the end would come too late.
            Family::Shell => {
                let first =
                    source.split_inclusive('\n').next().filter(|line| line.starts_with("#!"));
                let (first, rest) = source.split_at(first.map_or(0, str::len));
                format!("{first}exit 97\n{rest}")
            }
            _ => format!("{source}\n)]}} this file must not load\n"),
        }
    }

    fn comment_at(self, before: &str, rest: &str) -> Option<usize> {
        let is_word_start = before.is_empty() || before.ends_with(char::is_whitespace);
        if rest.starts_with(self.comment) && (self.family != Family::Shell || is_word_start) {
            return Some(rest.find('\n').unwrap_or(rest.len()));
        }
        let inner = rest.strip_prefix("/*").filter(|_| self.comment == "//")?;
        Some(inner.find("*/").map_or(rest.len(), |end| end + 4))
    }

    /// The opening mark, the content and the closing mark of a string that starts `rest`.
    fn string_at(self, rest: &str) -> Option<[&str; 3]> {
        let family = self.family;
        if let Some(raw) = rest.strip_prefix('r').filter(|_| family == Family::Rust) {
            let hashes = &raw[..raw.len() - raw.trim_start_matches('#').len()];
            let inner = raw[hashes.len()..].strip_prefix('"')?;
            let end = inner.find(&format!("\"{hashes}"))?;
            return Some([
                &rest[..hashes.len() + 2],
                &inner[..end],
                &inner[end..=end + hashes.len()],
            ]);
        }
        let quote = ["\"\"\"", "'''", "\"", "'", "`"].into_iter().find(|quote| {
            rest.starts_with(quote)
                && match quote.len() {
                    3 => matches!(family, Family::Python | Family::C),
                    _ => *quote != "`" || matches!(family, Family::Go | Family::JavaScript),
                }
        })?;
        let inner = &rest[quote.len()..];
        let is_raw = matches!((family, quote), (Family::Shell, "'") | (Family::Go, "`"));
        let spans_lines =
            quote.len() == 3 || quote == "`" || matches!(family, Family::Shell | Family::Rust);
        let mut chars = inner.char_indices();
        while let Some((at, c)) = chars.next() {
            // In Rust, a quote that one character does not close starts a lifetime.
            let is_lifetime =
                (family, quote) == (Family::Rust, "'") && at > 0 && !inner.starts_with('\\');
            match c {
                _ if inner[at..].starts_with(quote) => return Some([quote, &inner[..at], quote]),
                _ if is_lifetime => return None,
                '\\' if !is_raw => _ = chars.next(),
                '\n' if !spans_lines => return None,
                _ => {}
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn language(path: &str) -> Language {
        Language::of(path, b"").unwrap()
    }

    #[test]
    fn documents_and_settings_are_not_code() {
        let family =
            |path, content: &str| Language::of(path, content.as_bytes()).map(|it| it.family);
        assert_eq!(family("bin/till", "#!/usr/bin/env bash\n"), Some(Family::Shell));
        assert_eq!(family("bin/till", "#!/usr/bin/env python3\n"), Some(Family::Python));
        for path in ["README.md", "package.json", "LICENSE", ".gitignore", "v1.0/notes"] {
            assert_eq!(family(path, "text"), None, "{path}");
        }
    }

    #[test]
    fn comments_and_strings_are_masked_in_place() {
        let cases = [
            ("a.rs", r##"f::<'a>('}', r#"a"b"#) // c"##, r##"f::<'a>('_', r#"___"#)     "##),
            ("a.js", "a = `b\n${c}` /* é */ + 'd\\''", "a = `_\n____`          + '___'"),
            ("a.sh", r#"echo $# "a # b" 'c\' # d"#, r#"echo $# "_____" '__'    "#),
            (
                "a.py",
                "def f():\n  '''Doc.'''\n  a = '''b'''",
                "def f():\n            \n  a = '''_'''",
            ),
        ];
        for (path, source, masked) in cases {
            assert_eq!(language(path).mask(source).replace(IN_STRING, "_"), masked);
        }
    }

    #[test]
    fn a_comment_changes_no_codes_essence_and_a_string_does() {
        let essence = |source| language("a.py").essence(source);
        assert_eq!(essence("a = 'x'\n"), essence("\"\"\"Doc.\"\"\"\n\na = 'x'  # note\n"));
        assert_ne!(essence("a = 'x'\n"), essence("a = 'y'\n"));
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn a_mask_keeps_every_line_where_it_is(source in r##"("""|r#"|[ré#"'`\\/*\n ]){0,40}"##) {
            let breaks = |text: &str| text.match_indices('\n').map(|(at, _)| at).collect::<Vec<_>>();
            for path in ["a.rs", "a.go", "a.py", "a.js", "a.sh", "a.c", "a.lua"] {
                let masked = language(path).mask(&source);
                prop_assert_eq!((masked.len(), breaks(&masked)), (source.len(), breaks(&source)));
            }
        }
    }
}
