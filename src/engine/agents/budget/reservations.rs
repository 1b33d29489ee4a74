//! Divides what is left of a budget among the calls that run at once. It is pure arithmetic.

use std::collections::BTreeMap;

/// A billionth absorbs the rounding in a sum of prices.
pub fn is_spent(left_usd: f64) -> bool {
    left_usd < 1e-9
}

/// What is set aside for each call in flight.
#[derive(Debug, Default)]
pub struct Reservations {
    held: BTreeMap<Ticket, f64>,
    issued: Ticket,
}

pub type Ticket = u64;

/// A call that asks for money.
#[derive(Clone, Copy, Debug, Default)]
pub struct MoneyRequest {
    /// What such a call has cost before. An agent that takes no cap will cost that again.
    pub expected_usd: f64,
    /// A share was too little for it, so it waits to have all that is left.
    pub wants_all: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grant {
    /// `is_all` says that the cap is everything that is left.
    Share {
        ticket: Ticket,
        cap_usd: f64,
        is_all: bool,
    },
    /// The calls in flight may spend the rest, so it has to wait for one to end.
    Wait,
    Spent,
}

impl Reservations {
    /// `left_usd` counts the calls that have ended, and `jobs` is how many may run at once.
    pub fn take(&mut self, left_usd: f64, jobs: u32, need: MoneyRequest) -> Grant {
        let free = left_usd - self.held.values().sum::<f64>();
        if is_spent(left_usd) {
            return Grant::Spent;
        } else if is_spent(free) || need.wants_all && !self.held.is_empty() {
            return Grant::Wait;
        }
        let idle = if need.wants_all { 1 } else { (jobs as usize).saturating_sub(self.held.len()) };
        let cap_usd = (free / idle.max(1) as f64).max(need.expected_usd).min(free);
        let is_all = is_spent(left_usd - cap_usd);
        self.issued += 1;
        self.held.insert(self.issued, cap_usd.max(need.expected_usd));
        Grant::Share { ticket: self.issued, cap_usd, is_all }
    }

    /// The call's cost must be on record by now, so that the money is never counted as free.
    pub fn give_back(&mut self, ticket: Ticket) {
        self.held.remove(&ticket);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[derive(Clone, Debug)]
    enum Move {
        Ask {
            cost: f64,
            takes_cap: bool,
            need: MoneyRequest,
        },
        End(usize),
        /// Every call is cut short after this part of its cost. The next run reads that from its log.
        Kill(f64),
    }

    fn moves() -> impl Strategy<Value = Vec<Move>> {
        let ask = (
            0.0..30.0,
            any::<bool>(),
            prop_oneof![Just(0.0), 0.0..30.0],
            prop::bool::weighted(0.1),
        )
            .prop_map(|(cost, takes_cap, expected_usd, wants_all)| Move::Ask {
                cost,
                takes_cap,
                need: MoneyRequest { expected_usd, wants_all },
            });
        let any_move = prop_oneof![5 => ask, 4 => (0..16usize).prop_map(Move::End), 1 => (0.0..=1.0).prop_map(Move::Kill)];
        prop::collection::vec(any_move, 0..200)
    }

    proptest! {
        #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() })]

        #[test]
        fn only_an_agent_that_takes_no_cap_overshoots_and_by_one_call_for_each_job(
            budget in 0.0..200.0f64,
            jobs in 1..8u32,
            all_take_caps: bool,
            moves in moves(),
        ) {
            let (mut reservations, mut spent, mut dearest_uncapped) = (Reservations::default(), 0.0, 0.0f64);
            // Each call's ticket, its cap, and what it will cost.
            let mut flying: Vec<(Ticket, f64, f64)> = Vec::new();
            for next in moves {
                match next {
                    Move::Ask { cost, takes_cap, need } if flying.len() < jobs as usize => {
                        match reservations.take(budget - spent, jobs, need) {
                            Grant::Share { ticket, cap_usd, .. } => {
                                let takes_cap = takes_cap || all_take_caps;
                                dearest_uncapped = dearest_uncapped.max(if takes_cap { 0.0 } else { cost });
                                flying.push((ticket, cap_usd, if takes_cap { cost.min(cap_usd) } else { cost }));
                                let caps: f64 = flying.iter().map(|call| call.1).sum();
                                prop_assert!(cap_usd > 0.0 && caps <= budget - spent + 1e-6);
                            }
                            Grant::Wait => prop_assert!(!flying.is_empty(), "it would wait for ever"),
                            Grant::Spent => prop_assert!(spent > budget - 1e-6),
                        }
                    }
                    Move::End(which) if !flying.is_empty() => {
                        let (ticket, _, cost) = flying.swap_remove(which % flying.len());
                        spent += cost;
                        reservations.give_back(ticket);
                    }
                    Move::Kill(part) => {
                        spent += flying.drain(..).map(|call| call.2 * part).sum::<f64>();
                        reservations = Reservations::default();
                    }
                    Move::Ask { .. } | Move::End(_) => {}
                }
                let at_worst = spent + flying.iter().map(|call| call.2).sum::<f64>();
                prop_assert!(at_worst <= budget + f64::from(jobs) * dearest_uncapped + 1e-6);
            }
        }
    }
}
