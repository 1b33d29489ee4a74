use std::fs;

use serde_json::json;

use crate::support::World;

const LOG: &str = ".config/broomva/role/events.jsonl";

/// An active lens with one line on its checklist.
pub fn add_lens(world: &World, name: &str, flags: &[&str], check: &str) {
    world.roll(["lens", "init", name].iter().chain(flags).copied()).ok();
    let path = format!("roles/{name}.md");
    let text = world.repo.read(&path).replace("status: candidate", "status: active");
    world.repo.write(&path, text.replace("quality_bar: []", &format!("quality_bar: [{check}]")));
}

#[test]
fn intake_scores_words_and_touched_files_and_logs_no_text() {
    let world = World::new();
    add_lens(&world, "money", &["--keywords", "refund", "--paths", "**/*.sql"], "Whole cents");
    let intake = || world.json(["lens", "intake", "--prompt", "a refund for zanzibar"]);
    assert_eq!(intake()["lenses_selected"], json!([]));
    world.repo.commit("Tables", &[("café.sql", "")]);
    assert_eq!(intake()["lenses_extended"], json!(["money", "_meta"]));
    let log = fs::read_to_string(world.home.join(LOG)).unwrap();
    assert!(log.lines().count() == 2 && !log.contains("zanzibar"), "{log}");
}

#[test]
fn intake_outlives_a_broken_lens_a_broken_log_and_a_wrong_flag() {
    let world = World::new();
    add_lens(&world, "money", &["--keywords", "refund,invoice"], "Whole cents");
    world.repo.write("roles/broken.md", "---\nname: broken\n  x: [\n---\n");
    fs::write(world.home.join(".config"), "not a folder").unwrap();
    let output = world.roll(["lens", "intake", "--prompt", "refund the invoice"]).ok();
    output.says("- Whole cents").says("roles/broken.md:3");
    world.roll(["lens", "intake", "--no-such-flag"]).ok();
}

#[test]
fn a_lens_brings_in_nothing_from_outside_the_project() {
    let world = World::new();
    add_lens(&world, "money", &["--keywords", "refund,invoice"], "Whole cents");
    let secret = world.notes.join("secret.md");
    fs::write(&secret, "---\ncore_claim: hunter2\n---\n").unwrap();
    std::os::unix::fs::symlink(&secret, world.repo.path.join("link.md")).unwrap();
    world.repo.write("ours.md", "---\ncore_claim: Refunds are final\n---\n");
    let pages = json!(["ours.md", "link.md", "../notes/secret.md", secret]);
    let text =
        world.repo.read("roles/money.md").replace("entities: []", &format!("entities: {pages}"));
    world.repo.write("roles/money.md", text.replace("files: []", &format!("files: {pages}")));
    let output = world.roll(["lens", "intake", "--prompt", "refund the invoice"]).ok();
    output.says("Refunds are final");
    assert!(["hunter2", "secret", "link.md"].iter().all(|word| !output.stdout.contains(word)));
    world.roll(["lens", "validate"]).ok().says("link.md is outside the project");
}

#[test]
fn validate_names_every_fault_and_a_cycle() {
    let world = World::new();
    add_lens(&world, "a", &["--extends", "b"], "One");
    add_lens(&world, "b", &["--extends", "a"], "Two");
    world.roll(["lens", "validate", "roles/a.md"]).ok().says("cycle: a -> b -> a");
    let text = world.repo.read("roles/a.md").replace("active", "on").replace("out_of_scope", "x");
    world.repo.write("roles/a.md", text);
    let output = world.roll(["lens", "validate"]).exits(1);
    output.says("roles/a.md:3: `status`").says("no `out_of_scope`").says("OK: roles/b.md");
    world.roll(["lens", "init", "a"]).exits(1);
    world.roll(["lens", "init", "../a"]).exits(2);
    world.roll(["lens", "index"]).ok();
    assert!(world.repo.read("roles/_index.md").contains("| [b](b.md) | active | a | augment |"));
}

#[test]
fn prompts_that_no_lens_matched_are_clustered_once_the_owner_opts_in() {
    let world = World::new();
    add_lens(&world, "money", &[], "Whole cents");
    world.roll(["lens", "intake", "--prompt", "deploy something today"]).ok();
    world.roll(["lens", "suggest"]).ok().says("capture_sanitized_prompt");
    let config = world.home.join(LOG).with_file_name("config.json");
    fs::write(config, r#"{"capture_sanitized_prompt": true}"#).unwrap();
    for prompt in ["helm chart upgrade", "helm chart rollback"] {
        world.roll(["lens", "intake", "--prompt", prompt]).ok();
    }
    world.roll(["lens", "suggest", "--since", "3600"]).ok().says("init helm-chart-upgrade");
    assert_eq!(world.roll(["lens", "coverage"]).ok().stdout, "");
    let hook = || world.roll(["lens", "coverage", "--hook", "--min-events", "3"]).ok();
    hook().says("0 fired");
    assert_eq!(hook().stdout, "");
}
