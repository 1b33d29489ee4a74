//! Finds the parts of a task that asks for several kinds of work.
//!
//! A part is a clause with a request of its own. "Fix the XSS" has words of two packs and is one.

use serde::Serialize;

use super::pack::{Pack, Packs};
use super::score::{ENOUGH, is_guess};
use crate::mission::Confidence;

const MOST_CLAUSES: usize = 24;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Composite {
    pub confidence: Confidence,
    /// In the order in which they run.
    pub parts: Vec<RoutedPart>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RoutedPart {
    pub task: String,
    pub pack: String,
    pub mission: Option<String>,
    /// The part whose artifacts it receives. It is always an earlier one, so there is no cycle.
    pub after: Option<usize>,
}

pub fn decompose(packs: &Packs, task: &str) -> Option<Composite> {
    packs.fits(task).first()?.pack.stage?;
    let (clauses, is_connected) = clauses(packs, task);
    let mut parts: Vec<(&Pack, String)> = Vec::new();
    let (mut current, mut loose): (Option<usize>, Vec<&str>) = (None, Vec::new());
    for clause in clauses {
        loose.push(clause);
        let best = packs.fits(clause).into_iter().next();
        let best = best.filter(|fit| fit.for_pack() >= ENOUGH && !is_guess(&fit.hits));
        if let Some(pack) = best.map(|fit| fit.pack).filter(|pack| pack.stage.is_some()) {
            current = parts.iter().position(|(known, _)| known.key == pack.key).or_else(|| {
                parts.push((pack, String::new()));
                Some(parts.len() - 1)
            });
        }
        // A clause that calls for no pack stays with its neighbour, so that no word is lost.
        if let Some((_, text)) = current.map(|at| &mut parts[at]) {
            for clause in loose.drain(..) {
                *text =
                    if text.is_empty() { clause.to_owned() } else { format!("{text}; {clause}") };
            }
        }
    }
    parts.sort_by_key(|(pack, _)| pack.stage);
    let confidence = match parts.len() {
        0 | 1 => return None,
        2 if !is_connected => Confidence::Medium,
        _ => Confidence::High,
    };
    let part = |(at, (pack, task)): (usize, (&Pack, String))| RoutedPart {
        task,
        pack: pack.key.clone(),
        mission: pack.mission.clone(),
        after: at.checked_sub(1),
    };
    Some(Composite { confidence, parts: parts.into_iter().enumerate().map(part).collect() })
}

/// Cuts at a connector, and before an order that follows "and" or a stop. Says whether there was
/// a connector.
fn clauses<'a>(packs: &Packs, task: &'a str) -> (Vec<&'a str>, bool) {
    let words = packs.lexicon.read(task);
    let reach = |list: &str, at: usize| {
        packs.lexicon.list(list).iter().flat_map(|cue| cue.ends(&words, at)).max()
    };
    let is_order = |at: usize| reach("order", reach("lead_in", at).unwrap_or(at).max(at)).is_some();
    let (mut clauses, mut is_connected) = (Vec::new(), false);
    let (mut from, mut at) = (0, 1);
    while at < words.len() && clauses.len() < MOST_CLAUSES {
        let connected = reach("connector", at);
        let next = connected.or(reach("joiner", at).filter(|&next| is_order(next))).or((words[at]
            .opens_clause
            && !words[at].opens_task
            && is_order(at))
        .then_some(at));
        if let Some((next, word)) = next.and_then(|next| Some((next, words.get(next)?))) {
            clauses.push(&task[from..words[at].place.start.max(from)]);
            is_connected |= connected.is_some();
            (from, at) = (word.place.start, next);
        }
        at += 1;
    }
    clauses.push(&task[from..]);
    let tidy =
        |clause: &'a str| clause.trim_matches(|c: char| c.is_whitespace() || ",;，；".contains(c));
    (clauses.into_iter().map(tidy).filter(|clause| !clause.is_empty()).collect(), is_connected)
}
