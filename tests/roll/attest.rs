//! Scenarios: attest.
