//! `roll test`.

use std::sync::Arc;

use anyhow::Result;

use super::{Exit, open_workspace, print};
use crate::lang::msg;
use crate::project::trial::{self, Printed};
use crate::slot::{Purpose, Slots};
use crate::text;

/// Run the test command on your files as the gate would: in a slot, confined
#[derive(clap::Args)]
pub struct Args {
    /// Print where the tests would run and what confines them, and run nothing
    #[arg(long = "where", conflicts_with = "reset")]
    place: bool,
    /// Remove the gate's slots and caches, and run nothing
    #[arg(long)]
    reset: bool,
    /// More arguments for the test command
    #[arg(last = true)]
    arguments: Vec<String>,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = Arc::new(open_workspace()?);
    let slots = Slots::open(&workspace)?;
    if args.place {
        let confinement =
            slots.confinement().map_or("unconfined".into(), |by| msg!("confined by {}", by.name));
        out!("host: in a gate slot under {}, {confinement}", slots.folder().display())?;
        return Ok(Exit::Success);
    }
    if args.reset {
        let (removed, in_use) = slots.remove_unused(&[Purpose::Gate])?;
        out!("Removed {}; {in_use} in use.", text::count(removed, "gate slot"))?;
        return Ok(Exit::Success);
    }
    let mut printed = Ok(());
    let fault = trial::run(&workspace, &slots, &args.arguments, &mut |line| match line {
        Printed::Out(line) if printed.is_ok() => printed = out!("{}", text::plain(line)),
        Printed::Out(_) => {}
        Printed::Err(line) => tell!("{}", text::plain(line)),
    })?;
    match &fault {
        Some(fault) => print::warn(fault),
        None => tell!("The tests pass."),
    }
    Ok(Exit::fault_if(fault.is_some() || printed.is_err()))
}
