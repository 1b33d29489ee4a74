//! Reads the verdict that a review states in its own words.
//!
//! Only a bare yes accepts: a first sentence that says yes and nothing else, with no reservation
//! after it. A no counts wherever in the verdict it stands.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::role::document::{self, Block, Section, slug};
use crate::text::pattern;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ArtifactVerdict {
    #[serde(alias = "accept-with-notes")]
    Accept,
    Revise,
    Reject,
    Blocked,
}

/// What a review's words amount to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VerdictReading {
    Stated(ArtifactVerdict),
    /// They say yes and more than yes. Roll does not guess what the rest means.
    Qualified,
    /// They say neither yes nor no.
    Silent,
}

impl VerdictReading {
    pub fn verdict(self) -> Option<ArtifactVerdict> {
        match self {
            Self::Stated(verdict) => Some(verdict),
            Self::Qualified | Self::Silent => None,
        }
    }
}

/// The words that may come before the one that decides, as in "I must reject".
const LEAD: &str = "^(?:(?:i|we|it|this|the|change|fix|work|patch|is|am|are|must|should|will|would|\
                    have|has|be|been|to|recommend|verdict)-)*";
const YES: &str =
    "accept(?:ed|able)?|approved?|lgtm|pass(?:ed)?|looks-good|ship-it|ok|yes|通过|接受|批准";

/// Matches a clause, as a slug, that holds one of these. A `^` allows for [`LEAD`].
fn wording(choices: &[&str]) -> Regex {
    let choice = |choice: &&str| match choice.strip_prefix('^') {
        Some(rest) => format!("{LEAD}(?:{rest})"),
        None => format!("(?:^|-)(?:{choice})"),
    };
    let choices: Vec<_> = choices.iter().map(choice).collect();
    pattern(&format!("(?:{})(?:-|$)", choices.join("|")))
}

static BARE_YES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!("^(?:i-|we-)?(?:{YES})(?:-this|-it|-to-me|-with-notes)?(?:-(?:{YES}))?$"))
});
static SOME_YES: LazyLock<Regex> = LazyLock::new(|| wording(&[YES, r"\w*(?:通过|接受|批准)\w*"]));
static RESERVATION: LazyLock<Regex> = LazyLock::new(|| {
    wording(&[
        "but|however|though|although|except|unless|until|if|when|once|after|before|first|only|yet",
        r"pending|provided|assuming|subject-to|as-long-as|condition\w*|still|hold|wait|please",
        "no|not|never|cannot|t|must|should|needs?|requires?|required|missing|broken|fails?|failing",
        r"^(?:fix|add|address)-(?:the|a|an)|\w*(?:但|不|需|须|先|后|前|除非|如果)\w*",
    ])
});
/// A clause that has a word of reservation, and only says that there is none.
static ALL_CLEAR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "^no-(?:further-|blocking-|open-)?(?:changes|corrections|blockers|issues|findings|concerns)\
         (?:-(?:are|were))?(?:-(?:requested|required|needed|found))?$",
    )
});
static AGAINST: LazyLock<[(ArtifactVerdict, Regex); 3]> = LazyLock::new(|| {
    let revise = wording(&[
        "^revise|rework|not-yet$|(?:changes?|revisions?)-(?:are-|is-)?(?:requested|required|needed)",
        "^(?:request(?:ing|ed)?|needs?|requires?)-(?:more-|a-)?(?:changes|work|revisions?|rework|fixes)",
        "^(?:accept(?:ed)?|approved?|lgtm)-(?:only|once|if|when|after|pending|provided|subject-to)|需要?修改",
    ]);
    let reject = wording(&[
        "^reject(?:ed|ing|ion)?|declined?|denied|nack|no-go|(?:no|fail|fails|failed)$",
        "^fail(?:s|ed)?-(?:because|on|due|review)",
        "(?:not|cannot|can-t|don-t|won-t|isn-t|shouldn-t|unable)(?:-(?:be|to|yet|been|safe|fit|recommend))*\
         -(?:accept(?:ed|able|ing)?|approved?|merged?|ship|pass(?:ed)?|ready|met)",
        r"unacceptable|\w*(?:不予?通过|未通过|不接受)\w*|^拒绝|驳回",
    ]);
    let blocked = wording(&["^blocked"]);
    [
        (ArtifactVerdict::Reject, reject),
        (ArtifactVerdict::Revise, revise),
        (ArtifactVerdict::Blocked, blocked),
    ]
});

/// What an artifact's `Verdict` sections say or, with none, its lines that start with `Verdict:`.
/// Where they differ, the least favourable one counts.
pub fn stated_in(artifact: &str) -> VerdictReading {
    let document = document::read(artifact);
    let mut readings: Vec<VerdictReading> =
        document.walk().into_iter().filter_map(read_section).collect();
    if readings.is_empty() {
        for section in document.walk() {
            let lines: Vec<String> = section.blocks.iter().flat_map(Block::lines).collect();
            let Some(at) = lines.iter().position(|line| after_label(line).is_some()) else {
                continue;
            };
            let rest = after_label(&lines[at]).unwrap_or_default();
            readings.push(read(&format!("{rest}\n{}", lines[at + 1..].join("\n"))));
        }
    }
    let favour = |reading: &VerdictReading| match reading {
        VerdictReading::Stated(
            ArtifactVerdict::Reject | ArtifactVerdict::Revise | ArtifactVerdict::Blocked,
        ) => 0,
        VerdictReading::Qualified => 1,
        VerdictReading::Stated(ArtifactVerdict::Accept) => 2,
        VerdictReading::Silent => 3,
    };
    readings.into_iter().min_by_key(favour).unwrap_or(VerdictReading::Silent)
}

/// `None` unless the section is a verdict.
fn read_section(section: &Section) -> Option<VerdictReading> {
    let in_title = after_label(&section.title)?;
    if let [Block::Json(Value::Bool(false))] = section.blocks[..] {
        return Some(VerdictReading::Stated(ArtifactVerdict::Reject));
    }
    // A document that is itself called Verdict has the real one among its sections.
    if section.subsections.iter().any(|below| after_label(&below.title).is_some()) {
        return None;
    }
    Some(read(&format!("{in_title}\n{}", section.lines().join("\n"))))
}

/// What follows `Verdict`, in a text that starts with that word.
fn after_label(text: &str) -> Option<&str> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^\P{L}*(?:(?:final|overall)\P{L}+)?verdict(?:\s*\((?:final|overall)\))?(\P{L}.*)?$",
        )
    });
    Some(LABEL.captures(text)?.get(1).map_or("", |rest| rest.as_str()))
}

/// What these words amount to.
pub fn read(words: &str) -> VerdictReading {
    let ticked: Vec<_> = words.lines().filter(|line| !line.contains("[ ]")).collect();
    let words = ticked.join("\n").replace("[x]", "").replace("[X]", "").replace(" - ", ":");
    let mut clauses = split(&words, "\n.,;:!?()—–。，；：！？");
    clauses.retain(|clause| !ALL_CLEAR.is_match(clause));
    for clause in &clauses {
        if let Some((verdict, _)) = AGAINST.iter().find(|(_, no)| no.is_match(clause)) {
            return VerdictReading::Stated(*verdict);
        }
    }
    // A comma does not end a sentence, and a question is no answer.
    let sentences = split(&words.replace(['?', '？'], " question "), "\n.:!—–。：！");
    let Some(first) = sentences.first() else { return VerdictReading::Silent };
    if BARE_YES.is_match(first) && !clauses.iter().any(|clause| RESERVATION.is_match(clause)) {
        VerdictReading::Stated(ArtifactVerdict::Accept)
    } else if SOME_YES.is_match(first) {
        VerdictReading::Qualified
    } else {
        VerdictReading::Silent
    }
}

/// The pieces between `marks`, as slugs, without numbers and labels such as `Decision`.
fn split(words: &str, marks: &str) -> Vec<String> {
    let is_label = |piece: &String| {
        ["verdict", "decision", "result", "status", "outcome"].contains(&piece.as_str())
            || piece.chars().all(|c| c.is_ascii_digit())
    };
    words.split(|c| marks.contains(c)).map(slug).filter(|piece| !is_label(piece)).collect()
}

#[cfg(test)]
mod tests {
    use super::ArtifactVerdict::{Accept, Blocked, Reject, Revise};
    use super::VerdictReading::{Qualified, Silent, Stated};
    use super::*;

    #[test]
    fn only_a_bare_yes_accepts_and_a_no_is_read_in_any_common_wording() {
        let accepts = "accept-with-notes|**Approved**. No changes requested|I accept this|Pass|\
                       Accept: no blockers|Decision: LGTM|- [x] Accept\n- [ ] Reject|通过|\
                       Accept.\n\nEach criterion has a test.";
        let qualified = "Approved, with one condition|Accept. The race must be fixed first.|\
                         LGTM modulo the race|Approved?|Conditionally approved|I would accept it|\
                         Accept\n\nWait for the migration|Accept (see below)|通过，但要先加锁";
        let rejects = "**Rejected**, see below|Do not accept|I can't approve this|No.|FAIL - flaky|\
                       Not acceptable: reject this.|Sadly this is not ready|Accept? No|### Reject|\
                       - [ ] Accept\n- [x] Reject|Looks good, but do not merge|不通过|\
                       LGTM, but do not merge until it is locked|Accepted criteria are not met";
        let revises = "Changes requested|request_changes|It needs more work|Accept only with a test|\
                       Approve after fixing the null check|Approved? Not yet.";
        let filler = "- one\n- two|Acceptance criteria are below|No changes requested|\
                      It rejects empty names|Nothing to reject";
        for (all, reading) in [
            (accepts, Stated(Accept)),
            (qualified, Qualified),
            (rejects, Stated(Reject)),
            (revises, Stated(Revise)),
            ("Blocked on the schema", Stated(Blocked)),
            (filler, Silent),
        ] {
            for words in all.split('|') {
                let page = format!("## Verdict\n{words}\n## Evidence\nRejected: none\n");
                assert_eq!(stated_in(&page), reading, "{words}");
            }
        }
    }

    #[test]
    fn a_verdict_is_found_under_its_heading_label_or_key() {
        for text in [
            "# Verdict\n\n## 1. Verdict\r\nReject",
            "## Verdict\r\rReject\r",
            "Verdict\n-------\nReject",
            "**Final verdict:** reject",
            "## Verdict\nAccept\n## Final verdict\nReject",
            r#"{"evidence": {"verdict": "accept"}, "Verdict": "reject"}"#,
            r#"{"review": {"verdict": {"decision": "rejected"}}}"#,
        ] {
            assert_eq!(stated_in(text), Stated(Reject), "{text}");
        }
    }
}
