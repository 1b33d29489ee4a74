//! The client's side of version 1 of the Agent Client Protocol, for one prompt.
//!
//! It runs as a confined child, reads the prompt from standard input and prints [`Report`]s. It
//! offers the agent no files and no terminal, so the agent uses its own, under the same confinement.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;
use std::time::Duration;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    AgentCapabilities, Implementation, InitializeRequest, LoadSessionRequest, NewSessionRequest,
    NewSessionResponse, PromptRequest, RequestPermissionRequest, ResumeSessionRequest,
    SessionConfigKind, SessionConfigOptionCategory, SessionConfigValueId, SessionNotification,
    SetSessionConfigOptionRequest, SetSessionModeRequest,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error as Declined, JsonRpcRequest, Lines, UntypedMessage,
    is_incoming_transport_closed, on_receive_notification, on_receive_request,
};
use anyhow::{Result, bail};
use futures::{TryStreamExt, future};
use parking_lot::Mutex;
use serde_json::json;

use super::transcript::Transcript;
use super::{ClientConfig, Report};
use crate::lang::{Message, msg};
use crate::process::peer::{self, Peer};
use crate::text;

/// The first argument that makes `roll` this client.
pub const ARGUMENT: &str = "__acp";

/// The shell's status for a program that cannot be run, which Roll reads as a broken set-up.
const CANNOT_RUN: u8 = 126;

/// Long enough for `npx` to fetch an agent.
const LONGEST_HANDSHAKE: Duration = Duration::from_mins(3);
/// How long an agent has to save its session and end, once it has answered.
const GRACE: Duration = Duration::from_secs(2);

/// A mode called `plan` is not among these, since it ends in a plan and not in an answer.
const READ_ONLY_MODES: [&str; 4] = ["read-only", "read_only", "readonly", "ask"];

/// The agent cannot do what it is set up for, so asking again would not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Unfit(Message);

/// Runs `roll __acp ORDERS PROGRAM [ARG…]`.
pub fn main(args: &[OsString]) -> ExitCode {
    let Err(error) = run(args) else { return ExitCode::SUCCESS };
    eprintln!("roll: {error:#}");
    if error.is::<Unfit>() { ExitCode::from(CANNOT_RUN) } else { ExitCode::FAILURE }
}

fn run(args: &[OsString]) -> Result<()> {
    let [orders, program, args @ ..] = args else { bail!(msg!("{ARGUMENT} is Roll's own")) };
    let orders: ClientConfig = serde_json::from_slice(orders.as_encoded_bytes())?;
    let prompt = io::read_to_string(io::stdin())?;
    let Peer { input, output, ended } =
        Peer::start(program, args).map_err(|error| Unfit(crate::error::with_causes(&error)))?;
    let messages = output.try_filter(|line| future::ready(is_message(line)));

    let transcript = Mutex::new(Transcript::new(&orders.permissions));
    let connection = Client
        .v1()
        .on_receive_notification(
            async |news: SessionNotification, _| Ok(transcript.lock().report(news.update)?),
            on_receive_notification!(),
        )
        .on_receive_request(
            async |request: RequestPermissionRequest, responder, _| {
                responder.respond(transcript.lock().decide(&request)?)
            },
            on_receive_request!(),
        )
        // The library would hold back any other request about a session, and the agent would wait.
        .on_receive_request(
            async |_: UntypedMessage, responder: Responder, _| {
                responder.respond_with_error(Declined::method_not_found())
            },
            on_receive_request!(),
        )
        .connect_with(Lines::new(peer::write_lines(input), messages), async |agent| {
            Ok(Conversation { agent, orders: &orders }.hold(&prompt, &transcript).await)
        });
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let result = runtime.block_on(connection)?;

    if let Some(declined) = result.as_ref().err().and_then(|error| error.downcast_ref()) {
        report_error(declined).print()?;
    }
    // One that does not end by itself is ended by the keeper.
    _ = ended.recv_timeout(GRACE);
    result
}

/// Some agents print their log among their messages. Such a line goes to standard error.
fn is_message(line: &str) -> bool {
    let is_message = line.trim_start().starts_with('{');
    if !is_message {
        eprintln!("{line}");
    }
    is_message
}

/// An agent often says only "Internal error", and puts the cause in `data`.
fn report_error(Declined { code, message, data, .. }: &Declined) -> Report {
    let message = data.as_ref().map_or(message.clone(), |data| format!("{message} {data}"));
    Report::Error { code: code.value(), message: text::one_line(&message) }
}

struct Conversation<'a> {
    agent: ConnectionTo<Agent>,
    orders: &'a ClientConfig,
}

impl Conversation<'_> {
    async fn hold(&self, prompt: &str, transcript: &Mutex<Transcript<'_>>) -> Result<()> {
        let abilities = self.initialize().await?;
        let session = self.open_session(&abilities).await?;
        let model = self.choose_model(&session).await?;
        if !self.orders.permissions.may_edit {
            self.choose_read_only_mode(&session).await?;
        }
        let can_resume = abilities.load_session || abilities.session_capabilities.resume.is_some();
        Report::Session { id: can_resume.then(|| session.session_id.to_string()), model }
            .print()?;

        transcript.lock().begin();
        let answer = self.ask(PromptRequest::new(session.session_id, vec![prompt.into()])).await?;
        transcript.lock().end(answer.stop_reason)
    }

    async fn initialize(&self) -> Result<AgentCapabilities> {
        let roll = Implementation::new("roll", env!("CARGO_PKG_VERSION"));
        let hello = InitializeRequest::new(ProtocolVersion::V1).client_info(roll);
        match tokio::time::timeout(LONGEST_HANDSHAKE, self.ask(hello)).await {
            Ok(Ok(answer)) if answer.protocol_version == ProtocolVersion::V1 => {
                Ok(answer.agent_capabilities)
            }
            Ok(Err(error)) if error.is::<Declined>() => Err(error),
            _ => bail!(Unfit(msg!("it does not speak version 1 of ACP"))),
        }
    }

    /// A new session, or the one that was ordered in the same shape.
    async fn open_session(&self, abilities: &AgentCapabilities) -> Result<NewSessionResponse> {
        let folder = std::env::current_dir()?;
        let Some(id) = self.orders.session.clone() else {
            return self.ask(NewSessionRequest::new(folder)).await;
        };
        let (modes, options) = if abilities.session_capabilities.resume.is_some() {
            let resumed = self.ask(ResumeSessionRequest::new(id.clone(), folder)).await?;
            (resumed.modes, resumed.config_options)
        } else if abilities.load_session {
            let loaded = self.ask(LoadSessionRequest::new(id.clone(), folder)).await?;
            (loaded.modes, loaded.config_options)
        } else {
            bail!("the agent cannot resume a session");
        };
        Ok(NewSessionResponse::new(id).modes(modes).config_options(options))
    }

    /// Sets the model that was ordered. Returns the session's model, if that is known.
    async fn choose_model(&self, session: &NewSessionResponse) -> Result<Option<String>> {
        let mut options = session.config_options.iter().flatten();
        let option = options.find(|it| it.category == Some(SessionConfigOptionCategory::Model));
        let current = option.and_then(|option| match &option.kind {
            SessionConfigKind::Select(select) => Some(select.current_value.to_string()),
            _ => None,
        });
        let Some(model) = self.orders.model.clone().filter(|it| current.as_ref() != Some(it))
        else {
            return Ok(current);
        };
        let id = session.session_id.clone();
        let chosen = if let Some(option) = option {
            let value = SessionConfigValueId::new(model.clone());
            self.ask(SetSessionConfigOptionRequest::new(id, option.id.clone(), value))
                .await
                .map(drop)
        } else {
            // Agents that have no options yet take this draft of the protocol.
            let choice = json!({"sessionId": id, "modelId": model});
            self.ask(UntypedMessage::new("session/set_model", choice)?).await.map(drop)
        };
        match chosen {
            Ok(()) => Ok(Some(model)),
            Err(error) => bail!(Unfit(msg!("it does not take the model `{model}`: {error:#}"))),
        }
    }

    async fn choose_read_only_mode(&self, session: &NewSessionResponse) -> Result<()> {
        let offered = || session.modes.iter().flat_map(|modes| &modes.available_modes);
        let is_offered = |name: &&str| offered().any(|mode| &*mode.id.0 == *name);
        let Some(mode) = READ_ONLY_MODES.into_iter().find(is_offered) else { return Ok(()) };
        self.ask(SetSessionModeRequest::new(session.session_id.clone(), mode)).await.map(drop)
    }

    async fn ask<R: JsonRpcRequest>(&self, request: R) -> Result<R::Response> {
        let method = request.method().to_owned();
        match self.agent.send_request(request).block_task().await {
            Err(error) if is_incoming_transport_closed(&error) => {
                bail!(msg!("the agent ended before it answered `{method}`"))
            }
            answer => Ok(answer?),
        }
    }
}
