//! `roll mission packs`.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::{Ranking, load_router, show};
use crate::cli::Exit;
use crate::cli::output::{self, Format, View};
use crate::mission::route::Pack;
use crate::mission::route::session::RoutingSession;
use crate::role::library::Definition;
use crate::{lang, text};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the packs
    List,
    /// Print a pack's roles and its mission
    Show {
        /// The pack
        key: String,
    },
    /// Rank the packs by how well they fit a packet or a card
    Suggest {
        /// A Markdown file, or a card's id
        #[arg(value_name = "FILE|CARD")]
        packet: PathBuf,
    },
    /// Show who produces each artifact, and who takes it next
    Chain {
        /// The pack
        key: String,
    },
}

pub fn run(session: &mut RoutingSession, Args { command }: Args, format: Format) -> Result<Exit> {
    let router = load_router(session)?;
    match command.unwrap_or(Command::List) {
        Command::List => format.show(&PackList { packs: router.packs.all() }),
        Command::Show { key } => format.show(router.packs.get(&key)?),
        Command::Chain { key } => {
            let pack = router.packs.get(&key)?;
            format.show(&Chain::of(&pack.key, &router.roles_of(pack)?))
        }
        Command::Suggest { packet } => {
            format.show(&Ranking::of(&router, &session.load_packet(&packet)?.packet)?)
        }
    }
}

#[derive(Serialize)]
struct PackList<'a> {
    packs: &'a [Pack],
}

impl View for PackList<'_> {
    fn draw(&self) -> Result<()> {
        let row = |pack: &Pack| {
            let mission = pack.mission.clone().unwrap_or_else(|| "-".to_owned());
            [
                pack.key.clone(),
                mission,
                pack.roles.len().to_string(),
                text::one_line(&lang::say_if_built_in(&pack.description)),
            ]
        };
        output::table(["PACK", "MISSION", "ROLES", "DESCRIPTION"], self.packs.iter().map(row))
    }
}

impl View for Pack {
    fn draw(&self) -> Result<()> {
        out!(
            "{}\n",
            lang::colon(&self.key, &text::one_line(&lang::say_if_built_in(&self.description)))
        )?;
        show::field("Roles", &self.roles.join(" → "))?;
        if !self.optional.is_empty() {
            show::field("Optional", &self.optional.join(", "))?;
        }
        show::field("Mission", self.mission.as_deref().unwrap_or("none"))
    }
}

#[derive(Serialize)]
struct Chain<'a> {
    pack: &'a str,
    steps: Vec<Link<'a>>,
}

#[derive(Serialize)]
struct Link<'a> {
    role: &'a str,
    consumes: Option<&'a str>,
    produces: Option<&'a str>,
    consumed_by: Option<&'a str>,
}

impl<'a> Chain<'a> {
    fn of(pack: &'a str, roles: &'a [Definition]) -> Self {
        let made = |role: &'a Definition| Some(role.contract.artifact.as_ref()?.kind.as_str());
        let link = |(at, role): (usize, &'a Definition)| Link {
            role: &role.name,
            consumes: roles[..at].last().and_then(made),
            produces: made(role),
            consumed_by: roles.get(at + 1).map(|next| next.name.as_str()),
        };
        Self { pack, steps: roles.iter().enumerate().map(link).collect() }
    }
}

impl View for Chain<'_> {
    fn draw(&self) -> Result<()> {
        let row = |link: &Link| {
            let cells = [Some(link.role), link.consumes, link.produces, link.consumed_by];
            cells.map(|cell| cell.unwrap_or("-").to_owned())
        };
        output::table(["ROLE", "CONSUMES", "PRODUCES", "CONSUMED BY"], self.steps.iter().map(row))
    }
}
