//! Each of the plain missions runs to its end, by way of its own troubles.

use serde_json::{Value, json};

use crate::support::World;
use crate::support::mission::{changes, done, escalates, gives_up, rejects};
use crate::support::world::column;

fn triggers(world: &World) -> Vec<String> {
    column(&world.json(["mission", "explain"])["escalations"], "trigger")
}

#[test]
fn a_feature_is_scoped_again_and_built_again_before_it_is_accepted() {
    let world = World::new();
    world.step("spec").plays([escalates("vague-scope", "Which formats?"), done()]);
    world.step("build").plays(["csv", "tsv"].map(|it| changes(&format!("touch {it}"), "true")));
    world.step("review").plays([rejects("There is no TSV"), done()]);
    world.start_mission("feature-ship", "Add an export command");

    world.mission_go().ok().says("5 of 5 steps");

    assert_eq!(triggers(&world), ["vague-scope", "rejected"]);
    assert_eq!(world.merged(), ["US-001", "US-002"]);
    assert!(world.step("build").prompts()[1].contains("There is no TSV"));
}

#[test]
fn a_treatment_starts_only_on_green_checks_and_is_audited_again_at_its_hard_gate() {
    let world = World::new();
    world.start_mission("treatment", "Get this ready to publish");
    world.repo.commit("Break it", &[("BROKEN", "yes")]);
    world.mission_go().exits(1).says("`sh test.sh` exited with status 1");
    assert_eq!(world.step("security").calls(), 0);

    world.repo.git(["revert", "--no-edit", "HEAD"]);
    world.roll(["mission", "retry", "0"]).ok();
    world.step("review").plays([escalates("hard-gate", "A key is in the history"), done()]);
    world.mission_go().ok();

    assert_eq!(triggers(&world), ["hard-gate"]);
    assert_eq!(world.step("security").calls(), 2);
}

#[test]
fn docs_that_keep_contradicting_the_code_end_as_partial_with_what_merged() {
    let world = World::new();
    let writes =
        changes("mkdir docs; mv ROLL-ARTIFACT.md docs/export.md", "test -f docs/export.md");
    world.step("docs").plays([writes.with("artifact", json!({"path": "docs/export.md"})), done()]);
    world.step("review").plays([escalates("contradicts-code", "The flag is gone")]);
    world.start_mission("docs-release", "Document the export command");

    world.mission_go().exits(1).says("a partial result").says("The pages that were merged stand");

    assert_eq!(world.steps("state"), ["completed", "partial"]);
    assert_eq!(world.files(), [".gitignore", "README.md", "docs/export.md", "test.sh"]);
}

#[test]
fn agents_that_know_none_of_rolls_own_keys_fix_a_bug_by_way_of_a_red_test() {
    let world = World::new();
    let plain = || done().with("unchanged", Value::Null).with("gate", "none").with("trigger", "");
    let in_tmp = plain().then_runs(r#"mv ROLL-ARTIFACT.md "$TMPDIR/map.md"; rm -f stray.pyc"#);
    let in_tmp = in_tmp.with("artifact", json!({"type": "repo-map", "path": "$TMPDIR/map.md"}));
    world.step("diagnose").plays([plain().then_runs("touch stray.pyc"), in_tmp]);
    world.step("fix").plays([plain().with("trigger", "nonsense"), changes("touch two", "true")]);
    world.builder("any").plays([crate::support::build("touch one")]);
    let red = plain().then_runs("touch BROKEN").with("trigger", "regression");
    world.step("test").plays([red, plain()]);
    let torn = done().then_runs("printf '## Verdict\\nDo not accept\\n' >> ROLL-ARTIFACT.md");
    world.step("review").plays([torn, done()]);
    world.start_mission("bugfix", "Fix the crash in the save handler");

    world.mission_go().ok().says("4 of 4 steps");

    assert_eq!(triggers(&world), ["regression"]);
    assert_eq!(world.files(), [".gitignore", "README.md", "one", "test.sh", "two"]);
    assert_eq!(world.states(), ["done", "done"]);
    let kept = &world.repo.refs("refs/roll/steps/")[..];
    let red = kept.iter().find(|name| world.repo.show(name, "BROKEN").is_some()).unwrap();
    assert!(world.step("fix").prompts()[1].contains(red));
    assert!(world.step("review").prompts()[1].contains("reads as `reject`"));
}

#[test]
fn a_clean_security_audit_makes_no_card_even_after_a_second_look() {
    let world = World::new();
    let silent = || done().with("unchanged", Value::Null);
    world.step("fix").plays([silent()]);
    world.step("test").plays([escalates("regression", "A test is red"), silent()]);
    world.start_mission("security-hardening", "Harden the login");

    world.mission_go().ok().says("completed, with no change").says("cost ?");

    assert_eq!(triggers(&world), ["regression"]);
    assert_eq!(world.states(), [""; 0]);
}

#[test]
fn research_that_stays_inconclusive_says_what_stands() {
    let world = World::new();
    let unsure = escalates("inconclusive", "The question is too wide");
    world.step("research").plays([unsure, gives_up("partial", "Two rivals publish no prices")]);
    world.start_mission("research-launch", "Should we launch in March?");

    world.mission_go().exits(1).says("The decision is still open");

    assert_eq!(world.steps("state"), ["completed", "partial", "blocked", "blocked"]);
    assert_eq!(world.step("frame").calls(), 2);
}
