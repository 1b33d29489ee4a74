//! Scenarios: parallel.
