//! Runs a mission unattended.
