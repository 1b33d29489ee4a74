//! How well a task fits each pack.

use std::ops::Range;

use serde::Serialize;

use super::pack::{CueStrength, Cues, Pack, Packs};
use super::words::Word;
use crate::text;

/// The hits from which a task is taken to be a pack's.
pub const ENOUGH: f64 = 1.5;
/// Plain and weak cues add up, but a long task must not win by its length.
const MOST_ALIKE: usize = 3;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Hit {
    /// As the task has them.
    pub words: String,
    pub strength: CueStrength,
    #[serde(skip)]
    span: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Fit<'a> {
    pub pack: &'a Pack,
    pub hits: Vec<Hit>,
    pub outranked_by: Option<&'a str>,
}

impl Fit<'_> {
    pub fn for_pack(&self) -> f64 {
        self.share() * total(&self.hits)
    }

    pub fn for_mission(&self) -> f64 {
        let hits = self.hits.iter().filter(|hit| hit.strength != CueStrength::PackOnly);
        self.share() * total(hits) * self.pack.weight
    }

    pub fn rank(&self) -> f64 {
        self.for_pack() * self.pack.weight
    }

    fn share(&self) -> f64 {
        if self.outranked_by.is_some() { 0.5 } else { 1.0 }
    }
}

/// Whether none of the hits is enough by itself.
pub fn is_guess(hits: &[Hit]) -> bool {
    !hits.iter().any(|hit| hit.strength.settles())
}

fn total<'a>(hits: impl IntoIterator<Item = &'a Hit>) -> f64 {
    hits.into_iter().fold(0.0, |sum, hit| sum + hit.strength.hits())
}

impl Packs {
    /// The packs that have a hit, best first. None, when the task is a chore.
    pub fn fits(&self, task: &str) -> Vec<Fit<'_>> {
        let words = self.lexicon.read(task);
        let fit = |pack| Fit { pack, hits: pack.cues.hits(task, &words), outranked_by: None };
        let mut fits: Vec<_> = self.all().iter().map(fit).collect();
        let is_firm = |hit: &Hit| hit.strength != CueStrength::Fallback;
        let firm = |fit: &Fit| total(fit.hits.iter().filter(|hit| is_firm(hit)));
        let best = fits.iter().map(firm).fold(0.0, f64::max);
        if total(&self.chores.hits(task, &words)) > best {
            return Vec::new();
        }
        if fits.iter().flat_map(|fit| &fit.hits).any(|hit| hit.strength.settles()) {
            fits.iter_mut().for_each(|fit| fit.hits.retain(is_firm));
        }
        let decides = |fit: &&Fit| fit.hits.iter().any(|hit| hit.strength == CueStrength::Decisive);
        let decided: Vec<&Pack> = fits.iter().filter(decides).map(|fit| fit.pack).collect();
        for fit in &mut fits {
            let above = decided.iter().copied().find(|pack| pack.outranks.contains(&fit.pack.key));
            fit.outranked_by = above.map(|pack| pack.key.as_str());
        }
        fits.retain(|fit| !fit.hits.is_empty());
        // Between equals, what the task says first is what it asks for.
        let first = |fit: &Fit| fit.hits.iter().map(|hit| hit.span.start).min();
        fits.sort_by(|a, b| b.rank().total_cmp(&a.rank()).then(first(a).cmp(&first(b))));
        fits
    }
}

impl Cues {
    /// The same words count once, and not at all inside those of a stronger or a longer cue.
    pub(super) fn hits(&self, task: &str, words: &[Word]) -> Vec<Hit> {
        let barred: Vec<_> = self.unless.iter().flat_map(|cue| cue.find(words)).collect();
        let is_free = |span: &Range<usize>| {
            barred.iter().all(|bar| bar.end <= span.start || span.end <= bar.start)
        };
        let mut found = Vec::new();
        for (strength, cue) in &self.all {
            let most = if strength.settles() { 1 } else { MOST_ALIKE };
            found.extend(cue.find(words).filter(is_free).take(most).map(|span| (*strength, span)));
        }
        found.sort_by_key(|(strength, span)| (*strength as u8, std::cmp::Reverse(span.len())));
        let mut hits: Vec<Hit> = Vec::new();
        for (strength, span) in found {
            let typed = &task[words[span.start].place.start..words[span.end - 1].place.end];
            let typed = text::clip(&text::one_line(typed), 60);
            let covers = |hit: &Hit| {
                (hit.span.start <= span.start && span.end <= hit.span.end)
                    || hit.words.eq_ignore_ascii_case(&typed)
            };
            let alike = hits.iter().filter(|hit| hit.strength == strength).count();
            let counts = match strength {
                CueStrength::Fallback => alike == 0,
                CueStrength::Plain | CueStrength::Weak if alike >= MOST_ALIKE => false,
                _ => !hits.iter().any(covers),
            };
            if counts {
                hits.push(Hit { words: typed, strength, span });
            }
        }
        hits
    }
}
