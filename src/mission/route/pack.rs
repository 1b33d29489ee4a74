//! The packs: teams of roles, each with the words that call for it.
//!
//! A project's `.roll/packs/<key>.yaml` is a new pack, or takes the place of the built-in one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::cue::{Cue, Lexicon};
use super::words;
use crate::config::yaml::{Document, Node};
use crate::error::refuse;
use crate::lang::{Message, msg};
use crate::mission::definition::catalog::list_yaml;
use crate::mission::{Catalog, Mission};
use crate::{builtin, text};

const SCHEMA: &str = "roll-pack/v1";
/// The file that holds what all packs share.
const SHARED: &str = "_shared";

/// How much a cue says, and so how many hits it counts for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CueStrength {
    /// It calls for the team, and says too little for the whole mission.
    PackOnly,
    Decisive,
    Likely,
    Plain,
    Weak,
    /// It counts only when no cue of any pack settles the task.
    Fallback,
}

impl CueStrength {
    const KEYS: [(&str, Self); 6] = [
        ("pack_only", Self::PackOnly),
        ("decisive", Self::Decisive),
        ("likely", Self::Likely),
        ("plain", Self::Plain),
        ("weak", Self::Weak),
        ("fallback", Self::Fallback),
    ];

    /// Whether one such cue is enough.
    pub fn settles(self) -> bool {
        matches!(self, Self::PackOnly | Self::Decisive | Self::Likely)
    }

    pub fn hits(self) -> f64 {
        match self {
            Self::PackOnly | Self::Decisive => 2.0,
            Self::Likely | Self::Fallback => 1.5,
            Self::Plain => 1.0,
            Self::Weak => 0.5,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cues {
    /// Strongest first.
    pub all: Vec<(CueStrength, Cue)>,
    /// No cue that touches one of these counts.
    pub unless: Vec<Cue>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Pack {
    pub key: String,
    pub description: String,
    pub roles: Vec<String>,
    pub optional: Vec<String>,
    /// The mission that its cues lead to.
    pub mission: Option<String>,
    /// For a pack with no mission, the one that comes closest.
    pub nearest_mission: Option<String>,
    pub weight: f64,
    /// Its turn in a composite task. A pack without one covers a whole task and is never split.
    pub stage: Option<u32>,
    /// The packs whose hits are halved when one of its decisive cues is there.
    pub outranks: Vec<String>,
    #[serde(skip)]
    pub cues: Cues,
}

impl Pack {
    /// Its mission or, with none, its roles one after another.
    pub fn load_mission(&self, catalog: &Catalog) -> Result<Mission> {
        match &self.mission {
            Some(mission) => catalog.load(mission),
            None => Mission::chain(&self.key, Some(&self.key), &self.roles, &catalog.roles),
        }
    }
}

#[derive(Debug, Default)]
pub struct Packs {
    all: Vec<Pack>,
    pub(super) lexicon: Lexicon,
    /// Work that no pack is for, such as a rebase.
    pub(super) chores: Cues,
    /// The roles that each type of packet leans toward.
    pub(super) bias: BTreeMap<String, Vec<String>>,
    pub warnings: Vec<Message>,
}

impl Packs {
    /// `root` is the project, if there is one.
    pub fn load(root: Option<&Path>) -> Result<Self> {
        let mut documents = Vec::new();
        for (key, text) in builtin::packs() {
            let path = PathBuf::from(format!("skills/packs/{key}.yaml"));
            documents.push((key.to_owned(), Document::parse(&path, text)?));
        }
        documents.extend(root.map(load_own).transpose()?.into_iter().flatten());
        documents.sort_by_key(|(key, _)| key != SHARED);
        let mut packs = Self::default();
        for (key, document) in &documents {
            let top = document.root();
            top.entries()?;
            top.read("schema", |schema| schema.one_of(&[(SCHEMA, ())]))?;
            if key == SHARED { packs.add_shared(&top)? } else { packs.add(key, &top)? }
        }
        for (_, document) in documents {
            for name in document.root().get("outranks").iter().flat_map(Node::items) {
                if packs.find(&name.text()?).is_none() {
                    return Err(name.wrong("names no pack", "`roll mission packs list` has them"));
                }
            }
            packs.warnings.extend(document.take_warnings());
        }
        packs.all.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(packs)
    }

    pub fn all(&self) -> &[Pack] {
        &self.all
    }

    pub fn find(&self, key: &str) -> Option<&Pack> {
        self.all.iter().find(|pack| pack.key.eq_ignore_ascii_case(key.trim()))
    }

    pub fn get(&self, key: &str) -> Result<&Pack> {
        self.find(key).ok_or_else(|| {
            let keys = self.all.iter().map(|pack| pack.key.as_str());
            let (key, nearest) =
                (text::one_line(key), text::nearest(key, keys).unwrap_or_default());
            let hint = msg!("the nearest is `{nearest}`; `roll mission packs list` lists them");
            refuse(msg!("there is no pack `{key}`"), hint)
        })
    }

    fn add_shared(&mut self, top: &Node) -> Result<()> {
        top.expect_keys(&["schema", "spellings", "words", "bias", "chores"])?;
        for entry in top.entries_of("spellings")? {
            let meant = words::split(&entry.text()?, &words::Spellings::new());
            let meant = meant.into_iter().map(|word| word.text).collect();
            self.lexicon.spellings.insert(entry.key().to_lowercase(), meant);
        }
        add_words(&mut self.lexicon, top)?;
        for entry in top.entries_of("bias")? {
            self.bias.insert(entry.key().to_owned(), entry.texts()?);
        }
        self.chores.add(&self.lexicon, top.get("chores"))
    }

    fn add(&mut self, key: &str, top: &Node) -> Result<()> {
        top.expect_keys(&[
            "schema",
            "extend",
            "description",
            "roles",
            "optional",
            "mission",
            "nearest_mission",
            "weight",
            "stage",
            "outranks",
            "words",
            "cues",
        ])?;
        let old = self.all.iter().position(|pack| pack.key == key).map(|at| self.all.remove(at));
        let old = match (top.read("extend", Node::flag)?, old) {
            (Some(true), Some(old)) => old,
            (Some(true), None) => {
                let hint = "name the file after a built-in pack, or remove `extend`";
                return Err(top.wrong("extends no pack", hint));
            }
            _ => Pack { key: key.to_owned(), weight: 1.0, ..Pack::default() },
        };
        let mut pack = Pack {
            description: top.read("description", Node::text)?.unwrap_or(old.description),
            roles: top.read("roles", Node::texts)?.unwrap_or(old.roles),
            optional: top.read("optional", Node::texts)?.unwrap_or(old.optional),
            mission: top.read("mission", Node::name)?.or(old.mission),
            nearest_mission: top.read("nearest_mission", Node::name)?.or(old.nearest_mission),
            weight: top.read("weight", Node::number)?.unwrap_or(old.weight),
            stage: top.read("stage", Node::number)?.map(|stage| stage as u32).or(old.stage),
            outranks: top.read("outranks", Node::texts)?.unwrap_or(old.outranks),
            ..old
        };
        if pack.roles.is_empty() {
            let hint = "list them in order, or write `extend: true` to add to a built-in pack";
            return Err(top.wrong("has no `roles`", hint));
        }
        let mut lexicon = self.lexicon.clone();
        add_words(&mut lexicon, top)?;
        pack.cues.add(&lexicon, top.get("cues"))?;
        self.all.push(pack);
        Ok(())
    }
}

impl Cues {
    /// A bare list is a list of decisive cues.
    fn add(&mut self, lexicon: &Lexicon, node: Option<Node>) -> Result<()> {
        let Some(node) = node else { return Ok(()) };
        let mut lists = vec![(CueStrength::Decisive, Some(node.clone()))];
        if node.is_map() {
            let keys = CueStrength::KEYS.iter().map(|&(key, _)| key).chain(["unless"]);
            node.expect_keys(&keys.collect::<Vec<_>>())?;
            lists = CueStrength::KEYS.map(|(key, strength)| (strength, node.get(key))).into();
            self.unless.extend(parse_all(lexicon, node.get("unless"))?);
        }
        for (strength, list) in lists {
            self.all.extend(parse_all(lexicon, list)?.into_iter().map(|cue| (strength, cue)));
        }
        self.all.sort_by_key(|&(strength, _)| strength as u8);
        Ok(())
    }
}

fn add_words(lexicon: &mut Lexicon, top: &Node) -> Result<()> {
    for list in top.entries_of("words")? {
        lexicon.extend(list.key(), parse_all(lexicon, Some(list.clone()))?);
    }
    Ok(())
}

fn parse_all(lexicon: &Lexicon, list: Option<Node>) -> Result<Vec<Cue>> {
    let parse = |item: Node| {
        let hint = "write words, with choices in brackets, as in `(fix | repair) .. printer`";
        lexicon.parse(&item.text()?).map_err(|problem| item.wrong(problem, hint))
    };
    list.iter().flat_map(Node::items).map(parse).collect()
}

fn load_own(root: &Path) -> Result<Vec<(String, Document)>> {
    let mut own = Vec::new();
    for (name, path) in list_yaml(&root.join(".roll/packs"))? {
        own.extend(Document::load(&path)?.map(|document| (text::one_line(&name), document)));
    }
    Ok(own)
}
