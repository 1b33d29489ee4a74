//! One call of an agent, and what it cost.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::gate::LogName;
use crate::ids::{Oid, Role, RunId, StepId};

/// An amount in one currency. Amounts in different currencies are never added.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Money {
    pub amount: f64,
    /// An ISO 4217 code, such as `USD`.
    pub currency: String,
}

impl Money {
    pub fn usd(amount: f64) -> Self {
        Self { amount, currency: "USD".to_owned() }
    }

    pub fn in_usd(&self) -> Option<f64> {
        (self.currency == "USD").then_some(self.amount)
    }

    /// `$1.25`, `1.25 CNY` or `?`.
    pub fn show(money: Option<&Self>) -> String {
        match money {
            Some(other) if other.in_usd().is_none() => {
                format!("{:.2} {}", other.amount, crate::text::one_line(&other.currency))
            }
            _ => crate::text::dollars(money.and_then(Self::in_usd)),
        }
    }
}

/// Tokens that a call used. `input` leaves out the cached ones, whichever way the CLI counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokens {
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}

impl Tokens {
    /// What is left once `earlier` is taken away. `None` if any count is smaller than that.
    pub fn since(self, earlier: Self) -> Option<Self> {
        Some(Self {
            input: self.input.checked_sub(earlier.input)?,
            cache_read: self.cache_read.checked_sub(earlier.cache_read)?,
            cache_write: self.cache_write.checked_sub(earlier.cache_write)?,
            output: self.output.checked_sub(earlier.output)?,
        })
    }
}

/// A conversation that a CLI has kept, and can go on with.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Session {
    pub id: String,
    /// The totals over all of its calls, from a CLI that reports those and not each call's own.
    pub tokens: Option<Tokens>,
    pub cost: Option<Money>,
}

/// How much of a subscription's allowance for some span of time is used.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanWindow {
    /// The CLI's word for it, as in `five_hour`.
    pub name: String,
    /// From 0 to 1.
    pub used: Option<f64>,
    /// Whether the CLI says that it is nearly or wholly spent.
    pub warned: bool,
    pub resets: Option<Timestamp>,
}

/// Whether a call's cost is really paid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Billing {
    #[default]
    Metered,
    /// A plan covers it, so its cost is notional.
    Subscription,
    /// It went past its plan's allowance, and is billed.
    Overage,
}

impl Billing {
    fn is_metered(&self) -> bool {
        *self == Self::Metered
    }
}

/// One run of one agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub role: Role,
    /// The agent's name in `agents.yaml`.
    pub agent: String,
    pub adapter: String,
    pub model: Option<String>,
    pub started: Timestamp,
    pub millis: u64,
    pub tokens: Option<Tokens>,
    pub cost: Option<Money>,
    /// What a budget counts for it when its tokens are known and its cost in dollars is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub estimate_usd: Option<f64>,
    #[serde(default, skip_serializing_if = "Billing::is_metered")]
    pub billing: Billing,
    /// What the CLI last said of its plan.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub plan: Vec<PlanWindow>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<Session>,
    pub prompt: LogName,
    pub log: LogName,
    /// The lenses that its prompt held.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lenses: Vec<String>,
    #[serde(rename = "errand", default, skip_serializing_if = "Option::is_none")]
    pub step_call: Option<StepCall>,
}

impl Call {
    pub fn usd(&self) -> Option<f64> {
        self.cost.as_ref().and_then(Money::in_usd)
    }
}

/// What a call is for, when it is a mission's step and not a card's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepCall {
    pub run: RunId,
    pub step: StepId,
    /// How many times the step has been begun.
    pub attempt: u32,
    /// The mission's role, as in `spec-writer`.
    pub role: String,
    /// The names that its artifact goes by.
    #[serde(default)]
    pub produces: Vec<String>,
    /// Whether its changes are to be merged.
    #[serde(default)]
    pub delivers: bool,
    pub base: Oid,
    /// Its changes as one commit on `base`: those so far in a question, and all in an answer.
    pub work: Option<Oid>,
}
