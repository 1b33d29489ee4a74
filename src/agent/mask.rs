//! The tools that a role may use, and how each CLI is told so.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Reading and searching are always allowed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask {
    pub create: bool,
    pub edit: bool,
    pub shell: Shell,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shell {
    None,
    /// Exactly this command.
    Only(String),
    Any,
}

impl Mask {
    pub const ALL: Self = Self { create: true, edit: true, shell: Shell::Any };

    fn allowed<'a>(&self, always: &[&'a str], [create, edit, shell]: [&'a str; 3]) -> Vec<&'a str> {
        let optional =
            [(self.create, create), (self.edit, edit), (self.shell != Shell::None, shell)];
        let optional = optional.into_iter().filter_map(|(may, tool)| may.then_some(tool));
        always.iter().copied().chain(optional).collect()
    }

    /// For `--tools`. It leaves out the tool that starts other agents, which have all of them.
    pub fn claude_tools(&self) -> String {
        let always = ["Read", "Grep", "Glob", "Skill", "WebFetch", "WebSearch"];
        self.allowed(&always, ["Write", "Edit", "Bash"]).join(",")
    }

    /// For `--allowedTools`, in a mode that denies everything else.
    pub fn claude_rules(&self) -> Vec<String> {
        let shell = match &self.shell {
            Shell::Only(command) => format!("Bash({command})"),
            Shell::None | Shell::Any => "Bash".to_owned(),
        };
        let rules = self.allowed(&["Read"], ["Write", "Edit", &shell]);
        rules.into_iter().map(str::to_owned).collect()
    }

    /// A file for `--policy`.
    pub fn gemini_policy(&self) -> String {
        let rule = |tool: &str, decision: &str, priority: u32| {
            format!(
                "[[rule]]\ntoolName = \"{tool}\"\ndecision = \"{decision}\"\npriority = {priority}\n"
            )
        };
        let tools = [
            (self.create, "write_file"),
            (self.edit, "replace"),
            (self.shell == Shell::Any, "run_shell_command"),
        ];
        let denied = tools.into_iter().filter(|(may, _)| !may);
        let mut policy: String = denied.map(|(_, tool)| rule(tool, "deny", 900)).collect();
        if let Shell::Only(command) = &self.shell {
            policy += &rule("run_shell_command", "allow", 950);
            policy += &format!("commandPrefix = {}\n", json!(command));
        }
        policy
    }

    /// For `--tools`. It cannot limit its shell to one command.
    pub(super) fn pi_tools(&self) -> String {
        self.allowed(&["read", "grep", "find", "ls"], ["write", "edit", "bash"]).join(",")
    }

    /// For `OPENCODE_PERMISSION`. To it, creating and editing are one.
    pub(super) fn opencode_permission(&self) -> Value {
        let shell = match &self.shell {
            Shell::None => json!("deny"),
            Shell::Only(command) => json!({ "*": "deny", command: "allow" }),
            Shell::Any => json!("allow"),
        };
        json!({ "edit": if self.create || self.edit { "allow" } else { "deny" }, "bash": shell })
    }
}
