//! Scenarios: unattended.
