//! `roll mission packet new` and `roll mission review`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::BoolishValueParser;
use serde::Serialize;

use crate::cli::mission::args::one_of;
use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::mission::route::packet::{Checks, PacketReview, PacketType, PacketVerdict};
use crate::mission::route::session::RoutingSession;
use crate::text;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write an empty packet under .roll/packets
    New {
        /// The type of packet
        #[arg(value_name = "TYPE", value_parser = one_of::<PacketType>())]
        kind: PacketType,
        /// The work, in one line
        title: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct ReviewArgs {
    /// A Markdown file, or a card's id
    #[arg(value_name = "FILE|CARD")]
    packet: PathBuf,
    /// What you decide
    #[arg(value_parser = one_of::<PacketVerdict>())]
    verdict: PacketVerdict,
    /// Why
    #[arg(long)]
    reason: Option<String>,
    /// A change that is needed; reject and accept-with-notes need at least one
    #[arg(long = "correction", value_name = "TEXT")]
    corrections: Vec<String>,
    /// Who gives the verdict
    #[arg(long, value_name = "NAME", default_value = "critic-reviewer")]
    reviewer: String,
    /// Who takes the work from here
    #[arg(long, value_name = "NAME")]
    next_owner: Option<String>,
    /// Whether the work kept to its scope
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    scope: Option<bool>,
    /// Whether all of it is there
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    completeness: Option<bool>,
    /// Whether it meets the quality bar
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    quality: Option<bool>,
    /// Whether its risks are named
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    risks: Option<bool>,
    /// Whether the next owner can start
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    readiness: Option<bool>,
}

#[derive(Serialize)]
struct Created {
    id: String,
    r#type: PacketType,
    path: PathBuf,
}

pub fn run(session: &RoutingSession, command: Command, format: Format) -> Result<Exit> {
    let Command::New { kind, title } = command;
    let (id, path) = session.create_packet(kind, title.as_deref())?;
    format.show(&Created { id, r#type: kind, path })
}

impl View for Created {
    fn draw(&self) -> Result<()> {
        let path = print::path(&self.path);
        out!("{path}")?;
        tell!("Fill it in, then run `roll mission route {path}`.");
        Ok(())
    }
}

#[derive(Serialize)]
struct Reviewed<'a> {
    #[serde(flatten)]
    review: PacketReview,
    path: PathBuf,
    #[serde(skip)]
    packet: &'a Path,
}

pub fn review(session: &mut RoutingSession, args: ReviewArgs, format: Format) -> Result<Exit> {
    let ReviewArgs { verdict, reviewer, reason, corrections, next_owner, .. } = args;
    let ReviewArgs { scope, completeness, quality, risks, readiness, .. } = args;
    let checks = Checks { scope, completeness, quality, risks, readiness };
    let review = PacketReview { verdict, reviewer, reason, corrections, next_owner, checks };
    let path = session.save_review(&args.packet, &review)?;
    format.show(&Reviewed { review, path, packet: &args.packet })
}

impl View for Reviewed<'_> {
    fn draw(&self) -> Result<()> {
        out!("{}", print::path(&self.path))?;
        if self.review.verdict != PacketVerdict::Accept {
            let packet = print::path(self.packet);
            let packet = text::shell_word(&packet);
            tell!("`roll mission run --packet {packet}` takes the work up, with the corrections.");
        }
        Ok(())
    }
}
