//! `roll release`.

mod gate;

use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::{Exit, demo, findings, open_workspace, print};
use crate::error::{Refusal, refuse};
use crate::ids::CardId;
use crate::process::{Stop, Stopped};
use crate::project::finding::{Check, Finding, has_fault};
use crate::release::{Bump, Landing, Name, Plan, Releaser, Watcher, Wish};
use crate::workspace::Workspace;
use crate::{lang, text};

/// A base that moves this often during one release is left for a quieter time.
const MOST_ROUNDS: u32 = 10;

/// Release the cards merged since the last tag: version, notes, landing and tag
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Show the release and run its gate, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do it without asking
    #[arg(long, short)]
    yes: bool,
    /// Take this step, whatever the cards call for
    #[arg(long, value_enum, conflicts_with = "to")]
    bump: Option<Bump>,
    /// Release exactly this version
    #[arg(long, value_name = "VERSION", value_parser = version)]
    to: Option<Name>,
    #[command(flatten)]
    shared: Shared,
    /// Run the demo, as `roll release showcase` does
    #[arg(long, conflicts_with_all = ["dry_run", "bump", "to", "superseded", "json"])]
    showcase: bool,
}

#[derive(clap::Args)]
struct Shared {
    /// Cards whose work later work replaced; their checks run where they landed
    #[arg(long, value_name = "IDS", value_delimiter = ',', value_parser = CardId::from_typed)]
    superseded: Vec<CardId>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check a release's tag, version and notes, and run its cards' checks on it
    Verify {
        /// Its version or its tag
        #[arg(value_parser = version)]
        version: Name,
        /// It need not be the newest release
        #[arg(long)]
        no_latest: bool,
        #[command(flatten)]
        shared: Shared,
    },
    /// Run the demo
    Showcase(demo::Args),
}

fn version(typed: &str) -> Result<Name, String> {
    Name::parse(typed.trim()).ok_or_else(|| "write a version as in 1.4.0 or v2.0.0-rc.1".to_owned())
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Nothing,
    Planned,
    Refused,
    Waiting,
    Failed,
    Released,
}

pub fn run(args: Args) -> Result<Exit> {
    match args.command {
        Some(Command::Showcase(args)) => demo::run(args),
        None if args.showcase => demo::run(demo::Args::default()),
        Some(Command::Verify { version, no_latest, shared }) => {
            verify(&version, !no_latest, &shared)
        }
        None => release(&args),
    }
}

/// One run of the command, with what it has to report.
struct Run<'a> {
    args: &'a Args,
    workspace: Arc<Workspace>,
    releaser: Releaser,
    wish: Wish,
    /// The version that the owner has said yes to.
    agreed: Option<Name>,
    stop: Option<Stop>,
    files: Vec<String>,
    gate: Vec<Finding>,
    reason: Option<String>,
}

fn release(args: &Args) -> Result<Exit> {
    let workspace = Arc::new(open_workspace()?);
    let open = if args.dry_run { Releaser::open } else { Releaser::open_alone };
    let releaser = open(Arc::clone(&workspace))?;
    releaser.warn_of_unpushed()?.iter().for_each(print::warn);
    let wish =
        args.to.clone().map(Wish::Exactly).or(args.bump.map(Wish::Bump)).unwrap_or(Wish::Next);
    let mut run = Run {
        args,
        workspace,
        releaser,
        wish,
        agreed: None,
        stop: None,
        files: Vec::new(),
        gate: Vec::new(),
        reason: None,
    };
    let mut newest = None;
    let error = match run.finish(&mut newest) {
        Ok(exit) => return Ok(exit),
        Err(error) if error.is::<Stopped>() => {
            anyhow::anyhow!("stopped; `roll release` goes on from here")
        }
        Err(error) => error,
    };
    if args.shared.json && !error.is::<Refusal>() {
        run.reason = Some(format!("{error:#}"));
        run.print_json(newest.as_ref(), Outcome::Failed)?;
    }
    Err(error)
}

impl Run<'_> {
    /// Leaves its last plan in `newest`, for the report of a failure.
    fn finish(&mut self, newest: &mut Option<Plan>) -> Result<Exit> {
        for _ in 0..MOST_ROUNDS {
            let plan = newest.insert(self.releaser.plan(&self.wish)?);
            if let Some(outcome) = self.advance(plan)? {
                return self.report(plan, outcome);
            }
        }
        anyhow::bail!("the base keeps moving; run `roll release` again when it is quieter")
    }

    /// `None` when the base has moved, and the release has to be planned again.
    fn advance(&mut self, plan: &Plan) -> Result<Option<Outcome>> {
        let Args { dry_run, shared: Shared { json, superseded }, .. } = self.args;
        if !dry_run {
            self.releaser.forget_finished(plan)?;
        }
        let Some(name) = &plan.name else {
            // A card in drift may be the very one that the owner means to release.
            self.gate = gate::drift(&self.workspace)?;
            let has_drift = has_fault(&self.gate);
            if has_drift && !json {
                findings::show(&self.gate)?;
            }
            return Ok(Some(if has_drift { Outcome::Refused } else { Outcome::Nothing }));
        };
        let is_own_landing = plan.has_landed && self.agreed.as_ref() == Some(name);
        if plan.has_landed && !is_own_landing && !self.wish.is_met_by(name, plan.last.as_ref()) {
            return Err(refuse(
                format!("{name} has landed and has no tag yet"),
                "finish it first, with `roll release` and no `--to` or `--bump`",
            ));
        }
        if !is_own_landing {
            self.files =
                self.releaser.edits(plan, name)?.into_iter().map(|(path, _)| path).collect();
            self.show(plan, name)?;
        }
        let is_as_tested = plan.has_landed && self.releaser.landed_as_tested(plan)?;
        self.agree(name)?;
        // Not before the question, which Ctrl-C must end.
        let stop = self.stop.get_or_insert(Stop::on_signals()?).clone();
        if !(is_own_landing && is_as_tested) {
            self.gate = gate::run(&self.workspace, plan, superseded)?;
            if *dry_run && !is_as_tested {
                self.gate.push(Check("test").unknown("a dry run does not run the tests"));
            }
            if !json {
                findings::show(&self.gate)?;
            }
        }
        if has_fault(&self.gate) {
            return Ok(Some(Outcome::Refused));
        }
        if *dry_run {
            return Ok(Some(Outcome::Planned));
        }
        stop.check()?;
        let watcher = Watcher { stop: &stop, say: &|line| tell!("{}", lang::say(line)) };
        if plan.has_landed {
            if !is_as_tested {
                self.releaser.test_landed(plan, name, &watcher)?;
            }
            return self.releaser.tag(plan, name).map(|()| Some(Outcome::Released));
        }
        Ok(match self.releaser.land(plan, name, &watcher)? {
            Landing::Moved => None,
            Landing::Waiting(why) => {
                self.reason = Some(text::one_line(&why));
                Some(Outcome::Waiting)
            }
        })
    }

    fn agree(&mut self, name: &Name) -> Result<()> {
        let needs_no_answer =
            self.args.yes || self.args.dry_run || self.agreed.as_ref() == Some(name);
        if !needs_no_answer && !print::confirm(&format!("Release {name}, if it passes the gate?"))?
        {
            return Err(refuse(
                format!("{name} was not released"),
                "add `--yes` to release it without asking, or `--dry-run` to try its gate",
            ));
        }
        self.agreed = Some(name.clone());
        Ok(())
    }

    fn show(&self, plan: &Plan, name: &Name) -> Result<()> {
        plan.warnings(&self.workspace.repo)?.iter().for_each(print::warn);
        if self.args.shared.json {
            return Ok(());
        }
        match &plan.last {
            Some(last) => out!("{name} follows {last}.\n")?,
            None => out!("{name} is the first release.\n")?,
        }
        if !plan.cards.is_empty() {
            out!("{}", plan.list(|heading| format!("{}\n", lang::say(heading)), str::to_owned))?;
        }
        let (commit, files) = (plan.commit.short(), text::one_line(&self.files.join(", ")));
        if plan.has_landed {
            out!("It has landed as {commit}, and only its tag is left to do.\n")?;
        } else if !files.is_empty() {
            out!("It changes {files}.\n")?;
        }
        Ok(())
    }

    fn print_json(&self, plan: Option<&Plan>, outcome: Outcome) -> Result<()> {
        let name = plan.and_then(|plan| plan.name.as_ref());
        print::json(&json!({
            "schema": "roll.release.v1",
            "outcome": outcome,
            "reason": self.reason,
            "previous": plan.and_then(|plan| plan.last.as_ref()).map(Name::to_string),
            "version": name.map(|name| name.version.to_string()),
            "tag": name.map(Name::to_string),
            "commit": plan.filter(|plan| plan.has_landed).map(|plan| &plan.commit),
            "cards": plan.map(|plan| &plan.cards),
            "notes": plan.map(Plan::notes),
            "files": self.files,
            "gate": self.gate,
        }))?;
        Ok(())
    }

    fn report(&self, plan: &Plan, outcome: Outcome) -> Result<Exit> {
        let exit = Exit::fault_if(matches!(outcome, Outcome::Refused | Outcome::Waiting));
        if self.args.shared.json {
            return self.print_json(Some(plan), outcome).map(|()| exit);
        }
        let (commit, reason) =
            (plan.commit.short(), lang::say(self.reason.as_deref().unwrap_or_default()));
        match (outcome, &plan.name, &plan.last) {
            (Outcome::Planned, Some(name), _) => {
                out!("\nNothing was changed. `roll release` releases {name}.")?
            }
            (Outcome::Refused, Some(name), _) => {
                out!("\n{name} does not pass the gate, and was not released.")?
            }
            (Outcome::Refused, None, _) => {
                out!("\nNothing can be released while a card is in drift.")?
            }
            (Outcome::Waiting, Some(name), _) => {
                out!("{name} waits, because {reason}. `roll release` goes on from here.")?
            }
            (Outcome::Released, Some(name), _) => out!("Released {name} at {commit}.")?,
            (_, _, Some(last)) => {
                out!("There is nothing to release: no card has merged since {last}.")?
            }
            (_, _, None) => out!("There is nothing to release: no card has merged yet.")?,
        }
        Ok(exit)
    }
}

fn verify(version: &Name, must_be_latest: bool, shared: &Shared) -> Result<Exit> {
    let workspace = Arc::new(open_workspace()?);
    let (mut found, plan) =
        Releaser::open(Arc::clone(&workspace))?.verify(version, must_be_latest)?;
    if let Some(plan) = &plan {
        found.extend(gate::checks(&workspace, plan, &shared.superseded)?);
    }
    if shared.json {
        print::json(&json!({
            "schema": "roll.release-verify.v1",
            "ok": !has_fault(&found),
            "version": version.version.to_string(),
            "commit": plan.as_ref().map(|plan| &plan.commit),
            "cards": plan.as_ref().map(|plan| &plan.cards),
            "checks": found,
        }))?;
    } else {
        findings::show(&found)?;
    }
    Ok(Exit::fault_if(has_fault(&found)))
}
