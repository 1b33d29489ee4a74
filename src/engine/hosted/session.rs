//! A manual session: Roll saves the files of the owner's own agent, gates them and records its answers.
//!
//! The base stays where it was, so nothing is ever merged under the host's hands.

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{HOST, next_step};
use crate::engine::cycle::{Cycle, Step};
use crate::engine::gate::{Gated, Gates};
use crate::engine::open_cycle::OpenCycle;
use crate::engine::runtime::Runtime;
use crate::engine::{Engine, cycles};
use crate::error::refuse;
use crate::files;
use crate::git::NewFiles;
use crate::ids::{CardId, CycleId, Oid, Role};
use crate::lang::{Message, msg};
use crate::ledger::event::{Answer, Awaited, Event, GateResult, HandBack};
use crate::model::{Billing, Call, Gate};
use crate::slot::{Logs, Slot};

/// A hosted cycle with its slot, which no other command has meanwhile.
pub struct ManualSession<'a> {
    open: OpenCycle<'a>,
    gates: &'a Gates,
    slot: &'a mut Slot,
}

impl Engine {
    pub fn in_session<T>(
        &self,
        id: &CycleId,
        work: impl FnOnce(&mut ManualSession) -> Result<T>,
    ) -> Result<T> {
        let runtime = &*self.runtime;
        let Cycle { brief, base, .. } = cycles::load_cycle(&runtime.ledger, id)?.0;
        runtime.slots.with_hosts(&brief.id, &base, |slot| {
            let open = OpenCycle::load(runtime, id.clone(), &runtime.stop)?;
            // A slot that was removed starts again from the saved work.
            if !slot.holds_work_of(&brief.id) {
                let start = open.cycle.work.as_ref().map_or(&base, |work| &work.commit);
                prepare_slot(runtime, slot, id, &brief.id, start, &base)?;
            }
            work(&mut ManualSession { open, gates: &self.gates, slot })
        })
    }
}

/// Fills a host's slot with the files of `start`, ready to work in.
pub(super) fn prepare_slot(
    runtime: &Runtime,
    slot: &mut Slot,
    id: &CycleId,
    card: &CardId,
    start: &Oid,
    base: &Oid,
) -> Result<()> {
    slot.check_out(start, base)?;
    let logs = Logs { prefix: format!("logs/{id}/00-"), stop: &runtime.stop };
    if let Some(run) = slot.set_up(&logs, "setup.log")?.filter(|_| start == base) {
        let message = msg!("`setup` fails:\n{account}", account = slot.account_of(&run)?);
        return Err(refuse(message, "correct `setup` in .roll/policy.yaml"));
    }
    slot.begin_work(card, base)
}

impl ManualSession<'_> {
    pub fn cycle(&self) -> &Cycle {
        &self.open.cycle
    }

    /// The slot's files as they are now.
    pub fn look(&mut self) -> Result<Oid> {
        Ok(self.slot.snapshot(&self.open.cycle.base, NewFiles::All)?.tree)
    }

    /// Makes the slot's files the cycle's work, on its ref and its branch. Returns what it left out.
    pub fn save(&mut self) -> Result<Vec<Message>> {
        let snapshot = self.slot.snapshot(&self.open.cycle.base, NewFiles::All)?;
        let set_aside = snapshot.set_aside.clone();
        self.open.save(snapshot).map(|()| set_aside)
    }

    /// Records a hand-back as a call of unknown cost. `asked` and `said` are kept as its logs.
    pub fn hear(&mut self, role: Role, [asked, said]: [&str; 2], answer: Answer) -> Result<()> {
        let (runtime, logs) = (self.open.runtime, self.open.logs());
        let [prompt, log] =
            ["-prompt.md", ".log"].map(|end| logs.name(&format!("{}{end}", role.key())));
        for (name, text) in [(&prompt, asked), (&log, said)] {
            let masked = runtime.mask(text);
            files::replace(&runtime.workspace.log_path(name), masked.as_bytes())?;
        }
        let now = Timestamp::now();
        let started =
            self.open.entries().iter().rfind(|it| !matches!(it.event, Event::Saved { .. }));
        let started = started.map_or(now, |entry| entry.at.min(now));
        let call = Call {
            role,
            agent: HOST.to_owned(),
            adapter: HOST.to_owned(),
            model: None,
            started,
            millis: now.duration_since(started).as_millis() as u64,
            tokens: None,
            cost: None,
            estimate_usd: None,
            billing: Billing::Metered,
            plan: Vec::new(),
            session: None,
            prompt,
            log,
            lenses: Vec::new(),
            step_call: None,
        };
        self.open.record(Event::Answered { call: Box::new(call), answer })
    }

    pub fn mask(&self, text: &str) -> String {
        self.open.runtime.mask(text)
    }

    /// Runs the gate as if `hand_back` had been handed in. The result is not recorded.
    pub fn dry_run_gate(&mut self, hand_back: Option<HandBack>) -> Result<(Gate, GateResult)> {
        for check in hand_back.into_iter().flat_map(|hand_back| hand_back.checks) {
            self.open.cycle.proposed_checks.retain(|old| old.ac != check.ac);
            self.open.cycle.proposed_checks.push(check);
        }
        self.run_gate()
    }

    /// Runs the gate if one is due. One that is red on the base too is not held against the work.
    pub fn gate(&mut self) -> Result<Option<(Gate, GateResult)>> {
        let Step::Gate(_) = self.next_step() else { return Ok(None) };
        let (gate, result) = self.run_gate()?;
        if !matches!(result, GateResult::Broken(_)) {
            self.open
                .record(Event::Gated { gate: Box::new(gate.clone()), result: result.clone() })?;
        }
        Ok(Some((gate, result)))
    }

    fn run_gate(&mut self) -> Result<(Gate, GateResult)> {
        let work = self.open.cycle.work.clone().context("a gate needs work")?;
        let open = &mut self.open;
        let Gated { gate, result, rewritten } =
            self.gates.run(open, &open.cycle.base, &work, &open.logs())?;
        if let Some(snapshot) = rewritten {
            open.save(snapshot)?;
        }
        // The pre-commit hook rewrote files. The host gets them, unless it has edited on.
        if gate.tree != work.tree && self.look()? == work.tree {
            self.slot.check_out(&gate.tree, &self.open.cycle.base)?;
        }
        Ok((gate, result))
    }

    fn next_step(&self) -> Step {
        next_step(&self.open.runtime.workspace, &self.open.cycle, false)
    }

    /// Ends the cycle, as the loop would, if it is rejected, blocked or out of revisions.
    pub fn end_if_failed(&mut self) -> Result<()> {
        let Step::Fail { failure, block } = self.next_step() else { return Ok(()) };
        self.open.fail(failure, block)?;
        self.slot.end_work()
    }

    /// Says what the cycle waits for. Unless that is its host, the slot is given up.
    pub fn wait(&mut self, reason: Message, on: Awaited) -> Result<()> {
        self.open.wait(reason, on)?;
        if on == Awaited::Host { Ok(()) } else { self.slot.end_work() }
    }

    /// Ends the cycle with its work kept, and without using up an attempt.
    pub fn give_up(&mut self, reason: impl Into<Message>) -> Result<()> {
        self.save()?;
        let Runtime { workspace, ledger, .. } = self.open.runtime;
        cycles::drop_cycle(workspace, ledger, &self.open.id, reason)?;
        self.slot.end_work()
    }
}
