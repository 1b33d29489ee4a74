//! Casts an agent for a role, tells it what the job is, runs it once and reads its hand-back.

pub mod artifact;
mod assemble;
pub mod build;
pub mod builtin;
mod call;
pub mod cast;
pub mod context;
pub mod contract;
pub mod design;
pub mod envelope;
pub mod eval;
pub mod hand_back;
pub mod launch;
pub mod lens;
pub mod library;
mod page;
pub mod planted;
pub mod prompt;

pub use assemble::{Prompt, Topic, assemble, check_loop, load_role};
pub use call::{Assignment, Caller, Cap, Heard, StepTerms};
pub use page::{front_matter, persona_in};
