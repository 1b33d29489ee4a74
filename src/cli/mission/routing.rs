//! `roll mission start`, `suggest` and `route`, and the commands that go with routing.

mod calibration;
mod packets;
mod packs;
mod show;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use crate::cli::output::{Format, View};
use crate::cli::role::find_project;
use crate::cli::{Exit, print};
use crate::error::describe;
use crate::lang::msg;
use crate::mission::NewRun;
use crate::mission::route::packet::{Packet, PacketReview};
use crate::mission::route::session::RoutingSession;
use crate::mission::route::{Choice, ConflictLevel, Decision, Preference, Router};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say which mission, pack or roles suit a task, and start nothing
    Start {
        #[command(flatten)]
        task: TaskArgs,
        /// Take the task as one, even if it asks for several kinds of work
        #[arg(long)]
        no_split: bool,
    },
    /// Rank the missions by how well they fit a task
    Suggest(TaskArgs),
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
pub struct TaskArgs {
    /// What should be done, in your own words
    #[arg(required = true, value_name = "TASK")]
    words: Vec<String>,
}

pub fn run(command: Command, format: Format) -> Result<Exit> {
    with_session(|session| match command {
        Command::Start { task, no_split } => {
            let packet = Packet::of_task(&task.words.join(" "));
            let decision =
                load_router(session)?.decide_run(&packet, Preference::Ladder, !no_split)?;
            session.record(&decision);
            format.show(&Started { decision, no_split })
        }
        Command::Suggest(task) => {
            let packet = Packet::of_task(&task.words.join(" "));
            let mut ranking = Ranking::of(&load_router(session)?, &packet)?;
            ranking.ranked.retain(|choice| choice.mission.is_some());
            format.show(&ranking)
        }
        Command::Packs(args) => packs::run(session, args, format),
        Command::Route { packet, pack, verbose } => {
            let loaded = session.load_packet(&packet)?;
            let preference = pack.as_deref().map_or(Preference::Free, Preference::Pack);
            let decision = load_router(session)?.decide(&loaded.packet, preference)?;
            session.record(&decision);
            let missing_inputs = session.missing_inputs(&loaded);
            format.show(&Routed { decision, missing_inputs, review: loaded.review, verbose })
        }
        Command::Packet(command) => packets::run(session, command, format),
        Command::Review(args) => packets::review(session, args, format),
        Command::Calibration => calibration::run(format),
    })
}

/// Routes the task of `roll mission run`, or the packet in its place, and says on standard error how.
pub(super) fn choose(
    task: &str,
    packet: Option<&Path>,
    preference: Preference,
    split: bool,
) -> Result<NewRun> {
    with_session(|session| {
        let packet = match packet {
            Some(named) => session.load_packet(named)?.packet,
            None => Packet::of_task(task),
        };
        let router = load_router(session)?;
        let decision = router.decide_run(&packet, preference, split)?;
        let new = router.new_run(&packet.whole_task(), &decision)?;
        if !matches!(preference, Preference::Mission(_)) {
            show::taken(&decision);
        }
        session.record(&decision);
        Ok(new)
    })
}

fn with_session<T>(work: impl FnOnce(&mut RoutingSession) -> Result<T>) -> Result<T> {
    let mut session = RoutingSession::open(find_project()?);
    let result = work(&mut session);
    session.problems.iter().for_each(|problem| print::warn(describe(problem)));
    result
}

fn load_router(session: &mut RoutingSession) -> Result<Router> {
    let router = session.load_router()?;
    router.warnings.iter().for_each(print::warn);
    Ok(router)
}

#[derive(Serialize)]
struct Started {
    #[serde(flatten)]
    decision: Decision,
    #[serde(skip)]
    no_split: bool,
}

impl View for Started {
    fn draw(&self) -> Result<()> {
        show::start(&self.decision, self.no_split)
    }
}

/// The route that the ladder takes, and all that it chose from.
#[derive(Serialize)]
struct Ranking {
    mission: Option<String>,
    pack: Option<String>,
    confidence: f64,
    guess: bool,
    ranked: Vec<Choice>,
}

impl Ranking {
    fn of(router: &Router, packet: &Packet) -> Result<Self> {
        let Choice { mission, pack, confidence, guess, .. } =
            router.decide(packet, Preference::Ladder)?.choice;
        Ok(Self { mission, pack, confidence, guess, ranked: router.rank(&packet.task) })
    }
}

impl View for Ranking {
    fn draw(&self) -> Result<()> {
        show::ranking(&self.ranked, self.mission.is_some() || self.pack.is_some())
    }
}

#[derive(Serialize)]
struct Routed {
    #[serde(flatten)]
    decision: Decision,
    missing_inputs: Vec<String>,
    /// The last verdict on the packet.
    review: Option<PacketReview>,
    #[serde(skip)]
    verbose: bool,
}

impl View for Routed {
    fn draw(&self) -> Result<()> {
        show::route(&self.decision, self.verbose)?;
        if let Some(review) = &self.review {
            show::field("Verdict", review.verdict.name())?;
            for remark in review.reason.iter().chain(&review.corrections) {
                show::field("", remark)?;
            }
        }
        for path in &self.missing_inputs {
            print::warn(msg!("The input {path} is missing."));
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.decision.conflicts.iter().any(|it| it.severity == ConflictLevel::Error))
    }
}
