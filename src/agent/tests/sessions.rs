//! Resumed sessions, and what CLIs say of their plans.

use std::path::Path;

use serde_json::{Value, json};

use super::Machine;
use crate::agent::{Reply, Request};
use crate::model::{Money, Session, Tokens};

fn earlier() -> Session {
    let tokens = Tokens { input: 100, output: 10, ..Tokens::default() };
    Session { id: "s-1".to_owned(), tokens: Some(tokens), cost: Some(Money::usd(0.5)) }
}

fn resumed(adapter: &'static str, events: &[Value]) -> Reply {
    let machine = Machine::new();
    let mut reader = machine.agent(adapter).reader().after(Some(&earlier()));
    for event in events {
        reader.stdout(&event.to_string());
    }
    reader.finish(Some(0), &machine.prices())
}

#[test]
fn a_session_is_resumed_elsewhere_only_by_a_cli_that_moves_with_it() {
    let machine = Machine::new();
    let dir = Path::new("/slot");
    let request = Request {
        prompt: "Revise",
        read_only: false,
        dir,
        git_dir: dir,
        tmp: machine.path(),
        confined: true,
        budget_usd: None,
        turns: None,
    };
    let line = |adapter, is_in_its_folder| {
        let agent = machine.agent(adapter).resuming(earlier(), is_in_its_folder);
        agent.launch(&request).unwrap().argv.join(" ".as_ref()).into_string().unwrap()
    };
    assert!(line("claude", false).contains("--resume s-1"));
    assert!(line("codex", false).ends_with("-s danger-full-access -C /slot resume s-1 -"));
    assert!(line("pi", true).contains("--session s-1"));
    assert!(!line("pi", false).contains("s-1") && !line("kimi", true).contains("s-1"));
}

#[test]
fn a_resumed_claude_is_charged_for_its_own_call_however_it_counts() {
    let charged = |total: [u64; 2], cost: f64| {
        let result = json!({
            "type": "result", "session_id": "s-1", "total_cost_usd": cost,
            "usage": {"input_tokens": 200, "output_tokens": 20},
            "modelUsage": {"m": {"inputTokens": total[0], "outputTokens": total[1]}},
        });
        let reply = resumed("claude", &[result]);
        assert_eq!(reply.session.unwrap().cost, Some(Money::usd(cost)));
        (reply.tokens.unwrap().input, reply.cost.unwrap().amount)
    };
    assert_eq!(charged([300, 30], 1.5), (200, 1.0));
    assert_eq!(charged([200, 20], 1.0), (200, 1.0));
}

#[test]
fn a_codex_that_opened_another_thread_is_charged_for_all_of_it() {
    let input = |thread| {
        let usage = json!({"input_tokens": 300, "output_tokens": 30});
        let start = json!({"type": "thread.started", "thread_id": thread});
        resumed("codex", &[start, json!({"type": "turn.completed", "usage": usage})]).tokens
    };
    assert_eq!(["s-1", "s-2"].map(|thread| input(thread).unwrap().input), [200, 300]);
}

#[test]
fn a_session_whose_id_could_be_a_flag_is_not_kept() {
    let start = json!({"type": "system", "subtype": "init", "session_id": "--help"});
    assert_eq!(resumed("claude", &[start]).session, None);
}

#[test]
fn each_window_of_a_plan_is_read() {
    let machine = Machine::new();
    let used = |adapter, event: Value| -> Vec<_> {
        let plan = machine.read(adapter, &[event], "", None).plan;
        plan.iter().map(|window| (window.used, window.resets.map(|at| at.as_second()))).collect()
    };
    let both = [(Some(0.25), Some(10)), (Some(0.5), Some(20))];

    let windows = json!({
        "five_hour": {"utilization": 0.25, "resetsAt": 10},
        "seven_day": {"utilization": 0.5, "resetsAt": 20},
    });
    let info =
        json!({"status": "allowed", "rateLimitType": "five_hour", "unifiedWindows": windows});
    assert_eq!(used("claude", json!({"type": "rate_limit_event", "rate_limit_info": info})), both);

    let limits = json!({
        "primary": {"used_percent": 25, "resets_at": 10},
        "secondary": {"used_percent": 50, "resets_at": 20},
    });
    let entry = json!({"payload": {"type": "token_count", "rate_limits": limits}});
    machine.write(".codex/sessions/2026/01/01/rollout-s-1.jsonl", &format!("{entry}\n"));
    assert_eq!(used("codex", json!({"type": "thread.started", "thread_id": "s-1"})), both);
}
