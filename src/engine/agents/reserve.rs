//! Which agents have used their plan up to `limits.reserve`.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::config::agents::Roster;
use crate::lang::{Message, msg};
use crate::model::{Call, PlanWindow};

#[derive(Default)]
pub(super) struct Reserve {
    /// The share of each window that is kept for the owner. At 0, nothing is.
    share: f64,
    /// What each agent last said of its plan, oldest first.
    reports: Vec<(String, Vec<PlanWindow>)>,
}

impl Reserve {
    pub fn new(share: f64) -> Self {
        Self { share, reports: Vec::new() }
    }

    pub fn learn(&mut self, call: &Call) {
        if self.share > 0.0 && !call.plan.is_empty() {
            self.reports.retain(|(agent, _)| *agent != call.agent);
            self.reports.push((call.agent.clone(), call.plan.clone()));
        }
    }

    /// For a new run. Only a call could tell that a window with no known end is over.
    pub fn forget_endless(&mut self) {
        for (_, windows) in &mut self.reports {
            windows.retain(|window| window.resets.is_some());
        }
    }

    /// The agents that are in the reserve, each with the reason. Agents that start the same program
    /// have one login, and so one plan.
    pub fn list(&self, roster: &Roster, now: Timestamp) -> HashMap<String, Message> {
        let program_of = |name: &str| roster.agent(name).map(|it| (it.adapter, it.command));
        let mut reserved = HashMap::new();
        for (reporter, windows) in &self.reports {
            let reached = windows.iter().filter(|window| self.is_reached(window, now));
            let longest = reached.max_by_key(|window| window.resets);
            let program = program_of(reporter);
            for name in roster.names().into_iter().filter(|name| program_of(name) == program) {
                match longest {
                    Some(window) => reserved.insert(name.to_owned(), explain(name, window)),
                    None => reserved.remove(name),
                };
            }
        }
        reserved
    }

    /// A figure counts before a warning, which a CLI also gives when a plan is only used quickly.
    fn is_reached(&self, window: &PlanWindow, now: Timestamp) -> bool {
        const ROUNDING: f64 = 1e-9;
        let is_open = window.resets.is_none_or(|resets| resets > now);
        is_open && window.used.map_or(window.warned, |used| used + self.share + ROUNDING >= 1.0)
    }
}

fn explain(agent: &str, window: &PlanWindow) -> Message {
    let state = match window.used {
        Some(used) => msg!("{agent} has used {:.0}% of its plan", used * 100.0),
        None => msg!("{agent} has nearly used up its plan"),
    };
    match window.resets {
        Some(resets) => msg!("{state}, and `limits.reserve` keeps the rest until {resets:.0}"),
        None => msg!("{state}, and `limits.reserve` keeps the rest"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_window_is_reached_from_the_edge_of_the_reserve_until_it_resets() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let is_reached = |used, warned, now| {
            let window = PlanWindow { name: String::new(), used, warned, resets: Some(at(10)) };
            Reserve::new(0.3).is_reached(&window, at(now))
        };
        assert!(is_reached(Some(0.7), false, 9) && is_reached(None, true, 9));
        assert!(!is_reached(Some(0.69), true, 9) && !is_reached(None, false, 9));
        assert!(!is_reached(Some(1.0), true, 10));
    }
}
