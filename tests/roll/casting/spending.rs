//! An agent is held to its limits in mid-call, and what it spent is counted honestly.

use serde_json::{Value, json};

use super::bind;
use super::fakes::{
    DONE, WORK, calls, claude, claude_events, claude_init, claude_message, part, stream, values_of,
    world_with,
};
use crate::support::{Step, World, say};

/// Does the card's work, and then uses tokens for ever.
fn runaway() -> Step {
    let reads = claude_message(json!({"type": "tool_use", "name": "Read", "input": {}}));
    say("").runs(&format!(
        "{WORK}; echo '{}'; while :; do echo '{reads}'; sleep 0.02; done",
        claude_init()
    ))
}

fn spend(world: &World) -> f64 {
    world.json(["status"])["spend_usd"].as_f64().unwrap()
}

#[test]
fn an_agent_that_never_stops_is_ended_with_its_work_and_its_spend_kept() {
    let limits: [(Value, &str); 2] = [
        (json!({"agent_tokens": 5000}), "limit of 5000 tokens"),
        (json!({"agent_timeout": "3s"}), "limits.agent_timeout"),
    ];
    for (limit, words) in limits {
        let world = world_with(&["claude"]);
        world.configure(json!({"limits": limit}));
        part(&world, "claude", "execute").plays([runaway()]);

        world.go_once().exits(1).says(words);

        assert_eq!(world.cycles("cause"), ["card"]);
        let kept = world.repo.refs("refs/roll/attempts/");
        assert_eq!(world.repo.show(&kept[0], "US-001.txt").unwrap(), "made");
        assert!(spend(&world) > 0.0);
    }
}

#[test]
fn an_agent_that_ignores_its_cap_is_ended_and_the_next_run_builds_on_its_work() {
    let world = world_with(&["claude"]);
    part(&world, "claude", "execute").plays([runaway(), claude(DONE)]);

    world.go_with(["--budget", "0.05"]).exits(1).says("budget");
    assert_eq!(world.states(), ["waiting"]);
    assert!(spend(&world) > 0.05);

    world.go().ok();
    assert_eq!(world.landed("US-001.txt").unwrap(), "made");
}

#[test]
fn a_builders_cap_is_what_is_left_of_the_budget() {
    let world = world_with(&["claude", "codex"]);
    world.card("US-002").add();
    bind(&world, "{execute: claude, evaluate: codex}");
    let red_at_first = format!(r#"{WORK}; [ "$ROLL_CARD" = US-002 ] || touch BROKEN"#);
    let steps = [claude(DONE).runs(&red_at_first), claude(DONE).runs("rm BROKEN")];
    part(&world, "claude", "execute").plays(steps);

    world.go_with(["--budget", "2"]).ok();

    assert_eq!(values_of(&world, "--max-budget-usd"), ["2.0000", "1.5000", "1.0000"]);
}

#[test]
fn revisions_do_not_spend_the_budget_again() {
    let world = world_with(&["claude"]);
    part(&world, "claude", "execute").plays([claude(DONE).runs("touch BROKEN")]);

    world.go_with(["--budget", "0.5"]).exits(1).says("budget");

    assert_eq!(calls(&world), ["claude.execute"]);
    assert_eq!(world.states(), ["waiting"]);
}

#[test]
fn a_cli_that_stops_at_its_cap_costs_the_card_no_attempt() {
    let world = world_with(&["claude"]);
    world.configure(json!({"limits": {"attempts": 1, "budget_usd": 1}}));
    let stopped =
        json!({"type": "result", "subtype": "error_max_budget_usd", "total_cost_usd": 1.25});
    part(&world, "claude", "execute").plays([stream([claude_init(), stopped]).runs(WORK).exits(1)]);

    world.go().exits(1).says("budget");

    assert_eq!(values_of(&world, "--max-budget-usd"), ["1.0000"]);
    assert_eq!((world.states(), spend(&world)), (vec!["waiting".to_owned()], 1.25));
}

#[test]
fn a_call_that_passes_a_limit_with_its_hand_back_is_not_thrown_away() {
    let world = world_with(&["claude"]);
    world.configure(json!({"limits": {"agent_tokens": 500}}));
    let events =
        claude_events(&DONE.replace("{card}", "US-001")).map(|event| format!("echo '{event}'"));
    // Real CLIs tidy up between their last event and their exit.
    let lingers = say("").runs(&format!("{WORK}; {}; sleep 0.5", events.join("; ")));
    part(&world, "claude", "execute").plays([lingers]);

    world.go_with(["--budget", "0.25"]).ok();

    assert_eq!(calls(&world), ["claude.execute", "claude.evaluate"]);
}

#[test]
fn a_cost_in_another_currency_is_shown_and_never_added_to_dollars() {
    let world = world_with(&["claude", "codex"]);
    bind(&world, "{execute: claude, evaluate: {agent: codex, model: mine}}");
    std::fs::create_dir(world.home.join(".roll")).unwrap();
    let prices = "currency: CNY\nprices: {mine: {in: 7, out: 9}}\n";
    std::fs::write(world.home.join(".roll/prices.yaml"), prices).unwrap();

    world.go_with(["--budget", "2"]).ok().says("the budget cannot see it");

    assert_eq!(spend(&world), 0.5);
    assert_eq!(world.json(["status"])["unpriced_calls"], 1);
    let page = world.page("US-001");
    assert!(page.contains("$0.50") && page.contains("CNY") && page.contains("7.00"));
    assert!(!page.contains("$7.50"));
}
