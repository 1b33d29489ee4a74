//! One cycle: what happened, who did it, and how the work passed between them.

use anyhow::Result;
use serde::{Serialize, Serializer};

use super::cycles::{self, ShownCycle};
use super::screen::{plain, quiet, said, table};
use super::{Clock, Line, Tone};
use crate::error::refuse;
use crate::evidence::manifest::Moment;
use crate::evidence::page;
use crate::ids::{CardId, CycleId};
use crate::lang::{self, msg, t};
use crate::ledger::event::{Answer, BuildOutcome, End, Event, GateResult};
use crate::ledger::{Entry, Ledger};
use crate::model::{Brief, Call, Independence, Money, Verdict};
use crate::text;
use crate::workspace::Workspace;

pub struct Detail {
    pub cycle: ShownCycle,
    /// An imported cycle has none.
    pub entries: Vec<Entry>,
}

impl Detail {
    /// `typed` is a cycle's ID, the number that ends it, or a card, for that card's last cycle.
    /// Without it, this is the cycle that was heard of last.
    pub fn find(workspace: &Workspace, ledger: &Ledger, typed: Option<&str>) -> Result<Self> {
        let past = match typed.map(|typed| (typed, CardId::from_typed(typed))) {
            Some((_, Ok(card))) => ledger.past_of(&card)?.pop(),
            Some((typed, Err(_))) => ledger.past_named(typed.trim())?.pop(),
            None => ledger.last_past()?,
        };
        let past =
            past.ok_or_else(|| match typed.map(|typed| text::clip(&text::one_line(typed), 60)) {
                Some(typed) => {
                    refuse(msg!("there is no cycle of `{typed}`"), "`roll loop cycles` lists them")
                }
                None => refuse("no cycle has run yet", "start one with `roll loop go`"),
            })?;
        // Whether it is the card's last merge depends on the card's other cycles.
        let all = past
            .card
            .as_ref()
            .map_or_else(|| Ok(vec![past.clone()]), |card| ledger.past_of(card))?;
        let cycle = cycles::load(workspace, all)?.into_iter().rfind(|cycle| cycle.id == past.id);
        Self::load(
            ledger,
            cycle.unwrap_or(ShownCycle { past, is_delivered: false, is_reverted: false }),
        )
    }

    pub fn load(ledger: &Ledger, cycle: ShownCycle) -> Result<Self> {
        let entries = if cycle.is_imported {
            Vec::new()
        } else {
            ledger.entries_of(&cycle.id.parse::<CycleId>()?)?
        };
        Ok(Self { cycle, entries })
    }

    pub fn brief(&self) -> Option<&Brief> {
        self.entries.iter().rev().find_map(|entry| match &entry.event {
            Event::Started { brief, .. } | Event::Rebriefed { brief, .. } => Some(&**brief),
            _ => None,
        })
    }

    fn calls(&self) -> impl Iterator<Item = (&Call, &Answer)> {
        self.entries.iter().filter_map(|entry| match &entry.event {
            Event::Answered { call, answer } | Event::Adopted { call, answer, .. } => {
                Some((&**call, answer))
            }
            _ => None,
        })
    }

    pub fn head(&self, clock: &Clock) -> Vec<Line> {
        let cycle = &self.cycle;
        let title = self
            .brief()
            .map_or(t!("(imported from the TypeScript Roll)"), |brief| brief.title.clone());
        let facts = [
            (cycle.tone(), said(cycle.outcome.name())),
            plain(clock.moment(cycle.started)),
            plain(cycle.took(clock)),
            plain(cycle.cost()),
            quiet(&cycle.id),
        ];
        let mut lines = vec![
            Line::new(Tone::Strong, cycle.card_name()).plain("  ").plain(title),
            Line::default().parts(facts),
        ];
        lines
            .extend(cycle.reason.is_some().then(|| Line::new(cycle.tone(), cycle.why()).wrapped()));
        lines
    }

    pub fn timeline(&self, clock: &Clock) -> Vec<Line> {
        let line = |entry: &Entry| {
            let time = Line::new(Tone::Quiet, clock.format(entry.at, "%H:%M:%S  "));
            Some(time.and(tone_of(&entry.event), said(&entry.event.narrate()?)).wrapped())
        };
        let mut lines: Vec<Line> = self.entries.iter().filter_map(line).collect();
        if let Some(brief) = self.brief() {
            lines.extend([
                Line::default(),
                Line::labelled("Logs").command(format!("roll loop log {}", self.cycle.id)),
                Line::labelled("Evidence").command(format!("roll attest {} --open", brief.id)),
            ]);
        }
        lines
    }

    pub fn roles(&self) -> Vec<Line> {
        let row = |(call, answer): (&Call, &Answer)| {
            let cost = Money::show(call.cost.as_ref());
            let (tone, mut words) = result(answer);
            if let Answer::Reviewed(review) = answer {
                words += &match review.independence {
                    Independence::OtherVendor => t!(", another vendor"),
                    Independence::OtherAgent => t!(", another agent"),
                    Independence::SameAgent => t!(", the builder's agent"),
                    Independence::Unknown => t!(", independence ?"),
                };
            }
            [
                (Tone::Strong, said(call.role.holder())),
                plain(&call.agent),
                plain(call.model.as_deref().unwrap_or("?")),
                plain(format!(
                    "{:>7}",
                    text::duration(std::time::Duration::from_millis(call.millis))
                )),
                plain(cost),
                (tone, words),
            ]
        };
        let mut lines = table(
            ["ROLE", "AGENT", "MODEL", ">TIME", ">COST", "RESULT"],
            self.calls().map(row).collect(),
        );
        for entry in &self.entries {
            if let Event::Asking(ask) = &entry.event {
                lines.extend(
                    ask.skipped
                        .iter()
                        .map(|why| Line::labelled("Passed over").plain(said(why)).wrapped()),
                );
            }
        }
        lines
    }

    /// Each hand-over, with what was handed over.
    pub fn collab(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        for entry in &self.entries {
            let Some((who, tone, what)) = turn(&entry.event) else { continue };
            let arrow = if tone == Tone::Good { "→ " } else { "↩ " };
            lines.push(
                Line::new(tone, arrow).and(Tone::Strong, who).plain("  ").and(tone, what).wrapped(),
            );
            let words = match &entry.event {
                Event::Answered { answer: Answer::Built(built), .. } => {
                    std::slice::from_ref(&built.summary)
                }
                Event::Answered { answer: Answer::Reviewed(review), .. } => &review.findings[..],
                _ => &[],
            };
            lines.extend(words.iter().map(|words| {
                Line::new(Tone::Plain, "    ").plain(text::one_line(words)).wrapped()
            }));
        }
        lines
    }
}

impl Serialize for Detail {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Fields<'a> {
            #[serde(flatten)]
            cycle: &'a ShownCycle,
            title: Option<&'a str>,
            timeline: Vec<Moment>,
            calls: Vec<AnsweredCall<'a>>,
        }
        #[derive(Serialize)]
        struct AnsweredCall<'a> {
            #[serde(flatten)]
            call: &'a Call,
            result: String,
        }
        let calls =
            self.calls().map(|(call, answer)| AnsweredCall { call, result: result(answer).1 });
        let fields = Fields {
            cycle: &self.cycle,
            title: self.brief().map(|brief| brief.title.as_str()),
            timeline: page::timeline(&self.entries),
            calls: calls.collect(),
        };
        fields.serialize(serializer)
    }
}

/// A cycle's hand-overs so far, in a few words each.
pub fn relay(entries: &[Entry]) -> impl Iterator<Item = (Tone, String)> {
    entries.iter().filter_map(|entry| turn(&entry.event)).map(|(who, tone, _)| {
        (tone, format!("{who} {}", if tone == Tone::Good { "✓" } else { "✗" }))
    })
}

fn turn(event: &Event) -> Option<(String, Tone, String)> {
    let (who, (tone, what)) = match event {
        Event::Answered { call, answer } | Event::Adopted { call, answer, .. } => {
            (format!("{} {}", said(call.role.holder()), call.agent), result(answer))
        }
        Event::Gated { result, .. } => (
            t!("gate"),
            match result {
                GateResult::Passed => (Tone::Good, t!("passed")),
                GateResult::Red(feedback) => (Tone::Warn, said(&feedback.summary)),
                GateResult::Broken(_) => (Tone::Bad, t!("red, and so is the base")),
            },
        ),
        Event::Approved { .. } => (t!("owner"), (Tone::Good, t!("approved"))),
        Event::SentBack(feedback) => (t!("forge"), (Tone::Warn, said(&feedback.summary))),
        Event::Ended(End::Merged { commit }) => {
            (t!("base"), (Tone::Good, t!("merged as {}", commit.short())))
        }
        _ => return None,
    };
    Some((who, tone, what))
}

fn result(answer: &Answer) -> (Tone, String) {
    let (tone, words) = match answer {
        Answer::Built(built) => match built.outcome {
            BuildOutcome::Done => (Tone::Good, "built"),
            BuildOutcome::Blocked => (Tone::Warn, "has a question"),
            BuildOutcome::TooBig => (Tone::Warn, "finds it too big"),
        },
        Answer::Reviewed(review) => {
            let (tone, verdict) = match review.verdict {
                Verdict::Accept => (Tone::Good, "accept"),
                Verdict::Revise => (Tone::Warn, "revise"),
                Verdict::Reject => (Tone::Bad, "reject"),
            };
            return (tone, format!("{} {}/10", said(verdict), review.score));
        }
        Answer::Other { .. } => (Tone::Good, "answered"),
        Answer::Malformed { .. } => (Tone::Bad, "no hand-back"),
        Answer::Unavailable { .. } => (Tone::Warn, "unavailable"),
        Answer::Failed { .. } => (Tone::Bad, "did not finish"),
        Answer::NotResumed { .. } => (Tone::Warn, "could not resume"),
        Answer::OverBudget => (Tone::Warn, "reached the budget"),
        Answer::Interrupted => (Tone::Warn, "interrupted"),
    };
    (tone, said(words))
}

pub fn tone_of(event: &Event) -> Tone {
    match event {
        Event::Ended(End::Merged { .. }) => Tone::Good,
        Event::Ended(End::Failed(_))
        | Event::Blocked { .. }
        | Event::Paused { by_owner: false, .. } => Tone::Bad,
        Event::Gated { result: GateResult::Red(_) | GateResult::Broken(_), .. }
        | Event::SentBack(_)
        | Event::Waiting { .. }
        | Event::Noted { .. } => Tone::Warn,
        _ => Tone::Plain,
    }
}

pub fn legend() -> Vec<Line> {
    const LEGEND: [(&str, &[(&str, &str)]); 3] = [
        (
            "Outcomes",
            &[
                ("running", "the loop has it in hand"),
                ("waiting", "for an approval, your checkout, the forge or a limit"),
                ("merged", "git showed its commit on the base"),
                ("failed", "it ended without a merge, and its work is kept"),
                ("interrupted", "it was stopped or cancelled, and counts toward nothing"),
            ],
        ),
        (
            "Causes of a failure",
            &[
                ("card", "the work was wrong or missing; only this uses up an attempt"),
                ("env", "a login, the network, or a test that fails on the base too"),
                ("harness", "a fault in Roll"),
                ("unknown", "Roll cannot tell"),
            ],
        ),
        (
            "Marks",
            &[
                ("?", "unknown, which is never zero"),
                ("$1.20+", "at least this, since some calls have no cost in dollars"),
                ("→ ✓", "the work was passed on"),
                ("↩ ✗", "the work was sent back, or stopped there"),
            ],
        ),
    ];
    let sections = LEGEND.iter().flat_map(|(heading, rows)| {
        let rows = rows.iter().map(|(word, meaning)| {
            Line::new(Tone::Plain, format!("  {}", lang::pad(&said(word), 13)))
                .quiet(said(meaning))
                .wrapped()
        });
        [Line::default(), Line::new(Tone::Strong, said(heading))].into_iter().chain(rows)
    });
    sections.skip(1).collect()
}
