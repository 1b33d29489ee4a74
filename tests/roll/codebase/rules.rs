//! The project keeps its own rules: each is tied to code, to a test and to the manual.

mod registry;

use std::collections::BTreeSet;
use std::io::Write;

use self::registry::{Gate, Tie};
use crate::support::{Repo, World, generated};

fn this_project() -> Repo {
    Repo { path: env!("CARGO_MANIFEST_DIR").into() }
}

/// What fails the audit, and what is only reported.
fn audit(repo: &Repo) -> (Vec<String>, Vec<String>) {
    let (rules, inventory) = registry::load(repo);
    let mut faults = [rules.faults(repo), inventory.faults(repo, &rules)].concat();
    // An unpacked archive has no history to have drifted in.
    let mut drift =
        if repo.try_git(["rev-parse", "HEAD"]).is_ok() { rules.drift(repo) } else { vec![] };
    if rules.gates.doc_drift == Gate::Hard {
        faults.append(&mut drift);
    }
    (faults, drift)
}

#[test]
fn every_rule_is_enforced_proven_and_explained() {
    let (faults, drift) = audit(&this_project());
    for line in drift {
        // Unlike `eprintln!`, this shows although the test passes.
        writeln!(std::io::stderr(), "note: the manual may be behind on {line}").unwrap();
    }
    assert!(faults.is_empty(), "policy/ is out of date:\n{}", faults.join("\n"));
}

#[test]
fn the_page_of_rules_shows_each_with_its_code_and_its_tests() {
    let project = this_project();
    let (registry, _) = registry::load(&project);
    let links = |ties: &[Tie]| {
        let paths: BTreeSet<&str> = ties.iter().map(|tie| tie.path.as_str()).collect();
        let short = |path: &str| {
            path.trim_start_matches("src/").trim_start_matches("tests/roll/").to_owned()
        };
        paths
            .iter()
            .map(|path| format!("[{}](../{path})", short(path)))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let rows = registry.rules.iter().map(|rule| {
        let (code, tests) = (links(&rule.enforcement), links(&rule.verification));
        format!(
            "| {} | {}<br>{} | {code} | {tests} |\n",
            rule.id, rule.statement, rule.statement_zh
        )
    });
    let heading = "| Rule | | Enforced in | Proven in |\n| --- | --- | --- | --- |\n";
    let page = project.read("policy/README.md");
    let (before, _) = page.split_once(heading).expect("the table's heading");
    generated("policy/README.md", &format!("{before}{heading}{}", rows.collect::<String>()));
}

#[test]
fn the_audit_finds_each_kind_of_fault_and_soft_drift_is_only_reported() {
    const RULES: &str = "{version: 2, gates: {doc_drift: soft}, rules: [{id: I1, kind: invariant,
        statement: s, statement_zh: s, owner_domain: d, severity: block,
        enforcement: [{path: src/a.rs, marker: fn a}], verification: [{path: t.rs, marker: t}],
        docs: [{path: a.md, marker: A}]}], doc_surfaces: [{id: a, paths: [src/**], docs: [a.md]}]}";
    const SET: &str =
        "{id: all, purpose: p, roots: [src], include: ['**'], exclude: [], allow_overlap_with: []}";
    let inventory = format!(
        "{{version: 1, coverage_sets: [{SET}], candidates:
         [{{path: src/a.rs, marker: fn a, classification: registered, rule_id: I1}}]}}"
    );
    let (rules_file, inventory_file) = ("policy/rules.yaml", "policy/rules-inventory.yaml");
    let scratch = tempfile::tempdir().unwrap();
    let repo = Repo::init(scratch.path(), "main");
    let sound = [
        (rules_file, RULES),
        (inventory_file, &inventory),
        ("src/a.rs", "fn a() {}"),
        ("t.rs", "#[test]\nfn t() {}"),
        ("a.md", "A"),
    ];
    repo.commit("Start", &sound);
    assert_eq!(audit(&repo), (vec![], vec![]));

    repo.commit("Change the code alone", &[("src/a.rs", "fn a() { }")]);
    assert_eq!(audit(&repo), (vec![], vec!["a: 1 commit(s) since a.md changed".to_owned()]));

    let two_sets = inventory.replace(SET, &format!("{SET}, {}", SET.replace("id: all", "id: too")));
    for (path, spoilt, fault) in [
        (rules_file, RULES.replace("soft", "hard"), "since a.md changed"),
        ("src/a.rs", "fn another() {}".to_owned(), "enforcement is stale"),
        ("t.rs", "#[test]\n#[ignore]\nfn t() {}".to_owned(), "verification is stale"),
        (inventory_file, inventory.replace("I1", "I9"), "registered to I9"),
        (inventory_file, inventory.replace("[src]", "[gone]"), "covers no file"),
        (inventory_file, two_sets, "all overlaps too"),
        ("src/new.rs", String::new(), "src/new.rs is not classified"),
    ] {
        repo.write(path, spoilt);
        let (faults, _) = audit(&repo);
        assert!(faults.iter().any(|found| found.contains(fault)), "{fault}: {faults:?}");
        repo.git(["checkout", "-q", "."]);
    }
}

#[test]
fn only_loop_go_starts_work_and_nothing_outlives_it() {
    let world = World::with_card("US-001");
    for command in
        ["init --yes", "setup", "idea More", "status", "next", "loop pause", "loop resume"]
    {
        world.roll(command.split(' ')).ok();
    }
    assert_eq!((world.builder("US-001").calls(), world.processes()), (0, vec![]));

    world.go_once().ok();

    assert_eq!((world.merged(), world.processes()), (vec!["US-001".to_owned()], vec![]));
}
