//! Roll's hooks in Claude Code's project settings. Every other key keeps its value and its place.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Map, Value, json};

use crate::error::refuse;
use crate::files::{self, MIB, Text};
use crate::lang::msg;
use crate::mission::host::hook::Hook;

pub const FILE: &str = ".claude/settings.json";

pub struct ClaudeSettings {
    path: PathBuf,
    saved: Text,
    keys: Map<String, Value>,
}

fn group_of(hook: Hook) -> Value {
    let command = format!("roll mission hook {}", hook.names().1);
    json!({"hooks": [{"type": "command", "command": command}]})
}

impl ClaudeSettings {
    pub fn load(path: &Path) -> Result<Self> {
        let saved = files::load_text(path, 4 * MIB)?.unwrap_or_default();
        let json = if saved.text.trim().is_empty() { "{}" } else { &saved.text };
        let keys = serde_json::from_str(json).map_err(|error| {
            let message = msg!("{}:{}: {error}", path.display(), error.line());
            refuse(message, "make it one JSON object, without comments or trailing commas")
        })?;
        Ok(Self { path: path.to_owned(), saved, keys })
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn disables_hooks(&self) -> bool {
        self.keys.get("disableAllHooks") == Some(&Value::Bool(true))
    }

    /// One that the owner has given another path to Roll, or a timeout, is not missing.
    pub fn missing_hooks(&self) -> impl Iterator<Item = Hook> {
        let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
        Hook::ALL.into_iter().filter(move |&hook| {
            let groups = self.keys.get("hooks").map(|all| list(&all[hook.names().0]));
            !groups.iter().flatten().flat_map(|group| list(&group["hooks"])).any(|handler| {
                let event =
                    handler["command"].as_str().and_then(|it| it.split_once("mission hook "));
                event.and_then(|(_, rest)| Hook::named(rest.split(' ').next()?)) == Some(hook)
            })
        })
    }

    /// Returns whether any was missing.
    pub fn add_hooks(&mut self) -> Result<bool> {
        let missing: Vec<Hook> = self.missing_hooks().collect();
        for &hook in &missing {
            let event = hook.names().0;
            let all = self.keys.entry("hooks").or_insert(json!({})).as_object_mut();
            let groups = all.and_then(|all| all.entry(event).or_insert(json!([])).as_array_mut());
            let misshapen = || {
                let message = msg!("{}: `hooks.{event}` is not a list", self.path.display());
                refuse(message, "make `hooks` an object with a list for each event")
            };
            groups.ok_or_else(misshapen)?.push(group_of(hook));
        }
        Ok(!missing.is_empty())
    }

    /// Removes those that are still as Roll wrote them, and returns whether there were any.
    pub fn remove_hooks(&mut self) -> bool {
        let Some(Value::Object(all)) = self.keys.get_mut("hooks") else { return false };
        let mut removed = false;
        all.retain(|event, groups| {
            let (Some(hook), Value::Array(groups)) = (Hook::named(event), groups) else {
                return true;
            };
            let had_ours = groups.extract_if(.., |group| *group == group_of(hook)).count() > 0;
            removed |= had_ours;
            !(had_ours && groups.is_empty())
        });
        if removed && all.is_empty() {
            self.keys.shift_remove("hooks");
        }
        removed
    }

    /// With the indentation, line ending and encoding that the file had.
    pub fn text(&self) -> Result<Text> {
        let old = &self.saved.text;
        let indents = old
            .lines()
            .map(|line| &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]);
        let indent = indents.into_iter().find(|indent| !indent.is_empty()).unwrap_or("  ");
        let mut json = Vec::new();
        let style = PrettyFormatter::with_indent(indent.as_bytes());
        self.keys.serialize(&mut Serializer::with_formatter(&mut json, style))?;
        let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
        let text = (String::from_utf8(json)? + "\n").replace('\n', line_end);
        Ok(Text { text, encoding: self.saved.encoding })
    }
}
