//! `forge: git`, and any number of clones working on one backlog through one bare remote.

use serde_json::json;

use crate::support::world::column;
use crate::support::{
    Repo, Running, World, accept, build, meet, reject, until, wait_for, write_script,
};

fn with_remote(cards: usize) -> (World, Repo) {
    let world = World::new();
    (1..=cards).for_each(|n| world.card(&format!("US-{n:03}")).add());
    let origin = world.origin();
    world.configure(json!({"forge": "git"}));
    (world, origin)
}

/// Another machine's clone, with a copy of `.roll/` as it is now.
struct Clone<'a>(&'a World, Repo);

impl<'a> Clone<'a> {
    fn of(world: &'a World, name: &str) -> Self {
        let path = world.top.join(name);
        world.repo.git([
            "clone",
            "-q",
            world.top.join("origin.git").to_str().unwrap(),
            path.to_str().unwrap(),
        ]);
        let copied = std::process::Command::new("cp")
            .arg("-R")
            .arg(world.repo.path.join(".roll"))
            .arg(&path)
            .status();
        assert!(copied.unwrap().success());
        Self(world, Repo { path })
    }

    fn start<'s>(&self, args: impl IntoIterator<Item = &'s str>) -> Running {
        let mut command = self.0.command(args);
        command.current_dir(&self.1.path);
        Running::start(command)
    }

    fn go(&self) -> Running {
        self.start(["loop", "go", "--foreground"])
    }

    fn plan(&self) -> serde_json::Value {
        self.start(["loop", "plan", "--json"]).finish().json()["cards"].take()
    }
}

#[test]
fn the_tested_commit_and_its_evidence_are_pushed_and_the_owners_branches_are_left_alone() {
    let (world, origin) = with_remote(1);
    let unpushed = world.repo.commit("Not pushed", &[("mine.txt", "x\n")]);

    world.go().ok().says("1 unpushed commit");

    assert_eq!(origin.merged("main"), ["US-001"]);
    assert_eq!(origin.show("main", "mine.txt"), None);
    assert_eq!(origin.refs("refs/"), ["refs/heads/main", "refs/roll/evidence/US-001"]);
    assert_eq!((world.repo.tip("main"), world.states()), (unpushed, vec!["done".to_owned()]));
}

#[test]
fn a_push_that_loses_a_race_is_gated_again_and_never_forced() {
    let (world, origin) = with_remote(1);
    let theirs = origin.push("theirs", "Someone else's", &[("theirs.txt", "x\n")]);
    // The evidence is pushed just before the base, which is the last moment to get in between.
    let hook = format!(
        "grep -q evidence && [ ! -e raced ] && touch raced && git update-ref refs/heads/main {theirs}"
    );
    write_script(&origin.path.join("hooks/post-receive"), &hook);

    world.go().ok().says("moved onto the new base");

    assert_eq!(origin.tip("main~"), theirs);
    assert_eq!((world.builder("US-001").calls(), world.reviewer("US-001").calls()), (1, 1));
}

#[test]
fn three_clones_deliver_thirty_cards_each_built_once() {
    let (world, origin) = with_remote(30);
    // A clone has one card in hand at a time, so the first three reviews are one from each.
    world.reviewer("any").plays([accept().runs(&meet("reviewing", 3))]);
    let clones = ["one", "two", "three"].map(|name| Clone::of(&world, name));

    clones.each_ref().map(Clone::go).into_iter().for_each(|running| drop(running.finish().ok()));

    let mut merged = origin.merged("main");
    merged.sort();
    assert_eq!(merged, (1..=30).map(|n| format!("US-{n:03}")).collect::<Vec<_>>());
    assert!(merged.iter().all(|card| world.builder(card).calls() == 1));
}

#[test]
fn a_killed_clones_card_is_taken_over_when_its_lease_ends() {
    let (world, origin) = with_remote(2);
    world.builder("US-001").plays([build(&wait_for("never")), build("echo x > a.txt")]);
    let other = Clone::of(&world, "other");
    world.configure(json!({"limits": {"lease": "2s"}}));
    let doomed = Clone::of(&world, "doomed");
    let mut running = doomed.go();
    until("the build to start", || world.builder("US-001").calls() == 1);

    running.kill();
    until("the lease to end", || column(&other.plan(), "id") == ["US-001", "US-002"]);
    other.go().finish().ok();
    assert_eq!(origin.merged("main"), ["US-001", "US-002"]);

    doomed.go().finish().ok().says("has delivered it meanwhile");
    assert_eq!((origin.merged("main").len(), world.builder("US-001").calls()), (2, 2));
}

#[test]
fn a_card_that_another_clone_holds_is_left_to_it() {
    let (world, origin) = with_remote(2);
    world.builder("US-001").plays([build(&format!("{}; echo x > a.txt", wait_for("go-on")))]);
    let (first, second) = (Clone::of(&world, "first"), Clone::of(&world, "second"));
    let running = first.go();
    until("the build to start", || world.builder("US-001").calls() == 1);

    assert_eq!(column(&second.plan(), "id"), ["US-002"]);
    second.go().finish().ok().says("another clone has it");
    world.leave_note("go-on");

    running.finish().ok();
    assert_eq!(origin.merged("main"), ["US-002", "US-001"]);
}

#[test]
fn a_fresh_clone_does_not_start_counting_attempts_and_spend_again() {
    let (world, origin) = with_remote(1);
    world.builder("any").plays([build("echo x > a.txt").with("cost_usd", 1.5)]);
    world.reviewer("any").plays([reject("No")]);
    let clones = ["one", "two", "three"].map(|name| Clone::of(&world, name));

    clones[0].start(["loop", "go", "--foreground", "--max-cycles", "2"]).finish().exits(1);
    assert_eq!(
        clones[1].plan(),
        json!([{"id": "US-001", "title": "Add a file", "attempts": 2, "spend_usd": 3.0}])
    );
    clones[1].go().finish().exits(1).says("3 attempts failed");
    clones[2].go().finish().ok().says("blocked");
    assert_eq!(world.builder("US-001").calls(), 3);

    world.reviewer("any").plays([accept()]);
    clones[2].start(["loop", "pardon-skip-list"]).finish().ok();
    clones[2].go().finish().ok();
    assert_eq!(origin.merged("main"), ["US-001"]);
}
