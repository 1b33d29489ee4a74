//! `limits.reserve` keeps a part of a subscription for its owner.

use serde_json::{Value, json};

use super::bind;
use super::fakes::{ACCEPT, DONE, WORK, calls, claude_events, part, stream, world_with};
use crate::support::{Step, World};

/// Claude, with this to say of a window that ends in the year 2100.
fn reporting(mut window: Value, text: &str) -> Step {
    window["resetsAt"] = json!(4_102_444_800_u64);
    let event = json!({"type": "rate_limit_event", "rate_limit_info": window});
    stream([event].into_iter().chain(claude_events(text)))
}

fn two_cards(roles: &str) -> World {
    let world = world_with(&["claude", "codex"]);
    world.card("US-002").add();
    world.configure(json!({"limits": {"reserve": "20%"}}));
    bind(&world, roles);
    world
}

#[test]
fn the_card_in_hand_finishes_and_no_run_starts_another_in_the_reserve() {
    let world = two_cards("{execute: claude, evaluate: claude}");
    let window = json!({"status": "allowed_warning", "utilization": 0.85});
    part(&world, "claude", "execute").plays([reporting(window, DONE).runs(WORK)]);

    for _ in 0..2 {
        world.go().ok().says("claude has used 85% of its plan, and `limits.reserve` keeps");
        assert_eq!(world.states(), ["done", "todo"]);
    }
    assert_eq!(world.json(["agent", "list"])["agents"][0]["state"], "limited");

    world.configure(json!({"limits": {"reserve": 0.1}}));
    world.go().ok();
    assert_eq!(world.states(), ["done", "done"]);
}

#[test]
fn a_warning_from_the_only_reviewer_starts_no_card_either() {
    let world = two_cards("{execute: codex, evaluate: claude}");
    let warning = json!({"status": "allowed_warning"});
    part(&world, "claude", "evaluate").plays([reporting(warning, ACCEPT)]);

    world.go().ok().says("claude has nearly used up its plan");

    assert_eq!(calls(&world), ["codex.execute", "claude.evaluate"]);
}

#[test]
fn another_agent_takes_the_next_card_and_the_reason_is_given() {
    let world = two_cards("{execute: {from: [claude, codex]}, evaluate: codex}");
    let window = json!({"status": "allowed", "utilization": 0.8});
    part(&world, "claude", "execute").plays([reporting(window, DONE).runs(WORK)]);

    world.go().ok().says("codex is the builder, because claude has used 80%");

    assert_eq!(calls(&world)[2], "codex.execute");
}

#[test]
fn a_reserve_that_is_no_share_is_refused() {
    let world = world_with(&["claude"]);
    for wrong in [json!(1), json!("100%"), json!(-0.2), json!("some")] {
        world.configure(json!({"limits": {"reserve": wrong}}));
        world.go().exits(2).says("policy.yaml:").says("such as 20%");
    }
}
