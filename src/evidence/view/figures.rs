//! Costs, times and counts as they are shown. What is not known is `?`.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::lang::{self, t};
use crate::model::{Call, Money};
use crate::text;

/// As in `$1.20 + 3.50 CNY + ?`: one sum for each currency, and `?` for calls with no price.
pub fn total_cost(calls: &[Call]) -> String {
    let mut sums = BTreeMap::new();
    for cost in calls.iter().filter_map(|call| call.cost.as_ref()) {
        *sums.entry((cost.in_usd().is_none(), &cost.currency)).or_insert(0.0) += cost.amount;
    }
    let shown = |((_, currency), amount): ((_, &String), _)| {
        Money::show(Some(&Money { amount, currency: currency.clone() }))
    };
    let mut parts: Vec<_> = sums.into_iter().map(shown).collect();
    if parts.is_empty() || calls.iter().any(|call| call.cost.is_none()) {
        parts.push("?".to_owned());
    }
    parts.join(" + ")
}

pub fn millis(millis: u64) -> String {
    text::duration(Duration::from_millis(millis))
}

/// `?` when the clock was set back in between.
pub fn between(start: Timestamp, end: Timestamp) -> String {
    Duration::try_from(end.duration_since(start)).map_or_else(|_| "?".to_owned(), text::duration)
}

/// In UTC, so that a page reads the same wherever it is drawn.
pub fn date_and_time(at: Timestamp) -> String {
    lang::list(&[date(at), at.strftime("%H:%M UTC").to_string()])
}

pub fn date(at: Timestamp) -> String {
    at.strftime(&t!("%-d %b %Y")).to_string()
}

/// `950`, `12.4k`, `1.3M`.
pub fn compact(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        1000..999_950 => format!("{:.1}k", number as f64 / 1e3),
        _ => format!("{:.1}M", number as f64 / 1e6),
    }
}
