//! Shows a run as it goes: a line for each event, a row for each card in hand, and a summary.

use std::collections::HashMap;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::Result;
use console::{Style, Term, style};
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::cli::{Exit, print};
use crate::engine::live::{self, LiveJob};
use crate::ids::CardId;
use crate::lang::{self, Message, t};
use crate::ledger::event::{End, Event, GateResult, RunSummary};
use crate::ledger::{Entry, Ledger, Seq, Spend};
use crate::report::live::activity;
use crate::text;
use crate::workspace::Workspace;

const REFRESH: Duration = Duration::from_millis(100);

const USUAL_WIDTH: usize = 7;

/// The most cards that the summary lists under one heading.
const MOST_LISTED: usize = 12;

pub struct Follower<'a> {
    workspace: &'a Workspace,
    ledger: Ledger,
    seen: Seq,
    started: Timestamp,
    /// `None` unless standard error is a terminal.
    board: Option<MultiProgress>,
    rows: HashMap<String, ProgressBar>,
    /// Of the column that names each line's card or step.
    pub width: usize,
    /// Whether its summary ends with what to type next.
    pub suggests: bool,
}

impl<'a> Follower<'a> {
    /// Follows what happens from now on.
    pub fn new(workspace: &'a Workspace) -> Result<Self> {
        let ledger = workspace.open_ledger()?;
        let board = Some(MultiProgress::new()).filter(|board| !board.is_hidden());
        Ok(Self {
            workspace,
            seen: ledger.last_seq()?,
            ledger,
            started: Timestamp::now(),
            board,
            rows: HashMap::new(),
            width: USUAL_WIDTH,
            suggests: true,
        })
    }

    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn seen(&self) -> Seq {
        self.seen
    }

    /// Shows events until the run ends, or until `wait`, which is given a time to pause for, says
    /// that there is no more to wait for.
    pub fn follow(
        &mut self,
        wait: &mut dyn FnMut(Duration) -> Result<bool>,
    ) -> Result<Option<RunSummary>> {
        let mut goes_on = true;
        let summary = loop {
            let summary = self.show_news()?;
            if summary.is_some() || !goes_on {
                break summary;
            }
            self.show_jobs()?;
            goes_on = wait(REFRESH)?;
        };
        self.rows.drain().for_each(|(_, row)| row.finish_and_clear());
        Ok(summary)
    }

    /// Does `work` on another thread, and shows its events meanwhile.
    pub fn during<T: Send>(&mut self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        std::thread::scope(|scope| {
            let (working, over) = mpsc::channel::<()>();
            let work = scope.spawn(|| {
                let _working = working;
                work()
            });
            let followed = self.follow(&mut |pause| {
                Ok(over.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Timeout))
            });
            let done = crate::threads::joined(work.join())?;
            followed.map(|_| done)
        })
    }

    fn show_news(&mut self) -> Result<Option<RunSummary>> {
        loop {
            let entries = self.ledger.entries_after(self.seen)?;
            if entries.is_empty() {
                return Ok(None);
            }
            for entry in entries {
                self.seen = entry.seq;
                let line = match entry.event {
                    Event::RunEnded(summary) => return Ok(Some(summary)),
                    Event::RunStarted { bounds, .. } => {
                        let notice = self.workspace.policy.notice.as_deref();
                        let notice = notice.map(|notice| {
                            format!("\n{}\n", text::one_line(&lang::say_if_built_in(notice)))
                        });
                        Some(bounds_line(&bounds) + &notice.unwrap_or_default())
                    }
                    _ => line_within(&entry, self.width),
                };
                match (line, &self.board) {
                    (Some(line), Some(board)) => board.suspend(|| tell!("{line}")),
                    (Some(line), None) => tell!("{line}"),
                    (None, _) => {}
                }
            }
        }
    }

    fn show_jobs(&mut self) -> Result<()> {
        let Some(board) = &self.board else { return Ok(()) };
        let jobs = live::load(self.workspace)?;
        for (_, row) in self.rows.extract_if(|card, _| jobs.iter().all(|job| job.card != *card)) {
            row.finish_and_clear();
            board.remove(&row);
        }
        let look = ProgressStyle::with_template("{spinner:.cyan} {msg}")?;
        for job in &jobs {
            let row = self
                .rows
                .entry(job.card.clone())
                .or_insert_with(|| board.add(ProgressBar::new_spinner().with_style(look.clone())));
            row.set_message(text::clip(
                &row_of(job),
                usize::from(Term::stderr().size().1).saturating_sub(3),
            ));
            row.tick();
        }
        Ok(())
    }

    /// Prints the summary. A reader that has gone does not change how the run came out.
    pub fn conclude(&self, summary: &RunSummary) -> Result<Exit> {
        let text = self.summarise(summary)?;
        match out!("{text}") {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(exit_of(summary)),
        }
    }

    /// The run's spend. A card that it took over with an unknown cost, as from a host, leaves it unknown.
    fn load_spend(&self, summary: &RunSummary) -> Result<Spend> {
        let mut spend = self.ledger.spend(self.started)?;
        for card in summary.merged.iter().chain(summary.unmerged.iter().map(|(card, _)| card)) {
            let last = self.ledger.cycles_of(card)?.pop();
            let Some(cycle) = last.filter(|it| it.started < self.started) else { continue };
            for Entry { at, event, .. } in self.ledger.entries_of(&cycle.id)? {
                if at < self.started
                    && matches!(event, Event::Answered { call, .. } if call.usd().is_none())
                {
                    spend.calls += 1;
                    spend.unpriced_calls += 1;
                }
            }
        }
        Ok(spend)
    }

    fn summarise(&self, summary: &RunSummary) -> Result<String> {
        let (merged, taken) = (summary.merged.len(), summary.merged.len() + summary.unmerged.len());
        let spend = self.load_spend(summary)?;
        let took = text::duration(self.started.duration_until(Timestamp::now()).unsigned_abs());
        let cost = match (spend.usd(), spend.unpriced_calls) {
            (None, _) => t!("cost ?"),
            (usd, 0) => text::dollars(usd),
            (usd, unpriced) => t!(
                "{} and {} of unknown cost",
                text::dollars(usd),
                text::count(unpriced as usize, "call")
            ),
        };
        let cost = match self.ledger.notional_usd(self.started)? {
            0.0 => cost,
            usd => t!("{cost} ({} of it notional, on a subscription)", text::dollars(Some(usd))),
        };
        let mut lines = vec![match taken {
            0 if summary.cut_short.is_some() => t!("No card was taken."),
            0 => t!("Nothing to do: no card is ready."),
            _ => t!(
                "\n{} in {took}, {cost}.",
                style(t!("Merged {merged} of {}", text::count(taken, "card"))).bold()
            ),
        }];
        let mut list = |mark: console::StyledObject<&str>, cards: &[(CardId, String)]| {
            let width = cards
                .iter()
                .take(MOST_LISTED)
                .map(|(card, _)| card.as_str().len())
                .max()
                .unwrap_or(0);
            let shown = |(card, why): &(CardId, String)| {
                print::hanging(&format!("  {mark} {card:width$}  "), why)
            };
            lines.extend(cards.iter().take(MOST_LISTED).map(shown));
            lines.extend(
                (cards.len() > MOST_LISTED)
                    .then(|| t!("    and {} more", cards.len() - MOST_LISTED)),
            );
        };
        let backlog = crate::backlog::Backlog::load(self.workspace.root())?;
        let titled = |card: &CardId| {
            let Some(row) = backlog.row(card) else { return (card.clone(), String::new()) };
            let title = text::clip(&text::one_line(&row.title), 100);
            let is_undone = row.status == crate::backlog::Status::Cut;
            (card.clone(), if is_undone { t!("undone: {title}") } else { title })
        };
        list(style("✓").green(), &summary.merged.iter().map(titled).collect::<Vec<_>>());
        let explained = |(card, why): &(CardId, Message)| (card.clone(), print::said(why));
        list(style("✗").red(), &summary.unmerged.iter().map(explained).collect::<Vec<_>>());
        list(style("·").dim(), &summary.held.iter().map(explained).collect::<Vec<_>>());

        lines.extend(
            summary.cut_short.iter().map(|why| t!("The run ended because {}.", print::said(why))),
        );
        let subject = summary.unmerged.first().map(|(card, _)| card).or(summary.merged.last());
        for (card, _) in summary.unmerged.iter().take(MOST_LISTED).filter(|_| self.suggests) {
            if self.ledger.open_cycle_of(card)?.is_some_and(|cycle| cycle.question().is_some()) {
                lines.push(t!("Answer it: `roll answer {card} \"…\"`"));
            }
        }
        lines.extend(match (self.ledger.pause()?, subject) {
            (Some(_), _) => Some(t!("To go on: `roll loop resume`, then `roll loop go`.")),
            (None, _) if !self.suggests => None,
            (None, Some(card)) => Some(t!("See the evidence: `roll attest {card} --open`")),
            (None, None) if summary.held.is_empty() && summary.cut_short.is_none() => {
                Some(t!("Add a card: `roll idea \"what you want\"`"))
            }
            (None, None) => None,
        });
        Ok(lines.join("\n"))
    }
}

pub fn bounds_line(bounds: &[Message]) -> String {
    let bounds: Vec<_> = bounds.iter().map(print::said).collect();
    t!("Limits: {}.", bounds.join(" · "))
}

pub fn exit_of(summary: &RunSummary) -> Exit {
    Exit::fault_if(summary.has_fault || !summary.unmerged.is_empty())
}

/// An entry as a line for standard error, if it tells a person anything.
fn line_within(entry: &Entry, width: usize) -> Option<String> {
    let plain = Style::new().for_stderr();
    let colour = match &entry.event {
        Event::Ended(End::Merged { .. }) => plain.clone().green(),
        Event::Ended(End::Failed(_))
        | Event::Blocked { .. }
        | Event::Paused { by_owner: false, .. } => plain.clone().red(),
        Event::Gated { result: GateResult::Red(_) | GateResult::Broken(_), .. }
        | Event::SentBack(_)
        | Event::Waiting { .. }
        | Event::Noted { .. } => plain.clone().yellow(),
        _ => plain.clone(),
    };
    let text = print::said(&entry.event.narrate()?);
    let time = entry.at.to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S").to_string();
    let card = lang::pad(&entry.subject().map_or_else(|| t!("loop"), str::to_owned), width);
    Some(format!(
        "{} {} {}",
        plain.clone().dim().apply_to(time),
        plain.bold().apply_to(card),
        colour.apply_to(text::clip(&text, 600))
    ))
}

fn row_of(job: &LiveJob) -> String {
    let took = text::duration(job.since.duration_until(Timestamp::now()).unsigned_abs());
    let agent = text::one_line(job.agent.as_deref().unwrap_or("roll"));
    format!(
        "{:7} {} {agent:8} {took:>7} {:>6}  {}",
        job.card,
        lang::pad(&lang::say(job.step.name()), 6),
        text::dollars(job.cost_usd),
        activity(job)
    )
}
