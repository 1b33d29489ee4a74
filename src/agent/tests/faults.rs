use jiff::Timestamp;
use serde_json::{Value, json};

use super::Machine;
use crate::agent::{Fault, Signal, reset};
use crate::config::agents::BUILT_IN;

fn kind(fault: Option<Fault>) -> &'static str {
    match fault {
        None => "none",
        Some(Fault::Login(_)) => "login",
        Some(Fault::UsageLimit { .. }) => "limit",
        Some(Fault::Network(_)) => "network",
        Some(Fault::Setup(_)) => "setup",
        Some(Fault::Budget(_)) => "budget",
        Some(Fault::Other(_)) => "other",
    }
}

/// The events, standard error and exit status with which each CLI reports an HTTP error.
fn failure(adapter: &str, status: u16) -> (Vec<Value>, String, i32) {
    let event = match adapter {
        "claude" => {
            let echo = json!({"type": "assistant", "message": {"model": "<synthetic>", "content": [{"type": "text", "text": "no"}]}});
            let result = json!({"type": "result", "subtype": "success", "is_error": true, "api_error_status": status, "result": "no"});
            return (vec![echo, result], String::new(), 1);
        }
        "kimi" => {
            return (
                vec![],
                format!("error: failed to run prompt: provider.api_error: {status} no"),
                1,
            );
        }
        "cursor" => return (vec![], format!("Error: HTTP {status}"), 1),
        "codex" => {
            json!({"type": "turn.failed", "error": {"message": format!("unexpected status {status} no")}})
        }
        "pi" => {
            json!({"type": "message_end", "message": {"role": "assistant", "stopReason": "error", "errorMessage": format!("{status}: no")}})
        }
        "reasonix" => {
            json!({"type": "result", "is_error": true, "result": format!("no (HTTP {status})")})
        }
        "opencode" => {
            json!({"type": "error", "error": {"data": {"message": "no", "statusCode": status}}})
        }
        "gemini" => {
            json!({"type": "result", "status": "error", "error": {"message": format!("[API Error: {{\"code\": {status}}}]")}})
        }
        "agy" => {
            json!({"event": "result", "result": {"status": "ERROR", "error": format!("no (code {status})")}})
        }
        other => panic!("write a stream for {other}"),
    };
    (vec![event], String::new(), if adapter == "pi" { 0 } else { 1 })
}

#[test]
fn every_cli_gives_the_same_cause_for_the_same_failure() {
    let machine = Machine::new();
    for adapter in BUILT_IN {
        for (status, wanted) in [(401, "login"), (429, "limit"), (404, "setup"), (503, "network")] {
            let (events, stderr, exit) = failure(adapter, status);
            let reply = machine.read(adapter, &events, &stderr, Some(exit));
            assert_eq!(
                (kind(reply.fault), reply.worked, reply.text.as_str()),
                (wanted, false, ""),
                "{adapter} {status}"
            );
        }
    }
}

#[test]
fn an_error_with_no_status_is_sorted_by_its_words() {
    for (said, wanted) in [
        ("Not logged in · Please run /login", "login"),
        ("Missing environment variable: `ACME_API_KEY`.", "login"),
        ("provider acme has no credential configured", "login"),
        ("You’ve hit your usage limit.", "limit"),
        ("You've hit your limit · resets 2pm (UTC)", "limit"),
        ("Credit balance is too low", "setup"),
        ("429: {\"code\":\"insufficient_quota\"}", "setup"),
        ("The requested model does not exist", "setup"),
        ("error: unknown option '--verbose'", "setup"),
        ("Connection error.: 127.0.0.1:429", "network"),
        ("the prompt has 401 tokens too many", "other"),
        ("status 400: cannot connect these messages", "other"),
    ] {
        assert_eq!(kind(Some(Fault::classify(None, said))), wanted, "{said}");
    }
}

#[test]
fn a_cli_that_retries_a_refused_login_is_given_up_on() {
    let machine = Machine::new();
    let retry = |status| {
        json!({"type": "system", "subtype": "api_retry", "error_status": status}).to_string()
    };
    let mut reader = machine.agent("claude").reader();
    assert_ne!(reader.stdout(&retry(401)), Some(Signal::GiveUp));
    reader.stdout(&json!({"type": "assistant", "message": {}}).to_string());
    assert_ne!(
        reader.stdout(&retry(401)),
        Some(Signal::GiveUp),
        "the token was renewed in between"
    );
    assert_eq!(reader.stdout(&retry(401)), Some(Signal::GiveUp));
    assert_eq!(kind(reader.finish(None, &machine.prices()).fault), "login");
}

#[test]
fn a_cli_that_waits_for_the_network_for_ever_is_given_up_on() {
    let machine = Machine::new();
    let waiting =
        json!({"type": "error", "message": "Reconnecting... waiting for network"}).to_string();
    let mut reader = machine.agent("codex").reader();
    assert_eq!((1..100).find(|_| reader.stdout(&waiting) == Some(Signal::GiveUp)), Some(15));
    assert_eq!(kind(reader.finish(None, &machine.prices()).fault), "network");
}

#[test]
fn a_limit_has_the_reset_time_of_its_event_and_a_warning_is_no_limit() {
    let machine = Machine::new();
    let limit = |status| json!({"type": "rate_limit_event", "rate_limit_info": {"status": status, "resetsAt": 1_900_000_000}});
    let end = |is_error| json!({"type": "result", "is_error": is_error, "result": "You've hit your limit"});
    let fault = machine.read("claude", &[limit("rejected"), end(true)], "", Some(1)).fault;
    let resets = Some(Timestamp::from_second(1_900_000_000).unwrap());
    assert_eq!(
        fault,
        Some(Fault::UsageLimit { message: "You've hit your limit".to_owned(), resets })
    );
    assert_eq!(
        machine.read("claude", &[limit("allowed_warning"), end(false)], "", Some(0)).fault,
        None
    );
}

#[test]
fn a_reset_time_is_read_from_the_errors_words() {
    let now: Timestamp = "2026-12-31T15:00:00Z".parse().unwrap();
    let now = now.to_zoned_datetime(jiff::tz::TimeZone::fixed(jiff::tz::offset(1)));
    for (said, wanted) in [
        ("Try again at 5:30 PM.", Some("2026-12-31T16:30:00Z")),
        ("try again at 12:05 AM", Some("2026-12-31T23:05:00Z")),
        ("try again at 3:58 PM", Some("2026-12-31T14:58:00Z")),
        ("try again at Jan 2nd, 2027 9:00 AM.", Some("2027-01-02T08:00:00Z")),
        ("limit · resets 2pm (UTC)", Some("2027-01-01T14:00:00Z")),
        ("resets Jan 3, 10am (UTC)", Some("2027-01-03T10:00:00Z")),
        ("try again in 1 day 2 hours 3 minutes.", Some("2027-01-01T17:03:00Z")),
        ("quota will reset after 1h2m3s.", Some("2026-12-31T16:02:03Z")),
        ("Please retry in 1.2s", Some("2026-12-31T15:00:02Z")),
        ("resets at 2027-01-01T00:00:00Z", Some("2027-01-01T00:00:00Z")),
        ("usage limit reached|1798761600", Some("2027-01-01T00:00:00Z")),
        ("try again later", None),
        ("retry 3 of 5", None),
        ("retry after 3 attempts", None),
        ("resets 2pm (Nowhere/Land)", None),
        ("try again in 99999999999999999999 days", None),
    ] {
        assert_eq!(reset::find(said, &now).map(|at| at.to_string()).as_deref(), wanted, "{said}");
    }
}

#[test]
fn claude_at_its_cap_is_a_spent_budget_with_its_cost() {
    let end = json!({"type": "result", "subtype": "error_max_budget_usd", "is_error": true, "errors": ["Reached $1"], "total_cost_usd": 1.5});
    let reply = Machine::new().read("claude", &[end], "", Some(1));
    assert_eq!(
        (reply.fault, reply.cost.unwrap().amount),
        (Some(Fault::Budget("Reached $1".into())), 1.5)
    );
}

#[test]
fn a_stub_that_exits_0_is_a_broken_set_up() {
    let machine = Machine::new();
    let mut reader = machine.agent("kimi").reader();
    reader.stdout("this package is no longer maintained");
    let fault = reader.finish(Some(0), &machine.prices()).fault.unwrap();
    assert!(
        matches!(&fault, Fault::Setup(said) if said.contains("no longer maintained")),
        "{fault}"
    );
}

#[test]
fn a_success_in_which_every_command_was_refused_is_a_broken_set_up() {
    let machine = Machine::new();
    let call = |tool| json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "name": tool}]}});
    let end =
        json!({"type": "result", "result": "Done", "permission_denials": [{"tool_name": "Bash"}]});
    for (mode, other, wanted) in [
        ("acceptEdits", "Read", "setup"),
        ("acceptEdits", "Edit", "none"),
        ("dontAsk", "Read", "none"),
    ] {
        let start = json!({"type": "system", "subtype": "init", "permissionMode": mode});
        let events = [start, call("Bash"), call(other), end.clone()];
        assert_eq!(
            kind(machine.read("claude", &events, "", Some(0)).fault),
            wanted,
            "{mode} {other}"
        );
    }

    let output =
        json!({"payload": {"type": "function_call_output", "output": "bwrap: no uid map\nmore"}});
    machine.write(".codex/sessions/2026/01/31/rollout-t.jsonl", &format!("{output}\n"));
    let mut events = vec![
        json!({"type": "thread.started", "thread_id": "t"}),
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": "Done"}}),
    ];
    let refused = Fault::Setup("codex refused every command: bwrap: no uid map".into());
    assert_eq!(machine.read("codex", &events, "", Some(0)).fault, Some(refused));
    events.insert(1, json!({"type": "item.started", "item": {"type": "command_execution"}}));
    assert_eq!(machine.read("codex", &events, "", Some(0)).fault, None);
}

#[test]
fn a_tools_output_on_stderr_classifies_nothing() {
    let said = json!({"role": "assistant", "content": "testing"});
    let reply = Machine::new().read("kimi", &[said], "HTTP 429 rate limit", Some(1));
    assert_eq!(kind(reply.fault), "other");
}

#[test]
fn a_command_agent_is_judged_by_its_exit_status_alone() {
    let machine = Machine::new();
    for (exit, wanted) in [
        (Some(0), "none"),
        (None, "none"),
        (Some(1), "other"),
        (Some(126), "setup"),
        (Some(127), "setup"),
    ] {
        let reply = machine.read("command", &[], "HTTP 401 Unauthorized", exit);
        assert_eq!((kind(reply.fault), reply.worked, reply.cost), (wanted, true, None), "{exit:?}");
    }
}

#[test]
fn a_command_that_codex_never_started_is_refused_and_one_that_failed_is_not() {
    let machine = Machine::new();
    let run = |endings: &[Value]| {
        let events = endings.iter().flat_map(|exit| {
            let item = json!({"type": "command_execution", "status": "failed", "exit_code": exit});
            ["item.started", "item.completed"].map(|kind| json!({"type": kind, "item": item}))
        });
        machine.read("codex", &events.collect::<Vec<_>>(), "", Some(0)).fault
    };
    assert_eq!(kind(run(&[Value::Null, Value::Null])), "setup");
    assert_eq!(kind(run(&[Value::Null, json!(1)])), "none");
}

#[test]
fn a_model_is_blind_when_every_tool_that_it_called_was_refused() {
    let machine = Machine::new();
    let claude = |said: &str| {
        let (call, end) = (json!({"type": "tool_use"}), json!({"is_error": true, "content": said}));
        [("assistant", call), ("user", end)]
            .map(|(kind, block)| json!({"type": kind, "message": {"content": [block]}}))
            .to_vec()
    };
    let gemini = |status| {
        let end = json!({"type": "tool_result", "status": status, "error": {"message": "No"}});
        vec![json!({"type": "tool_use"}), end]
    };
    let opencode = |status| {
        vec![json!({"type": "tool_use", "part": {"state": {"status": status, "error": "No"}}})]
    };
    for (adapter, refused, carried_out) in [
        ("claude", claude("No. Try another way."), claude("Exit code 1")),
        ("gemini", gemini("error"), gemini("success")),
        ("opencode", opencode("error"), opencode("completed")),
    ] {
        let blind = |events: &[Value]| machine.read(adapter, events, "", Some(0)).blind;
        assert_eq!(blind(&refused).as_deref(), Some("No"), "{adapter}");
        assert_eq!(blind(&[refused, carried_out].concat()), None, "{adapter}");
        assert_eq!(blind(&[]), None, "{adapter}");
    }
}
