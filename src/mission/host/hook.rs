//! What Claude Code's hooks are told, and what Roll remembers of a session between them.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::delta::Delegation;
use super::guard::Guard;
use crate::files;
use crate::ledger::{self, Ledger};
use crate::mission::kinds::band;
use crate::mission::route::asks_for_change;
use crate::mission::{By, Run, RunState, Runs};
use crate::role::envelope::Envelope;
use crate::workspace::{Workspace, digest};

const SCHEMA: u32 = 1;
const KEEP_SESSIONS: Duration = Duration::from_hours(7 * 24);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hook {
    SessionStart,
    UserPromptSubmit,
    PreToolUse,
    SubagentStart,
    Stop,
}

impl Hook {
    pub const ALL: [Self; 5] = [
        Self::SessionStart,
        Self::UserPromptSubmit,
        Self::PreToolUse,
        Self::SubagentStart,
        Self::Stop,
    ];

    /// Claude Code's name for it, and the word after `roll mission hook`.
    pub fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::SessionStart => ("SessionStart", "session-start"),
            Self::UserPromptSubmit => ("UserPromptSubmit", "user-prompt-submit"),
            Self::PreToolUse => ("PreToolUse", "pre-tool-use"),
            Self::SubagentStart => ("SubagentStart", "subagent-start"),
            Self::Stop => ("Stop", "stop"),
        }
    }

    /// Takes either name, in any case.
    pub fn named(typed: &str) -> Option<Self> {
        let typed = typed.replace(['-', '_'], "");
        Self::ALL.into_iter().find(|hook| hook.names().0.eq_ignore_ascii_case(&typed))
    }

    /// The reply that passes `advice` on, and blocks nothing.
    pub fn advise(self, advice: &str) -> Value {
        match self {
            // Context at this point would set the model to work again.
            Self::Stop => json!({"systemMessage": advice}),
            _ => {
                json!({"hookSpecificOutput": {"hookEventName": self.names().0, "additionalContext": advice}})
            }
        }
    }
}

/// The reply that stops a tool call.
pub fn deny(why: &str) -> Value {
    decide("deny", why)
}

/// The reply that has the owner confirm a tool call, whatever they have allowed before.
pub fn ask(why: &str) -> Value {
    decide("ask", why)
}

fn decide(decision: &str, why: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": Hook::PreToolUse.names().0,
        "permissionDecision": decision,
        "permissionDecisionReason": why,
    }})
}

/// Whether a prompt asks for work that is worth routing.
pub fn is_substantial(prompt: &str) -> bool {
    // A Chinese character says about as much as the three letters that it takes to store.
    prompt.trim().len() > 50 && asks_for_change(prompt)
}

/// The step that the owner's own session is on.
pub struct ActiveStep {
    pub guard: Guard,
    /// What the step is, and its role's contract.
    pub briefing: String,
    /// How the owner lifts the guards.
    pub way_out: String,
}

impl ActiveStep {
    /// `None` outside a run. `place` picks among delegations, by the slot that holds it. A step
    /// whose envelope cannot be read gets none, so that the guards stay shut.
    pub fn find(workspace: &Arc<Workspace>, place: &Path) -> Result<Option<Self>> {
        if !has_ledger(workspace) {
            return Ok(None);
        }
        let runs = &Runs::open(workspace)?;
        let mut delegations = Delegation::at_work(runs)?;
        let own = delegations.iter().position(|it| {
            place.starts_with(it.slot(workspace)) || place.starts_with(runs.folder(&it.record.id))
        });
        match own {
            Some(own) => Ok(Self::of_delegation(runs, &delegations[own])),
            None => {
                Ok(Self::of_run(runs)?.or_else(|| Self::of_delegation(runs, &delegations.pop()?)))
            }
        }
    }

    /// A run under `go` guards its own agents, and leaves the owner's session alone.
    fn of_run(runs: &Runs) -> Result<Option<Self>> {
        let Some(run) = runs.current()?.filter(|run| run.state() == RunState::Running) else {
            return Ok(None);
        };
        let step = run.active().find(|step| step.part.is_none()).or(run.awaiting());
        let Some(step) = step.filter(|step| step.by == Some(By::Hand)) else { return Ok(None) };
        let (id, name, role) = (&run.id, &step.id, &step.role);
        let (envelope, briefing) = match step.awaits_approval() {
            true => (None, format!("The run {id} waits for the owner's approval.")),
            false => {
                let terms = runs.contract(step).map(|contract| contract.prose());
                let terms =
                    terms.unwrap_or_else(|error| format!("Its contract cannot be read: {error}"));
                let briefing = format!(
                    "The run {id} is at `{name}`, under the contract of `{role}`.\n\n{terms}"
                );
                (band::envelope_of(runs, &run, step).ok(), briefing)
            }
        };
        let folder = runs.folder(id);
        let way_out = format!(
            "Artifacts may be written in {folder}. The owner lifts the guards with `roll mission pause`.",
            folder = folder.display()
        );
        let guard = Guard { envelope, root: runs.workspace.root().to_owned(), open: vec![folder] };
        Ok(Some(Self { guard, briefing, way_out }))
    }

    fn of_delegation(runs: &Runs, delegation: &Delegation) -> Option<Self> {
        let (id, stage) = (&delegation.record.id, delegation.stage()?);
        let envelope = delegation.envelope(&runs.workspace, stage).ok();
        let briefing = format!(
            "{story} is with its {stage}. `roll delta status --delegation {id}` prints the prompt.\n\n{limits}",
            story = delegation.record.story,
            stage = stage.name(),
            limits = envelope.iter().map(Envelope::prose).collect::<String>(),
        );
        let way_out = format!(
            "The owner lifts the guards with `roll delta conclude --delegation {id} --delivery-disposition owner_hold`."
        );
        let guard =
            Guard { envelope, root: delegation.slot(&runs.workspace), open: vec![runs.folder(id)] };
        Some(Self { guard, briefing, way_out })
    }
}

/// A hook only looks, so it makes none.
fn has_ledger(workspace: &Workspace) -> bool {
    workspace.state_dir().join(ledger::FILE).exists()
}

/// It holds no text of any prompt.
#[derive(Serialize, Deserialize)]
pub struct HookSession {
    schema: u32,
    started: Timestamp,
    pub substantial_prompts: u32,
    /// How often each tool was called.
    pub tools: BTreeMap<String, u32>,
    /// The count of substantial prompts at which a tool call last brought a reminder.
    pub reminded_at: u32,
    #[serde(skip)]
    path: PathBuf,
}

impl HookSession {
    fn new(workspace: &Workspace, id: &str) -> Self {
        let path = workspace.state_dir().join("sessions").join(digest(id.as_bytes()));
        // The ledger's times are whole milliseconds.
        let now = Timestamp::now();
        let started = Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now);
        Self {
            schema: SCHEMA,
            started,
            substantial_prompts: 0,
            tools: BTreeMap::new(),
            reminded_at: 0,
            path,
        }
    }

    /// Starts the session afresh, and forgets those that ended long ago.
    pub fn reset(workspace: &Workspace, id: &str) -> Result<()> {
        let session = Self::new(workspace, id);
        session.save()?;
        for entry in fs::read_dir(session.path.parent().unwrap_or(Path::new(".")))? {
            let entry = entry?;
            let Some(found) = files::if_present(entry.metadata())? else { continue };
            if found.modified()?.elapsed().is_ok_and(|age| age > KEEP_SESSIONS) {
                files::remove(&entry.path())?;
            }
        }
        Ok(())
    }

    /// One that is unknown or unreadable starts now, since only reminders depend on it.
    pub fn load(workspace: &Workspace, id: &str) -> Result<Self> {
        let new = Self::new(workspace, id);
        Ok(
            match files::if_present(fs::read(&new.path))?
                .map(|saved| serde_json::from_slice(&saved))
            {
                Some(Ok(saved @ Self { schema: SCHEMA, .. })) => Self { path: new.path, ..saved },
                _ => new,
            },
        )
    }

    /// Whether it has had two substantial prompts, and neither a route card nor a run.
    pub fn lacks_route(&self, workspace: &Arc<Workspace>) -> Result<bool> {
        self.lacks(workspace, |runs| {
            Ok(self.has_seen(&runs.ledger, "routed")?
                || self.has_seen(&runs.ledger, "delegated")?
                || runs.all()?.iter().any(|run| run.updated >= self.started))
        })
    }

    /// Whether it has had two substantial prompts, and no step or stage has been handed in.
    pub fn lacks_outcome(&self, workspace: &Arc<Workspace>) -> Result<bool> {
        let has_outcome = |run: &Run| {
            run.updated >= self.started
                && run.steps.iter().any(|step| step.rounds > 0 || step.state.is_stuck())
        };
        self.lacks(workspace, |runs| {
            Ok(self.has_seen(&runs.ledger, "answered")? || runs.all()?.iter().any(has_outcome))
        })
    }

    /// A short session lacks nothing, and a project with no ledger has nothing to find.
    fn lacks(
        &self,
        workspace: &Arc<Workspace>,
        is_found: impl FnOnce(&Runs) -> Result<bool>,
    ) -> Result<bool> {
        if self.substantial_prompts < 2 {
            return Ok(false);
        }
        Ok(!has_ledger(workspace) || !is_found(&Runs::open(workspace)?)?)
    }

    fn has_seen(&self, ledger: &Ledger, event: &str) -> Result<bool> {
        Ok(ledger.latest(event, 1)?.iter().any(|entry| entry.at >= self.started))
    }

    pub fn save(&self) -> Result<()> {
        files::replace(&self.path, &serde_json::to_vec(self)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_substantial_prompt_is_long_and_asks_for_work() {
        let prompts = [
            "Please FIX the retry logic, so that a timeout is not counted twice",
            "请修复重试逻辑,不要把一次超时重复计算成两次失败",
            "fix the typo",
            "What does the prefix in an address mean, and where is it explained?",
        ];
        assert_eq!(prompts.map(is_substantial), [true, true, false, false]);
    }
}
