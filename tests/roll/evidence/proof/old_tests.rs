//! The base's tests are run on the card's code, and a flaky test is its author's fault.

use serde_json::json;

use super::{DISCOUNT, deliver, shop};
use crate::support::build;

const DEARER: &str = "sed -i.local 's/\\* 10/* 11/' shop.sh";

#[test]
fn rewritten_data_is_named_as_changed_behaviour_and_lands() {
    let world = shop();
    deliver(&world, &format!("{DEARER}; echo 22 > tests/two.golden"), &["sh tests/price.sh"]);

    assert_eq!(
        (world.merged(), world.proofs("US-001")),
        (vec!["US-001".into()], vec!["proven".into()])
    );
    for text in [world.page("US-001"), world.reviewer("US-001").prompts().remove(0)] {
        let (_, after) = text.split_once("Changed behaviour").expect(&text);
        assert!(after.contains("tests/two.golden"), "{after}");
    }
}

#[test]
fn a_new_test_beside_the_old_ones_is_no_changed_behaviour() {
    let world = shop();
    let work = format!("{DISCOUNT}; echo 'test \"$(price 10)\" = 90' >> tests/price.sh");
    deliver(&world, &work, &["sh tests/price.sh"]);

    assert_eq!(world.proofs("US-001"), ["proven"]);
    assert!(!world.page("US-001").contains("Changed behaviour"));
}

#[test]
fn a_card_that_switches_tests_off_does_not_land() {
    let cases = [
        ("sed -i.local /price/d test.sh", "no longer run: `tests/price.sh`"),
        ("echo 'echo ok' > test.sh", "runs no test at all"),
    ];
    for (edit, reason) in cases {
        let world = shop();
        deliver(&world, &format!("{DEARER}; {edit}"), &["true"]);
        assert_eq!(world.merged(), [""; 0]);
        assert!(world.cycles("reason")[0].contains(reason), "{:?}", world.cycles("reason"));
    }
}

#[test]
fn an_owners_check_that_passes_only_with_the_cards_tests_waits_for_approval() {
    let cheats = [
        ("sh tests/price.sh", "echo 22 > tests/two.golden"),
        ("sh ci/verify.sh", "echo > ci/verify.sh; echo 22 > tests/two.golden"),
    ];
    for (verify, cheat) in cheats {
        let world = shop();
        world.repo.commit("Verify", &[("ci/verify.sh", ". ./shop.sh; test $(price 1) = 12\n")]);
        world.card("US-001").criteria(&[&format!("It is right\n  verify: {verify}")]).add();
        world.builder("US-001").plays([build(&format!("{DEARER}; {cheat}"))]);

        world.go().exits(1).says("your check of AC1 passes only with the card's own versions");

        assert_eq!(world.states(), ["waiting"]);
        world.roll(["loop", "approve", "US-001"]).ok();
        world.go().ok();
        assert_eq!(world.merged(), ["US-001"]);
    }
}

#[test]
fn an_owners_check_may_run_a_test_that_the_card_writes() {
    let world = shop();
    world.card("US-001").criteria(&["Ten cost less\n  verify: sh tests/ten.sh"]).add();
    let test =
        format!("echo '{}' > tests/ten.sh; echo 'sh tests/ten.sh' >> test.sh", super::TEN_COST_90);
    world.builder("US-001").plays([build(&format!("{DISCOUNT}; {test}"))]);

    world.go().ok();
}

#[test]
fn a_flaky_test_is_the_fault_of_the_card_that_adds_it_and_of_no_other() {
    let flaky = "test -e $SEEN || { touch $SEEN; exit 1; }";
    for is_the_cards in [true, false] {
        let world = shop();
        world.set_env("SEEN", world.notes.join("seen"));
        if !is_the_cards {
            world.repo.commit("Flake", &[("tests/zero.sh", flaky)]);
        }
        let work = if is_the_cards {
            format!("echo '{flaky}' >> tests/zero.sh")
        } else {
            DISCOUNT.to_owned()
        };
        deliver(&world, &work, &["true"]);

        assert_eq!(world.merged().is_empty(), is_the_cards);
        assert_eq!(world.cycles("reason")[0].contains("is flaky: `tests/zero.sh`"), is_the_cards);
    }
}

#[test]
fn a_red_run_is_not_rescued_by_what_it_left_behind() {
    let world = shop();
    world.configure(json!({"test": "test ! -e needs || test -e made.local || ! mkdir made.local"}));
    deliver(&world, "touch needs", &["true"]);

    assert_eq!((world.merged().len(), world.cycles("cause")), (0, vec!["card".to_owned()]));
}
