//! The supervisor's answers about cards: what is next, why one stands as it does, and what its
//! delivery took.

use std::collections::HashSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::cycles::{self, Counts, ShownCycle};
use super::needs::{self, Need};
use super::screen::{cost, plain, said};
use super::{Clock, Line, Tone};
use crate::backlog;
use crate::board::{Board, Card, State, Stores};
use crate::ids::{CardId, Oid};
use crate::lang::{self, Message, t};
use crate::ledger::Spend;
use crate::text;
use crate::workspace::Workspace;

/// The most cards that are listed under one heading. JSON has them all.
const MOST_LISTED: usize = 10;

/// The facts of an answer, which are its JSON, and the same laid out for a terminal.
#[derive(Serialize)]
pub struct CardAnswer<Facts> {
    #[serde(flatten)]
    facts: Facts,
    #[serde(skip)]
    pub lines: Vec<Line>,
}

#[derive(Serialize)]
pub struct Upcoming {
    next: Option<Titled>,
    ready: Vec<CardId>,
    not_ready: Vec<NotReady>,
    needs: Vec<Need>,
}

#[derive(Serialize)]
struct Titled {
    id: CardId,
    title: String,
}

impl Titled {
    fn of(card: &Card) -> Self {
        Self { id: card.row.id.clone(), title: card.row.title.clone() }
    }
}

#[derive(Serialize)]
struct NotReady {
    id: CardId,
    why: Message,
}

#[derive(Serialize)]
pub struct CardExplanation {
    #[serde(flatten)]
    card: Titled,
    state: State,
    why: String,
    attempts: u32,
    /// What the owner can run to move it on.
    command: Option<String>,
    last_cycle: Option<ShownCycle>,
}

#[derive(Serialize)]
pub struct Effort {
    cards: Vec<DeliveredCard>,
    cycles: Vec<ShownCycle>,
    cost_usd: Option<f64>,
    unpriced_calls: u32,
    lead_seconds: Option<i64>,
}

#[derive(Serialize)]
struct DeliveredCard {
    #[serde(flatten)]
    card: Titled,
    state: State,
    commit: Option<Oid>,
    revert: Option<Oid>,
}

pub fn next(workspace: &Workspace, stores: &Stores, board: &Board) -> Result<CardAnswer<Upcoming>> {
    let open = cycles::of(stores, stores.ledger.past(Timestamp::MAX)?);
    let needs = needs::find(workspace, stores, board, &open)?;
    let ready: Vec<&Card> = board.ready().collect();
    let todo = board.cards().iter().filter(|card| card.state == State::Todo);
    let held: Vec<(&Card, Message)> =
        todo.filter_map(|card| Some((card, board.obstacle(card)?))).collect();

    let mut lines = Vec::new();
    let mut list = |label: &str, cards: Vec<(&Card, String)>| {
        let width = cards
            .iter()
            .take(MOST_LISTED)
            .map(|(card, _)| card.row.id.as_str().len())
            .max()
            .unwrap_or(0);
        for (at, (card, words)) in cards.iter().take(MOST_LISTED).enumerate() {
            let line = Line::labelled(if at == 0 { label } else { "" });
            lines.push(line.and(Tone::Strong, format!("{:width$} ", card.row.id)).plain(words));
        }
        if let more @ 1.. = cards.len().saturating_sub(MOST_LISTED) {
            lines.push(Line::labelled("").quiet(t!("and {more} more")));
        }
    };
    let mut titled = ready.iter().map(|card| (*card, card.row.title.clone()));
    list("Next", titled.next().into_iter().collect());
    list("Then", titled.collect());
    list("Not ready", held.iter().map(|(card, why)| (*card, said(why))).collect());
    if ready.is_empty() {
        lines.insert(0, Line::labelled("Next").plain(t!("no card is ready")));
    }
    if !needs.is_empty() {
        lines.extend([Line::default(), Line::new(Tone::Strong, t!("Needs you"))]);
    }
    lines.extend(needs.iter().flat_map(Need::whole_lines));

    let not_ready = held.into_iter().map(|(card, why)| NotReady { id: card.row.id.clone(), why });
    let facts = Upcoming {
        next: ready.first().map(|card| Titled::of(card)),
        ready: ready.iter().map(|card| card.row.id.clone()).collect(),
        not_ready: not_ready.collect(),
        needs,
    };
    Ok(CardAnswer { facts, lines })
}

pub fn why(stores: &Stores, board: &Board, card: &Card) -> Result<CardAnswer<CardExplanation>> {
    let (id, facts) = (&card.row.id, &stores.facts);
    let cycles = cycles::of(stores, stores.ledger.past_of(id)?);
    let open: Vec<&ShownCycle> = cycles.iter().filter(|cycle| cycle.ended.is_none()).collect();
    let need = needs::of_card(card, &open, facts.loop_is_alive);
    let why = explain(stores, board, card);
    let mut lines = standing(stores, board, card);
    lines.extend(card.question().map(|asked| Line::labelled("question").plain(asked).wrapped()));
    if let Some(failed) = cycles.last().filter(|cycle| cycle.cause.is_some()) {
        lines.push(Line::labelled("Last cycle").plain(failed.why()).wrapped());
        lines.extend(
            (!failed.is_imported)
                .then(|| Line::labelled("Logs").command(format!("roll loop log {}", failed.id))),
        );
    }
    lines.extend(need.iter().map(|need| Line::labelled("To go on").command(&need.command)));
    let facts = CardExplanation {
        card: Titled::of(card),
        state: card.state,
        why,
        attempts: card.attempts,
        command: need.map(|need| need.command),
        last_cycle: cycles.last().cloned(),
    };
    Ok(CardAnswer { facts, lines })
}

/// The lines that every view of one card starts with: which it is, and where it stands and why.
pub(super) fn standing(stores: &Stores, board: &Board, card: &Card) -> Vec<Line> {
    let id = &card.row.id;
    let why = match card.question() {
        Some(_) => t!("it waits for your answer"),
        None => explain(stores, board, card),
    };
    let tone = match card.state {
        State::Done => Tone::Good,
        State::Drift | State::Blocked => Tone::Bad,
        State::Waiting => Tone::Warn,
        State::Todo | State::Active | State::Deferred | State::Cut | State::Legacy => Tone::Strong,
    };
    let mut lines = vec![
        Line::new(Tone::Strong, id.as_str()).plain("  ").plain(&card.row.title),
        Line::headed(tone, card.state.name()).plain(text::one_line(&why)).wrapped(),
    ];
    if card.attempts > 0 {
        lines.push(Line::labelled("Attempts").plain(t!(
            "{} of {} used",
            card.attempts,
            stores.facts.attempts
        )));
    }
    lines
}

fn explain(stores: &Stores, board: &Board, card: &Card) -> String {
    let (id, base) = (&card.row.id, &stores.base.branch);
    match (card.state, &card.why) {
        (State::Todo, why) => {
            board.obstacle(card).or(why.clone()).map(lang::say).unwrap_or_else(|| {
                match board.ready().take_while(|other| other.row.id != *id).count() {
                    0 => t!("it is ready, and is the next to be picked"),
                    ahead => t!("it is ready, behind {}", text::count(ahead, "card")),
                }
            })
        }
        (_, Some(why)) => lang::say(why),
        (State::Done, None) => match (&card.delivery, stores.history.mention(id)) {
            (Some(delivery), _) => t!("{base} has its merge, {}", delivery.commit.short()),
            (None, Some(commit)) => {
                t!("its row says so, and {} on {base} names it", commit.short())
            }
            (None, None) => t!("it was split, and all of its parts are done"),
        },
        (State::Active, None) => t!("the loop has it in hand"),
        (State::Legacy, None) => t!("it was finished outside Roll"),
        (_, None) => t!("its row says so"),
    }
}

/// `typed` is a card or an epic.
pub fn delivery(
    stores: &Stores,
    board: &Board,
    typed: &str,
    clock: &Clock,
) -> Result<CardAnswer<Effort>> {
    let (cards, past, head) = match board.find(typed) {
        Ok(card) => {
            let head =
                Line::new(Tone::Strong, card.row.id.as_str()).plain("  ").plain(&card.row.title);
            (vec![card], stores.ledger.past_of(&card.row.id)?, head)
        }
        Err(unknown) => {
            let epic = typed.trim().to_lowercase().replace(' ', "-");
            let cards: Vec<&Card> =
                board.cards().iter().filter(|card| backlog::epic_of(card.row) == epic).collect();
            if cards.is_empty() {
                return Err(unknown);
            }
            let ids: HashSet<_> = cards.iter().map(|card| &card.row.id).collect();
            let mut past = stores.ledger.past(Timestamp::MIN)?;
            past.retain(|cycle| cycle.card.as_ref().is_some_and(|card| ids.contains(card)));
            (cards, past, Line::new(Tone::Strong, t!("Epic {epic}")))
        }
    };
    let cycles = cycles::of(stores, past);
    let spend: Spend = cycles.iter().map(|cycle| cycle.spend).sum();
    let first = cycles.iter().map(|cycle| cycle.started).min();
    let last =
        cycles.iter().filter(|cycle| cycle.is_delivered).filter_map(|cycle| cycle.ended).max();
    let lead = first
        .zip(last)
        .filter(|_| cards.iter().all(|card| card.state.is_finished() || card.state == State::Cut));

    let standing = match cards[..] {
        [card] => Line::labelled(card.state.name()).plain(explain(stores, board, card)).wrapped(),
        _ => Line::labelled("Cards").parts(State::ALL.into_iter().filter_map(|state| {
            let count = cards.iter().filter(|card| card.state == state).count();
            (count > 0).then(|| plain(format!("{count} {}", lang::say(state.name()))))
        })),
    };
    let mut lines = vec![
        head,
        standing,
        Line::labelled("Work")
            .parts(Counts::of(&cycles).parts().into_iter().chain([plain(cost(&spend))])),
    ];
    lines.extend(lead.map(|(first, last)| {
        Line::labelled("Lead time")
            .plain(clock.took(first, Some(last)))
            .quiet(t!(" from the first pick to the merge"))
    }));
    if !cycles.is_empty() {
        lines.push(Line::default());
        lines.extend(cycles::rows(&cycles, clock));
    }
    let card = |card: &&Card| {
        let delivery = card.delivery.as_ref();
        DeliveredCard {
            card: Titled::of(card),
            state: card.state,
            commit: delivery.map(|delivery| delivery.commit.clone()),
            revert: delivery.and_then(|delivery| delivery.revert.clone()),
        }
    };
    let facts = Effort {
        cards: cards.iter().map(card).collect(),
        cycles,
        cost_usd: spend.usd(),
        unpriced_calls: spend.unpriced_calls,
        lead_seconds: lead.map(|(first, last)| first.duration_until(last).as_secs()),
    };
    Ok(CardAnswer { facts, lines })
}
