//! A finding: one thing that a role found wrong.
//!
//! Agents write findings as JSON, as tables, as lists and under headings, and all of those are
//! read. What was not said stays unknown. A finding is open until it says `fixed` or
//! `accepted_risk`, and one without a severity is never taken for a small one.

use std::sync::LazyLock;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::entries;
use crate::role::artifact;
use crate::text::{self, pattern};

/// The gravest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Critical,
    High,
    Medium,
    Low,
    Info,
}

impl Severity {
    pub const ALL: [Self; 5] = [Self::Critical, Self::High, Self::Medium, Self::Low, Self::Info];

    pub fn name(self) -> &'static str {
        match self {
            Self::Critical => "critical",
            Self::High => "high",
            Self::Medium => "medium",
            Self::Low => "low",
            Self::Info => "info",
        }
    }

    fn read(word: &str) -> Option<Self> {
        let word = slug(word);
        Self::ALL.into_iter().find(|severity| word.split('_').next() == Some(severity.name()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    Certain,
    Likely,
    Possible,
    Speculative,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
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
    pub confidence: Option<Confidence>,
    pub category: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
    /// A quotation from the file.
    pub evidence: Option<String>,
    pub impact: Option<String>,
    pub fix: Option<String>,
    pub status: Status,
}

impl Finding {
    pub fn is_open(&self) -> bool {
        self.status == Status::Open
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
            status: field("status").and_then(|said| word(&said)).unwrap_or(Status::Open),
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
    artifact::slug(name).replace('-', "_")
}

/// The variant that `said` names, in any case and spacing.
fn word<T: serde::de::DeserializeOwned>(said: &str) -> Option<T> {
    serde_json::from_value(slug(said).into()).ok()
}

/// The findings of a hand-back.
pub fn in_list(items: &[Value]) -> Vec<Finding> {
    items.iter().filter_map(Finding::from_json).collect()
}

/// The findings of a JSON artifact: a list, or the list under `findings`.
fn in_json(json: &Value) -> Vec<Finding> {
    match json {
        Value::Array(items) => in_list(items),
        Value::Object(fields) => {
            let lists = fields.iter().filter(|(key, _)| slug(key) == "findings");
            lists.flat_map(|(_, list)| in_json(list)).collect()
        }
        _ => Vec::new(),
    }
}

/// The findings of an artifact: JSON, or Markdown with a heading `Findings`.
pub fn in_artifact(artifact: &str) -> Vec<Finding> {
    if let Ok(json) = serde_json::from_str(artifact) {
        return in_json(&json);
    }
    let mut section = Section::default();
    let (mut level, mut heading) = (None, None);
    for event in Parser::new_ext(artifact, Options::ENABLE_TABLES) {
        match (&event, &mut heading) {
            (Event::Start(Tag::Heading { .. }), _) => heading = Some(String::new()),
            (Event::Text(words) | Event::Code(words), Some(heading)) => heading.push_str(words),
            (Event::End(TagEnd::Heading(at)), Some(name)) => {
                level = section.open(level, *at, name);
                heading = None;
            }
            // A heading may stand in a list, which then starts or ends outside its section.
            (Event::Start(Tag::List(_)) | Event::End(TagEnd::List(_)), _) => section.take(event),
            _ if level.is_some() => section.take(event),
            _ => {}
        }
    }
    in_list(&section.items)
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

/// Gathers the items below a `Findings` heading as JSON objects.
#[derive(Default)]
struct Section {
    items: Vec<Value>,
    line: String,
    /// The next line starts a finding, unless it is a field that the last one lacks.
    at_item: bool,
    /// A subheading started the last finding, so list items are its details.
    headed: bool,
    /// From a subheading that only groups findings, such as `High`.
    group: Option<Severity>,
    lists: usize,
    columns: Vec<String>,
    cells: Vec<String>,
}

impl Section {
    /// Takes a heading, and returns the level of the `Findings` heading that it leaves open.
    fn open(
        &mut self,
        level: Option<HeadingLevel>,
        at: HeadingLevel,
        name: &str,
    ) -> Option<HeadingLevel> {
        (self.headed, self.at_item) = (false, false);
        let bare = name.split('(').next().unwrap_or(name);
        let bare = slug(bare.trim_start_matches(|c: char| !c.is_alphabetic()));
        if level.is_none_or(|level| at <= level) {
            self.group = None;
            return (bare == "findings").then_some(at);
        }
        match word(bare.trim_end_matches("_severity")).filter(|_| !name.contains(':')) {
            Some(severity) => self.group = Some(severity),
            None => {
                self.start("title", name);
                self.headed = true;
            }
        }
        level
    }

    fn start(&mut self, key: &str, value: &str) {
        let mut item = serde_json::json!({ key: value });
        if let Some(severity) = self.group.filter(|_| key != "severity") {
            item["severity"] = severity.name().into();
        }
        self.items.push(item);
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Text(words) | Event::Code(words) | Event::InlineHtml(words) => {
                self.line.push_str(&words);
            }
            Event::End(TagEnd::TableCell) => self.cells.push(std::mem::take(&mut self.line)),
            Event::End(TagEnd::TableHead) => self.columns = std::mem::take(&mut self.cells),
            Event::End(TagEnd::TableRow) => {
                let cells = self.cells.drain(..).map(Value::from);
                self.items.push(Value::Object(self.columns.iter().cloned().zip(cells).collect()));
            }
            Event::End(TagEnd::CodeBlock) => {
                let code = std::mem::take(&mut self.line);
                let last = self.items.last_mut().filter(|last| last.is_object());
                match (serde_json::from_str::<Value>(&code), last) {
                    (_, Some(last)) if self.headed || self.lists > 0 => {
                        last["evidence"] = code.into();
                    }
                    (Ok(Value::Array(items)), _) => self.items.extend(items),
                    (Ok(json), _) => match json["findings"].as_array() {
                        Some(items) => self.items.extend(items.iter().cloned()),
                        None => self.items.push(json),
                    },
                    (Err(_), _) => {}
                }
            }
            Event::Start(Tag::List(_)) => {
                self.end_line();
                self.lists += 1;
            }
            Event::End(TagEnd::List(_)) => self.lists -= 1,
            Event::Start(Tag::Item) => self.at_item = self.lists == 1 && !self.headed,
            Event::SoftBreak
            | Event::HardBreak
            | Event::Start(Tag::CodeBlock(_))
            | Event::End(TagEnd::Item | TagEnd::Paragraph) => self.end_line(),
            _ => {}
        }
    }

    fn end_line(&mut self) {
        let line = std::mem::take(&mut self.line);
        if line.trim().is_empty() {
            return;
        }
        let at_item = std::mem::take(&mut self.at_item);
        let field = line.split_once(':').map(|(key, value)| (slug(key), value.trim()));
        let field = field.filter(|(key, _)| FIELDS.split(' ').any(|known| known == key));
        match (field, self.items.last_mut().filter(|last| last.is_object())) {
            (Some((key, value)), Some(last)) if !at_item || last.get(&key).is_none() => {
                last[key] = value.into();
            }
            (Some((key, value)), _) => self.start(&key, value),
            (None, _) if at_item => self.start("title", &line),
            (None, _) => {}
        }
    }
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
        let is_open =
            |status| in_json(&serde_json::json!([{"text": "x", "status": status}]))[0].is_open();
        assert!(!is_open("Fixed") && !is_open("accepted risk") && !is_open("accepted_risk"));
        assert!(
            ["open", "not fixed", "wontfix", "deferred", "closed", ""].into_iter().all(is_open)
        );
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
