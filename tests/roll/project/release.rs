//! A release is tested, lands through the forge, and is tagged once, whatever stops it on the way.

use serde_json::json;

use crate::support::github::{GitHub, Job};
use crate::support::{Output, Repo, World, until};

const MANIFEST: &str = "[package]\nname = \"shop\"\nversion  = \"1.2.3\" # kept\n";

/// A project that was released as v1.2.3.
fn released_once() -> World {
    let world = World::new();
    world.repo.commit("Add a manifest", &[("Cargo.toml", MANIFEST)]);
    world.repo.git(["tag", "v1.2.3"]);
    world
}

fn with_a_fix_on_github() -> (World, GitHub) {
    let world = released_once();
    world.card("FIX-001").add();
    let hub = world.github();
    hub.ci(|_| vec![Job::passed("test")]);
    world.go().ok();
    (world, hub)
}

fn release(world: &World) -> Output {
    world.roll(["release", "--yes"])
}

#[track_caller]
fn assert_released_once(repo: &Repo, version: &str) {
    let tag = format!("v{version}");
    assert_eq!(repo.refs("refs/tags/"), ["refs/tags/v1.2.3", &format!("refs/tags/{tag}")]);
    assert_eq!(repo.git(["cat-file", "-t", &tag]), "tag");
    repo.git(["merge-base", "--is-ancestor", &tag, "main"]);
    assert_eq!(
        repo.show(&tag, "Cargo.toml").unwrap(),
        MANIFEST.trim_end().replace("1.2.3", version)
    );
    assert_eq!(repo.git(["log", "--format=%s", "main", "--", "CHANGELOG.md"]).lines().count(), 1);
    assert_eq!(repo.refs("refs/heads/"), ["refs/heads/main"]);
}

#[test]
fn the_merged_cards_make_the_version_and_the_notes_and_the_owners_edits_stay() {
    let world = released_once();
    release(&world).ok().says("nothing to release");
    world.card("US-001").title("Ping @all, close #7 $(touch x)").add();
    world.card("FIX-001").add();
    world.go().ok();
    world.repo.write("README.md", "the owner's edit\n");
    world.repo.write("Cargo.toml", format!("{MANIFEST}# mine\n"));
    let tip = world.repo.tip("main");

    let plan = world.roll(["release", "--dry-run", "--json"]).ok().json();
    assert_eq!((&plan["outcome"], &plan["tag"]), (&json!("planned"), &json!("v1.3.0")));
    assert_eq!([&plan["gate"][3]["check"], &plan["gate"][3]["state"]], ["test", "unknown"]);
    world.roll(["release"]).exits(2).says("--yes");
    release(&world).exits(1).says("your own Cargo.toml");
    assert_eq!((world.repo.tip("main"), world.repo.refs("refs/tags/").len()), (tip, 1));
    assert!(world.repo.read("Cargo.toml").ends_with("# mine\n"));

    world.repo.git(["checkout", "Cargo.toml"]);
    release(&world).ok().says("Released v1.3.0");
    assert_released_once(&world.repo, "1.3.0");
    assert_eq!(world.repo.read("README.md"), "the owner's edit\n");
    let changelog = world.repo.read("CHANGELOG.md");
    assert!(changelog.contains("### Fixed\n\n- FIX-001: Add a file\n"), "{changelog}");
    assert!(
        changelog.contains("US-001: Ping")
            && !changelog.contains("@all")
            && !changelog.contains("#7")
    );
    release(&world).ok().says("since v1.3.0");
    world.roll(["release", "verify", "1.3.0"]).ok().says("2 in all");
    world.roll(["release", "verify", "1.2.3"]).exits(1).says("v1.3.0 is newer");
    world.roll(["release", "verify", "v1.2.3", "--no-latest"]).ok();
    world.roll(["release", "verify", "9.9.9"]).exits(1).says("no tag");
}

#[test]
fn drift_a_failing_check_and_a_red_test_each_stop_it() {
    let world = released_once();
    ["FIX-001", "US-001"].iter().for_each(|id| world.card(id).add());
    world.go().ok();
    world.repo.git(["revert", "--no-edit", "HEAD"]);
    world.repo.git(["rm", "-q", "FIX-001.txt"]);
    world.repo.commit("Break things", &[("BROKEN", "on purpose")]);

    let refused = world.roll(["release", "--yes", "--json"]).exits(1).json();
    let faults = refused["gate"].as_array().unwrap().iter().filter(|it| it["state"] == "fault");
    let faults: Vec<_> = faults.map(|it| json!([it["check"], it["subject"]])).collect();
    assert_eq!(faults, [json!(["drift", "US-001"]), json!(["verify", "FIX-001"])]);
    assert_eq!(refused["tag"], "v1.2.4", "a reverted story is not in it");

    world.roll(["backlog", "reopen", "US-001"]).ok();
    let major = || world.roll(["release", "--yes", "--superseded", "FIX-001", "--bump", "major"]);
    major().exits(1).says("the base is red").says("on purpose");
    world.repo.git(["rm", "-q", "BROKEN"]);
    world.repo.commit("Mend", &[]);
    world.roll(["release", "--yes", "--to", "1.2.3"]).exits(2).says("not higher");
    major().ok();
    assert_released_once(&world.repo, "2.0.0");
    assert!(!world.repo.read("CHANGELOG.md").contains("US-001"));
}

#[test]
fn a_candidate_is_promoted_once_also_when_that_takes_two_runs() {
    let world = World::new();
    world.repo.commit("Start counting", &[("VERSION", "2.0.0rc1\n")]);
    world.roll(["release", "--yes", "--bump", "major"]).exits(2).says("VERSION:1: `2.0.0rc1`");
    world.roll(["release", "--yes", "--to", "2.0.0-rc.2"]).ok();
    let promote = || world.roll(["release", "--yes", "--to", "2.0.0"]);

    world.configure(json!({"test": "grep -q rc VERSION"}));
    promote().exits(1).says("fails with its new version");
    world.configure(json!({"test": "true"}));
    world.repo.write("VERSION", "mine");
    promote().exits(1).says("v2.0.0 waits");
    world.repo.git(["checkout", "VERSION"]);
    world.repo.commit("Other work", &[]);
    release(&world).ok().says("Released v2.0.0");
    promote().ok().says("nothing to release");
}

#[test]
fn a_release_whose_only_card_is_reverted_is_refused_and_then_forgotten() {
    let world = released_once();
    world.card("US-001").add();
    world.go().ok();
    world.repo.write("Cargo.toml", "mine");
    world.roll(["release", "--yes", "--to", "9.0.0"]).exits(1).says("waits");
    world.repo.git(["checkout", "Cargo.toml"]);
    world.repo.git(["revert", "--no-edit", "HEAD"]);

    assert_eq!(
        world.roll(["release", "--dry-run", "--json"]).exits(1).json()["outcome"],
        "refused"
    );
    release(&world).exits(1).says("in drift");
    world.roll(["backlog", "reopen", "US-001"]).ok();
    release(&world).ok().says("nothing to release");
    assert_eq!(world.repo.refs("refs/roll/release/"), [""; 0]);
}

#[test]
fn a_first_release_and_the_projects_own_prefix_reach_a_plain_remote() {
    let world = World::with_card("US-001");
    let origin = world.origin();
    world.configure(json!({"forge": "git"}));
    world.go().ok();
    release(&world).ok().says("v0.1.0 is the first release");
    assert_eq!(origin.tip("v0.1.0^{}"), origin.tip("main"));

    origin.git(["tag", "shop-3.0.0", &origin.push("main", "By hand", &[("a", "a")])]);
    world.card("REFACTOR-001").add();
    world.go().ok();
    world.roll(["release", "--dry-run"]).ok().says("v0.1.1 follows v0.1.0");
    world.roll(["release", "--yes", "--to", "shop-3.0.1"]).ok();
    release(&world).ok().says("since shop-3.0.1");
    world.roll(["release", "verify", "3.0.1"]).ok().says("origin has shop-3.0.1");
}

#[test]
fn killed_while_ci_runs_it_goes_on_in_the_same_pull_request_on_the_moved_base() {
    let (world, hub) = with_a_fix_on_github();
    hub.ci(|_| vec![Job::running("test")]);
    let mut run = world.start(["release", "--yes", "--to", "1.5.0"]);
    until("the pull request", || hub.pulls().len() == 2);
    release(&world).exits(2).says("already running");
    run.kill();

    hub.ci(|_| vec![Job::failed("lint", "no")]);
    release(&world).exits(1).says("CI is red: lint");
    assert_eq!(hub.repo.refs("refs/tags/").len(), 1);
    hub.repo.push("main", "Mend the lint", &[("mended", "")]);
    hub.ci(|_| vec![Job::passed("test")]);
    release(&world).ok();

    assert_released_once(&hub.repo, "1.5.0");
    assert_eq!(hub.pulls().len(), 2);
    assert!(hub.repo.show("v1.5.0", "mended").is_some());
}

#[test]
fn a_persons_merge_without_the_trailer_is_the_commit_that_is_tagged() {
    let (world, hub) = with_a_fix_on_github();
    world.configure(json!({"github": {"merge": "manual"}}));
    world.roll(["release", "--yes", "--bump", "major"]).exits(1).says("ready for a person");
    hub.state().pull(2).is_closed = true;
    release(&world).exits(1).says("v1.2.4 waits");
    let merge = hub.state().merge(3, "squash", "Ship it").unwrap();
    hub.repo.push("main", "Later", &[("later", "")]);

    world.roll(["release", "--yes", "--to", "3.0.0"]).exits(2).says("v1.2.4 has landed");
    release(&world).ok();

    assert_released_once(&hub.repo, "1.2.4");
    assert_eq!(hub.repo.tip("v1.2.4^{}"), merge);
}

#[test]
fn a_tag_that_origin_declined_is_pushed_by_the_next_run() {
    let (world, hub) = with_a_fix_on_github();
    hub.repo.git(["config", "receive.hideRefs", "refs/tags/v1.2.4"]);
    let failed = world.roll(["release", "--yes", "--json"]).exits(1).json();
    assert_eq!([&failed["outcome"], &failed["tag"]], ["failed", "v1.2.4"]);
    assert!(failed["reason"].as_str().unwrap().contains("declined the tag"));
    world.roll(["release", "--yes", "--bump", "major"]).exits(2).says("v1.2.4 has landed");
    hub.repo.git(["config", "--unset", "receive.hideRefs"]);

    release(&world).ok();

    assert_released_once(&hub.repo, "1.2.4");
    assert_eq!(world.repo.refs("refs/roll/release/"), [""; 0]);
}

/// Makes one release for each point at which an effect is under way or has just happened.
#[cfg(debug_assertions)]
fn kill_at_every_point(world: &World, base: &Repo, add_work: impl Fn()) -> usize {
    let mut made = 0;
    let mut release_killed_at = |point: usize| {
        add_work();
        made += 1;
        let tag = format!("v2.0.{made}");
        let killed = world.crash_at(point, ["release", "--yes", "--to", &tag]);
        world.roll(["release", "--yes", "--to", &tag]).ok();
        assert_eq!(base.tip(&format!("{tag}^{{}}")), base.tip("main"), "{killed:?}");
        let bumps = base.git(["log", "--format=%s", "main", "--", "CHANGELOG.md"]);
        assert_eq!(bumps.lines().count(), made, "{killed:?}");
        assert_eq!(base.refs("refs/heads/"), ["refs/heads/main"], "{killed:?}");
        killed.stderr
    };
    // The first release makes the slot, so the second is the usual one.
    release_killed_at(0);
    let said = release_killed_at(0);
    let points = said.lines().filter(|line| line.starts_with("crash point")).zip(1..);
    let is_telling = |line: &str| !line.contains(": before") && !line.ends_with("after a tool");
    for (_, point) in points.filter(|(line, _)| is_telling(line)) {
        release_killed_at(point);
    }
    assert!(made > 20);
    made
}

#[test]
#[cfg(debug_assertions)]
#[ignore = "makes a release for every crash point, which takes minutes"]
fn killed_at_every_point_it_releases_once() {
    let world = released_once();
    kill_at_every_point(&world, &world.repo, || drop(world.repo.commit("Work", &[])));

    let (world, hub) = with_a_fix_on_github();
    let made = kill_at_every_point(&world, &hub.repo, || drop(hub.repo.push("main", "Work", &[])));
    assert_eq!(hub.pulls().len(), made + 1);
}

#[test]
fn a_version_that_is_stated_elsewhere_is_changed_or_named() {
    let world = World::with_card("US-001");
    let files = [
        ("setup.py", "setup(version='1.2.3')\n"),
        ("shop/__init__.py", "__version__ = '1.2.3'\n"),
        ("lib/version.rb", "module Shop\n  VERSION = '1.2.3'\nend\n"),
        ("notes.txt", "needs version 1.2.30, or x 1.2.3\n"),
    ];
    world.repo.commit("Package", &files);
    world.repo.git(["tag", "v1.2.3"]);
    world.go().ok();

    let said = release(&world).ok().says("lib/version.rb:2: this states the version 1.2.3").text();

    assert_eq!(said.matches("warning").count(), 1, "{said}");
    assert_eq!(world.landed("setup.py").unwrap(), "setup(version='1.3.0')");
    assert_eq!(world.landed("shop/__init__.py").unwrap(), "__version__ = '1.3.0'");
}
