//! `roll delta prepare`, `preflight`, `validate`, `conclude`, `status` and `metrics`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::{Exit, open_workspace, print};
use crate::config::policy::{Profile, Require};
use crate::engine::Engine;
use crate::engine::hosted::Phase;
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::say;
use crate::ledger::event::GateResult;
use crate::mission::Runs;
use crate::mission::host::delta::{Checked, Delegation, Disposition, Stage, Terms};
use crate::process::Stop;
use crate::workspace::{Workspace, find_home};
use crate::{slot, text};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Prepare a slot in which your own agent delivers a card, and print its first prompt
    Prepare(Prepare),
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
        /// Whose hand-back it is
        #[arg(long, ignore_case = true)]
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
        /// What becomes of it
        #[arg(long, value_name = "WHAT", ignore_case = true)]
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

#[derive(clap::Args)]
pub struct Prepare {
    /// The card
    id: String,
    /// Who drives it; the loop's own way is `roll loop go`
    #[arg(long, default_value = "host-guided", value_parser = ["host-guided"])]
    trigger: String,
    /// How your agent shares the roles out; it is only recorded
    #[arg(long, default_value = "solo", value_parser = ["solo", "delta-team", "full-delta-team"])]
    topology: String,
    /// `verified` wants every criterion proven, and `designed` adds a designer [default: the policy's]
    #[arg(long, value_parser = ["standard", "verified", "designed"])]
    profile: Option<String>,
    /// Your name for the choice of models; it is only recorded
    #[arg(long)]
    preset: Option<String>,
    /// A JSON file that says which model plays each role; it is only recorded
    #[arg(long, value_name = "FILE")]
    resolution: Option<PathBuf>,
}

pub fn run(command: Command, json: bool) -> Result<Exit> {
    let workspace = Arc::new(open()?);
    let runs = &Runs::open(&workspace)?;
    let take = |typed: &str| -> Result<_> {
        let found = Delegation::find(runs, typed)?;
        let engine = attend(&workspace, &found.record.terms)?;
        Ok((found, engine))
    };
    let (delegation, checked) = match command {
        Command::Prepare(args) => {
            let terms = args.terms(&workspace)?;
            let engine = attend(&workspace, &terms)?;
            (Delegation::prepare(runs, &engine, &args.id, terms)?, Checked::default())
        }
        Command::Preflight { delegation, .. } => {
            let (found, engine) = take(&delegation)?;
            let (delegation, checked) = found.preflight(runs, &engine)?;
            show(runs, &delegation, &checked, json)?;
            return Ok(Exit::fault_if(is_red(&checked)));
        }
        Command::Validate { delegation, stage, preflight_receipt } => {
            let (found, engine) = take(&delegation)?;
            let (now, checked) =
                found.validate(runs, &engine, stage, preflight_receipt.as_deref())?;
            show(runs, &now, &checked, json)?;
            let is_set_back =
                now.hosted.cycle.feedback.is_some() || matches!(now.hosted.phase, Phase::Ended(_));
            return Ok(Exit::fault_if(is_set_back || is_red(&checked)));
        }
        Command::Conclude { delegation, delivery_disposition } => {
            let (found, engine) = take(&delegation)?;
            (found.conclude(runs, &engine, delivery_disposition)?, Checked::default())
        }
        Command::Status { delegation: Some(typed) } => {
            (Delegation::find(runs, &typed)?, Checked::default())
        }
        Command::Status { delegation: None } => return list(runs, json).map(|()| Exit::Success),
        Command::Metrics => return metrics(runs, json).map(|()| Exit::Success),
    };
    show(runs, &delegation, &checked, json).map(|()| Exit::Success)
}

/// A command in a host's slot is about the checkout that the slot belongs to.
fn open() -> Result<Workspace> {
    match slot::find_checkout(&std::env::current_dir()?) {
        Some(checkout) => Workspace::open(&checkout, find_home()?),
        None => open_workspace(),
    }
}

fn attend(workspace: &Workspace, terms: &Terms) -> Result<Engine> {
    let mut workspace = Workspace::open(workspace.root(), workspace.home.clone())?;
    if terms.profile == "verified" {
        workspace.policy.evidence.require = Require::Proven;
    }
    Engine::attend(Arc::new(workspace), Stop::on_signals()?)
}

impl Prepare {
    fn terms(&self, workspace: &Workspace) -> Result<Terms> {
        let usual = match workspace.policy.profile {
            Profile::Standard => "standard",
            Profile::Verified => "verified",
            Profile::Designed => "designed",
        };
        Ok(Terms {
            trigger: self.trigger.clone(),
            topology: self.topology.clone(),
            profile: self.profile.as_deref().unwrap_or(usual).to_owned(),
            preset: self.preset.clone(),
            resolution: self.resolution.as_deref().map(load_resolution).transpose()?,
        })
    }
}

fn load_resolution(path: &Path) -> Result<Value> {
    let (shown, hint) = (path.display(), "name a JSON file, or leave `--resolution` out");
    let file = files::load_text(path, MIB)?
        .ok_or_else(|| refuse(format!("there is no file {shown}"), hint))?;
    serde_json::from_str(&file.text)
        .map_err(|error| refuse(format!("{shown}:{}: {error}", error.line()), hint))
}

fn is_red(checked: &Checked) -> bool {
    checked.gate.as_ref().is_some_and(|(_, result)| *result != GateResult::Passed)
}

fn show(runs: &Runs, delegation: &Delegation, checked: &Checked, json: bool) -> Result<()> {
    checked.set_aside.iter().for_each(print::warn);
    let is_preflight = checked.receipt.is_some();
    let stage = delegation.stage().filter(|_| !is_preflight);
    let prompt = stage.map(|stage| delegation.prompt(runs, stage)).transpose()?;
    if json {
        let mut view = delegation.view(runs);
        let gate = checked.gate.as_ref().map(|(gate, result)| {
            let criteria = gate.criteria.iter().map(|it| json!({"id": it.id, "proof": it.proof}));
            json!({"passed": !is_red(checked), "result": result, "criteria": criteria.collect::<Vec<_>>()})
        });
        (view["gate"], view["receipt"], view["prompt"]) =
            (json!(gate), json!(checked.receipt), json!(prompt));
        return print::json(&view);
    }
    if let Some(prompt) = prompt {
        out!("{}\n", text::plain(&prompt).trim_end())?;
    }
    match &checked.gate {
        None => {}
        Some((gate, GateResult::Passed)) => {
            let proofs =
                gate.criteria.iter().map(|it| format!("{} {}", it.id, say(it.proof.name())));
            out!("The gate passed: {proofs}", proofs = proofs.collect::<Vec<_>>().join(", "))?;
        }
        Some((_, GateResult::Red(feedback))) => {
            // Otherwise the prompt has it.
            if stage.is_none() {
                out!("{}\n", text::plain(&feedback.detail))?;
            }
            out!("The gate is red: {why}", why = text::one_line(&say(&feedback.summary)))?;
        }
        Some((_, GateResult::Broken(failure))) => {
            out!(
                "The gate cannot judge the work: {why}",
                why = text::one_line(&say(&failure.reason))
            )?;
        }
    }
    if let Some(receipt) = &checked.receipt {
        out!("The receipt is {path}", path = print::path(receipt))?;
    }
    summarise(runs, delegation)
}

fn summarise(runs: &Runs, delegation: &Delegation) -> Result<()> {
    let (id, story, status) = (&delegation.run.id, &delegation.record.story, delegation.status());
    out!("{story}, delegation {id}: {status}. Cost: ?")?;
    match (&delegation.hosted.phase, delegation.stage()) {
        (_, Some(stage)) => {
            out!("Slot: {slot}", slot = print::path(&delegation.slot(&runs.workspace)))?;
            out!("Hand-back: {path}", path = print::path(&delegation.hand_back(runs, stage)))?;
        }
        (Phase::Ended(reason), _) => out!("Why: {reason}", reason = text::one_line(&say(reason)))?,
        (Phase::Ready | Phase::HandedOver, _) => out!("It is not Done until it has merged.")?,
        (Phase::With(_) | Phase::Merged, _) => {}
    }
    if let Some(name) = delegation.work_ref() {
        out!("The work is kept as {name}")?;
    }
    Ok(delegation.next().map_or(Ok(()), |command| out!("Next: {command}"))?)
}

fn list(runs: &Runs, json: bool) -> Result<()> {
    let all = Delegation::all(runs)?;
    if json {
        return print::json(
            &json!({"delegations": all.iter().map(|it| it.view(runs)).collect::<Vec<_>>()}),
        );
    } else if all.is_empty() {
        return Ok(out!("There are no delegations. `roll delta prepare ID` makes one.")?);
    }
    let row = |it: &Delegation| {
        let (id, story, stage) = (&it.run.id, &it.record.story, it.stage().map_or("", Stage::name));
        [id.as_str(), story.as_str(), it.status(), stage, "?"].map(str::to_owned)
    };
    print::table(["DELEGATION", "CARD", "STATE", "STAGE", "COST"], all.iter().map(row))
}

fn metrics(runs: &Runs, json: bool) -> Result<()> {
    let all = Delegation::all(runs)?;
    let count = |status| all.iter().filter(|it| it.status() == status).count();
    let [working, ready, merged, ended] =
        ["in_progress", "handoff_ready", "merged", "ended"].map(count);
    let first_pass =
        all.iter().filter(|it| it.status() == "merged" && it.hosted.cycle.revisions == 0).count();
    let revisions: u32 = all.iter().map(|it| it.hosted.cycle.revisions).sum();
    if json {
        return print::json(&json!({
            "delegations": all.len(),
            "in_progress": working,
            "handoff_ready": ready,
            "merged": merged,
            "ended": ended,
            "merged_first_pass": first_pass,
            "revisions": revisions,
            "cost_usd": null,
        }));
    }
    out!("In progress: {working}. Ready: {ready}. Ended without a merge: {ended}.")?;
    out!(
        "Merged: {merged}, of which {first_pass} at the first pass. Revisions: {revisions}. Cost: ?"
    )?;
    Ok(out!("`roll north` and `roll loop cycles` count these cycles with the loop's own.")?)
}
