//! What lands only with the owner's approval.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;

use crate::config::agents::Roster;
use crate::engine::gate;
use crate::engine::open_cycle::OpenCycle;
use crate::engine::runtime::Runtime;
use crate::lang::{Message, msg};

use crate::ids::Oid;
use crate::ledger::event::Work;
use crate::model::Proof;
use crate::text;

/// Why the owner has to approve `work`, unless they need not or already have.
pub(super) fn why_needed(
    open: &OpenCycle,
    roster: &Roster,
    work: &Work,
) -> Result<Option<Message>> {
    let cycle = &open.cycle;
    if cycle.approved {
        return Ok(None);
    }
    if let Some(secret) = gate::why_held_for_secret(open, work)? {
        return Ok(Some(secret));
    }
    let protected = find_protected(open.runtime, roster, &cycle.base, &work.tree)?;
    if !protected.is_empty() {
        let paths = protected.join(", ");
        return Ok(Some(msg!("it changes protected paths: {}", text::clip(&paths, 300))));
    }
    if let Some(why) = cycle.gate.iter().flat_map(|gate| &gate.held).next() {
        return Ok(Some(why.clone()));
    }
    if cycle.brief.manual_merge {
        return Ok(Some(msg!("it is tagged manual-merge")));
    }
    let mut criteria = cycle.gate.iter().flat_map(|gate| &gate.criteria);
    let unagreed = criteria.find(|it| it.proof == Proof::Unverified && cycle.review.is_none());
    Ok(unagreed.map(|it| msg!("{} is unverified, and no reviewer has agreed to that", it.id)))
}

/// The changed paths that `protect` names, or that would run by themselves on this machine.
fn find_protected(
    runtime: &Runtime,
    roster: &Roster,
    base: &Oid,
    tree: &Oid,
) -> Result<Vec<String>> {
    let (hooks, scripts) = (runtime.slots.tracked_hooks(), find_scripts(runtime, roster, base)?);
    let is_protected = |path: &PathBuf| {
        runtime.workspace.policy.protects(path)
            || scripts.contains(path)
            || hooks.iter().any(|hook| path.starts_with(hook))
    };
    let paths = runtime.workspace.repo.changes(base, tree)?.into_iter().map(|change| change.path);
    Ok(paths.filter(is_protected).map(|path| text::one_line(&path.to_string_lossy())).collect())
}

/// The scripts of the owner's git filters, their agents and `notify`.
fn find_scripts(runtime: &Runtime, roster: &Roster, base: &Oid) -> Result<BTreeSet<PathBuf>> {
    let (repo, policy) = (&runtime.workspace.repo, &runtime.workspace.policy);
    let mut paths = BTreeSet::new();
    let drivers = repo.load_settings()?.commands();
    for command in drivers.chain(policy.notify.as_deref()) {
        let words: Vec<String> = text::command_words(command).map(str::to_owned).collect();
        paths.extend(repo.find_scripts(base, &words)?);
    }
    for agent in roster.declared() {
        paths.extend(repo.find_scripts(base, &[agent.command.as_slice(), &agent.args].concat())?);
    }
    Ok(paths)
}
