//! Captures, with a real server and a scripted browser. The real browser has a suite of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

use crate::support::{World, build};

/// Adds US-001 with these lines in its front matter.
pub fn card_with(world: &World, front: &str) {
    world.card("US-001").add();
    let spec = format!("{}/spec.md", super::FOLDER);
    world.repo.write(&spec, world.repo.read(&spec).replacen("id:", &format!("{front}\nid:"), 1));
}

/// Compiled apart and then moved into place, since another run of the tests may be using it.
static SERVER: LazyLock<PathBuf> = LazyLock::new(|| {
    let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("server");
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (source, built) = (scratch.path().join("server.rs"), scratch.path().join("server"));
    fs::write(&source, include_str!("site_server.rs")).unwrap();
    let mut rustc = Command::new("rustc");
    rustc.args(["--edition=2024", "-o"]).arg(&built).arg(source);
    assert!(rustc.status().unwrap().success());
    fs::rename(built, &kept).unwrap();
    kept
});

/// A project whose `serve.sh` serves its files, with a card about `/page.html`.
pub fn site() -> World {
    let world = World::new();
    world.install(&SERVER);
    world.repo.commit("Serve the site", &[("serve.sh", "exec server\n")]);
    world.configure(json!({"serve": "sh serve.sh"}));
    card_with(&world, "deliverable_url: /page.html");
    world
}

const TAKES_A_PICTURE: &str =
    r#"for a; do case $a in --screenshot=*) printf '\211PNG\r\n\032\n' > "${a#*=}";; esac; done"#;

#[test]
fn what_makes_a_capture_impossible_is_said_before_the_builder_is_paid() {
    for (front, keys, words) in [
        ("evidence_mode: visual_ui", json!({}), "nothing to capture"),
        ("deliverable_url: /", json!({}), "set `serve`"),
        (
            "deliverable_url: /",
            json!({"serve": "x", "evidence": {"browser": "no"}}),
            "`no`, is not",
        ),
        ("deliverable_url: file:///a", json!({"serve": "x"}), "make it a path"),
    ] {
        let world = World::new();
        card_with(&world, front);
        world.configure(keys);
        world.go().exits(1).says(words);
        assert_eq!(world.builder("US-001").calls(), 0);
    }
}

#[test]
fn an_exemption_lets_a_visual_card_merge_and_is_shown() {
    let world = World::new();
    card_with(&world, "deliverable_url: /\nscreenshot_exempt: only the cache headers change");
    world.go().ok();
    assert!(world.page("US-001").contains("only the cache headers change"));
}

#[test]
fn a_command_is_captured_before_and_after_with_its_colours() {
    let world = World::new();
    world.set_env("NO_COLOR", "1");
    world.repo.commit("Greet", &[("hi.sh", "echo plain-$((1 + 1))")]);
    card_with(&world, "deliverable_cmd: sh hi.sh");
    let red =
        r#"echo '[ "$FORCE_COLOR$NO_COLOR" = 1 ] && printf "\\033[31mred-$((2 + 2))"' > hi.sh"#;
    world.builder("US-001").plays([build("echo false > hi.sh"), build(red)]);
    world.go().ok();
    assert!(world.builder("US-001").prompts()[1].contains("cannot be captured"));
    let page = world.page("US-001");
    assert!(page.contains("plain-2") && page.contains("\">red-4</span>"));
}

#[test]
fn a_broken_server_or_a_missing_page_goes_back_to_the_builder_and_no_server_lives_on() {
    let world = site();
    let escape = world.repo.path.join("escaped");
    world.program("chromium", &format!("touch {}\n{TAKES_A_PICTURE}", escape.display()));
    world.builder("US-001").plays([
        build("mv serve.sh kept.sh; echo 'echo no such route; exit 3' > serve.sh"),
        build("cp kept.sh serve.sh"),
        build("echo hello > page.html"),
    ]);
    world.go().ok();
    let prompts = world.builder("US-001").prompts();
    assert!(prompts[1].contains("no such route") && prompts[2].contains("answered 404"));
    let page = world.page("US-001");
    assert!(page.contains("Before: the page answered 404.") && page.contains("data:image/png"));
    assert_eq!(world.processes(), [""; 0]);
    assert!(!escape.exists());
}

#[test]
fn a_server_or_a_browser_that_never_worked_is_not_the_cards_fault() {
    for (serve, browser, words) in
        [("exit 1", TAKES_A_PICTURE, "on the base too"), ("sh serve.sh", "exit 1", "no screenshot")]
    {
        let world = site();
        world.configure(json!({"serve": serve}));
        world.program("chromium", browser);
        world.builder("US-001").plays([build("echo hello > page.html")]);
        world.go_once().exits(1).says(words);
        assert_eq!((world.cycles("cause"), world.merged()), (vec!["env".to_owned()], vec![]));
    }
}
