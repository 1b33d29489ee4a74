//! A finding: one thing that a role found wrong.
//!
//! Agents write findings as JSON, as tables, as lists and under headings, and all of those are
//! read. What was not said stays unknown. A finding without a severity is never taken for a
//! small one. Its status here is only what its author claims: `runs::findings` decides.

mod forms;

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{IntoStaticStr, VariantArray};

use self::forms::Drafts;
use super::entries;
use crate::role::document::{self, Block, Section};
use crate::text::{self, pattern};

/// The gravest sorts first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
    Info,
}

impl Severity {
    pub fn name(self) -> &'static str {
        self.into()
    }

    fn read(word: &str) -> Option<Self> {
        let word = slug(word);
        Self::VARIANTS
            .iter()
            .copied()
            .find(|severity| word.split('_').next() == Some(severity.name()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Certainty {
    Certain,
    Likely,
    Possible,
    Speculative,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingStatus {
    #[default]
    Open,
    Fixed,
    AcceptedRisk,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Finding {
    pub id: Option<String>,
    /// What is wrong, on one line. Never empty.
    pub title: String,
    pub severity: Option<Severity>,
    pub confidence: Option<Certainty>,
    pub category: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// A quotation from the file.
    pub evidence: Option<String>,
    pub impact: Option<String>,
    pub fix: Option<String>,
    pub status: FindingStatus,
}

impl Finding {
    pub fn is_open(&self) -> bool {
        self.status == FindingStatus::Open
    }

    /// Whether it is open and `least` or graver. One without a severity may be.
    pub fn is_open_at(&self, least: Severity) -> bool {
        self.is_open() && self.severity.is_none_or(|severity| severity <= least)
    }

    /// `high`, or `?`.
    pub fn severity_name(&self) -> &'static str {
        self.severity.map_or("?", Severity::name)
    }

    /// `src/cart.rs:12`, as far as it is known.
    pub fn place(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(self.line.map_or_else(|| file.clone(), |line| format!("{file}:{line}")))
    }

    /// Whether it may be a sentence about `listed`: it has its id, or half of its longer words.
    pub fn retells(&self, listed: &Self) -> bool {
        let words = |finding: &Self| -> Vec<String> {
            let words = finding.title.split(|c: char| !c.is_alphanumeric());
            words.filter(|word| word.len() > 3).map(str::to_lowercase).collect()
        };
        let (own, other) = (words(self), words(listed));
        let shared = own.iter().filter(|word| other.contains(word)).count();
        self.id.is_some() && self.id == listed.id || 2 * shared >= own.len().min(other.len()).max(1)
    }

    /// Reads one item of a list of findings: an object, or a sentence.
    fn from_json(item: &Value) -> Option<Self> {
        let fields: Map<String, Value> = match item {
            Value::Object(fields) => fields.iter().map(|(k, v)| (slug(k), v.clone())).collect(),
            Value::String(title) => Map::from_iter([("title".to_owned(), title.as_str().into())]),
            _ => return None,
        };
        let field = |names: &str| {
            names.split(' ').find_map(|name| match fields.get(name)? {
                Value::String(said) => Some(text::plain(said.trim())).filter(|s| !s.is_empty()),
                Value::Number(number) => Some(number.to_string()),
                _ => None,
            })
        };
        // Whatever its author called the column, a finding is not lost for want of a title.
        let longest_other = || {
            let others = fields.keys().filter(|key| !is_field(key)).filter_map(|key| field(key));
            others.filter(|said| said.contains(char::is_alphabetic)).max_by_key(String::len)
        };
        let title = field(&format!("{TITLES} impact evidence fix")).or_else(longest_other);
        let title = text::one_line(&title.or_else(|| field("id file path location"))?);
        if NOTHING.is_match(&title) && field("severity").is_none() {
            return None;
        }
        let place = field("file path location file_and_line where");
        let spot = PLACE.captures(place.as_deref().unwrap_or(&title));
        let number = |said: &str| said.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        Some(Self {
            id: field("id").or_else(|| Some(ID.captures(&title)?[1].to_owned())),
            severity: match field("severity") {
                Some(said) => Severity::read(&said),
                None => {
                    let own = TAG.captures(&title).and_then(|tag| Severity::read(&tag[1]));
                    own.into_iter()
                        .chain(field(forms::GROUP).and_then(|it| Severity::read(&it)))
                        .min()
                }
            },
            confidence: field("confidence").and_then(|said| word(&said)),
            category: field("category"),
            line: field("line lines").map_or_else(|| number(&spot.as_ref()?[2]), |l| number(&l)),
            file: spot.map(|spot| spot[1].to_owned()).or(place.clone()),
            evidence: field("evidence quote quotation quoted_evidence"),
            impact: field("impact"),
            fix: field("fix remedy recommendation recommended_fix"),
            status: field("status").and_then(|said| word(&said)).unwrap_or(FindingStatus::Open),
            title,
        })
    }
}

const TITLES: &str = "title text summary finding description issue message problem vulnerability";
const FIELDS: &str = "id title severity confidence category file path location file_and_line line \
    lines evidence quote quotation quoted_evidence impact fix remedy recommendation \
    recommended_fix status group_severity";

static NOTHING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?i)^(-|{NONE})(( were| was)? (found|identified|to report))?[.。]?$"))
});
const NONE: &str = r"none|n/a|nothing|no( \w+){0,2} (findings|issues|problems|threats|vulnerabilities)|(暂?无|没有|未发现)(问题|发现)?";
static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\w./@-]*[\w][./][\w-]+):(\d+)"));
static ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[?([A-Z][A-Z-]*-?\d+)\b"));
/// A severity that is set off from the sentence, so that "high memory use" is not one.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)(?:^\W*|[\[(]|\d:? )(critical|high|medium|low|info)(?:[\]),:]| [-–—])")
});

fn is_field(key: &str) -> bool {
    FIELDS.split_whitespace().any(|known| known == key)
}

/// `File and line` is the key `file_and_line`.
fn slug(name: &str) -> String {
    document::slug(name).replace('-', "_")
}

/// The variant that `said` names, in any case and spacing.
fn word<T: serde::de::DeserializeOwned>(said: &str) -> Option<T> {
    serde_json::from_value(slug(said).into()).ok()
}

/// The findings of a hand-back.
pub fn in_list(items: &[Value]) -> Vec<Finding> {
    items.iter().filter_map(Finding::from_json).collect()
}

/// The findings of an artifact: those in its `Findings` sections, or the items of a bare JSON list.
pub fn in_artifact(artifact: &str) -> Vec<Finding> {
    let document = document::read(artifact);
    if let [Block::Json(Value::Array(items))] = &document.blocks[..] {
        return in_list(items);
    }
    let mut drafts = Drafts::default();
    list_sections(&document).into_iter().for_each(|section| drafts.add_section(section));
    in_list(&drafts.all)
}

/// `Findings` and such as `New findings`, but not a summary of other reports' findings.
fn list_sections(section: &Section) -> Vec<&Section> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            "^(?:(?:critical|high|medium|low|severity|new|open|other|remaining|additional|security)-)*findings$",
        )
    });
    if NAME.is_match(&section.name) {
        return vec![section];
    }
    section.subsections.iter().flat_map(list_sections).collect()
}

/// Whether an artifact lists no finding, and yet its prose names a severity or a line of code.
pub fn has_unread_finding(artifact: &str) -> bool {
    static GRAVE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)\b(critical|high)\b|严重|高危"));
    static DENIAL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)\b(no|0|none|zero|nothing)\b|无|没有"));
    let is_sign = |block: &Block| match block {
        Block::Line(line) => PLACE.is_match(line) || GRAVE.is_match(line) && !DENIAL.is_match(line),
        _ => false,
    };
    let document = document::read(artifact);
    let mut blocks = list_sections(&document).into_iter().flat_map(|section| &section.blocks);
    blocks.any(is_sign) && in_artifact(artifact).is_empty() && !is_clean(artifact)
}

/// Whether an audit says that nothing is open. Prose that lists no finding may still describe one,
/// so it has to say so.
pub fn is_clean(artifact: &str) -> bool {
    static SAYS_SO: LazyLock<Regex> =
        LazyLock::new(|| pattern(&format!(r"(?i)^([^.]* (found|has|are|is) )?({NONE}|clean)\b")));
    match &in_artifact(artifact)[..] {
        [] => entries::section(artifact, "findings")
            .first()
            .is_some_and(|it| SAYS_SO.is_match(&it.text)),
        found => !found.iter().any(Finding::is_open),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn every_way_of_writing_a_finding_reads_alike() {
        let json =
            r#"[{"id": "F1", "Severity": "HIGH", "text": "F1 Lost", "file": "a/b.rs", "line": 7}]"#;
        for findings in [
            format!("```json\n{json}\n```"),
            "| ID | Severity | Finding | Location |\n|-|-|-|-|\n| F1 | high | Lost | `a/b.rs:7` |"
                .into(),
            "### F1: Lost\n- **Severity:** High\n- File: a/b.rs\n- Line: 7-9\n- and more".into(),
            "- F1 [high] Lost, at a/b.rs:7".into(),
            "### High\n1. F1 Lost\n   - file: a/b.rs:7".into(),
            "- id: F1\n  severity: high\n  title: Lost\n  file: a/b.rs:7".into(),
        ] {
            let page = format!("# Report\n## 1. Findings\n{findings}\n\n## Risks\n- [low] other\n");
            let [found] = &in_artifact(&page.replace('\n', "\r\n"))[..] else { panic!("{page}") };
            assert_eq!(
                (found.id.as_deref(), found.severity, found.place().as_deref()),
                (Some("F1"), Some(Severity::High), Some("a/b.rs:7")),
                "{page}"
            );
        }
    }

    #[test]
    fn a_critical_finding_beside_another_is_lost_in_no_form() {
        for findings in [
            "| Severity | Weakness |\n|-|-|\n| Critical | Keys are logged |\n| low | A typo |",
            r#"```
[{"severity": "critical", "name": "Keys are logged"}, {"severity": "low", "name": "A typo"}]
```"#,
            "ID: B1\nTitle: Keys are logged\nSeverity: critical\n\nID: B2\nTitle: A typo\nSeverity: low",
            "**Keys are logged**\nSeverity: critical\n\n**A typo**\nSeverity: low",
            "**B1 (critical): Keys are logged** at a.py:1.\n\n**B2 (low): A typo**",
            "There are 2: 1 critical, 1 low.\n\nCritical: Keys are logged\n\nLow: A typo\n\nHigh: none",
            "### Critical issues\n- Keys are logged\n### Low (1)\n- A typo",
            "### src/a.py\n- [critical] Keys are logged\n- [low] A typo",
            "- 🔴 Critical — Keys are logged\n- 🟢 Low — A typo",
            "- Critical\n  - Keys are logged\n- Low\n  - A typo",
            "**Critical:**\n- Keys are logged\n\n**Low**\n- A typo",
            "None.\n## Critical findings\n- Keys are logged\n## Other findings\n- [low] A typo",
            "| Severity | Count |\n|-|-|\n| high | 0 |\n\n- [critical] Keys are logged\n- [low] A typo",
        ] {
            let found = in_artifact(&format!("## Findings\n{findings}\n"));
            let [grave, small] = &found[..] else { panic!("{findings}\n{found:#?}") };
            assert!(grave.title.contains("Keys are logged") && small.title.contains("A typo"));
            let severities = [grave.severity, small.severity];
            assert_eq!(severities, [Some(Severity::Critical), Some(Severity::Low)], "{findings}");
        }
    }

    #[test]
    fn prose_that_tells_of_a_finding_is_not_taken_for_none() {
        let is_unread = |said: &str| has_unread_finding(&format!("## Findings\n{said}\n"));
        assert!(
            is_unread("Keys are logged at src/a.py:1.") && is_unread("There is a critical leak.")
        );
        for said in ["None. I read src/a.py:1.", "No critical ones.", "- 无", "- [high] A leak"] {
            assert!(!is_unread(said), "{said}");
        }
        assert_eq!(in_artifact("## Findings\n- 无\n"), []);
    }

    #[test]
    fn a_heading_inside_a_list_loses_no_finding() {
        for page in [
            "- ## Findings\n- Lost\n",
            "## Findings\n- ## Scope\n\nAll of it.\n\n## Findings\n- Lost\n",
        ] {
            let titles: Vec<_> = in_artifact(page).into_iter().map(|it| it.title).collect();
            assert_eq!(titles, ["Lost"], "{page}");
        }
    }

    #[test]
    fn only_fixed_and_accepted_risk_are_closed() {
        let is_open = |status| in_list(&[json!({"text": "x", "status": status})])[0].is_open();
        assert!(!is_open("Fixed") && !is_open("accepted risk") && !is_open("accepted_risk"));
        assert!(
            ["open", "not fixed", "wontfix", "deferred", "closed", ""].into_iter().all(is_open)
        );
    }

    #[test]
    fn a_finding_that_starts_with_markup_or_is_grouped_in_json_is_not_lost() {
        assert_eq!(in_artifact("## Findings\n- <script> is echoed\n").len(), 1);
        let grouped = in_artifact(r#"{"report": {"findings": {"critical": ["Lost"], "low": []}}}"#);
        assert_eq!((grouped.len(), grouped[0].severity), (1, Some(Severity::Critical)));
    }

    #[test]
    fn what_was_not_said_stays_unknown() {
        assert_eq!(in_artifact("## Findings\n- High memory use\n")[0].severity, None);
        assert_eq!(in_artifact("## Findings\nNothing is wrong.\n- None.\n"), []);
    }

    #[test]
    fn an_audit_is_clean_only_when_it_says_so() {
        let is_clean = |said: &str| is_clean(&format!("## Findings\n{said}\n"));
        for said in ["None.", "- No vulnerabilities were found", "The audit found nothing."] {
            assert!(is_clean(said), "{said}");
        }
        for said in ["The login leaks its token.", "No check guards the admin page.", "- A leak"] {
            assert!(!is_clean(said), "{said}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_findings_with_titles(
            body in r"(- |  |### |\n|```\n|\|a\|\n\|-\|\n|id: |x|\[1\]|2){0,30}"
        ) {
            let found = in_artifact(&format!("## Findings\n{body}"));
            prop_assert!(found.iter().all(|finding| !finding.title.is_empty()));
        }
    }
}
