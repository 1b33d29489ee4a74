//! `roll init`, `roll next` and the README's quick start.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::{Running, World, reject};

const WORKFLOW: &str = ".github/workflows/roll.yml";

/// A repository with tests that has never seen Roll, on a machine whose agent is scripted.
fn fresh() -> World {
    let world = World::new();
    let agents = world.repo.read(".roll/agents.yaml").replace("scope: project", "scope: machine");
    fs::remove_dir_all(world.repo.path.join(".roll")).unwrap();
    fs::create_dir(world.home.join(".roll")).unwrap();
    // With no `sandbox.write` the agent can keep no notes, so it needs none.
    let agent = r#"cat >/dev/null
if [ "$ROLL_ROLE" = evaluate ]; then echo '{"verdict": "accept", "score": 9}'; exit; fi
echo 200 >health
echo '{"outcome": "done", "summary": "Built", "checks": [{"ac": "AC1", "run": "grep 200 health"}]}'
"#;
    fs::write(world.top.join("agent.sh"), agent).unwrap();
    fs::write(world.home.join(".roll/agents.yaml"), agents).unwrap();
    world.install(env!("CARGO_BIN_EXE_roll").as_ref());
    world
}

/// Runs a line as it would be typed.
fn type_in(world: &World, line: &str) -> String {
    world.sh(line).ok().text()
}

fn next(world: &World) -> String {
    world.roll(["next", "--json"]).ok().json()["command"].as_str().unwrap().to_owned()
}

#[test]
fn the_readmes_quick_start_ends_with_a_merged_card_and_its_page() {
    let (_, section) = include_str!("../../../README.md").split_once("## Your first card").unwrap();
    let (block, _) = section.split_once("```sh\n").unwrap().1.split_once("```").unwrap();
    let world = fresh();

    let said: Vec<String> = block.lines().map(|line| type_in(&world, line)).collect();

    assert_eq!(world.merged(), ["US-001"]);
    assert!(said.last().unwrap().contains("US-001-review.html"), "{said:?}");
    assert!(world.page("US-001").contains("/health endpoint"));
    assert_eq!(world.proofs("US-001"), ["proven"]);
}

#[test]
fn init_looks_first_and_then_only_adds() {
    let world = fresh();
    world.repo.commit("Rules", &[("AGENTS.md", "My own\r\nrules"), ("go.mod", "module shop\n")]);
    let git = || [world.repo.read(".git/config"), world.repo.tip("HEAD")];
    let before = git();

    world.roll(["init"]).ok().says("go test ./...").says("maker").says("Nothing was written");
    assert_eq!(world.repo.git(["status", "--porcelain", "--ignored"]), "");

    world.roll(["init", "--yes"]).ok();
    let rules = world.repo.read("AGENTS.md");
    let record = world.repo.read(".roll/onboard-changeset.yaml");
    let record: serde_json::Value = serde_yaml::from_str(&record).unwrap();
    assert_eq!(
        rules,
        format!("My own\r\nrules{}", record["appended"]["AGENTS.md"][0].as_str().unwrap())
    );
    assert_eq!(rules.matches('\n').count(), rules.matches("\r\n").count());
    assert_eq!(record["files_created"], json!([".roll/policy.yaml", ".roll/backlog.md"]));

    world.roll(["init", "--yes"]).ok().says("nothing to write");
    assert_eq!((world.repo.read("AGENTS.md"), git()), (rules, before));
}

#[test]
fn the_gate_gets_the_projects_own_checks_and_prettier_leaves_the_backlog_alone() {
    let world = fresh();
    let package = r#"{"scripts": {"test": "node --test", "lint": "prettier --check ."}}"#;
    world.repo.commit("Package", &[("package.json", package), (".prettierignore", "dist\n")]);
    assert_eq!(world.json(["init", "--no-lint"])["toolchain"]["test"], "npm test");

    world.roll(["init", "--yes"]).ok().says("--no-lint");

    assert!(world.repo.read(".roll/policy.yaml").contains("\ntest: npm test && npm run lint\n"));
    assert_eq!(world.repo.read(".prettierignore"), "dist\n\n.roll/\n");
}

#[test]
fn an_older_policy_gets_a_test_command_and_keeps_its_lines() {
    let world = fresh();
    world.repo.write(".roll/policy.yaml", "# Mine\njobs: 2");
    world.origin();

    world.roll(["init", "--yes", "--test", "true"]).ok().says("nothing is pushed");

    let policy = "# Mine\njobs: 2\n\ntest: \"true\"\nforge: local\n";
    assert_eq!(world.repo.read(".roll/policy.yaml"), policy);
}

#[test]
fn following_next_from_an_empty_folder_delivers_a_card() {
    let world = fresh();
    fs::remove_dir_all(&world.repo.path).unwrap();
    fs::create_dir(&world.repo.path).unwrap();
    let mut states = Vec::new();

    for _ in 0..4 {
        states.push(world.json(["next"])["state"].clone());
        type_in(&world, &next(&world).replace("roll init", "roll init --yes"));
    }

    assert_eq!(states, ["new", "no_repository", "empty", "ready"]);
    assert_eq!(world.states(), ["done"]);
    assert_eq!(world.json(["next"])["state"], "finished");
}

#[test]
fn next_names_whatever_holds_the_work_up() {
    let world = World::new();
    world.card("US-001").tag("manual-merge").add();
    world.go().exits(1);
    assert_eq!(next(&world), "roll loop approve US-001");
    world.roll(["loop", "approve", "US-001"]).ok();
    world.card("US-002").add();
    world.roll(["loop", "pause"]).ok();
    assert_eq!(next(&world), "roll loop resume");
    world.roll(["loop", "resume"]).ok();
    world.configure(json!({"limits": {"attempts": 1}}));
    world.reviewer("US-002").plays([reject("No")]);
    world.go().exits(1);
    assert_eq!(next(&world), "roll backlog unblock US-002");
    world.card("US-003").status("✅ Done").add();
    assert_eq!(next(&world), "roll backlog reopen US-003");
    world.card("US-004").after("US-404").add();
    assert_eq!(next(&world), "roll backlog lint");
    world.configure(json!({"jobs": "many"}));
    assert_eq!(next(&world), "${EDITOR:-vi} .roll/policy.yaml");
}

#[test]
fn the_workflow_is_started_by_hand_and_said_to_be_untried() {
    let world = World::new();

    world.roll(["init", "--ci", "github", "--yes"]).ok().says("has not run on GitHub");

    let workflow: serde_json::Value = serde_yaml::from_str(&world.repo.read(WORKFLOW)).unwrap();
    assert_eq!(Vec::from_iter(workflow["on"].as_object().unwrap().keys()), ["workflow_dispatch"]);
    world.card("US-001").add();
    let steps = workflow["jobs"]["card"]["steps"].as_array().unwrap();
    let deliver = steps.last().unwrap()["run"].as_str().unwrap();
    world.install(env!("CARGO_BIN_EXE_roll").as_ref());
    let variables = format!("RUNNER_TEMP='{}' CARD=US-001 BUDGET=10", world.top.display());
    type_in(&world, &format!("{variables}\n{deliver}"));
    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
#[ignore = "needs actionlint, named by ROLL_TEST_ACTIONLINT"]
fn actionlint_finds_nothing_wrong_with_the_workflow() {
    let world = World::new();
    world.roll(["init", "--ci", "github", "--yes"]).ok();
    let mut lint = Command::new(std::env::var_os("ROLL_TEST_ACTIONLINT").expect("its path"));
    lint.arg(WORKFLOW).current_dir(&world.repo.path);
    Running::start(lint).finish().ok();
}
