//! Killed at any point, the next `go` finishes the run: one card, and no finished call made twice.

use serde_json::json;

use super::with_steps;
use crate::support::mission::{changes, done};
use crate::support::{Output, World};

/// A call counts as finished once its hand-back has been printed to a Roll that was still there.
const AGENT: &str = r#"prompt=$(cat)
case "$prompt" in *Hand-back*) ;; *) exit 1 ;; esac
printf '%s\n' "$prompt" | sh "$1/../agent.sh" "$1" && echo "$ROLL_ROLE" >> "$1/finished""#;

fn arrange() -> World {
    let world = with_steps(
        "steps:
  - {id: look, role: repo-researcher}
  - {id: fix, role: backend-engineer, delivers: true}\n",
    );
    world.cast(json!(["sh", "-c", AGENT, "agent", world.notes]));
    world.step("look").plays([done()]);
    world.step("fix").plays([changes("echo fixed > a.txt", "test -f a.txt")]);
    world
}

fn go_until(world: &World, point: usize) -> Output {
    world.crash_at(point, ["mission", "go"])
}

fn list_points() -> Vec<String> {
    go_until(&arrange(), 0).ok().crash_points()
}

/// Reports every point that fails, and not only the first.
fn kill_at(points: impl IntoIterator<Item = usize>) {
    let attempt = |point| {
        let world = arrange();
        let killed = go_until(&world, point);
        assert!(killed.code.is_none() || !killed.stderr.contains(&format!("point {point}:")));

        world.mission_go().ok();

        // A kill between a new card's spec and its row uses up an ID.
        assert_eq!((world.merged().len(), world.states()), (1, vec!["done".into()]));
        assert_eq!(world.cycles("outcome"), ["merged"]);
        assert_eq!(world.files(), [".gitignore", "README.md", "a.txt", "test.sh"]);
        let finished = world.note("finished").unwrap();
        assert_eq!(finished, "repo-researcher\nbackend-engineer\nevaluate\n");
        assert_eq!(world.processes(), [""; 0]);
        for prefix in
            ["refs/heads/roll/", "refs/roll/work/", "refs/roll/rescue/", "refs/roll/steps/"]
        {
            assert_eq!(world.repo.refs(prefix), [""; 0]);
        }
    };
    let fails = |point: &usize| std::panic::catch_unwind(|| attempt(*point)).is_err();
    assert_eq!(points.into_iter().filter(fails).collect::<Vec<_>>(), [0; 0]);
}

#[test]
fn a_kill_around_a_steps_call_its_card_or_its_hand_in_is_recovered_from() {
    let points = list_points();
    let first = |kind: &str| points.iter().position(|point| point == kind).expect(kind) + 1;
    let last = |kind: &str| points.iter().rposition(|point| point == kind).expect(kind) + 1;
    kill_at([
        first("during a child"),
        last("before a step call's return"),
        first("after a backlog edit"),
        first("after a step's card"),
        last("before a backlog edit"),
        last("before a step's hand-in"),
    ]);
}

#[test]
#[ignore = "takes minutes"]
fn a_kill_at_every_point_of_a_mission_is_recovered_from() {
    // The loop's own sweep covers the points around each run of git.
    let points = list_points();
    kill_at((1..=points.len()).filter(|number| !points[number - 1].ends_with("a tool")));
}
