//! What Roll sends and what the fake GitHub answers both follow GitHub's OpenAPI description.

use std::collections::BTreeSet;

use serde_json::json;

use super::{lint, one_card};
use crate::support::github::{Demands, Exchange, Job, Review, Source};
use crate::support::openapi::Description;
use crate::support::{build, until};

fn red_ci_an_objection_and_a_merge() -> Vec<Exchange> {
    let (world, hub) = one_card();
    let edits = ["echo ';' > a.txt", "echo clean > a.txt", "echo more > b.txt"];
    world.builder("US-001").plays(edits.map(build));
    lint(&hub);
    hub.set(|settings| {
        settings.protection = Some(Demands { checks: vec!["lint"], approvals: 1, queue: false });
        settings.token_bypasses_rules = true;
        settings.restricts_branches = true;
        settings.access.insert("writer", "write");
    });
    world.go().exits(1);
    hub.state().review(1, Review::objects("writer", "Say more").inline("writer", "a.txt", "Here"));
    world.go().exits(1);
    hub.state().review(1, Review::approves("writer"));
    world.go().ok();
    hub.state().exchanges.clone()
}

fn a_fine_grained_token_and_a_merge_queue() -> Vec<Exchange> {
    let (world, hub) = one_card();
    hub.ci(|_| vec![Job::passed("test"), Job::passed("audit").from(Source::Status)]);
    hub.set(|settings| {
        settings.ruleset = Some(Demands { checks: vec!["test"], approvals: 0, queue: true });
        settings.token_is_fine_grained = true;
    });
    let run = world.start_loop();
    until("a second look at the queue", || hub.received("GET /issues/1/timeline").len() > 1);
    hub.state().run_queue();
    run.finish().ok();
    hub.state().exchanges.clone()
}

fn every_habit_of_ci() -> Vec<Exchange> {
    let (world, hub) = one_card();
    hub.ci(|_| {
        vec![
            Job::ended("test", "cancelled").of("CI", "push"),
            Job::passed("test"),
            Job::failed("nightly", "").allowed_to_fail(),
            Job::waiting("preview").of("Deploy", "pull_request"),
            Job::passed("scan").from(Source::App),
        ]
    });
    world.go().exits(1).says("approve preview");
    hub.set(|settings| settings.is_out_of_minutes = true);
    hub.ci(|_| vec![Job::passed("test")]);
    world.go().exits(1).says("not started");
    hub.state().exchanges.clone()
}

#[test]
#[ignore = "needs ROLL_TEST_OPENAPI, the path of api.github.com.json from @octokit/openapi"]
fn every_exchange_follows_githubs_description() {
    let mut description = Description::load();
    let mut exchanges = [
        red_ci_an_objection_and_a_merge(),
        a_fine_grained_token_and_a_merge_queue(),
        every_habit_of_ci(),
    ]
    .concat();
    exchanges.retain(|exchange| !exchange.is_for_storage);

    let faults: BTreeSet<String> = exchanges.iter().flat_map(|it| description.faults(it)).collect();

    assert!(faults.is_empty(), "{faults:#?}");
    println!("{} exchanges: {:#?}", exchanges.len(), description.operations);
    assert!(description.operations.len() >= 20, "{:#?}", description.operations);

    let mut wrong = exchanges.into_iter().find(|it| it.is("PUT /pulls/1/merge")).unwrap();
    (wrong.body["merge_method"], wrong.reply["merged"]) = (json!("smash"), json!("yes"));
    assert_eq!(description.faults(&wrong).len(), 2, "the check itself can fail");
}
