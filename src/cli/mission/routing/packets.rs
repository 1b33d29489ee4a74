//! `roll mission packet new` and `roll mission review`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::BoolishValueParser;
use serde_json::json;

use super::Place;
use crate::cli::print;
use crate::cli::role::find_project;
use crate::files;
use crate::mission::route::packet::{self, Checks, PacketType, Review, Verdict};

const FOLDER: &str = ".roll/packets";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write an empty packet under .roll/packets
    New {
        /// The type of packet
        #[arg(value_name = "TYPE")]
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
    verdict: Verdict,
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

pub fn run(Command::New { kind, title }: Command, json: bool) -> Result<()> {
    let folder = find_project()?.map_or_else(std::env::current_dir, Ok)?.join(FOLDER);
    files::create_folder(&folder)?;
    let today = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system()).date();
    let (id, path) = packet::create(&folder, kind, title.as_deref(), today)?;
    if json {
        return print::json(&json!({ "id": id, "type": kind, "path": path.to_string_lossy() }));
    }
    let path = print::path(&path);
    out!("{path}")?;
    tell!("Fill it in, then run `roll mission route {path}`.");
    Ok(())
}

pub fn review(args: ReviewArgs, json: bool) -> Result<()> {
    let ReviewArgs { verdict, reviewer, reason, corrections, next_owner, .. } = args;
    let ReviewArgs { scope, completeness, quality, risks, readiness, .. } = args;
    let checks = Checks { scope, completeness, quality, risks, readiness };
    let review = Review { verdict, reviewer, reason, corrections, next_owner, checks };
    let place = Place::find()?;
    let file = place.packet(&args.packet)?.1.unwrap_or_else(|| {
        place.root.as_deref().unwrap_or(Path::new(".")).join(FOLDER).join(&args.packet)
    });
    let path = review.save(&file)?;
    if json {
        let mut all = serde_json::to_value(&review)?;
        all["path"] = json!(path.to_string_lossy());
        return print::json(&all);
    }
    Ok(out!("{}", print::path(&path))?)
}
