//! The facts that the ledger's events and the evidence manifest are made of.
//!
//! Both are stored formats: a field may be added with a default, and none is renamed or removed.

mod brief;
mod call;
mod failure;
mod gate;
mod review;
mod routing;

pub use brief::{Brief, Criterion, Display};
pub use call::{Billing, Call, Money, PlanWindow, Session, StepCall, Tokens};
pub use failure::{Cause, Failure};
pub use gate::{
    Author, Basis, Capture, CaptureKind, CommandRun, CriterionResult, Gate, LogName, Mutant,
    OldTests, Proof, Weakening,
};
pub use review::{Independence, Review, Verdict};
pub use routing::{DelegationRecord, Disposition, RouteCard};
