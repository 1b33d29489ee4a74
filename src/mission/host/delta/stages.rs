//! The commands that move a delegation. One that is refused changes nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Delegation, Stage, open_engine, save};
use crate::engine::hosted::{HOST, ManualSession, Phase};
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::ids::{Oid, RunId};
use crate::lang::{Message, msg};
use crate::ledger::event::{Answer, Awaited, BuildOutcome, GateResult, HandBack};
use crate::mission::Runs;
use crate::model::{DelegationRecord, Disposition, Gate, Independence, Review};
use crate::role::design;
use crate::role::hand_back::{self, Judgement, Problem};

const RECEIPT: &str = "roll.delta.preflight.v1";

/// What a rehearsal of the gate found. The host can write it, so it never stands in for the gate.
#[derive(Serialize, Deserialize)]
struct Receipt {
    schema: String,
    delegation: RunId,
    tree: Oid,
    passed: bool,
}

/// What Roll found out in one command.
#[derive(Default)]
pub struct StageResult {
    pub gate: Option<(Gate, GateResult)>,
    /// Files that were left out of the work, each with the reason.
    pub set_aside: Vec<Message>,
    pub receipt: Option<PathBuf>,
}

impl StageResult {
    pub fn is_red(&self) -> bool {
        self.gate.as_ref().is_some_and(|(_, result)| *result != GateResult::Passed)
    }
}

impl Delegation {
    /// Saves the slot's files and runs the gate on them, without using up a revision.
    pub fn preflight(self, runs: &Runs) -> Result<(Self, StageResult)> {
        let checked = self.in_session(runs, |this, session| {
            this.require_turn(Stage::Builder)?;
            let hand_back = this.read_builder(runs, session)?.map(|(_, hand_back)| hand_back);
            this.require_change(runs, session)?;
            let set_aside = session.save()?;
            let (gate, result) = session.dry_run_gate(hand_back)?;
            let receipt = Receipt {
                schema: RECEIPT.to_owned(),
                delegation: this.record.id.clone(),
                tree: gate.tree.clone(),
                passed: result == GateResult::Passed,
            };
            let path = runs.folder(&this.record.id).join("preflight.json");
            files::replace(&path, &serde_json::to_vec_pretty(&receipt)?)?;
            Ok(StageResult { gate: Some((gate, result)), set_aside, receipt: Some(path) })
        })?;
        Ok((self.reload(runs)?, checked))
    }

    pub fn validate(
        self,
        runs: &Runs,
        stage: Stage,
        receipt: Option<&Path>,
    ) -> Result<(Self, StageResult)> {
        let checked = self.in_session(runs, |this, session| {
            this.require_turn(stage)?;
            receipt.map(|receipt| this.check_receipt(session, receipt)).transpose()?;
            let checked = match stage {
                Stage::Designer => this.take_design(runs, session).map(|()| StageResult::default()),
                Stage::Builder => this.take_work(runs, session),
                Stage::Evaluator | Stage::Peer => {
                    this.take_verdict(runs, session, stage).map(|()| StageResult::default())
                }
            }?;
            if this.record.disposition.is_some() && stage != Stage::Peer {
                save(runs, DelegationRecord { disposition: None, ..this.record.clone() })?;
            }
            session.end_if_failed().map(|()| checked)
        })?;
        Ok((self.reload(runs)?, checked))
    }

    pub fn conclude(self, runs: &Runs, disposition: Disposition) -> Result<Self> {
        self.in_session(runs, |this, session| {
            let (id, story) = (&this.record.id, &this.record.story);
            match disposition {
                Disposition::Continue if this.hosted.phase != Phase::Ready => {
                    let message = msg!("{story} has not passed the gate and the review");
                    return Err(refuse(message, this.next_hint()));
                }
                Disposition::Continue => {
                    this.require_unchanged(session)?;
                    let reason = msg!("it is handed off; `roll loop go --cards {story}` lands it");
                    session.wait(reason, Awaited::Loop)?;
                }
                Disposition::Hold => {
                    session.save()?;
                    let reason = msg!("you hold it; see `roll delta status --story {story}`");
                    session.wait(reason, Awaited::Host)?;
                }
                Disposition::Redelegate => {
                    session.give_up(msg!("the owner gave up the delegation {id}"))?
                }
            }
            save(runs, DelegationRecord { disposition: Some(disposition), ..this.record.clone() })
        })?;
        self.reload(runs)
    }

    /// Gives `work` the delegation as it stands once no other command can move it.
    fn in_session<T>(
        &self,
        runs: &Runs,
        work: impl FnOnce(&Self, &mut ManualSession) -> Result<T>,
    ) -> Result<T> {
        self.require_open()?;
        open_engine(&runs.workspace, &self.record.profile)?.in_session(
            &self.record.cycle,
            |session| {
                let this = self.reload(runs)?;
                this.require_open()?;
                work(&this, session)
            },
        )
    }

    fn require_open(&self) -> Result<()> {
        if self.is_with_host() {
            return Ok(());
        }
        Err(refuse(msg!("the delegation {id} is over", id = self.record.id), self.next_hint()))
    }

    fn next_hint(&self) -> Message {
        let status = || format!("roll delta status --delegation {}", self.record.id);
        msg!("run `{command}`", command = self.next().unwrap_or_else(status))
    }

    /// The builder may go on after its gate, which then runs again.
    fn require_turn(&self, stage: Stage) -> Result<()> {
        let is_due = match (stage, self.stage()) {
            (Stage::Builder, next) => next != Some(Stage::Designer),
            (Stage::Peer, next) => next.is_none_or(|next| next == Stage::Evaluator),
            (stage, next) => next == Some(stage),
        };
        let message = msg!("it is not the turn of the {stage}", stage = stage.name());
        if is_due { Ok(()) } else { Err(refuse(message, self.next_hint())) }
    }

    fn require_change(&self, runs: &Runs, session: &mut ManualSession) -> Result<()> {
        if session.look()? == runs.workspace.repo.tree_of(&session.cycle().base)? {
            let slot = self.slot(&runs.workspace);
            let message = msg!("nothing has changed in {slot}", slot = slot.display());
            return Err(refuse(message, "make the change there, not in your checkout"));
        }
        Ok(())
    }

    fn require_unchanged(&self, session: &mut ManualSession) -> Result<()> {
        if Some(session.look()?).as_ref() == session.cycle().work.as_ref().map(|work| &work.tree) {
            return Ok(());
        }
        let hint =
            msg!("undo that, or run `{command}`", command = self.validate_command(Stage::Builder));
        Err(refuse("the slot's files have changed since the gate passed", hint))
    }

    fn check_receipt(&self, session: &mut ManualSession, path: &Path) -> Result<()> {
        let (text, tree) = (files::load_text(path, MIB)?, session.look()?);
        let path = path.display();
        let message = match text.map(|file| serde_json::from_str::<Receipt>(&file.text)) {
            Some(Ok(receipt))
                if receipt.schema != RECEIPT || receipt.delegation != self.record.id =>
            {
                msg!("{path} is the receipt of another delegation")
            }
            Some(Ok(receipt)) if receipt.tree != tree => {
                msg!("the files have changed since {path} was made")
            }
            Some(Ok(receipt)) if !receipt.passed => {
                msg!("{path} records a preflight that failed")
            }
            Some(Ok(_)) => return Ok(()),
            Some(Err(_)) | None => msg!("{path} is not a preflight receipt"),
        };
        Err(refuse(
            message,
            msg!("run `roll delta preflight --delegation {id}`", id = self.record.id),
        ))
    }

    /// The stage's hand-back as it was written and as it reads. `None` when there is no such file.
    fn read<T>(
        &self,
        runs: &Runs,
        session: &ManualSession,
        stage: Stage,
        parse: impl FnOnce(&str) -> Result<T, Problem>,
    ) -> Result<Option<(String, T)>> {
        let path = self.hand_back(runs, stage);
        let Some(file) = files::load_text(&path, MIB)? else { return Ok(None) };
        let said = session.mask(&file.text);
        let read = parse(&said).map_err(|problem| {
            let hint = msg!(
                "correct it; `roll delta status --delegation {id}` shows its form",
                id = self.record.id
            );
            refuse(msg!("{}: {problem}", path.display()), hint)
        })?;
        Ok(Some((said, read)))
    }

    fn missing(&self, runs: &Runs, stage: Stage) -> anyhow::Error {
        let hint = msg!("write its JSON to {path}", path = self.hand_back(runs, stage).display());
        refuse(msg!("there is no hand-back from the {stage}", stage = stage.name()), hint)
    }

    fn read_builder(
        &self,
        runs: &Runs,
        session: &ManualSession,
    ) -> Result<Option<(String, HandBack)>> {
        self.read(runs, session, Stage::Builder, hand_back::of_builder)
    }

    fn hear(
        &self,
        runs: &Runs,
        session: &mut ManualSession,
        stage: Stage,
        said: &str,
        answer: Answer,
    ) -> Result<()> {
        session.hear(stage.role(), [&self.prompt(runs, stage)?, said], answer)
    }

    fn take_design(&self, runs: &Runs, session: &mut ManualSession) -> Result<()> {
        let parse = |said: &str| {
            hand_back::parse(said).and_then(|design| design::read_approach(&design).map(|_| design))
        };
        let read = self.read(runs, session, Stage::Designer, parse)?;
        let (said, hand_back) = read.ok_or_else(|| self.missing(runs, Stage::Designer))?;
        self.hear(runs, session, Stage::Designer, &said, Answer::Other { hand_back })
    }

    /// Files that change after the gate need no new hand-back. Work that was sent back does.
    fn take_work(&self, runs: &Runs, session: &mut ManualSession) -> Result<StageResult> {
        let (read, cycle) = (self.read_builder(runs, session)?, session.cycle());
        match read.as_ref().map(|(_, hand_back)| hand_back.outcome) {
            None if cycle.feedback.is_some() || cycle.builder().is_none() => {
                return Err(self.missing(runs, Stage::Builder));
            }
            Some(BuildOutcome::TooBig) => {
                let hint = "conclude with `owner_redelegate`, and split the card";
                return Err(refuse("the builder says that the card is too big", hint));
            }
            Some(BuildOutcome::Blocked) => {}
            Some(BuildOutcome::Done) | None => self.require_change(runs, session)?,
        }
        let set_aside = session.save()?;
        if let Some((said, hand_back)) = read {
            self.hear(runs, session, Stage::Builder, &said, Answer::Built(hand_back))?;
        }
        Ok(StageResult { gate: session.gate()?, set_aside, receipt: None })
    }

    fn take_verdict(&self, runs: &Runs, session: &mut ManualSession, stage: Stage) -> Result<()> {
        self.require_unchanged(session)?;
        let read = self.read(runs, session, stage, hand_back::of_reviewer)?;
        let (said, Judgement { verdict, score, findings }) =
            read.ok_or_else(|| self.missing(runs, stage))?;
        let (agent, independence) = (HOST.to_owned(), Independence::Unknown);
        let review = Review { agent, verdict, score, findings, independence };
        if stage == Stage::Peer {
            let tree = session.cycle().work.as_ref().map(|work| &work.tree);
            let peer = Some(json!({"tree": tree, "review": review}));
            return save(runs, DelegationRecord { peer, ..self.record.clone() });
        }
        self.hear(runs, session, stage, &said, Answer::Reviewed(review))
    }
}
