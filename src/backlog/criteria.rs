//! Finds the criteria in the lines of a spec, and gives each its checks.
//!
//! A line that looks like a check is either taken as one or reported. The exceptions are a quoted
//! line (`> verify: …`), a comment, and an example in a code block away from the criteria. Other
//! people's words are kept from running by quoting them, and by [`escape`].

use std::sync::LazyLock;

use regex::Regex;

use super::Problem;
use super::check::{self, Check};
use super::markdown::{self, LineKind, SourceLine};
use super::words::{Term, fold};
use crate::model::Criterion;
use crate::text::{one_line, pattern};

/// A label in the middle of a line. In prose, `holds:` and `Verify:` are ordinary words.
static INLINE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x)
        (?: (?:^|[^\w-]) verify | (?:^|[^\w\s]\s*|\s\s) holds ) [*_\s]* [:：] [*_\s]* \S
        | (?:^|[^\w\s]\s*) (?i:verify|holds) [*_\s]* [:：] [*_\s]* `",
    )
});
static CODE_SPAN: LazyLock<Regex> = LazyLock::new(|| pattern("`[^`]+`"));
static LABEL: LazyLock<Regex> = LazyLock::new(|| pattern(r"((?i:verify|holds)[*_\s]*)\\?([:：])"));
/// As in `AC1: It saves` and `**AC-2** It loads`.
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[*_]*AC[- #]?[0-9]+\b"));

/// Returns the criteria, and the lines that could not be placed.
pub fn read(lines: &[SourceLine]) -> (Vec<Criterion>, Vec<Problem>) {
    let mut reader = Reader::default();
    let mut rest = lines;
    while let [line, after @ ..] = rest {
        rest = &after[reader.read(line, after)..];
    }
    let Reader { mut criteria, mut faults, fenced_heading, .. } = reader;
    criteria.retain(|(text, checks)| !text.is_empty() || !checks.is_empty());
    if let Some(line) = fenced_heading.filter(|_| criteria.is_empty()) {
        let what = "the criteria are inside a code block, so they are not read";
        faults.push(Problem::new(line, what, "remove the fences around them"));
    }
    let criteria = (1..).zip(criteria).map(|(number, (text, checks))| {
        let text = one_line(&LABEL.replace_all(&text, "$1$2"));
        check::criterion(format!("AC{number}"), text, &checks)
    });
    (criteria.collect(), faults)
}

/// A criterion's text, written so that no part of it looks like a check.
pub fn escape(text: &str) -> String {
    if has_inline_check(text) { LABEL.replace_all(text, r"$1\$2").into() } else { text.to_owned() }
}

/// The kind of check that a line is labelled as, with or without a bullet, and its value.
pub fn check_in(line: &str) -> Option<(Check, &str)> {
    let text = markdown::item(line).map_or(line.trim(), |item| item.text);
    // The label, or the label and the command, may be in backticks.
    let text = match text.strip_prefix('`') {
        Some(rest) if !rest.trim_end_matches('`').contains('`') => rest.trim_end_matches('`'),
        _ => text,
    };
    Check::KINDS.into_iter().find_map(|kind| {
        let value = markdown::labelled(text, &kind.label().replace('-', " "))?;
        Some((kind, value))
    })
}

/// Whether a line that is not read as a part of the criteria was meant as a check.
pub fn looks_like_check(line: &str) -> bool {
    // A bare `Verify:` heads a paragraph.
    check_in(line).is_some_and(|(_, value)| !value.is_empty() || !line.contains(char::is_uppercase))
        || markdown::has_box(line) && has_inline_check(line)
}

/// Whether the line is the heading, the bold line or the label above a list of criteria.
pub fn opens_criteria(line: &str) -> bool {
    let line = line.trim();
    match markdown::heading(line) {
        // As in `## Acceptance criteria for the API`. A short word says too little for that.
        Some((level, text)) => {
            let starts = |name: &String| name.len() > 11 && fold(text).starts_with(name);
            Term::Criteria.heads(text) || level > 1 && Term::Criteria.words().iter().any(starts)
        }
        None => label_in(line).is_some_and(|label| Term::Criteria.heads(label)),
    }
}

/// The line, if it is bold, ends in a colon or is only a word or two, as a heading would be.
fn label_in(line: &str) -> Option<&str> {
    let text = match markdown::item(line) {
        Some(item) => item.mark.is_none().then_some(item.text)?,
        None if line.split_whitespace().nth(3).is_none() => return Some(line),
        None => line,
    };
    (text.starts_with("**") || text.starts_with("__") || text.ends_with([':', '：']))
        .then_some(text)
}

fn has_inline_check(text: &str) -> bool {
    text.contains([':', '：']) && INLINE.is_match(&CODE_SPAN.replace_all(text, "``"))
}

/// As `verfiy: make` and `verify = make` are.
fn is_mistyped_check(text: &str) -> bool {
    let (word, rest) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(0));
    let rest = rest.trim();
    ["verify", "holds"].iter().any(|label| {
        match strsim::damerau_levenshtein(&word[..word.len().min(9)].to_lowercase(), label) {
            0 => rest.starts_with(['=', ';']) || rest.starts_with('`') && rest.ends_with('`'),
            1 => rest.starts_with(':'),
            _ => false,
        }
    })
}

#[derive(Default)]
struct Reader {
    criteria: Vec<(String, Vec<Check>)>,
    faults: Vec<Problem>,
    section: Option<Section>,
    /// The line of a heading of criteria that is inside a code block.
    fenced_heading: Option<usize>,
}

/// What follows a heading of criteria.
#[derive(Default)]
struct Section {
    /// The level of that heading, unless it is only a bold line.
    level: Option<usize>,
    /// A line that is indented this far continues the last criterion.
    nesting: Option<usize>,
    /// Once there has been a box, a plain bullet starts some other list.
    has_boxes: bool,
    /// So it does below a line such as `Files:`.
    is_other_list: bool,
    subject: Subject,
}

/// What a check on the next line would be about.
#[derive(Default)]
enum Subject {
    #[default]
    Nothing,
    LastCriterion,
    /// A line that is a criterion only if it has a check.
    Candidate(String),
}

impl Reader {
    /// Returns how many of the lines `after` it took too.
    fn read(&mut self, line: &SourceLine, after: &[SourceLine]) -> usize {
        let text = line.text.trim();
        if line.kind == LineKind::Code {
            self.read_code(line);
        }
        if line.kind != LineKind::Text || text.is_empty() || text.starts_with('>') {
            return 0;
        }
        let item = markdown::item(text);
        let has_box = markdown::has_box(text);
        let nesting = self.section.as_ref().and_then(|section| section.nesting);
        let is_nested = nesting.is_some_and(|nesting| line.indent() >= nesting);
        let bare = item.map_or(text, |item| item.text);

        match check_in(text) {
            // The text of a box is a criterion, whatever it starts with.
            Some(_) if has_box && !is_nested => {}
            Some(_) if item.is_some() && !is_nested && bare.starts_with(char::is_uppercase) => {
                let what = "this line could be a criterion or a check";
                self.fault(line, what, "give it a box, or indent it below its criterion");
            }
            Some((kind, value)) => {
                let (command, taken) = command(line, value, after);
                self.attach(line, Check { command, ..kind });
                return taken;
            }
            None if self.section.is_some() && !has_box && is_mistyped_check(bare) => {
                let what = "this line looks like a check, and is not written as one";
                self.fault(line, what, "start it with `verify:` or `holds:`");
            }
            None => {}
        }
        if (self.section.is_some() || has_box) && has_inline_check(bare) {
            let fix = r"put it on a line of its own below the criterion, or write `\:` if it is only words";
            self.fault(line, "the check in this line is a part of its text, so it is not run", fix);
        }
        self.read_text(line, after.first(), is_nested);
        0
    }

    fn read_code(&mut self, line: &SourceLine) {
        if opens_criteria(line.text) && markdown::heading(line.text).is_some() {
            self.fenced_heading.get_or_insert(line.number);
        }
        if self.section.is_some() && check_in(line.text).is_some() {
            let fix = "put the label above the block, or move the example out of the criteria";
            self.fault(line, "this check is inside a code block, so it is not run", fix);
        }
    }

    fn read_text(&mut self, line: &SourceLine, next: Option<&SourceLine>, is_nested: bool) {
        let text = line.text.trim();
        let item = markdown::item(text);
        let heading = markdown::heading(text).filter(|_| line.indent() < 2 || !is_nested);
        let is_prose = item.is_none() && !is_nested && !Term::Step.starts(text);
        let underlined = next.filter(|_| is_prose).and_then(underline);
        let heading = heading.or(underlined.map(|level| (level, text)));
        if is_nested && heading.is_none() {
            return self.extend(text);
        }
        if opens_criteria(text) {
            let level = heading.map(|(level, _)| level);
            self.section = Some(Section { level, ..Section::default() });
            return;
        }
        let Some(section) = &mut self.section else { return };
        let follows_criterion = matches!(section.subject, Subject::LastCriterion);
        match (heading, item) {
            (Some((level, name)), _) => {
                let is_inside = section.level.is_some_and(|own| level > own.max(2));
                if !is_inside || Term::Aside.heads(name) {
                    self.section = None;
                } else if NUMBERED.is_match(name) {
                    self.start(name, 0);
                } else {
                    (section.nesting, section.is_other_list) = (None, false);
                    section.subject = Subject::Candidate(name.to_owned());
                }
            }
            (_, Some(item))
                if item.mark.is_none() && (section.has_boxes || section.is_other_list) =>
            {
                section.nesting = None;
                section.subject = Subject::Candidate(item.text.to_owned());
            }
            (_, Some(item)) => {
                section.has_boxes |= item.mark.is_some();
                self.start(item.text, line.indent() + 2);
            }
            _ if NUMBERED.is_match(text) || Term::Given.starts(text) => {
                self.start(&text.replace("**", ""), line.indent() + 2)
            }
            _ if follows_criterion && Term::Step.starts(text) => {
                self.extend(&text.replace("**", ""))
            }
            _ if follows_criterion && text.starts_with(char::is_lowercase) => self.extend(text),
            _ if Term::Aside.is(text) => self.section = None,
            // A remark, which does not end the list.
            _ => {
                let is_label = text.starts_with("**") || text.ends_with([':', '：']);
                section.is_other_list |= is_label && follows_criterion;
                if !follows_criterion && text.contains(char::is_alphanumeric) {
                    section.subject = Subject::Candidate(text.to_owned());
                }
            }
        }
    }

    fn start(&mut self, text: &str, nesting: usize) {
        self.criteria.push((text.to_owned(), Vec::new()));
        if let Some(section) = &mut self.section {
            (section.nesting, section.subject) = (Some(nesting), Subject::LastCriterion);
        }
    }

    fn extend(&mut self, text: &str) {
        self.criteria.last_mut().into_iter().for_each(|(last, _)| last.extend([" ", text]));
    }

    fn attach(&mut self, line: &SourceLine, check: Check) {
        let subject = self.section.as_mut().map(|section| &mut section.subject);
        match subject {
            // Away from the criteria, a bare `Verify:` heads a paragraph.
            None if check.command.is_empty() => return,
            _ if check.command.is_empty() => {
                let fix = "write the command after the colon, or remove the line";
                return self.fault(line, "this check has no command", fix);
            }
            None | Some(Subject::Nothing) => return self.faults.push(misplaced(line.number)),
            Some(Subject::LastCriterion) => {}
            Some(subject) => {
                if let Subject::Candidate(text) = std::mem::replace(subject, Subject::LastCriterion)
                {
                    self.criteria.push((text, Vec::new()));
                }
            }
        }
        self.criteria.last_mut().into_iter().for_each(|(_, checks)| checks.push(check.clone()));
    }

    fn fault(&mut self, line: &SourceLine, what: &'static str, fix: &'static str) {
        self.faults.push(Problem::new(line.number, what, fix));
    }
}

/// The problem of a check that is not below a criterion.
pub fn misplaced(line: usize) -> Problem {
    Problem::new(
        line,
        "this check belongs to no criterion, so it is not run",
        "put it below a criterion under `## Acceptance Criteria`, or start it with `>` if it is only words",
    )
}

/// The level of the heading that this line makes of the one above it.
fn underline(line: &SourceLine) -> Option<usize> {
    let text = line.text.trim_end();
    let is_made_of = |mark| text.len() >= 3 && text.chars().all(|c| c == mark);
    ['=', '-'].into_iter().position(is_made_of).map(|at| at + 1)
}

/// A check's command, from its own line or those below it, and how many of those it took.
fn command(line: &SourceLine, value: &str, after: &[SourceLine]) -> (String, usize) {
    let is_blank = |line: &SourceLine| line.kind == LineKind::Text && line.text.trim().is_empty();
    let goes_on = |below: &SourceLine, indent: usize| {
        below.kind == LineKind::Text
            && !is_blank(below)
            && below.indent() >= indent
            && markdown::item(below.text).is_none()
            && check_in(below.text).is_none()
    };
    if !matches!(value, "" | "|" | "|-" | ">" | ">-") {
        let mut command = unquoted(value).to_owned();
        let mut taken = 0;
        while let Some(below) = after.get(taken).filter(|below| goes_on(below, line.indent()))
            && ["\\", "&&", "|"].iter().any(|end| command.ends_with(end))
        {
            command.extend(["\n", below.text.trim()]);
            taken += 1;
        }
        return (command.trim().to_owned(), taken);
    }
    let gap = after.iter().take_while(|line| is_blank(line)).count();
    if let [fence @ SourceLine { kind: LineKind::Fence, .. }, rest @ ..] = &after[gap..] {
        let margin = &fence.text[..fence.text.len() - fence.text.trim_start().len()];
        let code = rest.iter().take_while(|line| line.kind == LineKind::Code);
        let code: Vec<_> = code.map(|l| l.text.strip_prefix(margin).unwrap_or(l.text)).collect();
        return (code.join("\n").trim().to_owned(), gap + code.len() + 1);
    }
    let below = after.iter().take_while(|below| goes_on(below, line.indent() + 1));
    let below: Vec<_> = below.map(|line| unquoted(line.text.trim())).collect();
    (below.join(if value.starts_with('>') { " " } else { "\n" }).trim().to_owned(), below.len())
}

/// The command in `` `make test` `` or `` `make test` (takes a minute) ``. Backticks anywhere else
/// are the shell's.
fn unquoted(value: &str) -> &str {
    let is_remark = |rest: &str| {
        matches!(rest, "" | ".") || [" (", " — ", " - ", " #"].iter().any(|it| rest.starts_with(it))
    };
    let span = value.strip_prefix('`').and_then(|rest| rest.split_once('`'));
    span.filter(|(_, rest)| is_remark(rest)).map_or(value, |(command, _)| command)
}
