//! Missions inside the owner's own Claude Code: the hooks, their guards and their set-up.

use std::fs::{self, File};

use serde_json::{Value, json};

use crate::support::world::column;
use crate::support::{Running, World, build};

const WORK: &str = "Please refactor the invoice module, so that a refund is counted in cents";
const SETTINGS: &str = ".claude/settings.json";

/// The hook's reply, or null for none.
#[track_caller]
fn hook(world: &World, event: &str, input: impl ToString) -> Value {
    let path = world.top.join("hook-input");
    fs::write(&path, input.to_string()).unwrap();
    let mut command = world.command(["mission", "hook", event]);
    command.stdin(File::open(path).unwrap());
    let output = Running::start(command).finish().ok();
    if output.stdout.is_empty() { Value::Null } else { output.json() }
}

fn advice(world: &World, event: &str, input: Value) -> String {
    let reply = hook(world, event, input);
    reply["hookSpecificOutput"]["additionalContext"].as_str().unwrap_or_default().to_owned()
}

/// The name of the rule that denies a tool call, or nothing.
pub fn denial(world: &World, call: impl ToString) -> String {
    let reply = &hook(world, "pre-tool-use", call)["hookSpecificOutput"];
    let reason = reply["permissionDecisionReason"].as_str().unwrap_or_default();
    assert_eq!(reply["permissionDecision"] == "deny", !reason.is_empty());
    reason.split(':').next().unwrap().to_owned()
}

pub fn write(path: impl serde::Serialize) -> Value {
    json!({"tool_name": "Write", "tool_input": {"file_path": path}})
}

fn shell(command: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": command}})
}

fn by(agent: &str, mut call: Value) -> Value {
    (call["agent_id"], call["agent_type"]) = (json!("a1"), json!(agent));
    call
}

#[test]
fn a_session_is_reminded_to_route_its_work_until_it_has() {
    let world = World::new();
    world.roll(["lens", "init", "money", "--keywords", "refund,invoice"]).ok();
    let lens = world.repo.read("roles/money.md").replace("candidate", "active");
    world.repo.write("roles/money.md", lens.replace("bar: []", "bar: [Count in whole cents]"));
    let prompt = || advice(&world, "UserPromptSubmit", json!({"prompt": WORK}));
    let stop = || hook(&world, "stop", json!({}));

    assert!(advice(&world, "session-start", json!({})).contains("roll mission start"));
    let first = prompt();
    assert!(first.contains("Count in whole cents") && !first.contains("route card"), "{first}");
    assert_eq!(stop(), Value::Null);
    assert!(prompt().contains("no route card"));
    assert!(advice(&world, "pre-tool-use", write("a.rs")).contains("no route card"));
    assert_eq!(hook(&world, "pre-tool-use", write("a.rs")), Value::Null, "once for each prompt");
    assert!(stop()["systemMessage"].as_str().unwrap().contains("no route card"));

    world.roll(["mission", "start", "Fix the refund"]).ok();
    assert!(!prompt().contains("route card"));
    assert!(stop()["systemMessage"].as_str().unwrap().contains("no recorded outcome"));
    hook(&world, "session-start", json!({"source": "clear"}));
    assert_eq!(stop(), Value::Null);
}

#[test]
fn the_guards_deny_only_inside_a_run_and_name_their_rule() {
    let world = World::new();
    let dispatch = json!({"tool_name": "Agent", "tool_input": {}});
    assert_eq!([denial(&world, write("a.rs")), denial(&world, "{not json")], ["", ""]);
    for wrong in
        [&["mission", "hook"][..], &["mission", "hook", "nope"], &["mission", "hook", "stop", "-x"]]
    {
        assert!(world.roll(wrong.iter().copied()).ok().stdout.is_empty());
    }

    let run = world.json(["mission", "run", "Add a greeting", "--mission", "band"]);
    world.repo.write(".roll/policy.yaml", "test: [broken");
    for (call, rule) in [
        (write("docs/spec.md"), ""),
        (write(format!(".roll/runs/{}/notes.md", run["id"].as_str().unwrap())), ""),
        (write("docs/specs/../../a.md"), "ORCH_WRITE_DENIED"),
        (by("qa", write("docs/spec.md")), "ORCH_WRITE_DENIED"),
        (json!("no call"), "ORCH_WRITE_DENIED"),
        (shell("ls"), "ROLE_SHELL_DENIED"),
        (shell("roll mission next"), ""),
        (dispatch.clone(), ""),
        (by("general-purpose", dispatch), "ORCH_NESTED_DISPATCH"),
    ] {
        assert_eq!(denial(&world, &call), rule, "{call}");
    }
    let reply = hook(&world, "pre-tool-use", shell("roll mission approve"));
    assert_eq!(reply["hookSpecificOutput"]["permissionDecision"], "ask");
    assert!(advice(&world, "subagent-start", json!({})).contains("acceptance-criteria"));

    world.configure(json!({}));
    world.roll(["mission", "pause"]).ok();
    assert_eq!(denial(&world, write("a.rs")), "");
    world.set_env("ROLL_ENVELOPE", r#"{"role": "code"}"#);
    assert_eq!(denial(&world, write("a.rs")), "ORCH_WRITE_DENIED", "a malformed envelope");
}

#[test]
fn a_cards_scope_reaches_the_hook_in_a_confined_slot_and_binds_the_gate() {
    let world = World::with_card("US-001");
    let spec = ".roll/features/core/US-001/spec.md";
    world.repo.write(spec, world.repo.read(spec).replace("id: US-001", "write_scope: [src]"));
    let roll = env!("CARGO_BIN_EXE_roll");
    let ask = |path| {
        format!("echo '{}' | '{roll}' mission hook pre-tool-use >> $NOTES/said", write(path))
    };
    let strays = format!("{}; {}; mkdir src; touch src/a stray", ask("src/a"), ask("stray"));
    world.builder("US-001").plays([build(&strays), build("rm stray")]);

    world.go().ok();

    let said = world.note("said").unwrap();
    assert!(
        said.lines().count() == 1 && said.contains("stray is outside its write scope"),
        "{said}"
    );
    assert!(world.builder("US-001").prompts()[1].contains("stray is outside its write scope"));
    assert_eq!(world.files(), [".gitignore", "README.md", "src/a", "test.sh"]);
}

#[test]
fn init_adds_to_what_is_there_once_and_offboarding_takes_it_out_again() {
    let world = World::new();
    world.install(env!("CARGO_BIN_EXE_roll").as_ref());
    let own = json!({"model": "m", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "mine"}]}]}});
    let own = format!("{own:#}\n").replace("  ", "\t").replace('\n', "\r\n");
    world.repo.write("AGENTS.md", "Be kind.\n");
    world.repo.write(SETTINGS, "{\n\"model\": 1,\n}");
    world.roll(["mission", "init", "claude"]).exits(2).says("settings.json:3");
    world.roll(["mission", "doctor"]).exits(1).says("product-brief.md: it is missing");

    world.repo.write(SETTINGS, &own);
    world.roll(["mission", "init", "claude"]).ok();
    let settings: Value = serde_json::from_str(&world.repo.read(SETTINGS)).unwrap();
    assert_eq!(settings["hooks"].as_object().unwrap().len(), 5);
    assert_eq!(settings["hooks"]["Stop"][1]["hooks"][0]["command"], "roll mission hook stop");
    assert!(world.repo.read("CLAUDE.md").starts_with("@AGENTS.md\n"));

    let (brief, command) = (".roll/context/product-brief.md", ".claude/commands/roll-route.md");
    world.repo.write(brief, "A till.\nFor shops.\nNever a bank.\n");
    world.repo.write(command, "Mine.\n");
    assert_eq!(world.json(["mission", "init", "claude"])["written"], json!([]));
    assert_eq!(world.json(["mission", "init", "claude", "--force"])["written"], json!([command]));
    let grades = column(&world.json(["mission", "doctor"])["checks"], "status");
    assert_eq!(grades[..4], ["pass", "warn", "warn", "warn"]);
    assert!(grades[4..].iter().all(|grade| grade == "pass"), "{grades:?}");
    let started = world.roll(["mission", "run", "Fix it", "--mission", "bugfix"]).ok();
    assert!(started.text().contains(brief) && !started.text().contains("repo-map.md"));

    world.roll(["setup", "offboard", "--yes"]).ok();
    assert_eq!(world.repo.read(SETTINGS), own);
    let left = [brief, "CLAUDE.md", ".claude/commands", ".roll/contracts.md"];
    assert_eq!(left.map(|path| world.repo.path.join(path).exists()), [true, false, false, false]);
}

#[test]
fn a_role_whose_prompt_is_reworded_keeps_its_subagents_tools() {
    let world = World::new();
    world.repo.write(".roll/roles/audit/prompt.md", "Look for leaks first.\n");
    world.roll(["mission", "init", "claude"]).ok();

    let text = world.repo.read(".claude/agents/audit.md");
    assert!(text.contains("\ntools: Read, Grep, Glob\n") && text.contains("leaks first"), "{text}");
    world.repo.write(".claude/agents/audit.md", "");
    world.roll(["mission", "doctor"]).ok().says("it is empty");
}

#[test]
fn init_writes_no_subagent_whose_name_the_owner_uses_in_another_file() {
    let world = World::new();
    let own =
        "\u{feff}---\r\nname: \"qa\" # ours\r\ndescription: Use it: always\r\n---\r\nTest.\r\n";
    world.repo.write(".claude/agents/team/tester.md", own);

    world.roll(["mission", "init", "claude"]).ok().says("team/tester.md is your own subagent `qa`");

    let has = |role: &str| world.repo.path.join(format!(".claude/agents/{role}.md")).exists();
    assert_eq!((has("qa"), has("code")), (false, true));
}

#[test]
fn init_writes_the_band_roles_as_subagents_and_never_over_the_owners_own() {
    let world = World::new();
    let file = |role: &str| format!(".claude/agents/{role}.md");
    world.repo.write(&file("plan"), "Mine.\n");
    world.roll(["mission", "init", "claude", "--force"]).ok().says("plan.md is your own");

    for (role, more) in [
        ("spec", ", Write, Edit"),
        ("define-review", ""),
        ("code", ", Write, Edit, Bash"),
        ("audit", ""),
        ("qa", ", Bash"),
    ] {
        let text = world.repo.read(&file(role));
        let front: Value = serde_yaml::from_str(text.split("\n---\n").next().unwrap()).unwrap();
        assert_eq!(front["name"], role);
        assert_eq!(front["tools"], format!("Read, Grep, Glob{more}"));
        assert!(front["description"].is_string() && text.contains("Done when"), "{text}");
    }

    world.repo.write(&file("qa"), "Edited.\n");
    assert_eq!(world.json(["mission", "init", "claude", "--force"])["written"], json!([]));
    world.roll(["setup", "offboard", "--yes"]).ok();
    let left = fs::read_dir(world.repo.path.join(".claude/agents")).unwrap().count();
    assert_eq!((left, world.repo.read(&file("plan"))), (2, "Mine.\n".to_owned()));
}
