//! Finds a mission by key: in the project's `.roll/missions/`, then in the owner's brain, then
//! built in. Each file is read by itself, so a broken one hides no other.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::yaml::Document;
use crate::error::refuse;
use crate::lang::msg;
use crate::mission::Mission;
use crate::role::artifact::slug;
use crate::role::library::Library;
use crate::{builtin, files, text};

pub struct Catalog {
    pub roles: Library,
}

enum Place {
    File(PathBuf),
    BuiltIn(&'static str),
}

impl Catalog {
    pub fn find(root: Option<&Path>) -> Result<Self> {
        Ok(Self { roles: Library::find(root, None)? })
    }

    pub fn keys(&self) -> Result<Vec<String>> {
        Ok(self.places()?.into_keys().collect())
    }

    /// The key that a person means by `typed`.
    pub fn key(&self, typed: &str) -> Result<String> {
        self.locate(typed).map(|(key, _)| key)
    }

    pub fn load(&self, key: &str) -> Result<Mission> {
        let (key, place) = self.locate(key)?;
        let document = match place {
            Place::BuiltIn(text) => {
                Document::parse(Path::new(&format!("skills/missions/{key}.yaml")), text)?
            }
            Place::File(path) => Document::load(&path)?.ok_or_else(|| {
                refuse(msg!("{} leads nowhere", path.display()), "correct or remove the link")
            })?,
        };
        Mission::read(&key, &document.root(), &self.roles)
    }

    /// The missions that can be run, and what is wrong with each of the others.
    pub fn load_all(&self) -> Result<(Vec<Mission>, Vec<anyhow::Error>)> {
        let (mut missions, mut problems) = (Vec::new(), Vec::new());
        for key in self.keys()? {
            match self.load(&key) {
                Ok(mission) => missions.push(mission),
                Err(problem) => problems.push(problem),
            }
        }
        Ok((missions, problems))
    }

    fn locate(&self, typed: &str) -> Result<(String, Place)> {
        let (mut places, key) = (self.places()?, slug(typed));
        places.remove_entry(&key).ok_or_else(|| {
            let nearest =
                text::nearest(&key, places.keys().map(String::as_str)).unwrap_or_default();
            let hint = msg!("the nearest is `{nearest}`; `roll mission list` lists them");
            refuse(msg!("there is no mission `{key}`"), hint)
        })
    }

    fn places(&self) -> Result<BTreeMap<String, Place>> {
        let mut places = BTreeMap::new();
        for (_, top) in self.roles.layers() {
            for (name, path) in list_yaml(&top.join("missions"))? {
                places.entry(slug(&name)).or_insert(Place::File(path));
            }
        }
        for (key, text) in builtin::missions() {
            places.entry(key.to_owned()).or_insert(Place::BuiltIn(text));
        }
        Ok(places)
    }
}

/// The YAML files of a folder that may not exist, in the order of their lower-case stems.
pub fn list_yaml(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let mut found = Vec::new();
    for entry in files::list_visible(folder)? {
        let name = entry.file_name().to_string_lossy().to_lowercase();
        let stem = name.strip_suffix(".yaml").or(name.strip_suffix(".yml"));
        found.extend(stem.map(|stem| (stem.to_owned(), entry.path())));
    }
    found.sort();
    Ok(found)
}
