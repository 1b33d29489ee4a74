//! A person steps through a mission, and nothing advances on their word alone.

use serde_json::{Value, json};

use crate::support::{Output, World, column};

const OWN: &str = "schema: roll-mission/v1
steps:
  - {id: plan, role: spec-writer, sections: [tasks], scope: [docs/**], gate: approval}
  - {id: look, role: ux-researcher, sections: [notes]}
  - {id: review, role: critic-reviewer}
stop_when: The reviewer accepts.
partial: The plan stands.
";

fn mission(world: &World, line: &str) -> Output {
    world.roll(["mission"].into_iter().chain(line.split(' ')))
}

fn explain(world: &World) -> Value {
    world.json(["mission", "explain"])
}

fn states(world: &World) -> String {
    let run = explain(world);
    format!("{}: {}", run["state"].as_str().unwrap(), column(&run["steps"], "state").join(" "))
}

/// Writes `out.md` with every section that the active step asks for.
fn write_artifact(world: &World) {
    let sections = column(&explain(world)["guidance"]["sections"], "name");
    let text = sections.iter().map(|name| format!("## {name}\n- one\n- two\n- three\n"));
    world.repo.write("out.md", text.collect::<String>());
}

fn complete(world: &World, flags: &str) -> Output {
    write_artifact(world);
    mission(world, format!("complete out.md {flags}").trim())
}

fn own_mission() -> World {
    let world = World::new();
    world.repo.write(".roll/missions/own.yaml", OWN);
    mission(&world, "run tidy the menu --mission own").ok().says("spec-writer");
    world
}

#[test]
fn a_bugfix_is_complete_only_with_its_sections_and_its_merged_card() {
    let world = World::with_card("FIX-001");
    world.go().ok();
    world.card("FIX-002").add();
    mission(&world, "run saving crashes --mission bugfix").ok().says("diagnosis-report");

    world.repo.write("out.md", "Looks fine. Reproduction, cause.\n");
    mission(&world, "complete out.md").exits(2).says("`reproduction` is missing").says("`cause`");
    assert_eq!(states(&world), "running: active pending pending pending");
    complete(&world, "").ok().says("diagnose.md").says("--card");

    world.repo.write("README.md", "fixed\n");
    complete(&world, "--force").exits(2).says("README.md has changed");
    world.repo.git(["checkout", "README.md"]);
    world.repo.write("config.json", "{}");
    complete(&world, "").exits(2).says("config.json has changed");
    complete(&world, "--card FIX-002 --force").exits(2).says("git shows no merge");
    complete(&world, "--card FIX-001").exits(2).says("before this run started");
    world.go().ok();
    complete(&world, "--card fix-002").ok();
    complete(&world, "").ok().says("it delivered no change");

    complete(&world, "the test is weak --verdict reject")
        .ok()
        .says("From critic-reviewer: the test is weak");
    assert_eq!(states(&world), "running: completed active pending pending");
    complete(&world, "--card FIX-002").ok().says("FIX-002 is the card of an earlier round");
    complete(&world, "--card FIX-002").ok().says("already the card of `fix`");
    let rejects = json!({"evidence": "A", "verdict": "reject", "required-corrections": "B"});
    world.repo.write("out.json", rejects.to_string());
    mission(&world, "complete out.json --verdict accept").exits(2).says("reads as `reject`");
    complete(&world, "--verdict accept").ok().says("is complete");

    let report = world.json(["mission", "report"]);
    assert_eq!((&report["state"], &report["partial"]), (&json!("completed"), &Value::Null));
    assert_eq!(report["steps"][1]["delivery"]["commit"], world.repo.tip("main"));
    assert_eq!(report["steps"][2]["delivery"], report["steps"][1]["delivery"]);
    assert!(world.repo.read(&column(&report["artifacts"], "path")[1]).contains("## risk-notes"));
    assert_eq!(world.json(["mission", "friction"])["level"], "medium");
    mission(&world, "status --write").ok().says("product-brief.md: missing");
    assert!(world.repo.read(".roll/mission-status.md").contains("review: reject"));

    world.repo.git(["revert", "--no-edit", "HEAD"]);
    mission(&world, "report").ok().says("FIX-002 is no longer merged").says("failed, 2/4");
    world.repo.git(["revert", "--no-edit", "HEAD"]);
    assert_eq!(states(&world), "completed: completed completed completed completed");
}

#[test]
fn every_intervention_is_logged_and_a_run_that_stops_says_what_stands() {
    let world = World::new();
    mission(&world, "run export to CSV --mission feature-ship").ok();
    world.repo.write("out.md", "Just do it.\n");
    mission(&world, "complete out.md --force").ok();
    mission(&world, "fail partial nobody knows the format").ok();
    assert_eq!(states(&world), "partial: completed partial blocked blocked blocked");
    mission(&world, "report").ok().says("What stands: scope").says("nobody knows the format");

    mission(&world, "retry 2").exits(2).says("roll mission retry 1");
    mission(&world, "retry 1").ok();
    assert_eq!(states(&world), "paused: completed pending pending pending pending");
    mission(&world, "resume").ok().says("nobody knows the format");
    mission(&world, "reroute 0 judge why not").exits(2);
    mission(&world, "reroute 1 Test_Engineer knows it").ok().says("test-cases (at least 3)");
    mission(&world, "block 3 no fixtures").ok();
    mission(&world, "pause").ok();
    complete(&world, "").exits(2).says("is paused");
    mission(&world, "escalate test-engineer judge stuck decide").ok().says("only recorded");
    mission(&world, "escalate test-engineer product-strategist vague narrow it").ok();
    assert_eq!(states(&world), "paused: pending pending pending pending pending");

    let run = explain(&world);
    assert_eq!(
        column(&run["interventions"], "kind"),
        ["force", "retry", "reroute", "block", "pause"]
    );
    assert_eq!(column(&run["escalations"], "reopened"), ["[]", "[\"scope\"]"]);
    assert_eq!(
        column(&world.json(["mission", "run", "list"])["runs"], "mission"),
        ["feature-ship"]
    );
}

#[test]
fn an_approval_is_of_one_text_and_a_run_keeps_the_plan_that_it_started_with() {
    let world = own_mission();
    world.repo.write(".roll/missions/own.yaml", OWN.replace("gate:", "gates:"));
    mission(&world, "validate").exits(1).says("own.yaml:3");
    mission(&world, "list").ok().says("bugfix").says("the nearest is `gate`");
    mission(&world, "approve").exits(2);

    world.repo.write("docs/plan.md", "## Tasks\n- [ ] one\n");
    world.repo.write("test.sh", "exit 0\n");
    mission(&world, "complete docs/plan.md").exits(2).says("test.sh is outside its write scope");
    world.repo.git(["checkout", "test.sh"]);
    mission(&world, "complete docs/plan.md").ok().says("waits for your approval of: docs/plan.md");
    mission(&world, "next").ok().says("waits for your approval");
    mission(&world, "approve").ok().says("ux-researcher");

    world.repo.write("docs/plan.md", "## Tasks\n- [x] one\n");
    assert_eq!(states(&world), "running: completed active pending");
    world.repo.write("docs/plan.md", "## Tasks\n- [x] one\n- [ ] two\n");
    mission(&world, "complete docs/plan.md").exits(2).says("no step of the run");
    mission(&world, "next").ok().says("voided");
}

#[test]
fn a_hand_back_is_checked_and_of_two_that_race_only_one_is_taken() {
    let world = own_mission();
    complete(&world, "").ok();
    mission(&world, "approve").ok();
    write_artifact(&world);
    let racers = [(); 4].map(|()| world.start("mission complete out.md --step look".split(' ')));
    let taken = racers.map(|racer| racer.finish().code).into_iter().filter(|code| *code == Some(0));
    assert_eq!((taken.count(), &explain(&world)["steps"][1]["rounds"]), (1, &json!(1)));

    let cite =
        |kind| json!({"kind": kind, "reference": "plan", "claim": "Met", "status": "supports"});
    let accept = |evidence| json!({"verdict": "accept", "summary": "Good", "evidence": evidence});
    world.repo.write("back.json", "{\n\"verdict\": accept}");
    complete(&world, "--handback back.json").exits(2).says("back.json:2");
    world.repo.write("back.json", accept(json!([cite("reasoning")])).to_string());
    complete(&world, "--handback back.json").exits(2).says("no `spec` evidence");
    world.repo.write("back.json", accept(json!([cite("reasoning"), cite("spec")])).to_string());
    complete(&world, "--handback back.json").ok().says("is complete");
}

#[test]
fn a_treatment_waits_until_the_projects_own_checks_pass() {
    let world = World::new();
    world.repo.commit("Break", &[("test.sh", "exit 3\n")]);
    mission(&world, "run polish --mission treatment").exits(1).says("exited with status 3");
    assert_eq!(states(&world), "failed: failed blocked blocked blocked");

    world.repo.commit("Mend", &[("test.sh", "exit 0\n")]);
    mission(&world, "retry 0").ok();
    mission(&world, "next").ok().says("security-audit");
}

#[test]
fn a_replan_keeps_good_work_and_asks_before_it_reorders() {
    let world = World::new();
    mission(&world, "run which format --mission research-launch").ok();
    complete(&world, "").ok();
    complete(&world, "").ok();
    let replan = |line: &str| mission(&world, &format!("replan {line} --json"));

    let changed = replan("review-finding no users --step 0 --add ux-researcher").ok().json();
    let expected = json!({
        "preserved": ["frame"], "reopened": ["research", "write"], "inserted": ["ux-researcher"],
        "order": ["frame", "ux-researcher", "research", "write", "review"],
    });
    assert_eq!(changed["replan"], expected);
    replan("priority-change rivals first --step research").exits(2).says("frame, research, ux-");
    replan("priority-change rivals first --step research --yes").ok();
    assert_eq!(
        column(&explain(&world)["steps"], "needs")[2..4],
        ["[\"research\"]", "[\"ux-researcher\"]"]
    );
    replan("scope-change wider").exits(2).says("--step");
}

#[test]
fn each_part_of_a_composite_task_is_a_run_and_the_whole_waits_for_all() {
    let world = World::new();
    let task = "fix the crash in the save handler and then write the release notes";
    let whole = world.json(["mission", "run", task]);
    let id = whole["id"].as_str().unwrap();
    let parts = || column(&world.json(["mission", "explain", id])["steps"], "state");
    assert_eq!(explain(&world)["id"], whole["steps"][0]["run"]);

    mission(&world, "fail failed cannot reproduce").ok();
    assert_eq!(parts(), ["failed", "blocked"]);
    mission(&world, "retry 0").ok();
    mission(&world, "next").ok();
    assert_eq!(parts(), ["active", "pending"]);
    for _ in 0..3 {
        complete(&world, "").ok();
    }
    complete(&world, "--verdict accept").ok().says("release notes").says("diagnose.md");
    assert_eq!(parts(), ["completed", "active"]);
    for _ in explain(&world)["steps"].as_array().unwrap() {
        complete(&world, "").ok();
    }

    let report = world.json(["mission", "report", id]);
    assert_eq!(report["state"], "completed");
    assert_eq!(column(&report["parts"], "state"), ["completed"; 2]);
}
