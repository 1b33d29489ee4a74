//! Work inside the owner's own coding agent: its hooks, their guards, and delegated cards.

pub mod delta;
pub mod guard;
pub mod hook;
pub mod reply;
