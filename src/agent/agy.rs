//! Google's Antigravity CLI, 1.1.8 or later. This follows others' reports, and has not been run.

use anyhow::Result;
use serde_json::Value;

use super::adapter::{Adapter, Resumes};
use super::seen::{StreamState, string, tokens};
use super::{Agent, Fault, Launch, Request, Signal};

pub(super) const ADAPTER: Adapter = Adapter {
    name: "agy",
    program: "agy",
    vendor: Some("google"),
    install: "install the Antigravity CLI from https://antigravity.google",
    login: "run `agy` and sign in",
    state: |host| vec![host.in_home(".gemini/antigravity-cli")],
    launch,
    resumes: Resumes::Never,
    event: Some(event),
    stderr: |_, _| None,
    probe: |_| None,
};

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    // Its own time limit is short, and Roll keeps one.
    launch.args(["--output-format", "stream-json", "--print-timeout", "24h"]);
    if request.read_only {
        // It has no read-only mode: with nobody to ask it runs no command, but it still edits.
        launch.start_outside(request)?;
    } else {
        launch.args(["--dangerously-skip-permissions"]);
    }
    launch.option("--add-dir", request.dir);
    launch.choices(agent, "--model");
    launch.args(["-p"]);
    launch.prompt_as_argument(request)
}

/// The input leaves out the cached tokens, and the output includes the thinking.
const USAGE: [&str; 4] = ["input_tokens", "cache_read_tokens", "", "output_tokens"];

fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    let kind = string(&event["event"]);
    let body = &event[kind];
    match kind {
        "init" => seen.name_model(&body["model"]),
        "step_update" => {
            seen.add_tokens(tokens(&body["usage"], USAGE).filter(|_| body["state"] == "DONE"));
            match string(&body["step_type"]) {
                "agent_response" => seen.say_more(string(&body["text_delta"])),
                "tool" if body["state"] == "ACTIVE" => {
                    return seen
                        .use_tool(string(&body["tool_name"]), &body["tool_info"]["parameters"]);
                }
                _ => {}
            }
        }
        "result" => {
            seen.closed = true;
            seen.tokens = tokens(&body["usage"], USAGE).or(seen.tokens);
            if body["status"] == "ERROR" {
                seen.failure = Some(Fault::classify(None, string(&body["error"])));
            } else {
                return seen.say(body["response"].as_str().filter(|text| !text.is_empty())?);
            }
        }
        _ => {}
    }
    None
}
