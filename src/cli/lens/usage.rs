//! `roll lens suggest` and `roll lens coverage`.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::builtin;
use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::config::parse_duration;
use crate::error::describe;
use crate::lang::{self, Message};
use crate::lens::coverage::{self, FEWEST_EVENTS, Prompts, USUAL_SPAN};
use crate::lens::events::EventLog;
use crate::lens::suggest::{self, ChecklistLine, Cluster, Usage};
use crate::lens::{self, Registry};
use crate::text::{count, one_line};

/// Propose lenses for prompts that none matched, and checklist lines for recurring findings
#[derive(clap::Args)]
pub struct Suggest {
    #[command(flatten)]
    window: Window,
    /// How many prompts or cards make a pattern
    #[arg(long, default_value_t = 2)]
    threshold: usize,
    /// The most proposals of each kind
    #[arg(long, default_value_t = 10)]
    limit: usize,
}

/// Say so when few prompts get a lens, and nothing otherwise
#[derive(clap::Args)]
pub struct Coverage {
    #[command(flatten)]
    window: Window,
    /// Say nothing with fewer prompts than this
    #[arg(long, default_value_t = FEWEST_EVENTS)]
    min_events: usize,
    /// Print even when all is well
    #[arg(long)]
    force: bool,
    /// For a session hook: look once a day, and never fail
    #[arg(long)]
    hook: bool,
}

#[derive(clap::Args)]
struct Window {
    /// How far back to look, as in 12h or 2w; a bare number is seconds
    #[arg(long, default_value = USUAL_SPAN, value_parser = parse_span)]
    since: Duration,
    /// The log of `roll lens intake` [default: ~/.config/broomva/role/events.jsonl]
    #[arg(long, value_name = "FILE")]
    events_path: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

fn parse_span(text: &str) -> Result<Duration, Message> {
    parse_duration(&format!("{text}{}", if text.parse::<f64>().is_ok() { "s" } else { "" }))
}

impl Window {
    fn log(&self) -> Result<EventLog> {
        EventLog::find(self.events_path.clone())
    }
}

#[derive(Serialize)]
struct Suggestions {
    events: usize,
    fired: usize,
    lenses: Vec<Usage>,
    clusters: Vec<Cluster>,
    checklist: Vec<ChecklistLine>,
    #[serde(skip)]
    prompts: Prompts,
    #[serde(skip)]
    registry: Registry,
}

pub fn suggest(args: Suggest) -> Result<Exit> {
    let prompts = Prompts::load(args.window.log()?, args.window.since)?;
    let root = lens::find_workspace()?;
    let registry = Registry::load(&root.join(lens::FOLDER))?;
    let findings = suggest::load_project_findings(&root, prompts.since)?;
    let mut clusters = suggest::clusters(&prompts.intakes, args.threshold);
    let mut checklist = suggest::proposals(&findings, &registry, args.threshold);
    clusters.truncate(args.limit);
    checklist.truncate(args.limit);
    args.window.format.show(&Suggestions {
        events: prompts.intakes.len(),
        fired: prompts.fired,
        lenses: suggest::usage(&prompts.intakes),
        clusters,
        checklist,
        prompts,
        registry,
    })
}

impl View for Suggestions {
    fn draw(&self) -> Result<()> {
        out!("{}", print::near(&self.prompts.headline()))?;
        for one in &self.lenses {
            let (fires, sessions) = (count(one.fires, "fire"), count(one.sessions, "session"));
            let lens = one_line(&one.lens);
            out!("  {}: {fires}, {sessions}, {:.0} words a prompt", lens, one.mean_words)?;
        }
        if !self.prompts.has_keywords {
            out!("\n{}", print::said(self.prompts.how_to_opt_in()))?;
        }
        for cluster in &self.clusters {
            out!("\n{} that no lens matched are alike:", count(cluster.prompts, "prompt"))?;
            out!("  roll lens init {} --keywords {}", cluster.name, cluster.keywords.join(","))?;
        }
        for proposal in &self.checklist {
            let name = one_line(&proposal.lens);
            out!("\nReviewers found the same fault on {}.", proposal.cards.join(", "))?;
            if self.registry.own().all(|own| own.name != name) {
                let is_starter = builtin::lenses().any(|(starter, _)| starter == name);
                out!("Run `roll lens init {name}{}`.", if is_starter { " --starter" } else { "" })?;
            }
            let quoted = serde_json::to_string(&proposal.line)?;
            out!("Add to the `quality_bar` of roles/{name}.md:\n  - {}", quoted)?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct FireRate {
    events: usize,
    fired: usize,
    fire_rate: Option<f64>,
    nudge: bool,
    /// Empty when there is nothing to say.
    #[serde(skip)]
    advice: Vec<Message>,
}

pub fn coverage(args: Coverage) -> Result<Exit> {
    // A hook prints into an agent's context.
    let reader = if args.hook { lang::Lang::En } else { lang::current() };
    match lang::speaking(reader, || show_coverage(&args)) {
        Err(error) if args.hook => {
            print::warn(describe(&error));
            Ok(Exit::Success)
        }
        shown => shown,
    }
}

fn show_coverage(args: &Coverage) -> Result<Exit> {
    let log = args.window.log()?;
    if args.hook && !args.force && !coverage::is_due(&log)? {
        return Ok(Exit::Success);
    }
    let prompts = Prompts::load(log, args.window.since)?;
    let nudge = prompts.calls_for_a_nudge(args.min_events);
    args.window.format.show(&FireRate {
        events: prompts.intakes.len(),
        fired: prompts.fired,
        fire_rate: prompts.rate(),
        nudge,
        advice: if nudge || args.force { prompts.nudge() } else { Vec::new() },
    })
}

impl View for FireRate {
    fn draw(&self) -> Result<()> {
        Ok(self.advice.iter().try_for_each(|line| out!("{}", print::said(line)))?)
    }
}
