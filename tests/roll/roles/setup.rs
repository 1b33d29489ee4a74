use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::World;
use crate::support::world::column;

/// Every file and folder below `top`, but for Roll's own and git's.
fn picture(top: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = top.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| !path.ends_with(".roll") && !path.ends_with(".git"));
    let of = |path: PathBuf| match path.is_dir() {
        true => picture(&path).into_iter().chain([(path, Vec::new())]).collect(),
        false => vec![(path.clone(), fs::read(path).unwrap())],
    };
    paths.flat_map(of).collect()
}

fn with_clients() -> World {
    let world = World::empty();
    [".claude", ".codex"].iter().for_each(|one| fs::create_dir(world.home.join(one)).unwrap());
    fs::write(world.home.join(".claude/CLAUDE.md"), "\u{FEFF}Mine\r\nand mine").unwrap();
    world
}

#[test]
fn setup_twice_changes_nothing_and_offboard_restores_every_byte() {
    let world = with_clients();
    let before = picture(&world.home);
    assert_eq!(column(&world.json(["setup"])["files"], "outcome"), ["added"; 10]);
    let set_up = picture(&world.home);
    assert_eq!(column(&world.json(["setup"])["files"], "outcome"), ["current"; 10]);
    world.roll(["setup", "offboard"]).ok().says("Nothing was changed");
    assert_eq!(picture(&world.home), set_up);
    world.roll(["setup", "offboard", "--yes"]).ok();
    assert_eq!(picture(&world.home), before);
}

#[test]
fn a_file_that_two_clients_share_is_restored_too() {
    let world = with_clients();
    std::os::unix::fs::symlink("../.claude/CLAUDE.md", world.home.join(".codex/AGENTS.md"))
        .unwrap();
    let before = picture(&world.home);
    world.roll(["setup"]).ok();
    world.roll(["setup", "offboard", "--yes"]).ok();
    assert_eq!(picture(&world.home), before);
}

#[test]
fn the_owners_edits_outlive_setup_force_and_offboard() {
    let world = with_clients();
    world.roll(["setup"]).ok();
    let [agents, skill] =
        ["AGENTS.md", "skills/roll-fix/SKILL.md"].map(|file| world.home.join(".codex").join(file));
    fs::write(&agents, fs::read_to_string(&agents).unwrap() + "Later\n").unwrap();
    fs::write(&skill, "My way\n").unwrap();
    world.roll(["setup"]).ok().says("kept your version");
    world.roll(["setup", "skills", "--force"]).ok().says("updated");
    world.roll(["setup", "offboard", "--yes"]).ok();
    assert_eq!(
        [agents, skill].map(|path| fs::read_to_string(path).unwrap()),
        ["Later\n", "My way\n"]
    );
}

#[test]
fn a_client_that_is_left_out_stays_out_until_it_is_chosen_again() {
    let world = with_clients();
    world.roll(["setup"]).ok();
    world.roll(["setup", "--clients", "claude"]).ok();
    world.roll(["setup"]).ok();
    assert!(picture(&world.home.join(".codex")).is_empty());
    world.roll(["setup", "--reselect"]).ok().says("codex: added");
}

#[test]
fn a_torn_block_is_refused_with_its_line_and_holds_up_no_other_file() {
    let world = with_clients();
    let (path, torn) =
        (world.home.join(".claude/CLAUDE.md"), "Mine\n<!-- roll:begin -->\nMine too\n");
    fs::write(&path, torn).unwrap();
    world.roll(["setup", "--force"]).exits(1).says("CLAUDE.md:2: ").says("codex: added");
    assert_eq!(fs::read_to_string(path).unwrap(), torn);
}

#[test]
fn offboard_undoes_init_and_keeps_the_backlog_and_later_edits() {
    for own in [None, Some("# Ours\n")] {
        let world = World::empty();
        let repo = crate::support::Repo::init(&world.repo.path, "main");
        repo.commit("Start", &[("Makefile", "test:\n\ttrue\n")]);
        own.iter().for_each(|text| repo.write("AGENTS.md", text));
        world.roll(["init", "--yes"]).ok();
        world.roll(["idea", "Add a page"]).ok();
        repo.write("AGENTS.md", repo.read("AGENTS.md") + "Later\n");
        world.roll(["setup", "offboard", "--yes"]).ok();
        assert_eq!(repo.read("AGENTS.md"), format!("{}Later\n", own.unwrap_or_default()));
        assert!(repo.read(".roll/backlog.md").contains("Add a page"));
        assert!(!repo.path.join(".roll/policy.yaml").exists());
    }
}
