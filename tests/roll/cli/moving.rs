//! Someone comes from the TypeScript Roll, with its habits and its scripts.

use crate::support::world::BACKLOG;
use crate::support::*;

/// Each of these does its work.
const WORKING: &str = "
loop go --no-tmux --foreground --epic=core --max-cycles 0 --for 30
loop go --no-tmux --cards US-001,US-002 --max-cycles=0 --for 500ms --review self
loop go --no-tmux US-002 --max-cycles 0 --review off
loop go --all --attach --follow --max-cycles 0 --review auto
loop status --days 7
loop pause
loop resume
loop watch --since all --events --verbose --attach
loop watch --since 1d --raw
loop runs --all --detail
loop cycles --since 3d
loop cycles --detail US-001
loop cycle US-001 --roles
loop cycle US-001 --collab
loop cycle --legend
loop goal
loop log
loop events
loop alert
loop alert list
loop alert log
loop recover
loop recover --apply
loop recover US-002
loop recover US-002 --apply
loop pardon-skip-list --dry-run
loop reconcile --dry-run
loop reconcile
loop gc
idea --no-color Export the totals
story new US-CORE-007 --title Seven --epic core --note More --est-min 5 --risk-tier low --no-index
story validate US-001
backlog
backlog block US-002 not yet
backlog unblock US
backlog defer US-002 later
backlog promote US-002
backlog claim US-002 --source human
backlog unstick --dry-run --ttl-hours 4
attest US-001
attest audit --json
index --rebuild
status --json --no-color
status pulse
north --json --no-color
init
init --auto --yes
init --repair
init --apply
next
test --full -- --quick
test --where
test --reset
setup -f --reselect --no-capture-install
setup skills
setup offboard
setup offboard --confirm --only clients
config prices show
config tune
config jobs
config jobs 1 --project
config --list
config lang
config lang en --global
config lang --reset
supervisor
supervisor status --json
supervisor observe
supervisor advise --json
supervisor next
supervisor why
supervisor health
supervisor journal
supervisor live --collab --once
supervisor live --watch --interval 2
supervisor route --role peer_reviewer --story US-002 --json
supervisor route --role designer
supervisor delivery US-001
";

/// Other scenarios run these, so here they only have to be understood.
const UNDERSTOOD: &str = "
release --dry-run --yes --json
release --showcase
release verify 1.0.0 --no-latest
delta prepare US-002 --trigger host-guided --topology solo --profile standard --preset P --resolution F --json
delta validate --delegation D --stage peer --preflight-receipt F
delta preflight --delegation D --stage builder
delta conclude --delegation D --delivery-disposition owner_hold
delta status --story US-002
delta rigs --refresh
delta metrics
";

/// Each of these is refused, with words from its answer.
const ANSWERED: &[(&str, &str)] = &[
    ("loop alert ack", "roll supervisor next"),
    ("loop alert resolve", "roll supervisor next"),
    ("loop reset", "--yes"),
    ("loop go --no-tmux --review hetero", "another vendor"),
    ("backlog lint --gate README.md", "roll backlog import"),
    ("backlog unstick --backlog other.md", ".roll/backlog.md"),
    ("backlog sync --repo o/r --backlog other.md", ".roll/backlog.md"),
    ("backlog sync --repo o/r --label a,b --dry-run --features=other", ".roll/backlog.md"),
    ("attest US-001 --run-dir run", "roll attest ID"),
    ("attest US-001 --deploy-url http://127.0.0.1", "deliverable_url"),
    ("attest US-001 --capture-web /", "deliverable_url"),
    ("attest US-001 --capture-browser", "deliverable_url"),
    ("attest US-001 --capture-region 0,0,9,9", "deliverable_url"),
    ("attest US-001 --capture-terminal", "deliverable_cmd"),
    ("attest US-001 --capture-tmux roll", "deliverable_cmd"),
    ("attest US-001 --capture-command ls", "deliverable_cmd"),
    ("attest US-001 --capture-command-skip why", "screenshot_exempt"),
    ("status ci --wait --timeout=1", "origin remote"),
    ("init --auto --then design", "roll design --from-file"),
    ("design --from-file absent.md --agent maker --verbose", "absent.md"),
    ("design Something --raw", "--verbose"),
    ("--no-color config prices refresh --vendor acme", "roll config prices"),
    ("supervisor repair-evidence", "roll attest verify"),
    ("supervisor delivery US-001 --from 2026-01-01 --to 2026-02-01", "roll loop cycles --since"),
];

#[test]
fn every_old_command_works_or_answers_with_what_replaces_it() {
    let world = World::with_card("US-001");
    world.go().ok();
    world.card("US-002").add();
    world.roll(["backlog", "lint", "--gate", BACKLOG]).ok();

    let outputs = WORKING.trim().lines().map(|line| (line, world.roll(line.split(' '))));
    let failed: Vec<_> = outputs.filter(|(_, output)| output.code != Some(0)).collect();
    assert!(failed.is_empty(), "{failed:#?}");
    for line in UNDERSTOOD.trim().lines() {
        world.roll(line.split(' ').chain(["--help"])).ok();
    }
    for (line, answer) in ANSWERED {
        let output = world.roll(line.split(' ')).exits(2);
        assert!(!output.stderr.contains("Usage:"), "roll {line}: {}", output.stderr);
        output.says(answer);
    }
    assert_eq!(world.merged(), ["US-001"]);
    let moved = world.roll(["supervisor", "status", "--json"]).ok();
    assert_eq!(moved.json(), world.json(["status"]));
    moved.says("`roll supervisor status` is now `roll status`.");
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
