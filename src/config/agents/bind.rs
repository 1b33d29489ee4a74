//! Binds a role to one agent in an `agents.yaml`, changing nothing else in the file.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::draft::Draft;
use super::{AgentChoice, read};
use crate::config::edit::scalar;
use crate::error::refuse;
use crate::ids::Role;
use crate::lang::msg;
use crate::{files, text};

/// Which of the two files.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Machine,
    Project,
}

/// Returns the file that it wrote.
pub fn fix(
    root: &Path,
    home: &Path,
    scope: Scope,
    role: Role,
    choice: &AgentChoice,
) -> Result<PathBuf> {
    let folder = if scope == Scope::Machine { home.to_owned() } else { root.join(".roll") };
    let _lock = files::lock_folder(&folder)?;
    let machine = Draft::load(home.join("agents.yaml"), "machine")?;
    // Every project reads the machine's file, so that one may not lean on this project's.
    let (beneath, mut draft) = match scope {
        Scope::Machine => (None, machine),
        Scope::Project => (Some(machine), Draft::load(root.join(".roll/agents.yaml"), "project")?),
    };
    let load = |draft: &Draft| {
        read::roster(root, beneath.iter().chain([draft]).map(Draft::parse).collect::<Result<_>>()?)
    };
    let (for_cards, for_all) = (["defaults", "story", "roles", role.key()], ["roles", role.key()]);
    let keys: &[&str] =
        if draft.has(&for_all) && !draft.has(&for_cards) { &for_all } else { &for_cards };

    // The old binding may be the very thing that keeps the file from loading.
    let mut unbound = draft.clone();
    if unbound.has(keys) {
        unbound.set(keys, "inherit")?;
    }
    let roster = load(&unbound)?;
    let Some(agent) = roster.agent(&choice.agent) else {
        let nearest = text::nearest(&choice.agent, roster.names()).unwrap_or_default();
        let path = draft.path.display();
        return Err(refuse(
            msg!("there is no agent `{}`", text::one_line(&choice.agent)),
            msg!("the nearest is `{nearest}`; declare any other under `agents:` in {path}"),
        ));
    };
    if agent.disabled {
        let hint = msg!("remove `disabled` from `agents.{}` in agents.yaml", agent.name);
        return Err(refuse(msg!("`{}` is disabled", agent.name), hint));
    }

    let model = choice.model.as_ref().map(|model| format!(", model: {}", scalar(model, true)));
    let binding = format!(
        "{{kind: fixed, agent: {}{}}}",
        scalar(&agent.name, true),
        model.unwrap_or_default()
    );
    draft.set(keys, &binding)?;
    load(&draft)?;
    draft.check_untouched()?;
    draft.save()?;
    Ok(draft.path)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::config::agents::{CastingRule, Roster};

    const NEW: &str = "{kind: fixed, agent: codex}";

    fn edit(before: &str, model: Option<&str>) -> Result<String> {
        let folder = tempfile::tempdir().unwrap();
        let (root, path) = (folder.path(), folder.path().join(".roll/agents.yaml"));
        crate::files::replace(&path, before.as_bytes()).unwrap();
        let choice = AgentChoice { agent: "codex".to_owned(), model: model.map(str::to_owned) };
        let fixed = fix(root, root, Scope::Project, Role::Execute, &choice);
        let after = fs::read_to_string(path).unwrap();
        match &fixed {
            Ok(_) => {
                assert_eq!(
                    Roster::load(root, root)?.binding(Role::Execute).rule,
                    CastingRule::Fixed(choice)
                );
            }
            Err(_) => assert_eq!(after, before),
        }
        fixed.map(|_| after)
    }

    #[test]
    fn only_the_binding_changes_however_it_was_written() {
        for (file, old) in [
            ("# mine\nroles:\n  execute: @ # why\n\n  # next\n  evaluate: pi\n", "claude"),
            ("\u{FEFF}roles:\r\n  execute: @\r\n  evaluate: pi\r\n", "{kind: select, from: [pi]}"),
            ("roles: {evaluate: pi, execute: @}\n", "{use: pi, model: 'a, #b}'}"),
            ("roles: {execute: @, evaluate: pi}\n", "no-such-agent"),
            ("{\n  \"roles\": {\n    \"execute\": @\n  }\n}\n", "{\n      \"use\": \"pi\"\n    }"),
            ("defaults: {skill: {roles: {execute: pi}}, story: {roles: {execute: @}}}\n", "pi"),
        ] {
            assert_eq!(edit(&file.replace('@', old), None).unwrap(), file.replace('@', NEW));
        }
    }

    #[test]
    fn the_comments_inside_a_replaced_binding_move_above_it() {
        let before = "roles:\n  execute: # one\n    # two\n    from:\n    - pi # three\n    - kimi\n  design: pi\n";
        let after =
            format!("roles:\n  # one\n  # two\n  # three\n  execute: {NEW}\n  design: pi\n");
        assert_eq!(edit(before, None).unwrap(), after);
    }

    #[test]
    fn edits_at_the_same_time_are_all_kept() {
        let roles = [Role::Design, Role::Execute, Role::Evaluate];
        let choice = &AgentChoice { agent: "codex".to_owned(), model: None };
        for _ in 0..10 {
            let folder = tempfile::tempdir().unwrap();
            let root = folder.path();
            std::thread::scope(|scope| {
                for role in roles {
                    scope.spawn(move || fix(root, root, Scope::Project, role, choice).unwrap());
                }
            });
            let roster = Roster::load(root, root).unwrap();
            assert!(
                roles
                    .iter()
                    .all(|&role| roster.binding(role).rule == CastingRule::Fixed(choice.clone()))
            );
        }
    }

    #[test]
    fn a_binding_that_another_role_shares_is_left_alone() {
        let error =
            edit("roles:\n  execute: &both {use: pi}\n  evaluate: *both\n", None).unwrap_err();
        assert!(error.to_string().contains("cannot set `roles.execute`"), "{error}");
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(6),
            failure_persistence: None,
            ..ProptestConfig::with_cases(64)
        })]

        #[test]
        fn any_models_name_reads_back_as_it_was_given(model in "null|1\\.0|[a-z\\[{#'\"模][ -~]{0,12}[!-~]") {
            let after = edit("roles:\n  execute: pi # kept\n", Some(&model)).unwrap();
            prop_assert!(after.ends_with(" # kept\n"));
        }
    }
}
