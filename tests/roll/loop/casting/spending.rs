//! An agent is held to its limits in mid-call, and what it spent is counted honestly.

use serde_json::{Value, json};

use super::bind;
use super::fakes::{
    DONE, WORK, calls, claude, claude_events, claude_init, claude_message, part, stream, values_of,
    world_with,
};
use crate::support::{Step, World, meet, say};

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
fn a_calls_cap_is_what_is_left_of_the_budget() {
    let world = world_with(&["claude"]);
    world.card("US-002").add();
    let red_at_first = format!(r#"{WORK}; [ "$ROLL_CARD" = US-002 ] || touch BROKEN"#);
    let steps = [claude(DONE).runs(&red_at_first), claude(DONE).runs("rm BROKEN")];
    part(&world, "claude", "execute").plays(steps);

    world.go_with(["--budget", "3"]).ok();

    assert_eq!(
        values_of(&world, "--max-budget-usd"),
        ["3.0000", "2.5000", "2.0000", "1.5000", "1.0000"]
    );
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

    world.go_with(["--budget", "0.001"]).exits(1);
    world.go_with(["--budget", "0.001"]).ok();

    assert_eq!(calls(&world), ["claude.execute", "claude.evaluate"]);
}

#[test]
fn a_cost_in_another_currency_is_shown_and_never_added_to_dollars() {
    let world = world_with(&["claude", "codex"]);
    bind(&world, "{execute: claude, evaluate: {agent: codex, model: mine}}");
    std::fs::create_dir(world.home.join(".roll")).unwrap();
    let prices = "currency: CNY\nprices: {mine: {in: 7, out: 9}}\n";
    std::fs::write(world.home.join(".roll/prices.yaml"), prices).unwrap();

    world.go_with(["--budget", "2"]).ok().says("the budget counts a high estimate");

    assert_eq!(spend(&world), 0.5);
    assert_eq!(world.json(["status"])["unpriced_calls"], 1);
    let page = world.page("US-001");
    assert!(page.contains("$0.50") && page.contains("CNY") && page.contains("7.00"));
    assert!(!page.contains("$7.50"));
}

#[test]
fn calls_in_flight_share_the_budget() {
    let world = world_with(&["claude"]);
    ["US-002", "US-003"].into_iter().for_each(|card| world.card(card).add());
    part(&world, "claude", "execute")
        .plays([claude(DONE).runs(&format!("{WORK}; {}", meet("all", 3)))]);

    world.go_with(["--budget", "6", "--jobs", "3"]).ok();

    assert_eq!(values_of(&world, "--max-budget-usd")[..3], ["2.0000"; 3]);
}

#[test]
fn a_call_that_outgrows_its_share_goes_on_with_all_that_is_left() {
    let world = world_with(&["claude"]);
    let stopped = json!({"type": "result", "subtype": "error_max_budget_usd", "total_cost_usd": 2});
    part(&world, "claude", "execute")
        .plays([stream([claude_init(), stopped]).runs(WORK).exits(1), claude(DONE)]);

    world.go_with(["--budget", "8", "--jobs", "4"]).ok();

    assert_eq!(values_of(&world, "--max-budget-usd")[..2], ["2.0000", "6.0000"]);
}

#[test]
fn a_model_with_no_price_is_ended_at_the_dearest_known_one_and_its_cost_stays_unknown() {
    let world = world_with(&["claude"]);
    let reads = claude_message(json!({"type": "tool_use", "name": "Read", "input": {}}));
    let init = json!({"type": "system", "subtype": "init", "model": "claude-next"});
    let script = format!("{WORK}; echo '{init}'; while :; do echo '{reads}'; sleep 0.02; done");
    part(&world, "claude", "execute").plays([say("").runs(&script)]);

    world.go_with(["--budget", "0.5"]).exits(1).says("this run's budget is spent");

    assert_eq!(world.json(["status"])["spend_usd"], Value::Null);
}

/// A build for which Claude Code, logged in to a plan, reports $30.
fn on_a_plan(is_overage: bool) -> World {
    let world = world_with(&["claude"]);
    ["US-002", "US-003"].into_iter().for_each(|card| world.card(card).add());
    let events = [
        json!({"type": "system", "subtype": "init", "apiKeySource": "none"}),
        json!({"type": "rate_limit_event", "rate_limit_info": {"isUsingOverage": is_overage}}),
        claude_message(json!({"type": "text", "text": DONE})),
        json!({"type": "result", "subtype": "success", "result": DONE, "total_cost_usd": 30}),
    ];
    part(&world, "claude", "execute").plays([stream(events).runs(WORK)]);
    world
}

#[test]
fn a_subscriptions_dollars_are_shown_apart_and_pass_the_default_budget() {
    let world = on_a_plan(false);

    world.go().ok().says("$90.00 of it notional");

    assert_eq!(world.json(["status"])["notional_24h_usd"], 90.0);
}

#[test]
fn overage_and_a_clouds_bill_count_toward_the_default_budget() {
    on_a_plan(true).go().exits(1).says("its calls are now billed").says("24 hours is spent");

    let world = on_a_plan(false);
    world.set_env("CLAUDE_CODE_USE_VERTEX", "1");
    world.go().exits(1).says("24 hours is spent");
}
