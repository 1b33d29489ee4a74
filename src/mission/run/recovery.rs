//! What follows from a hand-back: the next step, another round, an escalation or an honest end.
//!
//! A step's own loop comes first, then the mission's escalations, then the general rules. Every
//! way back is counted, so a run always ends.

use std::sync::LazyLock;

use serde::Deserialize;

use super::moves::{LoopAction, completed, intervened, moved, send_back};
use super::{Escalation, Remedy, RunEvent};
use crate::lang::{Message, msg};
use crate::mission::artifact::hand_back::StepOutcome;
use crate::mission::definition::words::Until;
use crate::mission::definition::{AtCap, Branch, Loop};
use crate::mission::{HandedIn, InterventionKind, Run, RunStep, StepHandBack, StepState};
use crate::role::artifact::slug;

/// Stands for the steps whose work was reviewed.
const PRODUCER: &str = "producer";

/// The general rules, which `recovery.yaml` explains.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rules {
    blocked: Vec<Rule>,
    rejected: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    trigger: String,
    to: String,
    remedy: Remedy,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("../../../skills/missions/rules/recovery.yaml"))
        .expect("the built-in recovery rules are valid")
});

pub fn hand_in(
    run: &Run,
    step: &RunStep,
    output: HandedIn,
    turn: Option<LoopAction>,
) -> Vec<RunEvent> {
    let (id, said) = (&step.id, output.hand_back.clone());
    let forced = (!output.forced.is_empty()).then(|| Message::join(output.forced.clone(), "; "));
    let mut events = vec![RunEvent::HandedIn { step: id.clone(), output: Box::new(output) }];
    events.extend(forced.map(|errors| intervened(InterventionKind::Force, Some(id), Some(errors))));
    let branch = said.trigger.as_ref().and_then(|trigger| find_branch(run, step, trigger));
    let advisory = step.repeat.as_ref().filter(|repeat| repeat.until == Until::Reviewed);
    events.extend(match (said.outcome, step.repeat.as_ref().zip(turn)) {
        (_, None) if let Some(repeat) = advisory => follow_loop(
            run,
            step,
            repeat,
            LoopAction::Leave(Message::verbatim(format!("skipped:{}", said.why()))),
        ),
        _ if branch.is_some() || said.is_blocked() || sends_back(run, step, &said) => {
            recover(run, step, &said)
        }
        (StepOutcome::Partial, _) => vec![moved(id, StepState::Partial, said.why())],
        (StepOutcome::Failed, _) => vec![moved(id, StepState::Failed, said.why())],
        (_, Some((repeat, turn))) => follow_loop(run, step, repeat, turn),
        _ if said.is_clear() => vec![completed(&step.id)],
        _ => recover(run, step, &said),
    });
    events
}

fn find_branch<'a>(run: &'a Run, step: &RunStep, trigger: &str) -> Option<&'a Branch> {
    let mut branches = run.mission.escalations.iter();
    branches.find(|branch| branch.trigger == slug(trigger) && step.answers_to(&branch.from))
}

fn follow_loop(run: &Run, step: &RunStep, repeat: &Loop, turn: LoopAction) -> Vec<RunEvent> {
    let closed = |why: &str| RunEvent::Noted {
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
            let why = msg!("round {} of `{}` was the last: {reason}", repeat.max, step.id);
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
                    let skip = msg!("`{}` reached its cap", step.id);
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
pub fn sends_back(run: &Run, step: &RunStep, said: &StepHandBack) -> bool {
    let Some(trigger) = &said.trigger else { return false };
    let mut rules = RULES.blocked.iter().chain(&RULES.rejected);
    let is_known = find_branch(run, step, trigger).is_some()
        || said.is_clear() && rules.any(|rule| rule.trigger == slug(trigger));
    is_known && !plan_recovery(run, step, said).back.is_empty()
}

/// Where a hand-back that is not the end of its step leads.
struct Recovery<'a> {
    branch: Option<&'a Branch>,
    /// The trigger of the general rule that applies.
    trigger: &'a str,
    remedy: Remedy,
    to: &'a str,
    /// The steps to do again.
    back: Vec<&'a RunStep>,
}

fn plan_recovery<'a>(run: &'a Run, step: &'a RunStep, said: &StepHandBack) -> Recovery<'a> {
    let branch = said.trigger.as_ref().and_then(|trigger| find_branch(run, step, trigger));
    let words = slug(said.trigger.as_ref().or(said.reason.as_ref()).map_or("", String::as_str));
    let is_blocked = said.is_blocked()
        || said.is_clear() && RULES.blocked.iter().any(|rule| rule.trigger == words);
    let rules = if is_blocked { &RULES.blocked } else { &RULES.rejected };
    let rule = rules.iter().find(|rule| words.contains(&rule.trigger));
    let rule = rule.unwrap_or(&rules[rules.len() - 1]);
    let (trigger, to, remedy) = (rule.trigger.as_str(), rule.to.as_str(), rule.remedy);
    let usual = if is_blocked { trigger } else { "rejected" };
    let branch =
        branch.or_else(|| find_branch(run, step, usual).filter(|_| to == PRODUCER || is_blocked));
    let to = branch.map_or(to, |branch| &branch.to);

    let above = run.upstream(&step.id);
    let planned = above.iter().rfind(|each| each.was_planned_as(to));
    let target = planned.or_else(|| above.iter().rfind(|each| each.answers_to(to)));
    let back: Vec<&RunStep> = match target {
        _ if branch.is_some_and(|branch| branch.from == branch.to) => vec![step],
        Some(last) => above.iter().copied().filter(|each| each.name == last.name).collect(),
        None if to == PRODUCER => producers(run, step),
        None => Vec::new(),
    };
    Recovery { branch, trigger, remedy, to, back }
}

fn recover(run: &Run, step: &RunStep, said: &StepHandBack) -> Vec<RunEvent> {
    let Recovery { branch, trigger, remedy, to, back } = plan_recovery(run, step, said);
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
            // The step is done. Its trigger is a message for a later step, or for the owner.
            _ if said.is_clear() => completed(&step.id),
            StepOutcome::Partial => moved(&step.id, StepState::Partial, said.why()),
            StepOutcome::Failed => moved(&step.id, StepState::Failed, said.why()),
            StepOutcome::Done | StepOutcome::Blocked => {
                moved(&step.id, StepState::Blocked, said.why())
            }
        }]
    } else if is_spent {
        let why = msg!("the work has gone back {loops} times: {}", said.why());
        vec![moved(&step.id, StepState::Partial, why)]
    } else {
        let action = branch.map_or(String::new(), |branch| format!("\n{}", branch.action));
        let feedback = format!("From {}: {}{action}", step.role, said.why());
        send_back(run, &back, Some(&feedback), false)
    };
    events.push(RunEvent::Escalated(escalation));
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
) -> (Vec<RunEvent>, RunEvent) {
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
    (events, RunEvent::Escalated(escalation))
}
