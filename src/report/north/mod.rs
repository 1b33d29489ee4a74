//! The north numbers: whether the loop works unattended, delivers, and blames the right party.
//!
//! This file gathers the facts. `measure` is a pure function of them.

mod autonomy;
mod measure;
mod show;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use serde_json::{Value, json};

use super::Clock;
use super::clock::Day;
use super::cycles::{self, ShownCycle};
use crate::backlog::{self, Row};
use crate::board::{Board, State, Stores};
use crate::ids::{CardId, CardKind};
use crate::lang::{Message, msg};
use crate::ledger::{Entry, Spend};
use crate::workspace::Workspace;
use crate::{error, threads};

const WINDOW_DAYS: u16 = 14;

/// A card's age is in its spec, so only this many of the newest deliveries are asked for theirs.
const MOST_AGED: usize = 200;

pub struct Window {
    clock: Clock,
    days: Vec<Day>,
    /// What was paid on each day.
    paid: Vec<Spend>,
    /// Those that ended in it, and those that are open.
    pub cycles: Vec<ShownCycle>,
    interruptions: Vec<Entry>,
    /// The `FIX` cards that were made in it, each with its day and its epic.
    fixes: Vec<(Date, String)>,
    /// In days, when each was delivered.
    ages: Vec<i64>,
    reopened: HashSet<CardId>,
    has_open_cards: bool,
    pub warnings: Vec<Message>,
}

/// The `roll.north.v1` format.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct North {
    schema: &'static str,
    generated_at: Timestamp,
    window_days: u16,
    window: Bounds,
    pub metrics: Metrics,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Bounds {
    start_day: Date,
    end_day: Date,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Metrics {
    pub autonomy: Metric,
    pub delivery_rate: Metric,
    pub fix_tax: Metric,
    pub attribution_errors: Metric,
    pub cost_per_merge: Metric,
    pub proven_share: Metric,
}

#[derive(Serialize)]
pub struct Metric {
    #[serde(skip)]
    pub name: &'static str,
    #[serde(skip)]
    unit: Unit,
    pub current: Option<f64>,
    target: Option<Target>,
    pub daily: Vec<Daily>,
    trend: Option<Trend>,
    met: Option<bool>,
    /// It misses its target, though not by much.
    near: bool,
    /// Why it is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    /// The figures that would show the number being gamed.
    context: Value,
    /// The same, for people.
    #[serde(skip)]
    pub guards: Vec<Message>,
}

#[derive(Serialize)]
pub struct Daily {
    pub day: Date,
    pub value: Option<f64>,
}

#[derive(Clone, Copy, Serialize)]
struct Target {
    op: Op,
    value: f64,
    unit: Unit,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
enum Op {
    #[serde(rename = ">=")]
    AtLeast,
    #[serde(rename = "<")]
    Below,
    #[serde(rename = "=")]
    Exactly,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Unit {
    Hours,
    Share,
    Ratio,
    Count,
    Usd,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Trend {
    Up,
    Down,
    Flat,
}

impl Window {
    pub fn load(
        workspace: &Workspace,
        stores: &Stores,
        board: &Board,
        clock: &Clock,
    ) -> Result<Self> {
        let (ledger, days) = (&stores.ledger, clock.days(WINDOW_DAYS)?);
        let is_open = |state| matches!(state, State::Todo | State::Active | State::Waiting);
        let rows = || board.cards().iter().map(|card| (card.row, card.state));
        let reopened = rows().filter(|(row, _)| row.overrules.is_some());
        let mut window = Self {
            clock: clock.clone(),
            paid: days.iter().map(|day| ledger.paid(day.start, day.end)).collect::<Result<_>>()?,
            cycles: cycles::of(stores, ledger.past(days[0].start)?),
            interruptions: ledger.interruptions(days[0].start)?,
            fixes: Vec::new(),
            ages: Vec::new(),
            reopened: reopened.map(|(row, _)| row.id.clone()).collect(),
            has_open_cards: rows()
                .any(|(row, state)| is_open(state) && row.id.kind() != CardKind::Idea),
            warnings: Vec::new(),
            days,
        };
        window.find_fixes(workspace, stores);
        Ok(window)
    }

    /// A fix with no `created` counts on the day that it was first tried.
    fn find_fixes(&mut self, workspace: &Workspace, stores: &Stores) {
        let start = self.days[0].start;
        let tried = self
            .cycles
            .iter()
            .rev()
            .filter_map(|cycle| Some((cycle.card.as_ref()?, cycle.started)));
        let tried: HashMap<_, _> = tried.collect();
        let fixes = stores.backlog.rows().iter().filter(|row| row.id.kind() == CardKind::Fix);
        let fixes: Vec<&Row> =
            fixes.filter(|row| !stores.history.names_before(&row.id, start)).collect();
        let read = |rows: &[&Row]| {
            let (mut found, mut warnings) = (Vec::new(), Vec::new());
            for row in rows {
                let tried = tried.get(&row.id).map(|&started| self.clock.date(started));
                let unless_before = if tried.is_some() { Timestamp::UNIX_EPOCH } else { start };
                let created = load_created(workspace, row, unless_before, &mut warnings).or(tried);
                let day = self.days.iter().find(|day| Some(day.date) == created);
                found.extend(day.map(|day| (day.date, backlog::epic_of(row))));
            }
            (found, warnings)
        };
        let (early, late) = fixes.split_at(fixes.len() / 2);
        let halves = threads::both(|| read(early), || read(late));
        for (found, warnings) in <[_; 2]>::from(halves) {
            self.fixes.extend(found);
            self.warnings.extend(warnings);
        }
    }

    /// Adds the guard that costs the most to read, and that `status` does not show.
    pub fn with_ages(mut self, workspace: &Workspace, stores: &Stores) -> Self {
        for cycle in self.cycles.iter().rev().filter(|cycle| cycle.is_delivered).take(MOST_AGED) {
            let row = cycle.card.as_ref().and_then(|card| stores.backlog.row(card));
            let created = row.and_then(|row| {
                load_created(workspace, row, Timestamp::UNIX_EPOCH, &mut self.warnings)
            });
            if let (Some(created), Some(ended)) = (created, cycle.ended) {
                let age = created.duration_until(self.clock.date(ended));
                self.ages.push((age.as_hours() / 24).max(0));
            }
        }
        self.ages.sort_unstable();
        self.warnings.sort();
        self.warnings.dedup();
        self
    }

    /// The cycles that came to a result on `day`.
    fn decided_on(&self, day: &Day) -> impl Iterator<Item = &ShownCycle> {
        let day = *day;
        self.decided().filter(move |cycle| cycle.ended.is_some_and(|ended| day.holds(ended)))
    }

    fn decided(&self) -> impl Iterator<Item = &ShownCycle> {
        let whole = self.days[0].start..self.days[self.days.len() - 1].end;
        let is_inside =
            move |cycle: &&ShownCycle| cycle.ended.is_some_and(|ended| whole.contains(&ended));
        self.cycles.iter().filter(|cycle| cycle.is_decided()).filter(is_inside)
    }
}

/// One spec that cannot be read must not hide every figure.
fn load_created(
    workspace: &Workspace,
    row: &Row,
    unless_before: Timestamp,
    warnings: &mut Vec<Message>,
) -> Option<Date> {
    backlog::load_created(workspace.root(), row, unless_before).unwrap_or_else(|error| {
        warnings.push(msg!("{} has no date: {}", row.id, error::describe(&error)));
        None
    })
}

/// One number before it is held against its target.
struct Measured {
    /// The number, or why there is none.
    current: Result<f64, &'static str>,
    /// Empty when no day has a value.
    daily: Vec<Option<f64>>,
    context: Value,
    guards: Vec<Message>,
}

impl Measured {
    fn unknown(reason: &'static str) -> Self {
        Self { current: Err(reason), daily: Vec::new(), context: json!({}), guards: Vec::new() }
    }
}
