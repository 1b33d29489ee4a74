//! The one screen that says how things stand.

use std::collections::BTreeMap;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use super::cycles::{Counts, ShownCycle};
use super::needs::{self, Need, NeedKind};
use super::north::{Metric, North, Window};
use super::screen::{cost, cost_part, percent, plain, quiet, ratio, spend_fields};
use super::{Clock, Line, Tone};
use crate::board::{Board, Card, State, Stores};
use crate::engine::live::{self, LiveJob};
use crate::lang::{self, Message, t};
use crate::ledger::{Pause, Spend};
use crate::model::Money;
use crate::workspace::Workspace;
use crate::{text, threads};

const RECENT_DAYS: u16 = 3;

/// With more, the screen would pass 24 rows. Only questions may take it past that.
const MOST_NEEDS: usize = 5;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LoopState {
    Idle,
    Running,
    /// A pause is in force, whether or not a worker is still finishing its cards.
    Paused,
}

impl LoopState {
    pub fn of(pause: Option<&Pause>, is_alive: bool) -> Self {
        match (pause, is_alive) {
            (Some(_), _) => Self::Paused,
            (None, true) => Self::Running,
            (None, false) => Self::Idle,
        }
    }
}

pub struct Overview {
    clock: Clock,
    totals: Totals,
    state: LoopState,
    jobs: Vec<LiveJob>,
    last_run: Option<Timestamp>,
    north: North,
    today: Period,
    recent: Period,
    other_spend: Vec<Money>,
    /// What subscriptions covered in the last 24 hours.
    notional_usd: f64,
    pub needs: Vec<Need>,
    pub warnings: Vec<Message>,
}

/// The figures of the project's whole life.
struct Totals {
    counts: [usize; State::ALL.len()],
    ready: usize,
    release: Option<String>,
    unreleased: usize,
    /// How many Done cards were merged with evidence.
    attested: usize,
    spend: Spend,
}

impl Totals {
    fn load(workspace: &Workspace, stores: &Stores, board: &Board) -> Result<Self> {
        let Stores { ledger, history, facts, .. } = stores;
        let release = history.find_release(&workspace.repo)?;
        let is_unreleased = |card: &&Card| {
            let merge = card.delivery.as_ref().map(|delivery| &delivery.commit);
            let merge = merge.or_else(|| history.mention(&card.row.id));
            merge.is_some_and(|merge| {
                release.as_ref().is_none_or(|release| release.later.contains(merge))
            })
        };
        // A pull request's merge may have lost its trailers, and Roll has then recorded it.
        let is_attested = |card: &&Card| match &card.delivery {
            Some(delivery) => {
                delivery.evidence.is_some() || !facts.merges.of(&card.row.id).is_empty()
            }
            None => false,
        };
        let done = || board.cards().iter().filter(|card| card.state == State::Done);
        Ok(Self {
            counts: State::ALL.map(|state| board.count(state)),
            ready: board.ready().count(),
            unreleased: done().filter(is_unreleased).count(),
            attested: done().filter(is_attested).count(),
            release: release.map(|release| release.tag),
            spend: ledger.paid(Timestamp::MIN, Timestamp::MAX)?,
        })
    }
}

#[derive(Serialize)]
struct Period {
    #[serde(flatten)]
    counts: Counts,
    #[serde(flatten, serialize_with = "spend_fields")]
    spend: Spend,
}

impl Period {
    fn parts(&self) -> impl Iterator<Item = (Tone, String)> {
        self.counts.parts().into_iter().chain([cost_part(&self.spend)])
    }
}

impl Overview {
    pub fn load(workspace: &Workspace, stores: &Stores) -> Result<Self> {
        let Stores { ledger, facts, .. } = stores;
        let (board, clock) = threads::both(|| stores.board(), Clock::system);
        let (window, totals) = threads::both(
            || Window::load(workspace, stores, &board, &clock),
            || Totals::load(workspace, stores, &board),
        );
        let (window, totals) = (window?, totals?);
        let period = |days: u16| -> Result<Period> {
            let start = clock.days(days)?[0].start;
            let is_inside = |cycle: &&ShownCycle| cycle.moment() >= start;
            let counts = Counts::of(window.cycles.iter().filter(is_inside));
            Ok(Period { counts, spend: ledger.paid(start, Timestamp::MAX)? })
        };
        Ok(Self {
            totals,
            state: LoopState::of(ledger.pause()?.as_ref(), facts.loop_is_alive),
            jobs: live::load(workspace)?,
            last_run: ledger.latest("run_started", 1)?.pop().map(|entry| entry.at),
            north: window.north(),
            today: period(1)?,
            recent: period(RECENT_DAYS)?,
            notional_usd: ledger
                .notional_usd(Timestamp::now() - jiff::SignedDuration::from_hours(24))?,
            other_spend: ledger.paid_otherwise(Timestamp::MIN)?,
            needs: needs::find(workspace, stores, &board, &window.cycles)?,
            warnings: window.warnings,
            clock,
        })
    }

    pub fn count(&self, state: State) -> usize {
        self.totals.counts[state as usize]
    }

    /// A word for programs, and a line for people.
    fn verdict(&self) -> (&'static str, Line) {
        let say = |tone, head: String, rest: String| Line::new(tone, head).plain(rest);
        let things = match self.needs.len() {
            1 => t!("1 thing needs you."),
            things => t!("{things} things need you."),
        };
        let ready = t!("{} ready: ", text::count(self.totals.ready, "card"));
        match (self.count(State::Drift), self.state) {
            (drift @ 1.., _) => {
                let rest = t!("Git does not back {}. {things}", text::count(drift, "card"));
                ("drift", say(Tone::Bad, t!("✗ Drift. "), rest))
            }
            (_, LoopState::Paused) => ("paused", say(Tone::Warn, t!("! Paused. "), things)),
            _ if !self.needs.is_empty() => {
                ("attention", Line::new(Tone::Warn, format!("! {things}")))
            }
            (_, LoopState::Running) => {
                ("ok", say(Tone::Good, t!("✓ Working. "), t!("Nothing needs you.")))
            }
            _ if self.totals.ready > 0 => {
                ("ok", say(Tone::Good, t!("✓ All is well. "), ready).command("roll loop go"))
            }
            _ if self.count(State::Todo) > 0 => (
                "ok",
                say(Tone::Strong, t!("No card is ready. "), t!("See why: "))
                    .command("roll supervisor next"),
            ),
            _ => (
                "ok",
                say(Tone::Strong, t!("Nothing to do. "), t!("Add a card: "))
                    .command(t!("roll idea \"what you want\"")),
            ),
        }
    }

    pub fn lines(&self) -> Vec<Line> {
        let metrics = &self.north.metrics;
        let number = |name: String, metric: &Metric| {
            let (tone, mark) = metric.standing();
            (tone, format!("{name} {} {mark}", metric.figure(metric.current)).trim_end().to_owned())
        };
        let north = [
            number(t!("autonomy"), &metrics.autonomy),
            number(t!("delivery"), &metrics.delivery_rate),
            number(t!("fix tax"), &metrics.fix_tax),
            number(t!("attribution"), &metrics.attribution_errors),
        ];
        let done = self.count(State::Done);
        let unreleased = match &self.totals.release {
            Some(tag) => t!(" since {tag}"),
            None => t!(", and there is no version tag"),
        };
        let evidence = match ratio(self.totals.attested, done) {
            Some(share) => t!(
                "{} of {} ({})",
                self.totals.attested,
                text::count(done, "done card"),
                percent(Some(share))
            ),
            None => t!("no card is done yet"),
        };
        let proven = metrics.proven_share.current;
        let proven = proven.map(|_| plain(t!("{} of recent criteria proven", percent(proven))));
        let mut lines = vec![self.verdict().1, Line::default()];
        lines.extend(self.need_lines());
        lines.extend([
            Line::labelled("North").parts(north),
            self.loop_line(),
            Line::labelled("3 days").parts(self.recent.parts()),
            self.spend_line(),
            Line::labelled("Unreleased")
                .plain(lang::say(text::count(self.totals.unreleased, "card")))
                .plain(unreleased),
            Line::labelled("Evidence").parts([plain(evidence)].into_iter().chain(proven)),
        ]);
        lines.extend(self.card_lines());
        lines
    }

    /// The inbox, with a gap below it.
    fn need_lines(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        let last_question = self.needs.iter().rposition(|need| need.kind == NeedKind::Question);
        let shown = last_question.map_or(0, |at| at + 1).max(MOST_NEEDS);
        for need in self.needs.iter().take(shown) {
            match need.kind {
                // These say all that there is to know, so they are never cut short.
                NeedKind::Paused | NeedKind::Question | NeedKind::Warning => {
                    lines.extend(need.whole_lines())
                }
                _ => lines.extend(need.lines()),
            }
        }
        if let more @ 1.. = self.needs.len().saturating_sub(shown) {
            lines.push(Line::labelled(&t!("{more} more")).command("roll inbox"));
        }
        lines.extend((!lines.is_empty()).then(Line::default));
        lines
    }

    /// Today in one line, for a prompt or a status bar.
    pub fn pulse(&self) -> Line {
        let needs = match self.needs.len() {
            0 => (Tone::Good, t!("0 need you")),
            1 => (Tone::Warn, t!("1 needs you")),
            needs => (Tone::Warn, t!("{needs} need you")),
        };
        let Counts { merged, failed, .. } = self.today.counts;
        let today =
            plain(t!("today {merged} merged, {failed} failed, {}", cost(&self.today.spend)));
        Line::default().parts([
            self.state(),
            today,
            plain(t!("{} ready", self.totals.ready)),
            needs,
        ])
    }

    fn state(&self) -> (Tone, String) {
        match self.state {
            LoopState::Idle => plain(t!("idle")),
            LoopState::Running => (Tone::Good, t!("running")),
            LoopState::Paused => (Tone::Warn, t!("paused")),
        }
    }

    fn loop_line(&self) -> Line {
        let jobs = self
            .jobs
            .iter()
            .map(|job| plain(format!("{} {}", job.card, lang::say(job.step.name()))));
        let last = self.last_run.map_or(t!("it has never run"), |started| {
            let moment = self.clock.moment(started);
            if self.state == LoopState::Running {
                t!("since {moment}")
            } else {
                t!("last run {moment}")
            }
        });
        Line::labelled("Loop").parts(
            [self.state()].into_iter().chain(jobs).chain(self.jobs.is_empty().then(|| quiet(last))),
        )
    }

    fn spend_line(&self) -> Line {
        let mut parts = vec![plain(t!("{} in all", text::dollars(self.totals.spend.usd())))];
        if self.notional_usd > 0.0 {
            parts.push(plain(t!(
                "{} in the last 24 hours was notional",
                text::dollars(Some(self.notional_usd))
            )));
        }
        let other = self.other_spend.iter();
        parts.extend(other.map(|money| plain(Money::show(Some(money)))));
        if let unpriced @ 1.. = self.totals.spend.unpriced_calls as usize {
            parts.push(plain(t!("{} with no cost in dollars", text::count(unpriced, "call"))));
        }
        let each = self
            .north
            .metrics
            .cost_per_merge
            .current
            .filter(|_| self.totals.spend.unpriced_calls == 0);
        parts.extend(each.map(|_| plain(t!("{} a merged card", text::dollars(each)))));
        Line::labelled("Spend").parts(parts)
    }

    fn card_lines(&self) -> Vec<Line> {
        const ALWAYS: [State; 4] = [State::Drift, State::Done, State::Legacy, State::Todo];
        let part = |state: State| {
            let is_bad = state == State::Drift && self.count(state) > 0;
            (
                if is_bad { Tone::Bad } else { Tone::Plain },
                format!("{} {}", self.count(state), lang::say(state.name())),
            )
        };
        let others = State::ALL
            .into_iter()
            .filter(|state| !ALWAYS.contains(state) && self.count(*state) > 0);
        let others: Vec<_> = others.map(part).collect();
        let first = Line::labelled("Cards").parts(ALWAYS.map(part));
        [first]
            .into_iter()
            .chain((!others.is_empty()).then(|| Line::labelled("").parts(others)))
            .collect()
    }
}

/// The JSON of `roll status`.
#[derive(Serialize)]
struct Fields<'a> {
    verdict: &'static str,
    r#loop: LoopState,
    jobs: &'a [LiveJob],
    cards: BTreeMap<State, usize>,
    ready: usize,
    #[serde(flatten, serialize_with = "spend_fields")]
    spend: Spend,
    notional_24h_usd: f64,
    other_spend: &'a [Money],
    north: NorthFigures,
    today: &'a Period,
    three_days: &'a Period,
    unreleased: Unreleased<'a>,
    evidence: Attested,
    needs: &'a [Need],
}

#[derive(Serialize)]
struct NorthFigures {
    autonomy_hours: Option<f64>,
    delivery_rate: Option<f64>,
    fix_tax: Option<f64>,
    attribution_errors: Option<f64>,
}

#[derive(Serialize)]
struct Unreleased<'a> {
    cards: usize,
    since: Option<&'a str>,
}

#[derive(Serialize)]
struct Attested {
    cards: usize,
    of: usize,
}

impl Serialize for Overview {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let metrics = &self.north.metrics;
        let fields = Fields {
            verdict: self.verdict().0,
            r#loop: self.state,
            jobs: &self.jobs,
            cards: State::ALL.map(|state| (state, self.count(state))).into(),
            ready: self.totals.ready,
            spend: self.totals.spend,
            notional_24h_usd: self.notional_usd,
            other_spend: &self.other_spend,
            north: NorthFigures {
                autonomy_hours: metrics.autonomy.current,
                delivery_rate: metrics.delivery_rate.current,
                fix_tax: metrics.fix_tax.current,
                attribution_errors: metrics.attribution_errors.current,
            },
            today: &self.today,
            three_days: &self.recent,
            unreleased: Unreleased {
                cards: self.totals.unreleased,
                since: self.totals.release.as_deref(),
            },
            evidence: Attested { cards: self.totals.attested, of: self.count(State::Done) },
            needs: &self.needs,
        };
        fields.serialize(serializer)
    }
}
