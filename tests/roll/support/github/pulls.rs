//! Pull requests: opening, reviewing, the rules that hold them back, and real merges.

use serde_json::{Value, json};

use super::server::Reply;
use super::{Job, OWNER, State};

#[derive(Clone, Debug, Default)]
pub struct Pull {
    pub number: usize,
    pub title: String,
    pub body: String,
    pub branch: String,
    pub base: String,
    /// The branch's tip when the pull request was last open and looked at.
    pub head: String,
    pub is_closed: bool,
    pub is_draft: bool,
    pub is_from_fork: bool,
    pub merge_commit: Option<String>,
    /// What CI showed for the head at the moment of the merge.
    pub jobs_at_merge: Vec<Job>,
    pub reviews: Vec<Review>,
    /// The conversation, as authors and texts.
    pub comments: Vec<(String, String)>,
    /// The names of its timeline's events.
    pub events: Vec<&'static str>,
}

impl Pull {
    pub fn is_queued(&self) -> bool {
        self.events.last() == Some(&"added_to_merge_queue")
    }
}

#[derive(Clone, Debug)]
pub struct Review {
    pub author: &'static str,
    pub state: &'static str,
    pub body: String,
    /// Authors, paths and texts.
    pub inline: Vec<(&'static str, &'static str, String)>,
}

impl Review {
    pub fn new(author: &'static str, state: &'static str, body: &str) -> Self {
        Self { author, state, body: body.to_owned(), inline: Vec::new() }
    }

    pub fn approves(author: &'static str) -> Self {
        Self::new(author, "APPROVED", "")
    }

    pub fn objects(author: &'static str, body: &str) -> Self {
        Self::new(author, "CHANGES_REQUESTED", body)
    }

    pub fn inline(mut self, author: &'static str, path: &'static str, text: &str) -> Self {
        self.inline.push((author, path, text.to_owned()));
        self
    }
}

/// What people do on the site.
impl State {
    pub fn pull(&mut self, number: usize) -> &mut Pull {
        let pull = &mut self.pulls[number - 1];
        if !pull.is_closed && !pull.is_from_fork {
            match self.repo.try_git(["rev-parse", "--verify", &pull.branch]) {
                Ok(tip) if tip == pull.head => {}
                Ok(tip) => {
                    self.repo.git(["update-ref", &format!("refs/pull/{number}/head"), &tip]);
                    pull.events.extend((!pull.head.is_empty()).then_some("head_ref_force_pushed"));
                    pull.head = tip;
                }
                // Deleting its branch closes a pull request.
                Err(_) => pull.is_closed = true,
            }
        }
        pull
    }

    pub fn review(&mut self, number: usize, review: Review) {
        let is_own_verdict = review.author == OWNER && review.state != "COMMENTED";
        assert!(!is_own_verdict, "its author can neither approve it nor request changes");
        self.pull(number).reviews.push(review);
    }

    pub fn comment(&mut self, number: usize, author: &str, text: &str) {
        self.pull(number).comments.push((author.to_owned(), text.to_owned()));
    }

    /// Merges whatever the rules say, and returns the base's new tip. `None` is a conflict.
    pub fn merge(&mut self, number: usize, method: &str, message: &str) -> Option<String> {
        let Pull { head, base, .. } = self.pull(number).clone();
        let (repo, tip) = (&self.repo, self.repo.tip(&base));
        let tree = self.merged_tree(&base, &head)?;
        let commit = match method {
            "squash" => repo.git(["commit-tree", &tree, "-p", &tip, "-m", message]),
            "merge" => repo.git(["commit-tree", &tree, "-p", &tip, "-p", &head, "-m", message]),
            _ => repo.in_checkout(&head, |checkout| {
                let rebased = checkout.try_git(["rebase", "--force-rebase", &tip]);
                rebased.is_ok().then(|| checkout.tip("HEAD"))
            })?,
        };
        repo.git(["update-ref", &format!("refs/heads/{base}"), &commit, &tip]);
        let jobs = self.jobs(&head);
        let pull = &mut self.pulls[number - 1];
        (pull.is_closed, pull.merge_commit, pull.jobs_at_merge) =
            (true, Some(commit.clone()), jobs);
        Some(commit)
    }

    /// The queue lands what it holds, with a message of its own.
    pub fn run_queue(&mut self) {
        for number in 1..=self.pulls.len() {
            if self.pull(number).is_queued() {
                let message = format!("{} (#{number})", self.pull(number).title);
                self.merge(number, "squash", &message);
                self.pull(number).events.push("removed_from_merge_queue");
            }
        }
    }

    pub(super) fn merged_tree(&self, base: &str, head: &str) -> Option<String> {
        self.repo.try_git(["merge-tree", "--write-tree", base, head]).ok()
    }
}

/// What the API does.
impl State {
    pub(super) fn open_pull(&mut self, request: &Value) -> Result<usize, Reply> {
        let text = |key: &str| request[key].as_str().unwrap_or("").to_owned();
        let (branch, base) = (text("head").replace(&format!("{OWNER}:"), ""), text("base"));
        let ahead = self.repo.try_git(["rev-list", &format!("{base}..{branch}")]);
        let is_twin = |pull: &Pull| !pull.is_closed && !pull.is_from_fork && pull.branch == branch;
        check_lengths(request)?;
        match ahead {
            Err(_) => return Err(invalid("The head or the base is not a branch")),
            Ok(none) if none.is_empty() => {
                return Err(invalid(&format!("No commits between {base} and {branch}")));
            }
            Ok(_) if self.pulls.iter().any(is_twin) => {
                return Err(invalid(&format!(
                    "A pull request already exists for {OWNER}:{branch}."
                )));
            }
            Ok(_) => {}
        }
        let (number, title, body) = (self.pulls.len() + 1, text("title"), text("body"));
        self.pulls.push(Pull { number, title, body, branch, base, ..Pull::default() });
        Ok(number)
    }

    pub(super) fn edit_pull(&mut self, number: usize, request: &Value) -> Result<usize, Reply> {
        check_lengths(request)?;
        let pull = self.pull(number);
        for (key, field) in [("title", &mut pull.title), ("body", &mut pull.body)] {
            if let Some(text) = request[key].as_str() {
                text.clone_into(field);
            }
        }
        pull.is_closed |= request["state"] == "closed";
        Ok(number)
    }

    pub(super) fn merge_on_request(&mut self, number: usize, request: &Value) -> Reply {
        let pull = self.pull(number).clone();
        let method = request["merge_method"].as_str().unwrap_or("merge");
        if request.get("sha").is_some_and(|sha| *sha != pull.head) {
            return Reply::error(409, "Head branch was modified. Review and try the merge again.");
        }
        if self.settings.forbidden_methods.contains(&method) {
            return Reply::error(405, "That merge method is not allowed on this repository.");
        }
        if let Some(why) = self.obstacle(&pull) {
            return Reply::error(405, &why);
        }
        if self.demands().any(|demands| demands.queue) && !self.settings.token_bypasses_rules {
            return Reply::error(405, "Changes must be made through the merge queue");
        }
        let title = request["commit_title"].as_str().unwrap_or(&pull.title);
        let body = request["commit_message"].as_str().unwrap_or("");
        match self.merge(number, method, &format!("{title}\n\n{body}")) {
            Some(sha) => Reply::new(200, json!({"sha": sha, "merged": true, "message": "Merged"})),
            None => Reply::error(405, "Pull Request is not mergeable"),
        }
    }

    /// The error is why not.
    pub(super) fn enqueue(&mut self, number: usize, head: &Value) -> Result<(), String> {
        let pull = self.pull(number).clone();
        if *head != pull.head {
            return Err("Head branch was modified".to_owned());
        }
        self.obstacle(&pull).map_or(Ok(()), Err)?;
        self.pull(number).events.push("added_to_merge_queue");
        Ok(())
    }

    fn obstacle(&self, pull: &Pull) -> Option<String> {
        if pull.is_closed || pull.is_draft {
            return Some("Pull Request is not mergeable".to_owned());
        }
        let approves =
            |review: &&Review| review.state == "APPROVED" && self.can_write(review.author);
        let (approvals, jobs) =
            (pull.reviews.iter().filter(approves).count(), self.jobs(&pull.head));
        let is_green =
            |name| jobs.iter().any(|it| it.name == name && it.conclusion == Some("success"));
        self.demands().filter(|_| !self.settings.token_bypasses_rules).find_map(|demands| {
            let needed = demands.approvals;
            if approvals < needed {
                return Some(format!("At least {needed} approving review is required."));
            }
            let missing = demands.checks.iter().find(|&&name| !is_green(name))?;
            Some(format!("Required status check \"{missing}\" is expected."))
        })
    }
}

fn check_lengths(request: &Value) -> Result<(), Reply> {
    for (key, most) in [("title", 256), ("body", 65_536)] {
        if request[key].as_str().is_some_and(|text| text.chars().count() > most) {
            return Err(invalid(&format!("{key} is too long (maximum is {most} characters)")));
        }
    }
    Ok(())
}

fn invalid(why: &str) -> Reply {
    let mut reply = Reply::error(422, "Validation Failed");
    reply.body["errors"] = json!([{"resource": "PullRequest", "code": "custom", "message": why}]);
    reply
}
