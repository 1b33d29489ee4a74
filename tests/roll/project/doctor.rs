//! `roll doctor` finds every fault at once, gives each its fix, and leaves the project as it was.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{World, until};

/// The states of the checks with this name.
fn states(report: &Value, check: &str) -> Vec<String> {
    let checks = report["checks"].as_array().unwrap().iter();
    let named = checks.filter(|found| found["check"] == check);
    named.map(|found| found["state"].as_str().unwrap().to_owned()).collect()
}

fn everything_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::from([(folder.to_owned(), Vec::new())]);
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        match entry.file_type().unwrap() {
            kind if kind.is_dir() => all.extend(everything_in(&entry.path())),
            kind if kind.is_file() => {
                drop(all.insert(entry.path(), fs::read(entry.path()).unwrap()))
            }
            _ => {}
        }
    }
    all
}

#[test]
fn a_sound_project_passes_with_its_warnings_and_is_left_as_it_was() {
    let world = World::with_card("US-001");
    let hub = world.github();
    hub.repo.push("main", "Newer", &[("new.txt", "new")]);
    world.configure(json!({"sandbox": {"write": [world.top.join("not-yet")]}}));
    let before = everything_in(&world.top);

    let report = world.roll(["doctor", "--quick", "--json"]).ok().json();

    assert_eq!((&report["schema"], &report["ok"]), (&json!("roll.doctor.v1"), &json!(true)));
    for check in ["git", "confinement", "agents", "policy", "forge", "slots", "ledger", "roles"] {
        assert_eq!(states(&report, check), ["ok"], "{check}: {report:#}");
    }
    assert_eq!(states(&report, "agent"), ["unknown", "unknown"]);
    assert_eq!(states(&report, "test"), ["unknown"]);
    assert_eq!(states(&report, "browser"), ["warning"]);
    assert!(everything_in(&world.top) == before);

    hub.set(|settings| settings.token_is_read_only = true);
    assert_eq!(states(&world.json(["doctor"]), "forge"), ["fault"]);
    world.unset_env("GH_TOKEN");
    world.roll(["doctor"]).exits(1).says("fix: set GH_TOKEN");
}

#[test]
fn the_test_command_is_sound_only_if_it_passes_on_the_base_in_a_slot() {
    let world = World::with_card("US-001");
    world.repo.write("untracked.sh", "true\n");
    let passed = world.roll(["doctor", "--json"]).ok().says("Running the tests").json();
    assert_eq!(states(&passed, "test"), ["ok"]);

    for command in ["./test.sh", "sh untracked.sh"] {
        world.configure(json!({"test": command}));
        world.roll(["doctor"]).exits(1).says("`test` exited with status").says("test.log");
    }
    world.configure(json!({"test": "sh test.sh", "setup": "nosuch"}));
    world.roll(["doctor"]).exits(1).says("`setup` exited with status 127").says("nosuch");
}

#[test]
fn beside_a_running_loop_the_tests_are_not_run() {
    let world = World::with_card("US-001");
    let started = world.notes.join("started");
    world.configure(json!({"setup": format!("touch '{}'; sleep 60", started.display())}));
    let mut run = world.start(["loop", "go", "--foreground"]);
    until("the loop's setup", || started.exists());
    assert_eq!(states(&world.json(["doctor"]), "test"), ["unknown"]);
    run.kill();
}

#[test]
fn one_broken_thing_hides_no_other() {
    let world = World::with_card("US-001");
    world.repo.write(".git/roll/ledger.sqlite", "not a database, by a long way".repeat(50));
    world.repo.write(".roll/roles/mine/role.json", "{");
    world.cast(json!(["./gone"]));
    world.configure(json!({"test": "no-such-runner --all", "forge": "git"}));

    let report = world.roll(["doctor", "--json"]).exits(1).json();
    for check in ["ledger", "roles", "agents", "test", "forge"] {
        assert_eq!(states(&report, check), ["fault"], "{check}: {report:#}");
    }
    let checks = report["checks"].as_array().unwrap();
    assert!(checks.iter().all(|found| found["state"] != "fault" || found["fix"].is_string()));

    world.repo.write(".roll/policy.yaml", "test: true\njobs: [\n");
    let report = world.roll(["doctor", "--json"]).exits(1).json();
    let found =
        ["policy", "ledger", "forge", "confinement"].map(|check| states(&report, check).concat());
    assert_eq!(found, ["fault", "fault", "unknown", "ok"]);
}

#[test]
fn outside_a_project_it_checks_the_machine_and_asks_no_model() {
    let world = World::empty();
    world.roll(["doctor"]).exits(1).says("no project was checked");

    let answers = |said| format!(r#"[ "$1" = auth ] || exit 9; echo '{{"loggedIn": {said}}}'"#);
    world.program("claude", &answers(true));
    assert_eq!(states(&world.roll(["doctor", "--json"]).ok().json(), "agent"), ["unknown"]);
    world.program("claude", &format!("{}; exit 1", answers(false)));
    world.roll(["doctor"]).exits(1).says("logged out");
    assert!(!world.home.join(".claude").exists());

    world.program("git", "echo git version 2.30.1");
    world.roll(["doctor", "tools"]).exits(1).says("git 2.30.1 is too old");
}

#[test]
fn skills_are_missing_then_current_then_the_owners() {
    let world = World::empty();
    fs::create_dir(world.home.join(".codex")).unwrap();
    world.roll(["doctor", "skills"]).ok().says("fix: run `roll setup`");
    world.roll(["setup"]).ok();
    assert_eq!(states(&world.json(["doctor", "skills"]), "skills"), ["ok"]);
    fs::write(world.home.join(".codex/skills/roll-fix/SKILL.md"), "mine").unwrap();
    world.roll(["doctor", "skills"]).ok().says("roll-fix/SKILL.md is your own version");
}

#[test]
fn the_language_comes_with_its_source_and_the_locale_is_judged() {
    let world = World::empty();
    world.roll(["doctor", "language"]).ok().says("`en`, the default");
    world.set_env("ROLL_LANG", "zh");
    world.set_env("LC_ALL", "C");
    let report = world.json(["doctor", "language"]);
    assert_eq!(report["checks"][0]["detail"], "it is `zh`, from ROLL_LANG");
    assert_eq!(states(&report, "locale"), ["warning"]);
}

#[test]
fn left_over_protection_is_shown_first_and_undone_only_inside_the_repository() {
    let world = World::with_card("US-001");
    let (root, outside) = (&world.repo.path, world.notes.join("outside"));
    fs::write(&outside, "").unwrap();
    std::os::unix::fs::symlink(&outside, root.join("link")).unwrap();
    let paths = [root.join("README.md"), outside, root.join("link"), root.join("../notes/outside")];
    paths.iter().for_each(|path| fs::set_permissions(path, Permissions::from_mode(0o444)).unwrap());
    let entries = paths.each_ref().map(|path| json!({"path": path, "mode": 0o4755}));
    let note = json!({"repoCwd": root, "cycleId": "c", "entries": entries});
    world.repo.write(".roll/loop/main-checkout-protection.json", note.to_string());
    world.repo.write(".git/config.lock", "roll main-checkout git lock sentinel\n");
    world.repo.write(".git/index.lock", "");
    let modes = || [0, 1].map(|at| paths[at].metadata().unwrap().permissions().mode() & 0o7777);

    world.roll(["doctor"]).exits(1).says("roll doctor repair-protection");
    world.roll(["doctor", "repair-protection"]).exits(1).says("To make writable: README.md");
    assert_eq!(modes(), [0o444, 0o444]);

    world.roll(["doctor", "repair-protection", "--yes"]).ok();
    assert_eq!(modes(), [0o644, 0o444]);
    assert_eq!(
        ["config", "index"].map(|it| root.join(format!(".git/{it}.lock")).exists()),
        [false, true]
    );
    world.roll(["doctor", "repair-protection"]).ok().says("nothing to repair");
}
