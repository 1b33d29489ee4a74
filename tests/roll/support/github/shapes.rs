//! GitHub's objects, with every field that its OpenAPI description requires.

use serde_json::{Value, json};

use super::{Demands, Issue, Job, OWNER, Pull, REPO, Review, Source};

const TIME: &str = "2026-01-01T00:00:00Z";

pub fn extend(object: &mut Value, fields: Value) {
    let Value::Object(fields) = fields else { panic!("not an object: {fields}") };
    object.as_object_mut().unwrap().extend(fields);
}

/// Adds the `required` fields that no scenario cares about. Each gets a value that suits its name,
/// or else the one that its mark asks for: `?` null, `#` zero, `!` false, `*` an empty list.
fn padded(url: &str, mut object: Value, required: &str) -> Value {
    for field in required.split_whitespace() {
        let name = field.trim_end_matches(['?', '#', '!', '*']);
        let value = match &field[name.len()..] {
            "?" => Value::Null,
            "#" => json!(0),
            "!" => json!(false),
            "*" => json!([]),
            _ if name.ends_with("url") => json!(url),
            _ if name.ends_with("_at") => json!(TIME),
            _ => json!(name),
        };
        object.as_object_mut().unwrap().entry(name).or_insert(value);
    }
    object
}

fn links(url: &str, names: &str) -> Value {
    names.split(' ').map(|name| (name, json!({"href": url}))).collect()
}

fn user(url: &str, login: &str) -> Value {
    let required = "id# node_id site_admin! gravatar_id? url html_url avatar_url events_url \
        followers_url following_url gists_url organizations_url received_events_url repos_url \
        starred_url subscriptions_url";
    padded(url, json!({"login": login, "type": "User"}), required)
}

pub fn repository(url: &str) -> Value {
    let required = "node_id default_branch private! fork! archived! disabled! description? homepage? \
        language? license? mirror_url? has_issues! has_projects! has_wiki! has_pages! has_downloads! \
        has_discussions! forks# forks_count# open_issues# open_issues_count# size# stargazers_count# \
        watchers# watchers_count# network_count# subscribers_count# created_at updated_at pushed_at \
        url html_url archive_url assignees_url blobs_url branches_url clone_url collaborators_url \
        comments_url commits_url compare_url contents_url contributors_url deployments_url \
        downloads_url events_url forks_url git_commits_url git_refs_url git_tags_url git_url \
        hooks_url issue_comment_url issue_events_url issues_url keys_url labels_url languages_url \
        merges_url milestones_url notifications_url pulls_url releases_url ssh_url stargazers_url \
        statuses_url subscribers_url subscription_url svn_url tags_url teams_url trees_url";
    let known = json!({"id": 1, "name": "shop", "full_name": REPO, "owner": user(url, OWNER)});
    padded(url, known, required)
}

pub fn listed_pull(url: &str, pull: &Pull, base_tip: &str) -> Value {
    let side = |branch: &str, sha: &str, is_fork: bool| {
        let mut repo = repository(url);
        repo["id"] = json!(if is_fork { 2 } else { 1 });
        let (label, user) = (format!("{OWNER}:{branch}"), user(url, OWNER));
        json!({"ref": branch, "label": label, "sha": sha, "repo": repo, "user": user})
    };
    let known = json!({
        "id": pull.number, "number": pull.number, "node_id": format!("PR_{}", pull.number),
        "html_url": format!("{url}/{REPO}/pull/{}", pull.number),
        "state": if pull.is_closed { "closed" } else { "open" }, "draft": pull.is_draft,
        "title": pull.title, "body": pull.body, "user": user(url, OWNER), "author_association": "OWNER",
        "head": side(&pull.branch, &pull.head, pull.is_from_fork),
        "base": side(&pull.base, base_tip, false),
        "closed_at": pull.is_closed.then_some(TIME),
        "merged_at": pull.merge_commit.as_ref().map(|_| TIME),
        // Until the merge, GitHub shows a trial merge here.
        "merge_commit_sha": pull.merge_commit.clone().unwrap_or("f".repeat(40)),
        "_links": links(url, "comments commits statuses html issue review_comments review_comment self"),
    });
    let required = "assignee? milestone? auto_merge? labels* locked! created_at updated_at url \
        comments_url commits_url diff_url issue_url patch_url review_comment_url review_comments_url \
        statuses_url";
    padded(url, known, required)
}

pub fn pull(url: &str, pull: &Pull, base_tip: &str, is_clean: bool) -> Value {
    let mut known = listed_pull(url, pull, base_tip);
    let state = if is_clean { "clean" } else { "dirty" };
    let merged = pull.merge_commit.is_some();
    extend(&mut known, json!({"merged": merged, "mergeable": is_clean, "mergeable_state": state}));
    let required = "additions# deletions# changed_files# comments# commits# review_comments# \
        maintainer_can_modify! merged_by?";
    padded(url, known, required)
}

pub fn review(url: &str, id: usize, review: &Review, association: &str) -> Value {
    let known = json!({
        "id": id, "user": user(url, review.author), "state": review.state, "body": review.body,
        "author_association": association, "_links": links(url, "html pull_request"),
    });
    padded(url, known, "node_id commit_id? html_url pull_request_url submitted_at")
}

pub fn inline_comment(
    url: &str,
    (review, id): (usize, usize),
    inline: &(&str, &str, String),
    sha: &str,
) -> Value {
    let (author, path, text) = inline;
    let known = json!({
        "id": id, "pull_request_review_id": review, "user": user(url, author), "path": path, "line": 1,
        "body": text, "commit_id": sha, "original_commit_id": sha, "author_association": "NONE",
        "_links": links(url, "self html pull_request"),
    });
    padded(url, known, "node_id diff_hunk created_at updated_at url html_url pull_request_url")
}

pub fn comment(
    url: &str,
    id: usize,
    (author, text): &(String, String),
    association: &str,
) -> Value {
    let known = json!({"id": id, "user": user(url, author), "body": text, "author_association": association});
    padded(url, known, "node_id created_at updated_at url html_url issue_url")
}

pub fn event(url: &str, name: &str) -> Value {
    let known = json!({"event": name, "actor": user(url, OWNER)});
    padded(
        url,
        known,
        "id# node_id url commit_id? commit_url? created_at performed_via_github_app?",
    )
}

pub fn issue(url: &str, issue: &Issue, association: &str) -> Value {
    let label = |name| padded(url, json!({"name": name}), "id# node_id url color default!");
    let mut known = json!({
        "id": issue.number, "number": issue.number, "title": issue.title, "body": issue.body,
        "state": if issue.closed { "closed" } else { "open" },
        "labels": issue.labels.iter().map(label).collect::<Value>(),
        "user": user(url, issue.author), "author_association": association,
        "html_url": format!("{url}/{REPO}/issues/{}", issue.number),
    });
    if issue.is_pull {
        known["pull_request"] = padded(url, json!({}), "url html_url diff_url patch_url");
    }
    let required = "node_id assignee? milestone? closed_at? comments# locked! created_at updated_at \
        url comments_url events_url labels_url repository_url";
    padded(url, known, required)
}

fn progress(id: usize, sha: &str, job: &Job) -> Value {
    let status = match (job.conclusion, job.is_waiting) {
        (Some(_), _) => "completed",
        (None, true) => "waiting",
        (None, false) => "in_progress",
    };
    json!({"id": id, "head_sha": sha, "name": job.name, "status": status, "conclusion": job.conclusion})
}

/// `whole` stands for all of its jobs.
pub fn workflow_run(url: &str, id: usize, sha: &str, whole: &Job) -> Value {
    let mut known = progress(id, sha, whole);
    let (repository, (workflow, event)) = (repository(url), whole.run);
    extend(
        &mut known,
        json!({
            "event": event, "check_suite_id": id,
            "path": format!(".github/workflows/{}.yml", workflow.to_lowercase()),
            "workflow_id": workflow.bytes().map(usize::from).sum::<usize>(),
            "repository": repository, "head_repository": repository,
        }),
    );
    let required = "node_id head_branch display_title run_number# head_commit? \
        pull_requests* created_at updated_at url html_url jobs_url logs_url check_suite_url \
        cancel_url rerun_url artifacts_url workflow_url";
    padded(url, known, required)
}

pub fn job(url: &str, (run, id): (usize, usize), sha: &str, job: &Job) -> Value {
    let mut known = progress(id, sha, job);
    known["run_id"] = json!(run);
    let required = "node_id workflow_name head_branch labels* runner_id? runner_name? \
        runner_group_id? runner_group_name? created_at started_at completed_at url html_url run_url \
        check_run_url";
    padded(url, known, required)
}

pub fn check_run(url: &str, (run, id): (usize, usize), sha: &str, job: &Job) -> Value {
    let is_app = job.source == Source::App;
    let slug = if is_app { "other-ci" } else { "github-actions" };
    let app = json!({"slug": slug, "owner": user(url, OWNER), "permissions": {}});
    let required =
        "id# node_id name description? events* created_at updated_at external_url html_url";
    let output = json!({"summary": is_app.then_some(&job.log)});
    let mut known = progress(id, sha, job);
    extend(
        &mut known,
        json!({
            "app": padded(url, app, required),
            "check_suite": {"id": run},
            "output": padded(url, output, "title? text? annotations_count# annotations_url"),
        }),
    );
    let required =
        "node_id external_id? pull_requests* started_at completed_at url html_url details_url";
    padded(url, known, required)
}

pub fn annotation(message: &str) -> Value {
    let known = json!({"path": ".github", "annotation_level": "failure", "message": message});
    padded(
        "",
        known,
        "start_line# end_line# start_column? end_column? title? raw_details? blob_href",
    )
}

pub fn status(url: &str, (_, id): (usize, usize), _: &str, job: &Job) -> Value {
    let state = job.conclusion.unwrap_or("pending");
    let known = json!({"id": id, "context": job.name, "state": state, "description": job.log});
    padded(url, known, "node_id created_at updated_at url target_url avatar_url?")
}

pub fn branch(url: &str, name: &str, sha: &str, demands: Option<&Demands>) -> Value {
    let tree = json!({"tree": {"sha": sha, "url": url}});
    let commit = padded(url, tree, "url message author? committer? comment_count#");
    let required = "node_id author? committer? parents* url html_url comments_url";
    let contexts: Vec<&str> = demands.iter().flat_map(|it| it.checks.clone()).collect();
    let checks: Value =
        contexts.iter().map(|name| json!({"context": name, "app_id": null})).collect();
    let level = if contexts.is_empty() { "off" } else { "non_admins" };
    json!({
        "name": name, "commit": padded(url, json!({"sha": sha, "commit": commit}), required),
        "_links": {"html": url, "self": url}, "protected": demands.is_some(), "protection_url": url,
        "protection": {
            "enabled": demands.is_some(),
            "required_status_checks": {"enforcement_level": level, "contexts": contexts, "checks": checks},
        },
    })
}

pub fn protection(demands: &Demands) -> Value {
    let reviews = json!({"required_approving_review_count": demands.approvals});
    let reviews = padded("", reviews, "dismiss_stale_reviews! require_code_owner_reviews!");
    json!({"required_pull_request_reviews": reviews})
}

pub fn rules(demands: &Demands) -> Vec<Value> {
    let checks: Value = demands.checks.iter().map(|name| json!({"context": name})).collect();
    let checks =
        json!({"required_status_checks": checks, "strict_required_status_checks_policy": false});
    let reviews = padded(
        "",
        json!({"required_approving_review_count": demands.approvals}),
        "dismiss_stale_reviews_on_push! require_code_owner_review! require_last_push_approval! \
         required_review_thread_resolution!",
    );
    let mut rules = vec![
        json!({"type": "required_status_checks", "parameters": checks}),
        json!({"type": "pull_request", "parameters": reviews}),
    ];
    rules.extend(demands.queue.then(|| json!({"type": "merge_queue"})));
    rules
}

/// The ruleset that keeps the token from creating Roll's branches, unless it bypasses rules.
pub fn ruleset(is_bypassed: bool) -> Value {
    let bypass = if is_bypassed { "always" } else { "never" };
    json!({
        "id": 1, "name": "Names", "source": REPO, "enforcement": "active",
        "current_user_can_bypass": bypass,
    })
}
