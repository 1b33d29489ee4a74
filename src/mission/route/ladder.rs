//! The ladder: a mission if one clearly fits, else a pack, else free routing.

use std::collections::BTreeMap;

use serde::Serialize;

use super::pack::{CueStrength, Cues, Packs};
use super::score::{ENOUGH, Fit, Hit, is_guess};

/// The confidence of a guess, which is below that of any route that a cue settles.
const GUESSED_MISSION: f64 = 0.4;
const GUESSED_PACK: f64 = 0.3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Level {
    Mission,
    Pack,
    Free,
}

/// A mission that has cues of its own, apart from its pack's.
pub struct MissionCues {
    pub mission: String,
    pub pack: Option<String>,
    pub cues: Vec<String>,
}

/// One way to take a task.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Choice {
    pub level: Level,
    /// The best fit, also at the level of a pack.
    pub mission: Option<String>,
    pub pack: Option<String>,
    pub confidence: f64,
    /// No cue settles it, and it rests on small signs alone.
    pub guess: bool,
    /// It fits well enough for the ladder to take it.
    #[serde(skip)]
    pub is_enough: bool,
    pub score: f64,
    pub cues: Vec<Hit>,
    pub outranked_by: Option<String>,
}

impl Choice {
    pub fn free() -> Self {
        let (level, cues) = (Level::Free, Vec::new());
        Self {
            level,
            mission: None,
            pack: None,
            confidence: 0.1,
            guess: false,
            is_enough: false,
            score: 0.0,
            cues,
            outranked_by: None,
        }
    }
}

/// What each pack has earned by its record.
pub type Bonus = BTreeMap<String, f64>;

/// A mission whose pack is also the best pack gains 0.15.
fn mission_confidence(score: f64, is_backed: bool) -> f64 {
    match score {
        3.0.. => 0.9,
        ENOUGH.. if is_backed => 0.7,
        ENOUGH.. => 0.55,
        _ => 0.25,
    }
}

fn pack_confidence(hits: f64) -> f64 {
    match hits {
        3.0.. => 0.85,
        ENOUGH.. => 0.5,
        _ => 0.2,
    }
}

/// Every mission and pack that the task has a cue of, best first.
pub fn rank(packs: &Packs, mission_cues: &[MissionCues], bonus: &Bonus, task: &str) -> Vec<Choice> {
    let fits = packs.fits(task);
    let choose = |(place, fit): (usize, &Fit)| {
        let pack = fit.pack;
        let as_mission = mission_confidence(fit.for_mission(), place == 0);
        // A good record makes a pack surer. It never makes up for having no cue.
        let earned = bonus.get(&pack.key).filter(|_| fit.for_pack() >= 1.0).unwrap_or(&0.0);
        let (level, confidence) = match pack.mission {
            Some(_) if fit.for_mission() >= ENOUGH => (Level::Mission, as_mission),
            _ => (Level::Pack, pack_confidence(fit.for_pack() + earned)),
        };
        let (needed, as_guess) =
            if level == Level::Mission { (0.7, GUESSED_MISSION) } else { (0.3, GUESSED_PACK) };
        let guess = is_guess(&fit.hits);
        // However many small signs add up, only the best fit is taken as a mission on a guess.
        let is_runner_up = guess && level == Level::Mission && place > 0;
        Choice {
            level,
            mission: pack.mission.clone().or(pack.nearest_mission.clone()),
            pack: Some(pack.key.clone()),
            confidence: if guess { confidence.min(as_guess) } else { confidence },
            guess,
            is_enough: confidence >= needed && !is_runner_up,
            score: hundredths(fit.rank()),
            cues: fit.hits.clone(),
            outranked_by: fit.outranked_by.map(str::to_owned),
        }
    };
    let words = packs.lexicon.read(task);
    let own = |own: &MissionCues| {
        let all = own.cues.iter().map(|cue| (CueStrength::Decisive, packs.lexicon.phrase(cue)));
        let cues = Cues { all: all.collect(), unless: Vec::new() }.hits(task, &words);
        let shared = fits.iter().find(|fit| Some(&fit.pack.key) == own.pack.as_ref());
        let score =
            CueStrength::Decisive.hits() * cues.len() as f64 + shared.map_or(0.0, Fit::rank);
        (!cues.is_empty()).then(|| Choice {
            level: Level::Mission,
            mission: Some(own.mission.clone()),
            pack: own.pack.clone(),
            confidence: mission_confidence(score, true),
            guess: false,
            is_enough: true,
            score: hundredths(score),
            cues,
            outranked_by: None,
        })
    };
    let mut choices: Vec<_> =
        mission_cues.iter().filter_map(own).chain(fits.iter().enumerate().map(choose)).collect();
    choices.sort_by(|a, b| b.score.total_cmp(&a.score));
    choices
}

/// Takes a rung from [`rank`]'s list, and gives the next best with it.
pub fn climb(ranked: &[Choice]) -> (Choice, Option<Choice>) {
    let best_at = |level| ranked.iter().find(|choice| choice.level == level && choice.is_enough);
    let taken = best_at(Level::Mission).or(best_at(Level::Pack));
    let next = ranked.iter().find(|choice| Some(*choice) != taken && choice.score >= 1.0);
    (taken.cloned().unwrap_or_else(Choice::free), next.cloned())
}

/// The mismatch guard: the pack that the task's words call for, when that is not `asked`.
pub fn better_pack<'a>(packs: &'a Packs, asked: &str, task: &str) -> Option<Fit<'a>> {
    let mut fits = packs.fits(task).into_iter();
    let best = fits.next().filter(|best| best.pack.key != asked && !is_guess(&best.hits))?;
    let own = fits.find(|fit| fit.pack.key == asked).map_or(0.0, |fit| fit.for_pack());
    (own < ENOUGH && best.for_pack() >= ENOUGH).then_some(best)
}

fn hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}
