//! BMAD's stories, which are spread over three kinds of file.
//!
//! `sprint-status.yaml` has each story's status, the epics have its title and its criteria, and a
//! story that is ready to build has a fuller file of its own. Either of the first two finds the rest.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{List, Skipped, Task, TaskState, criteria_in, load, paragraphs};
use crate::backlog::brief::names_in;
use crate::backlog::criteria::opens_criteria;
use crate::backlog::markdown::{self, LineKind, Lines};
use crate::config::yaml::Document;
use crate::lang::msg;
use crate::text::{head_and_tail, pattern};

const STATUSES: &str = "development_status";

/// Where BMAD's versions keep these files, as seen from one of them.
const NEARBY: [&str; 10] = [
    ".",
    "epics",
    "sprint-artifacts",
    "..",
    "../epics",
    "../sprint-artifacts",
    "../planning-artifacts",
    "../planning-artifacts/epics",
    "../implementation-artifacts",
    "../../implementation-artifacts",
];

static STORY_HEADING: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?i:story)\s+([0-9]+(?:\.[0-9]+[a-z]?)+)\s*[:：—–-]?\s*(.*)"));
/// As in `1-2-save-a-basket`.
static STORY_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([0-9]+)[-.]([0-9]+[a-z]?)\b-?(.*)"));

pub fn read(file: &Path, text: &str) -> Result<Option<List>> {
    let folder = file.parent().unwrap_or(file);
    let mut list = List { format: "BMAD", is_ordered: true, ..List::default() };
    if text.lines().any(|line| line.starts_with(&format!("{STATUSES}:"))) {
        let is_epics = |name: &str| name.contains("epic") && name.ends_with(".md");
        let mut planned = Vec::new();
        for path in find_nearby(folder, is_epics)? {
            planned.extend(stories_in(&load(&path)?));
        }
        if planned.is_empty() {
            list.warnings.push(msg!(
                "found no epics beside it, so a story without a file of its own has only a title"
            ));
        }
        add_sprint(&mut list, file, text, &planned)?;
        return Ok(Some(list));
    }
    let planned = stories_in(text);
    if planned.is_empty() || !text.lines().any(opens_criteria) {
        return Ok(None);
    }
    let mut sprint = List::default();
    match find_nearby(folder, |name| name == "sprint-status.yaml")?.first() {
        Some(path) => add_sprint(&mut sprint, path, &load(path)?, &planned)?,
        None => list.warnings.push(msg!("found no sprint-status.yaml beside it, so a story is open unless its own text says otherwise")),
    }
    let mut tracked: HashMap<_, _> =
        sprint.tasks.into_iter().map(|it| (it.key.clone(), it)).collect();
    list.tasks = planned.into_iter().map(|it| tracked.remove(&it.key).unwrap_or(it)).collect();
    Ok(Some(list))
}

fn find_nearby(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for folder in NEARBY.map(|place| folder.join(place)) {
        let names = names_in(&folder)?.into_iter().filter(|name| is_wanted(&name.to_lowercase()));
        found.extend(names.map(|name| folder.join(name)).filter(|path| path.is_file()));
    }
    Ok(found)
}

/// Adds the stories of a `sprint-status.yaml`, each with the fullest text that there is of it.
fn add_sprint(list: &mut List, file: &Path, text: &str, planned: &[Task]) -> Result<()> {
    let document = Document::parse(file, text)?;
    for entry in document.root().entries_of(STATUSES)? {
        let name = entry.key();
        if name.starts_with("epic-") {
            let is_work = !name.ends_with("retrospective");
            let why = if is_work { "it only groups other tasks" } else { "it is not a task" };
            list.skipped.push(Skipped::new(name, why));
            continue;
        }
        let (key, slug) = match STORY_KEY.captures(name) {
            Some(found) => (format!("{}.{}", &found[1], &found[2]), found[3].replace('-', " ")),
            None => (name.to_owned(), name.replace('-', " ")),
        };
        let title = if slug.is_empty() { format!("Story {key}") } else { slug };
        let story = planned.iter().find(|story| story.key == key).cloned();
        let mut story = story.unwrap_or(Task { key, title, ..Task::default() });

        let own =
            [".", "stories"].map(|place| file.with_file_name(place).join(format!("{name}.md")));
        if let Some(path) = own.iter().find(|path| !name.contains('/') && path.is_file()) {
            story.description = load(path)?;
            let criteria = criteria_in(&story.description);
            if !criteria.is_empty() && story.description.lines().any(opens_criteria) {
                story.criteria = criteria;
            }
        }
        let status = entry.get("status").unwrap_or(entry.clone()).text()?;
        list.tasks.push(Task { state: TaskState::named(&status), status, ..story });
    }
    Ok(())
}

/// A story runs from its heading to the next that is no deeper, and is told what its epic is for.
fn stories_in(text: &str) -> Vec<Task> {
    let lines = Lines::new(text).filter(|line| line.kind == LineKind::Text);
    let headings: Vec<_> =
        lines.filter_map(|line| Some((line.start, markdown::heading(line.text)?))).collect();
    let start_of = |at: usize| headings.get(at).map_or(text.len(), |(start, _)| *start);
    let story = |(at, &(start, (level, heading))): (usize, &(usize, (usize, &str)))| {
        let found = STORY_HEADING.captures(heading)?;
        let inside = headings[at + 1..].iter().take_while(|(_, (other, _))| *other > level).count();
        let body = &text[start..start_of(at + 1 + inside)];
        let epic = headings[..at].iter().rposition(|(_, (other, _))| *other < level);
        let epic = epic.map_or("", |epic| &text[start_of(epic)..start_of(epic + 1)]);
        let status = body.lines().find_map(|line| markdown::labelled(line, "status")).unwrap_or("");
        let mut marks = body.lines().filter_map(|line| markdown::item(line)?.mark).peekable();
        let is_ticked = marks.peek().is_some() && marks.all(|mark| matches!(mark, 'x' | 'X'));
        Some(Task {
            key: found[1].to_owned(),
            title: found[2].to_owned(),
            description: paragraphs([body, &head_and_tail(epic, 4000)]),
            criteria: criteria_in(body),
            state: if status.is_empty() {
                TaskState::finished_if(is_ticked)
            } else {
                TaskState::named(status)
            },
            status: status.to_owned(),
            ..Task::default()
        })
    };
    headings.iter().enumerate().filter_map(story).collect()
}
