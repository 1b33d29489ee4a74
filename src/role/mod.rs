//! Casts an agent for a role, and runs it once.

pub mod cast;
