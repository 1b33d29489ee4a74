//! The deep audit, the swarm and the brainstorm, each to its end.

use serde_json::json;

use crate::support::mission::{changes, done, escalates, gives_up, hands};
use crate::support::world::column;
use crate::support::{Step, World};

/// `api` imports `db`, and `mail` stands alone.
fn shop() -> World {
    let world = World::new();
    world.repo.commit(
        "Add the shop",
        &[
            ("src/api/cart.js", "import '../db/store.js';\n"),
            ("src/db/store.js", "export const total = 0;\n"),
            ("src/mail/send.js", "// import '../db/store.js';\n"),
        ],
    );
    world
}

/// An artifact with these sections.
fn page(sections: &[(&str, &str)]) -> Step {
    hands(sections.iter().map(|(name, body)| format!("## {name}\n{body}\n\n")).collect::<String>())
}

fn wave_report(findings: &str) -> String {
    format!(
        "## Findings\n{findings}\n## Remediations\nA\n## Files touched\nB\n## Build status\nC\n"
    )
}

fn lost_total(status: &str) -> String {
    wave_report(&format!(
        "- B-1 [high] The total is lost, at src/db/store.js:1\n  status: {status}"
    ))
}

fn state(world: &World) -> String {
    world.json(["mission", "explain"])["state"].as_str().unwrap().to_owned()
}

#[test]
fn an_audit_reads_each_parcel_alone_and_ends_partial_when_one_could_not_be_read() {
    let world = shop();
    world.roll(["mission", "audit"]).exits(1).says("audit manifest --generate");
    world.roll(["mission", "audit", "manifest", "-g"]).ok().says("api -> db");
    let written = world.repo.read("audit-manifest.json");
    world.roll(["mission", "audit", "manifest", "--generate"]).exits(2).says("already there");
    assert_eq!(world.repo.read("audit-manifest.json"), written);

    let parcel = |id| json!({"id": id, "owned_paths": [format!("src/{id}/**")]});
    let mut manifest = json!({"components": [parcel("api"), parcel("db"), parcel("mail")]});
    world.repo.write("audit-manifest.json", manifest.to_string());
    world.roll(["mission", "audit"]).exits(2).says("json:1: missing field `boundaries`");
    manifest["boundaries"] = json!([{"from": "api", "to": "db"}]);
    world.repo.write("audit-manifest.json", format!("\u{feff}{manifest:#}").replace('\n', "\r\n"));
    world.roll(["mission", "audit"]).ok().says("10 steps");

    let report = |finding| {
        let rest = ["What I could not verify", "Adjacent parcel risks", "Parcel statistics"];
        page(&[&[("Findings", finding)], &rest.map(|name| (name, "Nothing"))[..]].concat())
    };
    let db = world.step("component.db");
    db.plays([report("- It is lost"), report("- [high] It is lost, at src/db/store.js:1")]);
    world.step("component.mail").plays([gives_up("failed", "It cannot be read")]);
    world.mission_go().exits(1);

    assert!(db.prompts()[0].contains("src/db/**") && !db.prompts()[0].contains("src/api/**"));
    assert!(db.prompts()[1].contains("has no `severity`"));
    let seam = &world.step("seam.api-db").prompts()[0];
    assert!(seam.contains("It is lost") && !seam.contains("It cannot be read"), "{seam}");
    assert!(world.step("summary").prompts()[0].contains("`component.mail` is failed"));
    assert_eq!((state(&world), &world.steps("state")[9]), ("partial".into(), &"completed".into()));
    let status = world.json(["mission", "audit", "status"]);
    assert_eq!(column(&status["stages"], "open_findings"), ["1", "0", "0", "0"]);
    world.roll(["mission", "audit", "verify"]).exits(1).says("`component.mail` has no report");
}

#[test]
fn a_swarm_loops_until_the_owners_fix_has_merged_and_waits_for_approval() {
    let world = shop();
    let mut manifest = world.json(["mission", "swarm", "manifest", "--generate"]);
    assert_eq!(column(&manifest["domains"], "id"), ["backend", "tests", "infra"]);
    manifest["stages"] = json!(["health-a", {"id": "health-b"}]);
    manifest["domains"] = json!([manifest["domains"][0], manifest["domains"][2]]);
    world.repo.write("swarm-manifest.json", manifest.to_string());
    world.roll(["mission", "swarm"]).ok();

    // Infra finds the fault, and first tries to fix it in a file that is the backend's.
    let (fix, is_fixed) = ("echo '// kept' >> src/db/store.js", "grep -q kept src/db/store.js");
    let reports = |step: Step, text| step.with("artifact", json!({"content": text}));
    let fixes = reports(changes("", is_fixed).runs(fix), lost_total("fixed"));
    let infra = world.step("health-a.infra");
    infra.plays([
        fixes.clone(),
        hands(lost_total("open")).runs("echo 'export const total = 0;' > src/db/store.js"),
        hands(lost_total("open")),
    ]);
    let backend = world.step("health-a.backend");
    backend.plays([done(), hands(lost_total("fixed")), fixes]);
    world.mission_go().ok().says("approve");

    assert!(infra.prompts()[1].contains("src/db/store.js is outside"));
    assert!(backend.prompts()[1].contains("B-1 [high] The total is lost"));
    assert_eq!((backend.calls(), world.merged().len()), (3, 1), "a claim alone closes nothing");
    assert_eq!(world.step("health-b.backend").calls(), 0);
    let found = &world.json(["mission", "swarm", "findings"])["findings"];
    assert_eq!([column(found, "domain"), column(found, "status")].concat(), ["backend", "fixed"]);

    world.roll(["mission", "swarm", "approve"]).ok();
    world.mission_go().ok();
    assert_eq!(state(&world), "completed");
    world.roll(["mission", "swarm", "verify"]).ok();
}

#[test]
fn a_swarm_halts_at_a_gate_that_ran_nothing_and_is_partial_when_its_waves_run_out() {
    let world = shop();
    let domain = json!({"id": "backend", "role": "swarm-backend-agent", "patterns": ["src"]});
    let twin = json!({"id": "twin", "role": "swarm-infra-agent", "patterns": ["src"]});
    let stages = ["health-c", "feature"];
    world.repo.write(
        "swarm-manifest.json",
        json!({"domains": [domain, twin], "stages": stages}).to_string(),
    );
    world.roll(["mission", "swarm"]).exits(2).says("the pattern `src` is in two domains");
    world
        .repo
        .write("swarm-manifest.json", json!({"domains": [domain], "stages": stages}).to_string());
    world.roll(["mission", "swarm"]).ok();

    world.step("health-c.backend").plays([hands(lost_total("open"))]);
    world.configure(json!({"test": "echo 'running 0 tests'; echo 'test result: ok. 0 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out'"}));
    world.mission_go().exits(1);
    world.roll(["mission", "swarm", "verify"]).exits(1).says("ran no test");

    let advises = |advice| {
        let rest = "executive-summary stage-results total-findings-fixed remaining-items test-verification";
        let rest = rest.split(' ').map(|name| (name, "Said"));
        page(&rest.chain([("Recommendation", advice)]).collect::<Vec<_>>())
    };
    world.step("final").plays([advises("Ship it."), advises("Hold.")]);
    world.configure(json!({"test": "true"}));
    world.roll(["mission", "retry", "health-c-gate"]).ok();
    world.roll(["mission", "resume"]).ok();
    world.mission_go().exits(1);

    assert_eq!(world.step("health-c.backend").calls(), 3);
    assert!(world.step("final").prompts()[1].contains("it recommends `ship`"));
    assert_eq!(state(&world), "partial");
    let status = world.json(["mission", "swarm", "status"]);
    assert_eq!(column(&status["stages"], "state"), ["completed", "skipped", "partial"]);
}

#[test]
fn a_brainstorm_keeps_its_analysts_apart_and_traces_every_claim() {
    let world = World::new();
    let start = ["mission", "run", "Tools", "--mission", "brainstorm", "--manifest", "ask.yaml"];
    world.repo.write("ask.yaml", "topic: Lending tools\nbreadth: 1\naudience: Tenants\n");
    world.roll(start).exits(2).says("has no `objective`");
    world.repo.write("ask.yaml", world.repo.read("ask.yaml") + "objective: Fewer idle drills\n");
    world.roll(start).ok().says("10 steps");

    world.step("user-value").plays([page(&[
        ("Jobs", "- Hang a shelf\n- Fix a tap"),
        ("Frictions", "- [severity high] Asking\n- [severity low] Carrying"),
        ("Unmet desires", "- Trust"),
        ("Willingness signals", "- Deposits"),
    ])]);
    let positions = |wedge| {
        page(&[
            ("Substitutes", "- Buying"),
            ("Wedge candidates", wedge),
            ("Category frame", "A shed."),
        ])
    };
    world.step("positioning").plays([positions("- A database of drills"), positions("- Flats")]);
    let doubts = "- [UV-1, unsupported] Who was asked?\n- [PO-2, premature] Why flats?";
    world.step("challenges").plays([page(&[("Challenges", doubts)])]);
    world.step("rebuttals").plays([
        escalates("illegal-challenge", "C2 is a proposal"),
        page(&[("Rebuttals", "- [C1, retract] Nobody\n- [C2, unresolved] Unknown")]),
    ]);
    let synthesis = |direction| {
        let rest =
            ["Topic model", "Major themes", "Archived directions"].map(|name| (name, "Said"));
        page(&[&rest[..], &[("Advancing directions", direction)]].concat())
    };
    let directions = ["- [UV-1, ME-1] A hall cupboard", "- [UV-2, ME-1] A hall cupboard"];
    world.step("synthesis").plays(directions.map(synthesis));
    let shape =
        "- [D1] Target user: a. Mechanism: b. Features: c. Core loop: d. Smallest proof: e.";
    world.step("expand").plays([page(&[("Product shape", shape)])]);
    let judges = |disposition| {
        let rating = "- [D1, ready_to_advance, build_now] Cheap";
        page(&[
            ("Disposition", disposition),
            ("Per direction", rating),
            ("Reasons", "Say who pays"),
        ])
    };
    world.step("judge").plays(["- [revise_expand, D1]", "Accept."].map(judges));
    world.mission_go().ok();

    let told = |step, call: usize| world.step(step).prompts()[call].clone();
    assert!(
        !told("context", 0).contains("idle drills") && !told("mechanics", 0).contains("Tenants")
    );
    assert!(
        told("positioning", 0).contains("Tenants") && !told("positioning", 0).contains("shelf")
    );
    assert!(told("positioning", 1).contains("it says \"database\""));
    assert!(told("challenges", 0).contains("[UV-1, need] Hang a shelf"));
    assert!(!told("challenges", 1).contains("Lending tools"));
    assert!(told("synthesis", 1).contains("UV-1, which was retracted"));
    assert!(told("expand", 1).contains("Revise D1: Say who pays"));

    let report = world.json(["mission", "report"]);
    let atoms = column(&report["truth"]["atoms"], "id");
    let rendered = report["render"].as_str().unwrap();
    for claim in rendered.lines().filter(|line| line.starts_with("- ")) {
        assert!(atoms.iter().any(|id| claim.contains(&format!("[{id}]"))), "{claim}");
    }
    assert_eq!(rendered.lines().filter(|line| line.starts_with("## ")).count(), 5);
    assert!(rendered.contains("retract 1, unresolved 1") && !rendered.contains("Hang a shelf"));
    let truth = world.roll(["mission", "report", "--layer", "truth"]).ok().text();
    assert!(truth.contains("D1: A hall cupboard [UV-2, ME-1]") && !truth.contains("Field Notes"));
}

#[test]
fn a_brainstorm_starts_from_a_bare_task_and_a_request_sends_scouts_and_goes_deeper() {
    let world = World::new();
    world.start_mission("brainstorm", "What could tenants share?");
    assert_eq!(world.steps("role").len(), 10);
    world
        .repo
        .write("ask.json", r#"{"topic": "a", "objective": "b", "depth": 3, "scouts": ["market"]}"#);
    let run =
        world.json(["mission", "run", "a", "--mission", "brainstorm", "--manifest", "ask.json"]);
    let roles = column(&run["steps"], "role");
    assert_eq!(
        roles[..4],
        ["context", "user-value", "creative-leap", "market"].map(|it| format!("{it}-scout"))
    );
    assert_eq!(roles[9..], ["scenario-expander", "moat-expander", "judge"]);
}
