//! `roll backlog`.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use console::{StyledObject, style};
use serde::Serialize;

use crate::backlog::Problem;
use crate::board::{Board, Card, State, Stores};
use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::ids::CardId;
use crate::lang::{self, Message, msg, t};
use crate::workspace::Workspace;
use crate::{report, text};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// List the finished cards too, as JSON always does
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct CardLine<'a> {
    id: &'a CardId,
    title: &'a str,
    state: State,
    depends_on: &'a [CardId],
    /// Why it is in that state, or why a Todo card cannot start.
    why: Option<Message>,
}

impl<'a> CardLine<'a> {
    fn new(board: &Board, card: &Card<'a>) -> Self {
        let obstacle = (card.state == State::Todo).then(|| board.obstacle(card)).flatten();
        let (row, why) = (card.row, obstacle.or_else(|| card.why.clone()));

        Self { id: &row.id, title: &row.title, state: card.state, depends_on: &row.depends_on, why }
    }
}

#[derive(Serialize)]
struct CardList<'a> {
    cards: Vec<CardLine<'a>>,
    problems: &'a [Problem],
    #[serde(skip)]
    board: &'a Board<'a>,
}

pub fn list(workspace: &Workspace, args: &Args) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let (board, problems) = (stores.board(), stores.backlog.problems());
    problems.iter().take(10).for_each(|problem| print::warn(Message::of(problem)));
    if problems.len() > 10 {
        print::warn(msg!("and {} more, which `roll backlog lint` lists", problems.len() - 10));
    }
    let is_over = |card: &Card| card.state.is_finished() || card.state == State::Cut;
    let shows_all = args.all || args.format.is_json();
    let shown = board.cards().iter().filter(|card| shows_all || !is_over(card));
    let cards = shown.map(|card| CardLine::new(&board, card)).collect();
    args.format.show(&CardList { cards, problems, board: &board })
}

impl View for CardList<'_> {
    fn draw(&self) -> Result<()> {
        let all = self.board.cards().len();
        if all == 0 {
            tell!("The backlog has no cards. Add one with `roll idea \"…\"`.");
            return Ok(());
        }
        draw_cards(&self.cards)?;
        let mut counts = Vec::new();
        for state in State::ALL {
            if let count @ 1.. = self.board.count(state) {
                counts.push(format!("{count} {}", lang::say(state.name())));
            }
        }
        let total = lang::colon(&lang::say(text::count(all, "card")), &lang::list(&counts));
        let gap = if self.cards.is_empty() { "" } else { "\n" };
        if self.cards.len() < all {
            tell!("{gap}{}", t!("{total}. `--all` lists the finished ones too."));
        } else {
            tell!("{gap}{total}{}", t!("."));
        }
        Ok(())
    }
}

/// On a terminal each line is cut to its width, and a reason has a line of its own. In a pipe a
/// card is one whole line.
fn draw_cards(cards: &[CardLine]) -> Result<()> {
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
        match (room, card.why.as_ref().map(report::said)) {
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
