use std::fs;
use std::path::Path;

use serde_json::json;

use crate::support::World;
use crate::support::world::column;

fn with_brain() -> World {
    let world = World::new();
    for (path, text) in [
        ("roles/roles.json", r#"{"start": ["CORE.md"], "skill_paths": ["skills"], "tool": null}"#),
        ("CORE.md", "Shared"),
        ("skills/ink/SKILL.md", "Ink\n"),
        ("roles/scribe/role.json", r#"{"skills": ["ink", "ink", "roll-fix"], "model": "m"}"#),
        ("roles/scribe/prompt.md", "Write\n"),
    ] {
        world.repo.write(&format!("brain/{path}"), text);
    }
    world.set_env("ROLE_BRAIN", "brain");
    world
}

#[test]
fn every_built_in_role_passes_its_check_and_has_a_whole_contract() {
    let world = World::empty();
    world.roll(["role", "check"]).ok();
    let families = column(&world.json(["role", "ls"])["roles"], "family");
    let count = |family: &str| families.iter().filter(|one| *one == family).count();
    assert_eq!(["brainstorm", "deep-audit", "swarm", "band", "loop"].map(count), [19, 4, 7, 6, 3]);
    assert_eq!(families.len(), 70);
    assert_eq!(column(&world.json(["role", "artifacts"])["artifacts"], "type").len(), 67);
}

#[test]
fn a_build_is_named_by_its_content_and_links_each_skill_once() {
    let world = with_brain();
    let shown = world.roll(["role", "show", "scribe"]).ok();
    let expected =
        "<!-- from: CORE.md -->\nShared\n\n<!-- from: roles/scribe/prompt.md -->\nWrite\n\n";
    assert_eq!(shown.stdout, expected);
    let build = || column(&world.json(["role", "build"])["roles"], "path").remove(0);
    let first = build();
    assert_eq!(build(), first);
    let skills = Path::new(&first).join("plugin/skills");
    assert!(skills.read_dir().unwrap().count() == 2 && skills.join("roll-fix/SKILL.md").is_file());
    world.repo.write("brain/CORE.md", "Changed");
    let current = (build(), fs::read_link(world.home.join(".local/state/role/scribe/current")));
    assert_eq!(Path::new(&current.0), current.1.unwrap());
    assert_eq!(fs::read_to_string(Path::new(&first).join("system.md")).unwrap(), expected);
}

#[test]
fn each_broken_role_is_named_with_its_file_and_hides_no_other() {
    let world = with_brain();
    for (name, settings) in [("a", "{\n\"modle\": 1}"), ("b", r#"{"skills": ["x"]}"#), ("c", "{}")]
    {
        world.repo.write(&format!("brain/roles/{name}/role.json"), settings);
        world.repo.write(&format!("brain/roles/{name}/prompt.md"), "word ".repeat(2000));
    }
    let output = world.roll(["role", "check"]).exits(1);
    output.says("a/role.json:2: unknown key `modle`").says("b/role.json: the skill `x` is missing");
    output.says("c/prompt.md: the prompt is 10066 bytes, over the budget of 9000");
    assert!(output.stdout.lines().last().unwrap().ends_with("ok"));
    world.roll(["role", "show", "scrib"]).exits(1).says("`scribe`");
    world.roll(["role", "ls", "--brain", "nowhere"]).exits(1);
}

#[test]
fn a_mask_reaches_each_cli_and_what_cannot_is_said() {
    let world = World::new();
    let run = |role, tool| world.roll(["role", "run", role, "--tool", tool, "--dry-run"]).ok();
    run("Brand Guardian", "claude").says("--tools\nRead,Grep,Glob,Skill,WebFetch,WebSearch\n");
    run("qa", "claude").says("Bash(sh test.sh)\n").says("--permission-mode\ndontAsk\n");
    run("audit", "codex").says("-s\nread-only\n").says("codex cannot honour a limit on the shell");
    let gemini = run("audit", "gemini");
    let policy = gemini.stdout.lines().find_map(|line| line.strip_prefix("--policy=")).unwrap();
    assert_eq!(fs::read_to_string(policy).unwrap().matches("deny").count(), 3);
}

#[test]
fn eval_reports_both_rates_with_the_worst_case_first() {
    let world = with_brain();
    world.program("claude", r#"case "$*" in *flaky*) mkdir once || exit 1;; esac; echo Paris"#);
    let case = |id| json!({"id": id, "q": id, "expect": ["paris", "lyon"], "reject": ["rome"]});
    let suite = format!("# Cities\n{}\n\n{}\n", case("steady"), case("flaky"));
    world.repo.write("brain/tests/recall.jsonl", &suite);
    let output =
        world.roll(["role", "eval", "scribe", "--runs", "2", "--json", "out.json"]).exits(1);
    output.says("pass@1 75%  pass^2 50%");
    let report: serde_json::Value = serde_json::from_str(&world.repo.read("out.json")).unwrap();
    assert_eq!(column(&report["results"], "id"), ["flaky", "steady"]);
    world.repo.write("brain/tests/recall.jsonl", format!("{suite}{}\n", case("flaky")));
    world.roll(["role", "eval", "scribe"]).exits(1).says("recall.jsonl:5: duplicate id");
}

#[test]
fn a_section_counts_only_as_a_heading_or_a_key_with_content() {
    let world = World::empty();
    let validate = |text: &str| {
        world.repo.write("doc", text);
        world.roll(["role", "artifacts", "validate", "spec-writer", "doc"])
    };
    validate("# 1. Acceptance Criteria\n- a\n  - b\n# Edge cases\n# Notes\n```\n# Interface spec\nx\n```")
        .exits(1)
        .says("lists 1, and needs at least 3")
        .says("`edge-cases` is empty")
        .says("`interface-spec` is missing");
    validate(r#"{"acceptance_criteria": [1, 2, 3], "Edge Cases": "x", "interface-spec": "y"}"#)
        .ok();
}
