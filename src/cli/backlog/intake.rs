//! `roll backlog import` and `roll backlog sync`.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use console::style;
use serde_json::json;

use crate::backlog::{self, Added, ImportOptions, Intake, Status, SyncOptions};
use crate::board::{self, State};
use crate::cli::{Exit, print};
use crate::error::refuse;
use crate::forge::HostClient;
use crate::forge::host::HostError;
use crate::lang::{self, t};
use crate::text;
use crate::workspace::Workspace;

/// Take tasks from another tool's file. Importing again adds only what is new
///
/// The format is recognised by the content: Markdown checklists, spec-kit, Kiro, ralphex, Ralph's
/// prd.json, ralphy, Task Master, beads, BMAD, Backlog.md, and CSV from Jira, Linear or a spreadsheet.
#[derive(clap::Args)]
pub struct Import {
    /// The file, or a folder of Backlog.md tasks
    file: PathBuf,
    /// Do not make each task of a plain list wait for the one before
    #[arg(long)]
    parallel: bool,
    /// The epic to file the cards under
    #[arg(long)]
    epic: Option<String>,
    #[command(flatten)]
    output: Output,
}

/// Take the repository's issues, once each
///
/// An issue comes in as Todo if its author has write access or it has one of the labels. Any other
/// comes in deferred, for you to read and promote.
#[derive(clap::Args)]
pub struct Sync {
    /// Trust the issues that have one of these labels, whoever wrote them
    #[arg(long, value_delimiter = ',')]
    label: Vec<String>,
    /// The repository, if it is not the one in the policy or at origin
    #[arg(long, value_name = "OWNER/NAME")]
    repo: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
struct Output {
    /// Show what would be added, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn import(workspace: &Workspace, args: Import) -> Result<Exit> {
    let options =
        ImportOptions { dry_run: args.output.dry_run, parallel: args.parallel, epic: args.epic };
    let used = board::load_used_ids(workspace)?;
    let intake = backlog::import(workspace.root(), &args.file, &options, &used)?;
    args.output.print(&intake, &format!("{} ({})", print::path(&args.file), intake.format))
}

pub fn sync(workspace: &Workspace, args: Sync) -> Result<Exit> {
    let hosted = match &args.repo {
        Some(repo) => HostClient::find(&pointed_at(workspace, repo)?)?,
        None => HostClient::find(workspace)?,
    };
    let issues = match hosted.host.fetch_issues() {
        Ok(issues) => issues,
        Err(HostError::Refused(why)) => {
            bail!(refuse(
                why,
                "check the repository's name, and that the token may read its issues"
            ))
        }
        Err(error) => bail!("cannot list the issues, so nothing was added: {error}"),
    };
    let options = SyncOptions { labels: args.label, dry_run: args.output.dry_run };
    let used = board::load_used_ids(workspace)?;
    let intake = backlog::sync(workspace.root(), &issues, &options, &used)?;
    args.output.print(&intake, &lang::say(&text::count(issues.len(), "issue")))
}

/// The same project, with `repo` as its repository on the code host.
fn pointed_at(workspace: &Workspace, repo: &str) -> Result<Workspace> {
    let is_name = |part: &str| {
        !part.trim_matches('.').is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if !repo.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
        let message = format!("`{}` is not the name of a repository", text::one_line(repo));
        bail!(refuse(message, "write it as in `--repo acme/shop`"));
    }
    let mut other = Workspace::open(workspace.root(), workspace.home.clone())?;
    other.policy.github.repo = Some(repo.to_owned());
    other.policy.gitea.repo = Some(repo.to_owned());
    Ok(other)
}

fn state_of(card: &Added) -> State {
    match card.status {
        Status::Legacy => State::Legacy,
        Status::Deferred(_) => State::Deferred,
        _ => State::Todo,
    }
}

impl Output {
    fn print(&self, intake: &Intake, source: &str) -> Result<Exit> {
        intake.warnings.iter().for_each(print::warn);
        if self.json {
            let added = intake.added.iter().map(|card| {
                json!({ "id": card.id, "title": card.title, "state": state_of(card), "depends_on": card.depends_on })
            });
            let skipped = intake.skipped.iter();
            let skipped = skipped
                .map(|task| json!({ "what": task.what, "why": task.why, "card": task.card }));
            print::json(&json!({
                "format": intake.format,
                "dry_run": self.dry_run,
                "added": added.collect::<Vec<_>>(),
                "skipped": skipped.collect::<Vec<_>>(),
                "warnings": intake.warnings,
                "open_statuses": intake.open_statuses,
            }))?;
            return Ok(Exit::Success);
        }
        print_cards(intake)?;
        let count = |state| intake.added.iter().filter(|card| state_of(card) == state).count();
        let states = [State::Todo, State::Deferred, State::Legacy].into_iter();
        let states = states.filter(|&state| count(state) > 0);
        let states: Vec<_> =
            states.map(|state| format!("{} {}", count(state), lang::say(state.name()))).collect();
        let cards = text::count(intake.added.len(), "card");
        let states =
            if states.is_empty() { String::new() } else { lang::colon("", &lang::list(&states)) };
        let skipped = match intake.skipped.len() {
            0 => String::new(),
            skipped => t!(" Skipped {skipped}."),
        };
        if self.dry_run {
            tell!("Would add {cards} from {source}{states}.{skipped}");
        } else {
            tell!("Added {cards} from {source}{states}.{skipped}");
        }
        if !intake.open_statuses.is_empty() {
            let statuses = intake.open_statuses.iter();
            let statuses: Vec<_> =
                statuses.map(|(name, cards)| format!("`{name}` ({cards})")).collect();
            tell!("These statuses were taken as open: {}.", lang::list(&statuses));
        }
        if count(State::Deferred) > 0 && !self.dry_run {
            tell!(
                "Read a deferred card with `roll backlog show ID`, and release it with `roll backlog promote ID`."
            );
        }
        Ok(Exit::Success)
    }
}

fn print_cards(intake: &Intake) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let ids = intake.added.iter().map(|card| card.id.as_str().len()).max().unwrap_or(0);
    let state = |card| lang::say(state_of(card).name());
    let states = intake
        .added
        .iter()
        .map(|card| console::measure_text_width(&state(card)))
        .max()
        .unwrap_or(0);
    for card in &intake.added {
        write!(out, "{:ids$}  {}  {}", card.id, lang::pad(&state(card), states), card.title)?;
        if !card.depends_on.is_empty() {
            let after: Vec<_> = card.depends_on.iter().map(|id| id.as_str()).collect();
            write!(out, " {}", style(t!("(after {})", after.join(", "))).dim())?;
        }
        writeln!(out)?;
    }
    for task in &intake.skipped {
        let line = t!("skipped {}: {}", text::clip(&task.what, 70), text::one_line(&task.why));
        writeln!(out, "{}", style(line).dim())?;
    }
    Ok(out.flush()?)
}
