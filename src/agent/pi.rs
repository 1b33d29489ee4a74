//! pi, which runs any provider's models. It exits 0 when the provider fails.

use anyhow::Result;
use serde_json::Value;

use super::adapter::{Adapter, LoginState, Question, Resumes, json, probe};
use super::seen::{StreamState, list, string, tokens};
use super::{Agent, Fault, Launch, Mask, Request, Signal};

pub(super) const ADAPTER: Adapter = Adapter {
    name: "pi",
    program: "pi",
    vendor: None,
    install: "run `npm install -g @earendil-works/pi-coding-agent`",
    login: "run `pi`, then `/login`",
    state: |host| vec![host.folder_or("PI_CODING_AGENT_DIR", ".pi")],
    launch,
    resumes: Resumes::InItsFolder,
    event: Some(event),
    stderr: |_, _| None,
    probe: check_provider,
};

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    launch.args(["-p", "--mode", "json"]);
    if request.read_only {
        launch.args(["--tools", "read,grep,find,ls", "--no-approve", "--no-context-files"]);
    } else if agent.mask != Mask::ALL {
        launch.option("--tools", agent.mask.pi_tools());
    }
    launch.resume(agent, "--session");
    launch.choices(agent, "--model");
    Ok(())
}

fn check_provider(agent: &Agent) -> Option<Question> {
    let (provider, _) = agent.model.as_ref()?.split_once('/')?;
    probe(&["auth", "check", "--provider", provider, "--json"], |_, out, _| {
        LoginState::from_flag(json(out)["status"].as_str().map(|status| status == "ready"))
    })
}

fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    let message = &event["message"];
    match string(&event["type"]) {
        "session" => seen.name_session(&event["id"]),
        // Other events repeat this one's numbers.
        "message_end" if message["role"] == "assistant" => return answer(seen, message),
        "tool_execution_start" => return seen.use_tool(string(&event["toolName"]), &event["args"]),
        "tool_execution_end" if event["isError"] == true && event["toolName"] != "bash" => {
            seen.refuse_tool(string(&event["result"]["content"][0]["text"]));
        }
        "auto_retry_start" => {
            return seen.retry(Fault::passing(None, string(&event["errorMessage"])));
        }
        "agent_settled" => seen.closed = true,
        _ => {}
    }
    None
}

fn answer(seen: &mut StreamState, message: &Value) -> Option<Signal> {
    seen.name_model(&message["model"]);
    seen.add_tokens(tokens(&message["usage"], ["input", "cacheRead", "cacheWrite", "output"]));
    seen.add_dollars(&message["usage"]["cost"]["total"]);
    match string(&message["stopReason"]) {
        "error" => seen.failure = Some(Fault::classify(None, string(&message["errorMessage"]))),
        "aborted" => {}
        _ => {
            let texts = list(&message["content"]).iter().filter_map(|part| part["text"].as_str());
            return seen.say(&texts.collect::<Vec<_>>().join("\n"));
        }
    }
    None
}
