//! Finds the session in which a builder can go on, so that it need not read the project again.

use crate::agent::Agent;
use crate::ids::Role;
use crate::ledger::Entry;
use crate::ledger::event::{Answer, Ask, Event};
use crate::model::Session;

pub(in crate::engine) struct Resumable {
    pub session: Session,
    /// The slot in which it last worked.
    pub slot: String,
}

/// The session of a cycle's last build, if `agent` made that and saw it to its end.
///
/// After any other ending, what the session has cost is not known, and it may be what went wrong.
/// So a call that could not resume is followed by one that starts afresh.
pub(in crate::engine) fn find_resumable(entries: &[Entry], agent: &Agent) -> Option<Resumable> {
    let (mut asked, mut found) = (None::<&Ask>, None);
    for entry in entries {
        match &entry.event {
            Event::Asking(ask) if ask.role == Role::Execute => (asked, found) = (Some(ask), None),
            Event::Answered { call, answer } if call.role == Role::Execute => {
                let has_ended = matches!(answer, Answer::Built(_) | Answer::Malformed { .. });
                found = call.session.as_ref().filter(|_| has_ended);
            }
            Event::Adopted { .. } | Event::TakenOver(_) => found = None,
            _ => {}
        }
    }
    let (ask, session) = (asked?, found?);
    let is_the_same =
        ask.agent == agent.name && ask.adapter == agent.adapter() && ask.model == agent.model;
    is_the_same.then(|| Resumable { session: session.clone(), slot: ask.slot.clone() })
}
