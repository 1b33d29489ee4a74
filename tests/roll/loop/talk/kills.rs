//! A kill at any point loses nothing that the owner said, and applies none of it twice.

use super::pull_request::{replies, waiting_card};
use super::{SPEC, asks};
use crate::support::github::{GitHub, OWNER};
use crate::support::{World, build};

const GO: &[&str] = &["loop", "go", "--foreground"];

/// Kills `command` after each of its `effects` in turn. `check` then has to find that all comes right.
fn kill_after<T>(
    effects: &[&str],
    arrange: impl Fn() -> (World, T),
    command: &[&str],
    check: impl Fn(&World, &T),
) {
    let (world, rest) = arrange();
    let points = world.crash_at(0, command.iter().copied()).crash_points();
    check(&world, &rest);
    let is_chosen =
        |point: &usize| effects.iter().any(|it| points[point - 1] == format!("after {it}"));
    let chosen: Vec<usize> = (1..=points.len()).filter(is_chosen).collect();
    assert!(!chosen.is_empty(), "{points:?}");
    for point in chosen {
        let (world, rest) = arrange();
        let killed = world.crash_at(point, command.iter().copied());
        eprintln!("point {point}: {:?}", killed.crash_points().last());
        check(&world, &rest);
    }
}

fn asking_card() -> (World, ()) {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([asks("Which colour?"), build("touch a.txt")]);
    (world, ())
}

fn check_answered_once(world: &World, _: &()) {
    world.go().ok();
    let spec = world.repo.read(SPEC);
    assert_eq!([spec.matches("Which colour?").count(), spec.matches("Teal").count()], [1, 1]);
    assert_eq!((world.merged().len(), world.builder("US-001").calls()), (1, 2));
}

#[test]
fn a_question_is_asked_once() {
    kill_after(&["a spec edit", "a backlog edit"], asking_card, GO, |world, ()| {
        drop(world.go());
        world.roll(["answer", "US-001", "Teal"]).ok();
        check_answered_once(world, &());
    });
}

#[test]
fn an_answer_that_was_written_is_taken_up() {
    let asked = || {
        let (world, ()) = asking_card();
        world.go().exits(1);
        (world, ())
    };
    let effects = ["a spec edit", "a backlog edit", "a ledger append"];
    kill_after(&effects, asked, &["answer", "US-001", "Teal"], check_answered_once);
}

#[test]
fn an_undo_reverts_once() {
    let requested = || {
        let world = World::with_card("US-001");
        world.go().ok();
        world.roll(["undo", "US-001", "--yes"]).ok();
        (world, ())
    };
    kill_after(&["a ledger append", "a backlog edit"], requested, GO, |world, ()| {
        world.go().ok();
        assert_eq!(world.repo.git(["rev-list", "--count", "main"]), "3");
        assert_eq!((world.landed("US-001.txt"), world.builder("US-001").calls()), (None, 1));
        assert!(world.row("US-001").contains("Cut"));
    });
}

#[test]
fn a_follow_up_is_added_once() {
    let merged = || {
        let world = World::with_card("US-001");
        world.go().ok();
        (world, ())
    };
    let revise = ["revise", "US-001", "Make it blue"];
    kill_after(&["a backlog edit"], merged, &revise, |world, ()| {
        world.roll(revise).ok();
        assert_eq!(world.states(), ["done", "todo"]);
    });
}

#[test]
fn a_warning_becomes_one_card() {
    let warned = || {
        let world = World::with_card("US-001");
        world.builder("US-001").plays([build("touch a").with("warnings", ["The link is dead"])]);
        world.go().ok();
        (world, ())
    };
    // The same words about the same card always have the same name.
    let command = warned().0.json(["inbox"]).to_string();
    let name = &command.split_once("roll inbox card ").unwrap().1[..8];
    kill_after(&["a backlog edit"], warned, &["inbox", "card", name], |world, ()| {
        drop(world.roll(["inbox", "card", name]));
        assert_eq!(world.states(), ["done", "todo"]);
        assert!(!world.roll(["inbox"]).ok().text().contains("The link is dead"));
    });
}

fn commented(words: &str) -> (World, GitHub) {
    let (world, hub) = waiting_card();
    hub.state().comment(1, OWNER, words);
    (world, hub)
}

#[test]
fn a_comment_revises_once_and_has_one_reply() {
    let effects = ["a spec edit", "a forge write"];
    kill_after(
        &effects,
        || commented("/roll Make it blue"),
        GO,
        |world, hub| {
            world.go().exits(1);
            assert_eq!(world.repo.read(SPEC).matches("Make it blue").count(), 1);
            assert_eq!(
                (world.builder("US-001").calls(), replies(hub, "back to its builder")),
                (2, 1)
            );
        },
    );
}

#[test]
fn a_comment_drops_the_card_and_closes_its_pull_request() {
    let effects = ["a backlog edit", "a forge write"];
    kill_after(
        &effects,
        || commented("/roll drop"),
        GO,
        |world, hub| {
            drop(world.go());
            assert_eq!((world.states(), hub.pulls()[0].is_closed), (vec!["cut".to_owned()], true));
            assert_eq!(
                (replies(hub, "Dropped"), world.repo.refs("refs/roll/attempts/").len()),
                (1, 1)
            );
        },
    );
}
