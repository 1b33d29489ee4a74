//! Every setting with its value and where that comes from.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::SettingKey;
use crate::cli::output::{self, View};
use crate::cli::{language, open_without_policy, print};
use crate::config::policy::{DailyBudget, ForgeKind, PolicyFiles, SETTINGS, Setting};
use crate::config::yaml::{Document, Node};
use crate::config::{LANG, edit, machine_file};
use crate::error::Refusal;
use crate::evidence::capture;
use crate::files::{self, MIB};
use crate::forge::host::Origin;
use crate::forge::{self, Base};
use crate::lang::{self, t};
use crate::text;
use crate::workspace::{Workspace, digest, find_home};

#[derive(Serialize)]
pub struct Shown {
    pub key: &'static str,
    pub value: Value,
    #[serde(flatten)]
    source: Source,
}

#[derive(Serialize)]
#[serde(tag = "source", rename_all = "snake_case")]
enum Source {
    Default,
    /// From the repository or the machine.
    Detected,
    File {
        file: PathBuf,
        line: usize,
    },
    Environment {
        variable: &'static str,
    },
    Flag,
}

impl Source {
    fn of(node: &Node) -> Self {
        Self::File { file: node.path().to_owned(), line: node.line() }
    }
}

impl Shown {
    pub fn value_in_a_line(&self) -> String {
        match &self.value {
            Value::Null => "-".to_owned(),
            Value::String(text) => text::clip(&text::one_line(text), 60),
            value => text::clip(&text::one_line(&edit::written(value)), 60),
        }
    }

    pub fn source(&self) -> String {
        match &self.source {
            Source::Default => t!("default"),
            Source::Detected => t!("detected"),
            Source::File { file, line } => format!("{}:{line}", print::path(file)),
            Source::Environment { variable } => format!("${variable}"),
            Source::Flag => "--lang".to_owned(),
        }
    }
}

/// A project's settings, with the files that they were read from.
pub struct Project {
    workspace: Workspace,
    sources: PolicyFiles,
}

impl Project {
    pub fn load(workspace: Workspace) -> Result<Self> {
        let sources = PolicyFiles::load(workspace.root())?;
        let policy = sources.read()?;
        policy.warnings.iter().for_each(print::warn);
        Ok(Self { workspace: Workspace { policy, ..workspace }, sources })
    }

    pub fn show(&self, setting: &Setting) -> Result<Shown> {
        let (key, policy) = (setting.key, &self.workspace.policy);
        let (value, source) = match self.sources.origin(setting, policy) {
            Some(node) => ((setting.show)(policy), Source::of(&node)),
            None => match self.detect(key)? {
                Some(value) => (value, Source::Detected),
                None => ((setting.show)(policy), Source::Default),
            },
        };
        Ok(Shown { key, value, source })
    }

    /// What Roll would find out for a setting that no file has.
    fn detect(&self, key: &str) -> Result<Option<Value>> {
        let workspace = &self.workspace;
        let origin_on = |kind: ForgeKind| -> Result<Option<Origin>> {
            let url = workspace.repo.origin_url()?;
            let is_used = forge::find_kind(workspace)? == Some(kind);
            Ok(url.filter(|_| is_used).and_then(|url| Origin::parse(&url)))
        };
        let found = match key {
            "gates" => return Ok(Some(json!(workspace.policy.gates))),
            "base" => match Base::find(workspace) {
                Err(error) if error.is::<Refusal>() => None,
                base => Some(base?.branch),
            },
            "forge" => forge::find_kind(workspace)?.map(|kind| kind.name().to_owned()),
            "evidence.browser" => {
                capture::find_browser(None, workspace.root()).map(|it| it.display().to_string())
            }
            "github.repo" => origin_on(ForgeKind::Github)?.map(|origin| origin.repo),
            "github.api_url" => origin_on(ForgeKind::Github)?.map(|origin| origin.github_api_url()),
            "gitea.repo" => origin_on(ForgeKind::Gitea)?.map(|origin| origin.repo),
            "gitea.url" => origin_on(ForgeKind::Gitea)?.map(|origin| origin.web_url),
            _ => None,
        };
        Ok(found.map(Value::from))
    }
}

fn load_lang(home: &Path) -> Result<Shown> {
    let file = Document::load(&machine_file(home))?;
    let source = match language::source() {
        None => Source::Default,
        Some("--lang") => Source::Flag,
        Some(variable) if language::variable(variable).is_some() => {
            Source::Environment { variable }
        }
        Some(_) => file
            .and_then(|file| Some(Source::of(&file.root().get(LANG)?)))
            .unwrap_or(Source::Default),
    };
    Ok(Shown { key: LANG, value: lang::owner().code().into(), source })
}

pub fn get(named: &SettingKey) -> Result<Shown> {
    match named {
        SettingKey::Lang => load_lang(&find_home()?),
        SettingKey::Policy(key) => Project::load(open_without_policy()?)?.show(key.setting),
    }
}

impl View for Shown {
    /// Prints the bare value, for scripts. A list has an item on each line.
    fn draw(&self) -> Result<()> {
        let items = match &self.value {
            Value::Null => &[],
            Value::Array(items) => items.as_slice(),
            value => std::slice::from_ref(value),
        };
        for item in items {
            out!("{}", item.as_str().map_or_else(|| item.to_string(), text::plain))?;
        }
        let (key, source) = (self.key, self.source());
        match self.value {
            Value::Null if key == DailyBudget::KEY => {
                tell!("`{key}` is null, so there is no limit.")
            }
            Value::Null => tell!("`{key}` is not set."),
            _ => tell!("Source: {source}"),
        }
        Ok(())
    }
}

#[derive(Serialize)]
pub struct SettingList {
    settings: Vec<Shown>,
    /// The TypeScript Roll's keys that are in the files and change nothing.
    unused: Vec<String>,
}

pub fn list(only_project: bool, only_machine: bool) -> Result<SettingList> {
    let (mut all, mut unused) = (Vec::new(), Vec::new());
    match (!only_machine).then(open_without_policy) {
        Some(Err(error)) if error.is::<Refusal>() && !only_project => {
            tell!("This is no project, so these are only the machine's settings.");
        }
        Some(workspace) => {
            let project = Project::load(workspace?)?;
            all = SETTINGS.iter().map(|setting| project.show(setting)).collect::<Result<_>>()?;
            unused = project.workspace.policy.unused;
        }
        None => {}
    }
    if !only_project {
        all.push(load_lang(&find_home()?)?);
    }
    Ok(SettingList { settings: all, unused })
}

impl View for SettingList {
    fn draw(&self) -> Result<()> {
        let row = |shown: &Shown| [shown.key.to_owned(), shown.source(), shown.value_in_a_line()];
        output::table(["KEY", "SOURCE", "VALUE"], self.settings.iter().map(row))?;
        if !self.unused.is_empty() {
            tell_unused(&self.unused);
        }
        Ok(())
    }
}

/// Names the TypeScript Roll's settings that change nothing: once, and again if they change.
pub fn notice_once(workspace: &Workspace) {
    let unused = &workspace.policy.unused;
    if unused.is_empty() {
        return;
    }
    let (path, mark) =
        (workspace.state_dir().join("noticed"), digest(unused.join("\n").as_bytes()));
    let notice = || {
        if files::load_text(&path, MIB)?.is_some_and(|seen| seen.text == mark) {
            return Ok(());
        }
        tell_unused(unused);
        files::replace(&path, mark.as_bytes())
    };
    if let Err(error) = notice() {
        print::warn(crate::error::with_causes(&error));
    }
}

fn tell_unused(keys: &[String]) {
    let keys = text::clip(&text::one_line(&keys.join(", ")), 1000);
    tell!(
        "These settings of the TypeScript Roll change nothing now: {keys}. See `roll help moving`."
    );
}
