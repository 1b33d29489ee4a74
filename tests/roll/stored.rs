//! What any released version stored still opens, whole, and its open work can be finished.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use crate::support::{Repo, World, column, write_script};

/// It lives in `.roll/`, so that a fixture carries the agent that its settings name.
const AGENT: &str = r#"cat >/dev/null
case $ROLL_ROLE in
  execute)
    echo "$ROLL_CARD" >>"$ROLL_CARD.txt"
    if [ "$ROLL_CARD" = US-002 ]; then touch BROKEN; fi
    check="{\"ac\": \"AC1\", \"run\": \"test -f $ROLL_CARD.txt\"}"
    echo "{\"outcome\": \"done\", \"summary\": \"Wrote it\", \"checks\": [$check], \"cost_usd\": 0.25}"
    ;;
  *) echo '{"verdict": "accept", "score": 9, "findings": [], "cost_usd": 0.125}' ;;
esac
"#;

const POLICY: &str = "test: sh test.sh\nforge: git\nlimits: {attempts: 1, revisions: 1}\n";

const DOCS: &str =
    "# Page structure\nOne page.\n# Content gaps\nNone.\n# Navigation design\nA list.\n";
const VERDICT: &str =
    "# Verdict\naccept\n# Evidence\nThe docs-update.\n# Required corrections\nNone.\n";

const QUESTIONS: [&str; 8] = [
    "backlog --all",
    "loop cycles",
    "loop cycle US-001",
    "attest US-001",
    "attest US-002",
    "attest US-003",
    "attest audit",
    "mission explain",
];

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/stored")
}

#[test]
fn every_stored_project_opens_and_goes_on() {
    let entries = fs::read_dir(fixtures()).unwrap().map(|entry| entry.unwrap().path());
    let projects: Vec<_> = entries.filter(|path| path.join("answers.json").exists()).collect();
    assert!(!projects.is_empty());
    projects.iter().for_each(|project| open(project));
}

#[test]
fn what_this_version_stores_would_do_as_a_fixture() {
    let scratch = tempfile::tempdir().unwrap();
    let named = std::env::var_os("ROLL_TEST_FIXTURE").map(|version| fixtures().join(version));
    let fixture = named.unwrap_or(scratch.path().join("now"));
    fs::create_dir(&fixture).expect("a fixture is never written twice");
    write(&fixture);
    open(&fixture);
}

#[test]
fn the_delegations_of_5_0_0_open_and_go_on() {
    let world = restore(&fixtures().join("delegations-5.0.0"));
    let all = world.json(["delta", "status"])["delegations"].clone();
    assert_eq!(
        column(&all, "delegation"),
        (1..=5).map(|n| format!("20261231-{n}")).collect::<Vec<_>>()
    );
    assert_eq!(
        column(&all, "status"),
        ["merged", "handoff_ready", "in_progress", "ended", "in_progress"]
    );
    assert_eq!(all[2]["disposition"], "owner_hold");
    assert_eq!(world.repo.refs("refs/roll/attempts/US-004/").len(), 1);
    assert_eq!(world.json(["mission", "run", "list"])["runs"], json!([]));

    // The held work comes back in a new slot, and is gated again with no new hand-back.
    let delta = |line: &str| world.json(format!("delta {line} --delegation US-003").split(' '));
    let gated = delta("validate --stage builder");
    let verdict = r#"{"verdict": "accept", "score": 9, "findings": []}"#;
    fs::write(gated["hand_back"].as_str().unwrap(), verdict).unwrap();
    delta("validate --stage evaluator");
    delta("conclude --delivery-disposition owner_continue");
    world.roll(["loop", "go", "--foreground", "--cards", "US-002,US-003"]).ok();
    assert_eq!(world.merged(), ["US-001", "US-002", "US-003"]);
}

fn write(fixture: &Path) {
    let world = World::with_card("US-001");
    world.card("US-002").add();
    world.card("US-003").tag("manual-merge").add();
    world.repo.write(".roll/policy.yaml", POLICY);
    write_script(&world.repo.path.join(".roll/agent.sh"), AGENT);
    world.cast(json!([".roll/agent.sh"]));
    let origin = world.origin();
    world.go().exits(1);
    world.start_mission("docs-release", "Describe the files");
    hand_in(&world, DOCS);

    let answers: Map<_, _> = QUESTIONS.iter().map(|&it| (it.to_owned(), ask(&world, it))).collect();
    fs::write(fixture.join("answers.json"), format!("{:#}\n", Value::from(answers))).unwrap();
    for (repo, name) in [(&world.repo, "project.bundle"), (&origin, "origin.bundle")] {
        repo.git(["bundle", "create", "-q", fixture.join(name).to_str().unwrap(), "--all"]);
    }
    copy(&world.repo.path.join(".roll"), &fixture.join("dot-roll"));
    copy(&world.repo.path.join(".git/roll"), &fixture.join("state"));
}

fn restore(fixture: &Path) -> World {
    let (world, bundle) = (World::empty(), fixture.join("project.bundle"));
    let repo = Repo::init(&world.repo.path, "main");
    repo.git(["fetch", "-q", "--update-head-ok", bundle.to_str().unwrap(), "refs/*:refs/*"]);
    repo.git(["reset", "-q", "--hard"]);
    copy(&fixture.join("dot-roll"), &repo.path.join(".roll"));
    copy(&fixture.join("state"), &repo.path.join(".git/roll"));
    world
}

fn open(fixture: &Path) {
    let (world, at) =
        (restore(fixture), |name: &str| fixture.join(name).to_str().unwrap().to_owned());
    let (repo, origin) = (&world.repo, Repo { path: world.top.join("origin.git") });
    let url = origin.path.to_str().unwrap();
    repo.git(["clone", "-q", "--mirror", &at("origin.bundle"), url]);
    repo.git(["remote", "add", "origin", url]);
    make_runnable(&world);

    let answers: Map<_, _> =
        serde_json::from_slice(&fs::read(at("answers.json")).unwrap()).unwrap();
    for (question, then) in &answers {
        assert_kept(then, &ask(&world, question), &format!("{}: {question}", fixture.display()));
    }
    assert_eq!(world.states(), ["done", "blocked", "waiting"]);
    assert_eq!(repo.refs("refs/roll/attempts/US-002/").len(), 1);
    world.roll(["attest", "verify", "US-001"]).ok();
    assert_eq!(world.page("US-001").contains("the weaker kind"), fixture.ends_with("5.0.0"));

    // Three builds, one revision and two reviews. Landing the waiting card adds nothing to that.
    world.roll(["loop", "approve", "US-003"]).ok();
    world.go().ok();
    assert_eq!(origin.merged("main"), ["US-001", "US-003"]);
    assert_eq!(world.json(["status"])["spend_usd"], 1.25);

    hand_in(&world, VERDICT);
    assert_eq!(world.steps("state"), ["completed", "completed"]);
}

/// Without the checkout's own place, which differs each time.
fn ask(world: &World, question: &str) -> Value {
    let answer = world.json(question.split(' ')).to_string();
    serde_json::from_str(&answer.replace(&format!("{}/", world.repo.path.display()), "")).unwrap()
}

/// `now` may have more fields than `then`, and no other difference.
fn assert_kept(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(then), Value::Object(_)) => {
            then.iter()
                .for_each(|(key, then)| assert_kept(then, &now[key], &format!("{place}.{key}")));
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            then.iter().zip(now).for_each(|(then, now)| assert_kept(then, now, place));
        }
        _ => assert_eq!(then, now, "{place}"),
    }
}

fn hand_in(world: &World, artifact: &str) {
    let file = world.notes.join("artifact.md");
    fs::write(&file, artifact).unwrap();
    world.roll(["mission", "complete", file.to_str().unwrap()]).ok();
}

fn make_runnable(world: &World) {
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o755);
    fs::set_permissions(world.repo.path.join(".roll/agent.sh"), mode).unwrap();
}

/// Leaves out locks, which are not stored state, and the `.gitignore` that would hide the rest.
fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let (kind, from, to) =
            (entry.file_type().unwrap(), entry.path(), to.join(entry.file_name()));
        if kind.is_dir() {
            copy(&from, &to);
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(from).unwrap(), to).unwrap();
        } else if from.extension().is_none_or(|it| it != "lock") && !from.ends_with(".gitignore") {
            fs::copy(from, to).unwrap();
        }
    }
}
