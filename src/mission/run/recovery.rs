//! What follows from a hand-back: the next step, another round, an escalation or an honest end.
//!
//! A step's own loop comes first, then the mission's escalations, then the general rules. Every
//! way back is counted, so a run always ends.

use super::decide::{completed, intervened, moved, send_back};
use super::{Escalation, Event, Remedy};
use crate::mission::artifact::hand_back::Outcome;
use crate::mission::definition::{AtCap, Branch, Loop};
use crate::mission::kinds::{LoopAction, Until};
use crate::mission::{HandBack, InterventionKind, Output, Run, RunStep, StepState};
use crate::role::artifact::slug;

/// Stands for the steps whose work was reviewed.
const PRODUCER: &str = "producer";

/// For a blocked step: its trouble, who can settle it, and how. The last is for anything else.
const WHEN_BLOCKED: [(&str, &str, Remedy); 9] = [
    ("missing-info", "product-strategist", Remedy::Revise),
    ("unclear-requirements", "product-strategist", Remedy::Revise),
    ("scope-contradiction", "product-strategist", Remedy::Revise),
    ("technical-infeasibility", "backend-engineer", Remedy::Revise),
    ("architecture-mismatch", "orchestrator", Remedy::Split),
    ("dependency-unavailable", "orchestrator", Remedy::Reroute),
    ("blocked-upstream", "orchestrator", Remedy::Reroute),
    ("owner-ambiguity", "orchestrator", Remedy::Reroute),
    ("blocked", "orchestrator", Remedy::Reroute),
];

const WHEN_REJECTED: [(&str, &str, Remedy); 6] = [
    ("quality-bar-miss", PRODUCER, Remedy::Retry),
    ("incomplete-evidence", PRODUCER, Remedy::Retry),
    ("wrong-artifact-type", PRODUCER, Remedy::Revise),
    ("role-mismatch", "orchestrator", Remedy::Reroute),
    ("chain-problem", "orchestrator", Remedy::Reroute),
    ("rejected", PRODUCER, Remedy::Retry),
];

pub fn hand_in(run: &Run, step: &RunStep, output: Output, turn: Option<LoopAction>) -> Vec<Event> {
    let (id, said) = (&step.id, output.hand_back.clone());
    let forced = (!output.forced.is_empty()).then(|| output.forced.join("; "));
    let mut events = vec![Event::HandedIn { step: id.clone(), output: Box::new(output) }];
    events.extend(forced.map(|errors| intervened(InterventionKind::Force, Some(id), Some(errors))));
    let branch = said.trigger.as_ref().and_then(|trigger| find_branch(run, step, trigger));
    let advisory = step.repeat.as_ref().filter(|repeat| repeat.until == Until::Reviewed);
    events.extend(match (said.outcome, step.repeat.as_ref().zip(turn)) {
        (_, None) if let Some(repeat) = advisory => {
            take_turn(run, step, repeat, LoopAction::Leave(format!("skipped:{}", said.why())))
        }
        _ if branch.is_some() || said.is_blocked() || sends_back(run, step, &said) => {
            recover(run, step, &said)
        }
        (Outcome::Partial, _) => vec![moved(id, StepState::Partial, said.why())],
        (Outcome::Failed, _) => vec![moved(id, StepState::Failed, said.why())],
        (_, Some((repeat, turn))) => take_turn(run, step, repeat, turn),
        _ if said.is_clear() => vec![completed(&step.id)],
        _ => recover(run, step, &said),
    });
    events
}

fn find_branch<'a>(run: &'a Run, step: &RunStep, trigger: &str) -> Option<&'a Branch> {
    let mut branches = run.mission.escalations.iter();
    branches.find(|branch| branch.trigger == slug(trigger) && step.answers_to(&branch.from))
}

fn take_turn(run: &Run, step: &RunStep, repeat: &Loop, turn: LoopAction) -> Vec<Event> {
    let closed = |why: &str| Event::Noted {
        step: Some(step.id.clone()),
        key: "loop".to_owned(),
        value: why.into(),
    };
    match turn {
        LoopAction::Leave(why) => vec![closed(&why), completed(&step.id)],
        LoopAction::Stop(why) => vec![moved(&step.id, StepState::Partial, why)],
        LoopAction::Again { to, reason } if step.rounds + 1 < repeat.max => {
            let to = if to.is_empty() { &repeat.to } else { &to };
            let mut back = run.upstream(&step.id);
            back.push(step);
            back.retain(|each| to.contains(&each.id) || to.contains(&each.name));
            let back = if back.is_empty() { vec![step] } else { back };
            send_back(run, &back, Some(&reason), false)
        }
        LoopAction::Again { reason, .. } => {
            let why = format!("round {} of `{}` was the last: {reason}", repeat.max, step.id);
            let mut events = vec![closed("cap")];
            match &repeat.then {
                AtCap::Partial => events.push(moved(&step.id, StepState::Partial, why)),
                AtCap::Next => events.push(moved(&step.id, StepState::Completed, why)),
                AtCap::SkipTo(ahead) => {
                    let targets = run.named(ahead.as_str());
                    let above: Vec<_> = targets.flat_map(|each| run.upstream(&each.id)).collect();
                    let mut between = run.downstream(&step.id);
                    between.retain(|each| {
                        each.name != *ahead && above.iter().any(|it| it.id == each.id)
                    });
                    let skip = format!("`{}` reached its cap", step.id);
                    events.extend(
                        between.iter().map(|it| moved(&it.id, StepState::Skipped, skip.clone())),
                    );
                    events.push(moved(&step.id, StepState::Completed, why));
                }
            }
            events
        }
    }
}

/// Whether its `trigger` is one that the mission or the general rules know, and reopens a step.
pub fn sends_back(run: &Run, step: &RunStep, said: &HandBack) -> bool {
    let Some(trigger) = &said.trigger else { return false };
    let mut rules = WHEN_BLOCKED.iter().chain(&WHEN_REJECTED);
    let is_known = find_branch(run, step, trigger).is_some()
        || said.is_clear() && rules.any(|(known, ..)| *known == slug(trigger));
    is_known && !find_way(run, step, said).back.is_empty()
}

/// Where a hand-back that is not the end of its step leads.
struct Way<'a> {
    branch: Option<&'a Branch>,
    /// The general rule's.
    trigger: &'a str,
    remedy: Remedy,
    to: &'a str,
    /// The steps to do again.
    back: Vec<&'a RunStep>,
}

fn find_way<'a>(run: &'a Run, step: &'a RunStep, said: &HandBack) -> Way<'a> {
    let branch = said.trigger.as_ref().and_then(|trigger| find_branch(run, step, trigger));
    let words = slug(said.trigger.as_ref().or(said.reason.as_ref()).map_or("", String::as_str));
    let is_blocked = said.is_blocked()
        || said.is_clear() && WHEN_BLOCKED.iter().any(|(trigger, ..)| *trigger == words);
    let rules = if is_blocked { &WHEN_BLOCKED[..] } else { &WHEN_REJECTED[..] };
    let rule = rules.iter().find(|(trigger, ..)| words.contains(trigger));
    let &(trigger, to, remedy) = rule.unwrap_or(&rules[rules.len() - 1]);
    let usual = if is_blocked { trigger } else { "rejected" };
    let branch =
        branch.or_else(|| find_branch(run, step, usual).filter(|_| to == PRODUCER || is_blocked));
    let to = branch.map_or(to, |branch| &branch.to);

    let above = run.upstream(&step.id);
    let back: Vec<&RunStep> = match above.iter().rfind(|each| each.answers_to(to)) {
        _ if branch.is_some_and(|branch| branch.from == branch.to) => vec![step],
        Some(last) => above.iter().copied().filter(|each| each.name == last.name).collect(),
        None if to == PRODUCER => producers(run, step),
        None => Vec::new(),
    };
    Way { branch, trigger, remedy, to, back }
}

fn recover(run: &Run, step: &RunStep, said: &HandBack) -> Vec<Event> {
    let Way { branch, trigger, remedy, to, back } = find_way(run, step, said);
    let loops = run.loops.iter().filter(|name| **name == step.name).count();
    let is_spent = loops >= run.mission.limits.loops as usize;
    let escalation = Escalation {
        step: Some(step.name.clone()),
        from: step.role.clone(),
        to: back.last().map_or(to, |each| &each.role).to_owned(),
        trigger: branch.map_or(trigger, |branch| &branch.trigger).to_owned(),
        remedy: if branch.is_some() { Remedy::Revise } else { remedy },
        action: branch.map_or(remedy.to_string(), |branch| branch.action.clone()),
        reason: Some(said.why()),
        artifact: said.next_artifact.clone().or(back.last().map(|each| each.produces.clone())),
        reopened: back.iter().filter(|_| !is_spent).map(|each| each.id.clone()).collect(),
    };
    let mut events = if back.is_empty() {
        vec![match said.outcome {
            // It only passes word on, to a later step or to someone outside the chain.
            _ if said.is_clear() => completed(&step.id),
            Outcome::Partial => moved(&step.id, StepState::Partial, said.why()),
            Outcome::Failed => moved(&step.id, StepState::Failed, said.why()),
            Outcome::Done | Outcome::Blocked => moved(&step.id, StepState::Blocked, said.why()),
        }]
    } else if is_spent {
        let why = format!("the work has gone back {loops} times: {}", said.why());
        vec![moved(&step.id, StepState::Partial, why)]
    } else {
        let action = branch.map_or(String::new(), |branch| format!("\n{}", branch.action));
        let feedback = format!("From {}: {}{action}", step.role, said.why());
        send_back(run, &back, Some(&feedback), false)
    };
    events.push(Event::Escalated(escalation));
    events
}

/// The work that a review is about: the first change before it or, with none, what it needs.
fn producers<'a>(run: &'a Run, step: &'a RunStep) -> Vec<&'a RunStep> {
    let mut above = run.upstream(&step.id);
    above.retain(|each| each.delivers);
    match above.first() {
        Some(first) => vec![first],
        None => run.needs_of(step),
    }
}

/// The owner's own escalation: the events that follow from it, and its record. `last` is the
/// finished step that it goes back to.
pub fn escalate(
    run: &Run,
    last: Option<&RunStep>,
    from: String,
    to: String,
    trigger: String,
    action: String,
) -> (Vec<Event>, Event) {
    let feedback = format!("From {from}: {trigger}\n{action}");
    let events = send_back(run, last.as_slice(), Some(&feedback), true);
    let escalation = Escalation {
        step: None,
        from,
        to,
        trigger,
        remedy: Remedy::Revise,
        action,
        reason: None,
        artifact: last.map(|step| step.produces.clone()),
        reopened: last.iter().map(|step| step.id.clone()).collect(),
    };
    (events, Event::Escalated(escalation))
}
