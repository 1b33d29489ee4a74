//! Attempts, time and money are bounded, and only a card's own faults are charged to it.

use serde_json::{Value, json};

use super::{executable, held_after, kept, start_until_held};
use crate::support::{World, accept, build, say};

fn with_cards(count: usize) -> World {
    let world = World::new();
    (1..=count).for_each(|number| world.card(&format!("US-00{number}")).add());
    world
}

fn costing_a_dollar_a_card(count: usize) -> World {
    let world = with_cards(count);
    world.builder("any").plays([build(r#"echo x > "$ROLL_CARD.txt""#).with("cost_usd", 0.75)]);
    world.reviewer("any").plays([accept().with("cost_usd", 0.25)]);
    world
}

#[test]
fn attempts_survive_a_kill_and_a_pardon_gives_them_back() {
    let world = with_cards(1);
    let fails = build("echo x > a.txt").exits(1);
    world.builder("US-001").plays([fails.clone(), held_after("echo x > a.txt"), fails]);

    start_until_held(&world).kill();
    world.go().exits(1);

    assert_eq!(world.cycles("cause"), ["card"; 3]);
    assert_eq!(kept(&world, "refs/roll/attempts/", "a.txt"), ["x"; 3]);
    let blocked = world.row("US-001");
    assert!(blocked.contains("3 attempts failed"), "{blocked}");
    world.roll(["loop", "pardon-skip-list", "--dry-run"]).ok().says("US-001");
    assert_eq!(world.row("US-001"), blocked);
    world.roll(["loop", "pardon-skip-list"]).ok().says("Pardoned 1 card");
    world.builder("US-001").plays([build("echo x > a.txt")]);
    world.go().ok();
    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn an_agent_past_its_time_or_silence_limit_is_ended_with_its_children_and_its_work_is_kept() {
    for limit in ["agent_timeout", "agent_silence"] {
        let world = with_cards(1);
        world.configure(json!({"limits": {limit: "2s"}}));
        world.builder("US-001").plays([build("echo x > a.txt; sleep 200 & wait")]);

        world.go_once().exits(1).says(&format!("limits.{limit}"));

        assert_eq!(world.processes(), [""; 0]);
        assert_eq!(world.cycles("cause"), ["card"]);
        assert_eq!(kept(&world, "refs/roll/attempts/", "a.txt"), ["x"]);
    }
}

#[test]
fn a_test_that_goes_silent_is_red() {
    let world = with_cards(1);
    let limits = json!({"test_silence": "2s", "revisions": 0});
    world.configure(json!({"test": "[ ! -e US-001.txt ] || sleep 200", "limits": limits}));

    world.go_once().exits(1).says("time limit");

    assert_eq!(world.cycles("cause"), ["card"]);
}

#[test]
fn no_cycle_starts_once_the_runs_budget_is_spent_and_the_next_run_starts_afresh() {
    let world = costing_a_dollar_a_card(3);

    world.go_with(["--budget", "2"]).ok().says("this run's budget is spent");
    assert_eq!(world.merged().len(), 2);
    world.go_with(["--budget", "2"]).ok();
    assert_eq!(world.merged().len(), 3);
}

#[test]
fn the_daily_budget_holds_across_runs() {
    let world = costing_a_dollar_a_card(2);
    world.configure(json!({"limits": {"budget_usd": 1}}));

    for _ in 0..2 {
        world.go().ok().says("the budget of $1.00 for any 24 hours is spent");
    }
    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn with_no_setting_fifty_dollars_end_the_day_and_null_lifts_that() {
    let world = with_cards(4);
    world.builder("any").plays([build(r#"echo x > "$ROLL_CARD.txt""#).with("cost_usd", 20)]);

    let said = world.go().exits(1).says("for any 24 hours is spent (`limits.budget_usd`)").text();

    assert!(said.contains("Limits: $50.00 left of $50.00 in any 24 hours"), "{said}");
    assert_eq!(world.states(), ["done", "done", "waiting", "todo"]);
    world.roll(["config", "limits.budget_usd", "null"]).ok();
    world.go().ok().says("Limits: no budget");
    assert_eq!(world.builder("US-003").calls(), 1);
}

#[test]
fn a_call_of_unknown_cost_counts_only_under_the_owners_budget_and_stays_unknown() {
    let world = with_cards(4);
    world.configure(json!({"limits": {"unpriced_usd": 30}}));

    world.go_with(["--budget", "60"]).ok().says("counts $30.00 for each such call");
    assert_eq!(world.merged().len(), 1);

    world.go().ok().says("the default budget cannot see it");
    assert_eq!((world.merged().len(), &world.json(["status"])["spend_usd"]), (4, &Value::Null));
}

#[test]
fn three_cards_in_a_row_that_run_out_of_attempts_pause_the_loop() {
    let world = with_cards(7);
    world.configure(json!({"limits": {"attempts": 1}}));
    world.builder("any").plays([build("true")]);
    world.builder("US-003").plays([build("touch a.txt")]);

    world.go().exits(1).says("3 cards in a row ran out of attempts (US-004, US-005, US-006)");

    assert_eq!(world.states()[6], "todo");
    world.roll(["loop", "resume"]).ok();
    world.go().exits(1);
    assert_eq!(world.json(["status"])["loop"], "idle");
}

#[test]
fn old_logs_and_attempts_go_by_themselves_but_not_a_cards_newest_work() {
    let world = with_cards(1);
    world
        .builder("US-001")
        .plays(["1", "2", "3"].map(|n| build(&format!("echo {n} > a.txt")).exits(1)));
    world.go().exits(1);
    assert_eq!(kept(&world, "refs/roll/attempts/", "a.txt").len(), 3);
    assert!(world.repo.path.join(".git/roll/logs").join(&world.cycles("id")[0]).exists());

    world.configure(json!({"limits": {"keep_logs": "0s"}}));
    world.go().ok();

    assert_eq!(kept(&world, "refs/roll/attempts/", "a.txt"), ["3"]);
    let logs = world.repo.path.join(".git/roll/logs");
    assert!(world.cycles("id").iter().all(|cycle| !logs.join(cycle).exists()));
}

#[test]
fn when_the_time_is_up_the_card_in_hand_finishes_and_no_other_starts() {
    let world = with_cards(2);
    world.builder("US-001").plays([build("sleep 3; echo x > a.txt")]);

    world.go_with(["--for", "3s"]).ok().says("are up");

    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn a_red_base_pauses_the_loop_with_a_diagnosis_and_charges_no_card() {
    let world = with_cards(4);
    world.repo.commit("Break it", &[("BROKEN", "old bug\n")]);

    world.go().exits(1).says("roll loop resume");

    assert_eq!(world.cycles("cause"), ["env"; 3]);
    let file = format!(".roll/loop/diagnostics/{}.json", world.cycles("id")[2]);
    let diagnosis: Value = serde_json::from_str(&world.repo.read(&file)).unwrap();
    assert!(diagnosis["reason"].as_str().unwrap().contains("old bug"), "{diagnosis}");
    world.repo.git(["revert", "--no-edit", "HEAD"]);
    world.roll(["loop", "resume"]).ok();
    world.go().ok();
    assert_eq!(world.merged().len(), 4);
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn a_card_that_turns_a_red_base_green_lands() {
    let world = with_cards(1);
    world.repo.commit("Break it", &[("BROKEN", "old bug\n")]);
    world.builder("US-001").plays([build("rm BROKEN")]);

    world.go().ok();

    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn an_agent_that_cannot_start_work_pauses_the_loop_and_charges_no_card() {
    let world = with_cards(1);
    world.builder("any").plays([say("").exits(3)]);

    world.go().exits(1).says("paused");

    assert_eq!(world.cycles("cause"), ["unknown"; 3]);
    assert!(world.row("US-001").contains("Todo"));
}

#[test]
fn a_flaky_test_lands_and_is_shown_as_flaky() {
    let world = with_cards(1);
    let mark = world.notes.join("ran").display().to_string();
    world.configure(json!({"test": format!("[ -e {mark} ] || ! touch {mark}")}));

    world.go().ok().says("tests flaky");

    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn notify_hears_of_each_kind_of_event_and_its_failure_stops_nothing() {
    let world = with_cards(3);
    executable(&world, "tell-me", &format!("cat >> {}/told; exit 1", world.notes.display()));
    world.configure(json!({"notify": "./tell-me"}));
    world.builder("US-002").plays([build("true").with("outcome", "blocked")]);
    world.builder("US-003").plays([say("").exits(3)]);

    world.go().exits(1).says("could not run `notify`");

    let told = world.note("told").unwrap();
    let events = told.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let events: Vec<Value> = events.map(|told| json!([told["event"], told["card"]])).collect();
    let expected =
        json!([["merged", "US-001"], ["blocked", "US-002"], ["paused", null], ["finished", null]]);
    assert_eq!(json!(events), expected);
}

#[test]
fn a_cycle_that_spends_the_budget_waits_for_its_revision() {
    let world = World::with_card("US-001");
    let steps = ["touch a.txt BROKEN", "rm BROKEN"].map(|sh| build(sh).with("cost_usd", 1.0));
    world.builder("US-001").plays(steps);

    world.go_with(["--budget", "1"]).exits(1).says("this run's budget is spent");
    assert_eq!(world.builder("US-001").calls(), 1);

    world.go().ok();
    assert_eq!(world.merged(), ["US-001"]);
}
