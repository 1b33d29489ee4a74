//! Reads what an agent prints, line by line and in bounded memory, and says how the call ended.

use super::adapter::Adapter;
use super::fault::tidy;
use super::seen::{LONGEST_TEXT, StreamState, activity, keep_end, push_keeping_end};
use super::{Agent, Fault};
use crate::config::agents::ACP;
use crate::config::prices::{Price, Prices};
use crate::lang::{Message, msg};
use crate::model::{Billing, Money, PlanWindow, Session, Tokens};
use crate::text;

/// A parsed line takes several times its size, and no event that matters is this long.
const LONGEST_EVENT: usize = 4 * 1024 * 1024;
const LONGEST_REMARKS: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Signal {
    /// One line: what the agent is doing now.
    Activity(String),
    /// It is retrying what will not mend. End it; [`Reader::finish`] has the cause.
    GiveUp,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// The final message. For a `command` agent, the last MiB of its standard output.
    pub text: String,
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    pub cost: Option<Money>,
    pub estimate_usd: Option<f64>,
    pub billing: Billing,
    pub plan: Vec<PlanWindow>,
    pub session: Option<Session>,
    /// Whether the model produced anything. Always true for a `command` agent.
    pub worked: bool,
    /// Why every tool that the model called came to nothing, if it called any.
    pub blind: Option<String>,
    /// `None` also when Roll ended a call that was going well.
    pub fault: Option<Fault>,
}

pub struct Reader {
    adapter: &'static Adapter,
    seen: StreamState,
    /// The end of what was printed outside events.
    remarks: String,
}

impl Reader {
    /// For the saved log of an agent that may no longer be installed or declared.
    pub fn of(adapter: &str, model: Option<&str>) -> anyhow::Result<Self> {
        let found = super::ADAPTERS.into_iter().find(|known| known.name == adapter);
        let adapter =
            found.ok_or_else(|| anyhow::anyhow!(msg!("there is no adapter called {adapter}")))?;
        Ok(Self::start(adapter, model.map(str::to_owned), None))
    }

    pub(super) fn new(agent: &Agent) -> Self {
        let mut reader =
            Self::start(agent.adapter, agent.model.clone(), agent.state.first().cloned());
        reader.seen.is_metered = agent.logins.is_metered;
        reader
    }

    fn start(
        adapter: &'static Adapter,
        model: Option<String>,
        home: Option<std::path::PathBuf>,
    ) -> Self {
        let mut seen = StreamState::default();
        (seen.model, seen.home) = (model, home);
        seen.worked = adapter.event.is_none();
        Self { adapter, seen, remarks: String::new() }
    }

    /// Tells it that the CLI is about to start in `dir`, by which its session can be found.
    pub fn starting_in(mut self, dir: &std::path::Path) -> Self {
        self.seen.start = Some((dir.to_owned(), std::time::SystemTime::now()));
        self
    }

    /// Tells it how the session stood before the call, so that earlier calls are not paid again.
    pub fn after(mut self, earlier: Option<&Session>) -> Self {
        self.seen.earlier = earlier.cloned();
        self
    }

    /// Whether an ACP agent has answered. Its client runs on for a moment after that, which is no
    /// part of the call.
    pub fn is_only_hanging_up(&self) -> bool {
        self.adapter.name == ACP && self.seen.closed
    }

    /// Takes a line without its newline.
    pub fn stdout(&mut self, line: &str) -> Option<Signal> {
        let Some(read_event) = self.adapter.event else {
            self.seen.say_more(line);
            self.seen.say_more("\n");
            return activity(line);
        };
        if !line.trim_start().starts_with('{') {
            self.remark(line);
        } else if line.len() <= LONGEST_EVENT
            && let Ok(event) = serde_json::from_str(line)
        {
            return read_event(&mut self.seen, &event);
        }
        None
    }

    pub fn stderr(&mut self, line: &str) -> Option<Signal> {
        self.remark(line);
        (self.adapter.stderr)(&mut self.seen, line)
    }

    fn remark(&mut self, line: &str) {
        let is_stack_frame = line.starts_with("    at ");
        if !line.trim().is_empty() && !is_stack_frame {
            push_keeping_end(&mut self.remarks, line, LONGEST_REMARKS);
            self.remarks.push('\n');
        }
    }

    /// What the model has said since it last used a tool.
    pub fn text(&self) -> &str {
        &self.seen.text
    }

    pub fn tokens(&self) -> Option<Tokens> {
        // Work for no tokens means a provider that does not count them.
        self.seen.tokens.filter(|&tokens| tokens != Tokens::default() || !self.seen.worked)
    }

    /// The CLI's own figure, else the tokens at the model's listed price.
    pub fn cost(&self, prices: &Prices) -> Option<Money> {
        self.seen
            .cost
            .clone()
            .or_else(|| Some(priced(self.tokens()?, prices.of(self.seen.model.as_ref()?)?)))
    }

    /// For a call with no cost in dollars, its tokens at the dearest known price. An amount in
    /// another currency counts as that many dollars, if that is less.
    pub fn estimate_usd(&self, prices: &Prices) -> Option<f64> {
        let cost = self.cost(prices);
        let tokens = self.tokens().filter(|_| cost.as_ref().and_then(Money::in_usd).is_none())?;
        let dearest = prices.in_usd().map(|price| priced(tokens, price).amount).reduce(f64::max)?;
        Some(cost.map_or(dearest, |cost| cost.amount.min(dearest)))
    }

    pub fn billing(&self) -> Billing {
        self.seen.billing
    }

    /// `exit` is `None` when Roll ended the agent.
    pub fn finish(mut self, exit: Option<i32>, prices: &Prices) -> Reply {
        self.seen.catch_up();
        let mut fault = self.fault(exit);
        if let Some(Fault::UsageLimit { resets, .. }) = &mut fault {
            *resets = self.seen.resets.or(*resets);
        }
        keep_end(&mut self.seen.text, LONGEST_TEXT);
        Reply {
            cost: self.cost(prices),
            estimate_usd: self.estimate_usd(prices),
            billing: self.seen.billing,
            tokens: self.tokens(),
            blind: self.seen.why_blind(),
            text: self.seen.text,
            model: self.seen.model,
            plan: self.seen.plan,
            session: Some(self.seen.session).filter(|session| !session.id.is_empty()),
            worked: self.seen.worked,
            fault,
        }
    }

    fn fault(&self, exit: Option<i32>) -> Option<Fault> {
        let (seen, name) = (&self.seen, self.adapter.name);
        if seen.failure.is_some() {
            return seen.failure.clone();
        }
        let with_remarks = |what: Message| match text::tail(self.remarks.trim(), 300) {
            "" => what,
            remarks => msg!("{what}: {}", tidy(remarks)),
        };
        let exited = |status| with_remarks(msg!("exited with status {status}"));
        match exit {
            Some(0) if !seen.worked && !seen.closed => seen.last_fault.clone().or_else(|| {
                Some(Fault::Setup(with_remarks(msg!("{name} ended without asking a model"))))
            }),
            Some(0) => seen.refusal.as_ref().filter(|_| seen.actions == 0).map(|refusal| {
                Fault::Setup(msg!("{name} refused every command: {}", tidy(refusal)))
            }),
            Some(status @ (126 | 127)) => Some(Fault::Setup(exited(status))),
            _ if seen.last_fault.is_some() => seen.last_fault.clone(),
            None => None,
            // Once a tool has run, standard error may hold its output, which classifies nothing.
            Some(status) if seen.worked => Some(Fault::Other(exited(status))),
            Some(status) => Some(self.startup_fault().unwrap_or(Fault::Other(exited(status)))),
        }
    }

    /// The last line that names a known cause. Warnings come first, and are not one.
    fn startup_fault(&self) -> Option<Fault> {
        let errors = self.remarks.lines().filter(|line| !line.to_lowercase().contains("warn"));
        errors.rev().map(|line| Fault::classify(None, line)).find(|f| !matches!(f, Fault::Other(_)))
    }
}

fn priced(tokens: Tokens, price: &Price) -> Money {
    let amount = tokens.input as f64 * price.input
        + tokens.cache_read as f64 * price.cache_read
        + tokens.cache_write as f64 * price.cache_write
        + tokens.output as f64 * price.output;
    Money { amount: amount / 1e6, currency: price.currency.clone() }
}
