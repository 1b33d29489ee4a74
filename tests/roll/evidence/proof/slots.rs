//! A slot is warm, and yet what is in it never decides a gate or loses a builder's file.

use std::fs;

use serde_json::json;

use crate::support::{World, accept, build, write_script};

fn two_cards(test: &str) -> World {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    world.configure(json!({"test": test, "limits": {"attempts": 1, "revisions": 0}}));
    world
}

#[test]
fn a_card_does_not_pass_on_a_file_that_the_last_cards_test_made() {
    let world = two_cards("sh generate.sh; test -f made.local");
    world.repo.commit("Generate", &[("generate.sh", "touch made.local\n")]);
    world.builder("US-002").plays([build("echo true > generate.sh")]);

    world.go().exits(1);

    assert_eq!(world.merged(), ["US-001"]);
}

/// The test command builds into an ignored folder, and US-002 renames a file that is still needed.
fn with_stale_build() -> World {
    let world = two_cards("mkdir -p dist.local; cp src/* dist.local; sh dist.local/main.sh");
    world.repo.commit("Build", &[("src/main.sh", ". dist.local/util.sh\n"), ("src/util.sh", "")]);
    world.builder("US-002").plays([build("mv src/util.sh src/helpers.sh")]);
    world
}

#[test]
fn a_card_does_not_pass_on_a_folder_that_the_last_cards_test_built() {
    let world = with_stale_build();
    world.go().exits(1);
    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn a_run_that_a_kept_folder_misled_ends_paused_and_verify_is_cold() {
    let world = with_stale_build();
    world.configure(json!({"keep": ["dist.local"]}));
    world
        .builder("US-002")
        .plays([build("mv src/util.sh src/helpers.sh").check("test -f dist.local/util.sh")]);

    world.go().exits(1).says("the base fails in a fresh clone");

    assert_eq!(world.json(["status"])["loop"], "paused");
    world.roll(["attest", "verify", "US-002"]).exits(1);
}

#[test]
fn a_cache_that_one_card_spoils_does_not_make_the_base_look_red() {
    let world = two_cards(
        "if [ -e spoil ]; then mkdir -p cache.local; touch cache.local/bad; fi; test ! -e cache.local/bad",
    );
    world.configure(json!({"keep": ["cache.local"]}));
    world.builder("US-001").plays([build("touch spoil")]);

    world.go().exits(1);

    assert_eq!(world.merged(), ["US-002"]);
    assert!(!world.cycles("cause").contains(&"env".to_owned()));
}

#[test]
fn only_known_folders_and_what_keep_names_stay_warm_and_the_run_then_ends_cold() {
    let folders = "node_modules next.local/cache next.local/pages";
    let world = two_cards(&format!("echo $(ls -d {folders} 2>&-) >> $RUNS; mkdir -p {folders}"));
    world.repo.commit("Ignore", &[(".gitignore", "*.local\nnode_modules\n")]);
    world.set_env("RUNS", world.notes.join("runs"));
    world.configure(json!({"keep": ["next.local/cache"]}));

    world.go().ok();

    assert_eq!(world.note("runs").unwrap(), "\nnext.local/cache node_modules\n\n");
}

#[test]
fn a_run_that_kept_nothing_needs_no_cold_test() {
    let world = two_cards("echo run >> $RUNS");
    world.set_env("RUNS", world.notes.join("runs"));
    world.go().ok();
    assert_eq!(world.note("runs").unwrap(), "run\nrun\n");
}

#[test]
fn a_dependency_that_a_card_drops_is_gone_from_its_gate() {
    let world = two_cards("test -e node_modules/left-pad");
    world.repo.commit("Depend", &[(".gitignore", "node_modules\n"), ("a.lock", "left-pad\n")]);
    world.configure(json!({"setup": "mkdir -p node_modules; touch node_modules/$(cat a.lock)"}));
    world.builder("US-002").plays([build("echo other > a.lock")]);

    world.go().exits(1);

    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn setup_runs_for_each_tree_unless_its_inputs_are_named() {
    for (inputs, merged) in
        [(json!(null), 2), (json!(["schema.txt"]), 2), (json!(["README.md"]), 1)]
    {
        let world = two_cards("grep -qx \"$(cat schema.txt)\" client.local");
        world.repo.commit("A schema", &[("schema.txt", "name\n")]);
        world.configure(json!({"setup": "cp schema.txt client.local", "setup_on": inputs}));
        world.builder("US-002").plays([build("echo stock > schema.txt")]);
        world.go().exits(i32::from(merged < 2));
        assert_eq!(world.merged().len(), merged, "{inputs}");
    }
}

#[test]
fn a_reviewer_gets_what_setup_made_but_no_copied_file_and_no_instructions() {
    let world = World::with_card("US-001");
    world.repo.write("key.local", "mine\n");
    let setup = "test -f key.local && touch installed.local CLAUDE.md";
    world.configure(json!({"setup": setup, "copy": ["key.local"]}));
    world.reviewer("US-001").plays([accept().runs("ls *.local *.md > $NOTES/seen")]);

    world.go().ok();

    assert_eq!(world.note("seen").unwrap(), "README.md\ninstalled.local\n");
}

#[test]
fn a_path_into_the_checkout_leads_a_child_to_its_own_slot() {
    let world =
        two_cards("till && test -z \"$VIRTUAL_ENV\" && test \"$PYTHONPATH\" = \"$PWD/src\"");
    let (root, site) = (&world.repo.path, world.top.join("lib/python3.12/site-packages"));
    write_script(&root.join("till"), "true");
    world.sh("git add till && git commit -qm Till").ok();
    fs::create_dir_all(&site).unwrap();
    fs::write(site.join("__editable__.till.pth"), format!("{}/src\n", root.display())).unwrap();
    world.set_env("PATH", std::env::join_paths([root, &world.bin]).unwrap());
    world.set_env("VIRTUAL_ENV", root.join(".venv"));
    world.configure(json!({"sandbox": {"mode": "off"}}));
    world.builder("US-002").plays([build("echo false >> till")]);

    world.go().exits(1);

    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn a_test_command_that_cannot_start_is_refused_before_an_agent_is_paid() {
    for test in ["no-such-runner --all", "sh ci.sh", "sh lost.sh"] {
        let world = two_cards(test);
        world.repo.commit("CI", &[("ci.sh", "cd . && no-such-runner\n")]);

        world.go().exits(2).says("the test command cannot start on the base");

        assert_eq!(world.builder("US-001").calls(), 0);
    }
}

#[test]
fn python_keeps_no_bytecode_between_the_gates_trees() {
    two_cards(r#"test "$PYTHONDONTWRITEBYTECODE""#).go().ok();
}

#[test]
fn a_copied_folder_leaves_its_tracked_files_to_the_card() {
    let world = World::with_card("US-001");
    world.repo.commit("Configure", &[("config/app.txt", "old\n"), ("config/other.txt", "base\n")]);
    world.repo.write("config/key.local", "mine\n");
    world.repo.write("config/other.txt", "uncommitted\n");
    world.configure(json!({"copy": ["config"], "test": "test -f config/key.local && grep -q base config/other.txt"}));
    world.builder("US-001").plays([build("echo new > config/app.txt")]);

    world.go().ok();

    assert_eq!(world.landed("config/app.txt").unwrap(), "new");
}

#[test]
fn a_new_file_beside_what_setup_made_is_part_of_the_work() {
    let world = World::with_card("US-001");
    world.configure(json!({"setup": "mkdir -p gen && touch gen/stamp"}));
    world.builder("US-001").plays([build("echo x > gen/new.txt")]);

    world.go().ok();

    assert_eq!((world.landed("gen/new.txt").is_some(), world.landed("gen/stamp")), (true, None));
}
