//! The merge queue gates its cards side by side, each on the base plus those ahead of it.

use serde_json::json;

use crate::support::{World, accept, build, meet, until, wait_for};

const CARDS: [&str; 4] = ["US-001", "US-002", "US-003", "US-004"];

/// Four cards that pass on the same base and then queue. `in_queue` ends the test command on any
/// tree of more than one card. The note `tested` lists each run's tree, with its cards' files.
fn four_cards(in_queue: &str) -> World {
    let world = World::new();
    CARDS.iter().for_each(|card| world.card(card).add());
    let test = format!(
        r#"NOTES={}; echo $(git rev-parse HEAD^{{tree}}) US-*.txt >> "$NOTES/tested"
        set -- US-*.txt; [ $# -gt 1 ] || exit 0
        {in_queue}"#,
        world.notes.display()
    );
    let limits = json!({"attempts": 1, "revisions": 0});
    world.configure(json!({"jobs": 4, "gates": 4, "test": test, "limits": limits}));
    world.builder("any").plays([build(r#"echo x > "$ROLL_CARD.txt""#)]);
    world.reviewer("any").plays([accept().runs(&meet("reviewed", 4))]);
    world
}

fn assert_paid_once(world: &World) {
    for card in CARDS {
        assert_eq!((world.builder(card).calls(), world.reviewer(card).calls()), (1, 1), "{card}");
    }
}

#[test]
fn the_cards_behind_the_first_are_gated_at_once_and_not_again_in_their_turn() {
    // One at a time, the first of these gates would wait for ever.
    let world = four_cards(&meet("gating", 3));

    world.go().ok();

    let tested = world.note("tested").unwrap();
    let landed = world.repo.git(["log", "-4", "--format=%T"]);
    assert!(landed.lines().all(|tree| tested.matches(tree).count() == 1), "{tested}");
    assert_eq!(world.merged().len(), 4);
    assert_paid_once(&world);
    world.roll(["attest", "audit"]).ok();
}

#[test]
fn a_failure_ahead_costs_the_cards_behind_it_nothing() {
    // The second in the queue fails, once those behind it are being gated on top of it. Their
    // gates never end by themselves, so the queue has to stop them.
    let world = four_cards(&format!(
        r#"if [ $# = 2 ] && mkdir "$NOTES/second" 2> /dev/null; then
            git diff --name-only HEAD~ HEAD > "$NOTES/red"
            {}
        fi
        until [ -s "$NOTES/red" ]; do sleep 0.02; done
        [ -e "$(cat "$NOTES/red")" ] || exit 0
        [ $# = 2 ] || git diff --name-only HEAD~ HEAD | grep -qf "$NOTES/red" && exit 1
        touch "$NOTES/behind.$#"; {}"#,
        format_args!("{}; {}", wait_for("behind.3"), wait_for("behind.4")),
        wait_for("never")
    ));

    world.go().exits(1).says("the tests fail");

    let red = world.note("red").unwrap();
    assert_eq!((world.merged().len(), world.landed(red.trim())), (3, None));
    let mut outcomes = world.cycles("outcome");
    outcomes.sort();
    assert_eq!(outcomes, ["failed", "merged", "merged", "merged"]);
    assert_paid_once(&world);
    assert_eq!(world.processes(), [""; 0]);
}

#[test]
fn a_commit_of_the_owners_meanwhile_has_every_queued_card_gated_again() {
    let held = format!(r#"touch "$NOTES/gating.$#"; {}"#, wait_for("go-on"));
    let world = four_cards(&held);
    let running = world.start_loop();
    until("the last gate to start", || world.note("gating.4").is_some());

    world.repo.commit("Mine", &[("mine.txt", "x\n")]);
    world.leave_note("go-on");

    running.finish().ok();
    let tested = world.note("tested").unwrap();
    let landed = world.repo.git(["log", "-3", "--format=%T"]);
    assert!(landed.lines().all(|tree| tested.contains(tree)), "{tested}");
    assert_eq!((world.merged().len(), world.landed("mine.txt").is_some()), (4, true));
    assert_paid_once(&world);
}
