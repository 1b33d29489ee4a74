//! A role's contract: what it is for, what it hands over, and what it may touch.
//!
//! This is `contract.json`. Every key is optional, and one that is absent restricts nothing.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Deserializer, Serialize};

use crate::agent::{Mask, Shell};
use crate::git::Change;
use crate::glob::{Anchoring, Globs};
use crate::ids::Role;
use crate::lang::{Message, msg};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Contract {
    pub family: Option<String>,
    /// Its place in a chain, lowest first.
    pub phase: Option<u32>,
    /// Whose agent in `agents.yaml` holds it.
    pub slot: Option<Role>,
    pub use_when: TextList,
    pub avoid_when: TextList,
    pub inputs: TextList,
    pub artifact: Option<Artifact>,
    pub quality_bar: TextList,
    pub escalate_when: TextList,
    /// The kinds of evidence that its hand-back needs.
    pub evidence: Option<Vec<EvidenceKind>>,
    pub tools: Option<Vec<RoleTool>>,
    pub shell: Option<ShellUse>,
    /// Globs from the top of the project. An empty list allows no change, and `!glob` excludes.
    pub write_scope: Option<Vec<String>>,
    /// Whether its step in a routed chain changes the project's files, through a card.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub delivers: Option<bool>,
    pub keywords: TextList,
    pub triggers: TextList,
    pub exclude_when: TextList,
    pub deliverables: TextList,
}

/// A list of texts, for which one text or null may stand.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TextList(pub Vec<String>);

impl<'de> Deserialize<'de> for TextList {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged, expecting = "expected a text or a list of texts")]
        enum Written {
            One(Option<String>),
            Many(Vec<String>),
        }
        Ok(Self(match Written::deserialize(from)? {
            Written::One(text) => text.into_iter().collect(),
            Written::Many(texts) => texts,
        }))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Artifact {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub sections: Vec<String>,
    /// The fewest items that a section may list.
    #[serde(default)]
    pub minimums: BTreeMap<String, usize>,
}

impl Artifact {
    pub fn describe(&self) -> Message {
        let section = |name: &String| match self.minimums.get(name) {
            Some(least) => msg!("{name} (at least {least})"),
            None => Message::verbatim(name),
        };
        match Message::join(self.sections.iter().map(section), ", ") {
            none if none.is_empty() => Message::verbatim(&self.kind),
            sections => msg!("{}, with a heading for each of: {sections}", self.kind),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EvidenceKind {
    Spec,
    Code,
    Test,
    Output,
    Packet,
    Diff,
    Doc,
    Reasoning,
    Dependency,
    UserIntent,
    Measurement,
    Review,
}

/// Claude Code's names are taken too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RoleTool {
    /// Every role has it.
    #[serde(alias = "Read", alias = "R", alias = "search", alias = "Grep", alias = "Glob")]
    Read,
    #[serde(alias = "Write", alias = "W", alias = "create")]
    Write,
    #[serde(alias = "Edit", alias = "E")]
    Edit,
    #[serde(alias = "Bash", alias = "X", alias = "bash")]
    Shell,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ShellUse {
    None,
    Test,
    Any,
}

/// A list of globs, of which those that start with `!` exclude.
pub struct WriteScope {
    included: Globs,
    excluded: Globs,
}

impl WriteScope {
    pub fn new(entries: &[String]) -> Result<Self, globset::Error> {
        let included: Vec<_> = entries.iter().filter(|entry| !entry.starts_with('!')).collect();
        let excluded: Vec<_> = entries.iter().filter_map(|entry| entry.strip_prefix('!')).collect();
        Ok(Self {
            included: Globs::new(&included, Anchoring::Exact)?,
            excluded: Globs::new(&excluded, Anchoring::Exact)?,
        })
    }

    pub fn holds(&self, path: impl AsRef<Path>) -> bool {
        self.included.is_match(&path) && !self.excluded.is_match(path)
    }
}

impl Contract {
    pub fn has(&self, tool: RoleTool) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.contains(&tool))
    }

    /// A contract that does not say so delivers if it may edit files, and produces code or tests.
    pub fn delivers(&self) -> bool {
        let makes_code = self.deliverables.0.iter().any(|kind| kind == "Code" || kind == "Test");
        self.delivers.unwrap_or(makes_code && self.has(RoleTool::Edit))
    }

    pub fn shell(&self) -> ShellUse {
        self.shell.unwrap_or(if self.has(RoleTool::Shell) { ShellUse::Any } else { ShellUse::None })
    }

    /// `test` is the project's test command. With none, a role that may run only that runs nothing.
    pub fn mask(&self, test: Option<&str>) -> Mask {
        let shell = match (self.shell(), test) {
            (ShellUse::Any, _) => Shell::Any,
            (ShellUse::Test, Some(test)) => Shell::Only(test.to_owned()),
            (ShellUse::Test, None) | (ShellUse::None, _) => Shell::None,
        };
        Mask { create: self.has(RoleTool::Write), edit: self.has(RoleTool::Edit), shell }
    }

    /// Refuses what its types cannot.
    pub fn check(&self) -> Result<(), Message> {
        self.scope().map_err(|error| msg!("`write_scope`: {error}"))?;
        let Some(Artifact { sections, minimums, .. }) = &self.artifact else { return Ok(()) };
        let stray = minimums.keys().find(|name| !sections.contains(name));
        stray.map_or(Ok(()), |name| Err(msg!("`minimums` names `{name}`, which is no section")))
    }

    fn scope(&self) -> Result<Option<WriteScope>, globset::Error> {
        self.write_scope.as_deref().map(WriteScope::new).transpose()
    }

    /// The changes that it does not allow, each with the reason. A shell can write what a CLI's
    /// flags forbid, so this is what counts.
    pub fn violations(&self, changes: &[Change]) -> Result<Vec<Message>> {
        let scope = self.scope()?;
        let judge = |change: &Change| {
            let why = self.judge(scope.as_ref(), &change.path, change.old.is_none())?;
            Some(msg!("{} {}", change.path.display(), Message::from(why)))
        };
        Ok(changes.iter().filter_map(judge).collect())
    }

    /// Why it may not write this one file.
    pub(super) fn objection(&self, path: &Path, is_new: bool) -> Result<Option<&'static str>> {
        Ok(self.judge(self.scope()?.as_ref(), path, is_new))
    }

    fn judge(&self, scope: Option<&WriteScope>, path: &Path, is_new: bool) -> Option<&'static str> {
        match is_new {
            _ if scope.is_some_and(|scope| !scope.holds(path)) => {
                Some("is outside its write scope")
            }
            true if !self.has(RoleTool::Write) => Some("is new, and it may not create files"),
            false if !self.has(RoleTool::Edit) => Some("was there, and it may not edit files"),
            _ => None,
        }
    }

    /// The terms as an agent reads them. Routing words are left out.
    pub fn prose(&self) -> String {
        let mut parts = Vec::new();
        let mut list = |title: &str, lines: &[String]| match lines {
            [] => {}
            [one] => parts.push(format!("{title}: {one}")),
            _ => parts.push(format!("{title}:\n- {}", lines.join("\n- "))),
        };
        list("For", &self.use_when.0);
        list("Not for", &self.avoid_when.0);
        list("Work from", &self.inputs.0);
        list("Produce", self.artifact.as_ref().map(|it| it.describe().to_string()).as_slice());
        list("Done when", &self.quality_bar.0);
        list("Stop and report when", &self.escalate_when.0);
        let kinds = self.evidence.iter().flatten().map(|kind| serde_json::json!(kind));
        let kinds: Vec<_> = kinds.filter_map(|kind| kind.as_str().map(str::to_owned)).collect();
        list("Evidence to cite", (!kinds.is_empty()).then(|| kinds.join(", ")).as_slice());
        list("Limits", &self.limits());
        parts.join("\n\n")
    }

    fn limits(&self) -> Vec<String> {
        let files = match (self.has(RoleTool::Write), self.has(RoleTool::Edit)) {
            (true, true) => None,
            (true, false) => Some("Create files, but change none that exists."),
            (false, true) => Some("Edit files, but create none."),
            (false, false) => Some("Change no file. What you produce goes in your reply."),
        };
        let shell = match self.shell() {
            ShellUse::Any => None,
            ShellUse::Test => Some("Run only the project's test command, exactly as it is given."),
            ShellUse::None => Some("Run no commands."),
        };
        let scope = self.write_scope.as_ref().map(|scope| match scope.is_empty() {
            true => "Leave the project's files as they are.".to_owned(),
            false => format!("Write only these paths: {}", scope.join(", ")),
        });
        files.into_iter().chain(shell).map(str::to_owned).chain(scope).collect()
    }
}
