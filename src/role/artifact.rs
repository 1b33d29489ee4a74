//! Checks a document against the output that a role's contract promises.
//!
//! A section counts when it is a heading or a JSON key with something under it. Its name in
//! passing, or inside a code block, does not.

use super::contract::Artifact;
use super::document;
pub use super::document::slug;
use crate::lang::{Message, msg};

#[derive(Debug, Default, PartialEq, serde::Serialize)]
pub struct ArtifactFaults {
    pub errors: Vec<Message>,
    pub warnings: Vec<Message>,
}

pub fn check(artifact: &Artifact, text: &str) -> ArtifactFaults {
    let document = document::read(text);
    let mut checked = ArtifactFaults::default();
    for name in &artifact.sections {
        let (wanted, least) = (slug(name), artifact.minimums.get(name).copied().unwrap_or(0));
        let found = document.walk().into_iter().filter(|section| section.name == wanted);
        let fullest = found.map(|section| (section.has_content(), section.count_items())).max();
        checked.errors.extend(match fullest {
            None => Some(msg!("the section `{name}` is missing")),
            Some((false, _)) => Some(msg!("the section `{name}` is empty")),
            Some((true, items)) if items < least => {
                Some(msg!("the section `{name}` lists {items}, and needs at least {least}"))
            }
            Some(_) => None,
        });
    }
    let content = text.lines().filter(|line| !line.trim().is_empty() && !line.starts_with('#'));
    if content.count() < 5 {
        checked.warnings.push(msg!("the artifact has fewer than 5 lines of content"));
    }
    checked
}
