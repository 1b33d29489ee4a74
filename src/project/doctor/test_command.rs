//! The test command, which is sound only if it has just passed on the base in a gate slot.

use std::sync::Arc;

use anyhow::Result;

use super::Doctor;
use super::project::PUT_RIGHT;
use crate::config::policy;
use crate::engine::RedRun;
use crate::engine::base_test::BaseTest;
use crate::forge::Base;
use crate::lang::{Message, msg};
use crate::process::{Stop, Stopped, Tool};
use crate::project::finding::{HealthCheck, HealthFinding};
use crate::slot::{Logs, Slots, how_it_ended};
use crate::text;
use crate::workspace::Workspace;

const CHECK: HealthCheck = HealthCheck("test");

impl Doctor {
    /// `say` hears that the tests start. It fails only when a signal stops them.
    pub fn test_command(
        &self,
        is_quick: bool,
        say: &dyn Fn(&Message),
    ) -> Result<Vec<HealthFinding>> {
        let Some(workspace) = self.workspace() else { return Ok(Vec::new()) };
        if self.policy_error.is_some() {
            return Ok(self.by_policy(CHECK, |_| Vec::new()));
        }
        match examine(workspace, is_quick, say) {
            Err(error) if error.is::<Stopped>() => Err(error),
            found => Ok(vec![found.unwrap_or_else(|error| CHECK.failed(&error, PUT_RIGHT))]),
        }
    }
}

fn examine(
    workspace: &Arc<Workspace>,
    is_quick: bool,
    say: &dyn Fn(&Message),
) -> Result<HealthFinding> {
    let command = workspace.policy.require_test()?;
    if is_quick {
        return look(workspace, command, "it is set, and `--quick` does not run it");
    }
    // Two runs of one suite may share a port or a database, and the card would get the blame.
    if workspace.loop_is_alive()? {
        return look(workspace, command, "it is set, and is not run beside a running loop");
    }
    let base = Base::find(workspace).and_then(|base| Ok((base.tip(&workspace.repo)?, base.branch)));
    // The checks of the repository and of the slots report these errors.
    let (Ok((tip, branch)), Ok(slots)) = (base, Slots::open(workspace)) else {
        return look(workspace, command, "it is set, and cannot run without the base and a slot");
    };
    say(&msg!("Running the tests on {branch}; `--quick` skips them."));
    let stop = Stop::on_signals()?;
    let logs = Logs { prefix: "logs/doctor/".to_owned(), stop: &stop };
    let tested = BaseTest::new(workspace, &slots, &tip, &logs).run(command)?;
    Ok(match tested.red {
        None => CHECK.ok(msg!("it passes on {branch}, in a gate slot")),
        Some(red) => fault(if tested.seen.is_setup { "setup" } else { "test" }, &branch, red),
    })
}

fn fault(key: &str, branch: &str, red: RedRun) -> HealthFinding {
    let (ended, path) = (how_it_ended(&red.run), red.log.display());
    let detail = match &red.last_line {
        Some(last) => msg!("on {branch}, `{key}` {ended}: {}", text::clip(last, 200)),
        None => msg!("on {branch}, `{key}` {ended} and printed nothing"),
    };
    let fix = match &red.denial {
        Some(denial) => msg!("read the log {path}; {denial}"),
        None => msg!("read the log {path}, then commit a fix to the base or correct `{key}`"),
    };
    CHECK.fault(detail, fix)
}

/// What can be told without running it: a fault, or else `unknown`.
fn look(
    workspace: &Workspace,
    command: &str,
    unknown: impl Into<Message>,
) -> Result<HealthFinding> {
    let shell = || Tool::new("/bin/sh").dir(workspace.root());
    let fix = msg!("install what it needs, or correct `test` in {}", policy::FILE);
    let parsed = shell().args(["-n", "-c", command]).output()?;
    if !parsed.succeeded() {
        let detail = msg!("the shell cannot read the test command: {}", parsed.stderr);
        return Ok(CHECK.fault(detail, fix));
    }
    // Only a plain first word is surely a program's name, and a path may exist only in a slot.
    let is_plain = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if let Some(program) = command.split_whitespace().next().filter(is_plain)
        && !shell().args(["-c", r#"command -v "$0""#, program]).output()?.succeeded()
    {
        let detail = msg!("the test command runs `{program}`, which is not there");
        return Ok(CHECK.fault(detail, fix));
    }
    Ok(CHECK.unknown(unknown))
}
