//! The morning page: what merged, what did not and why, and what it cost.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::clock::day_of;
use super::cycle::Detail;
use super::cycles::{self, ShownCycle};
use super::needs::{self, Need, NeedKind};
use super::north::{Metric, North, Window};
use super::screen::{cost, plain, said, spend_fields};
use super::{Clock, Line, Tone};
use crate::board::Stores;
use crate::evidence::view::page_name;
use crate::files::LossyPath;
use crate::lang::{self, Message, t};
use crate::ledger::{Outcome, Spend};
use crate::workspace::Workspace;
use crate::{backlog, files, text};

const PAGE: &str = ".roll/reports/loop/morning.html";

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

/// The most cards that the terminal lists under one heading. The page has them all.
const MOST_LISTED: usize = 8;

#[derive(Serialize)]
pub struct Morning {
    pub page: LossyPath,
    merged: Vec<Item>,
    unmerged: Vec<Item>,
    #[serde(flatten, serialize_with = "spend_fields")]
    spend: Spend,
    needs: Vec<Need>,
    #[serde(skip)]
    pub warnings: Vec<Message>,
}

/// A card, as its last cycle in the period left it.
#[derive(Serialize)]
struct Item {
    card: String,
    title: String,
    cycle: String,
    outcome: &'static str,
    why: String,
    cycles: usize,
    cost_usd: Option<f64>,
    /// Its review page, from the folder of this one.
    link: Option<String>,
    #[serde(skip)]
    shown: Value,
}

impl Morning {
    /// Writes the page.
    pub fn write(
        workspace: &Workspace,
        stores: &Stores,
        since: Timestamp,
        clock: &Clock,
    ) -> Result<Self> {
        let board = stores.board();
        let window = Window::load(workspace, stores, &board, clock)?.with_ages(workspace, stores);
        let cycles = cycles::of(stores, stores.ledger.past(since)?);
        let mut by_card: HashMap<&str, Vec<&ShownCycle>> = HashMap::new();
        for cycle in &cycles {
            by_card.entry(cycle.card_name()).or_default().push(cycle);
        }
        let (mut merged, mut unmerged) = (Vec::new(), Vec::new());
        for cycle in &cycles {
            let all = &by_card[cycle.card_name()];
            if all.last().is_some_and(|last| std::ptr::eq(*last, cycle)) {
                let list = if cycle.is_delivered { &mut merged } else { &mut unmerged };
                list.push(Item::load(workspace, stores, cycle, all, clock)?);
            }
        }
        let north = window.north();
        let morning = Self {
            page: LossyPath(workspace.root().join(PAGE)),
            merged,
            unmerged,
            spend: stores.ledger.paid(since, Timestamp::MAX)?,
            needs: needs::find(workspace, stores, &board, &cycles)?,
            warnings: window.warnings,
        };
        let draw = || morning.write_page(workspace, stores, since, clock, cycles.len(), &north);
        lang::speaking(lang::owner(), draw)?;
        Ok(morning)
    }

    fn write_page(
        &self,
        workspace: &Workspace,
        stores: &Stores,
        since: Timestamp,
        clock: &Clock,
        cycles: usize,
        north: &North,
    ) -> Result<()> {
        let mut totals = vec![
            (t!("Merged"), self.merged.len().to_string()),
            (t!("Not merged"), self.unmerged.len().to_string()),
            (t!("Cycles"), cycles.to_string()),
            (t!("Spend"), cost(&self.spend)),
        ];
        let other = stores.ledger.paid_otherwise(since)?.into_iter();
        totals.extend(
            other.map(|money| (t!("Spend in {}", money.currency), format!("{:.2}", money.amount))),
        );
        let near = |text: &str| text.replace(&format!("{}/", workspace.root().display()), "");
        let need = |need: &Need| {
            let (tone, label) = need.label();
            let row = need.subject.card().and_then(|card| stores.backlog.row(card));
            let why = need.question().map_or_else(|| near(&need.shown_why()), text::plain);
            json!({
                "tone": class(tone),
                "label": label,
                "name": need.subject.name(),
                "title": row.map(|row| &row.title),
                "why": why,
                "command": need.command,
                "dismiss": need.dismiss,
            })
        };
        let shown = |items: &[Item]| -> Vec<Value> {
            let show = |item: &Item| {
                let is_its = |need: &Need| need.subject.name() == Some(&item.card);
                // What needs the owner has its reason further up.
                let is_told =
                    self.needs.iter().any(|need| need.kind != NeedKind::Warning && is_its(need));
                let why = item.shown["why"].as_str().filter(|_| !is_told).map(near);
                json!({ "item": item, "why": why, "shown": item.shown })
            };
            items.iter().map(show).collect()
        };
        let data = json!({
            "project": workspace.root().file_name().map(|name| name.to_string_lossy()),
            "period": match since {
                _ if since == Timestamp::MIN => t!("all time"),
                since => t!("since {}", clock.moment(since)),
            },
            "drawn": clock.format(clock.now, "%Y-%m-%d %H:%M"),
            "notice": workspace.policy.notice.as_deref().map(lang::say_if_built_in),
            "headline": self.headline(),
            "totals": totals.iter().map(|(label, number)| json!({ "label": label, "number": number })).collect::<Vec<_>>(),
            "needs": self.needs.iter().map(need).collect::<Vec<_>>(),
            "lists": [
                { "heading": "Not merged", "items": shown(&self.unmerged) },
                { "heading": "Merged", "items": shown(&self.merged) },
            ],
            "charts": north.metrics.all().map(chart),
        });
        let page = workspace.templates.render("pages/report.html", &data)?;
        workspace.ignore_generated()?;
        files::replace_derived(&self.page, page.as_bytes())
    }

    fn headline(&self) -> String {
        match self.merged.len() + self.unmerged.len() {
            0 => t!("No card was worked on"),
            cards => t!("Merged {} of {}", self.merged.len(), text::count(cards, "card")),
        }
    }

    pub fn lines(&self) -> Vec<Line> {
        let mut lines = vec![
            Line::default().parts([(Tone::Strong, self.headline()), plain(cost(&self.spend))]),
        ];
        let width =
            self.merged.iter().chain(&self.unmerged).map(|item| item.card.len()).max().unwrap_or(0);
        for (tone, mark, items) in
            [(Tone::Good, "  ✓ ", &self.merged), (Tone::Bad, "  ✗ ", &self.unmerged)]
        {
            lines.extend(items.iter().take(MOST_LISTED).map(|item| {
                let words = if item.why.is_empty() { &item.title } else { &item.why };
                Line::new(tone, mark).plain(format!("{:width$}  ", item.card)).plain(words)
            }));
            if let more @ 1.. = items.len().saturating_sub(MOST_LISTED) {
                lines.push(Line::new(Tone::Quiet, t!("    and {more} more")));
            }
        }
        lines.push(Line::new(Tone::Plain, self.page.to_string_lossy()).whole());
        lines
    }
}

impl Item {
    fn load(
        workspace: &Workspace,
        stores: &Stores,
        last: &ShownCycle,
        all: &[&ShownCycle],
        clock: &Clock,
    ) -> Result<Self> {
        let detail = Detail::load(&stores.ledger, last.clone())?;
        let row = last.card.as_ref().and_then(|card| stores.backlog.row(card));
        let title = row.map(|row| &row.title).or(detail.brief().map(|brief| &brief.title));
        let page = detail.brief().map(|brief| {
            let folder = backlog::card_folder(Path::new(""), &brief.epic, &brief.id);
            folder.join(&last.id).join(page_name(&brief.id))
        });
        let link = page.filter(|page| workspace.root().join(page).is_file()).and_then(|page| {
            let below = page.strip_prefix(".roll").ok()?.to_str()?;
            Some(format!("../../{}", utf8_percent_encode(below, IN_A_PATH)))
        });
        let spend: Spend = all.iter().map(|cycle| cycle.spend).sum();
        let outcome = if last.is_reverted { "reverted" } else { last.outcome.name() };
        let has_logs = last.outcome == Outcome::Failed && !last.is_imported;
        let shown = lang::speaking(lang::owner(), || {
            let mut facts =
                Vec::from_iter(last.builder.as_ref().map(|agent| t!("built by {agent}")));
            if last.criteria > 0 {
                facts.push(t!("{} of {} criteria proven", last.proven, last.criteria));
            }
            facts.extend((all.len() > 1).then(|| said(text::count(all.len(), "cycle"))));
            facts.extend(last.is_imported.then(|| t!("imported")));
            json!({
                "tone": class(last.tone()),
                "why": last.why(),
                "facts": facts.join(" · "),
                "command": has_logs.then(|| format!("roll loop log {}", last.id)),
                "time": clock.moment(last.moment()),
                "cost": cost(&spend),
            })
        });
        Ok(Self {
            card: last.card_name().to_owned(),
            title: title.cloned().unwrap_or_default(),
            cycle: last.id.clone(),
            outcome,
            why: last.why(),
            cycles: all.len(),
            cost_usd: spend.usd(),
            link,
            shown,
        })
    }
}

fn chart(metric: &Metric) -> Value {
    let day = |daily: &super::north::Daily| day_of(daily.day);
    let bars = metric.daily.iter().zip(metric.heights()).map(|(daily, height)| {
        json!({
            "label": format!("{}: {}", day(daily), metric.figure(daily.value)),
            "known": height.is_some(),
            "height": height.map_or(0.0, |height| (height * 100.0).round()),
        })
    });
    let (tone, mark) = metric.standing();
    json!({
        "name": said(metric.name),
        "figure": metric.figure(metric.current),
        "tone": class(tone),
        "mark": mark,
        "target": metric.target(),
        "trend": Some(metric.trend()).filter(|trend| *trend != "?"),
        "guards": metric.guarded(),
        "bars": bars.collect::<Vec<_>>(),
        "first": metric.daily.first().map(day),
        "last": metric.daily.last().map(day),
    })
}

fn class(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "good",
        Tone::Warn => "warn",
        Tone::Bad => "bad",
        Tone::Plain | Tone::Strong | Tone::Quiet | Tone::Command => "plain",
    }
}
