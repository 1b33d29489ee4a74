//! What the remote says to a push, and whose fault that is.

use serde_json::json;

use crate::support::{Repo, World, build, write_script};

fn with_remote() -> (World, Repo) {
    let world = World::with_card("US-001");
    let origin = world.origin();
    world.configure(json!({"forge": "git"}));
    (world, origin)
}

fn refuse_dumps(origin: &Repo) {
    let hook = r#"while read old new ref; do
        git ls-tree -r --name-only $new 2>/dev/null | grep -q dump.bin || continue
        echo "error: File dump.bin is 120.00 MB; this exceeds the file size limit"; exit 1
    done"#;
    write_script(&origin.path.join("hooks/pre-receive"), hook);
}

#[test]
fn a_file_that_the_remote_refuses_goes_back_to_the_builder_on_every_forge() {
    for is_hosted in [false, true] {
        let world = World::with_card("US-001");
        let hub = is_hosted.then(|| world.github());
        let origin = hub.as_ref().map_or_else(|| world.origin(), |hub| hub.repo.clone());
        world.configure(json!({"forge": if is_hosted { "github" } else { "git" }}));
        refuse_dumps(&origin);
        world.builder("US-001").plays([build("echo x | tee a.txt dump.bin"), build("rm dump.bin")]);

        world.go().ok().says("origin refuses dump.bin");

        assert!(world.builder("US-001").prompts()[1].contains("exceeds the file size limit"));
        assert_eq!(origin.merged("main"), ["US-001"]);
    }
}

#[test]
fn a_refusal_that_names_none_of_the_cards_files_is_the_set_ups_fault() {
    let (world, origin) = with_remote();
    let hook = "grep -q refs/heads/main || exit 0; echo 'main is protected'; exit 1";
    write_script(&origin.path.join("hooks/pre-receive"), hook);

    world.go_once().exits(1).says("main is protected");

    assert_eq!(world.cycles("cause"), ["env"]);
}

#[test]
fn a_stale_lock_on_the_remote_is_no_race() {
    for name in ["refs/heads/main", "refs/roll/claims/US-001"] {
        let (world, origin) = with_remote();
        origin.write(&format!("{name}.lock"), "");

        let said = world.go_once().text();

        assert!(said.contains("stale lock") && said.contains(&format!("{name}.lock")), "{said}");
    }
}

#[test]
#[ignore = "needs git-lfs on PATH"]
fn a_large_file_reaches_the_remote_wherever_its_rule_is() {
    for rules in ["assets/.gitattributes", ".git/info/attributes"] {
        let world = World::with_card("US-001");
        world.install(&which::which("git-lfs").unwrap());
        world.repo.write(rules, "*.bin filter=lfs diff=lfs merge=lfs -text\n");
        world.sh("git lfs install --skip-repo; git add -A -- . :!.roll; git commit -qm Rules --allow-empty").ok();
        let origin = format!("file://{}", world.origin().path.display());
        world.repo.git(["remote", "set-url", "origin", &origin]);
        world.configure(json!({"forge": "git"}));
        world.builder("US-001").plays([build("mkdir -p assets; echo picture > assets/logo.bin")]);

        world.go().ok();

        // A rule in `.git/info` is not cloned, so the clone is told of it.
        let clone = r#"git -c core.attributesFile="$PWD/.git/info/attributes" clone -q"#;
        let script = format!(
            "{clone} '{origin}' ../clone; cd ../clone; git lfs ls-files; cat assets/logo.bin"
        );
        world.sh(&script).ok().says("* assets/logo.bin").says("picture");
    }
}
