//! Reads when a usage limit ends from the words of its error.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use regex::{Captures, Regex};

use crate::text::pattern_in_any_case as pattern;

const LEAD: &str = r"(?:resets?|try again|retry|available again)";
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

static EPOCH: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?:limit reached\||resets?_?at\W{1,4})([0-9]{10})\b"));
static INSTANT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"{LEAD}\D{{0,12}}(\d{{4}}-\d\d-\d\d[T ][\d:.]+(?:Z|[+-]\d\d:?\d\d))"))
});
static DELAY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"{LEAD} (?:in|after) ~?((?:[0-9.]+ ?[a-z]+(?:,? and |, | )?)+)"))
});
static AMOUNT: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9]+(?:\.[0-9]+)?) ?([a-z]+)"));
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(
        r"{LEAD} (?:at |on )?(?:(?<month>[a-z]{{3}})[a-z]* (?<day>[0-9]{{1,2}})(?:st|nd|rd|th)?,? (?:(?<year>[0-9]{{4}}),? )?(?:at )?)?(?<hour>[0-9]{{1,2}})(?::(?<minute>[0-9]{{2}}))?\s?(?<half>am|pm)?(?: \((?<zone>[\w/+-]+)\))?"
    ))
});

/// `None` when the text names no time, or one that cannot be read with certainty.
pub(super) fn find(said: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if let Some(found) = EPOCH.captures(said) {
        return Timestamp::from_second(found[1].parse().ok()?).ok();
    }
    if let Some(found) = INSTANT.captures(said) {
        return found[1].parse().ok();
    }
    match DELAY.captures(said) {
        Some(found) => now.timestamp().checked_add(delay(&found[1])?).ok(),
        None => clock(&CLOCK.captures(said)?, now),
    }
}

fn delay(words: &str) -> Option<SignedDuration> {
    let mut seconds = 0.0;
    for part in AMOUNT.captures_iter(words) {
        let unit = match part[2].to_lowercase().as_str() {
            "ms" => 0.001,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86400.0,
            _ => return None,
        };
        seconds += part[1].parse::<f64>().ok()? * unit;
    }
    SignedDuration::try_from_secs_f64(seconds.ceil()).ok()
}

/// A time with no date, or a date with no year, is the next such, unless it has only just passed.
fn clock(found: &Captures, now: &ZonedDateTime) -> Option<Timestamp> {
    let number = |name| found.name(name).and_then(|digits| digits.as_str().parse::<i16>().ok());
    let hour = match found.name("half").map(|half| half.as_str().eq_ignore_ascii_case("pm")) {
        Some(is_afternoon) => number("hour")? % 12 + if is_afternoon { 12 } else { 0 },
        None => number("minute").and(number("hour"))?,
    };
    let time = Time::new(hour as i8, number("minute").unwrap_or(0) as i8, 0, 0).ok()?;
    let now = match found.name("zone") {
        Some(zone) => now.in_tz(zone.as_str()).ok()?,
        None => now.clone(),
    };
    let dates = match found.name("month") {
        Some(month) => {
            let month = MONTHS.iter().position(|name| month.as_str().eq_ignore_ascii_case(name))?;
            let years = number("year").map_or([now.year(), now.year() + 1], |year| [year; 2]);
            let day = number("day")? as i8;
            years.map(|year| Date::new(year, month as i8 + 1, day))
        }
        None => [Ok(now.date()), now.date().tomorrow()],
    };
    let earliest = now.timestamp() - SignedDuration::from_mins(10);
    (dates.into_iter().flatten())
        .flat_map(|date| now.time_zone().to_timestamp(date.to_datetime(time)))
        .find(|&at| at >= earliest)
}
