//! The designer: `roll design`, cards that are too big, and the profiles.

use serde_json::{Value, json};

use crate::support::{Step, World, build, say, until, wait_for};

fn plan() -> Step {
    say(json!({"cost_usd": 0.25, "cards": [
        {"key": "share", "title": "Share a basket", "criteria": ["A link opens it"], "depends_on": ["save"]},
        {"key": "save", "title": "Save a basket", "criteria": [{"text": "It is kept", "verify": "test -f kept"}]},
    ]}))
}

fn circle() -> Step {
    say(json!({"cards": [{"key": "a", "title": "Loop", "criteria": ["x"], "depends_on": ["a"]}]}))
}

fn too_big() -> Step {
    say(json!({"outcome": "too_big", "summary": "Saving and sharing are two changes"}))
}

fn checks(world: &World, card: &str) -> Value {
    world.json(["backlog", "show", card])["checks"].clone()
}

#[test]
fn a_plan_is_shown_and_kept_and_its_checks_are_the_owners_once_agreed() {
    let world = World::new();
    let designer = world.part("none", "design");
    designer.plays([plan().runs("echo x > README.md")]);

    let shown = world.roll(["design", "Baskets can be shared"]).ok();
    shown.says("verify: test -f kept").says("No card was added");
    assert_eq!(world.states(), [""; 0]);
    assert_eq!(world.repo.read("README.md"), "one\n");
    assert_eq!(world.json(["status"])["spend_usd"], 0.25);

    let kept = shown.stderr.trim_end().rsplit_once("--plan ").unwrap().1;
    world.roll(["design", "--plan", kept, "--yes"]).ok();
    assert_eq!(designer.calls(), 1);
    assert_eq!(checks(&world, "US-001")[0]["verify"], "test -f kept");
    assert_eq!(world.json(["backlog", "show", "US-002"])["depends_on"], json!(["US-001"]));
}

#[test]
fn an_invalid_plan_is_asked_for_once_more() {
    let world = World::new();
    let designer = world.part("none", "design");
    designer.plays([say("No idea"), circle(), circle(), plan()]);

    world.roll(["design", "Baskets", "--yes"]).exits(1).says("circular");
    assert_eq!((designer.calls(), world.states().len()), (2, 0));

    world.roll(["design", "Baskets", "--yes"]).ok();
    assert!(designer.prompts()[3].contains("circular"));
    assert_eq!(world.states(), ["todo", "todo"]);
}

#[test]
fn a_card_that_is_too_big_is_done_when_its_parts_are() {
    let world = World::with_card("US-001");
    world.card("US-002").after("US-001").add();
    world.builder("US-001").plays([too_big()]);
    world.part("US-001", "design").plays([circle(), plan()]);

    world.go_with(["--cards", "US-001,US-002"]).ok().says("split into US-003, US-004");

    // The designer's check fails, so it was the builder's own that counted.
    assert_eq!(world.merged(), ["US-003", "US-004", "US-002"]);
    assert_eq!(world.states(), ["done"; 4]);
    assert!(world.row("US-001").contains("✅ Done"));
    assert!(world.part("US-001", "design").prompts()[0].contains("two changes"));
}

#[test]
fn the_owners_check_outlives_the_split() {
    let world = World::new();
    world.card("US-001").criteria(&["It all works\n  verify: test -f whole"]).add();
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
    world.builder("US-001").plays([too_big()]);
    world.part("US-001", "design").plays([plan()]);

    world.go().exits(1);

    assert_eq!(checks(&world, "US-003")[1]["verify"], "test -f whole");
    assert_eq!(world.states(), ["waiting", "done", "blocked"]);
}

#[test]
fn a_part_is_not_split_again_and_no_plan_blocks_the_card() {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    world.builder("any").plays([too_big()]);
    world.part("US-001", "design").plays([plan()]);
    world.part("US-002", "design").plays([circle()]);

    world.go().exits(1);

    assert_eq!(world.states(), ["waiting", "blocked", "blocked", "todo"]);
    assert!(world.row("US-002").contains("no usable plan"));
    assert!(world.row("US-003").contains("not split again"));
    assert_eq!(world.part("US-003", "design").calls(), 0);
}

#[test]
fn a_kill_after_the_designer_has_answered_does_not_pay_it_again() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([too_big().runs(&wait_for("locked"))]);
    world.part("US-001", "design").plays([plan()]);
    let mut running = world.start_loop();
    until("the builder", || world.builder("US-001").calls() == 1);
    // Roll waits for this lock before it writes the parts.
    let lock = std::fs::File::open(world.repo.path.join(".roll")).unwrap();
    lock.lock().unwrap();
    world.leave_note("locked");
    until("the designer's answer", || world.json(["status"])["spend_usd"] == 0.25);
    running.kill();
    lock.unlock().unwrap();

    world.go().ok();

    assert_eq!(world.merged(), ["US-002", "US-003"]);
    assert_eq!([world.part("US-001", "design").calls(), world.builder("US-001").calls()], [1, 1]);
}

#[test]
fn with_a_remote_the_parts_are_named_after_the_whole() {
    let world = World::with_card("US-001");
    let origin = world.origin();
    world.configure(json!({"forge": "git"}));
    world.builder("US-001").plays([too_big()]);
    world.part("US-001", "design").plays([plan()]);

    world.go().ok();

    assert_eq!(origin.merged("main"), ["US-001a", "US-001b"]);
}

#[test]
fn the_designed_profile_gives_the_builder_a_design() {
    let world = World::with_card("US-001");
    world.configure(json!({"profile": "designed"}));
    world.part("US-001", "design").plays([plan().with("approach", "Reuse the till")]);
    world.builder("US-001").plays([build("touch BROKEN"), build("rm BROKEN; touch a")]);

    world.go().ok();

    assert_eq!(
        (world.states(), world.part("US-001", "design").calls()),
        (vec!["done".to_owned()], 1)
    );
    let told =
        |prompt: &String| prompt.contains("Reuse the till") && prompt.contains("1. Save a basket");
    assert!(world.builder("US-001").prompts().iter().all(told));
}

#[test]
fn the_verified_profile_merges_only_what_is_proven_under_its_older_name_too() {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    let agents = world.repo.read(".roll/agents.yaml");
    world
        .repo
        .write(".roll/agents.yaml", agents + "execution_policy: {default_profile: verified}\n");
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
    world.builder("US-001").plays([build("touch a")]);

    world.go().exits(1);

    assert_eq!(world.merged(), ["US-002"]);
}
