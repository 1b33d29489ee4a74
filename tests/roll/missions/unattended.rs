//! `roll mission go`: agents take the steps, and changes go through the loop as cards.

mod endings;
mod kills;
mod limits;
mod results;

use serde_json::json;

use crate::support::mission::{changes, done, escalates, gives_up, hands};
use crate::support::{World, build, reject, say, until, wait_for};

/// A project whose mission `own` has these steps, with a run of it begun.
fn with_steps(steps: &str) -> World {
    let world = World::new();
    let head = "schema: roll-mission/v1\ndescription: A mission\nstop_when: [It ends.]\n";
    let file = format!("{head}partial: What was finished stands.\n{steps}");
    world.repo.write(".roll/missions/own.yaml", file);
    world.start_mission("own", "Tidy the shop");
    world
}

const DELIVERS: &str =
    "steps:\n  - {id: fix, role: backend-engineer, delivers: true, scope: [\"src/**\"]}\n";

#[test]
fn a_bugfix_goes_back_to_its_diagnosis_and_ends_in_a_merged_card() {
    let world = World::new();
    world.set_env("SHOP_API_KEY", "hunter2-hunter2");
    let tells = r#"echo "The cause is $ROLL_ROLE $SHOP_API_KEY" >> ROLL-ARTIFACT.md"#;
    world.step("diagnose").plays([done().then_runs(tells).with("cost_usd", 0.25)]);
    let fixes = changes("echo fixed > save.txt", "grep fixed save.txt").with("cost_usd", 1);
    world.step("fix").plays([
        escalates("wrong-diagnosis", "The handler is fine").with("cost_usd", 0.5),
        fixes.with("title", "Stop the crash").with("criteria", json!(["Saving works"])),
    ]);
    world.step("test").plays([done().then_runs(r#"cp save.txt "$NOTES/seen""#)]);
    world.start_mission("bugfix", "Fix the crash in the save handler");

    let run = world.roll(["mission", "go", "--json"]).ok();

    run.says("escalates to the repo-researcher").says("FIX-001  gate passed");
    let run = run.json();
    assert_eq!((&run["state"], &run["spend_usd"]), (&json!("completed"), &json!(2.0)));
    assert_eq!(world.json(["status"])["spend_usd"], 2.0);
    assert_eq!(world.merged(), ["FIX-001"]);
    assert_eq!(world.repo.git(["log", "-1", "--format=%s"]), "FIX-001: Stop the crash");
    assert_eq!(world.files(), [".gitignore", "README.md", "save.txt", "test.sh"]);
    assert_eq!(world.proofs("FIX-001"), ["proven"]);
    assert_eq!((world.builder("FIX-001").calls(), world.reviewer("FIX-001").calls()), (0, 1));
    assert_eq!(world.note("seen").as_deref(), Some("fixed\n"));
    assert!(world.step("diagnose").prompts()[1].contains("The handler is fine"));
    let spec = world.repo.read(".roll/features/missions/FIX-001/spec.md");
    for told in [&spec, &world.step("fix").prompts()[1]] {
        assert!(
            told.contains("The cause is repo-researcher") && !told.contains("hunter2"),
            "{told}"
        );
        assert!(told.contains("A test fails without the change"), "{told}");
    }
    assert_eq!(world.repo.refs("refs/roll/steps/"), [""; 0]);
    assert_eq!(world.json(["mission", "friction"])["by_hand"], 0);
}

#[test]
fn independent_steps_and_their_cards_go_side_by_side() {
    let world = with_steps(
        "steps:
  - {id: left, role: backend-engineer, delivers: true}
  - {id: right, role: backend-engineer, delivers: true, needs: []}
  - {id: review, role: critic-reviewer, needs: [left, right]}\n",
    );
    let meets = |name: &str, kind: &str| {
        format!(
            r#"touch "$NOTES/{kind}.{name}"
            until [ "$(ls "$NOTES" | grep -c '^{kind}\.')" = 2 ]; do sleep 0.02; done"#
        )
    };
    let writes = meets("$ROLL_STEP", "began") + "\ntouch $ROLL_STEP.txt";
    world.role("backend-engineer").plays([changes(&writes, "true")]);
    world.reviewer("any").plays([crate::support::accept().runs(&meets("$ROLL_CARD", "read"))]);
    world.step("review").plays([done().then_runs(r#"ls *.txt > "$NOTES/seen""#)]);

    world.roll(["mission", "go", "--jobs", "2"]).ok();

    assert_eq!(world.merged().len(), 2);
    assert_eq!(world.note("seen").as_deref(), Some("left.txt\nright.txt\n"));
}

#[test]
fn a_trespass_refuses_the_step_and_its_work_is_kept() {
    let reads = "steps:\n  - {id: fix, role: product-strategist}\n";
    for steps in [DELIVERS, reads] {
        let world = with_steps(steps);
        world.step("fix").plays([changes("echo mine > README.md", "true")]);

        world.mission_go().exits(1).says("ORCH_WRITE_DENIED: README.md is outside its write scope");

        assert_eq!((world.steps("state"), world.states()), (vec!["failed".to_owned()], vec![]));
        assert!(world.step("fix").prompts()[1].contains("README.md is outside its write scope"));
        let kept = &world.repo.refs("refs/roll/steps/")[0];
        assert_eq!(world.repo.show(kept, "README.md").as_deref(), Some("mine"));
        assert_eq!(world.repo.read("README.md"), "one\n");
    }
}

#[test]
fn a_plan_alone_is_built_by_the_builder_within_the_steps_scope() {
    let world = with_steps(DELIVERS);
    world.step("fix").plays([changes("", "true")]);
    world.builder("any").plays([build("touch stray"), build("rm stray; mkdir src; touch src/a")]);

    world.mission_go().ok().says("stray is outside its write scope");

    assert_eq!(world.files(), [".gitignore", "README.md", "src/a", "test.sh"]);
}

#[test]
fn a_step_waits_with_its_card_and_fails_with_it() {
    let world = with_steps(DELIVERS);
    world.configure(json!({"protect": ["src/**"], "limits": {"attempts": 1}}));
    world.step("fix").plays([changes("mkdir src; touch src/a", "test -f src/a")]);
    world.reviewer("US-001").plays([reject("It is the wrong fix")]);
    world.mission_go().exits(1).says("its card US-001 is blocked");
    assert_eq!(world.steps("state"), ["failed"]);

    world.roll(["mission", "retry", "0"]).ok();
    world.mission_go().ok().says("roll loop approve US-002");
    assert_eq!((world.steps("state"), world.merged()), (vec!["active".to_owned()], vec![]));

    // Its logs are kept for as long as it can go on.
    world.configure(json!({"limits": {"attempts": 1, "keep_logs": "0s"}}));
    let logged_runs =
        || world.repo.path.join(".git/roll/logs/missions").read_dir().unwrap().count();
    world.roll(["loop", "gc"]).ok();
    assert_eq!(logged_runs(), 1);

    world.roll(["loop", "approve", "US-002"]).ok();
    world.mission_go().ok();
    assert_eq!((world.merged(), world.step("fix").calls()), (vec!["US-002".to_owned()], 2));
    assert_eq!(logged_runs(), 0);
}

#[test]
fn on_github_a_later_step_sees_the_base_that_the_pull_request_merged_into() {
    let world = with_steps(&format!("{DELIVERS}  - {{id: review, role: critic-reviewer}}\n"));
    let hub = world.github();
    hub.ci(|_| vec![crate::support::github::Job::passed("test")]);
    world.step("fix").plays([changes("mkdir src; echo new > src/a", "test -f src/a")]);
    world.step("review").plays([done().then_runs(r#"cp src/a "$NOTES/seen""#)]);

    world.mission_go().ok();

    assert_eq!((hub.pulls().len(), hub.repo.merged("main")), (1, vec!["US-001".to_owned()]));
    assert_eq!(world.note("seen").as_deref(), Some("new\n"));
}

#[test]
fn a_bad_hand_in_is_asked_for_once_more_and_no_link_is_followed() {
    let world = with_steps(
        "steps:\n  - {id: one, role: product-strategist}\n  - {id: two, role: ux-researcher}\n",
    );
    world.configure(json!({"test": null}));
    std::fs::remove_file(world.repo.path.join(".roll/backlog.md")).unwrap();
    world.step("one").plays([hands("# Scope\nAll of it"), done()]);
    let links = r#"ln -sf "$HOME/.gitconfig" ROLL-ARTIFACT.md"#;
    world.step("two").plays([say("Looks fine."), done().runs(links)]);

    world.mission_go().exits(1).says("refused twice").says("is a link");

    assert_eq!(world.steps("state"), ["completed", "failed"]);
    assert!(world.step("one").prompts()[1].contains("the section `non-goals` is missing"));
    assert!(world.step("two").prompts()[1].contains("does not end with a JSON object"));
    assert_eq!(world.step("two").calls(), 2);
}

#[test]
fn it_stops_at_an_approval_and_after_a_pause() {
    let world = with_steps(
        "steps:
  - {id: one, role: product-strategist, gate: approval}
  - {id: two, role: ux-researcher}
  - {id: three, role: ux-researcher}\n",
    );
    world.mission_go().ok().says("roll mission approve");
    assert_eq!(world.steps("state"), ["completed", "pending", "pending"]);

    world.roll(["mission", "approve"]).ok();

    world.step("two").plays([done().then_runs(&wait_for("go"))]);
    world.step("three").plays([gives_up("partial", "Half of the users answered")]);
    let running = world.start(["mission", "go"]);
    until("the second step", || world.step("two").calls() == 1);
    world.mission_go().exits(2).says("already running");
    world.roll(["mission", "pause"]).ok();
    world.leave_note("go");
    running.finish().ok().says("is paused");
    assert_eq!(world.steps("state"), ["completed", "completed", "pending"]);

    world.mission_go().exits(1).says("Half of the users").says("What was finished stands.");
}

#[test]
fn a_detached_mission_shows_its_step_on_the_board_and_for_starts_no_late_step() {
    let world = with_steps("steps:\n  - {id: think, role: product-strategist}\n");
    world.step("think").plays([done().then_runs(&wait_for("go-on"))]);
    world.roll(["mission", "go", "--for", "0s"]).exits(1).says("are up");
    world.roll(["mission", "go", "--detach", "--json"]).exits(2);
    assert_eq!(world.step("think").calls(), 0);

    world.roll(["mission", "go", "--detach"]).ok();

    until("the step's row", || world.json(["status"])["jobs"][0]["card"] == "think");
    world.leave_note("go-on");
    until("the worker to exit", || world.processes().is_empty());
    assert_eq!(world.steps("state"), ["completed"]);
}
