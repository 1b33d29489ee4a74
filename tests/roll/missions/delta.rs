//! Host-guided delivery: the test plays the owner's own agent.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::hooks::{denial, write};
use crate::support::{Output, Running, World};

const CARD: &str = "US-001";

fn status(world: &World) -> Value {
    world.json(["delta", "status", "--story", CARD])
}

fn prepare<'a>(world: &World, flags: impl IntoIterator<Item = &'a str>) -> PathBuf {
    let prepared = world.roll(["delta", "prepare", CARD, "--json"].into_iter().chain(flags)).ok();
    prepared.json()["slot"].as_str().unwrap().into()
}

fn validate(world: &World, stage: &str) -> Output {
    world.roll(["delta", "validate", "--delegation", CARD, "--stage", stage])
}

fn hand_in(world: &World, stage: &str, said: Value) -> Output {
    let key = if stage == "peer" { "peer_hand_back" } else { "hand_back" };
    fs::write(status(world)[key].as_str().unwrap(), said.to_string()).unwrap();
    validate(world, stage)
}

fn conclude(world: &World, disposition: &str) -> Output {
    world.roll(["delta", "conclude", "--delegation", CARD, "--delivery-disposition", disposition])
}

fn built(check: &str) -> Value {
    json!({"outcome": "done", "summary": "Built", "checks": [{"ac": "AC1", "run": check}]})
}

fn verdict(verdict: &str) -> Value {
    json!({"verdict": verdict, "score": 7, "findings": [{"text": "Mind the greeting"}]})
}

fn put(slot: &Path, name: &str, text: &str) {
    fs::write(slot.join(name), text).unwrap();
}

#[test]
fn a_host_builds_beside_the_loop_and_the_loop_lands_it_with_no_agent() {
    let world = World::with_card(CARD);
    world.card("US-002").add();
    let slot = prepare(&world, []);
    assert_eq!(prepare(&world, []), slot, "preparing again changes nothing");
    assert!(status(&world)["prompt"].as_str().unwrap().contains("# Build US-001"));
    assert_eq!(denial(&world, write(slot.join("hello"))), "");
    assert_eq!(denial(&world, write("hello")), "ORCH_WRITE_DENIED", "the checkout is not the slot");

    world.roll(["status"]).ok().says("--stage builder");
    validate(&world, "builder").exits(2).says("builder-1.json");
    hand_in(&world, "builder", json!({"outcome": "fine"})).exits(2).says("unknown variant");
    hand_in(&world, "builder", built("test -f hello")).exits(2).says("nothing has changed");
    put(&slot, "hello", "one");
    put(&slot, "BROKEN", "oh dear");
    world.go().ok();
    world.roll(["loop", "gc"]).ok();
    assert_eq!(world.states(), ["waiting", "done"]);

    validate(&world, "builder").exits(1).says("assertion failed: oh dear");
    validate(&world, "evaluator").exits(2).says("not the turn");
    fs::remove_file(slot.join("BROKEN")).unwrap();
    hand_in(&world, "builder", built("test -f hello"))
        .ok()
        .says("AC1 proven")
        .says("# Review US-001");
    assert_eq!(
        denial(&world, write(slot.join("hello"))),
        "ORCH_WRITE_DENIED",
        "a reviewer only reads"
    );
    conclude(&world, "owner_continue").exits(2);

    put(&slot, "hello", "two");
    hand_in(&world, "evaluator", verdict("accept")).exits(2).says("changed since the gate");
    let mut from_the_slot =
        world.command(["delta", "validate", "--delegation", CARD, "--stage", "builder"]);
    from_the_slot.current_dir(&slot);
    Running::start(from_the_slot).finish().ok();
    validate(&world, "evaluator").exits(2).says("no hand-back");
    hand_in(&world, "peer", verdict("reject")).ok();
    hand_in(&world, "evaluator", verdict("accept")).ok().says("handoff_ready");
    assert!(world.json(["next"])["command"].as_str().unwrap().ends_with("owner_continue"));
    assert_eq!(world.json(["mission", "run", "list"])["runs"], json!([]), "it is no mission");

    conclude(&world, "owner_hold").ok();
    world.go().ok();
    assert_eq!(world.repo.show("roll/US-001", "hello").unwrap(), "two");
    conclude(&world, "owner_continue").ok().says("roll loop go --cards US-001");
    assert_eq!(world.merged(), ["US-002"]);

    fs::remove_file(world.repo.path.join(".roll/agents.yaml")).unwrap();
    world.go_with(["--cards", CARD]).ok().says("cost ?");
    assert_eq!(world.merged(), ["US-002", CARD]);
    assert_eq!((world.builder(CARD).calls(), world.reviewer(CARD).calls()), (0, 0));
    assert_eq!(world.cycles("cost_usd")[0], "null");
    assert!(world.page(CARD).contains("Roll did not start the reviewer"));
    assert_eq!(status(&world)["status"], "merged");
    let metrics = world.json(["delta", "metrics"]);
    assert_eq!(
        [&metrics["merged"], &metrics["revisions"], &metrics["cost_usd"]],
        [&json!(1), &json!(1), &Value::Null]
    );
}

#[test]
fn work_outlives_a_removed_slot_a_rejection_and_a_new_delegation() {
    let world = World::with_card(CARD);
    let slot = prepare(&world, ["--profile", "designed"]);
    validate(&world, "builder").exits(2).says("--stage designer");
    hand_in(&world, "designer", json!({"approach": "Say it twice"})).ok().says("Say it twice");

    put(&slot, "hello", "one");
    let preflight =
        || world.json(["delta", "preflight", "--delegation", CARD, "--stage", "builder"]);
    assert_eq!(preflight()["gate"]["passed"], false, "no check is named yet");
    fs::write(status(&world)["hand_back"].as_str().unwrap(), built("true").to_string()).unwrap();
    let receipt = preflight()["receipt"].as_str().unwrap().to_owned();
    let with_receipt = || {
        world.roll([
            "delta",
            "validate",
            "--delegation",
            CARD,
            "--stage",
            "builder",
            "--preflight-receipt",
            &receipt,
        ])
    };
    put(&slot, "hello", "two");
    with_receipt().exits(2).says("have changed since");
    fs::remove_dir_all(&slot).unwrap();
    with_receipt().ok();
    assert_eq!(status(&world)["revisions"], 0);

    hand_in(&world, "evaluator", verdict("revise")).exits(1).says("Mind the greeting");
    hand_in(&world, "builder", built("true")).ok();
    hand_in(&world, "evaluator", verdict("reject")).exits(1).says("rejected");
    let kept = || world.repo.show(status(&world)["ref"].as_str().unwrap(), "hello").unwrap();
    assert_eq!(kept(), "one");

    let slot = prepare(&world, ["--profile", "verified"]);
    assert!(!slot.join("hello").exists());
    put(&slot, "hello", "three");
    hand_in(&world, "builder", built("true")).exits(1).says("requires proof");
    put(&slot, "hello", "four");
    conclude(&world, "owner_redelegate").ok();
    assert_eq!((kept(), world.states()), ("four".to_owned(), vec!["todo".to_owned()]));
    validate(&world, "builder").exits(2).says("is over");
}
