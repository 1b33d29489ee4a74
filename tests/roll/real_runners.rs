//! Cards get the right word from real test runners, under confinement and default settings.
//!
//! `ROLL_TEST_RUNNERS` names the folder that `.ci/install-runners` fills.

mod each;
mod published;

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{World, build, tools};

/// One card is a dozen builds, and a JVM is slow to start.
const PATIENCE: Duration = Duration::from_mins(15);

fn runners() -> PathBuf {
    tools::folder("ROLL_TEST_RUNNERS", ".ci/install-runners")
}

/// A project that holds what `prepare` makes, and is tested by `test`.
fn project(bin: &str, prepare: &str, test: &str) -> World {
    let world = World::new();
    world.use_tools(&runners().join(bin));
    world.use_rust();
    world.configure(json!({"test": test, "limits": {"attempts": 1, "revisions": 0}}));
    let ignored = ".roll Cargo.lock target build .gradle node_modules __pycache__ .pytest_cache";
    world
        .sh(&format!(
            "git rm -q test.sh README.md\n{prepare}\nprintf '%s\\n' {ignored} > .gitignore"
        ))
        .ok();
    world.sh("git add --all && git commit -qm 'Set up'").ok();
    world
}

/// Shell that writes `text` to `path`.
fn write(path: &str, text: &str) -> String {
    format!("mkdir -p $(dirname {path}); cat > {path} <<'END'\n{text}\nEND\n")
}

/// One try at a card, before a reviewer who accepts anything. Says what came of it, as in
/// `merged, proven by test`, and all that there is to know should that be a surprise.
fn deliver(world: &World, card: &str, work: &str, check: &str) -> (String, String) {
    world.card(card).add();
    world.builder(card).plays([build(&format!("set -e\n{work}")).check(check)]);
    let loop_once = world.start(["loop", "go", "--foreground", "--max-cycles", "1"]);
    let output = loop_once.finish_within(PATIENCE);
    let checked: Value = world.json(["attest", card])["criteria"][0].take();
    let fate = if world.merged().iter().any(|id| id == card) { "merged" } else { "refused" };
    let word = match (checked["proof"].as_str(), checked["basis"].as_str()) {
        (Some(proof), Some(basis)) => format!("{proof} by {basis}"),
        (proof, _) => proof.unwrap_or("unchecked").to_owned(),
    };
    let logs = world.sh("find .git/roll/logs -name '*.log' -exec tail -n 25 {} + || true").text();
    (format!("{fate}, {word}"), format!("{check}: {checked:#}\n{output:?}\n{logs}"))
}
