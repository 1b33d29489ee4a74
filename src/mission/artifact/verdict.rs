//! Reads the verdict that a review states in its own words.
//!
//! Only a plain yes at the start is an accept, while a no counts wherever in the verdict it stands.
//! Words that are neither give no verdict.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::hand_back::Verdict;
use crate::role::artifact::slug;
use crate::text::pattern;

/// The words that may come before the one that decides, as in "I must reject".
const LEAD: &str = "^(?:(?:i|we|it|this|the|change|fix|work|patch|is|am|are|must|should|will|would|\
                    have|has|be|been|to|recommend|verdict)-)*";

/// A clause, as a slug, that holds one of these. `^` allows for [`LEAD`].
fn wording(choices: &[&str]) -> Regex {
    let choice = |choice: &&str| match choice.strip_prefix('^') {
        Some(rest) => format!("{LEAD}(?:{rest})"),
        None => format!("(?:^|-)(?:{choice})"),
    };
    let choices: Vec<_> = choices.iter().map(choice).collect();
    pattern(&format!("(?:{})(?:-|$)", choices.join("|")))
}

static ACCEPTS: LazyLock<Regex> =
    LazyLock::new(|| wording(&["^accept(?:ed)?|approved?|lgtm|通过|接受|批准"]));
/// These give way to a no that follows them.
static IS_CONTENT: LazyLock<Regex> =
    LazyLock::new(|| wording(&["^pass(?:ed)?|acceptable|looks-good|ship-it|(?:ok|yes)$"]));
static AGAINST: LazyLock<[(Verdict, Regex); 3]> = LazyLock::new(|| {
    let revise = wording(&[
        "^revise|rework|(?:changes?|revisions?)-(?:are-|is-)?(?:requested|required|needed)",
        "^(?:request(?:ing|ed)?|needs?|requires?)-(?:more-|a-)?(?:changes|work|revisions?|rework|fixes)",
        "^(?:accept(?:ed)?|approved?)-(?:only|once|if|pending|provided)|需要?修改",
    ]);
    let reject = wording(&[
        "^reject(?:ed|ing|ion)?|declined?|denied|nack|no-go|(?:no|fail|fails|failed)$",
        "^fail(?:s|ed)?-(?:because|on|due|review)",
        "(?:not|cannot|can-t|don-t|won-t|isn-t|shouldn-t|unable)(?:-(?:be|to|yet|been|safe|fit|recommend))*\
         -(?:accept(?:ed|able|ing)?|approved?|merged?|ship|pass(?:ed)?|ready)",
        r"unacceptable|\w*(?:不予?通过|未通过|不接受)\w*|^拒绝|驳回",
    ]);
    let blocked = wording(&["^blocked"]);
    [(Verdict::Reject, reject), (Verdict::Revise, revise), (Verdict::Blocked, blocked)]
});

/// What the `verdict` key or section of a document says.
pub fn stated_in(artifact: &str) -> Option<Verdict> {
    if let Ok(json @ Value::Object(_)) = serde_json::from_str(artifact) {
        return in_json(&json, false);
    }
    let lines: Vec<&str> = artifact.split(['\n', '\r']).map(str::trim).collect();
    let depth = |line: &str| line.chars().take_while(|c| *c == '#').count();
    lines.iter().enumerate().find_map(|(at, line)| {
        let rest = after_label(line)?;
        let below = lines[at + 1..].iter().copied().filter(|it| !slug(it).is_empty());
        // A label that is no heading has the paragraph's first line, and no more.
        let (own, most) = match depth(line) {
            0 => (6, usize::from(slug(rest).is_empty())),
            own => (own, MOST_LINES),
        };
        let below = below.take_while(|it| !(1..=own).contains(&depth(it))).take(most);
        read(&[rest].into_iter().chain(below).collect::<Vec<_>>().join("\n"))
    })
}

/// Of one section.
const MOST_LINES: usize = 40;

/// What follows `Verdict`, on a line that starts with it.
fn after_label(line: &str) -> Option<&str> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i)^\P{L}*(?:(?:final|overall)\P{L}+)?verdict(?:\s*\((?:final|overall)\))?(\P{L}.*)?$",
        )
    });
    Some(LABEL.captures(line)?.get(1).map_or("", |rest| rest.as_str()))
}

/// An object's own `verdict` comes before any that is deeper down.
fn in_json(json: &Value, is_verdict: bool) -> Option<Verdict> {
    match json {
        Value::String(words) if is_verdict => read(words),
        Value::Bool(false) if is_verdict => Some(Verdict::Reject),
        Value::Array(items) if is_verdict => items.iter().find_map(|item| in_json(item, true)),
        Value::Object(fields) => match fields.iter().find(|(key, _)| slug(key) == "verdict") {
            Some((_, own)) => in_json(own, true),
            None => {
                let mut values = fields.values().filter(|value| !value.is_boolean());
                values.find_map(|value| in_json(value, is_verdict))
            }
        },
        _ => None,
    }
}

/// The verdict that these words give.
pub fn read(words: &str) -> Option<Verdict> {
    let chosen = words.lines().filter(|line| !line.contains("[ ]"));
    let chosen = chosen.collect::<Vec<_>>().join("\n").replace("[x]", "").replace("[X]", "");
    let chosen = chosen.replace(" - ", ";");
    let clauses = chosen.split(|c| "\n.,;:!?()—–。，；：".contains(c)).map(slug);
    let is_label = |clause: &str| {
        ["verdict", "decision", "result", "status", "outcome"].contains(&clause)
            || clause.chars().all(|c| c.is_ascii_digit())
    };
    let clauses: Vec<_> = clauses.filter(|clause| !is_label(clause)).collect();
    let against = |clause: &String| {
        AGAINST.iter().find(|(_, words)| words.is_match(clause)).map(|&(verdict, _)| verdict)
    };
    let first = clauses.first()?;
    let is_taken_back = clauses.get(1).is_some_and(|next| next == "no");
    if ACCEPTS.is_match(first) && !is_taken_back {
        return against(first).or(Some(Verdict::Accept));
    }
    clauses.iter().find_map(against).or(IS_CONTENT.is_match(first).then_some(Verdict::Accept))
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Accept, Blocked, Reject, Revise};
    use super::*;

    #[test]
    fn a_no_is_read_in_any_common_wording_and_filler_is_no_verdict() {
        let accepts = "accept-with-notes|**Approved**. No changes requested|I accept this|Pass|\
                       Accept: no blockers|Decision: LGTM|- [x] Accept\n- [ ] Reject|通过";
        let rejects = "**Rejected**, see below|Do not accept|I can't approve this|No.|FAIL - flaky|\
                       Not acceptable: reject this.|Sadly this is not ready|Accept? No|### Reject|\
                       - [ ] Accept\n- [x] Reject|Looks good, but do not merge|不通过";
        let revises =
            "Changes requested|request_changes|It needs more work|Accept only with a test";
        let filler = "- one\n- two|Acceptance criteria are below|No changes requested|\
                      It rejects empty names|Nothing to reject";
        for (all, verdict) in [
            (accepts, Some(Accept)),
            (rejects, Some(Reject)),
            (revises, Some(Revise)),
            ("Blocked on the schema", Some(Blocked)),
            (filler, None),
        ] {
            for words in all.split('|') {
                let page = format!("## Verdict\n{words}\n## Evidence\nRejected: none\n");
                assert_eq!(stated_in(&page), verdict, "{words}");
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
            r#"{"evidence": {"verdict": "accept"}, "Verdict": "reject"}"#,
            r#"{"review": {"verdict": {"decision": "rejected"}}}"#,
        ] {
            assert_eq!(stated_in(text), Some(Reject), "{text}");
        }
    }
}
