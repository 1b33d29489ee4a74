//! Missions: routing.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::world::column;

fn start(world: &World, task: &str) -> Value {
    world.json(["mission", "start", task])
}

#[test]
fn a_task_goes_down_the_ladder_in_any_folder() {
    let world = World::empty();
    for (task, wanted) in [
        ("fix the crash in save handler", json!(["mission", "bugfix", "bugfix", 0.7])),
        ("add a new export command", json!(["pack", "feature-ship", "feature", 0.5])),
        ("something completely novel", json!(["free", null, null, 0.1])),
    ] {
        let got = start(&world, task);
        assert_eq!(json!([got["level"], got["mission"], got["pack"], got["confidence"]]), wanted);
    }

    let shown = world.roll(["mission", "start", "fix the XSS in the preview"]).ok();
    shown.says("the security-hardening mission").says("\"XSS\"").says("the bugfix pack");
    let novel = world.roll(["mission", "start", "something completely novel"]).ok();
    novel
        .says("No mission or pack fits")
        .says("repo-researcher → backend-engineer → critic-reviewer");
    world.roll(["mission", "start", " "]).exits(2).says("the task is empty");
    assert_eq!(
        world.json(["mission", "suggest", "write release notes"])["mission"],
        "docs-release"
    );
    assert_eq!(std::fs::read_dir(&world.repo.path).unwrap().count(), 0);
}

#[test]
fn a_project_adds_a_pack_and_words_of_its_own() {
    let world = World::new();
    let data =
        "description: Moves data\nroles: [backend-engineer, critic-reviewer]\ncues: [backfill]\n";
    world.repo.write(".roll/packs/data.yaml", data);
    world.repo.write(".roll/packs/bugfix.yaml", "extend: true\ncues: [(gone | went) sideways]\n");

    assert_eq!(
        start(&world, "backfill last year")["chain"],
        json!(["backend-engineer", "critic-reviewer"])
    );
    assert_eq!(start(&world, "it all went sideways")["mission"], "bugfix");
    assert_eq!(start(&world, "it crashes")["mission"], "bugfix");
    assert_eq!(column(&world.json(["mission", "packs", "list"])["packs"], "key").len(), 11);
    let chain = world.json(["mission", "packs", "chain", "data"]);
    assert_eq!(chain["steps"][1]["consumes"], "change-plan");
    world.roll(["mission", "packs", "show", "dat"]).exits(2).says("the nearest is `data`");

    world.repo.write(".roll/packs/data.yaml", "roles: [judge]\ncues:\n  - fine\n  - (open\n");
    world.roll(["mission", "start", "x"]).exits(2).says("data.yaml:4").says("no `)`");
    world.repo.write(".roll/packs/data.yaml", "schema: roll-pack/v2\n");
    world.roll(["mission", "start", "x"]).exits(2).says("data.yaml:1").says("roll-pack/v1");
}

#[test]
fn a_packet_is_written_routed_and_reviewed() {
    let world = World::new();
    let new =
        || world.json(["mission", "packet", "new", "feature"])["path"].as_str().unwrap().to_owned();
    let path = new();
    assert_ne!(new(), path);
    world.roll(["mission", "route", &path]).exits(2).says("does not say what is wanted");

    let filled = std::fs::read_to_string(&path)
        .unwrap()
        .replace(
            "## Title\n",
            "## Title\nFix the crash in the orders endpoint and its screen layout\n",
        )
        .replace("## Scope\n", "## Scope\nA regression test, and whatever is slow.\n")
        .replace("## Non-Goals\n", "## Non-Goals\nBackend only. No threat model.\n")
        .replace("## Inputs\n", "## Inputs\n- `.roll/backlog.md`\n- src/orders.rs:12, e.g. this\n");
    std::fs::write(&path, filled.replace('\n', "\r\n")).unwrap();
    let routed = world.json(["mission", "route", &path]);
    assert_eq!(
        routed["chain"],
        json!(["orchestrator", "backend-engineer", "test-engineer", "critic-reviewer"])
    );
    assert_eq!(routed["missing_inputs"], json!(["src/orders.rs"]));
    let verbose = world.roll(["mission", "route", &path, "--verbose"]).ok();
    verbose
        .says("performance-engineer (1)")
        .says("ui-designer (0)")
        .says("ruled out by \"backend only\"");

    assert_eq!(world.json(["mission", "packs", "suggest", &path])["pack"], "bugfix");
    assert_eq!(world.json(["mission", "route", &path, "--pack", "bugfix"])["level"], "pack");
    let guarded = world.json(["mission", "route", &path, "--pack", "launch"]);
    assert_eq!(
        json!([guarded["level"], guarded["redirected"], guarded["suggested_pack"]]),
        json!(["free", true, "bugfix"])
    );

    let verdict = path.replace(".md", ".verdict.md");
    world.roll(["mission", "review", &path, "reject"]).exits(2).says("--correction");
    world
        .roll([
            "mission",
            "review",
            &path,
            "reject",
            "--correction",
            "Add a test",
            "--scope",
            "yes",
        ])
        .ok();
    world.roll(["mission", "review", &path, "accept"]).ok();
    let page = std::fs::read_to_string(verdict).unwrap();
    assert!(page.starts_with("## Verdict\naccept\n") && page.contains("- Add a test\n"), "{page}");
    assert!(page.contains("- Scope: yes\n- Completeness: ?\n"), "{page}");
}

#[test]
fn a_card_is_routed_by_its_id_and_a_chain_that_builds_nothing_is_a_fault() {
    let world = World::new();
    world.card("US-1").title("Compare with competitors").add();

    let routed = world.roll(["mission", "route", "US-1", "--json"]).exits(1).json();

    assert_eq!(routed["chain"], json!(["orchestrator", "competitive-analyst", "critic-reviewer"]));
    assert_eq!(column(&routed["conflicts"], "pass"), ["hard"]);
    world.roll(["mission", "route", "US-2"]).exits(2).says("US-2");
}

#[test]
fn runs_are_routed_and_calibration_reads_them() {
    let world = World::new();
    let roles = |args: &[&str]| {
        column(
            &world.json(["mission", "run"].into_iter().chain(args.iter().copied()))["steps"],
            "role",
        )
    };
    let both = "add CSV export and then write the release notes";

    assert_eq!(roles(&["the export shows the wrong date"])[0], "repo-researcher");
    assert_eq!(roles(&["add a new export command"])[0], "orchestrator");
    assert_eq!(roles(&["the export crashes", "--mission", "docs-release"])[0], "docs-architect");
    let report = world.json(["mission", "calibration"]);
    assert_eq!(column(&report["packs"], "pack"), ["bugfix", "docs", "feature"]);
    let bugfix = &report["packs"][0];
    assert_eq!(
        json!([bugfix["runs"], bugfix["override_rate"], bugfix["clean"]]),
        json!([1, 0.5, null])
    );
    world.roll(["mission", "calibration"]).ok().says("insufficient data");

    assert_eq!(
        column(&start(&world, both)["composite"]["parts"], "mission"),
        ["feature-ship", "docs-release"]
    );
    assert_eq!(world.json(["mission", "start", both, "--no-split"])["composite"], Value::Null);
    world.roll(["mission", "run", both]).ok().says("2 kinds of work").says("product-strategist");

    world.set_env("ROLL_CALIBRATION", "off");
    assert_eq!(world.json(["mission", "calibration"])["packs"], json!([]));
}
