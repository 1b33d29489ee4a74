//! Grades a project's set-up for missions, and changes nothing.

use anyhow::Result;
use serde::Serialize;

use super::{
    BAND_ROLES, COMMAND_NAMES, COMMANDS, CONTRACTS, SECTION_MARK, SUBAGENTS, list_contracts,
};
use crate::error::describe;
use crate::files::{self, MIB};
use crate::lang::{Message, msg};
use crate::mission::Catalog;
use crate::project::init::hooks::{self, ClaudeSettings};
use crate::role::context;
use crate::workspace::Workspace;

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Pass,
    Warn,
    Fail,
}

#[derive(Serialize)]
pub struct Graded {
    pub name: String,
    pub status: Grade,
    /// What is wrong and what puts it right. Empty for a pass.
    pub detail: Message,
}

type Fault = Option<(Grade, Message)>;

pub fn examine(workspace: &Workspace) -> Vec<Graded> {
    let (root, mut all) = (workspace.root(), Vec::new());
    let mut grade = |name: &str, fault: Result<Fault>| {
        let fault = fault.unwrap_or_else(|error| Some((Grade::Fail, describe(&error))));
        let (status, detail) = fault.unwrap_or((Grade::Pass, Message::default()));
        all.push(Graded { name: name.to_owned(), status, detail });
    };
    let warn_if = |is_so: bool, detail: &'static str| is_so.then(|| (Grade::Warn, detail.into()));
    for name in context::NAMES {
        let fault = context::count_lines(root, name).map(|lines| match lines {
            None => Some((Grade::Fail, msg!("it is missing; run `roll mission init`"))),
            Some(lines) => {
                warn_if(lines < context::FEWEST_LINES, "it says little; write at least three lines")
            }
        });
        grade(&context::path(name), fault);
    }
    let contracts = list_contracts(root).and_then(|now| {
        let saved = files::load_text(&root.join(CONTRACTS), 4 * MIB)?;
        let is_stale = saved.is_none_or(|saved| saved.text.lines().ne(now.lines()));
        Ok(warn_if(is_stale, "it is missing or out of date; run `roll mission init --force`"))
    });
    grade(CONTRACTS, contracts);
    let missions = Catalog::find(Some(root)).and_then(|all| all.load_all());
    grade(
        "missions",
        missions.and_then(|(_, faults)| faults.into_iter().next().map_or(Ok(None), Err)),
    );
    let no_test = "no code can merge without it; set `test` in .roll/policy.yaml";
    grade("test command", Ok(warn_if(workspace.policy.test.is_none(), no_test)));

    let absent = "it is missing; run `roll mission init claude`";
    let section = files::load_text(&root.join("CLAUDE.md"), 4 * MIB);
    let lacks_section = section.map(|file| file.is_none_or(|it| !it.text.contains(SECTION_MARK)));
    grade("CLAUDE.md section", lacks_section.map(|lacks| warn_if(lacks, absent)));
    let commands = COMMAND_NAMES.map(|name| format!("{COMMANDS}{name}.md"));
    let subagents = BAND_ROLES.map(|name| format!("{SUBAGENTS}{name}.md"));
    for path in commands.into_iter().chain(subagents) {
        let file = files::load_text(&root.join(&path), 4 * MIB);
        let fault = file.map(|file| match file {
            Some(file) => warn_if(
                file.text.trim().is_empty(),
                "it is empty; remove it, and run `roll mission init claude`",
            ),
            None => warn_if(true, absent),
        });
        grade(&path, fault);
    }
    let hooks = ClaudeSettings::load(&root.join(hooks::FILE)).map(|settings| {
        let missing =
            settings.missing_hooks().map(|hook| hook.names().0).collect::<Vec<_>>().join(", ");
        let lacking = msg!("these are missing: {missing}; run `roll mission init claude`");
        (!missing.is_empty())
            .then_some((Grade::Warn, lacking))
            .or(warn_if(settings.disables_hooks(), "`disableAllHooks` is set, so no guard runs"))
            .or(warn_if(which::which("roll").is_err(), "`roll` is not on PATH, so no guard runs"))
    });
    grade("hooks", hooks);
    all
}
