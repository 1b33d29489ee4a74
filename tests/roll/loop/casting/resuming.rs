//! A revision goes on in its builder's own session.

use serde_json::json;

use super::bind;
use super::fakes::{ACCEPT, DONE, WORK, calls, claude_events, part, stream, values_of, world_with};
use crate::support::{Step, World, say};

const REVISE: &str = r#"{"verdict": "revise", "score": 3, "findings": [{"text": "Polish it"}]}"#;

/// Claude in the session called `id`, which has cost `total` so far.
fn in_session(id: &str, text: &str, total: f64) -> Step {
    let [init, said, mut result] = claude_events(text);
    (result["session_id"], result["total_cost_usd"]) = (json!(id), json!(total));
    stream([init, said, result])
}

/// Claude reviews too, for nothing, and asks for this many revisions.
fn world_that_revises(times: usize) -> World {
    let world = world_with(&["claude"]);
    bind(&world, "{execute: claude, evaluate: claude}");
    world.configure(json!({"limits": {"attempts": 1, "revisions": times}}));
    let verdicts = std::iter::repeat_n(REVISE, times).chain([ACCEPT]);
    part(&world, "claude", "evaluate").plays(verdicts.map(|it| in_session("review", it, 0.0)));
    world
}

#[test]
fn each_revision_resumes_the_builder_and_is_paid_once_and_no_review_resumes() {
    let world = world_that_revises(2);
    let totals = [0.5, 0.75, 1.5].map(|total| in_session("build", DONE, total).runs(WORK));
    part(&world, "claude", "execute").plays(totals);

    world.go().ok();

    assert_eq!(values_of(&world, "--resume"), ["build", "build"]);
    assert_eq!(world.json(["status"])["spend_usd"], 1.5);
    let prompts = world.part("US-001", "claude.execute").prompts();
    assert!(prompts[1].contains("That work is now in /") && prompts[1].contains("Polish it"));
}

#[test]
fn a_session_that_cannot_be_resumed_costs_the_card_nothing() {
    let world = world_that_revises(1);
    let gone = say("No conversation found").exits(1);
    let [first, fresh] = ["build", "fresh"].map(|id| in_session(id, DONE, 0.5).runs(WORK));
    part(&world, "claude", "execute").plays([first, gone, fresh]);

    world.go().ok().says("could not resume its session");

    assert_eq!(values_of(&world, "--resume"), ["build"]);
    assert_eq!(calls(&world).iter().filter(|call| call.ends_with("execute")).count(), 3);
    assert_eq!(world.cycles("outcome"), ["merged"]);
    let status = world.json(["status"]);
    assert!(status["spend_usd"] == 1.0 && status["unpriced_calls"] == 0, "{status}");
}
