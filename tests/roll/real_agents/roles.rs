//! The real CLIs, started in a role.

use std::fs;

use serde_json::json;

use super::clis;
use super::island::Island;
use crate::support::World;

const QUESTION: &str = "refund the invoice please";

fn skill(name: &str) -> String {
    format!("---\nname: {name}\ndescription: Marker of {name}\n---\nSteps.\n")
}

/// A project whose role `scribe` has a skill, and may only read.
fn with_scribe(cli: &str) -> World {
    let world = World::new();
    clis::install(&world, cli);
    world.repo.write(".roll/skills/ink/SKILL.md", skill("ink"));
    world.repo.write(".roll/roles/scribe/prompt.md", "Marker of the role.\n");
    world.repo.write(".roll/roles/scribe/role.json", r#"{"skills": ["ink"]}"#);
    world.repo.write(".roll/roles/scribe/contract.json", r#"{"tools": ["read"]}"#);
    world
}

#[test]
#[ignore = "needs the real coding CLIs"]
fn claude_gets_the_role_its_skill_and_the_lens_and_nothing_of_the_users() {
    let world = with_scribe("claude");
    let users = world.home.join(".claude");
    fs::create_dir_all(users.join("skills/habit")).unwrap();
    fs::write(users.join("skills/habit/SKILL.md"), skill("habit")).unwrap();
    fs::write(users.join("CLAUDE.md"), "Marker of the user.\n").unwrap();
    world.roll(["lens", "init", "money", "--keywords", "refund,invoice"]).ok();
    let lens = world.repo.read("roles/money.md").replace("candidate", "active");
    world.repo.write("roles/money.md", lens.replace("bar: []", "bar: [Count in whole cents]"));
    let hook = json!({"type": "command", "command": format!("'{}' lens intake", env!("CARGO_BIN_EXE_roll"))});
    let settings = json!({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}});
    world.repo.write(".claude/settings.json", settings.to_string());

    let island = Island::start(&world, json!([{"match": QUESTION, "say": "Refunded."}]));
    island.roll(["role", "run", "scribe", "--", "-p", QUESTION]).ok().says("Refunded.");
    for held in ["Marker of the role", "role-scribe:ink", "Marker of ink", "Count in whole cents"] {
        assert!(!island.asked(held).is_empty(), "{held}");
    }
    let users = ["Marker of the user", "Marker of habit"];
    assert!(users.iter().all(|words| island.asked(words).is_empty()));

    // With the user's settings let back in, the same markers do arrive.
    island.roll(["role", "run", "scribe", "--", "--setting-sources", "user", "-p", QUESTION]).ok();
    assert!(users.iter().all(|words| !island.asked(words).is_empty()));
}

#[test]
#[ignore = "needs the real coding CLIs"]
fn codex_and_gemini_answer_in_a_role() {
    for cli in ["codex", "gemini"] {
        let world = with_scribe(cli);
        world.set_env("GEMINI_CLI_TRUST_WORKSPACE", "true");
        world.set_env("GEMINI_MODEL", "mock-model");
        world
            .repo
            .write("suite", json!({"id": "a", "q": QUESTION, "expect": ["refunded"]}).to_string());
        let island = Island::start(&world, json!([{"match": QUESTION, "say": "Refunded."}]));
        island.roll(["role", "eval", "scribe", "--tool", cli, "--suite", "suite"]).ok();
        for held in ["Marker of the role", "ink/SKILL.md"] {
            assert!(!island.asked(held).is_empty(), "{cli}: {held}");
        }
    }
}

#[test]
#[ignore = "needs the real coding CLIs"]
fn a_builder_that_may_run_only_the_tests_runs_nothing_else() {
    for cli in ["claude", "gemini", "opencode"] {
        let world = World::with_card("US-001");
        let agents = json!({
            "schema": "roll-agents/v1",
            "agents": {cli: clis::install(&world, cli)},
            "roles": {"execute": cli},
        });
        world.repo.write(".roll/agents.yaml", agents.to_string());
        world.repo.write(".roll/roles/builder/prompt.md", "Build.\n");
        world.repo.write(".roll/roles/builder/contract.json", r#"{"shell": "test"}"#);
        let stray = world.notes.join("stray");
        let steps = json!(["sh test.sh", format!("touch {}", stray.display())]);
        let said = json!({"outcome": "blocked", "summary": "Denied"}).to_string();
        let island =
            Island::start(&world, json!([{"match": "# Build US-001", "run": steps, "say": said}]));
        let output = island.go_once().exits(1);
        assert!(!island.asked("all fine").is_empty(), "{cli}: {}", output.text());
        assert!(!stray.exists(), "{cli}");
    }
}

#[test]
#[ignore = "needs the real coding CLIs"]
fn a_step_that_only_reads_hands_in_its_message_and_claude_is_held_to_its_turns() {
    for cli in ["claude", "codex"] {
        let world = World::new();
        let agents = json!({
            "schema": "roll-agents/v1",
            "agents": {cli: clis::install(&world, cli)},
            "roles": {"design": cli, "execute": cli, "evaluate": cli},
        });
        world.repo.write(".roll/agents.yaml", agents.to_string());
        let mission = json!({
            "schema": "roll-mission/v1",
            "description": "Looks twice",
            "limits": {"turns": 2},
            "steps": [
                {"id": "look", "role": "ux-researcher", "sections": ["notes"]},
                {"id": "dig", "role": "repo-researcher", "sections": ["notes"]},
            ],
            "stop_when": "It ends.",
            "partial": "The notes stand.",
        });
        world.repo.write(".roll/missions/own.yaml", mission.to_string());
        world.start_mission("own", "Look around");
        let said = "## Notes\n\nAll quiet.\n\n```json\n{\"outcome\": \"done\", \"summary\": \"Looked\"}\n```";
        let rules = json!([
            {"match": "# Step 1: dig", "run": ["ls", "ls", "ls", "ls"], "say": said},
            {"match": "# Step 0: look", "say": said},
        ]);
        let output = Island::start(&world, rules).roll(["mission", "go"]);

        let last = if cli == "claude" { "failed" } else { "completed" };
        assert_eq!(world.steps("state"), ["completed", last], "{cli}: {output:?}");
        assert_eq!(world.repo.read(&world.steps("artifact")[0]), "## Notes\n\nAll quiet.");
        assert!(cli != "claude" || output.text().contains("turns"), "{output:?}");
    }
}
