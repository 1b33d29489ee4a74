//! Proofs from a runner that names its tests: the real cargo, with tests inside the source.

use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use super::deliver;
use crate::support::World;

const LIB: &str = "pub fn price(count: u32) -> u32 {
    count * 10
}

#[cfg(test)]
mod tests {
    #[test]
    fn prices() {
        assert_eq!(super::price(2), 20);
    }
}
";

fn crate_of_prices() -> World {
    let world = World::new();
    let sysroot = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let bin = Path::new(str::from_utf8(&sysroot).unwrap().trim()).join("bin");
    let linkers = ["cc", "ld", "as"].into_iter().flat_map(which::which);
    linkers.chain(["cargo", "rustc"].map(|tool| bin.join(tool))).for_each(|it| world.install(&it));
    let manifest = "[package]\nname = \"shop\"\nedition = \"2021\"\n[lib]\ndoctest = false\n";
    let files = [("Cargo.toml", manifest), ("src/lib.rs", LIB), (".gitignore", "target\n*.lock\n")];
    world.repo.commit("A shop", &files);
    world.configure(json!({"test": "cargo test", "limits": {"attempts": 1, "revisions": 0}}));
    world
}

fn rewrite(world: &World, edits: &[(&str, &str)], checks: &[&str]) -> Value {
    let lib = edits.iter().fold(LIB.to_owned(), |lib, (old, new)| lib.replace(old, new));
    deliver(world, &format!("cat > src/lib.rs <<'END'\n{lib}END\n"), checks)
}

#[test]
fn inline_tests_are_laid_over_the_old_code() {
    let tests = "mod tests {
    #[test]
    fn ten() {
        assert_eq!(super::price(10), 90);
    }

    #[test]
    fn one() {
        assert_eq!(super::price(1), 10);
    }
";
    let edits = [("count * 10", "count * if count > 9 { 9 } else { 10 }"), ("mod tests {", tests)];

    let checked = rewrite(&crate_of_prices(), &edits, &["cargo test ten", "cargo test one"]);

    assert_eq!([&checked[0]["basis"], &checked[1]["proof"]], ["test", "passes"]);
}

#[test]
fn an_old_test_cannot_notice_a_mutant_for_a_new_test_that_asserts_nothing() {
    let edits = [
        ("count * 10\n}", "10 * count\n}\n\npub fn refund() {}"),
        (
            "mod tests {",
            "mod tests {\n    #[test]\n    fn refunds() {\n        super::refund();\n    }\n",
        ),
    ];

    let checked = rewrite(&crate_of_prices(), &edits, &["cargo test"]);

    assert_eq!(checked[0]["proof"], "present", "{checked:#}");
}

#[test]
fn a_rewritten_test_is_changed_behaviour_and_an_ignored_one_is_switched_off() {
    let (world, dearer) = (crate_of_prices(), ("count * 10", "count * 11"));
    rewrite(&world, &[dearer, ("20", "22")], &["cargo test"]);
    assert!(world.page("US-001").contains("fail on the new code: tests::prices"));
    assert_eq!(world.merged(), ["US-001"]);

    let world = crate_of_prices();
    let ignored = ("#[test]", "#[test]\n    fn other() {}\n\n    #[test]\n    #[ignore]");
    rewrite(&world, &[dearer, ignored], &["true"]);
    assert!(world.cycles("reason")[0].contains("no longer run: `tests::prices`"));
}
