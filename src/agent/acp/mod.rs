//! Any agent that speaks the Agent Client Protocol.
//!
//! The protocol is a conversation, and every other CLI takes a prompt and prints events. So the
//! child that Roll starts is its own [`client`], which holds the conversation and prints events.
//! Confinement, limits, logs and recovery after a kill are then the same as for any agent.

pub mod client;
mod permission;
mod transcript;

use std::ffi::OsString;
use std::io::{self, Write};

use agent_client_protocol::ErrorCode;
use agent_client_protocol::v1::schema::{StopReason, ToolKind};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::permission::Permissions;
use super::adapter::{Adapter, Resumes};
use super::seen::{StreamState, activity, string};
use super::{Agent, Fault, Launch, Request, Signal};
use crate::config::agents::ACP;
use crate::lang::msg;
use crate::model::Money;
use crate::{process, text};

pub(super) const ADAPTER: Adapter = Adapter {
    name: ACP,
    program: "",
    vendor: None,
    install: "install it, or give it a `command` in agents.yaml",
    login: "start the agent by hand, and log in",
    state: |_| Vec::new(),
    launch,
    resumes: Resumes::InItsFolder,
    event: Some(event),
    stderr: |_, _| None,
    probe: |_| None,
};

/// What the client is to do, besides passing on the prompt.
#[derive(Serialize, Deserialize)]
struct ClientConfig {
    permissions: Permissions,
    /// The model, if it has to be set through the protocol.
    model: Option<String>,
    /// The session to go on in.
    session: Option<String>,
}

/// A line that the client prints.
#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Report {
    /// It has an `id` if the agent can resume it.
    Session {
        id: Option<String>,
        model: Option<String>,
    },
    /// More of the agent's message.
    Text {
        text: String,
    },
    Thought,
    Tool {
        kind: ToolKind,
        title: String,
    },
    /// Roll would not let the last tool run.
    Refused {
        title: String,
    },
    /// The whole session's cost so far.
    Cost(Money),
    /// Any other update. It shows that the agent is not silent, and may say more of a tool's call.
    Other {
        title: Option<String>,
    },
    End {
        stop_reason: StopReason,
    },
    Error {
        code: i32,
        message: String,
    },
}

impl Report {
    fn print(&self) -> Result<()> {
        Ok(writeln!(io::stdout(), "{}", serde_json::to_string(self)?)?)
    }
}

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    let model_flag = agent.preset.and_then(|preset| preset.model_flag.as_deref());
    match model_flag {
        Some(flag) => launch.choices(agent, flag),
        None => launch.args(&agent.args),
    }
    if let Some(preset) = agent.preset.filter(|_| request.read_only) {
        for (name, value) in &preset.read_only_env {
            launch.set(name, value);
        }
    }
    let orders = ClientConfig {
        permissions: Permissions::of(&agent.mask, request),
        model: agent.model.clone().filter(|_| model_flag.is_none()),
        session: agent.session.as_ref().map(|session| session.id.clone()),
    };
    let client: [OsString; 3] = [
        process::own_program()?.into(),
        client::ARGUMENT.into(),
        serde_json::to_string(&orders)?.into(),
    ];
    launch.argv.splice(..0, client);
    Ok(())
}

/// Token counts are left out. The protocol has not settled what they cover, and agents differ.
fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    match Report::deserialize(event).ok()? {
        Report::Session { id, model } => {
            seen.name_session(&id.into());
            seen.name_model(&model.into());
        }
        Report::Text { text: more } => {
            seen.say_more(&more);
            return activity(text::tail(&seen.text, 1024).trim_end().lines().next_back()?);
        }
        Report::Thought => seen.progress(),
        Report::Tool { title, .. } => {
            return seen.use_tool(string(&event["kind"]), &json!({"description": title}));
        }
        Report::Refused { title } => seen.refuse_tool(&format!("this role may not run `{title}`")),
        // An agent that has no price for a model says 0.
        Report::Cost(total) if total.amount > 0.0 => seen.take_session_cost(total),
        Report::Cost(_) => {}
        Report::Other { title } => return activity(&title?),
        Report::End { stop_reason } => {
            seen.closed = true;
            if stop_reason != StopReason::EndTurn {
                let why = string(&event["stop_reason"]);
                seen.failure = Some(Fault::Other(msg!("it stopped before the end ({why})")));
            }
        }
        Report::Error { code, message } => {
            let status = u64::try_from(code).ok().filter(|code| (400..500).contains(code));
            seen.failure = Some(match Fault::classify(status, &message) {
                // Some agents give this code for any error, so their words go first.
                Fault::Other(message) if code == ErrorCode::AUTH_REQUIRED.value() => {
                    Fault::Login(message.to_string())
                }
                fault => fault,
            });
        }
    }
    None
}
