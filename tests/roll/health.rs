//! Scenarios: health.
