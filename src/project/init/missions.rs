//! Sets a project up for missions.
//!
//! It plans the same kind of changes as `roll init`, so the one record undoes both.

mod grade;

pub use grade::{Grade, Graded, examine};

use std::path::Path;

use anyhow::Result;

use super::hooks::{self, ClaudeSettings};
use super::record::InitRecord;
use super::{Edit, FileEdit, Survey, builtin};
use crate::config::FrontMatter;
use crate::error::describe;
use crate::files::{self, MIB};
use crate::lang::msg;
use crate::role::context;
use crate::role::contract::{RoleTool, ShellUse};
use crate::role::library::{Definition, Library};
use crate::workspace::digest;

pub const COMMANDS: &str = ".claude/commands/roll-";
const COMMAND_NAMES: [&str; 3] = ["route", "review", "status"];
pub const SUBAGENTS: &str = ".claude/agents/";
/// Each subagent has its role's own name, by which the guards know whose envelope it works under.
const BAND_ROLES: [&str; 6] = ["spec", "plan", "define-review", "code", "audit", "qa"];
const CONTRACTS: &str = ".roll/contracts.md";
const SECTION_MARK: &str = "<!-- roll:missions:begin -->";

/// With `force`, the contracts and the slash commands are written anew, and so is each subagent
/// that is still as Roll wrote it. Nothing else ever is.
pub fn survey(root: &Path, for_claude: bool, force: bool) -> Result<Survey> {
    let mut survey = Survey::blank(root);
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
        survey.plan_subagents(force)?;
        let mut settings = ClaudeSettings::load(&root.join(hooks::FILE))?;
        if settings.add_hooks()? {
            let edit = Edit::Merge(settings.text()?.text);
            survey.changes.push(FileEdit { path: hooks::FILE.to_owned(), edit });
        }
    }
    let (inside, outside) = survey.changes.into_iter().partition(|it| stays_inside(root, &it.path));
    survey.changes = inside;
    survey.notes.extend(outside.iter().map(|FileEdit { path, .. }| {
        msg!("{path} links to a file outside the project, so it is left alone")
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

/// A role as a Claude Code subagent. `tools` is a list of all that it may use, so it cannot start
/// another agent. The hooks hold it to its write scope and to the test command.
/// A project's role that only rewords the prompt keeps the tools and the description of `usual`.
fn subagent(role: &Definition, usual: &Definition) -> String {
    let contract = if role.contract.prose().is_empty() { &usual.contract } else { &role.contract };
    let described = if role.description().is_empty() { usual } else { role };
    let mut tools = vec!["Read", "Grep", "Glob"];
    tools.extend(contract.has(RoleTool::Write).then_some("Write"));
    tools.extend(contract.has(RoleTool::Edit).then_some("Edit"));
    tools.extend((contract.shell() != ShellUse::None).then_some("Bash"));
    // JSON's quoting is valid YAML, whatever the description holds.
    let description = serde_json::Value::from(format!(
        "{}. Use it only for its step of a `roll mission` run.",
        described.description().trim_end_matches('.')
    ));
    let (name, tools) = (&role.name, tools.join(", "));
    let prompt = role.system_prompt();
    format!(
        "---\nname: {name}\ndescription: {description}\ntools: {tools}\n---\n\n{}\n",
        prompt.trim_end()
    )
}

/// Only its own line is parsed, because Claude Code accepts descriptions that are not valid YAML.
fn declared_name(subagent: &str) -> Option<String> {
    let mut lines = FrontMatter::find(subagent)?.yaml.split(['\n', '\r']);
    serde_yaml::from_str(lines.find_map(|line| line.strip_prefix("name:"))?).ok()
}

impl Survey {
    /// Each subagent of the project, as its name and its file. Claude Code goes by the name that a
    /// file declares, and of two with one name it loads only one.
    fn find_subagents(&mut self) -> Result<Vec<(String, String)>> {
        let mut paths = files::walk_visible(&self.root.join(SUBAGENTS))?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "md"));
        let mut found = Vec::new();
        for path in paths {
            let file = path.strip_prefix(&self.root)?.to_string_lossy().into_owned();
            match files::load_text(&path, 4 * MIB) {
                Ok(page) => {
                    let name = declared_name(&page.unwrap_or_default().text);
                    found.extend(name.map(|name| (name, file)));
                }
                Err(error) => self.notes.push(describe(&error)),
            }
        }
        Ok(found)
    }

    fn plan_subagents(&mut self, force: bool) -> Result<()> {
        // These files are committed, so nothing of the owner's private brain goes into them.
        let library = Library::of_project(&self.root);
        let record = InitRecord::load(&self.root)?;
        let declared = self.find_subagents()?;
        for name in BAND_ROLES {
            let path = format!("{SUBAGENTS}{name}.md");
            if let Some((_, own)) = declared.iter().find(|(it, file)| it == name && *file != path) {
                self.notes.push(msg!("{own} is your own subagent `{name}`, so Roll writes none"));
                continue;
            }
            let old = files::load_text(&self.root.join(&path), 4 * MIB)?;
            let is_rolls = |text: &str| record.digests.get(&path) == Some(&digest(text.as_bytes()));
            let text = subagent(&library.load(name)?, &Library::default().load(name)?);
            match old {
                Some(old) if old.text != text && !is_rolls(&old.text) => {
                    self.notes.push(msg!("{path} is your own, so it is left alone"));
                }
                _ => self.renew(&path, text, force)?,
            }
        }
        Ok(())
    }

    fn renew(&mut self, path: &str, text: String, force: bool) -> Result<()> {
        match files::load_text(&self.root.join(path), 4 * MIB)? {
            Some(old) if force && old.text != text => {
                self.changes.push(FileEdit { path: path.to_owned(), edit: Edit::Replace(text) });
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
