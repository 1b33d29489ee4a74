//! Finds a role by name: in the project's `.roll/`, then in the owner's brain, then built in.
//!
//! The first two have the `role` launcher's layout. Each role is read by itself, so a broken one
//! hides no other.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::artifact::slug;
use super::contract::Contract;
use crate::builtin;
use crate::config::FrontMatter;
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::{Message, msg};
use crate::text;

const USUAL_BUDGET: usize = 9000;
/// A band role stays under 1000 tokens, even at three bytes to the token.
const BAND_BUDGET: usize = 2997;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RoleSource {
    Project,
    Brain,
    BuiltIn,
}

/// `roles/roles.json`.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct LibrarySettings {
    start: Option<Vec<String>>,
    skill_paths: Option<Vec<String>>,
    budget_bytes: Option<usize>,
    tool: Option<String>,
}

/// `role.json`.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RoleSettings {
    pub description: Option<String>,
    pub skills: Option<Vec<String>>,
    pub connectors: Option<bool>,
    pub model: Option<String>,
    pub permission_mode: Option<String>,
    pub remote_control_name: Option<String>,
}

/// A role with all of its files read.
#[derive(Debug)]
pub struct Definition {
    pub name: String,
    pub origin: RoleSource,
    /// Where its own files are. Empty for a built-in role.
    pub folder: PathBuf,
    pub settings: RoleSettings,
    pub contract: Contract,
    /// The start files, its prompt and its contract's terms, each after the file it came from.
    pub parts: Vec<(String, String)>,
    /// 0 for no limit.
    pub budget: usize,
    pub tool: Option<String>,
    pub(super) skill_paths: Vec<PathBuf>,
}

impl Definition {
    pub fn system_prompt(&self) -> String {
        let part = |(from, text): &(String, String)| {
            format!(
                "<!-- from: {from} -->\n{text}{}\n",
                if text.ends_with('\n') { "" } else { "\n" }
            )
        };
        self.parts.iter().map(part).collect()
    }

    pub fn description(&self) -> &str {
        self.settings.description.as_deref().unwrap_or_default()
    }

    pub fn skill_names(&self) -> &[String] {
        self.settings.skills.as_deref().unwrap_or_default()
    }

    /// A complaint, if its prompt is too long.
    pub fn over_budget(&self) -> Option<Message> {
        let (bytes, budget) = (self.system_prompt().len(), self.budget);
        (budget > 0 && bytes > budget).then(|| {
            let file = self.folder.join("prompt.md");
            msg!("{}: the prompt is {bytes} bytes, over the budget of {budget}", file.display())
        })
    }

    /// One of its optional JSON files, which only the CLI reads.
    pub(super) fn find_json(&self, name: &str) -> Result<Option<PathBuf>> {
        let path = self.folder.join(name);
        let is_there =
            self.origin != RoleSource::BuiltIn && load_json::<serde_json::Value>(&path)?.is_some();
        Ok(is_there.then_some(path))
    }

    /// The same role under other terms, as a mission's step sets them.
    pub fn with_contract(mut self, contract: Contract) -> Self {
        self.parts.retain(|(from, _)| *from != format!("roles/{}/contract.json", self.name));
        Self { contract, ..self }.with_terms()
    }

    fn with_terms(mut self) -> Self {
        let terms = Some(self.contract.prose()).filter(|terms| !terms.is_empty());
        self.parts.extend(terms.map(|terms| (format!("roles/{}/contract.json", self.name), terms)));
        self
    }
}

/// By default it has only the built-in roles.
#[derive(Default)]
pub struct Library {
    project: Option<PathBuf>,
    pub brain: Option<PathBuf>,
    /// Whether the owner named the brain, and so asks about it alone.
    pub is_named: bool,
}

impl Library {
    /// `root` is the project, if there is one, and `brain` is what `--brain` says.
    pub fn find(root: Option<&Path>, brain: Option<PathBuf>) -> Result<Self> {
        let project = root.map(|root| root.join(".roll"));
        let Some(named) = brain.or_else(|| folder_named_by("ROLE_BRAIN")) else {
            let usual = xdg("XDG_CONFIG_HOME", ".config").map(|config| config.join("role/brain"));
            let brain = usual.filter(|brain| brain.is_dir()).map(fs::canonicalize).transpose()?;
            return Ok(Self { project, brain, is_named: false });
        };
        if !named.is_dir() {
            let message = msg!("the brain {} is not a folder", named.display());
            return Err(refuse(message, "correct `--brain` or ROLE_BRAIN"));
        }
        Ok(Self { project, brain: Some(named.canonicalize()?), is_named: true })
    }

    /// The project's roles and the built-in ones, without any brain.
    pub fn of_project(root: &Path) -> Self {
        Self { project: Some(root.join(".roll")), brain: None, is_named: false }
    }

    /// Sorted. For a named brain, only its own roles, unless `all`.
    pub fn names(&self, all: bool) -> Result<Vec<String>> {
        let all = all || !self.is_named;
        let mut names = Vec::new();
        for (_, top) in self.layers().filter(|(origin, _)| all || *origin == RoleSource::Brain) {
            names.extend(folders_in(&top.join("roles"))?);
        }
        names.extend(builtin::roles().filter(|_| all).map(|(name, _)| name.to_owned()));
        names.sort();
        names.dedup();
        Ok(names)
    }

    /// Takes the folder's name or a display name, as in `Test Engineer`.
    pub fn load(&self, name: &str) -> Result<Definition> {
        let wanted = slug(name);
        if name.starts_with('.') || name.contains(['/', '\\']) {
            let message = msg!("`{}` cannot name a role", text::one_line(name));
            return Err(refuse(message, "leave out the path and any leading dot"));
        }
        for (origin, top) in self.layers() {
            let names = folders_in(&top.join("roles"))?;
            let exact = names.iter().find(|own| *own == name);
            if let Some(name) = exact.or_else(|| names.iter().find(|own| slug(own) == wanted)) {
                return self.load_from(origin, top, name);
            }
        }
        if let Some((name, text)) = builtin::roles().find(|(name, _)| *name == wanted) {
            return self.parse_builtin(name, text).with_context(|| msg!("the built-in {name}"));
        }
        let names = self.names(true)?;
        let nearest = text::nearest(&wanted, names.iter().map(String::as_str)).unwrap_or_default();
        let hint = msg!("the nearest is `{nearest}`; `roll role ls --all` lists them");
        Err(refuse(msg!("there is no role `{}`", text::one_line(name)), hint))
    }

    /// The folders that come before what is built in, in order.
    pub fn layers(&self) -> impl Iterator<Item = (RoleSource, &Path)> {
        let layers = [(RoleSource::Project, &self.project), (RoleSource::Brain, &self.brain)];
        layers.into_iter().filter_map(|(origin, top)| Some((origin, top.as_deref()?)))
    }

    fn project_skills(&self) -> impl Iterator<Item = PathBuf> {
        self.project.iter().map(|project| project.join("skills"))
    }

    fn load_from(&self, origin: RoleSource, top: &Path, name: &str) -> Result<Definition> {
        let (folder, shared_file) = (top.join("roles").join(name), top.join("roles/roles.json"));
        let shared: LibrarySettings = load_json(&shared_file)?.unwrap_or_default();
        let settings: RoleSettings = load_json(&folder.join("role.json"))?.unwrap_or_default();
        let contract_file = folder.join("contract.json");
        let contract: Contract = load_json(&contract_file)?.unwrap_or_default();
        contract.check().map_err(|problem| {
            refuse(msg!("{}: {problem}", contract_file.display()), "correct that value")
        })?;
        let mut parts = Vec::new();
        for file in shared.start.into_iter().flatten().chain([format!("roles/{name}/prompt.md")]) {
            let path = top.join(&file);
            let content = files::load_text(&path, MIB)?.ok_or_else(|| {
                let hint = msg!(
                    "a role needs its prompt.md, and each `start` of {}",
                    shared_file.display()
                );
                refuse(msg!("{} is missing", path.display()), hint)
            })?;
            parts.push((file, content.text));
        }
        let expand = |path: String| match (Path::new(&path).strip_prefix("~"), env::home_dir()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => top.join(path),
        };
        let skill_paths = shared.skill_paths.into_iter().flatten().map(expand);
        let role = Definition {
            name: name.to_owned(),
            origin,
            folder,
            settings,
            contract,
            parts,
            budget: shared.budget_bytes.unwrap_or(USUAL_BUDGET),
            tool: shared.tool.filter(|tool| !tool.is_empty()),
            skill_paths: skill_paths.chain(self.project_skills()).collect(),
        };
        Ok(role.with_terms())
    }

    /// A built-in role is one page, with `role.json` and `contract.json` as its front matter.
    fn parse_builtin(&self, name: &str, text: &str) -> Result<Definition> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Front {
            role: RoleSettings,
            contract: Contract,
        }
        let found = FrontMatter::find(text).and_then(|found| Some((found.yaml, found.body?)));
        let (front, prompt) = found.context("it has no front matter")?;
        let Front { role: settings, contract } = serde_yaml::from_str(front)?;
        let is_band = contract.family.as_deref() == Some("band");
        let role = Definition {
            name: name.to_owned(),
            origin: RoleSource::BuiltIn,
            folder: PathBuf::new(),
            settings,
            contract,
            parts: vec![(format!("roles/{name}/prompt.md"), prompt.trim_start().to_owned())],
            budget: if is_band { BAND_BUDGET } else { USUAL_BUDGET },
            tool: None,
            skill_paths: self.project_skills().collect(),
        };
        Ok(role.with_terms())
    }
}

fn folder_named_by(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// The folder that `variable` names, or its usual place in the home folder.
pub fn xdg(variable: &str, usual: &str) -> Option<PathBuf> {
    let named = folder_named_by(variable).filter(|folder| folder.is_absolute());
    named.or_else(|| Some(env::home_dir()?.join(usual)))
}

/// The folders that hold any of a role's files.
fn folders_in(roles: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in files::list_visible(roles)? {
        let has = |file: &&str| entry.path().join(file).exists();
        if ["role.json", "prompt.md", "contract.json"].iter().any(has) {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    Ok(names)
}

fn load_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let parse = |file: files::Text| parse_json(&file.text, path, 0);
    files::load_text(path, MIB)?.map(parse).transpose()
}

/// `above` is how many lines of the file come before `json`.
pub(super) fn parse_json<T: DeserializeOwned>(json: &str, path: &Path, above: usize) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        let said = text::one_line(&error.to_string()).replace("unknown field", "unknown key");
        let what = said.rsplit_once(" at line ").map_or(said.as_str(), |(what, _)| what);
        let hint = match error.is_data() {
            true => "correct that key, or remove it",
            false => "write plain JSON, with no comments or trailing commas",
        };
        refuse(msg!("{}:{}: {what}", path.display(), above + error.line().max(1)), hint)
    })
}
