//! `roll role eval`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Serialize;

use crate::cli::output::{self, View};
use crate::cli::{Exit, print};
use crate::config::parse_duration;
use crate::files::{self, LossyPath};
use crate::lang::msg;
use crate::role::eval::{self, Score, Trial};
use crate::role::library::Library;
use crate::text;

/// Ask a role a suite of questions, and report pass@1 and pass^k; each run is a paid call
#[derive(clap::Args)]
pub struct Args {
    /// The role
    name: String,
    /// A case to a line [default: tests/recall.jsonl in the brain]
    #[arg(long, value_name = "FILE")]
    suite: Option<PathBuf>,
    /// How often to ask each question
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=1000))]
    runs: u32,
    /// How many to ask at once
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..=256))]
    jobs: u32,
    /// How long one answer may take
    #[arg(long, default_value = "4m", value_parser = parse_duration)]
    timeout: Duration,
    /// Only the cases with these ids
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// Write the results to this file, or with no file print them
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "-")]
    json: Option<PathBuf>,
    /// Added to each question
    #[arg(long, default_value = " Answer in at most three sentences, and change nothing.")]
    suffix: String,
    /// The CLI to start [default: $ROLE_TOOL, the brain's `tool`, or claude]
    #[arg(long)]
    tool: Option<String>,
}

pub fn run(library: &Library, args: Args) -> Result<Exit> {
    let (role, brain) = (library.load(&args.name)?, library.brain.as_deref());
    let suite = args.suite.or(brain.map(|brain| brain.join("tests/recall.jsonl")));
    let suite = suite.context("there is no brain to take a suite from; name one with `--suite`")?;
    let mut cases = eval::load_suite(&suite)?;
    let only: Vec<_> = args.only.iter().map(|id| id.trim()).filter(|id| !id.is_empty()).collect();
    for id in only.iter().filter(|id| cases.iter().all(|case| case.id != **id)) {
        print::warn(msg!("{} has no case `{id}`", suite.display()));
    }
    cases.retain(|case| only.is_empty() || only.contains(&case.id.as_str()));
    if cases.is_empty() {
        bail!(msg!("no case of {} is selected", suite.display()));
    }
    let session = super::prepare(&role, args.tool.as_deref(), false)?;
    let folder = brain.and_then(Path::parent).unwrap_or(Path::new("."));
    let Args { runs, jobs, timeout, .. } = args;
    tell!(
        "Asking {}, {} each.",
        text::count(cases.len(), "question"),
        text::count(runs as usize, "run")
    );
    let scores =
        Trial { session: &session, folder, suffix: &args.suffix, runs, jobs, timeout }.run(&cases);

    let (pass_at_1, pass_all_runs) = eval::rates(&scores);
    let report = Report {
        role: role.name,
        suite: LossyPath(suite),
        runs,
        at: Timestamp::now(),
        pass_at_1,
        pass_all_runs,
        results: scores,
    };
    if args.json.as_deref() == Some(Path::new("-")) {
        output::json(&report)?;
    } else {
        report.draw()?;
        if let Some(path) = args.json {
            let json = serde_json::to_string_pretty(&report)? + "\n";
            files::replace(&std::path::absolute(path)?, json.as_bytes())?;
        }
    }
    Ok(report.exit())
}

#[derive(Serialize)]
struct Report {
    role: String,
    suite: LossyPath,
    runs: u32,
    at: Timestamp,
    pass_at_1: f64,
    pass_all_runs: f64,
    results: Vec<Score>,
}

impl View for Report {
    fn draw(&self) -> Result<()> {
        let runs = self.runs;
        let rows = self.results.iter().map(|score| {
            let why = score.fails.first().cloned().unwrap_or_default();
            [score.id.to_string(), format!("{}/{runs}", score.passes), print::said(why)]
        });
        output::table(["CASE", "PASSED", "FIRST FAILURE"], rows)?;
        let (once, always) = (self.pass_at_1 * 100.0, self.pass_all_runs * 100.0);
        Ok(out!("\npass@1 {:.0}%  pass^{runs} {:.0}%", once, always)?)
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.results.iter().any(|score| score.passes < self.runs))
    }
}
