//! The client's side of version 1 of the Agent Client Protocol, for one prompt.
//!
//! It runs as a confined child, reads the prompt from standard input and prints [`Report`]s. It
//! offers the agent no files and no terminal, so the agent uses its own, under the same confinement.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Orders, Report, permission};
use crate::agent::seen::{list, string};
use crate::model::Money;
use crate::process::Peer;
use crate::text;

/// The first argument that makes `roll` this client.
pub const ARGUMENT: &str = "__acp";

const VERSION: u64 = 1;
const METHOD_NOT_FOUND: i64 = -32601;
/// The shell's status for a program that cannot be run, which Roll reads as a broken set-up.
const CANNOT_RUN: u8 = 126;

/// Long enough for `npx` to fetch an agent.
const LONGEST_HANDSHAKE: Duration = Duration::from_mins(3);
/// How long an agent has to save its session and end, once it has answered.
const GRACE: Duration = Duration::from_secs(2);
const LONGEST_WORD: usize = 64 * 1024;

/// A mode called `plan` is not among these, since it ends in a plan and not in an answer.
const READ_ONLY_MODES: [&str; 4] = ["read-only", "read_only", "readonly", "ask"];

/// The agent answered a request with an error.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Declined {
    code: i64,
    message: String,
}

/// The agent cannot do what it is set up for, so asking again would not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unfit(String);

/// Runs `roll __acp ORDERS PROGRAM [ARG…]`.
pub fn main(args: &[OsString]) -> ExitCode {
    let Err(error) = run(args) else { return ExitCode::SUCCESS };
    eprintln!("roll: {error:#}");
    if error.is::<Unfit>() { ExitCode::from(CANNOT_RUN) } else { ExitCode::FAILURE }
}

fn run(args: &[OsString]) -> Result<()> {
    let [orders, program, args @ ..] = args else { bail!("{ARGUMENT} is Roll's own") };
    let orders: Orders = serde_json::from_slice(orders.as_encoded_bytes())?;
    let prompt = io::read_to_string(io::stdin())?;
    let agent = Peer::start(program, args).map_err(|error| Unfit(format!("{error:#}")))?;
    let mut client = Client {
        agent,
        orders: &orders,
        last_id: 0,
        has_prompted: false,
        unfinished_word: String::new(),
        tools: HashMap::new(),
    };
    let ended = client.converse(&prompt);
    if let Some(Declined { code, message }) =
        ended.as_ref().err().and_then(|error| error.downcast_ref::<Declined>())
    {
        print(&Report::Error { code: *code, message: message.clone() })?;
    }
    client.agent.hang_up(GRACE)?;
    ended
}

struct Client<'a> {
    agent: Peer,
    orders: &'a Orders,
    last_id: u64,
    /// Updates that come before the prompt replay an earlier call.
    has_prompted: bool,
    /// A word is printed only once it is whole, or a secret in two chunks would not be masked.
    unfinished_word: String,
    /// The kind of each tool call so far, by its id.
    tools: HashMap<String, String>,
}

impl Client<'_> {
    fn converse(&mut self, prompt: &str) -> Result<()> {
        let resume_method = self.initialize()?;
        let mut place = json!({"cwd": std::env::current_dir()?, "mcpServers": []});
        let (id, session) = match self.orders.session.as_deref().zip(resume_method) {
            Some((id, method)) => {
                place["sessionId"] = id.into();
                (id.to_owned(), self.request(method, place, None)?)
            }
            None if self.orders.session.is_some() => bail!("the agent cannot resume a session"),
            None => {
                let session = self.request("session/new", place, None)?;
                let id = session["sessionId"].as_str().context("the agent opened no session")?;
                (id.to_owned(), session)
            }
        };
        let model = self.choose_model(&id, &session)?;
        if !self.orders.permissions.may_edit {
            self.choose_read_only_mode(&id, &session)?;
        }
        print(&Report::Session { id: resume_method.map(|_| id.clone()), model })?;

        self.has_prompted = true;
        let turn = json!({"sessionId": id, "prompt": [{"type": "text", "text": prompt}]});
        let answer = self.request("session/prompt", turn, None)?;
        self.finish_word()?;
        print(&Report::End { stop_reason: string(&answer["stopReason"]).to_owned() })
    }

    /// Returns the method by which the agent resumes a session, if it can.
    fn initialize(&mut self) -> Result<Option<&'static str>> {
        let files = json!({"readTextFile": false, "writeTextFile": false});
        let hello = json!({
            "protocolVersion": VERSION,
            "clientCapabilities": {"fs": files, "terminal": false},
            "clientInfo": {"name": "roll", "version": env!("CARGO_PKG_VERSION")},
        });
        let answer = match self.request("initialize", hello, Some(LONGEST_HANDSHAKE)) {
            Ok(answer) if answer["protocolVersion"] == VERSION => answer,
            Err(error) if error.is::<Declined>() => return Err(error),
            _ => bail!(Unfit(format!("it does not speak version {VERSION} of ACP"))),
        };
        let abilities = &answer["agentCapabilities"];
        if abilities["sessionCapabilities"]["resume"].is_object() {
            return Ok(Some("session/resume"));
        }
        Ok((abilities["loadSession"] == true).then_some("session/load"))
    }

    /// Sets the model that was ordered. Returns the session's model, if that is known.
    fn choose_model(&mut self, id: &str, session: &Value) -> Result<Option<String>> {
        let option = list(&session["configOptions"]).iter().find(|it| it["category"] == "model");
        let current = option.map_or(&session["models"]["currentModelId"], |it| &it["currentValue"]);
        let orders = self.orders;
        let Some(model) = orders.model.as_deref().filter(|model| current != model) else {
            return Ok(current.as_str().map(str::to_owned));
        };
        let (method, params) = match option {
            Some(option) => (
                "session/set_config_option",
                json!({"sessionId": id, "configId": option["id"], "value": model}),
            ),
            None => ("session/set_model", json!({"sessionId": id, "modelId": model})),
        };
        match self.request(method, params, None) {
            Ok(_) => Ok(Some(model.to_owned())),
            Err(error) => bail!(Unfit(format!("it does not take the model `{model}`: {error:#}"))),
        }
    }

    fn choose_read_only_mode(&mut self, id: &str, session: &Value) -> Result<()> {
        let offered = list(&session["modes"]["availableModes"]);
        let is_offered = |name: &&str| offered.iter().any(|mode| mode["id"] == *name);
        let Some(mode) = READ_ONLY_MODES.into_iter().find(is_offered) else { return Ok(()) };
        self.request("session/set_mode", json!({"sessionId": id, "modeId": mode}), None).map(drop)
    }

    /// Sends a request, and serves the agent until it has answered.
    fn request(&mut self, method: &str, params: Value, limit: Option<Duration>) -> Result<Value> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}))?;
        let deadline = limit.map(|limit| Instant::now() + limit);
        while let Some(line) = self.agent.receive(deadline)? {
            let Ok(mut message @ Value::Object(_)) = serde_json::from_str::<Value>(&line) else {
                eprintln!("{line}");
                continue;
            };
            if message["method"].is_string() {
                self.serve(&message)?;
            } else if message["id"] == self.last_id {
                return match &message["error"] {
                    Value::Null => Ok(message["result"].take()),
                    error => Err(declined(error).into()),
                };
            }
        }
        bail!("the agent ended before it answered `{method}`")
    }

    fn send(&mut self, mut message: Value) -> Result<()> {
        message["jsonrpc"] = "2.0".into();
        Ok(self.agent.send(&message.to_string())?)
    }

    /// Takes a request or a notification from the agent.
    fn serve(&mut self, message: &Value) -> Result<()> {
        let params = &message["params"];
        match (string(&message["method"]), message.get("id")) {
            ("session/update", None) if self.has_prompted => self.report(&params["update"]),
            (_, None) => Ok(()),
            ("session/request_permission", Some(id)) => {
                let result = self.decide(params)?;
                self.send(json!({"id": id, "result": result}))
            }
            (method, Some(id)) => {
                self.send(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": method}}))
            }
        }
    }

    fn decide(&mut self, params: &Value) -> Result<Value> {
        let call = &params["toolCall"];
        let kind = self.note_tool(call)?;
        let is_allowed = self.orders.permissions.allow(&kind, &call["rawInput"]);
        if !is_allowed {
            print(&Report::Refused { title: call["title"].as_str().unwrap_or(&kind).to_owned() })?;
        }
        Ok(permission::reply(&params["options"], is_allowed))
    }

    fn report(&mut self, update: &Value) -> Result<()> {
        match string(&update["sessionUpdate"]) {
            "agent_message_chunk" => self.report_text(string(&update["content"]["text"])),
            "agent_thought_chunk" => print(&Report::Thought),
            "tool_call" => self.note_tool(update).map(drop),
            "usage_update" if let Ok(total) = Money::deserialize(&update["cost"]) => {
                print(&Report::Cost(total))
            }
            "tool_call_update" => {
                print(&Report::Other { title: update["title"].as_str().map(str::to_owned) })
            }
            _ => print(&Report::Other { title: None }),
        }
    }

    fn report_text(&mut self, chunk: &str) -> Result<()> {
        let held = self.unfinished_word.len();
        self.unfinished_word.push_str(chunk);
        let whole = match chunk.rfind([' ', '\n']) {
            Some(gap) => held + gap + 1,
            None if held > LONGEST_WORD => held,
            None => 0,
        };
        print(&Report::Text { text: self.unfinished_word.drain(..whole).collect() })
    }

    fn finish_word(&mut self) -> Result<()> {
        match std::mem::take(&mut self.unfinished_word) {
            text if text.is_empty() => Ok(()),
            text => print(&Report::Text { text }),
        }
    }

    /// Reports a tool call the first time that the agent mentions it. Returns its kind, which a
    /// later mention may leave out.
    fn note_tool(&mut self, call: &Value) -> Result<String> {
        let id = string(&call["toolCallId"]);
        let known = self.tools.get(id).map(String::as_str);
        let kind = call["kind"].as_str().or(known).unwrap_or("other").to_owned();
        if self.tools.insert(id.to_owned(), kind.clone()).is_none() {
            self.finish_word()?;
            print(&Report::Tool { kind: kind.clone(), title: string(&call["title"]).to_owned() })?;
        }
        Ok(kind)
    }
}

/// An agent often says only "Internal error", and puts the cause in `data`.
fn declined(error: &Value) -> Declined {
    let mut message = string(&error["message"]).to_owned();
    if !error["data"].is_null() {
        message = format!("{message} {}", error["data"]);
    }
    Declined { code: error["code"].as_i64().unwrap_or(0), message: text::one_line(&message) }
}

fn print(report: &Report) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(report)?)?)
}
