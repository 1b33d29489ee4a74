//! Runs recorded checks again, as the gate ran them.

use std::collections::HashMap;

use anyhow::Result;

use super::check::find_empty_run;
use super::manifest::Manifest;
use crate::ids::Oid;
use crate::ledger::record::{Criterion, Run};
use crate::slot::{Logs, Slot, how_it_ended};
use crate::workspace::Workspace;

#[derive(Clone, Debug)]
pub enum Rerun {
    Passed(Run),
    /// Holds the run to blame, which is `setup`'s if that failed, and why.
    Failed(Run, String),
    /// No check was recorded. Holds the reason that was given.
    Unchecked(Option<String>),
}

/// Runs each command once on a commit, however many criteria share it.
pub struct Verifier<'a> {
    workspace: &'a Workspace,
    slot: &'a mut Slot,
    logs: Logs<'a>,
    /// The commit in the slot, and the run of `setup` if that failed there.
    held: Option<(Oid, Option<Run>)>,
    known: HashMap<String, Rerun>,
}

impl<'a> Verifier<'a> {
    pub fn new(workspace: &'a Workspace, slot: &'a mut Slot, logs: Logs<'a>) -> Self {
        Self { workspace, slot, logs, held: None, known: HashMap::new() }
    }

    pub fn rerun<'m>(
        &mut self,
        manifest: &'m Manifest,
        commit: &Oid,
    ) -> Result<Vec<(&'m Criterion, Rerun)>> {
        let mut all = Vec::new();
        for criterion in &manifest.card.criteria {
            let mut checked = manifest.gate.iter().flat_map(|gate| &gate.criteria);
            let checked = checked.find(|checked| checked.id == criterion.id);
            let recorded = checked.and_then(|checked| Some(&checked.after.as_ref()?.command));
            let rerun = match recorded.or(criterion.verify.as_ref()) {
                Some(command) => {
                    // A fetched manifest's names are not trusted in a path.
                    let log = format!("{}-{}.log", manifest.card.id, all.len() + 1);
                    self.run(command, commit, &log)?
                }
                None => Rerun::Unchecked(checked.and_then(|checked| checked.note.clone())),
            };
            all.push((criterion, rerun));
        }
        Ok(all)
    }

    fn run(&mut self, command: &str, commit: &Oid, log: &str) -> Result<Rerun> {
        if self.held.as_ref().is_none_or(|(held, _)| held != commit) {
            self.known.clear();
            self.slot.check_out(commit, commit)?;
            let failed = self.slot.set_up(&self.logs, &format!("setup-{}.log", commit.short()))?;
            self.held = Some((commit.clone(), failed));
        }
        if let Some((_, Some(setup))) = &self.held {
            return Ok(Rerun::Failed(setup.clone(), format!("`setup` {}", how_it_ended(setup))));
        }
        if let Some(known) = self.known.get(command) {
            return Ok(known.clone());
        }
        let run = self.slot.shell(command, &self.logs, log)?;
        let why = match find_empty_run(self.workspace, &run)? {
            Some(runner) => Some(format!("{runner} ran no test")),
            None => (!run.passed()).then(|| format!("it {}", how_it_ended(&run))),
        };
        let rerun = match why {
            Some(why) => Rerun::Failed(run, why),
            None => Rerun::Passed(run),
        };
        self.known.insert(command.to_owned(), rerun.clone());
        Ok(rerun)
    }
}
