//! Each job of a workflow starts from a fresh clone. What one job finished, the next goes on with.

use serde_json::json;

use super::github::{lint, one_card};
use crate::support::github::{GitHub, Job, Review};
use crate::support::world::column;
use crate::support::{Repo, World, build};

const WAITING: &str = "refs/roll/waiting/US-001";

/// Replaces the checkout, its ledger and its slots, and returns the cards that the job would take.
fn next_job(world: &World, origin: &Repo) -> Vec<String> {
    let script = r#"mv .roll ../kept; find . -mindepth 1 -delete; rm -rf "$HOME/.roll""#;
    world
        .sh(&format!("{script}; git clone -q '{}' .; mv ../kept .roll", origin.path.display()))
        .ok();
    column(&world.json(["loop", "plan"])["cards"], "id")
}

fn calls(world: &World) -> (usize, usize) {
    (world.builder("US-001").calls(), world.reviewer("US-001").calls())
}

fn leave_waiting_for_ci(world: &World, hub: &GitHub) {
    hub.ci(|_| vec![Job::running("test")]);
    world.go_with(["--wait", "0s"]).exits(1).says("CI has not finished");
}

#[test]
fn a_pull_request_that_waited_for_ci_lands_as_it_is() {
    let (world, hub) = one_card();
    leave_waiting_for_ci(&world, &hub);
    let head = hub.pulls()[0].head.clone();
    assert_eq!(next_job(&world, &hub.repo), ["US-001"]);
    leave_waiting_for_ci(&world, &hub);
    hub.ci(|_| vec![Job::passed("test")]);

    assert_eq!(next_job(&world, &hub.repo), ["US-001"]);
    world.go().ok().says("taken over from another clone");

    assert_eq!((hub.merged(), &hub.pulls()[0].head), (vec!["US-001".to_owned()], &head));
    assert_eq!(calls(&world), (1, 1));
    assert_eq!(hub.repo.refs("refs/roll/"), ["refs/roll/evidence/US-001"]);
    assert_eq!(world.json(["status"])["unpriced_calls"], 0, "nothing was paid here");
}

#[test]
fn on_a_base_that_has_moved_it_is_gated_again_with_the_builders_checks() {
    let (world, hub) = one_card();
    leave_waiting_for_ci(&world, &hub);
    let proofs = world.proofs("US-001");
    hub.repo.push("main", "A teammate's change", &[("theirs.txt", "x\n")]);
    hub.ci(|_| vec![Job::passed("test")]);

    next_job(&world, &hub.repo);
    world.go().ok().says("moved onto the new base");

    assert_eq!((calls(&world), world.proofs("US-001")), ((1, 1), proofs));
}

#[test]
fn red_ci_goes_to_a_builder_on_top_of_the_earlier_work_and_an_answered_review_does_not() {
    let (world, hub) = one_card();
    let edits = ["echo 1 > b.txt", "echo ';' > a.txt", "echo clean > a.txt"];
    world.builder("US-001").plays(edits.map(build));
    hub.set(|settings| settings.access.extend([("writer", "write")]));
    hub.before("GET /actions/runs", |hub| hub.review(1, Review::objects("writer", "Add a.txt")));
    leave_waiting_for_ci(&world, &hub);
    lint(&hub);

    next_job(&world, &hub.repo);
    world.go().exits(1).says("has answered writer's review");

    assert!(world.builder("US-001").prompts()[2].contains("stray semicolon"));
    assert_eq!(calls(&world).0, 3);
    assert_eq!(hub.repo.show("roll/US-001", "b.txt").unwrap(), "1");
}

#[test]
fn work_that_failed_is_not_handed_over() {
    let (world, hub) = one_card();
    world.configure(json!({"limits": {"revisions": 0}}));
    world.builder("US-001").plays([build("echo ';' > a.txt"), build("echo clean > a.txt")]);
    lint(&hub);
    world.go_once().exits(1);

    next_job(&world, &hub.repo);
    world.go_once().ok();

    assert_eq!(hub.landed("a.txt").unwrap(), "clean");
}

#[test]
fn work_that_waits_for_approval_is_on_no_branch_and_is_approved_from_any_clone() {
    let (world, hub) = one_card();
    world.builder("US-001").plays([build("mkdir .github; echo x > .github/CODEOWNERS")]);
    world.go().exits(1).says("roll loop approve US-001");
    assert_eq!(hub.repo.refs("refs/heads/"), ["refs/heads/main"]);
    assert_eq!(hub.repo.show(WAITING, ".github/CODEOWNERS").unwrap(), "x");

    assert!(next_job(&world, &hub.repo).is_empty());
    world.go().ok().says(WAITING);
    assert_eq!(world.states(), ["waiting"]);
    next_job(&world, &hub.repo);
    world.roll(["loop", "approve", "US-001"]).ok().says("in any clone");

    assert_eq!(next_job(&world, &hub.repo), ["US-001"]);
    leave_waiting_for_ci(&world, &hub);
    hub.ci(|_| vec![Job::passed("test")]);
    next_job(&world, &hub.repo);
    world.go().ok();

    assert_eq!((hub.merged(), calls(&world)), (vec!["US-001".to_owned()], (1, 1)));
    assert_eq!(hub.repo.refs("refs/roll/"), ["refs/roll/evidence/US-001"]);
}

#[test]
fn work_that_waits_for_approval_can_be_cancelled_from_any_clone() {
    let world = World::new();
    world.card("US-001").tag("manual-merge").add();
    let origin = world.origin();
    world.configure(json!({"forge": "git"}));
    world.go().exits(1);

    next_job(&world, &origin);
    world.roll(["loop", "cancel", "US-001"]).ok().says("builds it anew");
    world.roll(["loop", "approve", "US-001"]).exits(2);
    world.go().exits(1).says("manual-merge");

    assert_eq!(calls(&world).0, 2);
}
