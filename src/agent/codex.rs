//! OpenAI's Codex CLI.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::adapter::{Adapter, LoginState, Resumes, probe};
use super::journal::{Journal, entries};
use super::seen::{StreamState, find_refusal, string, tokens_with_cached_input};
use super::{Agent, Fault, Launch, Request, Signal};
use crate::model::Billing;

pub(super) const ADAPTER: Adapter = Adapter {
    name: "codex",
    program: "codex",
    vendor: Some("openai"),
    install: "run `npm install -g @openai/codex`",
    login: "run `codex login`",
    state: |host| vec![host.folder_or("CODEX_HOME", ".codex")],
    launch,
    resumes: Resumes::Anywhere,
    event: Some(event),
    stderr: |seen, line| {
        seen.refusal = seen.refusal.take().or_else(|| find_refusal(line));
        None
    },
    // It also says "Not logged in" when its key is in the environment.
    probe: |_| {
        probe(&["login", "status"], |exit, _, _| LoginState::from_flag((exit == 0).then_some(true)))
    },
};

const USAGE: [&str; 4] =
    ["input_tokens", "cached_input_tokens", "cache_write_input_tokens", "output_tokens"];

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    launch.args(["exec", "--json", "--skip-git-repo-check"]);
    launch.option("-c", "features.unbounded_connection_retries=false");
    // In a folder that it does not trust, it would ask before every command, and answer no itself.
    launch.option("-c", r#"approval_policy="never""#);
    if request.confined {
        // Its sandbox cannot start inside Roll's. Every command would fail, and it would exit 0.
        launch.option("-s", "danger-full-access");
    } else if request.read_only {
        launch.option("-s", "read-only");
    } else {
        launch.option("-s", "workspace-write");
        launch.option("-c", "sandbox_workspace_write.network_access=true");
        launch.option("--add-dir", request.git_dir);
    }
    if request.read_only {
        // An untrusted folder's own config, hooks and servers are not loaded.
        let dir = Value::from(request.dir.to_string_lossy());
        launch.option("-c", format!(r#"projects={{{dir}={{trust_level="untrusted"}}}}"#));
        launch.option("-c", "project_doc_max_bytes=0");
    }
    launch.choices(agent, "-m");
    if let Some(session) = &agent.session {
        // Without `-C` it would go on in the session's folder, which may be another card's by now.
        launch.option("-C", request.dir);
        launch.option("resume", &session.id);
    }
    launch.args(["-"]);
    Ok(())
}

fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    seen.catch_up();
    let item = &event["item"];
    match (string(&event["type"]), string(&item["type"])) {
        ("thread.started", _) => {
            let id = &event["thread_id"];
            seen.name_session(id);
            seen.earlier.take_if(|earlier| *id != earlier.id);
            seen.journal = Journal::new(string(id), find, entry);
        }
        ("item.completed", "agent_message") => return seen.say(string(&item["text"])),
        ("item.completed", "reasoning") => seen.progress(),
        ("item.started", "command_execution") => {
            seen.actions += 1;
            return seen.use_tool("shell", item);
        }
        ("item.completed", "command_execution") => end_command(seen, item),
        ("item.started", "mcp_tool_call") => return seen.use_tool(string(&item["tool"]), item),
        ("item.completed", "web_search") => return seen.use_tool("search", item),
        ("item.completed", "file_change") => return seen.use_tool("edit", &item["changes"][0]),
        ("turn.completed", _) => {
            seen.closed = true;
            if let Some(total) = tokens_with_cached_input(&event["usage"], USAGE) {
                seen.take_session_tokens(total);
            }
        }
        ("turn.failed", _) => {
            seen.failure = Some(Fault::classify(None, string(&event["error"]["message"])));
        }
        // Not final, and neither is an item of this type.
        ("error", _) => return seen.retry(Fault::passing(None, string(&event["message"]))),
        _ => {}
    }
    None
}

/// A command that was never started is reported as one that failed, with no exit status.
fn end_command(seen: &mut StreamState, item: &Value) {
    let refusal = match (string(&item["status"]), item["exit_code"].is_null()) {
        ("failed", false) => find_refusal(string(&item["aggregated_output"])),
        ("failed", true) | ("declined", _) => {
            Some("its approval or sandbox settings deny them".to_owned())
        }
        _ => None,
    };
    if refusal.is_some() {
        seen.actions = seen.actions.saturating_sub(1);
        seen.refusal = seen.refusal.take().or(refusal);
    }
}

/// The record is `sessions/YYYY/MM/DD/rollout-<time>-<id>.jsonl`.
fn find(home: &Path, session: &str) -> Option<PathBuf> {
    let below = |folder: PathBuf| entries(&folder);
    let days = below(home.join("sessions")).into_iter().flat_map(below).flat_map(below);
    let name = format!("{session}.jsonl");
    days.take(7).flat_map(below).find(|path| path.to_string_lossy().ends_with(&name))
}

/// The output names no model, and has tokens only at the end of a run that went well.
fn entry(seen: &mut StreamState, entry: &Value) {
    let payload = &entry["payload"];
    // Only a ChatGPT plan has these windows. Past one, it runs on bought credits.
    let mut most = None::<f64>;
    for name in ["primary", "secondary"] {
        let window = &payload["rate_limits"][name];
        if let Some(percent) = window["used_percent"].as_f64() {
            seen.note_window(name, Some(percent / 100.0), false, &window["resets_at"]);
            most = Some(percent.max(most.unwrap_or(0.0)));
        }
    }
    if let Some(most) = most {
        let has_credits = payload["rate_limits"]["credits"]["has_credits"] == true;
        seen.billing =
            if most >= 100.0 && has_credits { Billing::Overage } else { Billing::Subscription };
    }
    if entry["type"] == "turn_context" {
        seen.name_model(&payload["model"]);
    } else if string(&payload["type"]).ends_with("call_output") && seen.refusal.is_none() {
        // When its sandbox cannot start, no event says so and the run exits 0.
        seen.refusal = find_refusal(&payload["output"].to_string());
    } else if payload["type"] == "token_count" && !seen.closed {
        // The record of a resumed session begins with its earlier calls.
        let total = tokens_with_cached_input(&payload["info"]["total_token_usage"], USAGE);
        seen.tokens = total.and_then(|total| total.since(seen.earlier_tokens())).or(seen.tokens);
    }
}
