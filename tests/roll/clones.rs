//! Scenarios: clones.
