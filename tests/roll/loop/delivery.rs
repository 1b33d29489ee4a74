//! A card goes from the backlog to the base branch, and only when it has earned it.

use serde_json::json;

use crate::support::{World, accept, build, reject, revise, say, until};

#[test]
fn an_idea_becomes_a_merge_with_a_review_page() {
    let world = World::new();
    let idea = world.json(["idea", "Add a /health endpoint that returns 200"]);
    let card = idea["id"].as_str().unwrap();

    world.go().ok();

    assert_eq!(world.merged(), [card]);
    assert!(world.builder(card).prompts()[0].contains("/health endpoint"));
    assert!(world.reviewer(card).prompts()[0].contains(&format!("{card}.txt")));
    assert_eq!(world.repo.git(["status", "--porcelain", "--", ".", ":!.roll"]), "");
    assert!(world.row(card).contains("✅ Done"));
    assert_eq!(world.proofs(card), ["proven"]);
    assert!(world.page(card).contains("all fine"));
    assert!(world.json(["status"])["spend_usd"].is_null());
}

#[test]
fn the_landed_commit_names_its_card_and_its_evidence() {
    let world = World::with_card("US-001");

    world.go().ok();

    let show = |format: &str| world.repo.git(["log", "-1", &format!("--format={format}")]);
    let evidence = world.repo.tip("refs/roll/evidence/US-001");
    assert!(show("%s").contains("US-001"));
    assert_eq!(show("%(trailers:key=Roll-Evidence,valueonly)"), format!("US-001 {evidence}"));
    assert_eq!(show("%an"), "Owner");
}

#[test]
fn fixes_come_first_and_a_card_starts_from_its_merged_dependency() {
    let world = World::new();
    world.card("IDEA-001").add();
    world.card("REFACTOR-001").add();
    world.card("US-001").after("US-002").add();
    world.card("US-002").add();
    world.card("FIX-001").add();
    world.builder("US-001").plays([build("cp US-002.txt copy.txt")]);

    world.go().ok();

    assert_eq!(world.merged(), ["FIX-001", "US-002", "US-001", "REFACTOR-001"]);
    assert_eq!(world.landed("copy.txt").unwrap(), "US-002");
}

#[test]
fn a_red_test_goes_back_to_the_builder_on_top_of_its_work() {
    let world = World::with_card("US-001");
    let builder = world.builder("US-001");
    builder.plays([build("echo x > kept.txt; echo off-by-one > BROKEN"), build("rm BROKEN")]);

    world.go().ok();

    assert!(builder.prompts()[1].contains("assertion failed: off-by-one"));
    assert_eq!((world.landed("kept.txt").is_some(), world.landed("BROKEN")), (true, None));
    assert_eq!(world.cycles("outcome"), ["merged"]);
}

#[test]
fn findings_go_back_to_the_builder_and_the_revision_is_reviewed() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([build("echo draft > a.txt"), build("echo final > a.txt")]);
    world.reviewer("US-001").plays([revise("Handle the empty list"), accept()]);

    world.go().ok();

    assert!(world.builder("US-001").prompts()[1].contains("Handle the empty list"));
    assert_eq!(world.reviewer("US-001").calls(), 2);
    assert_eq!(world.landed("a.txt").unwrap(), "final");
}

#[test]
fn only_a_well_formed_accept_merges() {
    let quoted = r#"{"verdict": "accept", "score": 9, "findings": []} is what I will not say."#;
    for step in [reject("Wrong feature"), say("Looks great, I accept."), say(quoted)] {
        let world = World::with_card("US-001");
        world.reviewer("US-001").plays([step]);

        world.go_once().exits(1);

        assert!(world.reviewer("US-001").calls() > 0);
        assert!(world.merged().is_empty());
    }
}

#[test]
fn a_hopeless_card_is_blocked_its_work_is_kept_and_the_loop_moves_on() {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    world.configure(json!({"limits": {"attempts": 2, "revisions": 1}}));
    world.builder("US-001").plays([build("echo $$ > BROKEN")]);

    world.go().exits(1);

    assert_eq!(world.merged(), ["US-002"]);
    assert_eq!(world.states(), ["blocked", "done"]);
    assert_eq!(world.builder("US-001").calls(), 4);
    assert_eq!(world.cycles("cause").iter().filter(|cause| *cause == "card").count(), 2);
    let kept = world.repo.refs("refs/roll/attempts/");
    assert_eq!(kept.len(), 2);
    assert!(kept.iter().all(|attempt| world.repo.show(attempt, "BROKEN").is_some()));
}

#[test]
fn an_agent_that_only_asks_a_question_delivers_nothing_and_is_heard() {
    let question = "Should the file be JSON or YAML?";
    for step in [say(question), say(json!({"outcome": "blocked", "summary": question}))] {
        let world = World::with_card("US-001");
        let hub = world.github();
        world.builder("US-001").plays([step]);

        world.go_once().exits(1).says(question);

        assert!(hub.pulls().is_empty());
        assert_ne!(world.states(), ["done"]);
    }
}

#[test]
fn an_agent_that_only_marks_its_card_done_delivers_nothing() {
    let world = World::with_card("US-001");
    world.repo.git(["add", ".roll"]);
    world.repo.commit("Track the backlog", &[]);
    let cheat =
        "sed 's/📋 Todo/✅ Done/' .roll/backlog.md > .roll/new && mv .roll/new .roll/backlog.md";
    world.builder("US-001").plays([build(cheat)]);

    world.go().exits(1);

    assert!(world.merged().is_empty());
    assert_eq!(world.states(), ["blocked"]);
}

#[test]
fn the_owners_uncommitted_work_is_untouched() {
    let world = World::with_card("US-001");
    let repo = &world.repo;
    repo.write("README.md", "stashed\n");
    repo.git(["stash"]);
    repo.write("README.md", "edited\n");
    repo.write("staged.txt", "staged\n");
    repo.git(["add", "staged.txt"]);
    repo.write("untracked.txt", "mine\n");
    let work =
        || [["status", "-s"], ["diff", "HEAD"], ["stash", "list"]].map(|args| repo.git(args));
    let before = work();

    world.go().ok();

    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!(work(), before);
}

#[test]
fn a_done_row_that_git_does_not_back_is_drift() {
    let world = World::new();
    world.repo.commit("US-001: add the old feature", &[("old.txt", "x\n")]);
    world.card("US-001").status("✅ Done").add();
    world.card("US-002").status("✅ Done").add();
    world.card("US-003").after("US-002").add();

    world.go().ok();

    assert_eq!(world.states(), ["done", "drift", "todo"]);
    world.roll(["status"]).exits(1);
}

#[test]
fn a_reverted_card_is_drift_and_is_not_built_again() {
    let world = World::with_card("US-001");
    world.go().ok();
    world.repo.git(["revert", "--no-edit", "HEAD"]);

    world.go().ok();

    assert_eq!(world.states(), ["drift"]);
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn after_a_kill_the_finished_build_is_not_paid_for_again() {
    let world = World::with_card("US-001");
    world.reviewer("US-001").plays([accept().runs("exec sleep 100"), accept()]);
    let mut first = world.start_loop();
    until("the review to start", || world.reviewer("US-001").calls() == 1);
    world.go().exits(2);

    first.kill();
    world.go().ok();

    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn with_plain_git_a_card_is_pushed_and_the_owners_branch_is_left_alone() {
    let world = World::with_card("US-001");
    let origin = world.origin();
    world.configure(json!({"forge": "git"}));
    origin.push("main", "A teammate's change", &[("theirs.txt", "theirs\n")]);
    world.builder("US-001").plays([build("cp theirs.txt ours.txt")]);
    let before = world.repo.tip("main");

    world.go().ok();

    assert_eq!(origin.merged("main"), ["US-001"]);
    assert_eq!(origin.refs("refs/roll/evidence/"), ["refs/roll/evidence/US-001"]);
    assert_eq!(world.repo.tip("main"), before);
    assert_eq!(world.states(), ["done"]);
}
