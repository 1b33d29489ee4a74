use tempfile::TempDir;

use super::github::{self, Demands, Fault, GitHub, Job, Review, Source};
use super::repo::Repo;
use super::{BRANCH, message};
use crate::forge::ci::{Ci, Ignored};
use crate::forge::host::{self, Endpoint, Host, HostError, Merge, MergeMethod, PullState};
use crate::ids::Oid;

struct Scene {
    host: Box<dyn Host>,
    hub: GitHub,
    head: Oid,
    _scratch: TempDir,
}

impl Scene {
    /// A pushed branch with green CI.
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let project = Repo::init(&scratch.path().join("project"), "main");
        project.commit("Start", &[("a.txt", "one\n")]);
        let hub = GitHub::start(project.publish(&scratch.path().join("origin.git")));
        hub.ci(|_| vec![Job::passed("test")]);
        let head = hub.repo.push(BRANCH, "Change", &[("a.txt", "two\n")]).parse().unwrap();
        let (api_url, repo, token) = (hub.url.clone(), github::REPO.into(), github::TOKEN.into());
        let host = (host::github::PROVIDER.open)(Endpoint { api_url, repo, token }).unwrap();
        Self { host, hub, head, _scratch: scratch }
    }

    fn with_pull() -> Self {
        let scene = Self::new();
        scene.host.propose(BRANCH, "main", &message("Change")).unwrap();
        scene
    }

    fn ci_of(&self, jobs: Vec<Job>) -> Ci {
        self.hub.ci(move |_| jobs.clone());
        Ci::of(&self.host.fetch_checks(&self.head).unwrap(), &[], Ignored::default())
    }

    fn logs_of(&self, jobs: Vec<Job>) -> Vec<String> {
        let Ci::Failed(red) = self.ci_of(jobs) else { panic!("it is not red") };
        red.iter().map(|check| self.host.fetch_log(&self.head, check).unwrap()).collect()
    }

    fn merge(&self) -> Merge {
        self.host.merge(1, &self.head, MergeMethod::Squash, &message("Change")).unwrap()
    }
}

fn running(names: &[&str]) -> Ci {
    Ci::Running(names.iter().map(|&name| name.to_owned()).collect())
}

#[test]
fn a_failure_on_the_last_page_of_any_source_is_found() {
    let scene = Scene::new();
    for source in [Source::Actions, Source::App, Source::Status] {
        let mut jobs = vec![Job::passed("matrix").from(source); 200];
        assert_eq!(scene.ci_of(jobs.clone()), Ci::Passed);
        jobs.push(Job::failed("last", "expected 2").from(source));
        assert!(scene.logs_of(jobs)[0].contains("expected 2"), "{source:?}");
    }
}

#[test]
fn silence_and_unfinished_workflows_are_not_green() {
    let scene = Scene::new();
    assert_eq!(scene.ci_of(Vec::new()), Ci::Absent);
    let later = Job::running("deploy").from(Source::NotStarted);
    assert_eq!(scene.ci_of(vec![Job::passed("test"), later]), running(&["CI"]));
}

#[test]
fn a_failed_job_counts_only_once_its_run_has_failed_too() {
    for is_fine_grained in [false, true] {
        let scene = Scene::new();
        scene.hub.set(|settings| settings.token_is_fine_grained = is_fine_grained);
        let nightly = Job::failed("nightly", "").allowed_to_fail();
        let unfinished = scene.ci_of(vec![nightly.clone(), Job::running("stable")]);
        assert_eq!(unfinished, running(&["nightly", "stable"]));
        assert_eq!(scene.ci_of(vec![nightly, Job::passed("stable")]), Ci::Passed);
    }
}

#[test]
fn a_cancelled_run_is_red_unless_its_twin_took_its_place() {
    let scene = Scene::new();
    let beside = |other| scene.ci_of(vec![Job::ended("test", "cancelled").of("CI", "push"), other]);
    assert_eq!(beside(Job::running("test")), running(&["test"]));
    assert_eq!(beside(Job::passed("test")), Ci::Passed);
    for other in [
        Job::passed("test").of("Other", "pull_request"),
        Job::ended("test", "skipped"),
        Job::ended("test", "cancelled"),
    ] {
        assert!(matches!(beside(other), Ci::Failed(_)));
    }
}

#[test]
fn required_checks_come_from_protection_and_rulesets_together() {
    let scene = Scene::new();
    let demand = |checks| Some(Demands { checks, ..Demands::default() });
    scene
        .hub
        .set(|it| (it.protection, it.ruleset) = (demand(vec!["test", "a"]), demand(vec!["b"])));
    assert_eq!(scene.host.fetch_required_checks("main").unwrap(), ["a", "b", "test"]);
    scene.hub.fail("GET /rules/branches/main", Fault::Refuse(403));
    assert_eq!(scene.host.fetch_required_checks("main").unwrap(), ["a", "test"]);
}

#[test]
fn a_fine_grained_token_reads_ci_from_the_workflows_jobs() {
    let scene = Scene::new();
    scene.hub.set(|settings| settings.token_is_fine_grained = true);
    assert_eq!(scene.ci_of(vec![Job::passed("test")]), Ci::Passed);
    assert!(scene.logs_of(vec![Job::failed("test", "expected 2")])[0].contains("expected 2"));

    scene.hub.fail("GET /actions/runs", Fault::Refuse(403));
    assert!(matches!(scene.host.fetch_checks(&scene.head), Err(HostError::Refused(_))));
}

#[test]
fn a_long_log_is_cut_and_the_token_does_not_follow_it_to_another_host() {
    let scene = Scene::new();
    let log = "noise\n".repeat(100_000) + "expected 2";
    let jobs = vec![Job::ended("sibling", "cancelled"), Job::failed("test", &log)];

    let log = scene.logs_of(jobs).remove(0);

    assert!(log.ends_with("expected 2\n##[error]Process completed with exit code 1."));
    assert!(log.len() < 20_000);
    let downloads = scene.hub.received("GET /logs/*");
    assert_eq!(downloads.len(), 2);
    assert!(downloads.iter().all(|download| !download.headers.contains_key("authorization")));
}

#[test]
fn an_expired_log_does_not_hide_the_failure() {
    let scene = Scene::new();
    scene.hub.fail("GET /actions/jobs/*/logs", Fault::Refuse(410));
    assert!(scene.logs_of(vec![Job::failed("test", "gone")])[0].contains("could not be read"));
}

#[test]
fn polling_what_has_not_changed_costs_no_quota() {
    let scene = Scene::new();
    assert_eq!(scene.ci_of(vec![Job::passed("test")]), Ci::Passed);
    scene.hub.state().exchanges.clear();
    assert_eq!(scene.ci_of(vec![Job::passed("test")]), Ci::Passed);
    let statuses: Vec<u16> = scene.hub.state().exchanges.iter().map(|it| it.status).collect();
    assert_eq!(statuses, [304; 3]);
}

#[test]
fn a_rate_limit_holds_back_every_thread() {
    let scene = Scene::new();
    scene.hub.fail("GET", Fault::Limit(600));
    assert!(matches!(scene.host.check_access(None), Err(HostError::Limited { .. })));

    let other = std::thread::scope(|scope| scope.spawn(|| scene.host.fetch_issues()).join());

    assert!(matches!(other.unwrap(), Err(HostError::Limited { wait }) if wait.as_secs() > 400));
    assert_eq!(scene.hub.state().exchanges.len(), 1);
}

#[test]
fn writes_whose_answers_are_lost_happen_once() {
    let scene = Scene::new();
    let writes = ["POST /pulls", "POST /issues/1/comments", "PUT /pulls/1/merge"];
    writes.iter().for_each(|write| scene.hub.fail(write, Fault::Lose(502)));

    for _ in 0..2 {
        assert_eq!(scene.host.propose(BRANCH, "main", &message("Change")).unwrap().number, 1);
        scene.host.comment(1, "answer-->1", "Done").unwrap();
    }
    let merges = [scene.merge(), scene.merge()];

    let tip: Oid = scene.hub.repo.tip("main").parse().unwrap();
    assert_eq!(merges, [Merge::Done(tip.clone()), Merge::Done(tip.clone())]);
    assert_eq!(writes.map(|write| scene.hub.received(write).len()), [1, 1, 1]);
    assert!(scene.hub.received("PATCH /pulls/1").is_empty());
    assert_eq!(
        scene.host.find_pull(BRANCH, "main").unwrap().unwrap().state,
        PullState::Merged(tip)
    );
}

#[test]
fn a_forks_pull_request_from_a_branch_of_the_same_name_is_not_ours() {
    let scene = Scene::with_pull();
    scene.hub.state().pull(1).is_from_fork = true;
    assert_eq!(scene.host.find_pull(BRANCH, "main").unwrap(), None);
}

#[test]
fn words_that_are_too_long_are_cut_and_a_refusal_gives_its_reason() {
    let scene = Scene::with_pull();
    let mut long = message(&"é".repeat(300));
    long.body.insert_str(0, &"🚀\n".repeat(70_000));

    scene.host.propose(BRANCH, "main", &long).unwrap();

    assert!(scene.hub.pulls()[0].body.ends_with("🚀\nWhy\n\nRoll-Card: US-001"));
    let refusal = scene.host.propose("main", "main", &long).unwrap_err();
    assert!(matches!(refusal, HostError::Refused(why) if why.contains("No commits between")));
}

#[test]
fn only_the_standing_objections_of_writers_count() {
    let scene = Scene::with_pull();
    let people =
        [("firm", "write"), ("won-over", "write"), ("overruled", "admin"), ("member", "read")];
    scene.hub.set(|settings| settings.access.extend(people));
    for review in [
        Review::objects("firm", "No")
            .inline("firm", "a.txt", "Here")
            .inline("stranger", "a.txt", "Hi"),
        Review::new("firm", "COMMENTED", "Still thinking").inline("firm", "a.txt", "An aside"),
        Review::objects("won-over", "No"),
        Review::approves("won-over"),
        Review::new("overruled", "DISMISSED", "No"),
        Review::objects("member", "No"),
        Review::objects("stranger", "No"),
    ] {
        scene.hub.state().review(1, review);
    }

    let requests = scene.host.fetch_change_requests(1).unwrap();

    let requests: Vec<_> = requests.iter().map(|it| (&*it.author, &*it.text)).collect();
    assert_eq!(requests, [("firm", "No\n\na.txt:1: Here")]);
}

#[test]
fn a_head_that_moves_at_the_last_moment_is_not_merged() {
    let scene = Scene::with_pull();
    scene.hub.before("PUT /pulls/1/merge", |hub| drop(hub.repo.push(BRANCH, "Late", &[])));
    assert!(matches!(scene.merge(), Merge::NotNow(_)));
    assert_eq!(scene.host.fetch_pull(1).unwrap().state, PullState::Open);
}

#[test]
fn required_approvals_hold_back_even_a_token_that_could_bypass_them() {
    let one = || Some(Demands { approvals: 1, ..Demands::default() });
    for (protection, ruleset, bypasses) in
        [(one(), None, false), (one(), None, true), (None, one(), true)]
    {
        let scene = Scene::with_pull();
        scene.hub.set(|it| (it.protection, it.ruleset) = (protection, ruleset));
        scene.hub.set(|it| it.token_bypasses_rules = bypasses);
        scene.hub.state().review(1, Review::approves("stranger"));
        assert!(matches!(scene.merge(), Merge::NeedsPerson(why) if why.contains("approv")));
        scene.hub.set(|it| it.access.extend([("writer", "write")]));
        scene.hub.state().review(1, Review::approves("writer"));
        assert!(matches!(scene.merge(), Merge::Done(_)));
    }
}

#[test]
fn a_head_joins_the_queue_once_however_the_queue_was_set_up() {
    let queue = || Some(Demands { queue: true, ..Demands::default() });
    for (protection, ruleset, is_server) in
        [(None, queue(), false), (queue(), None, false), (None, queue(), true)]
    {
        let scene = Scene::with_pull();
        scene.hub.set(|it| (it.protection, it.ruleset) = (protection, ruleset));
        scene.hub.set(|it| it.is_enterprise_server = is_server);
        assert_eq!([scene.merge(), scene.merge()], [Merge::Queued, Merge::Queued]);
        assert_eq!(scene.hub.pulls()[0].events, ["added_to_merge_queue"]);
        scene.hub.state().run_queue();
        assert_eq!(scene.merge(), Merge::Done(scene.hub.repo.tip("main").parse().unwrap()));
    }
}

#[test]
fn a_head_that_the_queue_threw_out_stays_out_but_a_new_one_joins() {
    let mut scene = Scene::with_pull();
    scene.hub.set(|it| it.ruleset = Some(Demands { queue: true, ..Demands::default() }));
    assert_eq!(scene.merge(), Merge::Queued);
    scene.hub.state().pull(1).events.push("removed_from_merge_queue");
    assert!(matches!(scene.merge(), Merge::NeedsPerson(_)));
    scene.head = scene.hub.repo.push(BRANCH, "Repair", &[]).parse().unwrap();
    assert_eq!(scene.merge(), Merge::Queued);
}

#[test]
fn every_page_of_issues_is_read_without_the_pull_requests() {
    let scene = Scene::new();
    scene.hub.set(|settings| settings.access.extend([("writer", "write"), ("member", "read")]));
    let issue = |number: usize| github::Issue {
        number,
        author: [github::OWNER, "writer", "member", "stranger"][(number - 1) % 4],
        labels: vec!["bug"],
        closed: number == 2,
        is_pull: number.is_multiple_of(10),
        ..github::Issue::default()
    };
    scene.hub.state().issues = (1..=130).map(issue).collect();

    let issues = scene.host.fetch_issues().unwrap();

    assert_eq!((issues.len(), &*issues[0].labels[0]), (117, "bug"));
    let first: Vec<_> = issues[..4].iter().map(|it| (it.open, it.author_can_write)).collect();
    assert_eq!(first, [(true, true), (false, true), (true, false), (true, false)]);
    assert_eq!(scene.hub.received("GET /collaborators/*/permission").len(), 2);
}
