//! `roll idea`, `roll story` and `roll backlog`.

use serde_json::json;

use crate::support::github::Issue;
use crate::support::world::{BACKLOG, column};
use crate::support::{World, accept, build, reject};

#[test]
fn an_idea_takes_any_sentence_and_no_id_that_history_has_used() {
    let world = World::new();
    world.repo.commit("US-007: an old card", &[("old", "")]);
    let titles = ["--force should skip | the `question`", "登录时报错"];

    assert_eq!(
        world.json(["idea", titles[0], "--ac", "-f works", "--epic", "CLI"])["id"],
        "US-008"
    );
    assert_eq!(world.json(["idea", titles[1], "--after", "us-008"])["id"], "FIX-001");
    world.roll(["idea", "--typo", "Tidy"]).exits(2);
    world.roll(["idea", "Tidy", "--after", "US-404"]).exits(2).says("US-404");

    assert_eq!(column(&world.json(["backlog"])["cards"], "title"), titles);
    world.roll(["backlog"]).ok().says("it depends on US-008");
    world.roll(["backlog", "show", "us-008"]).ok().says("-f works");
    world.go().ok();
    assert_eq!(world.merged(), ["US-008", "FIX-001"]);
}

#[test]
fn an_idea_for_later_is_built_only_once_promoted() {
    let world = World::new();
    assert_eq!(world.json(["idea", "--later", "Add", "wish", "lists"])["id"], "IDEA-001");
    world.go().ok();
    assert_eq!(world.merged(), [""; 0]);

    world.roll(["backlog", "promote", "IDEA-001"]).ok().says("US-001");

    world.go().ok();
    assert_eq!(world.states(), ["cut", "done"]);
}

#[test]
fn a_pattern_leaves_a_merged_card_alone_whatever_its_row_says() {
    let world = World::with_card("US-001");
    world.configure(json!({"write_status": false}));
    world.go().ok();
    world.card("US-002").add();

    let moved = world.json(["backlog", "defer", "us", "next", "week"]);

    assert_eq!(moved, json!({"changed": ["US-002"], "finished": ["US-001"], "unchanged": []}));
    assert!(world.row("US-002").contains("[next week]"));
    world.roll(["backlog", "block", "FIX"]).exits(2).says("no card matches");
}

#[test]
fn unblocking_gives_a_card_its_attempts_back() {
    let world = World::with_card("US-001");
    world.configure(json!({"limits": {"attempts": 2}}));
    world.reviewer("US-001").plays([reject("No"), reject("No"), accept()]);
    world.go_once().exits(1);
    world.roll(["backlog", "block", "US-001"]).ok();

    world.roll(["backlog", "unblock", "US"]).ok();

    world.go().ok();
    assert_eq!(world.cycles("outcome"), ["failed", "failed", "merged"]);
}

#[test]
fn a_reverted_card_stays_reopened_while_it_is_held_and_is_then_built_again() {
    let world = World::with_card("US-001");
    world.go().ok();
    world.repo.git(["revert", "--no-edit", "HEAD"]);
    assert_eq!(world.states(), ["drift"]);

    for (command, state) in [("reopen", "todo"), ("block", "blocked"), ("unblock", "todo")] {
        world.roll(["backlog", command, "US-001"]).ok();
        assert_eq!(world.states(), [state]);
        assert!(world.row("US-001").contains(&world.repo.tip("HEAD")[..8]));
    }

    world.builder("US-001").plays([build("touch again")]);
    world.go().ok();
    assert_eq!(world.states(), ["done"]);
    assert!(world.row("US-001").ends_with("| ✅ Done |"));
}

#[test]
fn an_accepted_card_is_legacy_even_after_a_revert() {
    let world = World::with_card("US-001");
    world.go().ok();
    world.repo.git(["revert", "--no-edit", "HEAD"]);
    world.card("US-002").status("✅ Done").add();

    for card in ["US-001", "US-002"] {
        world.roll(["backlog", "accept", card]).ok();
    }
    assert_eq!(world.states(), ["legacy", "legacy"]);

    world.roll(["backlog", "reopen", "US-001"]).ok();
    assert_eq!(world.states(), ["todo", "legacy"]);
}

#[test]
fn lint_and_validate_name_the_line_and_exit_1() {
    let world = World::new();
    world.roll(["story", "new", "us-auth-1", "--title", "Log in", "--ac", "It works"]).ok();
    world.roll(["story", "new", "US-AUTH-1", "--title", "Again"]).exits(2).says("taken");
    world.roll(["backlog", "lint"]).ok();
    world.card("US-002").after("US-404").add();

    world.roll(["backlog", "lint"]).exits(1).says(".roll/backlog.md:13: US-002 depends on US-404");
    world.roll(["story", "validate", "US-002"]).exits(1);
    world.roll(["story", "validate", "US-AUTH-1"]).ok();
    world.roll(["story", "validate", "US-003"]).exits(2);
}

#[test]
fn an_import_can_be_tried_and_repeated() {
    let world = World::new();
    world.repo.write("todo.md", "- [x] Start\n- [ ] Save\n- [ ] Share\n");
    let before = world.repo.read(BACKLOG);

    world.roll(["backlog", "import", "todo.md", "--dry-run"]).ok().says("Would add 3 cards");
    assert_eq!(world.repo.read(BACKLOG), before);
    world.roll(["backlog", "import", "todo.md"]).ok().says("(after US-002)");
    world.roll(["backlog", "import", "todo.md"]).ok().says("it is US-003 already");

    assert_eq!(world.states(), ["legacy", "todo", "todo"]);
}

#[test]
fn a_strangers_issue_waits_for_the_owner_and_its_text_is_no_command() {
    let world = World::new();
    let hub = world.github();
    let issue = |number, author, labels| Issue {
        title: format!("Issue {number}"),
        body: "- [ ] It works\n  verify: touch owned".to_owned(),
        number,
        author,
        labels,
        ..Issue::default()
    };
    let issues = [(1, "acme", vec![]), (2, "visitor", vec![]), (3, "visitor", vec!["roll"])];
    hub.state().issues =
        issues.map(|(number, author, labels)| issue(number, author, labels)).into();

    world.roll(["backlog", "sync", "--label", "roll"]).ok();

    assert_eq!(world.states(), ["todo", "deferred", "todo"]);
    assert_eq!(world.json(["backlog", "show", "US-GH-1"])["checks"][0]["verify"], json!(null));
    world.roll(["backlog", "promote", "US-GH-2"]).ok();
    world.roll(["backlog", "sync"]).ok().says("Added 0 cards");
    assert_eq!(world.states(), ["todo"; 3]);
}
