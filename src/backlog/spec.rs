//! Reads a spec: its criteria, what the card has to show, and what Roll cannot place.

use std::sync::LazyLock;

use regex::Regex;

use super::criteria::{self, check_in, looks_like_check, opens_criteria};
use super::front::{self, Field, Front};
use super::markdown::{self, LineKind, Lines, SourceLine, letters};
use super::{Problem, quote};
use crate::config::yaml::Node;
use crate::ids::CardId;
use crate::lang::msg;
use crate::model::{Criterion, Display};
use crate::text::{one_line, pattern};

/// The keys of the front matter that change what a card may do or has to show.
const BINDING: [&str; 6] = [
    "manual_merge",
    "write_scope",
    "deliverable_url",
    "deliverable_cmd",
    "evidence_mode",
    "expected_evidence",
];

const EVIDENCE_MODES: [&str; 5] =
    ["visual_ui", "cli_output", "refactor_contract", "data_state", "docs_content"];

/// A key and its value in any dress: bold, in a list, between braces, or as in TOML.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(?:\{(?:.*,)?)?[\s*_`"'+-]*((?i:manual[-_ ]?merge)|write_scope)[*_`"'\s]*[:=][*_]*(.*)"#,
    )
});

#[derive(Debug, Default)]
pub struct Spec<'a> {
    pub front: Front<'a>,
    /// The card's own part of the text after the front matter.
    pub body: &'a str,
    /// Where that part's last word ends in the file.
    pub end: usize,
    pub criteria: Vec<Criterion>,
    /// It speaks of a manual merge, and does not clearly say no.
    pub manual_merge: bool,
    /// What the owner wrote and Roll could not obey. The card does not start.
    pub faults: Vec<Problem>,
    /// What may not be read as it was meant, and loses nothing that binds.
    pub doubts: Vec<Problem>,
}

impl<'a> Spec<'a> {
    /// `shared_by` is the card to read, when the file may describe other cards too.
    pub fn parse(text: &'a str, shared_by: Option<&CardId>) -> Result<Self, Problem> {
        let front = Front::parse(text)?;
        let mut all = Lines::from(text, front.end);
        let lines: Vec<_> = all.by_ref().collect();
        let Part { first, end, mut faults } = match shared_by {
            Some(id) => Part::of(id, &lines),
            None => Part::whole(&lines),
        };
        let offset = |at: usize| lines.get(at).map_or(text.len(), |line| line.start);
        let start = if first == 0 { front.end } else { offset(first) };
        let (criteria, unplaced) = criteria::read(&lines[first..end]);
        faults.extend(unplaced);

        let body = text[start..offset(end)].trim();
        let body_end = start + text[start..offset(end)].trim_end().len();
        let mut spec = Self { front, body, end: body_end, criteria, faults, ..Self::default() };
        if let Some(unclosed) = all.unclosed().filter(|_| end == lines.len()) {
            let binds = |line: &str| {
                markdown::has_box(line) || opens_criteria(line) || check_in(line).is_some()
            };
            let mut hidden = text.split(markdown::line_ending(text)).skip(unclosed.line);
            let problems = if hidden.any(binds) { &mut spec.faults } else { &mut spec.doubts };
            problems.push(unclosed);
        }
        let mut head = Lines::new(&text[..spec.front.end]);
        let head: Vec<_> = std::iter::from_fn(|| head.next_raw()).collect();
        let checks = head.iter().filter(|line| looks_like_check(line.text));
        spec.faults.extend(checks.map(|line| criteria::misplaced(line.number)));
        spec.read_keys();
        head.iter().chain(&lines[first..end]).for_each(|line| spec.read_stray_setting(line));
        spec.faults.sort_by_key(|fault| fault.line);
        Ok(spec)
    }

    fn read_keys(&mut self) {
        let front = &self.front;
        let is_label = |label: &String| letters(label) == "manualmerge";
        self.manual_merge = front.fields("manual_merge").any(|field| !field.is_no())
            || ["labels", "tags"].iter().any(|key| front.values(key).iter().any(is_label));
        for Field { name, line, .. } in front.all() {
            let distance = |key: &&str| strsim::damerau_levenshtein(name, &letters(key));
            if let Some(key) = BINDING.iter().find(|key| (1..=2).contains(&distance(key))) {
                let what = "this key is not one that Roll reads";
                self.faults.push(Problem::new(*line, what, msg!("write `{key}`")));
            }
        }
        for field in front.fields("evidence_mode") {
            let is_known = |mode: &String| EVIDENCE_MODES.map(letters).contains(&letters(mode));
            if let Some(mode) = field.values().iter().find(|mode| !is_known(mode)) {
                let what = msg!("`evidence_mode` cannot be {}", quote(mode));
                let fix = msg!("use one of: {}", EVIDENCE_MODES.join(", "));
                self.faults.push(Problem::new(field.line, what, fix));
            }
        }
    }

    /// Looks for a setting that is not a key of the front matter.
    fn read_stray_setting(&mut self, line: &SourceLine) {
        if line.kind != LineKind::Text || self.front.all().any(|field| field.line == line.number) {
            return;
        }
        let Some(found) = SETTING.captures(line.text) else { return };
        if &found[1] == "write_scope" {
            let what = "`write_scope` counts only as a key of the front matter";
            let fix = "move it between the two `---` lines at the top, and do not indent it";
            self.faults.push(Problem::new(line.number, what, fix));
        } else {
            self.manual_merge |= !front::is_no(&found[2]);
        }
    }

    pub fn display(&self) -> Result<Display, Problem> {
        let front = &self.front;
        let urls = [front.values("deliverable_url"), front.values("screenshot_url")].concat();
        let is_visual = |criterion: &Criterion| {
            let text = criterion.text.to_lowercase();
            text.starts_with("[visual-evidence]")
                || ["screenshot", "截图", "录屏"].iter().any(|word| text.contains(word))
        };
        let mode = front.value("evidence_mode").map(|mode| markdown::letters(&mode));
        let is_reason = |text: &String| {
            !["true", "yes", "on", "1", "false", "no", "off", "0"].contains(&&*text.to_lowercase())
        };
        Ok(Display {
            visual: !urls.is_empty()
                || mode.as_deref() == Some("visualui")
                || self.criteria.iter().any(is_visual),
            urls,
            commands: front.values("deliverable_cmd"),
            exemption: front.value("screenshot_exempt").filter(is_reason),
            outward: self.outward()?,
        })
    }

    fn outward(&self) -> Result<Vec<String>, Problem> {
        let Some(field) = self.front.fields("expected_evidence").next() else {
            return Ok(Vec::new());
        };
        let claim = |item: &Node| {
            item.get("outward")?;
            let words = ["target", "proves"].map(|key| item.get(key)?.text().ok());
            let words: Vec<_> = words.iter().flatten().map(|text| one_line(text)).collect();
            Some(if words.is_empty() { "an outward claim".to_owned() } else { words.join(": ") })
        };
        let claims = field.read(|list| Ok(list.items().iter().filter_map(claim).collect()));
        claims.map(Option::unwrap_or_default).map_err(|_| {
            let fix = "write it as a YAML list, with quotes around any text that has a colon";
            Problem::new(field.line, "`expected_evidence` cannot be read", fix)
        })
    }
}

/// The words of a spec's body, less its checks and whatever is only layout: line breaks, bullets
/// and ticks in boxes.
pub fn wording(body: &str) -> impl Iterator<Item = &str> {
    let lines = body.lines().filter(|line| markdown::has_box(line) || check_in(line).is_none());
    lines.flat_map(|line| markdown::item(line).map_or(line, |item| item.text).split_whitespace())
}

/// One card's lines in a file that several cards may share.
struct Part {
    first: usize,
    end: usize,
    faults: Vec<Problem>,
}

impl Part {
    fn whole(lines: &[SourceLine]) -> Self {
        Self { first: 0, end: lines.len(), faults: Vec::new() }
    }

    /// From the heading that names `id` to the next card's. A file with no such headings is all
    /// one card's.
    fn of(id: &CardId, lines: &[SourceLine]) -> Self {
        let owners = owners(lines);
        let is_own = |owner: &Option<CardId>| owner.as_ref() == Some(id);
        let Some(first) = owners.iter().position(is_own) else {
            let Some(other) = owners.iter().position(Option::is_some) else {
                return Self::whole(lines);
            };
            let what = msg!("this file's headings name other cards, and none names {id}");
            let fix = msg!("add a heading for {id}, or `id: {id}` in its front matter");
            let faults = vec![Problem::new(lines[other].number, what, fix)];
            return Self { first: lines.len(), end: lines.len(), faults };
        };
        let end = first + owners[first..].iter().take_while(|owner| is_own(owner)).count();
        let outside = (0..first).chain(end..lines.len());
        let unread = outside.filter(|&at| owners[at].is_none() || is_own(&owners[at]));
        let checks = unread
            .map(|at| &lines[at])
            .filter(|line| line.kind == LineKind::Text && looks_like_check(line.text));
        Self { first, end, faults: checks.map(|line| criteria::misplaced(line.number)).collect() }
    }
}

/// The card that each line is about, by the headings above it.
fn owners(lines: &[SourceLine]) -> Vec<Option<CardId>> {
    let mut open: Option<(usize, CardId)> = None;
    let owner = |line: &SourceLine| {
        if let Some((level, text)) =
            markdown::heading(line.text).filter(|_| line.kind == LineKind::Text)
        {
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
            let mut words = words.filter(|word| !word.is_empty());
            // A subheading such as `Changes since US-3` only mentions a card.
            let is_sub = open.as_ref().is_some_and(|(own, _)| level > *own);
            let named = match is_sub {
                true => words.next().and_then(markdown::card_id),
                false => words.find_map(markdown::card_id),
            };
            open = match (named.filter(|_| level <= 3), open.take()) {
                (Some(named), Some((own, id))) if named == id => Some((own.min(level), id)),
                (Some(named), _) => Some((level, named)),
                (None, open) => open.filter(|(own, _)| level >= *own),
            };
        }
        open.as_ref().map(|(_, id)| id.clone())
    };
    lines.iter().map(owner).collect()
}
