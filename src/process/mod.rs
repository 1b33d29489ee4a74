//! The one door to a child process.
//!
//! There are two kinds. A [`Tool`] is a program that Roll trusts, such as git. A [`Child`] runs
//! code that an agent may have written: it is confined, bounded in time, logged with secrets
//! masked, and nothing that it starts outlives it.
#![allow(clippy::disallowed_methods, reason = "this is the door")]

mod awake;
mod child;
mod environment;
pub mod filter;
pub mod keeper;
mod keepers;
mod log;
pub mod peer;
mod port;
mod pump;
mod sandbox;
mod secrets;
mod stop;
mod stores;
mod tool;
mod toolchains;
mod tree;
mod unread;

pub use awake::Awake;
pub use child::{Child, Ending, Flow, Stream, private_tmp};
pub use environment::{inherited, secret_variables};
pub use keepers::Keepers;
pub use log::{errors_of, load_both_streams, load_excerpt, replay};
pub use port::Port;
pub use sandbox::{Bounds, Confinement};
pub use secrets::{Audience, Gatherer, Secrets};
pub use stop::{Stop, Stopped};
pub use stores::{CredentialStores, locate, stand_ins};
pub use tool::{Output, Tool, detach, leave_terminal};
pub use toolchains::{toolchain_env, trust_env};
pub use tree::{ask_to_end, end_orphans};
pub use unread::take_unread;

use std::path::PathBuf;

use anyhow::{Context, Result};

/// The running binary. On Linux this still works after an upgrade has replaced the file.
pub fn own_program() -> Result<PathBuf> {
    let pinned = PathBuf::from("/proc/self/exe");
    if pinned.exists() {
        return Ok(pinned);
    }
    std::env::current_exe().context("cannot find Roll's own program")
}
