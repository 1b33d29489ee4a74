//! Every screen, for an empty, a healthy and a troubled project.

use regex::{Captures, Regex};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use super::writes;
use crate::support::{World, accept, build, reject, revise};

const SCREENS: [&str; 9] = [
    "status",
    "status pulse",
    "north",
    "loop status",
    "loop runs --detail",
    "loop cycles",
    "loop report",
    "supervisor live",
    "supervisor next",
];

fn world() -> World {
    let world = World::new();
    world.set_noon();
    world
}

fn screens(world: &World, of_cards: &[&str]) -> String {
    let screen = |command: &&str| {
        let output = world.roll(command.split(' '));
        let is_listing =
            ["loop runs", "loop cycles"].iter().any(|listing| command.starts_with(listing));
        assert!(is_listing || output.stdout.lines().all(|line| line.width() <= 80), "{output:?}");
        format!("$ roll {command}  (exit {})\n{}\n", output.code.unwrap(), masked(&output.text()))
    };
    SCREENS.iter().chain(of_cards).map(screen).collect()
}

/// Hides what differs from run to run, and keeps its width where it stands in a column.
fn masked(screen: &str) -> String {
    let mut screen = screen.to_owned();
    for pattern in
        [r"\d{8}-\d{6}-\d+", r"\d\d:\d\d(:\d\d)?", r"\b[0-9a-f]{8}\b", r"\b[A-Z][a-z]{2} \d\d\b"]
    {
        let hide = |found: &Captures| found[0].replace(char::is_alphanumeric, "#");
        screen = Regex::new(pattern).unwrap().replace_all(&screen, hide).into_owned();
    }
    let hide = |found: &Captures| match found[1].len() {
        2.. => format!("{:>1$}", "#s", found[0].len()),
        _ => format!("{}#s", &found[1]),
    };
    Regex::new(r"( *)\b(\d+m )?\d+(\.\d)?s\b").unwrap().replace_all(&screen, hide).into_owned()
}

#[test]
fn an_empty_project() {
    insta::assert_snapshot!(screens(&world(), &["loop cycle", "loop cycle --legend"]));
}

#[test]
fn a_healthy_project() {
    let world = world();
    world.card("US-001").title("Export orders").add();
    world.card("US-002").title("支持中文标题 🎉").add();
    world.builder("US-001").plays([writes("a").with("cost_usd", 0.8)]);
    world
        .builder("US-002")
        .plays([writes("b").with("cost_usd", 0.5), writes("c").with("cost_usd", 0.3)]);
    world.reviewer("any").plays([accept().with("cost_usd", 0.1)]);
    world
        .reviewer("US-002")
        .plays([revise("Name it better").with("cost_usd", 0.1), accept().with("cost_usd", 0.1)]);
    world.go_once().ok();
    world.repo.git(["tag", "v1.0.0"]);
    world.go().ok();
    world.card("US-003").title("Print receipts").add();
    world.card("US-004").after("US-003").add();
    insta::assert_snapshot!(screens(
        &world,
        &[
            "loop cycle US-002",
            "loop cycle US-002 --roles",
            "loop cycle US-002 --collab",
            "supervisor why US-002",
            "supervisor why US-004",
            "supervisor delivery core",
            "supervisor route --role reviewer --story US-003",
        ]
    ));
}

#[test]
fn a_troubled_project() {
    let world = world();
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
    world.card("US-001").title(&"修复登录页面".repeat(9)).add();
    ["US-002", "US-003"].iter().for_each(|card| world.card(card).add());
    world.card("US-004").tag("manual-merge").add();
    world.card("US-005").status("✅ Done").add();
    world.card("US-006").status("✅ Done [legacy]").add();
    world.card("US-007").after("US-001").add();
    world.builder("US-001").plays([build("echo 'two is three' > BROKEN").with("cost_usd", 1.5)]);
    world.reviewer("US-002").plays([reject(
        "它没有处理空的购物车 🛒，而且测试什么也没有断言，所以这个改动不能合并到主分支",
    )]);
    world.go().exits(1);
    world.repo.git(["revert", "--no-edit", "HEAD"]);
    world.roll(["loop", "pause"]).ok();
    insta::assert_snapshot!(screens(
        &world,
        &[
            "loop cycle US-001",
            "loop cycle US-002 --collab",
            "supervisor why US-001",
            "supervisor delivery US-003"
        ]
    ));
}
