//! The order of the merge queue, and the tree on which each card in it is to be gated.
//!
//! It is pure, and only a forecast: whether a gate counts is decided when its card is first, by
//! comparing the trees that it ran on with the real ones.

use crate::ids::Oid;

pub(super) type Ticket = u64;

pub(super) struct QueueOrder {
    entries: Vec<Entry>,
    /// The base's tree, as the first card last saw it or left it.
    base: Option<Oid>,
    /// How many cards, counted from the first, may be gated at once.
    window: usize,
    widest: usize,
    issued: Ticket,
}

struct Entry {
    ticket: Ticket,
    forecast: Option<Forecast>,
}

/// What a card makes of the tree below it.
#[derive(Clone, Debug)]
pub(super) struct Forecast {
    pub on: Oid,
    /// `None` when the card conflicts with that tree or fails on it. Those behind leave it out.
    pub tree: Option<Oid>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Turn {
    First,
    /// Gate on this tree, which is the base plus the cards ahead.
    GateOn(Oid),
    Wait,
}

/// Why a card leaves the queue.
pub(super) enum Departure {
    /// The base has this tree now.
    Landed(Oid),
    /// Its gate was red on the real base.
    Failed,
    /// It was stopped, or needs an agent or a person.
    Other,
}

impl QueueOrder {
    pub fn new(widest: usize) -> Self {
        Self { entries: Vec::new(), base: None, window: widest, widest, issued: 0 }
    }

    pub fn join(&mut self) -> Ticket {
        self.issued += 1;
        self.entries.push(Entry { ticket: self.issued, forecast: None });
        self.issued
    }

    /// A failure halves the window, and a landing widens it by one.
    pub fn leave(&mut self, ticket: Ticket, departure: Departure) {
        self.entries.retain(|entry| entry.ticket != ticket);
        match departure {
            Departure::Landed(tree) => {
                self.base = Some(tree);
                self.window = self.widest.min(self.window + 1);
            }
            Departure::Failed => self.window = (self.window / 2).max(1),
            Departure::Other => {}
        }
    }

    pub fn turn(&self, ticket: Ticket) -> Turn {
        match self.position(ticket) {
            Some(0) => Turn::First,
            Some(position) if position < self.window && !self.holds(ticket) => {
                self.tree_below(position).cloned().map_or(Turn::Wait, Turn::GateOn)
            }
            _ => Turn::Wait,
        }
    }

    pub fn forecast(&mut self, ticket: Ticket, forecast: Forecast) {
        if let Some(position) = self.position(ticket) {
            self.entries[position].forecast = Some(forecast);
        }
    }

    /// The first card has seen that the base is `base`, and would make `tree` of it.
    pub fn lead(&mut self, ticket: Ticket, base: Oid, tree: Oid) {
        self.base = Some(base.clone());
        self.forecast(ticket, Forecast { on: base, tree: Some(tree) });
    }

    /// Whether the card's forecast is made on the tree that is now expected below it.
    pub fn holds(&self, ticket: Ticket) -> bool {
        let Some(position) = self.position(ticket) else { return false };
        let forecast = self.entries[position].forecast.as_ref();
        forecast.is_some_and(|forecast| Some(&forecast.on) == self.tree_below(position))
    }

    /// `None` while a card ahead has yet to say what it makes of the tree below it.
    fn tree_below(&self, position: usize) -> Option<&Oid> {
        let mut tree = self.base.as_ref()?;
        for entry in &self.entries[..position] {
            let forecast = entry.forecast.as_ref().filter(|forecast| forecast.on == *tree)?;
            tree = forecast.tree.as_ref().unwrap_or(tree);
        }
        Some(tree)
    }

    fn position(&self, ticket: Ticket) -> Option<usize> {
        self.entries.iter().position(|entry| entry.ticket == ticket)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::cycle::tests::oid;

    /// Queues `count` cards, and has the n-th of those in the window make the tree n.
    fn fill(order: &mut QueueOrder, count: u32) -> Vec<Ticket> {
        let tickets: Vec<Ticket> = (0..count).map(|_| order.join()).collect();
        for (number, &ticket) in (1..).zip(&tickets) {
            match order.turn(ticket) {
                Turn::First => order.lead(ticket, oid(0), oid(number)),
                Turn::GateOn(on) => {
                    order.forecast(ticket, Forecast { on, tree: Some(oid(number)) })
                }
                Turn::Wait => {}
            }
        }
        tickets
    }

    #[test]
    fn a_landing_keeps_the_gates_behind_it_and_lets_one_more_card_in() {
        let mut order = QueueOrder::new(3);
        let cards = fill(&mut order, 4);
        assert_eq!(order.turn(cards[3]), Turn::Wait);

        order.leave(cards[0], Departure::Landed(oid(1)));

        assert!(order.holds(cards[1]) && order.holds(cards[2]));
        assert_eq!(order.turn(cards[1]), Turn::First);
        assert_eq!(order.turn(cards[3]), Turn::GateOn(oid(3)));
    }

    #[test]
    fn those_behind_a_red_card_are_gated_again_without_it_before_it_has_left() {
        let mut order = QueueOrder::new(4);
        let cards = fill(&mut order, 4);

        order.forecast(cards[1], Forecast { on: oid(1), tree: None });

        assert_eq!(order.turn(cards[1]), Turn::Wait);
        assert_eq!(order.turn(cards[2]), Turn::GateOn(oid(1)));
        assert!(!order.holds(cards[3]));
        assert_eq!(order.turn(cards[3]), Turn::Wait);
    }

    #[test]
    fn a_base_that_someone_else_moved_outdates_every_gate() {
        let mut order = QueueOrder::new(3);
        let cards = fill(&mut order, 3);
        order.lead(cards[0], oid(10), oid(11));
        assert_eq!(order.turn(cards[1]), Turn::GateOn(oid(11)));
        assert!(!order.holds(cards[2]));
    }

    #[test]
    fn the_window_halves_after_a_failure_and_widens_by_one_after_a_landing() {
        let mut order = QueueOrder::new(8);
        let mut after = |departure| {
            let ticket = order.join();
            order.leave(ticket, departure);
            order.window
        };
        assert_eq!(after(Departure::Landed(oid(1))), 8);
        assert_eq!([(); 4].map(|()| after(Departure::Failed)), [4, 2, 1, 1]);
        assert_eq!(after(Departure::Other), 1);
        assert_eq!([(); 2].map(|()| after(Departure::Landed(oid(1)))), [2, 3]);
    }
}
