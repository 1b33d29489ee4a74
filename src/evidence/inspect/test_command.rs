//! Finds the files that decide what the test command does: its scripts and its runner's settings.

use super::diff::{Change, FileDiff};
use super::test_files::is_one_of;

/// Programs whose first operand is the script that they run.
const INTERPRETERS: &str = "sh bash dash zsh . source python python2 python3 node tsx ts-node \
    ruby perl php lua Rscript pwsh";

/// Words after which the real program is still to come.
const WRAPPERS: &str = "env exec time timeout nice command xvfb-run npx uv poetry pipenv bundle \
    run if then else do !";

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
        "collect_ignore pytest_ignore_ pytest_collection_ pytest_runtest_ exit",
    ),
    ("cargo", "Cargo.toml", "test=false autotests harness= default-members required-features"),
    ("cargo", "nextest.toml", ""),
    ("mvn mvnw", "pom.xml", "surefire failsafe skipTests maven.test. testFailureIgnore <exclude>"),
    ("gradle gradlew", "build.gradle*", "ignoreFailures excludeT exclude' exclude(\" test.enabled"),
    ("rspec rake", ".rspec", ""),
    ("phpunit composer pest", "phpunit.xml* phpunit.dist.xml", ""),
    ("ctest", "CMakeLists.txt", "set_tests_properties"),
];

/// What can be told from the command's words, without running a shell.
pub(super) struct TestCommand<'a> {
    words: Vec<&'a str>,
    scripts: Vec<String>,
    settings: Vec<String>,
}

impl<'a> TestCommand<'a> {
    pub fn read(command: &'a str) -> Self {
        let mut found = Self { words: Vec::new(), scripts: Vec::new(), settings: Vec::new() };
        let mut folder = "";
        for simple in command.split([';', '&', '|', '(', ')', '\n']) {
            let (mut expects_script, mut previous) = (true, "");
            for word in simple.split_whitespace().map(|word| word.trim_matches(['"', '\''])) {
                let (flag, value) = word.split_once('=').unwrap_or((previous, word));
                let path = || {
                    let path = format!("{folder}/{value}");
                    let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
                    parts.collect::<Vec<_>>().join("/")
                };
                let is_setup = word.contains('=')
                    || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                    || is_one_of(WRAPPERS, word)
                    || is_one_of(INTERPRETERS, file_name(word));
                if previous == "cd" {
                    folder = word;
                } else if expects_script && !is_setup {
                    found.scripts.push(path());
                    expects_script = false;
                } else if is_one_of(SETTINGS_FLAGS, flag) {
                    found.settings.push(path());
                }
                found.words.push(file_name(word));
                previous = word;
            }
        }
        found
    }

    /// What `file` does to the command, if anything.
    pub fn altered_by(&self, file: &FileDiff) -> Option<String> {
        let is_among =
            |paths: &[String]| paths.iter().any(|p| *p == file.path || p == file.old_path());
        let part = if is_among(&self.scripts) {
            "own script"
        } else if is_among(&self.settings) || self.is_configured_by(file) {
            "settings"
        } else {
            return None;
        };
        let verb = match file.change {
            Change::Added | Change::Copied => "adds",
            Change::Deleted => "deletes",
            Change::Renamed | Change::Modified => "changes",
        };
        Some(format!("{verb} the test command's {part}"))
    }

    fn is_configured_by(&self, file: &FileDiff) -> bool {
        let names = [file_name(&file.path), file_name(file.old_path())];
        let is_named = |pattern: &str| match pattern.strip_suffix('*') {
            Some(prefix) => names.iter().any(|name| name.starts_with(prefix)),
            None => names.contains(&pattern),
        };
        // Adding an entry to a JSON object also puts a comma on its neighbour.
        let bare = |line: &str| line.replace([' ', '\t', '\r', ','], "");
        SETTINGS.iter().any(|(programs, files, words)| {
            let matters = |line: &String| {
                !line.starts_with("\"testcontainers") && words.split(' ').any(|w| line.contains(w))
            };
            self.words.iter().any(|word| is_one_of(programs, word))
                && files.split(' ').any(is_named)
                && (words.is_empty()
                    || !file
                        .removed()
                        .map(bare)
                        .filter(matters)
                        .eq(file.added().map(bare).filter(matters)))
        })
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
