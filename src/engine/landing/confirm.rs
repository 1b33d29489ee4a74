//! Ends a cycle whose merge git confirms.
//!
//! Each effect before the `Ended` event can be repeated.

use anyhow::Result;
use serde_json::json;

use super::pull;
use crate::backlog::{self, Backlog, Status};
use crate::engine::base_branch::BaseBranch;
use crate::engine::base_test::BaseTest;
use crate::engine::gate::Gates;
use crate::engine::live::Doing;
use crate::engine::open_cycle::{OpenCycle, is_fatal};
use crate::engine::{breaker, notify, remarks, work_refs};
use crate::error::describe;
use crate::evidence::view::MergeState;
use crate::git::names;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::About;
use crate::ledger::event::{Awaited, End, Event, Warner};
use crate::model::Verdict;
use crate::process::Stopped;
use crate::slot::{Logs, how_it_ended};

/// How often a host's base is fetched before its merge is left for a later run to see.
const MOST_FETCHES: u32 = 5;

pub(super) enum Sighting {
    OnTheBase,
    NotYet,
}

/// Looks for `commit` on the base. If its tree is not the one that passed, tests it at once.
pub(super) fn see_in_git(
    open: &mut OpenCycle,
    base: &BaseBranch,
    gates: &Gates,
    commit: &Oid,
) -> Result<Sighting> {
    let mut fetches = 0;
    // A host may answer a merge before every one of its servers has the new base.
    while base.fetch().map(|_| !base.history().contains(commit))? {
        fetches += 1;
        match &base.forge.hosted {
            Some(client) if fetches < MOST_FETCHES => open.stop.sleep(client.settings.poll)?,
            _ => return Ok(Sighting::NotYet),
        }
    }
    let by_trailer = base.history().delivery(&open.card, &[]);
    let is_undo = open.cycle.brief.undoes.is_some();
    if !is_undo && by_trailer.is_none_or(|delivery| delivery.commit != *commit) {
        base.forge.record_merge(&open.card, commit)?;
    }
    if open.cycle.work.as_ref().map(|work| &work.tree) != Some(&open.repo().tree_of(commit)?) {
        test_what_landed(open, gates, commit)?;
    }
    open.or_note("delete its branch on origin", pull::delete_branch(open, &base.forge))?;
    Ok(Sighting::OnTheBase)
}

/// Acts on what [`see_in_git`] found. The forge has merged, so no error may fail the cycle.
pub(super) fn conclude(
    open: &mut OpenCycle,
    base: &BaseBranch,
    commit: &Oid,
    sighting: Result<Sighting>,
) -> Result<()> {
    let reason = match sighting {
        Ok(Sighting::OnTheBase) => return end_as_merged(open, base, commit),
        Ok(Sighting::NotYet) => msg!(
            "the forge says that it merged as {}, and the base does not show that yet",
            commit.short()
        ),
        Err(error) if is_fatal(&error) || error.is::<Stopped>() => return open.absorb(Err(error)),
        Err(error) => msg!("it has merged, and Roll cannot finish: {}", describe(&error)),
    };
    open.wait(reason, Awaited::Forge)
}

fn end_as_merged(open: &mut OpenCycle, base: &BaseBranch, commit: &Oid) -> Result<()> {
    let runtime = open.runtime;
    let delivery = base.history().delivery(&open.card, std::slice::from_ref(commit));
    let revert = delivery.and_then(|delivery| delivery.revert);
    let undone = open.cycle.brief.undoes.clone();
    if undone.is_some() {
        open.or_note("mark its row Cut", remarks::mark_cut(&runtime.workspace, &open.card))?;
    } else if runtime.workspace.policy.write_status && revert.is_none() {
        let marked = backlog::set_status(runtime.workspace.root(), |row| {
            (row.id == open.card && row.status != Status::Done).then_some(Status::Done)
        });
        open.or_note("mark its row Done", marked.map(drop))?;
    }
    if open.cycle.published.is_some() && !open.cycle.is_published() {
        open.shelve_work()?;
        let kept = names::attempt(&open.card, &open.id);
        open.note(msg!(
            "its pull request was merged before its latest work, which is kept as {kept}"
        ))?;
    } else {
        work_refs::point_work(open.repo(), &open.cycle, None)?;
    }
    if open.cycle.gate.as_ref().is_some_and(|gate| gate.warm) {
        runtime.ledger.append(About::Loop, Event::ColdTestDue)?;
    }
    if undone.is_none() {
        fill_inbox(open)?;
        open.or_note("follow up your last words", follow_up_unread(open))?;
    }
    open.record(Event::Ended(End::Merged { commit: commit.clone() }))?;

    let page = open.draw(match revert.filter(|_| undone.is_none()) {
        Some(revert) => MergeState::Reverted { commit: commit.clone(), revert },
        None => MergeState::Merged { commit: commit.clone() },
    });
    let title = &open.cycle.brief.title;
    let details = json!({ "title": title, "commit": commit, "page": page.as_ref().ok() });
    open.or_note("draw the review page", page.map(drop))?;
    notify::send(runtime, "merged", Some(&open.card), details)
}

fn fill_inbox(open: &OpenCycle) -> Result<()> {
    // The inbox lists the newest first, and each list here has the most serious first.
    for warning in open.cycle.warnings.iter().rev() {
        open.warn(Warner::Builder, &Message::verbatim(warning))?;
    }
    let accepted = open.cycle.review.iter().filter(|review| review.verdict == Verdict::Accept);
    for finding in accepted.flat_map(|review| review.findings.iter().rev()) {
        open.warn(Warner::Reviewer, &Message::verbatim(finding))?;
    }
    Ok(())
}

/// The owner's words that the merged work was not built with become cards of their own.
fn follow_up_unread(open: &OpenCycle) -> Result<()> {
    let workspace = &open.runtime.workspace;
    let backlog = Backlog::load(workspace.root())?;
    let Some(row) = backlog.row(&open.card) else { return Ok(()) };
    // A person may have merged the pull request as it was before the last revision.
    let built_with = match open.cycle.published.is_some() && !open.cycle.is_published() {
        true => spec_when_published(open),
        false => &open.cycle.brief.spec,
    };
    let unread = remarks::find_unread(workspace, row, built_with);
    for remark in unread.map(|(_, unread)| unread).unwrap_or_default() {
        let card = remarks::follow_up(workspace, row, &remark.origin, &remark.text)?;
        open.note(msg!("it merged without your last words, so {card} follows it up"))?;
    }
    Ok(())
}

fn spec_when_published<'o>(open: &'o OpenCycle) -> &'o str {
    let events = open.entries().iter().rev().map(|entry| &entry.event);
    let mut before = events.skip_while(|event| !matches!(event, Event::Published(_)));
    let brief = before.find_map(|event| match event {
        Event::Started { brief, .. } | Event::Rebriefed { brief, .. } => Some(&**brief),
        Event::TakenOver(finished) => Some(&finished.brief),
        _ => None,
    });
    &brief.unwrap_or(&open.cycle.brief).spec
}

fn test_what_landed(open: &mut OpenCycle, gates: &Gates, commit: &Oid) -> Result<()> {
    let runtime = open.runtime;
    open.show(Doing::Gate, None, "the tree that landed");
    let _permit = gates.take_permit(open.stop)?;
    let logs = Logs { prefix: format!("{}landed-", open.logs().prefix), stop: open.stop };
    let test = BaseTest::new(&runtime.workspace, &runtime.slots, commit, &logs);
    let tested = test.run(gates.test_command())?;
    let what =
        msg!("{} merged as {}, which is not the tree that passed", open.card, commit.short());
    let Some(red) = tested.red else {
        return open.record(Event::Noted { text: msg!("{what}; the tests pass on it too") });
    };
    let (command, ending) = (&red.run.command, how_it_ended(&red.run));
    let reason =
        msg!("{what}, and there `{}` {}; its log is {}", command, ending, red.log.display());
    breaker::pause(runtime, reason)
}
