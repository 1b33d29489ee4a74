//! Work that is larger than a card: a graph of role steps with checked hand-offs.
//!
//! | Part | Job |
//! | --- | --- |
//! | [`definition`] | A mission as data: its steps, loops and escalations |
//! | [`route`] | Which mission, pack or roles suit a task |
//! | [`run`] | A run as the fold of its events, and every change to it as a pure function |
//! | [`runs`] | A project's runs in the ledger and on disk, checked against git |
//! | [`artifact`] | What a step hands in: findings, a verdict, a hand-back |
//! | [`kinds`] | What only the audit, the swarm, the brainstorm and the band need |
//! | [`go`] | Steps that agents do, unattended |
//! | [`host`] | Steps and cards that the owner's own agent does |
//! | [`page`] | A run's HTML page |

pub mod artifact;
mod confidence;
pub mod definition;
pub mod go;
pub mod host;
pub mod kinds;
pub mod page;
pub mod route;
pub mod run;
pub mod runs;
mod word;

pub use artifact::hand_back::StepHandBack;
pub use confidence::Confidence;
pub use definition::catalog::Catalog;
pub use definition::words::StepGate;
pub use definition::{Item, Mission, StepDefinition, TaskPart, free_id};
pub use run::decide::RunRequest;
pub use run::{By, Delivered, HandedIn, InterventionKind, Run, RunState, RunStep, StepState};
pub use runs::complete::{Completion, Submission};
pub use runs::context::{GateOutcome, StepContext};
pub use runs::guidance::Guidance;
pub use runs::{NewRun, Runs};
pub use word::{NamedVariant, parse_word, words};
