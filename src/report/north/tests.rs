//! Each expected figure is worked out in the comment beside it, and not by the code.

use jiff::tz::TimeZone;

use super::*;
use crate::ledger::event::Event;
use crate::ledger::{Outcome, PastCycle};
use crate::model::Cause;

/// Central Europe, whose clocks go forward on 29 March 2026 and back on 25 October.
fn zone() -> TimeZone {
    TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap()
}

/// A local time in 2026, as in `03-28 10:00`.
fn at(local: &str) -> Timestamp {
    zone().to_timestamp(format!("2026-{local}").parse().unwrap()).unwrap()
}

fn window(now: &str) -> Window {
    let clock = Clock { now: at(now), zone: zone() };
    Window {
        days: clock.days(WINDOW_DAYS).unwrap(),
        clock,
        paid: vec![Spend::default(); 14],
        cycles: Vec::new(),
        interruptions: Vec::new(),
        fixes: Vec::new(),
        ages: Vec::new(),
        reopened: HashSet::new(),
        has_open_cards: true,
        warnings: Vec::new(),
    }
}

impl Window {
    fn merged(&mut self, card: &str, ended: &str) -> &mut ShownCycle {
        let past = PastCycle {
            id: self.cycles.len().to_string(),
            card: Some(card.parse().unwrap()),
            started: at(ended),
            ended: Some(at(ended)),
            outcome: Outcome::Merged,
            cause: None,
            reason: None,
            awaits: None,
            builder: None,
            spend: Spend::default(),
            criteria: 0,
            proven: 0,
            holds: 0,
            present: 0,
            is_imported: false,
        };
        self.cycles.push(ShownCycle { past, is_delivered: true, is_reverted: false });
        self.cycles.last_mut().unwrap()
    }

    fn unmerged(&mut self, card: &str, ended: &str, outcome: Outcome, cause: Option<Cause>) {
        let cycle = self.merged(card, ended);
        (cycle.past.outcome, cycle.past.cause, cycle.is_delivered) = (outcome, cause, false);
        cycle.past.reason = Some("the tests fail".into());
    }

    fn busy(&mut self, day: &str, cycles: usize) {
        (0..cycles).for_each(|n| _ = self.merged(&format!("US-{n}"), &format!("{day} 05:00")));
    }

    fn note(&mut self, time: &str, card: &str, event: Event) {
        self.interruptions.push(Entry {
            seq: 0,
            at: at(time),
            card: card.parse().ok(),
            cycle: None,
            event,
        });
    }

    fn metrics(&self) -> Metrics {
        self.north().metrics
    }
}

fn paused(by_owner: bool) -> Event {
    Event::Paused { reason: "".into(), by_owner }
}

fn blocked() -> Event {
    Event::Blocked { reason: "".into(), out_of_attempts: true }
}

#[test]
fn with_no_history_every_number_is_unknown_and_none_is_met() {
    let mut window = window("06-14 12:00");
    window.unmerged("US-1", "06-14 10:00", Outcome::Interrupted, None);
    window.merged("US-2", "05-31 23:59");
    for metric in window.metrics().all() {
        assert_eq!((metric.current, metric.met, metric.reason), (None, None, Some("no_history")));
        assert_eq!(metric.daily.iter().filter(|daily| daily.value.is_none()).count(), 14);
    }
}

#[test]
fn autonomy_counts_effective_days_from_their_last_break() {
    let mut window = window("06-14 12:00");
    for (day, cycles) in [("06-08", 6), ("06-09", 6), ("06-10", 5), ("06-12", 9), ("06-14", 6)] {
        window.busy(day, cycles);
    }
    window.note("06-09 06:00", "", paused(false));
    window.note("06-09 09:00", "", Event::Unpaused);
    window.note("06-12 23:00", "", paused(true));
    let autonomy = window.metrics().autonomy;
    // 24 + (24 - 9) + 0 for five cycles + 0 for an empty day + 24 + 0 + 12 until noon.
    assert_eq!((autonomy.current, autonomy.met), (Some(75.0), Some(true)));
    // The best stretch is the 8th and six hours of the 9th. The empty 13th ended the last one.
    assert_eq!(autonomy.context["bestStretchHours"], 30.0);
    assert_eq!(autonomy.context["currentStretchHours"], 12.0);
    assert_eq!((&autonomy.context["breaks"], autonomy.trend), (&1.into(), Some(Trend::Up)));

    window.has_open_cards = false;
    let autonomy = window.metrics().autonomy;
    // Idle days add nothing, and now they break nothing either: 15 + 24 + 12.
    assert_eq!(autonomy.current, Some(75.0));
    assert_eq!(autonomy.context["currentStretchHours"], 51.0);
    assert_eq!(autonomy.context["exemptDays"], 10);
}

#[test]
fn hours_spent_paused_are_not_autonomy() {
    let mut window = window("06-14 12:00");
    window.busy("06-13", 6);
    window.note("06-13 06:00", "", paused(false));
    assert_eq!(window.metrics().autonomy.current, Some(0.0));
}

#[test]
fn the_day_that_the_clocks_change_has_23_or_25_hours() {
    for (day, now, hours) in [("03-29", "03-31 12:00", 23.0), ("10-25", "10-27 12:00", 25.0)] {
        let mut window = window(now);
        window.busy(day, 6);
        assert_eq!(window.metrics().autonomy.current, Some(hours));
    }
}

#[test]
fn a_cycle_belongs_to_the_owners_day_and_not_to_utcs() {
    let mut window = window("06-14 12:00");
    window.merged("US-1", "06-01 00:30");
    let rate = window.metrics().delivery_rate;
    assert_eq!(
        (rate.daily[0].day.to_string(), rate.daily[0].value),
        ("2026-06-01".into(), Some(1.0))
    );
}

#[test]
fn only_a_standing_merge_is_delivered() {
    let mut window = window("06-14 12:00");
    window.merged("US-1", "06-02 10:00");
    window.merged("FIX-1", "06-13 10:00");
    let reverted = window.merged("US-2", "06-13 11:00");
    (reverted.is_delivered, reverted.is_reverted) = (false, true);
    window.unmerged("US-3", "06-13 12:00", Outcome::Failed, Some(Cause::Card));
    window.unmerged("US-4", "06-13 13:00", Outcome::Interrupted, None);
    window.note("06-13 12:00", "US-3", blocked());
    window.ages = vec![0, 1, 4, 9];
    let rate = window.metrics().delivery_rate;
    // Two of four. That is under 60%, and over the 48% that counts as near.
    assert_eq!((rate.current, rate.met, rate.near), (Some(0.5), Some(false), true));
    assert_eq!([1, 2, 12].map(|day| rate.daily[day].value), [Some(1.0), None, Some(1.0 / 3.0)]);
    assert_eq!(rate.trend, Some(Trend::Down));
    assert_eq!((&rate.context["reverted"], &rate.context["skipRate"]), (&1.into(), &0.25.into()));
    assert_eq!(rate.context["cardAgeDays"]["median"], 2.5);
}

#[test]
fn the_fix_tax_divides_by_stories_alone() {
    let mut window = window("06-14 12:00");
    window.merged("REFACTOR-1", "06-10 10:00");
    window.merged("FIX-1", "06-10 10:00");
    window.fixes =
        ["web-shop", "docs", "build"].map(|epic| (window.days[9].date, epic.into())).into();
    assert_eq!(window.metrics().fix_tax.reason, Some("no_product_deliveries"));

    window.busy("06-11", 3);
    let tax = window.metrics().fix_tax;
    // Three for three is 1, and the target is to be below that.
    assert_eq!((tax.current, tax.met, tax.near), (Some(1.0), Some(false), true));
    assert_eq!(
        tax.context["byArea"],
        serde_json::json!({"harness": 1, "product": 1, "quality": 1})
    );
}

#[test]
fn blocking_a_card_for_a_fault_that_was_not_its_own_is_an_attribution_error() {
    let mut window = window("06-14 12:00");
    for (card, cause) in [("US-1", Cause::Card), ("US-2", Cause::Env), ("US-3", Cause::Unknown)] {
        window.unmerged(card, "06-10 09:00", Outcome::Failed, Some(Cause::Harness));
        window.unmerged(card, "06-10 10:00", Outcome::Failed, Some(cause));
        window.note("06-10 10:00", card, blocked());
    }
    let Metrics { attribution_errors: errors, fix_tax, .. } = window.metrics();
    assert_eq!((errors.current, errors.met), (Some(1.0), Some(false)));
    assert_eq!(
        (&errors.context["cards"][0], &errors.context["unclassified"]),
        (&"US-2".into(), &1.into())
    );
    assert_eq!(fix_tax.context["repeatedCauses"][0]["count"], 6);
}

#[test]
fn a_merge_costs_all_that_was_spent_and_its_proven_criteria_are_counted() {
    let mut window = window("06-14 12:00");
    for (card, proven, criteria) in [("US-1", 3, 3), ("US-2", 0, 1)] {
        let past = &mut window.merged(card, "06-14 10:00").past;
        (past.proven, past.criteria) = (proven, criteria);
    }
    window.paid[13] = Spend { known_usd: 0.0, calls: 2, unpriced_calls: 2 };
    assert_eq!(window.metrics().cost_per_merge.reason, Some("no_known_cost"));
    window.paid[3] = Spend { known_usd: 5.0, calls: 1, unpriced_calls: 0 };
    let metrics = window.metrics();
    assert_eq!(
        (metrics.cost_per_merge.current, metrics.proven_share.current),
        (Some(2.5), Some(0.75))
    );
}
