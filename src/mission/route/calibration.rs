//! What past runs say about routing. It is computed from the ledger's runs, and stores nothing.
//!
//! A good record makes a pack surer. It adds no cue, and overrides no guard.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ladder::Bonus;
use crate::ids::RunId;
use crate::lang::{Message, msg};
use crate::mission::artifact::verdict::ArtifactVerdict;
use crate::mission::{Confidence, InterventionKind, Run, RunState, Runs};
use crate::model::RouteCard;

/// `ROLL_CALIBRATION=off` turns it off.
pub const SWITCH: &str = "ROLL_CALIBRATION";
/// Fewer finished runs than this are insufficient data.
const FEWEST_RUNS: usize = 5;
const FEWEST_FOR_ADVICE: usize = 3;

pub fn is_on() -> bool {
    let is_off = |value: std::ffi::OsString| {
        ["off", "0", "false", "no"].iter().any(|word| value.eq_ignore_ascii_case(word))
    };
    !std::env::var_os(SWITCH).is_some_and(is_off)
}

/// One run.
#[derive(Clone, Debug, Serialize)]
pub struct Sample {
    pub run: RunId,
    pub route: RouteCard,
    pub escalations: usize,
    pub rejected_verdicts: usize,
    /// Reroutes, retries and reopenings.
    pub corrections: usize,
    pub status: RunState,
}

/// The runs that were routed, oldest first.
pub fn load_samples(runs: &Runs) -> Result<Vec<Sample>> {
    runs.all()?.iter().filter(|run| run.route.is_object()).map(Sample::of).collect()
}

impl Sample {
    fn of(run: &Run) -> Result<Self> {
        let outputs = run.outputs();
        let verdicts = outputs.map(|output| output.hand_back.verdict);
        let touches = run.interventions.iter().map(|(_, intervention)| intervention.kind);
        Ok(Self {
            run: run.id.clone(),
            route: RouteCard::deserialize(&run.route)?,
            escalations: run.escalations.len(),
            rejected_verdicts: verdicts
                .filter(|verdict| {
                    matches!(verdict, Some(ArtifactVerdict::Reject | ArtifactVerdict::Revise))
                })
                .count(),
            corrections: touches
                .filter(|kind| {
                    matches!(
                        kind,
                        InterventionKind::Reroute
                            | InterventionKind::Retry
                            | InterventionKind::Reopen
                    )
                })
                .count(),
            status: run.state(),
        })
    }

    fn is_override(&self) -> bool {
        self.route.suggested_pack.is_some() && self.route.suggested_pack != self.route.pack
    }

    fn is_clean(&self) -> bool {
        self.status == RunState::Completed && self.corrections == 0
    }
}

#[derive(Debug, PartialEq, Serialize)]
pub struct PackRecord {
    pub pack: String,
    pub runs: usize,
    pub finished: usize,
    /// Its share of all runs.
    pub usage: f64,
    /// Of its finished runs.
    pub completion_rate: Option<f64>,
    /// Of the runs for which it was suggested.
    pub override_rate: Option<f64>,
    /// `None` is insufficient data.
    pub clean: Option<Estimate>,
    pub bonus: f64,
}

/// A rate with its 95% Wilson interval.
#[derive(Debug, PartialEq, Serialize)]
pub struct Estimate {
    pub rate: f64,
    pub low: f64,
    pub high: f64,
}

pub(super) fn wilson(good: usize, all: usize) -> Estimate {
    const Z: f64 = 1.96;
    let (n, rate) = (all as f64, good as f64 / all as f64);
    let middle = rate + Z * Z / (2.0 * n);
    let reach = Z * (rate * (1.0 - rate) / n + Z * Z / (4.0 * n * n)).sqrt();
    let bound = |at: f64| (at / (1.0 + Z * Z / n)).clamp(0.0, 1.0);
    Estimate { rate, low: bound(middle - reach), high: bound(middle + reach) }
}

fn share(samples: &[&Sample], holds: impl Fn(&Sample) -> bool) -> Option<f64> {
    let count = samples.iter().filter(|sample| holds(sample)).count();
    (!samples.is_empty()).then(|| count as f64 / samples.len() as f64)
}

/// The runs of each pack that was taken or suggested.
fn by_pack(samples: &[Sample]) -> BTreeMap<&str, Vec<&Sample>> {
    let mut packs = BTreeMap::<_, Vec<_>>::new();
    for sample in samples {
        if let Some(suggested) = &sample.route.suggested_pack {
            packs.entry(suggested.as_str()).or_default();
        }
        if let Some(taken) = &sample.route.pack {
            packs.entry(taken.as_str()).or_default().push(sample);
        }
    }
    packs
}

pub fn records(samples: &[Sample]) -> Vec<PackRecord> {
    let record = |(pack, runs): (&str, Vec<&Sample>)| {
        let suggested =
            samples.iter().filter(|sample| sample.route.suggested_pack.as_deref() == Some(pack));
        let finished: Vec<_> =
            runs.iter().copied().filter(|run| run.status.is_finished()).collect();
        let clean = finished.iter().filter(|run| run.is_clean()).count();
        let is_enough = finished.len() >= FEWEST_RUNS;
        PackRecord {
            pack: pack.to_owned(),
            runs: runs.len(),
            finished: finished.len(),
            usage: runs.len() as f64 / samples.len() as f64,
            completion_rate: share(&finished, |run| run.status == RunState::Completed),
            override_rate: share(&suggested.collect::<Vec<_>>(), Sample::is_override),
            clean: is_enough.then(|| wilson(clean, finished.len())),
            bonus: if is_enough { (0.5 * clean as f64).min(2.0) } else { 0.0 },
        }
    };
    by_pack(samples).into_iter().map(record).collect()
}

pub fn bonus(samples: &[Sample]) -> Bonus {
    records(samples).into_iter().map(|record| (record.pack, record.bonus)).collect()
}

pub fn advice(samples: &[Sample]) -> Vec<Message> {
    let percent_overridden = |confidence| {
        let alike =
            samples.iter().filter(|sample| Confidence::of(sample.route.confidence) == confidence);
        let alike: Vec<_> = alike.collect();
        let rate = share(&alike, Sample::is_override).filter(|_| alike.len() >= FEWEST_FOR_ADVICE);
        rate.map(|rate| (rate * 100.0).round())
    };
    let mut advice = Vec::new();
    if let Some(percent) = percent_overridden(Confidence::High).filter(|&percent| percent > 30.0) {
        advice.push(msg!(
            "You overrode {percent}% of the high-confidence suggestions. Raise the cut-off for high: lower those packs' `weight`."
        ));
    }
    let kept = percent_overridden(Confidence::Medium).map(|percent| 100.0 - percent);
    if let Some(percent) = kept.filter(|&percent| percent > 70.0) {
        advice.push(msg!(
            "You kept {percent}% of the medium-confidence suggestions. Lower the cut-off for high: raise those packs' `weight`."
        ));
    }
    for (pack, runs) in by_pack(samples) {
        let escalations: usize = runs.iter().map(|run| run.escalations).sum();
        if runs.len() >= FEWEST_FOR_ADVICE && escalations > runs.len() {
            advice
                .push(msg!("The {pack} pack averages over one escalation a run. Check its roles."));
        }
    }
    advice
}
