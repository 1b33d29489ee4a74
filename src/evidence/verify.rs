//! Runs recorded checks again, as the gate ran them, and with nothing kept from another tree.

use std::collections::HashMap;

use anyhow::Result;

use super::check::{self, Check};
use super::manifest::Manifest;
use super::tester::Tester;
use crate::ids::Oid;
use crate::model::{CommandRun, Criterion};

#[derive(Clone, Debug)]
pub enum Rerun {
    Passed(CommandRun),
    /// Holds the run to blame, which is `setup`'s if that failed, and why.
    Failed(CommandRun, String),
    /// No check was recorded. Holds the reason that was given.
    Unchecked(Option<String>),
}

/// Runs each command once on a commit, however many criteria share it.
pub struct Verifier<'a> {
    tester: Tester<'a>,
    /// The commit in the slot.
    held: Option<Oid>,
    known: HashMap<String, Rerun>,
}

impl<'a> Verifier<'a> {
    pub fn new(tester: Tester<'a>) -> Self {
        Self { tester, held: None, known: HashMap::new() }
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
                    let name = format!("{}-{}", manifest.card.id, all.len() + 1);
                    self.run(Check { name, command: command.clone(), after: None }, commit)?
                }
                None => Rerun::Unchecked(checked.and_then(|checked| checked.note.clone())),
            };
            all.push((criterion, rerun));
        }
        Ok(all)
    }

    fn run(&mut self, check: Check, commit: &Oid) -> Result<Rerun> {
        if self.held.replace(commit.clone()).as_ref() != Some(commit) {
            self.known.clear();
            self.tester.slot.scrub()?;
        }
        if let Some(known) = self.known.get(&check.command) {
            return Ok(known.clone());
        }
        let test = self.tester.workspace.policy.test.as_deref();
        let check::Passing { check, seen } =
            check::run_first(&mut self.tester, check, commit, test)?;
        let rerun = match seen.passed() {
            true => Rerun::Passed(seen.run),
            false => Rerun::Failed(seen.run.clone(), seen.why_red()),
        };
        self.known.insert(check.command, rerun.clone());
        Ok(rerun)
    }
}
