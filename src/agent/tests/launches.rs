use std::fs;
use std::path::Path;

use super::Machine;
use crate::agent::{GuardHook, Launch, LoginState, Request};
use crate::config::agents::{BUILT_IN, COMMAND, Declared};

fn request<'a>(machine: &'a Machine, prompt: &'a str) -> Request<'a> {
    let (dir, git_dir, tmp) = (Path::new("/slot"), Path::new("/slot.git"), machine.path());
    Request {
        prompt,
        read_only: false,
        dir,
        git_dir,
        tmp,
        confined: true,
        budget_usd: None,
        turns: None,
    }
}

fn line(launch: &Launch) -> String {
    launch.argv.iter().map(|arg| arg.to_str().unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn any_prompt_reaches_every_cli_whole_and_no_argument_is_too_long() {
    let machine = Machine::new();
    for prompt in ["Add 文档", "--help", &"long\n".repeat(60_000)] {
        for adapter in BUILT_IN.into_iter().chain([COMMAND]) {
            let launch = machine.agent(adapter).launch(&request(&machine, prompt)).unwrap();
            let file = machine.path().join("roll-prompt.md");
            let last = launch.argv.last().unwrap().to_str().unwrap();
            let sent = match launch.stdin.is_empty() {
                true if last.contains(file.to_str().unwrap()) => fs::read_to_string(file).unwrap(),
                true => last.to_owned(),
                false => String::from_utf8(launch.stdin.clone()).unwrap(),
            };
            assert!(sent == prompt, "{adapter}");
            assert!(
                launch.argv.iter().all(|arg| arg.len() < 131_072 && arg != "--help"),
                "{adapter}"
            );
        }
    }
}

#[test]
fn a_reviewer_is_kept_from_the_worktrees_own_settings() {
    let machine = Machine::new();
    for adapter in BUILT_IN {
        machine.write("roll-empty/left-by-a-builder", "");
        let request = Request { read_only: true, ..request(&machine, "Review") };
        let launch = machine.agent(adapter).launch(&request).unwrap();
        let line = line(&launch);
        let guard = match adapter {
            "claude" => "--setting-sources user --strict-mcp-config",
            "codex" => r#"projects={"/slot"={trust_level="untrusted"}}"#,
            "pi" => "--no-approve",
            _ => {
                assert_eq!(fs::read_dir(&launch.argv[3]).unwrap().count(), 0, "{adapter}");
                let sent = format!("{line}{}", String::from_utf8_lossy(&launch.stdin));
                assert!(sent.contains("The project is in /slot,"), "{adapter}");
                r#"cd "$0" && exec "$@""#
            }
        };
        assert!(line.contains(guard), "{line}");
        for grant in ["acceptEdits", "yolo", "--force", "skip-permissions"] {
            assert!(!line.contains(grant), "{line}");
        }
    }
}

#[test]
fn reasonix_reviews_in_its_own_read_only_mode_unless_rolls_confinement_holds_it() {
    let machine = Machine::new();
    for (confined, wanted) in [(true, "mode danger-full-access"), (false, "mode read-only")] {
        let request = Request { confined, read_only: true, ..request(&machine, "") };
        assert!(line(&machine.agent("reasonix").launch(&request).unwrap()).contains(wanted));
    }
}

#[test]
fn codex_uses_its_own_sandbox_unless_it_is_inside_rolls() {
    let machine = Machine::new();
    for (confined, read_only, wanted) in [
        (true, false, "-s danger-full-access"),
        (false, true, "-s read-only"),
        (false, false, "-s workspace-write"),
    ] {
        let request = Request { confined, read_only, ..request(&machine, "") };
        assert!(line(&machine.agent("codex").launch(&request).unwrap()).contains(wanted));
    }
}

#[test]
fn command_replaces_the_program_and_args_and_the_budget_are_added() {
    let machine = Machine::new();
    let words = |text: &str| text.split(' ').map(str::to_owned).collect();
    let agent = machine.find(&Declared {
        adapter: "claude",
        command: words("./bin/mine wrap"),
        args: words("--effort high"),
        models: words("big small"),
        ..Declared::default()
    });
    let launch = agent.launch(&Request { budget_usd: Some(2.5), ..request(&machine, "") }).unwrap();
    let line = line(&launch);
    assert!(line.starts_with(&format!("{}/bin/mine wrap -p ", machine.path().display())), "{line}");
    assert!(line.contains("--max-budget-usd 2.5000 --model big --effort high"), "{line}");
    assert_eq!(launch.state, [machine.path().join(".claude")]);
    assert!(launch.env.contains(&("PWD".to_owned(), "/slot".into())));
}

#[test]
fn a_probe_says_absent_only_when_the_cli_does() {
    let machine = Machine::new();
    for (adapter, exit, stdout, wanted) in [
        ("claude", Some(0), r#"{"loggedIn": true}"#, LoginState::Present),
        ("claude", Some(1), r#"{"loggedIn": false}"#, LoginState::Absent),
        ("claude", Some(1), "crashed", LoginState::Unknown),
        ("claude", None, r#"{"loggedIn": true}"#, LoginState::Unknown),
        ("codex", Some(1), "", LoginState::Unknown),
        ("reasonix", Some(0), r#"{"providers": [{"key_present": false}]}"#, LoginState::Absent),
        ("cursor", Some(0), "Not logged in", LoginState::Absent),
    ] {
        assert_eq!(
            machine.agent(adapter).probe().unwrap().read(exit, stdout, ""),
            wanted,
            "{adapter}"
        );
    }
}

#[test]
fn codex_never_asks_for_approval() {
    let machine = Machine::new();
    for (confined, read_only) in [(true, true), (true, false), (false, true), (false, false)] {
        let request = Request { confined, read_only, ..request(&machine, "") };
        let line = line(&machine.agent("codex").launch(&request).unwrap());
        assert!(line.contains(r#"-c approval_policy="never""#), "{line}");
    }
}

#[test]
fn claude_gets_one_settings_that_has_the_owners_the_guards_and_no_sandbox_of_its_own() {
    let machine = Machine::new();
    let owners = r#"{"hooks": {"Stop": [1]}, "sandbox": {"enabled": true, "other": 1}}"#;
    let file = machine.write("mine.json", owners).display().to_string();
    let guard = GuardHook {
        variable: ("GUARD".to_owned(), "".into()),
        claude_settings: r#"{"hooks": {"Stop": [2]}}"#.to_owned(),
    };
    let launch = |args: &[&str], confined| {
        let args = args.iter().map(|&arg| arg.to_owned()).collect();
        let agent = machine.find(&Declared { adapter: "claude", args, ..Declared::default() });
        agent.guarded(guard.clone()).launch(&Request { confined, ..request(&machine, "") })
    };
    let merged = r#"{"hooks":{"Stop":[1,2]},"sandbox":{"enabled":false,"other":1}}"#;

    let inline = line(&launch(&["--settings", owners], true).unwrap());
    assert_eq!(inline.split_once("--settings ").unwrap().1, merged);
    let from_file = launch(&[&format!("--settings={file}")], true).unwrap();
    assert_eq!(fs::read_to_string(from_file.argv.last().unwrap()).unwrap(), merged);
    assert!(!line(&from_file).contains("mine.json"));
    assert!(line(&launch(&["--settings", owners], false).unwrap()).contains(r#""enabled":true"#));
    assert!(launch(&["--settings", "absent.json"], true).is_err());
}
