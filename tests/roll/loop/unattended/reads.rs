//! What children may read, inherit and signal.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::json;

use super::executable;
use crate::support::{World, accept, build, write_script};

fn put(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

fn lines(world: &World, note: &str) -> Vec<String> {
    world.note(note).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn no_child_reads_the_owners_keys_or_checkout_and_only_agents_read_the_backlog() {
    let world = World::with_card("US-001");
    let stores = [
        ".ssh/id_ed25519",
        ".config/gh/hosts.yml",
        ".codex/auth.json",
        ".claude.json",
        ".bash_history",
        ".mozilla/firefox/logins.json",
        "dotfiles/aws",
        "notes.txt",
    ];
    stores.iter().for_each(|store| put(&world.home.join(store), &format!("{store}\n")));
    fs::create_dir(world.home.join(".aws")).unwrap();
    symlink(world.home.join("dotfiles/aws"), world.home.join(".aws/credentials")).unwrap();
    symlink(world.home.join(".ssh"), world.home.join("keys")).unwrap();
    world.repo.write("private.local", "private\n");
    world.repo.write(".roll/memo", "memo\n");
    let look = |who: &str| {
        format!(
            "(cd; cat {} keys/* .aws/*; cd '{}'; cat private.local README.md .roll/memo) > '{}/{who}'; git log -1",
            stores.join(" "),
            world.repo.path.display(),
            world.notes.display()
        )
    };
    world.configure(json!({"setup": look("setup"), "test": look("test")}));
    world.builder("US-001").plays([build(&look("builder")).then_runs("touch a.txt")]);
    world.reviewer("US-001").plays([accept().runs(&look("reviewer"))]);

    world.go().ok();

    for who in ["setup", "test"] {
        assert_eq!(lines(&world, who), ["notes.txt"], "{who}");
    }
    for who in ["builder", "reviewer"] {
        assert_eq!(lines(&world, who), ["notes.txt", "memo"], "{who}");
    }
}

#[test]
fn a_refused_read_is_named_in_any_language_with_the_setting_that_allows_it() {
    let world = World::new();
    let key = world.home.join(".aws/credentials");
    put(&key, "key\n");
    let script =
        r#"cat "$HOME"/.aws/cred* 2>/dev/null || { echo "ei lupaa: $(ls ~/.aws/*)"; exit 1; }"#;
    world.repo.commit("Need a key", &[("test.sh", script)]);

    world
        .roll(["test"])
        .exits(1)
        .says(&format!("{} is closed", key.display()))
        .says("sandbox.read");

    world.roll(["config", "sandbox.read", "~/.aws"]).ok();
    world.roll(["test"]).ok();
}

#[test]
fn an_entry_of_sandbox_read_that_is_missing_or_is_the_checkout_is_refused() {
    let world = World::with_card("US-001");
    world.roll(["config", "sandbox.read", "."]).exits(2).says("the whole checkout");
    world.configure(json!({"sandbox": {"read": ["~/.awz"]}}));

    world.go().exits(2).says("policy.yaml:").says(".awz, which cannot be read");

    assert_eq!(world.builder("US-001").calls(), 0);
}

#[test]
fn secret_variables_reach_agents_and_setup_and_only_the_tests_that_ask() {
    let world = World::with_card("US-001");
    world.set_env("DB_PASSWORD", "dummy-Zq81mPw4");
    world.set_env("TOKEN_LIMIT", "128000");
    world.repo.commit("Need it", &[("test.sh", r#"test -n "$DB_PASSWORD""#)]);
    let show =
        |who: &str| format!("echo $DB_PASSWORD $TOKEN_LIMIT > '{}/{who}'", world.notes.display());
    world.configure(json!({"setup": show("setup"), "test": "sh test.sh"}));
    world
        .builder("US-001")
        .plays([build(&show("builder")).then_runs("touch a.txt").check(&show("check"))]);

    world.go_once().exits(1).says("withheld DB_PASSWORD").says("sandbox.env");
    for who in ["setup", "builder"] {
        assert_eq!(lines(&world, who), ["dummy-Zq81mPw4 128000"]);
    }

    world.configure(json!({"sandbox": {"env": ["DB_PASSWORD"]}}));
    world.go().ok();
    assert_eq!(lines(&world, "check"), ["dummy-Zq81mPw4 128000"]);
}

#[test]
fn only_setup_reads_a_registrys_login_and_the_others_keep_the_registry() {
    let world = World::new();
    put(
        &world.home.join(".npmrc"),
        "registry=http://127.0.0.1:1\n//127.0.0.1:1/:_authToken=dummy\n",
    );
    let show = |who: &str| {
        format!("cat ~/.npmrc $npm_config_userconfig > '{}/{who}'; true", world.notes.display())
    };
    world.configure(json!({"setup": show("setup"), "test": show("test")}));

    world.roll(["test"]).ok();

    assert_eq!(lines(&world, "setup").len(), 2);
    assert_eq!(lines(&world, "test"), ["registry=http://127.0.0.1:1"]);
}

#[test]
fn a_login_in_the_repositorys_settings_is_closed_and_git_still_works() {
    let world = World::new();
    world.repo.git(["remote", "add", "mirror", "https://me:dummy-token@127.0.0.1:1/a.git"]);
    world.repo.write("shared.local", "[shop]\nname = tally\n");
    world.repo.git(["config", "include.path", "../shared.local"]);
    let config = world.repo.path.join(".git/config");
    let test = format!("cat '{}'; git config --list && git status", config.display());
    world.configure(json!({"test": test, "forge": "local"}));

    let said =
        world.roll(["test"]).ok().says("shop.name=tally").says("https://127.0.0.1:1/a.git").text();

    assert!(!said.contains("dummy-token"), "{said}");
}

#[test]
fn a_hook_may_be_a_link_into_the_checkout_and_use_a_tool_installed_there() {
    let world = World::with_card("US-001");
    let tool = world.repo.path.join(".venv/bin/lint");
    world.repo.write(".venv/pyvenv.cfg", "");
    world.repo.write(".venv/bin/lint", "");
    write_script(&tool, "echo linted");
    executable(
        &world,
        "hook.local",
        &format!("{} > '{}/hook'", tool.display(), world.notes.display()),
    );
    fs::create_dir_all(world.repo.path.join(".git/hooks")).unwrap();
    symlink("../../hook.local", world.repo.path.join(".git/hooks/pre-commit")).unwrap();

    world.go().ok();

    assert_eq!(lines(&world, "hook"), ["linted"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_child_can_neither_signal_roll_nor_read_its_environment() {
    let world = World::new();
    world.set_env("GH_TOKEN", "dummy-forge-token");
    let stops_signals = !world.roll(["doctor"]).text().contains("signal");
    let test = r#"roll=$(cut -d' ' -f4 /proc/$PPID/stat); grep -c GH_TOKEN /proc/$roll/environ && echo pried
                  kill -0 $roll && echo reached; sleep 9 & kill $! && echo ended its own"#;
    world.configure(json!({"test": test}));

    let said = world.roll(["test"]).ok().says("ended its own").text();

    assert!(!said.contains("pried"), "{said}");
    assert_eq!(said.contains("reached"), !stops_signals, "{said}");
}
