//! Knows a task again when its file is imported a second time.
//!
//! A card's `task-key:` tag is a stored format. For a tracker's task it is a hash of the task's id.
//! Other files reuse `1` and `US-001` for every new plan, renumber tasks and get moved, so there it
//! is three hashes: of the list, of the title and of the id.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::List;
use crate::backlog::Backlog;
use crate::ids::CardId;
use crate::lang::msg;
use crate::text;

/// Where a file is, in words that stay the same when the project is moved.
pub fn place(root: &Path, file: &Path) -> Result<String> {
    let real = |path: &Path| {
        fs::canonicalize(path).with_context(|| msg!("cannot resolve {}", path.display()))
    };
    let file = real(file)?;
    Ok(file.strip_prefix(real(root)?).unwrap_or(&file).to_string_lossy().into_owned())
}

fn hash(parts: &[&str], bytes: usize) -> String {
    text::sha256(parts.join("\n").as_bytes())[..2 * bytes].to_owned()
}

pub struct EarlierImports<'a> {
    list: &'a List,
    by_tag: HashMap<&'a str, &'a CardId>,
    /// By task.
    tags: Vec<String>,
    cards: Vec<Option<&'a CardId>>,
}

/// A card that came from a list.
struct Earlier<'a> {
    title: &'a str,
    key: &'a str,
    id: &'a CardId,
}

impl<'a> EarlierImports<'a> {
    pub fn new(list: &'a List, place: &str, backlog: &'a Backlog) -> Self {
        let tagged =
            || backlog.rows().iter().filter_map(|row| Some((row.imported.as_deref()?, &row.id)));
        let mut lists: BTreeMap<&str, Vec<Earlier>> = BTreeMap::new();
        for (tag, id) in tagged() {
            if let [list, title, key] = tag.split('-').collect::<Vec<_>>()[..] {
                lists.entry(list).or_default().push(Earlier { title, key, id });
            }
        }
        let mut repeats: HashMap<String, usize> = HashMap::new();
        let titles = list.tasks.iter().map(|task| {
            let title = task.title.to_lowercase();
            let repeat = repeats.entry(title.clone()).and_modify(|count| *count += 1).or_default();
            hash(&[&title, &repeat.to_string()], 5)
        });
        let titles: Vec<_> = titles.collect();
        let present: HashSet<_> = titles.iter().map(String::as_str).collect();

        // A list of which most is here again is this one, moved or renamed.
        let shared = |earlier: &[Earlier]| {
            earlier.iter().filter(|card| present.contains(card.title)).count()
        };
        let is_same = |earlier: &[Earlier]| {
            shared(earlier) * 2 > earlier.len() && (earlier.len() > 1 || titles.len() == 1)
        };
        let own = hash(&[place, &list.name], 3);
        let moved = lists
            .iter()
            .filter(|(_, earlier)| is_same(earlier))
            .max_by_key(|(_, earlier)| shared(earlier));
        let name = moved.filter(|_| !lists.contains_key(&*own)).map_or(&*own, |(name, _)| name);
        let earlier = lists.get(name).map_or(&[][..], Vec::as_slice);

        let by_title: HashMap<_, _> = earlier.iter().map(|card| (card.title, card.id)).collect();
        let mut reworded = HashMap::new();
        if shared(earlier) * 2 >= earlier.len() {
            let gone = earlier.iter().filter(|card| !present.contains(card.title));
            reworded.extend(gone.map(|card| (card.key, card.id)));
        }
        let mut known =
            Self { list, by_tag: tagged().collect(), tags: Vec::new(), cards: Vec::new() };
        for (task, title) in list.tasks.iter().zip(&titles) {
            let key = hash(&[&task.key], 2);
            let (tag, card) = if list.has_lasting_ids && !task.key.is_empty() {
                (known.lasting_tag(&task.key), known.earlier(&task.key))
            } else {
                let by_key = || reworded.remove(&*key).filter(|_| !task.key.is_empty());
                (format!("{name}-{title}-{key}"), by_title.get(&**title).copied().or_else(by_key))
            };
            let same_row = task
                .id
                .as_ref()
                .and_then(|id| backlog.row(id))
                .filter(|row| row.title == task.title);
            known.cards.push(card.or(same_row.map(|row| &row.id)));
            known.tags.push(tag);
        }
        known
    }

    fn lasting_tag(&self, key: &str) -> String {
        hash(&[self.list.format, key], 6)
    }

    pub fn tag(&self, task: usize) -> &str {
        &self.tags[task]
    }

    /// The card that a task is already.
    pub fn card(&self, task: usize) -> Option<&'a CardId> {
        self.cards[task]
    }

    /// The card that an earlier export of the same tracker made for `key`.
    pub fn earlier(&self, key: &str) -> Option<&'a CardId> {
        self.by_tag.get(&*self.lasting_tag(key)).copied()
    }
}
