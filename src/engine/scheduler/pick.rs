//! Which cards the scheduler starts, and in what order. It is pure.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use crate::engine::runtime::Options;
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::text;

/// A card that could move, as the board shows it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct MovableCard<'a> {
    pub card: &'a CardId,
    /// The card that it is a part of.
    pub split_from: Option<&'a CardId>,
    pub cycle: LastCycle,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LastCycle {
    /// There is none, or it has ended.
    Closed,
    /// It was stopped or killed, or its builder asked a question. An agent has work left in it.
    Interrupted,
    /// It was left waiting. Taking it up again counts toward no limit of the run.
    Waiting,
    /// The owner's own agent has it.
    Hosted,
}

/// What this run has done with cards so far.
#[derive(Default)]
pub(super) struct Memory {
    /// The cards that this run does not take again, unless the owner approves or pardons one.
    pub set_down: HashSet<CardId>,
    /// How often each card has failed in this run through no fault of its own.
    pub env_failures: HashMap<CardId, u32>,
}

/// Whether `scope` has the card, or the card that it is a part of.
pub(super) fn is_named(scope: &[CardId], card: &CardId, split_from: Option<&CardId>) -> bool {
    scope.contains(card) || split_from.is_some_and(|whole| scope.contains(whole))
}

/// The cards to start, first to last. An empty `scope` means every card.
///
/// Open cycles come first, and otherwise the order of `candidates` is kept. A card that has failed
/// through no fault of its own goes to the back, so that it cannot hold up the rest.
pub(super) fn pick<'a>(
    mut candidates: Vec<MovableCard<'a>>,
    scope: &[CardId],
    memory: &Memory,
    is_in_hand: impl Fn(&CardId) -> bool,
) -> Vec<MovableCard<'a>> {
    candidates.retain(|&MovableCard { card, split_from, cycle }| {
        cycle != LastCycle::Hosted
            && !is_in_hand(card)
            && !memory.set_down.contains(card)
            && (scope.is_empty() || is_named(scope, card, split_from))
    });
    candidates.sort_by_key(|candidate| {
        let failures = memory.env_failures.get(candidate.card).copied().unwrap_or(0);
        (failures, candidate.cycle == LastCycle::Closed)
    });
    candidates
}

/// Which of the run's options allows no new work, after so many cycles and so much time.
pub(super) fn find_limit(options: &Options, cycles: u32, elapsed: Duration) -> Option<Message> {
    if let Some(most) = options.max_cycles.filter(|most| cycles >= *most) {
        return Some(msg!("it has run {}", text::count(most as usize, "cycle")));
    }
    let span = options.duration.filter(|span| elapsed >= *span)?;
    Some(msg!("its {} are up", text::duration(span)))
}

#[cfg(test)]
mod tests {
    use super::LastCycle::{Closed, Hosted, Interrupted, Waiting};
    use super::*;

    fn id(number: usize) -> CardId {
        format!("US-{number}").parse().unwrap()
    }

    /// The cards are numbered from 1, each is a part of US-9, and US-8 is in hand.
    fn picked(cycles: &[LastCycle], scope: &[CardId], memory: &Memory) -> Vec<CardId> {
        let (ids, whole): (Vec<CardId>, _) = ((1..=cycles.len()).map(id).collect(), id(9));
        let candidates = ids.iter().zip(cycles);
        let candidates =
            candidates.map(|(card, &cycle)| MovableCard { card, split_from: Some(&whole), cycle });
        let picked = pick(candidates.collect(), scope, memory, |card| *card == id(8));
        picked.into_iter().map(|candidate| candidate.card.clone()).collect()
    }

    #[test]
    fn open_cycles_come_first_and_a_hosts_card_is_left_alone() {
        let cycles = [Closed, Waiting, Hosted, Closed, Interrupted];
        assert_eq!(picked(&cycles, &[], &Memory::default()), [2, 5, 1, 4].map(id));
    }

    #[test]
    fn a_card_that_the_set_up_failed_goes_to_the_back_and_none_is_taken_twice() {
        let memory =
            Memory { set_down: [id(3)].into(), env_failures: [(id(1), 2), (id(2), 1)].into() };
        assert_eq!(picked(&[Closed; 8], &[], &memory), [4, 5, 6, 7, 2, 1].map(id));
    }

    #[test]
    fn a_scope_takes_the_cards_that_it_names_and_their_parts() {
        assert_eq!(picked(&[Waiting, Closed], &[id(2)], &Memory::default()), [id(2)]);
        assert_eq!(picked(&[Closed, Closed], &[id(9)], &Memory::default()), [1, 2].map(id));
    }

    #[test]
    fn a_limit_holds_from_the_moment_that_it_is_reached() {
        let hour = Duration::from_secs(3600);
        let options = Options { max_cycles: Some(2), duration: Some(hour), ..Options::default() };
        assert_eq!(find_limit(&options, 1, hour / 2), None);
        assert_eq!(find_limit(&options, 2, hour / 2).as_deref(), Some("it has run 2 cycles"));
        assert!(find_limit(&options, 0, hour).is_some_and(|why| why.ends_with("are up")));
        assert_eq!(find_limit(&Options::default(), u32::MAX, Duration::MAX), None);
    }
}
