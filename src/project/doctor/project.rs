//! A project's own parts: its settings, backlog, forge, slots and ledger.

use std::sync::Arc;

use anyhow::Result;
use rustix::fs::{Access, access};

use super::protection::Residue;
use super::{Doctor, attempt};
use crate::backlog::Backlog;
use crate::config::policy::{self, ForgeKind};
use crate::engine::{check_filters, check_room};
use crate::error::refuse;
use crate::evidence::inspect::TestFiles;
use crate::forge::{Base, Examined, Forge};
use crate::lang::msg;
use crate::ledger;
use crate::project::finding::{HealthCheck, HealthFinding};
use crate::slot::Slots;
use crate::workspace::Workspace;

/// For an error with no hint of its own.
pub(super) const PUT_RIGHT: &str = "put that right, and run `roll doctor` again";
const MOST_PROBLEMS: usize = 5;

type Examine = fn(HealthCheck, &Arc<Workspace>) -> Result<Vec<HealthFinding>>;

impl Doctor {
    pub(super) fn project(&self, workspace: &Arc<Workspace>) -> Vec<HealthFinding> {
        let run = |check, examine: Examine| attempt(check, PUT_RIGHT, || examine(check, workspace));
        let by_policy =
            |name, examine| self.by_policy(HealthCheck(name), |check| run(check, examine));
        [
            match &self.policy_error {
                Some(error) => vec![HealthCheck("policy").failed(error, PUT_RIGHT)],
                None => run(HealthCheck("policy"), settings),
            },
            run(HealthCheck("templates"), |_, workspace| {
                workspace.templates.check_overrides().map(|()| Vec::new())
            }),
            run(HealthCheck("backlog"), backlog),
            by_policy("repository", repository),
            by_policy("forge", forge),
            by_policy("slots", slots),
            run(HealthCheck("ledger"), ledger),
            run(HealthCheck("protection"), protection),
        ]
        .concat()
    }
}

fn settings(check: HealthCheck, workspace: &Arc<Workspace>) -> Result<Vec<HealthFinding>> {
    let (policy, file) = (&workspace.policy, policy::FILE);
    TestFiles::new(policy.evidence.test_files.as_deref())?;
    Ok(match workspace.root().join(file).try_exists()? {
        false => vec![check.warning(msg!("there is no {file}")).fix("run `roll init`")],
        true if policy.warnings.is_empty() => vec![check.ok(msg!("{file} is sound"))],
        true => policy.warnings.iter().map(|warning| check.warning(warning)).collect(),
    })
}

fn backlog(check: HealthCheck, workspace: &Arc<Workspace>) -> Result<Vec<HealthFinding>> {
    let backlog = Backlog::load(workspace.root())?;
    let mut problems = backlog.problems().iter().map(|problem| {
        check
            .warning(msg!("{}:{}: {}", problem.path.display(), problem.line, problem.what))
            .fix(&problem.fix)
    });
    let mut found: Vec<_> = problems.by_ref().take(MOST_PROBLEMS).collect();
    found.extend(
        problems
            .next()
            .map(|_| check.warning("it has more problems").fix("see `roll backlog lint`")),
    );
    found.extend(found.is_empty().then(|| check.ok("every row can be read")));
    Ok(found)
}

fn repository(check: HealthCheck, workspace: &Arc<Workspace>) -> Result<Vec<HealthFinding>> {
    let (repo, base) = (&workspace.repo, Base::find(workspace)?);
    let (tip, branch) = (base.tip(repo)?, &base.branch);
    let mut found = attempt(check, PUT_RIGHT, || {
        repo.check_committing(&tip)
            .map(|_| vec![check.ok(msg!("git can commit on {branch} in your name"))])
    });
    found.extend(check_filters(repo, &tip).err().map(|error| check.failed(&error, PUT_RIGHT)));
    Ok(found)
}

fn forge(check: HealthCheck, workspace: &Arc<Workspace>) -> Result<Vec<HealthFinding>> {
    let Examined { kind, base: Base { branch, .. }, doubt } = Forge::examine(workspace)?;
    Ok(vec![match (kind, doubt) {
        (_, Some(doubt)) => check.unknown(msg!("the token could not be tried: {doubt}")),
        (ForgeKind::Local, None) => check.ok(msg!("local: cards land on {branch} here")),
        (ForgeKind::Git, None) => check.ok(msg!("git: origin answers, and has {branch}")),
        (ForgeKind::Github, None) => {
            check.ok(msg!("github: the token may push, and origin has {branch}"))
        }
        (ForgeKind::Gitea, None) => {
            check.ok(msg!("gitea: the token may push, and origin has {branch}"))
        }
    }])
}

fn slots(check: HealthCheck, workspace: &Arc<Workspace>) -> Result<Vec<HealthFinding>> {
    let slots = Slots::open_to_look(workspace)?;
    let folder = slots.folder();
    let nearest = folder.ancestors().find(|up| up.exists()).unwrap_or(folder);
    if !nearest.is_dir() || access(nearest, Access::WRITE_OK).is_err() {
        let message = msg!("{} is not a folder that you may write", nearest.display());
        return Err(refuse(message, "make it one, or set ROLL_HOME to another"));
    }
    if let Err(full) = [nearest, workspace.repo.common_dir()].into_iter().try_for_each(check_room) {
        return Ok(vec![
            check.failed(&full, "free some disk space; `roll loop gc` removes the slots"),
        ]);
    }
    let (all, folder) = (slots.list()?, folder.display());
    let mut found = vec![check.ok(msg!("{} so far, in {folder}", all.len()))];
    if !workspace.loop_is_alive()? {
        found.extend(all.iter().filter_map(|(slot, card)| {
            let warning = check.warning(msg!("{slot} holds unsaved work on {}", card.as_ref()?));
            Some(warning.fix("run `roll loop go`, which takes it up"))
        }));
    }
    Ok(found)
}

fn ledger(check: HealthCheck, workspace: &Arc<Workspace>) -> Result<Vec<HealthFinding>> {
    if !workspace.state_dir().join(ledger::FILE).try_exists()? {
        return Ok(vec![check.ok("there is none yet")]);
    }
    let ledger = workspace.open_ledger()?;
    if let Err(damage) = ledger.check() {
        return Ok(vec![check.failed(&damage, "run `roll loop reset`; what is Done stays Done")]);
    }
    let mut found = vec![check.ok("every event can be read")];
    found.extend(ledger.pause()?.map(|pause| {
        let reason = pause.reason;
        HealthCheck("loop").warning(msg!("it is paused: {reason}")).fix("run `roll loop resume`")
    }));
    Ok(found)
}

fn protection(check: HealthCheck, workspace: &Arc<Workspace>) -> Result<Vec<HealthFinding>> {
    let fault = check.fault(
        "the TypeScript Roll left this checkout write-protected",
        "run `roll doctor repair-protection`",
    );
    Ok(Vec::from_iter((!Residue::find(&workspace.repo)?.is_empty()).then_some(fault)))
}
