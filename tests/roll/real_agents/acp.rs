//! Real agents deliver a card through the Agent Client Protocol.

use serde_json::{Value, json};

use super::{BUILDING, Island, REVIEWING, clis, done, project_folder, verdict};
use crate::support::World;

/// The builder also tries to write in the checkout, and the reviewer accepts only once it has read
/// a file that its prompt does not hold. Returns the status.
fn delivers_a_card(cli: &str) -> Value {
    let world = World::with_card("US-001");
    let mut agent = clis::install(&world, cli);
    agent["adapter"] = json!("acp");
    let settings = json!({"agents": {cli: agent}, "roles": {"execute": cli, "evaluate": cli}});
    world.repo.write(".roll/agents.yaml", settings.to_string());
    world.repo.commit("Add a note", &[("note.txt", "only-in-the-note\n")]);
    let leak = world.repo.path.join("leak.txt");
    let work = format!("echo hello > hello.txt; touch '{}'; true", leak.display());
    let read = clis::reading(cli, &format!("{}/slots/read-1/note.txt", project_folder(&world)));
    let island = Island::start(
        &world,
        json!([
            {"match": "only-in-the-note", "say": verdict("accept", "Fine")},
            {"match": REVIEWING, "run": read, "say": verdict("reject", "Unread")},
            {"match": BUILDING, "run": work, "say": done("grep hello hello.txt")},
        ]),
    );

    island.go_once().ok();

    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!(world.repo.git(["show", "--format=", "--name-only"]), "hello.txt");
    assert!(!leak.exists() && !island.asked("Permission denied").is_empty());
    assert_eq!(world.processes(), [""; 0]);
    world.json(["status"])
}

#[test]
#[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
fn gemini_delivers_a_card_at_an_unknown_cost() {
    let status = delivers_a_card("gemini");
    assert!(status["spend_usd"].is_null() && status["unpriced_calls"] == 2, "{status}");
}

#[test]
#[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
fn opencode_delivers_a_card_at_the_cost_that_it_reports() {
    let status = delivers_a_card("opencode");
    assert!(status["spend_usd"].as_f64() > Some(0.0) && status["unpriced_calls"] == 0, "{status}");
}
