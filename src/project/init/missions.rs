//! Sets a project up for missions.
//!
//! It plans the same kind of changes as `roll init`, so the one record undoes both.

mod grade;

pub use grade::{Grade, examine};

use std::path::Path;

use anyhow::Result;

use super::hooks::{self, Settings};
use super::{Change, Edit, Survey, builtin};
use crate::files::{self, MIB};
use crate::role::context;
use crate::role::library::Library;

pub const COMMANDS: &str = ".claude/commands/roll-";
const COMMAND_NAMES: [&str; 3] = ["route", "review", "status"];
const CONTRACTS: &str = ".roll/contracts.md";
const SECTION_MARK: &str = "<!-- roll:missions:begin -->";

/// With `force`, the contracts and the slash commands are written anew. Nothing else ever is.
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
