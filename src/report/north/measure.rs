//! Works out each number, with its guards, from the facts of a window.

use std::collections::{BTreeMap, HashSet};

use serde_json::json;

use super::{
    Bounds, Daily, Measured, Metric, Metrics, North, Op, Target, Trend, Unit, WINDOW_DAYS, Window,
    autonomy,
};
use crate::ids::CardKind;
use crate::lang::{Message, msg};
use crate::ledger::event::Event;
use crate::ledger::{Entry, Outcome, Spend};
use crate::model::Cause;
use crate::report::clock::Day;
use crate::report::cycles::ShownCycle;
use crate::report::screen::{cost, percent, ratio};
use crate::text;

impl Window {
    pub fn north(&self) -> North {
        let metric = |name, unit, target: Option<(Op, f64)>, measure: fn(&Self) -> Measured| {
            let measured = match self.decided().next() {
                Some(_) => measure(self),
                None => Measured::unknown("no_history"),
            };
            self.judge(name, unit, target.map(|(op, value)| Target { op, value, unit }), measured)
        };
        North {
            schema: "roll.north.v1",
            generated_at: self.clock.now,
            window_days: WINDOW_DAYS,
            window: Bounds {
                start_day: self.days[0].date,
                end_day: self.clock.date(self.clock.now),
            },
            metrics: Metrics {
                autonomy: metric(
                    "Autonomy",
                    Unit::Hours,
                    Some((Op::AtLeast, 72.0)),
                    autonomy::measure,
                ),
                delivery_rate: metric(
                    "Delivery rate",
                    Unit::Share,
                    Some((Op::AtLeast, 0.6)),
                    Self::delivery_rate,
                ),
                fix_tax: metric("Fix tax", Unit::Ratio, Some((Op::Below, 1.0)), Self::fix_tax),
                attribution_errors: metric(
                    "Attribution errors",
                    Unit::Count,
                    Some((Op::Exactly, 0.0)),
                    Self::attribution_errors,
                ),
                cost_per_merge: metric(
                    "Cost per merged card",
                    Unit::Usd,
                    None,
                    Self::cost_per_merge,
                ),
                proven_share: metric("Criteria proven", Unit::Share, None, Self::proven_share),
            },
        }
    }

    fn judge(
        &self,
        name: &'static str,
        unit: Unit,
        target: Option<Target>,
        measured: Measured,
    ) -> Metric {
        let Measured { current, daily, context, guards } = measured;
        let (current, reason) =
            current.map_or_else(|why| (None, Some(why)), |value| (Some(value), None));
        let (met, near) = current
            .zip(target)
            .map(|(current, target)| match target.op {
                Op::AtLeast => (current >= target.value, current >= target.value * 0.8),
                Op::Below => (current < target.value, current <= target.value * 1.2),
                Op::Exactly => (current == target.value, current <= target.value + 1.0),
            })
            .unzip();
        let (earlier, later) = daily.split_at(daily.len() / 2);
        let trend = mean(earlier).zip(mean(later)).map(|(earlier, later)| match later - earlier {
            ..-1e-9 => Trend::Down,
            1e-9.. => Trend::Up,
            _ => Trend::Flat,
        });
        let values = daily.into_iter().chain(std::iter::repeat(None));
        let daily = self.days.iter().zip(values).map(|(day, value)| Daily { day: day.date, value });
        let near = near == Some(true) && met == Some(false);
        Metric {
            name,
            unit,
            current,
            target,
            daily: daily.collect(),
            trend,
            met,
            near,
            reason,
            context,
            guards,
        }
    }

    fn each_day(&self, value: impl Fn(&Day) -> Option<f64>) -> Vec<Option<f64>> {
        self.days.iter().map(value).collect()
    }

    fn delivered(&self) -> impl Iterator<Item = &ShownCycle> {
        self.decided().filter(|cycle| cycle.is_delivered)
    }

    fn delivered_on(&self, day: &Day) -> impl Iterator<Item = &ShownCycle> {
        self.decided_on(day).filter(|cycle| cycle.is_delivered)
    }

    fn delivery_rate(&self) -> Measured {
        let (cycles, delivered) = (self.decided().count(), self.delivered().count());
        let blocks = |spent: bool| {
            let is_one = |entry: &&Entry| matches!(entry.event, Event::Blocked { out_of_attempts, .. } if out_of_attempts == spent);
            ratio(self.interruptions.iter().filter(is_one).count(), cycles)
        };
        let is_reopened = |cycle: &&ShownCycle| {
            let merged_again =
                cycle.outcome == Outcome::Merged && !cycle.is_delivered && !cycle.is_reverted;
            merged_again || cycle.card.as_ref().is_some_and(|card| self.reopened.contains(card))
        };
        let reopened = self.decided().filter(is_reopened).map(|cycle| &cycle.card);
        let reopened = reopened.collect::<HashSet<_>>().len();
        let reverted = self.decided().filter(|cycle| cycle.is_reverted).count();
        let mut mix: BTreeMap<&str, usize> = BTreeMap::new();
        for card in self.delivered().filter_map(|cycle| cycle.card.as_ref()) {
            *mix.entry(card.kind().prefix()).or_default() += 1;
        }
        let ages = &self.ages;
        let age = ages.first().zip(ages.last()).map(|(min, max)| {
            (min, (ages[(ages.len() - 1) / 2] + ages[ages.len() / 2]) as f64 / 2.0, max)
        });
        let mut guards = vec![
            msg!("{delivered} of {}", text::count(cycles, "cycle")),
            msg!("{} out of attempts", percent(blocks(true))),
            msg!("{} blocked", percent(blocks(false))),
            msg!("{reopened} reopened"),
            msg!("{reverted} reverted"),
        ];
        guards.extend(listed(&mix));
        guards.extend(
            age.map(|(min, median, max)| msg!("cards {min} to {max} days old, median {median}")),
        );
        Measured {
            current: ratio(delivered, cycles).ok_or("no_history"),
            daily: self.each_day(|day| {
                ratio(self.delivered_on(day).count(), self.decided_on(day).count())
            }),
            context: json!({
                "delivered": delivered,
                "cycles": cycles,
                "skipRate": blocks(true),
                "blockedRate": blocks(false),
                "reopened": reopened,
                "reverted": reverted,
                "cardAgeDays": age.map(|(min, median, max)| json!({ "min": min, "median": median, "max": max })),
                "typeMix": mix,
            }),
            guards,
        }
    }

    fn fix_tax(&self) -> Measured {
        let is_story = |cycle: &&ShownCycle| {
            cycle.card.as_ref().is_some_and(|card| card.kind() == CardKind::Story)
        };
        let (fixes, stories) = (self.fixes.len(), self.delivered().filter(is_story).count());
        let mut areas: BTreeMap<&str, usize> = BTreeMap::new();
        for (_, epic) in &self.fixes {
            *areas.entry(area_of(epic)).or_default() += 1;
        }
        let failed = self.decided().filter(|cycle| cycle.cause.is_some());
        // What follows a `;` is the same failure's particulars, such as the path of its log.
        let roots = failed.map(|cycle| cycle.reason.as_deref()?.split(';').next());
        let mut causes: Vec<&str> = roots.map(|root| root.unwrap_or("?")).collect();
        causes.sort();
        let mut repeated = text::commonest(causes);
        repeated.retain(|(_, times)| *times > 1);
        repeated.truncate(10);
        let mut guards = vec![msg!("{fixes} FIX made for {stories} US delivered")];
        guards.extend(listed(&areas));
        guards.extend(repeated.iter().take(2).map(|(cause, times)| {
            msg!("{times} times: {}", text::clip(&text::one_line(cause), 60))
        }));
        let repeated =
            repeated.iter().map(|(cause, times)| json!({ "reason": cause, "count": times }));
        Measured {
            current: ratio(fixes, stories).ok_or("no_product_deliveries"),
            daily: self.each_day(|day| {
                let fixes = self.fixes.iter().filter(|(date, _)| *date == day.date).count();
                ratio(fixes, self.delivered_on(day).filter(is_story).count())
            }),
            context: json!({
                "fixes": fixes,
                "stories": stories,
                "byArea": areas,
                "repeatedCauses": repeated.collect::<Vec<_>>(),
            }),
            guards,
        }
    }

    fn attribution_errors(&self) -> Measured {
        let is_not_the_cards =
            |cycle: &ShownCycle| matches!(cycle.cause, Some(Cause::Env | Cause::Harness));
        let mut failures: BTreeMap<_, Vec<&ShownCycle>> = BTreeMap::new();
        for cycle in self.decided().filter(|cycle| cycle.cause.is_some() && !cycle.is_imported) {
            failures.entry(&cycle.card).or_default().push(cycle);
        }
        let is_error = |entry: &&Entry| {
            let failures = failures.get(&entry.card).map_or(&[][..], Vec::as_slice);
            let last = failures.iter().rfind(|cycle| cycle.ended <= Some(entry.at));
            matches!(entry.event, Event::Blocked { .. })
                && last.is_some_and(|last| is_not_the_cards(last))
        };
        let errors: Vec<&Entry> = self.interruptions.iter().filter(is_error).collect();
        let outside = self.decided().filter(|cycle| is_not_the_cards(cycle)).count();
        let unknown = self.decided().filter(|cycle| cycle.cause == Some(Cause::Unknown)).count();
        Measured {
            current: Ok(errors.len() as f64),
            daily: self.each_day(|day| {
                Some(errors.iter().filter(|entry| day.holds(entry.at)).count() as f64)
            }),
            context: json!({
                "cards": errors.iter().map(|entry| &entry.card).collect::<Vec<_>>(),
                "envOrHarnessFailures": outside,
                "unclassified": unknown,
            }),
            guards: vec![
                msg!("{} of the set-up or of Roll", text::count(outside, "failure")),
                msg!("{unknown} of unknown cause"),
            ],
        }
    }

    /// All spend counts, that of failures and of designing too.
    fn cost_per_merge(&self) -> Measured {
        let each = |spend: &Spend, merges: usize| match (spend.usd(), merges) {
            (_, 0) => Err("no_deliveries"),
            (None, _) => Err("no_known_cost"),
            (Some(usd), _) => Ok(usd / merges as f64),
        };
        let (spend, merges) = (self.paid.iter().copied().sum::<Spend>(), self.delivered().count());
        let days = self.days.iter().zip(&self.paid);
        let unpriced = |spend: &Spend| text::count(spend.unpriced_calls as usize, "call");
        Measured {
            current: each(&spend, merges),
            daily: days
                .map(|(day, paid)| each(paid, self.delivered_on(day).count()).ok())
                .collect(),
            context: json!({ "spendUsd": spend.usd(), "merged": merges, "unpricedCalls": spend.unpriced_calls }),
            guards: vec![
                msg!("{} in all, failures too", cost(&spend)),
                msg!("{} of unknown cost", unpriced(&spend)),
            ],
        }
    }

    fn proven_share(&self) -> Measured {
        fn count<'a>(cycles: impl Iterator<Item = &'a ShownCycle>) -> (usize, usize) {
            cycles.fold((0, 0), |(proven, all), cycle| {
                (proven + cycle.proven as usize, all + cycle.criteria as usize)
            })
        }
        let (proven, criteria) = count(self.delivered());
        if criteria == 0 {
            return Measured::unknown("no_criteria");
        }
        let holds: u32 = self.delivered().map(|cycle| cycle.holds).sum();
        let present: u32 = self.delivered().map(|cycle| cycle.present).sum();
        Measured {
            current: Ok(proven as f64 / criteria as f64),
            daily: self.each_day(|day| {
                let (proven, criteria) = count(self.delivered_on(day));
                ratio(proven, criteria)
            }),
            context: json!({ "proven": proven, "holds": holds, "present": present, "criteria": criteria }),
            guards: vec![
                msg!("{proven} of {criteria} were seen to fail on wrong code"),
                msg!("{holds} holding, {present} only present"),
            ],
        }
    }
}

fn mean(values: &[Option<f64>]) -> Option<f64> {
    let known = values.iter().flatten();
    Some(known.clone().count())
        .filter(|&count| count > 0)
        .map(|count| known.sum::<f64>() / count as f64)
}

fn area_of(epic: &str) -> &'static str {
    let has = |words: &[&str]| epic.split(['-', '_']).any(|word| words.contains(&word));
    if has(&["doc", "docs", "documentation", "test", "tests", "testing", "qa"]) {
        "quality"
    } else if has(&["product", "web", "site", "website", "ui"]) {
        "product"
    } else {
        "harness"
    }
}

/// `2 FIX, 5 US`.
fn listed(counts: &BTreeMap<&str, usize>) -> Option<Message> {
    let each: Vec<_> = counts.iter().map(|(name, count)| msg!("{count} {name}")).collect();
    (!each.is_empty()).then(|| Message::join(each, ", "))
}
