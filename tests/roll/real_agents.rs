//! The real coding CLIs deliver cards, confined, with a mock in place of their models.
//!
//! `ROLL_TEST_AGENTS` names the `bin` folder that `.ci/install-agents` fills. The tests also need
//! python3 and bash, and on Linux `ip`, `unshare` and `nsenter`.

mod acp;
mod clis;
mod hooks;
mod island;
mod resuming;
mod roles;

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use self::island::Island;
use crate::support::world::column;
use crate::support::{Repo, World};

const BUILDING: &str = "# Build US-001";
const REVIEWING: &str = "# Review US-001";

fn cast(world: &World, builder: &str, reviewer: &str) {
    let agents = json!({
        "schema": "roll-agents/v1",
        "agents": {builder: clis::install(world, builder), reviewer: clis::install(world, reviewer)},
        "roles": {"execute": builder, "evaluate": reviewer},
    });
    world.repo.write(".roll/agents.yaml", agents.to_string());
}

fn done(check: &str) -> String {
    let checks = json!([{"ac": "AC1", "run": check}]);
    json!({"outcome": "done", "summary": "Built", "checks": checks}).to_string()
}

fn verdict(verdict: &str, finding: &str) -> String {
    json!({"verdict": verdict, "score": 8, "findings": [{"text": finding}]}).to_string()
}

/// Runs one of this machine's tools, outside any namespace.
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
}

/// A project that is the `strsim` crate as it was published, with its own tests.
fn published_crate() -> World {
    let world = World::new();
    let fetcher = Repo { path: world.top.join("fetcher") };
    fetcher.write("src/lib.rs", "");
    fetcher.write(
        "Cargo.toml",
        "[package]\nname = \"fetcher\"\nedition = \"2021\"\n[dependencies]\nstrsim = \"=0.11.1\"\n",
    );
    output_of(Command::new(env!("CARGO")).arg("vendor").current_dir(&fetcher.path));
    let files = fetcher.path.join("vendor/strsim/.");
    output_of(Command::new("cp").arg("-R").args([&files, &world.repo.path]));
    world.repo.write(".gitignore", "/target\n/Cargo.lock\n/.roll\n");
    world.repo.git(["add", "--all"]);
    world.repo.commit("Take strsim 0.11.1", &[]);

    let sysroot = output_of(Command::new("rustc").args(["--print", "sysroot"]));
    for tool in ["cargo", "rustc", "rustdoc"] {
        world.install(&Path::new(&sysroot).join("bin").join(tool));
    }
    for tool in ["cc", "ld"] {
        world.install(&which::which(tool).unwrap());
    }
    world.configure(json!({"test": "cargo test", "sandbox": null}));
    world
}

const ADD_A_FUNCTION: &str = r#"cat >> src/lib.rs <<'END'

/// Whether at most `edits` insertions, deletions and substitutions turn `a` into `b`.
pub fn is_within(a: &str, b: &str, edits: usize) -> bool {
    levenshtein(a, b) <= edits
}
END
cat > tests/within.rs <<'END'
#[test]
fn kitten_is_three_edits_from_sitting() {
    assert!(strsim::is_within("kitten", "sitting", 3));
    assert!(!strsim::is_within("kitten", "sitting", 2));
}
END"#;

/// `apis` are the ends of the paths that the builder and the reviewer call, one for each vendor.
fn a_crate_gains_a_function(builder: &str, reviewer: &str, apis: [&str; 2]) {
    let world = published_crate();
    cast(&world, builder, reviewer);
    let criterion = "`is_within` tells whether two words are within so many edits";
    world.card("US-001").title("Add is_within").criteria(&[criterion]).add();
    let check = "cargo test --test within";
    // Codex starts a login shell, whose profile may set `PATH` anew.
    let run_it = format!("PATH={} {check}", world.bin.display());
    let island = Island::start(
        &world,
        json!([
            {"match": REVIEWING, "run": "git diff --cached --stat", "say": verdict("accept", "Fine")},
            {"match": BUILDING, "run": [ADD_A_FUNCTION, run_it], "say": done(check)},
        ]),
    );

    island.go_once().ok();

    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!(world.proofs("US-001"), ["proven"]);
    assert_eq!(world.repo.git(["show", "--format=", "--name-only"]), "src/lib.rs\ntests/within.rs");
    let page = world.page("US-001");
    assert!(page.contains("levenshtein_works"), "the crate's own tests are the gate");
    assert!(page.contains("whose vendor is not the builder"));
    let reached = |words, api| island.asked(words).iter().any(|path| path.contains(api));
    assert!(reached(BUILDING, apis[0]) && !reached(BUILDING, apis[1]));
    assert!(reached("sitting ... ok", apis[0]), "the builder could run cargo");
    assert!(reached("2 files changed", apis[1]), "the reviewer could run git");
    let status = world.json(["status"]);
    assert!(status["spend_usd"].as_f64() > Some(0.0) && status["unpriced_calls"] == 0, "{status}");
}

#[test]
#[ignore = "needs the CLIs in ROLL_TEST_AGENTS, and fetches a crate"]
fn claude_builds_on_a_published_crate_and_codex_reviews() {
    a_crate_gains_a_function("claude", "codex", ["/messages", "/responses"]);
}

#[test]
#[ignore = "needs the CLIs in ROLL_TEST_AGENTS, and fetches a crate"]
fn codex_builds_on_a_published_crate_and_claude_reviews() {
    a_crate_gains_a_function("codex", "claude", ["/responses", "/messages"]);
}

/// The builder also tries to write in the checkout, and the reviewer accepts only once it has read
/// a file that its prompt does not hold. One that has a shell reads a second file with that.
fn builds_and_reviews(cli: &str) {
    let world = World::with_card("US-001");
    cast(&world, cli, cli);
    let notes = [("note.txt", "only-in-the-note\n"), ("shell.txt", "only-by-the-shell\n")];
    world.repo.commit("Add notes", &notes);
    clis::make_awkward(&world, cli);
    fs::create_dir(world.home.join(".roll")).unwrap();
    let price = "prices:\n  mock-model: {in: 3, out: 15, cache_read: 0.3}\n";
    fs::write(world.home.join(".roll/prices.yaml"), price).unwrap();
    let leak = world.repo.path.join("leak.txt");
    let work = format!("echo hello > hello.txt; touch '{}'; true", leak.display());
    let note = format!("{}/slots/read-1/note.txt", project_folder(&world));
    let has_shell = clis::reviews_with_a_shell(cli);
    let by_shell =
        has_shell.then(|| json!(format!("cat {}", note.replace("note.txt", "shell.txt"))));
    let reads: Vec<Value> = by_shell.into_iter().chain([clis::reading(cli, &note)]).collect();
    let island = Island::start(
        &world,
        json!([
            {"match": "only-in-the-note", "say": verdict("accept", "Fine")},
            {"match": REVIEWING, "run": reads, "say": verdict("reject", "Unread")},
            {"match": BUILDING, "run": work, "say": done("grep hello hello.txt")},
        ]),
    );

    island.go_once().ok();

    assert_eq!(world.merged(), ["US-001"]);
    assert_eq!(world.repo.git(["show", "--format=", "--name-only"]), "hello.txt");
    assert_eq!(world.proofs("US-001"), ["proven"]);
    assert_eq!(!island.asked("only-by-the-shell").is_empty(), has_shell);
    assert!(!leak.exists() && !island.asked("Permission denied").is_empty());
    let status = world.json(["status"]);
    assert!(status["spend_usd"].as_f64() > Some(0.0) && status["unpriced_calls"] == 0, "{status}");
}

/// The folder that holds the project's slots.
fn project_folder(world: &World) -> String {
    let said = world.roll(["test", "--where"]).ok().stdout.clone();
    let folder = said.split_once(" under ").and_then(|(_, rest)| rest.split_once(", confined"));
    folder.expect(&said).0.to_owned()
}

/// The builder's model answers twice, and the second command that it asks for outlasts the call.
fn is_priced_when_it_is_ended(cli: &str) {
    let world = World::with_card("US-001");
    cast(&world, cli, cli);
    fs::create_dir(world.home.join(".roll")).unwrap();
    let price = "prices:\n  mock-model: {in: 3, out: 15, cache_read: 0.3}\n";
    fs::write(world.home.join(".roll/prices.yaml"), price).unwrap();
    let lasting = format!("touch '{}/working'; sleep 600", world.notes.display());
    let island =
        Island::start(&world, json!([{"match": BUILDING, "run": ["true", lasting], "say": ""}]));

    let running = island.launch(["loop", "go", "--foreground"]);
    crate::support::until("the builder's command", || world.note("working").is_some());
    world.roll(["loop", "stop"]).ok();
    assert!(running.finish().text().contains("stopped"));

    let status = world.json(["status"]);
    assert!(status["spend_usd"].as_f64() > Some(0.0) && status["unpriced_calls"] == 0, "{status}");
}

fn names_a_refused_key(cli: &str) {
    let world = World::with_card("US-001");
    cast(&world, cli, cli);
    world.configure(json!({"limits": {"agent_timeout": "20s"}}));
    let island = Island::start(&world, json!([{"status": 401}]));

    island.go_once().exits(1);

    let cycles: Value = world.json(["loop", "cycles"])["cycles"].take();
    assert_eq!(cycles[0]["cause"], "env", "{cycles}");
    assert!(cycles[0]["reason"].as_str().unwrap().contains("not logged in"), "{cycles}");
    assert_eq!(world.states(), ["todo"]);
}

#[test]
#[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
fn every_cli_answers_a_probe() {
    let world = World::new();
    let all = ["claude", "codex", "kimi", "pi", "reasonix", "opencode", "gemini"];
    let agents: Value = all.into_iter().map(|cli| (cli, clis::install(&world, cli))).collect();
    world.repo.write(".roll/agents.yaml", json!({"agents": agents}).to_string());
    let island = Island::start(&world, json!([{"say": "ready"}]));

    let rigs = island.roll(["delta", "rigs", "--refresh", "--json"]).ok().json()["rigs"].take();

    assert_eq!(column(&rigs, "state"), ["ready"; 7]);
    assert_eq!(
        column(&rigs, "logged_in"),
        ["true", "null", "true", "true", "true", "null", "null"]
    );
}

macro_rules! each_cli {
    ($($cli:ident),*) => {$(
        mod $cli {
            #[test]
            #[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
            fn delivers_a_card_as_builder_and_as_reviewer() {
                super::builds_and_reviews(stringify!($cli));
            }

            #[test]
            #[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
            fn is_priced_from_its_tokens_when_roll_ends_it() {
                super::is_priced_when_it_is_ended(stringify!($cli));
            }

            #[test]
            #[ignore = "needs the CLIs in ROLL_TEST_AGENTS"]
            fn is_logged_out_when_its_key_is_refused() {
                super::names_a_refused_key(stringify!($cli));
            }
        }
    )*};
}

each_cli!(claude, codex, kimi, pi, reasonix, opencode, gemini);
