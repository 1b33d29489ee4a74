//! `roll setup`.

use std::io::{self, IsTerminal};

use anyhow::Result;
use serde::Serialize;

use super::output::{Format, View};
use super::{Exit, print};
use crate::error::{Refusal, refuse};
use crate::files::LossyPath;
use crate::git::Repo;
use crate::lang::{msg, t};
use crate::project::init::record;
use crate::project::setup::offboard::{OffboardPlan, OffboardStep};
use crate::project::setup::{Client, FileOutcome, SetupRecord, find_clients};
use crate::text;
use crate::workspace::{Workspace, find_home};

/// Give your coding clients Roll's conventions and skills
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    sync: Syncing,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Sync only the skills
    Skills(Syncing),
    /// Remove what `roll setup` and this project's `roll init` added; the backlog and evidence stay
    Offboard {
        /// Leave the other as it is
        #[arg(long, value_enum)]
        only: Option<Part>,
        /// Do it without asking
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Project,
    Clients,
}

#[derive(clap::Args)]
struct Syncing {
    /// Write over your edits to Roll's block and skills
    #[arg(long, short)]
    force: bool,
    /// Choose the clients again; with no terminal to ask on, all that are installed
    #[arg(long)]
    reselect: bool,
    /// Choose exactly these clients, now and from now on
    #[arg(long, value_delimiter = ',', conflicts_with = "reselect")]
    clients: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    match args.command {
        None => sync(&args.sync, true),
        Some(Command::Skills(args)) => sync(&args, false),
        Some(Command::Offboard { only, yes }) => offboard(only, yes),
    }
}

fn choose(args: &Syncing, record: &mut SetupRecord) -> Result<Vec<Client>> {
    let mut clients = find_clients()?;
    let names: Vec<_> = clients.iter().map(|client| client.name).collect();
    if let Some(unknown) = args.clients.iter().find(|name| !names.contains(&name.as_str())) {
        let message = msg!("there is no client `{}`", text::one_line(unknown));
        return Err(refuse(message, msg!("use any of: {}", names.join(", "))));
    }
    let is_named = |client: &Client| args.clients.iter().any(|name| name == client.name);
    if args.reselect || !args.clients.is_empty() {
        record.declined.clear();
        for client in &clients {
            let is_wanted = match args.reselect {
                true if client.is_installed && io::stdin().is_terminal() => {
                    print::confirm(msg!("Set up {}?", client.name))?
                }
                true => true,
                false => is_named(client),
            };
            record.declined.extend((!is_wanted).then(|| client.name.to_owned()));
        }
    }
    clients
        .retain(|one| (one.is_installed || is_named(one)) && !record.declined.contains(one.name));
    Ok(clients)
}

fn sync(args: &Syncing, with_conventions: bool) -> Result<Exit> {
    let mut record = SetupRecord::load(&find_home()?)?;
    let clients = choose(args, &mut record)?;
    let (mut plan, declined) = (OffboardPlan::default(), record.declined.clone());
    plan.add_clients(&mut record, |client| declined.contains(client));
    if plan.changes_anything() {
        plan.apply()?;
        account(&plan, true).iter().for_each(|line| tell!("{line}"));
    }
    record.save()?;

    let (mut files, mut failed) = (Vec::new(), false);
    for client in &clients {
        for wanted in client.wanted(with_conventions) {
            match record.sync(client, &wanted, args.force) {
                Ok(outcome) => files.push(SyncedFile {
                    client: client.name,
                    path: LossyPath(wanted.path),
                    outcome,
                }),
                Err(error) => failed |= super::report(&error) != Exit::Success,
            }
        }
    }
    let clients = clients.iter().map(|client| client.name).collect();
    args.format.show(&Synced { files, clients, failed })
}

#[derive(Serialize)]
struct Synced {
    files: Vec<SyncedFile>,
    #[serde(skip)]
    clients: Vec<&'static str>,
    #[serde(skip)]
    failed: bool,
}

#[derive(Serialize)]
struct SyncedFile {
    client: &'static str,
    path: LossyPath,
    outcome: FileOutcome,
}

impl View for Synced {
    fn draw(&self) -> Result<()> {
        for SyncedFile { client, path, outcome } in &self.files {
            let path = print::path(path);
            match outcome {
                FileOutcome::Added => out!("{client}: added {path}")?,
                FileOutcome::Updated => out!("{client}: updated {path}")?,
                FileOutcome::Kept => {
                    out!("{client}: kept your version of {path}; `--force` replaces it")?
                }
                FileOutcome::Current => {}
            }
        }
        if self.clients.is_empty() {
            out!("No coding client is installed and chosen. Install one, or use `--reselect`.")?;
        } else if !self.failed {
            out!("Set up: {}. `roll setup offboard` undoes it.", self.clients.join(", "))?;
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.failed)
    }
}

fn account(plan: &OffboardPlan, is_done: bool) -> Vec<String> {
    let line = |(path, undo): &(std::path::PathBuf, OffboardStep)| {
        let path = print::path(path);
        match (undo, is_done) {
            (OffboardStep::Remove, true) => t!("Removed {path}"),
            (OffboardStep::Remove, false) => t!("Would remove {path}"),
            (OffboardStep::Rewrite(_), true) => t!("Removed Roll's text from {path}"),
            (OffboardStep::Rewrite(_), false) => t!("Would remove Roll's text from {path}"),
            (OffboardStep::Keep(why), true) => t!("Kept {path}: {}", why.edit(text::one_line)),
            (OffboardStep::Keep(why), false) => {
                t!("Would keep {path}: {}", why.edit(text::one_line))
            }
        }
    };
    plan.steps.iter().map(line).collect()
}

fn offboard(only: Option<Part>, yes: bool) -> Result<Exit> {
    let (home, mut plan) = (find_home()?, OffboardPlan::default());
    let mut record = SetupRecord::load(&home)?;
    if only != Some(Part::Project) {
        plan.add_clients(&mut record, |_| true);
        record.declined.clear();
    }
    let repo = match Repo::discover(&std::env::current_dir()?) {
        Err(error) if error.is::<Refusal>() && only != Some(Part::Project) => None,
        repo => Some(repo?).filter(|repo| repo.root().join(record::FILE).exists()),
    };
    if let Some(repo) = repo.filter(|_| only != Some(Part::Clients)) {
        if Workspace::open(repo.root(), home)?.loop_is_alive()? {
            return Err(refuse("a loop is running here", "end it with `roll loop stop`"));
        }
        plan.add_project(repo.root())?;
    }
    let print = |is_done| account(&plan, is_done).iter().try_for_each(|line| out!("{line}"));
    if !plan.changes_anything() {
        print(true)?;
        out!("There is nothing to remove.")?;
        return Ok(Exit::Success);
    }
    if !yes {
        print(false)?;
        if !print::confirm("Go ahead?")? {
            tell!("Nothing was changed. `--yes` does it without asking.");
            return Ok(Exit::Success);
        }
    }
    plan.apply()?;
    record.save()?;
    if yes {
        print(true)?
    } else {
        out!("Done.")?
    }
    Ok(Exit::Success)
}
