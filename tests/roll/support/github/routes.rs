//! Which request gets which answer.

use serde_json::{Value, json};

use super::server::{Exchange, Reply};
use super::{OWNER, REPO, State, shapes};

impl State {
    pub(super) fn route(&mut self, request: &Exchange) -> Reply {
        let parts = request.parts();
        let parts: Vec<&str> = parts.iter().map(String::as_str).collect();
        let query = |key: &str| request.query.get(key).map(String::as_str);
        let ok = |body: Value| Reply::new(200, body);
        if request.is("POST /graphql") {
            return self.graphql(&request.body);
        }
        if !format!("{}/", request.path).starts_with(&format!("/repos/{REPO}/")) {
            return not_found();
        }
        let is_about_ci = matches!(parts[..], ["actions" | "commits", ..]);
        if request.method != "GET" && self.settings.token_is_read_only
            || is_about_ci && self.settings.token_cannot_read_ci
        {
            return Reply::error(403, "Resource not accessible by personal access token");
        }
        match (request.method.as_str(), &parts[..]) {
            ("GET", []) => ok(self.repository()),
            ("GET", ["pulls"]) => ok(self.list_pulls(query("state"), query("head"), query("base"))),
            ("POST", ["pulls"]) => match self.open_pull(&request.body) {
                Ok(number) => Reply::new(201, self.show_pull(number)),
                Err(reply) => reply,
            },
            (_, [kind @ ("pulls" | "issues"), number, below @ ..]) => match number.parse() {
                Ok(number) if (1..=self.pulls.len()).contains(&number) => {
                    self.route_pull(request, number, kind, below)
                }
                _ => not_found(),
            },
            ("GET", ["issues"]) => {
                let listed = self.issues.iter().filter(|it| has_state(query("state"), it.closed));
                let show =
                    |it: &super::Issue| shapes::issue(&self.url, it, self.association(it.author));
                ok(listed.map(show).collect())
            }
            ("GET", ["actions", "runs"]) => {
                self.workflow_runs(query("head_sha").unwrap(), query("page").is_none())
            }
            ("GET", ["actions", "runs", run, "jobs"]) => self.workflow_jobs(run.parse().unwrap()),
            ("GET", ["actions", "jobs", _, "logs"]) if self.settings.is_out_of_minutes => {
                not_found()
            }
            ("GET", ["check-runs", _, "annotations"]) => self.annotations(),
            ("GET", ["actions", "jobs", job, "logs"]) => {
                Reply::new(302, ()).header("Location", format!("{}/logs/{job}", self.storage_url))
            }
            ("GET", ["commits", sha, "check-runs"]) => self.check_runs(sha),
            ("GET", ["commits", sha, "status"]) => self.combined_status(sha),
            ("GET", ["branches", .., "protection"]) => match &self.settings.protection {
                Some(demands) if self.settings.token_bypasses_rules => {
                    ok(shapes::protection(demands))
                }
                _ => not_found(),
            },
            ("GET", ["branches", name @ ..]) => {
                let (name, protection) = (name.join("/"), self.settings.protection.as_ref());
                ok(shapes::branch(&self.url, &name, &self.repo.tip(&name), protection))
            }
            ("GET", ["rules", "branches", "roll", ..]) => {
                let rule = json!({"type": "creation", "ruleset_id": 1});
                ok(self.settings.restricts_branches.then_some(rule).into_iter().collect())
            }
            ("GET", ["rulesets", "1"]) => ok(shapes::ruleset(self.settings.token_bypasses_rules)),
            ("GET", ["rules", "branches", ..]) => {
                ok(self.settings.ruleset.iter().flat_map(shapes::rules).collect())
            }
            ("GET", ["collaborators", login, "permission"]) => {
                let permission = self.settings.access.get(login).unwrap_or(&"read");
                ok(json!({"permission": permission, "role_name": permission, "user": null}))
            }
            _ => not_found(),
        }
    }

    fn route_pull(
        &mut self,
        request: &Exchange,
        number: usize,
        kind: &str,
        below: &[&str],
    ) -> Reply {
        let (pull, url) = (self.pull(number).clone(), self.url.clone());
        let ok = |body: Value| Reply::new(200, body);
        let reviews = pull.reviews.iter().zip(number * 100..);
        match (request.method.as_str(), kind, below) {
            ("GET", "pulls", []) => ok(self.show_pull(number)),
            ("PATCH", "pulls", []) => match self.edit_pull(number, &request.body) {
                Ok(number) => ok(self.show_pull(number)),
                Err(reply) => reply,
            },
            ("PUT", "pulls", ["merge"]) => self.merge_on_request(number, &request.body),
            ("PUT", "pulls", ["merge-async"]) if !self.settings.is_enterprise_server => {
                let head = &request.body["sha"];
                if pull.is_queued() {
                    return ok(json!({"status": "enqueued", "details": {"message": "Queued"}}));
                }
                // The outcome travels in the request's id, so that nothing has to be kept.
                let outcome = self.enqueue(number, head).err().unwrap_or("enqueued".to_owned());
                let details = json!({
                    "message": "Pending", "uuid": outcome, "expected_head_sha": head,
                    "merge_method": "default", "merge_action": "merge_queue",
                });
                Reply::new(202, json!({"status": "pending", "details": details}))
            }
            ("GET", "pulls", ["merge-async", outcome]) => {
                let status = if *outcome == "enqueued" { "enqueued" } else { "failed" };
                ok(json!({"status": status, "details": {"message": outcome}}))
            }
            ("GET", "pulls", ["reviews"]) => ok(reviews
                .map(|(it, id)| shapes::review(&url, id, it, self.association(it.author)))
                .collect()),
            ("GET", "pulls", ["comments"]) => ok(reviews
                .flat_map(|(review, id)| review.inline.iter().map(move |inline| (id, inline)))
                .zip(number * 1000..)
                .map(|((review, inline), id)| {
                    shapes::inline_comment(&url, (review, id), inline, &pull.head)
                })
                .collect()),
            ("GET", "issues", ["comments"]) => {
                let comments = pull.comments.iter().zip(number * 100..);
                ok(comments
                    .map(|(it, id)| shapes::comment(&url, id, it, self.association(&it.0)))
                    .collect())
            }
            ("POST", "issues", ["comments"]) => {
                let comment = (OWNER.to_owned(), request.body["body"].as_str().unwrap().to_owned());
                self.pull(number).comments.push(comment.clone());
                Reply::new(
                    201,
                    shapes::comment(&url, number * 100 + pull.comments.len(), &comment, "OWNER"),
                )
            }
            ("GET", "issues", ["timeline"]) => {
                ok(pull.events.iter().map(|event| shapes::event(&url, event)).collect())
            }
            _ => not_found(),
        }
    }

    fn graphql(&mut self, request: &Value) -> Reply {
        assert!(request["query"].as_str().unwrap().contains("enqueuePullRequest"));
        let variables = &request["variables"];
        let number = variables["id"].as_str().unwrap().trim_start_matches("PR_").parse().unwrap();
        let answer = match self.enqueue(number, &variables["head"]) {
            Ok(()) => json!({"data": {"enqueuePullRequest": {"clientMutationId": null}}}),
            Err(why) => json!({"data": {"enqueuePullRequest": null}, "errors": [{"message": why}]}),
        };
        Reply::new(200, answer)
    }

    fn repository(&self) -> Value {
        let allows = |method| !self.settings.forbidden_methods.contains(&method);
        let mut repository = shapes::repository(&self.url);
        shapes::extend(
            &mut repository,
            json!({
                "default_branch": self.base,
                "allow_squash_merge": allows("squash"),
                "allow_merge_commit": allows("merge"),
                "allow_rebase_merge": allows("rebase"),
                "permissions": {"admin": false, "pull": true, "push": !self.settings.token_is_read_only},
            }),
        );
        repository
    }

    fn list_pulls(&mut self, state: Option<&str>, head: Option<&str>, base: Option<&str>) -> Value {
        // A head with no owner filters nothing.
        let branch = head.and_then(|head| Some(head.split_once(':')?.1));
        let mut listed = Vec::new();
        for number in (1..=self.pulls.len()).rev() {
            let pull = self.pull(number).clone();
            if has_state(state, pull.is_closed)
                && branch.is_none_or(|branch| branch == pull.branch)
                && base.is_none_or(|base| base == pull.base)
            {
                listed.push(shapes::listed_pull(&self.url, &pull, &self.repo.tip(&pull.base)));
            }
        }
        listed.into()
    }

    fn show_pull(&mut self, number: usize) -> Value {
        let pull = self.pull(number).clone();
        let is_clean = self.merged_tree(&pull.base, &pull.head).is_some();
        shapes::pull(&self.url, &pull, &self.repo.tip(&pull.base), is_clean)
    }

    fn association(&self, login: &str) -> &'static str {
        match (login, self.settings.access.contains_key(login)) {
            (OWNER, _) => "OWNER",
            (_, true) => "MEMBER",
            (_, false) => "NONE",
        }
    }
}

fn has_state(wanted: Option<&str>, is_closed: bool) -> bool {
    wanted == Some("all") || (wanted == Some("closed")) == is_closed
}

fn not_found() -> Reply {
    Reply::error(404, "Not Found")
}
