//! `/roll` on a card's pull request.

use serde_json::json;

use crate::support::github::{GitHub, Job, OWNER, Review};
use crate::support::{World, build};

/// A card whose pull request waits for a person to merge it.
pub(super) fn waiting_card() -> (World, GitHub) {
    let world = World::with_card("US-001");
    let hub = world.github();
    hub.ci(|_| vec![Job::passed("test")]);
    world.configure(json!({"github": {"merge": "manual"}, "limits": {"revisions": 0}}));
    let follows_its_prompt =
        r#"if grep -q blue "$PROMPT"; then echo blue; else echo red; fi > a.txt"#;
    world.builder("US-001").plays([build(follows_its_prompt)]);
    world.go().exits(1);
    (world, hub)
}

/// How many comments on the first pull request have these words.
pub(super) fn replies(hub: &GitHub, words: &str) -> usize {
    hub.pulls()[0].comments.iter().filter(|(_, text)| text.contains(words)).count()
}

#[test]
fn only_a_writer_is_obeyed_and_an_approval_counts_only_for_work_that_was_shown() {
    let (world, hub) = waiting_card();
    hub.state().comment(1, "stranger", "/roll drop");
    hub.state().comment(1, "stranger", "<!-- roll:comment-102 -->");
    hub.state().comment(1, OWNER, "/roll Make it blue");
    hub.state().comment(1, OWNER, "/roll approve");

    world.go().exits(1);
    assert_eq!((hub.merged().len(), replies(&hub, "approve again")), (0, 1));
    hub.state().review(1, Review::new(OWNER, "COMMENTED", "/roll approve"));
    world.go().ok();

    assert_eq!(hub.landed("a.txt").unwrap(), "blue");
    assert_eq!((world.builder("US-001").calls(), replies(&hub, "back to its builder")), (2, 1));
}

#[test]
fn a_comment_on_a_line_revises_and_another_clone_goes_on_with_those_words() {
    let (world, hub) = waiting_card();
    let spec = world.repo.read(super::SPEC);
    hub.state().review(1, Review::new(OWNER, "COMMENTED", "").inline(OWNER, "a.txt", "/roll blue"));
    world.go().exits(1);
    assert!(world.builder("US-001").prompts()[1].contains("a.txt:1: blue"));

    // As a new job of a workflow would, this has neither the ledger nor the edited spec.
    world.roll(["loop", "reset", "--yes"]).ok();
    world.repo.write(super::SPEC, spec);
    world.go().exits(1);

    assert_eq!((world.builder("US-001").calls(), replies(&hub, "back to its builder")), (2, 1));
    assert!(world.repo.read(super::SPEC).contains("a.txt:1: blue"));
}

#[test]
fn words_on_a_pull_request_that_has_merged_become_a_card_and_the_merge_can_be_undone() {
    let (world, hub) = waiting_card();
    hub.state().merge(1, "squash", "Merged by hand");
    world.go().ok();
    world.configure(json!({"github": {"merge": "squash"}}));

    hub.state().comment(1, OWNER, "/roll Add a heading");
    world.go().ok();
    world.roll(["undo", "US-001", "--yes"]).ok().says("other cards depend on US-001");
    world.go().ok();

    assert_eq!(world.states(), ["cut", "done"]);
    assert_eq!((hub.landed("a.txt"), hub.pulls().len()), (None, 3));
    assert_eq!(replies(&hub, "US-002 follows it up"), 1);
}
