//! The band mission: a reviewed spec and plan, one scoped card for each task, an audit and QA.

use serde_json::json;

use crate::support::mission::{changes, done, gives_up, hands};
use crate::support::{Output, World};

const SPEC: &str = "# Goal\nGreet.\n# Requirements\n1. It greets.\n# Acceptance criteria\n- A file\n# Out of scope\nMore.\n";
const PLAN: &str =
    "# Tasks\n- [ ] Greet\n  Files: `hello`\n- [ ] Part\n  Files: `bye`\n# Verification\nLook.\n";

fn review(verdict: &str) -> String {
    format!("# Checklist\nRead.\n# Open rows\nRow 2.\n# Verdict\n{verdict}\n")
}

/// Completes the active step by hand.
fn hand_in(world: &World, artifact: &str) -> Output {
    let path = world.top.join("artifact.md");
    std::fs::write(&path, artifact).unwrap();
    world.roll(["mission", "complete", path.to_str().unwrap()])
}

#[test]
fn by_hand_a_refusal_changes_nothing_and_a_halt_is_recorded() {
    let world = World::new();
    let run = || world.json(["mission", "explain"]);
    world.roll(["mission", "run", "Greet", "--mission", "band"]).ok();
    for round in 1..=3 {
        hand_in(&world, &format!("{SPEC}Round {round}.\n")).ok();
        hand_in(&world, &review("Revise")).ok();
    }
    let capped = run();
    assert_eq!([&capped["steps"][1]["loop"], &capped["awaiting_approval"]], ["cap", "spec-review"]);
    world.roll(["mission", "reopen", "spec", "Once more"]).exits(2).says("ORCH_REVIEW_CAP");
    world
        .roll(["mission", "escalate", "plan", "spec", "vague", "Redo"])
        .exits(2)
        .says("ORCH_REVIEW_CAP");
    assert_eq!(run(), capped);
    world.roll(["mission", "approve"]).ok();

    hand_in(&world, &PLAN.replace("Files: `bye`", "")).exits(2).says("task 2 has no line `Files:`");
    for _ in 0..2 {
        hand_in(&world, PLAN).ok();
        hand_in(&world, &review("Revise")).ok();
    }
    assert_eq!(run()["steps"][3]["loop"], "unchanged");
    world.roll(["mission", "approve"]).ok();
    let plan = run()["steps"][2]["artifact"].as_str().unwrap().to_owned();
    world.repo.write(&plan, PLAN.replace("[ ]", "[x]"));
    assert_eq!(run()["gates_passed"], json!(["define_approved"]));
    assert_eq!(run()["steps"][4]["envelope"]["scope"], json!(["hello"]));

    world.repo.write(&plan, PLAN.replace("`hello`", "`../hello`"));
    assert_eq!(run()["gates_passed"], json!([]));
    world.roll(["mission", "approve"]).exits(1).says("`../hello` is not a path inside the project");
    assert_eq!([&run()["state"], &run()["steps"][4]["state"]], ["failed", "failed"]);
}

#[test]
fn unattended_it_stops_at_each_approval_and_ends_in_a_card_for_each_task() {
    let world = World::new();
    world.step("spec").plays([hands(SPEC), hands(format!("{SPEC}Clearer.\n"))]);
    world
        .step("spec-review")
        .plays([done().with("verdict", "revise").with("reason", "Vague"), done()]);
    world.step("plan").plays([hands(PLAN)]);
    world.step("plan-review").plays([gives_up("failed", "No time")]);
    world.step("code.1").plays([changes("touch hello", "test -f hello")]);
    world
        .step("code.2")
        .plays([changes("touch bye stray", "true"), changes("touch bye", "test -f bye")]);
    world.start_mission("band", "Greet");

    for waiting in ["spec-review", "plan-review"] {
        world.mission_go().ok();
        assert_eq!(world.json(["mission", "explain"])["awaiting_approval"], waiting);
        assert!(world.merged().is_empty());
        world.roll(["mission", "approve"]).ok();
    }
    world.mission_go().exits(1).says("ORCH_WRITE_DENIED: stray is outside its write scope");
    world.roll(["mission", "retry", "code.2"]).ok();
    world.roll(["mission", "resume"]).ok();
    world.mission_go().ok();

    let run = world.json(["mission", "explain"]);
    assert_eq!(run["state"], "completed");
    assert_eq!(run["gates_passed"], json!(["define_approved", "build_executed", "verify_pass"]));
    assert_eq!([&run["steps"][1]["loop"], &run["steps"][3]["loop"]], ["clean", "skipped:No time"]);
    assert_eq!(world.merged(), world.steps("card")[4..6]);
    assert_eq!(world.files(), [".gitignore", "README.md", "bye", "hello", "test.sh"]);
}
