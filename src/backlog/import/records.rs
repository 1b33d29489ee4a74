//! Tasks in JSON, JSON lines and YAML: Ralph, ralphy, Task Master, beads and `gh issue list`.

use serde_json::Value;

use super::{List, Skipped, Task, TaskState, criteria_field, criteria_in, paragraphs};
use crate::backlog::idea::kind_of_label;
use crate::backlog::words::Term;
use crate::backlog::{Problem, quote};
use crate::config::yaml;
use crate::lang::msg;

pub fn read(text: &str) -> Result<Option<List>, Problem> {
    let start = text.trim_start();
    let is_array =
        start.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with(['{', ']']));
    let is_yaml_key = |line: &str| {
        let value = line.strip_prefix("tasks:").or_else(|| line.strip_prefix("userStories:"));
        value.is_some_and(|value| value.trim().is_empty() || value.trim().starts_with(['[', '#']))
    };
    let documents: Vec<Value> = if start.starts_with('{') || is_array {
        let documents =
            serde_json::Deserializer::from_str(text).into_iter().collect::<Result<_, _>>();
        documents.map_err(|error| malformed("JSON", error.line(), &error))?
    } else if text.lines().any(is_yaml_key) && text.lines().any(|line| line.contains("title:")) {
        let line = |error: &serde_yaml::Error| error.location().map_or(1, |at| at.line());
        vec![yaml::from_str(text).map_err(|error| malformed("YAML", line(&error), &error))?]
    } else {
        return Ok(None);
    };

    let list = match &documents[..] {
        [one] if one["userStories"].is_array() => ralph(one),
        [one] if one["tasks"].is_array() => match items(&one["tasks"]) {
            tasks if tasks.iter().any(|task| !task["id"].is_null()) => {
                task_master(&[("master", one)])
            }
            tasks => ralphy(tasks),
        },
        [Value::Object(tags)] if tags.values().any(|tag| tag["tasks"].is_array()) => {
            task_master(&tags.iter().map(|(name, tag)| (name.as_str(), tag)).collect::<Vec<_>>())
        }
        [Value::Array(issues)] if issues.iter().any(|issue| issue["number"].is_u64()) => {
            github(issues)
        }
        [Value::Array(tasks)] if tasks.iter().all(|task| task["id"].is_null()) => ralphy(tasks),
        [Value::Array(issues)] => beads(issues),
        lines if lines.iter().any(|line| line["title"].is_string() && !line["id"].is_null()) => {
            beads(lines)
        }
        _ => List::default(),
    };
    Ok(Some(list))
}

fn malformed(language: &str, line: usize, error: &dyn std::error::Error) -> Problem {
    let what = msg!("this is not valid {language}: {}", crate::text::one_line(&error.to_string()));
    Problem::new(line, what, "correct it, or export the file again")
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Ids and flags are strings in some files and not in others.
fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.trim().to_owned(),
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        Value::Null | Value::Array(_) | Value::Object(_) => String::new(),
    }
}

/// A list, or one value in place of a list.
fn texts(value: &Value) -> Vec<String> {
    let all = items(value).iter().chain([value]).map(text);
    all.filter(|text| !text.is_empty()).collect()
}

fn criteria(value: &Value) -> Vec<String> {
    value.as_str().map_or_else(|| texts(value), criteria_field)
}

/// What nearly every format has.
fn task(record: &Value, described_by: &[&str]) -> Task {
    let field = |term: Term| -> Vec<String> {
        let under = record.as_object().into_iter().flatten().filter(|(key, _)| term.is(key));
        // Some tools give a status a record of its own.
        under.map(|(_, value)| text(value.get("name").unwrap_or(value))).collect()
    };
    Task {
        key: text(&record["id"]),
        title: text(if record.is_object() { &record["title"] } else { record }),
        description: paragraphs(described_by.iter().map(|key| text(&record[key]))),
        state: TaskState::of(field),
        status: field(Term::Status).concat(),
        ..Task::default()
    }
}

fn by_priority(records: &[Value]) -> Vec<&Value> {
    let priority = |record: &Value| text(&record["priority"]).parse().unwrap_or(f64::MAX);
    let mut records: Vec<_> = records.iter().collect();
    records.sort_by(|a, b| priority(a).total_cmp(&priority(b)));
    records
}

fn ralph(file: &Value) -> List {
    let stories = by_priority(items(&file["userStories"]));
    let tasks = stories.iter().map(|story| Task {
        criteria: criteria(&story["acceptanceCriteria"]),
        depends_on: texts(&story["dependsOn"]),
        ..task(story, &["description", "notes"])
    });
    List {
        format: "Ralph",
        name: text(&file["branchName"]),
        is_ordered: stories.iter().all(|story| story["dependsOn"].is_null()),
        tasks: tasks.collect(),
        ..List::default()
    }
}

fn ralphy(records: &[Value]) -> List {
    let group = |record: &Value| record["parallel_group"].as_u64().filter(|&group| group > 0);
    // The tasks that are in groups run group by group, in the places that such tasks have.
    let mut grouped: Vec<_> = records.iter().filter(|record| group(record).is_some()).collect();
    grouped.sort_by_key(|record| group(record));
    let mut grouped = grouped.into_iter();
    let records = records
        .iter()
        .filter_map(|record| if group(record).is_some() { grouped.next() } else { Some(record) });
    let tasks = records.map(|record| Task {
        stage: group(record).map(|group| group.to_string()),
        ..task(record, &["description"])
    });
    List { format: "ralphy", is_ordered: true, tasks: tasks.collect(), ..List::default() }
}

/// Ids repeat between tags. A subtask becomes a criterion of its task.
fn task_master(tags: &[(&str, &Value)]) -> List {
    let mut list = List { format: "Task Master", is_ordered: true, ..List::default() };
    for (tag, file) in tags {
        let key = |id: &str| if *tag == "master" { id.to_owned() } else { format!("{tag}/{id}") };
        for record in items(&file["tasks"]) {
            let mut card = task(record, &["description", "details"]);
            for subtask in items(&record["subtasks"]) {
                let Task { title, description, state, status, .. } =
                    task(subtask, &["description", "details"]);
                if let TaskState::Dropped(why) = state {
                    list.skipped.push(Skipped::new(format!("subtask {title}"), why));
                    continue;
                }
                if card.state == TaskState::Finished
                    && state == TaskState::Live
                    && !status.is_empty()
                {
                    let (whole, step) = (quote(&card.title), quote(&title));
                    list.warnings
                        .push(msg!("{whole} is finished, so its open subtask {step} gets no card"));
                }
                card.description =
                    paragraphs([card.description, format!("### {title}"), description]);
                card.criteria.push(title);
            }
            card.criteria.push(text(&record["testStrategy"]));
            card.criteria.extend(criteria(&record["acceptanceCriteria"]));
            let stated = [texts(&record["dependencies"]), texts(&record["dependsOn"])].concat();
            let wholes = stated.iter().filter_map(|id| id.split('.').next());
            card.depends_on = wholes.filter(|id| *id != card.key).map(key).collect();
            card.key = key(&card.key);
            list.is_ordered &= record["dependencies"].is_null() && record["dependsOn"].is_null();
            list.tasks.push(card);
        }
    }
    list
}

fn beads(records: &[Value]) -> List {
    let tasks = by_priority(records).into_iter().map(|record| {
        let mut card = task(record, &["description", "design", "notes"]);
        let kind = text(&record["issue_type"]);
        for edge in items(&record["dependencies"]) {
            let other = text(&edge["depends_on_id"]);
            match edge["type"].as_str() {
                Some("blocks") => card.depends_on.push(other),
                Some("parent-child") => card.parent = Some(other),
                Some(_) => {}
                None => card.depends_on.extend(texts(edge)),
            }
        }
        card.criteria = criteria(&record["acceptance_criteria"]);
        if card.criteria.is_empty() {
            card.criteria = criteria_in(&card.description);
        }
        Task { kind: kind_of_label(&kind), ..card }
    });
    // A plain list that numbers its tasks looks much the same, but its ids mean nothing elsewhere.
    let has_lasting_ids = records.iter().any(|record| record["issue_type"].is_string());
    List { format: "beads", has_lasting_ids, tasks: tasks.collect(), ..List::default() }
}

fn github(issues: &[Value]) -> List {
    let tasks = issues.iter().map(|issue| {
        let card = task(issue, &["body"]);
        let label = |label: &Value| kind_of_label(label["name"].as_str().or(label.as_str())?);
        Task {
            key: format!("#{}", text(&issue["number"])),
            criteria: criteria_in(&card.description),
            kind: items(&issue["labels"]).iter().find_map(label),
            ..card
        }
    });
    List {
        format: "GitHub issues",
        has_lasting_ids: true,
        tasks: tasks.collect(),
        ..List::default()
    }
}
