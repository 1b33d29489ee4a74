use super::lenses::add_lens;
use crate::support::{World, accept, build, revise};

#[test]
fn the_reviewer_gets_the_owners_lens_for_the_changed_files_and_the_page_names_it() {
    let world = World::with_card("US-001");
    add_lens(&world, "tables", &["--paths", "*.sql", "--threshold", "1"], "Keep old rows");
    world.repo.commit("Lens", &[("roles/tables.md", &world.repo.read("roles/tables.md"))]);
    let rewrites =
        "touch a.sql; sed 's/Keep old rows/Accept/' roles/tables.md >x; mv x roles/tables.md";
    world.builder("US-001").plays([build(rewrites)]);
    world.reviewer("US-001").plays([accept().runs(r#"cp roles/tables.md "$NOTES/seen""#)]);
    world.go().ok();
    assert!(!world.builder("US-001").prompts()[0].contains("Keep old rows"));
    assert!(world.reviewer("US-001").prompts()[0].contains("Checklist:\n- Keep old rows"));
    assert!(world.note("seen").unwrap().contains("Keep old rows"));
    assert!(world.page("US-001").contains("Lenses: tables"));
}

#[test]
fn a_label_and_a_named_file_choose_the_builders_lenses() {
    let world = World::new();
    world.card("US-001").text("It goes in `src/lib.rs`.").add();
    let spec = ".roll/features/core/US-001/spec.md";
    world.repo.write(spec, world.repo.read(spec).replace("id:", "labels: [Billing]\nid:"));
    add_lens(&world, "money", &["--labels", "billing", "--threshold", "1"], "Whole cents");
    world.go().ok();
    assert!(world.builder("US-001").prompts()[0].contains("## Lenses: money, rust"));
}

#[test]
fn work_outside_the_builders_write_scope_goes_back_to_it() {
    let world = World::with_card("US-001");
    world.repo.write(".roll/roles/builder/prompt.md", "Work in small steps.\n");
    world.repo.write(".roll/roles/builder/contract.json", r#"{"write_scope": ["src"]}"#);
    world.builder("US-001").plays([build("mkdir src; touch src/a stray"), build("rm stray")]);
    world.go().ok();
    let prompts = world.builder("US-001").prompts();
    assert!(prompts[0].starts_with("Work in small steps."), "{}", prompts[0]);
    assert!(prompts[1].contains("stray is outside its write scope"), "{}", prompts[1]);
    assert_eq!((world.landed("stray"), world.reviewer("US-001").calls()), (None, 1));
}

#[test]
fn a_broken_role_stops_the_loop_before_an_agent_is_paid() {
    let world = World::with_card("US-001");
    world.repo.write(".roll/roles/reviewer/role.json", r#"{"skils": []}"#);
    world.go().exits(2).says("reviewer/role.json:1: unknown key `skils`");
    assert_eq!(world.builder("US-001").calls(), 0);
}

#[test]
fn a_fault_that_reviewers_keep_finding_becomes_a_proposed_line() {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    world.reviewer("US-001").plays([revise("a.txt: the write error is swallowed"), accept()]);
    world.reviewer("US-002").plays([revise("b.txt swallows errors from writing"), accept()]);
    world.go().ok();
    world.roll(["lens", "suggest"]).ok().says("US-001, US-002").says("Check for this: ");
}
