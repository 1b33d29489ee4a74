//! Scenarios that drive the real binary, one module to a topic.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod support;

mod backlog;
mod cli;
mod codebase;
mod evidence;
mod forge;
mod r#loop;
mod missions;
mod project;
mod real_agents;
mod real_runners;
mod roles;
mod stored;
mod toolchains;
