//! A card that is not in the backlog yet, and the spec and row that it becomes.
//!
//! Only a [`Check`] is ever written as a command. A title, a criterion or a description stays text
//! whatever is in it.

use super::cell::escape_title;
use super::table::Columns;
use super::{Check, Status, criteria};
use crate::config::edit::scalar;
use crate::ids::{CardId, CardKind};
use crate::model::Display;
use crate::text::{one_line, plain};

#[derive(Clone, Debug, PartialEq)]
pub struct NewCard {
    /// What the other cards that are added with it call it. May be empty.
    pub key: String,
    /// `None` takes the next free ID of `kind`.
    pub id: Option<CardId>,
    pub kind: CardKind,
    pub title: String,
    /// Markdown from anywhere. The spec quotes it.
    pub description: String,
    pub criteria: Vec<NewCriterion>,
    /// Keys of cards that are added with it, or IDs.
    pub depends_on: Vec<String>,
    pub epic: Option<String>,
    pub status: Status,
    pub manual_merge: bool,
    /// The agent that is to build it.
    pub agent: Option<String>,
    pub split_from: Option<CardId>,
    /// What it has to show. Its outward claims are not written.
    pub display: Display,
    /// The globs that its change must keep to. Empty for no limit.
    pub write_scope: Vec<String>,
    /// See [`Row::imported`](super::Row::imported).
    pub imported: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewCriterion {
    pub text: String,
    pub check: Option<Check>,
}

impl NewCriterion {
    pub fn unchecked(text: impl Into<String>) -> Self {
        Self { text: text.into(), check: None }
    }
}

impl NewCard {
    /// A Todo card with nothing but a title.
    pub fn new(kind: CardKind, title: impl Into<String>) -> Self {
        Self {
            key: String::new(),
            id: None,
            kind,
            title: title.into(),
            description: String::new(),
            criteria: Vec::new(),
            depends_on: Vec::new(),
            epic: None,
            status: Status::TODO,
            manual_merge: false,
            agent: None,
            split_from: None,
            display: Display::default(),
            write_scope: Vec::new(),
            imported: None,
        }
    }

    pub(super) fn spec(&self, id: &CardId, epic: &str, today: jiff::civil::Date) -> String {
        let title = one_line(&self.title);
        let yaml_text = |text: &str| scalar(text, false);
        let fields = [
            ("id", Some(id.to_string())),
            ("title", Some(yaml_text(&title))),
            ("type", Some(id.kind().prefix().to_lowercase())),
            ("epic", self.epic.as_ref().map(|_| yaml_text(epic))),
            ("evidence_mode", self.display.visual.then(|| "visual_ui".to_owned())),
            ("screenshot_exempt", self.display.exemption.as_deref().map(yaml_text)),
            ("created", Some(today.to_string())),
        ];
        let mut spec = "---\n".to_owned();
        spec.extend(
            fields.iter().filter_map(|(key, value)| Some(format!("{key}: {}\n", value.as_ref()?))),
        );
        let Display { urls, commands, .. } = &self.display;
        for (key, values) in [
            ("deliverable_url", urls),
            ("deliverable_cmd", commands),
            ("write_scope", &self.write_scope),
        ] {
            spec.extend(values.first().map(|_| format!("{key}:\n")));
            spec.extend(values.iter().map(|value| format!("  - {}\n", yaml_text(value))));
        }
        spec += &format!("---\n\n# {id} — {title}\n\n");

        let description = plain(&self.description.replace("\r\n", "\n").replace('\r', "\n"));
        if !description.trim().is_empty() {
            spec.extend(
                description
                    .trim()
                    .lines()
                    .map(|line| format!("> {line}").trim_end().to_owned() + "\n"),
            );
            spec.push('\n');
        }
        spec += "## Acceptance Criteria\n\n";
        for criterion in &self.criteria {
            spec += &format!("- [ ] {}\n", criteria::escape(&one_line(&criterion.text)));
            spec.extend(criterion.check.as_ref().map(check_lines));
        }
        spec
    }

    pub(super) fn row(
        &self,
        id: &CardId,
        link: &str,
        depends_on: &[CardId],
        columns: Columns,
    ) -> String {
        let ids: Vec<_> = depends_on.iter().map(CardId::as_str).collect();
        let tags = [
            (!ids.is_empty()).then(|| format!("depends-on:{}", ids.join(","))),
            self.split_from.as_ref().map(|whole| format!("split-from:{whole}")),
            self.manual_merge.then(|| "manual-merge".to_owned()),
            self.agent.as_ref().map(|name| format!("agent:{name}")),
            self.imported.as_ref().map(|key| format!("task-key:{key}")),
        ];
        let mut cells = vec![String::new(); columns.count];
        cells[columns.id] = format!("[{id}]({})", link.replace(' ', "%20"));
        cells[columns.title] = escape_title(&one_line(&self.title));
        cells[columns.title].extend(tags.iter().flatten().map(|tag| format!(" `{tag}`")));
        cells[columns.status] = self.status.to_string();
        format!("| {} |", cells.join(" | "))
    }
}

/// A command that would not read back from one line goes in a code block that it cannot close.
fn check_lines(check: &Check) -> String {
    let (label, command) = (check.label(), plain(&check.command));
    let command = command.trim();
    if command.is_empty() {
        return String::new();
    }
    if !command.contains('\n') && !command.starts_with(['`', '|', '>']) {
        return format!("  {label}: {command}\n");
    }
    let longest_run = command.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("  {label}:\n  {fence}sh\n  {}\n  {fence}\n", command.replace('\n', "\n  "))
}
