//! Runs the gate's test command on the owner's files as they are now, committed or not.

use anyhow::{Context, Result};

use crate::forge::Base;
use crate::lang::{Message, msg};
use crate::process::{self, Ending, Flow, Stop, Stream};
use crate::slot::{Grants, Job, Logs, Purpose, Slots};
use crate::workspace::Workspace;

pub enum Printed<'a> {
    Out(&'a str),
    Err(&'a str),
}

/// Returns what went wrong, or `None` if the tests pass.
pub fn run(
    workspace: &Workspace,
    slots: &Slots,
    arguments: &[String],
    show: &mut dyn FnMut(Printed),
) -> Result<Option<Message>> {
    let (repo, policy) = (&workspace.repo, &workspace.policy);
    let command = policy.require_test()?;
    Base::find(workspace)?.tip(repo)?;
    let head = repo.find_ref("HEAD")?.context("this branch has no commit yet")?;
    let (tree, stop) = (repo.snapshot_checkout()?, Stop::on_signals()?);
    slots.with(Purpose::Gate, &head, |slot| {
        let logs = Logs { prefix: format!("logs/trial/{}-", slot.name()), stop: &stop };
        if let Some(run) = slot.set_up_on((&tree, &head), &logs, "setup.log")? {
            slot.account_of(&run)?.lines().for_each(|line| show(Printed::Err(line)));
            return Ok(Some(msg!("`setup` fails")));
        }
        let script =
            if arguments.is_empty() { command.to_owned() } else { format!("{command} \"$@\"") };
        let tmp = process::private_tmp()?;
        let log = tmp.path().join("roll-test.log");
        let job = Job {
            argv: ["/bin/sh", "-c", &script, "sh"]
                .into_iter()
                .chain(arguments.iter().map(String::as_str))
                .map(Into::into)
                .collect(),
            env: Vec::new(),
            input: Vec::new(),
            tmp: tmp.path(),
            grants: Grants::default(),
            timeout: policy.limits.test_timeout,
            silence: policy.limits.test_silence,
            log: &log,
            stop: &stop,
        };
        let ending = slot.watch(job, &mut |stream, line| {
            show(if stream == Stream::Out { Printed::Out(line) } else { Printed::Err(line) });
            Flow::Continue
        })?;
        Ok(match ending {
            Ending::Exited(0) => None,
            Ending::Exited(status) => {
                let denial = slot.denial_of(command, &process::load_both_streams(&log)?)?;
                let denial = denial.map_or(Message::default(), |denial| msg!("; {denial}"));
                Some(msg!("the tests exited with status {status}{denial}"))
            }
            Ending::TimedOut | Ending::Silent => {
                Some(msg!("the tests were ended at their time limit"))
            }
            Ending::Stopped | Ending::Dismissed => Some(msg!("the tests were stopped")),
        })
    })
}
