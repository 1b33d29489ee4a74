//! Casts an agent for a role, tells it what the job is, runs it once and reads its hand-back.

mod call;
pub mod cast;
pub mod design;
pub mod hand_back;
pub mod prompt;

pub use call::{Assignment, Caller, Heard, Watch};
