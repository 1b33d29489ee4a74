//! Google's Antigravity CLI, 1.1.8 or later. This follows its documentation, and has not been run.

use anyhow::Result;
use serde_json::Value;

use super::adapter::Adapter;
use super::seen::{Seen, string, tokens};
use super::{Agent, Fault, Launch, Request, Signal};

pub(super) const ADAPTER: Adapter = Adapter {
    name: "agy",
    program: "agy",
    vendor: Some("google"),
    install: "install the Antigravity CLI from https://antigravity.google",
    login: "run `agy` and sign in",
    state: |host| vec![host.in_home(".gemini/antigravity-cli")],
    launch,
    event: Some(event),
    stderr: |_, _| None,
    probe: |_| None,
};

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    // Its own time limit is short, and Roll keeps one.
    launch.args(["--output-format", "json", "--print-timeout", "24h"]);
    launch.streams = false;
    if !request.read_only {
        launch.args(["--dangerously-skip-permissions"]);
    }
    launch.choices(agent, "--model");
    launch.args(["-p"]);
    launch.prompt_as_argument(request)
}

fn event(seen: &mut Seen, event: &Value) -> Option<Signal> {
    seen.closed = true;
    if event["status"] == "ERROR" {
        seen.failure = Some(Fault::classify(None, string(&event["error"])));
        return None;
    }
    seen.say(event["response"].as_str()?)
}
