//! The loop's work by run, which is one `roll loop go`, and by day.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::clock::day_of;
use super::cycles::{self, Counts, ShownCycle};
use super::screen::{cost, plain, quiet, table};
use super::{Clock, Line, Tone};
use crate::lang::{self, t};
use crate::ledger::event::{Event, RunSummary};
use crate::ledger::{Ledger, Outcome, Spend};
use crate::workspace::Workspace;

pub struct LoopRun {
    pub started: Timestamp,
    /// `None` while it goes on, and when it was killed.
    pub ended: Option<(Timestamp, RunSummary)>,
    is_running: bool,
    /// Those that it ended, and those that it started and left open.
    pub cycles: Vec<ShownCycle>,
    pub spend: Spend,
}

/// The last `count` runs, oldest first.
pub fn load(workspace: &Workspace, ledger: &Ledger, count: u32) -> Result<Vec<LoopRun>> {
    let starts = ledger.latest("run_started", count)?;
    let Some(first) = starts.last() else { return Ok(Vec::new()) };
    let (ends, is_alive) = (ledger.latest("run_ended", count)?, workspace.loop_is_alive()?);
    let mut cycles = cycles::load(workspace, ledger.past(first.at)?)?;
    cycles.retain(|cycle| !cycle.is_imported);
    cycles.sort_by_key(ShownCycle::moment);

    let (mut runs, mut ends, mut next) = (Vec::new(), ends.into_iter().peekable(), Timestamp::MAX);
    for start in &starts {
        let ended = ends.next_if(|end| end.seq > start.seq).and_then(|end| match end.event {
            Event::RunEnded(summary) => Some((end.at, summary)),
            _ => None,
        });
        let until = match &ended {
            Some((at, _)) => at.checked_add(jiff::SignedDuration::from_millis(1))?,
            None => next,
        };
        let mut own = cycles.split_off(cycles.partition_point(|cycle| cycle.moment() < start.at));
        own.retain(|cycle| cycle.moment() < until);
        let is_running = runs.is_empty() && ended.is_none() && is_alive;
        let spend = ledger.paid(start.at, until)?;
        runs.push(LoopRun { started: start.at, ended, is_running, cycles: own, spend });
        next = start.at;
    }
    runs.reverse();
    Ok(runs)
}

impl LoopRun {
    pub fn ending(&self) -> (Tone, String) {
        match &self.ended {
            None if self.is_running => (Tone::Good, t!("running")),
            None => (Tone::Warn, t!("it was killed")),
            Some((_, RunSummary { cut_short: Some(why), has_fault: true, .. })) => {
                (Tone::Bad, lang::say(why))
            }
            Some((_, RunSummary { cut_short: Some(why), .. })) => plain(lang::say(why)),
            Some(_) => quiet(t!("no more cards could move")),
        }
    }

    pub fn took(&self, clock: &Clock) -> String {
        match &self.ended {
            None if !self.is_running => "?".to_owned(),
            ended => clock.took(self.started, ended.as_ref().map(|(at, _)| *at)),
        }
    }
}

impl Serialize for LoopRun {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            started: Timestamp,
            ended: Option<Timestamp>,
            running: bool,
            ending: String,
            merged: usize,
            failed: usize,
            cost_usd: Option<f64>,
            unpriced_calls: u32,
            cycles: Vec<&'a str>,
        }
        let counts = Counts::of(&self.cycles);
        let fields = Fields {
            started: self.started,
            ended: self.ended.as_ref().map(|(at, _)| *at),
            running: self.is_running,
            ending: self.ending().1,
            merged: counts.merged,
            failed: counts.failed,
            cost_usd: self.spend.usd(),
            unpriced_calls: self.spend.unpriced_calls,
            cycles: self.cycles.iter().map(|cycle| cycle.id.as_str()).collect(),
        };
        fields.serialize(serializer)
    }
}

pub fn lines(runs: &[LoopRun], with_cycles: bool, clock: &Clock) -> Vec<Line> {
    if runs.is_empty() {
        return vec![
            Line::new(Tone::Plain, t!("The loop has never run. Start it: "))
                .command("roll loop go"),
        ];
    }
    let row = |run: &LoopRun| {
        let counts = Counts::of(&run.cycles);
        [
            plain(clock.moment(run.started)),
            plain(format!("{:>7}", run.took(clock))),
            plain(counts.merged),
            plain(counts.failed),
            plain(cost(&run.spend)),
            run.ending(),
        ]
    };
    let headings = ["STARTED", ">TIME", ">MERGED", ">FAILED", ">COST", "ENDING"];
    let mut rows = table(headings, runs.iter().map(row).collect()).into_iter();
    let mut lines: Vec<Line> = rows.next().into_iter().collect();
    for (row, run) in rows.zip(runs) {
        lines.push(row);
        lines.extend(run.cycles.iter().filter(|_| with_cycles).map(|cycle| {
            let line = Line::new(Tone::Quiet, format!("  {}  ", cycle.id));
            let line = line
                .and(Tone::Strong, cycle.card_name())
                .plain(" ")
                .and(cycle.tone(), lang::say(cycle.outcome.name()));
            if cycle.outcome == Outcome::Failed { line.plain(" ").plain(cycle.why()) } else { line }
        }));
    }
    lines
}

/// A row for each of the last `count` days.
pub fn load_days(
    workspace: &Workspace,
    ledger: &Ledger,
    count: u16,
    clock: &Clock,
) -> Result<Vec<Line>> {
    let days = clock.days(count)?;
    let cycles = cycles::load(workspace, ledger.past(days[0].start)?)?;
    let mut rows = Vec::new();
    for day in days {
        let counts = Counts::of(cycles.iter().filter(|cycle| day.holds(cycle.moment())));
        rows.push([
            plain(day_of(day.date)),
            plain(counts.cycles),
            plain(counts.merged),
            plain(counts.failed),
            plain(cost(&ledger.paid(day.start, day.end)?)),
        ]);
    }
    Ok(table(["DAY", ">CYCLES", ">MERGED", ">FAILED", ">COST"], rows))
}
