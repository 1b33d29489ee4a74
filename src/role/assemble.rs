//! Puts a step's prompt together: the role, then the lenses that its work calls for, then the task.
//!
//! Roles and lenses are read from the owner's checkout and never from a slot, so a card cannot
//! write its own instructions.

use anyhow::Result;

use super::library::{Definition, Library, RoleSource};
use crate::agent::Mask;
use crate::error::describe;
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::lens::{self, KeywordText, LensQuery, PromptReader, Registry};
use crate::model::Brief;
use crate::workspace::Workspace;

pub struct Prompt {
    pub text: String,
    /// The lenses that it holds.
    pub lenses: Vec<String>,
    pub mask: Mask,
}

/// What lenses are chosen from.
#[derive(Clone, Copy)]
pub enum Topic<'a> {
    /// A card, with the files that have been changed for it so far.
    Card(&'a Brief, &'a [String]),
    Text(&'a str),
}

/// The role that holds a step of the loop: `builder`, `reviewer` or `designer`.
pub fn load_role(workspace: &Workspace, step: Role) -> Result<Definition> {
    Library::find(Some(workspace.root()), None)?.load(step.holder())
}

pub fn assemble(
    workspace: &Workspace,
    role: &Definition,
    topic: Topic,
    task: &str,
) -> Result<Prompt> {
    let (text, branch, mut files, labels) = match topic {
        Topic::Text(text) => (text.to_owned(), String::new(), Vec::new(), Vec::new()),
        Topic::Card(card, changed) => {
            let criteria = card.criteria.iter().map(|criterion| criterion.text.as_str());
            let text: Vec<_> = [&*card.title, &card.spec].into_iter().chain(criteria).collect();
            (text.join("\n"), format!("roll/{}", card.id), changed.to_vec(), card.labels.clone())
        }
    };
    // Before the first change, the files that the text names are all there is to go on.
    files.extend(paths_in(&text));
    let registry = Registry::load(&workspace.root().join(lens::FOLDER))?.with_starters();
    let words = KeywordText::of(&text);
    let selection = registry.select(&LensQuery {
        words: &words,
        branch: &branch,
        files: &files,
        labels: &labels,
    });

    let mut parts: Vec<_> = role.parts.iter().map(|(_, text)| text.trim().to_owned()).collect();
    for skill in role.skill_names() {
        parts.push(format!("## The skill `{skill}`\n\n{}", super::build::load_skill(role, skill)?));
    }
    let context = selection.context(workspace.root(), PromptReader::Unattended);
    if !context.is_empty() {
        let names = selection.applied().join(", ");
        let caveat = "Apply each point where the change touches it. None widens the task.";
        parts.push(format!("## Lenses: {names}\n\n{caveat}\n\n{context}"));
    }
    parts.push(task.to_owned());
    Ok(Prompt {
        text: parts.join("\n\n"),
        lenses: if context.is_empty() { Vec::new() } else { selection.applied() },
        mask: role.contract.mask(workspace.policy.test.as_deref()),
    })
}

fn paths_in(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| !(c.is_alphanumeric() || "/._-".contains(c)));
    let words = words.map(|word| word.trim_start_matches("./").trim_end_matches('.'));
    words.filter(|word| word.contains(['/', '.']) && !word.starts_with('/')).map(str::to_owned)
}

/// Refuses a broken role of the loop before an agent is paid. Returns warnings for the owner.
pub fn check_loop(workspace: &Workspace) -> Result<Vec<Message>> {
    let mut warnings = Vec::new();
    for step in [Role::Design, Role::Execute, Role::Evaluate] {
        let role = load_role(workspace, step)?;
        for skill in role.skill_names() {
            super::build::load_skill(&role, skill)?;
        }
        warnings.extend(role.over_budget());
        if role.origin == RoleSource::Brain {
            warnings.push(msg!("the {} is your brain's: {}", role.name, role.folder.display()));
        }
    }
    let registry = Registry::load(&workspace.root().join(lens::FOLDER))?;
    warnings.extend(registry.problems().map(|error| msg!("lens left out: {}", describe(error))));
    Ok(warnings)
}
