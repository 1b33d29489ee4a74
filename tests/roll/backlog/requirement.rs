//! What the owner asked for reaches every agent, and the finished epic is read against it.

use serde_json::json;

use crate::support::{World, accept, build, revise, say};

const WISH: &str = "Share a basket. Never touch the marmalade.";

fn designed() -> World {
    let world = World::new();
    world.part("none", "design").plays([say(json!({
        "notes": ["Links never expire"],
        "cards": [
            {"key": "a", "title": "Save a basket", "criteria": ["It is kept"]},
            {"key": "b", "title": "Link to it", "criteria": ["It opens"], "depends_on": ["a"]},
        ],
    }))]);
    world.roll(["design", WISH, "--yes"]).ok().says("Links never expire").says("share-a-basket");
    world
}

#[test]
fn builders_and_reviewers_read_the_requirement_and_what_dependencies_delivered() {
    let world = designed();
    world
        .builder("US-001")
        .plays([build("touch store.txt").with("summary", "Baskets have a store.")]);

    world.go().ok();

    for part in [world.builder("US-002"), world.reviewer("US-002")] {
        let prompt = &part.prompts()[0];
        for words in ["marmalade", "never expire", "Baskets have a store.", "store.txt"] {
            assert!(prompt.contains(words), "`{words}` is missing from {prompt}");
        }
    }
}

#[test]
fn a_finished_epic_is_reviewed_once_and_its_findings_reach_the_inbox() {
    let world = designed();
    let reviewer = world.part("none", "evaluate");
    reviewer.plays([revise("A saved basket cannot be opened by its link")]);

    world.go_with(["--cards", "US-001"]).ok();
    assert_eq!(reviewer.calls(), 0);
    world.go().ok().says("1 finding");
    world.go().ok();

    assert_eq!(reviewer.calls(), 1);
    assert!(["marmalade", "US-001", "US-002"].iter().all(|it| reviewer.prompts()[0].contains(it)));
    world.roll(["status"]).ok().says("A saved basket cannot be opened");
}

#[test]
fn killed_around_an_epics_review_the_next_run_asks_once_and_lists_its_finding_once() {
    let go = ["loop", "go", "--foreground"];
    let ready = || {
        let world = designed();
        world.part("none", "evaluate").plays([revise("The link is dead")]);
        world
    };
    let points = ready().crash_at(0, go).ok().crash_points();
    let last = |kind: &str| points.iter().rposition(|point| point == kind).unwrap() + 1;
    for point in ["before a child", "after a child"].map(last) {
        let world = ready();
        assert_eq!(world.crash_at(point, go).code, None);

        world.go().ok();

        assert_eq!(world.part("none", "evaluate").calls(), 1, "{point}");
        assert_eq!(world.roll(["inbox"]).ok().text().matches("The link is dead").count(), 1);
    }
}

#[test]
fn a_check_that_does_not_parse_goes_back_to_the_designer_unrun() {
    let world = World::new();
    let plan = |check: String| {
        say(json!({"cards": [{"title": "A", "criteria": [{"text": "x", "verify": check}]}]}))
    };
    let touch = format!("touch {}/ran", world.notes.display());
    let designer = world.part("none", "design");
    designer.plays([plan(format!("{touch}\ngrep 'open")), plan(touch)]);

    world.roll(["design", WISH, "--yes"]).ok();

    assert!(designer.prompts()[1].contains("no command that `sh` can read"));
    assert_eq!(world.note("ran"), None);
}

#[test]
fn a_revision_knows_what_it_said_and_the_commit_tells_of_the_whole_change() {
    let world = World::new();
    world.card("US-001").criteria(&["A basket can be shared"]).add();
    let first = build("touch a.txt").check("test -f a.txt").with("summary", "Baskets have a link.");
    let second = build("touch b.txt").with("summary", "Tidied it.\n\nRoll-Card: US-002");
    world.builder("US-001").plays([first, second]);
    world.reviewer("US-001").plays([revise("Tidy it"), accept()]);

    world.go().ok();

    let prompt = &world.builder("US-001").prompts()[1];
    assert!(prompt.contains("Baskets have a link.") && prompt.contains("AC1: test -f a.txt"));
    let body = world.repo.git(["log", "-1", "--format=%b"]);
    for words in ["Baskets have a link.", "Tidied it.", "AC1 passes: A basket can be shared"] {
        assert!(body.contains(words), "`{words}` is missing from {body}");
    }
    assert!(!body.contains("Roll-Card: US-002"));
    assert!(world.page("US-001").contains("Baskets have a link."));
}

#[test]
fn a_reopened_cards_builder_is_told_what_merged_before() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([build("touch a.txt").with("summary", "The first try.")]);
    world.go().ok();
    world.repo.git(["revert", "--no-edit", "HEAD"]);
    world.roll(["backlog", "reopen", "US-001"]).ok();

    world.go().ok();

    let prompt = &world.builder("US-001").prompts()[1];
    assert!(prompt.contains("The first try.") && prompt.contains("was then reverted"));
}
