//! A card lands on a real Gitea.

use serde_json::{Value, json};

use crate::support::gitea::Gitea;
use crate::support::{World, build, until};

/// Waits until the one pull request has a head other than `old`.
fn next_head(gitea: &Gitea, old: &str) -> String {
    let mut head = old.to_owned();
    until("a new head", || {
        if let Some(sha) = gitea.call("GET", "/pulls", Value::Null)[0]["head"]["sha"].as_str() {
            sha.clone_into(&mut head);
        }
        head != old
    });
    head
}

#[test]
#[ignore = "needs gitea, bash and curl on PATH"]
fn a_card_lands_after_a_red_and_then_a_green_status() {
    let (world, gitea) = (World::with_card("US-001"), Gitea::start());
    gitea.adopt(&world.repo);
    gitea.report(&world.repo.tip("main"), "lint", "success", "");
    // git has no login of its own, so Roll has to lend it the token.
    let login = format!("http.extraHeader={}", world.repo.git(["config", "http.extraHeader"]));
    world.repo.git(["config", "--unset", "http.extraHeader"]);
    world.set_env("GITEA_TOKEN", &gitea.token);
    world.configure(json!({"forge": "gitea", "gitea": {"poll": "200ms"}}));
    world.builder("US-001").plays([build("echo ';' > a.txt"), build("echo clean > a.txt")]);

    let run = world.start_loop();
    let red = next_head(&gitea, "");
    gitea.report(&red, "lint", "failure", "a.txt:1: stray semicolon");
    let green = next_head(&gitea, &red);
    gitea.report(&green, "lint", "success", "");
    run.finish().ok();

    assert!(world.builder("US-001").prompts()[1].contains("a.txt:1: stray semicolon"));
    let pulls = gitea.call("GET", "/pulls?state=all", Value::Null);
    assert_eq!((pulls.as_array().unwrap().len(), &pulls[0]["merged"]), (1, &json!(true)));
    world.repo.git(["-c", &login, "fetch", "-q", "origin"]);
    assert_eq!(world.repo.merged("origin/main"), ["US-001"]);
    assert_eq!(world.repo.show("origin/main", "a.txt").unwrap(), "clean");
    assert_eq!(world.states(), ["done"]);
}
