//! Roll works through a backlog with the AI coding CLIs that its owner already has, and proves
//! what it delivered.
//!
//! The interface is the command line and the files under `.roll/`, so the crate exports only
//! [`run`]. The modules are declared from the top down, and each uses only those below it.

mod cli;

mod release;

mod project;

mod report;

mod mission;

mod engine;

mod role;

mod lens;

mod evidence;

mod board;

mod forge;

mod agent;

mod backlog;

mod slot;

mod workspace;

mod ledger;

mod model;

mod git;

mod process;

mod templates;

mod builtin;

mod config;

mod files;

mod glob;

mod shell;

mod text;

mod ids;

mod error;

mod lang;

mod threads;

mod crash;

/// Runs the `roll` command line with this process's arguments, and returns its exit status.
pub fn run() -> std::process::ExitCode {
    cli::main()
}
