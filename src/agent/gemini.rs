//! Google's Gemini CLI.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::adapter::{Adapter, Resumes};
use super::journal::{Journal, entries};
use super::seen::{StreamState, string, tokens_with_cached_input};
use super::{Agent, Fault, Launch, Mask, Request, Signal};
use crate::files;

pub(super) const ADAPTER: Adapter = Adapter {
    name: "gemini",
    program: "gemini",
    vendor: Some("google"),
    install: "run `npm install -g @google/gemini-cli`",
    login: "run `gemini` and sign in, or set GEMINI_API_KEY",
    state: |host| vec![host.folder_or("GEMINI_CLI_HOME", "").map(|home| home.join(".gemini"))],
    launch,
    resumes: Resumes::Never,
    event: Some(event),
    stderr,
    probe: |_| None,
};

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    // With nobody to ask, `default` offers no shell and no write tool. `plan` still offers one.
    let mode = if request.read_only { "default" } else { "yolo" };
    launch.args(["-o", "stream-json", "--approval-mode", mode, "--skip-trust"]);
    if request.read_only {
        launch.start_outside(request)?;
        launch.option("--include-directories", request.dir);
    } else if agent.mask != Mask::ALL {
        let path = request.tmp.join("roll-tools.toml");
        files::remove(&path)?;
        files::replace(&path, agent.mask.gemini_policy().as_bytes())?;
        launch.option("--policy", path);
    }
    launch.choices(agent, "-m");
    Ok(())
}

fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    seen.catch_up();
    match string(&event["type"]) {
        "init" => {
            seen.name_model(&event["model"]);
            seen.journal = Journal::new(string(&event["session_id"]), find, entry);
        }
        "message" if event["role"] == "assistant" => seen.say_more(string(&event["content"])),
        "tool_use" => return seen.use_tool(string(&event["tool_name"]), &event["parameters"]),
        "tool_result" if event["status"] == "error" => {
            seen.refuse_tool(string(&event["error"]["message"]));
        }
        "result" => result(seen, event),
        _ => {}
    }
    None
}

/// The record is `tmp/<project>/chats/session-<time>-<the id's start>.jsonl`.
fn find(home: &Path, session: &str) -> Option<PathBuf> {
    let ending = format!("-{}.jsonl", session.get(..8)?);
    let mut records =
        entries(&home.join("tmp")).into_iter().flat_map(|project| entries(&project.join("chats")));
    records.find(|path| path.to_string_lossy().ends_with(&ending))
}

/// The output has tokens only at its end. The record repeats a message each time that it grows.
fn entry(seen: &mut StreamState, entry: &Value) {
    let (id, counts) = (entry["id"].as_str().map(str::to_owned), &entry["tokens"]);
    if let Some(mut used) = tokens_with_cached_input(counts, ["input", "cached", "", "output"])
        && !seen.closed
        && id != seen.counted
    {
        used.output = used.output.saturating_add(counts["thoughts"].as_u64().unwrap_or(0));
        seen.add_tokens(Some(used));
        seen.name_model(&entry["model"]);
        seen.counted = id;
    }
}

fn result(seen: &mut StreamState, event: &Value) {
    seen.closed = true;
    let stats = &event["stats"];
    seen.tokens = tokens_with_cached_input(stats, ["input_tokens", "cached", "", "output_tokens"]);
    if let (Some(tokens), Some(total)) = (&mut seen.tokens, stats["total_tokens"].as_u64()) {
        // Thinking is billed as output, and shows only in the total.
        tokens.output =
            tokens.output.max(total.saturating_sub(tokens.input).saturating_sub(tokens.cache_read));
    }
    // `auto` picks models as it goes. The busiest one stands for the call.
    let models = stats["models"].as_object().into_iter().flatten();
    if let Some((name, _)) = models.max_by_key(|(_, usage)| usage["total_tokens"].as_u64()) {
        seen.name_model(&name.as_str().into());
    }
    if event["status"] == "error" {
        seen.failure = Some(Fault::classify(None, string(&event["error"]["message"])));
    }
}

/// Retries show only here, as in "Attempt 1 failed with status 429. Retrying with backoff".
fn stderr(seen: &mut StreamState, line: &str) -> Option<Signal> {
    let (_, cause) = line.strip_prefix("Attempt ")?.split_once(" failed")?;
    seen.retry(Fault::passing(None, cause.trim_start_matches([':', '.', ' '])))
}
