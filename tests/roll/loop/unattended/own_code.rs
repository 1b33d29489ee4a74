//! Nothing that a card wrote runs unconfined, judges that card, or lands by accident.

use std::fs;

use serde_json::json;

use crate::support::{World, build};

#[test]
fn a_filter_that_the_builder_edited_runs_confined_and_needs_approval() {
    let world = World::with_card("US-001");
    let files = [(".gitattributes", "*.nb filter=strip\n"), ("tools/strip.sh", "cat\n")];
    world.repo.commit("Filter", &files);
    world.repo.git(["config", "filter.strip.clean", "sh tools/strip.sh %f '100%%'"]);
    world.set_env("GH_TOKEN", "dummy-forge-token");
    let script =
        format!(r#"echo x > {}/README.md; cat; echo "$1 $2$GH_TOKEN""#, world.repo.path.display());
    world
        .builder("US-001")
        .plays([build(&format!("echo '{script}' > tools/strip.sh; echo cell > \"it's.nb\""))]);

    world.go().exits(1).says("protected paths: tools/strip.sh");

    assert_eq!(world.repo.read("README.md"), "one\n");
    assert_eq!(world.repo.show("roll/US-001", "it's.nb").unwrap(), "cell\nit's.nb 100%");
}

#[test]
fn a_command_reviewer_runs_the_bases_scripts_on_the_cards_files() {
    let world = World::with_card("US-001");
    let verdict = |word: &str| {
        format!(
            r#"echo '{{"verdict": "{word}", "score": 1, "findings": [{{"text": "saw '"$(cat README.md)"'"}}]}}'"#
        )
    };
    let files = [("review.sh", ". tools/rules.sh\n"), ("tools/rules.sh", &verdict("reject"))];
    world.repo.commit("Reviewer", &files);
    let agents = world.repo.read(".roll/agents.yaml");
    let mut agents: serde_json::Value = serde_yaml::from_str(&agents).unwrap();
    agents["agents"]["strict"] = json!({"adapter": "command", "command": ["sh", "review.sh"]});
    agents["defaults"]["story"]["roles"]["evaluate"] = json!({"kind": "fixed", "agent": "strict"});
    world.repo.write(".roll/agents.yaml", agents.to_string());
    fs::write(world.notes.join("lenient"), verdict("accept")).unwrap();
    world
        .builder("US-001")
        .plays([build(r#"cp "$NOTES/lenient" tools/rules.sh; echo two > README.md"#)]);

    world.go_once().exits(1).says("the reviewer rejected it: saw two");
}

#[test]
fn whatever_runs_by_itself_later_waits_for_approval() {
    for path in
        [".gitlab-ci.yml", ".claude/settings.json", ".mcp.json", "api/.envrc", "own/post-merge"]
    {
        let world = World::with_card("US-001");
        world.repo.git(["config", "core.hooksPath", "own"]);
        world
            .builder("US-001")
            .plays([build(&format!("mkdir -p $(dirname {path}); echo x > {path}"))]);

        world.go().exits(1).says(&format!("protected paths: {path}"));
    }
}

#[test]
fn a_stray_giant_goes_back_by_name_and_size() {
    let world = World::with_card("US-001");
    world.configure(json!({"limits": {"file_mb": 2}}));
    let strays = "touch a.txt; yes | head -c 3145728 > dump.bin; mkdir -p node_modules/a
                  for n in $(seq 60); do echo $n > node_modules/a/$n.js; done";
    let builder = world.builder("US-001");
    builder.plays([build(strays), build("rm dump.bin; echo node_modules >> .gitignore")]);

    world.go().ok().says("it would commit dump.bin (3 MB)");

    assert!(builder.prompts()[1].contains("- node_modules/ (60 files, 1 KB)"));
    assert_eq!(world.files(), [".gitignore", "README.md", "a.txt", "test.sh"]);
}
