//! A pull request's description.
//!
//! A forge acts on this text, and may copy it into the merge's message. So what cards and agents
//! wrote never starts a line, and whatever in it would format, link, mention, close an issue or
//! read as a trailer is made inert.

use anyhow::Result;
use serde_json::json;

use super::verdict::{self, Badge};
use super::{figures, outputs};
use crate::evidence::manifest::Evidence;
use crate::lang::{self, Lang};
use crate::templates::Templates;
use crate::text::{JOINER, clip, defused, one_line};

/// GitHub takes 65,536 characters, and the caller still has trailers to add.
const LONGEST_BODY: usize = 60_000;
const MOST_ITEMS: usize = 50;

/// Markdown with the criteria, the verdict and the cost. The caller appends the trailers.
pub fn pull_request_body(templates: &Templates, evidence: &Evidence) -> Result<String> {
    lang::speaking(Lang::En, || body(templates, evidence))
}

fn body(templates: &Templates, evidence: &Evidence) -> Result<String> {
    let (manifest, card) = (&evidence.manifest, &evidence.manifest.card);
    let criteria = verdict::proofs(manifest).into_iter().map(|(criterion, proof)| {
        let checked = verdict::checked(manifest, criterion);
        json!({
            "id": inert(&criterion.id, 20),
            "text": inert(&criterion.text, 300),
            "proof": Badge::of_proof(proof).label,
            "check": checked.and_then(|c| c.after.as_ref()).map(|run| code(&run.command)),
            "note": checked.and_then(|c| c.note.as_ref()).map(|note| inert(note, 200)),
            "mutant": checked.and_then(|c| c.mutant.as_ref()).map(|mutant| {
                json!({ "path": inert(&mutant.path, 100), "line": mutant.line, "mutated": code(&mutant.mutated) })
            }),
        })
    });
    let gate = manifest.gate.as_ref();
    let tests = gate.and_then(|gate| gate.test.as_ref()).map(|run| {
        let (command, outcome) = (code(&run.command), outputs::outcome(run).to_lowercase());
        json!({ "command": command, "outcome": outcome, "time": figures::millis(run.millis) })
    });
    let review = manifest.review.as_ref().map(|review| {
        json!({
            "agent": inert(&review.agent, 60),
            "verdict": Badge::of_review(review).label.to_lowercase(),
            "score": review.score.to_string(),
            "independence": verdict::independence(review),
            "findings": list(review.findings.iter().cloned()),
        })
    });
    let data = json!({
        "card": { "id": card.id, "title": inert(&card.title, 300), "issue": card.issue },
        "notice": manifest.notice.as_ref().map(|notice| inert(notice, 500)),
        "tally": verdict::tally(manifest),
        "concerns": list(verdict::concerns(manifest).into_iter().map(|concern| concern.text)),
        "criteria": criteria.collect::<Vec<_>>(),
        "outward": list(card.display.outward.iter().cloned()),
        "summary": manifest.summary.as_ref().map(|summary| inert(summary, 2000)),
        "tests": tests,
        "review": review,
        "cost": inert(&figures::total_cost(&manifest.calls), 100).replace("\\$", "$"),
        "time": figures::between(manifest.started, manifest.recorded),
    });
    Ok(within_limit(templates.render("pull-request.md", &data)?.trim_end()) + "\n")
}

/// Drops whole lines from the middle, because a cut inside one would undo its escapes.
fn within_limit(body: &str) -> String {
    if body.len() <= LONGEST_BODY {
        return body.to_owned();
    }
    let head = &body[..body.floor_char_boundary(LONGEST_BODY * 3 / 4)];
    let tail = crate::text::tail(body, LONGEST_BODY / 5);
    let head = head.rsplit_once('\n').map_or("", |(lines, _)| lines);
    let tail = tail.split_once('\n').map_or("", |(_, lines)| lines);
    format!("{head}\n\nSome lines are left out here. The review page has them all.\n\n{tail}")
}

fn list(items: impl Iterator<Item = String>) -> Vec<String> {
    let item = |text: String| {
        let text = inert(&text, 400);
        // A list item's start could open a heading, a rule or another list.
        let is_plain = text.starts_with(|c: char| c.is_alphabetic() || c == '\\');
        if is_plain { text } else { format!("{JOINER}{text}") }
    };
    items.take(MOST_ITEMS).map(item).collect()
}

/// One line of Markdown that shows `text` as it is.
pub fn inert(text: &str, columns: usize) -> String {
    let chars: Vec<char> = defused(&clip(&one_line(text), columns)).chars().collect();
    let is_word = |at: usize| chars.get(at).is_some_and(|c| c.is_alphanumeric());
    let mut markdown = String::new();
    for (at, &c) in chars.iter().enumerate() {
        match c {
            '<' => markdown += "&lt;",
            '_' if is_word(at.wrapping_sub(1)) && is_word(at + 1) => markdown.push(c),
            '&' if chars.get(at + 1) == Some(&' ') => markdown.push(c),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '&' | '$' => {
                markdown.extend(['\\', c])
            }
            c => markdown.push(c),
        }
    }
    markdown
}

/// A code span for a table's cell. A command's `@scope` and `://` stay fit to copy, since a forge
/// reads neither in code, unless the command could close an issue from a commit's message.
fn code(command: &str) -> String {
    let mut command = clip(&one_line(command), 200);
    let lower = command.to_lowercase();
    if ["close", "fix", "resolve", "roll-", "-by"].iter().any(|word| lower.contains(word)) {
        command = defused(&command);
    }
    let longest_run = command.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    format!("{fence}{pad}{}{pad}{fence}", command.replace('|', "\\|"))
}
