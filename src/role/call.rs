//! Runs an agent once in a slot, within its limits.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;
use serde::de::IgnoredAny;

use super::{cast, hand_back, tampering};
use crate::agent::{Agent, Fault, Reader, Reply, Request, Signal};
use crate::config::agents::{ACP, COMMAND, Roster};
use crate::config::prices::Prices;
use crate::error::refuse;
use crate::ids::{CardId, Role};
use crate::lang::msg;
use crate::ledger::event::Ask;
use crate::model::{Billing, Call, Money, StepCall};
use crate::process::{self, Ending, Flow, Secrets, Stop, Stream};
use crate::slot::{self, Grants, Job, Logs, Slot};
use crate::workspace::Workspace;
use crate::{files, text};

/// For a CLI that reports as it works. One that prints only at its end has no such default.
const USUAL_SILENCE: Duration = Duration::from_mins(20);

/// What every call needs.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub workspace: &'a Workspace,
    pub roster: &'a Roster,
    pub prices: &'a Prices,
    pub secrets: &'a Secrets,
}

pub struct Assignment<'a> {
    pub role: Role,
    pub agent: &'a Agent,
    pub card: Option<&'a CardId>,
    pub prompt: &'a str,
    pub cap: Option<Cap>,
    /// A limit of its own, which counts if it is shorter than the policy's.
    pub timeout: Option<Duration>,
    pub step: Option<StepTerms<'a>>,
}

/// The most that one call may cost.
#[derive(Clone, Copy, Debug)]
pub struct Cap {
    pub usd: f64,
    /// Whether a subscription's notional dollars count.
    pub counts_notional: bool,
    /// Whether the CLI is told. It would stop at notional dollars too.
    pub is_for_cli: bool,
}

impl Cap {
    pub fn of(usd: f64) -> Self {
        Self { usd, counts_notional: true, is_for_cli: true }
    }
}

/// What is different about a call for a mission's step.
#[derive(Clone, Copy)]
pub struct StepTerms<'a> {
    pub step_call: &'a StepCall,
    pub read_only: bool,
    pub turns: u32,
}

/// Is told what the agent is doing now, and what it has cost so far.
pub type Watch<'a> = &'a mut dyn FnMut(&str, Option<f64>);

pub struct CallResult {
    pub call: Call,
    pub reply: Reply,
    pub ending: Ending,
    /// Its `TMPDIR`, which lasts as long as this does. A call that is recalled has lost it.
    pub tmp: Option<tempfile::TempDir>,
}

impl Caller<'_> {
    /// Keeps the prompt, and returns the record to write before [`Caller::call`].
    pub fn prepare(&self, assignment: &Assignment, slot: &Slot, logs: &Logs) -> Result<Ask> {
        let Assignment { role, agent, .. } = assignment;
        let prompt = logs.name(&format!("{}-prompt.md", role.key()));
        files::replace(
            &self.workspace.log_path(&prompt),
            self.secrets.mask(assignment.prompt).as_bytes(),
        )?;
        Ok(Ask {
            role: *role,
            agent: agent.name.clone(),
            adapter: agent.adapter().to_owned(),
            model: agent.model.clone(),
            slot: slot.name().to_owned(),
            prompt,
            log: logs.name(&format!("{}.log", role.key())),
            skipped: Vec::new(),
            lenses: Vec::new(),
            step_call: assignment.step.map(|step| Box::new(step.step_call.clone())),
            resumes: agent.session().cloned().map(Box::new),
        })
    }

    pub fn call(
        &self,
        assignment: &Assignment,
        ask: &Ask,
        slot: &mut Slot,
        stop: &Stop,
        watch: Watch,
    ) -> Result<CallResult> {
        let Assignment { role, agent, card, prompt, cap, timeout, step } = *assignment;
        if let Some(alarm) = tampering::find(self.workspace, self.secrets)? {
            return Err(refuse(alarm, "no agent starts until `roll loop resume`"));
        }
        let watched = tampering::watch(self.workspace, agent)?;
        let tmp = process::private_tmp()?;
        let launch = agent.launch(&Request {
            prompt: &self.secrets.mask(prompt),
            read_only: step.map_or(role != Role::Execute, |step| step.read_only),
            dir: slot.dir(),
            git_dir: slot.git_dir(),
            tmp: tmp.path(),
            confined: slot.is_confined(),
            budget_usd: cap.filter(|cap| cap.is_for_cli).map(|cap| cap.usd),
            turns: step.map(|step| step.turns),
        })?;
        launch.state.iter().try_for_each(|folder| files::create_folder(folder))?;
        let mut env = launch.env;
        let name = step.map_or(role.key(), |step| &step.step_call.role);
        env.push(("ROLL_ROLE".to_owned(), name.into()));
        if let Some(StepCall { run, step, .. }) = step.map(|step| step.step_call) {
            env.push(("ROLL_RUN".to_owned(), run.as_str().into()));
            env.push(("ROLL_STEP".to_owned(), step.as_str().into()));
        }
        env.extend(card.map(|card| ("ROLL_CARD".to_owned(), card.as_str().into())));

        let (limits, timeouts) = (&self.workspace.policy.limits, self.roster.timeouts(role));
        let job = Job {
            argv: launch.argv,
            env,
            input: launch.stdin,
            tmp: tmp.path(),
            grants: self.grants(agent, launch.state),
            timeout: [timeouts.wall, timeout]
                .into_iter()
                .flatten()
                .fold(limits.agent_timeout, Duration::min),
            silence: limits
                .agent_silence
                .or(timeouts.no_progress)
                .or(launch.streams.then_some(USUAL_SILENCE)),
            log: &self.workspace.log_path(&ask.log),
            stop,
        };

        let dir = launch.elsewhere.as_deref().unwrap_or(slot.dir());
        let mut reader = agent.reader().starting_in(dir).after(agent.session());
        let (started, clock, mut passed) = (Timestamp::now(), Instant::now(), None);
        let ending = slot.watch(job, &mut |stream, line| {
            let signal = read(&mut reader, stream, line);
            let cost = reader.cost(self.prices).as_ref().and_then(Money::in_usd);
            if let Some(Signal::Activity(activity)) = &signal {
                watch(activity, cost);
            }
            let tokens = reader.tokens().map(|used| used.input + used.cache_write + used.output);
            if let Some(limit) = limits.agent_tokens.filter(|limit| tokens > Some(*limit)) {
                passed = Some(Fault::Other(msg!("it passed the limit of {limit} tokens")));
            } else if let Some(cap) = cap
                && (cap.counts_notional || reader.billing() != Billing::Subscription)
                && cost.or_else(|| reader.estimate_usd(self.prices)) > Some(cap.usd)
            {
                passed = Some(Fault::Budget(msg!(
                    "it passed the {} that was left",
                    text::dollars(Some(cap.usd))
                )));
            }
            // To end a call that has handed back would save nothing, and its work would be paid again.
            passed.take_if(|_| hand_back::parse::<IgnoredAny>(reader.text()).is_ok());
            if passed.is_some() || signal == Some(Signal::GiveUp) {
                Flow::End
            } else {
                Flow::Continue
            }
        })?;
        drop(watched);
        tampering::find(self.workspace, self.secrets)?;
        let mut result = self.conclude(ask, reader, ending, started, clock.elapsed());
        if ending == Ending::Dismissed && passed.is_some() {
            result.reply.fault = passed;
        }
        Ok(CallResult { tmp: Some(tmp), ..result })
    }

    fn grants(&self, agent: &Agent, state: Vec<PathBuf>) -> Grants {
        let root = self.workspace.root();
        let mut read = slot::program_files(root, agent.words());
        read.extend(agent.logins().iter().cloned().chain([root.join(".roll")]));
        if agent.adapter() == ACP {
            // The client is Roll itself, which may be installed in a closed place.
            read.extend(std::env::current_exe());
        }
        Grants { write: state, read, secret_variables: true }
    }

    /// Reads what an agent left in its log, after Roll was killed during its call.
    pub fn recall(&self, ask: &Ask, started: Timestamp) -> Result<CallResult> {
        let log = self.workspace.log_path(&ask.log);
        // With the agent itself, the reader also finds the tokens in the CLI's own record.
        let reader = match cast::cast_named(self.roster, &ask.agent, ask.model.as_deref()) {
            Ok(agent) if agent.adapter() == ask.adapter => agent.reader(),
            _ => Reader::of(&ask.adapter, ask.model.as_deref())?,
        };
        let mut reader = reader.after(ask.resumes.as_deref());
        process::take_unread(&log, self.secrets)?;
        let status =
            process::replay(&log, &mut |stream, line| drop(read(&mut reader, stream, line)))?;
        let last_written =
            files::if_present(log.metadata())?.map(|found| found.modified()).transpose()?;
        let last_written = last_written.map(Timestamp::try_from).transpose()?;
        let took =
            last_written.unwrap_or(started).max(started).duration_since(started).unsigned_abs();
        Ok(self.conclude(
            ask,
            reader,
            status.map_or(Ending::Stopped, Ending::Exited),
            started,
            took,
        ))
    }

    fn conclude(
        &self,
        ask: &Ask,
        reader: Reader,
        ending: Ending,
        started: Timestamp,
        took: Duration,
    ) -> CallResult {
        let ending = if reader.is_only_hanging_up() { Ending::Exited(0) } else { ending };
        let reply = reader.finish(ending.status(), self.prices);
        let stated =
            || hand_back::cost_usd(&reply.text).filter(|_| ask.adapter == COMMAND).map(Money::usd);
        // A session that could not be opened has asked no model.
        let is_unopened = ask.resumes.is_some() && reply.fault.is_some() && !reply.worked;
        let call = Call {
            role: ask.role,
            agent: ask.agent.clone(),
            adapter: ask.adapter.clone(),
            model: reply.model.clone().or(ask.model.clone()),
            started,
            millis: took.as_millis() as u64,
            tokens: reply.tokens,
            cost: reply.cost.clone().or_else(stated).or(is_unopened.then(|| Money::usd(0.0))),
            estimate_usd: reply.estimate_usd,
            billing: reply.billing,
            plan: reply.plan.clone(),
            session: reply.session.clone(),
            prompt: ask.prompt.clone(),
            log: ask.log.clone(),
            lenses: ask.lenses.clone(),
            step_call: ask.step_call.as_deref().cloned(),
        };
        CallResult { call, reply, ending, tmp: None }
    }
}

fn read(reader: &mut Reader, stream: Stream, line: &str) -> Option<Signal> {
    match stream {
        Stream::Out => reader.stdout(line),
        Stream::Err => reader.stderr(line),
    }
}
