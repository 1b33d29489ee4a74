//! Reads the verdict that a review states in its own words.
//!
//! Only a bare yes accepts: a first sentence that says yes and nothing else. What follows it has to
//! read as plain statements, with no word of reservation. Any other no counts wherever it stands.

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
const YES: &str = "accept(?:ed|able)?|approved?|lgtm|pass(?:ed)?|looks-good|ship-it|ok|yes|good-to-go|\
                   ready-to-merge|(?:审核|评审)?通过|接受|批准|同意";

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
static SOME_YES: LazyLock<Regex> =
    LazyLock::new(|| wording(&[YES, r"^merge|conditional|\w*(?:通过|接受|批准|同意|合并)\w*"]));
/// How a sentence that only describes the work begins. An order or a condition begins otherwise.
static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "^(?:(?:the|this|that|these|it|its|they|all|each|every|both|everything|i|we|tests?|checks?|\
         verified|confirmed|good|nice|well|clean|looks|thanks)(?:-|$)|测试|所有|全部|每|代码|实现|改动|已)",
    )
});
static RESERVATION: LazyLock<Regex> = LazyLock::new(|| {
    wording(&[
        "but|however|though|although|except|unless|until|if|when|once|after|before|first|only|yet",
        r"pending|provided|assuming|subject-to|as-long-as|condition\w*|contingent|still|hold|wait|please",
        "no|not|never|cannot|t|must|should|needs?|requires?|required|missing|broken|fails?|failing",
        "remains?|remaining|outstanding|unresolved|blockers?|blocking|caveats?|reservations?|has-to",
        r"^(?:just-)?(?:fix|add|address)-(?:the|a|an)|\w*(?:但|不|需|须|先|后|前|再|请|仍|除非|如果)\w*",
    ])
});
/// Has a word of reservation, and only says that there is none.
static ALL_CLEAR: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)(?:\b(?:and|with) )?\bno (?:(?:further|blocking|open) )?(?:changes|corrections|rework|blockers|issues|findings|concerns|regressions)(?: (?:is|are|were))?(?: (?:requested|required|needed|found))?\s*(?<end>[.,;!\n]|$)|无需修改|没有问题|不错",
    )
});
static CLAUSE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r" - |[\n.,;:!?()—–。，；：！？]"));
/// After a yes, "is not accepted" may describe the code. Of a merge, it can only be a verdict.
static MERGING: LazyLock<Regex> =
    LazyLock::new(|| wording(&[r"merge[ds]?|merging|ship|\w*合并\w*"]));
static AGAINST: LazyLock<[(ArtifactVerdict, Regex); 3]> = LazyLock::new(|| {
    let revise = wording(&[
        "^revise|rework|not-yet$|(?:changes?|revisions?)-(?:are-|is-)?(?:requested|required|needed)",
        "^(?:request(?:ing|ed)?|needs?|requires?)-(?:more-|a-)?(?:changes|work|revisions?|rework|fix|fixes|tests?)",
        "^(?:accept(?:ed)?|approved?|lgtm|merge|good-to-go|ready-to-merge)-(?:only|once|if|when|after|pending|provided|subject-to)",
        "^sent-back|then-merge|(?:需要?修改|需要?返工|退回)",
    ]);
    let reject = wording(&[
        "^reject(?:ed|ing|ion)?|declined?|denied|refused|disapproved?|nack|no-go|(?:no|fail|fails|failed)$",
        "^fail(?:s|ed)?-(?:because|on|due|review)",
        "(?:not|cannot|can-t|don-t|won-t|isn-t|shouldn-t|unable)(?:-(?:be|to|yet|been|safe|fit|recommend))*\
         -(?:accept(?:ed|able|ing)?|approved?|merged?|ship|pass(?:ed)?|ready|met|ok|lgtm|good)",
        r"unacceptable|\w*(?:不予?通过|未通过|不接受|不同意|不批准|(?:不[要能可]?|勿)合并)\w*|^拒绝|驳回",
    ]);
    let blocked = wording(&["^blocked|block(?:ing)?$"]);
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
    // A yes does not stand beside a correction that forbids the merge.
    let corrections = document.find("required-corrections").into_iter().flat_map(Section::lines);
    let mut clauses = corrections.flat_map(|line| split(&line, &CLAUSE_END));
    if readings.contains(&VerdictReading::Stated(ArtifactVerdict::Accept))
        && clauses.any(|clause| MERGING.is_match(&clause) && against(&clause).is_some())
    {
        readings.push(VerdictReading::Qualified);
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
    static STRUCK: LazyLock<Regex> = LazyLock::new(|| pattern(r"~~.*?~~|.*\[ \].*|\[[xX]\]"));
    // A comma does not end a sentence, and nor does the dot in a file's name.
    static SENTENCE_END: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\.(?:\s|$)| - |[\n:!—–。：！]"));
    let words = STRUCK.replace_all(words, "").replace(['❌', '👎'], "\nreject\n");
    let words = ALL_CLEAR.replace_all(&words, "$end");
    // A question is no answer.
    let sentences = split(&words.replace(['?', '？'], " question "), &SENTENCE_END);
    let Some((first, rest)) = sentences.split_first() else { return VerdictReading::Silent };
    let (clauses, is_yes) = (split(&words, &CLAUSE_END), BARE_YES.is_match(first));

    let mut decisive = clauses.iter().filter(|clause| !is_yes || MERGING.is_match(clause));
    if let Some(verdict) = decisive.find_map(|clause| against(clause)) {
        return VerdictReading::Stated(verdict);
    }
    let only_describes =
        |sentence: &String| STATEMENT.is_match(sentence) || BARE_YES.is_match(sentence);
    let has_doubt = |clause: &String| RESERVATION.is_match(clause) || against(clause).is_some();
    if is_yes && rest.iter().all(only_describes) && !clauses.iter().any(has_doubt) {
        VerdictReading::Stated(ArtifactVerdict::Accept)
    } else if SOME_YES.is_match(first) {
        VerdictReading::Qualified
    } else {
        VerdictReading::Silent
    }
}

/// The no that a clause states, if it states one.
fn against(clause: &str) -> Option<ArtifactVerdict> {
    AGAINST.iter().find(|(_, no)| no.is_match(clause)).map(|(verdict, _)| *verdict)
}

/// The pieces between `marks`, as slugs, without numbers and labels such as `Decision`.
fn split(words: &str, marks: &Regex) -> Vec<String> {
    let is_label = |piece: &String| {
        ["verdict", "decision", "result", "status", "outcome"].contains(&piece.as_str())
            || piece.chars().all(|c| c.is_ascii_digit())
    };
    marks.split(words).map(slug).filter(|piece| !is_label(piece)).collect()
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
                       Accept.\n\nEach criterion has a test.|Approved — the fix in src/a.py is right|\
                       Accept. All 12 tests pass and no regressions were found.|Good to go|\
                       ~~Reject~~ Accept|通过。无需修改。|通过，没有问题。|审核通过";
        let qualified = "Approved, with one condition|Accept. The race must be fixed first.|\
                         LGTM modulo the race|Approved?|Conditionally approved|I would accept it|\
                         Accept\n\nWait for the migration|Accept (see below)|通过，但要先加锁|\
                         Approve — with changes|Approve - with reservations|Approved: one condition|\
                         Approved — contingent on a green CI|LGTM! Just fix the race.|\
                         LGTM. Fix null check and merge.|Accept. Blocker: the race in save().|\
                         Approved. The race remains.|Approve.\n\nPrerequisite: rebase onto main.|\
                         Accept. Invalid input is not accepted.|Accept\n\n- Regressions: no|\
                         通过：有条件|通过。请修复空指针再合并。|同意，但修复后再合并|修复后可以合并";
        let rejects = "**Rejected**, see below|Do not accept|I can't approve this|No.|FAIL - flaky|\
                       Not acceptable: reject this.|Sadly this is not ready|Accept? No|### Reject|\
                       - [ ] Accept\n- [x] Reject|Looks good, but do not merge|不通过|\
                       LGTM, but do not merge until it is locked|Accepted criteria are not met|\
                       Accept.\n\nDo not merge yet.|Refused|Not OK|❌|不要合并|请勿合并|不同意";
        let revises = "Changes requested|request_changes|It needs more work|Accept only with a test|\
                       Approve after fixing the null check|Approved? Not yet.|Needs a test first|\
                       Merge after fixing the null check|Good to go once the race is fixed|\
                       Fix the race first, then merge.|需要返工";
        let filler = "- one\n- two|Acceptance criteria are below|No changes requested|\
                      It rejects empty names|Nothing to reject|~~Accept~~";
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
    fn a_correction_that_forbids_the_merge_qualifies_a_yes() {
        let with =
            |said| stated_in(&format!("## Verdict\nAccept\n## Required corrections\n{said}"));
        assert_eq!(with("Do not merge until the race is fixed."), Qualified);
        assert_eq!(with("Merge the two helpers some day."), Stated(Accept));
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
