//! Someone comes from the TypeScript Roll, with its habits and its scripts.

use crate::support::*;

/// The manual shows each of these, and each does its work.
const WORKING: &str = "
loop go --foreground --epic=core --max-cycles 0 --for 30
loop go --foreground --cards US-001,US-002 --max-cycles=0 --for 500ms --review self
loop go US-002 --max-cycles 0 --review off
loop status --days 7
loop pause
loop resume
loop watch --since all --events --verbose
loop watch --since 1d --raw
loop runs --all --detail
loop cycles --since 3d
loop cycle US-001 --roles
loop cycle US-001 --collab
loop cycle --legend
loop log
loop events
loop pardon-skip-list --dry-run
loop gc
idea --no-color Export the totals
story new US-CORE-007 --title Seven --epic core --note More
story validate US-001
backlog
backlog block US-002 not yet
backlog unblock US
backlog defer US-002 later
backlog promote US-002
backlog claim US-002
backlog unstick --dry-run --ttl-hours 4
attest US-001
attest audit --json
status --json --no-color
status pulse
north --json --no-color
init
init --yes
next
test -- --quick
test --where
test --reset
setup -f --reselect
setup skills
setup offboard
setup offboard --yes --only clients
config tune
config jobs
config jobs 1 --project
config --list
config lang
config lang en --global
config lang --reset
supervisor next
supervisor live --collab
supervisor live --watch --interval 2
supervisor route --role reviewer --story US-002 --json
supervisor route --role designer
supervisor delivery US-001
";

/// Each of these is refused, with words from its answer.
const REFUSED: &[(&str, &str)] = &[
    ("loop reset", "--yes"),
    ("loop go --foreground --review hetero", "another vendor"),
    ("status ci --wait --timeout=1", "origin remote"),
    ("init --yes --then design", "roll design --from-file"),
    ("design --from-file absent.md --agent maker --verbose", "absent.md"),
    ("index", "Usage:"),
    ("loop reconcile", "Usage:"),
    ("loop go --no-tmux", "Usage:"),
    ("story new US-009 --title Nine --est-min 5", "Usage:"),
    ("config integration_branch dev", "there is no setting"),
];

#[test]
fn the_commands_that_stayed_work_and_the_others_are_wrong_usage() {
    let world = World::with_card("US-001");
    world.go().ok();
    world.card("US-002").add();

    let outputs = WORKING.trim().lines().map(|line| (line, world.roll(line.split(' '))));
    let failed: Vec<_> = outputs.filter(|(_, output)| output.code != Some(0)).collect();
    assert!(failed.is_empty(), "{failed:#?}");
    for (line, answer) in REFUSED {
        world.roll(line.split(' ')).exits(2).says(answer);
    }
    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn a_claimed_card_is_left_alone_and_only_a_failed_one_is_unstuck() {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([build("echo no > BROKEN")]);
    world.go_once().exits(1);
    world.card("US-002").add();
    for id in ["US-001", "US-002"] {
        world.roll(["backlog", "claim", id]).ok();
    }
    world.go().ok();
    world.roll(["backlog", "unstick"]).ok().says("No card is stuck");
    world.roll(["backlog", "unstick", "--ttl-hours", "0", "--dry-run"]).ok().says("US-001");
    assert_eq!(world.states(), ["active", "active"]);

    world.roll(["backlog", "unstick", "--ttl-hours", "0"]).ok();
    assert_eq!(world.states(), ["todo", "active"]);
}
