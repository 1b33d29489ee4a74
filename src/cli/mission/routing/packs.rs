//! `roll mission packs`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::{Place, show};
use crate::cli::print;
use crate::lang;
use crate::mission::route::{Pack, Preference, Router};
use crate::role::library::Definition;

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

pub fn run(Args { command }: Args, json: bool) -> Result<()> {
    let place = Place::find()?;
    let router = place.router()?;
    match command.unwrap_or(Command::List) {
        Command::List if json => print::json(&json!({ "packs": router.packs.all() })),
        Command::List => {
            let row = |pack: &Pack| {
                let mission = pack.mission.clone().unwrap_or_else(|| "-".to_owned());
                [
                    pack.key.clone(),
                    mission,
                    pack.roles.len().to_string(),
                    print::said(&pack.description),
                ]
            };
            print::table(
                ["PACK", "MISSION", "ROLES", "DESCRIPTION"],
                router.packs.all().iter().map(row),
            )
        }
        Command::Show { key } if json => print::json(router.packs.get(&key)?),
        Command::Show { key } => describe(router.packs.get(&key)?),
        Command::Chain { key } => chain(&router, router.packs.get(&key)?, json),
        Command::Suggest { packet } => {
            let (packet, _) = place.packet(&packet)?;
            let taken = router.decide(&packet, Preference::Ladder)?.choice;
            let ranked = router.rank(&packet.task);
            match json {
                true => print::json(
                    &json!({ "pack": taken.pack, "confidence": taken.confidence, "ranked": ranked }),
                ),
                false => show::ranking(&ranked, taken.pack.is_some()),
            }
        }
    }
}

fn describe(pack: &Pack) -> Result<()> {
    out!("{}\n", lang::colon(&pack.key, &print::said(&pack.description)))?;
    show::field("Roles", &pack.roles.join(" → "))?;
    if !pack.optional.is_empty() {
        show::field("Optional", &pack.optional.join(", "))?;
    }
    show::field("Mission", pack.mission.as_deref().unwrap_or("none"))
}

fn chain(router: &Router, pack: &Pack, json: bool) -> Result<()> {
    let roles = router.roles_of(pack)?;
    let made =
        |role: &Definition| role.contract.artifact.as_ref().map(|artifact| artifact.kind.clone());
    let links = roles.iter().enumerate().map(|(at, role)| {
        let taken = roles[..at].last().and_then(made);
        (role.name.clone(), taken, made(role), roles.get(at + 1).map(|next| next.name.clone()))
    });
    if json {
        let steps = links.map(|(role, consumes, produces, consumer)| {
            json!({ "role": role, "consumes": consumes, "produces": produces, "consumed_by": consumer })
        });
        return print::json(&json!({ "pack": pack.key, "steps": steps.collect::<Vec<_>>() }));
    }
    let rows = links.map(|(role, consumes, produces, consumer)| {
        [Some(role), consumes, produces, consumer]
            .map(|cell| cell.unwrap_or_else(|| "-".to_owned()))
    });
    print::table(["ROLE", "CONSUMES", "PRODUCES", "CONSUMED BY"], rows)
}
