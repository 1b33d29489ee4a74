//! Reads from a commit's own files which workflows its pull request starts.

use std::path::Path;

use anyhow::Result;
use regex::Regex;
use serde_yaml::Value;

use crate::git::Repo;
use crate::ids::Oid;

/// GitHub applies a path filter to no more of a diff than this, so past it nothing is sure.
const MOST_FILTERED_FILES: usize = 300;

/// What the filters of a workflow are applied to.
#[derive(Clone, Copy)]
pub struct WorkflowInput<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    /// The paths that it changes. `None` before there is any work.
    pub changed: Option<&'a [String]>,
}

/// Whether a workflow runs for each commit of a pull request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Starts {
    Never,
    Maybe,
    Surely,
}

pub struct WorkflowFile {
    pub path: String,
    /// Null in a file that is not YAML.
    document: Value,
}

impl WorkflowFile {
    /// Those in `folders` of a commit.
    pub fn load_all(repo: &Repo, commit: &Oid, folders: &[&str]) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for path in repo.list_folders(commit, folders)? {
            if is_workflow(&path) {
                let path = path.to_string_lossy();
                let content = repo.load_file(commit, &path)?.unwrap_or_default();
                found.push(Self::parse(&path, &String::from_utf8_lossy(&content)));
            }
        }
        Ok(found)
    }

    pub fn parse(path: &str, text: &str) -> Self {
        // The host reports a broken workflow as a failed run, so it needs no complaint here.
        let document = serde_yaml::from_str(text.trim_start_matches('\u{feff}'));
        Self { path: path.to_owned(), document: document.unwrap_or_default() }
    }

    /// As the host shows it.
    pub fn name(&self) -> &str {
        self.document["name"].as_str().unwrap_or(&self.path)
    }

    pub fn starts(&self, proposal: WorkflowInput) -> Starts {
        let on = &self.document["on"];
        if on.is_null() {
            return Starts::Maybe;
        }
        let event = |name: &str| match on.get(name) {
            Some(filters) => Some(filters),
            None => words(on).contains(&name).then_some(&Value::Null),
        };
        let starts = [
            event("pull_request").map(|filters| on_pull(filters, proposal)),
            // This one is read from the base, which may say otherwise.
            event("pull_request_target").map(|it| on_pull(it, proposal).min(Starts::Maybe)),
            event("push").map(|filters| on_push(filters, proposal)),
        ];
        starts.into_iter().flatten().max().unwrap_or(Starts::Never)
    }
}

pub fn is_workflow(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "yml" || extension == "yaml")
}

fn on_pull(filters: &Value, proposal: WorkflowInput) -> Starts {
    let types = words(&filters["types"]);
    let by_type = match ["opened", "synchronize"].map(|kind| types.contains(&kind)) {
        _ if types.is_empty() => Starts::Surely,
        [true, true] => Starts::Surely,
        [false, false] => Starts::Never,
        _ => Starts::Maybe,
    };
    let changed = proposal.changed.filter(|paths| paths.len() <= MOST_FILTERED_FILES);
    by_type
        .min(filter(filters, "branches", Some(&[proposal.base])))
        .min(filter(filters, "paths", changed))
}

fn on_push(filters: &Value, proposal: WorkflowInput) -> Starts {
    if is_filtered(filters, "tags") && !is_filtered(filters, "branches") {
        return Starts::Never;
    }
    // A later push is compared with the one before it, and not with the base.
    filter(filters, "branches", Some(&[proposal.branch]))
        .min(filter::<&str>(filters, "paths", None))
}

fn is_filtered(filters: &Value, key: &str) -> bool {
    !filters[key].is_null() || !filters[format!("{key}-ignore")].is_null()
}

/// Whether the filter `key`, or else `key-ignore`, lets one of `names` through.
fn filter<T: AsRef<str>>(filters: &Value, key: &str, names: Option<&[T]>) -> Starts {
    if !is_filtered(filters, key) {
        return Starts::Surely;
    }
    let is_allow_list = !filters[key].is_null();
    let list = if is_allow_list { &filters[key] } else { &filters[format!("{key}-ignore")] };
    let patterns: Option<Vec<_>> = words(list).into_iter().map(compile).collect();
    let Some((patterns, names)) = patterns.zip(names) else { return Starts::Maybe };
    let is_listed = |name: &T| {
        let last = patterns.iter().rfind(|(pattern, _)| pattern.is_match(name.as_ref()));
        last.is_some_and(|(_, is_negated)| !is_negated)
    };
    match names.iter().any(|name| is_listed(name) == is_allow_list) {
        true => Starts::Surely,
        false => Starts::Never,
    }
}

/// One of GitHub's filter patterns, and whether `!` negates it. It is no glob: `?` and `+` repeat
/// the character before them, as in a regular expression.
fn compile(pattern: &str) -> Option<(Regex, bool)> {
    let mut rest = pattern.strip_prefix('!').unwrap_or(pattern);
    let mut source = String::new();
    while let Some(first) = rest.chars().next() {
        let (length, piece) = match first {
            _ if rest.starts_with("**/") => (3, "(?:.*/)?".to_owned()),
            _ if rest.starts_with("**") => (2, ".*".to_owned()),
            '*' => (1, "[^/]*".to_owned()),
            '?' | '+' => (1, first.to_string()),
            '[' => rest.find(']').map(|end| (end + 1, rest[..=end].to_owned()))?,
            '\\' => {
                let escaped = rest[1..].chars().next()?;
                (1 + escaped.len_utf8(), regex::escape(&escaped.to_string()))
            }
            _ => (first.len_utf8(), regex::escape(&first.to_string())),
        };
        source += &piece;
        rest = &rest[length..];
    }
    Some((Regex::new(&format!("^(?:{source})$")).ok()?, pattern.starts_with('!')))
}

/// A word, or a list of them.
fn words(value: &Value) -> Vec<&str> {
    let items = value.as_sequence().map_or(std::slice::from_ref(value), Vec::as_slice);
    items.iter().filter_map(Value::as_str).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::Starts::{Maybe, Never, Surely};
    use super::*;

    fn starts(text: &str, changed: Option<&[&str]>) -> Starts {
        let changed = changed.map(|paths| Vec::from_iter(paths.iter().map(|it| it.to_string())));
        let proposal =
            WorkflowInput { branch: "roll/US-1", base: "main", changed: changed.as_deref() };
        WorkflowFile::parse("ci.yml", text).starts(proposal)
    }

    #[test]
    fn the_events_and_their_filters_say_whether_a_workflow_starts() {
        for (on, wanted) in [
            ("pull_request", Surely),
            ("[push, workflow_dispatch]", Surely),
            ("{pull_request: null}", Surely),
            ("{pull_request: {branches: [main], types: [opened, synchronize]}}", Surely),
            ("{pull_request: {branches: 'release/**'}}", Never),
            ("{pull_request: {branches-ignore: ['ma*']}}", Never),
            ("{pull_request: {types: [closed]}}", Never),
            ("{pull_request: {types: [opened]}}", Maybe),
            ("{pull_request: {paths: ['**.rs']}}", Surely),
            ("{pull_request: {paths: ['*.rs']}}", Never),
            ("{pull_request: {paths: ['src/**', '!**/a.rs']}}", Never),
            ("{pull_request: {paths-ignore: ['**/*.md']}}", Surely),
            ("{pull_request: {paths-ignore: ['**/*.md', 'src/[a-c].rss?']}}", Never),
            ("{pull_request: {paths: ['[oops']}}", Maybe),
            ("pull_request_target", Maybe),
            ("{push: {branches: [main]}}", Never),
            ("{push: {branches: ['*']}}", Never),
            ("{push: {branches: ['**'], tags: ['v*']}}", Surely),
            ("{push: {tags: ['v*']}}", Never),
            ("{push: {paths: ['src/**']}}", Maybe),
            ("{schedule: [{cron: '0 0 * * *'}], workflow_call: null}", Never),
        ] {
            let text = format!("\u{feff}on: {on}\r\njobs: {{}}\r\n");
            assert_eq!(starts(&text, Some(&["src/a.rs", "README.md"])), wanted, "{on}");
        }
    }

    #[test]
    fn what_cannot_be_told_is_neither_expected_nor_ruled_out() {
        let filtered = "on: {pull_request: {paths: ['src/**']}}";
        assert_eq!(starts(filtered, None), Maybe);
        assert_eq!(starts(filtered, Some(&["src/a.rs"; 301])), Maybe);
        assert_eq!(starts("on: [pull_request", None), Maybe);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn an_escaped_name_matches_itself_and_no_pattern_panics(name in r"[a文/.*?+!\[\]\\(|]{1,8}") {
            drop(compile(&name));
            let escaped: String = name.chars().flat_map(|c| ['\\', c]).collect();
            let (pattern, is_negated) = compile(&escaped).unwrap();
            prop_assert!(pattern.is_match(&name) && !is_negated);
        }
    }
}
