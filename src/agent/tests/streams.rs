//! What each CLI prints, cut down to the fields that are read.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::Machine;
use crate::agent::seen::LONGEST_TEXT;
use crate::agent::{Fault, Signal};
use crate::config::agents::BUILT_IN;
use crate::model::{Money, Tokens};

/// The model's own words, which must never be taken for a failure.
const SAID: &str = "Handled status 429: rate limit, and 401 Unauthorized";
const USED: Tokens = Tokens { input: 70, cache_read: 30, cache_write: 0, output: 9 };

/// Runs `make`, says [`SAID`] and uses [`USED`].
fn success(adapter: &str) -> Vec<Value> {
    let run = json!({"command": "make"});
    let text = json!([{"type": "text", "text": SAID}]);
    match adapter {
        "claude" => vec![
            json!({"type": "system", "subtype": "init", "model": "m1"}),
            json!({"type": "assistant", "message": {"id": "a", "content": [{"type": "tool_use", "name": "Bash", "input": run}]}}),
            json!({"type": "user", "message": {"content": [{"type": "tool_result", "is_error": true, "content": SAID}]}}),
            json!({"type": "assistant", "message": {"id": "b", "content": text}}),
            json!({"type": "result", "subtype": "success", "is_error": false, "result": SAID, "total_cost_usd": 0.5,
                "usage": {"input_tokens": 70, "cache_read_input_tokens": 30, "output_tokens": 9}}),
        ],
        "codex" => vec![
            json!({"type": "thread.started", "thread_id": "t-1"}),
            json!({"type": "item.completed", "item": {"type": "error", "message": "Model metadata not found"}}),
            json!({"type": "error", "message": "Reconnecting... 1/5"}),
            json!({"type": "item.started", "item": {"type": "command_execution", "command": "make"}}),
            json!({"type": "item.completed", "item": {"type": "agent_message", "text": SAID}}),
            json!({"type": "turn.completed", "usage": {"input_tokens": 100, "cached_input_tokens": 30, "output_tokens": 9}}),
        ],
        "kimi" => vec![
            json!({"role": "assistant", "tool_calls": [{"function": {"name": "Bash", "arguments": run.to_string()}}]}),
            json!({"role": "assistant", "content": SAID}),
            json!({"role": "meta", "type": "session.resume_hint", "session_id": "s_1"}),
        ],
        "pi" => {
            let message = json!({"role": "assistant", "model": "m1", "stopReason": "stop", "content": text,
                "usage": {"input": 70, "cacheRead": 30, "output": 9, "cost": {"total": 0.5}}});
            vec![
                json!({"type": "message_end", "message": {"role": "assistant", "stopReason": "error", "errorMessage": "500: busy"}}),
                json!({"type": "tool_execution_start", "toolName": "bash", "args": run}),
                json!({"type": "message_end", "message": message}),
                json!({"type": "turn_end", "message": message}),
                json!({"type": "agent_settled"}),
            ]
        }
        "reasonix" => vec![
            json!({"kind": "tool_dispatch", "tool": {"name": "bash", "args": run.to_string()}}),
            json!({"kind": "usage", "usage": {"promptTokens": 100, "cacheHitTokens": 30, "completionTokens": 9}}),
            json!({"type": "result", "is_error": false, "result": SAID, "total_cost": 3.5, "total_cost_usd": 3.5, "currency": "CNY",
                "usage": {"input_tokens": 100, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 70, "output_tokens": 9}}),
        ],
        "opencode" => vec![
            json!({"type": "tool_use", "part": {"tool": "bash", "state": {"input": run, "output": SAID}}}),
            json!({"type": "step_finish", "part": {"cost": 0.25, "tokens": {"input": 70, "output": 4}}}),
            json!({"type": "text", "part": {"text": SAID}}),
            json!({"type": "step_finish", "part": {"cost": 0.25, "tokens": {"output": 2, "reasoning": 3, "cache": {"read": 30}}}}),
        ],
        "gemini" => vec![
            json!({"type": "init", "model": "auto"}),
            json!({"type": "message", "role": "assistant", "content": "First I will build."}),
            json!({"type": "tool_use", "tool_name": "run_shell_command", "parameters": run}),
            json!({"type": "message", "role": "assistant", "content": SAID[..5]}),
            json!({"type": "message", "role": "assistant", "content": SAID[5..]}),
            json!({"type": "result", "status": "success", "stats": {"total_tokens": 109, "input_tokens": 100, "cached": 30,
                "output_tokens": 4, "models": {"m1": {"total_tokens": 100}, "router": {"total_tokens": 9}}}}),
        ],
        "cursor" => vec![
            json!({"type": "tool_call", "subtype": "started", "tool_call": {"shellToolCall": {"args": run}}}),
            json!({"type": "assistant", "message": {"content": text}}),
            json!({"type": "result", "is_error": false, "result": format!("Earlier words.{SAID}"),
                "usage": {"inputTokens": 70, "cacheReadTokens": 30, "outputTokens": 9}}),
        ],
        "agy" => vec![
            json!({"event": "step_update", "step_update": {"state": "ACTIVE", "step_type": "tool", "tool_name": "run_command",
                "tool_info": {"parameters": {"CommandLine": "make"}}}}),
            json!({"event": "result", "result": {"status": "SUCCESS", "response": SAID,
                "usage": {"input_tokens": 70, "cache_read_tokens": 30, "output_tokens": 9}}}),
        ],
        other => panic!("write a stream for {other}"),
    }
}

fn with_kimis_record() -> Machine {
    let machine = Machine::new();
    let request = json!({"type": "llm.request", "model": "m1"});
    let usage = json!({"type": "usage.record", "model": "alias", "usage": {"inputOther": 70, "inputCacheRead": 30, "output": 9}});
    let long = "x".repeat(600_000);
    machine.write(
        ".kimi-code/sessions/p/s_1/agents/main/wire.jsonl",
        &format!("{request}\n{long}\n{usage}\n"),
    );
    machine
}

#[test]
fn every_cli_gives_its_activity_its_message_and_tokens_without_the_cached_ones() {
    let machine = with_kimis_record();
    for adapter in BUILT_IN {
        let mut reader = machine.agent(adapter).reader();
        let signals: Vec<_> =
            success(adapter).iter().filter_map(|e| reader.stdout(&e.to_string())).collect();
        let is_make = |signal: &Signal| matches!(signal, Signal::Activity(doing) if doing.ends_with(": make"));
        assert!(signals.iter().any(is_make), "{adapter}: {signals:?}");
        reader.stderr("error: failed to run prompt: provider.rate_limit: 429, says a command");
        let reply = reader.finish(Some(0), &machine.prices());
        let found = (reply.text.as_str(), reply.tokens, reply.worked, reply.fault);
        assert_eq!(found, (SAID, Some(USED), true, None), "{adapter}");
    }
}

#[test]
fn cost_is_the_clis_own_else_tokens_at_the_listed_price_else_unknown() {
    let machine = with_kimis_record();
    let cost = |adapter| machine.read(adapter, &success(adapter), "", Some(0)).cost;
    let money = |amount, currency: &str| Some(Money { amount, currency: currency.to_owned() });
    for adapter in ["claude", "pi", "opencode"] {
        assert_eq!(cost(adapter), money(0.5, "USD"), "{adapter}");
    }
    assert_eq!(cost("reasonix"), money(3.5, "CNY"));
    for adapter in ["kimi", "gemini"] {
        assert_eq!(cost(adapter), money(260.0 / 1e6, "EUR"), "{adapter}");
    }
    for adapter in ["codex", "cursor", "agy"] {
        assert_eq!(cost(adapter), None, "{adapter}");
    }
}

#[test]
fn a_made_up_or_zero_price_is_unknown() {
    let machine = Machine::new();
    let guess = json!({"type": "result", "result": "ok", "total_cost_usd": 0.5,
        "modelUsage": {"odd": {"inputTokens": 5, "costBasis": "unknown"}}});
    assert_eq!(machine.read("claude", &[guess], "", Some(0)).cost, None);
    let free = json!({"type": "step_finish", "part": {"cost": 0, "tokens": {"input": 0}}});
    let said = json!({"type": "text", "part": {"text": "ok"}});
    let reply = machine.read("opencode", &[said, free], "", Some(0));
    assert_eq!((reply.cost, reply.tokens), (None, None));
}

#[test]
fn spend_is_known_in_the_middle_of_a_turn_and_counted_once() {
    let machine = Machine::new();
    let mut reader = machine.agent("claude").reader();
    reader.stdout(&json!({"type": "system", "subtype": "init", "model": "m1"}).to_string());
    for id in ["a", "a", "b"] {
        let message = json!({"id": id, "usage": {"input_tokens": 500_000, "cache_creation_input_tokens": 250_000}});
        reader.stdout(&json!({"type": "assistant", "message": message}).to_string());
    }
    assert_eq!(reader.tokens().unwrap().input, 1_000_000);
    let reply = reader.finish(None, &machine.prices());
    assert_eq!((reply.cost.unwrap().amount, reply.fault), (4.0, None));
}

#[test]
fn codex_has_a_model_and_a_cost_even_when_its_turn_fails() {
    let machine = Machine::new();
    let context = json!({"type": "turn_context", "payload": {"model": "m1"}});
    let count = json!({"type": "event_msg", "payload": {"type": "token_count",
        "info": {"total_token_usage": {"input_tokens": 100, "cached_input_tokens": 30, "output_tokens": 9}}}});
    machine.write(
        ".codex/sessions/2026/01/31/rollout-0-t-1.jsonl",
        &format!("{context}\n{count}\n{{\"half"),
    );
    let events = [
        json!({"type": "thread.started", "thread_id": "t-1"}),
        json!({"type": "turn.failed", "error": {"message": "We’re currently experiencing high demand"}}),
    ];
    let reply = machine.read("codex", &events, "", Some(1));
    assert_eq!((reply.model.as_deref(), reply.tokens), (Some("m1"), Some(USED)));
    assert!(reply.cost.is_some() && matches!(reply.fault, Some(Fault::Network(_))));
}

#[test]
fn a_command_agent_keeps_the_end_of_its_output() {
    let machine = Machine::new();
    let mut reader = machine.agent("command").reader();
    for _ in 0..5_000 {
        reader.stdout(&"é".repeat(500));
    }
    assert_eq!(reader.stdout("\x1b[1m{}"), Some(Signal::Activity("{}".to_owned())));
    let text = reader.finish(Some(0), &machine.prices()).text;
    assert!(text.ends_with("{}\n") && (LONGEST_TEXT - 1..=LONGEST_TEXT).contains(&text.len()));
}

fn replace_a_leaf(value: &mut Value, skip: &mut usize, with: &Value) {
    match value {
        Value::Object(fields) => fields.values_mut().for_each(|v| replace_a_leaf(v, skip, with)),
        Value::Array(items) => items.iter_mut().for_each(|v| replace_a_leaf(v, skip, with)),
        leaf => {
            if *skip == 0 {
                *leaf = with.clone();
            }
            *skip = skip.wrapping_sub(1);
        }
    }
}

#[test]
fn no_damage_to_a_stream_panics_or_reaches_the_terminal() {
    let (machine, odd) = (
        Machine::new(),
        [json!(u64::MAX), json!(-1), json!(null), json!([]), json!("\x1b[2J\n文")],
    );
    let prices = machine.prices();
    let config = Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    let damage = prop::collection::vec((0..6usize, 0..8usize, 0..odd.len(), "\\PC{0,20}"), 0..12);
    proptest!(config, |(adapter in prop::sample::select(&BUILT_IN[..]), damage in damage, exit in prop::option::of(0..3))| {
        let (events, mut reader) = (success(adapter), machine.agent(adapter).reader());
        for (event, mut leaf, with, noise) in damage {
            let mut event = events[event % events.len()].clone();
            replace_a_leaf(&mut event, &mut leaf, &odd[with]);
            for signal in [reader.stdout(&event.to_string()), reader.stdout(&noise), reader.stderr(&noise)] {
                if let Some(Signal::Activity(doing)) = signal {
                    prop_assert!(!doing.contains(char::is_control));
                }
            }
        }
        let reply = reader.finish(exit, &prices);
        prop_assert!(reply.cost.is_none_or(|cost| cost.amount >= 0.0 && cost.amount.is_finite()));
        prop_assert!(reply.fault.is_none_or(|fault| !fault.to_string().contains(char::is_control)));
    });
}
