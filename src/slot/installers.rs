//! Tells a `setup` that only installs dependencies from one that may build the project's own code.
//!
//! With any doubt the answer is that it builds, which only costs a run of `setup` for each tree.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use globset::{Glob, GlobSet};
use serde_json::Value;

use crate::shell::{self, Command, file_name, is_one_of};

/// The files, in any folder, that decide what an installer installs.
const LOCKFILES: &str = "*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json \
    npm-shrinkwrap.json package.json pnpm-workspace.yaml .npmrc .yarnrc* patches/* deno.json* \
    go.mod go.sum go.work Cargo.toml *requirements*.txt requirements/* constraints*.txt \
    pyproject.toml pylock*.toml setup.py setup.cfg Pipfile tox.ini .python-version Gemfile \
    *.gemspec composer.json mix.exs pom.xml build.gradle* Package.swift Package.resolved \
    pubspec.yaml Podfile .tool-versions *mise.toml .gitmodules";

/// How each installer is called. Options may follow.
const INSTALLERS: [&str; 24] = [
    "npm ci",
    "npm install",
    "npm i",
    "pnpm install",
    "pnpm i",
    "yarn install",
    "yarn",
    "bun install",
    "deno install",
    "corepack enable",
    "uv sync",
    "uv venv",
    "poetry install",
    "pdm install",
    "pdm sync",
    "pipenv install",
    "pipenv sync",
    "cargo fetch",
    "go mod download",
    "bundle install",
    "composer install",
    "mix deps.get",
    "swift package resolve",
    "mise install",
];

/// The scripts of a `package.json` that an install runs.
const LIFECYCLE: &str = "preinstall install postinstall prepublish preprepare prepare postprepare";
/// What such a script may run without reading the project's code.
const HARMLESS: &str = "husky lefthook simple-git-hooks patch-package only-allow is-ci true echo";

/// Words in a Python project's settings which show that installing it compiles or copies code.
const PYTHON_BUILDS: &str = "maturin scikit-build scikit_build mesonpy ext_modules ext-modules \
    Cython cython setuptools-rust setuptools_rust cmdclass build.hooks poetry.build";

pub(super) fn is_lockfile(path: &Path) -> bool {
    static PATTERNS: LazyLock<GlobSet> = LazyLock::new(|| {
        let globs = LOCKFILES.split(' ').map(|name| Glob::new(&format!("**/{name}")));
        globs.collect::<Result<Vec<_>, _>>().and_then(GlobSet::new).expect("the globs are valid")
    });
    PATTERNS.is_match(path)
}

pub(super) fn only_installs(setup: &str) -> bool {
    shell::commands(setup).iter().all(is_installer)
}

fn is_installer(command: &Command) -> bool {
    let arguments = command.arguments().iter().map(String::as_str);
    let words: Vec<&str> = [command.program()].into_iter().chain(arguments).collect();
    let words = match words.as_slice() {
        [python, "-m", rest @ ..] if python.starts_with("python") => rest,
        ["uv", rest @ ..] if rest.first() == Some(&"pip") => rest,
        words => words,
    };
    match words {
        ["venv" | "virtualenv" | "set", ..] => true,
        ["." | "source", script] => script.ends_with("/bin/activate"),
        ["pip" | "pip3", "install", rest @ ..] => {
            let before = [""].iter().chain(rest);
            before.zip(rest).all(|(before, word)| match *before {
                "-e" | "--editable" => true,
                "-r" | "--requirement" | "-c" => is_lockfile(Path::new(word)),
                _ => !is_local(word),
            })
        }
        _ if words.contains(&"--no-editable") => false,
        _ => INSTALLERS.iter().any(|call| {
            let call: Vec<&str> = call.split(' ').collect();
            words
                .strip_prefix(call.as_slice())
                .is_some_and(|rest| rest.first().is_none_or(|option| option.starts_with('-')))
        }),
    }
}

/// A requirement that pip would copy from a folder of the project.
fn is_local(requirement: &str) -> bool {
    requirement.starts_with('.')
        || requirement.contains("file:")
        || requirement.contains('/') && !requirement.contains("://")
}

/// Whether this lockfile makes an install build or copy the project's own code.
pub(super) fn builds_on_install(
    path: &str,
    load: impl FnOnce() -> Result<Option<Vec<u8>>>,
) -> Result<bool> {
    let test: fn(&str) -> bool = match file_name(path) {
        "package.json" => |text| text.contains("\"file:") || runs_scripts(text),
        "pyproject.toml" | "setup.py" => |text| {
            let is_copied = |line: &str| {
                line.contains("path =") && line.contains('{') && !line.contains("= true")
            };
            PYTHON_BUILDS.split(' ').any(|word| text.contains(word)) || text.lines().any(is_copied)
        },
        "composer.json" => |text| text.contains("\"classmap") || text.contains("\"post-"),
        name if name.ends_with(".txt") => {
            |text| text.lines().filter_map(|line| line.split_whitespace().next()).any(is_local)
        }
        _ => return Ok(false),
    };
    Ok(test(&String::from_utf8_lossy(&load()?.unwrap_or_default())))
}

fn runs_scripts(package: &str) -> bool {
    let Ok(package) = serde_json::from_str::<Value>(package) else { return true };
    let scripts = LIFECYCLE.split(' ').filter_map(|name| package["scripts"][name].as_str());
    scripts.flat_map(shell::commands).any(|command| !is_one_of(HARMLESS, command.program()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_may_build_the_project_is_no_installer() {
        let installers = [
            "npm ci --offline --no-audit",
            "(cd web && pnpm install --frozen-lockfile) && uv sync --locked --extra test",
            "python3 -m venv .venv && .venv/bin/pip install -e '.[test]' -r requirements.txt pytest",
            "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install",
        ];
        let others = [
            "npm ci && npm run build",
            "yarn build",
            "pip install .",
            "pip install -r tools.txt",
            "uv sync --no-editable",
            "./bootstrap",
        ];
        installers.iter().for_each(|setup| assert!(only_installs(setup), "{setup}"));
        others.iter().for_each(|setup| assert!(!only_installs(setup), "{setup}"));
    }

    #[test]
    fn a_project_can_make_an_install_build_it() {
        let cases = [
            ("package.json", r#"{"scripts": {"prepare": "husky", "build": "tsc"}}"#, false),
            ("web/package.json", r#"{"scripts": {"prepare": "husky && tsc"}}"#, true),
            ("package.json", r#"{"scripts": {"postinstall": "prisma generate"}}"#, true),
            ("package.json", r#"{"dependencies": {"a": "file:../a"}}"#, true),
            ("pyproject.toml", "build-backend = 'hatchling.build'", false),
            ("pyproject.toml", "build-backend = 'maturin'", true),
            ("requirements.txt", "flask==3.0\n-e .\n# a/b", false),
            ("requirements.txt", "flask\n./libs/core", true),
        ];
        for (path, text, builds) in cases {
            assert!(is_lockfile(Path::new(path)), "{path}");
            assert_eq!(
                builds_on_install(path, || Ok(Some(text.into()))).unwrap(),
                builds,
                "{text}"
            );
        }
    }
}
