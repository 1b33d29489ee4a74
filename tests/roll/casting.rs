//! Scenarios: casting.
