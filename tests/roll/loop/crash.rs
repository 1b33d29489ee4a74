//! Killed before, during or after any outside effect, the loop's next run finishes the card once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::json;

use crate::support::github::{GitHub, Job};
use crate::support::{Output, World};

/// One revision: a draft, a finding, the final text, an accept. It goes by the slot's files and
/// its prompt, so an interrupted call does not change what the next one does. A step counts as
/// finished once its hand-back has been printed to a Roll that was still there.
const AGENT: &str = r#"prompt=$(cat)
case "$prompt" in *US-001*) ;; *) exit 1 ;; esac
if [ "$ROLL_ROLE" = execute ]; then
    case "$prompt" in *"polish it"*) text=final ;; *) text=draft ;; esac
    echo $text > a.txt
    echo '{"outcome": "done", "summary": "Built", "checks": [{"ac": "AC1", "run": "test -f a.txt"}]}'
elif text=$(cat a.txt) && [ $text = final ]; then
    echo '{"verdict": "accept", "score": 9, "findings": []}'
else
    echo '{"verdict": "revise", "score": 3, "findings": [{"text": "polish it"}]}'
fi && echo "$ROLL_ROLE $text" >> "$1/finished"
"#;

#[derive(Clone, Copy)]
enum Forge {
    Local,
    GitHub,
}

struct Trial {
    world: World,
    hub: Option<GitHub>,
}

impl Trial {
    fn new(forge: Forge) -> Self {
        let world = World::with_card("US-001");
        let agent = world.top.join("reviser.sh");
        std::fs::write(&agent, AGENT).unwrap();
        world.cast(json!(["sh", agent, world.notes]));
        world.repo.write("README.md", "the owner's edit\n");
        let hub = matches!(forge, Forge::GitHub).then(|| world.github());
        hub.iter().for_each(|hub| hub.ci(|_| vec![Job::passed("test")]));
        Self { world, hub }
    }

    /// Runs the loop until its n-th crash point, or to its end with 0.
    fn run_to(&self, point: usize) -> Output {
        self.world.crash_at(point, ["loop", "go", "--foreground"])
    }

    fn check_that_the_next_run_finishes(&self) {
        let world = &self.world;
        world.go().ok();

        let base = self.hub.as_ref().map_or(&world.repo, |hub| &hub.repo);
        assert_eq!(base.merged("main"), ["US-001"]);
        assert_eq!(base.show("main", "a.txt").as_deref(), Some("final"));
        assert_eq!(base.refs("refs/heads/"), ["refs/heads/main"]);
        assert!(self.hub.iter().all(|hub| hub.pulls().len() == 1));
        assert_eq!(
            world.note("finished").unwrap(),
            "execute draft\nevaluate draft\nexecute final\nevaluate final\n"
        );
        assert_eq!(world.cycles("outcome"), ["merged"], "{}", world.json(["loop", "cycles"]));
        assert!(world.row("US-001").contains("✅ Done"));
        assert_eq!(world.processes(), [""; 0]);
        assert_eq!(litter(&world.repo.path), Vec::<PathBuf>::new());
        assert_eq!(world.repo.git(["status", "--porcelain", "--", ".", ":!.roll"]), " M README.md");
        for prefix in ["refs/heads/roll/", "refs/roll/work/", "refs/roll/rescue/"] {
            assert_eq!(world.repo.refs(prefix), [""; 0]);
        }
    }
}

/// Git's lock files and Roll's drafts. Roll's own folder has locks that only the kernel holds.
fn litter(folder: &Path) -> Vec<PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = paths.filter(|path| !path.ends_with(".git/roll")).flat_map(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        let is_litter = name.ends_with(".lock") || name.starts_with(".roll-draft");
        if path.is_dir() { litter(&path) } else { Vec::from_iter(is_litter.then_some(path)) }
    });
    found.collect()
}

fn list_points(forge: Forge) -> Vec<String> {
    let trial = Trial::new(forge);
    let points = trial.run_to(0).ok().crash_points();
    trial.check_that_the_next_run_finishes();
    points
}

static LOCAL_POINTS: LazyLock<Vec<String>> = LazyLock::new(|| list_points(Forge::Local));

/// Reports every point that fails, and not only the first.
fn crash_at(forge: Forge, points: impl IntoIterator<Item = usize>) {
    let fails = |point: &usize| {
        let attempt = || {
            let trial = Trial::new(forge);
            let killed = trial.run_to(*point);
            eprintln!("point {point}: {:?}", killed.crash_points().last());
            // One more poll or one fewer can move the last few points past the end of a run.
            assert!(killed.code.is_none() || killed.crash_points().len() < *point, "{killed:?}");
            trial.check_that_the_next_run_finishes();
        };
        std::panic::catch_unwind(attempt).is_err()
    };
    assert_eq!(points.into_iter().filter(fails).collect::<Vec<_>>(), [0; 0]);
}

/// Shares the points out among the cores. Those where an effect has happened and is not yet
/// recorded come first, since a fault is most likely there.
fn crash_at_every_point(forge: Forge) {
    let points = list_points(forge);
    let mut order: Vec<usize> = (1..=points.len()).rev().collect();
    order.sort_by_key(|n| {
        (points[n - 1] != "before a ledger append", points[n - 1].ends_with("a tool"))
    });
    eprintln!("{} crash points", order.len());
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        for core in 0..cores {
            let share = order.iter().copied().skip(core).step_by(cores);
            scope.spawn(move || crash_at(forge, share));
        }
    });
}

/// One point of each of these kinds, picked by a fixed seed.
fn sample(points: &[String], kinds: &[&str]) -> BTreeSet<usize> {
    let mut seed: usize = 2026;
    let pick = |kind: &&str| {
        let numbers: Vec<usize> = (1..=points.len()).filter(|n| points[n - 1] == *kind).collect();
        assert!(!numbers.is_empty(), "no crash point is {kind}");
        seed = seed * 75 % 65537;
        numbers[seed % numbers.len()]
    };
    kinds.iter().map(pick).collect()
}

#[test]
fn a_kill_at_each_kind_of_effect_is_recovered_from_on_the_local_forge() {
    let kinds = [
        "before a ledger append",
        "after a ledger append",
        "during a tool",
        "during a child",
        "after a child",
        "after a ref update",
        "before a backlog edit",
        "after a backlog edit",
    ];
    crash_at(Forge::Local, sample(&LOCAL_POINTS, &kinds));
}

#[test]
fn a_kill_between_two_ref_updates_does_not_make_the_cards_branch_look_like_the_owners() {
    let points = &*LOCAL_POINTS;
    let is_between =
        |n: &usize| points[n - 1..=*n] == ["after a ref update", "before a ref update"];
    let between: Vec<usize> = (1..points.len()).filter(is_between).collect();
    assert!(!between.is_empty());
    crash_at(Forge::Local, between);
}

#[test]
fn a_kill_around_a_write_to_github_leaves_one_pull_request_and_one_merge() {
    let points = list_points(Forge::GitHub);
    let writes = (1..=points.len()).filter(|n| points[n - 1].ends_with("a forge write"));
    assert!(writes.clone().count() >= 4, "{points:?}");
    crash_at(Forge::GitHub, writes);
}

#[test]
#[ignore = "takes minutes"]
fn a_kill_at_every_point_is_recovered_from_on_the_local_forge() {
    crash_at_every_point(Forge::Local);
}

#[test]
#[ignore = "takes minutes"]
fn a_kill_at_every_point_is_recovered_from_on_github() {
    crash_at_every_point(Forge::GitHub);
}

#[test]
fn what_a_kill_inside_a_ref_update_or_a_backlog_edit_leaves_is_cleared() {
    let trial = Trial::new(Forge::Local);
    trial.world.repo.write(".git/refs/heads/roll/US-001.lock", "");
    trial.world.repo.write(".git/refs/roll/work/US-001.lock", "");
    trial.world.repo.write(".roll/.roll-draft-backlog.md-a1b2c3", "| US-0");

    trial.check_that_the_next_run_finishes();
}

/// Each card adds a file, and the reviewers leave together, so that all three cards are in the
/// merge queue at once. The test command notes each tree that passes.
fn queue_of_three() -> World {
    const AGENT: &str = r#"cat > /dev/null
if [ "$ROLL_ROLE" = execute ]; then
    echo x > "$ROLL_CARD.txt"
    echo "{\"outcome\": \"done\", \"checks\": [{\"ac\": \"AC1\", \"run\": \"test -f $ROLL_CARD.txt\"}]}"
else
    touch "$1/reviewed.$ROLL_CARD"
    until [ "$(ls "$1" | grep -c '^reviewed')" = 3 ]; do sleep 0.02; done
    echo '{"verdict": "accept", "score": 9, "findings": []}'
fi && echo "$ROLL_CARD $ROLL_ROLE" >> "$1/finished"
"#;
    let world = World::new();
    (1..=3).for_each(|n| world.card(&format!("US-00{n}")).add());
    let agent = world.top.join("agent.sh");
    std::fs::write(&agent, AGENT).unwrap();
    world.cast(json!(["sh", agent, world.notes]));
    let test = format!("git rev-parse HEAD^{{tree}} >> {}/passed", world.notes.display());
    world.configure(json!({"jobs": 3, "gates": 3, "test": test}));
    world
}

/// Kills a run with a full queue at every `step`-th point from about its first landing on. The
/// cards' threads interleave, so a point's number is not the same effect each time.
fn crash_in_the_queue(step: impl Fn(usize) -> usize) {
    let go = ["loop", "go", "--foreground"];
    let points = queue_of_three().crash_at(0, go).ok().crash_points().len();
    let first = points / 2;
    for point in (first..points).step_by(step(points - first)) {
        let world = queue_of_three();
        let killed = world.crash_at(point, go);
        eprintln!("point {point}: {:?}", killed.crash_points().last());

        world.go().ok();

        let mut merged = world.merged();
        merged.sort();
        assert_eq!(merged, ["US-001", "US-002", "US-003"]);
        let (landed, passed) =
            (world.repo.git(["log", "-3", "--format=%T"]), world.note("passed").unwrap());
        assert!(landed.lines().all(|tree| passed.contains(tree)), "{landed}");
        assert_eq!(world.note("finished").unwrap().matches("execute").count(), 3);
        assert_eq!(world.cycles("outcome"), ["merged"; 3]);
        assert_eq!(world.repo.refs("refs/roll/work/"), [""; 0]);
        assert_eq!(world.processes(), [""; 0]);
    }
}

#[test]
fn a_kill_with_a_full_queue_lands_each_card_once_and_only_trees_that_passed() {
    crash_in_the_queue(|points| points / 4);
}

#[test]
#[ignore = "takes minutes"]
fn a_kill_at_every_point_of_a_full_queue_is_recovered_from() {
    crash_in_the_queue(|_| 1);
}
