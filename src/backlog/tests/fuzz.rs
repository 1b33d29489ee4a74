//! Mutates sample files, and checks what must hold for any text at all.
//!
//! A short seeded run is part of `cargo test`. The long ones take `FUZZ_SECONDS` and `FUZZ_SEED`.

use std::panic::catch_unwind;
use std::time::{Duration, Instant};

use crate::backlog::edit::with_statuses;
use crate::backlog::spec::Spec;
use crate::backlog::{Row, Status, table};
use crate::text::one_line;

const BACKLOGS: &[&str] = &[
    "# Backlog\n\n## Epic: shop\n| Story | Description | Status |\n|---|---|---|\n\
     | [US-1](.roll/features/shop/US-1/spec.md) | 保存 a \\| b `depends-on:FIX-2,US-3` | 📋 Todo |\n\
     | FIX-2 | Crash [roll:manual-merge] | 🔒 Blocked [why] → US-1 |\n",
    "Status | ID | Title | Depends on\r\n:--|--|--|--\r\ndone | us-1 | One | US-2\r\nWIP | **US-2** | Two |\r\n",
    "| US-1 | a `split-from:US-9` | ✅ Done [legacy] | <!-- note -->\n```\n| US-2 | b | Todo |\n```\n\
     <!--\n| US-3 | c | Todo |\n-->\n| US-4 | d | 📋 Todo [reopened 1a2b3c4d] |",
];

const SPECS: &[&str] = &[
    "---\nid: US-1\ntitle: a: b\ndeliverable_url: [/a, \"/b\"]\ndeliverable_cmd:\n  - 'x y'\n\
     expected_evidence:\n  - {target: npm, outward: {mode: owner-attested}}\n---\n\n# US-1\n\n\
     ## Acceptance Criteria\n- [ ] One\n  more\n  verify: `true`\n- [x] 截图\n  suggested-check: false\n",
    "## US-2 Other\r\n**AC:**\r\n- [ ] a\r\n### US-1 Own\r\n**AC:**\r\n1. b\r\n   verify:\r\n   ```sh\r\n   c\r\n   ```\r\n",
    "<!-- a\n## AC\n-->\n## 验收标准\n* [ ] a\n> verify: b\n~~~\n- [ ] c\n~~~\n",
];

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "|", "\\", "\\|", "\n", "\r\n", "\r", " ", "  ", "\t", "`", "```", "~~~", "~~", "<!--", "-->", "[", "]", "(",
    ")", "](", "**", "_", "#", "## ", "---", "-", ":", "：", ",", "，", "&#", "&#124;", "&#32;", ";", "\"", "'", ">",
    "US-1", "fix-2b", "depends-on:", "Depends on: ", "split-from:", "task-key:", "est_min:", "manual-merge",
    "autofix", "none", "and ", "✅", "📋", "⏸", "🗑️", "Done", "Todo", "Blocked", "[legacy]", "[reopened ", "待复评",
    "ID", "Status", "Title", "- [ ] ", "verify:", "holds:", "**AC:**", "é", "İ", "\u{3000}", "\u{A0}", "\u{202E}",
    "\u{2028}", "\u{85}", "\u{FEFF}", "\x1b[31m", "\x1b", "🚀",
];

/// SplitMix64.
pub struct Dice(pub u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % limit as u64) as usize
    }

    fn pick<'a>(&mut self, from: &[&'a str]) -> &'a str {
        from[self.below(from.len())]
    }

    fn span(&mut self, text: &str) -> std::ops::Range<usize> {
        let start = text.floor_char_boundary(self.below(text.len() + 1));
        let longest = [1, 4, 16, 80][self.below(4)];
        start..text.floor_char_boundary(start + self.below(longest))
    }

    pub fn mutate(&mut self, samples: &[&str]) -> String {
        let mut text = self.pick(samples).to_owned();
        let most = [2, 6, 24][self.below(3)];
        for _ in 0..=self.below(most) {
            let other = self.pick(samples);
            let new = match self.below(6) {
                0 => String::new(),
                1 => other[self.span(other)].to_owned(),
                2 => char::from_u32(1 + self.below(0x3100) as u32).into_iter().collect(),
                3 => [self.pick(PIECES), self.pick(PIECES), self.pick(PIECES)].concat(),
                _ => self.pick(PIECES).to_owned(),
            };
            text.replace_range(self.span(&text), &new);
        }
        text
    }
}

fn check_backlog(text: &str) {
    let before = table::parse(text).backlog;
    for row in before.rows() {
        assert_eq!(row.title, one_line(&row.title));
        assert!(before.row(&row.id).is_some());
        let is_reported = before.problems().iter().any(|p| p.card.as_ref() == Some(&row.id));
        assert!(row.fault.is_none() || is_reported);
    }
    let reason = one_line(&text[text.floor_char_boundary(text.len().saturating_sub(30))..]);
    let status = [Status::Done, Status::TODO, Status::Legacy, Status::Blocked(reason)];
    let status = &status[text.len() % status.len()];
    let after = table::parse(&with_statuses(text, |_| Some(status.clone())).0).backlog;
    let rest = |row: &Row| (row.id.clone(), row.line, row.title.clone(), row.link.clone());
    assert!(before.rows().iter().map(rest).eq(after.rows().iter().map(rest)));
    let is_todo = |status: &Status| matches!(status, Status::Todo { .. });
    for row in after.rows() {
        assert!(row.status == *status || is_todo(&row.status) && is_todo(status));
    }
}

fn check_spec(text: &str) {
    let id = "US-1".parse().unwrap();
    for shared_by in [None, Some(&id)] {
        let Ok(spec) = Spec::parse(text, shared_by) else { continue };
        if let Ok(display) = spec.display() {
            assert!(display.commands.iter().all(|command| !command.is_empty()));
        }
        for (at, criterion) in spec.criteria.iter().enumerate() {
            assert_eq!(criterion.id, format!("AC{}", at + 1));
            assert_eq!(criterion.text, one_line(&criterion.text));
            assert!(criterion.verify.iter().all(|command| !command.trim().is_empty()));
        }
    }
}

fn fuzz(samples: &[&str], check: fn(&str), seed: u64, mut goes_on: impl FnMut(u64) -> bool) -> u64 {
    let mut dice = Dice(seed);
    let mut cases = 0;
    while goes_on(cases) {
        let text = dice.mutate(samples);
        assert!(catch_unwind(|| check(&text)).is_ok(), "case {cases} of seed {seed}: {text:?}");
        cases += 1;
    }
    cases
}

fn fuzz_for_long(samples: &[&str], check: fn(&str)) {
    let setting = |name, usual| std::env::var(name).map_or(usual, |value| value.parse().unwrap());
    let end = Instant::now() + Duration::from_secs(setting("FUZZ_SECONDS", 600));
    let cases = fuzz(samples, check, setting("FUZZ_SEED", 2), |_| Instant::now() < end);
    println!("{cases} cases");
}

#[test]
fn a_mangled_backlog_is_read_and_edited_soundly() {
    check_backlog("``` US-1 | The edit must not make this a fence | `Todo`");
    check_backlog("US-1<!-- | The edit must not open a comment | --> Todo |");
    fuzz(BACKLOGS, check_backlog, 1, |cases| cases < 2000);
}

#[test]
fn a_mangled_spec_is_read_soundly() {
    fuzz(SPECS, check_spec, 1, |cases| cases < 2000);
}

#[test]
#[ignore = "takes ten minutes"]
fn the_backlog_parser_survives_long_fuzzing() {
    fuzz_for_long(BACKLOGS, check_backlog);
}

#[test]
#[ignore = "takes ten minutes"]
fn the_spec_parser_survives_long_fuzzing() {
    fuzz_for_long(SPECS, check_spec);
}
