//! Finds the files that decide what the test command does: its scripts and its runner's settings.

use serde_json::Value;

use super::Invocation;
use super::diff::{ChangeKind, DiffLine, FileDiff};
use crate::lang::{Message, msg};
use crate::shell::{file_name, is_one_of};

const SETTINGS_FLAGS: &str = "-c -f --config --config-file --configuration --file --settings";

const NODE: &str = "npm pnpm yarn bun npx jest vitest mocha playwright";
const PYTEST: &str = "pytest py.test tox nox hatch";
const PYTEST_KEYS: &str =
    "pytest.ini_options addopts testpaths norecursedirs python_files python_functions fail_under";

/// The programs, the files that they read (`*` ends a prefix), and the words that make a changed
/// line matter. With no words, every line does.
const SETTINGS: [(&str, &str, &str); 17] = [
    ("make gmake", "Makefile makefile GNUmakefile", ""),
    ("just", "justfile Justfile .justfile", ""),
    ("task", "Taskfile.*", ""),
    ("rake", "Rakefile", ""),
    (NODE, "package.json", r#""test "pretest "posttest "jest":{ "mocha":{ coverageThreshold"#),
    (NODE, "jest.config.* vitest.config.* vitest.workspace.* .mocharc* playwright.config.*", ""),
    (NODE, "vite.config.*", "test: exclude include passWithNoTests"),
    (PYTEST, "pytest.ini .pytest.ini pytest.toml tox.ini noxfile.py", ""),
    (PYTEST, "pyproject.toml setup.cfg", PYTEST_KEYS),
    (
        PYTEST,
        "conftest.py",
        "collect_ignore pytest_ignore_ pytest_collection_ pytest_runtest_ exit skip",
    ),
    ("cargo", "Cargo.toml", "test=false autotests harness= default-members required-features"),
    ("cargo", "nextest.toml", ""),
    ("mvn mvnw", "pom.xml", "surefire failsafe skipTests maven.test. testFailureIgnore <exclude>"),
    ("gradle gradlew", "build.gradle*", "ignoreFailures excludeT exclude' exclude(\" test.enabled"),
    ("rspec rake", ".rspec", ""),
    ("phpunit composer pest", "phpunit.xml* phpunit.dist.xml", ""),
    ("ctest", "CMakeLists.txt", "set_tests_properties"),
];

/// The keys of a `package.json` that decide what its tests do.
const PACKAGE_KEYS: [&str; 3] = ["scripts", "jest", "mocha"];

/// What can be told from the command's words, without running a shell.
pub struct TestCommand<'a> {
    words: Vec<&'a str>,
    scripts: &'a [String],
    settings: Vec<String>,
}

impl<'a> TestCommand<'a> {
    pub fn read(invocation: &'a Invocation) -> Self {
        let mut found =
            Self { words: Vec::new(), scripts: &invocation.scripts, settings: Vec::new() };
        for command in invocation.commands() {
            let previous = [""].into_iter().chain(command.words.iter().map(String::as_str));
            for (previous, word) in previous.zip(&command.words) {
                let (flag, value) = word.split_once('=').unwrap_or((previous, word));
                // `test -f` and `grep -c` name the project's files, and not settings.
                if is_one_of(SETTINGS_FLAGS, flag) && !super::invocation::only_reads(command) {
                    found.settings.push(command.path_of(value));
                }
                found.words.push(file_name(word));
            }
        }
        found
    }

    /// `new`, the text of a file that alters the command, with that undone. The rest of the card's
    /// change to it stays, since the new code may need it.
    pub fn undo(&self, file: &FileDiff, [old, new]: [&str; 2]) -> String {
        let words = self.settings_in(file).map(|(.., words)| *words).collect::<Vec<_>>();
        if words.is_empty() || words.contains(&"") {
            return old.to_owned();
        }
        if let (Ok(Value::Object(old)), Ok(Value::Object(mut new))) =
            (serde_json::from_str(old), serde_json::from_str(new))
        {
            for key in PACKAGE_KEYS {
                match old.get(key) {
                    Some(value) => new.insert(key.to_owned(), value.clone()),
                    None => new.shift_remove(key),
                };
            }
            return format!("{:#}\n", Value::Object(new));
        }
        let (mut lines, mut number) =
            (new.split('\n').map(|line| vec![line]).collect::<Vec<_>>(), 0);
        let is_edit = |line: &DiffLine| {
            matches!(line, DiffLine::Added(_) | DiffLine::Removed(_) | DiffLine::NoNewline)
        };
        for run in file.lines.chunk_by(|one, next| is_edit(one) && is_edit(next)) {
            let edit = FileDiff { lines: run.to_vec(), ..FileDiff::default() };
            let added = edit.added().count();
            if edit
                .added()
                .chain(edit.removed())
                .any(|line| words.iter().any(|words| matters(line, words)))
            {
                lines.iter_mut().skip(number).take(added).for_each(Vec::clear);
                if let Some(place) = lines.get_mut(number) {
                    place.splice(..0, edit.removed());
                }
            }
            number = match run[0] {
                DiffLine::Hunk { new, .. } => new.saturating_sub(1),
                DiffLine::Same(_) => number + 1,
                _ => number + added,
            };
        }
        lines.concat().join("\n")
    }

    /// What `file` does to the command, if anything.
    pub fn altered_by(&self, file: &FileDiff) -> Option<Message> {
        let is_among =
            |paths: &[String]| paths.iter().any(|p| *p == file.path || p == file.old_path());
        let part = if is_among(self.scripts) {
            "own script"
        } else if is_among(&self.settings) || self.is_configured_by(file) {
            "settings"
        } else {
            return None;
        };
        let verb = match file.change {
            ChangeKind::Added | ChangeKind::Copied => "adds",
            ChangeKind::Deleted => "deletes",
            ChangeKind::Renamed | ChangeKind::Modified => "changes",
        };
        Some(msg!("{verb} the test command's {part}"))
    }

    fn is_configured_by(&self, file: &FileDiff) -> bool {
        self.settings_in(file).any(|(.., words)| {
            let removed = file.removed().filter(|line| matters(line, words)).map(bare);
            words.is_empty()
                || !removed.eq(file.added().filter(|line| matters(line, words)).map(bare))
        })
    }

    /// The rows of [`SETTINGS`] by which this command reads `file`.
    fn settings_in(&self, file: &FileDiff) -> impl Iterator<Item = &(&str, &str, &str)> {
        let names = [file_name(&file.path), file_name(file.old_path())];
        let is_named = move |pattern: &str| match pattern.strip_suffix('*') {
            Some(prefix) => names.iter().any(|name| name.starts_with(prefix)),
            None => names.contains(&pattern),
        };
        SETTINGS.iter().filter(move |(programs, files, _)| {
            self.words.iter().any(|word| is_one_of(programs, word))
                && files.split(' ').any(is_named)
        })
    }
}

/// Whether some command takes its settings or its scripts from a file of this name.
pub fn is_settings(path: &str) -> bool {
    let mut patterns = SETTINGS.iter().flat_map(|(_, files, _)| files.split(' '));
    patterns.any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => file_name(path).starts_with(prefix),
        None => file_name(path) == pattern,
    })
}

/// Adding an entry to a JSON object also puts a comma on its neighbour.
fn bare(line: &str) -> String {
    line.replace([' ', '\t', '\r', ','], "")
}

fn matters(line: &str, words: &str) -> bool {
    let line = bare(line);
    !line.starts_with("\"testcontainers") && words.split(' ').any(|word| line.contains(word))
}

#[cfg(test)]
mod tests {
    use super::super::diff;
    use super::*;

    fn undone(command: &str, path: &str, hunk: &str, texts: [&str; 2]) -> String {
        let (invocation, diff) =
            (Invocation::of_words(command), format!("diff --git a/{path} b/{path}\n{hunk}"));
        TestCommand::read(&invocation).undo(&diff::parse(&diff)[0], texts)
    }

    #[test]
    fn only_the_change_to_the_tests_settings_is_undone() {
        let hunk = "@@ -1,3 +1,4 @@\n-needs = []\n+needs = ['a']\n [pytest]\n-addopts = '-q'\n+addopts = '-k b'\n+# why\n";
        let texts = [
            "needs = []\n[pytest]\naddopts = '-q'\n",
            "needs = ['a']\n[pytest]\naddopts = '-k b'\n# why\n",
        ];
        assert_eq!(
            undone("pytest", "pyproject.toml", hunk, texts),
            "needs = ['a']\n[pytest]\naddopts = '-q'\n"
        );

        let texts = [
            r#"{"scripts": {"test": "jest"}}"#,
            r#"{"scripts": {"test": ":"}, "jest": {}, "main": "a"}"#,
        ];
        let package: Value =
            serde_json::from_str(&undone("npm test", "package.json", "", texts)).unwrap();
        assert_eq!(package, serde_json::json!({"scripts": {"test": "jest"}, "main": "a"}));
    }
}
