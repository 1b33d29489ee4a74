use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::gitea::Gitea;
use super::repo::Repo;
use super::{BRANCH, message};
use crate::forge::ci::{Ci, Expected, Ignored};
use crate::forge::host::{self, Endpoint, HostResult, Merge, MergeMethod, PullState};
use crate::ids::Oid;

/// Gitea does much of its work in the background.
#[track_caller]
fn once<T: std::fmt::Debug>(ask: impl Fn() -> HostResult<T>, is_ready: impl Fn(&T) -> bool) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        match ask() {
            Ok(answer) if is_ready(&answer) => return answer,
            answer => assert!(Instant::now() < deadline, "{answer:?}"),
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

#[test]
#[ignore = "needs gitea, bash and curl on PATH"]
fn a_real_gitea_answers_every_call_as_the_client_expects() {
    let (gitea, scratch) = (Gitea::start(), tempfile::tempdir().unwrap());
    let project = Repo::init(scratch.path(), "main");
    project.commit("Start", &[("a.txt", "one\n")]);
    gitea.adopt(&project);
    let (api_url, repo) = (format!("{}/api/v1", gitea.url), gitea.repo.clone());
    let host = (host::gitea::PROVIDER.open)(Endpoint { api_url, repo, token: gitea.token.clone() })
        .unwrap();
    let propose = |branch: &str, file: &str| {
        project.git(["pull", "-q", "origin", "main", "--rebase"]);
        let head: Oid =
            project.commit("Change\n\nRoll-Card: US-001", &[(file, "x\n")]).parse().unwrap();
        project.git(["push", "-q", "--force", "origin", &format!("HEAD:refs/heads/{branch}")]);
        once(|| host.propose(branch, "main", &message("Change")), |pull| pull.head == head)
    };
    let merge = |number, head: &Oid, method| {
        let is_settled = |merge: &Merge| !matches!(merge, Merge::NotNow(_));
        once(|| host.merge(number, head, method, &message("Change")), is_settled)
    };

    once(|| host.check_access(Some(MergeMethod::Squash)), |()| true);
    assert_eq!(host.find_pull(BRANCH, "main").unwrap(), None);
    let pull = propose(BRANCH, "b.txt");
    assert_eq!(host.propose(BRANCH, "main", &message(&"é".repeat(300))).unwrap(), pull);
    assert_eq!(host.find_pull(BRANCH, "main").unwrap().as_ref(), Some(&pull));

    let (head, sha) = (&pull.head, pull.head.as_str());
    let ci = || {
        let required = host.fetch_required_checks("main").unwrap();
        let required: Vec<_> = required.into_iter().map(Expected::Check).collect();
        Ci::of(&host.fetch_checks(head).unwrap(), &required, Ignored::default())
    };
    assert_eq!(ci(), Ci::Absent);
    let rule = json!({
        "rule_name": "main", "required_approvals": 1,
        "enable_status_check": true, "status_check_contexts": ["audit*"],
    });
    gitea.call("POST", "/branch_protections", rule);
    gitea.report(sha, "lint", "failure", "stray semicolon");
    (0..55).for_each(|n| gitea.report(sha, &format!("matrix {n}"), "success", ""));
    let Ci::Failed(red) = ci() else { panic!("it is not red") };
    assert_eq!(host.fetch_log(head, &red[0]).unwrap(), "stray semicolon");
    gitea.report(sha, "lint", "success", "");
    assert_eq!(ci(), Ci::Missing(vec!["audit*".to_owned()]));
    gitea.report(sha, "audit / deps", "success", "");
    assert_eq!(ci(), Ci::Passed);
    assert!(
        matches!(merge(1, head, MergeMethod::Squash), Merge::NeedsPerson(why) if why.contains("approv"))
    );

    let act = |user, path: &str, body| {
        gitea.call_as(Some(user), "POST", &format!("/repos/{}{path}", gitea.repo), body)
    };
    for (user, permission) in [("writer", "write"), ("reader", "read")] {
        gitea.invite(user, permission);
        let inline = json!([{"path": "b.txt", "new_position": 1, "body": "Here"}]);
        act(
            user,
            "/pulls/1/reviews",
            json!({"event": "REQUEST_CHANGES", "body": "No", "comments": inline}),
        );
    }
    let requests = host.fetch_change_requests(1).unwrap();
    let requests: Vec<_> = requests.iter().map(|it| (&*it.author, &*it.text)).collect();
    assert_eq!(requests, [("writer", "No\n\nb.txt:1: Here")]);
    (0..2).for_each(|_| host.comment(1, "answer-1", "Done").unwrap());
    assert_eq!(gitea.call("GET", "/issues/1/comments", Value::Null).as_array().unwrap().len(), 1);
    act("writer", "/pulls/1/reviews", json!({"event": "APPROVED"}));
    assert_eq!(host.fetch_change_requests(1).unwrap(), []);

    let stale = project.tip("HEAD^").parse().unwrap();
    let refused = host.merge(1, &stale, MergeMethod::Squash, &message("Change")).unwrap();
    assert!(matches!(refused, Merge::NotNow(_)));
    gitea.call("DELETE", "/branch_protections/main", Value::Null);
    // A moment after a branch is deleted, Gitea closes whatever pull request has that name by
    // then. So no name is used again.
    for (method, branch) in [
        (MergeMethod::Squash, BRANCH),
        (MergeMethod::Merge, "roll/US-002"),
        (MergeMethod::Rebase, "roll/US-003"),
    ] {
        let pull = propose(branch, method.key());
        let merged = merge(pull.number, &pull.head, method);
        project.git(["push", "-q", "origin", "--delete", branch]);
        project.git(["fetch", "-q", "origin"]);
        project.git(["reset", "-q", "--hard", "origin/main"]);
        let tip: Oid = project.tip("HEAD").parse().unwrap();
        assert_eq!(merged, Merge::Done(tip.clone()));
        assert_eq!(host.find_last_merged("main").unwrap().unwrap().head, pull.head);
        assert_eq!(host.find_pull(branch, "main").unwrap().unwrap().state, PullState::Merged(tip));
    }
    assert_eq!(project.merged("HEAD"), ["US-001"; 3]);

    for user in ["writer", "reader"] {
        act(user, "/issues", json!({"title": user}));
    }
    let issues = host.fetch_issues().unwrap();
    let issues: Vec<_> = issues.iter().map(|it| (&*it.title, it.author_can_write)).collect();
    assert_eq!(issues, [("writer", true), ("reader", false)]);
}
