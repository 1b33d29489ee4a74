//! How each builder has done on the owner's own cards, and what that suggests.
//!
//! A cycle counts for or against a builder only when its work decided it. A lead that chance or an
//! unknown cost could explain suggests nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::placement::{Placement, ladder};
use super::{CastRequest, ReviewMode, Standing, candidates, cast_named};
use crate::config::agents::{AgentChoice, Roster};
use crate::ids::{CardId, Role};
use crate::lang::{Message, msg};
use crate::ledger::event::{Answer, Event};
use crate::ledger::{Ledger, Outcome};
use crate::model::{Cause, Money};

/// A builder with fewer judged cycles than this is not compared.
pub const FEWEST_CYCLES: u32 = 5;
/// The z-score of a one-sided test at 95%.
const CLEAR_LEAD: f64 = 1.645;
/// A builder is cheaper when it costs at most this share of another.
const CLEAR_SAVING: f64 = 0.75;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct AgentRecord {
    pub agent: String,
    /// The model that it was asked to use.
    pub model: Option<String>,
    /// Those that merged, failed through the card's fault, or went to another builder once its
    /// work had come back.
    pub cycles: u32,
    /// Those that merged and have not been reverted.
    pub merged: u32,
    pub delivery_rate: Option<f64>,
    /// All that its own calls cost, failed ones too.
    pub cost: Option<Money>,
    pub cost_per_merged: Option<Money>,
}

/// What one rung of a ladder has delivered and cost.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rung {
    /// 1 for the builder that every card starts with.
    pub rung: usize,
    #[serde(flatten)]
    pub record: AgentRecord,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suggestion {
    pub role: Role,
    pub agent: String,
    pub model: Option<String>,
    pub why: Message,
}

/// Compares the builders that can work here with those that `roster` casts today.
pub fn suggest_for(roster: &Roster, records: &[AgentRecord]) -> Option<Suggestion> {
    // A higher rung gets only the cards that a lower one failed, so their rates do not compare.
    if ladder(roster).is_some() {
        return None;
    }
    let (standing, review) = (&Standing::default(), ReviewMode::Auto);
    let wanted = CastRequest { role: Role::Execute, seed: "", builder: None, review, standing };
    let cast_now: Vec<AgentChoice> = (candidates(roster, &wanted).into_iter())
        .filter(|candidate| candidate.rank.is_some())
        .map(|candidate| AgentChoice { agent: candidate.name, model: candidate.model })
        .collect();
    let mut usable = records.to_vec();
    usable.retain(|record| cast_named(roster, &record.agent, None).is_ok());
    suggest(&usable, &cast_now)
}

/// The builders' ladder from the bottom up, each rung with its present model. It is empty when the
/// builders are cast in another way.
pub fn list_rungs(roster: &Roster, records: &[AgentRecord]) -> Vec<Rung> {
    let choices = ladder(roster).map_or(Vec::new(), |ladder| ladder.from);
    let mut rungs = Vec::new();
    for declared in choices.iter().filter_map(|choice| roster.agent(&choice.agent)) {
        let (agent, model) = (declared.name, declared.models.into_iter().next());
        let found = records.iter().find(|it| it.agent == agent && it.model == model).cloned();
        let record = found.unwrap_or(AgentRecord { agent, model, ..AgentRecord::default() });
        rungs.push(Rung { rung: rungs.len() + 1, record });
    }
    rungs
}

/// A record for each builder of the cycles that started at or after `since`, the busiest first.
pub fn load_records(
    ledger: &Ledger,
    since: Timestamp,
    is_reverted: impl Fn(&CardId) -> bool,
) -> Result<Vec<AgentRecord>> {
    let mut builders: BTreeMap<_, (AgentRecord, Vec<Option<Money>>)> = BTreeMap::new();
    let cycles = ledger.cycles()?;
    let last_merges: HashMap<_, _> = (cycles.iter().filter(|row| row.outcome == Outcome::Merged))
        .map(|row| (&row.card, &row.id))
        .collect();
    for cycle in cycles.iter().filter(|cycle| cycle.started >= since) {
        let (mut asked, mut builder) = (None, None::<(String, Option<String>)>);
        let (mut placement, mut sent_back) = (Placement::default(), BTreeSet::new());
        for entry in ledger.entries_of(&cycle.id)? {
            placement.apply(&entry.event);
            if placement.failed_builder().is_some() {
                sent_back.extend(builder.clone());
            }
            match (entry.event, &asked) {
                (Event::Asking(ask), _) => {
                    asked = (ask.role == Role::Execute).then_some((ask.agent, ask.model));
                }
                (Event::Answered { call, answer }, Some(who)) => {
                    let (_, costs) = builders.entry(who.clone()).or_default();
                    let was_turned_away = match &answer {
                        Answer::Unavailable { .. } => true,
                        Answer::Failed { failure, .. } => failure.cause == Cause::Env,
                        _ => false,
                    };
                    // A call of a cycle that this one continues is counted with that cycle.
                    let is_its_own = entry.cycle.as_ref() == Some(&cycle.id);
                    if is_its_own && (call.cost.is_some() || !was_turned_away) {
                        costs.push(call.cost);
                    }
                    builder = Some(who.clone());
                }
                _ => {}
            }
        }
        let merged = cycle.outcome == Outcome::Merged;
        if let Some(who) = builder.filter(|_| merged || cycle.cause == Some(Cause::Card)) {
            for replaced in sent_back.into_iter().filter(|other| *other != who) {
                let (record, _) = builders.entry(replaced).or_default();
                record.cycles += 1;
            }
            let (record, _) = builders.entry(who).or_default();
            let stands =
                last_merges.get(&cycle.card) == Some(&&cycle.id) && !is_reverted(&cycle.card);
            record.cycles += 1;
            record.merged += u32::from(stands);
        }
    }
    let mut records: Vec<AgentRecord> = (builders.into_iter())
        .map(|((agent, model), (record, costs))| AgentRecord {
            agent,
            model,
            delivery_rate: (record.cycles > 0).then(|| record.rate()),
            cost: share_of(costs.clone(), 1),
            cost_per_merged: share_of(costs, record.merged),
            ..record
        })
        .collect();
    records.sort_by_key(|record| std::cmp::Reverse(record.cycles));
    Ok(records)
}

/// `None` unless every cost is known, and in one currency.
fn share_of(costs: Vec<Option<Money>>, cards: u32) -> Option<Money> {
    let costs: Vec<Money> = costs.into_iter().collect::<Option<_>>()?;
    let currency = costs.first()?.currency.clone();
    let amount = costs.iter().map(|cost| cost.amount).sum::<f64>() / f64::from(cards);
    (cards > 0 && costs.iter().all(|cost| cost.currency == currency))
        .then_some(Money { amount, currency })
}

/// The one of `records` that beats every other builder in `cast_now` that has been judged enough.
pub fn suggest(records: &[AgentRecord], cast_now: &[AgentChoice]) -> Option<Suggestion> {
    let judged = || records.iter().filter(|record| record.cycles >= FEWEST_CYCLES);
    let is_cast = |record: &&AgentRecord| {
        cast_now.iter().any(|choice| choice.agent == record.agent && choice.model == record.model)
    };
    let suggestions = judged().filter_map(|one| {
        let rivals = judged().filter(is_cast).filter(|other| *other != one);
        let leads: Vec<Message> =
            rivals.map(|other| one.lead_over(other)).collect::<Option<_>>()?;
        (!leads.is_empty()).then(|| (one, Message::join(leads, "; ")))
    });
    let (best, why) =
        suggestions.max_by(|(one, _), (other, _)| one.rate().total_cmp(&other.rate()))?;
    Some(Suggestion {
        role: Role::Execute,
        agent: best.agent.clone(),
        model: best.model.clone(),
        why,
    })
}

impl AgentRecord {
    fn rate(&self) -> f64 {
        f64::from(self.merged) / f64::from(self.cycles)
    }

    fn lead_over(&self, other: &Self) -> Option<Message> {
        let [merged, cycles, their_merged, their_cycles] =
            [self.merged, self.cycles, other.merged, other.cycles].map(f64::from);
        let pooled = (merged + their_merged) / (cycles + their_cycles);
        let noise = (pooled * (1.0 - pooled) * (1.0 / cycles + 1.0 / their_cycles)).sqrt();
        let lead = self.rate() - other.rate();
        let rival = match &other.model {
            Some(model) => format!("{} ({model})", other.agent),
            None => other.agent.clone(),
        };
        if lead > CLEAR_LEAD * noise {
            return Some(msg!(
                "it merged {merged} of {cycles}, and {rival} {their_merged} of {their_cycles}"
            ));
        }
        let (cost, theirs) = self.cost_per_merged.as_ref().zip(other.cost_per_merged.as_ref())?;
        let share = cost.amount / theirs.amount;
        (lead >= 0.0 && cost.currency == theirs.currency && share <= CLEAR_SAVING).then(|| {
            msg!("it delivers at least as often as {rival}, for {:.0}% of the cost", share * 100.0)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn money(amount: f64, currency: &str) -> Option<Money> {
        Some(Money { amount, currency: currency.to_owned() })
    }

    /// Whether a builder with the second record is suggested over one with the first.
    fn is_suggested(both: [(u32, u32, Option<Money>); 2]) -> bool {
        let records: Vec<_> = (["old", "new"].into_iter().zip(both))
            .map(|(agent, (merged, cycles, cost_per_merged))| AgentRecord {
                agent: agent.to_owned(),
                merged,
                cycles,
                cost_per_merged,
                ..AgentRecord::default()
            })
            .collect();
        suggest(&records, &[AgentChoice { agent: "old".to_owned(), model: None }]).is_some()
    }

    #[test]
    fn a_lead_must_be_more_than_chance() {
        assert!(is_suggested([(4, 10, None), (9, 10, None)]));
        assert!(!is_suggested([(7, 10, None), (9, 10, None)]));
        assert!(!is_suggested([(0, 10, None), (4, 4, None)]));
        assert!(!is_suggested([(9, 9, None), (9, 9, None)]));
        assert!(!is_suggested([(9, 10, None), (4, 10, None)]));
    }

    #[test]
    fn a_saving_counts_only_in_one_currency_and_at_no_loss_of_delivery() {
        let dear = || (8, 10, money(2.0, "USD"));
        assert!(is_suggested([dear(), (8, 10, money(1.0, "USD"))]));
        assert!(!is_suggested([dear(), (8, 10, money(1.9, "USD"))]));
        assert!(!is_suggested([dear(), (7, 10, money(1.0, "USD"))]));
        assert!(!is_suggested([dear(), (8, 10, money(1.0, "CNY"))]));
        assert!(!is_suggested([dear(), (8, 10, None)]));
    }

    #[test]
    fn a_cost_that_lacks_a_part_or_mixes_currencies_is_unknown() {
        assert_eq!(share_of(vec![money(1.0, "CNY"), money(2.0, "CNY")], 2), money(1.5, "CNY"));
        assert_eq!(share_of(vec![money(1.0, "USD"), money(2.0, "CNY")], 2), None);
        assert_eq!(share_of(vec![money(1.0, "USD"), None], 2), None);
        assert_eq!(share_of(vec![money(1.0, "USD")], 0), None);
    }
}
