//! Says what came of a call, and whose fault it is when it went wrong.

use std::time::Duration;

use jiff::Timestamp;

use super::Engine;
use crate::agent::Fault;
use crate::config::agents::{COMMAND, Rule};
use crate::ids::Role;
use crate::ledger::event::{Answer, Ask};
use crate::model::{Cause, Failure};
use crate::process::Ending;
use crate::role::hand_back::Problem;
use crate::role::{CallResult, cast};
use crate::slot::Slot;
use crate::text;

impl Engine {
    /// `read` is given the final message of a call that ran to its end.
    pub(super) fn hear(
        &self,
        ask: &Ask,
        heard: &CallResult,
        slot: Option<&Slot>,
        read: impl FnOnce(&str) -> Result<Answer, Problem>,
    ) -> Answer {
        let mut answer = self.interpret(ask, heard, read);
        // The next step stops the loop, and says why.
        if matches!(answer, Answer::Failed { .. } | Answer::Malformed { .. })
            && self.check_disk().is_err()
        {
            answer = Answer::Interrupted;
        }
        if let Answer::Failed { failure, .. } = &mut answer
            && let Some(denial) = slot.and_then(|slot| slot.denial_in_text(&failure.reason))
        {
            failure.reason += &format!(" ({denial})");
        }
        self.availability.lock().hear(&heard.call, &answer);
        answer
    }

    fn interpret(
        &self,
        ask: &Ask,
        CallResult { call, reply, ending, .. }: &CallResult,
        read: impl FnOnce(&str) -> Result<Answer, Problem>,
    ) -> Answer {
        let holder = ask.step_call.as_ref().map_or(ask.role.holder(), |step_call| &step_call.role);
        let who = format!("the {holder} ({})", ask.agent);
        let builds = ask.role == Role::Execute || ask.step_call.is_some();
        let failed = |cause, reason: String, if_worked| Answer::Failed {
            failure: Failure { cause, reason },
            if_worked,
        };
        let may_move_on = matches!(self.roster.binding(ask.role).rule, Rule::Select(_));
        let after = text::duration(Duration::from_millis(call.millis));
        // A `command` agent shows that it is at work only by changing files.
        let was_working = builds && reply.worked && ask.adapter != COMMAND;
        let blame = if was_working { Cause::Card } else { Cause::Unknown };

        match (ending, &reply.fault) {
            (Ending::Stopped, _) => Answer::Interrupted,
            (_, Some(Fault::Budget(_))) => Answer::OverBudget,
            (_, Some(fault @ Fault::UsageLimit { resets, .. })) => {
                let doublings = self.availability.lock().faults_of(&ask.agent).min(5);
                let now = Timestamp::now();
                let until = resets
                    .filter(|resets| *resets > now)
                    .unwrap_or(now + Duration::from_secs(60 << doublings));
                Answer::Unavailable { why: fault.to_string(), until: Some(until) }
            }
            (_, Some(fault @ (Fault::Login(_) | Fault::Setup(_)))) if may_move_on => {
                Answer::Unavailable { why: fault.to_string(), until: None }
            }
            (_, Some(fault @ Fault::Login(_))) => {
                let agent = cast::cast_named(&self.roster, &ask.agent, None);
                failed(
                    Cause::Env,
                    format!(
                        "{who} is {fault}; {}",
                        agent.map_or("log it in", |agent| agent.login_hint())
                    ),
                    false,
                )
            }
            (_, Some(fault @ (Fault::Setup(_) | Fault::Network(_)))) => {
                failed(Cause::Env, format!("{who} failed: {fault}"), false)
            }
            (Ending::TimedOut | Ending::Silent, _) if !reply.worked => {
                failed(Cause::Env, format!("{who} got no answer from its model in {after}"), false)
            }
            (Ending::TimedOut, _) if ask.step_call.is_some() => failed(
                Cause::Card,
                format!("{who} ran out of time after {after} (the mission's `limits.timeout`)"),
                true,
            ),
            (Ending::TimedOut, _) => failed(
                blame,
                format!("{who} ran out of time after {after} (`limits.agent_timeout`)"),
                true,
            ),
            (Ending::Silent, _) => failed(
                Cause::Unknown,
                format!("{who} went silent, and was ended after {after} (`limits.agent_silence`)"),
                true,
            ),
            (Ending::Dismissed, Some(fault)) => {
                failed(blame, format!("{who} was ended: {fault}"), true)
            }
            // As when it has used up the step's turns, which another call would do again.
            (_, Some(fault)) if ask.step_call.is_some() => {
                failed(blame, format!("{who} failed: {fault}"), true)
            }
            (_, Some(fault)) => failed(Cause::Unknown, format!("{who} failed: {fault}"), true),
            (Ending::Dismissed, None) => failed(Cause::Unknown, format!("{who} was ended"), true),
            (Ending::Exited(_), None)
                if let Some(why) = reply.blind.as_ref().filter(|_| ask.role == Role::Evaluate) =>
            {
                // It may only have tried what a reviewer may not do, so it is asked once more.
                match self.availability.lock().faults_of(&ask.agent) {
                    0 => Answer::Malformed {
                        problem: format!(
                            "every command that you tried was refused, so read the files with the tools that you have ({why})"
                        ),
                        said: String::new(),
                    },
                    _ => failed(
                        Cause::Env,
                        format!("{who} had every command refused, so it gave no verdict: {why}"),
                        false,
                    ),
                }
            }
            (Ending::Exited(_), None) => read(&reply.text).unwrap_or_else(|problem| {
                let said = text::tail(reply.text.trim_end(), 4000).to_owned();
                Answer::Malformed { problem, said }
            }),
        }
    }
}
