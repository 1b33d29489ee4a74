//! `roll delta prepare`, `preflight`, `validate`, `conclude`, `status` and `metrics`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::views::{DelegationList, DelegationMetrics, StageView};
use crate::cli::mission::args::one_of;
use crate::cli::output::Format;
use crate::cli::{Exit, open_workspace, print};
use crate::mission::Runs;
use crate::mission::host::delta::{Delegation, Stage, StageResult};
use crate::model::Disposition;
use crate::slot;
use crate::workspace::{Workspace, find_home};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Prepare a slot in which your own agent delivers a card, and print its first prompt
    Prepare {
        /// The card
        id: String,
        /// `verified` wants every criterion proven, and `designed` adds a designer [default: the policy's]
        #[arg(long, value_parser = ["standard", "verified", "designed"])]
        profile: Option<String>,
    },
    /// Save the builder's files and try the gate, without using up a revision
    Preflight {
        /// The delegation, or its card
        #[arg(long)]
        delegation: String,
        /// The only stage that has a preflight
        #[arg(long, value_parser = ["builder"], ignore_case = true)]
        stage: Option<String>,
    },
    /// Check a stage's hand-back, run the gate after the builder's, and print the next prompt
    Validate {
        /// The delegation, or its card
        #[arg(long)]
        delegation: String,
        /// Whose hand-back it is; a peer gives a second opinion, which decides nothing
        #[arg(long, value_parser = one_of::<Stage>(), ignore_case = true)]
        stage: Stage,
        /// Refuse unless this preflight passed on the same files
        #[arg(long, value_name = "FILE")]
        preflight_receipt: Option<PathBuf>,
    },
    /// Say what becomes of the work
    Conclude {
        /// The delegation, or its card
        #[arg(long)]
        delegation: String,
        /// Hand the card to the loop, keep it from the loop, or make it Todo again
        #[arg(long, value_parser = one_of::<Disposition>(), value_name = "WHAT", ignore_case = true)]
        delivery_disposition: Disposition,
    },
    /// List the delegations, or show one with its prompt
    Status {
        /// The delegation, or its card
        #[arg(long, visible_alias = "story")]
        delegation: Option<String>,
    },
    /// Count the delegations by how they came out
    Metrics,
}

pub fn run(command: Command, format: Format) -> Result<Exit> {
    let runs = &Runs::open(&Arc::new(open()?))?;
    let find = |typed: &str| Delegation::find(runs, typed);
    let is_validation = matches!(command, Command::Validate { .. });
    let (delegation, checked) = match command {
        Command::Prepare { id, profile } => {
            (Delegation::prepare(runs, &id, profile.as_deref())?, StageResult::default())
        }
        Command::Preflight { delegation, .. } => find(&delegation)?.preflight(runs)?,
        Command::Validate { delegation, stage, preflight_receipt } => {
            find(&delegation)?.validate(runs, stage, preflight_receipt.as_deref())?
        }
        Command::Conclude { delegation, delivery_disposition } => {
            (find(&delegation)?.conclude(runs, delivery_disposition)?, StageResult::default())
        }
        Command::Status { delegation: Some(typed) } => (find(&typed)?, StageResult::default()),
        Command::Status { delegation: None } => {
            return format.show(&DelegationList::of(runs, &Delegation::all(runs)?));
        }
        Command::Metrics => return format.show(&DelegationMetrics::of(&Delegation::all(runs)?)),
    };
    checked.set_aside.iter().for_each(print::warn);
    let is_fault = checked.is_red() || is_validation && delegation.reason().is_some();
    format.show(&StageView::of(runs, &delegation, &checked)?)?;
    Ok(Exit::fault_if(is_fault))
}

/// A command in a host's slot is about the checkout that the slot belongs to.
fn open() -> Result<Workspace> {
    match slot::find_checkout(&std::env::current_dir()?) {
        Some(checkout) => Workspace::open(&checkout, find_home()?),
        None => open_workspace(),
    }
}
