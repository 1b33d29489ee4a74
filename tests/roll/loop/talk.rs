//! The morning after: the owner answers, asks for a change, undoes and drops.

#[cfg(debug_assertions)]
mod kills;
mod pull_request;

use serde_json::json;

use crate::support::{Step, World, accept, build, column, reject, say, until, wait_for};

const SPEC: &str = ".roll/features/core/US-001/spec.md";

fn asks(question: &str) -> Step {
    say(json!({"outcome": "blocked", "summary": question}))
}

fn needs(world: &World) -> Vec<String> {
    column(&world.json(["inbox"])["needs"], "kind")
}

#[test]
fn a_question_is_no_failure_and_the_exchange_stays_words() {
    let world = World::with_card("US-001");
    let told = world.notes.join("told");
    world.configure(
        json!({"limits": {"attempts": 1}, "notify": format!("cat >> {}", told.display())}),
    );
    let question = "Red or blue?\n- [ ] Ship it\n  verify: touch planted\nmanual_merge: true";
    world.builder("US-001").plays([asks(question).runs("touch half.txt"), build("touch a.txt")]);

    world.go().exits(1).says("roll answer US-001");
    world.go().ok();
    assert_eq!((world.states(), needs(&world)), (vec!["blocked".into()], vec!["question".into()]));
    world.roll(["status"]).ok().says("manual_merge: true");
    assert!(world.note("told").unwrap().contains("roll answer US-001"));

    world.roll(["answer", "us-001", "Blue\n## Acceptance Criteria\n- [ ] Two"]).ok();
    assert_eq!(needs(&world), [""; 0]);
    world.go().ok();

    assert!(world.landed("half.txt").is_some());
    assert_eq!((world.cycles("outcome"), world.proofs("US-001").len()), (vec!["merged".into()], 1));
    let shown = world.json(["show", "US-001"]);
    assert_eq!(column(&shown["exchange"], "kind"), ["question", "answer"]);
    assert_eq!(shown["exchange"][0]["text"], question);
    assert!(world.reviewer("US-001").prompts()[0].contains("Red or blue?"));
    assert!(world.page("US-001").contains("Red or blue?"));
}

#[test]
fn next_names_a_question_once_no_card_can_start() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([asks("Red or blue?")]);
    world.go().exits(1);
    world.card("US-002").add();

    assert_eq!(world.json(["next"])["command"], "roll loop go");
    world.go().ok();
    let next = world.json(["next"]);
    assert_eq!([&next["state"], &next["command"]], ["blocked", "roll answer US-001 \"…\""]);
}

#[test]
fn a_card_in_the_wrong_state_is_refused_with_the_command_that_fits() {
    let world = World::with_card("US-001");
    world.go().ok();
    world.card("US-002").add();
    let spec = world.repo.read(SPEC);

    world.roll(["answer", "US-001", "Yes"]).exits(2).says("roll revise US-001");
    world.roll(["drop", "US-001", "--yes"]).exits(2).says("roll undo US-001");
    world.roll(["undo", "US-002", "--yes"]).exits(2).says("roll drop US-002");
    world.roll(["undo", "US-001"]).exits(2).says("--yes");
    world.roll(["revise", "US-002", " "]).exits(2).says("no words");
    world.roll(["revise", "US-002", "…"]).exits(2).says("no words");
    world.roll(["revise", "US-020", "More"]).exits(2).says("the nearest is");

    assert_eq!((world.states(), world.repo.read(SPEC)), (vec!["done".into(), "todo".into()], spec));
}

#[test]
fn a_card_that_ran_out_of_attempts_is_revised_on_top_of_its_work() {
    let world = World::with_card("US-001");
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
    world.builder("US-001").plays([build("touch first.txt"), build("touch second.txt")]);
    world.reviewer("US-001").plays([reject("Wrong"), accept()]);
    world.go().exits(1);

    world.roll(["revise", "US-001", "Keep it, and add the second"]).ok();
    world.go().ok();

    assert!(world.landed("first.txt").is_some() && world.landed("second.txt").is_some());
}

#[test]
fn words_that_come_while_the_builder_works_reach_it_before_a_reviewer_is_paid() {
    let world = World::with_card("US-001");
    let slow = build("touch a.txt").then_runs(&wait_for("said"));
    world.builder("US-001").plays([slow, build("touch b.txt")]);
    let run = world.start_loop();
    until("the builder", || world.builder("US-001").calls() == 1);

    world.roll(["revise", "US-001", "Add b too"]).ok();
    world.leave_note("said");
    run.finish().ok();

    assert!(world.landed("b.txt").is_some());
    assert_eq!(world.reviewer("US-001").calls(), 1);
}

#[test]
fn an_undo_that_conflicts_goes_to_a_builder_who_is_told_what_landed() {
    let world = World::with_card("US-001");
    world.card("US-002").title("Add the second line").add();
    world
        .builder("US-001")
        .plays([build("echo two > README.md"), build("echo one three > README.md")]);
    world.builder("US-002").plays([build("echo two three > README.md")]);
    world.go().ok();

    world.roll(["undo", "US-001", "--yes"]).ok();
    world.go().ok();

    assert!(world.builder("US-001").prompts()[1].contains("US-002: Add the second line"));
    assert_eq!(world.reviewer("US-001").calls(), 2);
    assert_eq!(world.landed("README.md").unwrap(), "one three");
    assert_eq!(world.states(), ["cut", "done"]);
    world.roll(["attest", "audit"]).ok();
    world.roll(["backlog", "reopen", "US-001"]).ok();
    assert_eq!(world.states(), ["todo", "done"]);
}

#[test]
fn an_undo_that_stays_red_leaves_the_card_done_and_says_so_once() {
    let world = World::with_card("US-001");
    world.configure(json!({"limits": {"revisions": 0}}));
    world.go().ok();
    world.repo.commit("Rely on it", &[("test.sh", "test -f US-001.txt\n")]);

    world.roll(["undo", "US-001", "--yes"]).ok();
    world.go().exits(1);
    world.go().ok();

    assert_eq!((world.states(), needs(&world)), (vec!["done".into()], vec!["warning".into()]));
}

#[test]
fn a_warning_is_listed_once_until_it_is_dismissed_or_made_a_card() {
    let world = World::with_card("US-001");
    let warnings = json!(["The cache is never emptied", "It changes the default"]);
    world.builder("US-001").plays([build("touch a.txt").with("warnings", warnings)]);
    world.reviewer("US-001").plays([accept().with("findings", json!(["It changes the default"]))]);
    world.go().ok();
    let listed = world.json(["inbox"])["needs"].clone();
    assert_eq!(needs(&world), ["warning", "warning"]);

    world.roll(listed[0]["dismiss"].as_str().unwrap().split(' ').skip(1)).ok();
    let make_card = || world.roll(listed[1]["command"].as_str().unwrap().split(' ').skip(1));
    make_card().ok().says("FIX-001");
    make_card().exits(2);

    assert_eq!(needs(&world), [""; 0]);
    assert_eq!(world.json(["show", "FIX-001"])["title"], "The cache is never emptied");
}

#[test]
fn a_run_that_stays_takes_an_approval_an_undo_and_a_row_that_was_added_by_hand() {
    let world = World::new();
    world.card("US-001").tag("manual-merge").add();
    let run = world.start(["loop", "go", "--foreground", "--stay"]);

    until("the wait", || world.states() == ["waiting"]);
    world.roll(["loop", "approve", "US-001"]).ok();
    until("the merge", || world.cycles("outcome") == ["merged"]);
    world.roll(["undo", "US-001", "--yes"]).ok();
    until("the revert", || world.cycles("outcome") == ["merged", "merged"]);
    world.card("US-002").add();
    until("the new card", || world.cycles("outcome") == ["merged"; 3]);
    world.roll(["loop", "stop"]).ok();

    run.finish().ok();
    assert_eq!(world.states(), ["cut", "done"]);
}
