//! GitHub fails, limits and loses answers, and Roll gets killed: still one pull request and one merge.

use std::time::Duration;

use serde_json::json;

use super::one_card;
use crate::support::github::Fault;
use crate::support::until;

#[test]
fn a_kill_between_a_write_and_its_record_repeats_nothing() {
    for request in ["POST /pulls", "PUT /pulls/1/merge"] {
        let (world, hub) = one_card();
        hub.fail(request, Fault::Hang);
        let mut first = world.start_loop();
        until(request, || !hub.received(request).is_empty());

        first.kill();
        world.go().ok();

        assert_eq!((hub.pulls().len(), hub.received(request).len()), (1, 1));
        assert_eq!(hub.merged(), ["US-001"]);
        assert_eq!((world.builder("US-001").calls(), world.reviewer("US-001").calls()), (1, 1));
        assert!(world.row("US-001").contains("✅ Done"));
    }
}

#[test]
fn a_write_whose_answer_was_lost_is_not_sent_again() {
    let (world, hub) = one_card();
    let writes = ["POST /pulls", "PUT /pulls/1/merge"];
    writes.iter().for_each(|write| hub.fail(write, Fault::Lose(502)));

    world.go().ok();

    assert_eq!(writes.map(|write| hub.received(write).len()), [1, 1]);
    assert_eq!(world.cycles("outcome"), ["merged"]);
}

#[test]
fn an_outage_is_waited_out_and_costs_the_card_nothing() {
    let (world, hub) = one_card();
    for request in ["GET", "POST /pulls", "GET /commits/*/check-runs", "PUT /pulls/1/merge"] {
        (0..4).for_each(|_| hub.fail(request, Fault::Refuse(503)));
    }

    world.go().ok();

    assert_eq!(world.cycles("outcome"), ["merged"]);
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn nothing_is_sent_before_retry_after_is_over() {
    let (world, hub) = one_card();
    hub.fail("POST /pulls", Fault::Limit(1));

    world.go().ok();

    let exchanges = hub.state().exchanges.clone();
    let limited = exchanges.iter().position(|exchange| exchange.status == 429).unwrap();
    assert!(exchanges[limited + 1].at - exchanges[limited].at >= Duration::from_secs(1));
}

#[test]
fn a_limit_that_outlasts_the_wait_leaves_the_card_waiting() {
    let (world, hub) = one_card();
    world.configure(json!({"limits": {"wait": "1s"}}));
    hub.fail("GET /actions/runs", Fault::Limit(3000));

    world.go().exits(1);
    assert_eq!(world.states(), ["waiting"]);
    world.configure(json!({"limits": null}));

    world.go().ok();
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn a_refused_pull_request_keeps_the_finished_work_for_the_next_run() {
    let (world, hub) = one_card();
    hub.fail("POST /pulls", Fault::Refuse(403));

    world.go_once().exits(1).says("403");
    assert_ne!(world.cycles("cause"), ["card"]);

    world.go().ok();
    assert_eq!(hub.merged(), ["US-001"]);
    assert_eq!(world.builder("US-001").calls(), 1);
}
