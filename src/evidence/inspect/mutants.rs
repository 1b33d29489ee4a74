//! Makes small wrong versions of a card's new code, each with one line changed.
//!
//! Every change keeps the line's syntax, so that a test which only loads the code notices none.

use std::ops::Range;

use super::inline_tests;
use super::language::{Family, IN_STRING, Language};
use super::source::{self, has_word};

/// Each is swapped only with a space on both sides, where it is surely an operator.
const OPERATORS: [(&str, &str); 23] = [
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("<", ">="),
    (">=", "<"),
    (">", "<="),
    ("<=", ">"),
    ("*", "+"),
    ("/", "*"),
    ("//", "*"),
    ("%", "*"),
    ("+", "-"),
    ("-", "+"),
    ("+=", "-="),
    ("-=", "+="),
    ("&&", "||"),
    ("||", "&&"),
    ("and", "or"),
    ("or", "and"),
    ("<<", ">>"),
    (">>", "<<"),
    ("is not", "is"),
];

/// In shell, `<` and `>` would redirect, and the rest of the operators count only in a sum.
const SHELL_TESTS: [(&str, &str); 10] = [
    ("-eq", "-ne"),
    ("-ne", "-eq"),
    ("-lt", "-ge"),
    ("-ge", "-lt"),
    ("-gt", "-le"),
    ("-le", "-gt"),
    ("=", "!="),
    ("!=", "="),
    ("-z", "-n"),
    ("-n", "-z"),
];

const TRUTHS: [(&str, &str); 4] =
    [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];

/// A line that starts so declares or loads something, and has no behaviour of its own.
const DECLARATIONS: [&str; 16] = [
    "import ",
    "from ",
    "use ",
    "pub use ",
    "package ",
    "#",
    "@",
    "impl",
    "where",
    "type ",
    "pub type ",
    ". ",
    "source ",
    "set ",
    "__all__",
    "__version__",
];
const LOADING: [&str; 6] = ["require(", "import(", "__name__", " from '", " from \"", "use strict"];
/// A test that expects a stub to fail would notice its mutant.
const STUBS: [&str; 5] =
    ["NotImplemented", "not implemented", "todo!(", "unimplemented!(", "TODO\""];

/// A longer line is generated or minified.
const LONGEST_LINE: usize = 300;

/// A code file as the card left it.
pub struct ChangedFile<'a> {
    pub path: &'a str,
    pub language: Language,
    pub text: &'a str,
    /// The numbers of the lines that the card added, in order.
    pub added: &'a [usize],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mutation {
    pub path: String,
    /// From 1.
    pub line: usize,
    pub original: String,
    pub mutated: String,
}

impl Mutation {
    pub fn apply(&self, source: &str) -> String {
        let lines = (1..).zip(source.split_inclusive('\n'));
        let edit = |(number, line): (usize, &str)| match number == self.line {
            true => line.replacen(&self.original, &self.mutated, 1),
            false => line.to_owned(),
        };
        lines.map(edit).collect()
    }
}

/// The mutations of the lines that the card added, the likeliest to be noticed first: those in a
/// definition that `tests` names, those of logic before those of text, and one for each line before
/// a second.
pub fn list(files: &[ChangedFile], tests: &str, most: usize) -> Vec<Mutation> {
    let mut ranked = Vec::new();
    for file in files {
        let masked = file.language.mask(file.text);
        let skipped = match file.language.family {
            Family::Rust => inline_tests::spans(file.text),
            _ => Vec::new(),
        };
        let (mut start, mut is_named, mut in_definition) = (0, false, 0);
        for (index, code) in masked.split_inclusive('\n').enumerate() {
            let bytes = start..start + code.len();
            start = bytes.end;
            if let Some(name) = source::defined_by(code) {
                (is_named, in_definition) = (has_word(tests, name), 0);
            }
            let line = file.text[bytes.clone()].trim_end();
            let is_test =
                skipped.iter().any(|span| span.start < bytes.end && bytes.start < span.end);
            let is_added = file.added.binary_search(&(index + 1)).is_ok();
            if is_test || !is_added || line.len() > LONGEST_LINE {
                continue;
            }
            let edits = edits(file.language.family, line, code.trim_end());
            in_definition += usize::from(!edits.is_empty());
            for (nth, (range, with)) in edits.into_iter().enumerate() {
                let is_text = with.contains("mutant");
                let mutated = [&line[..range.start], &with, &line[range.end..]].concat();
                let (path, original) = (file.path.to_owned(), line.trim().to_owned());
                let mutation = Mutation {
                    path,
                    line: index + 1,
                    original,
                    mutated: mutated.trim().to_owned(),
                };
                let rank =
                    3 * usize::from(!is_named) + 2 * nth + 2 * usize::from(is_text) + in_definition;
                ranked.push((rank, mutation));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(most).map(|(_, mutation)| mutation).collect()
}

/// What to put in place of a part of a line.
type Edit = (Range<usize>, String);

/// `code` is `line` masked, without the comment at its end.
fn edits(family: Family, line: &str, code: &str) -> Vec<Edit> {
    let statement = code.trim_start();
    // A call at the top of a file runs when the file is loaded, and its crash would look like a find.
    let runs_on_load = family != Family::Shell
        && statement == code
        && code.contains('(')
        && source::defined_by(code).is_none();
    if DECLARATIONS.iter().any(|start| statement.starts_with(start))
        || LOADING.iter().chain(&STUBS).any(|words| line.contains(words))
        || runs_on_load
    {
        return Vec::new();
    }
    let condition = negate(family, line, code);
    let mut all = Vec::from_iter(condition.clone());
    if condition.is_none() {
        all.extend(swap_operator(family, code));
    }
    all.extend(swap_truth(code).or_else(|| bump_number(family, code)));
    all.extend(drop_result(family, code));
    all.extend(change_text(family, code));
    all
}

fn negate(family: Family, line: &str, code: &str) -> Option<Edit> {
    let statement = code.trim_start().trim_start_matches("} ").trim_start_matches("else ");
    let condition = statement.strip_prefix("if ").or(statement.strip_prefix("elif "))?;
    let start = code.len() - condition.len();
    let (length, negated): (usize, fn(&str) -> String) = match family {
        Family::Shell if !condition.starts_with('!') => (0, |_| "! ".to_owned()),
        Family::Python => (condition.strip_suffix(':')?.len(), |it| format!("not ({it})")),
        Family::Rust | Family::Go if !condition.contains("let ") && !condition.contains(';') => {
            (condition.strip_suffix(" {")?.len(), |it| format!("!({it})"))
        }
        Family::JavaScript | Family::C if condition.starts_with('(') => {
            let mut depth = 0;
            let closes = |c| {
                depth += i32::from(c == '(') - i32::from(c == ')');
                depth == 0
            };
            (condition.find(closes)? + 1, |it| format!("(!{it})"))
        }
        _ => return None,
    };
    Some((start..start + length, negated(&line[start..start + length])))
}

fn swap_operator(family: Family, code: &str) -> Option<Edit> {
    let (operators, from) = match (family, code.find("$((")) {
        (Family::Shell, Some(sum)) => (OPERATORS.as_slice(), sum),
        (Family::Shell, None) => (SHELL_TESTS.as_slice(), code.find("[ ")?),
        _ => (OPERATORS.as_slice(), code.len() - code.trim_start().len()),
    };
    let to = code.rfind("))").filter(|_| family == Family::Shell && code.contains("$(("));
    let part = code.get(from..to.unwrap_or(code.len()))?;
    // In a signature, `+` joins bounds.
    let is_signature = source::defined_by(code).is_some() && code.ends_with(['{', ':']);
    operators.iter().filter(|_| !is_signature).find_map(|(operator, other)| {
        let at = from + part.find(&format!(" {operator} "))? + 1;
        let joins_text = *operator == "+" && part.contains(IN_STRING);
        (!joins_text).then(|| (at..at + operator.len(), (*other).to_owned()))
    })
}

fn swap_truth(code: &str) -> Option<Edit> {
    source::words(code).find_map(|(at, word)| {
        let (_, other) = TRUTHS.iter().find(|(truth, _)| *truth == word)?;
        Some((at..at + word.len(), (*other).to_owned()))
    })
}

fn bump_number(family: Family, code: &str) -> Option<Edit> {
    source::words(code).find_map(|(at, word)| {
        let (before, after) = (&code[..at], &code[at + word.len()..]);
        // A field of a tuple, an argument of a script, or a file descriptor.
        let is_name = before.ends_with(['.', '$', '&'])
            || before.ends_with("${")
            || after.starts_with(['>', '<']) && family == Family::Shell;
        let number = word.parse::<u32>().ok().filter(|_| !is_name)?;
        Some((at..at + word.len(), (u64::from(number) + 1).to_string()))
    })
}

/// Returns nothing in place of a result. Typed languages but Rust have no word for that.
fn drop_result(family: Family, code: &str) -> Option<Edit> {
    let nothing = match family {
        Family::Python => "None",
        Family::JavaScript => "undefined",
        Family::Rust => "Default::default()",
        _ => return None,
    };
    let (statement, is_rust) = (code.trim_start(), family == Family::Rust);
    let after = |mark: &str| code.rfind(mark).map(|at| &code[at + mark.len()..]);
    let returned = after("return ").filter(|_| has_word(code, "return"));
    let arrow = after(" => ").filter(|_| family == Family::JavaScript);
    let body = code.split_once(" { ").filter(|(head, _)| is_rust && head.contains(" -> "));
    let is_tail =
        is_rust && statement.starts_with(char::is_alphabetic) && !statement.ends_with([';', '}']);
    let rest = returned.or(arrow).or(body.map(|(_, body)| body)).or(is_tail.then_some(statement))?;
    let start = code.len() - rest.len();
    // The whole function may be on this line.
    let rest = if code[..start].contains("{ ") {
        rest.trim_end_matches([';', ' ']).strip_suffix('}')?
    } else {
        rest
    };
    let result = rest.trim_end_matches([';', ' ']);
    let count = |marks: [char; 3]| result.matches(marks).count();
    let is_whole = count(['(', '[', '{']) == count([')', ']', '}'])
        && result.matches(['"', '\'', '`']).count() % 2 == 0
        && result.ends_with(|c: char| c.is_alphanumeric() || ")]}'\"`".contains(c));
    (is_whole && result != nothing).then(|| (start..start + result.len(), nothing.to_owned()))
}

fn change_text(family: Family, code: &str) -> Option<Edit> {
    let is_text = |at: &usize| {
        let is_character = family.is_compiled() && code[..*at].ends_with('\'');
        code[..*at].ends_with(['"', '\'', '`']) && !is_character
    };
    let at = code.match_indices(IN_STRING).map(|(at, _)| at).find(is_text)?;
    Some((at..at, "mutant".to_owned()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// `text` is `old` with more lines at its end.
    fn mutations(path: &str, old: &str, text: &str, tests: &str) -> Vec<Mutation> {
        let added: Vec<usize> = (old.lines().count() + 1..=text.lines().count()).collect();
        let language = Language::of(path, b"").unwrap();
        list(&[ChangedFile { path, language, text, added: &added }], tests, 8)
    }

    fn lines(path: &str, new: &str) -> Vec<String> {
        mutations(path, "", new, "").into_iter().map(|mutation| mutation.mutated).collect()
    }

    #[test]
    fn each_language_gets_changes_that_keep_its_syntax() {
        let cases: [(&str, &str, &[&str]); 11] = [
            (
                "a.py",
                "  return n * 10  # a + b",
                &["return n + 10  # a + b", "return n * 11  # a + b", "return None  # a + b"],
            ),
            ("a.py", "  if not a or b:", &["if not (not a or b):"]),
            (
                "a.js",
                "  if (f(a) === ')') g();",
                &["if (!(f(a) === ')')) g();", "if (f(a) === 'mutant)') g();"],
            ),
            ("a.js", "exports.f = (a) => g(a);", &["exports.f = (a) => undefined;"]),
            ("a.rs", "    a.0.starts_with('b')", &["Default::default()"]),
            ("a.rs", "fn f(a: u8) -> u8 { g(a) }", &["fn f(a: u8) -> u8 { Default::default() }"]),
            ("a.js", "function f(a) { return g(a); }", &["function f(a) { return undefined; }"]),
            ("a.rs", "pub fn f<T: A + B>(t: T) {", &[]),
            ("a.go", "\t} else if a < b {", &["} else if !(a < b) {"]),
            (
                "a.sh",
                "  echo $(($1 / 100)) 2>&1 >x",
                &["echo $(($1 * 100)) 2>&1 >x", "echo $(($1 / 101)) 2>&1 >x"],
            ),
            ("a.java", "    return true;", &["return false;"]),
        ];
        for (path, line, expected) in cases {
            assert_eq!(lines(path, line), expected, "{line}");
        }
    }

    #[test]
    fn stubs_comments_imports_and_tests_have_none() {
        let python = "import a\n# 1 + 1\nB = load('b')\ndef f():\n    '''1 + 1'''\n    raise NotImplementedError('x')\n";
        assert_eq!(lines("a.py", python), [""; 0]);
        assert_eq!(lines("a.rs", "fn f() -> u8 {\n    todo!()\n}\n"), [""; 0]);
        assert_eq!(
            lines("a.rs", "#[cfg(test)]\nmod tests {\n    const A: u8 = 1 + 1;\n}\n"),
            [""; 0]
        );
    }

    #[test]
    fn only_new_lines_change_and_the_function_under_test_comes_first() {
        let old = "def price(n):\n    return n * 10\n";
        let new =
            format!("{old}def tax(n):\n    return n / 5\r\ndef refund(n):\n    return n - 1\n");
        let all = mutations("a.py", old, &new, "assert refund(2) == 1");
        assert!(all.iter().all(|mutation| mutation.line > 2), "{all:?}");
        assert_eq!(all[0].apply(&new), new.replace("n - 1", "n + 1"));
    }

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default()
        })]

        #[test]
        fn a_mutant_differs_from_any_source_in_exactly_one_line(
            source in r#"( if | return | \+ | == |\$\(\(|\[ |true| => |[é1(){}:;"'#\n ]){0,40}"#
        ) {
            for path in ["a.rs", "a.py", "a.js", "a.sh", "a.c"] {
                for mutation in mutations(path, "", &source, "") {
                    let mutant = mutation.apply(&source);
                    let pairs = source.split('\n').zip(mutant.split('\n'));
                    prop_assert_eq!(pairs.filter(|(old, new)| old != new).count(), 1);
                }
            }
        }
    }
}
