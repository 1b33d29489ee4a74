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

#[test]
#[ignore = "needs gitea, bash and curl on PATH"]
fn one_comment_revises_a_card_and_another_approves_it_while_one_run_stays() {
    let (world, gitea) = (World::with_card("US-001"), Gitea::start());
    gitea.adopt(&world.repo);
    gitea.invite("reader", "read");
    world.set_env("GITEA_TOKEN", &gitea.token);
    let keys = json!({"poll": "200ms", "merge": "manual", "ci": "none"});
    world.configure(json!({"forge": "gitea", "gitea": keys}));
    world.builder("US-001").plays([build("echo red > a.txt"), build("echo blue > a.txt")]);
    let comment = |user, body: &str| {
        let path = format!("/repos/{}/issues/1/comments", gitea.repo);
        gitea.call_as(user, "POST", &path, json!({"body": body}));
    };

    let run = world.start(["loop", "go", "--foreground", "--stay"]);
    let first = next_head(&gitea, "");
    comment(Some("reader"), "/roll drop");
    comment(None, "/roll Make it blue");
    next_head(&gitea, &first);
    until("the new work to wait for a person", || world.states() == ["waiting"]);
    comment(None, "/roll approve");
    until("the merge", || world.cycles("outcome") == ["merged"]);
    world.roll(["loop", "stop"]).ok();
    run.finish().ok();

    let prompts = world.builder("US-001").prompts();
    assert_eq!((prompts.len(), prompts[1].contains("Make it blue")), (2, true));
    assert_eq!(world.repo.show("origin/main", "a.txt").unwrap(), "blue");
    let comments = gitea.call("GET", "/issues/1/comments", Value::Null).to_string();
    for (reply, count) in [("back to its builder", 1), ("Approved as it stands", 1), ("Dropped", 0)]
    {
        assert_eq!(comments.matches(reply).count(), count, "{reply}: {comments}");
    }
}
