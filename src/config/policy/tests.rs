use serde_json::{Value, json};

use super::former::{AGENTS, LOCAL};
use super::*;
use crate::config::edit;

fn read(text: &str) -> Result<Policy> {
    PolicyFiles::of(&[(FILE, text)])?.read()
}

fn show(policy: &Policy, key: &str) -> Value {
    (Setting::named(key).unwrap().show)(policy)
}

fn typed(key: &str, word: &str) -> Result<Value> {
    Key::find(key, &[])?.value(&[word.to_owned()])
}

#[test]
fn a_wrong_value_is_named_with_its_line() {
    for (text, start) in [
        ("test: x\njobs: many\n", ".roll/policy.yaml:2: `jobs` cannot be `many`"),
        ("limits:\n  wait: 1h\n  attempts: 0\n", ".roll/policy.yaml:3: `limits.attempts`"),
        ("copy:\n  - .env\n  - ../other\n", ".roll/policy.yaml:3: `copy`"),
        ("forge: gitlab\n", ".roll/policy.yaml:1: `forge`"),
    ] {
        let error = read(text).unwrap_err().to_string();
        assert!(error.starts_with(start), "{error}");
    }
}

#[test]
fn an_unknown_key_is_a_warning_with_the_nearest_one() {
    let policy = read("limits: {atempts: 1}\n").unwrap();
    assert_eq!(policy.limits.attempts, 3);
    assert!(policy.warnings[0].contains("`attempts`"), "{:?}", policy.warnings);
}

#[test]
fn what_runs_by_itself_is_protected_unless_the_owner_has_a_list() {
    let usual = read("test: x").unwrap();
    for path in
        [".github/workflows/ci.yml", ".husky/pre-push", "lefthook.yml", ".envrc", "a/.envrc"]
    {
        assert!(usual.protects(Path::new(path)), "{path}");
    }
    assert!(!usual.protects(Path::new("AGENTS.md")));
    let policy = read("protect: [deploy/]").unwrap();
    let protects = |path: &str| policy.protects(Path::new(path));
    assert!(protects("deploy/a/b"));
    assert!(!protects("deploy.md") && !protects(".github/x"));
}

#[test]
fn every_setting_reads_back_what_was_set_and_no_other_changes() {
    let words = [
        "7",
        "owner/name",
        "http://localhost",
        "gitea",
        "designed",
        "proven",
        "rebase",
        "none",
        "off",
        "done {id}",
    ];
    for setting in SETTINGS {
        let default = (setting.show)(&Policy::default());
        let mut values = words.iter().flat_map(|word| typed(setting.key, word));
        let value = values.find(|value| *value != default).unwrap_or_else(|| json!(8));
        let text = edit::set(
            Path::new("f"),
            "",
            &Vec::from_iter(setting.key.split('.')),
            &edit::written(&value),
        )
        .unwrap();
        let policy = read(&text).unwrap();
        assert!(policy.warnings.is_empty(), "{text}");
        for other in SETTINGS {
            let expected = if other.key == setting.key {
                value.clone()
            } else {
                (other.show)(&Policy::default())
            };
            assert_eq!((other.show)(&policy), expected, "{} after {text}", other.key);
        }
    }
}

#[test]
fn a_typed_value_is_checked_and_tidied() {
    for (key, word, value) in [
        ("Limits.Agent-Timeout", "90", json!("1h30m")),
        ("limits.budget_usd", "2.50", json!(2.5)),
        ("write_status", "No", json!(false)),
        ("copy", ".env", json!([".env"])),
        ("copy", "", json!([])),
        ("protect", "*.{js,ts}, deploy", json!(["*.{js,ts}", "deploy"])),
        ("protect", "[*.lock, 'b']", json!(["*.lock", "b"])),
    ] {
        assert_eq!(typed(key, word).unwrap(), value);
    }
    for (key, word, says) in [
        ("jobs", "0", "`jobs` cannot be `0`"),
        ("test", " ", "`test` cannot be empty"),
        ("atempts", "1", "the nearest is `limits.attempts`"),
        ("publish_mode", "remote", "there is no setting"),
    ] {
        let error = crate::error::describe(&typed(key, word).unwrap_err());
        assert!(error.contains(says) && !error.starts_with(':'), "{error}");
    }
}

#[test]
fn the_typescript_rolls_settings_count_where_the_policy_is_silent() {
    let own = "forge: git\nloop_safety:\n  max_consecutive_failures: 5\n  cycle_wall_timeout_sec: 600\n  cycle_no_progress_sec: 90\n  peer_gate: soft\npick: {semantic_ranking: on}\n";
    let local = "integration_branch: origin/dev\npublish_mode: local\nloop_gc: {retention_days: 7}\nloop_schedule: {period: 5}\n";
    let agents = "execution_policy: {default_profile: verified}\n";
    let policy =
        PolicyFiles::of(&[(FILE, own), (LOCAL, local), (AGENTS, agents)]).unwrap().read().unwrap();

    let keys = "base forge limits.pause_after limits.agent_timeout limits.agent_silence limits.keep_logs evidence.require";
    let values: Value = keys.split(' ').map(|key| show(&policy, key)).collect();
    assert_eq!(values, json!(["dev", "git", 5, "10m", "1m30s", "7d", "proven"]));
    assert_eq!(policy.unused, ["loop_safety.peer_gate", "pick", "publish_mode", "loop_schedule"]);
    assert!(policy.warnings.is_empty());
}

#[test]
fn the_guide_has_every_setting() {
    let guide = include_str!("../../../guide/en/configuration.md");
    for Setting { key, .. } in SETTINGS {
        let (section, name) =
            key.split_once('.').map_or(("## The project".to_owned(), *key), |(section, name)| {
                (format!("`{section}`"), name)
            });
        let mut parts = guide.split("\n## ").map(|part| format!("## {part}"));
        let part = parts.find(|part| part.lines().next().unwrap().contains(&section));
        assert!(part.is_some_and(|part| part.contains(&format!("`{name}`"))), "{key}");
    }
}
