//! Tells a page of the project from a step's own report, when an agent names either as its artifact.

use std::path::Path;

use crate::model::StepCall;
use crate::role::artifact::slug;

const EXTENSIONS: [&str; 6] = ["md", "mdx", "rst", "adoc", "txt", "html"];
const MANUALS: [&str; 7] = ["doc", "docs", "documentation", "guide", "guides", "manual", "wiki"];
const USUAL_PAGES: [&str; 5] = ["readme", "changelog", "contributing", "security", "architecture"];
const SCRATCH: [&str; 8] =
    ["artifact", "artifacts", "handback", "hand-back", "out", "output", "tmp", "scratch"];
const REPORTS: [&str; 5] = ["plan", "report", "notes", "summary", "findings"];

/// Whether the new file at `path` belongs in the step's change.
pub fn is_the_projects(path: &Path, step_call: &StepCall) -> bool {
    let is_text = path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known));
    let bare = path.with_extension("");
    let parts: Vec<_> = bare.iter().map(|part| slug(&part.to_string_lossy())).collect();
    let Some((name, folders)) = parts.split_last() else { return false };
    let has = |text: &str, words: &str| format!("-{text}-").contains(&format!("-{}-", slug(words)));
    let own = || step_call.produces.iter().chain([&step_call.role]);
    let is_own = own().any(|own| has(name, own))
        || has(name, "artifact")
        || folders.is_empty() && name == step_call.step.as_str()
        || SCRATCH.contains(&parts[0].as_str())
        || path.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
    let writes_pages = own().any(|own| MANUALS.iter().any(|word| has(&slug(own), word)));
    let is_in_manual = folders.iter().any(|folder| MANUALS.contains(&folder.as_str()));
    let is_report = REPORTS.iter().any(|word| has(name, word));
    let is_page = match is_in_manual {
        true => writes_pages || !is_report,
        false => writes_pages && !is_report || USUAL_PAGES.contains(&name.as_str()),
    };
    step_call.delivers && is_text && is_page && !is_own
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_page_is_delivered_and_a_steps_own_report_is_not() {
        let kept = |role: &str, produces: &str, delivers: bool| {
            let step_call = json!({
                "run": "1", "step": "one", "attempt": 1, "base": "a".repeat(40),
                "role": role, "produces": [produces], "delivers": delivers,
            });
            let step_call = serde_json::from_value(step_call).unwrap();
            let all = "docs/guide.md docs/report.md INSTALL.md README.md ROLL-ARTIFACT.md one.md \
                       plan.md docs/docs-update.md docs/change-plan.json out/a.md .notes/a.md";
            all.split(' ')
                .filter(|it| is_the_projects(Path::new(it), &step_call))
                .collect::<Vec<_>>()
        };
        assert_eq!(
            kept("docs-architect", "docs-update", true),
            ["docs/guide.md", "docs/report.md", "INSTALL.md", "README.md"]
        );
        assert_eq!(
            kept("backend-engineer", "change-plan", true),
            ["docs/guide.md", "README.md", "docs/docs-update.md"]
        );
        assert_eq!(kept("docs-architect", "docs-update", false), [""; 0]);
    }
}
