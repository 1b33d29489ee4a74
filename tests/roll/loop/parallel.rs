//! Cards are built side by side, and the base only ever moves to a tree that passed.

use serde_json::json;

use crate::support::{World, accept, build, meet, until, wait_for};

fn two_cards() -> World {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    world.configure(json!({"jobs": 2}));
    world
}

#[test]
fn a_card_starts_when_its_own_dependency_merges_and_not_when_the_slowest_does() {
    let world = two_cards();
    world.card("US-003").after("US-002").add();
    world.builder("US-001").plays([build(&format!("{}; echo x > slow.txt", wait_for("go-on")))]);
    let running = world.start_loop();

    until("the third card to merge", || world.merged() == ["US-002", "US-003"]);
    world.leave_note("go-on");

    running.finish().ok();
    assert_eq!(world.merged(), ["US-002", "US-003", "US-001"]);
}

#[test]
fn every_tree_that_lands_was_tested_and_no_agent_is_paid_for_a_moved_base() {
    let world = World::new();
    let cards: Vec<String> = (1..=6).map(|n| format!("US-00{n}")).collect();
    cards.iter().for_each(|card| world.card(card).add());
    let tested = world.notes.join("tested");
    world.configure(
        json!({"jobs": 6, "test": format!("git rev-parse HEAD^{{tree}} >> {}", tested.display())}),
    );
    world.reviewer("any").plays([accept().runs(&meet("reviewed", 6))]);

    world.go().ok();

    let landed = world.repo.git(["log", "-6", "--format=%T"]);
    assert!(landed.lines().all(|tree| world.note("tested").unwrap().contains(tree)), "{landed}");
    for card in &cards {
        assert_eq!((world.builder(card).calls(), world.reviewer(card).calls()), (1, 1));
    }
}

#[test]
fn a_rename_and_a_new_call_to_the_old_name_never_both_land() {
    let world = two_cards();
    world.repo.commit("Add a function", &[("lib.sh", "greet() { :; }\n"), ("use-a.sh", "greet\n")]);
    world.configure(json!({
        "test": "set -e; . ./lib.sh; for use in use-*.sh; do . ./$use; done",
        "limits": {"attempts": 1, "revisions": 0},
    }));
    world.builder("US-001").plays([build("echo 'hello() { :; }' > lib.sh; echo hello > use-a.sh")]);
    world.builder("US-002").plays([build("echo greet > use-b.sh")]);
    world.reviewer("any").plays([accept().runs(&meet("reviewed", 2))]);

    world.go().exits(1).says("the tests fail");

    assert_eq!(world.merged().len(), 1);
    world.roll(["test"]).ok();
}

#[test]
fn a_conflict_is_resolved_by_the_builder_and_reviewed_again() {
    let world = two_cards();
    let edit = build(r#"echo "$ROLL_CARD" > README.md"#);
    let resolve = build(r#"cp README.md "$NOTES/seen"; echo both > README.md"#);
    // The first answer to the conflict leaves the markers in, which the tests would not notice.
    world.builder("any").plays([edit, build("true"), resolve]);
    world.reviewer("any").plays([accept().runs(&meet("reviewed", 2)), accept()]);

    world.go().ok();

    let second = &world.merged()[1];
    let seen = world.note("seen").unwrap();
    assert!(["<<<<<<<", "US-001", "US-002"].iter().all(|part| seen.contains(part)), "{seen}");
    assert!(world.builder(second).prompts()[2].contains("still has conflict markers"));
    assert!(world.reviewer(second).prompts()[1].contains("+both"));
    assert_eq!(world.landed("README.md").unwrap(), "both");
}

#[test]
fn two_cards_on_a_line_that_the_owner_is_editing_wait_and_leave_the_edit_alone() {
    let world = two_cards();
    world.repo.write("README.md", "mine\n");
    world.builder("any").plays([build(r#"echo "$ROLL_CARD" > README.md"#)]);

    world.go().exits(1).says("your own README.md");
    assert_eq!(world.states(), ["waiting", "waiting"]);
    assert_eq!(world.repo.read("README.md"), "mine\n");

    world.repo.git(["checkout", "README.md"]);
    world.go().ok();
    let calls = world.merged().iter().map(|card| world.builder(card).calls()).collect::<Vec<_>>();
    assert_eq!(calls, [1, 2]);
}

#[test]
fn each_card_has_its_own_port_and_no_server_outlives_it() {
    let world = two_cards();
    // Git is the one server that every machine with these tests has. Its marker is a branch.
    let serve = r#"echo $PORT > "$ROLL_CARD.txt"
        git init -q -b "$ROLL_CARD" "$TMPDIR/marker"
        git -C "$TMPDIR/marker" commit -q --allow-empty -m Marker
        git daemon --listen=127.0.0.1 --port=$PORT --export-all --base-path="$TMPDIR" &
        fetch() { git ls-remote --heads "git://127.0.0.1:$PORT/marker"; }
        until fetch; do kill -0 $! || exit 1; sleep 0.02; done"#;
    let fetch = r#"fetch > "$NOTES/fetched.$ROLL_CARD""#;
    world.builder("any").plays([build(&format!("{serve}; {}; {fetch}", meet("serving", 2)))]);

    world.go().ok();

    let port = |card: &str| world.landed(&format!("{card}.txt")).unwrap().parse::<u16>().unwrap();
    assert_ne!(port("US-001"), port("US-002"));
    for card in ["US-001", "US-002"] {
        let fetched = world.note(&format!("fetched.{card}")).unwrap();
        assert!(fetched.ends_with(&format!("refs/heads/{card}\n")), "{fetched}");
    }
    assert_eq!(world.processes(), [""; 0]);
}

#[test]
fn gates_are_limited_apart_from_agents() {
    let world = World::new();
    (1..=4).for_each(|n| world.card(&format!("US-00{n}")).add());
    let (busy, overlap) = (world.notes.join("busy"), world.notes.join("overlap"));
    let test = format!(
        "mkdir {0} || touch {1}; git log > /dev/null; rm -rf {0}",
        busy.display(),
        overlap.display()
    );
    world.configure(json!({"jobs": 4, "gates": 1, "test": test}));
    world
        .builder("any")
        .plays([build(&format!(r#"{}; echo x > "$ROLL_CARD.txt""#, meet("built", 4)))]);

    world.go().ok();

    assert_eq!((world.merged().len(), world.note("overlap")), (4, None));
}

#[test]
fn a_commit_that_the_owner_drops_meanwhile_does_not_come_back_with_the_card() {
    let world = World::with_card("US-001");
    world.repo.commit("A mistake", &[("mistake.txt", "x\n")]);
    world.builder("US-001").plays([build(&format!("{}; echo x > a.txt", wait_for("go-on")))]);
    let running = world.start_loop();
    until("the build to start", || world.builder("US-001").calls() == 1);

    world.repo.git(["reset", "-q", "--hard", "HEAD~"]);
    world.leave_note("go-on");

    running.finish().ok();
    assert_eq!((world.landed("a.txt").is_some(), world.landed("mistake.txt")), (true, None));
}
