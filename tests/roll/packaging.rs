//! Scenarios: packaging.
