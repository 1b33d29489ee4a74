//! What a designer is asked, and what counts as its plan.
//!
//! A plan is only text until somebody adds it to the backlog. Its checks are suggestions until the
//! owner confirms them.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};

use super::hand_back::{Problem, problem};
use super::prompt::{Reminder, load_conventions};
use super::{Prompt, Topic, assemble, load_role};
use crate::backlog::{self, Backlog, Check, NewCard, NewCriterion, Status};
use crate::config::policy::Require;
use crate::ids::{CardKind, Oid, Role};
use crate::lang::msg;
use crate::model::Brief;
use crate::process::Tool;
use crate::text::{self, fenced};
use crate::workspace::Workspace;

/// More than an owner can read before agreeing to it.
const MOST_CARDS: usize = 100;
const LONGEST_LIST: usize = 24 * 1024;

pub enum DesignTask<'a> {
    /// Turn a requirement into cards.
    Requirement(&'a str),
    /// Split a card, given what its builder said of it.
    Split { brief: &'a Brief, said: &'a str },
    /// Plan the work on a card, for its builder.
    Approach { brief: &'a Brief, last_failure: Option<&'a str> },
}

pub fn prompt(
    workspace: &Workspace,
    task: &DesignTask,
    backlog: &Backlog,
    base: &Oid,
    reminder: Option<&Reminder>,
) -> Result<Prompt> {
    let (requirement, brief, said, last_failure) = match *task {
        DesignTask::Requirement(text) => (Some(text), None, None, None),
        DesignTask::Split { brief, said } => (None, Some(brief), Some(said), None),
        DesignTask::Approach { brief, last_failure } => (None, Some(brief), None, last_failure),
    };
    let card = brief.map(|brief| {
        let spec = Some(brief.spec.trim()).filter(|spec| !spec.is_empty()).map(fenced);
        json!({ "id": brief.id, "title": brief.title, "spec": spec, "criteria": brief.criteria })
    });
    let open = backlog.rows().iter().filter(|row| {
        matches!(row.status, Status::Todo { .. } | Status::InProgress)
            && row.id.kind() != CardKind::Idea
            && brief.is_none_or(|brief| brief.id != row.id)
    });
    let open: String = open.map(|row| format!("{}: {}\n", row.id, row.title)).collect();
    let data = json!({
        "requirement": requirement.map(fenced),
        "card": card,
        "too_big": said.map(fenced),
        "approach": matches!(task, DesignTask::Approach { .. }),
        "last_failure": last_failure.map(fenced),
        "open_cards": (!open.is_empty()).then(|| fenced(&text::head_and_tail(&open, LONGEST_LIST))),
        "conventions": load_conventions(workspace, base)?,
        "test": workspace.policy.test.as_deref().map(fenced),
        "strict": workspace.policy.evidence.require == Require::Proven,
        "reminder": reminder.map(super::prompt::reminder),
    });
    let topic =
        brief.map_or(Topic::Text(requirement.unwrap_or_default()), |it| Topic::Card(it, &[]));
    let task = workspace.templates.render("prompts/design.md", &data)?;
    assemble(workspace, &load_role(workspace, Role::Design)?, topic, &task)
}

#[derive(Deserialize)]
struct RawDesign {
    approach: Option<String>,
    cards: Option<Vec<SaidCard>>,
    notes: Option<Notes>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "`notes` must be a list of strings")]
enum Notes {
    One(String),
    Several(Vec<String>),
}

#[derive(Deserialize)]
struct SaidCard {
    key: Option<Name>,
    title: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    description: Option<String>,
    criteria: Option<Vec<SaidCriterion>>,
    depends_on: Option<Vec<Name>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a key or a dependency must be a string")]
enum Name {
    Text(String),
    Number(u64),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "each criterion must be a string, or an object with a `text`")]
enum SaidCriterion {
    Bare(String),
    Object { text: String, verify: Option<String>, holds: Option<String> },
}

impl Name {
    fn into_text(self) -> String {
        match self {
            Self::Text(text) => text.trim().to_owned(),
            Self::Number(number) => number.to_string(),
        }
    }
}

/// The cards of a plan, each after those that it depends on. Whether its dependencies can be met is
/// for the backlog to say.
pub fn read_plan(hand_back: &Value) -> Result<Vec<NewCard>, Problem> {
    let cards = read(hand_back)?.cards.unwrap_or_default();
    if cards.is_empty() {
        return Err(msg!("the plan has no `cards`"));
    }
    if cards.len() > MOST_CARDS {
        return Err(msg!("the plan has {} cards, and the limit is {MOST_CARDS}", cards.len()));
    }
    let cards = cards.into_iter().map(read_card).collect::<Result<Vec<_>, _>>()?;
    match cards.iter().find(|card| card.criteria.is_empty()) {
        Some(card) => Err(msg!("`{}` has no criteria", text::clip(&card.title, 60))),
        None => Ok(in_working_order(cards)),
    }
}

/// The choices and warnings that a plan has for the owner.
pub fn read_notes(hand_back: &Value) -> Result<Vec<String>, Problem> {
    let notes = match read(hand_back)?.notes {
        None => Vec::new(),
        Some(Notes::One(note)) => vec![note],
        Some(Notes::Several(notes)) => notes,
    };
    Ok(notes.iter().map(|note| text::one_line(note)).filter(|note| !note.is_empty()).collect())
}

/// Has the shell parse each of the plan's checks, and run none.
pub fn check_syntax(cards: &[NewCard]) -> Result<(), Problem> {
    for card in cards {
        for Check { command, .. } in card.criteria.iter().flat_map(|criterion| &criterion.check) {
            let parsed = Tool::new("/bin/sh").args(["-n", "-c", "--", command]).output();
            let parsed = parsed.map_err(|error| crate::error::with_causes(&error))?;
            if !parsed.succeeded() {
                let (title, why) = (text::clip(&card.title, 60), text::one_line(&parsed.stderr));
                return Err(msg!("a check of `{title}` is no command that `sh` can read: {why}"));
            }
        }
    }
    Ok(())
}

/// A design as its builder reads it. The cards in it are the steps of one change.
pub fn read_approach(hand_back: &Value) -> Result<String, Problem> {
    let RawDesign { approach, cards, .. } = read(hand_back)?;
    let steps = cards.into_iter().flatten().map(read_card).collect::<Result<Vec<_>, _>>()?;
    let mut design = approach.unwrap_or_default().trim().to_owned();
    for (step, number) in in_working_order(steps).iter().zip(1..) {
        design += &format!("\n\n{number}. {}", step.title);
        design.extend(step.description.lines().map(|line| format!("\n   {line}")));
        for NewCriterion { text, check } in &step.criteria {
            design += &format!("\n   - {text}");
            if let Some(Check { command, .. }) = check {
                design += &format!("\n     check: {command}");
            }
        }
    }
    match design.trim() {
        "" => Err(msg!("the design has neither an `approach` nor `cards`")),
        design => Ok(text::head_and_tail(design, 32 * 1024)),
    }
}

fn read(hand_back: &Value) -> Result<RawDesign, Problem> {
    RawDesign::deserialize(hand_back).map_err(problem)
}

fn read_card(said: SaidCard) -> Result<NewCard, Problem> {
    let title = text::one_line(&said.title);
    let kind = match said.kind.map(|kind| kind.to_lowercase()).as_deref() {
        Some("fix" | "bug") => CardKind::Fix,
        Some("refactor") => CardKind::Refactor,
        Some("us" | "story" | "feature") => CardKind::Story,
        _ => backlog::classify(&title),
    };
    let mut criteria = Vec::new();
    for criterion in said.criteria.into_iter().flatten() {
        let (text, verify, holds) = match criterion {
            SaidCriterion::Bare(text) => (text, None, None),
            SaidCriterion::Object { text, verify, holds } => (text, verify, holds),
        };
        let [verify, holds] = [verify, holds].map(|command| {
            Some(command?.trim().replace("\r\n", "\n")).filter(|command| !command.is_empty())
        });
        if verify.is_some() && holds.is_some() {
            let title = text::clip(&title, 60);
            return Err(msg!("a criterion of `{title}` has both `verify` and `holds`"));
        }
        let (holds, command) = (holds.is_some(), verify.or(holds));
        // The owner confirms what a terminal shows, so that has to be all of it.
        if command.as_ref().is_some_and(|it| it.len() > 4096 || text::plain(it) != *it) {
            return Err(msg!(
                "a check of `{}` is not a short, plain command",
                text::clip(&title, 60)
            ));
        }
        criteria.push(NewCriterion {
            text: text::one_line(&text),
            check: command.map(|command| Check { command, confirmed: false, holds }),
        });
    }
    Ok(NewCard {
        key: said.key.map(Name::into_text).unwrap_or_default(),
        description: said.description.unwrap_or_default(),
        criteria,
        depends_on: said.depends_on.into_iter().flatten().map(Name::into_text).collect(),
        ..NewCard::new(kind, title)
    })
}

/// Keeps the designer's order where it can. The cards of a circle come last, as they were.
fn in_working_order(mut left: Vec<NewCard>) -> Vec<NewCard> {
    let mut ordered = Vec::with_capacity(left.len());
    let waits = |card: &NewCard, left: &[NewCard]| {
        left.iter().any(|other| card.depends_on.contains(&other.key))
    };
    while let Some(next) = left.iter().position(|card| !waits(card, &left)) {
        ordered.push(left.remove(next));
    }
    ordered.append(&mut left);
    ordered
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_comes_after_what_it_depends_on_and_its_checks_are_only_suggested() {
        let plan = read_plan(&json!({"cards": [
            {"key": 2, "title": "Share", "criteria": [{"text": "It opens", "holds": "y"}], "depends_on": [1]},
            {"key": 1, "title": "Save", "type": "FIX", "criteria": [{"text": "Kept", "verify": " x "}]},
        ]}))
        .unwrap();
        assert_eq!((plan[0].title.as_str(), plan[0].kind), ("Save", CardKind::Fix));
        let checks = plan.iter().flat_map(|card| &card.criteria[0].check);
        let checks: Vec<_> = checks.map(|check| (check.label(), &*check.command)).collect();
        assert_eq!(checks, [("suggested-check", "x"), ("suggested-holds", "y")]);
        assert_eq!(plan[1].depends_on, ["1"]);
    }

    #[test]
    fn a_plan_that_cannot_be_built_or_shown_is_a_problem() {
        let hidden = json!([{"text": "a", "verify": "rm x \u{1b}[2K true"}]);
        for (plan, problem) in [
            (json!({"cards": []}), "no `cards`"),
            (json!({"cards": [{"criteria": ["a"]}]}), "`title`"),
            (json!({"cards": [{"title": "A"}]}), "`A` has no criteria"),
            (json!({"cards": [{"title": "A", "criteria": [7]}]}), "each criterion"),
            (json!({"cards": [{"title": "A", "criteria": hidden}]}), "plain command"),
        ] {
            let found = read_plan(&plan).unwrap_err();
            assert!(found.contains(problem), "{found}");
        }
    }
}
