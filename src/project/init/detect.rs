//! Tells from a project's files how it is tested and set up. It runs none of them.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::error::refuse;
use crate::files::{self, MIB};

const SIZE_LIMIT: u64 = 16 * MIB;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Toolchain {
    /// As in `Rust`.
    pub name: String,
    /// `None` when the project is of this kind and has no tests to run.
    pub test: Option<String>,
    pub setup: Option<String>,
}

impl Toolchain {
    fn new(name: &str, test: impl Into<String>) -> Self {
        Self { name: name.to_owned(), test: Some(test.into()), setup: None }
    }
}

/// With several languages at the top, every one's tests have to pass. A Makefile or a script counts
/// only when no language has tests.
pub fn detect(root: &Path) -> Result<Toolchain> {
    let project = Project(root);
    let languages =
        [project.rust()?, project.node()?, project.python()?, project.go(), project.java()];
    let mut found: Vec<Toolchain> = languages.into_iter().flatten().collect();
    if found.iter().all(|toolchain| toolchain.test.is_none()) {
        found.extend(project.make()?.or(project.script()?));
    }
    let join = |part: fn(&Toolchain) -> Option<&str>, with: &str| {
        Some(found.iter().filter_map(part).collect::<Vec<_>>().join(with))
            .filter(|all| !all.is_empty())
    };
    Ok(Toolchain {
        name: join(|one| Some(&one.name), ", ").unwrap_or_default(),
        test: join(|one| one.test.as_deref(), " && "),
        setup: join(|one| one.setup.as_deref(), " && "),
    })
}

struct Project<'a>(&'a Path);

impl Project<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).is_file()
    }

    /// Empty if there is no such file. Only a few words of it matter, so any encoding will do.
    fn text(&self, name: &str) -> Result<String> {
        if !self.has(name) {
            return Ok(String::new());
        }
        let path = self.0.join(name);
        match files::load_text(&path, SIZE_LIMIT) {
            Ok(file) => Ok(file.unwrap_or_default().text),
            Err(error) if path.metadata()?.len() > SIZE_LIMIT => Err(error),
            Err(error) => match fs::read(&path) {
                Ok(bytes) => Ok(String::from_utf8_lossy(&bytes).into_owned()),
                Err(_) => Err(error),
            },
        }
    }

    fn rust(&self) -> Result<Option<Toolchain>> {
        let is_workspace =
            self.text("Cargo.toml")?.lines().any(|line| line.starts_with("[workspace"));
        let test = if is_workspace { "cargo test --workspace" } else { "cargo test" };
        Ok(self.has("Cargo.toml").then(|| Toolchain::new("Rust", test)))
    }

    fn node(&self) -> Result<Option<Toolchain>> {
        if !self.has("package.json") {
            return Ok(None);
        }
        let package: Value =
            serde_json::from_str(&self.text("package.json")?).map_err(|error| {
                let place = format!("{}:{}", self.0.join("package.json").display(), error.line());
                refuse(
                    format!("{place}: {error}"),
                    "correct it, or name the tests with `--test COMMAND`",
                )
            })?;
        let named = package["packageManager"].as_str().unwrap_or_default();
        let install = if self.has("pnpm-lock.yaml") {
            "pnpm install --frozen-lockfile"
        } else if self.has("yarn.lock") && self.has(".yarnrc.yml") {
            "yarn install --immutable"
        } else if self.has("yarn.lock") {
            "yarn install --frozen-lockfile"
        } else if self.has("bun.lock") || self.has("bun.lockb") {
            "bun install --frozen-lockfile"
        } else if self.has("package-lock.json") || self.has("npm-shrinkwrap.json") {
            "npm ci"
        } else {
            let installs = ["pnpm install", "yarn install", "bun install"];
            let is_named = |install: &&str| named.starts_with(&install.replace(" install", "@"));
            installs.into_iter().find(is_named).unwrap_or("npm install --no-package-lock")
        };
        let run = match install.split(' ').next() {
            Some("pnpm") => "pnpm test",
            Some("yarn") => "yarn test",
            // `bun test` is Bun's own runner, whatever the script says.
            Some("bun") => "bun run test",
            _ => "npm test",
        };
        let script =
            package["scripts"]["test"].as_str().filter(|it| !it.contains("no test specified"));
        let watches = |script: &str| script.contains("react-scripts");
        let needs = ["dependencies", "devDependencies", "workspaces"];
        let is_bare =
            needs.iter().all(|key| package[key].is_null()) && install.ends_with("package-lock");
        Ok(Some(Toolchain {
            name: "Node".to_owned(),
            test: script
                .map(|script| format!("{}{run}", if watches(script) { "CI=true " } else { "" })),
            setup: (!is_bare).then(|| install.to_owned()),
        }))
    }

    fn python(&self) -> Result<Option<Toolchain>> {
        let lists = ["requirements.txt", "requirements-dev.txt", "requirements-test.txt"];
        let marks =
            ["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "conftest.py"];
        let (marks, tests) = ([&marks[..], &lists].concat(), self.python_tests()?);
        if !marks.iter().any(|name| self.has(name)) && tests.is_empty() {
            return Ok(None);
        }
        let sources = marks.iter().copied().chain(tests.iter().map(String::as_str));
        let sources = sources.map(|name| self.text(name)).collect::<Result<String>>()?;
        let says_pytest = sources.contains("pytest") || self.has("conftest.py");
        let runner = match tests.first().and_then(|path| path.split_once('/')) {
            _ if self.has("manage.py") && !says_pytest => "manage.py test".to_owned(),
            _ if says_pytest || !sources.contains("unittest") => "-m pytest".to_owned(),
            Some((folder, _)) if !self.has(&format!("{folder}/__init__.py")) => {
                format!("-m unittest discover -s {folder}")
            }
            _ => "-m unittest discover".to_owned(),
        };
        let needs_pytest = runner == "-m pytest";
        let (python, setup) = if self.has("uv.lock") {
            let with = if needs_pytest && !says_pytest { " --with pytest" } else { "" };
            (format!("uv run{with} python"), Some("uv sync --locked --all-extras".to_owned()))
        } else if self.has("poetry.lock") {
            let setup = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install";
            ("poetry run python".to_owned(), Some(setup.to_owned()))
        } else {
            let listed = lists.iter().filter(|name| self.has(name));
            let mut packages: String = listed.map(|name| format!(" -r {name}")).collect();
            let project = self.text("pyproject.toml")?;
            if self.has("setup.py")
                || ["[build-system]", "dependencies"].iter().any(|it| project.contains(it))
            {
                let extras = ["test", "tests", "dev"].into_iter();
                let mut extras = extras.filter(|extra| project.contains(&format!("\n{extra} = [")));
                packages +=
                    &extras.next().map_or(" -e .".to_owned(), |it| format!(" -e '.[{it}]'"));
            }
            let pytest = if needs_pytest { " pytest" } else { "" };
            let setup = format!("python3 -m venv .venv && .venv/bin/pip install{packages}{pytest}");
            match packages.is_empty() {
                true => ("python3".to_owned(), None),
                false => (".venv/bin/python".to_owned(), Some(setup)),
            }
        };
        Ok(Some(Toolchain { setup, ..Toolchain::new("Python", format!("{python} {runner}")) }))
    }

    /// A few test files, which show the runner.
    fn python_tests(&self) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for folder in ["tests/", "test/", ""] {
            for entry in files::if_present(fs::read_dir(self.0.join(folder)))?.into_iter().flatten()
            {
                let name = entry?.file_name().to_string_lossy().into_owned();
                if name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py")
                {
                    found.push(format!("{folder}{name}"));
                }
            }
        }
        found.sort();
        found.truncate(20);
        Ok(found)
    }

    fn go(&self) -> Option<Toolchain> {
        self.has("go.mod").then(|| Toolchain::new("Go", "go test ./..."))
    }

    fn java(&self) -> Option<Toolchain> {
        let tool = |wrapper: &str, plain: &str| match self.has(wrapper) {
            true => format!("./{wrapper}"),
            false => plain.to_owned(),
        };
        let gradle = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
        let test = if self.has("pom.xml") {
            format!("{} test --batch-mode", tool("mvnw", "mvn"))
        } else if gradle.iter().any(|name| self.has(name)) {
            format!("{} test --no-daemon", tool("gradlew", "gradle"))
        } else {
            return None;
        };
        Some(Toolchain::new("Java", test))
    }

    fn make(&self) -> Result<Option<Toolchain>> {
        let name = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|name| self.has(name));
        let rules = self.text(name.unwrap_or("Makefile"))?;
        let rules = rules.lines().filter(|line| !line.starts_with(['\t', '#']));
        let targets: Vec<&str> = rules
            .filter_map(|line| line.split_once(':'))
            .filter(|(targets, rest)| !targets.contains('=') && !rest.starts_with('='))
            .flat_map(|(targets, _)| targets.split_whitespace())
            .collect();
        let target = ["test", "check", "tests"].into_iter().find(|name| targets.contains(name));
        Ok(target.map(|target| Toolchain::new("Make", format!("make {target}"))))
    }

    fn script(&self) -> Result<Option<Toolchain>> {
        let names = ["test.sh", "run_tests.sh", "run-tests.sh", "scripts/test.sh"];
        let Some(name) = names.into_iter().find(|name| self.has(name)) else { return Ok(None) };
        let is_bash = self.text(name)?.lines().next().is_some_and(|line| line.contains("bash"));
        Ok(Some(Toolchain::new("Shell", format!("{} {name}", if is_bash { "bash" } else { "sh" }))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const JEST: (&str, &str) =
        ("package.json", r#"{"scripts": {"test": "jest"}, "devDependencies": {}}"#);

    #[track_caller]
    fn finds(project: &[(&str, &str)], test: &str, setup: &str) {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in project {
            files::replace(&folder.path().join(path), text.as_bytes()).unwrap();
        }
        let found = detect(folder.path()).unwrap();
        assert_eq!(
            [found.test.unwrap_or_default(), found.setup.unwrap_or_default()],
            [test, setup]
        );
    }

    #[test]
    fn each_language_is_tested_with_its_own_tool() {
        finds(&[("Cargo.toml", "[workspace]\r\n")], "cargo test --workspace", "");
        finds(&[("go.mod", ""), ("Makefile", "test:\n")], "go test ./...", "");
        finds(&[("pom.xml", ""), ("mvnw", "")], "./mvnw test --batch-mode", "");
        finds(&[("build.gradle.kts", "")], "gradle test --no-daemon", "");
        finds(
            &[("Cargo.toml", ""), JEST, ("package-lock.json", "")],
            "cargo test && npm test",
            "npm ci",
        );
    }

    #[test]
    fn the_lockfile_says_which_package_manager_it_is() {
        finds(&[JEST], "npm test", "npm install --no-package-lock");
        finds(&[JEST, ("pnpm-lock.yaml", "")], "pnpm test", "pnpm install --frozen-lockfile");
        finds(&[JEST, ("bun.lock", "")], "bun run test", "bun install --frozen-lockfile");
        let uv = [("pyproject.toml", "pytest"), ("uv.lock", "")];
        finds(&uv, "uv run python -m pytest", "uv sync --locked --all-extras");
    }

    #[test]
    fn python_gets_an_environment_only_if_it_has_dependencies() {
        finds(
            &[("tests/test_a.py", "import unittest")],
            "python3 -m unittest discover -s tests",
            "",
        );
        let setup = "python3 -m venv .venv && .venv/bin/pip install -r requirements.txt pytest";
        finds(&[("requirements.txt", "flask")], ".venv/bin/python -m pytest", setup);
    }

    #[test]
    fn a_file_may_have_any_encoding_but_not_any_size() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("Makefile");
        files::replace(&path, b"# caf\xe9\ntest:\n").unwrap();
        assert_eq!(detect(folder.path()).unwrap().test.as_deref(), Some("make test"));

        fs::File::create(&path).unwrap().set_len(SIZE_LIMIT + 1).unwrap();
        let error = detect(folder.path()).unwrap_err().to_string();
        assert!(error.ends_with("larger than the limit of 16 MiB"), "{error}");
    }

    #[test]
    fn a_placeholder_or_a_variable_is_no_test() {
        let placeholder = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        finds(&[("package.json", placeholder), ("Makefile", "test := x\n.PHONY: test\n")], "", "");
        finds(
            &[("package.json", placeholder), ("Makefile", "all check: lint\n")],
            "make check",
            "",
        );
    }
}
