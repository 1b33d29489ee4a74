//! Scenarios that drive the real binary, one module to a topic.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod support;

mod awkward_input;
mod bad_input;
mod delivery;
mod gitea;
mod github;
mod github_openapi;
mod github_outages;
