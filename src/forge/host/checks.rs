//! What reports on a commit, in the same terms for every host.
//!
//! A result that Roll does not know is never a pass.

use serde::Deserialize;

use super::api::Api;
use super::{HostError, HostResult};

/// A check run, a commit status, a job or a workflow run.
#[derive(Clone, Debug, PartialEq)]
pub struct CiCheck {
    pub name: String,
    pub outcome: CiOutcome,
    pub source: CheckSource,
    /// What it said about itself, in place of a log.
    pub summary: String,
    /// The Actions job that has its log.
    pub(super) job: Option<u64>,
    /// The check run that has its annotations.
    pub(super) annotated: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum CheckSource {
    /// A workflow's run as a whole.
    Run(Workflow),
    /// A job of the host's own CI. Gitea, and GitHub to some tokens, does not say of which workflow.
    Job(Option<Workflow>),
    /// Another app or service.
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Workflow {
    pub name: String,
    /// Its file, as in `.github/workflows/ci.yml`.
    pub path: String,
}

impl CiCheck {
    pub fn new(name: &str, outcome: CiOutcome, source: CheckSource) -> Self {
        let name = crate::text::one_line(name);
        Self { name, outcome, source, summary: String::new(), job: None, annotated: None }
    }

    /// Whether `other` is this check on another commit. Gitea puts the event in a job's name.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|check| {
            check.name.trim_end_matches(" (push)").trim_end_matches(" (pull_request)")
        });
        let workflows = self.workflow().zip(other.workflow());
        ours == theirs && workflows.is_none_or(|(ours, theirs)| ours.path == theirs.path)
    }

    pub fn workflow(&self) -> Option<&Workflow> {
        match &self.source {
            CheckSource::Run(workflow) | CheckSource::Job(Some(workflow)) => Some(workflow),
            CheckSource::Job(None) | CheckSource::Other => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CiOutcome {
    Failed,
    /// Often only the echo of another job's failure, so it sorts after those.
    Cancelled,
    NeedsPerson,
    Running,
    Passed,
}

impl CiOutcome {
    /// Of a check run, a job or a workflow run.
    pub fn of_run(status: Option<&str>, conclusion: Option<&str>) -> Self {
        match (status, conclusion) {
            // What is `waiting` needs an environment's reviewer.
            (Some("action_required" | "waiting"), _) | (_, Some("action_required")) => {
                Self::NeedsPerson
            }
            (Some("completed"), Some("success" | "neutral" | "skipped")) => Self::Passed,
            (Some("completed"), Some("cancelled" | "stale")) => Self::Cancelled,
            (Some("completed"), Some(_)) => Self::Failed,
            _ => Self::Running,
        }
    }

    pub fn is_red(self) -> bool {
        matches!(self, Self::Failed | Self::Cancelled)
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::NeedsPerson)
    }
}

/// A commit status, as both hosts give it.
#[derive(Deserialize)]
pub struct CommitStatus {
    #[serde(default)]
    pub id: u64,
    pub context: String,
    state: Option<String>,
    /// Gitea's name for `state`.
    status: Option<String>,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<CommitStatus> for CiCheck {
    fn from(status: CommitStatus) -> Self {
        let outcome = match status.state.or(status.status).as_deref() {
            Some("success" | "skipped") => CiOutcome::Passed,
            Some("pending") | None => CiOutcome::Running,
            Some(_) => CiOutcome::Failed,
        };
        let summary = lines([status.description, status.target_url]);
        Self { summary, ..Self::new(&status.context, outcome, CheckSource::Other) }
    }
}

/// The parts that are there, one to a line.
pub fn lines(parts: impl IntoIterator<Item = Option<String>>) -> String {
    let parts = parts.into_iter().flatten().filter(|part| !part.trim().is_empty());
    parts.collect::<Vec<_>>().join("\n")
}

/// An Actions job's log. Logs expire and are kept on another host, which a firewall may block, and
/// neither should hide that the job failed: the inner error is the summary and why there is no more.
pub fn fetch_job_log(api: &Api, job: u64, summary: &str) -> HostResult<Result<String, String>> {
    match api.get_log(&format!("/actions/jobs/{job}/logs")) {
        Ok(log) if log.trim().is_empty() => Ok(Err(summary.to_owned())),
        Ok(log) => Ok(Ok(log)),
        Err(limited @ HostError::Limited { .. }) => Err(limited),
        Err(error) => Ok(Err(format!("{summary}\n(Its log could not be read: {error})"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_completed_run_with_a_known_good_conclusion_has_passed() {
        let good = ["success", "neutral", "skipped"];
        for status in ["completed", "queued", "waiting", "brand_new"] {
            for conclusion in good.into_iter().chain(["failure", "cancelled", "brand_new"]) {
                assert_eq!(
                    CiOutcome::of_run(Some(status), Some(conclusion)) == CiOutcome::Passed,
                    status == "completed" && good.contains(&conclusion),
                    "{status} {conclusion}"
                );
            }
        }
    }
}
