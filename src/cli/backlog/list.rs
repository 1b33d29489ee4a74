//! `roll backlog` and `roll backlog show`.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use console::{StyledObject, style};
use serde::Serialize;
use serde_json::json;

use super::problems_json;
use crate::backlog;
use crate::board::{Board, Card, State, Stores};
use crate::cli::{Exit, print};
use crate::ids::CardId;
use crate::lang::{self, t};
use crate::workspace::Workspace;
use crate::{report, text};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// List the finished cards too
    #[arg(long)]
    all: bool,
    /// Print every card as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a CardId,
    title: &'a str,
    state: State,
    depends_on: &'a [CardId],
    /// Why it is in that state, or why a Todo card cannot start.
    why: Option<String>,
    #[serde(skip)]
    is_owners: bool,
}

impl<'a> Listed<'a> {
    fn new(board: &Board, card: &Card<'a>) -> Self {
        let obstacle = (card.state == State::Todo).then(|| board.obstacle(card)).flatten();
        let (row, why) = (card.row, obstacle.or_else(|| card.why.clone()));
        let (state, is_owners) = (card.state, card.owners_words().is_some());
        Self { id: &row.id, title: &row.title, state, depends_on: &row.depends_on, why, is_owners }
    }

    /// Only Roll's own words are translated.
    fn said(&self) -> Option<String> {
        self.why.as_deref().map(if self.is_owners { text::one_line } else { report::said })
    }
}

pub fn list(workspace: &Workspace, args: &Args) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let (board, problems) = (stores.board(), stores.backlog.problems());
    problems.iter().take(10).for_each(|problem| print::warn(problem.to_string()));
    if problems.len() > 10 {
        print::warn(format!("and {} more, which `roll backlog lint` lists", problems.len() - 10));
    }
    let is_over = |card: &Card| card.state.is_finished() || card.state == State::Cut;
    let shown = board.cards().iter().filter(|card| args.all || args.json || !is_over(card));
    let cards: Vec<_> = shown.map(|card| Listed::new(&board, card)).collect();
    if args.json {
        #[derive(Serialize)]
        struct List<'a> {
            cards: Vec<Listed<'a>>,
            problems: Vec<serde_json::Value>,
        }
        return print::json(&List { cards, problems: problems_json(problems) })
            .map(|()| Exit::Success);
    }
    if board.cards().is_empty() {
        tell!("The backlog has no cards. Add one with `roll idea \"…\"`.");
        return Ok(Exit::Success);
    }
    print_table(&cards)?;
    let counts = State::ALL.iter().map(|&state| (board.count(state), state.name()));
    let counts = counts.filter(|(count, _)| *count > 0);
    let counts: Vec<_> =
        counts.map(|(count, name)| format!("{count} {}", lang::say(name))).collect();
    let total =
        lang::colon(&lang::say(&text::count(board.cards().len(), "card")), &lang::list(&counts));
    let gap = if cards.is_empty() { "" } else { "\n" };
    if cards.len() < board.cards().len() {
        tell!("{gap}{}", t!("{total}. `--all` lists the finished ones too."));
    } else {
        tell!("{gap}{total}{}", t!("."));
    }
    Ok(Exit::Success)
}

/// On a terminal each line is cut to its width, and a reason has a line of its own. In a pipe a
/// card is one whole line.
fn print_table(cards: &[Listed]) -> Result<()> {
    let ids = cards.iter().map(|card| card.id.as_str().len()).max().unwrap_or(0);
    let states = cards
        .iter()
        .map(|card| console::measure_text_width(&lang::say(card.state.name())))
        .max()
        .unwrap_or(0);
    let indent = ids + states + 4;
    let room = print::terminal_columns().map(|columns| columns.saturating_sub(indent).max(20));
    let mut out = BufWriter::new(io::stdout().lock());
    for card in cards {
        write!(out, "{:ids$}  {}  ", card.id, coloured(card.state, states))?;
        match (room, card.said()) {
            (None, None) => writeln!(out, "{}", card.title)?,
            (None, Some(why)) => writeln!(out, "{} ({why})", card.title)?,
            (Some(room), why) => {
                writeln!(out, "{}", text::clip(card.title, room))?;
                if let Some(why) = why {
                    writeln!(out, "{:indent$}{}", "", style(text::clip(&why, room)).dim())?;
                }
            }
        }
    }
    Ok(out.flush()?)
}

fn coloured(state: State, columns: usize) -> StyledObject<String> {
    let name = style(lang::pad(&lang::say(state.name()), columns));
    match state {
        State::Todo => name,
        State::Active => name.cyan(),
        State::Waiting => name.yellow(),
        State::Blocked | State::Drift => name.red(),
        State::Done => name.green(),
        State::Deferred | State::Cut | State::Legacy => name.dim(),
    }
}

pub fn show(workspace: &Workspace, typed: &str, json: bool) -> Result<Exit> {
    let (root, stores) = (workspace.root(), Stores::load(workspace)?);
    let board = stores.board();
    if let Ok(id) = CardId::from_typed(typed) {
        // A row that could not be read has a better explanation than "no such card".
        stores.backlog.require(&id)?;
    }
    let card = board.find(typed)?;
    let (row, listed) = (card.row, Listed::new(&board, card));
    let (brief, faults) = backlog::load_brief_with_faults(root, row)?;
    faults.iter().filter(|_| !row.status.is_finished()).for_each(|it| print::warn(it.to_string()));
    let spec = backlog::find_spec(root, row)?.map(|spec| root.join(spec));
    let commit = card.delivery.as_ref().map(|delivery| &delivery.commit);
    let parts = board.cards().iter().filter(|part| part.row.split_from.as_ref() == Some(&row.id));
    let parts: Vec<_> = parts.map(|part| part.row.id.clone()).collect();
    if json {
        let checks = brief.criteria.iter().map(|criterion| {
            json!({ "ac": criterion.id, "verify": criterion.verify, "suggested": criterion.suggested, "holds": criterion.holds })
        });
        print::json(&json!({
            "id": row.id,
            "title": brief.title,
            "state": card.state,
            "why": listed.why,
            "epic": brief.epic,
            "depends_on": row.depends_on,
            "split_from": row.split_from,
            "parts": parts,
            "manual_merge": brief.manual_merge,
            "attempts": card.attempts,
            "commit": commit,
            "spec": spec,
            "criteria": brief.criteria.iter().map(|criterion| &criterion.text).collect::<Vec<_>>(),
            "checks": checks.collect::<Vec<_>>(),
        }))?;
        return Ok(Exit::Success);
    }

    let with_states = |ids: &[CardId]| {
        let state = |id| board.card(id).map_or("not in the backlog", |card| card.state.name());
        let named: Vec<_> =
            ids.iter().map(|id| format!("{id} ({})", lang::say(state(id)))).collect();
        Some(named.join(", ")).filter(|list| !list.is_empty())
    };
    let why = listed.said().map_or(String::new(), |why| lang::colon("", &why));
    let attempts = t!("{} of {} used", card.attempts, stores.facts.attempts);
    let facts = [
        ("State", Some(format!("{}{why}", coloured(card.state, 0)))),
        ("Merge", commit.map(|commit| t!("{}; see `roll attest {}`", commit.short(), row.id))),
        ("Attempts", Some(attempts).filter(|_| card.attempts > 0)),
        ("After", with_states(&row.depends_on)),
        ("Part of", with_states(row.split_from.as_slice())),
        ("Parts", with_states(&parts)),
        ("Landing", brief.manual_merge.then(|| t!("needs `roll loop approve {}`", row.id))),
        ("Epic", Some(text::one_line(&brief.epic))),
        ("Spec", Some(spec.map_or(t!("none"), |spec| print::path(&spec)))),
    ];
    out!("{}  {}\n", style(&row.id).bold(), style(&brief.title).bold())?;
    for (label, value) in facts {
        if let Some(value) = value {
            out!("{} {value}", style(lang::pad(&lang::say(label), 9)).dim())?;
        }
    }
    out!("")?;
    for criterion in &brief.criteria {
        out!("{:4} {}", criterion.id, text::one_line(&criterion.text))?;
        for check in backlog::Check::all_of(criterion) {
            let command = text::plain(&check.command).replace('\n', "\n       ");
            out!("     {} {command}", style(format!("{}:", check.label())).dim())?;
        }
    }
    Ok(Exit::Success)
}
