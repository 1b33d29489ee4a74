//! `roll attest`: pages drawn again from git, the audit, and checks run again.

mod awkward;
pub mod captures;

use std::fs;

use serde_json::json;

use crate::support::world::column;
use crate::support::{Running, World, build, until};

const FOLDER: &str = ".roll/features/core/US-001";
const REF: &str = "refs/roll/evidence/US-001";

fn delivered(cards: &[&str]) -> World {
    let world = World::new();
    cards.iter().for_each(|card| world.card(card).add());
    world.go().ok();
    world
}

fn findings(world: &World) -> Vec<String> {
    column(&world.roll(["attest", "audit", "--json"]).exits(1).json()["findings"], "kind")
}

fn rename_evidence(world: &World, evidence: &str) {
    let message = format!("US-001: Add\n\nRoll-Card: US-001\nRoll-Evidence: US-001 {evidence}");
    world.repo.git(["commit", "-q", "--amend", "-m", &message]);
}

#[test]
fn a_page_comes_back_from_git_alone() {
    let world = delivered(&["US-001"]);
    for gone in [FOLDER, ".git/roll"] {
        fs::remove_dir_all(world.repo.path.join(gone)).unwrap();
    }
    world.roll(["attest", "us-001"]).ok().says("1 of 1 criterion proven").says("review.html");
    assert!(world.page("US-001").contains("test -f US-001.txt"));
    world.roll(["attest", "US-01"]).exits(2).says("the nearest is US-001");
}

#[test]
fn a_fresh_clone_with_no_backlog_fetches_the_evidence_and_verifies_it() {
    let world = World::with_card("US-001");
    let origin = world.origin();
    world.configure(json!({"forge": "git"}));
    world.go().ok();
    let clone = world.top.join("clone");
    origin.git(["clone", "-q", ".", clone.to_str().unwrap()]);
    let there = |args: &str| {
        let mut command = world.command(args.split(' '));
        command.current_dir(&clone);
        Running::start(command).finish()
    };
    there("attest verify --all").ok().says("1 passed, 0 failed");
    there("attest US-001").ok().says("Merged as");
    there("attest audit").ok().says("1 card with sound evidence");
}

#[test]
fn failed_waiting_and_untried_cards_say_where_they_stand_and_the_index_links_them() {
    let world = World::with_card("US-001");
    world.card("US-002").tag("manual-merge").add();
    world.card("US-003").after("US-001").add();
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
    world.builder("US-001").plays([build("echo x > a.txt").check("false")]);
    world.go().exits(1);
    world.roll(["attest", "US-001"]).ok().says("Not merged: AC1's check fails");
    world.roll(["attest", "US-002"]).ok().says("Waiting");
    world.roll(["attest", "US-003"]).exits(1).says("No evidence");
    world.roll(["attest", "verify", "US-001"]).exits(2).says("--at");
    let index = world.repo.read(world.json(["attest"])["page"].as_str().unwrap());
    assert!(index.contains("core/US-002/latest/US-002-review.html") && index.contains("US-003"));
}

#[test]
fn old_evidence_is_a_claim_and_done_on_a_word_is_a_debt() {
    let world = World::new();
    for card in ["US-001", "US-002"] {
        world.card(card).status("✅ Done").add();
        world.repo.commit(&format!("{card}: add it"), &[]);
    }
    world.card("US-003").status("✅ Done [legacy]").add();
    let exhibit = json!({"kind": "text", "textFile": "evidence/a.txt"});
    let map = json!([{"ac": "US-001:AC1", "status": "pass", "evidence": [exhibit]}]);
    world.repo.write(&format!("{FOLDER}/ac-map.json"), map.to_string());
    assert_eq!(findings(&world), ["dangling", "evidence_debt"]);
    world.repo.write(&format!("{FOLDER}/evidence/a.txt"), "it worked for me");
    assert_eq!(world.proofs("US-001"), ["claimed"]);
    assert!(world.page("US-001").contains("it worked for me"));
    let audit = world.json(["attest", "audit"]);
    assert_eq!(
        json!([audit["evidence_debt"], audit["claimed"], audit["legacy"], audit["witnessed"]]),
        json!([["US-002"], 1, 1, 0])
    );
}

#[test]
fn the_audit_tells_each_way_that_evidence_can_fail_its_merge() {
    let world = delivered(&["FIX-001", "US-001"]);
    world.roll(["attest", "audit"]).ok().says("2 cards with sound evidence");
    let evidence = world.repo.tip(REF);

    world.repo.git(["update-ref", "-d", REF]);
    assert_eq!(findings(&world), ["dangling"]);
    world.repo.git(["update-ref", REF, &evidence]);

    for forged in ["refs/roll/evidence/FIX-001", "main~1", "main:README.md"] {
        rename_evidence(&world, &world.repo.tip(forged));
        assert_eq!(findings(&world), ["mismatch"], "{forged}");
        world.roll(["attest", "US-001"]).exits(1).says("No evidence");
    }
    rename_evidence(&world, &"a".repeat(40));
    assert_eq!(findings(&world), ["missing"]);
    world.roll(["attest", "verify", "--all"]).exits(1).says("1 without evidence");

    world.repo.write("README.md", "slipped in\n");
    world.repo.git(["add", "README.md"]);
    rename_evidence(&world, &evidence);
    assert_eq!(findings(&world), ["unbound"]);
    assert!(world.page("US-001").contains("fails its audit"));
}

#[test]
fn every_delivered_criterion_is_a_regression_test() {
    let world = delivered(&["US-001", "US-002"]);
    world.repo.git(["rm", "-q", "US-001.txt"]);
    world.repo.commit("Tidy up", &[]);
    world.roll(["attest", "verify", "--all"]).ok();
    let report =
        world.roll(["attest", "verify", "--all", "--at", "main", "--json"]).exits(1).json();
    let results = [0, 1].map(|card| column(&report["cards"][card]["criteria"], "result"));
    assert_eq!(results, [["failed"], ["passed"]]);
    world.roll(["attest", "verify", "US-001", "--at", "nowhere"]).exits(2).says("no commit");
    world.roll(["attest", "verify"]).exits(2);
}

#[test]
fn verify_sets_up_is_confined_and_fails_a_run_of_no_test() {
    let world = World::with_card("US-001");
    world.configure(json!({"setup": "touch ready.local"}));
    world.builder("US-001").plays([build("echo 'test -f ready.local' > c.sh").check("sh c.sh")]);
    world.go().ok();
    world.roll(["test", "--reset"]).ok();
    world.roll(["attest", "verify", "US-001"]).ok();
    let escape = format!("touch {}/escaped", world.repo.path.display());
    for (script, why) in [(escape.as_str(), "exited with"), (awkward::NO_TEST, "ran no test")] {
        world.repo.commit("Change the check", &[("c.sh", script)]);
        world.roll(["attest", "verify", "US-001", "--at", "main"]).exits(1).says(why);
    }
    assert!(!world.repo.path.join("escaped").exists());
}

#[test]
fn open_hands_the_page_to_the_owners_browser() {
    let world = delivered(&["US-001"]);
    world.roll(["attest", "US-001", "--open"]).exits(2).says("set BROWSER");
    let script = format!("echo \"$1\" > {}/opened", world.notes.display());
    world.set_env("BROWSER", world.program("viewer", &script));
    world.roll(["attest", "US-001", "--open"]).ok();
    until("the page", || world.note("opened").is_some_and(|page| page.contains("review.html")));
}
