//! The recorded cycles, held against git, and their listing.

use std::collections::{BTreeMap, HashSet};
use std::ops::Deref;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::screen::{cost, plain, quiet, said, table};
use super::{Clock, Line, Tone};
use crate::board::{self, Merges, Stores};
use crate::git::history::History;
use crate::ids::CardId;
use crate::lang::{self, Message, msg, t};
use crate::ledger::{Outcome, PastCycle};
use crate::model::Cause;
use crate::text;
use crate::workspace::Workspace;

#[derive(Clone, Debug)]
pub struct ShownCycle {
    pub past: PastCycle,
    /// It is its card's last merge, and git shows that merge standing.
    pub is_delivered: bool,
    pub is_reverted: bool,
}

impl Deref for ShownCycle {
    type Target = PastCycle;

    fn deref(&self) -> &PastCycle {
        &self.past
    }
}

/// For a command that has no other use for the stores.
pub fn load(workspace: &Workspace, past: Vec<PastCycle>) -> Result<Vec<ShownCycle>> {
    let (history, merges) = if past.iter().any(|cycle| cycle.outcome == Outcome::Merged) {
        (board::load_history(workspace)?, Merges::load(&workspace.repo)?)
    } else {
        Default::default()
    };
    Ok(confirm(past, &history, &merges, workspace.loop_is_alive()?))
}

pub fn of(stores: &Stores, past: Vec<PastCycle>) -> Vec<ShownCycle> {
    confirm(past, &stores.history, &stores.facts.merges, stores.facts.loop_is_alive)
}

fn confirm(
    past: Vec<PastCycle>,
    history: &History,
    merges: &Merges,
    loop_is_alive: bool,
) -> Vec<ShownCycle> {
    let mut merged_later = HashSet::new();
    let confirm_one = |mut past: PastCycle| {
        let (mut is_delivered, mut is_reverted) = (false, false);
        if past.outcome == Outcome::Running && !loop_is_alive {
            past.outcome = Outcome::Interrupted;
        }
        if past.outcome == Outcome::Merged {
            let card = past.card.as_ref();
            let delivery = card.and_then(|card| history.delivery(card, merges.of(card)));
            let is_mentioned = || card.is_some_and(|card| history.mention(card).is_some());
            let is_shown = delivery.is_some() || (past.is_imported && is_mentioned());
            let is_last = merged_later.insert(card.cloned());
            let has_revert = delivery.is_some_and(|delivery| delivery.revert.is_some());
            is_reverted = is_last && has_revert;
            is_delivered = is_last && is_shown && !is_reverted;
            past.reason = match (is_shown, past.reason.take()) {
                (false, Some(status)) => Some(msg!("{status}, and git shows no merge")),
                (false, None) => Some(msg!("the base no longer has its merge")),
                _ if has_revert => Some(msg!("its merge was reverted")),
                _ if !is_last => Some(msg!("a later cycle delivered the card again")),
                _ => None,
            };
            if past.is_imported && !is_shown {
                (past.outcome, past.cause) = (Outcome::Failed, Some(Cause::Unknown));
            }
        }
        ShownCycle { past, is_delivered, is_reverted }
    };
    let mut cycles: Vec<ShownCycle> = past.into_iter().rev().map(confirm_one).collect();
    cycles.reverse();
    cycles
}

impl ShownCycle {
    /// It came to a result. One that is open or was interrupted counts toward nothing.
    pub fn is_decided(&self) -> bool {
        matches!(self.outcome, Outcome::Merged | Outcome::Failed)
    }

    /// The time that it is counted at: its end, or its start while it is open.
    pub fn moment(&self) -> Timestamp {
        self.ended.unwrap_or(self.started)
    }

    pub fn card_name(&self) -> &str {
        self.card.as_ref().map_or("?", |card| card.as_str())
    }

    pub fn tone(&self) -> Tone {
        match self.outcome {
            Outcome::Merged if self.is_delivered => Tone::Good,
            Outcome::Failed => Tone::Bad,
            Outcome::Merged | Outcome::Waiting => Tone::Warn,
            Outcome::Running | Outcome::Interrupted => Tone::Plain,
        }
    }

    pub fn why(&self) -> String {
        let reason = said(self.reason.clone().unwrap_or_default());
        self.cause.map_or_else(|| reason.clone(), |cause| lang::colon(&said(cause.name()), &reason))
    }

    /// Unknown for a cycle that was left open, since nothing says when its work stopped.
    pub fn took(&self, clock: &Clock) -> String {
        match (self.ended, self.outcome) {
            (None, Outcome::Interrupted) => "?".to_owned(),
            (ended, _) => clock.took(self.started, ended),
        }
    }

    /// Unknown while its first call is under way.
    fn cost_usd(&self) -> Option<f64> {
        self.spend.usd().filter(|_| self.outcome != Outcome::Running || self.spend.calls > 0)
    }

    pub fn cost(&self) -> String {
        self.cost_usd().map_or("?".to_owned(), |_| cost(&self.spend))
    }
}

impl Serialize for ShownCycle {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            id: &'a str,
            card: &'a Option<CardId>,
            outcome: Outcome,
            cause: Option<Cause>,
            reason: &'a Option<Message>,
            cost_usd: Option<f64>,
            unpriced_calls: u32,
            started: Timestamp,
            ended: Option<Timestamp>,
            builder: &'a Option<String>,
            delivered: bool,
            imported: bool,
        }
        let fields = Fields {
            id: &self.id,
            card: &self.card,
            outcome: self.outcome,
            cause: self.cause,
            reason: &self.reason,
            cost_usd: self.cost_usd(),
            unpriced_calls: self.spend.unpriced_calls,
            started: self.started,
            ended: self.ended,
            builder: &self.builder,
            delivered: self.is_delivered,
            imported: self.is_imported,
        };
        fields.serialize(serializer)
    }
}

#[derive(Default, Serialize)]
pub struct Counts {
    pub cycles: usize,
    pub merged: usize,
    pub failed: usize,
    causes: BTreeMap<&'static str, usize>,
}

impl Counts {
    pub fn of<'a>(cycles: impl IntoIterator<Item = &'a ShownCycle>) -> Self {
        let mut counts = Self::default();
        for cycle in cycles {
            counts.cycles += 1;
            counts.merged += usize::from(cycle.outcome == Outcome::Merged);
            if let Some(cause) = cycle.cause {
                counts.failed += 1;
                *counts.causes.entry(cause.name()).or_default() += 1;
            }
        }
        counts
    }

    pub fn parts(&self) -> [(Tone, String); 3] {
        let causes: Vec<_> =
            self.causes.iter().map(|(cause, n)| format!("{n} {}", said(cause))).collect();
        let failed = match self.failed {
            0 => plain(t!("0 failed")),
            failed => (Tone::Warn, t!("{failed} failed ({})", lang::list(&causes))),
        };
        [
            plain(said(text::count(self.cycles, "cycle"))),
            plain(t!("{} merged", self.merged)),
            failed,
        ]
    }
}

pub fn rows(cycles: &[ShownCycle], clock: &Clock) -> Vec<Line> {
    let row = |cycle: &ShownCycle| {
        [
            quiet(&cycle.id),
            (Tone::Strong, cycle.card_name().to_owned()),
            (cycle.tone(), said(cycle.outcome.name())),
            plain(format!("{:>7}", cycle.took(clock))),
            plain(cycle.cost()),
            plain(cycle.why()),
        ]
    };
    table(["CYCLE", "CARD", "OUTCOME", ">TIME", ">COST", "WHY"], cycles.iter().map(row).collect())
}

pub fn lines(cycles: &[ShownCycle], clock: &Clock) -> Vec<Line> {
    if cycles.is_empty() {
        return vec![Line::new(Tone::Plain, t!("No cycles."))];
    }
    let mut lines = rows(cycles, clock);
    let spend = plain(cost(&cycles.iter().map(|cycle| cycle.spend).sum()));
    let total = Line::default().parts(Counts::of(cycles).parts().into_iter().chain([spend]));
    lines.extend([Line::default(), total]);
    let failed = cycles.iter().rfind(|cycle| cycle.cause.is_some() && !cycle.is_imported);
    lines.extend(failed.map(|cycle| {
        Line::new(Tone::Quiet, t!("The last failure: "))
            .command(format!("roll loop log {}", cycle.id))
    }));
    lines
}
