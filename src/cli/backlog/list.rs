//! `roll backlog` and `roll backlog show`.

use std::io::{self, BufWriter, Write};

use anyhow::Result;
use console::{StyledObject, style};
use serde::Serialize;

use super::One;
use crate::backlog::{self, Problem};
use crate::board::{Board, Card, State, Stores};
use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::files::LossyPath;
use crate::ids::{CardId, Oid};
use crate::lang::{self, t};
use crate::model::Brief;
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

#[derive(Serialize)]
struct CardList<'a> {
    cards: Vec<Listed<'a>>,
    problems: &'a [Problem],
    #[serde(skip)]
    board: &'a Board<'a>,
}

pub fn list(workspace: &Workspace, args: &Args) -> Result<Exit> {
    let stores = Stores::load(workspace)?;
    let (board, problems) = (stores.board(), stores.backlog.problems());
    problems.iter().take(10).for_each(|problem| print::warn(problem.to_string()));
    if problems.len() > 10 {
        print::warn(format!("and {} more, which `roll backlog lint` lists", problems.len() - 10));
    }
    let is_over = |card: &Card| card.state.is_finished() || card.state == State::Cut;
    let shows_all = args.all || args.format.is_json();
    let shown = board.cards().iter().filter(|card| shows_all || !is_over(card));
    let cards = shown.map(|card| Listed::new(&board, card)).collect();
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
        let total = lang::colon(&lang::say(&text::count(all, "card")), &lang::list(&counts));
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
fn draw_cards(cards: &[Listed]) -> Result<()> {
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

#[derive(Serialize)]
struct CardDetail<'a> {
    #[serde(flatten)]
    card: Listed<'a>,
    epic: &'a str,
    split_from: &'a Option<CardId>,
    parts: Vec<CardId>,
    manual_merge: bool,
    attempts: u32,
    commit: Option<&'a Oid>,
    spec: Option<LossyPath>,
    criteria: Vec<&'a str>,
    checks: Vec<CriterionCheck<'a>>,
    #[serde(skip)]
    brief: &'a Brief,
    #[serde(skip)]
    board: &'a Board<'a>,
    #[serde(skip)]
    most_attempts: u32,
}

#[derive(Serialize)]
struct CriterionCheck<'a> {
    ac: &'a str,
    verify: Option<&'a str>,
    suggested: Option<&'a str>,
    holds: bool,
}

pub fn show(workspace: &Workspace, asked: &One) -> Result<Exit> {
    let (root, stores) = (workspace.root(), Stores::load(workspace)?);
    let board = stores.board();
    if let Ok(id) = CardId::from_typed(&asked.id) {
        // A row that could not be read has a better explanation than "no such card".
        stores.backlog.require(&id)?;
    }
    let card = board.find(&asked.id)?;
    let row = card.row;
    let (brief, faults) = backlog::load_brief_with_faults(root, row)?;
    faults.iter().filter(|_| !row.status.is_finished()).for_each(|it| print::warn(it.to_string()));
    let parts = board.cards().iter().filter(|part| part.row.split_from.as_ref() == Some(&row.id));
    let checks = brief.criteria.iter().map(|criterion| CriterionCheck {
        ac: &criterion.id,
        verify: criterion.verify.as_deref(),
        suggested: criterion.suggested.as_deref(),
        holds: criterion.holds,
    });
    asked.format.show(&CardDetail {
        card: Listed { title: &brief.title, ..Listed::new(&board, card) },
        epic: &brief.epic,
        split_from: &row.split_from,
        parts: parts.map(|part| part.row.id.clone()).collect(),
        manual_merge: brief.manual_merge,
        attempts: card.attempts,
        commit: card.delivery.as_ref().map(|delivery| &delivery.commit),
        spec: backlog::find_spec(root, row)?.map(|spec| LossyPath(root.join(spec))),
        criteria: brief.criteria.iter().map(|criterion| criterion.text.as_str()).collect(),
        checks: checks.collect(),
        brief: &brief,
        board: &board,
        most_attempts: stores.facts.attempts,
    })
}

impl View for CardDetail<'_> {
    fn draw(&self) -> Result<()> {
        let with_states = |ids: &[CardId]| {
            let state =
                |id| self.board.card(id).map_or("not in the backlog", |card| card.state.name());
            let named: Vec<_> =
                ids.iter().map(|id| format!("{id} ({})", lang::say(state(id)))).collect();
            Some(named.join(", ")).filter(|list| !list.is_empty())
        };
        let Listed { id, title, state, depends_on, .. } = self.card;
        let why = self.card.said().map_or(String::new(), |why| lang::colon("", &why));
        let attempts = t!("{} of {} used", self.attempts, self.most_attempts);
        let facts = [
            ("State", Some(format!("{}{why}", coloured(state, 0)))),
            ("Merge", self.commit.map(|commit| t!("{}; see `roll attest {}`", commit.short(), id))),
            ("Attempts", Some(attempts).filter(|_| self.attempts > 0)),
            ("After", with_states(depends_on)),
            ("Part of", with_states(self.split_from.as_slice())),
            ("Parts", with_states(&self.parts)),
            ("Landing", self.manual_merge.then(|| t!("needs `roll loop approve {}`", id))),
            ("Epic", Some(text::one_line(self.epic))),
            ("Spec", Some(self.spec.as_deref().map_or(t!("none"), print::path))),
        ];
        out!("{}  {}\n", style(id).bold(), style(title).bold())?;
        for (label, value) in facts {
            if let Some(value) = value {
                out!("{} {value}", style(lang::pad(&lang::say(label), 9)).dim())?;
            }
        }
        out!("")?;
        for criterion in &self.brief.criteria {
            out!("{:4} {}", criterion.id, text::one_line(&criterion.text))?;
            for check in backlog::Check::all_of(criterion) {
                let command = text::plain(&check.command).replace('\n', "\n       ");
                out!("     {} {command}", style(format!("{}:", check.label())).dim())?;
            }
        }
        Ok(())
    }
}
