//! The one way to call an agent, for a card, a mission's step, `roll design` or a rig's probe.
//!
//! A call takes its share of the budget, runs, is classified and is recorded, in that order. What
//! differs between the callers is in their [`Requester`].

mod budget;
mod casting;
mod classify;
mod leak_check;
mod reserve;
mod resuming;

pub use budget::Budget;
pub use casting::load_standing;
pub(super) use casting::{Cast, Vacancy};
pub(super) use resuming::{Resumable, find_resumable};

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use parking_lot::Mutex;

use self::casting::Availability;
use self::classify::{CallFacts, classify};
use super::breaker;
use super::runtime::Runtime;
use crate::agent::{Agent, Fault};
use crate::config::agents::{CastingRule, Roster};
use crate::config::prices::Prices;
use crate::ids::{CardId, CycleId, Role};
use crate::lang::{Message, msg};
use crate::ledger::About;
use crate::ledger::event::{Answer, Ask};
use crate::model::{Brief, Cause, Failure};
use crate::process::{Stop, Stopped};
use crate::role::cast::Placement;
use crate::role::hand_back::Problem;
use crate::role::{Assignment, CallResult, Caller, Cap, StepTerms, cast};
use crate::slot::{Logs, Slot};

pub struct Agents {
    runtime: Arc<Runtime>,
    roster: Roster,
    prices: Prices,
    budget: Budget,
    availability: Mutex<Availability>,
}

/// One call, as its caller wants it.
pub struct CallRequest<'a> {
    pub role: Role,
    pub subject: CallSubject<'a>,
    /// With its tools already limited to what the role may use.
    pub agent: &'a Agent,
    /// The agents that were passed over for it, each with the reason.
    pub skipped: &'a [Message],
    pub prompt: &'a str,
    pub lenses: &'a [String],
    /// The call's own limits, which apply beside the budget's and the policy's.
    pub most_usd: Option<f64>,
    pub timeout: Option<Duration>,
    /// Whether to wait for all that is left of the budget, because a share was too little.
    pub wants_all: bool,
    pub logs: &'a Logs<'a>,
}

/// What a call is for.
#[derive(Clone, Copy)]
pub enum CallSubject<'a> {
    Card(&'a CardId, &'a CycleId),
    Step(StepTerms<'a>),
    /// The review of the finished epic of this name.
    Epic(&'a str),
    /// A command that the owner is waiting at. No other agent stands in, and the owner's edits to
    /// the checkout meanwhile raise no alarm.
    Command,
}

/// The caller's side of a call.
pub trait Requester {
    /// The agent is about to start in `slot`.
    fn begin(&mut self, ask: &Ask, slot: &mut Slot) -> Result<()>;

    /// Shows what the agent is doing, and what the call has cost so far.
    fn show(&mut self, activity: &str, cost_usd: Option<f64>);

    /// Reads the hand-back of a call that ran to its end.
    fn read(&mut self, result: &CallResult, slot: Option<&Slot>) -> Result<Answer, Problem>;

    /// Records the call as `Answered`, and returns the answer as recorded.
    fn end(
        &mut self,
        result: CallResult,
        answer: Answer,
        slot: Option<&mut Slot>,
    ) -> Result<Answer>;
}

pub enum Called {
    Answered(Answer),
    /// The agent stopped at its share of the budget, and the same call could have more.
    OutgrewShare,
    /// No agent was started.
    BudgetSpent,
}

impl Called {
    pub fn into_answer(self) -> Answer {
        match self {
            Self::Answered(answer) => answer,
            Self::OutgrewShare | Self::BudgetSpent => Answer::OverBudget,
        }
    }
}

/// What the reading of an answer depends on, besides the call itself.
#[derive(Clone, Copy, Default)]
struct Terms {
    is_attended: bool,
    /// Whether the call's cap was a mission's limit for one step, and not a budget.
    is_capped_by_step: bool,
}

impl Agents {
    pub fn new(
        runtime: Arc<Runtime>,
        roster: Roster,
        prices: Prices,
        budget: Budget,
    ) -> Result<Self> {
        let availability =
            Mutex::new(Availability::load(&runtime.ledger, &runtime.workspace.policy.limits)?);
        Ok(Self { runtime, roster, prices, budget, availability })
    }

    /// The project's agents, for one call at a time within the policy's budget.
    pub fn open(runtime: &Arc<Runtime>) -> Result<Self> {
        let workspace = &runtime.workspace;
        let roster = Roster::load(workspace.root(), &workspace.home)?;
        let budget = Budget::new(&workspace.policy.limits, None, 1, &runtime.ledger)?;
        Self::new(Arc::clone(runtime), roster, Prices::load(&workspace.home)?, budget)
    }

    pub fn roster(&self) -> &Roster {
        &self.roster
    }

    /// Says which budget is spent, if one is.
    pub fn why_budget_is_spent(&self) -> Result<Option<Message>> {
        self.budget.why_spent(&self.runtime.ledger)
    }

    /// Refuses a card whose `agent:` tag cannot be obeyed.
    pub(super) fn check_named(&self, card: &Brief) -> Result<()> {
        let Some(name) = &card.agent else { return Ok(()) };
        self.availability.lock().check_named(&self.roster, name, self.runtime.options.review)
    }

    /// Says why `limits.reserve` keeps a card from starting, if it does.
    pub(super) fn why_reserved(&self, card: &Brief) -> Option<Message> {
        let placement = Placement::new(card.agent.as_deref());
        self.availability.lock().why_reserved(&self.roster, &placement, self.runtime.options.review)
    }

    /// What the budgets allow now, in words.
    pub(super) fn describe_budget(&self) -> Result<Vec<Message>> {
        self.budget.describe(&self.runtime.ledger)
    }

    /// Casts an agent, and waits out a usage limit if the limits on waiting allow it. The wait
    /// counts from `waiting_since`, which the first limit sets. `show` is told why it waits.
    pub(super) fn cast(
        &self,
        part: Vacancy,
        waiting_since: &mut Option<Instant>,
        stop: &Stop,
        show: &dyn Fn(&Message),
    ) -> Result<Cast> {
        let runtime = &self.runtime;
        loop {
            let review = runtime.options.review;
            let cast = self.availability.lock().cast(&self.roster, part, review)?;
            let Cast::Limited { why, until } = &cast else { return Ok(cast) };
            let pause =
                Duration::try_from(until.duration_since(Timestamp::now())).unwrap_or_default();
            let waited = waiting_since.get_or_insert_with(Instant::now).elapsed();
            if waited + pause > runtime.workspace.policy.limits.wait
                || pause > runtime.longest_wait()
            {
                return Ok(cast);
            }
            show(why);
            stop.sleep(pause)?;
        }
    }

    /// Runs an agent once in `slot`.
    pub fn call(
        &self,
        request: &CallRequest,
        slot: &mut Slot,
        requester: &mut dyn Requester,
    ) -> Result<Called> {
        let (runtime, stop) = (&*self.runtime, request.logs.stop);
        let (card, step, names) = match request.subject {
            CallSubject::Card(card, cycle) => {
                (Some(card), None, Some((card.as_str(), cycle.as_str())))
            }
            CallSubject::Step(terms) => {
                let names = (terms.step_call.step.as_str(), terms.step_call.run.as_str());
                (None, Some(terms), Some(names))
            }
            CallSubject::Epic(epic) => (None, None, Some((epic, "epic"))),
            CallSubject::Command => (None, None, None),
        };
        let is_attended = names.is_none();
        if !is_attended && breaker::check_tampering(runtime)? {
            return Err(Stopped.into());
        }
        let CallRequest { role, agent, prompt, timeout, .. } = *request;
        let share =
            self.budget.share(&runtime.ledger, (&agent.name, role), request.wants_all, stop)?;
        let Some(share) = share else { return Ok(Called::BudgetSpent) };
        let own_cap = request.most_usd.filter(|most| share.cap.is_none_or(|cap| cap.usd >= *most));
        let cap = own_cap.map(Cap::of).or(share.cap);
        let assignment = Assignment { role, agent, card, prompt, cap, timeout, step };
        stop.check()?;

        let ask = Ask {
            skipped: request.skipped.to_vec(),
            lenses: request.lenses.to_vec(),
            ..self.caller().prepare(&assignment, slot, request.logs)?
        };
        let before = if is_attended { None } else { leak_check::look_at_checkout(runtime)? };
        requester.begin(&ask, slot)?;
        let result = self.caller().call(&assignment, &ask, slot, stop, &mut |activity, cost| {
            requester.show(activity, cost)
        })?;
        let has_more = share.leaves_more(&result.call);
        let terms = Terms { is_attended, is_capped_by_step: step.is_some() && own_cap.is_some() };
        let answer = self.conclude(&ask, result, terms, Some(slot), requester)?;

        if let Some((subject, within)) = names {
            breaker::check_tampering(runtime)?;
            leak_check::check_for_leak(runtime, before, subject, within)?;
        }
        Ok(match answer {
            Answer::OverBudget if has_more => Called::OutgrewShare,
            answer => Called::Answered(answer),
        })
    }

    /// Ends a call that was under way when Roll was killed, from what its agent left in the log.
    pub(super) fn recall(
        &self,
        ask: &Ask,
        started: Timestamp,
        slot: Option<&mut Slot>,
        requester: &mut dyn Requester,
    ) -> Result<Answer> {
        let result = self.caller().recall(ask, started)?;
        self.conclude(ask, result, Terms::default(), slot, requester)
    }

    fn conclude(
        &self,
        ask: &Ask,
        result: CallResult,
        terms: Terms,
        slot: Option<&mut Slot>,
        requester: &mut dyn Requester,
    ) -> Result<Answer> {
        let is_selected = matches!(self.roster.binding(ask.role).rule, CastingRule::Select(_));
        let logged_out = matches!(result.reply.fault, Some(Fault::Login(_)))
            .then(|| cast::cast_named(&self.roster, &ask.agent, None).ok())
            .flatten();
        let recent_faults = self.availability.lock().faults_of(&ask.agent);
        let facts = CallFacts {
            ask,
            reply: &result.reply,
            ending: result.ending,
            took: Duration::from_millis(result.call.millis),
            may_recast: is_selected && !terms.is_attended,
            recent_faults,
            login_hint: logged_out.as_ref().map_or("log it in", |agent| agent.login_hint()),
            now: Timestamp::now(),
        };
        let mut answer = classify(&facts, || requester.read(&result, slot.as_deref()));

        // A full disk is not the agent's fault. The next step stops the loop, and says why.
        let went_wrong = matches!(answer, Answer::Failed { .. } | Answer::Malformed { .. });
        if went_wrong && self.runtime.check_disk().is_err() {
            answer = Answer::Interrupted;
        }
        if let Answer::Failed { failure, .. } = &mut answer
            && let Some(denial) = slot.as_deref().and_then(|it| it.denial_in_text(&failure.reason))
        {
            failure.reason = msg!("{} ({denial})", failure.reason);
        }
        self.availability.lock().learn(&result.call, &answer);
        if terms.is_capped_by_step && answer == Answer::OverBudget {
            let reason = msg!("it reached the mission's limit for one step (`limits.usd`)");
            let failure = Failure { cause: Cause::Card, reason };
            answer = Answer::Failed { failure, if_worked: false };
        }

        let is_remarkable = result.reply.worked && !terms.is_attended;
        let remark = is_remarkable.then(|| self.budget.remark_on(&result.call)).flatten();
        let answer = requester.end(result, answer, slot)?;
        if let Some(remark) = remark {
            self.runtime.note(About::Loop, remark)?;
        }
        Ok(answer)
    }

    fn caller(&self) -> Caller<'_> {
        Caller {
            workspace: &self.runtime.workspace,
            roster: &self.roster,
            prices: &self.prices,
            secrets: self.runtime.slots.secrets(),
        }
    }
}
