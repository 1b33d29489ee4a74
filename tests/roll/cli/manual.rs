//! A stranger finds their way with the help, the guide and the man page.

use crate::support::*;

#[test]
fn the_help_leads_with_the_everyday_commands_and_serves_the_guide_anywhere() {
    let world = World::empty();
    let help = world.roll(["--help"]).ok();
    let names =
        help.stdout.lines().filter(|line| line.starts_with("  ") && !line.starts_with("   "));
    let first: Vec<_> = names.flat_map(|line| line.split_whitespace().next()).take(6).collect();
    assert_eq!(first, ["init", "idea", "loop", "status", "attest", "next"]);
    assert_eq!(world.roll([]).ok().stdout, help.stdout);

    world.roll(["help"]).ok().says("getting-started").says("moving");
    let page = world.roll(["help", "Loop"]).ok();
    page.says("The loop\n===").says("roll loop --help");
    assert!(!page.stdout.contains('\x1b') && !page.stdout.contains("| --- |"));
    world.roll(["help", "loop", "go"]).ok().says("roll loop go").says("--max-cycles");
    world.roll(["help", "saftey"]).exits(2).says("`roll help safety`");
    let title = include_str!("../../../guide/zh/safety.md").lines().next().unwrap();
    world.roll(["help", "safety", "--lang", "zh"]).ok().says(title.trim_start_matches("# "));

    for asked in [&["--help"][..], &["help", "loop", "go"], &["man"]] {
        let help = world.roll(asked.iter().copied().chain(["--lang", "zh"])).ok();
        assert!(
            !help.stdout.contains("backlog with") && !help.stdout.contains("Print "),
            "{}",
            help.stdout
        );
    }

    world.roll(["man"]).ok().says(".TH ROLL 1").says(".SS \"roll loop go\"");
    for shell in ["bash", "zsh", "fish"] {
        let script = world.roll(["completions", shell]).ok();
        script.says("max-cycles");
        assert!(!script.stdout.contains("worker"), "{shell} completes a hidden flag");
    }
}

#[test]
fn the_first_example_of_the_readme_and_of_each_guide_merges_a_card() {
    let documents = [
        include_str!("../../../README.md"),
        include_str!("../../../guide/en/getting-started.md"),
        include_str!("../../../guide/zh/getting-started.md"),
    ];
    let scripts = documents.map(|document| {
        let mut blocks =
            document.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap());
        blocks.find(|block| block.starts_with("roll init")).unwrap()
    });
    for script in std::collections::BTreeSet::from(scripts) {
        let world = World::new();
        for file in [".roll/backlog.md", ".roll/policy.yaml"] {
            std::fs::remove_file(world.repo.path.join(file)).unwrap();
        }
        world.configure(serde_json::json!({ "test": null }));
        world.install(env!("CARGO_BIN_EXE_roll").as_ref());

        world.sh(script).ok();

        assert_eq!(world.merged(), ["US-001"]);
        assert!(world.page("US-001").contains("US-001"));
    }
}
