//! Tasks in Markdown lists: a plain checklist, spec-kit, Kiro and ralphex.
//!
//! Not every box is a task. Depending on the format it may be a step, a group or a release check.

use std::sync::LazyLock;

use regex::Regex;

use super::{List, Skipped, Task, TaskState, paragraphs};
use crate::backlog::Problem;
use crate::backlog::markdown::{self, LineKind, Lines, SourceLine, labelled};
use crate::lang::msg;
use crate::text::head_and_tail;
use crate::text::pattern;

/// How much of the prose around a list each of its cards is given.
const CONTEXT_BYTES: usize = 4000;

static TASK_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^(?i:task|iteration)\s+([0-9]+(?:\.[0-9]+)*[a-z]?)\s*[:：.—–-]\s*(.*)")
});
static SPEC_KIT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\**(T[0-9]{2,}[a-z]?)\b\**:?\s*((?:\[(?:P|US[0-9]+)\]\s*)*)(.*)"));
static KIRO: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^\*?\s*([0-9]+(?:\.[0-9]+)+\.?|[0-9]+\.)\*?\s+(\(P\)\s*)?(.*)"));
static DEPENDS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\s*\((?i:depends on):?\s*(T[0-9][^)]*)\)"));
static TASK_RANGE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(T[0-9]+[a-z]?)(?:\s*[-–]\s*(T[0-9]+))?"));

/// A box, and what is indented below it up to the next box.
struct Entry<'a> {
    line: usize,
    indent: usize,
    mark: char,
    text: String,
    below: Vec<&'a str>,
    /// The box that it is indented under.
    parent: Option<usize>,
    section: usize,
}

impl Entry<'_> {
    fn task(&self) -> Task {
        Task {
            title: self.text.clone(),
            description: self.below.join("\n"),
            state: TaskState::named(&self.mark.to_string()),
            status: if self.mark == ' ' { String::new() } else { format!("[{}]", self.mark) },
            ..Task::default()
        }
    }

    /// Makes it a criterion of the task that it is indented under.
    fn add_to(&self, whole: &mut Task) {
        whole.criteria.push(self.text.clone());
        whole.open_steps.extend(Some(self.task()).filter(|step| step.state == TaskState::Live));
    }

    fn skipped(&self, why: &'static str) -> Skipped {
        Skipped::new(msg!("line {}: {}", self.line, self.text), why)
    }
}

#[derive(Default)]
struct Section<'a> {
    level: usize,
    heading: &'a str,
    prose: Vec<&'a str>,
    parent: Option<usize>,
}

struct Outline<'a> {
    /// The first is what comes before any heading.
    sections: Vec<Section<'a>>,
    entries: Vec<Entry<'a>>,
}

pub fn read(text: &str) -> Result<Option<List>, Problem> {
    let outline = Outline::parse(text)?;
    let share = |pattern: &Regex| {
        outline.entries.iter().filter(|entry| pattern.is_match(&entry.text)).count()
    };
    let has_task_headings =
        outline.entries.iter().any(|entry| outline.task_section(entry).is_some());
    let outermost = outline.entries.iter().filter(|entry| entry.parent.is_none()).count();
    let mut list = if share(&SPEC_KIT) * 3 > outermost {
        outline.spec_kit()
    } else if has_task_headings {
        outline.ralphex()
    } else if share(&KIRO) * 2 > outermost {
        outline.kiro()
    } else {
        outline.plain()
    };
    list.name = outline
        .sections
        .iter()
        .find(|section| section.level == 1)
        .map_or("", |top| top.heading)
        .to_owned();
    list.is_ordered = true;
    Ok(Some(list))
}

impl<'a> Outline<'a> {
    fn parse(text: &'a str) -> Result<Self, Problem> {
        let mut outline = Self { sections: vec![Section::default()], entries: Vec::new() };
        let mut lines = Lines::new(text);
        // The boxes that the next line may be indented under.
        let mut open = Vec::new();
        for line in lines.by_ref() {
            outline.read(line, &mut open);
        }
        lines.unclosed().map_or(Ok(outline), Err)
    }

    fn read(&mut self, line: SourceLine<'a>, open: &mut Vec<usize>) {
        let (section, indent) = (self.sections.len() - 1, line.indent());
        let is_text = line.kind == LineKind::Text;
        if let Some((level, heading)) = markdown::heading(line.text).filter(|_| is_text) {
            let parent = self.enclosing(section).find(|&at| self.sections[at].level < level);
            self.sections.push(Section { level, heading, prose: Vec::new(), parent });
            return open.clear();
        }
        if line.kind != LineKind::Code && !line.text.trim().is_empty() {
            open.retain(|&at| self.entries[at].indent + 2 <= indent);
        }
        let item = markdown::item(line.text).filter(|_| is_text);
        match (item.and_then(|item| Some((item.mark?, item.text))), open.last().copied()) {
            (Some((mark, text)), parent) => {
                open.push(self.entries.len());
                let (line, text) = (line.number, text.to_owned());
                self.entries.push(Entry {
                    line,
                    indent,
                    mark,
                    text,
                    below: Vec::new(),
                    parent,
                    section,
                });
            }
            (None, Some(at)) => {
                let entry = &mut self.entries[at];
                let text = line.text.trim();
                let is_wrapped = is_text
                    && item.is_none()
                    && entry.below.is_empty()
                    && text.starts_with(char::is_lowercase)
                    && !text.contains(':');
                if is_wrapped {
                    entry.text.extend([" ", text]);
                } else {
                    entry.below.push(line.text);
                }
            }
            (None, None) => self.sections[section].prose.push(line.text),
        }
    }

    /// A section, and then each that it is inside.
    fn enclosing(&self, section: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(section), |&at| self.sections[at].parent)
    }

    /// The headings and prose above each section's boxes, which say what the tasks are for.
    fn contexts(&self) -> Vec<String> {
        let own = |section: &Section| {
            head_and_tail(&paragraphs([section.heading, &section.prose.join("\n")]), CONTEXT_BYTES)
        };
        let own: Vec<_> = self.sections.iter().map(own).collect();
        let context = |at| {
            paragraphs(self.enclosing(at).collect::<Vec<_>>().iter().rev().map(|&at| &own[at]))
        };
        (0..own.len()).map(context).collect()
    }

    /// Boxes below a box are its criteria.
    fn plain(&self) -> List {
        let mut list = List { format: "checklist", ..List::default() };
        let contexts = self.contexts();
        for entry in &self.entries {
            let mut task = entry.task();
            match list.tasks.last_mut().filter(|_| entry.parent.is_some()) {
                Some(whole) => {
                    whole.description = paragraphs([&whole.description, &task.description]);
                    entry.add_to(whole);
                }
                None => {
                    task.description = paragraphs([&contexts[entry.section], &task.description]);
                    list.tasks.push(task);
                }
            }
        }
        list
    }

    fn task_section(&self, entry: &Entry) -> Option<usize> {
        self.enclosing(entry.section).find(|&at| TASK_HEADING.is_match(self.sections[at].heading))
    }

    /// A heading is a task, and is finished when all its boxes are.
    fn ralphex(&self) -> List {
        let mut list = List { format: "ralphex", ..List::default() };
        let mut steps = vec![Vec::new(); self.sections.len()];
        for entry in &self.entries {
            match self.task_section(entry) {
                Some(at) => steps[at].push(entry.task()),
                None => list.skipped.push(entry.skipped("it is not below a task's heading")),
            }
        }
        let others = self.sections.iter().filter(|section| !TASK_HEADING.is_match(section.heading));
        let plan = paragraphs(
            others.map(|section| paragraphs([section.heading, &section.prose.join("\n")])),
        );
        let plan = head_and_tail(&plan, 4 * CONTEXT_BYTES);
        for (section, steps) in self.sections.iter().zip(steps) {
            let Some(found) = TASK_HEADING.captures(section.heading) else { continue };
            let details = paragraphs(steps.iter().map(|step| &step.description));
            list.tasks.push(Task {
                key: found[1].to_owned(),
                title: found[2].to_owned(),
                description: paragraphs([&section.prose.join("\n"), &details, &plan]),
                state: TaskState::finished_if(
                    !steps.is_empty() && steps.iter().all(|step| step.state == TaskState::Finished),
                ),
                criteria: steps.into_iter().map(|step| step.title).collect(),
                ..Task::default()
            });
        }
        list
    }

    /// A phase's `Independent Test` is a criterion of its last task, which completes the story.
    fn spec_kit(&self) -> List {
        let mut list = List { format: "spec-kit", ..List::default() };
        let contexts = self.contexts();
        let mut last_of_phase = vec![None; self.sections.len()];
        let mut is_in_task = false;
        for entry in &self.entries {
            let Some(found) = SPEC_KIT.captures(&entry.text) else {
                is_in_task &= entry.parent.is_some();
                match list.tasks.last_mut().filter(|_| is_in_task) {
                    Some(whole) => entry.add_to(whole),
                    None => list.skipped.push(entry.skipped("it has no task id")),
                }
                continue;
            };
            is_in_task = true;
            let phase =
                self.enclosing(entry.section).find(|&at| self.sections[at].level <= 2).unwrap_or(0);
            last_of_phase[phase] = Some(list.tasks.len());
            let mut depends_on = Vec::new();
            let stated = DEPENDS.captures(&found[3]).and_then(|stated| stated.get(1));
            for range in TASK_RANGE.captures_iter(stated.map_or("", |ids| ids.as_str())) {
                depends_on.push(range[1].to_owned());
                if let Some(last) = range.get(2) {
                    let keys =
                        list.tasks.iter().map(|task| &task.key).skip_while(|key| **key != range[1]);
                    depends_on.extend(keys.take_while(|key| *key != last.as_str()).cloned());
                    depends_on.push(last.as_str().to_owned());
                }
            }
            let task = entry.task();
            list.tasks.push(Task {
                key: found[1].to_owned(),
                title: DEPENDS.replace(&found[3], "").into_owned(),
                description: paragraphs([&task.description, &contexts[phase]]),
                stage: found[2].contains("[P]").then(|| entry.section.to_string()),
                depends_on,
                ..task
            });
        }
        for (section, last) in self.sections.iter().zip(last_of_phase) {
            let test = section.prose.iter().find_map(|line| labelled(line, "independent test"));
            if let (Some(test), Some(last)) = (test, last) {
                list.tasks[last].criteria.push(test.to_owned());
            }
        }
        list
    }

    /// A number that others start with is a group. Plain bullets are criteria.
    fn kiro(&self) -> List {
        let mut list = List { format: "Kiro", ..List::default() };
        let contexts = self.contexts();
        let mut is_in_task = false;
        for entry in &self.entries {
            let Some(found) = KIRO.captures(&entry.text) else {
                is_in_task &= entry.parent.is_some();
                match list.tasks.last_mut().filter(|_| is_in_task) {
                    Some(whole) => entry.add_to(whole),
                    None => list.skipped.push(entry.skipped("it has no task number")),
                }
                continue;
            };
            is_in_task = true;
            let key = found[1].trim_end_matches('.');
            let parent = key.rsplit_once('.').map(|(parent, _)| parent.to_owned());
            let mut task = Task { key: key.to_owned(), title: found[3].to_owned(), ..entry.task() };
            let mut is_parallel = found.get(2).is_some();
            if let Some(title) = found[3].strip_suffix("(P)") {
                (task.title, is_parallel) = (title.to_owned(), true);
            }
            task.stage = is_parallel.then(|| format!("{} {parent:?}", entry.section));
            task.description = contexts[entry.section].clone();
            if let Some(group) =
                list.tasks.last_mut().filter(|last| Some(&last.key) == parent.as_ref())
            {
                group.state = TaskState::Group;
            }
            for line in &entry.below {
                let bullet = markdown::item(line).map(|item| item.text);
                let text = bullet.unwrap_or(line);
                if let Some(keys) = labelled(text, "depends") {
                    let keys = keys
                        .split([',', ' ', '_'])
                        .filter(|key| key.starts_with(|c: char| c.is_ascii_digit()));
                    task.depends_on.extend(keys.map(|key| key.trim_end_matches('.').to_owned()));
                } else if bullet.is_some() && !text.starts_with('_') {
                    task.criteria.push(text.to_owned());
                } else {
                    task.description.extend(["\n", line.trim()]);
                }
            }
            list.tasks.push(Task { parent, ..task });
        }
        list
    }
}
