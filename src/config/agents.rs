//! `agents.yaml`.
