//! No secret that Roll can recognise leaves the machine, and neither does work that failed.

use serde_json::json;

use super::executable;
use crate::support::{Repo, World, accept, build, reject};

const SECRET: &str = "dummy-Zq81mPw4Tn07xKe5";

fn token() -> String {
    format!("ghp_{}", "Zq81mPw4Tn07xKe5Lb39cHd6Rv20sYf8Gj4A")
}

/// A card, a remote, and an ignored `.env` that every slot gets.
fn with_env(content: &str) -> (World, Repo) {
    let world = World::with_card("US-001");
    world.repo.commit("Ignore", &[(".gitignore", ".env\n*.local\n")]);
    world.repo.write(".env", content);
    world.configure(json!({"copy": [".env"], "forge": "git"}));
    let origin = world.origin();
    (world, origin)
}

fn everything_on(origin: &Repo) -> String {
    origin.git(["log", "--all", "--patch", "--text", "--format=%B"])
}

#[test]
fn a_known_value_in_the_cards_files_goes_back_to_the_builder() {
    let (world, origin) = with_env(&format!("API_TOKEN={SECRET}\n"));
    let builder = world.builder("US-001");
    builder.plays([build("cp .env .env.example"), build("echo API_TOKEN= > .env.example")]);

    world.go().ok().says(".env.example:1 (API_TOKEN)");

    assert!(builder.prompts()[1].contains(".env.example:1"));
    assert_eq!(origin.show("main", ".env.example").unwrap(), "API_TOKEN=");
    assert!(!everything_on(&origin).contains(SECRET));
}

#[test]
fn a_value_from_an_env_file_that_is_not_copied_is_known_too_and_never_handed_to_a_check() {
    let (world, _) = with_env("");
    world.repo.write("apps/web/.env.local", format!("\u{FEFF}API_TOKEN={SECRET}\r\n"));
    world.set_env("GH_TOKEN", "dummy-forge-token");
    let asks =
        format!("echo [masked:API_TOKEN] [masked:GH_TOKEN] > '{}/seen'", world.notes.display());
    let steps = [build(&format!("echo {SECRET} > a.txt")), build("echo x > a.txt").check(&asks)];
    world.builder("US-001").plays(steps);

    world.go().ok().says("a.txt:1 (API_TOKEN)");

    assert_eq!(world.note("seen").unwrap(), "[masked:API_TOKEN] [masked:GH_TOKEN]\n");
}

#[test]
fn a_secret_deep_in_a_copied_folder_is_masked_in_the_evidence() {
    let (world, origin) = with_env("");
    world.repo.write("keys.local/prod/master.key", format!("{SECRET}\n"));
    world.configure(json!({"copy": ["keys.local"], "test": "cat keys.local/prod/*"}));

    world.go().ok();

    let pushed = everything_on(&origin);
    assert!(pushed.contains("[masked:master.key]") && !pushed.contains(SECRET));
}

#[test]
fn a_value_that_the_base_holds_already_is_no_leak() {
    let (world, origin) = with_env("DB_PASSWORD=only-for-compose-1\n");
    origin.push("main", "Compose", &[("compose.yml", "password: only-for-compose-1\n")]);
    world.builder("US-001").plays([build("cp .env .env.example")]);

    world.go().ok();
}

#[test]
fn what_looks_like_a_token_waits_for_approval_and_is_not_sent_meanwhile() {
    let (world, origin) = with_env("");
    world.builder("US-001").plays([build(&format!("echo 'key = {}' > a.py", token()))]);

    world.go().exits(1).says("looks like a secret: a.py:1 (github-token");

    assert!(!everything_on(&origin).contains("a.py"));
    assert_eq!(origin.refs("refs/roll/waiting/"), [""; 0]);
    assert!(!world.reviewer("US-001").prompts()[0].contains(&token()));
    assert!(!world.page("US-001").contains(&token()));
    world.roll(["loop", "approve", "US-001"]).ok();
    world.go().ok();
    assert_eq!(origin.merged("main"), ["US-001"]);
}

#[test]
fn the_evidence_of_a_rejected_attempt_is_kept_and_not_pushed() {
    let (world, origin) = with_env("");
    world.builder("US-001").plays([build("echo a customer > a.ini"), build("echo fake > a.ini")]);
    world.reviewer("US-001").plays([reject("Private data"), accept()]);

    world.go().ok();

    assert!(!everything_on(&origin).contains("a customer"));
    assert!(
        world.repo.git(["log", "--patch", "refs/roll/superseded/US-001"]).contains("a customer")
    );
    world.roll(["attest", "audit"]).ok();
}

#[test]
fn the_owners_pre_push_hook_sends_work_back_before_any_of_it_is_pushed() {
    let (world, origin) = with_env("");
    let scan = r#"read _ new _ old; ! git log -p "$old..$new" | grep -q forbidden || { echo "found it for $1"; exit 1; }"#;
    executable(&world, ".git/hooks/pre-push", scan);
    let builder = world.builder("US-001");
    builder.plays([build("echo forbidden > a.txt"), build("echo fine > a.txt")]);

    world.go().ok().says("the pre-push hook refuses the push");

    assert!(builder.prompts()[1].contains("found it for origin"));
    assert!(!everything_on(&origin).contains("forbidden"));
}

#[test]
fn a_hook_that_fails_on_the_base_too_is_no_cards_fault() {
    for hook in ["pre-commit", "pre-push"] {
        let (world, origin) = with_env("");
        executable(
            &world,
            &format!(".git/hooks/{hook}"),
            "echo No module named pre_commit; exit 1",
        );

        world.go().exits(1).says(&format!("the {hook} hook fails on the base too"));

        assert_eq!(world.cycles("cause"), ["env"; 3]);
        assert_eq!((world.builder("US-001").calls(), origin.merged("main").len()), (1, 0));
    }
}

#[test]
fn too_much_to_copy_is_refused_before_an_agent_is_paid() {
    let world = World::with_card("US-001");
    (0..2001).for_each(|number| world.repo.write(&format!("many.local/{number}"), ""));
    std::fs::File::create(world.repo.path.join("big.local")).unwrap().set_len(1 << 30).unwrap();
    for path in ["many.local", "big.local"] {
        world.configure(json!({"copy": [path]}));
        world
            .go()
            .exits(2)
            .says("policy.yaml:")
            .says(&format!("with {path}, `copy` holds more than"));
    }
}
