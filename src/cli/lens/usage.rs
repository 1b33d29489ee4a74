//! `roll lens suggest` and `roll lens coverage`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use crate::builtin;
use crate::cli::{Exit, print};
use crate::config::parse_duration;
use crate::error::{Refusal, describe};
use crate::git::Repo;
use crate::lang::{self, t};
use crate::ledger::{self, Ledger};
use crate::lens::events::{Intake, Log};
use crate::lens::suggest::{self, Finding};
use crate::lens::{self, Registry};
use crate::text::{count, one_line};

const USUAL_SPAN: &str = "7d";
const FEWEST_EVENTS: usize = 10;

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
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn parse_span(text: &str) -> Result<Duration, String> {
    parse_duration(&format!("{text}{}", if text.parse::<f64>().is_ok() { "s" } else { "" }))
}

/// The prompts of a window.
struct Seen {
    log: Log,
    since: Timestamp,
    intakes: Vec<Intake>,
    fired: usize,
    has_keywords: bool,
}

impl Seen {
    fn load(window: &Window) -> Result<Self> {
        let log = Log::find(window.events_path.clone())?;
        let since = Timestamp::now().checked_sub(window.since)?;
        let intakes = log.load_since(since)?;
        let fired = intakes.iter().filter(|one| !one.lenses_selected.is_empty()).count();
        let has_keywords = intakes.iter().any(|one| !one.keywords().is_empty());
        Ok(Self { log, since, intakes, fired, has_keywords })
    }

    fn rate(&self) -> Option<f64> {
        (!self.intakes.is_empty()).then(|| self.fired as f64 / self.intakes.len() as f64)
    }

    fn is_low(&self) -> bool {
        self.rate().is_some_and(|rate| rate < 0.3)
    }

    fn calls_for_a_nudge(&self, fewest: usize) -> bool {
        self.intakes.len() >= fewest && (self.is_low() || !self.has_keywords)
    }

    fn nudge(&self) -> Vec<String> {
        let mut lines = vec![format!("Lens coverage: {}", self.headline())];
        lines.extend(
            self.is_low().then(|| "`roll lens suggest` shows what the lenses miss.".to_owned()),
        );
        lines.extend((!self.has_keywords).then(|| self.how_to_opt_in()));
        lines
    }

    fn headline(&self) -> String {
        let (since, all, fired) =
            (self.since.strftime("%F %R UTC"), self.intakes.len(), self.fired);
        let Some(rate) = self.rate() else {
            return t!("No prompts since {since} in {}.", print::path(&self.log.path));
        };
        let (prompts, share, rest) = (count(all, "prompt"), rate * 100.0, all - fired);
        t!("{prompts} since {since}: {fired} fired a lens ({share:.0}%), {rest} had _meta only.")
    }

    fn how_to_opt_in(&self) -> String {
        format!(
            "No prompt text is kept. To have lenses proposed from a few keywords of each prompt, \
             write {{\"capture_sanitized_prompt\": true}} in {}.",
            print::path(&self.log.config())
        )
    }
}

pub fn suggest(args: Suggest) -> Result<Exit> {
    let (seen, root) = (Seen::load(&args.window)?, lens::find_workspace()?);
    let registry = Registry::load(&root.join(lens::FOLDER))?;
    let usage = suggest::usage(&seen.intakes);
    let mut clusters = suggest::clusters(&seen.intakes, args.threshold);
    let mut lines =
        suggest::proposals(&load_findings(&root, seen.since)?, &registry, args.threshold);
    clusters.truncate(args.limit);
    lines.truncate(args.limit);
    if args.window.json {
        print::json(&json!({
            "events": seen.intakes.len(),
            "fired": seen.fired,
            "lenses": usage,
            "clusters": clusters,
            "checklist": lines,
        }))?;
        return Ok(Exit::Success);
    }
    out!("{}", seen.headline())?;
    for one in usage {
        let (fires, sessions) = (count(one.fires, "fire"), count(one.sessions, "session"));
        out!(
            "  {}: {fires}, {sessions}, {:.0} words a prompt",
            one_line(&one.lens),
            one.mean_words
        )?;
    }
    if !seen.has_keywords {
        out!("\n{}", seen.how_to_opt_in())?;
    }
    for cluster in clusters {
        out!("\n{} that no lens matched are alike:", count(cluster.prompts, "prompt"))?;
        out!("  roll lens init {} --keywords {}", cluster.name, cluster.keywords.join(","))?;
    }
    for proposal in lines {
        let name = one_line(&proposal.lens);
        out!("\nReviewers found the same fault on {}.", proposal.cards.join(", "))?;
        if registry.own().all(|own| own.name != name) {
            let is_starter = builtin::lenses().any(|(starter, _)| starter == name);
            out!("Run `roll lens init {name}{}`.", if is_starter { " --starter" } else { "" })?;
        }
        out!("Add to the `quality_bar` of roles/{name}.md:\n  - {}", json!(proposal.line))?;
    }
    Ok(Exit::Success)
}

/// A folder outside git, or a project where no loop has run, has none.
fn load_findings(root: &Path, since: Timestamp) -> Result<Vec<Finding>> {
    let folder = match Repo::discover(root) {
        Err(error) if error.is::<Refusal>() => return Ok(Vec::new()),
        repo => repo?.common_dir().join("roll"),
    };
    match folder.join(ledger::FILE).exists() {
        true => suggest::load_findings(&Ledger::open(&folder)?, since),
        false => Ok(Vec::new()),
    }
}

pub fn coverage(args: Coverage) -> Result<Exit> {
    // A hook prints into an agent's context.
    let reader = if args.hook { lang::Lang::En } else { lang::current() };
    match lang::speaking(reader, || nudge(&args)) {
        Err(error) if args.hook => print::warn(describe(&error)),
        result => result?,
    }
    Ok(Exit::Success)
}

fn nudge(args: &Coverage) -> Result<()> {
    if args.hook && !args.force && !take_turn(&args.window)? {
        return Ok(());
    }
    let seen = Seen::load(&args.window)?;
    let is_due = seen.calls_for_a_nudge(args.min_events);
    if args.window.json {
        return print::json(&json!({
            "events": seen.intakes.len(),
            "fired": seen.fired,
            "fire_rate": seen.rate(),
            "nudge": is_due,
        }));
    }
    if is_due || args.force {
        seen.nudge().iter().try_for_each(|line| out!("{}", crate::lang::say(line)))?;
    }
    Ok(())
}

/// The lines of `coverage --hook`, for the start of a session.
pub fn daily_nudge() -> Result<Vec<String>> {
    let since = parse_span(USUAL_SPAN).map_err(anyhow::Error::msg)?;
    let window = Window { since, events_path: None, json: false };
    let seen = take_turn(&window)?.then(|| Seen::load(&window)).transpose()?;
    Ok(seen
        .filter(|seen| seen.calls_for_a_nudge(FEWEST_EVENTS))
        .iter()
        .flat_map(Seen::nudge)
        .collect())
}

fn take_turn(window: &Window) -> Result<bool> {
    let hours = std::env::var("ROLE_X_COVERAGE_COOLDOWN_HOURS");
    let hours = hours.iter().flat_map(|hours| hours.trim().parse()).next();
    Log::find(window.events_path.clone())?.take_turn(hours.unwrap_or(24.0))
}
