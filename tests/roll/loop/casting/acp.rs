//! Agents that speak the Agent Client Protocol.

use std::fs;

use serde_json::json;

use super::fakes::{ACCEPT, world_with};
use crate::support::{World, until};

const DONE: &str =
    r#"{"outcome": "done", "summary": "Built", "checks": [{"ac": "AC1", "run": "test -f a.txt"}]}"#;
const REVISE: &str = r#"{"verdict": "revise", "score": 3, "findings": [{"text": "Polish it"}]}"#;

/// Shell that sends `text` as the agent's message, and ends its turn.
fn says(text: &str) -> String {
    format!("say '{}'; end", text.replace('"', "\\\""))
}

fn script(world: &World, role: &str, turn: &str) {
    fs::write(world.notes.join(format!("{role}.sh")), turn).unwrap();
}

/// One card, no `agents.yaml`, and the scripted agent on `PATH` as Qwen Code. It builds and accepts.
fn world_with_qwen() -> World {
    let world = world_with(&[]);
    let agent = world.top.join("acp.sh");
    fs::write(&agent, include_str!("acp.sh")).unwrap();
    let (agent, notes) = (agent.display(), world.notes.display());
    world.program("qwen", &format!(r#"[ "$*" = --acp ] && exec sh '{agent}' '{notes}'"#));
    script(&world, "execute", &format!("may edit a.txt && touch a.txt; {}", says(DONE)));
    script(&world, "evaluate", &says(ACCEPT));
    world
}

fn heard(world: &World, words: &str) -> usize {
    world.note("heard").unwrap_or_default().matches(words).count()
}

#[test]
fn an_agent_on_path_builds_confined_and_reviews_with_no_right_to_edit() {
    let world = world_with_qwen();
    let leak = world.repo.path.join("leak.txt");
    let work = format!("may edit a.txt && touch a.txt ~/.qwen/login '{}'", leak.display());
    script(&world, "execute", &format!("{work}; cost 0.25; {}", says(DONE)));
    let reads = r#"may read a.txt && echo allowed > "$NOTES/tried""#;
    let edits = r#"may edit c.txt || echo refused >> "$NOTES/tried""#;
    script(&world, "evaluate", &format!("{reads}\n{edits}\n{}", says(ACCEPT)));

    world.go().ok();

    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!(world.note("tried").unwrap(), "allowed\nrefused\n");
    assert!(!leak.exists() && world.home.join(".qwen/login").exists());
    let status = world.json(["status"]);
    assert!(status["spend_usd"] == 0.25 && status["unpriced_calls"] == 1, "{status}");
    assert_eq!(world.processes(), [""; 0]);
}

#[test]
fn a_revision_loads_the_builders_session_and_is_paid_once() {
    let world = world_with_qwen();
    let work = "echo $session > a.txt; if [ $session = new ]; then cost 0.5; else cost 0.75; fi";
    script(&world, "execute", &format!("{work}; {}", says(DONE)));
    let review = format!("if grep -q new a.txt; then {}; else {}; fi", says(REVISE), says(ACCEPT));
    script(&world, "evaluate", &review);

    world.go().ok();

    assert_eq!(world.landed("a.txt").as_deref(), Some("resumed"));
    assert_eq!(heard(&world, "evaluate session/new"), 2);
    assert_eq!(world.json(["status"])["spend_usd"], 0.75);
}

#[test]
fn its_activity_is_live_and_a_kill_loses_neither_its_work_nor_its_cost() {
    let world = world_with_qwen();
    script(
        &world,
        "execute",
        "touch first.txt; cost 0.5; may execute 'make everything'; sleep 600",
    );

    let mut running = world.start_loop();
    until("the activity", || {
        world.roll(["status", "--json"]).text().contains("execute: make everything")
    });
    running.kill();
    script(&world, "execute", &format!("touch a.txt; {}", says(DONE)));
    world.go().ok();

    assert!(world.files().contains(&"first.txt".to_owned()));
    assert_eq!(world.json(["status"])["spend_usd"], 0.5);
    assert_eq!(world.processes(), [""; 0]);
}

#[test]
fn killed_at_any_point_around_a_call_the_next_run_merges_once_and_asks_nothing_twice() {
    let go = ["loop", "go", "--foreground"];
    let points = world_with_qwen().crash_at(0, go).crash_points();
    let around_children = (1..).zip(&points).filter(|(_, point)| point.contains("a child"));
    let mut kills = 0;
    for (number, point) in around_children {
        let world = world_with_qwen();
        assert_ne!(world.crash_at(number, go).code, Some(0), "{point}");
        let had_built =
            heard(&world, "execute session/prompt") == 1 && !point.starts_with("during");

        world.go().ok();

        assert_eq!(world.cycles("outcome"), ["merged"], "{number}: {point}");
        assert!(!had_built || heard(&world, "execute session/prompt") == 1, "{number}: {point}");
        assert_eq!(world.processes(), [""; 0]);
        kills += 1;
    }
    assert!(kills >= 6, "{points:?}");
}

#[test]
fn a_request_that_roll_does_not_serve_is_refused_and_a_line_of_log_is_passed_over() {
    let world = world_with_qwen();
    let asks =
        r#"send '"id":7,"method":"fs/read_text_file","params":{"sessionId":"s-1","path":"/a"}'"#;
    let turn = format!("echo Loading...; {asks}; read -r line; field code > a.txt; {}", says(DONE));
    script(&world, "execute", &turn);

    world.go().ok();

    assert_eq!(world.landed("a.txt").as_deref(), Some("-32601"));
}

#[test]
fn a_secret_that_comes_in_two_chunks_is_masked() {
    let world = world_with_qwen();
    world.set_env("SERVICE_TOKEN", "k9Xv2mQ7pL4wZ8rT");
    let chunks = "say 'The key is k9Xv2mQ7'; say 'pL4wZ8rT. '";
    script(&world, "execute", &format!("touch a.txt; {chunks}; {}", says(DONE)));

    world.go().ok();

    world.sh("grep -rq masked:SERVICE_TOKEN .git/roll/logs").ok();
    world.sh("grep -r k9Xv2mQ7 .git/roll/logs").exits(1);
}

#[test]
fn an_agent_that_cannot_work_is_not_the_cards_fault() {
    let logged_out = r#"send "\"id\":$id,\"error\":{\"code\":-32000,\"message\":\"Who?\"}""#;
    for (entry, turn, why) in [
        (json!({}), logged_out, "not logged in"),
        (json!({"args": ["--other"]}), "", "does not speak version 1 of ACP"),
        (json!({"adapter": "acp", "command": ["qwen", "--acp"], "model": "m"}), "", "model `m`"),
    ] {
        let world = world_with_qwen();
        let settings = json!({"agents": {"qwen": entry}, "roles": {"execute": "qwen"}});
        world.repo.write(".roll/agents.yaml", settings.to_string());
        script(&world, "execute", turn);

        world.go_once().exits(1).says(why);

        assert_eq!(world.cycles("cause"), ["env"]);
    }
}
