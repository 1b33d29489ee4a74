//! Prints what an agent does in its turn as [`Report`]s.

use std::collections::HashMap;

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, RequestPermissionRequest, RequestPermissionResponse, SessionUpdate,
    StopReason, ToolCallId, ToolKind, UsageUpdate,
};
use anyhow::Result;

use super::Report;
use super::permission::{self, Permissions};
use crate::model::Money;

const LONGEST_WORD: usize = 64 * 1024;

pub(super) struct Transcript<'a> {
    permissions: &'a Permissions,
    /// Updates that come before the prompt replay an earlier call.
    has_begun: bool,
    /// A word is printed only once it is whole, or a secret in two chunks would not be masked.
    unfinished_word: String,
    tools: HashMap<ToolCallId, ToolKind>,
}

impl<'a> Transcript<'a> {
    pub fn new(permissions: &'a Permissions) -> Self {
        Self {
            permissions,
            has_begun: false,
            unfinished_word: String::new(),
            tools: HashMap::new(),
        }
    }

    pub fn begin(&mut self) {
        self.has_begun = true;
    }

    pub fn end(&mut self, stop_reason: StopReason) -> Result<()> {
        self.finish_word()?;
        Report::End { stop_reason }.print()
    }

    pub fn report(&mut self, update: SessionUpdate) -> Result<()> {
        match update {
            _ if !self.has_begun => Ok(()),
            SessionUpdate::AgentMessageChunk(ContentChunk {
                content: ContentBlock::Text(chunk),
                ..
            }) => self.report_text(&chunk.text),
            SessionUpdate::AgentThoughtChunk(_) => Report::Thought.print(),
            SessionUpdate::ToolCall(call) => {
                self.note_tool(&call.tool_call_id, Some(call.kind), &call.title).map(drop)
            }
            SessionUpdate::UsageUpdate(UsageUpdate { cost: Some(cost), .. }) => {
                Report::Cost(Money { amount: cost.amount, currency: cost.currency }).print()
            }
            SessionUpdate::ToolCallUpdate(call) => {
                Report::Other { title: call.fields.title }.print()
            }
            _ => Report::Other { title: None }.print(),
        }
    }

    /// Says whether the agent may use a tool, and reports a refusal.
    pub fn decide(
        &mut self,
        request: &RequestPermissionRequest,
    ) -> Result<RequestPermissionResponse> {
        let (id, call) = (&request.tool_call.tool_call_id, &request.tool_call.fields);
        let title = call.title.clone().unwrap_or_else(|| id.to_string());
        let kind = self.note_tool(id, call.kind, &title)?;
        let is_allowed = self.permissions.allow(kind, call.raw_input.as_ref());
        if !is_allowed {
            Report::Refused { title }.print()?;
        }
        Ok(RequestPermissionResponse::new(permission::pick(&request.options, is_allowed)))
    }

    fn report_text(&mut self, chunk: &str) -> Result<()> {
        let held = self.unfinished_word.len();
        self.unfinished_word.push_str(chunk);
        let whole = match chunk.rfind([' ', '\n']) {
            Some(gap) => held + gap + 1,
            None if held > LONGEST_WORD => held,
            None => 0,
        };
        Report::Text { text: self.unfinished_word.drain(..whole).collect() }.print()
    }

    fn finish_word(&mut self) -> Result<()> {
        match std::mem::take(&mut self.unfinished_word) {
            text if text.is_empty() => Ok(()),
            text => Report::Text { text }.print(),
        }
    }

    /// Reports a tool call the first time that the agent mentions it. Returns its kind, which a
    /// later mention may leave out.
    fn note_tool(
        &mut self,
        id: &ToolCallId,
        kind: Option<ToolKind>,
        title: &str,
    ) -> Result<ToolKind> {
        let kind = kind.or_else(|| self.tools.get(id).copied()).unwrap_or_default();
        if self.tools.insert(id.clone(), kind).is_none() {
            self.finish_word()?;
            Report::Tool { kind, title: title.to_owned() }.print()?;
        }
        Ok(kind)
    }
}
