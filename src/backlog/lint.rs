//! Finds what would hold a card back or weaken its evidence, before a loop does.

use std::path::Path;

use anyhow::Result;

use super::brief::SpecFile;
use super::markdown::{card_id, letters};
use super::spec::Spec;
use super::{Backlog, Problem, Row, Status, graph, quote};
use crate::error::Refusal;
use crate::ids::{CardId, CardKind};
use crate::lang::{Message, msg};

/// Every problem of the backlog, and of the specs of the cards that are still to be built.
pub fn lint(root: &Path, backlog: &Backlog) -> Result<Vec<Problem>> {
    let mut problems = [backlog.problems(), &backlog.dependency_problems()].concat();
    for row in backlog.rows() {
        if !row.status.is_finished() && row.id.kind() != CardKind::Idea {
            problems.extend(spec_problems(root, row)?);
        }
    }
    problems.sort_by(|a, b| (&a.path, a.line).cmp(&(&b.path, b.line)));
    Ok(problems)
}

/// The problems of one card, in its row and in its spec. An unknown card is refused.
pub fn validate(root: &Path, backlog: &Backlog, id: &CardId) -> Result<Vec<Problem>> {
    let row = backlog.require(id)?;
    let mut problems = [backlog.problems(), &backlog.dependency_problems()].concat();
    problems.retain(|problem| problem.card.as_ref() == Some(id));
    problems.extend(spec_problems(root, row)?);
    Ok(problems)
}

impl Backlog {
    /// The dependencies of unfinished rows that no amount of waiting will meet. Reads no file.
    pub fn dependency_problems(&self) -> Vec<Problem> {
        let mut problems = Vec::new();
        let mut edges = vec![Vec::new(); self.rows.len()];
        for (at, row) in self.rows.iter().enumerate().filter(|(_, row)| !row.status.is_finished()) {
            let id = &row.id;
            for other in &row.depends_on {
                let (why, fix) = match self.place_of(other).map(|to| (to, &self.rows[to].status)) {
                    None => ("is not in the backlog", "correct the ID, or remove the dependency"),
                    Some((_, Status::Cut)) => ("is cut", "remove the dependency"),
                    Some((_, status))
                        if other.kind() == CardKind::Idea && !status.is_finished() =>
                    {
                        (
                            "is an idea and is never built",
                            "give it a US ID, or remove the dependency",
                        )
                    }
                    Some((to, _)) => {
                        edges[at].push(to);
                        continue;
                    }
                };
                let what = msg!("{id} depends on {other}, which {why}");
                problems.push(Problem::new(row.line, what, fix).about(id));
            }
            // A card that was split waits for its parts.
            let whole = row.split_from.as_ref().and_then(|whole| self.place_of(whole));
            if let Some(whole) = whole.filter(|&whole| !self.rows[whole].status.is_finished()) {
                edges[whole].push(at);
            }
        }
        let circles = graph::circles(&edges);
        for (at, row) in self.rows.iter().enumerate().filter(|(at, _)| circles[*at].is_some()) {
            let next = edges[at].iter().find(|&&to| circles[to] == circles[at]).unwrap_or(&at);
            let what = match (&row.id, &self.rows[*next].id) {
                (id, next) if id == next => msg!("{id} has a circular dependency on itself"),
                (id, next) => msg!(
                    "{id} has a circular dependency: it waits for {next}, which leads back to it"
                ),
            };
            problems.push(
                Problem::new(row.line, what, "remove one dependency of the circle").about(&row.id),
            );
        }
        problems
    }
}

fn spec_problems(root: &Path, row: &Row) -> Result<Vec<Problem>> {
    let id = &row.id;
    let in_row =
        |what: Message, fix: Message| Ok(vec![Problem::new(row.line, what, fix).about(id)]);
    let source = match SpecFile::load(root, row) {
        Ok(source) => source,
        Err(error) => {
            let Refusal { message, hint } = error.downcast()?;
            let place = format!("{}:{}", super::FILE, row.line);
            let placed = message.split_at_joint(": ").filter(|(head, _)| *head == place);
            return in_row(placed.map_or(message, |(_, what)| what), hint);
        }
    };
    let in_spec = |problem: Problem| problem.about(id).in_file(&source.path);
    let spec = match source.parse(id) {
        Ok(spec) => spec,
        Err(problem) => return Ok(vec![in_spec(problem)]),
    };
    let mut problems = source.faults(root, row, &spec);
    if source.exists() {
        problems.extend(findings(id, spec).into_iter().map(in_spec));
    } else if problems.is_empty() {
        return in_row(
            msg!("{id} has no criteria, so its title is the only one"),
            msg!("list them in .roll/features/<epic>/{id}/spec.md"),
        );
    }
    Ok(problems)
}

/// What is worth putting right, and does not keep the card from starting.
fn findings(id: &CardId, spec: Spec) -> Vec<Problem> {
    let mut problems = Vec::from_iter(spec.display().err());
    if spec.criteria.is_empty() {
        let what = msg!("{id} has no criteria, so its title is the only one");
        problems.push(Problem::new(1, what, "add `- [ ] …` lines under `## Acceptance Criteria`"));
    }
    let mut expect = |key: &str, expected: &str, is_right: &dyn Fn(&str) -> bool| {
        if let (Some(field), Some(value)) = (spec.front.fields(key).next(), spec.front.value(key))
            && !is_right(&value)
        {
            let what = msg!("`{key}` cannot be {}", quote(&value));
            problems.push(Problem::new(field.line, what, msg!("write {expected}")));
        }
    };
    let one_of = |known: &'static [&str]| move |value: &str| known.contains(&&*letters(value));
    expect("id", id.as_str(), &|value| card_id(value).is_none_or(|named| named == *id));
    expect("manual_merge", "true or false", &one_of(&["true", "false", "yes", "no", "on", "off"]));
    expect("screenshot_exempt", "the reason in words", &|value| {
        !one_of(&["true", "yes", "on", "1"])(value)
    });
    problems.extend(spec.doubts);
    problems
}
