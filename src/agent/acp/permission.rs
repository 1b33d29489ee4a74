//! Answers an agent that asks whether it may use a tool. Nobody is there to ask, so the role decides.

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, SelectedPermissionOutcome,
    ToolKind,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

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

    pub fn allow(&self, kind: ToolKind, input: Option<&Value>) -> bool {
        match (kind, &self.shell) {
            (ToolKind::Read | ToolKind::Search | ToolKind::Think, _)
            | (ToolKind::Execute, Shell::Any) => true,
            (ToolKind::Execute, Shell::None) => false,
            (ToolKind::Execute, Shell::Only(command)) => {
                input.is_some_and(|input| input["command"] == command.as_str())
            }
            _ => self.may_edit,
        }
    }
}

/// Picks one of `options`. It prefers one that the agent will not remember, since that would reach
/// other roles and the owner's own sessions.
pub(super) fn pick(options: &[PermissionOption], is_allowed: bool) -> RequestPermissionOutcome {
    let kinds = match is_allowed {
        true => [PermissionOptionKind::AllowOnce, PermissionOptionKind::AllowAlways],
        false => [PermissionOptionKind::RejectOnce, PermissionOptionKind::RejectAlways],
    };
    let of_kind = |kind| options.iter().find(|option| option.kind == kind);
    kinds.into_iter().find_map(of_kind).map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use ToolKind::{Delete, Edit, Execute, Other, Read, SwitchMode};
    use serde_json::json;

    use super::*;

    fn allowed(mask: &Mask, read_only: bool, confined: bool) -> Vec<ToolKind> {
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
        let input = json!({"command": "rm -r ."});
        let kinds = [Read, Execute, Edit, Delete, SwitchMode, Other].into_iter();
        kinds.filter(|kind| permissions.allow(*kind, Some(&input))).collect()
    }

    #[test]
    fn a_reader_may_not_edit_and_has_a_shell_only_when_it_is_confined() {
        assert_eq!(allowed(&Mask::ALL, false, false).len(), 6);
        assert_eq!(allowed(&Mask::ALL, true, true), [Read, Execute]);
        assert_eq!(allowed(&Mask::ALL, true, false), [Read]);
        let tester = Mask { create: false, edit: false, shell: Shell::Only("make".to_owned()) };
        assert_eq!(allowed(&tester, false, true), [Read]);
    }

    #[test]
    fn a_refusal_never_picks_an_option_that_allows() {
        let options = [
            PermissionOption::new("always", "Always", PermissionOptionKind::AllowAlways),
            PermissionOption::new("once", "Once", PermissionOptionKind::AllowOnce),
        ];
        let once = RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new("once"));
        assert_eq!(pick(&options, true), once);
        assert_eq!(pick(&options, false), RequestPermissionOutcome::Cancelled);
    }
}
