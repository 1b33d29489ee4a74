//! Casts an agent for a role, tells it what the job is, runs it once and reads its hand-back.

pub mod artifact;
mod assemble;
mod background;
pub mod build;
mod call;
pub mod cast;
pub mod context;
pub mod contract;
pub mod design;
pub mod document;
pub mod envelope;
pub mod eval;
pub mod hand_back;
pub mod launch;
pub mod library;
pub mod prompt;
pub mod tampering;

pub use assemble::{Prompt, Topic, assemble, check_loop, load_role};
pub use call::{Assignment, CallResult, Caller, Cap, StepTerms};
