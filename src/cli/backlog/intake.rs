//! `roll backlog import` and `roll backlog sync`.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Result, bail};
use console::style;
use serde::Serialize;

use crate::backlog::{self, ImportOptions, Intake, Skipped, Status, SyncOptions};
use crate::board::{self, State};
use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::error::refuse;
use crate::forge::HostClient;
use crate::forge::host::HostError;
use crate::ids::CardId;
use crate::lang::{self, Message, msg, t};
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
    common: Common,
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
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// Show what would be added, and write nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

pub fn import(workspace: &Workspace, args: Import) -> Result<Exit> {
    let options =
        ImportOptions { dry_run: args.common.dry_run, parallel: args.parallel, epic: args.epic };
    let used = board::load_used_ids(workspace)?;
    let intake = backlog::import(workspace.root(), &args.file, &options, &used)?;
    let source = format!("{} ({})", print::path(&args.file), intake.format);
    args.common.show(intake, source)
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
        Err(error) => bail!(msg!("cannot list the issues, so nothing was added: {error}")),
    };
    let options = SyncOptions { labels: args.label, dry_run: args.common.dry_run };
    let used = board::load_used_ids(workspace)?;
    let intake = backlog::sync(workspace.root(), &issues, &options, &used)?;
    args.common.show(intake, lang::say(text::count(issues.len(), "issue")))
}

/// The same project, with `repo` as its repository on the code host.
fn pointed_at(workspace: &Workspace, repo: &str) -> Result<Workspace> {
    let is_name = |part: &str| {
        !part.trim_matches('.').is_empty()
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if !repo.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) {
        let message = msg!("`{}` is not the name of a repository", text::one_line(repo));
        bail!(refuse(message, "write it as in `--repo acme/shop`"));
    }
    let mut other = Workspace::open(workspace.root(), workspace.home.clone())?;
    other.policy.github.repo = Some(repo.to_owned());
    other.policy.gitea.repo = Some(repo.to_owned());
    Ok(other)
}

/// What an import or a sync added, or would add.
#[derive(Serialize)]
struct Imported {
    format: &'static str,
    dry_run: bool,
    added: Vec<AddedCard>,
    skipped: Vec<Skipped>,
    warnings: Vec<Message>,
    open_statuses: BTreeMap<String, usize>,
    /// Where the cards came from, for a person.
    #[serde(skip)]
    source: String,
}

#[derive(Serialize)]
struct AddedCard {
    id: CardId,
    title: String,
    state: State,
    depends_on: Vec<CardId>,
}

impl Common {
    fn show(&self, intake: Intake, source: String) -> Result<Exit> {
        let Intake { format, added, skipped, warnings, open_statuses } = intake;
        warnings.iter().for_each(print::warn);
        let added = added.into_iter().map(|card| AddedCard {
            id: card.id,
            title: card.title,
            state: match card.status {
                Status::Legacy => State::Legacy,
                Status::Deferred(_) => State::Deferred,
                _ => State::Todo,
            },
            depends_on: card.depends_on,
        });
        let (added, dry_run) = (added.collect(), self.dry_run);
        let imported =
            Imported { format, dry_run, added, skipped, warnings, open_statuses, source };
        self.format.show(&imported)
    }
}

impl View for Imported {
    fn draw(&self) -> Result<()> {
        self.draw_cards()?;
        let count = |state| self.added.iter().filter(|card| card.state == state).count();
        let mut states = Vec::new();
        for state in [State::Todo, State::Deferred, State::Legacy] {
            if let count @ 1.. = count(state) {
                states.push(format!("{count} {}", lang::say(state.name())));
            }
        }
        let (cards, source) = (text::count(self.added.len(), "card"), &self.source);
        let states =
            if states.is_empty() { String::new() } else { lang::colon("", &lang::list(&states)) };
        let skipped = match self.skipped.len() {
            0 => String::new(),
            skipped => t!(" Skipped {skipped}."),
        };
        if self.dry_run {
            tell!("Would add {cards} from {source}{states}.{skipped}");
        } else {
            tell!("Added {cards} from {source}{states}.{skipped}");
        }
        if !self.open_statuses.is_empty() {
            let statuses = self.open_statuses.iter();
            let statuses: Vec<_> =
                statuses.map(|(name, cards)| format!("`{name}` ({cards})")).collect();
            tell!("These statuses were taken as open: {}.", lang::list(&statuses));
        }
        if count(State::Deferred) > 0 && !self.dry_run {
            tell!(
                "Read a deferred card with `roll backlog show ID`, and release it with `roll backlog promote ID`."
            );
        }
        Ok(())
    }
}

impl Imported {
    fn draw_cards(&self) -> Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        let state = |card: &AddedCard| lang::say(card.state.name());
        let ids = self.added.iter().map(|card| card.id.as_str().len()).max().unwrap_or(0);
        let states = self.added.iter().map(|card| console::measure_text_width(&state(card)));
        let states = states.max().unwrap_or(0);
        for card in &self.added {
            write!(out, "{:ids$}  {}  {}", card.id, lang::pad(&state(card), states), card.title)?;
            if !card.depends_on.is_empty() {
                let after: Vec<_> = card.depends_on.iter().map(|id| id.as_str()).collect();
                write!(out, " {}", style(t!("(after {})", after.join(", "))).dim())?;
            }
            writeln!(out)?;
        }
        for task in &self.skipped {
            let line = t!(
                "skipped {}: {}",
                text::clip(&lang::say(&task.what), 70),
                print::said(&task.why)
            );
            writeln!(out, "{}", style(line).dim())?;
        }
        Ok(out.flush()?)
    }
}
