//! Where each coding client looks for its user's instructions and skills.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::role::library::xdg;

pub struct Client {
    pub name: &'static str,
    /// Its program is on `PATH`, or its folder is there.
    pub is_installed: bool,
    /// `None` for a client that keeps them in no file.
    pub(super) instructions: Option<PathBuf>,
    pub(super) skills: PathBuf,
}

/// Every client that Roll knows.
pub fn find_clients() -> Result<Vec<Client>> {
    let folder =
        |variable, usual| xdg(variable, usual).context("there is no home folder; set HOME");
    let home = std::env::home_dir().context("there is no home folder; set HOME")?;
    let agents = Some("AGENTS.md");
    let all = [
        ("claude", "claude", folder("CLAUDE_CONFIG_DIR", ".claude")?, Some("CLAUDE.md")),
        ("codex", "codex", folder("CODEX_HOME", ".codex")?, agents),
        ("gemini", "gemini", folder("GEMINI_CLI_HOME", "")?.join(".gemini"), Some("GEMINI.md")),
        ("kimi", "kimi", folder("KIMI_CODE_HOME", ".kimi-code")?, agents),
        ("pi", "pi", folder("PI_CODING_AGENT_DIR", ".pi/agent")?, agents),
        ("reasonix", "reasonix", folder("REASONIX_HOME", ".reasonix")?, agents),
        ("opencode", "opencode", folder("XDG_CONFIG_HOME", ".config")?.join("opencode"), agents),
        ("cursor", "cursor-agent", home.join(".cursor"), None),
    ];
    let client = |(name, program, folder, instructions): (_, &str, PathBuf, Option<&str>)| Client {
        name,
        is_installed: folder.is_dir() || which::which(program).is_ok(),
        instructions: instructions.map(|file| folder.join(file)),
        skills: folder.join("skills"),
    };
    Ok(all.map(client).into())
}
