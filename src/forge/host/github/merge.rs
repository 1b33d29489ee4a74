//! Merges one exact head, directly or through the merge queue, and never past the branch's rules.

use std::time::Duration;

use http::{Method, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};

use super::rules::BranchRules;
use crate::forge::host::api::{Api, ApiReply, escape};
use crate::forge::host::reviews;
use crate::forge::host::shared::{self, PullData};
use crate::forge::host::{CommitMessage, HostError, HostResult, Merge, MergeMethod, words};
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::text;

/// GitHub takes a request for the queue in the background. These are the pauses between looks.
const QUEUE_LOOKS_MS: [u64; 4] = [0, 250, 750, 2000];

pub fn merge(
    api: &Api,
    number: u64,
    head: &Oid,
    method: MergeMethod,
    message: &CommitMessage,
) -> HostResult<Merge> {
    let pull = PullData::fetch(api, number)?;
    if let Some(settled) = pull.settles_merge(head)? {
        return Ok(settled);
    }
    let rules = BranchRules::fetch(api, &pull.base.branch)?;
    let required = rules.fetch_required_approvals(api)? as usize;
    if required > 0 {
        let given = reviews::fetch_verdicts(api, number)?.approvals;
        if given < required {
            let required = text::count(required, "approval");
            return Ok(Merge::NeedsPerson(msg!("it needs {required}, and has {given}")));
        }
    }
    let answer = if rules.has_queue() {
        enqueue(api, &pull, head)
    } else if !rules.methods().contains(&method.key()) {
        let fault = shared::not_allowed(method, rules.methods().into_iter());
        return Err(HostError::Refused(msg!("a ruleset of {} {fault}", api.repo())));
    } else {
        merge_directly(api, &pull, head, method, message)
    };
    shared::confirm_merge(api, number, answer)
}

fn merge_directly(
    api: &Api,
    pull: &PullData,
    head: &Oid,
    method: MergeMethod,
    message: &CommitMessage,
) -> HostResult<Merge> {
    #[derive(Deserialize)]
    struct Merged {
        sha: Oid,
    }
    let CommitMessage { title, body } = words::fit(message);
    let request = json!({
        "sha": head, "merge_method": method.key(), "commit_title": title, "commit_message": body,
    });
    let reply = api.write(Method::PUT, &format!("/pulls/{}/merge", pull.number), &request)?;
    match reply.status {
        StatusCode::CONFLICT => Ok(Merge::NotNow(Message::verbatim(reply.reason()))),
        // A queue that was set up in the branch's protection shows in no rule.
        StatusCode::METHOD_NOT_ALLOWED if reply.reason().contains("merge queue") => {
            enqueue(api, pull, head)
        }
        StatusCode::METHOD_NOT_ALLOWED => Ok(held_back(reply.reason())),
        _ => Ok(Merge::Done(reply.json::<Merged>()?.sha)),
    }
}

/// One status covers what will pass and what will not, so only the words tell them apart.
fn held_back(reason: String) -> Merge {
    const PASSING: [&str; 7] = [
        "was modified",
        "not mergeable",
        "in progress",
        "try again",
        "status check",
        "out of date",
        "merge conflict",
    ];
    let words = reason.to_lowercase();
    let will_pass =
        PASSING.iter().any(|phrase| words.contains(phrase)) && !words.contains("approv");
    let reason = Message::verbatim(reason);
    if will_pass { Merge::NotNow(reason) } else { Merge::NeedsPerson(reason) }
}

fn enqueue(api: &Api, pull: &PullData, head: &Oid) -> HostResult<Merge> {
    if let Some(known) = fetch_place_in_queue(api, pull.number)? {
        return Ok(known);
    }
    let path = format!("/pulls/{}/merge-async", pull.number);
    let request = json!({"sha": head, "merge_action": "merge_queue"});
    let mut reply = api.write(Method::PUT, &path, &request)?;
    if reply.status == StatusCode::NOT_FOUND {
        return enqueue_by_graphql(api, pull, head);
    }
    for pause in QUEUE_LOOKS_MS {
        match queue_progress(&reply)? {
            Progress::Settled(merge) => return Ok(merge),
            Progress::Pending(uuid) => {
                std::thread::sleep(Duration::from_millis(pause));
                reply = api.get(&format!("{path}/{}", escape(&uuid)))?;
            }
        }
    }
    Ok(match queue_progress(&reply)? {
        Progress::Settled(merge) => merge,
        Progress::Pending(_) => Merge::NotNow(msg!("the merge queue has not answered yet")),
    })
}

/// `None` when this head has not been in the queue. One that the queue threw out is not put back,
/// because it would fail again and hold up everyone behind it each time.
pub fn fetch_place_in_queue(api: &Api, number: u64) -> HostResult<Option<Merge>> {
    let events: Option<Vec<Value>> =
        api.list_if_visible(&format!("/issues/{number}/timeline"), None)?;
    for event in events.iter().flatten().rev() {
        match event["event"].as_str() {
            Some("added_to_merge_queue") => return Ok(Some(Merge::Queued)),
            Some("removed_from_merge_queue") => {
                let why = "it was removed from the merge queue; its page says why";
                return Ok(Some(Merge::NeedsPerson(why.into())));
            }
            Some("committed" | "head_ref_force_pushed") => break,
            _ => {}
        }
    }
    Ok(None)
}

enum Progress {
    Pending(String),
    Settled(Merge),
}

fn queue_progress(reply: &ApiReply) -> HostResult<Progress> {
    #[derive(Deserialize)]
    #[serde(tag = "status", content = "details", rename_all = "snake_case")]
    enum Answer {
        Pending { uuid: String },
        Merged { sha: Oid },
        Enqueued {},
        Failed { message: String },
    }
    // A 400 and a 409 have the same body as a success.
    let answer = match serde_json::from_slice(&reply.body) {
        Ok(answer) => answer,
        Err(_) => reply.json()?,
    };
    Ok(match answer {
        Answer::Pending { uuid } => Progress::Pending(uuid),
        Answer::Merged { sha } => Progress::Settled(Merge::Done(sha)),
        Answer::Enqueued {} => Progress::Settled(Merge::Queued),
        Answer::Failed { message } => Progress::Settled(held_back(text::one_line(&message))),
    })
}

/// Enterprise Server has the queue, but no REST call for it.
fn enqueue_by_graphql(api: &Api, pull: &PullData, head: &Oid) -> HostResult<Merge> {
    let reply = api.mutate(&json!({
        "query": "mutation($id: ID!, $head: GitObjectID!) { enqueuePullRequest(input: \
                  {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }",
        "variables": {"id": pull.node_id, "head": head},
    }))?;
    let is_queued =
        reply.json::<Value>()?["errors"].is_null() || reply.reason().contains("already");
    Ok(if is_queued { Merge::Queued } else { held_back(reply.reason()) })
}
