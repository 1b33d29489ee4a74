//! What missions, delegations and packets need from the owner.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use super::{Need, NeedKind, NeedSubject};
use crate::error::describe;
use crate::lang::{Message, msg};
use crate::ledger::Ledger;
use crate::mission::artifact::finding::Severity;
use crate::mission::host::delta::Delegation;
use crate::mission::route::packet::{self, Recorded};
use crate::mission::runs::findings::load_findings;
use crate::mission::{By, Run, RunStep, Runs};
use crate::model::Disposition;
use crate::text;
use crate::workspace::Workspace;

/// A run that ended short, or a packet that was turned down, is listed for this long. Nothing else
/// would take it off the list if the owner chose to leave it.
const NEWS_FOR: SignedDuration = SignedDuration::from_hours(3 * 24);

/// A run that cannot be read is a need too, and hides no card's.
pub fn of_missions(
    workspace: &Workspace,
    ledger: &Ledger,
    loop_is_alive: bool,
) -> Result<Vec<Need>> {
    let verdicts = packet::load_recorded(ledger)?;
    if ledger.runs()?.is_empty() && verdicts.is_empty() && ledger.latest("delegated", 1)?.is_empty()
    {
        return Ok(Vec::new());
    }
    Ok(gather(workspace, &verdicts, loop_is_alive).unwrap_or_else(|error| {
        vec![Need::new(
            NeedKind::Blocked,
            NeedSubject::Project,
            describe(&error),
            "roll mission run list",
        )]
    }))
}

fn gather(workspace: &Workspace, verdicts: &[Recorded], loop_is_alive: bool) -> Result<Vec<Need>> {
    let runs = Runs::open(&Workspace::open(workspace.root(), workspace.home.clone())?.into())?;
    let all = runs.all()?;
    let newest = all.iter().rfind(|run| run.parent.is_none());
    let is_recent = |at: Timestamp| Timestamp::now().duration_since(at) < NEWS_FOR;

    let mut needs = Vec::new();
    for run in all.iter().rev() {
        let whole = run.parent.as_ref().unwrap_or(&run.id);
        let is_news = newest.is_some_and(|newest| newest.id == *whole && is_recent(newest.updated));
        if (is_news || !run.state().is_finished()) && !runs.is_superseded(run)? {
            needs.extend(of_run(&runs.settle(&run.id)?, loop_is_alive));
        }
    }
    if let Some(run) = newest.filter(|run| run.state().is_finished() && is_recent(run.updated)) {
        needs.extend(of_findings(&runs, &runs.settle(&run.id)?)?);
    }
    needs.extend(Delegation::all_open(&runs)?.iter().filter_map(of_delegation));
    for Recorded { packet, verdict, at } in verdicts {
        let is_taken_up = newest.is_some_and(|run| run.started >= *at);
        if verdict.is_against() && is_recent(*at) && !is_taken_up {
            let why = msg!("its verdict is `{verdict}`", verdict = verdict.name());
            let command = format!("roll mission run --packet {}", text::shell_word(packet));
            needs.push(Need::new(
                NeedKind::Blocked,
                NeedSubject::Packet(packet.clone()),
                why,
                command,
            ));
        }
    }
    Ok(needs)
}

/// A part of a composite task is a run of its own, and speaks for itself.
fn of_run(run: &Run, loop_is_alive: bool) -> Option<Need> {
    let id = &run.id;
    let need = |kind, why: Message, command: &str| {
        Need::new(kind, NeedSubject::Run(id.clone()), why, format!("roll mission {command} {id}"))
    };
    if let Some(RunStep { step, .. }) = run.awaiting() {
        let why = msg!("the step `{step}` waits for your approval", step = step.id);
        return Some(need(NeedKind::Approval, why, "approve"));
    }
    if let Some(stuck) = run.stuck() {
        let (step, state, reason) =
            (&stuck.id, stuck.state, stuck.reason.clone().unwrap_or("?".into()));
        let why = Message::join([msg!("the step `{step}` is {state}"), reason], ": ");
        let command = run.retry_command(step);
        return Some(Need::new(NeedKind::Blocked, NeedSubject::Run(id.clone()), why, command));
    }
    let open = run.active().filter(|step| step.part.is_none()).chain(run.ready()).next()?;
    let step = &open.id;
    if run.is_paused {
        Some(need(NeedKind::Interrupted, msg!("the run is paused before `{step}`"), "resume"))
    } else if open.by == Some(By::Hand) && !open.is_waiting() {
        Some(need(NeedKind::Waiting, msg!("the step `{step}` is with you"), "next"))
    } else if loop_is_alive {
        None
    } else {
        Some(need(NeedKind::Waiting, msg!("nobody is working on the step `{step}`"), "go"))
    }
}

/// Grave findings that a run left open, and that no card will take up.
fn of_findings(runs: &Runs, run: &Run) -> Result<Option<Need>> {
    let mut grave = load_findings(runs, run)?;
    grave.retain(|it| it.finding.severity.is_some() && it.finding.is_open_at(Severity::High));
    let cards = runs.find_cards(&grave)?;
    let first = grave.iter().zip(cards).find(|(_, card)| card.is_none());
    Ok(first.map(|(open, _)| {
        let why = msg!("a finding is open, and has no card: {line}", line = open.line());
        let command = format!("roll mission cards {}", run.id);
        Need::new(NeedKind::Waiting, NeedSubject::Run(run.id.clone()), why, command)
    }))
}

/// Once the loop has the card, the card speaks for itself.
fn of_delegation(delegation: &Delegation) -> Option<Need> {
    let command = delegation.next().filter(|_| delegation.is_with_host())?;
    let record = &delegation.record;
    let (kind, why) = match delegation.stage() {
        _ if record.disposition == Some(Disposition::Hold) => {
            (NeedKind::Interrupted, msg!("you hold its delegation"))
        }
        Some(stage) => {
            let stage = stage.name();
            (NeedKind::Waiting, msg!("it is delegated to your own agent, and its {stage} is next"))
        }
        None => {
            (NeedKind::Approval, msg!("it has passed, and waits for you to hand it to the loop"))
        }
    };
    Some(Need::new(
        kind,
        NeedSubject::Delegation(record.id.clone(), record.story.clone()),
        why,
        command,
    ))
}
