//! Scores the lenses against a piece of work. This is a pure function of the two.

use std::cmp::Reverse;

use super::pattern::{KeywordText, glob};
use super::{BASE, Lens, Mode, PerSignal, Registry};

/// The work that lenses are chosen for.
#[derive(Clone, Copy)]
pub struct LensQuery<'a> {
    pub words: &'a KeywordText,
    pub branch: &'a str,
    pub files: &'a [String],
    pub labels: &'a [String],
}

pub struct Selection<'a> {
    /// The best first, each with how many of its patterns matched.
    pub(super) selected: Vec<(&'a Lens, PerSignal<u64>)>,
    /// The selected lenses with their ancestors. A missing or inactive one has only its name.
    pub(super) extended: Vec<(&'a str, Option<&'a Lens>)>,
    pub mode: Mode,
}

impl Lens {
    fn hits(&self, subject: &LensQuery) -> PerSignal<u64> {
        let LensQuery { words, branch, files, labels } = subject;
        let count = |listed: &[String], matches: &dyn Fn(&str) -> bool| {
            listed.iter().filter(|pattern| matches(pattern)).count() as u64
        };
        let signals = &self.signals;
        PerSignal::new([
            count(&signals.paths, &|pattern| files.iter().any(|file| glob(pattern, file))),
            count(&signals.prompt_keywords, &|keyword| words.has(keyword)),
            count(&signals.branch_patterns, &|pattern| !branch.is_empty() && glob(pattern, branch)),
            count(&signals.linear_labels, &|one| {
                labels.iter().any(|l| l.eq_ignore_ascii_case(one))
            }),
        ])
    }

    fn score(&self, hits: &PerSignal<u64>) -> u64 {
        let weighted = hits.each().into_iter().zip(self.weights.each());
        weighted.fold(0, |sum, (hits, weight)| sum.saturating_add(hits.saturating_mul(*weight)))
    }
}

impl Registry {
    pub fn select(&self, subject: &LensQuery) -> Selection<'_> {
        let scored = self.lenses().filter(|lens| lens.is_active() && lens.name != BASE);
        let mut selected: Vec<_> = scored.map(|lens| (lens, lens.hits(subject))).collect();
        selected.retain(|(lens, hits)| lens.score(hits) >= lens.threshold);
        selected.sort_by_key(|(lens, hits)| Reverse(lens.score(hits)));

        let mut extended: Vec<(&str, Option<&Lens>)> = Vec::new();
        let base = self.active(BASE);
        for start in selected.iter().map(|&(lens, _)| lens).chain(base) {
            let mut next = Some((start.name.as_str(), Some(start)));
            while let Some((name, lens)) = next
                && extended.iter().all(|(listed, _)| *listed != name)
            {
                extended.push((name, lens));
                let parent = lens.and_then(|lens| lens.extends.as_deref());
                next = parent.map(|parent| (parent, self.active(parent)));
            }
        }
        let mode = match selected[..] {
            [] => base.map_or(Mode::Augment, |base| base.mode),
            [(only, _)] => only.mode,
            _ => Mode::Decompose,
        };
        Selection { selected, extended, mode }
    }
}

impl Selection<'_> {
    pub fn selected(&self) -> Vec<String> {
        self.selected.iter().map(|(lens, _)| lens.name.clone()).collect()
    }

    pub fn extended(&self) -> Vec<String> {
        self.extended.iter().map(|&(name, _)| name.to_owned()).collect()
    }

    /// The lenses that have a part in the context.
    pub fn applied(&self) -> Vec<String> {
        self.extended.iter().filter_map(|(_, lens)| Some(lens.as_ref()?.name.clone())).collect()
    }

    /// Why the mode is not simply a lens's own.
    pub fn reason(&self) -> Option<String> {
        let count = self.selected.len();
        (count > 1).then(|| format!("{count} lenses apply: {}", self.selected().join(", ")))
    }

    pub fn hits(&self) -> PerSignal<u64> {
        let sum = |kind: usize| self.selected.iter().map(|(_, hits)| hits.each()[kind]).sum();
        PerSignal::new([0, 1, 2, 3].map(sum))
    }
}
