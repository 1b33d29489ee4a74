//! Applies the rules of `policy/toolchains.yaml`, whose top says how they are written, to a folder.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use globset::GlobBuilder;
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::msg;
use crate::text::pattern;

pub const SIZE_LIMIT: u64 = 16 * MIB;

/// How many of a folder's files are known by name, the shallowest first.
const MOST_FILES: usize = 20_000;
/// How many of the files that fit a glob are read.
const MOST_READ: usize = 40;

pub static RULES: LazyLock<DetectionRules> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("../../../policy/toolchains.yaml"))
        .expect("the rules are valid")
});

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DetectionRules {
    words: HashMap<String, Vec<Choice>>,
    pub passed_over: Vec<String>,
    pub collections: Vec<String>,
    pub languages: Vec<Rule>,
    pub runners: Vec<Rule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Rule {
    name: String,
    #[serde(flatten)]
    conditions: Conditions,
    has_tests: Vec<String>,
    words: HashMap<String, Vec<Choice>>,
    lists: HashMap<String, Vec<Choice>>,
    setup: Vec<Choice>,
    test: Vec<Choice>,
    checks: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    #[serde(flatten)]
    conditions: Conditions,
    #[serde(rename = "use")]
    text: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Conditions {
    #[serde(rename = "if")]
    all: Vec<String>,
    any: Vec<String>,
    unless: Vec<String>,
}

/// What one rule makes of one folder.
#[derive(Clone)]
pub struct Detection {
    pub name: &'static str,
    pub setup: Option<String>,
    pub test: Option<String>,
    /// Without any, its `test` is only a guess.
    pub has_tests: bool,
    pub checks: Vec<String>,
}

pub struct Folder {
    path: PathBuf,
    /// Below `path`.
    files: Vec<PathBuf>,
}

impl Folder {
    pub fn read(path: &Path) -> Result<Self> {
        const UNREAD: [&str; 5] = ["node_modules", "target", "vendor", "venv", "site-packages"];
        const HIDDEN_AND_READ: [&str; 2] = [".github", ".circleci"];
        let (mut files, mut folders, mut next) = (Vec::new(), vec![PathBuf::new()], 0);
        while let Some(folder) = folders.get(next).cloned().filter(|_| files.len() < MOST_FILES) {
            next += 1;
            let entries = match fs::read_dir(path.join(&folder)) {
                // One that a container left, say, is no part of the project.
                Err(_) if next > 1 => continue,
                entries => entries.with_context(|| msg!("cannot list {}", path.display()))?,
            };
            for entry in entries {
                let entry = entry?;
                let name = entry.file_name().to_string_lossy().into_owned();
                let is_hidden = name.starts_with('.') && !HIDDEN_AND_READ.contains(&&*name);
                if entry.path().is_file() {
                    files.push(folder.join(name));
                } else if entry.file_type()?.is_dir() && !is_hidden && !UNREAD.contains(&&*name) {
                    folders.push(folder.join(name));
                }
            }
        }
        files.sort();
        Ok(Self { path: path.to_owned(), files })
    }

    /// What each of the rules that apply here finds.
    pub fn apply(&self, rules: &'static [Rule]) -> Result<Vec<Detection>> {
        let reading = |rule| Reading { folder: self, rule, words: RefCell::default() };
        rules.iter().filter_map(|rule| reading(rule).find().transpose()).collect()
    }

    fn matching(&self, glob: &str) -> Result<impl Iterator<Item = PathBuf>> {
        let mut glob = GlobBuilder::new(glob);
        let glob = glob.literal_separator(true).empty_alternates(true).build()?.compile_matcher();
        Ok(self.files.iter().filter(move |file| glob.is_match(file)).map(|it| self.path.join(it)))
    }
}

/// One rule at work on one folder.
struct Reading<'a> {
    folder: &'a Folder,
    rule: &'static Rule,
    words: RefCell<HashMap<String, String>>,
}

impl Reading<'_> {
    fn find(&self) -> Result<Option<Detection>> {
        let Rule { name, conditions, has_tests, setup, test, checks, .. } = self.rule;
        if self.meets(conditions)?.is_none() {
            return Ok(None);
        }
        Ok(Some(Detection {
            name,
            setup: self.first(setup)?,
            test: self.first(test)?,
            has_tests: has_tests.is_empty() || self.holds_any(has_tests)?,
            checks: self.chosen(checks).collect::<Result<_>>()?,
        }))
    }

    fn first(&self, choices: &[Choice]) -> Result<Option<String>> {
        self.chosen(choices).next().transpose()
    }

    fn chosen(&self, choices: &[Choice]) -> impl Iterator<Item = Result<String>> {
        let text = move |choice: &Choice| -> Result<Option<String>> {
            let Some(group) = self.meets(&choice.conditions)? else { return Ok(None) };
            Ok(Some(self.fill(&choice.text)?.replace("<1>", &group)))
        };
        choices.iter().filter_map(move |choice| text(choice).transpose())
    }

    /// `None` unless they are met, and otherwise the group that one of `if` captured.
    fn meets(&self, Conditions { all, any, unless }: &Conditions) -> Result<Option<String>> {
        let mut group = String::new();
        for condition in all {
            let Some(captured) = self.holds(condition)? else { return Ok(None) };
            group += &captured;
        }
        Ok(((any.is_empty() || self.holds_any(any)?) && !self.holds_any(unless)?).then_some(group))
    }

    fn holds_any(&self, conditions: &[String]) -> Result<bool> {
        let first = conditions.iter().find_map(|condition| self.holds(condition).transpose());
        Ok(first.transpose()?.is_some())
    }

    fn holds(&self, condition: &str) -> Result<Option<String>> {
        if let Some(program) = condition.strip_prefix('$') {
            return Ok(which::which(program).ok().map(|_| String::new()));
        }
        let (subject, regex) = condition.split_once(" ~ ").unwrap_or((condition, ""));
        let (subject, regex) = (self.fill(subject)?, Regex::new(&self.fill(regex)?)?);
        let group = |text: &str| {
            Some(regex.captures(text)?.get(1).map_or("", |group| group.as_str()).to_owned())
        };
        if let Some(text) = subject.strip_prefix('=') {
            return Ok(group(text));
        }
        let (glob, key) = subject.split_once(" @ ").unwrap_or((&subject, ""));
        for file in self.folder.matching(glob)?.take(MOST_READ) {
            let text = match (key, regex.as_str()) {
                ("", "") => Some(String::new()),
                ("", _) => Some(load_text(&file)?),
                _ => load_value(&file, key)?,
            };
            if let Some(group) = text.as_deref().and_then(group) {
                return Ok(Some(group));
            }
        }
        Ok(None)
    }

    /// `text` with each `<word>` written out.
    fn fill(&self, text: &str) -> Result<String> {
        static WORD: LazyLock<Regex> = LazyLock::new(|| pattern("<([a-z_]+)>"));
        let (mut filled, mut from) = (String::new(), 0);
        for found in WORD.captures_iter(text) {
            let place = found.get_match();
            filled.extend([&text[from..place.start()], &self.word(&found[1])?]);
            from = place.end();
        }
        Ok(filled + &text[from..])
    }

    fn word(&self, name: &str) -> Result<String> {
        if let Some(known) = self.words.borrow().get(name) {
            return Ok(known.clone());
        }
        let word = match self.rule.lists.get(name) {
            Some(choices) => self.chosen(choices).collect::<Result<String>>()?,
            None => {
                let choices = self.rule.words.get(name).or(RULES.words.get(name));
                self.first(choices.with_context(|| format!("no word {name}"))?)?.unwrap_or_default()
            }
        };
        self.words.borrow_mut().insert(name.to_owned(), word.clone());
        Ok(word)
    }
}

/// Only a few words of a file matter, so any encoding will do.
fn load_text(path: &Path) -> Result<String> {
    match files::load_text(path, SIZE_LIMIT) {
        Ok(file) => Ok(file.unwrap_or_default().text),
        Err(error) if path.metadata()?.len() > SIZE_LIMIT => Err(error),
        Err(error) => Ok(String::from_utf8_lossy(&fs::read(path).map_err(|_| error)?).into_owned()),
    }
}

/// The value at a dotted `key` of a TOML or JSON file, which is empty unless it is a string.
fn load_value(path: &Path, key: &str) -> Result<Option<String>> {
    let text = load_text(path)?;
    let unreadable = |line: usize, why: &str| {
        let message = msg!("{}:{line}: {}", path.display(), crate::text::one_line(why));
        refuse(message, "correct it, or name the tests with `--test COMMAND`")
    };
    if path.extension().is_some_and(|extension| extension == "toml") {
        let file = toml_edit::Document::parse(text.as_str()).map_err(|error| {
            let before = text.floor_char_boundary(error.span().map_or(0, |span| span.start));
            unreadable(text[..before].split('\n').count(), error.message())
        })?;
        let item = key.split('.').try_fold(file.as_item(), |item, name| item.get(name));
        return Ok(item.map(|item| item.as_str().unwrap_or_default().to_owned()));
    }
    let file: Value = serde_json::from_str(&text)
        .map_err(|error| unreadable(error.line(), &error.to_string()))?;
    let value = key.split('.').try_fold(&file, |value, name| value.get(name));
    Ok(value.map(|value| value.as_str().unwrap_or_default().to_owned()))
}
