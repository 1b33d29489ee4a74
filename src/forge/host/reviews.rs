//! Whose word counts on a host, and what their reviews of a pull request say.

use std::collections::HashMap;

use serde::Deserialize;

use super::api::{Api, escape};
use super::shared::User;
use super::{ChangeRequest, HostResult};
use crate::text;

const REVIEW_BYTES: usize = 32 * 1024;

/// Asks who has write access, once for each person. It lives for one call, as access can change.
pub struct Writers<'a> {
    api: &'a Api,
    known: HashMap<String, Option<bool>>,
}

impl<'a> Writers<'a> {
    pub fn new(api: &'a Api) -> Self {
        Self { api, known: HashMap::new() }
    }

    /// `None` when the token may not ask.
    pub fn include(&mut self, login: &str) -> HostResult<Option<bool>> {
        #[derive(Deserialize)]
        struct Access {
            permission: String,
        }
        if let Some(&known) = self.known.get(login) {
            return Ok(known);
        }
        let path = format!("/collaborators/{}/permission", escape(login));
        let can_write = self.api.get_if_visible(&path)?.map(|Access { permission }| {
            matches!(permission.as_str(), "write" | "maintain" | "admin" | "owner")
        });
        self.known.insert(login.to_owned(), can_write);
        Ok(can_write)
    }
}

/// GitHub's word for an author who belongs to the repository, with or without write access.
pub fn is_insider(association: Option<&str>) -> bool {
    matches!(association, Some("OWNER" | "MEMBER" | "COLLABORATOR"))
}

#[derive(Deserialize)]
pub struct PullReview {
    pub id: u64,
    user: Option<User>,
    state: String,
    pub body: Option<String>,
    pub author_association: Option<String>,
    pub submitted_at: Option<String>,
    /// On Gitea, how many comments on lines it has.
    #[serde(default)]
    pub comments_count: u64,
    /// On Gitea, whether the review counts toward the branch's rules.
    #[serde(default)]
    official: bool,
    #[serde(default)]
    dismissed: bool,
}

#[derive(Deserialize)]
pub struct InlineComment {
    pub id: Option<u64>,
    user: Option<User>,
    pull_request_review_id: Option<u64>,
    path: Option<String>,
    pub line: Option<u64>,
    original_line: Option<u64>,
    /// Gitea's name for the line. On GitHub it counts the diff's lines instead.
    pub position: Option<u64>,
    pub body: Option<String>,
}

/// The verdicts that stand, from people with write access.
#[derive(Default)]
pub struct Verdicts {
    pub approvals: usize,
    pub objections: Vec<PullReview>,
}

pub fn fetch_verdicts(api: &Api, number: u64) -> HostResult<Verdicts> {
    let mut standing: Vec<PullReview> = Vec::new();
    for review in api.list::<PullReview>(&format!("/pulls/{number}/reviews"), None)? {
        // A mere comment leaves its author's verdict as it was, and objections add up.
        if review.objects() || review.approves() || review.state == "DISMISSED" {
            standing
                .retain(|old| old.author() != review.author() || old.objects() && review.objects());
            standing.push(review);
        }
    }
    let (mut verdicts, mut writers) = (Verdicts::default(), Writers::new(api));
    for review in standing {
        let Some(author) = review.author().filter(|_| !review.dismissed) else { continue };
        let seems_to = review.official || is_insider(review.author_association.as_deref());
        if !writers.include(author)?.unwrap_or(seems_to) {
            continue;
        }
        verdicts.approvals += usize::from(review.approves());
        if review.objects() {
            verdicts.objections.push(review);
        }
    }
    Ok(verdicts)
}

impl PullReview {
    pub fn author(&self) -> Option<&str> {
        self.user.as_ref().map(|user| user.login.as_str())
    }

    /// Until then, only its author can see it.
    pub fn is_submitted(&self) -> bool {
        self.state != "PENDING"
    }

    pub fn approves(&self) -> bool {
        self.state == "APPROVED"
    }

    pub fn objects(&self) -> bool {
        matches!(self.state.as_str(), "CHANGES_REQUESTED" | "REQUEST_CHANGES")
    }

    /// Whether this review's author wrote `comment` in this review.
    pub fn has(&self, comment: &InlineComment) -> bool {
        comment.user.as_ref().map(|user| user.login.as_str()) == self.author()
            && comment.pull_request_review_id.is_none_or(|id| id == self.id)
    }

    pub fn to_request(&self, comments: &[InlineComment]) -> ChangeRequest {
        let own = comments.iter().filter(|comment| self.has(comment));
        let inline = own.filter_map(|comment| Some(located(comment, comment.body.as_ref()?)));
        let said = self.body.iter().cloned().chain(inline).collect::<Vec<_>>().join("\n\n");
        ChangeRequest {
            id: self.id,
            author: text::one_line(self.author().unwrap_or("?")),
            text: text::head_and_tail(text::plain(&said).trim(), REVIEW_BYTES),
        }
    }
}

/// `words` after the file and the line that `comment` is on.
pub fn located(comment: &InlineComment, words: &str) -> String {
    match (&comment.path, comment.line.or(comment.original_line)) {
        (Some(path), Some(line)) => format!("{path}:{line}: {words}"),
        (Some(path), None) => format!("{path}: {words}"),
        (None, _) => words.to_owned(),
    }
}
