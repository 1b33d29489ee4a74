//! How a cycle ends: a merge that git confirms, or a failure with its work and evidence kept.
//!
//! Each effect here can be repeated, and the `Ended` event comes last.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde_json::json;

use super::{Driver, Report, is_fatal};
use crate::backlog::{self, Status};
use crate::engine::live::Doing;
use crate::engine::upkeep;
use crate::error::describe;
use crate::evidence::manifest::{Evidence, Manifest, SCHEMA};
use crate::evidence::view::Standing;
use crate::evidence::{page, store};
use crate::git::names;
use crate::ids::Oid;
use crate::ledger::About;
use crate::ledger::event::{Awaited, End, Event};
use crate::model::Failure;
use crate::process::Stopped;
use crate::slot::{Purpose, how_it_ended};

impl Driver<'_> {
    pub(super) fn confirm(&mut self, commit: &Oid) -> Result<()> {
        match self.see_in_git(commit) {
            Ok(true) => {}
            Ok(false) => {
                return self.wait(
                    format!(
                        "the forge says that it merged as {}, and the base does not show that yet",
                        commit.short()
                    ),
                    Awaited::Forge,
                );
            }
            Err(error) if is_fatal(&error) => return Err(error),
            Err(error) if error.is::<Stopped>() => {
                self.left = Some(Report::Interrupted);
                return self.record(Event::Interrupted);
            }
            Err(error) => {
                return self.wait(
                    format!("it has merged, and Roll cannot finish: {}", describe(&error)),
                    Awaited::Forge,
                );
            }
        }
        self.turn = None;
        let engine = self.engine;
        let delivery = engine.history.lock().delivery(&self.card, std::slice::from_ref(commit));
        let revert = delivery.and_then(|delivery| delivery.revert);
        if engine.workspace.policy.write_status && revert.is_none() {
            let marked = backlog::set_status(engine.workspace.root(), |row| {
                (row.id == self.card && row.status != Status::Done).then_some(Status::Done)
            });
            engine.or_note(self.about(), "mark its row Done", marked.map(drop))?;
        }
        let sealed = self.cycle.landing.as_ref().map(|seal| &seal.commit);
        if self.cycle.published.as_ref().is_some_and(|pull| Some(&pull.head) != sealed) {
            upkeep::shelve_work(&engine.workspace.repo, &self.id, &self.cycle)?;
            let kept = names::attempt(&self.card, &self.id);
            engine.note(
                self.about(),
                format!(
                    "its pull request was merged before its latest work, which is kept as {kept}"
                ),
            )?;
        } else {
            upkeep::point_work(&engine.workspace.repo, &self.cycle, None)?;
        }
        if self.cycle.gate.as_ref().is_some_and(|gate| gate.warm) {
            engine.ledger.append(About::Loop, Event::ColdTestDue)?;
        }
        self.record(Event::Ended(End::Merged { commit: commit.clone() }))?;

        let commit = commit.clone();
        let standing = revert.map_or(Standing::Merged { commit: commit.clone() }, |revert| {
            Standing::Reverted { commit: commit.clone(), revert }
        });
        let page = self.draw(standing);
        let details = json!({ "title": self.cycle.brief.title, "commit": commit, "page": page.as_ref().ok() });
        engine.or_note(self.about(), "draw the review page", page.map(drop))?;
        engine.notify("merged", Some(&self.card), details)
    }

    /// Whether the base holds `commit`. If its tree is not the one that passed, tests it at once.
    fn see_in_git(&mut self, commit: &Oid) -> Result<bool> {
        let (engine, repo) = (self.engine, &self.engine.workspace.repo);
        let mut tries = 0;
        // A host may answer a merge before every one of its servers has the new base.
        while engine.fetch_base().map(|_| !engine.history.lock().contains(commit))? {
            tries += 1;
            match &engine.forge.hosted {
                Some(hosted) if tries < 5 => self.stop.sleep(hosted.settings.poll)?,
                _ => return Ok(false),
            }
        }
        let by_trailer = engine.history.lock().delivery(&self.card, &[]);
        if by_trailer.is_none_or(|delivery| delivery.commit != *commit) {
            engine.forge.record_merge(&self.card, commit)?;
        }
        if self.cycle.work.as_ref().map(|work| &work.tree) != Some(&repo.tree_of(commit)?) {
            self.test_what_landed(commit)?;
        }
        engine.or_note(self.about(), "delete its branch on origin", self.delete_remote_branch())?;
        Ok(true)
    }

    fn test_what_landed(&mut self, commit: &Oid) -> Result<()> {
        let (engine, logs) = (self.engine, self.logs());
        self.show(Doing::Gate, None, "the tree that landed");
        let _permit = engine.gates.take(self.stop)?;
        let run = engine.slots.with(Purpose::Gate, commit, |slot| {
            slot.check_out(commit, commit)?;
            slot.set_up(&logs, "setup-landed.log")?
                .map_or_else(|| slot.shell(&engine.rules.test, &logs, "test-landed.log"), Ok)
        })?;
        let what = format!(
            "{} merged as {}, which is not the tree that passed",
            self.card,
            commit.short()
        );
        if run.passed() {
            return self.record(Event::Noted { text: format!("{what}; the tests pass on it too") });
        }
        let log = engine.workspace.log_path(&run.log);
        engine.pause(format!(
            "{what}, and there `{}` {}; its log is {}",
            run.command,
            how_it_ended(&run),
            log.display()
        ))
    }

    pub(super) fn fail(&mut self, failure: Failure, block: bool) -> Result<()> {
        self.turn = None;
        let engine = self.engine;
        upkeep::shelve_work(&engine.workspace.repo, &self.id, &self.cycle)?;
        let stored = self.store_evidence(Some(failure.clone()));
        if block {
            engine.mark_blocked(&self.card, &failure.reason)?;
        }
        self.record(Event::Ended(End::Failed(failure.clone())))?;
        if block {
            engine.block(&self.card, &failure.reason, false)?;
        }
        let drawn = stored.and_then(|_| self.draw(Standing::NotMerged));
        engine.or_note(self.about(), "keep its evidence", drawn.map(drop))
    }

    pub(super) fn draw_waiting(&mut self, reason: &str) -> Result<()> {
        if self.cycle.landing.is_none() {
            self.store_evidence(None)?;
        }
        self.draw(Standing::Waiting(reason.to_owned())).map(drop)
    }

    pub(super) fn store_evidence(&mut self, failure: Option<Failure>) -> Result<Oid> {
        let (engine, cycle) = (self.engine, &self.cycle);
        let manifest = Manifest {
            schema: SCHEMA.to_owned(),
            roll_version: env!("CARGO_PKG_VERSION").to_owned(),
            card: cycle.brief.clone(),
            cycle: self.id.clone(),
            attempt: cycle.attempt,
            revisions: cycle.revisions.min(engine.rules.revisions),
            started: self.entries.first().map_or_else(Timestamp::now, |entry| entry.at),
            recorded: Timestamp::now(),
            base: cycle.base.clone(),
            tree: cycle.work.as_ref().map(|work| work.tree.clone()),
            failure,
            summary: cycle.summary.clone(),
            gate: cycle.gate.clone(),
            review: cycle.review.clone(),
            earlier_reviews: cycle.earlier_reviews.clone(),
            review_off: !engine.rules.review,
            calls: cycle.calls.clone(),
            timeline: page::timeline(&self.entries),
            confinement: engine.slots.confinement().map(|confinement| confinement.name.to_owned()),
            notice: engine.workspace.policy.notice.clone(),
        };
        let evidence =
            store::gather(&engine.workspace, engine.slots.secrets(), manifest, &self.diff()?)?;
        let id = store::save(&engine.workspace.repo, &evidence)?;
        self.evidence = Some((id.clone(), evidence));
        Ok(id)
    }

    /// The evidence that this cycle last stored, in this run or an earlier one.
    pub(in crate::engine) fn load_evidence(&mut self) -> Result<&(Oid, Evidence)> {
        let evidence = match self.evidence.take() {
            Some(evidence) => evidence,
            None => {
                let sealed = self.entries.iter().rev().find_map(|entry| match &entry.event {
                    Event::Committed(seal) => Some(seal.evidence.clone()),
                    _ => None,
                });
                let id = sealed.context("this cycle has stored no evidence")?;
                let evidence = store::load(&self.engine.workspace.repo, &id)?
                    .context("its evidence is gone from git")?;
                (id, evidence)
            }
        };
        Ok(self.evidence.insert(evidence))
    }

    fn draw(&mut self, standing: Standing) -> Result<PathBuf> {
        self.load_evidence()?;
        let (id, evidence) = self.evidence.as_ref().context("this cycle has stored no evidence")?;
        page::draw(&self.engine.workspace, evidence, id, standing, &self.entries)
    }
}
