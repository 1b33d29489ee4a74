//! Reasonix, a CLI made for DeepSeek's models.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::adapter::{Adapter, LoginState, Resumes, json, probe};
use super::seen::{StreamState, string, tokens_with_cached_input};
use super::{Agent, Fault, Launch, Machine, Request, Signal};
use crate::model::Money;
use crate::text;

pub(super) const ADAPTER: Adapter = Adapter {
    name: "reasonix",
    program: "reasonix",
    vendor: Some("deepseek"),
    install: "run `npm install -g reasonix`",
    login: "run `reasonix setup`",
    state,
    launch,
    resumes: Resumes::Never,
    event: Some(event),
    stderr: |_, _| None,
    probe: |_| {
        probe(&["doctor", "--json"], |_, out, _| {
            let has_key = |provider: &Value| provider["key_present"] == true;
            LoginState::from_flag(
                json(out)["providers"].as_array().map(|all| all.iter().any(has_key)),
            )
        })
    },
};

fn state(host: &Machine) -> Vec<Option<PathBuf>> {
    let usual_cache = match cfg!(target_os = "macos") {
        true => host.in_home("Library/Caches"),
        false => host.folder_or("XDG_CACHE_HOME", ".cache"),
    };
    vec![
        host.folder_or("REASONIX_HOME", ".reasonix"),
        host.folder("REASONIX_STATE_HOME"),
        host.folder("REASONIX_CACHE_HOME").or(usual_cache.map(|all| all.join("reasonix"))),
        Some(locks()),
    ]
}

/// It ignores `TMPDIR` for this folder, and names it after a hash of the user's id.
fn locks() -> PathBuf {
    let digest = text::sha256(rustix::process::getuid().as_raw().to_string().as_bytes());
    format!("/tmp/reasonix-config-locks-{}", &digest[..16]).into()
}

fn launch(agent: &Agent, request: &Request, launch: &mut Launch) -> Result<()> {
    // Its own sandbox needs bubblewrap, and cannot start inside Roll's. Every command would fail,
    // and it would exit 0.
    let holds_itself = request.read_only && !request.confined;
    let mode = if holds_itself { "read-only" } else { "danger-full-access" };
    launch.args(["run", "--output-format", "stream-json", "--permission-mode", mode]);
    if request.read_only {
        launch.start_outside(request)?;
        launch.option("--add-dir", request.dir);
    }
    launch.choices(agent, "--model");
    Ok(())
}

fn event(seen: &mut StreamState, event: &Value) -> Option<Signal> {
    let tool = &event["tool"];
    match string(&event["kind"]) {
        "tool_dispatch" if tool["partial"] != true => {
            return seen.use_tool(string(&tool["name"]), &tool["args"]);
        }
        "tool_result" if !string(&tool["err"]).is_empty() => seen.refuse_tool(string(&tool["err"])),
        "message" => return seen.say(string(&event["text"])),
        "usage" => spend(seen, &event["usage"]),
        "retrying" => {
            return seen.retry(Fault::passing(None, string(&event["recovery"]["reason"])));
        }
        "" if event["type"] == "result" => result(seen, event),
        _ => {}
    }
    None
}

fn spend(seen: &mut StreamState, usage: &Value) {
    let is_first = seen.tokens.is_none();
    let keys = ["promptTokens", "cacheHitTokens", "", "completionTokens"];
    seen.add_tokens(tokens_with_cached_input(usage, keys));
    seen.name_model(&usage["costQuote"]["modelRef"]);
    // A sum that lacks a part, or would mix currencies, is no figure.
    seen.cost = match (seen.cost.take(), money(&usage["cost"], &usage["currencyCode"])) {
        (None, more) if is_first => more,
        (Some(sum), Some(more)) if sum.currency == more.currency => {
            Some(Money { amount: sum.amount + more.amount, ..sum })
        }
        _ => None,
    };
}

fn result(seen: &mut StreamState, event: &Value) {
    seen.closed = true;
    // Its `cache_creation_input_tokens` are the input that missed the cache, not a further kind.
    let keys = ["input_tokens", "cache_read_input_tokens", "", "output_tokens"];
    seen.tokens = tokens_with_cached_input(&event["usage"], keys).or(seen.tokens);
    let total = money(&event["total_cost"], &event["currency"]);
    seen.cost = total.filter(|_| event["cost_complete"] != false).or(seen.cost.take());
    let said = string(&event["result"]);
    if event["is_error"] == true {
        seen.failure = Some(Fault::classify(None, said));
    } else if !said.is_empty() {
        seen.say(said);
    }
}

fn money(amount: &Value, currency: &Value) -> Option<Money> {
    let is_code =
        |code: &&str| code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase());
    let currency = currency.as_str().filter(is_code)?.to_owned();
    Some(Money { amount: amount.as_f64().filter(|&amount| amount > 0.0)?, currency })
}
