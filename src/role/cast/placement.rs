//! What one card says about its own builder: its `agent:` tag, and how far up a ladder it has come.

use anyhow::Result;

use crate::config::agents::{AgentChoice, Binding, CastingRule, Roster, Select, Strategy};
use crate::ids::{CardId, Role};
use crate::ledger::Ledger;
use crate::ledger::event::{Answer, BuildOutcome, End, Event, GateResult};
use crate::model::{Cause, Verdict};

#[derive(Clone, Debug, Default)]
pub struct Placement {
    named: Option<String>,
    last_builder: Option<String>,
    /// Whether the last builder's work has come back red or rejected.
    came_back: bool,
    /// Whether the last builder has asked the owner a question, which is no failure.
    has_asked: bool,
}

impl Placement {
    /// For a card that nobody has built yet. `named` is the agent in its tag.
    pub fn new(named: Option<&str>) -> Self {
        Self { named: named.map(str::to_owned), ..Self::default() }
    }

    /// Reads the card's attempts so far, where the binding is one that they matter to.
    pub fn load(
        roster: &Roster,
        ledger: &Ledger,
        card: &CardId,
        named: Option<&str>,
    ) -> Result<Self> {
        let mut placement = Self::new(named);
        if named.is_some() || ladder(roster).is_none() {
            return Ok(placement);
        }
        for cycle in ledger.cycles_of(card)? {
            for entry in ledger.entries_of(&cycle.id)? {
                if entry.cycle.as_ref() == Some(&cycle.id) {
                    placement.apply(&entry.event);
                }
            }
        }
        Ok(placement)
    }

    /// A conflict, a person's request and a failure that is not the card's say nothing of a builder.
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Asking(ask) if ask.role == Role::Execute => self.hand_to(Some(&ask.agent)),
            Event::Adopted { call, .. } => self.hand_to(Some(&call.agent)),
            Event::Ended(End::Merged { .. }) => self.hand_to(None),
            Event::Answered { answer: Answer::Built(hand_back), .. } => {
                self.has_asked = hand_back.outcome == BuildOutcome::Blocked;
            }
            Event::Answered { answer: Answer::Reviewed(review), .. } => {
                self.came_back |= review.verdict != Verdict::Accept;
            }
            Event::Gated { result: GateResult::Red(_), .. } => self.came_back = true,
            Event::SentBack(feedback) => self.came_back |= feedback.requests.is_empty(),
            Event::Ended(End::Failed(failure)) => {
                self.came_back |= failure.cause == Cause::Card && !self.has_asked;
            }
            _ => {}
        }
    }

    fn hand_to(&mut self, builder: Option<&String>) {
        (self.last_builder, self.came_back, self.has_asked) = (builder.cloned(), false, false);
    }

    pub fn is_named(&self) -> bool {
        self.named.is_some()
    }

    /// The builder whose work has come back, if the last one's has.
    pub fn failed_builder(&self) -> Option<&str> {
        self.last_builder.as_deref().filter(|_| self.came_back)
    }

    /// Whether the card is due to go to a higher rung than its last builder's.
    pub fn climbs(&self, roster: &Roster) -> bool {
        let Some(ladder) = ladder(roster) else { return false };
        self.came_back
            && self.last_rung(roster, &ladder).is_some_and(|at| at + 1 < ladder.from.len())
    }

    /// The binding of `role` for this card. A ladder is listed from the card's rung up, and then
    /// down, for when nobody above can work.
    pub fn binding(&self, roster: &Roster, role: Role) -> Binding {
        let mut binding = roster.binding(role);
        match (&self.named, &mut binding.rule) {
            _ if role != Role::Execute => {}
            (Some(named), CastingRule::Fixed(choice)) if is_same(roster, named, &choice.agent) => {}
            (Some(named), _) => {
                let rule = CastingRule::Fixed(AgentChoice { agent: named.clone(), model: None });
                return Binding { rule, place: None };
            }
            (None, CastingRule::Select(select)) if select.strategy == Strategy::Ladder => {
                let last = self.last_rung(roster, select).unwrap_or(0);
                let rung = last + usize::from(self.climbs(roster));
                select.from[..rung].reverse();
                select.from.rotate_left(rung);
            }
            (None, _) => {}
        }
        binding
    }

    fn last_rung(&self, roster: &Roster, ladder: &Select) -> Option<usize> {
        let last = self.last_builder.as_deref()?;
        ladder.from.iter().position(|choice| is_same(roster, last, &choice.agent))
    }
}

/// The builders' binding, if it is a ladder.
pub(super) fn ladder(roster: &Roster) -> Option<Select> {
    match roster.binding(Role::Execute).rule {
        CastingRule::Select(select) if select.strategy == Strategy::Ladder => Some(select),
        CastingRule::Select(_) | CastingRule::Fixed(_) => None,
    }
}

/// An agent may go by more than one name.
fn is_same(roster: &Roster, one: &str, other: &str) -> bool {
    let name_of = |name| roster.agent(name).map(|agent| agent.name);
    name_of(one).is_some() && name_of(one) == name_of(other)
}
