//! What stands between steps: the project's checks, and the owner's approval.

use anyhow::Result;

use super::Runs;
use crate::config::policy;
use crate::engine::base_test::BaseTest;
use crate::files;
use crate::forge::Base;
use crate::ids::{Oid, RunId, StepId};
use crate::lang::{Message, msg};
use crate::mission::run::RunEvent;
use crate::mission::run::decide::{self, RunRequest};
use crate::mission::run::moves::moved;
use crate::mission::{By, GateOutcome, Run, RunStep, StepContext, StepGate, StepState};
use crate::process::Stop;
use crate::slot::{Logs, Slots, how_it_ended};
use crate::text::{self, sha256};

impl Runs {
    /// Afterwards the step is active, or failed if one of its `before` gates halted it.
    pub fn begin(&self, id: &RunId, step: &StepId, by: By, tree: Option<Oid>) -> Result<Run> {
        let run = self.settle(id)?;
        let planned = run.step(step)?;
        decide::may_begin(&run, planned, by)?;
        let (notes, halt) =
            pass(&planned.before, &StepContext { runs: self, run: &run, step: planned })?;
        self.change(id, |run| {
            let mut events =
                decide::decide(run, RunRequest::Begin { step: step.clone(), by, tree })?;
            events.extend(notes);
            events.extend(halt.map(|reason| moved(step, StepState::Failed, reason)));
            self.start_child(run, run.step(step)?)?;
            Ok(events)
        })
    }

    /// Runs the commands `first` and then the project's tests on the base, in a confined slot.
    pub fn run_checks(
        &self,
        StepContext { run, step, .. }: &StepContext,
        first: &[String],
    ) -> Result<GateOutcome> {
        let workspace = &self.workspace;
        let Some(command) = workspace.policy.test.as_ref() else {
            let file = policy::FILE;
            return Ok(GateOutcome::Halt(msg!("there is no check to run: set `test` in {file}")));
        };
        let (tip, stop) = (Base::find(workspace)?.tip(&workspace.repo)?, Stop::on_signals()?);
        let prefix = format!("logs/missions/{}/{}-{}-", run.id, step.id, run.events);
        let logs = Logs { prefix, stop: &stop };
        let slots = Slots::open(workspace)?;
        let seen = BaseTest::new(workspace, &slots, &tip, &logs).after(first).run(command)?.seen;
        let (ran, log) = (&seen.run, workspace.log_path(&seen.run.log));
        if let Some(why) = seen.hidden_failure() {
            return Ok(GateOutcome::Halt(msg!("{why} on the base")));
        }
        if ran.passed() {
            return Ok(GateOutcome::Open(Some(serde_json::json!({"commit": tip, "run": ran}))));
        }
        let (command, ending) = (text::one_line(&ran.command), how_it_ended(ran));
        Ok(GateOutcome::Halt(msg!(
            "`{command}` {ending} on the base; its log is {}",
            log.display()
        )))
    }

    /// Binds the owner's approval to the waiting document as it is now.
    pub fn approve(&self, id: &RunId) -> Result<Run> {
        self.settle(id)?;
        self.change(id, |run| {
            let step = run.awaiting().ok_or_else(|| decide::nothing_to_approve(run))?;
            let mut text = String::new();
            for output in run.to_approve(step) {
                let approved = self.read_file(output.original())?;
                // The steps that follow read the stored copy, so it must be what was approved.
                files::replace(&self.workspace.root().join(&output.path), approved.as_bytes())?;
                text += &approved;
            }
            decide::decide(
                run,
                RunRequest::Approve { step: step.id.clone(), sha256: fingerprint(&text) },
            )
        })?;
        self.settle(id)
    }

    /// Whether the document, and its stored copy, are still what the owner approved.
    pub(super) fn stands(&self, run: &Run, step: &RunStep, approval: &str) -> Result<bool> {
        let (mut own, mut stored) = (String::new(), String::new());
        let load = |path: &str| {
            let file = files::load_text(&self.workspace.root().join(path), super::LARGEST_ARTIFACT);
            file.map(|file| file.map_or(String::new(), |file| file.text))
        };
        for output in run.to_approve(step) {
            own += &load(output.original())?;
            stored += &load(&output.path)?;
        }
        Ok(fingerprint(&own) == approval && fingerprint(&stored) == approval)
    }
}

/// Ticking a checkbox, or saving with other line ends, is no edit.
fn fingerprint(text: &str) -> String {
    let untick = |line: &str| {
        let rest = line.trim_start_matches(|c: char| " \t-*+.)".contains(c) || c.is_ascii_digit());
        match rest.strip_prefix("[x]").or(rest.strip_prefix("[X]")) {
            Some(after) => format!("{}[ ]{after}\n", &line[..line.len() - rest.len()]),
            None => format!("{line}\n"),
        }
    };
    sha256(text.lines().map(untick).collect::<String>().as_bytes())
}

/// The notes of the gates that opened, and the reason if one did not.
pub fn pass(gates: &[StepGate], context: &StepContext) -> Result<(Vec<RunEvent>, Option<Message>)> {
    let mut notes = Vec::new();
    for gate in gates {
        match gate.pass(context)? {
            GateOutcome::Halt(reason) => return Ok((notes, Some(reason))),
            GateOutcome::Open(found) => notes.extend(found.map(|value| RunEvent::Noted {
                step: Some(context.step.id.clone()),
                key: gate.to_string(),
                value,
            })),
        }
    }
    Ok((notes, None))
}

#[cfg(test)]
mod tests {
    use super::fingerprint;

    #[test]
    fn ticking_a_box_is_no_edit_and_a_changed_word_is() {
        let plan = fingerprint("# Plan\n- [ ] one\n  2. [ ] two [x]\n");
        assert_eq!(plan, fingerprint("# Plan\r\n- [x] one\r\n  2. [X] two [x]\r\n"));
        assert_ne!(plan, fingerprint("# Plan\n- [ ] one\n  2. [ ] two [ ]\n"));
    }
}
