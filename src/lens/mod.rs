//! Lenses: checklists and facts that join a prompt only when the work at hand calls for them.
//!
//! A lens adds text and nothing else: it never widens a role's tools or scope, and it brings in no
//! file from outside the project. One that cannot be read is reported and hides no other.

mod context;
pub mod coverage;
pub mod events;
mod file;
mod index;
pub mod intake;
mod pattern;
mod persona;
mod select;
pub mod suggest;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

pub use context::PromptReader;
pub use file::{LensFaults, NewLens, validate};
pub use pattern::KeywordText;
pub use persona::persona_in;
pub use select::{LensQuery, Selection};

use crate::builtin;
use crate::files;

/// The folder of a project that holds its lenses.
pub const FOLDER: &str = "roles";
pub const INDEX: &str = "_index.md";
/// The lens that applies to everything, and is never scored.
pub const BASE: &str = "_meta";

#[derive(Clone, Debug, Default)]
pub struct Lens {
    pub name: String,
    pub status: String,
    pub extends: Option<String>,
    pub mode: Mode,
    pub threshold: u64,
    signals: PerSignal<Vec<String>>,
    weights: PerSignal<u64>,
    files: Vec<String>,
    entities: Vec<String>,
    quality_bar: Vec<String>,
    /// What a prompt may lack, and what to suggest then.
    improvements: Vec<(String, String)>,
    body: String,
}

/// One value for each kind of signal, under the names that lens files and events use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PerSignal<T> {
    pub paths: T,
    pub prompt_keywords: T,
    pub branch_patterns: T,
    pub linear_labels: T,
}

const SIGNALS: [&str; 4] = ["paths", "prompt_keywords", "branch_patterns", "linear_labels"];

impl<T> PerSignal<T> {
    /// Takes values in the order of [`SIGNALS`].
    fn new([paths, prompt_keywords, branch_patterns, linear_labels]: [T; 4]) -> Self {
        Self { paths, prompt_keywords, branch_patterns, linear_labels }
    }

    fn each(&self) -> [&T; 4] {
        [&self.paths, &self.prompt_keywords, &self.branch_patterns, &self.linear_labels]
    }
}

/// What an interactive agent does with the context.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Mode {
    /// Use it without comment
    #[default]
    Augment,
    /// Offer a sharper prompt first
    Rewrite,
    /// Offer a plan in parts first
    Decompose,
}

impl Mode {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Lens {
    fn is_active(&self) -> bool {
        self.status == "active"
    }

    /// The first line of its body that is not a heading.
    pub fn summary(&self) -> &str {
        let mut lines = self.body.lines().map(str::trim);
        lines.find(|line| !line.is_empty() && !line.starts_with('#')).unwrap_or_default()
    }
}

/// A Markdown file in the lenses' folder.
pub struct LensFile {
    pub path: PathBuf,
    /// `None` for a file without front matter, such as a brain's start file.
    pub lens: Result<Option<Lens>>,
}

impl LensFile {
    /// Its file's name without `.md`, on one line.
    pub fn stem(&self) -> String {
        crate::text::one_line(&self.path.file_stem().unwrap_or_default().to_string_lossy())
    }
}

/// The lenses of one folder, in the order of their file names.
#[derive(Default)]
pub struct Registry {
    pub entries: Vec<LensFile>,
    starters: &'static [Lens],
}

impl Registry {
    /// A folder that is not there holds no lenses.
    pub fn load(folder: &Path) -> Result<Self> {
        let mut paths = Vec::new();
        for entry in files::list_visible(folder)? {
            let name = entry.file_name();
            let is_named = name.as_encoded_bytes().ends_with(b".md") && name != INDEX;
            if is_named && (entry.file_type()?.is_file() || entry.path().is_file()) {
                paths.push(entry.path());
            }
        }
        let load = |paths: Vec<PathBuf>| -> Vec<LensFile> {
            paths.into_iter().map(|path| LensFile { lens: file::load(&path), path }).collect()
        };
        // A hook waits on this before every prompt, and parsing is most of its time.
        let later = paths.split_off(if paths.len() < 20 { paths.len() } else { paths.len() / 2 });
        let entries = std::thread::scope(|scope| {
            let later = (!later.is_empty()).then(|| scope.spawn(|| load(later)));
            let mut entries = load(paths);
            entries
                .extend(later.into_iter().flat_map(|later| crate::threads::joined(later.join())));
            entries
        });
        Ok(Self { entries, starters: &[] })
    }

    /// Adds each starter lens whose name the project has not taken.
    pub fn with_starters(self) -> Self {
        static STARTERS: LazyLock<Vec<Lens>> = LazyLock::new(|| {
            let parse = |(name, text)| file::parse(Path::new(name), text).transpose();
            let all = builtin::lenses().filter_map(parse).collect::<Result<_>>();
            all.expect("a test validates the starter lenses")
        });
        Self { starters: &STARTERS, ..self }
    }

    pub fn own(&self) -> impl Iterator<Item = &Lens> {
        self.entries.iter().filter_map(|entry| entry.lens.iter().flatten().next())
    }

    pub fn starters(&self) -> impl Iterator<Item = &Lens> {
        self.starters.iter().filter(|starter| self.own().all(|own| own.name != starter.name))
    }

    /// Why each unreadable lens is left out.
    pub fn problems(&self) -> impl Iterator<Item = &anyhow::Error> {
        self.entries.iter().filter_map(|entry| entry.lens.as_ref().err())
    }

    fn lenses(&self) -> impl Iterator<Item = &Lens> {
        self.own().chain(self.starters())
    }

    fn active(&self, name: &str) -> Option<&Lens> {
        self.lenses().find(|lens| lens.name == name && lens.is_active())
    }
}

/// The folder that `$CLAUDE_PROJECT_DIR` names, or else the nearest that looks like a project.
pub fn find_workspace() -> Result<PathBuf> {
    if let Some(named) = std::env::var_os("CLAUDE_PROJECT_DIR").filter(|named| !named.is_empty()) {
        return Ok(named.into());
    }
    let here = std::env::current_dir().context("cannot tell which folder this is")?;
    let is_top = |folder: &&Path| {
        folder.join(FOLDER).is_dir()
            || ["AGENTS.md", ".git"].iter().any(|m| folder.join(m).exists())
    };
    Ok(here.ancestors().find(is_top).unwrap_or(&here).to_owned())
}
