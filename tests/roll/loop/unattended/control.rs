//! The detached worker, the commands that steer it, and the processes that it must not leave.

use rustix::process::{Pid, Signal, getsid, kill_process};
use serde_json::json;

use super::{held_after, kept, let_go, start_until_held, until_held};
use crate::support::{World, accept, build, until};

/// Leaves a process that ignores SIGTERM and whose parent has gone.
const STUBBORN: &str = r#"(sh -c 'trap "" TERM; while [ -d "$NOTES" ]; do sleep 0.05; done' &)"#;

#[test]
fn the_run_outlives_its_view_and_a_pause_lets_the_card_in_hand_finish() {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    world.builder("US-001").plays([held_after("echo x > a.txt")]);
    let view = world.start(["loop", "go"]);
    until_held(&world);

    kill_process(Pid::from_child(&view.child), Signal::INT).unwrap();
    view.finish().ok().says("The loop goes on");
    world.roll(["loop", "go"]).exits(2).says("already running");
    world.roll(["loop", "pause"]).ok();
    let_go(&world);
    until("the worker to end", || world.processes().is_empty());

    assert_eq!(world.merged(), ["US-001"]);
    world.go().ok().says("paused");
    world.roll(["loop", "resume"]).ok().says("roll loop go");
    world.roll(["loop", "go"]).ok();
    assert_eq!(world.merged(), ["US-001", "US-002"]);
}

#[test]
fn stop_ends_the_whole_tree_and_keeps_the_work_even_with_a_typo_in_the_policy() {
    let world = World::with_card("US-001");
    let begins = held_after(&format!("echo half > a.txt; {STUBBORN}"));
    world.builder("US-001").plays([begins, build("echo rest >> a.txt")]);
    world.roll(["loop", "go", "--detach"]).ok();
    until_held(&world);
    world.configure(json!({"jobs": "many"}));

    world.roll(["loop", "stop"]).ok().says("Stopped");

    until("the worker to exit", || world.processes().iter().all(|row| !row.contains("--worker")));
    assert_eq!(world.processes(), [""; 0]);
    world.configure(json!({"jobs": null}));
    assert_eq!(world.cycles("outcome"), ["interrupted"]);
    world.go().ok();
    assert_eq!(world.landed("a.txt").unwrap(), "half\nrest");
}

#[test]
fn after_a_kill_the_tree_ends_by_itself_and_the_uncommitted_file_survives() {
    let world = World::with_card("US-001");
    let begins = held_after(&format!("echo half > a.txt; {STUBBORN}"));
    world.builder("US-001").plays([begins, build("echo rest >> a.txt")]);

    start_until_held(&world).kill();

    until("the orphans to end", || world.processes().is_empty());
    world.roll(["loop", "gc"]).ok().says("holding work");
    world.go().ok();
    assert_eq!(world.landed("a.txt").unwrap(), "half\nrest");
}

#[test]
fn an_agent_that_dies_of_printing_to_a_killed_roll_is_not_blamed() {
    let world = World::with_card("US-001");
    let chatty = r#"echo x > a.txt; touch "$NOTES/held"; while echo working; do sleep 0.002; done"#;
    world.builder("US-001").plays([build(chatty), build("true")]);

    start_until_held(&world).kill();
    until("the agent to end", || world.processes().is_empty());
    world.go().ok();

    assert_eq!(world.cycles("outcome"), ["merged"]);
}

#[test]
fn an_agent_does_not_outlive_a_keeper_that_was_killed() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([held_after(r#"echo $$ > "$NOTES/pid""#)]);
    let running = world.start(["loop", "go", "--foreground", "--max-cycles", "1"]);
    until_held(&world);

    kill_process(keeper_of_agent(&world), Signal::KILL).unwrap();

    running.finish().exits(1);
    assert_eq!(world.processes(), [""; 0]);
}

#[test]
fn a_spare_keeper_that_was_killed_costs_no_card() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([held_after(r#"echo x > a.txt; echo $$ > "$NOTES/pid""#)]);
    let running = world.start(["loop", "go", "--foreground", "--max-cycles", "1"]);
    until_held(&world);

    let find_spare = || {
        let keepers = world.processes().into_iter().filter(|row| row.contains("__keep"));
        let mut pids = keepers.map(|row| pid(row.split_whitespace().next().unwrap()));
        pids.find(|pid| *pid != keeper_of_agent(&world))
    };
    until("a spare keeper", || find_spare().is_some());
    kill_process(find_spare().unwrap(), Signal::KILL).unwrap();
    until("it to end", || find_spare().is_none());
    let_go(&world);

    running.finish().ok();
    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!(world.processes(), [""; 0]);
}

/// A keeper leads the session of all that it keeps.
fn keeper_of_agent(world: &World) -> Pid {
    getsid(Some(pid(&world.note("pid").unwrap()))).unwrap()
}

fn pid(number: &str) -> Pid {
    Pid::from_raw(number.trim().parse().unwrap()).unwrap()
}

#[test]
fn cancel_ends_a_writing_agent_and_the_loop_moves_on() {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    let writes = r#"while echo x >> a.txt && touch "$NOTES/held"; do sleep 0.01; done"#;
    world.builder("US-001").plays([build(writes)]);
    let running = start_until_held(&world);

    world.roll(["loop", "cancel", "US-001"]).ok().says("Cancelled");

    running.finish().exits(1);
    assert_eq!(world.processes(), [""; 0]);
    assert_eq!(world.merged(), ["US-002"]);
    assert_eq!(kept(&world, "refs/roll/attempts/", "a.txt").len(), 1);
    assert_eq!(world.repo.git(["status", "--porcelain", "--", ".", ":!.roll"]), "");
}

#[test]
fn cancel_after_a_kill_keeps_the_files_that_were_only_in_the_slot() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([held_after("echo half > a.txt")]);
    start_until_held(&world).kill();

    world.roll(["loop", "cancel", "US-001"]).ok();
    world.roll(["loop", "gc"]).ok();

    assert_eq!(kept(&world, "refs/roll/attempts/", "a.txt"), ["half"]);
    assert_eq!(world.repo.git(["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_backlog_that_is_missing_for_a_moment_does_not_end_the_card_in_hand() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([held_after("echo x > a.txt")]);
    let running = start_until_held(&world);
    world.roll(["loop", "pause"]).ok();
    let (file, away) = (world.repo.path.join(".roll/backlog.md"), world.top.join("away"));
    // The loop reads the backlog when the pause is lifted, and it is back before the card lands.
    let restores = format!("until [ -e '{}' ]; do sleep 0.02; done", file.display());
    let reviews = format!(r#"sleep 0.3; touch "$NOTES/reviewing"; {restores}"#);
    world.reviewer("US-001").plays([accept().runs(&reviews)]);

    std::fs::rename(&file, &away).unwrap();
    world.roll(["loop", "resume"]).ok();
    let_go(&world);
    until("the review", || world.note("reviewing").is_some());
    std::fs::rename(&away, &file).unwrap();

    running.finish().ok();
    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn a_damaged_ledger_is_a_clear_stop_and_reset_is_the_way_back() {
    let world = World::with_card("US-001");
    world.go().ok();
    world.card("US-002").add();
    world.roll(["loop", "reset"]).exits(2).says("--yes");
    world.repo.write(".git/roll/ledger.sqlite", "not a database ".repeat(500));

    world.go().exits(2).says("roll loop reset");
    world.roll(["loop", "reset"]).ok();
    world.go().ok();

    assert_eq!(world.merged(), ["US-001", "US-002"]);
}

#[test]
fn a_lost_ledger_loses_no_work() {
    let world = World::new();
    world.card("US-001").tag("manual-merge").add();
    world.card("US-002").add();
    world.builder("US-001").plays([build("echo waiting > a.txt"), build("echo again > a.txt")]);
    world.builder("US-002").plays([held_after("echo half > b.txt"), build("echo again > b.txt")]);
    start_until_held(&world).kill();
    until("the orphans to end", || world.processes().is_empty());
    std::fs::remove_dir_all(world.repo.path.join(".git/roll")).unwrap();

    world.go().exits(1).says("refs/roll/rescue/US-001/").says("refs/roll/rescue/US-002/");

    assert_eq!(kept(&world, "refs/roll/rescue/", "a.txt"), ["waiting"]);
    assert_eq!(kept(&world, "refs/roll/rescue/", "b.txt"), ["half"]);
}

#[test]
#[ignore = "needs `unshare` and user namespaces"]
fn a_full_disk_is_a_clear_stop_that_blames_no_card() {
    // The slots, or the whole project, on a small disk that the builder fills.
    for place in
        [r#"export ROLL_HOME="$DISK/home""#, r#"cp -a . "$DISK/project"; cd "$DISK/project""#]
    {
        let world = World::with_card("US-001");
        let disk = world.top.join("disk");
        std::fs::create_dir(&disk).unwrap();
        let fills = r#"echo half > a.txt; cat /dev/zero > "$DISK/spare/ballast""#;
        world.configure(json!({"sandbox": {"write": [world.notes, disk.join("spare")]}}));
        world.builder("US-001").plays([build(fills).exits(1), build("echo rest >> a.txt")]);
        world.install(&which::which("mount").unwrap());
        let script = format!(
            r#"mount -t tmpfs -o size=16m tmpfs "$DISK" || exit; {place}
            "$0" loop go --foreground && exit 9
            rm "$DISK/spare/ballast" && "$0" loop go --foreground && cat a.txt"#
        );
        let mut command = world.command_of(which::which("unshare").unwrap());
        command.args(["-Urm", "sh", "-c", &script, env!("CARGO_BIN_EXE_roll")]).env("DISK", &disk);

        let output = crate::support::Running::start(command).finish().ok();

        output.says("free some disk space").says("half\nrest");
        assert!(!output.text().contains("failed ("), "{}", output.text());
    }
}
