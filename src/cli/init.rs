//! `roll init`.

use std::env;

use anyhow::Result;
use console::style;
use serde::Serialize;

use super::output::{Format, View};
use super::{Exit, design, print};
use crate::lang::{self, t};
use crate::project::init::{self, Edit, Scaffold, Survey, WORKFLOW, Wishes};
use crate::project::next;
use crate::text;
use crate::workspace::find_home;

/// Set Roll up in this project, or start one in an empty folder
///
/// It says what it found and what it would write, and asks. It overwrites nothing, needs no agent,
/// and never commits, pushes or changes git's settings.
#[derive(clap::Args)]
pub struct Args {
    /// Write the files without asking
    #[arg(long, short)]
    yes: bool,
    /// The test command, instead of the one that Roll finds
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// Leave the project's lint and type checks out of the test command
    #[arg(long)]
    no_lint: bool,
    /// The kind of project to start [default: shell, in an empty folder]
    #[arg(long, value_name = "KIND", ignore_case = true)]
    template: Option<Scaffold>,
    /// Also write a workflow that runs the loop on this service
    #[arg(long, value_name = "SERVICE", value_parser = ["github"], ignore_case = true)]
    ci: Option<String>,
    /// Go on to `roll design`, with the project's PRD.md
    #[arg(long, value_name = "STEP", value_parser = ["design"], conflicts_with = "json")]
    then: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<Exit> {
    let (folder, home) = (env::current_dir()?, find_home()?);
    let wishes = Wishes {
        test: args.test,
        no_lint: args.no_lint,
        scaffold: args.template,
        github_workflow: args.ci.is_some(),
    };
    let survey = init::survey(&folder, &home, &wishes)?;
    args.format.show_early(&survey)?;
    survey.notes.iter().for_each(print::warn);
    let has_work = !survey.changes.is_empty();
    let applied = has_work && (args.yes || args.format.confirm("Write these files?")?);
    if applied {
        survey.apply()?;
    }
    args.format.show(&Adopted { survey: &survey, applied })?;
    if wishes.github_workflow {
        tell!(
            "\nThe workflow has not run on GitHub, so watch its first run. The top of {WORKFLOW}\n\
             names the variable and the secrets that it needs. Push it together with .roll/, and\n\
             start it from the Actions tab.\n"
        );
    }
    if applied || !has_work {
        if args.then.is_some() {
            return design::from_document(&survey.root, args.yes);
        }
        tell!(
            "Next: {}",
            style(lang::say(&next::advise(&folder, &home)?.command)).bold().for_stderr()
        );
    }
    Ok(Exit::Success)
}

#[derive(Serialize)]
struct Adopted<'a> {
    #[serde(flatten)]
    survey: &'a Survey,
    applied: bool,
}

impl View for Adopted<'_> {
    fn draw(&self) -> Result<()> {
        match self.survey.changes.len() {
            0 => tell!("This project is set up, so there is nothing to write."),
            files if self.applied => {
                tell!("Wrote {}, and committed nothing.", text::count(files, "file"))
            }
            _ => tell!("Nothing was written. Add `--yes` to write it."),
        }
        Ok(())
    }
}

impl View for Survey {
    fn draw(&self) -> Result<()> {
        let toolchain = &self.toolchain;
        let landing = match self.forge {
            "local" => "local: cards merge into the base here",
            "git" => "git: cards are pushed to origin",
            "gitea" => "gitea: each card is a pull request",
            _ => "github: each card is a pull request",
        };
        let facts = [
            ("Project", Some(toolchain.name.as_str()).filter(|name| !name.is_empty()), "?"),
            ("Test", toolchain.test.as_deref(), "none found"),
            ("Setup", toolchain.setup.as_deref(), "none"),
            ("Base", self.base.as_deref(), "none: this is not a git repository yet"),
            ("Forge", None, landing),
            ("Builder", self.builder.as_deref(), "none found"),
            ("Reviewer", self.reviewer.as_deref(), "none found"),
        ];
        for (label, value, words) in facts {
            let value = value.map_or_else(|| print::said(words), text::one_line);
            out!("{} {value}", style(lang::pad(&lang::say(label), 9)).dim())?;
        }
        out!("")?;
        if !toolchain.checks.is_empty() {
            out!(
                "The test command ends with the checks that the project already runs. `--no-lint` leaves them out.\n"
            )?;
        }
        for change in &self.changes {
            let verb = match change.edit {
                Edit::Create(_) | Edit::Replace(_) => style(lang::pad(&t!("create"), 9)).green(),
                Edit::Append(_) | Edit::Merge(_) => style(lang::pad(&t!("add to"), 9)).yellow(),
            };
            out!("{verb} {}", print::path(&self.root.join(&change.path)))?;
        }
        self.changes.first().map_or(Ok(()), |_| Ok(out!("")?))
    }
}
