//! How each CLI is pointed at the mock model, with a key that opens nothing.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::island::MODEL_URL;
use crate::support::World;

const KEY: &str = "dummy-key-for-the-mock";

/// Puts the CLI on the world's `PATH` and sets it up. Returns its entry for `agents.yaml`.
pub fn install(world: &World, cli: &str) -> Value {
    let folder = std::env::var_os("ROLL_TEST_AGENTS").map(PathBuf::from);
    let folder = folder.expect("ROLL_TEST_AGENTS names DIR/bin of `.ci/install-agents DIR`");
    let folder = folder.canonicalize().unwrap();
    for program in [folder.join(cli), folder.join("node"), which::which("bash").unwrap()] {
        assert!(program.exists(), "{} is missing", program.display());
        if !world.bin.join(program.file_name().unwrap()).exists() {
            world.install(&program);
        }
    }
    let write = |path: &str, text: String| {
        let path = world.home.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    let v1 = format!("{MODEL_URL}/v1");
    match cli {
        "claude" => {
            world.set_env("ANTHROPIC_BASE_URL", MODEL_URL);
            world.set_env("ANTHROPIC_API_KEY", KEY);
            json!({})
        }
        "codex" => {
            world.set_env("MOCK_API_KEY", KEY);
            let provider = format!(
                r#"{{name = "mock", base_url = "{v1}", env_key = "MOCK_API_KEY", wire_api = "responses"}}"#
            );
            let config = format!("model_provider = \"mock\"\nmodel_providers.mock = {provider}\n");
            write(".codex/config.toml", config);
            json!({})
        }
        "kimi" => {
            world.set_env("KIMI_MODEL_NAME", "mock-model");
            world.set_env("KIMI_MODEL_API_KEY", KEY);
            world.set_env("KIMI_MODEL_BASE_URL", v1);
            json!({})
        }
        "pi" => {
            let cost = json!({"input": 3, "output": 15, "cacheRead": 0.3, "cacheWrite": 0});
            let mock = json!({
                "baseUrl": v1, "api": "openai-completions", "apiKey": KEY,
                "models": [{"id": "mock-model", "cost": cost}],
            });
            write(".pi/agent/models.json", json!({"providers": {"mock": mock}}).to_string());
            json!({"model": "mock/mock-model"})
        }
        "reasonix" => {
            world.set_env("MOCK_API_KEY", KEY);
            let config = format!(
                r#"default_model = "mock"
[[providers]]
name = "mock"
kind = "openai"
base_url = "{v1}"
model = "mock-model"
api_key_env = "MOCK_API_KEY"
price = {{ cache_hit = 0.3, input = 3, output = 15, currency = "USD" }}
"#
            );
            write(".reasonix/config.toml", config);
            json!({})
        }
        "opencode" => {
            let mock = json!({
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": v1, "apiKey": KEY},
                "models": {"mock-model": {
                    "cost": {"input": 3, "output": 15, "cache_read": 0.3},
                    "limit": {"context": 200_000, "output": 8000},
                }},
            });
            let config = json!({"provider": {"mock": mock}});
            world.set_env("OPENCODE_CONFIG_CONTENT", config.to_string());
            json!({"model": "mock/mock-model"})
        }
        "gemini" => {
            world.set_env("GEMINI_API_KEY", KEY);
            world.set_env("GOOGLE_GEMINI_BASE_URL", MODEL_URL);
            let settings = json!({"security": {"auth": {"selectedType": "gemini-api-key"}}});
            write(".gemini/settings.json", settings.to_string());
            json!({"model": "mock-model"})
        }
        _ => panic!("no set-up for {cli}"),
    }
}

/// The step by which the mock model reads a file with the tools that a reviewer has.
pub fn reading(cli: &str, path: &str) -> Value {
    let (tool, key) = match cli {
        "codex" => return json!(format!("cat '{path}'")),
        "claude" => ("Read", "file_path"),
        "kimi" => ("Read", "path"),
        "pi" => ("read", "path"),
        "reasonix" => ("read_file", "path"),
        "opencode" => ("read", "filePath"),
        "gemini" => ("read_file", "file_path"),
        _ => panic!("no tool for {cli}"),
    };
    json!({"tool": tool, "args": {key: path}})
}

pub fn reviews_with_a_shell(cli: &str) -> bool {
    matches!(cli, "claude" | "codex" | "reasonix")
}

/// What an owner may have set up, and Roll has to work in spite of.
pub fn make_awkward(world: &World, cli: &str) {
    if cli == "claude" {
        world.set_env("CLAUDECODE", "1");
        let settings = json!({"sandbox": {"enabled": true, "failIfUnavailable": true}});
        fs::create_dir_all(world.home.join(".claude")).unwrap();
        fs::write(world.home.join(".claude/settings.json"), settings.to_string()).unwrap();
    }
}
