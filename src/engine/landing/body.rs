//! The body of a card's commit: what changed, and how each criterion was shown to hold.
//!
//! The builder's and the owner's words in it are made inert, and Roll's own paragraph comes last, so
//! nothing in them can pose as a trailer, a revert or a keyword that closes an issue.

use crate::engine::cycle::Cycle;
use crate::{lang, text};

const COLUMNS: usize = 72;
/// Hooks that lint messages usually refuse a line of more than 100 columns.
const LONGEST_WORD: usize = 90;
const LONGEST_PARAGRAPH: usize = 1500;

pub(super) fn write(cycle: &Cycle) -> String {
    let mut paragraphs: Vec<String> =
        cycle.account.iter().map(|summary| fill(summary, "", "")).collect();

    let mut criteria = String::new();
    for checked in cycle.gate.iter().flat_map(|gate| &gate.criteria) {
        let criterion = cycle.brief.criteria.iter().find(|criterion| criterion.id == checked.id);
        let words = criterion.map_or("", |criterion| &criterion.text);
        criteria += &fill(&format!("{} {}: {words}", checked.id, checked.proof.name()), "- ", "  ");
    }
    paragraphs.push(criteria);

    let builder = cycle.builder().map_or("?".to_owned(), |call| text::one_line(&call.agent));
    let reviewer = cycle.review.as_ref().map_or("not reviewed".to_owned(), |review| {
        format!("reviewed by {}", text::one_line(&review.agent))
    });
    paragraphs.push(format!("Built by {builder}, and {reviewer}.\n"));
    paragraphs.retain(|paragraph| !paragraph.trim().is_empty());
    paragraphs.join("\n")
}

/// One paragraph, whose first line starts with `lead` and the others with `indent`.
fn fill(words: &str, lead: &str, indent: &str) -> String {
    let words = text::clip(&text::one_line(words), LONGEST_PARAGRAPH);
    let words: Vec<String> = words.split(' ').map(|word| text::clip(word, LONGEST_WORD)).collect();
    let rows = lang::wrap(&text::defused(&words.join(" ")), COLUMNS - indent.len());
    let mut paragraph = String::new();
    for (index, row) in rows.iter().enumerate() {
        // Git takes a line that starts so for a comment, or for the end of the message.
        let guard = if row.starts_with('#') || row.starts_with("---") { " " } else { "" };
        paragraph += &format!("{}{guard}{row}\n", if index == 0 { lead } else { indent });
    }
    paragraph
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_in_a_summary_speaks_to_git_or_a_forge() {
        let triggers = [
            "Fixes #12",
            "[skip ci]",
            "Roll-Card: US-2",
            "Co-authored-by: A",
            "This reverts commit 1234567",
            "BREAKING CHANGE: all",
        ];
        for trigger in triggers {
            let filled = fill(&format!("Done.\n\n{trigger}"), "", "");
            assert!(!filled.contains(trigger), "{filled}");
            assert_eq!(filled.replace('\u{2060}', ""), format!("Done. {trigger}\n"));
        }
        assert_eq!(fill("--- a/x", "", ""), " --- a/x\n");
    }

    #[test]
    fn no_line_is_too_long_for_a_hook() {
        let filled = fill(&format!("{} {}", "word ".repeat(40), "x".repeat(300)), "- ", "  ");
        assert!(filled.lines().count() > 3);
        assert!(filled.lines().all(|line| line.chars().count() <= 100), "{filled}");
    }
}
