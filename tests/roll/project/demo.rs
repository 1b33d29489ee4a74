//! `roll demo` needs only git and sh.

use std::fs;

use crate::support::{Repo, World};

#[test]
fn the_demo_delivers_three_cards_and_says_that_it_replays() {
    let world = World::empty();
    fs::remove_file(world.home.join(".gitconfig")).unwrap();
    let tools = fs::read_dir(&world.bin).unwrap().map(|tool| tool.unwrap().path());
    tools
        .filter(|tool| !tool.ends_with("git") && !tool.ends_with("sh"))
        .for_each(|tool| fs::remove_file(tool).unwrap());

    let output = world.roll(["demo", "sample"]).ok();

    output.says("gate red: the tests fail").says("asks for changes").says("replay recorded edits");
    let project = Repo { path: world.repo.path.join("sample/tally") };
    assert_eq!(project.merged("main"), ["FIX-001", "US-001", "US-002"]);
    let pages: Vec<&str> = output
        .stdout
        .lines()
        .map(str::trim)
        .filter(|line| line.ends_with("-review.html"))
        .collect();
    assert_eq!(pages.len(), 3);
    assert!(
        pages
            .iter()
            .all(|page| fs::read_to_string(page).unwrap().contains("replay recorded edits"))
    );
    let last = fs::read_to_string(pages[2]).unwrap();
    assert!(last.contains("3 of 3 criteria proven") && last.contains("The mutant"), "{last}");
    assert_eq!(fs::read_dir(&world.home).unwrap().count(), 0);

    output.says("roll answer US-003 'Stop with an error'");
    world.sh(&format!(
        "cd sample/tally; '{roll}' answer US-003 'Stop with an error'; '{roll}' loop go --foreground",
        roll = env!("CARGO_BIN_EXE_roll")
    )).ok();
    assert_eq!(project.merged("main").len(), 4);
}

#[test]
fn the_demo_will_not_write_into_a_folder_that_holds_something() {
    let world = World::empty();
    world.repo.write("mine/notes.txt", "mine");
    world.roll(["demo", "mine"]).exits(2).says("not an empty folder");
}
