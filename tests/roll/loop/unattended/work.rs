//! Neither the owner's work nor an agent's is lost, whatever shape the repository has.

use std::path::Path;

use serde_json::json;

use super::{executable, kept};
use crate::support::{Repo, World, build};

/// The card waits with `why`, survives a cleanup, and lands after `clear` with no new call.
fn waits_until(world: &World, why: &str, clear: impl FnOnce()) {
    world.go().exits(1).says(why);
    world.roll(["loop", "gc"]).ok();
    assert_eq!(world.cycles("outcome"), ["waiting"]);
    assert_eq!(world.repo.refs("refs/heads/roll/"), ["refs/heads/roll/US-001"]);
    assert!(world.merged().is_empty() && world.row("US-001").contains("Todo"));

    clear();
    world.go().ok();

    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!([world.builder("US-001").calls(), world.reviewer("US-001").calls()], [1, 1]);
}

fn card_that_runs(sh: &str) -> World {
    let world = World::with_card("US-001");
    world.builder("US-001").plays([build(sh)]);
    world
}

#[test]
fn a_card_waits_for_a_file_that_the_owner_has_edited() {
    let world = card_that_runs("echo card > README.md");
    world.repo.write("README.md", "mine\n");
    waits_until(&world, "your own README.md", || {
        assert_eq!(world.repo.read("README.md"), "mine\n");
        world.repo.git(["checkout", "README.md"]);
    });
}

#[test]
fn a_card_waits_for_a_file_that_the_owner_has_deleted() {
    let world = card_that_runs("echo card > README.md");
    std::fs::remove_file(world.repo.path.join("README.md")).unwrap();
    waits_until(&world, "which you deleted", || drop(world.repo.git(["checkout", "README.md"])));
}

#[test]
fn a_card_waits_for_a_file_that_the_owner_ignores() {
    let world = card_that_runs("mkdir docs; echo card > docs/plan.md");
    world.repo.write("docs/.gitignore", "*\n");
    world.repo.write("docs/plan.md", "mine\n");
    waits_until(&world, "your own docs/plan.md", || {
        assert_eq!(world.repo.read("docs/plan.md"), "mine\n");
        std::fs::remove_dir_all(world.repo.path.join("docs")).unwrap();
    });
}

#[test]
fn a_card_waits_for_the_owners_rebase() {
    let world = card_that_runs("echo card > a.txt");
    world.repo.commit("Second", &[("b.txt", "b\n")]);
    world.repo.try_git(["rebase", "--exec", "false", "HEAD^"]).unwrap_err();
    waits_until(&world, "middle of a rebase", || drop(world.repo.git(["rebase", "--continue"])));
}

#[test]
fn ten_cards_share_three_slots_leave_no_branch_and_gc_frees_the_slots() {
    let world = World::new();
    (10..20).for_each(|number| world.card(&format!("US-0{number}")).add());
    world.builder("any").plays([build(r#"echo x > "$ROLL_CARD.txt"; echo out > build.local"#)]);
    let worktrees = || world.repo.git(["worktree", "list"]).lines().count();

    world.go().ok();

    assert_eq!((world.merged().len(), worktrees()), (10, 4));
    assert_eq!(world.repo.refs("refs/heads/"), ["refs/heads/main"]);
    world.roll(["loop", "gc"]).ok().says("Removed 3 slots");
    assert_eq!((worktrees(), find(&world.home, "build.local").len()), (1, 0));
}

fn find(folder: &Path, name: &str) -> Vec<std::path::PathBuf> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let below = |path: std::path::PathBuf| match path.ends_with(name) {
        false if path.is_dir() => find(&path, name),
        is_it => Vec::from_iter(is_it.then_some(path)),
    };
    paths.flat_map(below).collect()
}

#[test]
fn an_ignored_file_stays_out_whatever_the_card_does_to_gitignore() {
    let world = card_that_runs("echo '*.out' > .gitignore; touch key.local a.out a.txt");

    world.go().ok();

    assert_eq!(world.files(), [".gitignore", "README.md", "a.txt", "test.sh"]);
}

#[test]
fn a_nested_repository_lands_as_files_and_its_history_is_kept() {
    let world =
        card_that_runs("git init -q lib; cd lib; echo x > a.txt; git add .; git commit -qm Inner");

    world.go().ok().says("was a git repository");

    assert_eq!(world.landed("lib/a.txt").as_deref(), Some("x"));
    let inner = Repo { path: find(&world.home, "lib").into_iter().find(is_kept).unwrap() };
    assert_eq!(inner.git(["log", "--format=%s"]), "Inner");
}

#[test]
fn a_secret_in_the_name_of_what_is_set_aside_is_masked() {
    const SECRET: &str = "dummy-7f3a9c1e5b2d4f60";
    let world = card_that_runs(r#"echo x > a.txt; git init -q "n-$MY_API_TOKEN""#);
    world.set_env("MY_API_TOKEN", SECRET);

    let run = world.go().ok();

    let manifest = world.repo.git(["grep", "was a git repository", "refs/roll/evidence/US-001"]);
    let events = world.roll(["loop", "events"]).ok();
    run.says("was a git repository");
    assert!(
        [&run.stdout, &run.stderr, &manifest, &events.stdout]
            .iter()
            .all(|text| !text.contains(SECRET))
    );
}

#[expect(clippy::ptr_arg, reason = "a predicate for `find`")]
fn is_kept(path: &std::path::PathBuf) -> bool {
    path.iter().any(|part| part == "kept")
}

#[test]
fn tests_read_a_submodule_and_a_commit_made_inside_it_survives_cleanup() {
    let world = card_that_runs("echo x > a.txt; cd lib; echo new > data; git commit -qam Inner");
    let library = Repo::init(&world.top.join("library"), "main");
    library.commit("Start", &[("data", "shared\n")]);
    let url = library.path.to_str().unwrap();
    world.repo.git(["-c", "protocol.file.allow=always", "submodule", "add", "-q", url, "lib"]);
    world.repo.commit("Add the library", &[]);
    world.configure(json!({"test": "grep shared lib/data"}));

    world.go().ok().says("inside the submodule lib");
    world.roll(["loop", "gc"]).ok();

    assert_eq!(world.merged(), ["US-001"]);
    let inner = Repo { path: find(&world.home, "lib").into_iter().find(is_kept).unwrap() };
    assert_eq!(inner.git(["log", "-1", "--format=%s"]), "Inner");
}

#[test]
fn a_required_filter_that_is_missing_is_one_error_before_any_call() {
    let world = World::with_card("US-001");
    world.repo.commit("Track", &[(".gitattributes", "*.bin filter=lfs\n"), ("a.bin", "x")]);
    world.repo.git(["config", "filter.lfs.process", "git-lfs filter-process"]);
    world.repo.git(["config", "filter.lfs.required", "true"]);

    world.go().exits(2).says("git-lfs");

    assert_eq!((world.builder("US-001").calls(), world.cycles("id").len()), (0, 0));
    assert_eq!(world.repo.git(["worktree", "list"]).lines().count(), 1);
}

#[test]
fn a_hook_that_reformats_and_refuses_is_heard_and_the_work_is_kept() {
    let world = card_that_runs("echo messy > a.txt");
    executable(&world, ".git/hooks/pre-commit", "echo tidy > a.txt; echo 'I reformatted'; exit 1");

    world.go_once().exits(1).says("pre-commit hook");

    assert!(world.builder("US-001").prompts()[1].contains("I reformatted"));
    assert_eq!(world.merged(), [""; 0]);
    assert_eq!(kept(&world, "refs/roll/attempts/", "a.txt"), ["tidy"]);
}
