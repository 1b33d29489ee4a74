//! Says what came of a call, and whose fault it is when it went wrong. It is a pure function.

use std::time::Duration;

use jiff::Timestamp;

use crate::agent::{Fault, Reply};
use crate::config::agents::COMMAND;
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::ledger::event::{Answer, Ask};
use crate::model::{Cause, Failure};
use crate::process::Ending;
use crate::role::hand_back::Problem;
use crate::text;

/// What is known of a call that has ended.
#[derive(Clone, Copy)]
pub(super) struct CallFacts<'a> {
    pub ask: &'a Ask,
    pub reply: &'a Reply,
    pub ending: Ending,
    pub took: Duration,
    /// Whether another agent may take the role if this one cannot work.
    pub may_recast: bool,
    /// How many of this agent's calls in a row had gone wrong before this one.
    pub recent_faults: u32,
    pub login_hint: &'a str,
    pub now: Timestamp,
}

/// `read` reads the hand-back. It is called only for a call that ran to its end with no fault.
pub(super) fn classify(
    facts: &CallFacts,
    read: impl FnOnce() -> Result<Answer, Problem>,
) -> Answer {
    let CallFacts { ask, reply, ending, may_recast, recent_faults, now, .. } = *facts;
    let holder = ask.step_call.as_ref().map_or(ask.role.holder(), |step_call| &step_call.role);
    let who = msg!("the {holder} ({})", ask.agent);
    let builds = ask.role == Role::Execute || ask.step_call.is_some();
    let failed = |cause, reason: Message, if_worked| Answer::Failed {
        failure: Failure { cause, reason },
        if_worked,
    };
    let has_resumed = ask.resumes.is_some();
    let after = text::duration(facts.took);
    // A `command` agent shows that it is at work only by changing files.
    let was_working = builds && reply.worked && ask.adapter != COMMAND;
    let blame = if was_working { Cause::Card } else { Cause::Unknown };

    match (ending, &reply.fault) {
        (Ending::Stopped, _) => Answer::Interrupted,
        (_, Some(Fault::Budget(_))) => Answer::OverBudget,
        (_, Some(fault @ Fault::UsageLimit { resets, .. })) => {
            let doublings = recent_faults.min(5);

            let until = resets
                .filter(|resets| *resets > now)
                .unwrap_or(now + Duration::from_secs(60 << doublings));
            Answer::Unavailable { why: Message::of(fault), until: Some(until) }
        }
        // The session may be gone, damaged or too long. Any other cause will show again in a new one.
        (Ending::Exited(_), Some(fault @ (Fault::Setup(_) | Fault::Other(_)))) if has_resumed => {
            Answer::NotResumed { why: Message::of(fault) }
        }
        (Ending::TimedOut | Ending::Silent, None) if has_resumed && !reply.worked => {
            Answer::NotResumed { why: msg!("{who} got no answer from its model in {after}") }
        }
        (_, Some(fault @ (Fault::Login(_) | Fault::Setup(_)))) if may_recast => {
            Answer::Unavailable { why: Message::of(fault), until: None }
        }
        (_, Some(fault @ Fault::Login(_))) => {
            failed(Cause::Env, msg!("{who} is {fault}; {}", facts.login_hint), false)
        }
        (_, Some(fault @ (Fault::Setup(_) | Fault::Network(_)))) => {
            failed(Cause::Env, msg!("{who} failed: {fault}"), false)
        }
        (Ending::TimedOut | Ending::Silent, _) if !reply.worked => {
            failed(Cause::Env, msg!("{who} got no answer from its model in {after}"), false)
        }
        (Ending::TimedOut, _) if ask.step_call.is_some() => failed(
            Cause::Card,
            msg!("{who} ran out of time after {after} (the mission's `limits.timeout`)"),
            true,
        ),
        (Ending::TimedOut, _) => failed(
            blame,
            msg!("{who} ran out of time after {after} (`limits.agent_timeout`)"),
            true,
        ),
        (Ending::Silent, _) => failed(
            Cause::Unknown,
            msg!("{who} went silent, and was ended after {after} (`limits.agent_silence`)"),
            true,
        ),
        (Ending::Dismissed, Some(fault)) => failed(blame, msg!("{who} was ended: {fault}"), true),
        // A step's agent may have used up its turns, which another call would do again.
        (_, Some(fault)) if ask.step_call.is_some() => {
            failed(blame, msg!("{who} failed: {fault}"), true)
        }
        (_, Some(fault)) => failed(Cause::Unknown, msg!("{who} failed: {fault}"), true),
        (Ending::Dismissed, None) => failed(Cause::Unknown, msg!("{who} was ended"), true),
        (Ending::Exited(_), None)
            if let Some(why) = reply.blind.as_ref().filter(|_| ask.role == Role::Evaluate) =>
        {
            // It may only have tried what a reviewer may not do, so it is asked once more.
            match recent_faults {
                0 => Answer::Malformed {
                    problem: msg!(
                        "every command that you tried was refused, so read the files with the tools that you have ({why})"
                    ),
                    said: String::new(),
                },
                _ => failed(
                    Cause::Env,
                    msg!("{who} had every command refused, so it gave no verdict: {why}"),
                    false,
                ),
            }
        }
        (Ending::Exited(_), None) => read().unwrap_or_else(|problem| {
            let said = text::tail(reply.text.trim_end(), 4000).to_owned();
            Answer::Malformed { problem, said }
        }),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const DONE: Answer = Answer::Other { hand_back: serde_json::Value::Null };

    fn reply(worked: bool, fault: Option<Fault>) -> Reply {
        Reply {
            text: "Which file?".to_owned(),
            model: None,
            tokens: None,
            cost: None,
            estimate_usd: None,
            billing: Default::default(),
            plan: Vec::new(),
            session: None,
            worked,
            blind: None,
            fault,
        }
    }

    fn ask(role: Role) -> Ask {
        let ask = json!({"role": role, "agent": "a", "adapter": "claude", "slot": "s", "prompt": "p", "log": "l", "skipped": []});
        serde_json::from_value(ask).unwrap()
    }

    fn facts<'a>(ask: &'a Ask, reply: &'a Reply, ending: Ending) -> CallFacts<'a> {
        let (took, now) = (Duration::from_secs(5), Timestamp::UNIX_EPOCH);
        CallFacts {
            ask,
            reply,
            ending,
            took,
            may_recast: false,
            recent_faults: 0,
            login_hint: "x",
            now,
        }
    }

    fn cause(facts: &CallFacts) -> Option<Cause> {
        match classify(facts, || Ok(DONE)) {
            Answer::Failed { failure, .. } => Some(failure.cause),
            _ => None,
        }
    }

    #[test]
    fn only_a_call_that_ran_to_its_end_is_read() {
        let (ask, reply) = (ask(Role::Execute), reply(true, None));
        let ended = facts(&ask, &reply, Ending::Exited(0));
        assert_eq!(classify(&ended, || Ok(DONE)), DONE);
        assert_eq!(
            classify(&ended, || Err("no object".into())),
            Answer::Malformed { problem: "no object".into(), said: reply.text.clone() }
        );
        for ending in [Ending::Stopped, Ending::TimedOut, Ending::Silent, Ending::Dismissed] {
            assert_ne!(classify(&facts(&ask, &reply, ending), || Ok(DONE)), DONE);
        }
    }

    #[test]
    fn running_out_of_time_is_the_cards_fault_only_if_its_builder_was_working() {
        let timed_out =
            |role, worked| cause(&facts(&ask(role), &reply(worked, None), Ending::TimedOut));
        assert_eq!(timed_out(Role::Execute, true), Some(Cause::Card));
        assert_eq!(timed_out(Role::Execute, false), Some(Cause::Env));
        assert_eq!(timed_out(Role::Evaluate, true), Some(Cause::Unknown));
    }

    #[test]
    fn a_logged_out_agent_is_passed_over_only_where_another_may_take_its_role() {
        let (ask, reply) = (ask(Role::Execute), reply(false, Some(Fault::Login(String::new()))));
        let fixed = facts(&ask, &reply, Ending::Exited(1));
        assert_eq!(cause(&fixed), Some(Cause::Env));
        let selected = classify(&CallFacts { may_recast: true, ..fixed }, || Ok(DONE));
        assert!(matches!(selected, Answer::Unavailable { until: None, .. }));
    }

    #[test]
    fn a_usage_limit_with_no_reset_is_waited_out_for_longer_each_time() {
        let limit = Fault::UsageLimit { message: String::new(), resets: None };
        let (ask, reply) = (ask(Role::Execute), reply(false, Some(limit)));
        let seconds = [0, 1, 9].map(|recent_faults| {
            let facts = CallFacts { recent_faults, ..facts(&ask, &reply, Ending::Exited(1)) };
            match classify(&facts, || Ok(DONE)) {
                Answer::Unavailable { until, .. } => until.map(Timestamp::as_second),
                _ => None,
            }
        });
        assert_eq!(seconds, [Some(60), Some(120), Some(1920)]);
    }

    #[test]
    fn a_reviewer_that_could_run_nothing_gives_no_verdict() {
        let ask = ask(Role::Evaluate);
        let reply = Reply { blind: Some("denied".to_owned()), ..reply(true, None) };
        let first = facts(&ask, &reply, Ending::Exited(0));
        assert!(matches!(classify(&first, || Ok(DONE)), Answer::Malformed { .. }));
        assert_eq!(cause(&CallFacts { recent_faults: 1, ..first }), Some(Cause::Env));
    }
}
