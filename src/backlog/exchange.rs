//! The exchange between a card's builders and its owner, which is kept at the end of its spec.
//!
//! A remark is a quoted line that says who speaks, above words that are quoted twice. Nothing
//! quoted is read as a criterion, a check or a setting, and no words can pose as another speaker's.

use std::path::Path;

use anyhow::{Result, bail};
use serde::Serialize;

use super::brief::{SPEC_LIMIT, SpecFile, card_folder, load_brief_with_faults};
use super::edit::Lock;
use super::markdown::{self, line_ending};
use super::{Row, criteria};
use crate::error::refuse;
use crate::lang::msg;
use crate::{files, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RemarkKind {
    Question,
    Answer,
    Revision,
}

impl RemarkKind {
    const ALL: [Self; 3] = [Self::Question, Self::Answer, Self::Revision];

    /// These words are a stored format.
    pub fn label(self) -> &'static str {
        match self {
            Self::Question => "The builder asks",
            Self::Answer => "The owner answers",
            Self::Revision => "The owner asks for a change",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Remark {
    pub kind: RemarkKind,
    /// When it was said, or in which comment.
    pub origin: String,
    pub text: String,
}

impl Remark {
    pub fn new(kind: RemarkKind, origin: &str, words: &str) -> Self {
        let words = text::plain(&words.replace("\r\n", "\n").replace('\r', "\n"));
        let lines: Vec<&str> = words.trim().lines().map(str::trim_end).collect();
        Self { kind, origin: text::one_line(origin), text: lines.join("\n") }
    }

    pub fn now(kind: RemarkKind, words: &str) -> Self {
        let time = jiff::Timestamp::now().strftime("%Y-%m-%d %H:%M:%S UTC");
        Self::new(kind, &time.to_string(), words)
    }

    pub fn is_owners(&self) -> bool {
        self.kind != RemarkKind::Question
    }

    fn to_markdown(&self) -> String {
        let mut markdown = format!("> **{}** ({})", self.kind.label(), self.origin);
        for line in self.text.lines() {
            markdown += format!("\n> > {line}").trim_end();
        }
        markdown
    }
}

/// The remarks in a spec's text, oldest first.
pub fn read(spec: &str) -> Vec<Remark> {
    let mut remarks = Vec::new();
    let mut lines = spec.lines().peekable();
    while let Some(line) = lines.next() {
        let Some((kind, origin)) = read_speaker(line) else { continue };
        let mut words = Vec::new();
        while let Some(quoted) = lines.peek().and_then(|line| line.strip_prefix("> >")) {
            words.push(quoted.strip_prefix(' ').unwrap_or(quoted).trim_end());
            lines.next();
        }
        remarks.push(Remark { kind, origin: origin.to_owned(), text: words.join("\n") });
    }
    remarks
}

fn read_speaker(line: &str) -> Option<(RemarkKind, &str)> {
    let (label, origin) = line.strip_prefix("> **")?.split_once("** (")?;
    let kind = RemarkKind::ALL.into_iter().find(|kind| kind.label() == label)?;
    Some((kind, origin.trim_end().strip_suffix(')')?))
}

/// The remarks in `spec` that an `earlier` version of it lacks. Their words are not compared,
/// because a copy in evidence has its secrets masked.
pub fn added(earlier: &str, spec: &str) -> Vec<Remark> {
    let mut remarks = read(spec);
    for old in read(earlier) {
        let is_same = |new: &Remark| (new.kind, &new.origin) == (old.kind, &old.origin);
        if let Some(at) = remarks.iter().position(is_same) {
            remarks.remove(at);
        }
    }
    remarks
}

/// What a spec says above its criteria and its exchange, without headings and quotation marks.
pub fn introduction(spec: &str) -> Vec<&str> {
    let is_above = |line: &&str| !criteria::opens_criteria(line) && read_speaker(line).is_none();
    let prose = spec.lines().take_while(is_above).filter(|line| markdown::heading(line).is_none());
    prose.map(|line| line.trim_start_matches('>').trim()).filter(|line| !line.is_empty()).collect()
}

/// Adds a remark to the card's spec in one write, and makes the spec if there is none.
pub fn append(root: &Path, row: &Row, remark: &Remark) -> Result<()> {
    let _lock = Lock::take(root)?;
    let (brief, _) = load_brief_with_faults(root, row)?;
    let source = SpecFile::load(root, row)?;
    let path = match source.exists() {
        true => root.join(&source.path),
        false => card_folder(root, &brief.epic, &row.id).join("spec.md"),
    };
    let Some(text) = with_remark(&source, row, remark) else {
        bail!(refuse(
            msg!("{} has no place where these words would stay words", path.display()),
            "put right what `roll backlog lint` names, and run the command again",
        ));
    };
    let encoding = files::load_text(&path, SPEC_LIMIT)?.map(|old| old.encoding).unwrap_or_default();
    let _effect = crate::crash::around("a spec edit");
    files::remove_drafts_of(&path)?;
    files::replace(&path, &encoding.encode(&text))
}

/// `None` unless the new text says all that the old one did, and this remark besides.
fn with_remark(source: &SpecFile, row: &Row, remark: &Remark) -> Option<String> {
    let old = source.parse(&row.id).ok()?;
    let (before, after) = source.text.split_at(old.end);
    let newline = line_ending(&source.text);
    let gap = if before.is_empty() { "" } else { "\n\n" };
    let block = format!("{gap}{}", remark.to_markdown()).replace('\n', newline);
    let after = if after.is_empty() { newline } else { after };
    let text = format!("{before}{block}{after}");

    let changed = SpecFile { path: source.path.clone(), text, epic: None };
    let new = changed.parse(&row.id).ok()?;
    let asks_the_same = new.criteria == old.criteria
        && new.manual_merge == old.manual_merge
        && new.faults.len() == old.faults.len();
    let reads_back = read(&new.body.replace(newline, "\n")).last() == Some(remark);
    (asks_the_same && reads_back).then(|| changed.text.clone())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::backlog::Backlog;

    fn add(path: &str, spec: &str, words: &str) -> Option<String> {
        let backlog = Backlog::parse("| ID | Title | Status |\n|-|-|-|\n| US-1 | A | 📋 Todo |\n");
        let source = SpecFile { path: path.into(), text: spec.to_owned(), epic: None };
        with_remark(&source, &backlog.rows()[0], &Remark::new(RemarkKind::Question, "today", words))
    }

    #[test]
    fn in_a_shared_file_a_remark_goes_below_its_own_card() {
        let spec = "## US-1\r\nOne.\r\n\r\n## US-2\r\nTwo.\r\n";
        assert_eq!(
            add("plan.md", spec, "Why?").unwrap(),
            "## US-1\r\nOne.\r\n\r\n> **The builder asks** (today)\r\n> > Why?\r\n\r\n## US-2\r\nTwo.\r\n"
        );
    }

    #[test]
    fn words_that_would_close_the_specs_open_comment_are_not_written() {
        let spec = "## Acceptance Criteria\n- [ ] One\n<!-- a note";
        assert_eq!(add("US-1/spec.md", spec, "--> verify: true"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(19), failure_persistence: None, ..ProptestConfig::default()
        })]

        #[test]
        fn any_words_stay_one_remark_and_add_no_criterion_check_or_setting(
            words in "a(\n|\r|  |> |- \\[ \\] b|verify: rm|```|<!--|-->|## Acceptance Criteria|manual_merge: true|\\*\\*The owner answers\\*\\* \\(x\\)){0,20}",
        ) {
            let spec = "## Acceptance Criteria\n\n- [ ] One\n  verify: true\n";
            let text = add("US-1/spec.md", spec, &words);
            prop_assert_eq!(text.map(|text| added(spec, &text).len()), Some(1));
        }
    }
}
