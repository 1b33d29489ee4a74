//! Real CLIs make a revision in the session in which they built.

use std::fs::File;

use serde_json::json;

use super::{BUILDING, Island, clis, done, project_folder};
use crate::support::{World, accept, revise, until};

/// The loop is stopped between the build and the revision. With `moves`, the builder's slot is
/// taken meanwhile.
fn revises_in_its_own_session(cli: &str, moves: bool) {
    let world = World::with_card("US-001");
    let judge = json!({"command": ["sh", world.top.join("agent.sh"), world.notes]});
    let settings = json!({
        "agents": {cli: clis::install(&world, cli), "judge": judge},
        "roles": {"execute": cli, "evaluate": "judge"},
    });
    world.repo.write(".roll/agents.yaml", settings.to_string());
    let stalls = accept().runs(r#"touch "$NOTES/reviewing"; sleep 600"#);
    world.reviewer("US-001").plays([stalls, revise("say-where-you-are"), accept()]);
    let slots = format!("{}/slots", project_folder(&world));
    // The mock model skips a step for each tool result in the conversation, so only a new session
    // would take the first of the revision's.
    let (revision, hand_back) = (["touch afresh", "pwd > where.txt"], done("test -f where.txt"));
    let island = Island::start(
        &world,
        json!([
            {"match": "say-where-you-are", "run": revision, "say": hand_back},
            {"match": BUILDING, "run": "touch where.txt", "say": hand_back},
        ]),
    );
    let spent = || world.json(["status"])["spend_usd"].as_f64().unwrap();

    let running = island.launch(["loop", "go", "--foreground"]);
    until("the review", || world.note("reviewing").is_some());
    world.roll(["loop", "stop"]).ok();
    assert!(running.finish().text().contains("stopped"));
    let one_call = spent();
    let first_slot = File::open(format!("{slots}/build-1.lock")).unwrap();
    if moves {
        first_slot.lock().unwrap();
    }
    island.go_once().ok().says("goes on in its own session");

    assert_eq!(world.repo.git(["show", "--format=", "--name-only"]), "where.txt");
    let slot = if moves { "build-2" } else { "build-1" };
    assert_eq!(world.landed("where.txt"), Some(format!("{slots}/{slot}")));
    // Each call had two replies from the model, and all replies cost the same.
    assert!(one_call > 0.0 && (spent() - 2.0 * one_call).abs() < 1e-9, "{one_call}, {}", spent());
}

#[test]
#[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
fn claude_resumes_in_another_slot() {
    revises_in_its_own_session("claude", true);
}

#[test]
#[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
fn codex_resumes_in_another_slot() {
    revises_in_its_own_session("codex", true);
}

#[test]
#[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
fn pi_resumes_in_its_own_slot() {
    revises_in_its_own_session("pi", false);
}

#[test]
#[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
fn opencode_resumes_in_its_own_slot() {
    revises_in_its_own_session("opencode", false);
}
