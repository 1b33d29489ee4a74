//! On GitHub a card lands through one pull request, whose exact head was seen green.

mod addresses;
mod ci;
mod openapi;
mod outages;
mod proxy;

use serde_json::json;

use crate::support::github::{Demands, GitHub, Job, Review, Source, TOKEN};
use crate::support::{World, build, until};

pub fn one_card() -> (World, GitHub) {
    let world = World::with_card("US-001");
    let hub = world.github();
    (world, hub)
}

/// Red until `a.txt` says `clean`.
pub fn lint(hub: &GitHub) {
    hub.ci(|commit| match commit.file("a.txt").as_deref() {
        Some("clean") => vec![Job::passed("lint")],
        _ => vec![Job::failed("lint", "a.txt:1: stray semicolon")],
    });
}

#[test]
fn a_pull_request_is_a_short_review_page_and_merges_after_green_ci() {
    let (world, hub) = one_card();
    world.card("US-002").after("US-001").add();
    world.builder("US-002").plays([build("cp US-001.txt copy.txt")]);
    let owners_branch = world.repo.tip("main");

    world.go().ok();

    assert_eq!(hub.merged(), ["US-001", "US-002"]);
    assert_eq!(world.states(), ["done", "done"]);
    for (pull, merge) in hub.pulls().iter().zip(hub.received("PUT /pulls/*/merge")) {
        assert_eq!(merge.body["sha"], pull.head);
        assert_eq!(pull.jobs_at_merge[0].conclusion, Some("success"));
    }
    let evidence = format!("Roll-Evidence: US-001 {}", hub.repo.tip("refs/roll/evidence/US-001"));
    let body = &hub.pulls()[0].body;
    for words in ["the file exists", "proven", "accept", "cost", &evidence.to_lowercase()] {
        assert!(body.to_lowercase().contains(words), "`{words}` is missing: {body}");
    }
    assert_eq!(world.repo.tip("main"), owners_branch);
    assert_eq!(hub.repo.refs("refs/heads/"), ["refs/heads/main"]);
}

#[test]
fn each_merge_method_lands_a_card_that_git_shows_done() {
    for (method, parents) in [("squash", 1), ("merge", 2), ("rebase", 1)] {
        let (world, hub) = one_card();
        world.configure(json!({"github": {"merge": method}}));

        world.go().ok();

        assert_eq!(hub.received("PUT /pulls/1/merge")[0].body["merge_method"], method);
        assert_eq!(hub.repo.git(["log", "-1", "--format=%P"]).split(' ').count(), parents);
        assert_eq!(hub.merged(), ["US-001"]);
        assert_eq!(world.states(), ["done"]);
    }
}

#[test]
fn the_pull_request_of_a_synced_issue_closes_it() {
    let world = World::with_card("FIX-GH-13");
    let hub = world.github();

    world.go().ok();

    assert!(hub.pulls()[0].body.contains("Closes #13"), "{}", hub.pulls()[0].body);
}

#[test]
fn red_ci_goes_back_to_the_builder_with_its_log_in_the_same_pull_request() {
    let (world, hub) = one_card();
    world.builder("US-001").plays([build("echo ';' > a.txt"), build("echo clean > a.txt")]);
    lint(&hub);

    world.go().ok();

    assert!(world.builder("US-001").prompts()[1].contains("a.txt:1: stray semicolon"));
    assert_eq!(hub.pulls().len(), 1);
    assert_eq!(hub.landed("a.txt").unwrap(), "clean");
}

#[test]
fn a_second_attempt_takes_over_the_first_ones_pull_request() {
    let (world, hub) = one_card();
    world.configure(json!({"limits": {"revisions": 0}}));
    world.builder("US-001").plays([build("echo ';' > a.txt"), build("echo clean > a.txt")]);
    lint(&hub);

    world.go().ok();

    assert_eq!(world.cycles("outcome"), ["failed", "merged"]);
    assert_eq!(hub.pulls().len(), 1);
}

#[test]
fn silence_from_ci_is_not_green_unless_the_project_has_none() {
    let (world, hub) = one_card();
    hub.ci(|_| Vec::new());
    world.configure(json!({"limits": {"wait": "1s"}}));

    world.go().exits(1).says("ci: none");
    assert_eq!(world.states(), ["waiting"]);

    world.configure(json!({"github": {"ci": "none"}, "limits": null}));
    world.go().ok();
    assert_eq!(hub.merged(), ["US-001"]);
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn a_required_check_is_waited_for_even_by_an_administrator() {
    let (world, hub) = one_card();
    hub.set(|settings| {
        settings.ruleset = Some(Demands { checks: vec!["audit"], ..Demands::default() });
        settings.token_bypasses_rules = true;
    });
    hub.ci(|commit| {
        let audit = (commit.polls > 3).then(|| Job::passed("audit").from(Source::Status));
        [Job::passed("test")].into_iter().chain(audit).collect()
    });

    world.go().ok();

    assert_eq!(hub.pulls()[0].jobs_at_merge.len(), 2);
}

#[test]
fn a_run_that_a_person_must_approve_is_reported_and_not_waited_for() {
    let (world, hub) = one_card();
    hub.ci(|_| vec![Job::ended("test", "action_required")]);

    world.go().exits(1).says("approve");

    assert_eq!(world.states(), ["waiting"]);
}

#[test]
fn a_writers_objection_is_answered_and_nobody_elses_words_reach_a_prompt() {
    let (world, hub) = one_card();
    world.builder("US-001").plays([build("echo draft > a.txt"), build("echo final > a.txt")]);
    hub.set(|settings| settings.access.extend([("writer", "write"), ("reader", "read")]));
    hub.before("GET /actions/runs", |hub| {
        let objection = Review::objects("writer", "Handle the empty list")
            .inline("writer", "a.txt", "Name this better")
            .inline("stranger", "a.txt", "UNTRUSTED reply");
        hub.review(1, objection);
        hub.review(1, Review::objects("reader", "UNTRUSTED member"));
        hub.review(1, Review::objects("stranger", "UNTRUSTED review"));
        hub.pull(1).comments.push(("stranger".to_owned(), "UNTRUSTED comment".to_owned()));
    });

    world.go().exits(1).says("writer");

    let prompts = [world.builder("US-001").prompts(), world.reviewer("US-001").prompts()].concat();
    assert!(
        prompts[1].contains("Handle the empty list") && prompts[1].contains("Name this better")
    );
    assert!(!prompts.concat().contains("UNTRUSTED"));
    assert_eq!(hub.repo.show("roll/US-001", "a.txt").unwrap(), "final");
    assert_eq!(hub.received("POST /issues/1/comments").len(), 1);

    hub.state().review(1, Review::approves("writer"));
    world.go().ok();
    assert_eq!((hub.pulls().len(), world.builder("US-001").calls()), (1, 2));
    assert_eq!(hub.landed("a.txt").unwrap(), "final");
}

#[test]
fn a_card_waits_for_required_approvals_and_then_lands_with_no_new_agent_call() {
    let (world, hub) = one_card();
    hub.set(|settings| {
        settings.protection = Some(Demands { approvals: 1, ..Demands::default() });
        settings.access.insert("writer", "write");
    });

    world.go().exits(1).says("approv");
    assert_eq!(world.states(), ["waiting"]);

    hub.state().review(1, Review::approves("writer"));
    world.go().ok();
    assert_eq!(hub.merged(), ["US-001"]);
    assert_eq!((world.builder("US-001").calls(), world.reviewer("US-001").calls()), (1, 1));
}

#[test]
fn a_merge_by_hand_is_done_even_with_no_trailer() {
    let (world, hub) = one_card();
    world.configure(json!({"github": {"merge": "manual"}}));

    world.go().exits(1).says(&format!("{}/acme/shop/pull/1", hub.url));
    assert_eq!(world.states(), ["waiting"]);
    assert!(hub.received("PUT /pulls/1/merge").is_empty());

    hub.state().merge(1, "squash", "Reworded by hand").unwrap();
    world.go().ok();
    assert_eq!(world.states(), ["done"]);
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn a_queued_card_keeps_its_place_and_is_done_only_when_the_queue_has_landed_it() {
    let (world, hub) = one_card();
    hub.set(|settings| settings.ruleset = Some(Demands { queue: true, ..Demands::default() }));

    let run = world.start_loop();
    until("a second look at the queue", || hub.received("GET /issues/1/timeline").len() > 1);
    hub.repo.push("main", "What was ahead in the queue", &[("theirs.txt", "x\n")]);
    let looks = hub.received("GET /issues/1/timeline").len();
    until("two more looks", || hub.received("GET /issues/1/timeline").len() > looks + 1);
    assert_ne!(world.states(), ["done"]);
    hub.state().run_queue();
    run.finish().ok();

    assert_eq!(world.states(), ["done"]);
    assert_eq!(hub.received("PUT /pulls/1/merge-async").len(), 1);
}

#[test]
fn a_base_that_moves_during_ci_is_merged_in_and_tested_before_the_card_lands() {
    let (world, hub) = one_card();
    world.builder("US-001").plays([build("echo x > left.flag"), build("mv left.flag a.txt")]);
    hub.before("GET /actions/runs", |hub| {
        hub.repo.push("main", "A teammate's change", &[("right.flag", "x\n")]);
    });

    world.go().ok();

    assert!(world.builder("US-001").prompts()[1].contains("left and right clash"));
    assert_eq!((hub.landed("left.flag"), hub.landed("right.flag").is_some()), (None, true));
    assert_eq!(hub.pulls().len(), 1);
}

#[test]
fn a_conflict_that_keeps_required_checks_from_running_goes_back_to_the_builder() {
    let (world, hub) = one_card();
    hub.set(|it| it.protection = Some(Demands { checks: vec!["lint"], ..Demands::default() }));
    world.builder("US-001").plays([build("echo ours > a.txt"), build("echo both > a.txt")]);
    hub.ci(|commit| {
        Vec::from_iter(commit.file("a.txt").filter(|it| it == "both").map(|_| Job::passed("lint")))
    });
    hub.before("GET /actions/runs", |hub| {
        hub.repo.push("main", "A teammate's change", &[("a.txt", "theirs\n")]);
    });

    world.go().ok();

    assert!(world.builder("US-001").prompts()[1].contains("conflict"));
    assert_eq!(hub.landed("a.txt").unwrap(), "both");
}

#[test]
fn a_merge_by_hand_in_the_middle_of_a_look_is_not_taken_for_a_moved_base() {
    for jobs in [vec![Job::passed("test")], Vec::new()] {
        let (world, hub) = one_card();
        hub.ci(move |_| jobs.clone());
        hub.before("GET /pulls/1/reviews", |hub| drop(hub.merge(1, "squash", "No trailer")));

        world.go().ok();

        assert_eq!(world.cycles("outcome"), ["merged"]);
        assert_eq!(world.states(), ["done"]);
    }
}

#[test]
fn cards_that_wait_for_ci_side_by_side_each_land_the_tree_that_ci_saw() {
    let (world, hub) = one_card();
    ["US-002", "US-003"].iter().for_each(|card| world.card(card).add());

    world.go_with(["--jobs", "3"]).ok();

    assert_eq!(hub.merged().len(), 3);
    for pull in hub.pulls() {
        let tree = |commit: &str| hub.repo.tip(&format!("{commit}^{{tree}}"));
        assert_eq!(tree(&pull.merge_commit.unwrap()), tree(&pull.head));
        assert_eq!(pull.jobs_at_merge[0].conclusion, Some("success"));
    }
}

#[test]
fn a_tree_that_landed_untested_is_gated_at_once_and_pauses_the_loop_when_red() {
    let (world, hub) = one_card();
    world.card("US-002").after("US-001").add();
    world.builder("US-001").plays([build("echo x > left.flag")]);
    hub.before("PUT /pulls/1/merge", |hub| {
        hub.repo.push("main", "A teammate's change", &[("right.flag", "x\n")]);
    });

    world.go().exits(1);

    assert_eq!(hub.merged(), ["US-001"]);
    assert_eq!(world.json(["status"])["loop"], "paused");
    assert_eq!(world.builder("US-002").calls(), 0);
}

#[test]
fn a_head_that_someone_else_pushed_to_is_neither_merged_nor_overwritten() {
    for request in ["GET /actions/runs", "PUT /pulls/1/merge"] {
        let (world, hub) = one_card();
        hub.before(request, |hub| {
            hub.repo.push("roll/US-001", "A teammate's touch", &[("BROKEN", "untested\n")]);
        });

        world.go().exits(1).says("someone else");
        world.go().exits(1);

        assert!(hub.merged().is_empty());
        assert_eq!(hub.repo.show("roll/US-001", "BROKEN").unwrap(), "untested");
        assert_eq!(world.builder("US-001").calls(), 1);
    }
}

#[test]
fn a_push_by_someone_else_survives_a_revision_that_was_under_way() {
    let (world, hub) = one_card();
    world.builder("US-001").plays([build("echo ';' > a.txt"), build("echo clean > a.txt")]);
    lint(&hub);
    hub.before("GET /actions/jobs/*/logs", |hub| {
        hub.repo.push("roll/US-001", "A teammate's touch", &[("theirs.txt", "theirs\n")]);
    });

    world.go().exits(1).says("someone else");

    assert_eq!(hub.repo.show("roll/US-001", "theirs.txt").unwrap(), "theirs");
    assert!(hub.merged().is_empty());
}

#[test]
fn a_pull_request_that_a_person_closed_is_not_opened_again() {
    let (world, hub) = one_card();
    hub.before("GET /actions/runs", |hub| hub.pull(1).is_closed = true);

    world.go().exits(1).says("closed");
    world.go().ok();

    assert_eq!(world.states(), ["blocked"]);
    assert_eq!((hub.pulls().len(), world.builder("US-001").calls()), (1, 1));
}

#[test]
fn the_token_reaches_no_child_no_output_and_no_page() {
    let (world, hub) = one_card();
    world.configure(json!({"test": "env; sh test.sh"}));
    world.builder("US-001").plays([build("env > a.txt"), build("echo clean > a.txt")]);
    hub.ci(|commit| match commit.file("a.txt").unwrap() {
        text if text == "clean" => vec![Job::passed("lint")],
        text if text.contains(TOKEN) => panic!("the builder had the token"),
        _ => vec![Job::failed("lint", &format!("curl -H 'Authorization: {TOKEN}'"))],
    });

    let output = world.go().ok();

    let prompts = world.builder("US-001").prompts().concat();
    for shown in [output.text(), world.page("US-001"), hub.pulls()[0].body.clone(), prompts] {
        assert!(!shown.contains(TOKEN), "{shown}");
    }
}
