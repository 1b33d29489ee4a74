//! Moonshot's Kimi Code. It takes its prompt only as an argument, and reports failure on stderr.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::adapter::{Adapter, LoginState, Resumes, probe};
use super::fault::tidy;
use super::journal::{Journal, entries};
use super::seen::{StreamState, list, string, tokens};
use super::{Agent, Fault, Launch, Request, Signal};
use crate::{files, text};

pub(super) const ADAPTER: Adapter = Adapter {
    name: "kimi",
    program: "kimi",
    vendor: Some("moonshot"),
    install: "run `npm install -g @moonshot-ai/kimi-code`",
    login: "run `kimi login`",
    state: |host| vec![host.folder_or("KIMI_CODE_HOME", ".kimi-code")],
    launch,
    resumes: Resumes::Never,
    event: Some(event),
    stderr,
    probe: |_| {
        probe(&["provider", "list"], |exit, out, _| {
            LoginState::from_flag((exit == 0).then(|| out.contains("Default model:")))
        })
    },
};

const RECORD: &str = "agents/main/wire.jsonl";

const READER: &str = "---
name: roll-reader
description: Reads a project and changes nothing
tools: [Read, Grep, Glob]
---
Do what the user asks by reading files. You cannot change them or run commands.
";

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    launch.args(["--output-format", "stream-json"]);
    if request.read_only {
        let path = request.tmp.join("roll-reader.md");
        files::remove(&path)?;
        files::replace(&path, READER.as_bytes())?;
        launch.option("--agent-file", path);
        launch.start_outside(request)?;
        launch.option("--add-dir", request.dir);
    }
    launch.choices(agent, "-m");
    launch.args(["-p"]);
    launch.prompt_as_argument(request)
}

fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    if seen.journal.is_none() && seen.tokens.is_none() {
        let session =
            event["session_id"].as_str().map(str::to_owned).or_else(|| find_session(seen));
        seen.journal = session.and_then(|session| Journal::new(&session, find, entry));
    }
    seen.catch_up();
    match (string(&event["role"]), string(&event["type"])) {
        ("assistant", _) => match list(&event["tool_calls"]).last().map(|call| &call["function"]) {
            Some(call) => seen.use_tool(string(&call["name"]), &call["arguments"]),
            None => seen.say(string(&event["content"])),
        },
        ("meta", "turn.step.retrying") => seen
            .retry(Fault::passing(event["status_code"].as_u64(), string(&event["error_message"]))),
        ("meta", "session.resume_hint") => {
            seen.closed = true;
            None
        }
        _ => None,
    }
}

/// Commands' output is copied here too, so this counts only if the run then fails.
fn stderr(seen: &mut StreamState, line: &str) -> Option<Signal> {
    let error = line.strip_prefix("error: failed to run prompt: ")?;
    let (code, said) = error.split_once(": ").unwrap_or(("", error));
    seen.last_fault = Some(match code {
        "provider.connection_error" => Fault::Network(tidy(said)),
        "provider.rate_limit" => Fault::classify(Some(429), said),
        _ => match Fault::classify(None, said) {
            Fault::Other(said) if code.contains("auth") => Fault::Login(said.to_string()),
            fault => fault,
        },
    });
    None
}

/// It names its session only at the end of a run that went well. Until then, this is the one that
/// has been written since the call began, in a folder that is named after a hash of where it began.
fn find_session(seen: &StreamState) -> Option<String> {
    let (home, (dir, since)) = (seen.home.as_ref()?, seen.start.as_ref()?);
    let key = text::sha256(dir.canonicalize().ok()?.as_os_str().as_encoded_bytes());
    let mut projects = entries(&home.join("sessions")).into_iter();
    let project = projects.find(|project| project.to_string_lossy().ends_with(&key[..12]))?;
    let is_live = |session: &PathBuf| {
        let written = session.join(RECORD).metadata().and_then(|record| record.modified());
        written.is_ok_and(|written| written >= *since)
    };
    let session = entries(&project).into_iter().find(is_live)?;
    Some(session.file_name()?.to_str()?.to_owned())
}

fn find(home: &Path, session: &str) -> Option<PathBuf> {
    let record = |project: PathBuf| project.join(session).join(RECORD);
    entries(&home.join("sessions")).into_iter().map(record).find(|path| path.is_file())
}

/// The output has no tokens and names no model.
fn entry(seen: &mut StreamState, entry: &Value) {
    if entry["type"] == "usage.record" {
        let keys = ["inputOther", "inputCacheRead", "inputCacheCreation", "output"];
        seen.add_tokens(tokens(&entry["usage"], keys));
    } else if entry["type"] == "llm.request" {
        // The other entries have only the owner's alias for it.
        seen.name_model(&entry["model"]);
    }
}
