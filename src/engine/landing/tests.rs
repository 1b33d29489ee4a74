//! Drives a full merge queue through a model of the world, with seeded interleavings and kills.
//!
//! The cycles, the landing step, the queue's order and the rule for using an early gate are the real
//! ones. A tree is a set of bits, one for each card and the rest for the owner's own commits.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use super::order::{Departure, Forecast, QueueOrder, Ticket, Turn};
use super::speculation::Speculation;
use super::step::{LandStep, LandingFacts, next_step};
use crate::config::policy::Require;
use crate::engine::cycle::tests::{make, oid, started};
use crate::engine::cycle::{Cycle, Rules, Step};
use crate::ids::Oid;
use crate::ledger::event::{End, Event, Feedback, GateResult, Work};

const CARDS: usize = 6;

/// Far more than any run needs: the dice run out, and then the cards simply take turns.
const MOST_MOVES: usize = 5000;

type Tree = u32;

fn bits(tree: &Oid) -> Tree {
    Tree::from_str_radix(tree.as_str(), 16).unwrap()
}

fn work(tree: Tree) -> Work {
    Work { commit: oid(tree), tree: oid(tree) }
}

struct Card {
    own: Tree,
    cycle: Cycle,
    /// A kill loses this and what follows.
    ticket: Option<Ticket>,
    is_first: bool,
    tip: Option<Oid>,
    /// The tree on which a gate of its own is running, ahead of its turn.
    gating_on: Option<Oid>,
    speculation: Option<Speculation<bool>>,
}

struct World {
    rules: Rules,
    /// A tree fails the tests if it holds both cards of any of these pairs.
    clashes: Vec<Tree>,
    base: Tree,
    order: QueueOrder,
    window: usize,
    cards: Vec<Card>,
    passed: HashSet<Tree>,
    landed: Vec<Tree>,
    early_gates_used: u32,
}

impl World {
    /// Every card has been built, and has passed on the empty base.
    fn new(window: usize, clashes: Vec<Tree>) -> Self {
        let rules = Rules {
            revisions: 0,
            test: "test".to_owned(),
            require: Require::Passes,
            review: false,
            design: false,
        };
        let mut world = Self {
            rules,
            clashes,
            base: 0,
            order: QueueOrder::new(window),
            window,
            cards: Vec::new(),
            passed: HashSet::new(),
            landed: Vec::new(),
            early_gates_used: 0,
        };
        for own in (0..CARDS).map(|number| 1 << number) {
            let call = json!({"role": "execute", "agent": "a", "adapter": "command", "started": "2026-01-01T00:00:00Z", "millis": 1, "prompt": "p", "log": "l"});
            let built = json!({"type": "built", "outcome": "done", "summary": "", "checks": []});
            let adopted = Event::Adopted { call: make(call), answer: make(built), work: work(own) };
            let cycle = Cycle::replay([&started(oid(0)), &adopted, &gated(own, true)]).unwrap();
            world.passed.insert(own);
            world.cards.push(Card {
                own,
                cycle,
                ticket: None,
                is_first: false,
                tip: None,
                gating_on: None,
                speculation: None,
            });
        }
        world
    }

    fn is_green(&self, tree: Tree) -> bool {
        self.clashes.iter().all(|pair| tree & pair != *pair)
    }

    fn run_tests(&mut self, tree: Tree) -> bool {
        let is_green = self.is_green(tree);
        self.passed.extend(is_green.then_some(tree));
        is_green
    }

    fn kill(&mut self) {
        self.order = QueueOrder::new(self.window);
        for card in &mut self.cards {
            (card.ticket, card.is_first, card.tip) = (None, false, None);
            (card.gating_on, card.speculation) = (None, None);
        }
    }

    fn leave(&mut self, at: usize, departure: Departure) {
        let card = &mut self.cards[at];
        (card.is_first, card.speculation) = (false, None);
        self.order.leave(card.ticket.take().unwrap(), departure);
    }

    fn advance_card(&mut self, at: usize) {
        let event = match self.cards[at].cycle.next(&self.rules) {
            Step::Land(work) => self.land(at, &work),
            Step::Gate(work) => Some(self.gate(at, &work)),
            Step::Confirm(commit) => Some(Event::Ended(End::Merged { commit })),
            Step::Fail { failure, .. } => Some(Event::Ended(End::Failed(failure))),
            Step::Ended(_) => None,
            step => panic!("the queue led to {step:?}, which pays an agent"),
        };
        event.iter().for_each(|event| self.cards[at].cycle.apply(event));
    }

    fn gate(&mut self, at: usize, work: &Work) -> Event {
        let (card, tree) = (&mut self.cards[at], bits(&work.tree));
        let known =
            card.speculation.take().and_then(|it| it.stands_for(&card.cycle, &card.cycle.base));
        let (ticket, base) = (card.ticket, card.cycle.base.clone());
        self.early_gates_used += u32::from(known.is_some());
        if let (None, Some(ticket)) = (known, ticket) {
            self.order.lead(ticket, base.clone(), work.tree.clone());
        }
        let is_green = known.unwrap_or_else(|| self.run_tests(tree));
        if !is_green {
            assert!(!self.is_green(tree), "a card was charged for another tree's failure");
            assert_eq!(bits(&base) & !self.base, 0, "a card was charged for one that never landed");
            if ticket.is_some() {
                self.leave(at, Departure::Failed);
            }
        }
        gated(tree, is_green)
    }

    fn land(&mut self, at: usize, offered: &Work) -> Option<Event> {
        let card = &mut self.cards[at];
        let facts = LandingFacts {
            is_first: card.is_first,
            tip: card.tip.take(),
            ..LandingFacts::default()
        };
        match next_step(&card.cycle, &facts) {
            LandStep::Queue => self.queue(at),
            LandStep::Refresh => card.tip = Some(oid(self.base)),
            LandStep::Rebase(base) => {
                let work = Some(work(bits(&base) | card.own));
                return Some(Event::Rebased {
                    base,
                    work,
                    conflicts: Vec::new(),
                    landed: Vec::new(),
                });
            }
            // Git refuses a move from anywhere but the tip.
            LandStep::Advance if bits(&card.cycle.base) != self.base => {}
            LandStep::Advance => {
                self.base = bits(&offered.tree);
                assert!(self.passed.contains(&self.base), "a tree landed that never passed");
                self.landed.push(card.own);
                self.leave(at, Departure::Landed(offered.tree.clone()));
                return Some(Event::Merged { commit: offered.commit.clone() });
            }
            step => panic!("the local forge never leads to {step:?}"),
        }
        None
    }

    /// One move of a card that waits: it joins, starts a gate, ends one, or finds itself first.
    fn queue(&mut self, at: usize) {
        let own = self.cards[at].own;
        let ticket = *self.cards[at].ticket.get_or_insert_with(|| self.order.join());
        if let Some(on) = self.cards[at].gating_on.take() {
            // Even a gate that was outdated may end before it can be stopped.
            let tree = bits(&on) | own;
            let gated = self.run_tests(tree);
            if !gated {
                self.order.forecast(ticket, Forecast { on: on.clone(), tree: None });
            }
            let brief = self.cards[at].cycle.brief.clone();
            self.cards[at].speculation =
                Some(Speculation { base_tree: on, tree: oid(tree), brief, gated });
            return;
        }
        match self.order.turn(ticket) {
            Turn::First => self.cards[at].is_first = true,
            Turn::GateOn(on) => {
                let tree = Some(oid(bits(&on) | own));
                self.order.forecast(ticket, Forecast { on: on.clone(), tree });
                self.cards[at].gating_on = Some(on);
            }
            Turn::Wait => {}
        }
    }

    fn ending_of(&self, card: &Card) -> Option<End> {
        match card.cycle.next(&self.rules) {
            Step::Ended(end) => Some(end),
            _ => None,
        }
    }

    fn run(&mut self, dice: Vec<u8>) {
        let in_turn = (0..CARDS as u8).cycle().take(MOST_MOVES);
        for throw in dice.into_iter().chain(in_turn) {
            match throw {
                254.. => self.kill(),
                // The owner commits something of their own.
                252.. => {
                    self.base |= 1 << (CARDS as u32 + (self.base >> CARDS).count_ones()).min(31)
                }
                _ => self.advance_card(usize::from(throw) % CARDS),
            }
            if self.cards.iter().all(|card| self.ending_of(card).is_some()) {
                return;
            }
        }
        panic!("the queue does not empty");
    }
}

fn gated(tree: Tree, is_green: bool) -> Event {
    let test = json!({"command": "test", "exit": 0, "millis": 1, "log": "l"});
    let gate =
        json!({"tree": oid(tree), "test": test, "criteria": [], "weakened": [], "captures": []});
    let result =
        if is_green { GateResult::Passed } else { GateResult::Red(Feedback::new("red", "")) };
    Event::Gated { gate: make(gate), result }
}

#[test]
fn with_a_full_queue_no_card_is_lost_doubled_or_charged_for_another_and_every_landed_tree_passed() {
    let config = Config {
        cases: 500,
        rng_seed: RngSeed::Fixed(20),
        failure_persistence: None,
        ..Config::default()
    };
    let pair = (0..CARDS, 1..CARDS)
        .prop_map(|(one, gap)| -> Tree { (1 << one) | (1 << ((one + gap) % CARDS)) });
    let inputs =
        (1..=CARDS, prop::collection::vec(pair, 0..4), prop::collection::vec(any::<u8>(), 0..300));
    let (early, failed) = (std::cell::Cell::new(0), std::cell::Cell::new(0));
    let result = TestRunner::new(config).run(&inputs, |(window, clashes, dice)| {
        let mut world = World::new(window, clashes);
        world.run(dice);
        for card in &world.cards {
            let is_merged = matches!(world.ending_of(card), Some(End::Merged { .. }));
            let landings = world.landed.iter().filter(|own| **own == card.own).count();
            prop_assert_eq!(landings, usize::from(is_merged));
            prop_assert_eq!(world.base & card.own != 0, is_merged);
            prop_assert!(is_merged || !world.is_green(world.base | card.own));
            failed.set(failed.get() + u32::from(!is_merged));
        }
        early.set(early.get() + world.early_gates_used);
        Ok(())
    });
    result.unwrap();
    assert!(early.get() > 500 && failed.get() > 200, "too little happens: {early:?}, {failed:?}");
}
