//! Reads a plan's tasks, each with the files that it will write.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::role::document::{self, Section};
use crate::text::pattern;

#[derive(Debug, PartialEq, Deserialize)]
pub struct PlanTask {
    #[serde(alias = "title")]
    pub text: String,
    #[serde(default)]
    pub files: Vec<String>,
}

static HEADING: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ {0,3}(#{1,6})\s+[\W\d]*(.*)"));
static ITEM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(\s*)(?:[-*+]|\d+[.)])\s+(\[[ xX]\]\s*)?(.*)"));
static FILES: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i)\bfiles?[*_]*\s*[:：][*_]*(?:\s+|$|`)"));

/// The tasks are the outermost checkboxes under `Tasks` or, with none, its subheadings or items.
pub fn read(plan: &str) -> Vec<PlanTask> {
    #[derive(Deserialize)]
    struct Json {
        tasks: Vec<PlanTask>,
    }
    if let Ok(Json { tasks }) = serde_json::from_str(plan) {
        return tasks;
    }
    let document = document::read_markdown(plan);
    let lines = source_lines(&document);
    let items = |boxed: bool| {
        let found =
            lines.iter().enumerate().filter_map(|(at, line)| Some((at, ITEM.captures(line)?)));
        let found: Vec<_> = found.filter(|(_, item)| !boxed || item.get(2).is_some()).collect();
        let outermost = found.iter().map(|(_, item)| item[1].len()).min();
        let tasks = found.iter().filter(|(_, item)| Some(item[1].len()) == outermost);
        tasks.map(|(at, item)| (*at, item[3].to_owned())).collect::<Vec<_>>()
    };
    let headings = lines.iter().enumerate().filter(|(_, line)| HEADING.is_match(line));
    let headings = headings.map(|(at, line)| (at, line.trim_start_matches(['#', ' ']).to_owned()));
    let boxes = items(true);
    // Boxes that come after their files are the steps of a task that is a heading.
    let first_files = lines.iter().position(|line| FILES.is_match(line));
    let are_steps = first_files.zip(boxes.first()).is_some_and(|(files, (at, _))| files < *at);
    let readings =
        [boxes, headings.collect(), items(false)].into_iter().skip(usize::from(are_steps));
    let starts = readings.into_iter().find(|starts| !starts.is_empty()).unwrap_or_default();
    let ends = starts.iter().skip(1).map(|(at, _)| *at).chain([lines.len()]);
    let task = |((at, title), end): (&(usize, String), usize)| {
        let body = [&[title.as_str()], &lines[at + 1..end]].concat();
        PlanTask { text: body.join("\n").trim().to_owned(), files: files_in(&body) }
    };
    starts.iter().zip(ends).map(task).collect()
}

/// The source lines under the heading `Tasks`, less code blocks. Markup is kept, because a path
/// such as `src/**` or `__init__.py` would lose characters without it.
fn source_lines(document: &Section) -> Vec<&str> {
    let sections = document.walk();
    let Some(tasks) = sections.iter().find(|section| section.name.starts_with("tasks")) else {
        return Vec::new();
    };
    let mut source: Vec<&str> = tasks.body_source.lines().collect();
    for below in tasks.subsections.iter().flat_map(Section::walk) {
        source.extend(below.heading_source.lines().chain(below.body_source.lines()));
    }
    let mut is_code = false;
    source.retain(|line| {
        let is_fence = ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        is_code ^= is_fence;
        !is_code && !is_fence && !line.trim().is_empty()
    });
    source
}

/// The paths after `Files:` on its line or, with none there, in the list below it.
fn files_in(body: &[&str]) -> Vec<String> {
    let mut files = Vec::new();
    for (at, line) in body.iter().enumerate() {
        let Some(label) = FILES.find(line) else { continue };
        let rest = &line[label.end() - usize::from(label.as_str().ends_with('`'))..];
        let below = body[at + 1..]
            .iter()
            .map_while(|line| ITEM.captures(line).filter(|it| it.get(2).is_none()));
        match rest.trim().is_empty() {
            true => files.extend(below.flat_map(|item| paths_in(&item[3]))),
            false => files.extend(paths_in(rest)),
        }
    }
    files
}

fn paths_in(text: &str) -> Vec<String> {
    let paths: Vec<&str> = match text.contains('`') {
        true => text.split('`').skip(1).step_by(2).collect(),
        false => text
            .split([',', '，', ';'])
            .filter_map(|piece| piece.split_whitespace().next())
            .collect(),
    };
    paths
        .into_iter()
        .map(|path| path.trim().trim_end_matches('.').to_owned())
        .filter(|it| !it.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn files(plan: &str) -> Vec<String> {
        read(plan).iter().map(|task| task.files.join(" ")).collect()
    }

    #[test]
    fn tasks_read_alike_in_each_way_that_they_are_written() {
        for plan in [
            "## Tasks\n- [ ] One\n  Files: `a.rs`, `t/a.rs`\n  - [ ] a step\n- [x] Two (files: `b`)\n## Verification\n- [ ] Run\n",
            "# 2. TASKS\r\n\r\n1. One\r\n   - **Files:** a.rs (new), t/a.rs.\r\n2. Two\r\n   File: b\r\n",
            "## Tasks\n### One\nFiles:\n- `a.rs`\n- t/a.rs\n- [ ] Test\n- [ ] Code\n### Two\nFiles:`b`\n- [ ] Code\n",
            "## Tasks\n```\n- [ ] Example\n```\n### Phase\n* [ ] One\n\tFiles: a.rs, t/a.rs\n* [ ] Two\n\tFiles: b\n",
            r#"{"tasks": [{"title": "One", "files": ["a.rs", "t/a.rs"]}, {"title": "Two", "files": ["b"]}]}"#,
        ] {
            assert_eq!(files(plan), ["a.rs t/a.rs", "b"], "{plan}");
        }
    }

    #[test]
    fn a_task_without_files_is_kept_and_has_none() {
        assert_eq!(files("## Tasks\n- [ ] One\n  Files: a\n- [ ] Two, in `b`\n"), ["a", ""]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn every_file_comes_from_the_plan(body in r"(- |\[ \] |### |Files[:：]| |`|\n|é|a/b|,){0,40}") {
            let all = read(&format!("## Tasks\n{body}"));
            prop_assert!(all.iter().flat_map(|task| &task.files).all(|file| body.contains(file)));
        }
    }
}
