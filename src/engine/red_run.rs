//! A command that failed in a slot, described for an owner who has not read its log.

use std::path::PathBuf;

use anyhow::Result;

use crate::lang::{Message, msg};
use crate::model::{Cause, CommandRun, Failure};
use crate::slot::{Slot, how_it_ended};
use crate::workspace::Workspace;
use crate::{process, text};

pub struct RedRun {
    pub run: CommandRun,
    pub log: PathBuf,
    /// The last line that it printed, if it printed any.
    pub last_line: Option<String>,
    /// What the sandbox refused it, if that is the likely cause.
    pub denial: Option<Message>,
    /// The command, the part of its log that matters, and how it ended.
    pub account: String,
}

impl RedRun {
    pub(super) fn load(workspace: &Workspace, slot: &Slot, run: &CommandRun) -> Result<Self> {
        let log = workspace.log_path(&run.log);
        let end = text::plain(&String::from_utf8_lossy(&process::load_excerpt(&log, 4096)?));
        let last_line = end.lines().map(str::trim).rfind(|line| !line.is_empty());
        Ok(Self {
            run: run.clone(),
            last_line: last_line.map(str::to_owned),
            denial: slot.denial_in(run)?,
            account: slot.account_of(run)?,
            log,
        })
    }

    /// A failure of the owner's set-up, whose reason starts with `what`.
    pub(super) fn failure(&self, what: impl Into<Message>) -> Failure {
        let command = text::clip(&text::one_line(&self.run.command), 80);
        let mut reason = msg!("{}: `{}` {}", what.into(), command, how_it_ended(&self.run));
        if let Some(last) = &self.last_line {
            reason =
                msg!("{reason} ({}); its log is {}", text::clip(last, 160), self.log.display());
        }
        let reason = Message::join([reason].into_iter().chain(self.denial.clone()), "; ");
        Failure { cause: Cause::Env, reason }
    }
}

/// The failure of a run that no change to a card would mend.
pub(super) fn broken(
    workspace: &Workspace,
    slot: &Slot,
    what: impl Into<Message>,
    run: &CommandRun,
) -> Result<Failure> {
    Ok(RedRun::load(workspace, slot, run)?.failure(what))
}
