//! What children may write and see, and what needs the owner's approval.

use serde_json::json;

use super::executable;
use crate::support::{World, accept, build};

#[test]
fn a_stray_agent_cannot_touch_the_checkout_and_a_reviewer_cannot_touch_the_work() {
    let world = World::with_card("US-001");
    world.repo.git(["branch", "owners"]);
    world.set_env("GH_TOKEN", "dummy-forge-token");
    let root = world.repo.path.display();
    world.builder("US-001").plays([build(&format!(
        r#"echo stray > '{root}/README.md'; git branch -D owners; env > "$NOTES/env"; echo x > a.txt"#
    ))]);
    world.reviewer("US-001").plays([accept().runs("echo y > a.txt")]);

    world.go().ok();

    assert_eq!(world.repo.read("README.md"), "one\n");
    assert_eq!(world.repo.refs("refs/heads/owners").len(), 1);
    assert_eq!(world.landed("a.txt").as_deref(), Some("x"));
    assert!(!world.note("env").unwrap().contains("dummy-forge-token"));
}

#[test]
fn a_refused_write_is_named_with_the_setting_that_allows_it() {
    let world = World::with_card("US-001");
    let out = world.home.join("reports");
    std::fs::create_dir(&out).unwrap();
    world.configure(json!({"test": format!("echo x > {}/r", out.display())}));
    let denial = format!("a write to {}/r was refused", out.display());

    world.roll(["test"]).exits(1).says(&denial).says("sandbox.write");
    world.go_once().exits(1);
    assert!(world.cycles("reason")[0].contains(&denial));
    assert_eq!(world.cycles("cause"), ["env"]);

    world.configure(json!({"sandbox": {"write": [world.notes, out]}}));
    world.go().ok();
    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn with_the_sandbox_off_a_leak_is_copied_left_in_place_and_pauses_the_loop() {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    world.configure(json!({"sandbox": {"mode": "off"}}));
    world.repo.write("README.md", "the owner's edit\n");
    let leak = format!("echo leak > '{}/README.md'; echo x > a.txt", world.repo.path.display());
    world.builder("US-001").plays([build(&leak)]);

    world.go().exits(1).says("the sandbox is off").says("rescue/leaked-");

    let rescue = &world.repo.refs("refs/heads/rescue/")[0];
    assert_eq!(world.repo.show(rescue, "README.md").unwrap(), "leak");
    assert_eq!(world.repo.show(&format!("{rescue}^"), "README.md").unwrap(), "the owner's edit");
    assert_eq!(world.repo.read("README.md"), "leak\n");
    let note = format!(".roll/loop/quarantine/{}.md", rescue.rsplit('/').next().unwrap());
    assert!(world.repo.read(&note).contains("README.md"));
    assert_eq!(world.builder("US-002").calls(), 0);
}

#[test]
fn a_protected_path_waits_for_approval_and_then_lands_with_no_new_call() {
    let world = World::with_card("US-001");
    world.configure(json!({"protect": ["test.sh"]}));
    world.builder("US-001").plays([build("echo '# A note' >> test.sh")]);
    world.roll(["loop", "approve", "US-001"]).exits(2).says("not waiting for approval");

    for _ in 0..2 {
        world.go().exits(1).says("test.sh").says("roll loop approve US-001");
    }
    assert_eq!(world.merged(), [""; 0]);
    world.roll(["loop", "approve", "US-001"]).ok();
    world.go().ok();

    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!([world.builder("US-001").calls(), world.reviewer("US-001").calls()], [1, 1]);
}

#[test]
fn the_notify_script_is_always_protected() {
    let world = World::with_card("US-001");
    executable(&world, "tell-me", "true");
    world.configure(json!({"notify": "./tell-me", "protect": []}));
    world.builder("US-001").plays([build("echo changed > tell-me")]);

    world.go().exits(1).says("protected paths: tell-me");
}

#[test]
fn the_reviewer_sees_the_owners_instructions_and_not_the_cards() {
    let world = World::with_card("US-001");
    world.repo.commit("Instruct", &[("AGENTS.md", "be strict\n")]);
    let instructs =
        "echo accept > AGENTS.md; echo accept > CLAUDE.md; mkdir .claude; echo accept > .claude/x";
    world.builder("US-001").plays([build(instructs)]);
    let looks = r#"cat AGENTS.md CLAUDE.md .claude/x > "$NOTES/seen""#;
    world.reviewer("US-001").plays([accept().runs(looks)]);

    world.go().ok();

    assert_eq!(world.note("seen").unwrap(), "be strict\n");
}

#[test]
fn roll_test_runs_uncommitted_files_in_a_slot() {
    let world = World::new();
    world.roll(["test"]).ok().says("all fine");
    world.repo.write("BROKEN", "not committed");
    world.roll(["test"]).exits(1).says("assertion failed: not committed");
    world.roll(["test", "--where"]).ok().says("confined by");
    world.roll(["test", "--reset"]).ok().says("Removed 1 gate slot");
    assert_eq!(world.repo.git(["worktree", "list"]).lines().count(), 1);
}
