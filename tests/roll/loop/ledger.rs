//! The ledger keeps its history and its counts, whatever happens around it.

use rusqlite::Connection;
use serde_json::json;

use crate::support::{World, build, reject, until, wait_for};

fn open(world: &World) -> Connection {
    Connection::open(world.repo.path.join(".git/roll/ledger.sqlite")).unwrap()
}

#[test]
fn reset_leaves_alone_a_ledger_that_is_locked_or_newer() {
    let world = World::with_card("US-001");
    world.go().ok();
    let ledger = open(&world);
    let version: u32 = ledger.query_row("PRAGMA user_version", [], |row| row.get(0)).unwrap();
    let own_version = format!("PRAGMA user_version = {version}");

    for (spoil, mend, says) in [
        ("BEGIN EXCLUSIVE", "ROLLBACK", "close the program"),
        ("PRAGMA user_version = 99", own_version.as_str(), "upgrade Roll"),
    ] {
        ledger.execute_batch(spoil).unwrap();
        world.roll(["loop", "reset", "--yes"]).exits(2).says(says);
        ledger.execute_batch(mend).unwrap();
    }

    assert_eq!(world.cycles("outcome"), ["merged"]);
}

#[test]
fn a_call_that_was_killed_and_then_cancelled_has_an_unknown_cost() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([build(&wait_for("never"))]);
    let mut running = world.start_loop();
    until("the builder", || world.builder("US-001").calls() == 1);
    running.kill();

    world.roll(["loop", "cancel", "US-001"]).ok();

    let status = world.json(["status"]);
    assert_eq!((&status["spend_usd"], &status["unpriced_calls"]), (&json!(null), &json!(1)));
}

#[test]
fn attempts_count_after_the_clock_is_set_back() {
    let world = World::with_card("US-001");
    world.configure(json!({"limits": {"attempts": 2}}));
    world.reviewer("US-001").plays([reject("No")]);
    world.go().exits(1);
    world.roll(["backlog", "unblock", "US-001"]).ok();
    let a_day_ahead = "DROP TRIGGER events_are_not_changed; UPDATE events SET at = at + 86400000;
        UPDATE cycles SET started = started + 86400000, ended = ended + 86400000";
    open(&world).execute_batch(a_day_ahead).unwrap();

    world.go_with(["--max-cycles", "5"]).exits(1);

    assert_eq!((world.cycles("outcome").len(), world.states()), (4, vec!["blocked".to_owned()]));
}

#[test]
fn delegations_that_are_prepared_at_once_each_get_a_cycle() {
    let world = World::new();
    let cards = ["US-001", "US-002", "US-003"];
    cards.iter().for_each(|card| world.card(card).add());
    // Each has chosen its cycle's name by now, and none has recorded it.
    let (notes, count) = (world.notes.display(), cards.len());
    let meet = format!(
        "mktemp {notes}/here.XXXXXX; until [ $(ls {notes} | grep -c here) = {count} ]; do sleep 0.02; done"
    );
    world.configure(json!({"setup": meet}));

    for running in cards.map(|card| world.start(["delta", "prepare", card])) {
        running.finish().ok();
    }

    assert_eq!(world.cycles("outcome"), ["waiting"; 3]);
}
