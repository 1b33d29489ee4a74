//! `status`, `north` and the other views tell the truth, whatever the stores hold.

mod screens;

use std::fs;
use std::process::Stdio;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::github::Job;
use crate::support::world::column;
use crate::support::{World, accept, build, reject, say, until};

fn writes(card: &str) -> crate::support::Step {
    build(&format!("echo x > {card}.txt")).check(&format!("test -f {card}.txt"))
}

fn north(world: &World, metric: &str) -> Value {
    world.json(["north"])["metrics"][metric].clone()
}

#[test]
fn the_north_numbers_follow_merges_failures_and_reverts() {
    let world = World::new();
    assert_eq!(north(&world, "deliveryRate")["current"], Value::Null);
    world.configure(json!({"limits": {"attempts": 1}}));
    ["US-001", "US-002", "US-003", "US-004"].iter().for_each(|card| world.card(card).add());
    world
        .builder("any")
        .plays([build("echo x > $ROLL_CARD").check("test -f {card}").with("cost_usd", 1.25)]);
    world.reviewer("any").plays([accept().with("cost_usd", 0.25)]);
    world.reviewer("US-002").plays([reject("No").with("cost_usd", 0.25)]);
    world.go().exits(1);
    world.roll(["idea", "The total is wrong"]).ok();

    // Three of four merged, for four times $1.50, and one fix was made.
    let metrics = &world.json(["north"])["metrics"];
    let current = ["deliveryRate", "fixTax", "attributionErrors", "costPerMerge", "provenShare"];
    assert_eq!(
        current.map(|name| metrics[name]["current"].as_f64().unwrap()),
        [0.75, 1.0 / 3.0, 0.0, 2.0, 1.0]
    );

    world.repo.git(["revert", "--no-edit", "HEAD"]);
    let rate = north(&world, "deliveryRate");
    assert_eq!((&rate["current"], &rate["context"]["reverted"]), (&json!(0.5), &json!(1)));
    world.roll(["status"]).exits(1).says("roll backlog reopen US-004");
}

#[test]
fn a_fix_counts_on_the_day_that_its_spec_says_it_was_created() {
    let world = World::with_card("US-001");
    world.go().ok();
    for (card, days) in [("FIX-001", 2), ("FIX-002", 30)] {
        world.card(card).add();
        let created = (Timestamp::now() - SignedDuration::from_hours(days * 24)).strftime("%F");
        let spec = format!(".roll/features/core/{card}/spec.md");
        world.repo.write(&spec, format!("---\r\nid: {card}\r\ncreated: \"{created}\"\r\n---\r\n"));
    }
    assert_eq!(north(&world, "fixTax")["context"]["fixes"], 1);
}

#[test]
fn a_rewritten_history_or_a_spoilt_cache_never_changes_an_answer() {
    let world = World::with_card("US-001");
    world.go().ok();
    let (cache, merge) = (world.repo.path.join(".git/roll/history.cache"), world.repo.tip("HEAD"));
    let done = || world.json(["status"])["cards"]["done"].clone();
    assert_eq!(done(), 1);
    fs::write(&cache, fs::read_to_string(&cache).unwrap().replace("US-001", "US-002")).unwrap();
    assert_eq!(done(), 1);

    world.repo.git(["reset", "--hard", "HEAD^"]);
    assert_eq!((done(), north(&world, "deliveryRate")["current"].clone()), (json!(0), json!(0.0)));
    world.repo.git(["reset", "--hard", &merge]);
    fs::remove_file(&cache).unwrap();
    fs::create_dir(&cache).unwrap();
    assert_eq!(done(), 1);
}

#[test]
fn one_command_reaches_the_prompt_the_output_and_the_failing_log() {
    let world = World::new();
    world.card("US-001").text("Mind the leap year.").add();
    world.configure(json!({"limits": {"attempts": 1, "revisions": 0}}));
    world
        .builder("US-001")
        .plays([build(r"printf 'thinking \033[2Jhard\n'; echo 'two is three' > BROKEN")]);
    world.go().exits(1);
    let id = world.cycles("id").remove(0);
    for name in [&id, "us-001", id.rsplit('-').next().unwrap()] {
        let log = world.roll(["loop", "log", name]).ok();
        log.says("Mind the leap year.")
            .says("thinking hard")
            .says("assertion failed: two is three");
    }
    world.roll(["loop", "log", "US-009"]).exits(2).says("roll loop cycles");
    world.roll(["loop", "cycles", "--since", "soon"]).exits(2).says("not a length of time");
}

#[test]
fn an_agents_control_characters_reach_neither_the_terminal_nor_the_page() {
    let world = World::with_card("US-001");
    let nasty = "a\u{1b}]0;title\u{7}\u{1b}[31m\u{9b}2J\rb <script>alert(1)</script>";
    world.builder("US-001").plays([say(json!({"outcome": "blocked", "summary": nasty}))]);
    world.go().exits(1);
    for command in [
        "status",
        "north",
        "loop cycles",
        "loop cycle",
        "loop cycle --collab",
        "loop log",
        "loop events",
        "loop runs --detail",
        "loop report",
        "loop watch --since all",
        "supervisor next",
        "supervisor why US-001",
        "supervisor delivery US-001",
        "supervisor live",
    ] {
        let text = world.roll(command.split(' ')).ok().text();
        assert!(
            !text.contains(|c: char| c.is_control() && !"\n\t".contains(c)),
            "{command}: {text:?}"
        );
    }
    let page = world.repo.read(".roll/reports/loop/morning.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"), "{page}");
}

#[test]
fn colour_can_be_turned_off_and_a_closed_pipe_is_no_error() {
    let world = World::with_card("US-001");
    world.go().ok();
    world.set_env("CLICOLOR_FORCE", "1");
    assert!(world.roll(["north"]).ok().stdout.contains('\x1b'));
    assert!(!world.roll(["north", "--no-color"]).ok().stdout.contains('\x1b'));
    for command in ["status", "north", "loop cycles", "loop events", "loop log", "loop watch"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = world
            .command(command.split(' '))
            .stdout(writer)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]), "{command}");
    }
}

#[test]
fn the_morning_page_links_to_review_pages_that_exist() {
    let world = World::with_card("US-001");
    world.go().ok();
    let report = world.json(["loop", "report"]);
    let (page, link) =
        (report["page"].as_str().unwrap(), report["merged"][0]["link"].as_str().unwrap());
    assert!(fs::read_to_string(page).unwrap().contains(&format!("href=\"{link}\"")));
    assert!(std::path::Path::new(page).with_file_name(link).is_file(), "{link}");
    assert_eq!(world.json(["loop", "report", "--since", "0s"])["merged"], json!([]));
}

#[test]
fn a_running_loop_is_seen_and_followed_to_its_end() {
    let world = World::with_card("US-001");
    let waits =
        r#"touch "$NOTES/started"; until [ -e "$NOTES/go" ]; do sleep 0.05; done; echo x > x"#;
    world.builder("US-001").plays([build(waits)]);
    let running = world.start_loop();
    until("the builder", || {
        world.note("started").is_some()
            && world.json(["supervisor", "live"])["jobs"][0]["agent"] == "maker"
    });
    assert_eq!(world.json(["loop", "status"])["loop"], "running");
    assert_eq!(world.cycles("cost_usd"), ["null"]);
    world
        .roll(["supervisor", "live"])
        .ok()
        .says("US-001  build   maker")
        .says("Merge queue  empty");
    let watch = world.start(["loop", "watch", "--since", "all"]);
    let events = world.start(["loop", "events", "--follow"]);
    world.roll(["loop", "pause"]).ok();
    assert_eq!(world.json(["status"])["loop"], "paused");

    world.leave_note("go");
    running.finish().ok();
    watch.finish().ok().says("US-001  merged as");
    let events = events.finish().ok();
    let events: Vec<Value> =
        events.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        (&events[0]["type"], &events[events.len() - 1]["type"]),
        (&json!("run_started"), &json!("run_ended"))
    );
}

#[test]
fn old_runs_are_imported_once_and_count_against_no_card() {
    let world = World::new();
    world.card("US-001").status("✅ Done").add();
    world.card("US-002").add();
    world.repo.commit("US-001: Add the form", &[("form", "")]);
    let ts = Timestamp::now() - SignedDuration::from_hours(30);
    let run = |id: &str, card: &str, status: &str, mut more: Value| {
        (more["run_id"], more["story_id"], more["status"], more["ts"]) =
            (json!(id), json!(card), json!(status), json!(ts));
        format!("{more}\r\n")
    };
    let mut runs = String::from("\u{feff}");
    runs += &run("a", "US-001", "published", json!({"cost_usd": 2.0}));
    runs += &run("b", "US-002", "done", json!({"cost_usd": 70, "cost_currency": "CNY"}));
    runs += "{\"torn\r\n";
    runs += &run("idle", "", "idle", json!({}));
    for (number, class) in ["card", "card", "card", "env", "env", "env"].iter().enumerate() {
        runs += &run(
            &format!("f{number}"),
            "US-002",
            "failed",
            json!({"failure_class": class, "cost_usd": 0.5}),
        );
    }
    world.repo.write(".roll/loop/runs.jsonl", &runs);

    world.roll(["status"]).ok().says("runs.jsonl:3: this is not JSON").says("70.00 CNY");
    let again = world.roll(["status", "--json"]).ok();
    assert_eq!((&again.json()["spend_usd"], again.stderr.as_str()), (&json!(5.0), ""));
    // Of eight runs that were not idle, git shows the merge of one.
    assert_eq!(north(&world, "deliveryRate")["current"], 0.125);
    assert_eq!(world.cycles("outcome").iter().filter(|outcome| *outcome == "merged").count(), 1);

    world.repo.write(
        ".roll/loop/runs.jsonl",
        runs + &run("late", "US-002", "failed", json!({"cost_usd": 1})),
    );
    assert_eq!(world.json(["status"])["spend_usd"], 6.0);
    world.go().ok();
    assert_eq!(world.merged(), ["US-002"]);
    let delivered = column(&world.json(["loop", "cycles"])["cycles"], "delivered");
    assert_eq!(delivered.iter().filter(|delivered| *delivered == "true").count(), 2);
}

#[test]
fn a_route_says_who_is_cast_and_fails_when_nobody_can_be() {
    let world = World::with_card("US-001");
    let route = world.json(["supervisor", "route", "--role", "reviewer", "--story", "US-001"]);
    assert_eq!((&route["selected"], &route["builder"]), (&json!("judge"), &json!("maker")));
    world
        .roll(["supervisor", "route", "--role", "builder", "--story", "US-9"])
        .exits(2)
        .says("US-001");
    fs::remove_file(world.repo.path.join(".roll/agents.yaml")).unwrap();
    world.roll(["supervisor", "route", "--role", "builder"]).exits(1).says("Nobody").says("claude");
}

#[test]
fn ci_is_green_only_when_it_has_passed() {
    let world = World::new();
    let hub = world.github();
    hub.base_ci(|_| Vec::new());
    world.roll(["status", "ci"]).exits(1).says("CI has not reported");
    hub.base_ci(|_| vec![Job::running("unit")]);
    world.roll(["status", "ci", "--wait", "--timeout", "0"]).exits(1).says("gave up");
    hub.base_ci(|_| vec![Job::failed("unit", "no")]);
    assert_eq!(world.json(["status", "ci"])["details"], json!(["unit"]));
    hub.base_ci(|_| vec![Job::passed("unit")]);
    world.roll(["status", "ci", "--wait"]).ok().says("CI passed on main");
}
