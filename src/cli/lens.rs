//! `roll lens`.

pub(super) mod intake;
mod usage;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::output::{Format, View};
use super::{Exit, print};
use crate::builtin;
use crate::error::{describe, refuse};
use crate::files::{self, LossyPath};
use crate::lang::msg;
use crate::lens::{self, Lens, LensFaults, Mode, NewLens, PerSignal, Registry};
use crate::text;

/// Keep checklists that reach an agent only when its work calls for them
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the project's lenses
    #[command(visible_alias = "ls")]
    List {
        #[command(flatten)]
        folder: Folder,
        /// Add the starter lenses that the loop also uses
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        format: Format,
    },
    /// Check lens files, and name every fault
    Validate {
        /// Files or folders [default: the project's lenses]
        paths: Vec<PathBuf>,
        #[command(flatten)]
        format: Format,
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
    #[arg(long, visible_alias = "labels", value_delimiter = ',')]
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
        Command::List { folder, all, format } => list(&folder.find()?, all, format),
        Command::Validate { paths, format } => validate(paths, format),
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

#[derive(Serialize)]
struct Lenses<Row> {
    lenses: Vec<Row>,
}

/// Of a file that cannot be read, only the name and the path are known.
#[derive(Serialize)]
struct LensLine<'a> {
    name: String,
    /// `None` for a starter.
    path: Option<LossyPath>,
    status: Option<&'a str>,
    extends: Option<&'a str>,
    mode: Option<Mode>,
    summary: Option<&'a str>,
}

impl<'a> LensLine<'a> {
    fn new(stem: String, path: Option<&Path>, lens: Option<&'a Lens>) -> Self {
        Self {
            name: lens.map_or(stem, |lens| lens.name.clone()),
            path: path.map(|path| LossyPath(path.to_owned())),
            status: lens.map(|lens| lens.status.as_str()),
            extends: lens.and_then(|lens| lens.extends.as_deref()),
            mode: lens.map(|lens| lens.mode),
            summary: lens.map(Lens::summary),
        }
    }
}

fn list(folder: &Path, all: bool, format: Format) -> Result<Exit> {
    let registry = Registry::load(folder)?;
    let registry = if all { registry.with_starters() } else { registry };
    let mut lenses = Vec::new();
    for entry in &registry.entries {
        lenses.push(LensLine::new(
            entry.stem(),
            Some(&entry.path),
            entry.lens.iter().flatten().next(),
        ));
    }
    lenses.extend(registry.starters().map(|lens| LensLine::new(String::new(), None, Some(lens))));
    let listed = Lenses { lenses };
    let exit = format.show(&listed)?;
    registry.problems().map(describe).for_each(print::warn);
    Ok(if listed.lenses.is_empty() { none_in(folder) } else { exit })
}

impl View for Lenses<LensLine<'_>> {
    fn draw(&self) -> Result<()> {
        for lens in &self.lenses {
            let Some((status, mode)) = lens.status.zip(lens.mode) else {
                let row = format!("{}\t(unparseable)", lens.name);
                out!("{row}")?;
                continue;
            };
            let [name, status, extends] =
                [&lens.name, status, lens.extends.unwrap_or("null")].map(text::one_line);
            let origin = if lens.path.is_none() { "\t(starter)" } else { "" };
            out!("{name}\tstatus={status}\textends={extends}\tmode={}{origin}", mode.name())?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Validated {
    path: String,
    #[serde(flatten)]
    report: LensFaults,
}

fn validate(mut paths: Vec<PathBuf>, format: Format) -> Result<Exit> {
    if paths.is_empty() {
        paths.push(Folder { roles_dir: None }.find()?);
    }
    let mut lenses = Vec::new();
    for path in &paths {
        let whole = std::path::absolute(path)?;
        let folder = if path.is_dir() { &whole } else { whole.parent().unwrap_or(&whole) };
        let (registry, root) = (Registry::load(folder)?.with_starters(), folder.join(".."));
        let entries = registry.entries.iter().filter(|entry| !matches!(entry.lens, Ok(None)));
        let named =
            if path.is_dir() { entries.map(|entry| &entry.path).collect() } else { vec![path] };
        for path in named {
            let report = lens::validate(path, &registry, &root);
            lenses.push(Validated { path: print::path(path), report });
        }
    }
    let validated = Lenses { lenses };
    let exit = format.show(&validated)?;
    Ok(if validated.lenses.is_empty() { none_in(&paths[0]) } else { exit })
}

impl View for Lenses<Validated> {
    fn draw(&self) -> Result<()> {
        for Validated { path, report } in &self.lenses {
            report.errors.iter().for_each(|error| tell!("{}", print::said(error)));
            report.warnings.iter().for_each(print::warn);
            if report.errors.is_empty() {
                out!("OK: {path} is a valid lens")?;
            }
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.lenses.iter().any(|lens| !lens.report.errors.is_empty()))
    }
}

fn index(folder: &Path) -> Result<Exit> {
    let registry = Registry::load(folder)?;
    registry.problems().map(describe).for_each(print::warn);
    let count = registry.own().count();
    if count == 0 {
        return Ok(none_in(folder));
    }
    let path = folder.join(lens::INDEX);
    files::replace(&path, registry.index().as_bytes())?;
    out!("Wrote {}, with {count} in it.", print::path(&path))?;
    Ok(Exit::Success)
}

fn init(args: Init) -> Result<Exit> {
    let name = args.name;
    let fits = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_name = name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(fits);
    if !is_name && name != lens::BASE {
        let hint = "use lower-case letters, digits and hyphens, and start with a letter";
        return Err(refuse(msg!("`{}` cannot name a lens", text::one_line(&name)), hint));
    }
    let path = args.folder.find()?.join(format!("{name}.md"));
    if path.symlink_metadata().is_ok() && !args.force {
        anyhow::bail!(msg!("{} already exists; `--force` replaces it", print::path(&path)));
    }
    if args.starter {
        let (_, text) =
            builtin::lenses().find(|(starter, _)| *starter == name).ok_or_else(|| {
                let names: Vec<_> = builtin::lenses().map(|(name, _)| name).collect();
                refuse(
                    msg!("there is no starter `{name}`"),
                    msg!("use one of: {}", names.join(", ")),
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
    let draft = NewLens { name, extends, mode: args.mode, threshold: args.threshold, signals };
    files::replace(
        &path,
        draft.text(&jiff::Timestamp::now().strftime("%F").to_string()).as_bytes(),
    )?;
    out!("Wrote {}.", print::path(&path))?;
    tell!("Fill in its `quality_bar` and its body. It applies once you set `status: active`.");
    Ok(Exit::Success)
}
