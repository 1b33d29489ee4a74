//! Reads a spec: its criteria, their checks, and what the card has to show.
//!
//! A check is a line of its own below a criterion. A quoted line (`> verify: …`) never is one, and
//! neither is a criterion's own text, which is how other people's words are kept from running.

use serde_yaml::Value;

use super::Problem;
use super::check::{self, Check};
use super::front::Front;
use super::markdown::{self, Kind, Line, Lines};
use crate::ids::CardId;
use crate::ledger::record::{Criterion, Display};
use crate::text::one_line;

#[derive(Debug, Default)]
pub struct Spec<'a> {
    pub front: Front<'a>,
    /// The card's own part of the text after the front matter.
    pub body: &'a str,
    pub criteria: Vec<Criterion>,
    /// What may not be read as it was meant, but does not stop the card.
    pub doubts: Vec<Problem>,
}

impl<'a> Spec<'a> {
    /// `shared_by` is the card to read, when the file may describe other cards too. Fails where
    /// going on would lose a criterion or a check.
    pub fn parse(text: &'a str, shared_by: Option<&CardId>) -> Result<Self, Problem> {
        let front = Front::parse(text)?;
        let mut all = Lines::from(text, front.end);
        let lines: Vec<_> = all.by_ref().collect();
        let (first, end) = shared_by.map_or((0, lines.len()), |id| section(&lines, id));
        let offset = |at: usize| lines.get(at).map_or(text.len(), |line| line.start);
        let start = if first == 0 { front.end } else { offset(first) };

        let mut reader = Reader::default();
        let mut rest = &lines[first..end];
        while let [line, after @ ..] = rest {
            rest = &after[reader.read(line, after)?..];
        }
        if let Some(unclosed) = all.unclosed().filter(|_| end == lines.len()) {
            if text.lines().skip(unclosed.line).any(opens_criteria) {
                return Err(unclosed);
            }
            reader.doubts.push(unclosed);
        }
        let Reader { mut criteria, doubts, .. } = reader;
        criteria.retain(|(text, checks)| !text.is_empty() || !checks.is_empty());
        let criteria = (1..).zip(criteria).map(|(number, (text, checks))| {
            check::criterion(format!("AC{number}"), one_line(&text), &checks)
        });
        let criteria = criteria.collect();
        Ok(Self { front, body: text[start..offset(end)].trim(), criteria, doubts })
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
        let Some(field) = self.front.field("expected_evidence") else { return Ok(Vec::new()) };
        let items = field.yaml().map_err(|_| {
            let fix = "write it as a YAML list, with quotes around any text that has a colon";
            Problem::new(field.line, "`expected_evidence` cannot be read", fix)
        })?;
        let claim = |item: &Value| {
            item.get("outward").filter(|outward| !outward.is_null())?;
            let words = ["target", "proves"].map(|key| item.get(key).and_then(Value::as_str));
            let words: Vec<_> = words.into_iter().flatten().map(one_line).collect();
            Some(if words.is_empty() { "an outward claim".to_owned() } else { words.join(": ") })
        };
        Ok(items.as_sequence().into_iter().flatten().filter_map(claim).collect())
    }
}

/// The lines that belong to `id`: from the heading that names it to the next card's. A file with no
/// such headings is all one card's.
fn section(lines: &[Line], id: &CardId) -> (usize, usize) {
    let headings = lines.iter().enumerate().filter(|(_, line)| line.kind == Kind::Text);
    let headings: Vec<_> = headings
        .filter_map(|(at, line)| {
            let (level, text) = markdown::heading(line.text)?;
            let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
            Some((at, level, words.find_map(markdown::card_id).filter(|_| level <= 3)))
        })
        .collect();
    let Some(own) = headings.iter().position(|(.., named)| named.as_ref() == Some(id)) else {
        let is_shared = headings.iter().any(|(.., named)| named.is_some());
        return (if is_shared { lines.len() } else { 0 }, lines.len());
    };
    let (first, own_level, _) = headings[own];
    let next = headings[own..].iter().find(|(_, level, named)| match named {
        Some(named) => named != id,
        None => *level < own_level,
    });
    (first, next.map_or(lines.len(), |(at, ..)| *at))
}

fn opens_criteria(line: &str) -> bool {
    let line = line.trim();
    let name = match markdown::heading(line) {
        Some((_, text)) => text,
        None if line.starts_with("**") && line.ends_with(['*', ':', '：']) => line,
        None if line.starts_with(char::is_alphabetic) && line.ends_with([':', '：']) => line,
        None => return false,
    };
    name.len() < 60
        && ["ac", "acceptancecriteria", "验收标准", "驗收標準"].contains(&&*markdown::letters(name))
}

#[derive(Default)]
struct Reader {
    criteria: Vec<(String, Vec<Check>)>,
    doubts: Vec<Problem>,
    block: Option<Block>,
    /// Whether a block was ended by prose, with no heading since.
    interrupted: bool,
}

#[derive(Default)]
struct Block {
    /// The indentation of its items, once it has one.
    indent: Option<usize>,
    /// After a box or a bold line, a plain bullet starts some other list.
    boxes_only: bool,
}

impl Reader {
    /// Returns how many of the lines `after` it took too.
    fn read(&mut self, line: &Line, after: &[Line]) -> Result<usize, Problem> {
        let text = line.text.trim();
        if line.kind != Kind::Text || text.is_empty() {
            return Ok(0);
        }
        let item = markdown::item(text);
        let has_box = item.is_some_and(|item| item.mark.is_some());
        let own = self.block.as_ref().and_then(|block| block.indent);
        let is_nested = own.is_some_and(|own| line.indent() >= own + 2);
        let check = check_in(item.filter(|_| is_nested && !has_box).map_or(text, |item| item.text));

        match (&mut self.block, self.criteria.last_mut(), check) {
            (Some(_), Some((_, checks)), Some((kind, value))) if own.is_some() => {
                let (command, taken) = command(line, value, after)?;
                checks.push(Check { command, ..kind });
                return Ok(taken);
            }
            (Some(_), Some((criterion, _)), _) if is_nested => criterion.extend([" ", text]),
            _ if opens_criteria(text) => self.block = Some(Block::default()),
            _ if markdown::heading(text).is_some() => {
                (self.block, self.interrupted) = (None, false)
            }
            (Some(block), ..) => match item {
                Some(item) if has_box || !block.boxes_only => {
                    *block = Block { indent: Some(line.indent()), boxes_only: has_box };
                    self.criteria.push((item.text.to_owned(), Vec::new()));
                }
                None if text.starts_with("**") && text.ends_with("**") => block.boxes_only = true,
                None if own.is_none() => {}
                _ => (self.block, self.interrupted) = (None, true),
            },
            (None, _, Some((Check { confirmed: true, .. }, _))) if line.indent() > 0 => {
                self.doubts.push(Problem::new(
                    line.number,
                    "this `verify:` line belongs to no criterion, so it is not run",
                    "put it below a criterion under `## Acceptance Criteria`",
                ))
            }
            (None, ..) if has_box && self.interrupted => self.doubts.push(Problem::new(
                line.number,
                "this box is not a criterion, because the text above it ended the list",
                "indent that text, or move it below the list",
            )),
            (None, ..) => {}
        }
        Ok(0)
    }
}

/// The kind of check that `text` is labelled as, and what follows the label.
fn check_in(text: &str) -> Option<(Check, &str)> {
    Check::KINDS.into_iter().find_map(|kind| {
        let value = markdown::labelled(text, &kind.label().replace('-', " "))?;
        Some((kind, value))
    })
}

/// The words of a spec's body, less its checks and whatever is only layout: line breaks, bullets
/// and ticks in boxes.
pub fn wording(body: &str) -> impl Iterator<Item = &str> {
    let lines = body.lines().map(|line| markdown::item(line).map_or(line, |item| item.text));
    lines.filter(|line| check_in(line).is_none()).flat_map(str::split_whitespace)
}

/// A check's command, from its own line or the code block below it, and the lines that took.
fn command(line: &Line, value: &str, after: &[Line]) -> Result<(String, usize), Problem> {
    let quoted = value.strip_prefix('`').and_then(|value| value.strip_suffix('`'));
    let (command, taken) = match after {
        [fence, rest @ ..] if value.is_empty() && fence.kind == Kind::Fence => {
            let margin = &fence.text[..fence.text.len() - fence.text.trim_start().len()];
            let code = rest.iter().take_while(|line| line.kind == Kind::Code);
            let code: Vec<_> =
                code.map(|l| l.text.strip_prefix(margin).unwrap_or(l.text)).collect();
            (code.join("\n"), code.len() + 1)
        }
        _ => (quoted.filter(|inner| !inner.contains('`')).unwrap_or(value).to_owned(), 0),
    };
    if command.trim().is_empty() {
        let fix = "write the command after the colon, or remove the line";
        return Err(Problem::new(line.number, "this check has no command", fix));
    }
    Ok((command, taken))
}
