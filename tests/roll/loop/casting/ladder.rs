//! A ladder of builders, and the `agent:` tag.

use serde_json::json;

use super::bind;
use super::fakes::{DONE, WORK, calls, claude, claude_fails, part, world_with};
use crate::support::{World, accept, build, column, reject};

/// The scripted agent is declared three times, and notes under which name it builds.
fn ladder_of_three() -> World {
    let world = World::with_card("US-001");
    let script =
        r#"[ "$ROLL_ROLE" != execute ] || echo "$0" >> "$2/$ROLL_CARD"; exec sh "$1" "$2""#;
    let rungs = ["cheap", "fair", "strong"];
    let declare = |name| {
        let command = json!(["sh", "-c", script, name, world.top.join("agent.sh"), world.notes]);
        (name, json!({"command": command}))
    };
    let agents: serde_json::Value = rungs.into_iter().map(declare).collect();
    let roles = json!({"execute": {"from": rungs, "strategy": "ladder"}, "evaluate": "strong"});
    world.repo.write(".roll/agents.yaml", json!({"agents": agents, "roles": roles}).to_string());
    world
}

fn builders(world: &World, card: &str) -> Vec<String> {
    world.note(card).unwrap_or_default().lines().map(str::to_owned).collect()
}

#[test]
fn a_card_climbs_each_time_its_work_is_red_and_tuning_shows_each_rung() {
    let world = ladder_of_three();
    world.card("US-002").add();
    world.configure(json!({"limits": {"revisions": 3}}));
    let paid = |sh: &str| build(sh).with("cost_usd", 1.0);
    let red = |number: u32| paid(&format!("touch BROKEN; echo {number} > a.txt"));
    world.builder("US-001").plays([red(1), red(2), red(3), paid("rm BROKEN")]);
    world.builder("US-002").plays([paid("touch b.txt")]);

    world.go().ok().says("fair is the builder, because the work of cheap came back");

    assert_eq!(builders(&world, "US-001"), ["cheap", "fair", "strong", "strong"]);
    assert_eq!(builders(&world, "US-002"), ["cheap"]);
    let rungs = &world.json(["config", "tune"])["ladder"];
    assert_eq!(column(rungs, "agent"), ["cheap", "fair", "strong"]);
    assert_eq!(column(rungs, "merged"), ["1", "0", "1"]);
    assert_eq!(column(rungs, "cycles"), ["2", "1", "1"]);
    assert_eq!([0, 1, 2].map(|at| rungs[at]["cost"]["amount"].as_f64().unwrap()), [2.0, 1.0, 2.0]);
    world.roll(["config", "tune"]).ok().says("RUNG").says("1 of 2");
}

#[test]
fn a_rejection_climbs_in_the_next_run_and_a_question_does_not() {
    let world = ladder_of_three();
    let asks = build("touch a.txt").with("outcome", "blocked");
    world.builder("US-001").plays([asks, build("echo done > a.txt")]);
    world.reviewer("US-001").plays([reject("Wrong"), accept()]);

    world.go().exits(1);
    world.roll(["backlog", "unblock", "US-001"]).ok();
    world.go_once().exits(1);
    world.go().ok();

    assert_eq!(builders(&world, "US-001"), ["cheap", "cheap", "fair"]);
}

#[test]
fn a_tag_names_the_builder_which_keeps_the_card() {
    let world = ladder_of_three();
    world.card("US-002").tag("agent:fair").add();
    world.card("US-003").tag("agent:storng").add();
    world.builder("US-002").plays([build("touch b.txt BROKEN"), build("rm BROKEN")]);

    world.go().exits(1).says("there is no such agent").says("the nearest is `strong`");

    assert_eq!(builders(&world, "US-002"), ["fair", "fair"]);
    assert_eq!(world.builder("US-003").calls(), 0);
    assert_eq!(world.states(), ["done", "done", "todo"]);
}

#[test]
fn nobody_stands_in_for_a_named_builder_that_is_logged_out() {
    let world = world_with(&["claude", "codex"]);
    bind(&world, "{execute: {from: [codex, claude]}, evaluate: codex}");
    world.card("FIX-001").tag("agent:claude").add();
    let logged_out = claude_fails(401, "Invalid API key");
    part(&world, "claude", "execute").plays([logged_out, claude(DONE).runs(WORK)]);

    world.go().exits(1).says("claude auth login");

    assert_eq!(calls(&world), ["claude.execute", "codex.execute", "codex.evaluate"]);
    assert_eq!(world.merged(), ["US-001"]);
    assert!(world.cycles("cause").iter().all(|cause| cause != "card"));
}
