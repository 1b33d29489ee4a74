//! Tells from a project's files how it is tested and set up. It runs none of them.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::rules::{Detection, Folder, RULES};
use crate::{files, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Toolchain {
    /// As in `Rust`.
    pub name: String,
    /// `None` when the project is of this kind and has no tests to run.
    pub test: Option<String>,
    pub setup: Option<String>,
    /// The lint and type checks that the project already runs.
    pub checks: Vec<String>,
}

/// Every language's tests have to pass, also those of one that is only in a folder, such as
/// `frontend/`. A Makefile or a script counts when no language at the top has tests, and then stands
/// for the tests of the folders too.
pub fn detect(root: &Path) -> Result<Toolchain> {
    let top = Folder::read(root)?;
    let (mut found, untested): (Vec<_>, Vec<_>) =
        top.apply(&RULES.languages)?.into_iter().partition(is_tested);
    let mut inner = Vec::new();
    for name in list_folders(root, "")? {
        let all = Folder::read(&root.join(&name))?.apply(&RULES.languages)?.into_iter();
        let new = all.filter(|it| is_tested(it) && found.iter().all(|own| own.name != it.name));
        inner.extend(new.map(|it| inside(&name, it)));
    }
    if found.is_empty() {
        let runner = top.apply(&RULES.runners)?.into_iter().find(is_tested);
        if runner.is_some() {
            inner.iter_mut().for_each(|it| (it.test, it.checks) = (None, Vec::new()));
        }
        let has_other = runner.is_some() || !inner.is_empty();
        // What has no tests of its own may still have to be installed for the others.
        found.extend(untested.into_iter().filter(|it| !has_other || it.test.is_none()));
        if runner.as_ref().is_some_and(|runner| !runner.checks.is_empty()) {
            found.iter_mut().for_each(|it| it.checks.clear());
        }
        inner.extend(runner);
    }
    found.extend(inner);

    let mut names: Vec<_> = found.iter().map(|it| it.name).collect();
    names.dedup();
    let join = |part: fn(&Detection) -> Option<&str>| {
        Some(found.iter().filter_map(part).collect::<Vec<_>>().join(" && "))
            .filter(|all| !all.is_empty())
    };
    Ok(Toolchain {
        name: names.join(", "),
        test: join(|it| it.test.as_deref()),
        setup: join(|it| it.setup.as_deref()),
        checks: found.iter().flat_map(|it| it.checks.clone()).collect(),
    })
}

/// Whether the project has Prettier, which would judge Roll's files too.
pub fn uses_prettier(root: &Path) -> Result<bool> {
    let package = files::if_present(fs::read(root.join("package.json")))?.unwrap_or_default();
    let settings = ["", ".json", ".yaml", ".yml", ".js"].map(|kind| format!(".prettierrc{kind}"));
    Ok(String::from_utf8_lossy(&package).contains("prettier")
        || settings.iter().any(|name| root.join(name).exists()))
}

fn is_tested(found: &Detection) -> bool {
    found.test.is_some() && found.has_tests
}

/// The folders in `inside` that may be a part of the project with a toolchain of its own.
fn list_folders(root: &Path, inside: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in fs::read_dir(root.join(inside))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        // A submodule or a clone has its own tests.
        let is_own = entry.file_type()?.is_dir() && !entry.path().join(".git").exists();
        let is_passed_over = name.starts_with(['.', '_', '-']) || RULES.passed_over.contains(&name);
        if !is_own || is_passed_over || fs::read_dir(entry.path()).is_err() {
            continue;
        }
        match inside.is_empty() && RULES.collections.contains(&name) {
            true => found.extend(list_folders(root, &format!("{name}/"))?),
            false => found.push(format!("{inside}{name}")),
        }
    }
    found.sort();
    Ok(found)
}

fn inside(folder: &str, found: Detection) -> Detection {
    let there = |command: String| format!("(cd {} && {command})", text::shell_word(folder));
    Detection {
        setup: found.setup.map(there),
        test: found.test.map(there),
        checks: found.checks.into_iter().map(there).collect(),
        ..found
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::init::rules::SIZE_LIMIT;

    const JEST: (&str, &str) =
        ("package.json", r#"{"scripts": {"test": "jest"}, "devDependencies": {}}"#);

    fn detect_in(project: &[(&str, &str)]) -> Toolchain {
        let folder = tempfile::tempdir().unwrap();
        for (path, text) in project {
            files::replace_derived(&folder.path().join(path), text.as_bytes()).unwrap();
        }
        detect(folder.path()).unwrap()
    }

    #[track_caller]
    fn finds(project: &[(&str, &str)], test: &str, setup: &str) {
        let found = detect_in(project);
        assert_eq!(
            [found.test.unwrap_or_default(), found.setup.unwrap_or_default()],
            [test, setup]
        );
    }

    #[test]
    fn the_less_common_toolchains_are_known_too() {
        let bundle = "bundle config set --local path vendor/bundle && bundle install";
        finds(&[("Gemfile", ""), ("spec/a/a_spec.rb", "")], "bundle exec rspec", bundle);
        finds(
            &[("Gemfile", ""), ("Rakefile", ""), ("test/a.rb", "")],
            "bundle exec rake test",
            bundle,
        );
        let composer = "composer install --no-interaction";
        finds(&[("composer.json", "{}"), ("phpunit.xml.dist", "")], "vendor/bin/phpunit", composer);
        finds(&[("Shop.sln", ""), ("Shop/Shop.csproj", "")], "dotnet test", "");
        finds(&[("Package.swift", "")], "swift test", "");
        finds(&[("mix.exs", "")], "mix test", "mix deps.get");
        finds(&[("deno.jsonc", "// a\n{\"tasks\": {\"test\": \"a\"}}")], "deno task test", "");
        finds(&[("deno.json", "{}"), ("a_test.ts", "")], "deno test --allow-all", "");
        finds(&[("go.work", ""), ("a/go.mod", "")], "go test $(go list -m -f '{{.Path}}/...')", "");
        finds(&[("justfile", "test := 'a'\n@check *args:\n")], "just check", "");
        finds(
            &[("CMakeLists.txt", "include(CTest)"), (".gitignore", "/build/\r\n")],
            "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure",
            "",
        );
    }

    #[test]
    fn a_language_without_tests_adds_no_test_run() {
        let docs = ("requirements.txt", "mkdocs\n");
        finds(&[("go.mod", ""), docs, ("Gemfile", "gem 'jekyll'")], "go test ./...", "");
        finds(&[("Cargo.toml", ""), ("pyproject.toml", "[tool.ruff]\n")], "cargo test", "");
        finds(&[("Makefile", "test:\n"), docs], "make test", "");
    }

    #[test]
    fn projects_side_by_side_are_each_tested_in_their_folder() {
        let mut project = vec![("frontend/package.json", JEST.1), ("services/my api/go.mod", "")];
        project.push(("examples/Cargo.toml", ""));
        let install = "(cd frontend && npm install --no-package-lock)";
        finds(
            &project,
            "(cd frontend && npm test) && (cd 'services/my api' && go test ./...)",
            install,
        );
        project.push(("Makefile", "test:\n"));
        finds(&project, "make test", install);
        project.push(("go.mod", ""));
        finds(&project, "go test ./... && (cd frontend && npm test)", install);
    }

    #[test]
    fn pythons_test_dependencies_are_installed_however_they_are_declared() {
        let pip = |text: &str| {
            detect_in(&[("pyproject.toml", text), ("tests/test_a.py", "")]).setup.unwrap()
        };
        for text in [
            "[project.optional-dependencies]\ntest=['a']",
            "[project]\noptional-dependencies.test = ['a']",
            "[project]\noptional-dependencies = {\"test\" = ['a']}",
        ] {
            assert!(pip(text).ends_with("pip install -e '.[test]' pytest"), "{}", pip(text));
        }
        assert_eq!(
            pip("[project]\ndependencies = []\n[dependency-groups]\ntest = ['a']"),
            "python3 -m venv .venv && .venv/bin/pip install --upgrade pip && \
             .venv/bin/pip install -e . --group test pytest"
        );
        let uv = [("pyproject.toml", "dependency-groups.test = ['pytest']"), ("uv.lock", "")];
        finds(&uv, "uv run python -m pytest", "uv sync --locked --all-extras --group test");
    }

    #[test]
    fn the_checks_are_those_that_the_project_already_runs() {
        let checks = |project: &[(&str, &str)]| detect_in(project).checks;
        let ci = |text| (".github/workflows/ci.yml", text);
        let package =
            r#"{"scripts": {"test": "a", "lint": "eslint .", "type-check": "tsc", "format": "b"}}"#;
        assert_eq!(checks(&[("package.json", package)]), ["npm run lint", "npm run type-check"]);
        let fixes = package.replace("eslint .", "eslint --fix .");
        assert_eq!(
            checks(&[("package.json", fixes.as_str()), ("yarn.lock", "")]),
            ["yarn run type-check"]
        );
        let steps =
            ci("- run: cargo fmt --all -- --check\r\n- run: cargo clippy -- -D warnings\r\n");
        assert_eq!(
            checks(&[("Cargo.toml", ""), steps]),
            ["cargo fmt --all -- --check", "cargo clippy -- -D warnings"]
        );
        assert_eq!(
            checks(&[("Cargo.toml", ""), ci("run: cargo clippy ${{ matrix.flags }}")]),
            [""; 0]
        );
        let python =
            [("pyproject.toml", "[tool.ruff]"), ("test_a.py", ""), ci("run: mypy --strict src\n")];
        assert_eq!(
            checks(&python),
            [".venv/bin/python -m ruff check .", ".venv/bin/python -m mypy --strict src"]
        );
        assert!(detect_in(&python).setup.unwrap().ends_with("install ruff mypy pytest"));
        assert_eq!(checks(&[python[0], python[1], ("uv.lock", "")]), [""; 0]);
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
        let uv = [("pyproject.toml", "# pytest"), ("uv.lock", "")];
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
