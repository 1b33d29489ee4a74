//! A Roll that is suspended, or that waits for a person, can be ended and loses no answer.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::support::{Running, World, build, until, wait_for};

/// A loop that is suspended, and whose builder has since run `work`.
fn suspended_during(world: &World, work: &str) -> Running {
    world.builder("US-001").plays([build(&format!("{}; touch a; {work}", wait_for("on")))]);
    let running = world.start_loop();
    until("the builder", || world.builder("US-001").calls() == 1);
    kill_process(Pid::from_child(&running.child), Signal::STOP).unwrap();
    world.leave_note("on");
    running
}

fn wait_for_the_answer(world: &World) {
    until("the answer", || world.sh("ls .git/roll/logs/*/*-execute.exit").code == Some(0));
}

#[test]
fn stop_ends_a_suspended_loop_which_keeps_the_answer() {
    let world = World::with_card("US-001");
    let _suspended = suspended_during(&world, "true");
    wait_for_the_answer(&world);

    world.roll(["loop", "stop"]).ok();
    world.go().ok();

    assert_eq!((world.merged().len(), world.builder("US-001").calls()), (1, 1));
}

#[test]
#[cfg(target_os = "linux")]
fn an_answer_that_a_killed_loop_never_read_is_masked_and_not_paid_for_again() {
    let world = World::with_card("US-001");
    world.set_env("SHOP_TOKEN", "dummy-Zq81mPw4Tn07xKe5");
    let mut running = suspended_during(&world, "echo $SHOP_TOKEN");
    wait_for_the_answer(&world);
    running.kill();

    world.go().ok();

    assert_eq!((world.merged().len(), world.builder("US-001").calls()), (1, 1));
    world.sh("grep -r masked .git/roll/logs && ! grep -R Zq81mPw4 .git/roll/logs").ok();
}

#[test]
fn the_time_that_roll_was_suspended_is_not_held_against_an_agent() {
    let world = World::with_card("US-001");
    world.configure(json!({"limits": {"agent_timeout": "4s"}}));
    // It outlasts its limit, and then prints more than the pipe holds.
    let running = suspended_during(&world, "sleep 5; touch $NOTES/late; seq 30000 >&2");
    until("the limit", || world.note("late").is_some());

    kill_process(Pid::from_child(&running.child), Signal::CONT).unwrap();

    running.finish().ok();
    assert_eq!(world.cycles("outcome"), ["merged"]);
}

#[test]
fn stop_ends_a_signer_that_waits_for_a_passphrase() {
    let world = World::with_card("US-001");
    // It signs the trial commit, and hangs on the card's.
    let signer = format!(
        "if grep -q Roll-Card; then touch {}/signing; exec sleep 600; fi
        printf '\\n[GNUPG:] SIG_CREATED \\n' >&2; echo signature",
        world.notes.display()
    );
    world.program("gpg", &signer);
    world.repo.git(["config", "commit.gpgSign", "true"]);
    let running = world.start_loop();
    until("the signer", || world.note("signing").is_some());

    world.roll(["loop", "stop"]).ok();

    running.finish().exits(1);
    assert_eq!(
        (world.cycles("outcome"), world.processes()),
        (vec!["interrupted".to_owned()], vec![])
    );
}
