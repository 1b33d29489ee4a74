//! An adapter for each coding CLI: arguments in; activity, cost and a failure's cause out.
//!
//! No adapter starts a process. [`Agent::launch`] says what to start, and a [`Reader`] is fed what
//! that prints. A CLI that speaks ACP needs only an entry in `policy/acp-agents.yaml`. For any other,
//! write one file like its neighbours and name it in [`ADAPTERS`] and in `config::agents::BUILT_IN`.

pub mod acp;
mod agy;
mod claude;
mod codex;
mod command;
mod cursor;
mod gemini;
mod kimi;
mod opencode;
mod pi;
mod reasonix;

mod adapter;
mod fault;
mod journal;
mod logins;
mod machine;
mod mask;
mod reader;
mod reset;
mod seen;
pub mod steering;
mod vendor;
mod version;

#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::agents::acp::{Preset, presets};
use crate::config::agents::{ACP, Declared, Roster};
use crate::lang::{Message, msg};
use crate::model::Session;
use crate::{process, text};
use adapter::{Adapter, Resumes};
pub use adapter::{LoginState, Probe};
pub use fault::Fault;
pub use machine::Machine;
pub use mask::{Mask, Shell};
pub use reader::{Reader, Reply, Signal};
pub use version::Outdated;

const ADAPTERS: [&Adapter; 11] = [
    &claude::ADAPTER,
    &codex::ADAPTER,
    &kimi::ADAPTER,
    &pi::ADAPTER,
    &reasonix::ADAPTER,
    &opencode::ADAPTER,
    &gemini::ADAPTER,
    &cursor::ADAPTER,
    &agy::ADAPTER,
    &acp::ADAPTER,
    &command::ADAPTER,
];

/// An agent whose program is installed.
#[derive(Clone, Debug)]
pub struct Agent {
    pub name: String,
    pub model: Option<String>,
    adapter: &'static Adapter,
    preset: Option<&'static Preset>,
    /// Which CLI it is. That is its adapter's name, unless it is driven through ACP.
    cli: &'static str,
    program: PathBuf,
    /// The rest of `command:`, which goes before the adapter's arguments.
    leading: Vec<String>,
    args: Vec<String>,
    vendor: Option<String>,
    /// The folders that the CLI writes. The first has its sessions.
    state: Vec<PathBuf>,
    logins: logins::Logins,
    /// On macOS, where it keeps its login.
    keychain: Option<PathBuf>,
    mask: Mask,
    guard: Option<GuardHook>,
    /// The session that its next call goes on in.
    session: Option<Session>,
}

/// How an agent's tool calls are put before Roll's hook.
#[derive(Clone, Debug)]
pub struct GuardHook {
    /// What the hook reads from the environment.
    pub variable: (String, OsString),
    /// For `--settings`.
    pub claude_settings: String,
}

/// One call, as the caller wants it.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub prompt: &'a str,
    /// When `confined` too, the caller must leave `dir` out of what the child may write: some
    /// CLIs' read-only modes are a sandbox, which cannot start inside another.
    pub read_only: bool,
    /// The slot.
    pub dir: &'a Path,
    /// The slot's scratch git directory.
    pub git_dir: &'a Path,
    /// The child's private `TMPDIR`. It must exist, since a prompt may be written there.
    pub tmp: &'a Path,
    /// Whether the child will run under Roll's own confinement.
    pub confined: bool,
    pub budget_usd: Option<f64>,
    /// The most turns, for a CLI that can be told so.
    pub turns: Option<u32>,
}

/// What to start, in the request's `dir`.
#[derive(Clone, Debug, Default)]
pub struct Launch {
    pub argv: Vec<OsString>,
    /// Set on top of the owner's environment.
    pub env: Vec<(String, OsString)>,
    /// To be written and then closed, also when it is empty.
    pub stdin: Vec<u8>,
    /// Folders that it must be able to write. The caller creates them.
    pub state: Vec<PathBuf>,
    /// The folder that it moves to, if it does not work in the slot.
    pub elsewhere: Option<PathBuf>,
    /// Whether it prints as it works, so that a limit on silence is fair.
    pub streams: bool,
}

/// An agent's program is not there.
#[derive(Clone, Debug, PartialEq)]
pub struct Missing {
    pub why: Message,
    pub hint: Message,
}

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.why.fmt(f)
    }
}

/// What goes with a program, whichever adapter drives it.
struct Cli {
    name: &'static str,
    vendor: Option<&'static str>,
    state: Vec<PathBuf>,
}

impl Cli {
    /// An ACP agent with a `command` of its own is recognised by the name of its program.
    fn identify(
        adapter: &'static Adapter,
        preset: Option<&'static Preset>,
        program: &Path,
        host: &Machine,
    ) -> Self {
        let of_adapter = |adapter: &Adapter| Self {
            name: adapter.name,
            vendor: adapter.vendor,
            state: (adapter.state)(host).into_iter().flatten().collect(),
        };
        if adapter.name != ACP {
            return of_adapter(adapter);
        }
        let file_name = program.file_name().unwrap_or_default().to_string_lossy();
        let program = preset.map_or(&*file_name, |preset| &preset.program);
        if let Some(own) = ADAPTERS.into_iter().find(|own| own.program == program) {
            return of_adapter(own);
        }
        let Some(known) = presets().iter().find(|known| known.program == program) else {
            return of_adapter(adapter);
        };
        let locate = |place: &String| process::locate(place).into_iter().next();
        let state = known.state.iter().filter_map(locate).collect();
        Self { name: &known.name, vendor: known.vendor.as_deref(), state }
    }
}

impl Agent {
    /// Looks for `declared`'s program. `model` overrides the agent's own.
    pub fn find(
        roster: &Roster,
        declared: &Declared,
        model: Option<&str>,
        host: &Machine,
    ) -> Result<Self, Missing> {
        let adapter = ADAPTERS.into_iter().find(|adapter| adapter.name == declared.adapter);
        let adapter = adapter.expect("a test keeps the two lists of adapters the same");
        let preset = declared.preset;
        let (wanted, leading, hint) = match declared.command.split_first() {
            Some((program, rest)) => {
                (program.as_str(), rest, msg!("correct its `command` in agents.yaml"))
            }
            None => {
                let program = preset.map_or(adapter.program, |preset| &preset.program);
                let package = preset.and_then(|preset| preset.package.as_ref());
                let by_npm = package.map(|package| msg!("run `npm install -g {package}`"));
                (program, &[][..], by_npm.unwrap_or_else(|| adapter.install.into()))
            }
        };
        let program = host.find_program(wanted, roster.root()).ok_or_else(|| {
            let why = match wanted.contains('/') {
                true => {
                    let path = host.resolve(wanted, roster.root());
                    msg!("{} is not an executable file", path.display())
                }
                false => msg!("`{wanted}` is not on PATH"),
            };
            Missing { why: why.edit(text::one_line), hint }
        })?;
        let model = model.or(declared.models.first().map(String::as_str));
        let cli = Cli::identify(adapter, preset, &program, host);
        let agent = Self {
            name: declared.name.clone(),
            model: model.map(str::to_owned),
            adapter,
            preset,
            cli: cli.name,
            program,
            leading: leading.to_vec(),
            args: declared.args.clone(),
            vendor: vendor::of(roster, declared, model, cli.vendor),
            state: cli.state,
            logins: logins::Logins::default(),
            keychain: logins::keychain(cli.name, host).filter(|_| cfg!(target_os = "macos")),
            mask: Mask::ALL,
            guard: None,
            session: None,
        };
        Ok(Self { logins: agent.find_logins(host), ..agent })
    }

    /// The same agent with only a role's tools, as far as its CLI can be told so.
    pub fn masked(&self, mask: &Mask) -> Self {
        Self { mask: mask.clone(), ..self.clone() }
    }

    pub fn guarded(self, guard: GuardHook) -> Self {
        Self { guard: Some(guard), ..self }
    }

    /// The same agent going on in `session`, if its CLI can do that from where it will start.
    pub fn resuming(self, session: Session, is_in_its_folder: bool) -> Self {
        let can = match self.adapter.resumes {
            Resumes::Never => false,
            Resumes::InItsFolder => is_in_its_folder,
            Resumes::Anywhere => true,
        };
        Self { session: can.then_some(session), ..self }
    }

    pub fn session(&self) -> Option<&Session> {
        self.session.as_ref()
    }

    pub fn adapter(&self) -> &'static str {
        self.adapter.name
    }

    pub fn program(&self) -> &Path {
        &self.program
    }

    /// Its program and the owner's arguments, some of which may name files.
    pub fn words(&self) -> Vec<OsString> {
        self.command().into_iter().chain(self.args.iter().map(OsString::from)).collect()
    }

    pub fn logins(&self) -> &[PathBuf] {
        &self.logins.places
    }

    /// Who makes its model, when that is known.
    pub fn vendor(&self) -> Option<&str> {
        self.vendor.as_deref()
    }

    /// What the owner does about a [`Fault::Login`].
    pub fn login_hint(&self) -> &'static str {
        self.adapter.login
    }

    pub fn launch(&self, request: &Request) -> Result<Launch> {
        let mut launch = Launch {
            argv: self.command(),
            env: vec![("PWD".to_owned(), request.dir.into())],
            stdin: request.prompt.into(),
            state: self.writable(),
            elsewhere: None,
            streams: true,
        };
        launch.env.extend(self.guard.iter().map(|guard| guard.variable.clone()));
        launch.args(self.preset.iter().flat_map(|preset| &preset.args));
        if self.session.is_some() {
            launch.say_where_the_work_is(request);
        }
        (self.adapter.launch)(self, request, &mut launch)?;
        Ok(launch)
    }

    pub fn reader(&self) -> Reader {
        Reader::new(self)
    }

    /// A free way to ask the CLI whether it is logged in, if it has one.
    pub fn probe(&self) -> Option<Probe> {
        let (args, read) = (self.adapter.probe)(self)?;
        let argv = self.command().into_iter().chain(args.into_iter().map(OsString::from));
        Some(Probe { argv: argv.collect(), state: self.writable(), read })
    }

    /// The command that prints its version.
    pub fn version_command(&self) -> Vec<OsString> {
        self.command().into_iter().chain(["--version".into()]).collect()
    }

    /// The folders that it must be able to write.
    pub fn writable(&self) -> Vec<PathBuf> {
        self.state.iter().chain(&self.keychain).cloned().collect()
    }

    fn command(&self) -> Vec<OsString> {
        let leading = self.leading.iter().map(OsString::from);
        [self.program.clone().into()].into_iter().chain(leading).collect()
    }
}
