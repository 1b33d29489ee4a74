//! Claude Code.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::adapter::{Adapter, LoginState, Resumes, json, probe};
use super::fault::tidy;
use super::seen::{StreamState, find_refusal, list, string, tokens};
use super::{Agent, Fault, Launch, Mask, Request, Shell, Signal};
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::Message;
use crate::model::{Billing, Money};

pub(super) const ADAPTER: Adapter = Adapter {
    name: "claude",
    program: "claude",
    vendor: Some("anthropic"),
    install: "run `npm install -g @anthropic-ai/claude-code`",
    login: "run `claude auth login`",
    state: |host| vec![host.folder_or("CLAUDE_CONFIG_DIR", ".claude")],
    launch,
    resumes: Resumes::Anywhere,
    event: Some(event),
    stderr: |_, _| None,
    probe: |_| {
        probe(&["auth", "status"], |_, out, _| {
            LoginState::from_flag(json(out)["loggedIn"].as_bool())
        })
    },
};

const ACTIONS: [&str; 4] = ["Bash", "Edit", "Write", "NotebookEdit"];
const DENIED: &str = "its permission settings deny them";
const GIT_READERS: [&str; 6] = ["diff", "log", "show", "status", "blame", "ls-files"];
const USAGE: [&str; 4] =
    ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
const MODEL_USAGE: [&str; 4] =
    ["inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens", "outputTokens"];

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    launch.args(["-p", "--output-format", "stream-json", "--verbose"]);
    if request.read_only {
        // `dontAsk` runs only the commands that it knows to read. The worktree's settings can hold
        // hooks and servers, which would run without asking.
        let shell = if agent.mask.shell == Shell::Any { ",Bash" } else { "" };
        launch.args(["--permission-mode", "dontAsk", "--tools", &format!("Read,Grep,Glob{shell}")]);
        launch.args(["--setting-sources", "user", "--strict-mcp-config"]);
        if request.confined && !shell.is_empty() {
            // It does not take git for a reader when the git directory is a slot's. These have
            // flags that write, which only Roll's confinement refuses.
            let readers = GIT_READERS.map(|command| format!("Bash(git {command} *)"));
            launch.option("--allowedTools", readers.join(","));
        }
    } else if agent.mask != Mask::ALL {
        launch.args(["--permission-mode", "dontAsk", "--tools", &agent.mask.claude_tools()]);
        launch.args(["--allowedTools"]);
        launch.args(agent.mask.claude_rules());
    } else {
        // An allow-list works for every user, and skipping permissions is refused for root.
        launch.args(["--permission-mode", "acceptEdits", "--permission-prompts", "none"]);
        launch.args(["--allowedTools", "Bash,Read,WebFetch,WebSearch"]);
    }
    // On macOS it ignores `TMPDIR`, and would use `/tmp`.
    launch.set("CLAUDE_CODE_TMPDIR", request.tmp);
    launch.option("--add-dir", request.tmp);
    // Its notes to itself would reach the card's reviewer, and the owner's own sessions.
    launch.set("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
    if let Some(budget) = request.budget_usd.filter(|budget| budget.is_finite()) {
        // It takes only a positive amount.
        launch.option("--max-budget-usd", format!("{:.4}", budget.max(0.0001)));
    }
    if let Some(turns) = request.turns {
        launch.option("--max-turns", turns.to_string());
    }
    launch.resume(agent, "--resume");
    launch.choices(agent, "--model");
    add_settings(agent, request, launch)
}

/// It reads only the last `--settings`, so Roll's are merged with any among the owner's `args`.
fn add_settings(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    if !request.confined && agent.guard.is_none() {
        return Ok(());
    }
    let owners = std::iter::from_fn(|| launch.take_option("--settings")).last();
    let loaded = owners.as_ref().map(|given| load_settings(given, request.dir));
    let mut settings = loaded.transpose()?.unwrap_or_default();
    if let Some(guard) = &agent.guard {
        merge(&mut settings, json(&guard.claude_settings));
    }
    if request.confined {
        // Its sandbox cannot start inside Roll's, and then every command fails.
        merge(&mut settings, json!({"sandbox": {"enabled": false}}));
    }
    if owners.is_some_and(|given| !is_inline(&given)) {
        // The owner's file may hold keys, which anyone on the machine could read in an argument.
        let path = request.tmp.join("roll-settings.json");
        files::remove(&path)?;
        files::replace(&path, settings.to_string().as_bytes())?;
        launch.option("--settings", path);
    } else {
        launch.option("--settings", settings.to_string());
    }
    Ok(())
}

/// Whether the value of `--settings` is JSON itself, and not the path of a file of it.
fn is_inline(given: &str) -> bool {
    given.trim_start().starts_with('{')
}

fn load_settings(given: &str, dir: &Path) -> Result<Value> {
    let text = match is_inline(given) {
        true => Some(given.to_owned()),
        false => files::load_text(&dir.join(given), MIB)?.map(|file| file.text),
    };
    text.map(|text| json(&text)).filter(Value::is_object).ok_or_else(|| {
        refuse(
            "the `--settings` among an agent's `args` is neither a JSON object nor a file of one",
            "correct it in agents.yaml",
        )
    })
}

/// Objects are merged key by key, lists are joined, and any other value is replaced.
fn merge(old: &mut Value, new: Value) {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            for (key, value) in new {
                merge(old.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(old), Value::Array(new)) => old.extend(new),
        (old, new) => *old = new,
    }
}

fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    match (string(&event["type"]), string(&event["subtype"])) {
        ("system", "init") => {
            seen.name_model(&event["model"]);
            seen.name_session(&event["session_id"]);
            if event["apiKeySource"] == "none" && !seen.is_metered {
                seen.billing = Billing::Subscription;
            }
            seen.read_only = event["permissionMode"] == "dontAsk";
        }
        ("system", "api_retry") => {
            let status = event["error_status"].as_u64();
            let said = match status {
                Some(status) => format!("HTTP {status} ({})", string(&event["error"])),
                None => format!("no answer ({})", string(&event["error"])),
            };
            return seen.retry(Fault::passing(status, &said));
        }
        ("rate_limit_event", _) => {
            let limit = &event["rate_limit_info"];
            note_plan(seen, limit);
            if limit["isUsingOverage"] == true {
                seen.billing = Billing::Overage;
            }
            let resets = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
            seen.resets = resets.into_iter().flat_map(Timestamp::from_second).next();
        }
        // The CLI's own errors are also sent as if a model had said them.
        ("assistant", _) if event["message"]["model"] != "<synthetic>" => {
            return message(seen, event);
        }
        ("user", _) => list(&event["message"]["content"]).iter().for_each(|it| end_tool(seen, it)),
        ("result", _) => result(seen, event),
        _ => {}
    }
    None
}

/// The event is about the window that is nearest its limit. Newer versions also list every window.
fn note_plan(seen: &mut StreamState, limit: &Value) {
    let warned = matches!(string(&limit["status"]), "allowed_warning" | "rejected");
    let name = string(&limit["rateLimitType"]);
    seen.note_window(name, limit["utilization"].as_f64(), warned, &limit["resetsAt"]);
    for (name, window) in limit["unifiedWindows"].as_object().into_iter().flatten() {
        if let Some(used) = window["utilization"].as_f64() {
            seen.note_window(name, Some(used), false, &window["resetsAt"]);
        }
    }
}

fn message(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    let message = &event["message"];
    // Each block of a message is an event that repeats the counts from the message's start, so the
    // output is too low until the result corrects it.
    let id = message["id"].as_str().map(tidy);
    if id.is_none() || id != seen.counted {
        seen.add_tokens(tokens(&message["usage"], USAGE));
        seen.counted = id;
    }
    seen.progress();
    list(&message["content"]).iter().fold(None, |last, block| match string(&block["type"]) {
        "tool_use" => {
            let tool = string(&block["name"]);
            seen.actions += u64::from(ACTIONS.contains(&tool));
            seen.use_tool(tool, &block["input"])
        }
        "text" if event["parent_tool_use_id"].is_null() => seen.say(string(&block["text"])),
        _ => last,
    })
}

fn end_tool(seen: &mut StreamState, block: &Value) {
    if block["is_error"] != true {
        return;
    }
    let content = &block["content"];
    let said = content.as_str().unwrap_or_else(|| string(&content[0]["text"]));
    if let Some(refusal) = find_refusal(said) {
        seen.refuse_tool(&refusal);
        seen.actions = seen.actions.saturating_sub(1);
        seen.refusal = Some(refusal);
    } else if !said.starts_with("Exit code") {
        seen.refuse_tool(said.split_once(". ").map_or(said, |(first, _)| first));
    }
}

/// `usage` is this call's, without its subagents. `modelUsage` and the cost are the whole session's.
fn count_usage(seen: &mut StreamState, result: &Value) {
    let models: Vec<&Value> =
        result["modelUsage"].as_object().into_iter().flat_map(|all| all.values()).collect();
    let so_far = seen.tokens.take();
    let own = tokens(&result["usage"], USAGE);
    for model in &models {
        seen.add_tokens(tokens(model, MODEL_USAGE));
    }
    match seen.tokens {
        Some(total) => {
            // A total with no room for the earlier calls and this one has started again from 0.
            let rest = total.since(seen.earlier_tokens());
            if rest.and_then(|rest| rest.since(own.unwrap_or_default())).is_none() {
                seen.earlier = None;
            }
            seen.take_session_tokens(total);
        }
        None => seen.tokens = own.or(so_far),
    }
    // It puts a price on a model that it does not know, too.
    let is_guess = models.iter().any(|model| model["costBasis"] == "unknown");
    match result["total_cost_usd"].as_f64().filter(|&cost| cost >= 0.0 && !is_guess) {
        Some(total) => seen.take_session_cost(Money::usd(total)),
        None => seen.cost = None,
    }
}

fn result(seen: &mut StreamState, event: &Value) {
    seen.closed = true;
    seen.name_session(&event["session_id"]);
    count_usage(seen, event);

    let denials = list(&event["permission_denials"]);
    for _ in seen.tools_refused..denials.len() as u64 {
        seen.refuse_tool(DENIED);
    }
    let tools = denials.iter().map(|denial| string(&denial["tool_name"]));
    let denied = tools.filter(|tool| ACTIONS.contains(tool)).count() as u64;
    if denied > 0 && !seen.read_only {
        seen.actions = seen.actions.saturating_sub(denied);
        seen.refusal = Some(DENIED.to_owned());
    }

    let subtype = string(&event["subtype"]);
    if event["is_error"] != true && !subtype.starts_with("error") {
        if let Some(text) = event["result"].as_str().filter(|text| !text.is_empty()) {
            seen.say(text);
        }
        return;
    }
    let errors: Vec<_> = list(&event["errors"]).iter().map(string).collect();
    let said = match event["result"].as_str() {
        Some(said) => said.to_owned(),
        None if errors.is_empty() => subtype.to_owned(),
        None => errors.join("; "),
    };
    seen.failure = Some(match subtype {
        "error_max_budget_usd" => Fault::Budget(Message::verbatim(tidy(&said))),
        "error_max_turns" => Fault::Other(Message::verbatim(tidy(&said))),
        _ => Fault::classify(event["api_error_status"].as_u64(), &said),
    });
}
