//! The owner's local time, which decides what a day is.

use anyhow::Result;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::lang::t;
use crate::text;

#[derive(Clone)]
pub struct Clock {
    pub now: Timestamp,
    pub zone: TimeZone,
}

/// It has 23 or 25 hours when the clocks change.
#[derive(Clone, Copy, Debug)]
pub struct Day {
    pub date: Date,
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Day {
    pub fn holds(&self, time: Timestamp) -> bool {
        (self.start..self.end).contains(&time)
    }
}

/// `Mar 01`.
pub fn day_of(date: Date) -> String {
    date.strftime(&t!("%b %d")).to_string()
}

impl Clock {
    pub fn system() -> Self {
        Self { now: Timestamp::now(), zone: TimeZone::system() }
    }

    pub fn date(&self, time: Timestamp) -> Date {
        self.zone.to_datetime(time).date()
    }

    /// Today and the days before it, oldest first.
    pub fn days(&self, count: u16) -> Result<Vec<Day>> {
        let start = |date: Date| -> Result<Timestamp> {
            Ok(date.to_zoned_datetime(self.zone.clone())?.start_of_day()?.timestamp())
        };
        let day = |ago: u16| {
            let date = self.date(self.now).checked_sub(Span::new().days(ago))?;
            Ok(Day { date, start: start(date)?, end: start(date.tomorrow()?)? })
        };
        (0..count).rev().map(day).collect()
    }

    pub fn format(&self, time: Timestamp, format: &str) -> String {
        self.zone.to_datetime(time).strftime(format).to_string()
    }

    /// `Mar 01 14:05`.
    pub fn moment(&self, time: Timestamp) -> String {
        format!("{} {}", day_of(self.date(time)), self.format(time, "%H:%M"))
    }

    /// How long something took, or has taken so far.
    pub fn took(&self, start: Timestamp, end: Option<Timestamp>) -> String {
        text::duration(start.duration_until(end.unwrap_or(self.now).max(start)).unsigned_abs())
    }
}
