//! A finding: one thing that a role found wrong.
//!
//! Agents write findings as JSON, as tables, as lists and under headings, and all of those are
//! read. What was not said stays unknown. A finding without a severity is never taken for a
//! small one. Its status here is only what its author claims: `runs::findings` decides.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use strum::{IntoStaticStr, VariantArray};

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
        let title = text::one_line(&field(&format!("{TITLES} impact evidence fix id"))?);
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
                None => TAG.captures(&title).and_then(|tag| Severity::read(&tag[1])),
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

const TITLES: &str = "title text summary finding description issue message";
const FIELDS: &str = "id title severity confidence category file path location file_and_line line \
    lines evidence quote quotation quoted_evidence impact fix remedy recommendation \
    recommended_fix status";

static NOTHING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&format!(r"(?i)^(-|{NONE})(( were| was)? (found|identified|to report))?\.?$"))
});
const NONE: &str =
    r"none|n/a|nothing|no( \w+){0,2} (findings|issues|problems|threats|vulnerabilities)";
static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(r"([\w./@-]*[\w][./][\w-]+):(\d+)"));
static ID: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[?([A-Z][A-Z-]*-?\d+)\b"));
/// A severity that is set off from the sentence, so that "high memory use" is not one.
static TAG: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)(?:^|[\[(]|\d:? )(critical|high|medium|low|info)(?:[\]),:]| [-–—])")
});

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
    for section in document.find("findings") {
        drafts.add_list(section);
    }
    in_list(&drafts.all)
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

/// Gathers the findings of a section as JSON objects, in whichever form each was written.
#[derive(Default)]
struct Drafts {
    all: Vec<Value>,
    /// From a subheading that only groups findings, such as `High`.
    group: Option<Severity>,
}

impl Drafts {
    /// Takes a section that lists findings. Each subsection is one finding, or a group of them.
    fn add_list(&mut self, section: &Section) {
        for block in &section.blocks {
            match block {
                Block::Item(blocks) => self.add_item(blocks),
                Block::Row(cells) => self.start(Value::from_iter(cells.iter().cloned())),
                Block::Json(json) => self.add_json(json),
                Block::Code(code) => {
                    serde_json::from_str(code).iter().for_each(|json| self.add_json(json));
                }
                Block::Line(line) => self.add_detail(line),
            }
        }
        for below in &section.subsections {
            let group = word(below.name.trim_end_matches("-severity"));
            let group: Option<Severity> = group.filter(|_| !below.title.contains(':'));
            if group.is_some() || below.name == "findings" {
                let outer = std::mem::replace(&mut self.group, group);
                self.add_list(below);
                self.group = outer;
            } else if let Some(object) = below.as_object() {
                self.start(object);
            } else if let [Block::Json(json)] = &below.blocks[..] {
                self.add_json(json);
            } else {
                self.add_headed(below);
            }
        }
    }

    /// Takes a subheading that is a finding's title, with its details below it.
    fn add_headed(&mut self, section: &Section) {
        self.start(json!({ "title": section.title }));
        self.add_details(&section.blocks);
        section.subsections.iter().for_each(|below| self.add_headed(below));
    }

    fn add_json(&mut self, json: &Value) {
        match json.get("findings").unwrap_or(json) {
            Value::Array(items) => items.iter().for_each(|item| self.start(item.clone())),
            one @ Value::Object(_) => self.start(one.clone()),
            _ => {}
        }
    }

    /// A list item starts a finding, unless it is a field that the one before it still lacks.
    fn add_item(&mut self, blocks: &[Block]) {
        let [Block::Line(first), details @ ..] = blocks else { return self.add_details(blocks) };
        match field_in(first) {
            Some((key, _)) if self.all.last().is_some_and(|last| last.get(&key).is_none()) => {
                self.add_detail(first);
            }
            Some((key, value)) => self.start(json!({ key: value })),
            None => self.start(json!({ "title": first })),
        }
        self.add_details(details);
    }

    fn add_details(&mut self, blocks: &[Block]) {
        for block in blocks {
            match block {
                Block::Line(line) => self.add_detail(line),
                Block::Item(inner) => self.add_details(inner),
                Block::Row(cells) => self.start(Value::from_iter(cells.iter().cloned())),
                Block::Code(code) => self.set("evidence".to_owned(), code),
                Block::Json(_) => {}
            }
        }
    }

    /// A line such as `Severity: high` fills in the last finding. Any other is only prose.
    fn add_detail(&mut self, line: &str) {
        if let Some((key, value)) = field_in(line) {
            self.set(key, value);
        }
    }

    fn set(&mut self, key: String, value: &str) {
        match self.all.last_mut() {
            Some(last) => last[key] = value.into(),
            None => self.start(json!({ key: value })),
        }
    }

    fn start(&mut self, finding: Value) {
        let mut fields = match finding {
            Value::Object(fields) => fields,
            Value::String(title) => Map::from_iter([("title".to_owned(), title.into())]),
            _ => return,
        };
        let says_none = fields.values().filter_map(Value::as_str).all(|it| NOTHING.is_match(it));
        let has_severity = fields.keys().any(|key| slug(key) == "severity");
        if let Some(severity) = self.group.filter(|_| !has_severity && !says_none) {
            fields.insert("severity".to_owned(), severity.name().into());
        }
        self.all.push(Value::Object(fields));
    }
}

/// The key and the value of a line that gives one of a finding's fields.
fn field_in(line: &str) -> Option<(String, &str)> {
    let (key, value) = line.split_once(':')?;
    let key = slug(key);
    FIELDS.split_whitespace().any(|known| known == key).then(|| (key, value.trim()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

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
