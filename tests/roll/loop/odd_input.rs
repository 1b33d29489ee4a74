//! Real projects have huge logs, odd names, other default branches and files from other systems.

use std::path::Path;
use std::process::Stdio;

use serde_json::json;

use crate::support::world::BACKLOG;
use crate::support::{Running, World, build};

#[test]
fn an_agent_gets_end_of_file_although_rolls_own_input_stays_open() {
    let world = World::with_card("US-001");
    world.configure(json!({"test": "cat && sh test.sh"}));
    world.builder("US-001").plays([build("cat; echo x > a.txt")]);
    let mut command = world.command(["loop", "go", "--foreground"]);
    command.stdin(Stdio::piped());

    Running::start(command).finish().ok();

    assert_eq!(world.merged(), ["US-001"]);
}

#[test]
fn a_huge_card_arrives_whole_and_a_huge_log_is_trimmed_with_its_path() {
    let world = World::new();
    let text = "The file must exist, as this sentence says.\n".repeat(4800) + "THE LAST WORD";
    world.card("US-001").text(&text).add();
    let noisy = "if [ -e BROKEN ]; then yes 'a line of noise' | head -n 200000; fi; sh test.sh";
    world.configure(json!({"test": noisy}));
    let builder = world.builder("US-001");
    // The whole log has to be there when the builder is told of it.
    let find_log = r#"for word in $(tr -s '`" ()' '\n' < "$NOTES/US-001.execute.1.prompt" | grep '^/.*log'); do
        wc -c < "${word%.}" > "$NOTES/size"; done"#;
    builder.plays([
        build("echo x > a.txt; echo off-by-one > BROKEN"),
        build(&format!("rm BROKEN; {find_log}")),
    ]);

    world.go().ok();

    let prompts = builder.prompts();
    assert!(prompts[0].contains("THE LAST WORD"));
    assert!(prompts[1].contains("assertion failed: off-by-one"));
    assert!(prompts[1].len() < text.len() + 100_000, "{} bytes", prompts[1].len());
    let size = world.note("size").expect("the prompt gives the log's path");
    assert!(size.trim().parse::<usize>().unwrap() > 3_000_000);
}

#[test]
fn any_title_gets_a_branch_of_its_own_from_the_cards_id() {
    let world = World::new();
    let hub = world.github();
    let long = "long ".repeat(60);
    let titles = ["修复登录", "🚀", "-x a..b.lock", &long, "Fix login", "fix LOGIN"];
    let cards: Vec<String> = (1..=titles.len()).map(|n| format!("US-00{n}")).collect();
    cards.iter().zip(titles).for_each(|(card, title)| world.card(card).title(title).add());

    world.go().ok();

    assert_eq!(hub.merged().len(), cards.len());
    for (pull, card) in hub.pulls().iter().zip(&cards) {
        assert_eq!(pull.branch, format!("roll/{card}"));
    }
    assert!(hub.pulls()[0].title.contains("修复登录"));
}

#[test]
fn files_with_odd_names_are_added_renamed_and_deleted() {
    let world = World::with_card("US-001");
    world.repo.commit("Odd names", &[("a b.txt", "moved\n"), ("旧 \"file\"", "gone\n")]);
    let edits = r#"echo new > 文档.txt; mv 'a b.txt' 'x -> y'; rm '旧 "file"'"#;
    world.builder("US-001").plays([build(edits)]);

    world.go().ok();

    assert_eq!(world.files(), [".gitignore", "README.md", "test.sh", "x -> y", "文档.txt"]);
    let page = world.page("US-001");
    for name in ["文档.txt", "a b.txt", "x -&gt; y", "旧 &quot;file&quot;"] {
        assert!(page.contains(name), "the page does not show {name}");
    }
}

#[test]
fn a_default_branch_named_develop_is_used_throughout() {
    let world = World::on_branch("develop");
    world.card("US-001").add();
    let hub = world.github();
    hub.repo.push("develop", "A teammate's change", &[("theirs.txt", "theirs\n")]);
    world.repo.git(["switch", "-q", "-c", "side-work"]);
    world.builder("US-001").plays([build("cp theirs.txt ours.txt")]);

    world.go().ok();

    assert_eq!(hub.pulls()[0].base, "develop");
    assert_eq!(hub.landed("ours.txt").unwrap(), "theirs");
    assert_eq!(world.states(), ["done"]);
}

fn project_that_needs_a_set_up(setup: &str) -> World {
    let world = World::with_card("US-001");
    world.repo.commit("Ignore more", &[(".gitignore", ".env\ninstalled/\n")]);
    world.repo.write(".env", "MODE=test\n");
    let test = "grep -q MODE=test .env && test -f installed/tool && sh test.sh";
    world.configure(json!({"copy": [".env"], "setup": setup, "test": test}));
    world
}

#[test]
fn copied_files_and_the_set_up_reach_every_slot_and_no_commit() {
    let world = project_that_needs_a_set_up("mkdir -p installed && cp .env installed/tool");
    world
        .builder("US-001")
        .plays([build("cp installed/tool seen.txt; echo installed/ > .gitignore")]);

    world.go().ok();

    assert_eq!(world.landed("seen.txt").unwrap(), "MODE=test");
    assert!(
        !world
            .files()
            .iter()
            .any(|file| file == ".env" || Path::new(file).starts_with("installed"))
    );
}

#[test]
fn a_failed_set_up_is_not_the_cards_fault() {
    let world = project_that_needs_a_set_up("echo the registry is down; exit 1");

    world.go().exits(1).says("the registry is down");

    assert_eq!(world.builder("US-001").calls(), 0);
    assert_eq!(world.states(), ["todo"]);
    assert!(world.cycles("cause").iter().all(|cause| cause == "env"));
}

#[test]
fn only_the_status_changes_in_a_backlog_however_it_was_saved() {
    let rows = "| US-001 | On the first line | 📋 Todo |\n| US-002 | Second | 📋 Todo |\n";
    let windows = rows.replace('\n', "\r\n");
    for saved in [rows.to_owned(), windows.clone(), format!("\u{feff}{windows}")] {
        let world = World::new();
        world.repo.write(BACKLOG, &saved);
        assert_eq!(world.states(), ["todo", "todo"]);

        world.go_once().ok();

        let (before, after) = saved.split_once("📋 Todo").unwrap();
        let now = world.repo.read(BACKLOG);
        let status =
            now.strip_prefix(before).and_then(|rest| rest.strip_suffix(after)).expect(&now);
        assert!(status.starts_with("✅ Done") && !status.contains(['|', '\r', '\n']), "{status}");
    }
}
