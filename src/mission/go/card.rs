//! Delivers a step's change as a card, through the loop's ordinary cycle.
//!
//! The card's row is tagged with a key made from the call that did the work. So whatever a kill
//! interrupts, the card is found again and not made twice.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::answer::{find_active, submission};
use super::{Go, Place, Waiting, delivers, prompt};
use crate::backlog::{self, Backlog, NewCard, NewCriterion};
use crate::board::{self, State, Stores};
use crate::ids::{CardId, CardKind};
use crate::lang::{Message, msg};
use crate::ledger::event::{Answer, Awaited, Event, RunSummary};
use crate::mission::artifact::finding::{self, Finding};
use crate::mission::run::recovery;
use crate::mission::{Delivered, Run, RunRequest, RunStep, Runs, StepHandBack, Submission};
use crate::model::Call;
use crate::role::contract::Contract;
use crate::role::hand_back;
use crate::text;
use crate::workspace::digest;

const EPIC: &str = "missions";

/// A step whose work is done, and whose card has yet to merge.
pub(super) struct Carded {
    pub place: Place,
    attempt: u32,
    pub card: CardId,
    call: Call,
    said: StepHandBack,
    artifact: Option<String>,
}

/// The cards that steps have made.
pub(super) struct StepCards(Backlog);

impl StepCards {
    pub fn load(runs: &Runs, run: &Run) -> Result<Self> {
        let root = runs.workspace.root();
        let has_any = delivers(run) && root.join(backlog::FILE).exists();
        Ok(Self(if has_any { Backlog::load(root)? } else { Backlog::default() }))
    }

    pub fn of(&self, call: &Call) -> Option<&CardId> {
        self.0.row_with_key(&key(call)).map(|row| &row.id)
    }

    /// The card of a step that has been set going again, if it can still merge or has.
    pub fn find_live(
        &self,
        go: &Go,
        place: &Place,
        step: &RunStep,
        answers: &[(Call, Answer)],
    ) -> Result<Option<Carded>> {
        let Some(card) = &step.card else { return Ok(None) };
        let made = answers.iter().find(|(call, _)| self.of(call) == Some(card));
        let Some((call, Answer::Other { hand_back })) = made else { return Ok(None) };
        let is_this_attempts = call.step_call.as_ref().is_some_and(|it| it.attempt == step.attempt);
        if !is_this_attempts && matches!(go.fate(card)?, Fate::Lost(_)) {
            return Ok(None);
        }
        let given = submission(hand_back).map_err(anyhow::Error::msg)?;
        Carded::new(place.clone(), step, card.clone(), call, given).map(Some)
    }
}

/// A `task-key:` tag, which is a stored format.
fn key(call: &Call) -> String {
    format!("step-{}", digest(format!("{}\n{}", call.log.0, call.started).as_bytes()))
}

/// Changes need a card, unless the step sends the work back. So does a plan for them, unless there
/// is a reason to change nothing.
pub(super) fn is_needed(
    runs: &Runs,
    run: &Run,
    step: &RunStep,
    call: &Call,
    given: &Submission,
) -> Result<bool> {
    let said = given.hand_back.as_ref().filter(|said| step.delivers && said.is_clear());
    let Some(said) = said.filter(|said| !recovery::sends_back(run, step, said)) else {
        return Ok(false);
    };
    if call.step_call.as_ref().is_some_and(|step_call| step_call.work.is_some()) {
        return Ok(true);
    }
    let is_excused = words(said.rest.get("unchanged")).is_some()
        || said.rest.get("unchanged") == Some(&Value::Bool(true));
    Ok(!is_excused && !may_have_nothing_to_do(runs, run, step)?)
}

/// Whether it follows a merged change, or only clean audits.
fn may_have_nothing_to_do(runs: &Runs, run: &Run, step: &RunStep) -> Result<bool> {
    let mut above = run.upstream(&step.id);
    // Each task of a plan has work of its own, whatever the tasks before it merged.
    above.retain(|each| each.name != step.name);
    let mut outputs = above.iter().flat_map(|each| each.outputs());
    if outputs.any(|it| matches!(it.delivery, Some(Delivered::Merged { .. }))) {
        return Ok(true);
    }
    let is_audit = |each: &&&RunStep| {
        !each.delivers && (each.produces.contains("audit") || each.role == "security-reviewer")
    };
    let mut are_clean = Vec::new();
    for output in above.iter().filter(is_audit).filter_map(|each| each.output.as_ref()) {
        let handed_back = finding::in_list(&output.hand_back.findings);
        are_clean.push(
            finding::is_clean(&runs.read(output)?) && !handed_back.iter().any(Finding::is_open),
        );
    }
    Ok(!are_clean.is_empty() && !are_clean.contains(&false))
}

fn words(value: Option<&Value>) -> Option<String> {
    value?.as_str().map(text::one_line).filter(|words| !words.is_empty())
}

enum Fate {
    Merged,
    Open(Message),
    Lost(Message),
}

impl Carded {
    fn new(
        place: Place,
        step: &RunStep,
        card: CardId,
        call: &Call,
        given: Submission,
    ) -> Result<Self> {
        let said = given.hand_back.context("an agent's step has no hand-back")?;
        let (attempt, call) = (step.attempt, call.clone());
        Ok(Self { place, attempt, card, call, said, artifact: given.artifact })
    }
}

impl Go<'_> {
    pub(super) fn make_card(
        &self,
        run: &Run,
        step: &RunStep,
        call: &Call,
        given: Submission,
    ) -> Result<Carded> {
        let _effect = crate::crash::around("a step's card");
        let (workspace, place) = (&self.runs.workspace, (run.id.clone(), step.id.clone()));
        let draft = NewCard { imported: Some(key(call)), ..self.draft(run, step, &given)? };
        let added =
            backlog::add_once(workspace.root(), &[draft], &board::load_used_ids(workspace)?)?;
        let card = added.into_iter().next().context("the backlog took no card")?;
        self.runs.ask(&run.id, RunRequest::Card { step: step.id.clone(), card: card.clone() })?;
        self.tell(&place, &msg!("its change is the card {card}"))?;
        Carded::new(place, step, card, call, given)
    }

    /// Every word of it is an agent's or the task's, so none of it is written as a command.
    fn draft(&self, run: &Run, step: &RunStep, given: &Submission) -> Result<NewCard> {
        let said = given.hand_back.as_ref().context("an agent's step has no hand-back")?;
        let (guidance, contract) = (self.runs.guidance(run, &step.id)?, self.runs.contract(step)?);
        let title = words(said.rest.get("title")).unwrap_or_else(|| {
            let task = text::one_line(run.task.lines().next().unwrap_or_default());
            format!("{} ({})", text::clip(&task, 80), step.id)
        });
        let criteria = said.rest.get("criteria").and_then(Value::as_array).into_iter().flatten();
        let criteria = criteria.filter_map(|item| words(item.get("text").or(Some(item))));
        let write_scope = contract.write_scope.clone().unwrap_or_default();
        let data = json!({
            "run": run.id,
            "step": guidance,
            "contract": Contract { artifact: None, evidence: None, ..contract }.prose(),
            "artifact": text::head_and_tail(given.artifact.as_deref().unwrap_or_default(), 48 * 1024),
            "inputs": prompt::inputs(self.runs, run, &guidance)?,
        });
        let description = self.runs.workspace.templates.render("mission-card.md", &data)?;
        let repairs = matches!(run.mission.pack.as_deref(), Some("bugfix" | "security" | "swarm"));
        let title = text::clip(&self.engine.mask(&title), 120);
        Ok(NewCard {
            description: self.engine.mask(&description),
            criteria: criteria.map(NewCriterion::unchecked).collect(),
            epic: Some(EPIC.to_owned()),
            write_scope,
            ..NewCard::new(if repairs { CardKind::Fix } else { CardKind::Story }, title)
        })
    }

    /// Starts the card's cycle with the step's work, unless the card is past that.
    pub(super) fn hand_over(&self, Carded { card, call, said, .. }: &Carded) -> Result<()> {
        // A kill just after a merge leaves the cycle to be closed.
        let is_unclosed = self.runs.ledger.open_cycle_of(card)?.is_some();
        if !is_unclosed && !matches!(self.fate(card)?, Fate::Open(_)) {
            return Ok(());
        }
        let as_builder = |checks: Option<&Value>| {
            let built = json!({ "outcome": "done", "summary": said.summary, "checks": checks });
            hand_back::of_builder(&built.to_string())
        };
        // With checks that cannot be read, the gate asks the builder for others.
        let built = as_builder(said.rest.get("checks")).or_else(|_| as_builder(None));
        self.engine.adopt(card, call, built.map_err(anyhow::Error::msg)?)
    }

    /// Completes or fails the step, unless its card has still to be waited for.
    pub(super) fn end_with_card(
        &self,
        carded: &Carded,
        total: &RunSummary,
    ) -> Result<Option<Waiting>> {
        let Carded { place, attempt, card, said, artifact, .. } = carded;
        if find_active(&self.runs.load(&place.0)?, place, *attempt).is_none() {
            return Ok(None);
        }
        match self.fate(card)? {
            Fate::Merged => {
                let (artifact, hand_back) = (artifact.clone(), Some(said.clone()));
                let given = Submission {
                    artifact,
                    hand_back,
                    card: Some(card.clone()),
                    ..Submission::default()
                };
                self.hand_in(place, *attempt, given).map(|_| None)
            }
            Fate::Lost(reason) => self.fail(place, *attempt, reason).map(|_| None),
            Fate::Open(reason) => {
                let mut told = total.unmerged.iter().chain(&total.held);
                let told = told.find(|(other, _)| other == card).map(|(_, why)| why.clone());
                let last = self.runs.ledger.cycles_of(card)?.pop();
                let last = last.map(|cycle| self.runs.ledger.entries_of(&cycle.id)).transpose()?;
                let for_approval = last.iter().flat_map(|entries| entries.last()).any(|entry| {
                    matches!(entry.event, Event::Waiting { on: Awaited::Approval, .. })
                });
                Ok(Some(Waiting {
                    card: card.clone(),
                    reason: told.unwrap_or(reason),
                    for_approval,
                }))
            }
        }
    }

    fn fate(&self, id: &CardId) -> Result<Fate> {
        let stores = Stores::load(&self.runs.workspace)?;
        let board = stores.board();
        let Some(card) = board.card(id) else {
            return Ok(Fate::Lost(msg!("its card {id} is gone from the backlog")));
        };
        let (state, why) = (card.state.name(), card.why.clone());
        Ok(match (card.state, why.clone()) {
            (State::Done, _) => Fate::Merged,
            (State::Todo | State::Active | State::Waiting | State::Deferred, _) => {
                Fate::Open(why.unwrap_or("it has not merged yet".into()))
            }
            (State::Blocked | State::Cut | State::Legacy | State::Drift, Some(why)) => {
                Fate::Lost(msg!("its card {id} is {state}: {why}"))
            }
            (State::Blocked | State::Cut | State::Legacy | State::Drift, None) => {
                Fate::Lost(msg!("its card {id} is {state}, and git shows no merge of it"))
            }
        })
    }
}
