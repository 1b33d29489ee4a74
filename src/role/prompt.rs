//! Fills the builder's and the reviewer's prompts.
//!
//! Text from agents, logs and diffs goes in as fenced material that it cannot break out of.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::background::{self, Background};
use super::{Prompt, Topic, assemble, load_role};
use crate::config::policy::Require;
use crate::evidence::inspect::{self, TestFiles};
use crate::evidence::tester::list_names;
use crate::files::{self, MIB};
use crate::ids::{Oid, Role};
use crate::lang::Message;
use crate::ledger::event::{Feedback, ProposedCheck};
use crate::lens;
use crate::model::{Author, Brief, CommandRun, Gate, Mutant, Review};
use crate::slot::{Logs, Slot};
use crate::text::fenced;
use crate::workspace::Workspace;
use crate::{process, text};

const LONGEST_CONVENTIONS: usize = 32 * 1024;
const LONGEST_DIFF: usize = 200 * 1024;

/// The files and folders from which coding CLIs take instructions, settings and hooks.
const INSTRUCTIONS: [&str; 21] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "REASONIX.md",
    ".agents",
    ".claude",
    ".codex",
    ".cursor",
    ".cursorrules",
    ".gemini",
    ".kimi-code",
    ".mcp.json",
    ".opencode",
    "opencode.json",
    "opencode.jsonc",
    ".pi",
    ".reasonix",
    "reasonix.toml",
    ".agent",
];

/// Whether a CLI would obey the file at `path`. A reviewer sees the base's version of these.
pub fn instructs_agents(path: &Path) -> bool {
    let is_lens = path.parent() == Some(Path::new(lens::FOLDER))
        && path.extension().is_some_and(|ending| ending == "md");
    is_lens
        || crate::config::agents::acp::is_obeyed(path)
        || path.iter().any(|part| INSTRUCTIONS.iter().any(|name| part.eq_ignore_ascii_case(name)))
}

/// Fills a reviewer's or a designer's slot, with what `setup` makes so that it can try things. It
/// can still read if that fails. The card decides what `setup` does, so none of that may instruct it.
pub fn prepare_reader(slot: &mut Slot, tree: (&Oid, &Oid), logs: &Logs) -> Result<()> {
    if slot.set_up_on(tree, logs, "setup.log")?.is_some() {
        slot.sweep()?;
    }
    slot.remove_products(instructs_agents)
}

/// The paths in the project that the owner's instruction files are links to.
pub fn linked_instructions(root: &Path) -> Vec<std::path::PathBuf> {
    let links = INSTRUCTIONS.iter().map(|name| root.join(name)).filter(|path| path.is_symlink());
    let targets = links.flat_map(|link| link.canonicalize());
    targets
        .filter_map(|target| Some(target.strip_prefix(root).ok()?.to_owned()))
        .filter(|path| path.file_name().is_some())
        .collect()
}

/// An agent's last message had no usable hand-back.
#[derive(Clone, Debug, PartialEq)]
pub struct Reminder {
    pub problem: Message,
    pub said: String,
}

pub struct BuildInput<'a> {
    pub brief: &'a Brief,
    pub base: &'a Oid,
    pub design: Option<&'a str>,
    /// Whether the slot already holds work on this card.
    pub has_work: bool,
    /// What its builder has said of that work, and the checks that it gave.
    pub account: &'a [String],
    pub checks: &'a [ProposedCheck],
    /// The files that this work changes.
    pub paths: &'a [String],
    pub feedback: Option<&'a Feedback>,
    pub last_failure: Option<&'a str>,
    pub reminder: Option<&'a Reminder>,
}

pub struct Evaluate<'a> {
    pub brief: &'a Brief,
    pub base: &'a Oid,
    pub summary: &'a str,
    pub gate: &'a Gate,
    pub changed: Vec<String>,
    pub paths: &'a [String],
    pub diff: &'a str,
    pub earlier: Option<&'a Review>,
    pub reminder: Option<&'a Reminder>,
}

pub fn build(workspace: &Workspace, job: &BuildInput) -> Result<Prompt> {
    let policy = &workspace.policy;
    let checks = Some(job.checks).filter(|checks| !checks.is_empty()).map(list_checks);
    let data = json!({
        "card": card(job.brief),
        "background": Background::load(workspace, job.brief)?,
        "base": job.base,
        "conventions": load_conventions(workspace, job.base)?,
        "test": policy.test.as_deref().map(fenced),
        "strict": policy.evidence.require == Require::Proven,
        "design": job.design.map(fenced),
        "scope": Some(job.brief.write_scope.join("\n")).filter(|all| !all.is_empty()).as_deref().map(fenced),
        "has_work": job.has_work,
        "account": (!job.account.is_empty()).then(|| fenced(&job.account.join("\n\n"))),
        "checks": checks.as_deref().map(fenced),
        "setback": job.feedback.map(|feedback| json!({ "summary": text::one_line(&feedback.summary), "detail": fenced(&feedback.detail) })),
        "last_failure": job.last_failure.map(fenced),
        "reminder": job.reminder.map(reminder),
    });
    let task = workspace.templates.render("prompts/build.md", &data)?;
    assemble(
        workspace,
        &load_role(workspace, Role::Execute)?,
        Topic::Card(job.brief, job.paths),
        &task,
    )
}

pub fn evaluate(workspace: &Workspace, job: &Evaluate) -> Result<Prompt> {
    let gate = job.gate;
    let shown = |run: &Option<CommandRun>| -> Result<Option<String>> {
        let Some(run) = run else { return Ok(None) };
        let log = process::load_excerpt(&workspace.log_path(&run.log), 3 * 1024)?;
        let status =
            run.exit.map_or("timed out".to_owned(), |status| format!("exit status {status}"));
        let log = text::plain(&String::from_utf8_lossy(&log));
        Ok(Some(fenced(&format!("$ {}\n{log}[{status}]", run.command))))
    };
    let mut checks = Vec::new();
    for checked in &gate.criteria {
        checks.push(json!({
            "id": checked.id,
            "proof": checked.proof,
            "by_owner": checked.author == Some(Author::Owner),
            "shared_with": gate.list_sharing(&checked.id).join(", "),
            "noticed_by": list_names(&checked.noticed_by),
            "mutant": checked.mutant.as_ref().map(|Mutant { path, line, original, mutated, .. }| {
                fenced(&format!("{path}:{line}\n- {original}\n+ {mutated}"))
            }),
            "note": checked.note.as_deref().map(text::one_line),
            "after": shown(&checked.after)?,
            "before": shown(&checked.before)?,
        }));
    }
    let weakened =
        gate.weakened.iter().map(|sign| text::one_line(&format!("{}: {}", sign.path, sign.what)));
    let captures = gate.captures.iter().flat_map(|capture| {
        let files = [("before", &capture.before), ("after", &capture.after)].into_iter();
        files.filter_map(|(when, file)| {
            Some(format!(
                "{}, {when}: {}",
                text::one_line(&capture.target),
                workspace.log_path(file.as_ref()?).display()
            ))
        })
    });
    let old_tests = gate.old_tests.as_ref().filter(|old| !old.changed.is_empty());
    let tests = TestFiles::new(workspace.policy.evidence.test_files.as_deref())?;
    let diff = inspect::fit(job.diff, &tests, LONGEST_DIFF);
    let data = json!({
        "card": card(job.brief),
        "background": Background::load(workspace, job.brief)?,
        "base": job.base,
        "conventions": load_conventions(workspace, job.base)?,
        "changed_behaviour": old_tests.map(|old| fenced(&text::head_and_tail(&old.changed.join("\n"), 8 * 1024))),
        "old_tests": shown(&old_tests.map(|old| old.run.clone()))?,
        "summary": fenced(job.summary),
        "test": shown(&gate.test)?,
        "flaky": gate.flaky.is_some(),
        "checks": checks,
        "weakened": weakened.collect::<Vec<_>>(),
        "captures": captures.collect::<Vec<_>>(),
        "changed": fenced(&text::head_and_tail(&job.changed.join("\n"), 32 * 1024)),
        "diff": fenced(&diff),
        "diff_is_cut": job.diff.len() > LONGEST_DIFF,
        "earlier": job.earlier.filter(|review| !review.findings.is_empty()).map(|review| fenced(&review.findings.join("\n\n"))),
        "reminder": job.reminder.map(reminder),
    });
    let task = workspace.templates.render("prompts/review.md", &data)?;
    assemble(
        workspace,
        &load_role(workspace, Role::Evaluate)?,
        Topic::Card(job.brief, job.paths),
        &task,
    )
}

fn list_checks(checks: &[ProposedCheck]) -> String {
    let line = |check: &ProposedCheck| match (&check.run, &check.unverified) {
        (Some(command), _) => format!("{}: {command}\n", check.ac),
        (None, why) => format!("{} is unverified: {}\n", check.ac, why.as_deref().unwrap_or("?")),
    };
    checks.iter().map(line).collect()
}

/// Asks a reviewer whether the cards that `merges` delivered meet their epic's requirement.
pub fn review_epic(
    workspace: &Workspace,
    epic: &str,
    requirement: &str,
    merges: &[Oid],
    base: &Oid,
) -> Result<Prompt> {
    let data = json!({
        "epic": text::one_line(epic),
        "requirement": background::show_requirement(requirement),
        "delivered": background::show_merges(workspace, merges)?,
        "conventions": load_conventions(workspace, base)?,
        "test": workspace.policy.test.as_deref().map(fenced),
    });
    let task = workspace.templates.render("prompts/epic.md", &data)?;
    assemble(workspace, &load_role(workspace, Role::Evaluate)?, Topic::Text(requirement), &task)
}

fn card(brief: &Brief) -> impl Serialize {
    let criteria = brief.criteria.iter().map(|criterion| {
        json!({
            "id": criterion.id,
            "text": criterion.text,
            "verify": criterion.verify,
            "suggested": criterion.suggested,
            "holds": criterion.holds,
        })
    });
    json!({
        "id": brief.id,
        "title": brief.title,
        "spec": Some(brief.spec.trim()).filter(|spec| !spec.is_empty()).map(fenced),
        "criteria": criteria.collect::<Vec<_>>(),
    })
}

pub(super) fn reminder(reminder: &Reminder) -> impl Serialize {
    json!({ "problem": reminder.problem, "said": fenced(&reminder.said) })
}

/// The owner's `AGENTS.md` and `CLAUDE.md`, from their checkout or else from the base.
pub fn load_conventions(workspace: &Workspace, base: &Oid) -> Result<Vec<serde_json::Value>> {
    let mut found: Vec<(&str, String)> = Vec::new();
    for name in ["AGENTS.md", "CLAUDE.md"] {
        let content = match files::load_text(&workspace.root().join(name), 4 * MIB)? {
            Some(file) => file.text,
            None => {
                String::from_utf8_lossy(&workspace.repo.load_file(base, name)?.unwrap_or_default())
                    .into_owned()
            }
        };
        if !content.trim().is_empty() && found.iter().all(|(_, other)| *other != content) {
            found.push((name, content));
        }
    }
    let shown = |(name, content): (&str, String)| json!({ "file": name, "text": fenced(&text::head_and_tail(&content, LONGEST_CONVENTIONS)) });
    Ok(found.into_iter().map(shown).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instructions_are_recognised_in_any_folder() {
        assert!(
            ["web/AGENTS.md", ".claude/settings.json", "claude.md"]
                .map(Path::new)
                .into_iter()
                .all(instructs_agents)
        );
        assert!(!instructs_agents(Path::new("docs/agents.md.txt")));
    }
}
