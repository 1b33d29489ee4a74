//! Money, time and a broken set-up.

use serde_json::json;

use super::with_steps;
use crate::support::mission::done;
use crate::support::say;

const TWO: &str =
    "steps:\n  - {id: one, role: repo-researcher}\n  - {id: two, role: ux-researcher}\n";

#[test]
fn a_spent_budget_stops_the_run_and_the_next_go_carries_on() {
    let world = with_steps(TWO);
    world.role("any").plays([done().with("cost_usd", 1)]);

    world.roll(["mission", "go", "--budget", "1"]).exits(1).says("this run's budget is spent");
    world.configure(json!({"limits": {"budget_usd": 1}}));
    world.mission_go().exits(1).says("for any 24 hours is spent");
    assert_eq!(world.steps("state"), ["completed", "pending"]);

    world.configure(json!({"limits": {"budget_usd": 5}}));
    world.mission_go().ok().says("cost $2.00");
}

#[test]
fn a_step_is_held_to_its_missions_minutes_and_dollars() {
    let world = with_steps(&format!("limits: {{timeout: 1s}}\n{TWO}"));
    world.step("one").plays([done().runs("sleep 600")]);
    world.mission_go().exits(1).says("the mission's `limits.timeout`");
    assert_eq!(world.processes(), [""; 0]);

    let world = with_steps(&format!("limits: {{usd: 1}}\n{TWO}"));
    world.step("one").plays([say(json!({"cost_usd": 1}))]);
    world.mission_go().exits(1).says("`limits.usd`");
    assert_eq!(world.step("one").calls(), 1);
}

#[test]
fn a_broken_set_up_stops_the_run_and_is_not_charged_to_the_step() {
    let world = with_steps(TWO);
    world.configure(json!({"setup": "echo no registry; false"}));
    world.mission_go().exits(1).says("`setup` fails").says("no registry");
    assert_eq!(world.step("one").calls(), 0);

    world.configure(json!({"setup": null}));
    let logged_out = say("").runs("echo 'Error: 401 Unauthorized, not logged in' >&2").exits(1);
    world.step("one").plays([logged_out.clone(), logged_out, done()]);
    for _ in 0..2 {
        world.mission_go().exits(1).says("not logged in").says("No step was charged");
        assert_eq!(world.steps("state"), ["active", "pending"]);
    }
    world.mission_go().ok();
}
