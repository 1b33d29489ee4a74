//! After an epic's last card, a reviewer reads the whole against the requirement.
//!
//! Cards that are green one by one can still fail together. The review changes nothing and holds
//! nothing back: its findings go to the owner's inbox.

use anyhow::Result;

use super::agents::{Agents, CallRequest, CallSubject, Cast, Requester, Vacancy};
use super::base_branch::BaseBranch;
use super::runtime::Runtime;
use crate::backlog::{self, Backlog};
use crate::board::{Board, Card, Facts, State};
use crate::ids::{CardId, Oid, Role};
use crate::ledger::event::{Answer, Ask, Event};
use crate::ledger::{About, Entry, Ledger, Outcome};
use crate::model::{Independence, Review, Verdict};
use crate::role::CallResult;
use crate::role::cast::Placement;
use crate::role::hand_back::{self, Judgement, Problem};
use crate::role::prompt;
use crate::slot::{Logs, Purpose, Slot};

/// How many calls may end without a verdict before the same work is no longer offered for review.
const MOST_TRIES: usize = 3;

pub(super) struct FinishedEpic {
    name: String,
    merges: Vec<Oid>,
}

/// The designed epics whose cards are all finished, and whose merges no reviewer has read together.
pub(super) fn list_due(runtime: &Runtime, base: &BaseBranch) -> Result<Vec<FinishedEpic>> {
    let Runtime { workspace, ledger, .. } = runtime;
    let epics = backlog::list_designed_epics(workspace.root())?;
    if epics.is_empty() {
        return Ok(Vec::new());
    }
    let (backlog, facts) = (Backlog::load(workspace.root())?, Facts::load(workspace, ledger)?);
    base.read()?;
    let board = Board::new(&backlog, &base.history(), &facts);
    let reviews = ledger.latest("epic_reviewed", u32::MAX)?;

    let mut due = Vec::new();
    for (name, ids) in epics {
        let cards: Vec<&Card> = ids.iter().filter_map(|id| board.card(id)).collect();
        if !cards.iter().all(|card| card.state.is_finished() || card.state == State::Cut) {
            continue;
        }
        let done = cards.iter().filter(|card| card.state == State::Done);
        let merges = done.filter_map(|card| Some(card.delivery.as_ref()?.commit.clone())).collect();
        let epic = FinishedEpic { name, merges };
        if !epic.merges.is_empty() && !epic.is_read(&reviews) && has_merged_here(ledger, &ids)? {
            due.push(epic);
        }
    }
    Ok(due)
}

/// A new clone, or a new ledger, must not pay for a review of every old epic.
fn has_merged_here(ledger: &Ledger, cards: &[CardId]) -> Result<bool> {
    for card in cards {
        if ledger.cycles_of(card)?.iter().any(|cycle| cycle.outcome == Outcome::Merged) {
            return Ok(true);
        }
    }
    Ok(false)
}

impl FinishedEpic {
    fn is_read(&self, reviews: &[Entry]) -> bool {
        let mut tries = 0;
        for entry in reviews {
            if let Event::EpicReviewed { epic, merges, verdict, .. } = &entry.event
                && *epic == self.name
                && self.merges.iter().all(|merge| merges.contains(merge))
            {
                tries += if verdict.is_some() { MOST_TRIES } else { 1 };
            }
        }
        tries >= MOST_TRIES
    }

    /// Calls a reviewer on the files of `tip`. With none free to work, the epic stays due.
    pub fn review(&self, runtime: &Runtime, agents: &Agents, tip: &Oid) -> Result<()> {
        let (workspace, stop) = (&runtime.workspace, &runtime.stop);
        let Some(requirement) = backlog::load_requirement(workspace.root(), &self.name)? else {
            return Ok(());
        };
        let placement = &Placement::default();
        let part = Vacancy { role: Role::Evaluate, seed: &self.name, builder: None, placement };
        let cast = agents.cast(part, &mut None, stop, &|_| {})?;
        let Cast::Ready(agent, skipped) = cast else { return Ok(()) };
        let prompt = prompt::review_epic(workspace, &self.name, &requirement, &self.merges, tip)?;
        let logs = Logs { prefix: format!("logs/epics/{}-", runtime.ledger.last_seq()?), stop };
        let request = CallRequest {
            role: Role::Evaluate,
            subject: CallSubject::Epic(&self.name),
            agent: &agent.masked(&prompt.mask),
            skipped: &skipped,
            prompt: &prompt.text,
            lenses: &prompt.lenses,
            most_usd: None,
            timeout: None,
            wants_all: true,
            logs: &logs,
        };
        runtime.slots.with(Purpose::Read, tip, |slot| {
            prompt::prepare_reader(slot, (tip, tip), &logs)?;
            agents
                .call(&request, slot, &mut EpicCall { ledger: &runtime.ledger, epic: self })
                .map(drop)
        })
    }
}

/// Records the answer of a review that was under way when Roll was killed.
pub(super) fn recover(runtime: &Runtime, agents: &Agents) -> Result<()> {
    let ledger = &runtime.ledger;
    let Some(started) = ledger.latest("epic_reviewing", 1)?.pop() else { return Ok(()) };
    let has_ended =
        ledger.latest("epic_reviewed", 1)?.pop().is_some_and(|end| end.seq > started.seq);
    match started.event {
        Event::EpicReviewing { epic, merges, ask } if !has_ended => {
            let epic = &FinishedEpic { name: epic, merges };
            agents.recall(&ask, started.at, None, &mut EpicCall { ledger, epic }).map(drop)
        }
        _ => Ok(()),
    }
}

/// The epic's side of its one call.
struct EpicCall<'a> {
    ledger: &'a Ledger,
    epic: &'a FinishedEpic,
}

impl Requester for EpicCall<'_> {
    fn begin(&mut self, ask: &Ask, _: &mut Slot) -> Result<()> {
        let (epic, merges) = (self.epic.name.clone(), self.epic.merges.clone());
        let started = Event::EpicReviewing { epic, merges, ask: Box::new(ask.clone()) };
        self.ledger.append(About::Loop, started).map(drop)
    }

    fn show(&mut self, _: &str, _: Option<f64>) {}

    fn read(&mut self, result: &CallResult, _: Option<&Slot>) -> Result<Answer, Problem> {
        let Judgement { verdict, score, findings } = hand_back::of_reviewer(&result.reply.text)?;
        let (agent, independence) = (result.call.agent.clone(), Independence::OtherAgent);
        Ok(Answer::Reviewed(Review { agent, verdict, score, findings, independence }))
    }

    fn end(&mut self, result: CallResult, answer: Answer, _: Option<&mut Slot>) -> Result<Answer> {
        let (verdict, mut findings) = match &answer {
            Answer::Reviewed(review) => (Some(review.verdict), review.findings.clone()),
            _ => (None, Vec::new()),
        };
        if findings.is_empty() && verdict.is_some_and(|verdict| verdict != Verdict::Accept) {
            findings.push("The reviewer did not accept the whole, and gave no reason.".to_owned());
        }
        let (epic, merges) = (self.epic.name.clone(), self.epic.merges.clone());
        let events = [
            Event::Answered { call: Box::new(result.call), answer: answer.clone() },
            Event::EpicReviewed { epic, merges, verdict, findings },
        ];
        self.ledger.append_all(About::Loop, events).map(|_| answer)
    }
}
