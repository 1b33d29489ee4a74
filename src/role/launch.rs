//! The command that starts a coding CLI in a role, and the settings which that CLI cannot honour.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::build::RoleBundle;
use super::contract::ShellUse;
use super::library::Definition;
use crate::agent::{Mask, Shell};
use crate::lang::{Message, msg};
use crate::process::Tool;

#[derive(Default)]
pub struct LaunchOptions<'a> {
    /// Wins over `$ROLE_TOOL` and the brain's `tool`.
    pub tool: Option<&'a str>,
    pub remote_control: bool,
    /// The project's test command.
    pub test: Option<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Cli {
    /// Or any program that takes its flags, such as a wrapper.
    Claude,
    Codex,
    Gemini,
}

#[derive(Clone)]
pub struct RoleSession {
    pub argv: Vec<OsString>,
    pub env: Vec<(&'static str, OsString)>,
    /// What is not in force, and why.
    pub gaps: Vec<Message>,
    cli: Cli,
}

impl RoleSession {
    pub fn new(role: &Definition, build: &RoleBundle, options: &LaunchOptions) -> Result<Self> {
        let named = std::env::var_os("ROLE_TOOL").filter(|tool| !tool.is_empty());
        let tool = options.tool.map(OsString::from).or(named);
        let tool = tool.unwrap_or_else(|| role.tool.as_deref().unwrap_or("claude").into());
        let cli = match Path::new(&tool).file_stem().and_then(OsStr::to_str) {
            Some("codex") => Cli::Codex,
            Some("gemini") => Cli::Gemini,
            _ => Cli::Claude,
        };
        let mut session = Self { argv: vec![tool], env: Vec::new(), gaps: Vec::new(), cli };
        let mask = role.contract.mask(options.test);
        match cli {
            Cli::Claude => session.claude(role, build, &mask, options),
            Cli::Codex => session.codex(role, build, &mask),
            Cli::Gemini => session.gemini(role, build, &mask)?,
        }
        if cli != Cli::Claude {
            session.lacks(true, "dropping user-level settings: yours still apply");
            session.lacks(build.settings.is_some(), "settings.json");
            session.lacks(build.mcp.is_some(), "mcp.json");
            session.lacks(options.remote_control, "--rc");
            session.lacks(!build.skills.is_empty(), "skills as such: the prompt names their files");
        }
        if role.contract.shell() == ShellUse::Test && options.test.is_none() {
            session.gaps.push(msg!("there is no `test` command here, so the role has no shell"));
        }
        if role.contract.write_scope.is_some() {
            let gap = "`write_scope` is only an instruction in a session; the loop checks it";
            session.gaps.push(gap.into());
        }
        Ok(session)
    }

    /// The same session, answering one question and ending.
    pub fn asking(&self, question: &str) -> Tool {
        let mut session = self.clone();
        // A leading hyphen would make it a flag.
        let question = format!("{}{question}", if question.starts_with('-') { " " } else { "" });
        match self.cli {
            Cli::Codex => {
                session.argv.insert(1, "exec".into());
                session.option("--skip-git-repo-check", question);
            }
            Cli::Claude | Cli::Gemini => session.option("-p", question),
        }
        session.tool()
    }

    pub fn tool(&self) -> Tool {
        let tool = Tool::new(&self.argv[0]).args(&self.argv[1..]);
        self.env.iter().fold(tool, |tool, (name, value)| tool.env(name, value))
    }

    fn option(&mut self, flag: &str, value: impl AsRef<OsStr>) {
        self.argv.extend([flag.into(), value.as_ref().to_owned()]);
    }

    fn optional(&mut self, flag: &str, value: Option<impl AsRef<OsStr>>) {
        value.into_iter().for_each(|value| self.option(flag, value));
    }

    fn lacks(&mut self, is_asked: bool, setting: &str) {
        let gap = || msg!("{} cannot honour {setting}", self.argv[0].display());
        self.gaps.extend(is_asked.then(gap));
    }

    fn claude(
        &mut self,
        role: &Definition,
        build: &RoleBundle,
        mask: &Mask,
        options: &LaunchOptions,
    ) {
        let settings = &role.settings;
        self.option("--setting-sources", "project,local");
        self.optional("--settings", build.settings.as_ref());
        let mut mode = given(&settings.permission_mode);
        // These two take any number of values, so a flag has to follow them.
        if *mask != Mask::ALL {
            self.option("--tools", mask.claude_tools());
        }
        if let Shell::Only(_) = mask.shell {
            self.argv.push("--allowedTools".into());
            self.argv.extend(mask.claude_rules().into_iter().map(OsString::from));
            self.lacks(
                mode.is_some_and(|mode| mode != "dontAsk"),
                "`shell: test` in this `permission_mode`",
            );
            mode = mode.or(Some("dontAsk"));
        }
        self.option("--plugin-dir", build.folder.join("plugin"));
        self.option("--append-system-prompt-file", build.folder.join("system.md"));
        if settings.connectors != Some(true) {
            self.argv.push("--strict-mcp-config".into());
            self.optional("--mcp-config", build.mcp.as_ref());
        }
        self.optional("--model", given(&settings.model));
        self.optional("--permission-mode", mode);
        if options.remote_control {
            let usual = format!("role-{}", role.name);
            self.option("--remote-control", given(&settings.remote_control_name).unwrap_or(&usual));
        }
    }

    fn codex(&mut self, role: &Definition, build: &RoleBundle, mask: &Mask) {
        // A JSON string is a TOML string.
        self.option("-c", format!("developer_instructions={}", json!(with_skills(build))));
        self.optional("-m", given(&role.settings.model));
        let mode = given(&role.settings.permission_mode);
        let sandbox = match mode {
            _ if !mask.create && !mask.edit => Some("read-only"),
            Some("plan") => Some("read-only"),
            Some("acceptEdits") => Some("workspace-write"),
            _ => None,
        };
        self.optional("-s", sandbox);
        self.lacks(mode.is_some() && sandbox.is_none(), "this `permission_mode`");
        self.lacks(mask.create != mask.edit, "`tools`: to it, creating and editing are one");
        self.lacks(mask.shell != Shell::Any, "a limit on the shell, through which it reads files");
        self.lacks(role.settings.connectors != Some(true), "`connectors: false`");
    }

    fn gemini(&mut self, role: &Definition, build: &RoleBundle, mask: &Mask) -> Result<()> {
        self.env.push(("GEMINI_SYSTEM_MD", build.keep("system.md", &with_skills(build))?.into()));
        self.lacks(true, "adding to its system prompt: the role's takes its place");
        // Its list flags take any number of values, unless they are written with `=`.
        let mut list = |flag: &str, value: &OsStr| {
            self.argv.push([OsStr::new(flag), value].join(OsStr::new("=")));
        };
        if *mask != Mask::ALL {
            list("--policy", build.keep("tools.toml", &mask.gemini_policy())?.as_os_str());
        }
        build.skills.values().for_each(|skill| list("--include-directories", skill.as_os_str()));
        if role.settings.connectors != Some(true) {
            list("--allowed-mcp-server-names", OsStr::new("roll-none"));
        }
        self.optional("-m", given(&role.settings.model));
        match given(&role.settings.permission_mode) {
            Some(mode @ ("plan" | "default")) => self.option("--approval-mode", mode),
            Some("acceptEdits") => self.option("--approval-mode", "auto_edit"),
            other => self.lacks(other.is_some(), "this `permission_mode`"),
        }
        Ok(())
    }
}

fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().map(str::trim).filter(|value| !value.is_empty())
}

/// For a CLI that cannot be handed a folder of skills.
fn with_skills(build: &RoleBundle) -> String {
    let line = |(name, folder): (&String, &std::path::PathBuf)| {
        format!("When the skill `{name}` fits the task, read {}/SKILL.md.\n", folder.display())
    };
    build.prompt.clone() + &build.skills.iter().map(line).collect::<String>()
}
