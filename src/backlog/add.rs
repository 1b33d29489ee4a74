//! Adds cards: all of them or none, each with an ID that nothing has had before.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};

use super::brief::{DEFAULT_EPIC, FEATURES, SPEC_LIMIT, card_folder, epic_name, names_in};
use super::draft::NewCard;
use super::edit::{Lock, TRIES, restless, splice};
use super::markdown::{card_id, letters, line_ending};
use super::table::{self, Columns, Parsed, Table};
use super::{Backlog, graph, load_file, quote};
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::ids::{CardId, CardKind};
use crate::lang::msg;
use crate::text::one_line;

pub const EMPTY_BACKLOG: &str = "# Project Backlog\n";

/// Writes each card's spec and row, and the backlog itself if there is none. Returns the IDs in the
/// order of `cards`. `used` are the IDs that the base's history names.
pub fn add(root: &Path, cards: &[NewCard], used: &HashSet<CardId>) -> Result<Vec<CardId>> {
    Ok(add_chosen(root, used, false, |_, _| Ok((cards.to_vec(), ())))?.0)
}

/// [`add`], but a card whose `imported` key a row has is that row. Returns an ID for every card.
pub fn add_once(root: &Path, cards: &[NewCard], used: &HashSet<CardId>) -> Result<Vec<CardId>> {
    let (added, known) = add_chosen(root, used, false, |backlog, _| {
        let id_of =
            |card: &NewCard| Some(backlog.row_with_key(card.imported.as_ref()?)?.id.clone());
        let new = cards.iter().filter(|card| id_of(card).is_none()).cloned();
        Ok((new.collect(), cards.iter().map(id_of).collect::<Vec<_>>()))
    })?;
    let mut added = added.into_iter();
    Ok(known.into_iter().filter_map(|id| id.or_else(|| added.next())).collect())
}

/// Where [`add`] has put a card's spec, without reading the backlog again.
pub fn find_added_spec(root: &Path, id: &CardId) -> Result<Option<std::path::PathBuf>> {
    let epics = names_in(&root.join(FEATURES))?;
    let mut specs = epics.iter().map(|epic| super::card_folder(root, epic, id).join("spec.md"));
    Ok(specs.find(|spec| spec.exists()))
}

/// Checks `cards` as [`add`] does and returns the IDs that they would get now. Writes nothing.
pub fn preview(root: &Path, cards: &[NewCard], used: &HashSet<CardId>) -> Result<Vec<CardId>> {
    Ok(add_chosen(root, used, true, |_, _| Ok((cards.to_vec(), ())))?.0)
}

/// Adds the cards that `choose` picks, with the backlog locked from its look to the write. It is
/// given the IDs that are taken, and is asked again if the owner saves the file meanwhile.
pub(super) fn add_chosen<T>(
    root: &Path,
    used: &HashSet<CardId>,
    dry_run: bool,
    mut choose: impl FnMut(&Backlog, &HashSet<CardId>) -> Result<(Vec<NewCard>, T)>,
) -> Result<(Vec<CardId>, T)> {
    let mut lock = None;
    if !dry_run {
        files::create_folder(&root.join(".roll"))?;
        lock = Some(Lock::take(root)?);
    }
    for _ in 0..TRIES {
        let old = load_file(root)?;
        let text = old.as_ref().map_or("", |old| &old.text);
        let text = if text.trim().is_empty() { EMPTY_BACKLOG } else { text };
        let parsed = table::parse(text);
        // The hidden rows may have any ID, and a new row would be hidden with them.
        if let Some(problem) = &parsed.unclosed {
            return Err(problem.refusal());
        }
        let epics = names_in(&root.join(FEATURES))?;
        let taken = taken_ids(root, &parsed.backlog, &epics, used)?;
        let (cards, chosen) = choose(&parsed.backlog, &taken)?;
        let planned = plan(&cards, &parsed.backlog, &epics, taken)?;
        let is_done = match &lock {
            Some(lock) if !planned.is_empty() => {
                let text = with_rows(text, &parsed, &planned);
                write(root, &planned, || lock.save(old.as_ref(), &text))?
            }
            _ => true,
        };
        if is_done {
            return Ok((planned.into_iter().map(|card| card.id).collect(), chosen));
        }
    }
    Err(restless())
}

fn taken_ids(
    root: &Path,
    backlog: &Backlog,
    epics: &[String],
    used: &HashSet<CardId>,
) -> Result<HashSet<CardId>> {
    let mut taken = used.clone();
    taken.extend(backlog.rows().iter().map(|row| row.id.clone()));
    taken.extend(backlog.problems().iter().filter_map(|problem| problem.card.clone()));
    for epic in epics {
        let names = names_in(&root.join(FEATURES).join(epic))?;
        taken.extend(names.iter().filter_map(|name| card_id(name.trim_end_matches(".md"))));
    }
    Ok(taken)
}

struct Planned<'a> {
    card: &'a NewCard,
    id: CardId,
    epic: String,
    depends_on: Vec<CardId>,
    spec: String,
}

fn plan<'a>(
    cards: &'a [NewCard],
    backlog: &Backlog,
    epics: &[String],
    taken: HashSet<CardId>,
) -> Result<Vec<Planned<'a>>> {
    let ids = allocate(cards, taken)?;
    let dependencies = resolve(cards, &ids, backlog)?;
    let today = jiff::ZonedDateTime::now().date();
    let mut planned = Vec::new();
    for ((card, id), depends_on) in cards.iter().zip(ids).zip(dependencies) {
        if one_line(&card.title).is_empty() {
            bail!(refuse("a card has no title", "say in a sentence what is to be done"));
        }
        if card.criteria.iter().any(|criterion| one_line(&criterion.text).is_empty()) {
            let message = msg!("a criterion of {} is empty", quote(&card.title));
            bail!(refuse(message, "say what must be true when the card is done"));
        }
        let slug = epic_name(card.epic.as_deref().unwrap_or(DEFAULT_EPIC));
        let is_linkable =
            |name: &&String| !name.contains(|c: char| "|#%<>\\\"".contains(c) || c.is_control());
        let folder = epics
            .iter()
            .filter(is_linkable)
            .find(|name| slug != DEFAULT_EPIC && epic_name(name) == slug);
        let epic = folder.cloned().unwrap_or(slug);
        let spec = card.spec(&id, &epic, today);
        if spec.len() as u64 > SPEC_LIMIT {
            let message = msg!(
                "the spec of {} would pass the limit of {} MiB",
                quote(&card.title),
                SPEC_LIMIT / MIB
            );
            bail!(refuse(message, "shorten its text"));
        }
        planned.push(Planned { card, id, epic, depends_on, spec });
    }
    Ok(planned)
}

/// A new number is one more than the highest, so that a gap is never filled.
fn allocate(cards: &[NewCard], mut taken: HashSet<CardId>) -> Result<Vec<CardId>> {
    for id in cards.iter().filter_map(|card| card.id.as_ref()) {
        if !taken.insert(id.clone()) {
            let message = msg!("{id} is taken, by a row, a card's folder or a commit");
            bail!(refuse(message, "choose another ID, or let `roll idea` choose"));
        }
    }
    let mut highest: HashMap<CardKind, u128> = HashMap::new();
    for id in &taken {
        let rest = &id.as_str()[id.kind().prefix().len() + 1..];
        if let Ok(number) = rest.trim_end_matches(|c: char| c.is_ascii_lowercase()).parse::<u64>() {
            let highest = highest.entry(id.kind()).or_default();
            *highest = (*highest).max(number.into());
        }
    }
    let mut next = |kind: CardKind| loop {
        let number = highest.entry(kind).or_default();
        *number += 1;
        let id = format!("{}-{number:03}", kind.prefix()).parse()?;
        if !taken.contains(&id) {
            return Ok(id);
        }
    };
    cards.iter().map(|card| card.id.clone().map_or_else(|| next(card.kind), Ok)).collect()
}

/// Turns keys into IDs, and refuses dependencies that could never be met.
fn resolve(cards: &[NewCard], ids: &[CardId], backlog: &Backlog) -> Result<Vec<Vec<CardId>>> {
    let mut by_key = HashMap::new();
    for (at, card) in cards.iter().enumerate().filter(|(_, card)| !card.key.is_empty()) {
        if by_key.insert(card.key.as_str(), at).is_some() {
            bail!(refuse(msg!("two cards have the key {}", quote(&card.key)), "give each its own"));
        }
    }
    let by_id: HashMap<_, _> =
        cards.iter().enumerate().filter_map(|(at, card)| Some((card.id.as_ref()?, at))).collect();
    let mut edges = vec![Vec::new(); cards.len()];
    let mut resolved = vec![Vec::new(); cards.len()];
    for (at, card) in cards.iter().enumerate() {
        for name in &card.depends_on {
            let id = card_id(name);
            match by_key.get(name.as_str()).or_else(|| by_id.get(id.as_ref()?)) {
                Some(&other) => {
                    edges[at].push(other);
                    resolved[at].push(ids[other].clone());
                }
                None => resolved[at].push(id.filter(|id| backlog.row(id).is_some()).ok_or_else(
                    || {
                        let message = msg!(
                            "{} depends on {}, which is not a card",
                            quote(&card.title),
                            quote(name)
                        );
                        refuse(message, backlog.hint_near(name))
                    },
                )?),
            }
        }
        let mut seen = HashSet::new();
        resolved[at].retain(|id| seen.insert(id.clone()));
    }
    let circles = graph::circles(&edges);
    if let Some(first) = circles.iter().find(|circle| circle.is_some()) {
        let members = cards.iter().zip(&circles).filter(|(_, circle)| *circle == first);
        let titles: Vec<_> = members.take(10).map(|(card, _)| quote(&card.title)).collect();
        let message = msg!("the dependencies of {} are circular", titles.join(", "));
        bail!(refuse(message, "remove one of them"));
    }
    Ok(resolved)
}

/// Specs go first, so that a loop never sees a row without its criteria. They are taken back if the
/// rows are not saved.
fn write(root: &Path, planned: &[Planned], save: impl FnOnce() -> Result<bool>) -> Result<bool> {
    let folder = |card: &Planned| card_folder(root, &card.epic, &card.id);
    let (mut written, is_bulk) = (0, planned.len() > 50);
    let replace = if is_bulk { files::replace_derived } else { files::replace };
    let specs = planned.iter().try_for_each(|card| {
        written += 1;
        replace(&folder(card).join("spec.md"), card.spec.as_bytes())
    });
    let specs = specs.and_then(|()| if is_bulk { files::sync_disk(root) } else { Ok(()) });
    let saved = specs.and_then(|()| save());
    if matches!(saved, Ok(true)) {
        return saved;
    }
    let removed = planned[..written].iter().try_for_each(|card| files::remove(&folder(card)));
    saved.and(removed).map(|()| false)
}

/// Puts each row at the end of its table, and starts the tables that are missing.
fn with_rows(text: &str, parsed: &Parsed, planned: &[Planned]) -> String {
    let newline = line_ending(text);
    let mut homes = HashMap::new();
    let mut edits = Vec::new();
    let mut new_tables: BTreeMap<usize, String> = BTreeMap::new();
    for (at, Planned { card, id, epic, depends_on, .. }) in planned.iter().enumerate() {
        let heading = match id.kind() {
            _ if card.epic.is_some() => format!("Epic: {epic}"),
            CardKind::Fix => "Bug Fixes".to_owned(),
            CardKind::Idea => "Ideas".to_owned(),
            CardKind::Story => "Stories".to_owned(),
            CardKind::Refactor => "Refactors".to_owned(),
        };
        let (first, table) = *homes.entry(heading.clone()).or_insert_with(|| {
            let is_home = |table: &&Table| match &card.epic {
                Some(_) => {
                    table.section.as_deref().is_some_and(|name| epic_name(name) == epic_name(epic))
                }
                None => letters(&table.heading) == letters(&heading),
            };
            (at, parsed.tables.iter().rfind(is_home))
        });
        let columns = table.map_or(Columns::usual(3), |table| table.columns);
        let row = card.row(id, &format!("{FEATURES}/{epic}/{id}/spec.md"), depends_on, columns);
        match table {
            Some(table) => edits.push((table.end..table.end, format!("{newline}{row}"))),
            None => {
                let header = || {
                    format!(
                        "\n## {heading}\n\n| ID | Description | Status |\n|----|-------------|--------|\n"
                    )
                };
                new_tables.entry(first).or_insert_with(header).extend([&row, "\n"]);
            }
        }
    }
    let mut text = splice(text, edits);
    if !new_tables.is_empty() && !text.ends_with(['\n', '\r']) {
        text += newline;
    }
    text.extend(new_tables.values().map(|table| table.replace('\n', newline)));
    text
}
