//! The one command that moves a project on, whatever state it is in.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::init;
use crate::board::{Board, Card, State, Stores};
use crate::config::agents::Roster;
use crate::config::policy::{self, Policy};
use crate::error::{Refusal, describe};
use crate::ids::{CardId, CardKind, Role};
use crate::lang::{Message, msg};
use crate::ledger::Tally;
use crate::report::cycles;
use crate::report::needs::{self, Need, NeedKind, NeedSubject};
use crate::role::cast::{self, CastRequest, ReviewMode, Standing};
use crate::workspace::Workspace;
use crate::{backlog, text};

const FIRST_COMMIT: &str = "git add -A && git commit -m Start";

#[derive(Debug, Serialize)]
pub struct Advice {
    pub state: &'static str,
    pub command: String,
    pub why: Message,
    pub card: Option<CardId>,
}

impl Advice {
    fn new(state: &'static str, command: impl Into<String>, why: impl Into<Message>) -> Self {
        Self { state, command: command.into(), why: why.into().edit(text::one_line), card: None }
    }

    fn of(need: &Need) -> Self {
        let (name, why) = (need.subject.name().unwrap_or_default(), &need.why);
        let (state, why) = match (need.kind, &need.subject) {
            (NeedKind::Paused, _) => ("paused", msg!("the loop is paused: {}", need.why)),
            (NeedKind::Question, _) => ("blocked", msg!("{name} is blocked: {why}")),
            (NeedKind::Approval, NeedSubject::Card(id)) => {
                ("needs_approval", msg!("{id} has passed, and waits for your approval"))
            }
            (_, NeedSubject::Delegation(..)) => ("delegation", msg!("{name}: {why}")),
            _ => ("mission", msg!("{name}: {why}")),
        };
        Self { card: need.subject.card().cloned(), ..Self::new(state, &need.command, why) }
    }

    /// `command` and `why` are about the card, whose ID ends the one and starts the other.
    fn about(card: &Card, state: &'static str, command: &str, why: impl Into<Message>) -> Self {
        let id = &card.row.id;
        let advice = Self::new(state, format!("{command} {id}"), msg!("{id} {}", why.into()));
        Self { card: Some(id.clone()), ..advice }
    }
}

/// A file that cannot be read is a state too, with its own next step.
pub fn advise(folder: &Path, home: &Path) -> Result<Advice> {
    look(folder, home).or_else(|error| {
        let Some(Refusal { message, hint }) = error.downcast_ref() else { return Err(error) };
        let words = message.split(": ").chain(message.split(' ')).chain(hint.split(' '));
        let mut named = words.filter_map(|word| word.split([':', ',']).next());
        let file = named.find(|word| word.contains(".roll/") && folder.join(word).is_file());
        let command = file.map_or("git status".to_owned(), |file| edit(Path::new(file), folder));
        Ok(Advice::new("misconfigured", command, describe(&error)))
    })
}

fn edit(file: &Path, folder: &Path) -> String {
    let file = file.strip_prefix(folder).unwrap_or(file).to_string_lossy();
    format!("${{EDITOR:-vi}} {}", text::one_line(&text::shell_word(&file)))
}

fn look(folder: &Path, home: &Path) -> Result<Advice> {
    let workspace = init::find_workspace(folder, home)?;
    let root = workspace.as_ref().map_or(folder, Workspace::root);
    if !root.join(backlog::FILE).exists() {
        return Ok(Advice::new("new", "roll init", "there is no backlog here yet"));
    }
    if Policy::load(root)?.test.is_none() {
        let can_add = init::survey(folder, home, &init::Wishes::default())?;
        let command = match can_add.toolchain.test {
            None => "roll init --yes --test \"YOUR TEST COMMAND\"".to_owned(),
            Some(_) if can_add.changes.iter().any(|it| it.path == policy::FILE) => {
                "roll init".to_owned()
            }
            Some(_) => edit(&root.join(policy::FILE), folder),
        };
        return Ok(Advice::new(
            "no_test",
            command,
            "the policy has no test command, and nothing merges untested",
        ));
    }
    let Some(workspace) = &workspace else {
        let command = format!("git init && {FIRST_COMMIT}");
        return Ok(Advice::new(
            "no_repository",
            command,
            "cards start from a commit and land as commits",
        ));
    };
    let stores = Stores::load(workspace)?;
    if stores.history.tip().is_none() {
        return Ok(Advice::new(
            "no_commit",
            FIRST_COMMIT,
            "cards start from a commit, and there is none",
        ));
    }
    let board = stores.board();
    let open = cycles::of(&stores, stores.ledger.past(Timestamp::MAX)?);
    let needs = needs::find(workspace, &stores, &board, &open)?;
    let first_of = |kind| needs.iter().find(|need| need.kind == kind);
    let is_about_card = |need: &&Need| matches!(need.subject, NeedSubject::Card(_));
    let approval = needs.iter().filter(is_about_card).find(|need| need.kind == NeedKind::Approval);
    if let Some(need) = approval.or(first_of(NeedKind::Paused)).or(first_of(NeedKind::Approval)) {
        return Ok(Advice::of(need));
    }
    let question = first_of(NeedKind::Question);
    if stores.facts.loop_is_alive {
        let why = match question.and_then(|need| need.subject.card()) {
            Some(id) => msg!("the loop is at work, and {id} waits for your answer"),
            None => msg!("the loop is at work, and needs nothing from you"),
        };
        return Ok(Advice::new("running", "roll loop status", why));
    }
    // A mission or a delegation that can go on comes before new cards, and a stuck one after them.
    let is_larger = |need: &&Need| {
        !matches!(need.subject, NeedSubject::Project | NeedSubject::Card(_) | NeedSubject::Epic(_))
    };
    let mut larger = needs.iter().filter(is_larger);
    if let Some(need) = larger.clone().find(|need| need.kind == NeedKind::Waiting) {
        return Ok(Advice::of(need));
    }
    let advice = find_work(workspace, &board)?.or_else(|| larger.next().map(Advice::of));
    Ok(advice.unwrap_or_else(|| find_holdup(&stores, &board, question)))
}

/// What a loop would take up, if it has an agent to do so.
fn find_work(workspace: &Workspace, board: &Board) -> Result<Option<Advice>> {
    let is_waiting = |card: &&Card| {
        let is_open = card.tally.and_then(Tally::open_cycle).is_some_and(|it| !it.is_hosted());
        card.state == State::Waiting && is_open || card.undoes.is_some()
    };
    let (card, state, why) = match (board.ready().next(), board.cards().iter().find(is_waiting)) {
        (Some(card), _) => {
            let (ready, row) = (text::count(board.ready().count(), "card"), card.row);
            (card, "ready", msg!("{ready} can start, and {} is first: {}", row.id, row.title))
        }
        (None, Some(card)) => {
            let why = card.why.clone().unwrap_or_default();
            (card, "waiting", msg!("a run takes {} up where it was left: {why}", card.row.id))
        }
        (None, None) => return Ok(None),
    };
    backlog::load_brief(workspace.root(), card.row)?;
    let (roster, standing) =
        (Roster::load(workspace.root(), &workspace.home)?, &Standing::default());
    let wanted = CastRequest {
        role: Role::Execute,
        seed: "",
        builder: None,
        review: ReviewMode::Auto,
        standing,
    };
    Ok(Some(match cast::cast(&roster, &wanted) {
        Ok(_) => {
            Advice { card: Some(card.row.id.clone()), ..Advice::new(state, "roll loop go", why) }
        }
        Err(nobody) => Advice::new("no_agent", "roll agent list", describe(&nobody)),
    }))
}

/// With no card that can move, what most needs the owner.
fn find_holdup(stores: &Stores, board: &Board, question: Option<&Need>) -> Advice {
    let problems = [stores.backlog.problems(), &stores.backlog.dependency_problems()].concat();
    if let Some(problem) = problems.first() {
        return Advice::new("faulty_backlog", "roll backlog lint", &problem.what);
    }
    let commands = [
        (State::Drift, "roll backlog reopen", "has drifted"),
        (State::Blocked, "roll backlog unblock", "is blocked"),
        (State::Active, "roll backlog show", "is in other hands"),
        (State::Deferred, "roll backlog promote", "is deferred"),
        (State::Waiting, "roll backlog show", "is waiting"),
    ];
    for (state, command, is) in commands {
        if let Some(question) = question.filter(|_| state == State::Blocked) {
            return Advice::of(question);
        }
        if let Some(card) = board.cards().iter().find(|card| card.state == state) {
            let why = Message::join([is.into()].into_iter().chain(card.why.clone()), ": ");
            return Advice::about(card, state.name(), command, &why);
        }
    }
    let is_idea = |card: &&Card| card.state == State::Todo && card.row.id.kind() == CardKind::Idea;
    if let Some(idea) = board.cards().iter().find(is_idea) {
        return Advice::about(
            idea,
            "only_ideas",
            "roll backlog promote",
            "is an idea, which the loop never picks",
        );
    }
    let command = "roll idea \"WHAT YOU WANT BUILT\"";
    match board.cards() {
        [] => Advice::new("empty", command, "the backlog has no cards"),
        _ => Advice::new("finished", command, "every card is finished"),
    }
}
