//! The real Claude Code, under Roll's hooks.

use std::fs;

use serde_json::{Value, json};

use super::cast;
use super::island::Island;
use crate::support::World;

const MISSION: &str = "schema: roll-mission/v1
description: Writes a spec
steps: [{id: draft, role: spec, sections: [goal]}]
stop_when: [It is written.]
partial: Nothing stands.
";

fn write(path: &str) -> Value {
    json!({"tool": "Write", "args": {"file_path": path, "content": "# Goal\nGreet.\n"}})
}

fn with_a_step() -> World {
    let world = World::new();
    cast(&world, "claude", "claude");
    world.repo.write(".roll/missions/draft.yaml", MISSION);
    world.roll(["mission", "run", "Greet", "--mission", "draft"]).ok();
    world
}

#[test]
#[ignore = "needs the real coding CLIs"]
fn the_hook_denies_claude_a_write_outside_its_scope_and_without_it_the_diff_does() {
    let said =
        json!({"outcome": "done", "summary": "Done", "artifact": {"path": "ROLL-ARTIFACT.md"}});
    let steps = [write("stray.txt"), write("ROLL-ARTIFACT.md")];
    let rules = json!([{"match": "# Step 0: draft", "run": steps, "say": said.to_string()}]);
    let denial = "stray.txt is outside its write scope";

    let world = with_a_step();
    let island = Island::start(&world, rules.clone());
    island.roll(["mission", "go"]).ok();
    assert!(
        !island.asked(&format!("is stopped: {denial}")).is_empty(),
        "the model is told of the denial"
    );
    assert_eq!(world.steps("state"), ["completed"]);
    drop(island);

    let world = with_a_step();
    fs::create_dir(world.home.join(".claude")).unwrap();
    fs::write(world.home.join(".claude/settings.json"), r#"{"disableAllHooks": true}"#).unwrap();
    let island = Island::start(&world, rules);
    island.roll(["mission", "go"]).exits(1).says(&format!("ORCH_WRITE_DENIED: {denial}"));
    assert!(island.asked(&format!("is stopped: {denial}")).is_empty(), "no hook ran");
    assert_eq!(world.steps("state"), ["failed"]);
    assert!(!world.files().contains(&"stray.txt".to_owned()));
}

#[test]
#[ignore = "needs the real coding CLIs"]
fn claude_in_the_checkout_hears_the_hooks_that_init_installs() {
    let world = with_a_step();
    world.install(env!("CARGO_BIN_EXE_roll").as_ref());
    world.roll(["mission", "init", "claude"]).ok();
    let helper = json!({"description": "Help", "prompt": "Marker of the helper", "subagent_type": "general-purpose", "run_in_background": false});
    let steps = [write("stray.txt"), write("spec.md"), json!({"tool": "Agent", "args": helper})];
    let island = Island::start(
        &world,
        json!([
            {"match": "Marker of the owner", "run": steps, "say": "Over."},
            {"match": "Marker of the helper", "run": "ls", "say": "Stopped."},
        ]),
    );
    world.repo.write(".roll/roles/free/prompt.md", "Work.\n");

    let flags = ["-p", "Marker of the owner", "--permission-mode", "acceptEdits"];
    island.roll(["role", "run", "free", "--"].into_iter().chain(flags)).ok().says("Over.");

    assert_eq!(
        ["stray.txt", "spec.md"].map(|file| world.repo.path.join(file).exists()),
        [false, true]
    );
    for heard in ["Roll can route work", "ORCH_WRITE_DENIED", "ROLE_SHELL_DENIED"] {
        assert!(!island.asked(heard).is_empty(), "{heard}");
    }
    let requests = fs::read_to_string(world.top.join("requests")).unwrap();
    let helpers = requests.lines().find(|line| line.contains("ROLE_SHELL_DENIED")).unwrap();
    assert!(
        helpers.contains("under the contract of `spec`") && !helpers.contains("Roll can route")
    );
}
