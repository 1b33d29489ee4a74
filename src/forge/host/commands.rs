//! The `/roll` commands on a pull request: comments and reviews by people with write access,
//! and Roll's own comments in reply.

use std::collections::HashSet;

use http::Method;
use serde::Deserialize;
use serde_json::json;

use super::api::{Api, escape};
use super::reviews::{self, InlineComment, PullReview, Writers};
use super::shared::User;
use super::{Command, HostError, HostResult, words};
use crate::text;

const WORDS_BYTES: usize = 32 * 1024;

#[derive(Deserialize)]
struct Comment {
    id: u64,
    user: Option<User>,
    body: Option<String>,
    author_association: Option<String>,
    created_at: Option<String>,
}

/// A comment or a review that may be a command.
struct PullComment<'a> {
    key: String,
    author: Option<&'a str>,
    /// Whether the host's own label for the author suggests write access.
    is_insider: bool,
    time: Option<jiff::Timestamp>,
    words: String,
}

/// What follows `/roll`, if the text starts with that word.
pub fn strip_command(body: &str) -> Option<&str> {
    let (word, rest) = body.trim_start().split_at_checked("/roll".len())?;
    let ends_there = rest.is_empty() || rest.starts_with(char::is_whitespace);
    (word.eq_ignore_ascii_case("/roll") && ends_there).then(|| rest.trim())
}

/// The commands that have no reply yet and are not among those `heard`, oldest first.
pub fn fetch(
    api: &Api,
    number: u64,
    heard: &[String],
    fetch_inline: impl FnOnce(&[PullReview]) -> HostResult<Vec<InlineComment>>,
) -> HostResult<Vec<Command>> {
    let comments: Vec<Comment> = api.list(&format!("/issues/{number}/comments"), None)?;
    let reviews: Vec<PullReview> = api.list(&format!("/pulls/{number}/reviews"), None)?;
    // A comment on a line is always a part of a review.
    let inline = if reviews.is_empty() { Vec::new() } else { fetch_inline(&reviews)? };

    let mut found: Vec<PullComment> = comments.iter().filter_map(in_comment).collect();
    for review in reviews.iter().filter(|review| review.is_submitted()) {
        found.extend(in_review(review, &inline));
    }
    found.retain(|said| !heard.contains(&said.key));
    if found.is_empty() {
        return Ok(Vec::new());
    }
    found.sort_by_key(|said| said.time);

    let mut writers = Writers::new(api);
    let replied = list_replies(&comments, &mut writers)?;
    let owner = api.repo().split('/').next();
    let mut commands = Vec::new();
    for PullComment { key, author, is_insider, words, .. } in found {
        let Some(author) = author.filter(|_| !replied.contains(&mark(&key))) else {
            continue;
        };
        if writers.include(author)?.unwrap_or(is_insider || owner == Some(author)) {
            let words = text::head_and_tail(text::plain(&words).trim(), WORDS_BYTES);
            commands.push(Command { key, author: text::one_line(author), words });
        }
    }
    Ok(commands)
}

fn in_comment(comment: &Comment) -> Option<PullComment<'_>> {
    Some(PullComment {
        words: strip_command(comment.body.as_deref()?)?.to_owned(),
        key: format!("comment-{}", comment.id),
        author: comment.user.as_ref().map(|user| user.login.as_str()),
        is_insider: comment.author_association.as_deref() == Some("OWNER"),
        time: comment.created_at.as_deref().and_then(|time| time.parse().ok()),
    })
}

/// A review whose own text is a command brings its comments on lines with it. In any other, each
/// of those may be a command.
fn in_review<'a>(review: &'a PullReview, inline: &[InlineComment]) -> Vec<PullComment<'a>> {
    let said = |key: String, words: String| PullComment {
        key,
        words,
        author: review.author(),
        is_insider: review.author_association.as_deref() == Some("OWNER"),
        time: review.submitted_at.as_deref().and_then(|time| time.parse().ok()),
    };
    let key = format!("review-{}", review.id);
    if let Some(own) = review.body.as_deref().and_then(strip_command) {
        let whole = review.to_request(inline).text;
        let is_one_word = !own.is_empty() && !own.contains(char::is_whitespace);
        let is_verdict = is_one_word && review.approves();
        let words = strip_command(&whole).filter(|_| !is_verdict).unwrap_or(own);
        return vec![said(key, words.to_owned())];
    }
    // A review that requests changes reaches the builder whole.
    let own = inline.iter().filter(|comment| !review.objects() && review.has(comment));
    let commands = own.filter_map(|comment| {
        let words = strip_command(comment.body.as_deref()?)?;
        let key = format!("{key}-line-{}", comment.id?);
        Some(said(key, reviews::located(comment, words)))
    });
    commands.collect()
}

/// Adds a comment, unless one with this `key` is there already.
pub fn comment(api: &Api, number: u64, key: &str, text: &str) -> HostResult<()> {
    let (path, mark) = (format!("/issues/{number}/comments"), mark(key));
    let is_there = || -> HostResult<bool> {
        let mut comments: Vec<Comment> = api.list(&path, None)?;
        comments.retain(|it| it.body.as_ref().is_some_and(|body| body.contains(&mark)));
        Ok(list_replies(&comments, &mut Writers::new(api))?.contains(&mark))
    };
    if is_there()? {
        return Ok(());
    }
    let body = format!("{}\n\n{mark}", words::fit_body(text, words::BODY_BYTES - 500));
    match api.write(Method::POST, &path, &json!({"body": body})) {
        Err(HostError::Unavailable(_)) if is_there()? => Ok(()),
        written => written?.require_success(),
    }
}

/// The last line of Roll's comment with this key, which a page does not show.
fn mark(key: &str) -> String {
    format!("<!-- roll:{} -->", escape(key))
}

/// The marks that end Roll's replies, in this clone's runs or another's. A stranger's do not count.
fn list_replies(comments: &[Comment], writers: &mut Writers) -> HostResult<HashSet<String>> {
    let mut marks = HashSet::new();
    for comment in comments {
        let last_line = comment.body.as_deref().and_then(|body| body.trim_end().lines().last());
        let (Some(user), Some(mark)) = (&comment.user, last_line) else { continue };
        let is_a_job = user.login.ends_with("[bot]") || user.login == "gitea-actions";
        if mark.starts_with("<!-- roll:")
            && (is_a_job || writers.include(&user.login)? != Some(false))
        {
            marks.insert(mark.to_owned());
        }
    }
    Ok(marks)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_text_that_starts_with_the_whole_word_is_a_command() {
        assert_eq!(strip_command(" /Roll\r\nuse blue "), Some("use blue"));
        assert_eq!(strip_command("/roll"), Some(""));
        for text in ["/rollback it", "try /roll drop", "> /roll drop", "/ro修复", ""] {
            assert_eq!(strip_command(text), None, "{text}");
        }
    }
}
