//! A card's commit follows the repository's rules for messages, or Roll says why it cannot.

use serde_json::json;

use crate::support::{World, build, until, write_script};

const CONVENTIONAL: &str =
    r#"head -1 "$1" | grep -Eq '^(feat|fix): ' || { echo "a type comes first"; exit 1; }"#;

fn hook(world: &World, name: &str, script: &str) {
    write_script(&world.repo.path.join(".git/hooks").join(name), script);
}

#[test]
fn a_message_that_the_hook_would_refuse_is_found_before_an_agent_is_paid() {
    let world = World::with_card("FIX-001");
    hook(&world, "commit-msg", CONVENTIONAL);

    world.go().exits(1).says("commit-msg").says("a type comes first").says("commit.subject");
    assert_eq!((world.builder("FIX-001").calls(), world.states()), (0, vec!["todo".to_owned()]));

    world.configure(json!({"commit": {"subject": "{type}: {title} ({id})"}}));
    world.go().ok();
    assert_eq!(world.repo.git(["log", "-1", "--format=%s"]), "fix: Add a file (FIX-001)");
    assert_eq!(world.states(), ["done"]);
}

#[test]
fn one_title_that_is_refused_holds_back_no_other_card() {
    let world = World::new();
    world.card("US-001").title("A title that goes on for far too long").add();
    world.card("US-002").add();
    hook(&world, "commit-msg", r#"[ "$(head -1 "$1" | wc -c)" -lt 30 ]"#);

    world.go().exits(1).says("the card's title");

    assert_eq!(world.merged(), ["US-002"]);
    assert_eq!(world.json(["status"])["loop"], "idle");
}

#[test]
fn a_refusal_of_the_finished_work_is_the_set_ups_fault_and_loses_nothing() {
    let world = World::with_card("US-001");
    hook(&world, "commit-msg", "git diff --cached --quiet");

    world.go_once().exits(1).says("commit-msg");
    assert_eq!(world.cycles("cause"), ["env"]);

    hook(&world, "commit-msg", "true");
    world.go().ok();
    assert_eq!(world.builder("US-001").calls(), 1);
}

#[test]
fn the_sign_off_and_what_the_hooks_add_reach_the_merge_before_rolls_trailers() {
    let world = World::with_card("US-001");
    let hub = world.github();
    world.repo.git(["config", "format.signOff", "true"]);
    let add = |line| format!(r#"git interpret-trailers --in-place --trailer "{line}" "$1""#);
    let sign_off = "Signed-off-by: Owner <owner@example.com>";
    hook(&world, "prepare-commit-msg", &format!(r#"[ "$2" = message ] && {}"#, add(sign_off)));
    hook(&world, "commit-msg", &add("Change-Id: I1"));

    world.go().ok();

    for commit in ["main", &hub.pulls()[0].head] {
        let trailers = hub.repo.git(["log", "-1", "--format=%(trailers)", commit]);
        let wanted =
            format!("{sign_off}\nChange-Id: I1\nRoll-Card: US-001\nRoll-Evidence: US-001 ");
        assert!(trailers.starts_with(&wanted), "{trailers}");
    }
}

#[test]
fn a_message_hook_is_confined_and_cannot_have_roll_read_a_file_for_it() {
    let world = World::with_card("US-001");
    let (leak, private) = (world.repo.path.join("leak"), world.repo.path.join("private.local"));
    world.repo.write("private.local", "Only the owner's\n");
    let script = format!(r#"touch '{}'; ln -sf '{}' "$1""#, leak.display(), private.display());
    hook(&world, "commit-msg", &script);

    world.go().exits(1).says("left no message");

    assert!(!leak.exists() && world.merged().is_empty());
}

#[test]
fn a_subject_that_roll_cannot_fill_is_refused_with_its_line() {
    for (subject, words) in [
        (r#""{type}: {title}""#, "add {id}"),
        (r#""{id}: {titel}""#, "cannot hold `{titel}`"),
        ("{id}", "in quotes"),
    ] {
        let world = World::with_card("US-001");
        world.repo.write(".roll/policy.yaml", format!("test: x\ncommit:\n  subject: {subject}\n"));
        world.go().exits(2).says("policy.yaml:3").says(words);
    }
}

#[test]
fn init_follows_a_history_of_conventional_commits() {
    let world = World::with_card("US-001");
    for subject in ["feat: add a cart", "fix(cart): count twice"] {
        world.repo.commit(subject, &[("cart.txt", subject)]);
    }
    std::fs::remove_file(world.repo.path.join(".roll/policy.yaml")).unwrap();

    world.roll(["init", "--yes", "--test", "true"]).ok().says("Conventional Commits");

    let subject = world.roll(["config", "commit.subject"]).ok();
    subject.says("{type}: {lower_title} ({id})");
}

#[test]
fn a_sign_off_that_is_asked_for_during_a_run_is_given() {
    let world = World::with_card("US-001");
    let waits = r#"echo x > a.txt; touch "$NOTES/held"
        until [ -e "$NOTES/on" ] || [ ! -d "$NOTES" ]; do sleep 0.05; done"#;
    world.builder("US-001").plays([build(waits)]);
    let running = world.start(["loop", "go", "--foreground"]);
    until("the builder to be at work", || world.note("held").is_some());

    world.repo.git(["config", "format.signOff", "true"]);
    std::fs::write(world.notes.join("on"), "").unwrap();

    running.finish().ok();
    assert!(world.repo.git(["log", "-1", "--format=%B"]).contains("Signed-off-by: "));
}
