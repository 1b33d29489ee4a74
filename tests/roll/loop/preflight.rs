//! What would stop a card is said before an agent is paid: exit 2, the cause, and what to do next.

use std::fs;

use serde_json::json;

use crate::support::world::BACKLOG;
use crate::support::{Output, Repo, World};

#[track_caller]
fn assert_refused(world: &World, output: Output, words: &[&str]) {
    let output = output.exits(2);
    for word in words {
        assert!(output.stderr.contains(word), "`{word}` is missing: {}", output.stderr);
    }
    assert_eq!(output.stdout, "");
    assert_eq!(world.builder("US-001").calls(), 0);
}

#[test]
fn outside_a_repository_the_next_command_is_git_init() {
    let world = World::empty();
    assert_refused(&world, world.go(), &["repository", "git init"]);
    assert_eq!(fs::read_dir(&world.repo.path).unwrap().count(), 0);
}

#[test]
fn a_repository_with_no_commit_is_told_to_make_one() {
    let world = World::with_card("US-001");
    fs::remove_dir_all(world.repo.path.join(".git")).unwrap();
    Repo::init(&world.repo.path, "main");
    assert_refused(&world, world.go(), &["git commit"]);
}

#[test]
fn a_missing_backlog_is_named() {
    let world = World::new();
    fs::remove_file(world.repo.path.join(BACKLOG)).unwrap();
    assert_refused(&world, world.go(), &["backlog", "roll "]);
}

#[test]
fn nothing_is_built_without_a_test_command() {
    let world = World::with_card("US-001");
    world.configure(json!({"test": null}));
    assert_refused(&world, world.go(), &["test", "policy.yaml"]);
}

#[test]
fn with_no_agent_installed_some_are_suggested() {
    let world = World::with_card("US-001");
    fs::remove_file(world.repo.path.join(".roll/agents.yaml")).unwrap();
    assert_refused(&world, world.go(), &["agent", "claude"]);
}

#[test]
fn an_agent_whose_program_is_missing_is_named() {
    let world = World::with_card("US-001");
    world.cast(json!(["no-such-agent"]));
    assert_refused(&world, world.go(), &["no-such-agent"]);
}

#[test]
fn a_wrong_setting_is_named_with_its_line() {
    let world = World::with_card("US-001");
    world.configure(json!({"jobs": "many"}));
    assert_refused(&world, world.go(), &["policy.yaml:3", "jobs"]);
}

#[test]
fn an_unknown_card_is_named_by_every_command_that_takes_one() {
    let world = World::with_card("US-001");
    assert_refused(&world, world.go_with(["--cards", "US-404"]), &["US-404"]);
    assert_refused(&world, world.roll(["backlog", "show", "US-404"]), &["US-404"]);
    assert_refused(&world, world.roll(["attest", "US-404"]), &["US-404"]);
}

#[test]
fn an_origin_on_no_known_forge_asks_for_a_choice() {
    let world = World::with_card("US-001");
    world.origin();
    assert_refused(&world, world.go(), &["forge", "local", "gitea"]);
    assert_eq!(world.states(), ["todo"]);
}

#[test]
fn a_missing_or_refused_token_names_its_variable() {
    let world = World::with_card("US-001");
    let _hub = world.github();
    for token in ["", "an-expired-token", "two\nlines"] {
        world.set_env("GH_TOKEN", token);
        assert_refused(&world, world.go(), &["GH_TOKEN"]);
    }
}

#[test]
fn a_token_that_cannot_push_or_a_forbidden_merge_method_is_found_first() {
    let world = World::with_card("US-001");
    let hub = world.github();
    hub.set(|settings| settings.forbidden_methods = vec!["squash", "merge"]);
    assert_refused(&world, world.go(), &["merge: squash", "rebase or manual"]);
    hub.set(|settings| settings.token_is_read_only = true);
    assert_refused(&world, world.go(), &["write access"]);
}

#[test]
fn a_folder_that_would_open_the_checkout_is_not_written_to_the_policy() {
    let world = World::new();
    let before = world.repo.read(".roll/policy.yaml");
    world.roll(["config", "sandbox.write", "."]).exits(2).says("would open the checkout");
    assert_eq!(world.repo.read(".roll/policy.yaml"), before);
}

#[test]
fn a_base_that_only_the_remote_has_comes_with_the_command_that_makes_it() {
    let world = World::with_card("US-001");
    world.origin();
    world.repo.git(["push", "-q", "origin", "main:develop"]);
    world.configure(json!({"forge": "local", "base": "develop"}));
    world.go().exits(2).says("git branch develop origin/develop");
}
