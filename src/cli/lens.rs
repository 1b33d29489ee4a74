//! `roll lens`.

pub(super) mod intake;
pub(super) mod usage;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{Exit, print};
use crate::builtin;
use crate::error::{describe, refuse};
use crate::lens::{self, Draft, Lens, Mode, PerSignal, Registry};
use crate::{files, text};

/// Keep checklists that reach an agent only when its work calls for them
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the project's lenses
    #[command(alias = "ls")]
    List {
        #[command(flatten)]
        folder: Folder,
        /// Add the starter lenses that the loop also uses
        #[arg(long)]
        all: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Check lens files, and name every fault
    Validate {
        /// Files or folders [default: the project's lenses]
        paths: Vec<PathBuf>,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write _index.md, a table of the lenses
    Index(Folder),
    Intake(intake::Args),
    Init(Init),
    Suggest(usage::Suggest),
    Coverage(usage::Coverage),
}

#[derive(clap::Args)]
struct Folder {
    /// The folder of lenses [default: the project's roles/]
    #[arg(long, value_name = "DIR")]
    roles_dir: Option<PathBuf>,
}

/// Write a new lens, as a candidate
#[derive(clap::Args)]
struct Init {
    /// Lower-case letters, digits and hyphens
    name: String,
    #[command(flatten)]
    folder: Folder,
    /// Words and phrases that call for it, with commas between
    #[arg(long, value_delimiter = ',')]
    keywords: Vec<String>,
    /// Globs of changed files that call for it
    #[arg(long, value_delimiter = ',')]
    paths: Vec<String>,
    /// Globs of branches that call for it
    #[arg(long, value_delimiter = ',')]
    branch_patterns: Vec<String>,
    /// Labels of cards that call for it
    #[arg(long, alias = "labels", value_delimiter = ',')]
    linear_labels: Vec<String>,
    /// The lens whose checklist it adds to, or `null`
    #[arg(long, default_value = lens::BASE)]
    extends: String,
    /// What an interactive agent does with it
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// The score at which it applies [default: 2]
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    threshold: Option<u64>,
    /// Copy the starter lens of this name, to edit
    #[arg(long, conflicts_with_all = ["keywords", "paths", "branch_patterns", "linear_labels", "extends", "mode", "threshold"])]
    starter: bool,
    /// Replace a lens of this name
    #[arg(long)]
    force: bool,
}

impl Folder {
    fn find(self) -> Result<PathBuf> {
        self.roles_dir.map_or_else(|| Ok(lens::find_workspace()?.join(lens::FOLDER)), Ok)
    }
}

pub fn run(args: Args) -> Result<Exit> {
    match args.command {
        Command::List { folder, all, json } => list(&folder.find()?, all, json),
        Command::Validate { paths, json } => validate(paths, json),
        Command::Index(folder) => index(&folder.find()?),
        Command::Intake(args) => Ok(intake::run(args)),
        Command::Init(args) => init(args),
        Command::Suggest(args) => usage::suggest(args),
        Command::Coverage(args) => usage::coverage(args),
    }
}

fn none_in(folder: &Path) -> Exit {
    tell!(
        "There are no lenses in {}. Write one with `roll lens init NAME`,\n\
         or see the starter lenses, which the loop already uses, with `roll lens list --all`.",
        print::path(folder)
    );
    Exit::Fault
}

fn stem(path: &Path) -> String {
    text::one_line(&path.file_stem().unwrap_or_default().to_string_lossy())
}

fn list(folder: &Path, all: bool, json: bool) -> Result<Exit> {
    let registry = Registry::load(folder)?;
    let registry = if all { registry.with_starters() } else { registry };
    let own = (registry.entries.iter())
        .map(|entry| (stem(&entry.path), Some(&entry.path), entry.lens.iter().flatten().next()));
    let starters = registry.starters().map(|lens| (lens.name.clone(), None, Some(lens)));
    let rows: Vec<_> = own.chain(starters).collect();
    if json {
        let rows = rows.iter().map(|(stem, path, lens)| {
            json!({
                "name": lens.map_or(stem, |lens| &lens.name),
                "path": path.map(|path| path.to_string_lossy()),
                "status": lens.map(|lens| &lens.status),
                "extends": lens.map(|lens| &lens.extends),
                "mode": lens.map(|lens| lens.mode),
                "summary": lens.map(Lens::summary),
            })
        });
        print::json(&json!({ "lenses": rows.collect::<Vec<_>>() }))?;
    }
    for (stem, path, lens) in rows.iter().filter(|_| !json) {
        let Some(lens) = lens else {
            out!("{stem}\t(unparseable)")?;
            continue;
        };
        let [name, status, extends] =
            [&lens.name, &lens.status, lens.extends.as_deref().unwrap_or("null")]
                .map(text::one_line);
        let origin = if path.is_none() { "\t(starter)" } else { "" };
        out!("{name}\tstatus={status}\textends={extends}\tmode={}{origin}", lens.mode.name())?;
    }
    registry.problems().map(describe).for_each(print::warn);
    Ok(if rows.is_empty() { none_in(folder) } else { Exit::Success })
}

fn validate(mut paths: Vec<PathBuf>, json: bool) -> Result<Exit> {
    if paths.is_empty() {
        paths.push(Folder { roles_dir: None }.find()?);
    }
    let mut reports = Vec::new();
    for path in &paths {
        let whole = std::path::absolute(path)?;
        let folder = if path.is_dir() { &whole } else { whole.parent().unwrap_or(&whole) };
        let (registry, root) = (Registry::load(folder)?.with_starters(), folder.join(".."));
        let lenses = registry.entries.iter().filter(|entry| !matches!(entry.lens, Ok(None)));
        let named =
            if path.is_dir() { lenses.map(|entry| &entry.path).collect() } else { vec![path] };
        for path in named {
            reports.push((print::path(path), lens::validate(path, &registry, &root)));
        }
    }
    if json {
        let rows = reports.iter().map(|(path, report)| {
            json!({ "path": path, "errors": report.errors, "warnings": report.warnings })
        });
        print::json(&json!({ "lenses": rows.collect::<Vec<_>>() }))?;
    }
    for (path, report) in reports.iter().filter(|_| !json) {
        report.errors.iter().for_each(|error| tell!("{}", print::said(error)));
        report.warnings.iter().for_each(print::warn);
        if report.errors.is_empty() {
            out!("OK: {path} is a valid lens")?;
        }
    }
    if reports.is_empty() {
        return Ok(none_in(&paths[0]));
    }
    Ok(Exit::fault_if(reports.iter().any(|(_, report)| !report.errors.is_empty())))
}

fn index(folder: &Path) -> Result<Exit> {
    let registry = Registry::load(folder)?;
    registry.problems().map(describe).for_each(print::warn);
    let count = registry.own().count();
    if count == 0 {
        return Ok(none_in(folder));
    }
    let mut page = "# Lenses\n\n`roll lens index` writes this file.\n\n\
        | Lens | Status | Extends | Mode | Summary |\n|---|---|---|---|---|\n"
        .to_owned();
    let cell = |text: &str| text::clip(&text::one_line(text), 80).replace('|', "\\|");
    for entry in &registry.entries {
        let Ok(Some(lens)) = &entry.lens else { continue };
        let [name, status, extends, summary] =
            [&lens.name, &lens.status, lens.extends.as_deref().unwrap_or("(base)"), lens.summary()]
                .map(cell);
        let (file, mode) = (stem(&entry.path).replace(' ', "%20"), lens.mode.name());
        page += &format!("| [{name}]({file}.md) | {status} | {extends} | {mode} | {summary} |\n");
    }
    let path = folder.join(lens::INDEX);
    files::replace(&path, page.as_bytes())?;
    out!("Wrote {}, with {count} in it.", print::path(&path))?;
    Ok(Exit::Success)
}

fn init(args: Init) -> Result<Exit> {
    let name = args.name;
    let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_name = name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(fits);
    if !is_name && name != lens::BASE {
        let hint = "use lower-case letters, digits and hyphens, and start with a letter";
        return Err(refuse(format!("`{}` cannot name a lens", text::one_line(&name)), hint));
    }
    let path = args.folder.find()?.join(format!("{name}.md"));
    if path.symlink_metadata().is_ok() && !args.force {
        anyhow::bail!("{} already exists; `--force` replaces it", print::path(&path));
    }
    if args.starter {
        let (_, text) =
            builtin::lenses().find(|(starter, _)| *starter == name).ok_or_else(|| {
                let names: Vec<_> = builtin::lenses().map(|(name, _)| name).collect();
                refuse(
                    format!("there is no starter `{name}`"),
                    format!("use one of: {}", names.join(", ")),
                )
            })?;
        files::replace(&path, text.as_bytes())?;
        out!("Wrote {}. It takes the starter's place.", print::path(&path))?;
        return Ok(Exit::Success);
    }
    let signals = PerSignal {
        paths: args.paths,
        prompt_keywords: args.keywords,
        branch_patterns: args.branch_patterns,
        linear_labels: args.linear_labels,
    };
    let extends =
        Some(args.extends).filter(|to| !["", "null", "none", &name].contains(&to.as_str()));
    let draft = Draft { name, extends, mode: args.mode, threshold: args.threshold, signals };
    files::replace(
        &path,
        draft.text(&jiff::Timestamp::now().strftime("%F").to_string()).as_bytes(),
    )?;
    out!("Wrote {}.", print::path(&path))?;
    tell!("Fill in its `quality_bar` and its body. It applies once you set `status: active`.");
    Ok(Exit::Success)
}
