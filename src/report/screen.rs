//! Lines of a screen. Nothing gets into one without losing its control characters, and widths are
//! counted in a terminal's columns.

use serde::ser::{SerializeStruct, Serializer};
use unicode_width::UnicodeWidthStr;

use crate::lang::{self, t};
use crate::ledger::Spend;
use crate::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Strong,
    Quiet,
    Good,
    Warn,
    Bad,
    /// Something to type.
    Command,
}

/// What becomes of a line that is wider than the screen.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Overflow {
    #[default]
    Clip,
    /// Its last span goes on below itself.
    Wrap,
    /// It is left to the terminal, so that a command or a path can be copied.
    Keep,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Line {
    spans: Vec<(Tone, String)>,
    overflow: Overflow,
}

impl Line {
    pub fn new(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().and(tone, text)
    }

    /// The start of a row of a list of facts.
    pub fn labelled(label: &str) -> Self {
        Self::headed(Tone::Quiet, label)
    }

    pub fn headed(tone: Tone, label: &str) -> Self {
        Self::new(tone, lang::pad(&lang::say(label), 12))
    }

    pub fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        let text = text.as_ref();
        let is_safe = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
        let text =
            if is_safe { text.to_owned() } else { text::plain(text).replace(['\n', '\t'], " ") };
        self.spans.push((tone, text));
        self
    }

    pub fn plain(self, text: impl AsRef<str>) -> Self {
        self.and(Tone::Plain, text)
    }

    pub fn quiet(self, text: impl AsRef<str>) -> Self {
        self.and(Tone::Quiet, text)
    }

    pub fn command(self, text: impl AsRef<str>) -> Self {
        self.and(Tone::Command, text).whole()
    }

    pub fn wrapped(self) -> Self {
        Self { overflow: Overflow::Wrap, ..self }
    }

    pub fn whole(self) -> Self {
        Self { overflow: Overflow::Keep, ..self }
    }

    /// Adds the parts with a dot between them.
    pub fn parts(self, parts: impl IntoIterator<Item = (Tone, String)>) -> Self {
        parts.into_iter().enumerate().fold(self, |line, (at, (tone, part))| {
            line.quiet(if at == 0 { "" } else { " · " }).and(tone, part)
        })
    }

    pub fn spans(&self) -> &[(Tone, String)] {
        &self.spans
    }

    /// Rewrites the spans that may hold a path.
    pub fn with_paths(mut self, shorten: impl Fn(&str) -> String) -> Self {
        for (_, text) in self.spans.iter_mut().filter(|(_, text)| text.contains('/')) {
            *text = shorten(text);
        }
        self
    }

    fn width(&self) -> usize {
        self.spans.iter().map(|(_, text)| text.width()).sum()
    }

    pub fn fit(mut self, columns: usize) -> Vec<Self> {
        if self.width() <= columns || self.overflow == Overflow::Keep {
            return vec![self];
        }
        if self.overflow == Overflow::Wrap
            && let Some((tone, last)) = self.spans.pop()
        {
            let indent = self.width();
            let mut rows = lang::wrap(&last, columns.saturating_sub(indent).max(10)).into_iter();
            let first = self.and(tone, rows.next().unwrap_or_default());
            let below = rows.map(|row| Self::new(Tone::Plain, " ".repeat(indent)).and(tone, row));
            return [first].into_iter().chain(below).collect();
        }
        let (mut room, mut kept) = (columns, Self::default());
        for (tone, text) in self.spans {
            if text.width() >= room {
                kept.spans.push((tone, clip(&format!("{text}…"), room)));
                break;
            }
            room -= text.width();
            kept.spans.push((tone, text));
        }
        vec![kept]
    }
}

/// [`text::clip`] counts characters, and an emoji can be wider than the sum of its own.
fn clip(text: &str, columns: usize) -> String {
    let mut shorter = (1..=columns).rev().map(|columns| text::clip(text, columns));
    shorter.find(|clipped| clipped.width() <= columns).unwrap_or_default()
}

/// [`align`] for a screen, on which one long cell must not push the later columns out of sight.
pub fn table<const N: usize>(headings: [&str; N], mut rows: Vec<[(Tone, String); N]>) -> Vec<Line> {
    const WIDEST: usize = 32;
    for (_, cell) in rows.iter_mut().flat_map(|row| &mut row[..N - 1]) {
        if !cell.bytes().all(|byte| matches!(byte, b' '..=b'~')) || cell.len() > WIDEST {
            *cell = clip(&text::one_line(cell), WIDEST);
        }
    }
    align(headings, rows)
}

/// Aligns rows below their headings. A heading that starts with `>` is for figures, which are set
/// to the right. The last column takes the room that is left.
pub fn align<const N: usize>(headings: [&str; N], rows: Vec<[(Tone, String); N]>) -> Vec<Line> {
    let head = headings.map(|heading| (Tone::Quiet, lang::say(heading.trim_start_matches('>'))));
    let rows: Vec<_> = [head].into_iter().chain(rows).collect();
    let mut widths = [0; N];
    for row in &rows {
        for ((_, cell), width) in row.iter().zip(&mut widths).take(N - 1) {
            *width = cell.width().max(*width);
        }
    }
    if headings[N - 1].starts_with('>') {
        widths[N - 1] = rows.iter().map(|row| row[N - 1].1.width()).max().unwrap_or(0);
    }
    let line = |row: [(Tone, String); N]| {
        let (mut line, mut gap) = (Line::default(), 0);
        for (((tone, cell), width), heading) in row.into_iter().zip(widths).zip(headings) {
            let spare = width.saturating_sub(cell.width());
            let (before, after) = if heading.starts_with('>') { (spare, 0) } else { (0, spare) };
            gap += before;
            if !cell.is_empty() {
                line = line.plain(" ".repeat(std::mem::take(&mut gap))).and(tone, cell);
            }
            gap += after + 2;
        }
        line
    };
    rows.into_iter().map(line).collect()
}

pub fn plain(text: impl ToString) -> (Tone, String) {
    (Tone::Plain, text.to_string())
}

pub fn quiet(text: impl ToString) -> (Tone, String) {
    (Tone::Quiet, text.to_string())
}

/// Roll's own words, on one line and in the owner's language.
pub fn said(words: impl std::fmt::Display) -> String {
    text::one_line(&lang::say(words))
}

/// `$1.25`, `?` when no call's cost is known, and `$1.25+` when only some are.
pub fn cost(spend: &Spend) -> String {
    let more = if spend.usd().is_some() && spend.unpriced_calls > 0 { "+" } else { "" };
    format!("{}{more}", text::dollars(spend.usd()))
}

/// A [`Spend`] as the two JSON fields that reports have for it, with `#[serde(flatten)]`.
pub fn spend_fields<S: Serializer>(spend: &Spend, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_struct("Spend", 2)?;
    fields.serialize_field("spend_usd", &spend.usd())?;
    fields.serialize_field("unpriced_calls", &spend.unpriced_calls)?;
    fields.end()
}

/// [`cost`] among other figures, where a bare `?` would not say what is unknown.
pub fn cost_part(spend: &Spend) -> (Tone, String) {
    plain(spend.usd().map_or(t!("cost ?"), |_| cost(spend)))
}

pub fn percent(share: Option<f64>) -> String {
    // Rounding down keeps a near miss from showing as its target, or as 100%.
    share.map_or("?".to_owned(), |share| format!("{}%", (share * 100.0 + 1e-9).floor()))
}

/// `None` when there is nothing to divide by.
pub fn ratio(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn text_of(line: &Line) -> String {
        line.spans.iter().map(|(_, text)| text.as_str()).collect()
    }

    #[test]
    fn chinese_and_emoji_keep_the_columns_aligned() {
        let rows = ["abc", "修复登录", "❤️👩‍👩‍👧", "\x1b[31mred"].map(|cell| [plain(cell), plain("|")]);
        for line in &table(["A", "B"], rows.to_vec())[1..] {
            assert_eq!(text_of(line).width(), 11, "{line:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(8),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_fitted_line_is_no_wider_than_the_screen_and_has_no_control_character(
            text in "(word |修复|❤️|👩‍👩‍👧|\x1b\\[2J|\u{9b}|\r|\n|\t|\x07){0,60}",
            columns in 30..100_usize,
        ) {
            let line = Line::labelled("Label").plain(text.replace("word", " word"));
            for line in line.clone().fit(columns).into_iter().chain(line.wrapped().fit(columns)) {
                prop_assert!(line.width() <= columns, "{line:?}");
                prop_assert!(!text_of(&line).contains(char::is_control));
            }
        }
    }
}
