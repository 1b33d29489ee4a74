//! What lands is exactly the builder's change, whatever git's settings would make of it.

use serde_json::json;

use crate::support::{World, build};

fn changed(world: &World) -> String {
    world.repo.git(["show", "--format=", "--name-only"])
}

#[test]
fn a_file_with_old_line_endings_neither_rides_with_a_card_nor_counts_as_work() {
    for rule in ["*.txt text eol=lf\n", "*.txt text eol=crlf\n"] {
        let world = World::with_card("US-001");
        world.repo.commit("Old", &[("crlf.txt", "a\r\nb\r\n"), ("mixed.txt", "a\r\nb\n")]);
        world.repo.commit("Rule", &[(".gitattributes", rule)]);
        world.configure(json!({"limits": {"attempts": 1}}));
        world.card("US-002").add();
        world.builder("US-001").plays([build("touch *.txt")]);
        world.builder("US-002").plays([build("touch *.txt; echo x > new")]);

        world.go().exits(1).says("the builder changed nothing");

        assert_eq!(
            (world.merged(), changed(&world)),
            (vec!["US-002".to_owned()], "new".to_owned())
        );
    }
}

#[test]
fn a_change_of_only_the_line_endings_or_only_the_mode_lands() {
    let world = World::with_card("US-001");
    world.repo.commit("Old", &[("crlf.txt", "a\r\n")]);
    world.builder("US-001").plays([build("echo a > crlf.txt; chmod +x test.sh")]);

    world.go().ok();

    assert_eq!(changed(&world), "crlf.txt\ntest.sh");
}

#[test]
fn a_script_is_executable_where_git_ignores_modes_however_the_builder_made_it_so() {
    let world = World::with_card("US-001");
    world.repo.git(["config", "core.fileMode", "false"]);
    let work = "echo true | tee a.sh > b.sh; chmod +x a.sh test.sh; git add --chmod=+x b.sh";
    world.builder("US-001").plays([build(work).check("./a.sh && ./b.sh")]);

    world.go().ok();

    let modes = world.repo.git(["ls-tree", "--format=%(objectmode) %(path)", "main"]);
    let executable: Vec<_> = modes.lines().filter_map(|row| row.strip_prefix("100755 ")).collect();
    assert_eq!(executable, ["a.sh", "b.sh", "test.sh"]);
}

#[test]
fn a_link_lands_unless_it_stands_in_for_a_folder_that_is_not_in_git() {
    let world = World::with_card("US-001");
    world.repo.commit("Ignore", &[(".gitignore", "node_modules/\n")]);
    let work = r#"mkdir web; ln -s ../nowhere web/node_modules; ln -s "$NOTES" .venv; ln -s README.md doc"#;
    world.builder("US-001").plays([build(work)]);

    world.go().ok().says("web/node_modules is a link");

    assert_eq!(changed(&world), "doc");
}

#[test]
fn a_checkout_that_git_fails_to_update_is_put_back_and_the_card_lands_later() {
    let world = World::with_card("US-001");
    world.repo.commit(
        "Filter",
        &[(".gitattributes", "*.big filter=disk\n"), ("a.txt", "a\n"), ("z.big", "z\n")],
    );
    // As a full disk would, it fails on the last file, and only in the owner's checkout.
    world.repo.git(["config", "filter.disk.smudge", "cat && test ! -e full.local"]);
    world.repo.git(["config", "filter.disk.clean", "cat"]);
    world.repo.git(["config", "filter.disk.required", "true"]);
    world.repo.write("full.local", "");
    world.builder("US-001").plays([build("rm README.md; echo new | tee a.txt b.txt > z.big")]);

    world.go().exits(1).says("back as they were");

    assert_eq!(world.repo.git(["status", "--porcelain", "--", ".", ":!.roll"]), "");
    assert_eq!(world.repo.read("z.big"), "z\n");
    world.sh("rm full.local").ok();
    world.go().ok();
    assert_eq!(
        (world.repo.read("z.big"), world.builder("US-001").calls()),
        ("new\n".to_owned(), 1)
    );
}
