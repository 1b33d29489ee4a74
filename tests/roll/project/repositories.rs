//! Repositories come in many shapes, and libgit2 cannot open some of them.

use std::fs;

use crate::support::{Repo, World, build};

/// Delivers two cards, one of them with a test file and a revision, and reads the evidence back.
fn delivers(world: &World) {
    world.card("US-001").add();
    world.card("US-002").after("US-001").add();
    let first = build("mkdir -p tests; echo 'test -f a.txt' > tests/a.sh; echo x > BROKEN")
        .check("sh tests/a.sh");
    world.builder("US-001").plays([
        first,
        build("rm BROKEN; echo x > a.txt; git add -A; git commit -qm Mine").check("sh tests/a.sh"),
    ]);

    world.go().ok();

    assert_eq!(world.merged(), ["US-001", "US-002"]);
    assert_eq!(
        (world.states(), world.proofs("US-001")),
        (vec!["done".to_owned(); 2], vec!["proven".to_owned()])
    );
    assert_eq!(world.repo.git(["status", "--porcelain", "--", ".", ":!.roll"]), "");
    assert_eq!(world.repo.refs("refs/heads/roll/"), [""; 0]);
    world.repo.git(["fsck", "--strict"]);
}

/// `None` when this git is too old for the option.
fn made_with(option: &str) -> Option<World> {
    let world = World::new();
    fs::remove_dir_all(world.repo.path.join(".git")).unwrap();
    world.repo.try_git(["init", "-q", "-b", "main", option]).ok()?;
    world.repo.git(["add", "test.sh", "README.md", ".gitignore"]);
    world.repo.commit("Start", &[]);
    Some(world)
}

#[test]
fn a_sha256_repository() {
    delivers(&made_with("--object-format=sha256").unwrap());
}

#[test]
fn a_reftable_repository() {
    made_with("--ref-format=reftable").iter().for_each(delivers);
}

#[test]
fn a_sparse_checkout_loses_none_of_the_files_that_it_leaves_out() {
    let world = World::new();
    world.repo.commit(
        "More",
        &[("far/away.txt", "x\n"), ("test.sh", "test -f far/away.txt && test ! -e BROKEN\n")],
    );
    world.repo.git(["sparse-checkout", "set", "--sparse-index", "tests"]);
    delivers(&world);
    assert!(world.landed("far/away.txt").is_some() && !world.repo.path.join("far").exists());
}

#[test]
fn a_shallow_and_partial_clone() {
    let world = World::new();
    world.repo.commit("Second", &[("README.md", "two\n")]);
    let origin = world.origin();
    origin.git(["config", "uploadpack.allowFilter", "true"]);
    let url = format!("file://{}", origin.path.display());
    Repo { path: world.top.clone() }.git([
        "clone",
        "-q",
        "--depth=1",
        "--filter=blob:none",
        &url,
        "thin",
    ]);
    fs::remove_dir_all(world.repo.path.join(".git")).unwrap();
    fs::rename(world.top.join("thin/.git"), world.repo.path.join(".git")).unwrap();
    world.configure(serde_json::json!({"forge": "local"}));
    delivers(&world);
}

#[test]
fn the_base_may_be_checked_out_in_another_worktree() {
    let world = World::new();
    world.repo.git(["switch", "-q", "-c", "feature"]);
    let other = world.top.join("other");
    world.repo.git(["worktree", "add", "-q", other.to_str().unwrap(), "main"]);
    delivers(&world);
    assert!(other.join("a.txt").exists() && !world.repo.path.join("a.txt").exists());
}

#[test]
fn the_owners_filters_and_identity_apply() {
    let world = World::with_card("US-001");
    world.repo.git(["config", "filter.shout.clean", "tr a-z A-Z"]);
    world.repo.git(["config", "filter.shout.smudge", "tr A-Z a-z"]);
    world.repo.commit("Shout", &[(".gitattributes", "*.loud filter=shout\n")]);
    world.builder("US-001").plays([build("echo hello > a.loud").check("grep -q hello a.loud")]);

    world.go().ok();

    assert_eq!(world.landed("a.loud").unwrap(), "HELLO");
    assert_eq!(world.repo.git(["log", "-1", "--format=%an %cn"]), "Owner Owner");
}

#[test]
fn a_branch_of_the_owners_that_has_the_cards_name_stays_as_it_was() {
    let world = World::with_card("US-001");
    world.repo.git(["branch", "roll/US-001"]);
    let tip = world.repo.tip("roll/US-001");

    world.go().ok();

    assert_eq!((world.merged().len(), world.repo.tip("roll/US-001")), (1, tip));
}

#[test]
fn each_command_in_the_gate_starts_from_the_commits_own_files() {
    let litter = [
        "echo x >> README.md",
        "rm README.md",
        "chmod +x README.md",
        "touch stray",
        "touch deep/er/stray",
        "mkdir -p new/folder; touch new/folder/stray",
        "mv deep elsewhere",
        "mkdir -p logs; if [ -e logs/a.local ]; then touch logs/stray; fi; touch logs/a.local",
    ];
    let world = World::new();
    world.repo.commit("Nest", &[("deep/er/file", "x\n")]);
    let is_clean = r#"test -z "$(git diff)$(git ls-files -o --exclude-standard)""#;
    let checks = litter
        .iter()
        .chain(&litter)
        .enumerate()
        .map(|(n, mess)| format!("Mess {n}\n  verify: {is_clean} && : {n} && {{ {mess}; }}"));
    let checks: Vec<String> = checks.collect();
    for card in ["US-001", "US-002"] {
        world.card(card).criteria(&checks.iter().map(String::as_str).collect::<Vec<_>>()).add();
    }
    world.configure(
        serde_json::json!({"test": is_clean, "limits": {"attempts": 1, "revisions": 0}}),
    );

    world.go().ok();

    assert_eq!(world.proofs("US-002"), ["passes"; 16]);
}

#[test]
fn nothing_that_one_builder_leaves_reaches_the_next_card() {
    let world = World::new();
    (1..=3).for_each(|n| world.card(&format!("US-00{n}")).add());
    world.configure(serde_json::json!({"limits": {"attempts": 1, "revisions": 0}}));
    world.builder("US-001").plays([build("echo x > BROKEN; echo x >> README.md; mkdir empty")]);
    world.builder("US-002").plays([build("echo junk > .gitignore; touch junk BROKEN")]);

    world.go().exits(1);

    assert_eq!(world.files(), [".gitignore", "README.md", "US-003.txt", "test.sh"]);
    assert_eq!(world.landed("README.md").unwrap(), "one");
}
