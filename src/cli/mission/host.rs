//! `roll mission init`, `doctor` and `hook`: missions inside the owner's own coding agent.

mod hook;

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::cli::output::{Format, View};
use crate::cli::{Exit, open_workspace, print};
use crate::lang::{self, t};
use crate::project::init::missions::{self, Grade, Graded};
use crate::project::init::{Edit, FileEdit, Survey};
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write the project's context files and a copy of the role contracts
    Init {
        /// Also add a CLAUDE.md section, slash commands, subagents and hooks for this client
        #[arg(value_parser = ["claude"], ignore_case = true)]
        client: Option<String>,
        /// Write the contracts and the slash commands anew; context files are never replaced
        #[arg(long)]
        force: bool,
    },
    /// Grade what `mission init` sets up
    Doctor,
    /// Answer one of Claude Code's hooks, with its JSON on standard input; always exits 0
    Hook {
        /// session-start, user-prompt-submit, pre-tool-use, subagent-start or stop
        event: String,
    },
}

pub fn run(command: Command, format: Format) -> Result<Exit> {
    match command {
        Command::Init { client, force } => init(client.is_some(), force, format),
        Command::Doctor => format.show(&Checks { checks: missions::examine(&open_workspace()?) }),
        Command::Hook { event } => Ok(hook::run(&event)),
    }
}

fn init(for_claude: bool, force: bool, format: Format) -> Result<Exit> {
    let mut survey = missions::survey(open_workspace()?.root(), for_claude, force)?;
    survey.notes.iter().for_each(print::warn);
    if !survey.changes.is_empty() {
        survey.apply()?;
    }
    survey.changes.dedup_by(|one, other| one.path == other.path);
    let written = survey.changes.iter().map(|change| change.path.as_str()).collect();
    format.show(&InitResult { written, survey: &survey })
}

#[derive(Serialize)]
struct InitResult<'a> {
    written: Vec<&'a str>,
    #[serde(skip)]
    survey: &'a Survey,
}

impl View for InitResult<'_> {
    fn draw(&self) -> Result<()> {
        for FileEdit { path, edit } in &self.survey.changes {
            let path = print::path(&self.survey.root.join(path));
            match edit {
                Edit::Create(_) => out!("Created {path}")?,
                Edit::Replace(_) => out!("Replaced {path}")?,
                Edit::Append(_) | Edit::Merge(_) => out!("Added to {path}")?,
            }
        }
        match self.survey.changes.is_empty() {
            true => tell!("This project is set up, so there is nothing to write."),
            false => {
                tell!("Fill in the files of .roll/context/. `roll setup offboard` undoes all this.")
            }
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Checks {
    checks: Vec<Graded>,
}

impl View for Checks {
    fn draw(&self) -> Result<()> {
        for check in &self.checks {
            let grade = match check.status {
                Grade::Pass => style(t!("pass")).green(),
                Grade::Warn => style(t!("warn")).yellow(),
                Grade::Fail => style(t!("fail")).red(),
            };
            let detail = text::one_line(&print::near(&lang::say(&check.detail)));
            let colon = if detail.is_empty() { "" } else { ": " };
            out!("{grade}  {}{colon}{detail}", lang::say(&check.name))?;
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.checks.iter().any(|check| check.status == Grade::Fail))
    }
}
