//! `roll mission start`, `suggest` and `route`, and the commands that go with routing.

mod calibration;
mod packets;
mod packs;
mod show;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use crate::backlog::{self, Backlog};
use crate::cli::role::find_project;
use crate::cli::{Exit, print};
use crate::ids::CardId;
use crate::ledger::About;
use crate::ledger::event::Event;
use crate::mission::route::packet::Packet;
use crate::mission::route::{self, Decision, Preference, Router, Severity};
use crate::mission::{NewRun, Runs};
use crate::workspace::{Workspace, find_home};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say which mission, pack or roles suit a task, and start nothing
    Start {
        #[command(flatten)]
        task: Task,
        /// Take the task as one, even if it asks for several kinds of work
        #[arg(long)]
        no_split: bool,
    },
    /// Rank the missions by how well they fit a task
    Suggest(Task),
    /// List and inspect the teams of roles
    Packs(packs::Args),
    /// Make a chain of roles for a packet or a card, and check it
    Route {
        /// A Markdown file, or a card's id
        #[arg(value_name = "FILE|CARD")]
        packet: PathBuf,
        /// Take this pack's roles, unless the words call for another pack
        #[arg(long, value_name = "KEY")]
        pack: Option<String>,
        /// Show the roles that nearly matched
        #[arg(long, short)]
        verbose: bool,
    },
    /// Write down a piece of work for routing
    #[command(subcommand)]
    Packet(packets::Command),
    /// Record a verdict on a packet
    Review(packets::ReviewArgs),
    /// Show how past runs went for each pack
    Calibration,
}

#[derive(clap::Args)]
pub struct Task {
    /// What should be done, in your own words
    #[arg(required = true, value_name = "TASK")]
    words: Vec<String>,
}

pub fn run(command: Command, json: bool) -> Result<Exit> {
    match command {
        Command::Start { task, no_split } => {
            let (place, task) = (Place::find()?, task.words.join(" "));
            let mut decision =
                place.router()?.decide(&Packet::of_task(&task), Preference::Ladder)?;
            decision.composite.take_if(|_| no_split);
            place.record(&decision);
            if json { print::json(&decision)? } else { show::start(&decision, no_split)? }
        }
        Command::Suggest(task) => suggest(&task.words.join(" "), json)?,
        Command::Packs(args) => packs::run(args, json)?,
        Command::Route { packet, pack, verbose } => {
            return route(&packet, pack.as_deref(), verbose, json);
        }
        Command::Packet(command) => packets::run(command, json)?,
        Command::Review(args) => packets::review(args, json)?,
        Command::Calibration => calibration::run(json)?,
    }
    Ok(Exit::Success)
}

/// Routing works in any folder. A repository adds a ledger, and so a memory. A decision is worth
/// having also where that ledger is out of reach, as in a sandbox.
struct Place {
    root: Option<PathBuf>,
    runs: Option<Runs>,
}

impl Place {
    fn find() -> Result<Self> {
        let root = find_project()?;
        let open = |root: &PathBuf| {
            Runs::open(&Workspace::open_without_policy(root, find_home()?)?.into())
        };
        let runs = root.as_ref().filter(|root| root.join(".git").exists()).map(open);
        Ok(Self { runs: runs.and_then(print::or_warn), root })
    }

    fn router(&self) -> Result<Router> {
        load_router(self.root.as_deref(), self.runs.as_ref())
    }

    fn record(&self, decision: &Decision) {
        self.runs.iter().for_each(|runs| record(runs, decision));
    }

    /// A file wins over a card of the same name. Also gives the file, if there is one.
    fn packet(&self, named: &Path) -> Result<(Packet, Option<PathBuf>)> {
        let id = named.to_str().filter(|_| !named.exists()).map(CardId::from_typed);
        let (Some(Ok(id)), Some(root)) = (id, &self.root) else {
            return Ok((Packet::load(named)?, Some(named.to_owned())));
        };
        let cards = Backlog::load(root)?;
        let row = cards.require(&id)?;
        let spec = backlog::find_spec(root, row)?.map(|spec| root.join(spec));
        Ok((Packet::of_card(&backlog::load_brief(root, row)?), spec))
    }
}

fn load_router(root: Option<&Path>, runs: Option<&Runs>) -> Result<Router> {
    let mut router = Router::load(root)?;
    router.warnings.iter().for_each(print::warn);
    let runs = runs.filter(|_| route::calibration::is_on());
    if let Some(samples) = runs.map(route::calibration::load_samples).and_then(print::or_warn) {
        router.bonus = route::calibration::bonus(&samples);
    }
    Ok(router)
}

fn record(runs: &Runs, decision: &Decision) {
    print::or_warn(
        runs.ledger.append(About::Loop, Event::Routed { route: decision.card().into() }),
    );
}

/// Routes the task of `roll mission run`, and says on standard error how.
pub(super) fn choose(runs: &Runs, task: &str, wish: Preference, no_split: bool) -> Result<NewRun> {
    let router = load_router(Some(runs.workspace.root()), Some(runs))?;
    let mut decision = router.decide(&Packet::of_task(task), wish)?;
    decision.composite.take_if(|_| no_split);
    let mission = router.plan(&decision)?;
    if !matches!(wish, Preference::Mission(_)) {
        show::taken(&decision);
    }
    record(runs, &decision);
    // A composite's outcome says nothing about any one pack.
    let mut card = decision.card();
    if card.composite {
        (card.pack, card.suggested_pack, card.mission) = (None, None, None);
    }
    Ok(NewRun { route: serde_json::to_value(card)?, ..NewRun::of(task, mission) })
}

fn suggest(task: &str, json: bool) -> Result<()> {
    let router = Place::find()?.router()?;
    let taken = router.decide(&Packet::of_task(task), Preference::Ladder)?.choice;
    let mut ranked = router.rank(task);
    ranked.retain(|choice| choice.mission.is_some());
    match json {
        true => print::json(
            &json!({ "mission": taken.mission, "confidence": taken.confidence, "ranked": ranked }),
        ),
        false => show::ranking(&ranked, taken.mission.is_some()),
    }
}

fn route(named: &Path, pack: Option<&str>, verbose: bool, json: bool) -> Result<Exit> {
    let place = Place::find()?;
    let (packet, file) = place.packet(named)?;
    let decision =
        place.router()?.decide(&packet, pack.map_or(Preference::Free, Preference::Pack))?;
    let folders =
        [Some(Path::new(".")), place.root.as_deref(), file.as_deref().and_then(Path::parent)];
    let missing = packet.missing_inputs(&folders.into_iter().flatten().collect::<Vec<_>>());
    place.record(&decision);
    if json {
        let mut all = serde_json::to_value(&decision)?;
        all["missing_inputs"] = json!(missing);
        print::json(&all)?;
    } else {
        show::route(&decision, verbose)?;
        missing.iter().for_each(|path| print::warn(format!("The input {path} is missing.")));
    }
    Ok(Exit::fault_if(decision.conflicts.iter().any(|found| found.severity == Severity::Error)))
}
