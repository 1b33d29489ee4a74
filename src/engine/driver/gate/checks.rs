//! The gate's run of each criterion's check.

use super::{Driver, Stage};
use crate::config::policy::Require;
use crate::engine::live::Doing;
use crate::evidence::check;
use crate::evidence::inspect::{self, TestFiles};
use crate::ledger::event::{GateResult, Setback};
use crate::ledger::record::{Checked, Gate, Proof, Weakening};
use crate::slot::{Logs, Slot};
use crate::text;

impl Driver<'_> {
    pub(super) fn checks(&mut self, slot: &mut Slot, logs: &Logs, gate: &mut Gate) -> Stage {
        self.show(Doing::Gate, None, "the checks");
        let (workspace, cycle) = (&self.engine.workspace, &self.cycle);
        gate.criteria =
            check::on_commit(workspace, slot, logs, &cycle.brief.criteria, &cycle.offers)?;
        let changes = workspace.repo.changes(&cycle.base, &gate.tree)?;
        check::on_base(workspace, slot, logs, &cycle.base, &changes, &mut gate.criteria)?;

        let owners =
            cycle.brief.criteria.iter().filter_map(|criterion| criterion.verify.as_deref());
        let commands =
            owners.chain([self.engine.rules.test.as_str()]).collect::<Vec<_>>().join(" ; ");
        let tests = TestFiles::new(workspace.policy.evidence.test_files.as_deref())?;
        gate.weakened = inspect::weakenings(&self.diff()?, &tests, &commands);
        let hooks = changes.iter().filter(|change| {
            self.engine.slots.hooks_path().is_some_and(|hooks| change.path.starts_with(hooks))
        });
        gate.weakened.extend(hooks.map(|change| Weakening {
            path: change.path.display().to_string(),
            what: "changes a git hook".to_owned(),
        }));

        let require = workspace.policy.evidence.require;
        let (mut summaries, mut details) = (Vec::new(), Vec::new());
        for checked in gate.criteria.iter().filter(|checked| !checked.proof.meets(require)) {
            let shortfall = shortfall(checked, require);
            let shown =
                if checked.proof == Proof::Failed { &checked.after } else { &checked.before };
            let account =
                shown.as_ref().map(|run| slot.account_of(run)).transpose()?.unwrap_or_default();
            let text = cycle
                .brief
                .criteria
                .iter()
                .find(|criterion| criterion.id == checked.id)
                .map_or("", |criterion| &criterion.text);
            details.push(format!("{shortfall}.\nThe criterion: {text}\n{account}"));
            summaries.push(shortfall);
        }
        let setback = || {
            Setback::new(
                text::clip(&summaries.join("; "), 300),
                text::head_and_tail(&details.join("\n\n"), 48 * 1024),
            )
        };
        Ok((!summaries.is_empty()).then(|| GateResult::Red(setback())))
    }
}

fn shortfall(checked: &Checked, require: Require) -> String {
    let id = &checked.id;
    match (checked.proof, &checked.note) {
        (Proof::Failed, Some(note)) => format!("{id}'s check fails: {note}"),
        (Proof::Failed, None) => format!("{id}'s check fails"),
        (Proof::Claimed, _) if require == Require::Passes => {
            format!("{id} has no check, and no reason why it cannot have one")
        }
        (Proof::Claimed | Proof::Unverified, _) => {
            format!("{id} has no check, and this project requires proof")
        }
        (Proof::Passes | Proof::Proven, Some(note)) => format!("{id} is not proven: {note}"),
        (Proof::Passes | Proof::Proven, None) => {
            format!("{id}'s check passes without the change too, and this project requires proof")
        }
    }
}
