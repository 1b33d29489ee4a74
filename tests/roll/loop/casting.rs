//! Who builds and who reviews, and what happens when one of them cannot.

mod acp;
mod commands;
mod fakes;
mod ladder;
mod own_folder;
mod reserve;
mod resuming;
mod spending;

use serde_json::json;

use self::fakes::{
    ACCEPT, DONE, WORK, calls, claude, claude_events, claude_fails, claude_limited, claude_message,
    codex, codex_fails, part, stream, world_with,
};
use crate::support::World;

fn bind(world: &World, roles: &str) {
    world.repo.write(".roll/agents.yaml", format!("schema: roll-agents/v1\nroles: {roles}\n"));
}

#[test]
fn with_no_settings_the_first_cli_builds_and_another_vendor_reviews() {
    let world = world_with(&["claude", "codex"]);
    world.card("US-002").add();

    world.go().ok();

    assert_eq!(world.merged(), ["US-001", "US-002"]);
    assert_eq!(calls(&world), ["claude.execute", "codex.evaluate"].repeat(2));
    assert!(world.page("US-001").contains("whose vendor is not the builder"));
}

#[test]
fn the_other_vendor_reviews_though_the_builders_own_is_listed_first() {
    let world = world_with(&["claude", "codex"]);
    let agents = "agents: {twin: {adapter: claude}}\n\
                  roles: {execute: claude, evaluate: {from: [claude, twin, codex]}}\n";
    world.repo.write(".roll/agents.yaml", agents);

    world.go_with(["--review", "hetero"]).ok();

    assert_eq!(calls(&world), ["claude.execute", "codex.evaluate"]);
}

#[test]
fn a_lone_cli_reviews_itself_unless_another_vendor_is_demanded() {
    let world = world_with(&["codex"]);

    world.go_with(["--review", "hetero"]).exits(2).says("needs another vendor");
    assert!(calls(&world).is_empty());

    world.go().ok();
    assert_eq!(calls(&world), ["codex.execute", "codex.evaluate"]);
    assert!(world.page("US-001").contains("Self-review"));
}

#[test]
fn a_self_review_is_stated_on_the_page() {
    let world = world_with(&["claude", "codex"]);

    world.go_with(["--review", "self"]).ok();

    assert_eq!(calls(&world), ["claude.execute", "claude.evaluate"]);
    assert!(world.page("US-001").contains("Self-review"));
}

#[test]
fn no_review_is_stated_on_the_page_and_does_not_carry_over() {
    let world = world_with(&["claude", "codex"]);

    world.go_with(["--review", "off"]).ok();
    world.card("US-002").add();
    world.go().ok();

    assert_eq!(calls(&world), ["claude.execute", "claude.execute", "codex.evaluate"]);
    assert!(world.page("US-001").contains("Nobody reviewed"));
    assert!(!world.page("US-002").contains("Nobody reviewed"));
}

#[test]
fn a_select_binding_moves_on_from_an_agent_that_cannot_work_and_says_why() {
    for (trouble, why) in [
        (claude_fails(401, "Invalid API key"), "not logged in"),
        (claude_limited(3600), "usage limit"),
    ] {
        let world = world_with(&["claude", "codex"]);
        world.card("US-002").add();
        bind(&world, "{execute: {kind: select, from: [claude, codex]}, evaluate: codex}");
        part(&world, "claude", "execute").plays([trouble]);

        world.go().ok();

        assert_eq!(world.cycles("outcome"), ["merged", "merged"]);
        assert_eq!(calls(&world).iter().filter(|call| call.starts_with("claude")).count(), 1);
        for card in ["US-001", "US-002"] {
            assert!(world.page(card).contains(&format!("claude is unavailable ({why}")), "{why}");
        }
    }
}

#[test]
fn a_fixed_agent_that_is_logged_out_pauses_the_loop_and_is_not_replaced() {
    let world = world_with(&["claude", "codex"]);
    bind(&world, "{execute: {kind: fixed, agent: claude}}");
    part(&world, "claude", "execute").plays([claude_fails(401, "Invalid API key")]);

    world.go().exits(1).says("claude auth login");

    assert_eq!(calls(&world), ["claude.execute"; 3]);
    assert_eq!(world.cycles("cause"), ["env"; 3]);
    assert_eq!(world.json(["status"])["loop"], "paused");
}

#[test]
fn when_every_agent_is_logged_out_no_card_is_blamed() {
    let world = world_with(&["claude", "codex"]);
    part(&world, "claude", "execute").plays([claude_fails(401, "Invalid API key")]);
    part(&world, "codex", "execute").plays([codex_fails("unexpected status 401 Unauthorized")]);

    world.go().exits(1).says("not logged in").says("claude auth login");

    assert_eq!(calls(&world), ["claude.execute", "codex.execute"]);
    assert!(world.cycles("cause").iter().all(|cause| cause == "env"));
    assert_eq!(world.states(), ["todo"]);
}

#[test]
fn a_fixed_agent_at_a_long_limit_is_not_replaced_and_is_asked_once_in_each_run() {
    let world = world_with(&["claude", "codex"]);
    bind(&world, "{execute: {kind: fixed, agent: claude}}");
    part(&world, "claude", "execute").plays([claude_limited(24 * 3600)]);

    world.go().exits(1).says("usage limit");
    world.go().exits(1).says("usage limit");

    assert_eq!(calls(&world), ["claude.execute"; 2]);
    assert_eq!(world.states(), ["waiting"]);
    assert_eq!(world.json(["agent", "list"])["agents"][0]["state"], "limited");

    part(&world, "claude", "execute").plays([claude(DONE).runs(WORK)]);
    world.go().ok();
    assert_ne!(world.json(["agent", "list"])["agents"][0]["state"], "limited");
}

#[test]
fn a_review_during_which_every_command_was_refused_is_no_verdict() {
    let world = world_with(&["claude", "codex"]);
    bind(&world, "{execute: codex, evaluate: claude}");
    let [.., mut end] = claude_events(ACCEPT);
    end["permission_denials"] = json!([{"tool_name": "Bash"}]);
    let start = json!({"type": "system", "subtype": "init", "permissionMode": "dontAsk"});
    let blind = stream([start, claude_message(json!({"type": "tool_use", "name": "Bash"})), end]);
    part(&world, "claude", "evaluate").plays([blind.clone(), blind, claude(ACCEPT)]);

    world.go_once().exits(1).says("had every command refused");
    let asked_again = &world.part("US-001", "claude.evaluate").prompts()[1];
    assert!(asked_again.contains("every command that you tried was refused"));
    assert_eq!((world.merged().len(), world.cycles("cause")), (0, vec!["env".to_owned()]));

    world.go().ok();
    assert_eq!(world.part("US-001", "codex.execute").calls(), 1);
}

#[test]
fn a_limit_is_waited_out_and_costs_no_attempt() {
    let world = world_with(&["claude"]);
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
    // Long enough that it has not ended by the time that a busy machine reads of it.
    let again = claude(DONE).runs(&format!(r#"{WORK}; printf $(date +%s) > "$NOTES/again""#));
    part(&world, "claude", "execute").plays([claude_limited(4), again]);

    world.go().ok();

    let time = |name| world.note(name).unwrap().parse::<u64>().unwrap();
    assert!(time("again") >= time("reset"));
    assert_eq!(calls(&world), ["claude.execute", "claude.execute", "claude.evaluate"]);
    assert_eq!(world.cycles("outcome"), ["merged"]);
}

#[test]
fn a_reviewer_at_its_limit_has_not_approved_and_uses_no_round() {
    let world = world_with(&["claude", "codex"]);
    bind(&world, "{execute: codex, evaluate: claude}");
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0, "wait": "0s"}}));
    part(&world, "claude", "evaluate").plays([claude_limited(4), claude(ACCEPT)]);

    world.go().exits(1).says("usage limit");
    assert!(world.merged().is_empty());

    world.configure(json!({"limits": {"wait": "5m"}}));
    world.go().ok();
    assert_eq!(calls(&world), ["codex.execute", "claude.evaluate", "claude.evaluate"]);
    assert_eq!(world.cycles("outcome"), ["merged"]);
}

#[test]
fn a_reviewer_whose_only_words_are_of_a_limit_has_not_approved() {
    let world = world_with(&["claude", "codex"]);
    bind(&world, "{execute: claude, evaluate: codex}");
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
    let limit = codex("You've hit your usage limit.");
    part(&world, "codex", "evaluate").plays([limit.clone(), limit, codex(ACCEPT)]);

    world.go_once().exits(1);
    assert!(world.merged().is_empty());

    world.go().ok();
    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!(calls(&world).iter().filter(|call| call.ends_with("execute")).count(), 1);
}

#[test]
fn work_about_rate_limits_is_not_a_rate_limit() {
    let world = world_with(&["claude", "codex"]);
    let words = "HTTP 429: rate limit exceeded. Error 401: not logged in. You've hit your limit.";
    let [init, said, result] = claude_events(&format!("{words}\n{DONE}"));
    let ran =
        claude_message(json!({"type": "tool_use", "name": "Bash", "input": {"command": words}}));
    let saw = json!({"type": "tool_result", "is_error": true, "content": words});
    let events = [init, ran, json!({"type": "user", "message": {"content": [saw]}}), said, result];
    let noise = format!("{WORK}; echo \"{words}\"; echo \"{words}\" >&2");
    part(&world, "claude", "execute").plays([stream(events).runs(&noise)]);
    part(&world, "codex", "evaluate").plays([codex(&format!("{words}\n{ACCEPT}"))]);

    world.go().ok();

    assert_eq!(calls(&world), ["claude.execute", "codex.evaluate"]);
    assert_eq!(world.cycles("outcome"), ["merged"]);
}

#[test]
fn doctor_names_a_version_that_is_too_old_and_one_that_is_only_untested() {
    let world = world_with(&["claude"]);
    for (version, exit, words) in [
        ("2.1.251", 1, "version 2.1.251 is too old"),
        ("2.1.300", 0, "older than 2.1.328"),
        ("10.0.0", 0, "claude"),
    ] {
        world.program("claude", &format!("echo '{version} (Claude Code)'"));
        let said = world.roll(["doctor"]).exits(exit).says(words).text();
        assert_eq!(said.contains(version), version != "10.0.0", "{said}");
    }
}
