//! Answers an agent that asks whether it may use a tool. Nobody is there to ask, so the role decides.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::seen::list;
use crate::agent::{Mask, Request, Shell};

#[derive(Serialize, Deserialize)]
pub(super) struct Permissions {
    pub may_edit: bool,
    shell: Shell,
}

impl Permissions {
    pub fn of(mask: &Mask, request: &Request) -> Self {
        // Only Roll's confinement can keep a command from writing.
        let could_write = request.read_only && !request.confined;
        Self {
            may_edit: !request.read_only && (mask.create || mask.edit),
            shell: if could_write { Shell::None } else { mask.shell.clone() },
        }
    }

    /// `kind` is one of the protocol's kinds of tool, and `input` is the tool's own.
    pub fn allow(&self, kind: &str, input: &Value) -> bool {
        match (kind, &self.shell) {
            ("read" | "search" | "think", _) | ("execute", Shell::Any) => true,
            ("execute", Shell::None) => false,
            ("execute", Shell::Only(command)) => input["command"] == command.as_str(),
            _ => self.may_edit,
        }
    }
}

/// The reply that picks one of `options`. It prefers one that the agent will not remember, since
/// that would reach other roles and the owner's own sessions.
pub(super) fn reply(options: &Value, is_allowed: bool) -> Value {
    let kinds = match is_allowed {
        true => ["allow_once", "allow_always"],
        false => ["reject_once", "reject_always"],
    };
    let of_kind = |kind| list(options).iter().find(|option| option["kind"] == kind);
    match kinds.into_iter().find_map(of_kind) {
        Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}),
        None => json!({"outcome": {"outcome": "cancelled"}}),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn allowed(mask: &Mask, read_only: bool, confined: bool) -> Vec<&'static str> {
        let dir = Path::new("/slot");
        let request = Request {
            prompt: "",
            read_only,
            dir,
            git_dir: dir,
            tmp: dir,
            confined,
            budget_usd: None,
            turns: None,
        };
        let permissions = Permissions::of(mask, &request);
        let kinds = ["read", "execute", "edit", "delete", "switch_mode", "other"].into_iter();
        kinds.filter(|kind| permissions.allow(kind, &json!({"command": "rm -r ."}))).collect()
    }

    #[test]
    fn a_reader_may_not_edit_and_has_a_shell_only_when_it_is_confined() {
        assert_eq!(allowed(&Mask::ALL, false, false).len(), 6);
        assert_eq!(allowed(&Mask::ALL, true, true), ["read", "execute"]);
        assert_eq!(allowed(&Mask::ALL, true, false), ["read"]);
        let tester = Mask { create: false, edit: false, shell: Shell::Only("make".to_owned()) };
        assert_eq!(allowed(&tester, false, true), ["read"]);
    }

    #[test]
    fn a_refusal_never_picks_an_option_that_allows() {
        let options = json!([
            {"optionId": "always", "kind": "allow_always"},
            {"optionId": "once", "kind": "allow_once"},
        ]);
        assert_eq!(reply(&options, true)["outcome"]["optionId"], "once");
        assert_eq!(reply(&options, false), json!({"outcome": {"outcome": "cancelled"}}));
    }
}
