//! The closed places that a CLI reads to log in, besides its own folder.

use std::fs;
use std::path::PathBuf;

use super::{Agent, Host};
use crate::process;

/// A cloud whose own credentials a CLI can use for its model.
struct Cloud {
    /// How a model's name, a provider's or a switch says that it is in use, in lower case.
    signs: &'static [&'static str],
    /// As in `policy/closed.yaml`.
    places: &'static [&'static str],
}

const CLOUDS: [Cloud; 3] = [
    Cloud {
        signs: &["bedrock"],
        places: &[
            ".aws",
            "$AWS_SHARED_CREDENTIALS_FILE",
            "$AWS_CONFIG_FILE",
            "$AWS_WEB_IDENTITY_TOKEN_FILE",
        ],
    },
    Cloud {
        signs: &["vertex"],
        places: &["$XDG_CONFIG_HOME/gcloud", "$CLOUDSDK_CONFIG", "$GOOGLE_APPLICATION_CREDENTIALS"],
    },
    Cloud { signs: &["use_foundry", "azure-"], places: &[".azure", "$AZURE_CONFIG_DIR"] },
];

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
pub(super) fn keychain(adapter: &str, host: &Host) -> Option<PathBuf> {
    let uses_it = ["claude", "codex", "cursor", "gemini", "agy"].contains(&adapter);
    host.in_home("Library/Keychains").filter(|_| uses_it)
}

#[derive(Clone, Debug, Default)]
pub(super) struct Logins {
    pub places: Vec<PathBuf>,
    /// Whether a cloud or a gateway bills its calls, whatever plan the owner has.
    pub is_metered: bool,
}

impl Agent {
    pub(super) fn find_logins(&self, host: &Host) -> Logins {
        let switches = SWITCHES
            .iter()
            .filter(|(adapter, name)| *adapter == self.adapter.name && host.is_on(name));
        let files = self.state.iter().flat_map(|folder| SETTINGS.map(|name| folder.join(name)));
        let said: Vec<String> = (switches.map(|(_, name)| (*name).to_owned()))
            .chain(self.model.iter().chain(&self.args).cloned())
            .chain(files.flat_map(fs::read_to_string))
            .collect();
        let said = said.join("\n").to_lowercase();
        let clouds =
            CLOUDS.iter().filter(|cloud| cloud.signs.iter().any(|sign| said.contains(sign)));
        let own = (self.adapter.name == "claude").then_some(&".claude.json");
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
