//! The order of a release: plan, agree, gate, land, and tag. When the base moves, as it does by the
//! release's own landing, it is planned again.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use serde::Serialize;

use super::land::Landing;
use super::{Name, Plan, Releaser, Shipped, Watcher, Wish, gate};
use crate::error::{Refusal, refuse};
use crate::evidence::cards::{AttestedCard, AttestedCards};
use crate::ids::{CardId, Oid};
use crate::lang::{Message, msg};
use crate::process::{Stop, Stopped};
use crate::project::finding::{HealthCheck, HealthFinding, has_fault};
use crate::text;
use crate::workspace::Workspace;

/// A base that moves this often during one release is left for a quieter time.
const MOST_ROUNDS: u32 = 10;

pub struct ReleaseRequest {
    pub wish: Wish,
    pub dry_run: bool,
    /// The cards whose checks run where they landed.
    pub superseded: Vec<CardId>,
}

/// The person who asked for the release.
pub trait Owner {
    fn warn(&self, warning: &Message);
    /// Hears what the release is doing or waiting for.
    fn tell(&self, news: &Message);
    /// `files` are those that the release changes.
    fn see_plan(&self, plan: &Plan, name: &Name, files: &[String]) -> Result<()>;
    fn see_gate(&self, findings: &[HealthFinding]) -> Result<()>;
    fn agrees_to(&self, name: &Name) -> Result<bool>;
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReleaseOutcome {
    Nothing,
    Planned,
    Refused,
    Waiting,
    Failed,
    Released,
}

#[derive(Serialize)]
pub struct ReleaseReport {
    schema: &'static str,
    pub outcome: ReleaseOutcome,
    /// Why it waits, or why it failed.
    pub reason: Option<Message>,
    pub previous: Option<String>,
    version: Option<String>,
    pub tag: Option<String>,
    /// The release's own commit, once that has landed.
    pub commit: Option<Oid>,
    cards: Option<Vec<Shipped>>,
    notes: Option<String>,
    files: Vec<String>,
    gate: Vec<HealthFinding>,
    /// The error behind [`ReleaseOutcome::Failed`].
    #[serde(skip)]
    pub failure: Option<anyhow::Error>,
}

/// Takes a release as far as it can go. A refusal is an error, and any other failure is reported.
pub fn release(
    workspace: Arc<Workspace>,
    request: &ReleaseRequest,
    owner: &dyn Owner,
) -> Result<ReleaseReport> {
    let open = if request.dry_run { Releaser::open } else { Releaser::open_alone };
    let releaser = open(workspace)?;
    if let Some(warning) = releaser.warn_of_unpushed()? {
        owner.warn(&warning);
    }
    let mut procedure = Procedure {
        releaser,
        request,
        owner,
        agreed: None,
        stop: None,
        files: Vec::new(),
        gate: Vec::new(),
        waits_for: None,
    };
    let mut plan = None;
    let (outcome, failure) = match procedure.finish(&mut plan) {
        Ok(outcome) => (outcome, None),
        Err(error) if error.is::<Stopped>() => {
            (ReleaseOutcome::Failed, Some(anyhow!("stopped; `roll release` goes on from here")))
        }
        Err(error) if error.is::<Refusal>() => return Err(error),
        Err(error) => (ReleaseOutcome::Failed, Some(error)),
    };
    let plan = plan.as_ref();
    let name = plan.and_then(|plan| plan.name.as_ref());
    Ok(ReleaseReport {
        schema: "roll.release.v1",
        outcome,
        reason: failure.as_ref().map(crate::error::with_causes).or(procedure.waits_for),
        previous: plan.and_then(|plan| plan.last.as_ref()).map(Name::to_string),
        version: name.map(|name| name.version.to_string()),
        tag: name.map(Name::to_string),
        commit: plan.filter(|plan| plan.has_landed).map(|plan| plan.commit.clone()),
        cards: plan.map(|plan| plan.cards.clone()),
        notes: plan.map(Plan::notes),
        files: procedure.files,
        gate: procedure.gate,
        failure,
    })
}

struct Procedure<'a> {
    releaser: Releaser,
    request: &'a ReleaseRequest,
    owner: &'a dyn Owner,
    /// The version that the owner has said yes to.
    agreed: Option<Name>,
    stop: Option<Stop>,
    files: Vec<String>,
    gate: Vec<HealthFinding>,
    waits_for: Option<Message>,
}

impl Procedure<'_> {
    /// Leaves its last plan in `newest`, also when it fails.
    fn finish(&mut self, newest: &mut Option<Plan>) -> Result<ReleaseOutcome> {
        for _ in 0..MOST_ROUNDS {
            let plan = newest.insert(self.releaser.plan(&self.request.wish)?);
            if let Some(outcome) = self.advance(plan)? {
                return Ok(outcome);
            }
        }
        bail!("the base keeps moving; run `roll release` again when it is quieter")
    }

    /// `None` when the base has moved, and the release has to be planned again.
    fn advance(&mut self, plan: &Plan) -> Result<Option<ReleaseOutcome>> {
        let (ReleaseRequest { wish, dry_run, .. }, owner) = (self.request, self.owner);
        if !dry_run {
            self.releaser.forget_finished(plan)?;
        }
        let Some(name) = &plan.name else { return self.explain_empty().map(Some) };
        let is_own_landing = plan.has_landed && self.agreed.as_ref() == Some(name);
        if plan.has_landed && !is_own_landing && !wish.is_met_by(name, plan.last.as_ref()) {
            return Err(refuse(
                msg!("{name} has landed and has no tag yet"),
                "finish it first, with `roll release` and no `--to` or `--bump`",
            ));
        }
        if !is_own_landing {
            self.present(plan, name)?;
        }
        let is_as_tested = plan.has_landed && self.releaser.landed_as_tested(plan)?;
        self.agree(name)?;
        // Signals are caught only after the question, which Ctrl-C must end.
        let stop = self.stop.get_or_insert(Stop::on_signals()?).clone();
        if !(is_own_landing && is_as_tested) {
            self.run_gate(plan, is_as_tested)?;
        }
        if has_fault(&self.gate) {
            return Ok(Some(ReleaseOutcome::Refused));
        }
        if *dry_run {
            return Ok(Some(ReleaseOutcome::Planned));
        }
        stop.check()?;
        let watcher = Watcher { stop: &stop, say: &|news| owner.tell(news) };
        if plan.has_landed {
            if !is_as_tested {
                self.releaser.test_landed(plan, name, &watcher)?;
            }
            self.releaser.tag(plan, name)?;
            return Ok(Some(ReleaseOutcome::Released));
        }
        Ok(match self.releaser.land(plan, name, &watcher)? {
            Landing::Moved => None,
            Landing::Waiting(why) => {
                self.waits_for = Some(why.edit(text::one_line));
                Some(ReleaseOutcome::Waiting)
            }
        })
    }

    /// With no card to release, one in drift may be the very card that the owner means.
    fn explain_empty(&mut self) -> Result<ReleaseOutcome> {
        self.gate = gate::drift(&self.releaser.workspace)?;
        if !has_fault(&self.gate) {
            return Ok(ReleaseOutcome::Nothing);
        }
        self.owner.see_gate(&self.gate)?;
        Ok(ReleaseOutcome::Refused)
    }

    fn present(&mut self, plan: &Plan, name: &Name) -> Result<()> {
        self.files = self.releaser.edits(plan, name)?.into_iter().map(|(path, _)| path).collect();
        for warning in plan.warnings(self.releaser.repo())? {
            self.owner.warn(&warning);
        }
        self.owner.see_plan(plan, name, &self.files)
    }

    fn agree(&mut self, name: &Name) -> Result<()> {
        let needs_no_answer = self.request.dry_run || self.agreed.as_ref() == Some(name);
        if !needs_no_answer && !self.owner.agrees_to(name)? {
            return Err(refuse(
                msg!("{name} was not released"),
                "add `--yes` to release it without asking, or `--dry-run` to try its gate",
            ));
        }
        self.agreed = Some(name.clone());
        Ok(())
    }

    fn run_gate(&mut self, plan: &Plan, is_as_tested: bool) -> Result<()> {
        let workspace = &self.releaser.workspace;
        let subjects = load_subjects(workspace, self.owner)?;
        self.gate = gate::run(workspace, &subjects, plan, &self.request.superseded)?;
        if self.request.dry_run && !is_as_tested {
            self.gate.push(HealthCheck("test").unknown("a dry run does not run the tests"));
        }
        self.owner.see_gate(&self.gate)
    }
}

/// What `roll release verify` found.
#[derive(Serialize)]
pub struct Verified {
    schema: &'static str,
    pub ok: bool,
    version: String,
    commit: Option<Oid>,
    cards: Option<Vec<Shipped>>,
    pub checks: Vec<HealthFinding>,
}

/// Checks a release's tag, version and notes, and runs its cards' checks on it.
pub fn verify(
    workspace: Arc<Workspace>,
    name: &Name,
    must_be_latest: bool,
    superseded: &[CardId],
    owner: &dyn Owner,
) -> Result<Verified> {
    let (mut checks, plan) =
        Releaser::open(Arc::clone(&workspace))?.verify(name, must_be_latest)?;
    if let Some(plan) = &plan {
        let subjects = load_subjects(&workspace, owner)?;
        checks.extend(gate::checks(&workspace, &subjects, plan, superseded)?);
    }
    Ok(Verified {
        schema: "roll.release-verify.v1",
        ok: !has_fault(&checks),
        version: name.version.to_string(),
        commit: plan.as_ref().map(|plan| plan.commit.clone()),
        cards: plan.map(|plan| plan.cards),
        checks,
    })
}

fn load_subjects(workspace: &Workspace, owner: &dyn Owner) -> Result<Vec<AttestedCard>> {
    let cards = AttestedCards::load(workspace)?;
    cards.warnings.iter().for_each(|warning| owner.warn(warning));
    Ok(cards.subjects)
}
