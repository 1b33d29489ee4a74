//! Scenarios: toolchains.
