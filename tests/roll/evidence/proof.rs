//! What a check has to do to earn each word, and that the gate judges only the card's own tree.

mod old_tests;
mod rust;
mod slots;

use serde_json::{Value, json};

use crate::support::{World, build};

const SHOP: &str = "price() {\n  echo $(($1 * 10))\n}\n";
const DISCOUNT: &str = "sed -i.local 's/\\* 10/* ($1 > 9 ? 9 : 10)/' shop.sh";
const REFUND: &str = "printf 'refund() {\\n  echo $(($1 * 10))\\n}\\n' >> shop.sh";
const STUB: &str = "printf 'refund() {\\n  :\\n}\\n' >> shop.sh";
const COMMENT: &str = "echo '# Ten or more get a discount.' >> shop.sh";
const TEN_COST_90: &str = r#". ./shop.sh; test "$(price 10)" = 90"#;

/// A project in shell, whose tests no runner reports on.
fn shop() -> World {
    let world = World::new();
    let files = [
        ("shop.sh", SHOP),
        ("test.sh", "set -e\nsh tests/price.sh\nsh tests/zero.sh\n"),
        ("tests/price.sh", ". ./shop.sh\ntest \"$(price 2)\" = \"$(cat tests/two.golden)\"\n"),
        ("tests/zero.sh", ". ./shop.sh\ntest \"$(price 0)\" = 0\n"),
        ("tests/two.golden", "20\n"),
    ];
    world.repo.commit("A shop", &files);
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
    world
}

/// One try at US-001, with a criterion for each check. Returns what `attest` says of them.
fn deliver(world: &World, work: &str, checks: &[&str]) -> Value {
    world.card("US-001").criteria(&vec!["It is so"; checks.len()]).add();
    let offers = (1..).zip(checks).map(|(n, run)| json!({"ac": format!("AC{n}"), "run": run}));
    world.builder("US-001").plays([build(work).with("checks", Value::from_iter(offers))]);
    let run = world.go();
    run.exits(i32::from(world.merged().is_empty()));
    world.json(["attest", "US-001"])["criteria"].take()
}

#[track_caller]
fn earns(work: &str, check: &str, proof: &str, why: &str) {
    let checked = &deliver(&shop(), work, &[check])[0];
    let said = checked["basis"].as_str().or(checked["note"].as_str()).unwrap_or_default();
    assert!(checked["proof"] == proof && said.contains(why), "{check}: {checked:#}");
}

#[test]
fn a_check_that_runs_the_changed_code_and_fails_without_it_is_proof() {
    earns(DISCOUNT, TEN_COST_90, "proven", "behaviour");
}

#[test]
fn a_new_function_is_proven_by_a_mutant_that_the_page_and_the_reviewer_see() {
    let world = shop();
    let checked = deliver(&world, REFUND, &[r#". ./shop.sh; test "$(refund 2)" = 20"#; 2]);

    assert_eq!(
        (&checked[1]["proof"], &checked[1]["mutant"]["line"]),
        (&json!("proven"), &json!(5))
    );
    let (page, prompt) = (world.page("US-001"), world.reviewer("US-001").prompts().remove(0));
    for text in [&page, &prompt] {
        assert!(text.contains("shop.sh:5") && text.contains("+ echo $(($1 + 10))"), "{text}");
        assert!(text.contains("stands for AC2 too"), "{text}");
    }
    world.roll(["attest", "audit"]).ok();
}

#[test]
fn the_presence_of_a_name_or_of_text_is_no_proof() {
    earns(COMMENT, "grep -q discount shop.sh", "present", "only looks at files");
    earns(STUB, ". ./shop.sh; refund", "present", "no line that a mutant could change");
    earns(REFUND, ". ./shop.sh; command -v refund", "present", "no test noticed a mutant");
    earns(REFUND, "sh tests/zero.sh && grep -q refund shop.sh", "present", "text in comments");
    earns(DISCOUNT, "! env sh -s <<E\ngrep -q '1 . 10' shop.sh\nE", "present", "does not load");
    earns(
        "echo RATE=9 >> shop.sh",
        "(set -u; . ./shop.sh; : $RATE) 2>/dev/null",
        "present",
        "missing",
    );
}

#[test]
fn a_new_script_that_the_check_runs_is_laid_over_the_base_too() {
    let work = format!("{DISCOUNT}; mkdir ci; echo 'echo all checks passed' > ci/check.sh");
    earns(&work, "sh ci/check.sh", "passes", "");
}

#[test]
fn a_check_of_a_document_counts_beside_code_only_when_the_code_is_proven_too() {
    let (work, readme) =
        (format!("{DISCOUNT}; echo discount >> README.md"), "grep -q discount README.md");
    earns("echo discount >> README.md", readme, "proven", "data");
    earns(&work, readme, "present", "nothing proves the code");
    let world = shop();
    deliver(&world, &work, &[readme, TEN_COST_90]);
    assert_eq!(world.proofs("US-001"), ["proven"; 2]);
}

#[test]
fn a_check_that_gives_both_answers_on_one_tree_is_no_proof() {
    for answers in ["1 | 3 | 5", "1"] {
        let world = shop();
        world.set_env("RUNS", world.notes.join("runs"));
        let check =
            format!("echo >> $RUNS; case $(($(wc -l < $RUNS))) in {answers}) ;; *) exit 1 ;; esac");
        let checked = &deliver(&world, "echo more >> README.md", &[&check])[0];
        assert_eq!(checked["proof"], "passes", "{checked:#}");
    }
}

#[test]
fn a_mutant_that_hangs_proves_nothing_and_does_not_stall_the_gate() {
    let work = "printf 'settle() {\\n  while [ $1 -eq 0 ]; do sleep 1; done\\n}\\n' >> shop.sh";
    earns(work, ". ./shop.sh; settle 2", "present", "1 ran out of time");
}

#[test]
fn a_check_that_needs_the_tests_build_gets_it_on_every_tree() {
    for (work, proof) in [(DISCOUNT, "proven"), (REFUND, "passes")] {
        let world = shop();
        world.configure(json!({"test": "cp shop.sh built.local"}));
        let check = if proof == "proven" {
            r#". ./built.local; test "$(price 10)" = 90"#
        } else {
            ". ./built.local"
        };
        assert_eq!(deliver(&world, work, &[check])[0]["proof"], proof);
        world.roll(["attest", "verify", "US-001"]).ok();
    }
}

#[test]
fn only_the_owner_or_a_refactor_makes_a_criterion_one_that_holds() {
    let world = shop();
    world.configure(json!({"evidence": {"require": "proven"}}));
    world.card("US-001").criteria(&["Prices stay\n  holds: sh test.sh"]).add();
    world.card("US-002").add();
    world.card("REFACTOR-001").add();
    world.builder("any").plays([build("echo \"# $ROLL_CARD\" >> shop.sh").check("sh test.sh")]);

    world.go().exits(1).says("AC1's check passes without the change too");

    assert_eq!(world.merged(), ["US-001", "REFACTOR-001"]);
    assert_eq!([world.proofs("US-001"), world.proofs("REFACTOR-001")], [["holds"]; 2]);
    let north = world.json(["north"]).to_string();
    assert!(north.contains(r#""holds":2"#) && north.contains(r#""present":0"#), "{north}");
}

#[test]
fn a_merge_that_is_only_present_is_not_green_and_a_strict_project_refuses_it() {
    let world = shop();
    deliver(&world, COMMENT, &["grep -q discount shop.sh"]);
    assert!(world.page("US-001").contains(r#"class="outcome warn""#));

    let world = shop();
    world.configure(json!({"evidence": {"require": "proven"}}));
    deliver(&world, COMMENT, &["grep -q discount shop.sh"]);
    assert_eq!(world.merged(), [""; 0]);
}

#[test]
fn a_large_file_hides_no_change_from_the_reviewer() {
    let world = shop();
    deliver(&world, "seq 500000 > a.csv; seq 50000 > a.lock; echo true > tests/zero.sh", &["true"]);

    let prompt = world.reviewer("US-001").prompts().remove(0);
    let places = ["-test \"$(price 0)\" = 0", "diff --git a/a.csv", "diff --git a/a.lock"];
    let places = places.map(|words| prompt.find(words).expect(words));
    assert!(places.is_sorted() && prompt.len() < 300_000);
    assert!(prompt.contains("tests/zero.sh: removes 1 assertion"));
}
