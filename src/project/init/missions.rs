//! Sets a project up for missions, and grades that set-up.
//!
//! It plans the same kind of changes as `roll init`, so the one record undoes both.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::hooks::{self, Settings};
use super::{Change, Edit, Survey, Toolchain, builtin};
use crate::error::describe;
use crate::files::{self, MIB};
use crate::mission::Catalog;
use crate::role::context;
use crate::role::library::Library;
use crate::workspace::Workspace;

pub const COMMANDS: &str = ".claude/commands/roll-";
const COMMAND_NAMES: [&str; 3] = ["route", "review", "status"];
const CONTRACTS: &str = ".roll/contracts.md";
const SECTION_MARK: &str = "<!-- roll:missions:begin -->";

/// With `force`, the contracts and the slash commands are written anew. Nothing else ever is.
pub fn survey(root: &Path, for_claude: bool, force: bool) -> Result<Survey> {
    let mut survey = Survey {
        root: root.to_owned(),
        toolchain: Toolchain::default(),
        base: None,
        forge: "local",
        builder: None,
        reviewer: None,
        changes: Vec::new(),
        notes: Vec::new(),
    };
    for name in context::NAMES {
        survey.create(&context::path(name), builtin(&format!("missions/{name}.md"))?.to_owned());
    }
    survey.renew(CONTRACTS, list_contracts(root)?, force)?;
    if for_claude {
        survey.plan_section()?;
        for name in COMMAND_NAMES {
            let text = builtin(&format!("missions/roll-{name}.md"))?;
            survey.renew(&format!("{COMMANDS}{name}.md"), text.to_owned(), force)?;
        }
        let mut settings = Settings::load(&root.join(hooks::FILE))?;
        if settings.add_hooks()? {
            let edit = Edit::Merge(settings.text()?.text);
            survey.changes.push(Change { path: hooks::FILE.to_owned(), edit });
        }
    }
    let (inside, outside) = survey.changes.into_iter().partition(|it| stays_inside(root, &it.path));
    survey.changes = inside;
    survey.notes.extend(outside.iter().map(|Change { path, .. }| {
        format!("{path} links to a file outside the project, so it is left alone")
    }));
    Ok(survey)
}

/// `.roll` may be a link, to a repository of its own.
fn stays_inside(root: &Path, path: &str) -> bool {
    let real = root.join(path).ancestors().flat_map(Path::canonicalize).next();
    path.starts_with(".roll/") || real.is_some_and(|real| real.starts_with(root))
}

fn list_contracts(root: &Path) -> Result<String> {
    let library = Library::find(Some(root), None)?;
    let mut text =
        "# Role contracts\n\nA copy to read, which `roll mission init --force` writes anew. \
                    To change a role, define it\nunder `.roll/roles/`.\n"
            .to_owned();
    for name in library.names(true)? {
        text += &format!("\n## {name}\n\n{}\n", library.load(&name)?.contract.prose());
    }
    Ok(text)
}

impl Survey {
    fn renew(&mut self, path: &str, text: String, force: bool) -> Result<()> {
        match files::load_text(&self.root.join(path), 4 * MIB)? {
            Some(old) if force && old.text != text => {
                self.changes.push(Change { path: path.to_owned(), edit: Edit::Replace(text) });
            }
            _ => self.create(path, text),
        }
        Ok(())
    }

    fn plan_section(&mut self) -> Result<()> {
        let (path, section) = (self.root.join("CLAUDE.md"), builtin("missions/claude-section.md")?);
        match files::load_text(&path, 4 * MIB)? {
            Some(old) if old.text.contains(SECTION_MARK) => {}
            Some(old) => {
                // It is often a link to AGENTS.md, and one file must have one name in the record.
                let real = path.canonicalize()?;
                let name = real.strip_prefix(&self.root).unwrap_or(Path::new("CLAUDE.md"));
                self.append(&name.to_string_lossy(), &old.text, section);
            }
            None => {
                // Claude Code reads AGENTS.md by itself only while there is no CLAUDE.md.
                let start = if self.has("AGENTS.md") { "@AGENTS.md\n" } else { "" };
                self.create("CLAUDE.md", start.to_owned());
                self.append("CLAUDE.md", start, section);
            }
        }
        Ok(())
    }
}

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
    pub detail: String,
}

type Fault = Option<(Grade, String)>;

pub fn examine(workspace: &Workspace) -> Vec<Graded> {
    let (root, mut all) = (workspace.root(), Vec::new());
    let mut grade = |name: &str, fault: Result<Fault>| {
        let fault = fault.unwrap_or_else(|error| Some((Grade::Fail, describe(&error))));
        let (status, detail) = fault.unwrap_or((Grade::Pass, String::new()));
        all.push(Graded { name: name.to_owned(), status, detail });
    };
    let warn_if = |is_so: bool, detail: &str| is_so.then(|| (Grade::Warn, detail.to_owned()));
    for name in context::NAMES {
        let fault = context::count_lines(root, name).map(|lines| match lines {
            None => Some((Grade::Fail, "it is missing; run `roll mission init`".to_owned())),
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
    for path in COMMAND_NAMES.map(|name| format!("{COMMANDS}{name}.md")) {
        grade(&path, Ok(warn_if(!root.join(&path).is_file(), absent)));
    }
    let hooks = Settings::load(&root.join(hooks::FILE)).map(|settings| {
        let missing =
            settings.missing_hooks().map(|hook| hook.names().0).collect::<Vec<_>>().join(", ");
        let lacking = format!("these are missing: {missing}; run `roll mission init claude`");
        warn_if(!missing.is_empty(), &lacking)
            .or(warn_if(settings.disables_hooks(), "`disableAllHooks` is set, so no guard runs"))
            .or(warn_if(which::which("roll").is_err(), "`roll` is not on PATH, so no guard runs"))
    });
    grade("hooks", hooks);
    all
}
