//! A slot is warm, and yet what is in it never decides a gate or loses a builder's file.

use serde_json::json;

use crate::support::{World, build};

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

#[test]
fn a_cache_that_one_card_spoils_does_not_make_the_base_look_red() {
    let world = two_cards(
        "if [ -e spoil ]; then mkdir -p cache.local; touch cache.local/bad; fi; test ! -e cache.local/bad",
    );
    world.builder("US-001").plays([build("touch spoil")]);

    world.go().exits(1);

    assert_eq!(world.merged(), ["US-002"]);
    assert!(!world.cycles("cause").contains(&"env".to_owned()));
}

#[test]
fn ignored_folders_and_what_setup_made_stay_warm() {
    let world = two_cards(
        "test -f installed.local && mkdir -p cache.local && echo run >> cache.local/runs && cp cache.local/runs $RUNS",
    );
    world.set_env("RUNS", world.notes.join("runs"));
    world.configure(json!({"setup": "touch installed.local"}));

    world.go().ok();

    assert_eq!(world.note("runs").unwrap(), "run\nrun\n");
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
