//! What Roll replies to one of Claude Code's hooks. Only a guard blocks anything.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::guard::{self, Actor, Guard, ToolCall};
use super::hook::{self, ActiveStep, Hook, HookSession};
use crate::error::{Refusal, describe};
use crate::lang::Message;
use crate::lens::{coverage, intake};
use crate::role::envelope::{self, Envelope};
use crate::role::library::Library;
use crate::slot;
use crate::workspace::{Workspace, find_home};

const WELCOME: &str = "Roll can route work in this project. For a task of several steps, \
                       `roll mission start \"<task>\"` says which chain of roles fits.";
const REMINDER: &str = "This session has substantial work and no route card. \
                        Run `roll mission start \"<task>\"` before you go on.";

/// `None` when there is nothing to say. `warn` is told of faults that leave the reply standing.
pub fn answer(hook: Hook, input: &Value, warn: fn(Message)) -> Result<Option<Value>> {
    let folder = input["cwd"].as_str().map(PathBuf::from).filter(|folder| folder.is_absolute());
    let folder = folder.map_or_else(env::current_dir, Ok)?;
    let act = ToolCall::read(input["tool_name"].as_str(), &input["tool_input"], &folder);

    if let Some(json) = env::var_os(envelope::VARIABLE) {
        let denial = guard_of(json.as_encoded_bytes(), &folder).judge(&Actor::Role, &act).err();
        let reply = reply_to(&act, denial.map(|it| it.to_string()));
        return Ok(reply.filter(|_| hook == Hook::PreToolUse));
    }
    // An agent that Roll started has its instructions already, and may not write the ledger.
    if env::var_os("ROLL_ROLE").is_some() {
        return Ok(None);
    }
    let Some(workspace) = open_project(&folder)?.map(Arc::new) else { return Ok(None) };
    let call = HookCall { workspace: &workspace, input, folder: &folder, warn };
    let advice = match hook {
        Hook::SessionStart => call.start_session()?,
        Hook::UserPromptSubmit => call.take_prompt()?,
        Hook::PreToolUse => match call.guard(&act)? {
            Some(reply) => return Ok(Some(reply)),
            None => call.note_tool(&act)?,
        },
        Hook::SubagentStart => {
            call.find_assignment(&act)?.into_iter().map(|assignment| assignment.briefing).collect()
        }
        Hook::Stop => call.stop()?,
    };
    Ok((!advice.is_empty()).then(|| hook.advise(&advice.join("\n"))))
}

/// What the guards say to a call during a run, if anything.
fn reply_to(act: &ToolCall, denial: Option<String>) -> Option<Value> {
    denial.map(|why| hook::deny(&why)).or_else(|| Some(hook::ask(&guard::needs_the_owner(act)?)))
}

/// For an agent that Roll started with an envelope.
fn guard_of(json: &[u8], folder: &Path) -> Guard {
    let envelope = serde_json::from_slice::<Envelope>(json).into_iter().next();
    let root = envelope.as_ref().and_then(|it| it.root.clone()).unwrap_or(folder.to_owned());
    let private = env::var_os("TMPDIR").map(PathBuf::from);
    let open = private.filter(|tmp| tmp.is_absolute() && !root.starts_with(tmp));
    Guard { envelope, root, open: open.into_iter().collect() }
}

/// `None` outside a repository. A fault in the policy must not switch the guards off.
fn open_project(folder: &Path) -> Result<Option<Workspace>> {
    let named = env::var_os("CLAUDE_PROJECT_DIR").filter(|it| !it.is_empty()).map(PathBuf::from);
    let start = named.as_deref().unwrap_or(folder);
    let (start, home) = (slot::find_checkout(start).unwrap_or(start.to_owned()), find_home()?);
    match Workspace::open(&start, home.clone())
        .or_else(|_| Workspace::open_without_policy(&start, home))
    {
        Err(error) if error.is::<Refusal>() => Ok(None),
        opened => opened.map(Some),
    }
}

struct HookCall<'a> {
    workspace: &'a Arc<Workspace>,
    input: &'a Value,
    folder: &'a Path,
    warn: fn(Message),
}

impl HookCall<'_> {
    /// For advice whose loss must not cost the rest of the reply.
    fn or_warn<T>(&self, result: Result<T>) -> Option<T> {
        result.inspect_err(|error| (self.warn)(describe(error))).ok()
    }

    fn session_id(&self) -> &str {
        self.input["session_id"].as_str().unwrap_or("unknown")
    }

    fn load_session(&self) -> Result<HookSession> {
        HookSession::load(self.workspace, self.session_id())
    }

    fn find_assignment(&self, act: &ToolCall) -> Result<Option<ActiveStep>> {
        let target = match act {
            ToolCall::Write(path) => path,
            _ => self.folder,
        };
        ActiveStep::find(self.workspace, target)
    }

    fn start_session(&self) -> Result<Vec<String>> {
        // A session whose context was compacted is the same session.
        if self.input["source"] != "compact" {
            HookSession::reset(self.workspace, self.session_id())?;
        }
        let mut advice = vec![WELCOME.to_owned()];
        advice.extend(
            self.find_assignment(&ToolCall::Other)?
                .into_iter()
                .map(|assignment| assignment.briefing),
        );
        advice
            .extend(self.or_warn(coverage::daily_nudge()).iter().flatten().map(Message::to_string));
        Ok(advice)
    }

    fn take_prompt(&self) -> Result<Vec<String>> {
        let prompt = self.input["prompt"].as_str().or(self.input["user_prompt"].as_str());
        let Some(prompt) = prompt else { return Ok(Vec::new()) };
        let lenses = intake::take_in(
            self.workspace.root(),
            prompt,
            Some(self.session_id().into()),
            self.warn,
        );
        let mut advice =
            Vec::from_iter(self.or_warn(lenses).flatten().map(|chosen| chosen.context));
        if hook::is_substantial(prompt) {
            let mut session = self.load_session()?;
            session.substantial_prompts += 1;
            session.save()?;
            advice.extend(session.lacks_route(self.workspace)?.then(|| REMINDER.to_owned()));
        }
        Ok(advice)
    }

    fn guard(&self, act: &ToolCall) -> Result<Option<Value>> {
        if *act == ToolCall::Other {
            return Ok(None);
        }
        let Some(ActiveStep { guard, way_out, .. }) = self.find_assignment(act)? else {
            return Ok(None);
        };
        let actor = match self.input["agent_id"].is_string() {
            false => Actor::Coordinator,
            true => {
                let roles = Library::find(Some(self.workspace.root()), None)?.names(true)?;
                let own = guard.envelope.as_ref().map(|envelope| &envelope.role);
                let named = roles.into_iter().find(|role| self.input["agent_type"] == **role);
                named.filter(|role| Some(role) != own).map_or(Actor::Role, Actor::Stranger)
            }
        };
        Ok(reply_to(
            act,
            guard.judge(&actor, act).err().map(|denial| format!("{denial}\n{way_out}")),
        ))
    }

    /// Reminds once for each prompt, not at every call.
    fn note_tool(&self, act: &ToolCall) -> Result<Vec<String>> {
        let Some(tool) = self.input["tool_name"].as_str() else { return Ok(Vec::new()) };
        let mut session = self.load_session()?;
        *session.tools.entry(tool.to_owned()).or_default() += 1;
        let reminds = matches!(act, ToolCall::Write(_) | ToolCall::Shell(_))
            && session.reminded_at < session.substantial_prompts
            && session.lacks_route(self.workspace)?;
        if reminds {
            session.reminded_at = session.substantial_prompts;
        }
        session.save()?;
        Ok(Vec::from_iter(reminds.then(|| REMINDER.to_owned())))
    }

    fn stop(&self) -> Result<Vec<String>> {
        let session = self.load_session()?;
        let warning = if session.lacks_route(self.workspace)? {
            "Roll: this session's work has no route card. `roll mission start` records one."
        } else if session.lacks_outcome(self.workspace)? {
            "Roll: this session's work has no recorded outcome. `roll mission complete` records one."
        } else {
            return Ok(Vec::new());
        };
        Ok(vec![warning.to_owned()])
    }
}
