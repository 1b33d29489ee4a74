//! Reads an agent's answer for a step, and finds the step that it is for.

use serde_json::Value;

use super::Place;
use crate::mission::{Run, RunStep, StepHandBack, Submission};
use crate::role::hand_back::Problem;
use crate::text;

pub(super) fn find_active<'a>(run: &'a Run, place: &Place, attempt: u32) -> Option<&'a RunStep> {
    run.active().find(|step| step.id == place.1 && step.attempt == attempt)
}

/// Takes the artifact out of a step call's hand-back.
pub(super) fn submission(hand_back: &Value) -> Result<Submission, Problem> {
    let (artifact, rest) = split(hand_back);
    let hand_back = StepHandBack::parse(&rest.to_string())?;
    Ok(Submission { artifact, hand_back: Some(hand_back), ..Submission::default() })
}

fn split(hand_back: &Value) -> (Option<String>, Value) {
    let mut rest = hand_back.clone();
    let content = rest["artifact"].as_object_mut().and_then(|named| named.shift_remove("content"));
    (content.and_then(|content| content.as_str().map(str::to_owned)), rest)
}

/// What an agent handed in, for it to correct.
pub(super) fn recount(hand_back: &Value) -> String {
    let (artifact, rest) = split(hand_back);
    text::head_and_tail(&format!("{}\n\n{rest}", artifact.unwrap_or_default()), 96 * 1024)
}
