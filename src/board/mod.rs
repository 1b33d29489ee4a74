//! Each card's state and the order of picking: a pure function of the backlog, git and the ledger.

mod facts;
mod stores;
#[cfg(test)]
mod tests;

pub use facts::{Facts, Merges};
pub use stores::{Stores, load_history, load_used_ids};

use foldhash::HashMap;
use serde::Serialize;

use self::facts::CutOff;
use crate::backlog::{Backlog, Row, Status};
use crate::git::history::{Delivery, History};
use crate::ids::{CardId, CardKind, Oid};
use crate::lang::{Message, msg};
use crate::ledger::event::{Awaited, QUESTION};
use crate::ledger::{Outcome, Tally};
use crate::text;

const OUT_OF_SIGHT: &str =
    "it may have merged before this shallow clone's history starts; run `git fetch --unshallow`";

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum State {
    Todo,
    Active,
    Waiting,
    Blocked,
    Deferred,
    Cut,
    Done,
    Legacy,
    Drift,
}

impl State {
    pub const ALL: [Self; 9] = [
        Self::Todo,
        Self::Active,
        Self::Waiting,
        Self::Blocked,
        Self::Deferred,
        Self::Cut,
        Self::Done,
        Self::Legacy,
        Self::Drift,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it satisfies a dependency.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Done | Self::Legacy)
    }
}

pub struct Card<'a> {
    pub row: &'a Row,
    pub state: State,
    /// Why it is in that state, when the state alone does not say.
    pub why: Option<Message>,
    /// Its last merge, unless the owner has overruled that.
    pub delivery: Option<Delivery>,
    pub tally: Option<&'a Tally>,
    /// Its own failures since it was last blocked or pardoned, in any clone.
    pub attempts: u32,
    /// It has used up its attempts, and its row does not say so yet.
    pub is_spent: bool,
    /// Its work is on origin and waits for approval, and this clone has no cycle of it.
    pub is_parked: bool,
    /// Its merge, while the loop has yet to revert that for the owner.
    pub undoes: Option<Oid>,
}

impl Card<'_> {
    /// The builder's question that blocks it.
    pub fn question(&self) -> Option<&str> {
        let why = self.why.as_deref().filter(|_| self.state == State::Blocked)?;
        let last = self.tally?.last.as_ref()?;
        last.question().filter(|_| why.starts_with(QUESTION.trim_end()))
    }

    /// Its `why`, when the owner wrote that in its row and Roll did not.
    pub fn owners_words(&self) -> Option<&str> {
        let why = self.why.as_deref().filter(|_| self.question().is_none())?;
        match (self.state, &self.row.status) {
            (State::Deferred, _) => Some(why),
            (State::Blocked, Status::Blocked(_)) if find_failure(self.tally, why).is_none() => {
                Some(why)
            }
            _ => None,
        }
    }

    /// Its `why` as a sentence of Roll's, which quotes the owner if the words are theirs.
    pub fn quoted_why(&self) -> Option<Message> {
        let quoted = self.owners_words().map(|words| msg!("its row says: {words}"));
        quoted.or_else(|| self.why.clone())
    }
}

pub struct Board<'a> {
    cards: Vec<Card<'a>>,
    backlog: &'a Backlog,
    cut_off: Option<&'a CutOff>,
}

impl<'a> Board<'a> {
    pub fn new(backlog: &'a Backlog, history: &History, facts: &'a Facts) -> Self {
        let cards: Vec<Card> =
            backlog.rows().iter().map(|row| judge(row, history, facts)).collect();
        let mut board = Self { cards, backlog, cut_off: facts.cut_off.as_ref() };
        board.follow_parts();
        board
    }

    /// In file order.
    pub fn cards(&self) -> &[Card<'a>] {
        &self.cards
    }

    /// Of two rows with one ID, the first stands for it.
    pub fn card(&self, id: &CardId) -> Option<&Card<'a>> {
        self.backlog.place_of(id).map(|place| &self.cards[place])
    }

    pub fn count(&self, state: State) -> usize {
        self.cards.iter().filter(|card| card.state == state).count()
    }

    /// The cards that could start now: `FIX`, then `US`, then `REFACTOR`, each in file order.
    pub fn ready(&self) -> impl Iterator<Item = &Card<'a>> {
        let of_kind = move |kind| {
            self.cards
                .iter()
                .filter(move |card| card.state == State::Todo && card.row.id.kind() == kind)
        };
        [CardKind::Fix, CardKind::Story, CardKind::Refactor]
            .into_iter()
            .flat_map(of_kind)
            .filter(|card| self.obstacle(card).is_none())
    }

    /// Why a Todo card cannot start.
    pub fn obstacle(&self, card: &Card) -> Option<Message> {
        if card.row.id.kind() == CardKind::Idea {
            return Some(msg!("an IDEA is never picked"));
        }
        if let Some(fault) = &card.row.fault {
            return Some(fault.clone());
        }
        if self.cut_off.is_some_and(|cut_off| cut_off.may_hide(&card.row.id)) {
            return Some(OUT_OF_SIGHT.into());
        }
        card.row.depends_on.iter().find_map(|id| match self.card(id) {
            Some(other) if other.state.is_finished() => None,
            Some(_) if self.leads_back(id, &card.row.id) => {
                Some(msg!("it depends on {id}, which depends on it: a circular dependency"))
            }
            Some(other) => Some(msg!("it depends on {id}, which is {}", other.state.name())),
            None => Some(msg!("it depends on {id}, which is not in the backlog")),
        })
    }

    /// Looks only a short way, since this runs for every card that waits. `lint` finds any circle.
    fn leads_back(&self, from: &CardId, to: &CardId) -> bool {
        let mut seen = vec![from];
        for next in 0..32 {
            let Some(&id) = seen.get(next) else { break };
            let unfinished = self.card(id).filter(|card| !card.state.is_finished());
            for dependency in unfinished.iter().flat_map(|card| &card.row.depends_on) {
                if !seen.contains(&dependency) {
                    seen.push(dependency);
                }
            }
        }
        seen.contains(&to)
    }

    /// A card that was split is Done when its parts all are, and waits for them until then.
    fn follow_parts(&mut self) {
        let mut parts: HashMap<usize, Vec<(&CardId, State)>> = HashMap::default();
        for card in self.cards.iter().filter(|card| card.state != State::Cut) {
            if let Some(whole) =
                card.row.split_from.as_ref().and_then(|id| self.backlog.place_of(id))
            {
                parts.entry(whole).or_default().push((&card.row.id, card.state));
            }
        }
        for (whole, parts) in parts {
            let card = &mut self.cards[whole];
            let left: Vec<&str> = parts
                .iter()
                .filter(|(_, state)| !state.is_finished())
                .map(|(id, _)| id.as_str())
                .collect();
            (card.state, card.why) = match (&card.row.status, left.is_empty()) {
                _ if card.delivery.is_some() => continue,
                (Status::Todo { .. } | Status::Done, true) => (State::Done, None),
                (Status::Todo { .. }, false) => {
                    (State::Waiting, Some(msg!("it was split, and waits for {}", left.join(", "))))
                }
                (Status::Done, false) => (
                    State::Drift,
                    Some(msg!("its row says Done, and its parts {} are not", left.join(", "))),
                ),
                _ => continue,
            };
            card.is_spent = false;
        }
    }
}

/// The card's last merge, unless reopening it overruled that.
pub fn delivery(row: &Row, history: &History, merges: &Merges) -> Option<Delivery> {
    let delivery = history.delivery(&row.id, merges.of(&row.id))?;
    let last_word = delivery.revert.as_ref().unwrap_or(&delivery.commit);
    let is_overruled = row.overrules.as_ref().is_some_and(|id| last_word.as_str().starts_with(id));
    (!is_overruled).then_some(delivery)
}

fn judge<'a>(row: &'a Row, history: &History, facts: &'a Facts) -> Card<'a> {
    let (delivery, tally, claim) = (
        delivery(row, history, &facts.merges),
        facts.tallies.get(&row.id),
        facts.claims.get(&row.id),
    );
    let elsewhere =
        claim.map_or(0, |claim| claim.attempts_since(tally.and_then(|tally| tally.cleared)));
    let attempts = tally.map_or(0, |tally| tally.attempts).max(elsewhere);
    let held = claim.filter(|claim| claim.is_held_by_other_than(facts.clone.as_ref(), facts.now));
    let open = tally
        .and_then(Tally::open_cycle)
        .map(|cycle| (cycle.outcome_given(facts.loop_is_alive), cycle));
    let reason = |reason: &'static str| Some(Message::from(reason));
    let owners = |words: &str| (!words.is_empty()).then(|| Message::verbatim(words));
    let (mut is_spent, mut is_parked) = (false, false);
    let undo = facts.undos.get(&row.id);
    let undo = undo.filter(|undo| delivery.as_ref().is_some_and(|it| it.commit == undo.commit));

    let (state, why) = match (&delivery, &row.status) {
        (Some(Delivery { revert: Some(revert), .. }), status)
            if *status == Status::Cut || undo.is_some() =>
        {
            (State::Cut, Some(msg!("its merge was reverted by {}", revert.short())))
        }
        (Some(Delivery { revert: Some(revert), .. }), _) => {
            (State::Drift, Some(msg!("its merge was reverted by {}", revert.short())))
        }
        (Some(_), _) if undo.is_some_and(|undo| undo.is_pending) => {
            let waits = open.and_then(|(_, cycle)| cycle.reason.clone());
            (State::Done, waits.or(reason("the loop has yet to revert it, as you asked")))
        }
        (Some(_), _) => (State::Done, None),
        (None, Status::Done) if history.mention(&row.id).is_some() => (State::Done, None),
        (None, Status::Done) if facts.cut_off.is_some() => (State::Drift, reason(OUT_OF_SIGHT)),
        (None, Status::Done) => (State::Drift, reason("its row says Done, and git shows no merge")),
        (None, Status::Legacy) => (State::Legacy, None),
        (None, Status::Cut) => (State::Cut, None),
        (None, Status::Blocked(why)) => (State::Blocked, find_failure(tally, why).or(owners(why))),
        (None, Status::Deferred(why)) => (State::Deferred, owners(why)),
        (None, Status::Unknown(cell)) => {
            (State::Blocked, Some(msg!("its status, `{cell}`, is not one that Roll knows")))
        }
        (None, Status::InProgress) => (State::Active, reason("its row says In Progress")),
        (None, Status::Todo { .. }) => match (held, open) {
            (_, None) if let Some(why) = claim.and_then(|claim| claim.awaits_approval()) => {
                is_parked = true;
                (State::Waiting, Some(why.edit(text::one_line)))
            }
            (Some(claim), _) if claim.waiting => {
                (State::Waiting, reason("another clone left it waiting"))
            }
            (Some(claim), _) => {
                (State::Active, Some(msg!("another clone has it until {:.0}", claim.expires)))
            }
            (None, Some((Outcome::Running, _))) => (State::Active, None),
            (None, Some((_, cycle))) if cycle.awaits == Some(Awaited::Answer) => {
                (State::Todo, reason("it is unblocked, and goes on from its work"))
            }
            (None, Some((Outcome::Waiting, cycle))) => (State::Waiting, cycle.reason.clone()),
            (None, Some(_)) => (State::Todo, reason("it was interrupted, and its work is kept")),
            (None, None) if attempts >= facts.attempts => {
                is_spent = true;
                let last = tally
                    .and_then(|tally| tally.last.as_ref()?.reason.clone())
                    .unwrap_or("see the clone that made them".into());
                (State::Blocked, Some(out_of_attempts(attempts, &last)))
            }
            (None, None) => (State::Todo, None),
        },
    };
    let undoes = undo.filter(|undo| undo.is_pending && state == State::Done);
    let undoes = undoes.map(|undo| undo.commit.clone());
    Card { row, state, why, delivery, tally, attempts, is_spent, is_parked, undoes }
}

/// The reason of the card's last cycle, if `why` is what Roll writes in a row for that, which it may cut.
fn find_failure(tally: Option<&Tally>, why: &str) -> Option<Message> {
    let last = tally?.last.as_ref()?.reason.as_ref()?;
    let attempts = why.split(' ').next()?.parse().ok();
    let counted = attempts.map(|attempts| out_of_attempts(attempts, last));
    let mut written = [last.clone()].into_iter().chain(counted).map(|it| it.edit(text::one_line));
    written.find_map(|whole| match why.strip_suffix('…') {
        _ if whole == why => Some(whole),
        Some(start) if whole.starts_with(start) => Some(Message::verbatim(why)),
        _ => None,
    })
}

fn out_of_attempts(attempts: u32, last: &Message) -> Message {
    msg!("{} failed: {last}", text::count(attempts as usize, "attempt"))
}

/// A reason as a row holds it.
pub fn as_in_row(reason: &str) -> String {
    text::clip(&text::one_line(reason), 400)
}
