//! Finds out whether each rig, an agent with a model, could work now.
//!
//! Asking a CLI about its login is free, and is done every time. Asking its model costs money, so
//! that is done only on request, and the answer is kept. Both run confined.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::agent::{Agent, Fault, LoginState, Machine, Outdated};
use crate::config::agents::{AgentChoice, COMMAND, CastingRule, Roster};
use crate::config::prices::Prices;
use crate::engine::Runtime;
use crate::engine::agents::{Agents, Budget, CallRequest, CallSubject, Requester};
use crate::error::{describe, refuse};
use crate::files::{self, MIB};
use crate::forge::Base;
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::ledger::About;
use crate::ledger::event::{Answer, Ask, Event};
use crate::model::{Cause, Failure, Money};
use crate::process::{self, Bounds, Child, CredentialStores, Ending, Flow, Secrets, Stop, Stream};
use crate::role::CallResult;
use crate::role::hand_back::Problem;
use crate::slot::{Logs, Purpose, Slot};
use crate::text;
use crate::workspace::Workspace;

pub const SCHEMA: &str = "roll-rigs/v1";
const KEPT: &str = "rigs.json";
const QUESTION: &str =
    "This is a test of the connection. Use no tool, and answer with one word: ready\n";
/// Some CLIs retry a usage limit for ten minutes.
const PATIENCE: Duration = Duration::from_secs(90);
const MOST_USD: f64 = 1.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RigState {
    /// Its model answered.
    Ready,
    /// Nothing is known against it, and its model has not been asked.
    Unknown,
    NotInstalled,
    LoggedOut,
    Limited,
    Failing,
}

impl RigState {
    pub fn label(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Unknown => "?",
            Self::NotInstalled => "not installed",
            Self::LoggedOut => "logged out",
            Self::Limited => "limited",
            Self::Failing => "failing",
        }
    }

    pub fn is_fault(self) -> bool {
        !matches!(self, Self::Ready | Self::Unknown)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rig {
    pub agent: String,
    pub adapter: String,
    pub model: Option<String>,
    pub state: RigState,
    pub why: Message,
    /// Whether the CLI has credentials, if it can say.
    logged_in: Option<bool>,
    /// When its model was asked, and what that cost.
    pub asked: Option<Timestamp>,
    pub cost: Option<Money>,
    #[serde(skip)]
    pub outdated: Option<Outdated>,
}

#[derive(Serialize, Deserialize)]
struct RigsFile {
    schema: String,
    rigs: Vec<Rig>,
}

/// With `refresh` it pays for a question to each model, and calls `before_paying` first.
pub fn probe(
    workspace: &Arc<Workspace>,
    roster: &Roster,
    prices: &Prices,
    refresh: bool,
    before_paying: &mut dyn FnMut(&Agent),
) -> Result<Vec<Rig>> {
    let path = workspace.state_dir().join(KEPT);
    let kept = if refresh { Vec::new() } else { load_kept(&path)? };
    let runtime = Arc::new(Runtime::open(workspace, Stop::on_signals()?)?);
    let Runtime { slots, stop, ledger, .. } = &*runtime;
    let budget = Budget::new(&workspace.policy.limits, None, 1, ledger)?.unlimited();
    let agents = Agents::new(Arc::clone(&runtime), roster.clone(), prices.clone(), budget)?;
    let tip = Base::find(workspace)?.tip(&workspace.repo)?;
    let mut rigs = Vec::new();
    for (mut rig, agent) in configured(roster) {
        if let Some(agent) = agent.filter(|agent| agent.adapter() != COMMAND) {
            slots.with(Purpose::Read, &tip, |slot| {
                slot.check_out(&tip, &tip)?;
                let state = agent.probe().into_iter().flat_map(|probe| probe.state);
                state.into_iter().try_for_each(|folder| files::create_folder(&folder))?;
                rig.note_login(
                    &agent,
                    ask_about_login(&agent, roster.root(), slots.confinement().is_some(), stop)?,
                );
                if refresh {
                    before_paying(&agent);
                    return rig.ask_model(&runtime, &agents, &agent, slot);
                }
                rig.recall(&kept);
                Ok(())
            })?;
        }
        rigs.push(rig);
    }
    if refresh {
        let rigs = rigs.iter().filter(|rig| rig.asked.is_some()).cloned().collect();
        files::replace(
            &path,
            &serde_json::to_vec_pretty(&RigsFile { schema: SCHEMA.to_owned(), rigs })?,
        )?;
    }
    Ok(rigs)
}

/// What can be known with no money, no slot and no project. `state_dir` is the project's.
pub fn look(roster: &Roster, state_dir: Option<&Path>, confined: bool) -> Result<Vec<Rig>> {
    let kept = state_dir.map(|folder| load_kept(&folder.join(KEPT))).transpose()?;
    let mut rigs = Vec::new();
    for (mut rig, agent) in configured(roster) {
        if let Some(agent) = agent.filter(|agent| agent.adapter() != COMMAND) {
            match ask_about_login(&agent, roster.root(), confined, &Stop::default()) {
                Ok(login) => rig.note_login(&agent, login),
                Err(error) => (rig.state, rig.why) = (RigState::Failing, describe(&error)),
            }
            rig.recall(kept.as_deref().unwrap_or_default());
            if rig.state != RigState::Failing {
                rig.outdated = ask_about_version(&agent, roster.root(), confined)?;
            }
        }
        rigs.push(rig);
    }
    Ok(rigs)
}

fn load_kept(path: &Path) -> Result<Vec<Rig>> {
    let Some(file) = files::load_text(path, MIB)? else { return Ok(Vec::new()) };
    let why = match serde_json::from_str::<RigsFile>(&file.text) {
        Ok(kept) if kept.schema == SCHEMA => return Ok(kept.rigs),
        Ok(kept) => msg!("its schema is `{}`", text::one_line(&kept.schema)),
        Err(error) => msg!("{error}"),
    };
    let message = msg!("{}: this Roll cannot read it: {why}", path.display());
    Err(refuse(message, "delete it, or replace it with `roll delta rigs --refresh`"))
}

/// Each model of each declared agent, and whoever else a binding names or the loop would cast.
fn configured(roster: &Roster) -> Vec<(Rig, Option<Agent>)> {
    let mut choices: Vec<(AgentChoice, bool)> = Vec::new();
    for agent in roster.declared() {
        let models = agent.models.iter().cloned().map(Some).chain([None]);
        choices
            .extend(models.map(|model| (AgentChoice { agent: agent.name.clone(), model }, true)));
    }
    for role in Role::ALL {
        let binding = roster.binding(role);
        let is_written = binding.place.is_some();
        match binding.rule {
            CastingRule::Fixed(choice) => choices.push((choice, true)),
            CastingRule::Select(select)
                if is_written || matches!(role, Role::Execute | Role::Evaluate) =>
            {
                choices.extend(select.from.into_iter().map(|choice| (choice, is_written)));
            }
            CastingRule::Select(_) => {}
        }
    }

    let (host, mut rigs) = (Machine::current(), Vec::<(Rig, _)>::new());
    for (choice, is_written) in choices {
        let Some(declared) = roster.agent(&choice.agent).filter(|agent| !agent.disabled) else {
            continue;
        };
        let model = choice.model.or(declared.models.first().cloned());
        let found = Agent::find(roster, &declared, model.as_deref(), &host);
        let is_listed =
            rigs.iter().any(|(rig, _)| rig.agent == declared.name && rig.model == model);
        let (state, why, agent) = match found {
            _ if is_listed => continue,
            Err(_) if !is_written => continue,
            Err(missing) => {
                (RigState::NotInstalled, Message::join([missing.why, missing.hint], "; "), None)
            }
            Ok(agent) => {
                (RigState::Unknown, msg!("its program is there, and has no probe"), Some(agent))
            }
        };
        let (name, adapter) = (declared.name, declared.adapter.to_owned());
        let rig = Rig {
            agent: name,
            adapter,
            model,
            state,
            why,
            logged_in: None,
            asked: None,
            cost: None,
            outdated: None,
        };
        rigs.push((rig, agent));
    }
    rigs
}

/// It starts in `root`, where the relative paths of an agent's `command` lead from.
fn ask_about_login(agent: &Agent, root: &Path, confined: bool, stop: &Stop) -> Result<LoginState> {
    let Some(probe) = agent.probe() else { return Ok(LoginState::Unknown) };
    let (exit, out, err) = ask_cli(agent, probe.argv.clone(), root, confined, stop)?;
    Ok(probe.read(exit, &out, &err))
}

fn ask_about_version(agent: &Agent, root: &Path, confined: bool) -> Result<Option<Outdated>> {
    let (exit, out, _) = ask_cli(agent, agent.version_command(), root, confined, &Stop::default())?;
    Ok(agent.judge_version(&out).filter(|_| exit == Some(0)))
}

/// Returns the exit status, standard output and standard error.
fn ask_cli(
    agent: &Agent,
    argv: Vec<OsString>,
    root: &Path,
    confined: bool,
    stop: &Stop,
) -> Result<(Option<i32>, String, String)> {
    let tmp = process::private_tmp()?;
    let child = Child {
        argv,
        dir: root,
        env: if confined { process::toolchain_env(tmp.path(), tmp.path())? } else { Vec::new() },
        input: Vec::new(),
        tmp: tmp.path(),
        withheld: &[],
        bounds: confined.then(|| Bounds {
            write: agent.writable(),
            closed: CredentialStores::find().closed,
            read: agent.logins().to_vec(),
        }),
        timeout: PATIENCE,
        silence: None,
        log: &tmp.path().join("roll-probe.log"),
        secrets: &Secrets::among([])?,
        stop,
        keepers: None,
    };
    let (mut out, mut err) = (String::new(), String::new());
    let ending = child.watch(&mut |stream, line| {
        let printed = if stream == Stream::Out { &mut out } else { &mut err };
        printed.extend([line, "\n"]);
        if printed.len() as u64 > MIB { Flow::End } else { Flow::Continue }
    })?;
    stop.check()?;
    Ok((ending.status(), out, err))
}

impl Rig {
    /// A login made or lost since then says more than an old answer does.
    fn recall(&mut self, kept: &[Self]) {
        if let Some(old) = kept.iter().find(|old| self.is_as_it_was(old)) {
            *self = old.clone();
        }
    }

    fn is_as_it_was(&self, old: &Self) -> bool {
        (&self.agent, &self.adapter, &self.model, self.logged_in)
            == (&old.agent, &old.adapter, &old.model, old.logged_in)
    }

    fn note_login(&mut self, agent: &Agent, login: LoginState) {
        (self.logged_in, self.state, self.why) = match login {
            LoginState::Absent => (Some(false), RigState::LoggedOut, agent.login_hint().into()),
            LoginState::Present => (
                Some(true),
                RigState::Unknown,
                "it has credentials, which have not been tried".into(),
            ),
            LoginState::Unknown => {
                (None, RigState::Unknown, "only asking its model would tell".into())
            }
        };
    }

    fn ask_model(
        &mut self,
        runtime: &Runtime,
        agents: &Agents,
        agent: &Agent,
        slot: &mut Slot,
    ) -> Result<()> {
        let name = crate::workspace::digest(format!("{}\n{:?}", self.agent, self.model).as_bytes());
        let logs = Logs { prefix: format!("logs/rigs/{name}-"), stop: &runtime.stop };
        let request = CallRequest {
            role: Role::Supervise,
            subject: CallSubject::Command,
            agent,
            skipped: &[],
            prompt: QUESTION,
            lenses: &[],
            most_usd: Some(MOST_USD),
            timeout: Some(PATIENCE),
            wants_all: false,
            logs: &logs,
        };
        agents.call(&request, slot, &mut Question { runtime, agent, rig: self })?;
        Ok(runtime.stop.check()?)
    }

    fn note_answer(&mut self, agent: &Agent, CallResult { call, reply, ending, .. }: &CallResult) {
        (self.state, self.why) = match (&reply.fault, ending) {
            (Some(fault @ Fault::Login(_)), _) => (
                RigState::LoggedOut,
                Message::join([Message::of(fault), agent.login_hint().into()], "; "),
            ),
            (Some(fault @ Fault::UsageLimit { .. }), _) => (RigState::Limited, Message::of(fault)),
            (None, Ending::Exited(_)) | (Some(Fault::Budget(_)), _) if reply.worked => {
                (RigState::Ready, msg!("its model answered"))
            }
            (Some(fault), _) => (RigState::Failing, Message::of(fault)),
            (None, _) => {
                let took = text::duration(Duration::from_millis(call.millis));
                (RigState::Failing, msg!("it gave no answer in {took}"))
            }
        };
        (self.asked, self.cost) = (Some(call.started), call.cost.clone());
    }
}

/// A probe's side of its call.
struct Question<'a> {
    runtime: &'a Runtime,
    agent: &'a Agent,
    rig: &'a mut Rig,
}

impl Requester for Question<'_> {
    fn begin(&mut self, _: &Ask, _: &mut Slot) -> Result<()> {
        Ok(())
    }

    fn show(&mut self, _: &str, _: Option<f64>) {}

    /// Any answer shows that the model is there.
    fn read(&mut self, _: &CallResult, _: Option<&Slot>) -> Result<Answer, Problem> {
        Ok(Answer::Other { hand_back: Value::Null })
    }

    /// The money is spent like any other, so the day's budget has to see it.
    fn end(&mut self, result: CallResult, answer: Answer, _: Option<&mut Slot>) -> Result<Answer> {
        self.rig.note_answer(self.agent, &result);
        let answer = match self.rig.state {
            _ if answer == Answer::Interrupted => answer,
            RigState::Ready => Answer::Other { hand_back: Value::Null },
            _ => {
                let failure = Failure { cause: Cause::Env, reason: self.rig.why.clone() };
                Answer::Failed { failure, if_worked: false }
            }
        };
        let answered = Event::Answered { call: Box::new(result.call), answer: answer.clone() };
        self.runtime.ledger.append(About::Loop, answered).map(|_| answer)
    }
}
