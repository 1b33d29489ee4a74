//! Tasks in Backlog.md's files, one to a file, and in another backlog of Roll's own.

use std::path::Path;

use super::{List, Skipped, Task, TaskState, criteria_in};
use crate::backlog::front::Front;
use crate::backlog::idea::kind_of_label;
use crate::backlog::{Problem, Status, load_brief_with_faults, table};
use crate::error::describe;
use crate::lang::msg;

pub fn task_files() -> List {
    List { format: "Backlog.md", has_lasting_ids: true, ..List::default() }
}

pub fn task_file(text: &str) -> Result<Option<Task>, Problem> {
    let front = Front::parse(text)?;
    let (Some(id), Some(title), Some(status)) =
        (front.value("id"), front.value("title"), front.value("status"))
    else {
        return Ok(None);
    };
    // A dependency keeps the prefix that the project had when it was written.
    let number = |id: &str| id.rsplit('-').next().unwrap_or(id).trim_start_matches('0').to_owned();
    let unnumbered =
        |text: String| match text.strip_prefix('#').and_then(|rest| rest.split_once(' ')) {
            Some((number, rest)) if number.parse::<u32>().is_ok() => rest.to_owned(),
            _ => text,
        };
    let body = &text[front.end..];
    Ok(Some(Task {
        key: number(&id),
        title,
        description: body.to_owned(),
        criteria: criteria_in(body).into_iter().map(unnumbered).collect(),
        state: TaskState::named(&status),
        status,
        kind: front.values("labels").iter().find_map(|label| kind_of_label(label)),
        depends_on: front.values("dependencies").iter().map(|id| number(id)).collect(),
        ..Task::default()
    }))
}

/// Specs are read from the project that the file is in. Their checks stay behind.
pub fn roll_backlog(file: &Path, text: &str) -> Option<List> {
    let parsed = table::parse(text);
    let backlog = parsed.backlog;
    // A plan may well have a table that only mentions cards.
    if backlog.rows().iter().all(|row| matches!(row.status, Status::Unknown(_))) {
        return None;
    }
    let folder =
        file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let project = if folder.ends_with(".roll") { folder.join("..") } else { folder.to_owned() };
    let mut list = List { format: "Roll", ..List::default() };
    for row in backlog.rows() {
        let mut task = Task {
            key: row.id.to_string(),
            title: row.title.clone(),
            state: match row.status {
                Status::Cut => TaskState::Dropped("it was cut"),
                _ if row.fault.is_some() && !row.status.is_finished() => continue,
                _ => TaskState::finished_if(row.status.is_finished()),
            },
            status: row.status.to_string(),
            kind: Some(row.id.kind()),
            depends_on: row.depends_on.iter().map(ToString::to_string).collect(),
            id: Some(row.id.clone()),
            manual_merge: row.manual_merge,
            ..Task::default()
        };
        let brief = load_brief_with_faults(&project, row).map(|(brief, _)| brief);
        task.manual_merge |= brief.as_ref().is_ok_and(|brief| brief.manual_merge);
        match brief {
            Ok(brief) if brief.spec.is_empty() => {}
            Ok(brief) => {
                task.criteria =
                    brief.criteria.into_iter().map(|criterion| criterion.text).collect();
                task.description = brief.spec;
            }
            Err(error) => {
                list.skipped.push(Skipped::new(msg!("the spec of {}", row.id), describe(&error)))
            }
        }
        list.tasks.push(task);
    }
    let unread = backlog.problems().iter();
    list.skipped
        .extend(unread.map(|problem| Skipped::new(msg!("line {}", problem.line), &problem.what)));
    list.is_ordered = list.tasks.iter().all(|task| task.depends_on.is_empty());
    Some(list)
}
