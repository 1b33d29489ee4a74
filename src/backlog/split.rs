//! Puts smaller cards in the place of one, and loses nothing that the owner asked of it.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::add::add_chosen;
use super::brief::DEFAULT_EPIC;
use super::markdown::{card_id, letters};
use super::{Backlog, Check, NewCard, NewCriterion, Row, load_brief, quote};
use crate::error::refuse;
use crate::ids::CardId;
use crate::lang::msg;
use crate::model::{Brief, Display};

#[derive(Clone, Copy, Debug, Default)]
pub struct SplitOptions {
    pub dry_run: bool,
    /// Name the parts of `US-7` `US-7a`, `US-7b` and so on. Two clones that each split a card would
    /// otherwise take the same next numbers.
    pub lettered: bool,
}

/// Adds `parts` as the parts of `whole`, with its kind, epic, dependencies, write scope and need
/// for approval. Their own checks are only suggested. If `whole` has parts already, returns those
/// and adds nothing.
///
/// No part may depend on the last one.
pub fn split(
    root: &Path,
    whole: &CardId,
    parts: &[NewCard],
    options: SplitOptions,
    used: &HashSet<CardId>,
) -> Result<Vec<CardId>> {
    let (added, earlier) = add_chosen(root, used, options.dry_run, |backlog, taken| {
        let row = backlog.require(whole)?;
        if let Some(first) = &row.split_from {
            let message = msg!("{whole} is a part of {first}, and a part is not split again");
            bail!(refuse(message, "make the card smaller by hand"));
        }
        let earlier = backlog.rows().iter().filter(|row| row.split_from.as_ref() == Some(whole));
        let earlier: Vec<_> = earlier.map(|row| row.id.clone()).collect();
        if !earlier.is_empty() {
            return Ok((Vec::new(), earlier));
        }
        if parts.is_empty() {
            bail!(refuse(msg!("the plan for {whole} has no cards"), "split the card by hand"));
        }
        let brief = load_brief(root, row)?;
        let parts = parts.iter().map(|part| as_part(part, backlog, row, &brief));
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        hand_down(&brief, &mut parts);
        if options.lettered {
            let names = ('a'..='z').flat_map(|letter| format!("{whole}{letter}").parse());
            let free = names.filter(|id| !taken.contains(id));
            parts.iter_mut().zip(free).for_each(|(part, id)| part.id = Some(id));
        }
        Ok((parts, Vec::new()))
    })?;
    Ok([added, earlier].concat())
}

fn as_part(part: &NewCard, backlog: &Backlog, row: &Row, brief: &Brief) -> Result<NewCard> {
    let (whole, mut part) = (&row.id, part.clone());
    (part.id, part.kind, part.split_from) = (None, whole.kind(), Some(whole.clone()));
    part.epic = Some(brief.epic.clone()).filter(|epic| epic != DEFAULT_EPIC);
    part.manual_merge |= brief.manual_merge;
    part.agent.clone_from(&brief.agent);
    part.display.exemption.clone_from(&brief.display.exemption);
    if !brief.write_scope.is_empty() {
        part.write_scope.clone_from(&brief.write_scope);
    }
    part.description = format!(
        "{}\n\nThis card is one part of {whole}, and cannot be split again. Build only this part. \
         For context, the whole is: {}\n\n{}",
        part.description, brief.title, brief.spec
    );
    part.depends_on.retain(|name| card_id(name).as_ref() != Some(whole));
    let mut named = part.depends_on.iter().filter_map(|name| card_id(name));
    if let Some(later) = named.find(|id| waits_for(backlog, id, whole)) {
        let message = msg!("{} depends on {later}, which waits for {whole}", quote(&part.title));
        bail!(refuse(message, "remove that dependency"));
    }
    let inherited = row.depends_on.iter().filter(|id| backlog.row(id).is_some());
    part.depends_on.extend(inherited.map(CardId::to_string));
    for check in part.criteria.iter_mut().flat_map(|criterion| &mut criterion.check) {
        check.confirmed = false;
    }
    Ok(part)
}

fn waits_for(backlog: &Backlog, card: &CardId, whole: &CardId) -> bool {
    let (mut seen, mut next) = (HashSet::new(), vec![card]);
    while let Some(id) = next.pop() {
        let row = backlog.row(id).filter(|row| !row.status.is_finished());
        next.extend(row.iter().flat_map(|row| &row.depends_on).filter(|&id| seen.insert(id)));
    }
    seen.contains(whole)
}

/// Gives each of the owner's checks to the last part that repeats its criterion. The rest, and what
/// is to be captured, go to the very last part, which then waits for all the others.
fn hand_down(whole: &Brief, parts: &mut [NewCard]) {
    let mut left = Vec::new();
    for criterion in &whole.criteria {
        let Some(check) = Check::all_of(criterion).find(|check| check.confirmed) else { continue };
        let owners = NewCriterion { text: criterion.text.clone(), check: Some(check) };
        let is_repeat = |theirs: &&mut NewCriterion| {
            letters(&theirs.text) == letters(&owners.text)
                && theirs.check.as_ref().is_none_or(|check| !check.confirmed)
        };
        match parts.iter_mut().flat_map(|part| &mut part.criteria).rfind(is_repeat) {
            Some(repeat) => *repeat = owners,
            None => left.push(owners),
        }
    }
    let shown = Display { exemption: None, ..whole.display.clone() };
    let Some((last, others)) = parts.split_last_mut() else { return };
    if left.is_empty() && shown == Display::default() {
        return;
    }
    last.criteria.append(&mut left);
    last.display = whole.display.clone();
    for (at, other) in others.iter_mut().enumerate() {
        if other.key.is_empty() {
            other.key = format!("part {at} of {}", whole.id);
        }
        last.depends_on.push(other.key.clone());
    }
}
