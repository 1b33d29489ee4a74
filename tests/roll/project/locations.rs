//! Where a repository is, and how much of it is there.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::support::{Running, World, build, until, wait_for};

#[test]
fn a_shallow_clone_holds_back_only_the_cards_whose_merge_it_may_lack() {
    let mut world = World::with_card("US-001");
    world.sh("git add .roll; git commit -qm Plan").ok();
    world.go().ok();
    world.repo.commit("Later", &[]);
    world.sh(r#"git clone -q --depth=1 "file://$PWD" ../shallow"#).ok();
    world.repo.path = world.top.join("shallow");
    world.configure(json!({"forge": "local"}));
    world.card("US-002").add();

    world.go().ok().says("git fetch --unshallow");

    assert_eq!((world.builder("US-001").calls(), world.builder("US-002").calls()), (1, 1));
    world.repo.git(["fetch", "-q", "--unshallow"]);
    assert_eq!(world.states(), ["done", "done"]);
}

#[test]
fn init_writes_in_the_checkout_when_the_git_directory_is_elsewhere() {
    let world = World::new();
    world.sh("mv .roll ../settings; git init -q --separate-git-dir ../project.git; mkdir src").ok();
    world.install(env!("CARGO_BIN_EXE_roll").as_ref());

    world.sh("cd src; roll init --yes").ok();

    assert!(world.repo.path.join(".roll/backlog.md").exists() && !world.top.join(".roll").exists());
    world.sh("cp ../settings/*.yaml .roll").ok();
    world.card("US-001").add();
    world.repo.write(".roll/backlog.md", "| US-001 | Add a file | Todo |\n");
    world.go().ok();
    assert_eq!(world.repo.read("US-001.txt"), "US-001\n");
}

/// A loop that was killed while its builder had written `half.txt`.
fn killed_at_work() -> World {
    let world = World::with_card("US-001");
    let first = build(&format!("echo x > half.txt; touch $NOTES/begun; {}", wait_for("never")));
    world.builder("US-001").plays([first, build("echo x > rest.txt")]);
    let mut running = world.start_loop();
    until("the builder", || world.note("begun").is_some());
    running.kill();
    until("the builder's end", || world.processes().is_empty());
    world
}

#[test]
fn unsaved_work_follows_a_repository_that_is_renamed() {
    let mut world = killed_at_work();
    fs::rename(&world.repo.path, world.top.join("renamed")).unwrap();
    world.repo.path = world.top.join("renamed");

    world.go().ok();

    assert!(world.landed("half.txt").is_some() && world.landed("rest.txt").is_some());
    assert!(!world.repo.git(["worktree", "list"]).contains("projects/project-"));
}

#[test]
fn a_copy_of_a_repository_leaves_the_originals_slots_alone() {
    let mut world = killed_at_work();
    world.sh("cp -a . ../copy").ok();
    let original = std::mem::replace(&mut world.repo.path, world.top.join("copy"));
    world.roll(["loop", "gc"]).ok();
    world.repo.path = original;

    world.go().ok();

    assert!(world.landed("half.txt").is_some());
}

#[test]
fn a_roll_folder_below_the_top_is_mentioned() {
    let world = World::new();
    world.install(env!("CARGO_BIN_EXE_roll").as_ref());
    world.sh("mkdir -p apps/shop/src; cp -r .roll apps/shop").ok();

    world.sh("cd apps/shop/src; roll status").ok().says("apps/shop/.roll is not read");
    world.roll(["init"]).ok().says("apps/shop/.roll is not read");
    world.sh("rm -r .roll; roll backlog").exits(2).says("apps/shop/.roll is not read");
}

#[test]
fn each_slot_of_each_project_is_its_own_compose_project() {
    let mut names = Vec::new();
    for world in [World::with_card("US-001"), World::with_card("US-001")] {
        world.set_env("COMPOSE_PROJECT_NAME", "the-owners");
        let note = format!("echo $COMPOSE_PROJECT_NAME >> {}/names", world.notes.display());
        world.configure(json!({"test": note}));
        world.builder("US-001").plays([build(&format!("{note}; touch a"))]);
        world.go().ok();
        names.extend(world.note("names").unwrap().lines().map(str::to_owned));
    }
    let distinct = std::collections::BTreeSet::from_iter(&names);
    assert_eq!(distinct.len(), 4, "{names:?}");
}

#[test]
#[ignore = "needs root, to make another user's files"]
fn another_users_folders_in_a_slot_stop_nothing_and_the_rest_stays_warm() {
    const NOBODY: u32 = 65534;
    let world = World::with_card("US-001");
    if world.top.metadata().unwrap().uid() != 0 {
        return eprintln!("skipped: this is not root");
    }
    world.card("US-002").add();
    world.repo.commit("Ignore", &[(".gitignore", "node_modules/\npgdata/\n")]);
    world.builder("US-001").plays([build("mkdir node_modules; touch a node_modules/warm")]);
    world.builder("US-002").plays([build("cp node_modules/warm b")]);
    let roll = world.bin.join("roll");
    fs::copy(env!("CARGO_BIN_EXE_roll"), &roll).unwrap();
    world.install(&which::which("chown").unwrap());
    world.sh(&format!("chown -hR {NOBODY} ..")).ok();
    let run = |args: &str| {
        let mut command = world.command_of(&roll);
        command.args(args.split(' ')).uid(NOBODY).gid(NOBODY);
        Running::start(command).finish()
    };
    let litter = "for slot in $HOME/.roll/projects/*/slots/*-1; do
        mkdir -p $slot/volume/a $slot/pgdata; touch $slot/volume/a/rows $slot/pgdata/rows; chmod 700 $slot/pgdata
    done";
    run("loop go --foreground --max-cycles 1").ok();
    world.sh(litter).ok();

    run("loop go --foreground").ok().says("sudo rm -r");

    world.sh(litter).ok();
    run("loop gc").ok().says("Removed 3 slots");
    assert!(world.repo.path.join("b").exists());
}

#[test]
fn a_night_of_work_leaves_no_untracked_page() {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    world.builder("US-002").plays([build("touch BROKEN")]);
    world.sh("git add .roll; git commit -qm Plan").ok();

    world.go().exits(1);
    world.roll(["attest"]).ok();

    assert_eq!(world.repo.git(["status", "--porcelain", "-uall"]), " M .roll/backlog.md");
}
