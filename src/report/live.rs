//! The live board: what the loop is doing at this moment. It reads no backlog and no history, so
//! it can be drawn several times a second.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::screen::{cost_part, plain, quiet, said, table};
use super::status::LoopState;
use super::{Clock, Line, Tone, cycle};
use crate::engine::live::{self, Doing, LiveJob};
use crate::lang::{self, t};
use crate::ledger::{Entry, Ledger, Outcome, PastCycle, Pause, Spend};
use crate::text;
use crate::workspace::Workspace;

/// How far back the board looks for its recent events.
const RECENT_ENTRIES: i64 = 120;

pub struct LiveBoard {
    clock: Clock,
    pub is_alive: bool,
    pause: Option<Pause>,
    /// When the current or the last run began.
    started: Option<Timestamp>,
    /// That run's cycles, and any that are open.
    cycles: Vec<PastCycle>,
    spend: Spend,
    jobs: Vec<LiveJob>,
    /// Each job's hand-overs, when they are asked for.
    relays: Vec<Vec<(Tone, String)>>,
    recent: Vec<Entry>,
}

impl LiveBoard {
    pub fn load(workspace: &Workspace, ledger: &Ledger, with_relays: bool) -> Result<Self> {
        let started = ledger.latest("run_started", 1)?.pop().map(|entry| entry.at);
        let since = started.unwrap_or(Timestamp::MAX);
        let (jobs, cycles) = (live::load(workspace)?, ledger.past(since)?);
        let relay = |job: &LiveJob| -> Result<Vec<(Tone, String)>> {
            let is_its = |cycle: &&PastCycle| cycle.ended.is_none() && is_of(cycle, job);
            let Some(open) = cycles.iter().find(is_its) else { return Ok(Vec::new()) };
            Ok(cycle::relay(&ledger.entries_of(&open.id.parse()?)?).collect())
        };
        Ok(Self {
            clock: Clock::system(),
            is_alive: workspace.loop_is_alive()?,
            pause: ledger.pause()?,
            started,
            spend: ledger.paid(since, Timestamp::MAX)?,
            relays: jobs.iter().filter(|_| with_relays).map(relay).collect::<Result<_>>()?,
            recent: ledger.entries_after(ledger.last_seq()? - RECENT_ENTRIES)?,
            jobs,
            cycles,
        })
    }

    fn state(&self) -> LoopState {
        LoopState::of(self.pause.as_ref(), self.is_alive)
    }

    /// The card that is landing, and then those that wait for their turn.
    fn queue(&self) -> Vec<&LiveJob> {
        let is_landing =
            |job: &&LiveJob| matches!(job.step, Doing::Land | Doing::Ci | Doing::Queued);
        let mut queue: Vec<&LiveJob> = self.jobs.iter().filter(is_landing).collect();
        queue.sort_by_key(|job| (job.step == Doing::Queued, job.since));
        queue
    }

    fn count(&self, outcome: Outcome) -> usize {
        self.cycles.iter().filter(|cycle| cycle.outcome == outcome).count()
    }

    fn headline(&self) -> Line {
        let state = match (self.state(), self.started) {
            (LoopState::Paused, _) => (Tone::Warn, t!("Paused")),
            (LoopState::Running, Some(at)) => {
                (Tone::Good, t!("Running for {}", self.clock.took(at, None)))
            }
            (LoopState::Running, None) => (Tone::Good, t!("Starting")),
            (LoopState::Idle, _) => (Tone::Strong, t!("Idle")),
        };
        let Some(started) = self.started else {
            return Line::default().parts([state, quiet(t!("the loop has never run"))]);
        };
        let last = (!self.is_alive).then(|| quiet(t!("last run {}", self.clock.moment(started))));
        let figures = [
            plain(t!("{} merged", self.count(Outcome::Merged))),
            plain(t!("{} failed", self.count(Outcome::Failed))),
            cost_part(&self.spend),
        ];
        Line::default().parts([state].into_iter().chain(last).chain(figures))
    }

    pub fn lines(&self) -> Vec<Line> {
        let mut lines = vec![self.headline()];
        lines.extend(
            self.pause.iter().map(|pause| Line::new(Tone::Warn, said(&pause.reason)).wrapped()),
        );
        if !self.jobs.is_empty() {
            lines.push(Line::default());
            lines.extend(self.job_lines());
            let queue = self
                .queue()
                .into_iter()
                .map(|job| plain(format!("{} {}", job.card, said(job.step.name()))));
            let empty = self.queue().is_empty().then(|| quiet(t!("empty")));
            lines.extend([
                Line::default(),
                Line::labelled("Merge queue").plain(" ").parts(queue.chain(empty)),
            ]);
        }
        let is_left = |cycle: &&PastCycle| {
            cycle.outcome == Outcome::Waiting && self.jobs.iter().all(|job| !is_of(cycle, job))
        };
        lines.extend(self.cycles.iter().filter(is_left).filter_map(|cycle| {
            let line = Line::labelled("Waiting")
                .plain(" ")
                .and(Tone::Strong, cycle.card.as_ref()?.as_str());
            Some(line.plain(" ").plain(said(cycle.reason.as_ref()?)))
        }));
        lines
    }

    fn job_lines(&self) -> Vec<Line> {
        let row = |job: &LiveJob| {
            [
                (Tone::Strong, job.card.clone()),
                (Tone::Command, lang::pad(&said(job.step.name()), 6)),
                plain(job.agent.as_deref().unwrap_or("roll")),
                plain(format!("{:>7}", self.clock.took(job.since, None))),
                plain(text::dollars(job.cost_usd)),
                plain(activity(job)),
            ]
        };
        let headings = ["CARD", "STEP", "AGENT", ">TIME", ">COST", "NOW"];
        let mut rows = table(headings, self.jobs.iter().map(row).collect()).into_iter();
        let mut lines: Vec<Line> = rows.next().into_iter().collect();
        for (at, (row, job)) in rows.zip(&self.jobs).enumerate() {
            lines.extend([row, Line::new(Tone::Plain, "  ").quiet(&job.title)]);
            let relay = self.relays.get(at).filter(|relay| !relay.is_empty());
            // The newest hand-overs matter most, and a line is cut at its end.
            let newest = relay.map(|relay| relay[relay.len().saturating_sub(4)..].to_vec());
            lines.extend(newest.map(|relay| Line::new(Tone::Plain, "  ").parts(relay)));
        }
        lines
    }

    /// The last `count` events that tell a person anything, below an empty line.
    pub fn recent(&self, count: usize) -> Vec<Line> {
        let told = self.recent.iter().rev().filter_map(|entry| event_line(entry, &self.clock));
        let mut lines: Vec<Line> = told.take(count).collect();
        lines.extend((!lines.is_empty()).then(Line::default));
        lines.reverse();
        lines
    }
}

impl Serialize for LiveBoard {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            r#loop: LoopState,
            started: Option<Timestamp>,
            merged: usize,
            failed: usize,
            spend_usd: Option<f64>,
            jobs: &'a [LiveJob],
            queue: Vec<&'a str>,
        }
        let fields = Fields {
            r#loop: self.state(),
            started: self.started,
            merged: self.count(Outcome::Merged),
            failed: self.count(Outcome::Failed),
            spend_usd: self.spend.usd(),
            jobs: &self.jobs,
            queue: self.queue().into_iter().map(|job| job.card.as_str()).collect(),
        };
        fields.serialize(serializer)
    }
}

fn is_of(cycle: &PastCycle, job: &LiveJob) -> bool {
    cycle.card.as_ref().is_some_and(|card| card.as_str() == job.card)
}

pub fn activity(job: &LiveJob) -> String {
    said(&job.activity)
}

pub fn event_line(entry: &Entry, clock: &Clock) -> Option<Line> {
    let card = entry.subject().map_or_else(|| t!("loop"), str::to_owned);
    let line = Line::new(Tone::Quiet, clock.format(entry.at, "%H:%M:%S "));
    Some(
        line.and(Tone::Strong, lang::pad(&card, 7) + " ")
            .and(cycle::tone_of(&entry.event), said(&entry.event.narrate()?)),
    )
}
