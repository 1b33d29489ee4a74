//! Stand-ins for `claude` and `codex`: scripted agents that print those CLIs' events.

use std::fs;

use serde_json::{Value, json};

use crate::support::script::Part;
use crate::support::{Step, World, say};

pub const DONE: &str = r#"{"outcome": "done", "summary": "Built", "checks": [{"ac": "AC1", "run": "test -f {card}.txt"}]}"#;
pub const ACCEPT: &str = r#"{"verdict": "accept", "score": 9, "findings": []}"#;
pub const WORK: &str = r#"echo made > "$ROLL_CARD.txt""#;

/// One card, these CLIs on `PATH`, and no `agents.yaml`. Each builds and accepts.
pub fn world_with(clis: &[&str]) -> World {
    let world = World::with_card("US-001");
    fs::remove_file(world.repo.path.join(".roll/agents.yaml")).unwrap();
    for cli in clis {
        let (top, notes) = (world.top.display(), world.notes.display());
        let script = format!(
            "export ROLL_ROLE={cli}.${{ROLL_ROLE:-probe}}\n\
             echo \"$ROLL_ROLE $*\" >> '{notes}/calls'\nexec sh '{top}/agent.sh' '{notes}'"
        );
        world.program(cli, &script);
        let says = if *cli == "claude" { claude } else { codex };
        part(&world, cli, "execute").plays([says(DONE).runs(WORK)]);
        part(&world, cli, "evaluate").plays([says(ACCEPT)]);
    }
    world
}

/// What a CLI does in a role, on any card. When it is asked about its login, the role is `probe`.
pub fn part(world: &World, cli: &str, role: &str) -> Part {
    world.part("any", &format!("{cli}.{role}"))
}

/// Each call so far, as in `claude.execute`.
pub fn calls(world: &World) -> Vec<String> {
    let lines = world.note("calls").unwrap_or_default();
    lines.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

/// What each call that had `flag` was given for it.
pub fn values_of(world: &World, flag: &str) -> Vec<String> {
    let words = world.note("calls").unwrap();
    let words: Vec<_> = words.split_whitespace().collect();
    words.windows(2).filter(|pair| pair[0] == flag).map(|pair| pair[1].to_owned()).collect()
}

pub fn stream(events: impl IntoIterator<Item = Value>) -> Step {
    say(events.into_iter().map(|event| event.to_string()).collect::<Vec<_>>().join("\n"))
}

pub fn claude_init() -> Value {
    json!({"type": "system", "subtype": "init", "model": "claude-opus-5"})
}

/// A message of 1,000 tokens.
pub fn claude_message(block: Value) -> Value {
    let usage = json!({"input_tokens": 900, "output_tokens": 100});
    json!({"type": "assistant", "message": {"content": [block], "usage": usage}})
}

/// A call that costs 50 cents.
pub fn claude_events(text: &str) -> [Value; 3] {
    [
        claude_init(),
        claude_message(json!({"type": "text", "text": text})),
        json!({"type": "result", "subtype": "success", "result": text, "total_cost_usd": 0.5}),
    ]
}

pub fn claude(text: &str) -> Step {
    stream(claude_events(text))
}

pub fn claude_fails(status: u16, said: &str) -> Step {
    let result = json!({
        "type": "result", "subtype": "success", "is_error": true,
        "api_error_status": status, "result": said, "total_cost_usd": 0,
    });
    stream([claude_init(), result]).exits(1)
}

/// Claude at a usage limit that ends `seconds` after the call. The time is noted as `reset`.
pub fn claude_limited(seconds: u32) -> Step {
    claude_fails(429, "You've hit your session limit").runs(&format!(
        r#"reset=$(($(date +%s) + {seconds})); printf $reset > "$NOTES/reset"
echo '{{"type": "rate_limit_event", "rate_limit_info": {{"status": "rejected", "resetsAt": '$reset'}}}}'"#
    ))
}

/// A call that takes a million tokens in. Like the real one, it names no model and no cost.
pub fn codex(text: &str) -> Step {
    stream([
        json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}),
        json!({"type": "turn.completed", "usage": {"input_tokens": 1_000_000, "output_tokens": 0}}),
    ])
}

pub fn codex_fails(said: &str) -> Step {
    stream([json!({"type": "turn.failed", "error": {"message": said}})]).exits(1)
}
