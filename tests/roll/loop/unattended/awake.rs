//! The machine stays awake for as long as a run is open, and no longer.

use crate::support::{World, build, until, wait_for};

#[test]
fn sleep_is_held_off_until_the_run_ends_or_is_killed() {
    for (program, is_killed) in [("caffeinate", false), ("systemd-inhibit", true)] {
        let world = World::with_card("US-001");
        let script = r#"while [ "$1" != cat ]; do shift; done; exec "$1" - held-awake"#;
        world.program(program, script);
        world.builder("US-001").plays([build(&format!("{}; echo x > a.txt", wait_for("go-on")))]);
        let is_held = || world.processes().iter().any(|process| process.contains("held-awake"));

        let mut run = world.start_loop();
        until("the machine to be held awake", is_held);
        if is_killed {
            run.kill();
        } else {
            world.leave_note("go-on");
            run.finish().ok();
        }

        until("the hold to end", || !is_held());
    }
}
