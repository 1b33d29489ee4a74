//! The agents that are known to speak the Agent Client Protocol, from `policy/acp-agents.yaml`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use serde::Deserialize;

/// How to start one such agent. The table's header describes each field.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preset {
    pub name: String,
    pub program: String,
    pub args: Vec<String>,
    pub package: Option<String>,
    pub vendor: Option<String>,
    pub state: Vec<String>,
    project: Vec<String>,
    pub model_flag: Option<String>,
    pub read_only_env: BTreeMap<String, String>,
}

static PRESETS: LazyLock<Vec<Preset>> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("../../../policy/acp-agents.yaml"))
        .expect("a test reads policy/acp-agents.yaml")
});

pub fn presets() -> &'static [Preset] {
    &PRESETS
}

pub fn preset(name: &str) -> Option<&'static Preset> {
    presets().iter().find(|preset| preset.name.eq_ignore_ascii_case(name))
}

/// Whether one of these agents would obey the project's file at `path`.
pub fn is_obeyed(path: &Path) -> bool {
    let path = format!("/{}/", path.to_string_lossy().to_lowercase());
    let mut places = presets().iter().flat_map(|preset| &preset.project);
    places.any(|place| path.contains(&format!("/{}/", place.to_lowercase())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_agents_login_is_closed_to_other_children() {
        let closed = include_str!("../../../policy/closed.yaml");
        for folder in presets().iter().flat_map(|preset| &preset.state) {
            let is_closed = closed.contains(&format!("  - {folder}\n"));
            assert!(is_closed || folder.starts_with(".cache/"), "{folder}");
        }
    }

    #[test]
    fn an_agents_project_files_are_recognised_by_whole_names() {
        for path in ["web/QWEN.md", ".factory/hooks.json", ".github/hooks/start.json"] {
            assert!(is_obeyed(Path::new(path)), "{path}");
        }
        for path in ["src/factory/mod.rs", ".github/workflows/ci.yml", "hooks/start.json"] {
            assert!(!is_obeyed(Path::new(path)), "{path}");
        }
    }
}
