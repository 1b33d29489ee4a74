//! Everything that can be found wrong before an agent is paid.

use std::sync::Arc;

use anyhow::Result;
use parking_lot::Mutex;

use super::casting::Availability;
use super::cycle::Rules;
use super::live::Live;
use super::permits::Permits;
use super::{Engine, Options};
use crate::backlog::{self, Backlog};
use crate::board::{Board, Facts};
use crate::config::agents::Roster;
use crate::config::policy::Profile;
use crate::config::prices::Prices;
use crate::error::refuse;
use crate::evidence::inspect::TestFiles;
use crate::forge::Forge;
use crate::git::Repo;
use crate::git::history::History;
use crate::ids::{Oid, Role};
use crate::ledger::Ledger;
use crate::process::{self, Stop};
use crate::role::cast::{self, ReviewMode, Standing, Wanted};
use crate::slot::{Purpose, Slots};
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
    ) -> Result<(Self, Vec<String>)> {
        Self::prepare_for(true, workspace, options, stop)
    }

    /// Without `cards`, as for a mission that only reads, it needs no backlog and no test.
    pub fn prepare_for(
        cards: bool,
        workspace: Arc<Workspace>,
        options: Options,
        stop: Stop,
    ) -> Result<(Self, Vec<String>)> {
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
        let tip = forge.base.tip(repo)?;
        let mut history = History::default();
        history.update(repo, &tip)?;

        let facts = Facts::load(&workspace, &ledger)?;
        let board = Board::new(&backlog, &history, &facts);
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
            forge.check_landing(&first.row.id, &stop)?;
            check_checkout(&workspace, &slots, &tip)?;
        }

        let mut warnings: Vec<String> =
            roster.warnings().iter().chain(prices.warnings()).cloned().collect();
        warnings.extend(backlog.problems().iter().take(10).map(ToString::to_string));
        warnings.extend(slots.warn_of_foreign_files());
        warnings.extend(crate::role::check_loop(&workspace)?);
        warnings.extend(forge.warn_of_unpushed()?);
        warnings.extend(match slots.confinement() {
            None => Some("the sandbox is off: agents and tests can write wherever you can, and Roll only watches the checkout".to_owned()),
            Some(confinement) => confinement.gap.map(|gap| format!("{} is in force, but {gap}", confinement.name)),
        });
        let engine = Self {
            rules: Rules {
                revisions: policy.limits.revisions,
                test: slots.secrets().mask(test),
                require: policy.evidence.require,
                review: options.review != ReviewMode::Off,
                design: policy.profile == Profile::Designed,
            },
            sign: repo.check_committing(&tip)?,
            availability: Mutex::new(Availability::load(&ledger)?),
            jobs: Permits::new(options.jobs.unwrap_or(policy.jobs)),
            budget: super::Budget::new(
                &policy.limits,
                options.budget_usd,
                options.jobs.unwrap_or(policy.jobs),
            )?,
            gates: Permits::new(policy.gates),
            queue: Permits::new(1),
            checkout: Mutex::default(),
            seen: Mutex::default(),
            live: Live::new(&workspace)?,
            history: Mutex::new(history),
            started: Ledger::now()?,
            _lock: Some(lock),
            workspace,
            options,
            scope,
            ledger,
            forge,
            slots,
            roster,
            prices,
            stop,
        };
        if has_work {
            engine.check_test_starts()?;
        }
        Ok((engine, warnings))
    }
}

/// Refuses unless every role that a cycle needs has an agent.
pub fn check_casting(roster: &Roster, review: ReviewMode, profile: Profile) -> Result<()> {
    let standing = Standing::default();
    let wanted =
        Wanted { role: Role::Execute, seed: "", builder: None, review, standing: &standing };
    let builder = cast::cast(roster, &wanted)?.agent;
    if profile == Profile::Designed {
        cast::cast(roster, &Wanted { role: Role::Design, ..wanted })?;
    }
    if review != ReviewMode::Off {
        cast::cast(roster, &Wanted { role: Role::Evaluate, builder: Some(&builder), ..wanted })?;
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
    let hint =
        nearest.map_or("leave `--epic` out".to_owned(), |name| format!("the nearest is `{name}`"));
    Err(refuse(format!("no card is in the epic `{}`", text::one_line(epic)), hint))
}

/// A missing filter or submodule would fail every card in the same way.
fn check_checkout(workspace: &Workspace, slots: &Slots, tip: &Oid) -> Result<()> {
    check_filters(&workspace.repo, tip)?;
    let tried = slots.with(Purpose::Gate, tip, |slot| slot.check_out(tip, tip));
    tried.map_err(|error| {
        refuse(format!("cannot check the base out in a slot: {error:#}"), REPAIR_CHECKOUT)
    })
}

pub fn check_filters(repo: &Repo, tip: &Oid) -> Result<()> {
    if let Some((filter, program)) = repo.find_missing_filter(tip)? {
        return Err(refuse(
            format!("git's required filter `{filter}` runs `{program}`, which is not installed"),
            REPAIR_CHECKOUT,
        ));
    }
    Ok(())
}
