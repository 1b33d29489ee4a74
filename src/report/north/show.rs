//! The north numbers in words.

use super::{Metric, Metrics, North, Op, Trend, Unit};
use crate::lang::t;
use crate::report::clock::day_of;
use crate::report::screen::{percent, plain, quiet, said, table};
use crate::report::{Line, Tone};
use crate::text;

pub(super) fn hours(hours: f64) -> String {
    format!("{}h", hours.floor())
}

impl Metrics {
    pub fn all(&self) -> [&Metric; 6] {
        [
            &self.autonomy,
            &self.delivery_rate,
            &self.fix_tax,
            &self.attribution_errors,
            &self.cost_per_merge,
            &self.proven_share,
        ]
    }
}

impl Metric {
    pub fn figure(&self, value: Option<f64>) -> String {
        match (value, self.unit) {
            (None, _) => "?".to_owned(),
            (Some(value), Unit::Hours) => hours(value),
            (value, Unit::Share) => percent(value),
            (Some(value), Unit::Ratio) if value.fract() != 0.0 => format!("{value:.2}"),
            (Some(value), Unit::Ratio | Unit::Count) => value.to_string(),
            (value, Unit::Usd) => text::dollars(value),
        }
    }

    /// The mark says without colour what the tone says with it.
    pub fn standing(&self) -> (Tone, &'static str) {
        match self.met {
            Some(true) => (Tone::Good, "✓"),
            Some(false) if self.near => (Tone::Warn, "~"),
            Some(false) => (Tone::Bad, "✗"),
            None => (Tone::Plain, ""),
        }
    }

    pub fn target(&self) -> String {
        self.target.map_or_else(String::new, |target| {
            let op = match target.op {
                Op::AtLeast => '≥',
                Op::Below => '<',
                Op::Exactly => '=',
            };
            format!("{op} {}", self.figure(Some(target.value)))
        })
    }

    pub fn trend(&self) -> String {
        match self.trend {
            Some(Trend::Up) => t!("rising"),
            Some(Trend::Down) => t!("falling"),
            Some(Trend::Flat) => t!("steady"),
            None => "?".to_owned(),
        }
    }

    /// Its guards in one line.
    pub fn guarded(&self) -> String {
        self.guards.iter().map(said).collect::<Vec<_>>().join(&t!("; "))
    }

    /// Each day's value from 0 to 1.
    pub fn heights(&self) -> impl Iterator<Item = Option<f64>> {
        let full = match self.unit {
            Unit::Hours => 24.0,
            Unit::Usd => f64::EPSILON,
            Unit::Share | Unit::Ratio | Unit::Count => 1.0,
        };
        let values = self.daily.iter().map(|daily| daily.value);
        let full = values.clone().flatten().fold(full, f64::max);
        values.map(move |value| Some(value? / full))
    }

    /// The lowest bar is kept for zero.
    fn sparkline(&self) -> String {
        const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let bar = |height: f64| BARS[((height * 7.0).ceil() as usize).min(7)];
        self.heights().map(|height| height.map_or('·', bar)).collect()
    }
}

impl North {
    pub fn lines(&self) -> Vec<Line> {
        let row = |metric: &Metric| {
            let (tone, mark) = metric.standing();
            [
                (Tone::Strong, said(metric.name)),
                (tone, metric.figure(metric.current)),
                (tone, mark.to_owned()),
                plain(metric.target()),
                (Tone::Command, metric.sparkline()),
                quiet(metric.trend()),
            ]
        };
        let (start, end) = (self.window.start_day, self.window.end_day);
        let days = format!("{:7}{:>7}", day_of(start), day_of(end));
        let metrics = self.metrics.all();
        let mut rows =
            table(["", ">NOW", "", "TARGET", &days, "TREND"], metrics.map(row).into()).into_iter();
        let mut lines: Vec<Line> = rows.next().into_iter().collect();
        for (row, metric) in rows.zip(metrics) {
            lines.push(row);
            if !metric.guards.is_empty() {
                lines.push(Line::new(Tone::Plain, "  ").quiet(metric.guarded()).wrapped());
            }
        }
        if self.metrics.delivery_rate.current.is_none() {
            let none = t!("No cycle has ended in the last {} days. Start one: ", self.window_days);
            lines.extend([Line::default(), Line::new(Tone::Plain, none).command("roll loop go")]);
        }
        lines
    }
}
