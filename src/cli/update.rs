//! `roll update`.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{Exit, print};
use crate::error::refuse;
use crate::lang::msg;
use crate::process::Tool;
use crate::project::setup::SetupRecord;
use crate::project::update::{Cargo, Installed};
use crate::text;
use crate::workspace::find_home;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Upgrade Roll the way that it was installed, and sync the conventions again
#[derive(clap::Args)]
pub struct Args {
    /// Say what would be done, and do nothing
    #[arg(long)]
    dry_run: bool,
    /// Do it without asking
    #[arg(long, short)]
    yes: bool,
}

pub fn run(args: Args) -> Result<Exit> {
    // Once cargo has replaced the file, the system no longer gives this path.
    let program = std::env::current_exe().and_then(|path| path.canonicalize());
    let program = program.context("cannot find Roll's own program")?;
    let installed = Installed::find(&program)?;
    explain(&installed, &program)?;
    let cargo = match &installed {
        Installed::Cargo(cargo) => Some(cargo),
        _ => None,
    };
    let setup = choose_setup()?;
    match setup.map(|words| words.join(" ")) {
        Some(command) => out!("`roll {command}` then syncs your coding clients again.")?,
        None => out!(
            "No coding client is set up, so there is nothing to sync; `roll setup` would do that."
        )?,
    }
    if args.dry_run || (cargo.is_none() && setup.is_none()) {
        return Ok(Exit::Success);
    }
    let question = if cargo.is_some() { "Go ahead?" } else { "Sync them now, from this version?" };
    if !args.yes && !print::confirm(question)? {
        tell!("Nothing was changed. `--yes` does it without asking.");
        return Ok(if cargo.is_some() { Exit::Refused } else { Exit::Success });
    }
    if let Some(cargo) = cargo {
        upgrade(cargo, &program)?;
    }
    let synced = setup.map(|words| Tool::new(&program).args(words).attached()).transpose()?;
    Ok(Exit::fault_if(synced == Some(false)))
}

/// The form of `roll setup` that the owner last used, if they have used any.
fn choose_setup() -> Result<Option<&'static [&'static str]>> {
    Ok(match SetupRecord::load(&find_home()?) {
        Ok(record) if !record.is_set_up() => None,
        Ok(record) if !record.has_conventions() => Some(&["setup", "skills"]),
        // A newer Roll may well read the record, and otherwise it says what is wrong.
        Ok(_) | Err(_) => Some(&["setup"]),
    })
}

fn explain(installed: &Installed, program: &Path) -> Result<()> {
    let program = print::path(program);
    match installed {
        Installed::Cargo(cargo) => {
            let command = cargo.shown();
            out!("Cargo installed Roll {VERSION}, and this upgrades it:\n  {command}")?;
            if let Some(folder) = cargo.folder.as_deref().map(print::path) {
                out!("That builds {folder} as it is now, so pull there first.")?;
            }
        }
        Installed::Pinned { cargo, pin } => {
            let (command, pin) = (cargo.shown(), text::one_line(pin));
            out!(
                "Cargo installed Roll {VERSION} at `{pin}`, which you chose. To upgrade, run this with a newer one:\n  {command}"
            )?;
        }
        Installed::Homebrew(formula) => {
            let formula = text::one_line(formula);
            out!("Homebrew installed Roll {VERSION}. To upgrade, run:\n  brew upgrade {formula}")?;
        }
        Installed::Built(checkout) => {
            let checkout = checkout.as_deref().map_or("?".to_owned(), print::path);
            out!(
                "Roll {VERSION} was built in a checkout ({checkout}). To upgrade, run `git pull` there and build it again."
            )?;
        }
        Installed::Copied => {
            out!(
                "Nothing records how Roll {VERSION} came to {program}. To upgrade, get the newer archive or package from where you got this one, and replace that file."
            )?;
        }
    }
    Ok(())
}

fn upgrade(cargo: &Cargo, program: &Path) -> Result<()> {
    if let Some(folder) = cargo.folder.as_ref().filter(|folder| !folder.is_dir()) {
        let folder = print::path(folder);
        return Err(refuse(
            msg!("Roll was installed from {folder}, which is gone"),
            "run `cargo install --locked --path .` in a new checkout",
        ));
    }
    let tool = which::which("cargo")
        .map_err(|_| refuse("`cargo` is not on PATH", "install Rust, or put cargo on PATH"))?;
    // The current project's toolchain file and cargo settings have no say in how Roll is built.
    let away = cargo.folder.as_deref().or(program.parent()).unwrap_or(program);
    if !Tool::new(tool).args(&cargo.arguments).dir(away).attached()? {
        bail!(msg!("cargo failed, and Roll is still {VERSION}"));
    }
    let answer = Tool::new(program).arg("--version").timeout(Duration::from_secs(30)).output()?;
    if !answer.succeeded() {
        let said = text::one_line(&answer.stderr);
        bail!(msg!("the new Roll does not start: {said}"));
    }
    match text::one_line(&answer.text()).rsplit(' ').next().unwrap_or_default() {
        VERSION => out!("Roll is up to date, at {VERSION}.")?,
        new => out!("Roll went from {VERSION} to {new}.")?,
    }
    Ok(())
}
