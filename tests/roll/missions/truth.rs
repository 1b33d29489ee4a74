//! A mission says only what is true, and the everyday screens know of it.

use serde_json::{Value, json};

use crate::support::mission::hands;
use crate::support::{Output, World, column};

fn mission(world: &World, line: &str) -> Output {
    world.roll(["mission"].into_iter().chain(line.split(' ')))
}

fn start_own(world: &World, steps: &str) {
    let file = format!("schema: roll-mission/v1\nstop_when: Done.\npartial: Some.\nsteps: {steps}");
    world.repo.write(".roll/missions/own.yaml", file);
    world.start_mission("own", "Move the rows");
}

fn skip_step(world: &World, flags: &str) {
    world.repo.write("notes.md", "# Notes\n");
    mission(world, format!("complete notes.md --force {flags}").trim()).ok();
}

fn next(world: &World) -> String {
    world.json(["next"])["command"].as_str().unwrap().to_owned()
}

#[test]
fn a_yes_with_a_reservation_does_not_complete_a_run() {
    let world = World::new();
    start_own(&world, "[{role: spec-writer}, {role: critic-reviewer, sections: [verdict]}]");
    let review = |verdict: &str, flags: &str| {
        world.repo.write("review.md", format!("## Verdict\n{verdict}\n"));
        mission(&world, format!("complete review.md {flags}").trim())
    };
    skip_step(&world, "");
    review("Approved, apart from the race.", "").exits(2).says("says more than yes");
    review("LGTM, but do not merge", "--verdict accept").exits(2).says("reads as `reject`");
    review("Approve after fixing the null check.", "").ok().says("sent the work back");
    skip_step(&world, "");
    review("**Accept**", "").ok().says("is complete").says("It only reports");
}

#[test]
fn a_finding_stays_open_through_silence_and_only_the_owner_accepts_its_risk() {
    let world = World::new();
    world.repo.commit("Add code", &[("src/a.py", "x = 1\n")]);
    let domain = json!({"id": "backend", "role": "swarm-backend-agent", "patterns": ["src/**"]});
    let manifest = json!({"domains": [domain], "stages": ["health-c"], "checks": []});
    world.repo.write("swarm-manifest.json", manifest.to_string());
    let wave = |findings: &str| {
        let rest = "## Remediations\nA\n## Files touched\nB\n## Build status\nC\n";
        hands(format!("## Findings\n{findings}\n{rest}"))
    };
    let waived = "- B1 [critical] Passwords are logged, at src/a.py:1\n  status: accepted_risk";
    world.step("health-c.backend").plays([wave(waived), wave("None.")]);
    mission(&world, "swarm").ok();
    world.mission_go().exits(1).says("Open findings: 1");

    mission(&world, "swarm verify").exits(1).says("Passwords are logged");
    mission(&world, "swarm findings").ok().says("roll mission accept-risk B1");
    mission(&world, "cards").ok().says("Passwords are logged");
    let opened = mission(&world, "report --open").ok();
    let page = world.repo.read(opened.stdout.split_whitespace().last().unwrap());
    assert!(page.contains("src/a.py:1</h3>"), "{page}");

    mission(&world, "accept-risk B2 fine").exits(2).says("names 0 open findings");
    mission(&world, "accept-risk b1 the log is private").ok().says("roll mission retry");
    mission(&world, "swarm verify").ok();
    mission(&world, "cards").ok().says("no open finding");
    mission(&world, "explain").ok().says("the log is private");
}

#[test]
fn a_routed_run_has_a_step_that_may_change_files_or_says_that_it_only_reports() {
    let world = World::new();
    let delivering = |args: &[&str]| -> Vec<Value> {
        let run = world.json(["mission", "run"].iter().chain(args).copied());
        let steps = run["steps"].as_array().unwrap().iter();
        steps.filter(|step| step["delivers"] == true).map(|step| step["role"].clone()).collect()
    };
    assert_eq!(delivering(&["the README is stale", "--pack", "docs"])[0], "docs-architect");
    assert_eq!(delivering(&["fix the XSS", "--pack", "security"]), ["backend-engineer"]);
    assert_eq!(delivering(&["rename the brand, and its tone"]), ["backend-engineer"]);
    mission(&world, "run compare competitors --pack research").ok().says("the run only reports");
    mission(&world, "run add a brainstorm mode").ok().says("the run only reports");
}

#[test]
fn status_and_next_follow_a_run() {
    let world = World::new();
    start_own(&world, "[{role: spec-writer, gate: approval}, {role: backend-engineer}]");
    let id = world.json(["mission", "explain"])["id"].as_str().unwrap().to_owned();
    assert_eq!(next(&world), format!("roll mission next {id}"));

    skip_step(&world, "");
    let approve = format!("roll mission approve {id}");
    assert_eq!(next(&world), approve);
    assert_eq!(world.json(["next"])["state"], "mission");
    world.roll(["status"]).ok().says(&approve);
    assert_eq!(column(&world.json(["mission", "status"])["needs"], "command"), [approve]);

    mission(&world, "approve").ok();
    mission(&world, "fail failed it is disabled").ok();
    assert_eq!(next(&world), format!("roll mission retry 1 --run {id}"));
    world.set_env("ROLL_LANG", "zh");
    for command in ["next", "status", "mission status", "mission explain", "mission report"] {
        world.roll(command.split(' ')).ok().says("it is disabled");
    }
}

#[test]
fn a_reverted_merge_fails_its_step_at_once_and_holds_the_steps_after_it() {
    let world = World::with_card("FIX-001");
    world.start_mission("bugfix", "Fix the crash");
    skip_step(&world, "");
    world.go().ok();
    skip_step(&world, "--card FIX-001");
    skip_step(&world, "");

    world.repo.git(["revert", "--no-edit", "HEAD"]);
    assert_eq!(column(&world.json(["mission", "run", "list"])["runs"], "state"), ["failed"]);
    assert_eq!(world.steps("state"), ["completed", "failed", "completed", "blocked"]);
    world.repo.git(["revert", "--no-edit", "HEAD"]);
    assert_eq!(world.steps("state"), ["completed", "completed", "completed", "pending"]);
}

#[test]
fn a_finding_is_open_again_when_its_fix_is_reverted_and_is_listed_until_it_has_a_card() {
    let world = World::with_card("FIX-001");
    let audit = "role: security-reviewer, sections: [findings]";
    let fix = "role: backend-engineer, delivers: true";
    start_own(&world, &format!("[{{{audit}}}, {{{fix}}}, {{id: again, {audit}}}]"));
    let report = |status: &str| {
        let finding = format!("- S1 [critical] Keys are logged, at a.py:1\n  status: {status}");
        world.repo.write(".roll/audit.md", format!("## Findings\n{finding}\n"));
        mission(&world, "complete .roll/audit.md").ok();
    };
    let needs = || column(&world.json(["mission", "status"])["needs"], "command").join("\n");
    report("open");
    world.go().ok();
    skip_step(&world, "--card FIX-001");
    report("fixed");
    mission(&world, "cards").ok().says("no open finding");
    assert_eq!(needs(), "");

    world.repo.git(["revert", "--no-edit", "HEAD"]);
    assert!(needs().contains("roll mission cards"), "{}", needs());
    mission(&world, "cards --yes").ok().says("Keys are logged");
    assert!(!needs().contains("roll mission cards"), "{}", needs());
}

#[test]
fn a_finding_that_only_the_hand_back_or_only_prose_has_is_not_lost() {
    let world = World::new();
    start_own(
        &world,
        "[{id: audit, role: component-auditor, sections: [findings], checks: [findings]}]",
    );
    let prose = hands("## Findings\nKeys are logged at a.py:1, which is critical.\n");
    let listed = hands("## Findings\n- [low] A typo in the banner, at a.py:2\n")
        .with("findings", json!([{"text": "The banner has a typo"}, {"text": "Keys are logged"}]));
    world.step("audit").plays([prose, listed]);
    world.mission_go().ok();

    let titles = column(&world.json(["mission", "cards"])["findings"], "title");
    assert_eq!(titles, ["Keys are logged", "[low] A typo in the banner, at a.py:2"]);
}

#[test]
fn a_reroute_to_a_role_that_cannot_deliver_is_warned_of() {
    let world = World::new();
    world.start_mission("bugfix", "Fix the crash");
    mission(&world, "reroute 1 security-reviewer why").ok().says("may make none");
}

#[test]
fn a_packets_corrections_do_not_change_its_route() {
    let world = World::new();
    world.repo.write("p.md", "## Title\nAdd CSV export\n");
    let route = || world.json(["mission", "route", "p.md"])["chain"].clone();
    let before = route();
    world.roll(["mission", "review", "p.md", "reject", "--correction", "Fix the crash"]).ok();
    assert!(before.is_array());
    assert_eq!(route(), before);
}

#[test]
fn a_packets_verdict_is_listed_and_its_corrections_reach_the_run() {
    let world = World::new();
    world.repo.write("p.md", "## Title\nFix the crash on save\n");
    mission(&world, "review p.md reject --correction Lock-it --next-owner ui-designer").ok();

    assert_eq!(next(&world), "roll mission run --packet p.md");
    mission(&world, "status").ok().says("p.md: reject");
    mission(&world, "route p.md").ok().says("Lock-it").says("ui-designer");
    mission(&world, "run --packet p.md").ok().says("Required corrections").says("Lock-it");
    assert_eq!(column(&world.json(["status"])["needs"], "kind"), ["waiting"]);
}

#[test]
fn dispatch_of_a_composite_run_shows_the_steps_of_every_part() {
    let world = World::new();
    mission(&world, "run fix the crash and then write the release notes").ok();

    let steps = &world.json(["mission", "dispatch"])["steps"];

    assert_eq!(column(steps, "id"), ["diagnose", "fix", "test", "review", "docs", "review"]);
    assert!(steps[4]["prompt"].as_str().unwrap().contains("write the release notes"));
    assert_eq!(world.json(["mission", "run", "list"])["runs"].as_array().unwrap().len(), 2);
}
