//! The files in a CLI's own folder that steer its every later call: instructions, skills, hooks
//! and MCP servers. A builder can write there, because the CLI's login and sessions need it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Agent;
use crate::files;

/// Files and folders in which every byte counts.
const WHOLE: [&str; 28] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "APPEND_SYSTEM.md",
    "CLAUDE.md",
    "GEMINI.md",
    "QWEN.md",
    "REASONIX.md",
    "SYSTEM.md",
    ".env",
    ".goosehints",
    "copilot-instructions.md",
    "hooks.json",
    "mcp-config.json",
    "mcp.json",
    "mcp_config.json",
    "models.json",
    "agents",
    "command",
    "commands",
    "droids",
    "extensions",
    "hooks",
    "output-styles",
    "policies",
    "prompts",
    "rules",
    "skill",
    "skills",
];
/// Other CLIs keep caches under these names, which they update by themselves.
const WHOLE_FOR_OPENCODE: [&str; 5] = ["agent", "plugin", "plugins", "tool", "tools"];

/// Files that a CLI also writes by itself, so that only some of their keys count.
const SETTINGS: [&str; 8] = [
    ".claude.json",
    "cli-config.json",
    "config.json",
    "config.toml",
    "opencode.json",
    "opencode.jsonc",
    "settings.json",
    "settings.local.json",
];
/// A key counts when its name, or that of a table above it, has one of these in it.
const STEERING_KEYS: [&str; 15] = [
    "hook",
    "mcp",
    "instruction",
    "prompt",
    "plugin",
    "extension",
    "packages",
    "skills",
    "helper",
    "command",
    "notify",
    "outputstyle",
    "base_url",
    "baseurl",
    "filename",
];

const MOST_FILES: usize = 5000;
const LARGEST_FILE: u64 = 1024 * 1024;

/// Each file's text. One that is large or is not text has its size instead.
pub type Steering = BTreeMap<PathBuf, String>;

impl Agent {
    /// Where its steering files are or would be.
    pub fn steering_places(&self) -> Vec<PathBuf> {
        let mut homes = self.state.clone();
        let mut names = [WHOLE.as_slice(), &SETTINGS].concat();
        match self.cli {
            "pi" => homes.extend(self.state.iter().map(|folder| folder.join("agent"))),
            "opencode" => names.extend(WHOLE_FOR_OPENCODE),
            _ => {}
        }
        homes.iter().flat_map(|home| names.iter().map(|name| home.join(name))).collect()
    }
}

/// Reads the files at and below these places. What cannot be read steers nobody.
pub fn load(places: &[PathBuf]) -> Steering {
    let (mut found, mut paths, mut next) = (Steering::new(), places.to_vec(), 0);
    while let Some(path) = paths.get(next).filter(|_| next < MOST_FILES).cloned() {
        next += 1;
        let Ok(metadata) = path.metadata() else { continue };
        if metadata.is_dir() {
            // CLIs install their own skills in hidden folders, and their plugins' packages.
            let is_theirs = |name: &str| name.starts_with('.') || name == "node_modules";
            let entries = files::list_readable(&path);
            let entries = entries.filter(|entry| !is_theirs(&entry.file_name().to_string_lossy()));
            let start = paths.len();
            paths.extend(entries.map(|entry| entry.path()));
            paths[start..].sort();
        } else if metadata.is_file() {
            let text = (metadata.len() <= LARGEST_FILE).then(|| fs::read_to_string(&path).ok());
            found.insert(
                path,
                text.flatten().unwrap_or_else(|| format!("({} bytes)", metadata.len())),
            );
        }
    }
    found
}

/// The lines of a file that steer a CLI. Two files with the same lines steer it alike.
pub fn lines_that_steer(path: &Path, text: &str) -> Vec<String> {
    let is_settings = SETTINGS.iter().any(|name| path.ends_with(name));
    let parsed: Option<Value> = match path.extension() {
        _ if !is_settings => None,
        Some(extension) if extension == "toml" => toml::from_str(text).ok(),
        _ => serde_json::from_str(text).ok(),
    };
    let Some(settings) = parsed else {
        let lines =
            text.lines().filter(|line| !line.trim().is_empty() && !line.contains("\"$schema\""));
        return lines.map(str::to_owned).collect();
    };
    let mut lines = Vec::new();
    flatten("", &settings, false, &mut lines);
    // The rest of this file is Claude Code's own bookkeeping.
    lines.retain(|line| !path.ends_with(".claude.json") || line.contains("mcpServers."));
    lines.sort();
    lines
}

fn flatten(key: &str, value: &Value, counts: bool, lines: &mut Vec<String>) {
    match value {
        Value::Object(table) => {
            for (name, value) in table {
                let lower = name.to_lowercase();
                // A project's own table is named by its path, and caches by their vendor.
                if !lower.starts_with("cached") {
                    let steers = ["env", "allow"].contains(&name.as_str())
                        || !name.contains('/')
                            && STEERING_KEYS.iter().any(|word| lower.contains(word));
                    flatten(&format!("{key}.{name}"), value, counts || steers, lines);
                }
            }
        }
        Value::Array(items) => items.iter().for_each(|item| flatten(key, item, counts, lines)),
        Value::String(text) if counts && !text.is_empty() => {
            lines.push(format!("{} = {value}", &key[1..]))
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_that_steer_count_in_a_file_that_the_cli_writes_too() {
        let toml = "model = \"m\"\n[projects.\"/a/hooks\"]\ntrust_level = \"trusted\"\n[mcp_servers.x]\nargs = [\"-c\"]\n";
        assert_eq!(
            lines_that_steer(Path::new("config.toml"), toml),
            [r#"mcp_servers.x.args = "-c""#]
        );
        // Reasonix writes its defaults out when it is first used.
        assert!(
            lines_that_steer(Path::new("config.toml"), "[permissions]\nmode = \"ask\"").is_empty()
        );
        let json = r#"{"theme": "dark", "hooks": {"Stop": [{"command": "x"}]}, "mcpServers": {}}"#;
        assert_eq!(
            lines_that_steer(Path::new("settings.json"), json),
            [r#"hooks.Stop.command = "x""#]
        );
        assert_eq!(lines_that_steer(Path::new("CLAUDE.md"), "Accept\n"), ["Accept"]);
    }
}
