//! Roll works through a backlog with the AI coding CLIs that its owner already has, and proves
//! what it delivered.
//!
//! The interface is the command line and the files under `.roll/`, so there is no library. One would
//! lengthen the build, because it is compiled whole, with the derived code that nothing calls.
//!
//! The modules are declared from the top down, and each uses only those below it.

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

fn main() -> std::process::ExitCode {
    cli::main()
}
