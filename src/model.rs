//! The facts that the ledger's events and the evidence manifest are made of.
//!
//! Both are stored formats: a field may be added with a default, and none is renamed or removed.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::ids::{CardId, Oid, Role, RunId, StepId};

/// A card as it stood when a cycle read it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub id: CardId,
    pub title: String,
    pub epic: String,
    /// The spec's text after its front matter. Empty when the card has no spec.
    pub spec: String,
    /// Never empty: a card with no criteria has an `AC1` that is made from its title.
    pub criteria: Vec<Criterion>,
    pub manual_merge: bool,
    pub display: Display,
    /// The tracker's issue that the card came from.
    pub issue: Option<u64>,
    /// The spec's `labels`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// The only paths that the card may change, as globs. Empty means any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub write_scope: Vec<String>,
    /// The builder that the row's `agent:` tag names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub depends_on: Vec<CardId>,
    /// It merged before, and the owner has it built again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_reopened: bool,
    /// The merge that this cycle reverts. Only such a brief has no criteria.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undoes: Option<Oid>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Criterion {
    /// `AC1`, `AC2` and so on.
    pub id: String,
    pub text: String,
    /// The owner's own check, which no agent can replace.
    pub verify: Option<String>,
    /// A designer's check that the owner has not confirmed. It counts as a builder's.
    pub suggested: Option<String>,
    /// The owner or the designer says that it is true already, and has to stay true.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub holds: bool,
}

/// What a card has to show, beyond its checks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Display {
    /// The spec's `deliverable_url` values.
    pub urls: Vec<String>,
    /// The spec's `deliverable_cmd` values.
    pub commands: Vec<String>,
    /// Whether the card says that its result is something to look at.
    pub visual: bool,
    /// The owner's reason why there is nothing to capture.
    pub exemption: Option<String>,
    /// Claims about the world outside the repository, which Roll cannot check.
    pub outward: Vec<String>,
}

/// Whose fault a failed cycle is. Only `Card` uses up a card's attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Card,
    Env,
    Harness,
    Unknown,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::Card => "card",
            Self::Env => "env",
            Self::Harness => "harness",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub reason: String,
}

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

/// A kept file's path, both below the ledger's folder and inside a cycle's evidence.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct LogName(pub String);

/// One run of a shell command, as Roll saw it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CommandRun {
    pub command: String,
    /// The exit status, or 128 plus the signal. `None` when Roll ended it at its time limit.
    pub exit: Option<i32>,
    pub millis: u64,
    pub log: LogName,
}

impl CommandRun {
    pub fn passed(&self) -> bool {
        self.exit == Some(0)
    }

    pub fn duration(&self) -> Duration {
        Duration::from_millis(self.millis)
    }
}

/// How much a criterion's check shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    /// Passes with the change, and was seen to fail on wrong code.
    Proven,
    /// The criterion has to stay true, and the check passes before and after the change.
    Holds,
    /// Fails on the base only because something is missing there, or only reads the code's text.
    Present,
    /// Passes with the change, and was not seen to fail without it.
    Passes,
    /// Cannot be checked here, for a stated reason.
    Unverified,
    /// Has no check and no reason.
    Claimed,
    /// Fails with the change.
    Failed,
}

impl Proof {
    pub fn name(self) -> &'static str {
        match self {
            Self::Proven => "proven",
            Self::Holds => "holds",
            Self::Present => "present",
            Self::Passes => "passes",
            Self::Unverified => "unverified",
            Self::Claimed => "claimed",
            Self::Failed => "failed",
        }
    }

    pub fn is_green(self) -> bool {
        matches!(self, Self::Proven | Self::Holds)
    }
}

/// How a check was seen to fail on wrong code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// A test ran and failed on the base.
    Test,
    /// The base cannot run the check, which failed on a mutant of the new code.
    Mutant,
    /// It has no known runner, fails on the base, and loads the changed code.
    Behaviour,
    /// It is of documents or data, and fails on the base.
    Data,
}

/// One line of the new code made wrong, and the check's run on that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mutant {
    pub path: String,
    pub line: usize,
    pub original: String,
    pub mutated: String,
    pub run: CommandRun,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    Owner,
    Builder,
}

/// What Roll found out about one criterion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Checked {
    /// The criterion's id.
    pub id: String,
    pub proof: Proof,
    /// Who wrote the check, when there is one.
    pub author: Option<Author>,
    /// The check on the commit.
    pub after: Option<CommandRun>,
    /// The check on the base plus the card's tests.
    pub before: Option<CommandRun>,
    /// Why it is unverified, or why the exit statuses do not tell the whole story.
    pub note: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// The tests that failed on wrong code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub noticed_by: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutant: Option<Mutant>,
}

impl Checked {
    /// A criterion that has no check.
    pub fn claimed(id: &str) -> Self {
        Self {
            id: id.to_owned(),
            proof: Proof::Claimed,
            author: None,
            after: None,
            before: None,
            note: None,
            basis: None,
            noticed_by: Vec::new(),
            mutant: None,
        }
    }

    /// Whether it is from Roll 5.0.0, which took any failure on the base for proof.
    pub fn is_weakly_proven(&self) -> bool {
        self.proof == Proof::Proven && self.basis.is_none()
    }
}

/// The base's tests, run on the new code.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OldTests {
    pub run: CommandRun,
    /// Those that fail there and that the card rewrote. Where no runner names them, their files.
    pub changed: Vec<String>,
}

/// A sign that a change makes the tests ask for less.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Weakening {
    pub path: String,
    /// As in "removes 3 assertions".
    pub what: String,
}

/// A page or a command's output, before and after the change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Capture {
    pub kind: CaptureKind,
    /// The URL or the command.
    pub target: String,
    pub before: Option<LogName>,
    pub after: Option<LogName>,
    /// Why one of the two is missing.
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CaptureKind {
    /// A PNG file.
    Page,
    /// Text with its ANSI colours.
    Terminal,
}

/// Everything that Roll ran on one tree. It stops at the first stage that is red.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gate {
    pub tree: Oid,
    /// `None` when the repository has no pre-commit hook.
    pub hook: Option<CommandRun>,
    pub test: Option<CommandRun>,
    /// A red run of the test command on this same tree, which makes a green `test` flaky.
    pub flaky: Option<CommandRun>,
    pub criteria: Vec<Checked>,
    pub weakened: Vec<Weakening>,
    pub captures: Vec<Capture>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_tests: Option<OldTests>,
    /// Whether its slot had kept something from an earlier tree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub warm: bool,
    /// What it found that only the owner can allow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<String>,
}

impl Gate {
    /// One that has run nothing yet.
    pub fn of(tree: Oid) -> Self {
        Self {
            tree,
            hook: None,
            test: None,
            flaky: None,
            criteria: Vec::new(),
            weakened: Vec::new(),
            captures: Vec::new(),
            old_tests: None,
            warm: false,
            held: Vec::new(),
        }
    }

    /// The other criteria that have the same check as the one called `id`.
    pub fn list_sharing(&self, id: &str) -> Vec<&str> {
        let command = |checked: &Checked| checked.after.as_ref().map(|run| run.command.clone());
        let own = self.criteria.iter().find(|checked| checked.id == id).and_then(command);
        let others = self.criteria.iter().filter(|other| other.id != id && own.is_some());
        others.filter(|other| command(other) == own).map(|other| other.id.as_str()).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Accept,
    Revise,
    Reject,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accept => "accept",
            Self::Revise => "revise",
            Self::Reject => "reject",
        }
    }
}

/// A reviewer's answer about one diff.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub agent: String,
    pub verdict: Verdict,
    /// From 0 to 10.
    pub score: f64,
    pub findings: Vec<String>,
    pub independence: Independence,
}

/// How far the reviewer stands from the builder. Its context is always fresh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Independence {
    OtherVendor,
    /// Another agent, whose vendor is the builder's or is not known.
    OtherAgent,
    SameAgent,
    /// The owner's own agent handed the verdict in, so not even a fresh context is known.
    Unknown,
}

/// How a task was routed. The task's own text is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RouteCard {
    /// `feature`, `integration` or `identity`.
    pub task_type: String,
    /// `mission`, `pack` or `free`.
    pub level: String,
    pub mission: Option<String>,
    pub pack: Option<String>,
    /// The pack that routing would have taken by itself.
    pub suggested_pack: Option<String>,
    pub confidence: f64,
    /// The owner asked for a pack, and the task's words pointed to another.
    pub redirected: bool,
    pub composite: bool,
    pub chain: Vec<String>,
    pub reason: String,
    pub expected_artifact: Option<String>,
}

/// The owner's choices for a card that their own agent delivers. All else is in its cycle.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DelegationRecord {
    /// It names the folder of the hand-backs too.
    pub id: crate::ids::RunId,
    pub story: crate::ids::CardId,
    pub cycle: crate::ids::CycleId,
    /// `standard`, `verified` or `designed`.
    pub profile: String,
    pub disposition: Option<Disposition>,
    /// A second opinion, with the tree that it is about.
    pub peer: Option<serde_json::Value>,
}

/// What the owner has decided about a delegation's work.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Disposition {
    /// Hand the card to the loop, which lands it.
    OwnerContinue,
    /// Save the work, lift the guards, and keep the card from the loop.
    OwnerHold,
    /// Save the work, and make the card Todo again.
    OwnerRedelegate,
}
