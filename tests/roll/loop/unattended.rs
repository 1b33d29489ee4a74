//! The loop can be left alone: it is confined, bounded, safe to stop, and honest about blame.

mod awake;
mod confinement;
mod control;
mod limits;
mod own_code;
mod reads;
mod secrets;
mod suspended;
mod work;

use crate::support::{Running, Step, World, build, until, write_script};

/// A builder that runs `sh`, and then stays at work until the note `on` exists.
fn held_after(sh: &str) -> Step {
    build(&format!(
        r#"{sh}; touch "$NOTES/held"; until [ -e "$NOTES/on" ] || [ ! -d "$NOTES" ]; do sleep 0.05; done"#
    ))
}

fn until_held(world: &World) {
    until("the builder to be at work", || world.note("held").is_some());
}

fn start_until_held(world: &World) -> Running {
    let running = world.start_loop();
    until_held(world);
    running
}

fn let_go(world: &World) {
    world.leave_note("on");
}

/// The text of `path` on each ref below `prefix` that has it.
fn kept(world: &World, prefix: &str, path: &str) -> Vec<String> {
    world.repo.refs(prefix).iter().filter_map(|name| world.repo.show(name, path)).collect()
}

fn executable(world: &World, path: &str, script: &str) {
    write_script(&world.repo.path.join(path), script);
}
