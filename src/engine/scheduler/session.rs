//! What surrounds the work of every run: its first and last events, recovery, and tidying up.

use anyhow::Result;
use serde_json::json;

use crate::engine::runtime::Options;
use crate::engine::{Engine, base_test, breaker, garbage, landing, notify, recovery};
use crate::error::describe;
use crate::lang::{Message, msg};
use crate::ledger::event::{Event, RunSummary};
use crate::ledger::{About, Seq};
use crate::process::Awake;
use crate::text;

/// `work` is given the place of the run's first event, and fills in the summary.
pub(super) fn run(
    engine: &Engine,
    work: impl FnOnce(Seq, &mut RunSummary) -> Result<()>,
) -> Result<RunSummary> {
    let (runtime, _awake) = (&*engine.runtime, Awake::keep());
    let (pid, jobs, bounds) = (std::process::id(), runtime.most_jobs(), describe_bounds(engine)?);
    let started = runtime.ledger.append(About::Loop, Event::RunStarted { pid, jobs, bounds })?;
    let mut summary = RunSummary::default();
    let result = open(engine)
        .and_then(|()| work(started.seq, &mut summary))
        .and_then(|()| close(engine, &mut summary));
    if let Err(error) = &result {
        (summary.has_fault, summary.cut_short) = (true, Some(describe(error)));
    }
    let unmerged: Vec<_> = summary.unmerged.iter().map(|(card, _)| card).collect();
    let details =
        json!({ "merged": summary.merged, "unmerged": unmerged, "reason": summary.cut_short });
    let told = notify::send(runtime, "finished", None, details);
    let ended = runtime.ledger.append(About::Loop, Event::RunEnded(summary.clone()));
    result.and(told).and(ended).map(|_| summary)
}

fn open(engine: &Engine) -> Result<()> {
    recovery::recover(&engine.runtime, &engine.agents)?;
    breaker::check_failures(&engine.runtime)?;
    breaker::check_tampering(&engine.runtime).map(drop)
}

pub(super) fn test_cold_if_due(engine: &Engine, summary: &mut RunSummary) -> Result<()> {
    let (runtime, test) = (&*engine.runtime, &engine.rules.test);
    if !test.is_empty() && runtime.ledger.is_cold_test_due()? {
        base_test::test_cold(runtime, &engine.base.read()?, test, summary)?;
    }
    Ok(())
}

fn close(engine: &Engine, summary: &mut RunSummary) -> Result<()> {
    let runtime = &*engine.runtime;
    if let Some(client) = &engine.base.forge.hosted {
        let closed = landing::close_dropped(&runtime.workspace, &runtime.ledger, client);
        runtime.or_note(About::Loop, "close a dropped card's pull request", closed)?;
    }
    test_cold_if_due(engine, summary)?;
    let swept = garbage::sweep(&runtime.workspace, &runtime.ledger).map(drop);
    runtime.or_note(About::Loop, "remove old logs", swept)
}

fn describe_bounds(engine: &Engine) -> Result<Vec<Message>> {
    let mut bounds = engine.agents.describe_budget()?;
    if bounds.is_empty() {
        bounds.push(msg!("no budget (`limits.budget_usd`)"));
    }
    let Options { max_cycles, duration, .. } = engine.runtime.options;
    bounds.extend(max_cycles.map(|most| text::count(most as usize, "cycle")));
    bounds.extend(duration.map(text::duration).map(Message::verbatim));
    let attempts = engine.runtime.workspace.policy.limits.attempts as usize;
    bounds.push(msg!("{} for each card", text::count(attempts, "attempt")));
    Ok(bounds)
}
