//! The board of a backlog whose cards git has never seen.

use super::*;
use crate::forge::claim::Claim;
use crate::{backlog, files};

/// Each row is `ID | description | status`.
fn backlog(rows: &[&str]) -> Backlog {
    let folder = tempfile::tempdir().unwrap();
    let text: String = rows.iter().map(|row| format!("| {row} |\n")).collect();
    files::replace(&folder.path().join(backlog::FILE), text.as_bytes()).unwrap();
    Backlog::load(folder.path()).unwrap()
}

fn facts() -> Facts {
    Facts { attempts: 3, ..Facts::default() }
}

fn states(rows: &[&str], facts: &Facts) -> Vec<&'static str> {
    let backlog = backlog(rows);
    Board::new(&backlog, &History::default(), facts)
        .cards()
        .iter()
        .map(|card| card.state.name())
        .collect()
}

#[test]
fn fixes_come_first_then_stories_then_refactors_and_never_an_idea() {
    let rows = [
        "REFACTOR-1 | a | Todo",
        "US-2 | a | Todo",
        "IDEA-1 | a | Todo",
        "US-1 | a | Todo",
        "FIX-1 | a | Todo",
        "FIX-2 | a | WIP",
    ];
    let (backlog, facts) = (backlog(&rows), facts());
    let board = Board::new(&backlog, &History::default(), &facts);
    let ready: Vec<_> = board.ready().map(|card| card.row.id.as_str()).collect();
    assert_eq!(ready, ["FIX-1", "US-2", "US-1", "REFACTOR-1"]);
}

#[test]
fn only_a_finished_card_satisfies_a_dependency() {
    for (other, obstacle) in [
        ("US-2 | b | Done [legacy]", None),
        ("US-2 | b | Done", Some("it depends on US-2, which is drift")),
        ("US-2 | b | Cut", Some("it depends on US-2, which is cut")),
        ("US-3 | b | Todo", Some("it depends on US-2, which is not in the backlog")),
        (
            "US-2 | b depends-on:US-1 | Todo",
            Some("it depends on US-2, which depends on it: a circular dependency"),
        ),
    ] {
        let (backlog, facts) = (backlog(&["US-1 | a depends-on:US-2 | Todo", other]), facts());
        let board = Board::new(&backlog, &History::default(), &facts);
        assert_eq!(board.obstacle(&board.cards()[0]).as_deref(), obstacle);
    }
}

#[test]
fn a_split_card_follows_the_parts_that_are_not_cut() {
    for (whole, part, state) in [
        ("Todo", "Todo", "waiting"),
        ("Todo", "Done [legacy]", "done"),
        ("Todo", "Cut", "done"),
        ("Done", "Blocked", "drift"),
        ("Deferred", "Cut", "deferred"),
    ] {
        let (whole, part) =
            (format!("US-1 | a | {whole}"), format!("US-3 | c split-from:US-1 | {part}"));
        let rows = [&whole, "US-2 | b split-from:US-1 | Done [legacy]", &part];
        assert_eq!(states(&rows, &facts())[0], state, "{rows:?}");
    }
    assert_eq!(states(&["US-1 | a | Todo", "US-2 | b split-from:US-1 | Cut"], &facts())[0], "todo");
}

#[test]
fn another_clones_lease_and_failures_count_here() {
    let (mut facts, id) = (facts(), "US-1".parse::<CardId>().unwrap());
    let mut claim = Claim::default();
    (claim.holder, claim.expires) = (Some("a".repeat(40).parse().unwrap()), jiff::Timestamp::MAX);
    let state = |facts: &mut Facts, claim: &Claim| {
        facts.claims.insert(id.clone(), claim.clone());
        states(&["US-1 | a | Todo"], facts)[0]
    };
    assert_eq!(state(&mut facts, &claim), "active");
    claim.expires = facts.now;
    assert_eq!(state(&mut facts, &claim), "todo");
    claim.attempts = 3;
    assert_eq!(state(&mut facts, &claim), "blocked");
}
