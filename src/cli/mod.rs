//! The command line: a file for each command, which parses, calls and prints.

#[macro_use]
mod print;

mod agent;
mod attest;
mod backlog;
mod config;
mod delta;
mod demo;
mod design;
mod doctor;
mod findings;
mod help;
mod idea;
mod inbox;
mod init;
mod language;
mod lens;
mod r#loop;
mod mission;
mod next;
mod north;
mod output;
mod raw_args;
mod release;
mod role;
mod setup;
mod show;
mod status;
mod story;
mod supervisor;
mod talk;
mod test;
mod update;
mod values;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{ArgAction, CommandFactory, Parser, Subcommand};
use console::style;

use self::raw_args::RawArgs;
use crate::agent::acp;
use crate::board::Stores;
use crate::error::{self, Refusal};
use crate::lang::{self, Lang, t};
use crate::ledger::Ledger;
use crate::process::{filter, keeper};
use crate::workspace::{Workspace, explain_inner_project, find_home, find_inner_project};

/// Works through a backlog with the AI coding CLIs you already have, and proves what it delivered.
#[derive(Parser)]
#[command(name = "roll", version, disable_version_flag = true, max_term_width = 100)]
#[command(disable_help_subcommand = true)]
struct Cli {
    /// Print the version
    #[arg(short = 'v', long, short_alias = 'V', action = ArgAction::Version)]
    version: (),
    /// Print without colours, as NO_COLOR does
    #[arg(long, global = true)]
    no_color: bool,
    /// Speak English (en) or Chinese (zh), as ROLL_LANG does
    #[arg(long, global = true, value_parser = language::parse)]
    lang: Option<Lang>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Args),
    Idea(idea::Args),
    Loop(r#loop::Args),
    Status(status::Args),
    Attest(attest::Args),
    Next(next::Args),
    Inbox(inbox::Args),
    Show(show::Args),
    /// Answer a blocked card's question, so that it goes on from its work
    Answer(talk::WordsArgs),
    /// Send a card back to its builder with your words, or follow up one that has merged
    Revise(talk::WordsArgs),
    /// Revert a card that has merged, through the gate and the forge
    Undo(talk::Removal),
    /// Give up a card that has not merged, keeping its work
    Drop(talk::Removal),
    Backlog(backlog::Args),
    Design(design::Args),
    Story(story::Args),
    North(north::Args),
    Supervisor(supervisor::Args),
    Test(test::Args),
    Agent(agent::Args),
    Delta(delta::Args),
    Role(role::Args),
    Lens(lens::Args),
    Mission(mission::Args),
    Config(config::Args),
    Setup(setup::Args),
    Doctor(doctor::Args),
    Release(release::Args),
    Update(update::Args),
    Demo(demo::Args),
    Help(help::Args),
    Completions(help::Completions),
    Man(help::Man),
}

// The commands that a shell's prompt or a hook runs all day. A line that is one of these is read
// without building the whole tree of commands.
#[derive(Parser)]
enum Frequent {
    Status(status::Args),
    Lens(lens::Args),
}

/// How a command that ran to its end came out. A [`Refusal`] is exit status 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Exit {
    Success = 0,
    /// A card did not merge, or a check found a fault.
    Fault = 1,
    /// It has already said why.
    Refused = 2,
}

impl Exit {
    fn fault_if(found: bool) -> Self {
        if found { Self::Fault } else { Self::Success }
    }
}

pub fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().collect();
    if args.get(1).is_some_and(|first| first == keeper::ARGUMENT) {
        return keeper::main();
    } else if args.get(1).is_some_and(|first| first == filter::ARGUMENT) {
        return filter::main(&args[2..]);
    } else if args.get(1).is_some_and(|first| first == acp::client::ARGUMENT) {
        return acp::client::main(&args[2..]);
    }
    let typed = RawArgs::read(&args);
    language::choose(&typed);
    let is_hook = typed.is_hook();
    if typed.words.is_empty() && typed.wants_help() {
        console::set_colors_enabled(console::colors_enabled() && !typed.has("--no-color"));
        return finish(help::overview());
    }
    let args = raw_args::subcommand_first(args);
    if let Ok(frequent) = Frequent::try_parse_from(&args) {
        return finish(match frequent {
            Frequent::Status(args) => status::run(args),
            Frequent::Lens(args) => lens::run(args),
        });
    }
    let cli = match Cli::try_parse_from(&args) {
        Ok(cli) => cli,
        // To Claude Code, the exit status of wrong usage means "block this prompt".
        Err(error) if is_hook && error.use_stderr() => {
            tell!("{error}");
            return ExitCode::SUCCESS;
        }
        Err(error) if lang::current() == Lang::Zh => {
            let answered = language::answer(Cli::command(), &args, &error);
            return finish(answered.map_err(Into::into));
        }
        Err(error) => error.exit(),
    };
    if cli.no_color {
        console::set_colors_enabled(false);
        console::set_colors_enabled_stderr(false);
    }
    finish(dispatch(cli.command))
}

fn finish(result: Result<Exit>) -> ExitCode {
    ExitCode::from(result.unwrap_or_else(|error| report(&error)) as u8)
}

fn dispatch(command: Option<Command>) -> Result<Exit> {
    let Some(command) = command else { return help::overview() };
    match command {
        Command::Init(args) => init::run(args),
        Command::Idea(args) => idea::run(args),
        Command::Loop(args) => r#loop::run(args),
        Command::Status(args) => status::run(args),
        Command::Attest(args) => attest::run(args),
        Command::Next(args) => next::run(args),
        Command::Inbox(args) => inbox::run(args),
        Command::Show(args) => show::run(&open_workspace()?, &args.id, args.format),
        Command::Answer(args) => talk::answer(&args),
        Command::Revise(args) => talk::revise(&args),
        Command::Undo(args) => talk::undo(&args),
        Command::Drop(args) => talk::drop_card(&args),
        Command::Backlog(args) => backlog::run(args),
        Command::Design(args) => design::run(args),
        Command::Story(args) => story::run(args),
        Command::North(args) => north::run(args),
        Command::Supervisor(args) => supervisor::run(args),
        Command::Test(args) => test::run(args),
        Command::Agent(args) => agent::run(args),
        Command::Delta(args) => delta::run(args),
        Command::Role(args) => role::run(args),
        Command::Lens(args) => lens::run(args),
        Command::Mission(args) => mission::run(args),
        Command::Config(args) => config::run(args),
        Command::Setup(args) => setup::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Release(args) => release::run(args),
        Command::Update(args) => update::run(args),
        Command::Demo(args) => demo::run(args),
        Command::Help(args) => help::run(args),
        Command::Completions(args) => help::completions(args),
        Command::Man(help::Man {}) => help::man(),
    }
}

fn report(error: &anyhow::Error) -> Exit {
    // Whoever was reading has what they wanted, as with `roll backlog | head`.
    if error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        return Exit::Success;
    }
    print::labelled(style(t!("error:")).red(), &lang::say(error::with_causes(error)));
    let hint =
        |hint: &dyn std::fmt::Display| print::labelled(style(t!("hint:")).cyan(), &lang::say(hint));
    match error.downcast_ref::<Refusal>() {
        Some(refusal) => {
            hint(&refusal.hint);
            Exit::Refused
        }
        None if error::is_disk_full(error) => {
            hint(
                &"free some disk space (`roll loop gc` removes the slots), and run it again; nothing is lost",
            );
            Exit::Fault
        }
        None => Exit::Fault,
    }
}

/// Opens the project that the current folder is in, and passes on its policy's warnings.
fn open_workspace() -> Result<Workspace> {
    let workspace = Workspace::open_here()?;
    workspace.policy.warnings.iter().for_each(print::warn);
    if let Some(inner) = find_inner_project(workspace.root(), &std::env::current_dir()?) {
        print::warn(explain_inner_project(workspace.root(), inner));
    }
    config::notice_once(&workspace);
    Ok(workspace)
}

/// Opens it for a command that must work whatever is wrong with the policy: one that puts a value
/// right, repairs the checkout, or halts a loop that read the policy earlier.
fn open_without_policy() -> Result<Workspace> {
    Workspace::open_without_policy(&std::env::current_dir()?, find_home()?)
}

/// Opens the ledger for a report, with any runs of the TypeScript Roll imported.
fn open_history(workspace: &Workspace) -> Result<Ledger> {
    let ledger = workspace.open_ledger()?;
    ledger.import_runs(workspace.root())?.iter().for_each(print::warn);
    Ok(ledger)
}

/// As [`open_history`], with the other two stores. They are never freed, because the command ends
/// next and freeing a large backlog takes a while.
fn load_stores(workspace: &Workspace) -> Result<&'static Stores> {
    let stores = Stores::load(workspace)?;
    stores.ledger.import_runs(workspace.root())?.iter().for_each(print::warn);
    Ok(Box::leak(Box::new(stores)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_well_defined() {
        Cli::command().debug_assert();
    }
}
