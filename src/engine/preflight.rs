//! Everything that can be found wrong before an agent is paid.

use std::sync::Arc;

use anyhow::Result;

use super::base_branch::BaseBranch;
use super::base_test::BaseTest;
use super::runtime::{Options, Runtime};
use super::{Engine, live};
use crate::backlog::{self, Backlog};
use crate::board::{Board, Facts};
use crate::config::agents::Roster;
use crate::config::policy::Profile;
use crate::config::prices::Prices;
use crate::error::refuse;
use crate::evidence::inspect::TestFiles;
use crate::forge::Forge;
use crate::git::Repo;
use crate::lang::{Message, msg};

use crate::ids::{Oid, Role};

use crate::process::{self, Stop};
use crate::role::cast::{self, CastRequest, ReviewMode, Standing};
use crate::slot::{Logs, Purpose, Slots};
use crate::text;
use crate::workspace::Workspace;

const REPAIR_CHECKOUT: &str =
    "install or repair what git names there, and run `roll loop go` again";

impl Engine {
    /// Takes the repository's lock, ends what a killed loop left running, and checks the set-up.
    /// Returns the engine with warnings for the owner.
    pub fn prepare(
        workspace: Arc<Workspace>,
        options: Options,
        stop: Stop,
    ) -> Result<(Self, Vec<Message>)> {
        Self::prepare_for(true, workspace, options, stop)
    }

    /// Without `cards`, as for a mission that only reads, it needs no backlog and no test.
    pub fn prepare_for(
        cards: bool,
        workspace: Arc<Workspace>,
        options: Options,
        stop: Stop,
    ) -> Result<(Self, Vec<Message>)> {
        let (repo, policy) = (&workspace.repo, &workspace.policy);
        Repo::check_version()?;
        if repo.find_ref("HEAD")?.is_none() {
            crate::forge::Base::find(&workspace)?.tip(repo)?;
        }
        let (backlog, test) = match cards {
            true => (Backlog::load(workspace.root())?, policy.require_test()?),
            false => (Backlog::default(), ""),
        };
        let lock = workspace.lock_loop()?;
        process::end_orphans(&workspace.slug())?;
        repo.clear_stale_locks()?;
        backlog::clear_drafts(workspace.root())?;

        let ledger = workspace.open_ledger()?;
        let (roster, prices) =
            (Roster::load(workspace.root(), &workspace.home)?, Prices::load(&workspace.home)?);
        if !super::hosted::only_lands(&ledger, &options)? {
            check_casting(&roster, options.review, policy.profile)?;
        }
        workspace.templates.check_overrides()?;
        TestFiles::new(policy.evidence.test_files.as_deref())?;
        let forge = Forge::connect(&workspace)?;
        let slots = Slots::open_masking(&workspace, forge.secret())?;
        let mut base = BaseBranch::new(Arc::clone(&workspace), forge);
        let tip = base.read()?;

        let facts = Facts::load(&workspace, &ledger)?;
        let board = Board::new(&backlog, &base.history(), &facts);
        let scope = options
            .cards
            .iter()
            .map(|typed| Ok(board.find(typed)?.row.id.clone()))
            .collect::<Result<_>>()?;
        if let Some(epic) = &options.epic {
            check_epic(&workspace, &backlog, epic)?;
        }
        let has_work = board.ready().next().is_some();
        if let Some(first) = board.ready().next() {
            base.forge.check_landing(&first.row.id, &stop)?;
            check_checkout(&workspace, &slots, &tip)?;
        }

        let mut warnings: Vec<Message> =
            roster.warnings().iter().chain(prices.warnings()).cloned().collect();
        warnings.extend(backlog.problems().iter().take(10).map(|it| Message::of(it)));
        warnings.extend(slots.warn_of_foreign_files());
        warnings.extend(crate::role::check_loop(&workspace)?);
        warnings.extend(base.forge.warn_of_unpushed()?);
        warnings.extend(match slots.confinement() {
            None => Some(msg!("the sandbox is off: agents and tests can write wherever you can, and Roll only watches the checkout")),
            Some(confinement) => confinement.gap.map(|gap| msg!("{} is in force, but {gap}", confinement.name)),
        });
        base.is_signed = repo.check_committing(&tip)?;
        live::clear(&workspace)?;

        let runtime = Runtime::new(Arc::clone(&workspace), options, ledger, slots, stop);
        let engine = Self::assemble(runtime, base, (roster, prices), test)?;
        let engine = Self { scope, _lock: Some(lock), ..engine };
        if has_work {
            let Runtime { slots, stop, .. } = &*engine.runtime;
            let logs = Logs { prefix: "logs/base/start-".to_owned(), stop };
            BaseTest::new(&workspace, slots, &tip, &logs).check_starts(&engine.rules.test)?;
        }
        Ok((engine, warnings))
    }
}

/// Refuses unless every role that a cycle needs has an agent.
pub fn check_casting(roster: &Roster, review: ReviewMode, profile: Profile) -> Result<()> {
    let standing = Standing::default();
    let wanted =
        CastRequest { role: Role::Execute, seed: "", builder: None, review, standing: &standing };
    let builder = cast::cast(roster, &wanted)?.agent;
    if profile == Profile::Designed {
        cast::cast(roster, &CastRequest { role: Role::Design, ..wanted })?;
    }
    if review != ReviewMode::Off {
        cast::cast(
            roster,
            &CastRequest { role: Role::Evaluate, builder: Some(&builder), ..wanted },
        )?;
    }
    Ok(())
}

fn check_epic(workspace: &Workspace, backlog: &Backlog, epic: &str) -> Result<()> {
    let mut known = Vec::new();
    // A spec that cannot be read is reported when its card is picked.
    let load = |row| backlog::load_brief_with_faults(workspace.root(), row);
    for (brief, _) in backlog.rows().iter().flat_map(load) {
        if brief.epic.eq_ignore_ascii_case(epic) {
            return Ok(());
        }
        known.push(brief.epic);
    }
    let nearest = text::nearest(epic, known.iter().map(String::as_str));
    let hint = nearest.map_or(msg!("leave `--epic` out"), |name| msg!("the nearest is `{name}`"));
    Err(refuse(msg!("no card is in the epic `{}`", text::one_line(epic)), hint))
}

/// A missing filter or submodule would fail every card in the same way.
fn check_checkout(workspace: &Workspace, slots: &Slots, tip: &Oid) -> Result<()> {
    check_filters(&workspace.repo, tip)?;
    let tried = slots.warming(Purpose::Build, (tip, tip), || {
        slots.with(Purpose::Gate, tip, |slot| slot.check_out(tip, tip))
    });
    tried.map_err(|error| {
        refuse(msg!("cannot check the base out in a slot: {error:#}"), REPAIR_CHECKOUT)
    })
}

pub fn check_filters(repo: &Repo, tip: &Oid) -> Result<()> {
    if let Some((filter, program)) = repo.find_missing_filter(tip)? {
        return Err(refuse(
            msg!("git's required filter `{filter}` runs `{program}`, which is not installed"),
            REPAIR_CHECKOUT,
        ));
    }
    Ok(())
}
