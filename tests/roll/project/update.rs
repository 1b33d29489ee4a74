//! `roll update` upgrades from where the binary came from, and from nowhere else.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;
use tempfile::TempDir;

use crate::support::{Output, Running, World};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Notes its arguments, and installs a Roll that notes its own.
const CARGO: &str = r#"echo "$*" > "$NOTES/cargo"
[ -e "$NOTES/offline" ] && exit 101
rm "$PROGRAM"
echo '#!/bin/sh
echo "$*" >> "$NOTES/new-roll"; echo roll 9.0.0' > "$PROGRAM"
chmod +x "$PROGRAM"
"#;

struct Install {
    world: World,
    /// Beside the built binary, so that a hard link can stand for a copy.
    root: TempDir,
    program: PathBuf,
}

impl Install {
    fn at(place: &str) -> Self {
        let (world, root) =
            (World::empty(), tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let program = root.path().canonicalize().unwrap().join(place);
        fs::create_dir_all(program.parent().unwrap()).unwrap();
        fs::hard_link(env!("CARGO_BIN_EXE_roll"), &program).unwrap();
        world.program("cargo", CARGO);
        world.set_env("NOTES", &world.notes);
        world.set_env("PROGRAM", &program);
        Self { world, root, program }
    }

    fn record(&self, version: &str, source: &str) {
        let installs =
            json!({format!("roll {version} ({source})"): {"bins": ["roll"], "profile": "release"}});
        fs::write(
            self.root.path().join(".crates2.json"),
            json!({"installs": installs}).to_string(),
        )
        .unwrap();
    }

    fn update(&self, flags: &[&str]) -> Output {
        let mut command = self.world.command_of(&self.program);
        command.arg("update").args(flags);
        Running::start(command).finish()
    }
}

#[test]
fn cargo_upgrades_from_the_same_source_and_the_new_binary_syncs() {
    let install = Install::at("bin/roll");
    let world = &install.world;
    install.record(VERSION, "git+file:///srv/roll.git?branch=stable#0f0f");
    fs::create_dir(world.home.join(".codex")).unwrap();
    world.roll(["setup"]).ok();

    install.update(&["--dry-run", "--yes"]).ok().says("--git file:///srv/roll.git");
    install.update(&[]).exits(2).says("--yes");
    assert_eq!(world.note("cargo"), None);

    fs::write(world.notes.join("offline"), "").unwrap();
    install.update(&["--yes"]).exits(1).says(&format!("still {VERSION}"));
    fs::remove_file(world.notes.join("offline")).unwrap();

    install.update(&["--yes"]).ok().says("to 9.0.0");
    let root = install.program.ancestors().nth(2).map(Path::display).unwrap();
    let wanted =
        format!("install --locked --git file:///srv/roll.git --branch stable --root {root} roll\n");
    assert_eq!(world.note("cargo").unwrap(), wanted);
    assert_eq!(world.note("new-roll").unwrap(), "--version\nsetup\n");
}

#[test]
fn any_other_install_gets_instructions_and_no_guess() {
    let copied = Install::at("bin/roll");
    copied.record("0.1.0", "registry+https://github.com/rust-lang/crates.io-index");
    let (pinned, brewed) = (Install::at("bin/roll"), Install::at("Cellar/roll/5.0.0/bin/roll"));
    pinned.record(VERSION, "git+file:///srv/roll.git?tag=v5#0f0f");

    for (install, words) in
        [(&copied, "replace that file"), (&pinned, "--tag v5"), (&brewed, "brew upgrade roll")]
    {
        fs::create_dir(install.world.home.join(".codex")).unwrap();
        assert!(!install.update(&["--yes"]).ok().says(words).text().contains("http"));
        assert_eq!(install.world.note("cargo"), None);
        assert!(!install.world.home.join(".codex/AGENTS.md").exists(), "it was never set up");
    }
    copied.world.roll(["update"]).ok().says("git pull");
}
