//! `roll attest verify`.

use std::sync::Arc;

use anyhow::Result;
use console::style;
use serde_json::{Value, json};

use super::cards::{Cards, Subject};
use super::show::short;
use crate::board::State;
use crate::cli::{Exit, print};
use crate::error::refuse;
use crate::evidence::find::{self, Fault, FaultKind};
use crate::evidence::manifest::Manifest;
use crate::evidence::tester::Tester;
use crate::evidence::verify::{Rerun, Verifier};
use crate::ids::{CardId, Oid};
use crate::lang::{self, t};
use crate::model::{Criterion, LogName};
use crate::process::{self, Stop};
use crate::slot::{Logs, Purpose, Slots};
use crate::workspace::Workspace;
use crate::{files, text};

/// Run the recorded checks again, confined, on the commit that landed or on another
#[derive(clap::Args)]
#[group(id = "verify")]
pub struct Args {
    /// The card
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    id: Option<String>,
    /// Every card that Roll delivered and that is not reverted
    #[arg(long)]
    all: bool,
    /// Run them on this revision, such as `main`
    #[arg(long, value_name = "REV")]
    at: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

struct Task {
    card: CardId,
    commit: Oid,
    /// Or why there is none to trust.
    manifest: Result<Manifest, String>,
}

#[derive(Default)]
struct Totals {
    passed: usize,
    failed: usize,
    unverified: usize,
    without_evidence: usize,
}

pub fn run(workspace: Workspace, args: Args) -> Result<Exit> {
    let workspace = Arc::new(workspace);
    let at = args.at.as_deref().map(|at| resolve(&workspace, at)).transpose()?;
    let mut subjects = match &args.id {
        Some(typed) => vec![Cards::load_one(&workspace, typed)?.0],
        None => Cards::load(&workspace)?.subjects,
    };
    subjects.retain(|s| !args.all || (s.state == State::Done && s.delivery.is_some()));
    let tasks = subjects.iter().map(|subject| task(&workspace, subject, at.as_ref()));
    let tasks = tasks.collect::<Result<Vec<_>>>()?;

    let (mut totals, mut cards) = (Totals::default(), Vec::new());
    rerun_all(&workspace, &tasks, |task, reruns| {
        totals.add(task, reruns);
        if !args.json {
            return show(&workspace, task, reruns);
        }
        cards.push(to_json(&workspace, task, reruns));
        Ok(())
    })?;
    let Totals { passed, failed, unverified, without_evidence } = totals;
    let ok = failed + without_evidence == 0;
    if args.json {
        print::json(&json!({
            "ok": ok,
            "passed": passed,
            "failed": failed,
            "unverified": unverified,
            "without_evidence": without_evidence,
            "cards": cards,
        }))?;
    } else {
        let others = [(unverified, "UNVERIFIED"), (without_evidence, "without evidence")];
        let others = others.iter().filter(|(number, _)| *number > 0);
        let others: String = others.map(|(number, what)| format!(", {number} {what}")).collect();
        out!("{}: {passed} passed, {failed} failed{others}", text::count(tasks.len(), "card"))?;
    }
    Ok(Exit::fault_if(!ok))
}

/// What came of running some cards' checks again.
#[derive(Default)]
pub struct Rechecked {
    pub passed: usize,
    pub unverified: Vec<CardId>,
    /// Each with the criterion and what went wrong.
    pub failures: Vec<(CardId, String)>,
}

/// Runs the checks of each card that Roll delivered among `cards`, on the commit beside it.
pub fn recheck(workspace: &Arc<Workspace>, cards: &[(&CardId, &Oid)]) -> Result<Rechecked> {
    let subjects = Cards::load(workspace)?.subjects;
    let tasks = cards.iter().filter_map(|(card, at)| {
        let subject = subjects.iter().find(|s| s.id == **card && s.delivery.is_some())?;
        Some(task(workspace, subject, Some(at)))
    });
    let mut found = Rechecked::default();
    rerun_all(workspace, &tasks.collect::<Result<Vec<_>>>()?, |task, reruns| {
        let lost = task.manifest.as_ref().err();
        found.failures.extend(lost.map(|why| (task.card.clone(), why.clone())));
        for (criterion, rerun) in reruns {
            match rerun {
                Rerun::Passed(_) => found.passed += 1,
                Rerun::Unchecked(_) => found.unverified.push(task.card.clone()),
                Rerun::Failed(_, why) => {
                    found.failures.push((task.card.clone(), format!("{}: {why}", criterion.id)));
                }
            }
        }
        Ok(())
    })?;
    Ok(found)
}

fn rerun_all(
    workspace: &Arc<Workspace>,
    tasks: &[Task],
    mut take: impl FnMut(&Task, &[(&Criterion, Rerun)]) -> Result<()>,
) -> Result<()> {
    let Some(first) = tasks.first() else { return Ok(()) };
    let (slots, stop) = (Slots::open(workspace)?, Stop::on_signals()?);
    slots.with(Purpose::Gate, &first.commit, |slot| {
        let prefix = format!("logs/verify/{}/", slot.name());
        files::remove(&workspace.log_path(&LogName(prefix.clone())))?;
        let logs = &Logs { prefix, stop: &stop };
        let mut verifier = Verifier::new(Tester { workspace, slot, logs });
        tasks.iter().try_for_each(|task| match &task.manifest {
            Ok(manifest) => take(task, &verifier.rerun(manifest, &task.commit)?),
            Err(_) => take(task, &[]),
        })
    })
}

fn resolve(workspace: &Workspace, revision: &str) -> Result<Oid> {
    workspace.repo.find_commit(revision)?.ok_or_else(|| {
        refuse(
            format!("there is no commit `{}`", short(revision)),
            "give `--at` a branch, a tag or a commit, as in `--at origin/main`",
        )
    })
}

fn task(workspace: &Workspace, subject: &Subject, at: Option<&Oid>) -> Result<Task> {
    let (card, delivery) = (subject.id.clone(), subject.delivery.as_ref());
    let found = find::find(&workspace.repo, &card, delivery)?;
    let commit = at.or(delivery.map(|delivery| &delivery.commit)).cloned().ok_or_else(|| {
        refuse(
            format!("Roll has not merged {card}, so no commit of it landed"),
            "name a commit with `--at`, to run the checks of its last cycle there",
        )
    })?;
    let spoils = |fault: &&Fault| matches!(fault.kind, FaultKind::Missing | FaultKind::Mismatch);
    let manifest = match (found.faults.iter().find(spoils), found.stored) {
        (Some(fault), _) => Err(fault.detail.clone()),
        (None, Some((_, evidence))) => Ok(evidence.manifest),
        (None, None) => Err("no cycle has recorded any check".to_owned()),
    };
    Ok(Task { card, commit, manifest })
}

impl Totals {
    fn add(&mut self, task: &Task, reruns: &[(&Criterion, Rerun)]) {
        self.without_evidence += usize::from(task.manifest.is_err());
        for (_, rerun) in reruns {
            match rerun {
                Rerun::Passed(_) => self.passed += 1,
                Rerun::Failed(..) => self.failed += 1,
                Rerun::Unchecked(_) => self.unverified += 1,
            }
        }
    }
}

fn to_json(workspace: &Workspace, task: &Task, reruns: &[(&Criterion, Rerun)]) -> Value {
    let criteria = reruns.iter().map(|(criterion, rerun)| {
        let (result, run, reason) = match rerun {
            Rerun::Passed(run) => ("passed", Some(run), None),
            Rerun::Failed(run, why) => ("failed", Some(run), Some(why)),
            Rerun::Unchecked(why) => ("unverified", None, why.as_ref()),
        };
        let log = run.map(|run| workspace.log_path(&run.log)).filter(|log| log.exists());
        json!({
            "id": criterion.id,
            "text": criterion.text,
            "result": result,
            "reason": reason,
            "command": run.map(|run| &run.command),
            "exit": run.and_then(|run| run.exit),
            "log": log.as_ref().map(|log| log.to_string_lossy()),
        })
    });
    json!({
        "card": task.card,
        "commit": task.commit,
        "error": task.manifest.as_ref().err(),
        "criteria": criteria.collect::<Vec<_>>(),
    })
}

fn show(workspace: &Workspace, task: &Task, reruns: &[(&Criterion, Rerun)]) -> Result<()> {
    out!("{} at {}", style(&task.card).bold(), task.commit.short())?;
    if let Err(why) = &task.manifest {
        let label = style(t!("cannot be verified")).red().to_string();
        out!("  {}", lang::colon(&label, &lang::say(why)))?;
    }
    for (criterion, rerun) in reruns {
        let padded = |word: String| style(lang::pad(&word, 10));
        let word = match rerun {
            Rerun::Passed(_) => padded(t!("passed")).green(),
            Rerun::Failed(..) => padded(t!("failed")).red(),
            Rerun::Unchecked(_) => padded(t!("UNVERIFIED")).yellow(),
        };
        out!("  {:4} {word}  {}", short(&criterion.id), short(&criterion.text))?;
        let Rerun::Failed(run, why) = rerun else { continue };
        out!("       $ {}", text::clip(&text::one_line(&run.command), 200))?;
        let path = workspace.log_path(&run.log);
        let log = text::plain(&String::from_utf8_lossy(&process::load_excerpt(&path, 4096)?));
        let lines: Vec<_> = log.trim_end().lines().collect();
        for line in &lines[lines.len().saturating_sub(10)..] {
            out!("       {}", style(text::clip(line, 200)).dim())?;
        }
        let place = path.exists().then(|| t!("; its log is {}", print::path(&path)));
        out!("       {}{}", lang::say(why), place.unwrap_or_default())?;
    }
    Ok(())
}
