//! Cursor's CLI. This follows its documentation, and has not been run.

use anyhow::Result;
use serde_json::Value;

use super::adapter::{Adapter, LoginState, Resumes, probe};
use super::seen::{StreamState, list, string, tokens};
use super::{Agent, Fault, Launch, Request, Signal};

pub(super) const ADAPTER: Adapter = Adapter {
    name: "cursor",
    // It is also installed as `agent`, a name that other programs have too.
    program: "cursor-agent",
    vendor: None,
    install: "install Cursor's CLI from https://cursor.com/cli",
    login: "run `cursor-agent login`",
    state: |host| {
        let config = host.folder_or("XDG_CONFIG_HOME", ".config").map(|all| all.join("cursor"));
        vec![host.folder_or("CURSOR_CONFIG_DIR", ".cursor"), config]
    },
    launch,
    resumes: Resumes::Never,
    event: Some(event),
    stderr: |_, _| None,
    probe: |_| {
        probe(&["status"], |_, out, _| {
            let out = out.to_lowercase();
            LoginState::from_flag(out.contains("logged in").then(|| !out.contains("not logged in")))
        })
    },
};

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    launch.args(["-p", "--trust", "--output-format", "stream-json"]);
    if request.read_only {
        let empty = launch.start_outside(request)?;
        launch.option("--workspace", empty);
        launch.option("--mode", "ask");
    } else {
        launch.option("--workspace", request.dir);
        launch.args(["--force"]);
    }
    launch.choices(agent, "--model");
    launch.prompt_as_argument(request)
}

fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    match (string(&event["type"]), string(&event["subtype"])) {
        ("system", "init") if seen.model.is_none() => seen.name_model(&event["model"]),
        ("assistant", _) => {
            let parts = list(&event["message"]["content"]).iter().map(|part| string(&part["text"]));
            return seen.say(&parts.collect::<String>());
        }
        ("tool_call", "started") => {
            let mut calls = event["tool_call"].as_object()?.iter();
            let (tool, call) =
                calls.find_map(|(key, call)| Some((key.strip_suffix("ToolCall")?, call)))?;
            return seen.use_tool(tool, &call["args"]);
        }
        ("result", _) => {
            seen.closed = true;
            let keys = ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"];
            seen.tokens = tokens(&event["usage"], keys);
            let said = string(&event["result"]);
            if event["is_error"] == true {
                seen.failure = Some(Fault::classify(None, said));
            } else if seen.text.is_empty() {
                // The result joins every message of the run, so the last one alone is better.
                seen.say(said);
            }
        }
        _ => {}
    }
    None
}
