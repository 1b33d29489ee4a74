//! The files that say why a cycle went as it did.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::cycle::Detail;
use crate::lang::t;
use crate::ledger::event::{End, Event, GateResult};
use crate::model::{CommandRun, Gate, Proof};
use crate::workspace::Workspace;
use crate::{files, process, text};

/// How much of each file is shown. Its path leads to the rest.
const EXCERPT: u64 = 64 * 1024;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LogKind {
    Prompt,
    Output,
    Failing,
}

#[derive(Serialize)]
pub struct CycleLog {
    pub kind: LogKind,
    pub title: String,
    /// `None` for what the forge said, which the ledger holds.
    pub path: Option<PathBuf>,
    /// Free of control characters. `None` when there is no such file.
    pub text: Option<String>,
}

/// Each role's last prompt and output, and then what failed last. With `every`, all of them.
pub fn load(workspace: &Workspace, detail: &Detail, every: bool) -> Result<Vec<CycleLog>> {
    let (entries, mut logs) = (&detail.entries, Vec::new());
    let file = |kind, title: String, path: PathBuf| -> Result<CycleLog> {
        let is_there = files::if_present(std::fs::metadata(&path))?.is_some();
        let bytes = is_there.then(|| process::load_excerpt(&path, EXCERPT)).transpose()?;
        let text = bytes.map(|bytes| text::plain(&String::from_utf8_lossy(&bytes)));
        Ok(CycleLog { kind, title, path: Some(path), text })
    };
    for (at, entry) in entries.iter().enumerate() {
        let is_followed_by = |is_like: &dyn Fn(&Event) -> bool| {
            !every && entries[at + 1..].iter().any(|later| is_like(&later.event))
        };
        let is_overtaken = || is_followed_by(&|later| matches!(later, Event::Gated { .. }));
        match &entry.event {
            Event::Asking(ask)
                if !is_followed_by(
                    &|later| matches!(later, Event::Asking(other) if other.role == ask.role),
                ) =>
            {
                let who = t!("the {}, {}", ask.role.holder(), ask.agent);
                let output = workspace.log_path(&ask.log);
                logs.push(file(
                    LogKind::Prompt,
                    t!("Prompt to {who}"),
                    workspace.log_path(&ask.prompt),
                )?);
                logs.push(file(LogKind::Output, t!("Output of {who}"), output.clone())?);
                let errors =
                    file(LogKind::Output, t!("Errors of {who}"), process::errors_of(&output))?;
                logs.extend(Some(errors).filter(|errors| errors.text.is_some()));
            }
            Event::Gated { gate, result } if *result != GateResult::Passed && !is_overtaken() => {
                for run in red_runs(gate) {
                    let title = t!("Failing: {}", text::one_line(&run.command));
                    logs.push(file(LogKind::Failing, title, workspace.log_path(&run.log))?);
                }
            }
            Event::SentBack(feedback) if !is_overtaken() => {
                let title = t!("Sent back: {}", feedback.summary.edit(text::one_line));
                logs.push(CycleLog {
                    kind: LogKind::Failing,
                    title,
                    path: None,
                    text: Some(text::plain(&feedback.detail)),
                });
            }
            // A `setup` that fails has no event of its own, and the reason names its log.
            Event::Ended(End::Failed(failure)) => {
                let folder = workspace.state_dir().join("logs").join(&detail.cycle.id);
                for found in files::list(&folder)? {
                    let path = found.path();
                    let is_new = logs.iter().all(|log| log.path.as_ref() != Some(&path));
                    if is_new && failure.reason.contains(&*path.to_string_lossy()) {
                        logs.push(file(LogKind::Failing, t!("Failing"), path)?);
                    }
                }
            }
            _ => {}
        }
    }
    Ok(logs)
}

fn red_runs(gate: &Gate) -> impl Iterator<Item = &CommandRun> {
    let checks = gate.criteria.iter().filter(|checked| checked.proof == Proof::Failed);
    let stages = gate.hook.iter().chain(&gate.test).filter(|run| !run.passed());
    stages.chain(checks.filter_map(|checked| checked.after.as_ref()))
}
