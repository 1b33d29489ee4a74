//! `roll status ci`.

use std::time::Duration;

use anyhow::Result;

use crate::cli::output::{self, Format, View};
use crate::cli::{Exit, print};
use crate::lang::msg;
use crate::report::ci::CiReport;
use crate::text;
use crate::workspace::Workspace;

/// Ask the forge what CI says of the base, or of a card's pull request
///
/// Exits 0 only when it has passed.
#[derive(clap::Args)]
pub struct Args {
    /// A card, for its pull request
    id: Option<String>,
    /// Wait until CI has passed or failed
    #[arg(long)]
    wait: bool,
    /// With --wait, the most seconds to wait
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,
}

pub fn run(workspace: &Workspace, args: &Args, format: Format) -> Result<Exit> {
    let patience = Duration::from_secs(if args.wait { args.timeout.into() } else { 0 });
    let report = CiReport::fetch(workspace, args.id.as_deref(), patience)?;
    let exit = format.show(&report)?;
    if args.wait && report.is_pending() {
        let waited = text::count(args.timeout as usize, "second");
        print::warn(msg!("gave up after {}; a larger `--timeout` waits longer", waited));
    }
    Ok(exit)
}

impl View for CiReport {
    fn draw(&self) -> Result<()> {
        output::listing(self.lines())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(!self.has_passed())
    }
}
