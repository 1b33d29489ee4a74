//! Host-guided delivery: the owner's own agent plays a card's roles, and Roll starts none.
//!
//! A delegation is a hand-stepped run over one hosted cycle. The run holds its terms, its files
//! and the owner's disposition. The cycle holds the work, the gate and the verdict, and so it
//! alone says which stage is next.

mod stages;

pub use stages::Checked;

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::engine::Engine;
use crate::engine::hosted::{HostedCycle, Phase};
use crate::error::refuse;
use crate::git::names;
use crate::ids::{CardId, CycleId, Role};
use crate::mission::run::Event;
use crate::mission::{By, Mission, NewRun, Request, Run, Runs, StepState};
use crate::role::envelope::Envelope;
use crate::role::load_role;
use crate::workspace::Workspace;
use crate::{files, slot, text};

const KEEPER: &str = "delta";
const DISPOSITION: &str = "disposition";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Stage {
    Designer,
    Builder,
    Evaluator,
    /// A second opinion, which is recorded and decides nothing
    Peer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Disposition {
    /// Hand the card to the loop, which lands it
    #[serde(rename = "owner_continue")]
    #[value(name = "owner_continue")]
    Continue,
    /// Save the work, lift the guards, and keep the card from the loop
    #[serde(rename = "owner_hold")]
    #[value(name = "owner_hold")]
    Hold,
    /// Save the work, and make the card Todo again
    #[serde(rename = "owner_redelegate")]
    #[value(name = "owner_redelegate")]
    Redelegate,
}

/// How the host says that it works. Only `profile` changes what Roll does.
#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    pub trigger: String,
    pub topology: String,
    pub profile: String,
    pub preset: Option<String>,
    pub resolution: Option<Value>,
}

/// The run's input.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub story: CardId,
    pub cycle: CycleId,
    #[serde(flatten)]
    pub terms: Terms,
}

pub struct Delegation {
    pub run: Run,
    pub record: Record,
    pub hosted: HostedCycle,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Designer => "designer",
            Self::Builder => "builder",
            Self::Evaluator => "evaluator",
            Self::Peer => "peer",
        }
    }

    fn role(self) -> Role {
        match self {
            Self::Designer => Role::Design,
            Self::Builder => Role::Execute,
            Self::Evaluator | Self::Peer => Role::Evaluate,
        }
    }
}

impl Terms {
    fn stages(&self) -> &'static [Stage] {
        let all = &[Stage::Designer, Stage::Builder, Stage::Evaluator];
        if self.profile == "designed" { all } else { &all[1..] }
    }
}

impl Delegation {
    /// A card that has an open delegation keeps it, so this may be repeated.
    pub fn prepare(runs: &Runs, engine: &Engine, typed: &str, terms: Terms) -> Result<Self> {
        let (story, cycle) = engine.host(typed)?;
        if let Some(open) = Self::all(runs)?.into_iter().find(|it| it.record.cycle == cycle) {
            return open.follow(runs);
        }
        let roles: Vec<_> = terms.stages().iter().map(|it| it.role().holder().to_owned()).collect();
        let mission = Mission::chain(KEEPER, None, &roles, &runs.catalog.roles)?;
        let new = NewRun::of(&format!("Deliver {story}"), mission);
        let input = Some(serde_json::to_value(Record { story, cycle, terms })?);
        let run = runs.start(NewRun { input, kept_by: Some(KEEPER.to_owned()), ..new })?;
        Self::of(runs, run)?.follow(runs)
    }

    /// Oldest first.
    pub fn all(runs: &Runs) -> Result<Vec<Self>> {
        let ours = runs.all()?.into_iter().filter(|run| run.kept_by.as_deref() == Some(KEEPER));
        ours.map(|run| Self::of(runs, run)).collect()
    }

    /// Those in which a role is at work, oldest first.
    pub fn at_work(runs: &Runs) -> Result<Vec<Self>> {
        let mut all = Vec::new();
        for (id, _) in runs.ledger.runs()?.iter().filter(|(_, is_open)| *is_open) {
            let run = Some(runs.load(id)?).filter(|run| run.kept_by.as_deref() == Some(KEEPER));
            all.extend(run.map(|run| Self::of(runs, run)).transpose()?);
        }
        all.retain(|it| it.stage().is_some() && it.disposition().is_none());
        Ok(all)
    }

    /// By its own id, or as the newest of the card with that ID.
    pub fn find(runs: &Runs, typed: &str) -> Result<Self> {
        let is_named = |it: &Self| {
            [it.run.id.as_str(), it.record.story.as_str()]
                .iter()
                .any(|id| id.eq_ignore_ascii_case(typed.trim()))
        };
        Self::all(runs)?.into_iter().rfind(is_named).ok_or_else(|| {
            let message =
                format!("there is no delegation of `{typed}`", typed = text::one_line(typed));
            refuse(message, "`roll delta status` lists them, and `roll delta prepare ID` makes one")
        })
    }

    fn of(runs: &Runs, run: Run) -> Result<Self> {
        let record = Record::deserialize(&run.input).context("a delegation's record is damaged")?;
        let design = record.terms.stages().contains(&Stage::Designer);
        let hosted = HostedCycle::load(&runs.workspace, &runs.ledger, &record.cycle, design)?;
        Ok(Self { run, record, hosted })
    }

    /// The stage that is next.
    pub fn stage(&self) -> Option<Stage> {
        let mut stages = self.record.terms.stages().iter().copied();
        stages.find(|stage| self.hosted.phase == Phase::With(stage.role()))
    }

    pub fn disposition(&self) -> Option<Disposition> {
        self.run.note(None, DISPOSITION).into_iter().flat_map(Disposition::deserialize).next()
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
        runs.folder(&self.run.id).join(name).with_extension("json")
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
        format!("roll delta validate --delegation {} --stage {}", self.run.id, stage.name())
    }

    /// The command that takes it on.
    pub fn next(&self) -> Option<String> {
        let (id, story) = (&self.run.id, &self.record.story);
        match &self.hosted.phase {
            Phase::With(_) => self.stage().map(|stage| self.validate_command(stage)),
            Phase::Ready => Some(format!(
                "roll delta conclude --delegation {id} --delivery-disposition owner_continue"
            )),
            Phase::HandedOver => Some(format!("roll loop go --cards {story}")),
            Phase::Merged | Phase::Ended(_) => None,
        }
    }

    pub fn status(&self) -> &'static str {
        match self.hosted.phase {
            Phase::With(_) => "in_progress",
            Phase::Ready | Phase::HandedOver => "handoff_ready",
            Phase::Merged => "merged",
            Phase::Ended(_) => "ended",
        }
    }

    /// The ref that holds its work, while that has not merged.
    pub fn work_ref(&self) -> Option<String> {
        let (Record { story, cycle, .. }, state) = (&self.record, &self.hosted.cycle);
        match self.hosted.phase {
            Phase::Merged => None,
            Phase::Ended(_) => state.last_work.as_ref().map(|_| names::attempt(story, cycle)),
            _ => state.work.as_ref().map(|_| names::work(story)),
        }
    }

    pub fn view(&self, runs: &Runs) -> Value {
        let (cycle, stage) = (&self.hosted.cycle, self.stage());
        let is_open = matches!(self.hosted.phase, Phase::With(_) | Phase::Ready);
        let can_be_judged = is_open && stage.is_none_or(|stage| stage == Stage::Evaluator);
        let reason = match &self.hosted.phase {
            Phase::Ended(reason) => Some(reason),
            _ => cycle.feedback.as_ref().map(|feedback| &feedback.summary),
        };
        json!({
            "delegation": self.run.id,
            "story": self.record.story,
            "cycle": self.record.cycle,
            "status": self.status(),
            "stage": stage,
            "reason": reason,
            "disposition": self.disposition(),
            "terms": self.record.terms,
            "slot": is_open.then(|| self.slot(&runs.workspace)),
            "hand_back": stage.map(|stage| self.hand_back(runs, stage)),
            "peer_hand_back": can_be_judged.then(|| self.hand_back(runs, Stage::Peer)),
            "ref": self.work_ref(),
            "tree": cycle.work.as_ref().map(|work| &work.tree),
            "review": cycle.review,
            "peer": self.run.note(None, "peer"),
            "revisions": cycle.revisions,
            "cost_usd": null,
            "next": self.next(),
        })
    }

    fn note(&self, runs: &Runs, key: &str, value: Value) -> Result<()> {
        runs.ask(&self.run.id, Request::Note { step: None, key: key.to_owned(), value }).map(drop)
    }

    /// Reads the cycle again, and brings the run's steps into line with it.
    fn follow(self, runs: &Runs) -> Result<Self> {
        files::create_folder(&runs.folder(&self.run.id))?;
        let run = runs.change(&self.run.id, |run| {
            let now = Self::of(runs, run.clone())?;
            let steps = run.steps.iter().zip(now.record.terms.stages());
            let moves =
                steps.filter(|(step, _)| step.held_by.is_none()).filter_map(|(step, &stage)| {
                    let (to, reason) = now.state_of(stage, step.state);
                    (to != step.state).then(|| match (to, step.id.clone()) {
                        (StepState::Active, step) => {
                            Event::Began { step, by: By::Hand, tree: None }
                        }
                        (to, step) => Event::Moved { step, to, reason },
                    })
                });
            Ok(moves.collect())
        })?;
        Self::of(runs, run)
    }

    fn state_of(&self, stage: Stage, before: StepState) -> (StepState, Option<String>) {
        match &self.hosted.phase {
            Phase::With(role) if stage.role() == *role => (StepState::Active, None),
            Phase::With(role) if stage.role() > *role => (StepState::Pending, None),
            Phase::Ended(why) if before == StepState::Active => {
                (StepState::Failed, Some(why.clone()))
            }
            Phase::Ended(_) => (before, None),
            Phase::With(_) | Phase::Ready | Phase::HandedOver | Phase::Merged => {
                (StepState::Completed, None)
            }
        }
    }
}
