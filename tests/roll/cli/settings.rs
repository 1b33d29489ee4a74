//! `roll config`, and the settings that come from the TypeScript Roll.

use serde_json::{Value, json};

use crate::support::*;

const POLICY: &str = ".roll/policy.yaml";

fn shown(world: &World, key: &str) -> Value {
    let found = world.json(["config", key]);
    json!([found["value"], found["source"], found["line"]])
}

#[test]
fn a_setting_is_checked_then_written_and_the_file_keeps_its_looks() {
    let world = World::new();
    let saved = |text: &str| format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
    let before = saved("# Ours\ntest: sh test.sh\njobs: many # cores\nlimits: {attempts: 0}\n");
    world.repo.write(POLICY, &before);

    world.roll(["config", "jobs", "-1"]).exits(2).says("from 1 to 256");
    world.roll(["config", "jbos", "2"]).exits(2).says("the nearest is `jobs`");
    world.roll(["config", "jobs", "2", "--global"]).exits(2);
    world.roll(["config", "test", "make", "check"]).exits(2).says("quotes");
    world.roll(["config", "--list"]).exits(2).says("policy.yaml:3");
    assert_eq!(world.repo.read(POLICY), before);

    world.roll(["config", "jobs", "2", "--project"]).ok().says("policy.yaml:4: `limits.attempts`");
    world.roll(["config", "set", "limits.wait", "90", "--json"]).ok();
    world.roll(["config", "unset", "limits.attempts"]).ok().says("It is now 3 (default)");
    world.roll(["config", "copy", ".env", "a, b"]).ok();
    world.roll(["config", "notice", "Mind: #1"]).ok();
    let after = "# Ours\ntest: sh test.sh\njobs: 2 # cores\nlimits: {wait: 1h30m}\ncopy: [.env, \"a, b\"]\nnotice: \"Mind: #1\"\n";
    assert_eq!(world.repo.read(POLICY), saved(after));

    assert_eq!(world.roll(["config", "get", "copy"]).ok().stdout, ".env\na, b\n");
    assert_eq!(shown(&world, "jobs"), json!([2, "file", 3]));
    assert_eq!(shown(&world, "base"), json!(["main", "detected", null]));
    assert_eq!(shown(&world, "limits.budget_usd"), json!([50, "default", null]));
    world.roll(["config"]).ok().says("gitea.poll").says(".roll/policy.yaml:4");
}

#[test]
fn the_language_is_set_for_the_machine_from_anywhere() {
    let world = World::empty();
    world.roll(["config", "lang", "fr"]).exits(2);
    world.roll(["config", "lang", "zh_CN", "--global"]).ok();
    assert_eq!(shown(&world, "lang"), json!(["zh", "file", 1]));
    world.roll(["config", "jobs"]).exits(2).says("错误");

    world.set_env("ROLL_LANG", "en");
    assert_eq!(shown(&world, "lang"), json!(["en", "environment", null]));
    world.roll(["config", "lang", "--reset"]).ok().says("ROLL_LANG is set");
    world.unset_env("ROLL_LANG");
    assert_eq!(shown(&world, "lang"), json!(["en", "default", null]));
    world.roll(["config", "--list"]).ok().says("only the machine's");
}

#[test]
fn the_typescript_rolls_settings_steer_the_loop_and_the_rest_are_named_once() {
    let world = World::with_card("US-001");
    let origin = world.origin();
    world.repo.git(["branch", "dev"]);
    let local = "integration_branch: origin/dev\npublish_mode: local\nloop_schedule:\n  period_minutes: 30\n";
    world.repo.write(".roll/local.yaml", local);
    world.configure(json!({"loop_safety": {"max_consecutive_failures": 1, "peer_gate": "soft"}}));

    let first = world.go().ok();
    first.says("change nothing now: loop_safety.peer_gate, loop_schedule.");
    assert_eq!(world.repo.merged("dev"), ["US-001"]);
    assert!(world.merged().is_empty() && origin.merged("main").is_empty());
    assert!(!world.roll(["status"]).ok().stderr.contains("loop_schedule"));
    world.roll(["config", "--list"]).ok().says(".roll/local.yaml:2").says("loop_schedule");

    world.card("US-002").add();
    world.configure(json!({"setup": "exit 1"}));
    world.go().exits(1);
    assert_eq!(world.json(["status"])["loop"], "paused");
    assert!(world.cycles("card").len() <= 2);

    world.roll(["config", "base", "main"]).ok().says("`base` to main");
    assert_eq!(world.repo.read(".roll/local.yaml"), local);
}
