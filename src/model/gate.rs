//! What a gate ran, and what that proved.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::Oid;
use crate::lang::Message;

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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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
        self.into()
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
pub struct CriterionResult {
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
    pub note: Option<Message>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub basis: Option<Basis>,
    /// The tests that failed on wrong code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub noticed_by: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mutant: Option<Mutant>,
}

impl CriterionResult {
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
    pub what: Message,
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
    pub note: Option<Message>,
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
    pub criteria: Vec<CriterionResult>,
    pub weakened: Vec<Weakening>,
    pub captures: Vec<Capture>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_tests: Option<OldTests>,
    /// Whether its slot had kept something from an earlier tree.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub warm: bool,
    /// What it found that only the owner can allow.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub held: Vec<Message>,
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
        let command =
            |checked: &CriterionResult| checked.after.as_ref().map(|run| run.command.clone());
        let own = self.criteria.iter().find(|checked| checked.id == id).and_then(command);
        let others = self.criteria.iter().filter(|other| other.id != id && own.is_some());
        others.filter(|other| command(other) == own).map(|other| other.id.as_str()).collect()
    }
}
