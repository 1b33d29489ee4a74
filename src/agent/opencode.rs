//! OpenCode, which runs any provider's models. It prints no closing event.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::adapter::{Adapter, Resumes};
use super::seen::{StreamState, string};
use super::{Agent, Fault, Launch, Machine, Mask, Request, Signal};
use crate::model::Tokens;

pub(super) const ADAPTER: Adapter = Adapter {
    name: "opencode",
    program: "opencode",
    vendor: None,
    install: "run `npm install -g opencode-ai`",
    login: "run `opencode auth login`",
    state,
    launch,
    resumes: Resumes::InItsFolder,
    event: Some(event),
    stderr: |_, _| None,
    probe: |_| None,
};

fn state(host: &Machine) -> Vec<Option<PathBuf>> {
    let bases = [
        ("XDG_DATA_HOME", ".local/share"),
        ("XDG_STATE_HOME", ".local/state"),
        ("XDG_CONFIG_HOME", ".config"),
        ("XDG_CACHE_HOME", ".cache"),
    ];
    bases.map(|(variable, usual)| Some(host.folder_or(variable, usual)?.join("opencode"))).into()
}

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    // With no title it pays a model to make one up.
    launch.args(["run", "--format", "json", "--auto", "--title", "roll"]);
    if request.read_only {
        // Its `plan` agent still writes through the shell.
        launch.set("OPENCODE_PERMISSION", r#"{"edit":"deny","bash":"deny"}"#);
        launch.set("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
        // A project's plugins run even so, and even with `--pure`.
        let empty = launch.start_outside(request)?;
        launch.option("--dir", empty);
    } else {
        if agent.mask != Mask::ALL {
            launch.set("OPENCODE_PERMISSION", agent.mask.opencode_permission().to_string());
        }
        launch.option("--dir", request.dir);
    }
    launch.resume(agent, "--session");
    launch.choices(agent, "-m");
    Ok(())
}

fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    let part = &event["part"];
    seen.name_session(&event["sessionID"]);
    match string(&event["type"]) {
        "text" => return seen.say(string(&part["text"])),
        "tool_use" => {
            if part["state"]["status"] == "error" {
                seen.refuse_tool(string(&part["state"]["error"]));
            }
            return seen.use_tool(string(&part["tool"]), &part["state"]["input"]);
        }
        "step_finish" => {
            let count = |at| part["tokens"].pointer(at).and_then(Value::as_u64).unwrap_or(0);
            seen.add_tokens(part["tokens"].is_object().then(|| Tokens {
                input: count("/input"),
                cache_read: count("/cache/read"),
                cache_write: count("/cache/write"),
                output: count("/output").saturating_add(count("/reasoning")),
            }));
            seen.add_dollars(&part["cost"]);
        }
        "error" => {
            let (name, data) = (string(&event["error"]["name"]), &event["error"]["data"]);
            let said = data["message"].as_str().unwrap_or(name);
            let status =
                data["statusCode"].as_u64().or((name == "ProviderAuthError").then_some(401));
            seen.failure = Some(match Fault::classify(status, said) {
                // All that it says of a model that is not configured.
                _ if !seen.worked && said.starts_with("Unexpected server error") => Fault::Setup(
                    "opencode could not start; is its model in `opencode models`?".into(),
                ),
                fault => fault,
            });
        }
        _ => {}
    }
    None
}
