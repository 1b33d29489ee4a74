//! What counts as green on a pull request, whose fault red is, and what is known beforehand.

use serde_json::json;

use super::one_card;
use crate::support::github::{GitHub, Job, Source};
use crate::support::{World, build};

fn scanner() -> Job {
    Job::passed("Secret scan").from(Source::App)
}

/// The scanner answers at once, and `job` only at the eighth look.
fn late(hub: &GitHub, job: Job) {
    hub.ci(move |commit| {
        [scanner()].into_iter().chain((commit.polls > 7).then(|| job.clone())).collect()
    });
}

fn add_workflow(hub: &GitHub, name: &str, on: &str) {
    let (path, text) = (format!(".github/workflows/{name}.yml"), format!("on: {on}\njobs: {{}}\n"));
    hub.repo.push("main", "Add a workflow", &[(&path, &text)]);
}

fn one_try(world: &World) {
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
}

#[test]
fn a_workflow_that_the_tree_starts_is_awaited_and_one_that_it_does_not_start_is_not() {
    let (world, hub) = one_card();
    add_workflow(&hub, "ci", "pull_request");
    add_workflow(&hub, "docs", "{pull_request: {paths: ['docs/**']}}");
    late(&hub, Job::passed("test"));

    world.go().ok();

    assert_eq!(hub.pulls()[0].jobs_at_merge.len(), 2);
}

#[test]
fn a_check_that_the_last_pull_request_had_is_awaited() {
    let (world, hub) = one_card();
    one_try(&world);
    hub.ci(|_| vec![scanner(), Job::passed("circle").from(Source::Status)]);
    world.go().ok();
    world.card("US-002").add();
    hub.ci(|commit| {
        let has_started = commit.file("US-002.txt").is_none() || commit.polls > 7;
        let circle = has_started.then(|| Job::failed("circle", "no").from(Source::Status));
        [scanner()].into_iter().chain(circle).collect()
    });

    world.go().exits(1).says("CI is red: circle");

    assert_eq!(hub.merged(), ["US-001"]);
}

#[test]
fn a_check_that_failed_is_awaited_on_the_revision_too() {
    let (world, hub) = one_card();
    world.builder("US-001").plays([build("echo 1 > a.txt"), build("echo 2 > a.txt")]);
    hub.ci(|commit| {
        let circle = match commit.file("a.txt").unwrap().as_str() {
            "1" => Some(Job::failed("circle", "no")),
            _ => (commit.polls > 7).then(|| Job::passed("circle")),
        };
        [scanner()].into_iter().chain(circle.map(|job| job.from(Source::Status))).collect()
    });

    world.go().ok();

    assert_eq!(hub.pulls()[0].jobs_at_merge.len(), 2);
}

#[test]
fn a_filtered_workflow_that_the_last_pull_request_had_is_not_awaited() {
    let (world, hub) = one_card();
    world.card("US-002").after("US-001").add();
    add_workflow(&hub, "docs", "{pull_request: {paths: [US-001.txt]}}");
    hub.ci(|commit| {
        let docs = commit.file("US-002.txt").is_none().then(|| Job::passed("spell"));
        [scanner()].into_iter().chain(docs.map(|job| job.of("Docs", "pull_request"))).collect()
    });

    world.go().ok();
}

#[test]
fn a_check_that_nobody_expected_counts_if_it_comes_within_three_looks() {
    let (world, hub) = one_card();
    one_try(&world);
    hub.ci(|commit| {
        [scanner()]
            .into_iter()
            .chain((commit.polls > 2).then(|| Job::failed("test", "no")))
            .collect()
    });

    world.go().exits(1).says("CI is red: test");
}

#[test]
fn an_expected_check_that_never_starts_is_named_and_can_be_ignored() {
    let (world, hub) = one_card();
    add_workflow(&hub, "ci", "pull_request\nname: Nightly");
    hub.ci(|_| vec![scanner()]);
    world.configure(json!({"github": {"poll": "1ms"}}));

    world.go().exits(1).says("has not started (Nightly;").says("ignore_checks");
    assert_eq!(world.states(), ["waiting"]);

    world.configure(json!({"github": {"ignore_checks": ["Nightly"]}}));
    world.go().ok();
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn a_check_that_is_red_on_the_base_pauses_the_loop_and_costs_no_card_anything() {
    let (world, hub) = one_card();
    let red = || vec![Job::passed("test"), Job::failed("audit", "a new advisory")];
    hub.ci(move |_| red());
    // The newest commit started no CI.
    hub.repo.push("main", "Reword", &[("notes.md", "x\n")]);
    hub.base_ci(move |commit| if commit.file("notes.md").is_some() { Vec::new() } else { red() });
    add_workflow(&hub, "ci", "pull_request");

    world.go().exits(1).says("red on the base too: audit");

    assert_eq!(world.cycles("cause"), ["env"; 3]);
    assert_eq!(world.states(), ["todo"]);
    assert!(!hub.pulls()[0].is_closed);

    world.configure(json!({"github": {"ignore_checks": ["audit"]}}));
    world.roll(["loop", "resume"]).ok();
    world.go().ok();
    assert_eq!(hub.pulls().len(), 1);
    assert_eq!((world.builder("US-001").calls(), world.reviewer("US-001").calls()), (1, 1));
}

#[test]
fn minutes_that_have_run_out_since_the_base_was_green_are_no_fault_of_the_card() {
    let (world, hub) = one_card();
    hub.set(|settings| settings.is_out_of_minutes = true);

    world.go_once().exits(1).says("spending limit");

    assert_eq!(world.cycles("cause"), ["env"]);
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn a_run_that_waits_for_an_environments_reviewer_says_so_at_once() {
    let (world, hub) = one_card();
    hub.ci(|_| vec![Job::running("test"), Job::waiting("preview")]);

    world.go().exits(1).says("a person has to approve preview");

    assert_eq!(world.states(), ["waiting"]);
}

#[test]
fn no_wait_lasts_past_the_time_that_the_run_was_given() {
    let (world, hub) = one_card();
    hub.ci(|_| vec![Job::running("test")]);

    world.go_with(["--wait", "0s"]).exits(1).says("CI has not finished (test)");
}

#[test]
fn what_would_stop_every_pull_request_is_said_before_an_agent_is_paid() {
    type Arrange = fn(&GitHub);
    let cases: [(Arrange, &str); 4] = [
        (|hub| hub.set(|it| it.token_cannot_read_ci = true), "read access to Actions"),
        (|hub| add_workflow(hub, "ci", "{push: {branches: [main]}}"), "ci: none"),
        (|hub| drop(hub.repo.git(["branch", "roll", "main"])), "beside the branch roll"),
        (|hub| hub.set(|it| it.restricts_branches = true), "a ruleset restricts"),
    ];
    for (arrange, words) in cases {
        let (world, hub) = one_card();
        arrange(&hub);

        world.go().exits(2).says(words);
        world.roll(["doctor"]).exits(1).says(words);

        assert_eq!(world.builder("US-001").calls(), 0);
    }
}
