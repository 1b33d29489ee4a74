//! The closed places that a CLI reads to log in, besides its own folder.

use std::fs;
use std::path::PathBuf;

use super::{Agent, Machine};
use crate::process;

/// A cloud whose own credentials a CLI can use for its model.
struct Cloud {
    /// How a model's name or a provider's says that it is in use, in lower case.
    providers: &'static [&'static str],
    /// How the name of a switch for it ends.
    switches: &'static [&'static str],
    /// As in `policy/closed.yaml`.
    places: &'static [&'static str],
}

const CLOUDS: [Cloud; 3] = [
    Cloud {
        providers: &["amazon-bedrock"],
        switches: &["use_bedrock"],
        places: &[
            ".aws",
            "$AWS_SHARED_CREDENTIALS_FILE",
            "$AWS_CONFIG_FILE",
            "$AWS_WEB_IDENTITY_TOKEN_FILE",
        ],
    },
    Cloud {
        providers: &["google-vertex", "vertex-ai"],
        switches: &["use_vertex", "use_vertexai"],
        places: &["$XDG_CONFIG_HOME/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS"],
    },
    Cloud {
        providers: &["azure-openai"],
        switches: &["use_foundry"],
        places: &[".azure", "$AZURE_CONFIG_DIR"],
    },
];

impl Cloud {
    fn is_chosen_in(&self, settings: &str) -> bool {
        let is_on = |switch: &&str| {
            let mut values = settings.split(switch).skip(1);
            values.any(|rest| {
                let value = rest.trim_start_matches(['"', ':', '=', ' ']);
                value.starts_with('1') || value.starts_with("true")
            })
        };
        self.providers.iter().any(|name| settings.contains(name)) || self.switches.iter().any(is_on)
    }
}

/// The variables that send a CLI to a cloud, by the adapter that obeys each.
const SWITCHES: [(&str, &str); 4] = [
    ("claude", "CLAUDE_CODE_USE_BEDROCK"),
    ("claude", "CLAUDE_CODE_USE_VERTEX"),
    ("claude", "CLAUDE_CODE_USE_FOUNDRY"),
    ("gemini", "GOOGLE_GENAI_USE_VERTEXAI"),
];

/// The files of a state folder in which a CLI's provider is chosen.
const SETTINGS: [&str; 6] = [
    "settings.json",
    "agent/settings.json",
    "config.toml",
    "opencode.json",
    "opencode.jsonc",
    ".env",
];

/// Other CLIs read Claude Code's instructions and skills too.
const SHARED: [&str; 2] = [".claude/CLAUDE.md", ".claude/skills"];

/// These CLIs renew their token every few hours. One that cannot store the new token in macOS's
/// Keychain is left with none that works.
pub(super) fn keychain(adapter: &str, host: &Machine) -> Option<PathBuf> {
    let uses_it =
        ["claude", "codex", "cursor", "gemini", "agy", "copilot", "goose"].contains(&adapter);
    host.in_home("Library/Keychains").filter(|_| uses_it)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Logins {
    pub places: Vec<PathBuf>,
    /// Whether a cloud or a gateway bills its calls, whatever plan the owner has.
    pub is_metered: bool,
}

impl Agent {
    pub(super) fn find_logins(&self, host: &Machine) -> Logins {
        let switches =
            SWITCHES.iter().filter(|(adapter, name)| *adapter == self.cli && host.is_on(name));
        let files = self.state.iter().flat_map(|folder| SETTINGS.map(|name| folder.join(name)));
        let said: Vec<String> = (switches.map(|(_, name)| format!("{name}=1")))
            .chain(self.model.iter().chain(&self.args).cloned())
            .chain(files.flat_map(fs::read_to_string))
            .collect();
        let said = said.join("\n").to_lowercase();
        let clouds = CLOUDS.iter().filter(|cloud| cloud.is_chosen_in(&said));
        let own = (self.cli == "claude").then_some(&".claude.json");
        let clouds: Vec<_> = clouds.collect();
        let places = clouds.iter().flat_map(|cloud| cloud.places).chain(own).chain(&SHARED);
        let has_gateway =
            host.is_on("ANTHROPIC_AUTH_TOKEN") || said.contains("anthropic_auth_token");
        Logins {
            places: places.flat_map(|place| process::locate(place)).collect(),
            is_metered: has_gateway || !clouds.is_empty(),
        }
    }
}
