//! What one dispatch of a role may touch, fixed before it starts.
//!
//! The hook reads it to deny a tool call, and Roll reads it again to judge the diff. It travels in
//! the agent's environment, so a confined hook needs no file, ledger or repository.

use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::contract::{Contract, RoleTool, ShellUse};
use super::load_role;
use crate::agent::{Agent, GuardHook};
use crate::error::refuse;
use crate::git::Change;
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::model::Brief;
use crate::text;
use crate::workspace::Workspace;

/// Holds the envelope, as JSON, for an agent that Roll starts.
pub const VARIABLE: &str = "ROLL_ENVELOPE";

const MOST_ENTRIES: usize = 20;
const LONGEST_ENTRY: usize = 300;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Schema {
    #[serde(rename = "roll.envelope.v1")]
    V1,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    schema: Schema,
    pub role: String,
    tools: Vec<RoleTool>,
    pub shell: ShellUse,
    /// The test command, as it was when the envelope was made.
    pub test: Option<String>,
    /// The step's own globs. They narrow the role's, and never widen them.
    pub scope: Option<Vec<String>>,
    role_scope: Option<Vec<String>>,
    pub gate: Option<String>,
    /// A file that it may write whatever its tools and scope are.
    pub artifact: Option<PathBuf>,
    /// The folder that the globs start from, once it is known.
    pub root: Option<PathBuf>,
}

impl Envelope {
    /// The error says why `scope` cannot be dispatched.
    pub fn new(
        role: &str,
        contract: &Contract,
        scope: Option<&[String]>,
        gate: Option<&str>,
        test: Option<&str>,
    ) -> Result<Self, Message> {
        scope.map(check_scope).transpose()?;
        let tools = [RoleTool::Read, RoleTool::Write, RoleTool::Edit];
        Ok(Self {
            schema: Schema::V1,
            role: role.to_owned(),
            tools: tools.into_iter().filter(|&tool| contract.has(tool)).collect(),
            shell: contract.shell(),
            test: test.map(str::to_owned),
            scope: scope.map(<[String]>::to_vec),
            role_scope: contract.write_scope.clone(),
            gate: gate.map(str::to_owned),
            artifact: None,
            root: None,
        })
    }

    /// The envelope of a card's builder.
    pub fn of_card(workspace: &Workspace, brief: &Brief) -> Result<Self> {
        let builder = load_role(workspace, Role::Execute)?;
        let scope = Some(brief.write_scope.as_slice()).filter(|scope| !scope.is_empty());
        Self::new(&builder.name, &builder.contract, scope, None, workspace.policy.test.as_deref())
            .map_err(|why| refuse(why, msg!("correct `write_scope` in the spec of {}", brief.id)))
    }

    pub fn with_artifact(self, path: &Path) -> Self {
        Self { artifact: Some(path.to_owned()), ..self }
    }

    /// The same agent with only this envelope's tools, and with the hook where its CLI has hooks.
    pub fn arm(&self, agent: &Agent, root: &Path) -> Result<Agent> {
        let program = std::env::current_exe().context("cannot find Roll's own program")?;
        // Linux adds this word once an upgrade has replaced the file.
        let program =
            crate::text::shell_quoted(program.to_string_lossy().trim_end_matches(" (deleted)"));
        let hook =
            json!({"type": "command", "command": format!("{program} mission hook pre-tool-use")});
        let placed = Self { root: Some(root.to_owned()), ..self.clone() };
        let guard = GuardHook {
            variable: (VARIABLE.to_owned(), serde_json::to_string(&placed)?.into()),
            claude_settings: json!({"hooks": {"PreToolUse": [{"hooks": [hook]}]}}).to_string(),
        };
        Ok(agent.masked(&self.terms(None).mask(self.test.as_deref())).guarded(guard))
    }

    /// Why it may not write `path`, which starts from the top of the project.
    pub fn objection(&self, path: &Path, is_new: bool) -> Option<&'static str> {
        [&self.scope, &self.role_scope].into_iter().find_map(|scope| {
            let objection = self.terms(scope.clone()).objection(path, is_new);
            objection.unwrap_or(Some("is under a write scope that cannot be read"))
        })
    }

    /// The changes that it does not allow, each with the reason.
    pub fn violations(&self, changes: &[Change]) -> Vec<Message> {
        let under = |scope: &Option<Vec<String>>| {
            let found = self.terms(scope.clone()).violations(changes);
            found.unwrap_or_else(|error| vec![msg!("the write scope cannot be read: {error}")])
        };
        let mut all = [under(&self.scope), under(&self.role_scope)].concat();
        all.sort();
        all.dedup();
        all
    }

    /// Its limits, as an agent reads them.
    pub fn prose(&self) -> String {
        self.terms(self.scope.clone().or(self.role_scope.clone())).prose()
    }

    fn terms(&self, write_scope: Option<Vec<String>>) -> Contract {
        let (tools, shell) = (Some(self.tools.clone()), Some(self.shell));
        Contract { tools, shell, write_scope, ..Contract::default() }
    }
}

pub fn check_scope(scope: &[String]) -> Result<(), Message> {
    match scope.iter().filter(|entry| !entry.starts_with('!')).count() {
        0 => return Err(msg!("the write scope is empty")),
        1..=MOST_ENTRIES => {}
        count => {
            return Err(msg!(
                "the write scope has {count} entries, and the limit is {MOST_ENTRIES}"
            ));
        }
    }
    for entry in scope {
        let shown = text::clip(&text::one_line(entry), 60);
        let path = Path::new(entry.trim().trim_start_matches('!'));
        let parts = || path.components().filter(|part| *part != Component::CurDir);
        if entry.chars().count() > LONGEST_ENTRY {
            return Err(msg!("`{shown}` is longer than the limit of {LONGEST_ENTRY} characters"));
        } else if parts().next().is_none() || !parts().all(|it| matches!(it, Component::Normal(_)))
        {
            return Err(msg!("`{shown}` is not a path inside the project"));
        }
    }
    Contract { write_scope: Some(scope.to_vec()), ..Contract::default() }.check()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scoped(contract: &Contract, scope: &[&str]) -> Result<Envelope, Message> {
        let scope: Vec<_> = scope.iter().map(|&entry| entry.to_owned()).collect();
        Envelope::new("code", contract, Some(&scope), None, None)
    }

    #[test]
    fn a_scope_must_be_short_and_inside_the_project() {
        let (any, long) = (Contract::default(), "é".repeat(301));
        for bad in
            [&[][..], &["a"; 21], &[&long], &["/etc"], &["a/../../b"], &[" "], &["."], &["a{"]]
        {
            assert!(scoped(&any, bad).is_err(), "{bad:?}");
        }
        assert!(scoped(&any, &[&long[2..]; 20]).is_ok());
    }

    #[test]
    fn an_exclusion_wins_wherever_it_stands() {
        let envelope = scoped(&Contract::default(), &["!src/ui", "src/**"]).unwrap();
        let may = |path: &str| envelope.objection(Path::new(path), true).is_none();
        assert_eq!(["src/a.rs", "src/ui/a.rs"].map(may), [true, false]);
    }

    #[test]
    fn a_step_narrows_its_role_and_may_name_a_file_with_brackets() {
        let role = Contract { write_scope: Some(vec!["app".to_owned()]), ..Contract::default() };
        let envelope = scoped(&role, &["./app/[id]/page.tsx", "docs"]).unwrap();
        let may = |path: &str| envelope.objection(Path::new(path), true).is_none();
        assert_eq!(
            ["app/[id]/page.tsx", "app/other.tsx", "docs/a.md"].map(may),
            [true, false, false]
        );
    }
}
