//! Host-guided delivery: the owner's own agent plays a card's roles, and Roll starts none.
//!
//! A delegation is a view of one hosted cycle. The cycle holds the work, the gate and the verdict,
//! and so it alone says which stage is next. A small record adds the owner's choices.

mod stages;

pub use stages::StageResult;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::config::policy::{Profile, Require};
use crate::engine::Engine;
use crate::engine::hosted::{HostedCycle, Phase};
use crate::error::refuse;
use crate::git::names;
use crate::ids::Role;
use crate::lang::msg;
use crate::ledger::About;
use crate::ledger::event::Event;
use crate::mission::{Run, Runs};
use crate::model::DelegationRecord;
use crate::process::Stop;
use crate::role::envelope::Envelope;
use crate::role::load_role;
use crate::workspace::Workspace;
use crate::{slot, text};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Stage {
    Designer,
    Builder,
    Evaluator,
    /// A second opinion, which is recorded and decides nothing.
    Peer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum DelegationState {
    InProgress,
    /// The gate and the review have passed, and the card has yet to merge.
    HandoffReady,
    Merged,
    /// It ended without a merge.
    Ended,
}

pub struct Delegation {
    pub record: DelegationRecord,
    pub hosted: HostedCycle,
}

impl Stage {
    pub fn name(self) -> &'static str {
        self.into()
    }

    fn role(self) -> Role {
        match self {
            Self::Designer => Role::Design,
            Self::Builder => Role::Execute,
            Self::Evaluator | Self::Peer => Role::Evaluate,
        }
    }
}

/// An engine that gates a host's work by the delegation's profile.
fn open_engine(workspace: &Workspace, profile: &str) -> Result<Engine> {
    let mut workspace = Workspace::open(workspace.root(), workspace.home.clone())?;
    if profile == "verified" {
        workspace.policy.evidence.require = Require::Proven;
    }
    Engine::attend(Arc::new(workspace), Stop::on_signals()?)
}

/// The newest record of each delegation, oldest delegation first.
fn load_records(runs: &Runs) -> Result<Vec<DelegationRecord>> {
    let mirrors = runs.load_mirrors()?;
    let mut records = mirrors.iter().map(record_of_mirror).collect::<Result<Vec<_>>>()?;
    for entry in runs.ledger.latest("delegated", u32::MAX)?.into_iter().rev() {
        let Event::Delegated { record } = entry.event else { continue };
        match records.iter_mut().find(|old| old.cycle == record.cycle) {
            Some(old) => *old = *record,
            None => records.push(*record),
        }
    }
    Ok(records)
}

/// Roll 5 kept a delegation's record in a run of its own.
fn record_of_mirror(run: &Run) -> Result<DelegationRecord> {
    let record = json!({
        "id": run.id,
        "story": run.input["story"],
        "cycle": run.input["cycle"],
        "profile": run.input["profile"],
        "disposition": run.note(None, "disposition"),
        "peer": run.note(None, "peer"),
    });
    DelegationRecord::deserialize(record).context("a delegation's record is damaged")
}

fn save(runs: &Runs, record: DelegationRecord) -> Result<()> {
    runs.ledger.append(About::Loop, Event::Delegated { record: Box::new(record) }).map(drop)
}

impl Delegation {
    /// A card that has an open delegation keeps it, so this may be repeated. With no `profile`,
    /// the policy's applies.
    pub fn prepare(runs: &Runs, typed: &str, profile: Option<&str>) -> Result<Self> {
        let profile = profile.unwrap_or(match runs.workspace.policy.profile {
            Profile::Standard => "standard",
            Profile::Verified => "verified",
            Profile::Designed => "designed",
        });
        let (story, cycle) = open_engine(&runs.workspace, profile)?.host(typed)?;
        let record = match load_records(runs)?.into_iter().find(|record| record.cycle == cycle) {
            Some(record) => record,
            None => {
                let (id, profile) = (cycle.as_str().parse()?, profile.to_owned());
                let record =
                    DelegationRecord { id, story, cycle, profile, disposition: None, peer: None };
                save(runs, record.clone())?;
                record
            }
        };
        runs.create_folder(&record.id)?;
        Self::of(runs, record)
    }

    /// Oldest first.
    pub fn all(runs: &Runs) -> Result<Vec<Self>> {
        load_records(runs)?.into_iter().map(|record| Self::of(runs, record)).collect()
    }

    /// Those whose cycle is still open, oldest first.
    pub fn all_open(runs: &Runs) -> Result<Vec<Self>> {
        let mut open = Vec::new();
        for record in load_records(runs)? {
            if runs.ledger.open_cycle_of(&record.story)?.is_some_and(|it| it.id == record.cycle) {
                open.push(Self::of(runs, record)?);
            }
        }
        Ok(open)
    }

    /// Those in which a role is at work, oldest first.
    pub fn at_work(runs: &Runs) -> Result<Vec<Self>> {
        let mut open = Self::all_open(runs)?;
        open.retain(|it| it.stage().is_some() && it.record.disposition.is_none());
        Ok(open)
    }

    /// By its own id, or as the newest of the card with that ID.
    pub fn find(runs: &Runs, typed: &str) -> Result<Self> {
        let is_named = |record: &DelegationRecord| {
            let names = [record.id.as_str(), record.story.as_str()];
            names.iter().any(|name| name.eq_ignore_ascii_case(typed.trim()))
        };
        let record = load_records(runs)?.into_iter().rfind(is_named).ok_or_else(|| {
            let message =
                msg!("there is no delegation of `{typed}`", typed = text::one_line(typed));
            refuse(message, "`roll delta status` lists them, and `roll delta prepare ID` makes one")
        })?;
        Self::of(runs, record)
    }

    fn of(runs: &Runs, record: DelegationRecord) -> Result<Self> {
        let has_designer = record.profile == "designed";
        let hosted = HostedCycle::load(&runs.workspace, &runs.ledger, &record.cycle, has_designer)?;
        Ok(Self { record, hosted })
    }

    fn reload(&self, runs: &Runs) -> Result<Self> {
        Self::find(runs, self.record.id.as_str())
    }

    /// The stage that is next.
    pub fn stage(&self) -> Option<Stage> {
        let mut stages = [Stage::Designer, Stage::Builder, Stage::Evaluator].into_iter();
        stages.find(|stage| self.hosted.phase == Phase::With(stage.role()))
    }

    /// Whether the owner's agent still has the card.
    pub fn is_with_host(&self) -> bool {
        matches!(self.hosted.phase, Phase::With(_) | Phase::Ready)
    }

    pub fn slot(&self, workspace: &Workspace) -> PathBuf {
        slot::hosts_dir(workspace, &self.record.story)
    }

    /// A verdict's file is named after the tree that it judges, and no file is read twice.
    pub fn hand_back(&self, runs: &Runs, stage: Stage) -> PathBuf {
        let cycle = &self.hosted.cycle;
        let round = cycle.calls.iter().filter(|call| call.role == stage.role()).count() + 1;
        let name = match (stage, &cycle.work) {
            (Stage::Evaluator, Some(work)) => format!("evaluator-{round}-{}", work.tree.short()),
            (Stage::Peer, Some(work)) => format!("peer-{}", work.tree.short()),
            _ => format!("{}-{round}", stage.name()),
        };
        runs.folder(&self.record.id).join(name).with_extension("json")
    }

    pub fn envelope(&self, workspace: &Workspace, stage: Stage) -> Result<Envelope> {
        if stage == Stage::Builder {
            return Envelope::of_card(workspace, &self.hosted.cycle.brief);
        }
        let (mut role, test) =
            (load_role(workspace, stage.role())?, workspace.policy.test.as_deref());
        role.contract.write_scope = Some(Vec::new());
        Envelope::new(&role.name, &role.contract, None, None, test).map_err(anyhow::Error::msg)
    }

    pub fn prompt(&self, runs: &Runs, stage: Stage) -> Result<String> {
        let (slot, file) = (self.slot(&runs.workspace), self.hand_back(runs, stage));
        Ok(format!(
            "{prompt}\n\n## Where\n\nThe project's files are in {slot}. Work there, and nowhere else.\n\
             Write the JSON object to {file}, and then run `{command}`.\n",
            prompt = self.hosted.prompt(&runs.workspace, stage.role())?.trim_end(),
            slot = slot.display(),
            file = file.display(),
            command = self.validate_command(stage),
        ))
    }

    fn validate_command(&self, stage: Stage) -> String {
        format!("roll delta validate --delegation {} --stage {}", self.record.id, stage.name())
    }

    /// The command that moves it on.
    pub fn next(&self) -> Option<String> {
        let (id, story) = (&self.record.id, &self.record.story);
        match &self.hosted.phase {
            Phase::With(_) => self.stage().map(|stage| self.validate_command(stage)),
            Phase::Ready => Some(format!(
                "roll delta conclude --delegation {id} --delivery-disposition owner_continue"
            )),
            Phase::HandedOver => Some(format!("roll loop go --cards {story}")),
            Phase::Merged | Phase::Ended(_) => None,
        }
    }

    pub fn progress(&self) -> DelegationState {
        match self.hosted.phase {
            Phase::With(_) => DelegationState::InProgress,
            Phase::Ready | Phase::HandedOver => DelegationState::HandoffReady,
            Phase::Merged => DelegationState::Merged,
            Phase::Ended(_) => DelegationState::Ended,
        }
    }

    /// Why it has ended without a merge, or why its work was sent back.
    pub fn reason(&self) -> Option<&str> {
        match &self.hosted.phase {
            Phase::Ended(reason) => Some(reason),
            _ => self.hosted.cycle.feedback.as_ref().map(|feedback| feedback.summary.as_str()),
        }
    }

    /// The ref that holds its work, while that has not merged.
    pub fn work_ref(&self) -> Option<String> {
        let (DelegationRecord { story, cycle, .. }, state) = (&self.record, &self.hosted.cycle);
        match self.hosted.phase {
            Phase::Merged => None,
            Phase::Ended(_) => state.last_work.as_ref().map(|_| names::attempt(story, cycle)),
            _ => state.work.as_ref().map(|_| names::work(story)),
        }
    }
}
