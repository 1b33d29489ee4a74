//! Checks the set-up, with the loop's own checks.
//!
//! Each check stands alone, so one fault hides no other, and what a fault keeps from being known is
//! said to be unknown. Nothing here spends money or fetches. Only running the tests writes outside
//! a temporary folder: to a gate slot, and its logs.

mod agents;
mod confinement;
mod languages;
mod project;
pub mod protection;
mod skills;
mod test_command;
mod tools;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::finding::{HealthCheck, HealthFinding};
use crate::config::policy::{self, Policy};
use crate::error::describe;
use crate::lang::msg;
use crate::workspace::{Workspace, find_home};

/// Where the checks run.
pub struct Doctor {
    home: PathBuf,
    /// With the default policy if the project's cannot be read. The error says why there is none.
    workspace: Result<Arc<Workspace>>,
    policy_error: Option<anyhow::Error>,
}

impl Doctor {
    pub fn here() -> Result<Self> {
        let (home, mut policy_error) = (find_home()?, None);
        let folder = std::env::current_dir().context("cannot tell which folder this is")?;
        let workspace =
            Workspace::open_without_policy(&folder, home.clone()).map(|mut workspace| {
                match Policy::load(workspace.root()) {
                    Ok(policy) => workspace.policy = policy,
                    Err(error) => policy_error = Some(error),
                }
                Arc::new(workspace)
            });
        Ok(Self { home, workspace, policy_error })
    }

    /// All but [`Self::test_command`], which may take minutes.
    pub fn everything(&self) -> Vec<HealthFinding> {
        let project = match &self.workspace {
            Ok(workspace) => self.project(workspace),
            Err(error) => {
                let why = describe(error);
                vec![HealthCheck("project").unknown(msg!("no project was checked: {why}"))]
            }
        };
        [self.tools(), vec![self.confinement()], self.agents(), project, self.skills()].concat()
    }

    fn workspace(&self) -> Option<&Arc<Workspace>> {
        self.workspace.as_ref().ok()
    }

    fn is_sandbox_off(&self) -> bool {
        self.workspace().is_some_and(|workspace| workspace.policy.sandbox.off)
    }

    /// Runs a check that means nothing without the project's own policy.
    fn by_policy(
        &self,
        check: HealthCheck,
        run: impl FnOnce(HealthCheck) -> Vec<HealthFinding>,
    ) -> Vec<HealthFinding> {
        let file = policy::FILE;
        match self.policy_error {
            Some(_) => {
                vec![check.unknown(msg!("it cannot be checked until {file} can be read"))]
            }
            None => run(check),
        }
    }
}

/// The findings, or else the error as one. `fix` is for an error that has no hint of its own.
fn attempt(
    check: HealthCheck,
    fix: &'static str,
    run: impl FnOnce() -> Result<Vec<HealthFinding>>,
) -> Vec<HealthFinding> {
    run().unwrap_or_else(|error| vec![check.failed(&error, fix)])
}
