//! The guards: whether a tool call may go ahead, and the name of the rule that it breaks.
//!
//! They see only the calls that a CLI shows to its hooks. What a shell command writes is found
//! afterwards, in the diff.

use std::fmt;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::files::resolve;
use crate::role::contract::ShellUse;
use crate::role::envelope::Envelope;
use crate::text;

/// What a tool call would do.
#[derive(Debug, PartialEq)]
pub enum ToolCall {
    Write(PathBuf),
    Shell(String),
    /// Start another agent, or message one.
    Dispatch,
    Other,
    Unreadable,
}

#[derive(Debug, PartialEq)]
pub enum Actor {
    Role,
    /// The owner's own session, which steps the run and may play its roles or hand them out.
    Coordinator,
    /// An agent that was started as this other role.
    Stranger(String),
}

/// What is in force during a run.
pub struct Guard {
    /// `None` between steps, and when the envelope cannot be read.
    pub envelope: Option<Envelope>,
    pub root: PathBuf,
    /// Folders that may always be written: the run's own, or a private `TMPDIR`.
    pub open: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Write,
    Nesting,
    NoShell,
    Chaining,
    NoTestCommand,
    OtherCommand,
}

#[derive(Debug, PartialEq)]
pub struct Denial {
    pub reason: Reason,
    why: String,
}

impl fmt::Display for Denial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.reason {
            Reason::Write => "ORCH_WRITE_DENIED",
            Reason::Nesting => "ORCH_NESTED_DISPATCH",
            Reason::NoShell => "ROLE_SHELL_DENIED",
            Reason::Chaining => "ROLE_SHELL_CHAINING",
            Reason::NoTestCommand => "ROLE_SHELL_UNRESOLVED",
            Reason::OtherCommand => "ROLE_SHELL_NOT_ALLOWED",
        };
        write!(f, "{name}: {}", text::one_line(&self.why))
    }
}

impl ToolCall {
    /// Reads a call of one of Claude Code's tools. A relative path starts from `folder`.
    pub fn read(tool: Option<&str>, input: &Value, folder: &Path) -> Self {
        let field =
            |key: &str| input[key].as_str().filter(|it| !it.is_empty() && !it.contains('\0'));
        let write = |key| match field(key) {
            // The CLI would take it for the home folder.
            Some(path) if path.starts_with("~/") => Self::Write(Path::new("/").join(path)),
            Some(path) => Self::Write(folder.join(path)),
            None => Self::Unreadable,
        };
        let shell = || field("command").map(|command| Self::Shell(command.to_owned()));
        match tool {
            Some("Write" | "Edit" | "MultiEdit") => write("file_path"),
            Some("NotebookEdit") => write("notebook_path"),
            Some("Bash" | "PowerShell") => shell().unwrap_or(Self::Unreadable),
            Some("Monitor") => shell().unwrap_or(Self::Other),
            Some("Agent" | "Task" | "SendMessage" | "Workflow" | "RemoteTrigger") => Self::Dispatch,
            Some("") | None => Self::Unreadable,
            Some(_) => Self::Other,
        }
    }
}

impl Guard {
    pub fn judge(&self, actor: &Actor, act: &ToolCall) -> Result<(), Denial> {
        let envelope = match (actor, &self.envelope) {
            (_, None) => Err("no step's envelope is in force".to_owned()),
            (Actor::Stranger(other), Some(Envelope { role, .. })) => {
                Err(format!("the envelope in force is that of `{role}`, not of `{other}`"))
            }
            (Actor::Role | Actor::Coordinator, Some(envelope)) => Ok(envelope),
        };
        let coordinates = *actor == Actor::Coordinator;
        match act {
            ToolCall::Other => Ok(()),
            ToolCall::Unreadable => deny(Reason::Write, "the tool call cannot be read"),
            ToolCall::Dispatch if coordinates => Ok(()),
            ToolCall::Dispatch => {
                deny(Reason::Nesting, "a role starts no agent, and messages none")
            }
            // A CLI may drop `link/..` before the system sees it, so both readings must pass.
            ToolCall::Write(path) => [path.clone(), without_dots(path)]
                .iter()
                .try_for_each(|path| self.judge_write(&envelope, path))
                .or_else(|why| deny(Reason::Write, why)),
            ToolCall::Shell(command)
                if coordinates && (envelope.is_err() || is_rolls_own(command)) =>
            {
                Ok(())
            }
            ToolCall::Shell(command) => match envelope {
                Ok(envelope) => judge_shell(envelope, command),
                Err(why) => deny(Reason::NoShell, why),
            },
        }
    }

    fn judge_write(&self, envelope: &Result<&Envelope, String>, path: &Path) -> Result<(), String> {
        let shown = path.display();
        let real = resolve(path).ok_or_else(|| format!("{shown} is a loop of links"))?;
        if self.open.iter().filter_map(|folder| resolve(folder)).any(|open| real.starts_with(open))
        {
            return Ok(());
        }
        let envelope = envelope.clone()?;
        if envelope.artifact.as_deref().and_then(resolve).as_ref() == Some(&real) {
            return Ok(());
        }
        let inside = resolve(&self.root).and_then(|root| real.strip_prefix(root).ok());
        let Some(inside) = inside.filter(|inside| !inside.starts_with(".git")) else {
            let (real, root) = (real.display(), self.root.display());
            return Err(format!("{real} is not among the project's files in {root}"));
        };
        match envelope.objection(inside, !real.exists()) {
            None => Ok(()),
            Some(why) => {
                let (role, path) = (&envelope.role, inside.display());
                Err(format!("`{role}` is stopped: {path} {why}. {}", envelope.prose()))
            }
        }
    }
}

fn deny(reason: Reason, why: impl Into<String>) -> Result<(), Denial> {
    Err(Denial { reason, why: why.into() })
}

fn judge_shell(Envelope { role, shell, test, .. }: &Envelope, command: &str) -> Result<(), Denial> {
    match (shell, test) {
        (ShellUse::Any, _) => Ok(()),
        (ShellUse::None, _) => deny(Reason::NoShell, format!("`{role}` may run no commands")),
        // The owner's own test command may well be a chain.
        (ShellUse::Test, Some(test)) if test == command => Ok(()),
        (ShellUse::Test, _) if is_chained(command) => {
            deny(Reason::Chaining, format!("`{role}` may not chain or redirect commands"))
        }
        (ShellUse::Test, None) => {
            deny(Reason::NoTestCommand, "the project had no test command when the run began")
        }
        (ShellUse::Test, Some(test)) => {
            deny(Reason::OtherCommand, format!("`{role}` may run only `{test}`, exactly so"))
        }
    }
}

fn is_chained(command: &str) -> bool {
    command.contains([';', '&', '|', '`', '<', '>', '\n', '\r']) || command.contains("$(")
}

fn is_rolls_own(command: &str) -> bool {
    let program = command.split_whitespace().next();
    program.is_some_and(|program| Path::new(program).ends_with("roll"))
        && !is_chained(&unquoted(command))
}

/// The command without the text that quotes keep from the shell.
fn unquoted(command: &str) -> String {
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| text::pattern(r#"(?s)\\.|\$'.*|'[^']*'|"(?:\\.|[^"\\])*""#));
    let is_live = |text: &str| {
        text.starts_with('$')
            || text.starts_with('"') && (text.contains('`') || text.contains("$("))
    };
    let kept =
        |found: &Captures| if is_live(&found[0]) { found[0].to_owned() } else { "_".to_owned() };
    QUOTED.replace_all(command, kept).into_owned()
}

/// Why the owner has to confirm it: it gives their approval, overrules a check or lifts the guards.
pub fn needs_the_owner(act: &ToolCall) -> Option<String> {
    let ToolCall::Shell(command) = act else { return None };
    let plain = command.replace("\\\n", " ").replace(['"', '\'', '\\'], "");
    let words = plain.split(|c: char| c.is_whitespace() || ";&|()`=".contains(c));
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut calls = words.split(|word| Path::new(word).ends_with("roll")).skip(1);
    let decision = calls.find_map(|call| {
        let after_lang = |at: usize| at > 0 && call[at - 1] == "--lang";
        let names =
            call.iter().enumerate().filter(|(at, it)| !it.starts_with('-') && !after_lang(*at));
        match names.map(|(_, name)| *name).collect::<Vec<_>>()[..] {
            ["mission" | "loop", "approve", ..] | ["mission", "swarm", "approve", ..] => {
                Some("gives the owner's approval")
            }
            ["mission", "accept-risk", ..] => Some("accepts a risk"),
            ["mission", "complete", ..] if call.contains(&"--force") => {
                Some("overrules a step's checks")
            }
            ["mission", "pause", ..] => Some("lifts the guards"),
            ["delta", "conclude", ..] if call.contains(&"owner_hold") => Some("lifts the guards"),
            _ => None,
        }
    })?;
    Some(format!("This command {decision}, which only the owner decides."))
}

fn without_dots(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut plain, part| {
        match part {
            Component::ParentDir => drop(plain.pop()),
            part => plain.push(part),
        }
        plain
    })
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;
    use crate::role::contract::Contract;

    fn guard(root: &Path, contract: Value, test: Option<&str>) -> Guard {
        let contract: Contract = serde_json::from_value(contract).unwrap();
        let envelope = Envelope::new("code", &contract, Some(&["src".to_owned()]), None, test);
        Guard { envelope: Some(envelope.unwrap()), root: root.into(), open: vec![root.join("run")] }
    }

    fn reason(guard: &Guard, actor: Actor, act: ToolCall) -> Option<Reason> {
        guard.judge(&actor, &act).err().map(|denial| denial.reason)
    }

    #[test]
    fn a_write_is_judged_by_where_it_would_land() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().join("project");
        std::fs::create_dir_all(root.join("src/deep/er")).unwrap();
        let links =
            [("..", "up"), ("../new.txt", "dangling"), ("knot", "knot"), ("deep/er", "down")];
        for (target, name) in links {
            symlink(target, root.join("src").join(name)).unwrap();
        }
        let guard = guard(&root, json!({}), None);
        let may = |path: &str| {
            let act = ToolCall::read(Some("Write"), &json!({"file_path": path}), &root);
            reason(&guard, Actor::Role, act).is_none()
        };
        for path in ["src/a.rs", "./src/new/../b.rs", "src/up/src/a.rs", "run/report.md"] {
            assert!(may(path), "{path}");
        }
        let through_links =
            ["src/up/a", "src/dangling", "src/knot", "src/up/../a", "src/down/../../a"];
        for path in ["a.rs", "src/../a", "srcs/a", "run/../a", "../src/a", "~/src/a", ""]
            .iter()
            .chain(&through_links)
        {
            assert!(!may(path), "{path}");
        }
    }

    #[test]
    fn each_shell_rule_has_its_own_name() {
        let judge = |shell: &str, test, command: &str| {
            let guard = guard(Path::new("/p"), json!({"shell": shell}), test);
            reason(&guard, Actor::Role, ToolCall::Shell(command.to_owned()))
        };
        assert_eq!(judge("none", Some("make"), "make"), Some(Reason::NoShell));
        for tail in ["; a", " & a", " | a", " `a`", " $(a)", " <a", " >a", "\na"] {
            assert_eq!(judge("test", Some("make"), &format!("make{tail}")), Some(Reason::Chaining));
        }
        assert_eq!(judge("test", None, "make"), Some(Reason::NoTestCommand));
        assert_eq!(judge("test", Some("make"), "make "), Some(Reason::OtherCommand));
        assert_eq!(judge("test", Some("make && ./t"), "make && ./t"), None);
        assert_eq!(judge("any", None, "a; b"), None);
    }

    #[test]
    fn the_coordinator_runs_what_rolls_guidance_recommends() {
        let guard = guard(Path::new("/p"), json!({"shell": "none"}), None);
        let may =
            |it: &str| reason(&guard, Actor::Coordinator, ToolCall::Shell(it.into())).is_none();
        let own = [
            "roll idea 'a; $(b)'",
            "roll role show qa",
            "roll --json mission explain",
            r#"roll idea "a & b""#,
        ];
        assert_eq!(own.map(may), [true; 4]);
        let chained = [r#"roll idea "$(b)""#, r"roll idea \'; b \'", "roll idea 'a' > b"];
        assert_eq!(chained.map(may), [false; 3]);
    }

    #[test]
    fn what_only_the_owner_decides_is_put_to_them_however_it_is_spelt() {
        let asks = |it: &str| needs_the_owner(&ToolCall::Shell(it.into())).is_some();
        for command in [
            "roll mission approve",
            "cd a&&./bin/roll --lang zh mission --json 'pause'",
            "roll mission complete a.md 'a; b' --force",
            "roll mission swarm approve",
            "roll mission accept-risk B1 fine",
            "roll loop approve US-001",
            "roll delta conclude --delivery-disposition=owner_hold",
        ] {
            assert!(asks(command), "{command}");
        }
        assert_eq!(["roll mission complete a.md approve", "roll idea pause"].map(asks), [false; 2]);
    }

    #[test]
    fn only_the_coordinator_steps_the_run_and_starts_agents() {
        let mut guard = guard(Path::new("/p"), json!({"shell": "none"}), None);
        let (shell, write) =
            (|it: &str| ToolCall::Shell(it.into()), |it: &str| ToolCall::Write(it.into()));
        assert_eq!(reason(&guard, Actor::Coordinator, ToolCall::Dispatch), None);
        assert_eq!(reason(&guard, Actor::Role, ToolCall::Dispatch), Some(Reason::Nesting));
        assert_eq!(reason(&guard, Actor::Coordinator, shell("roll mission next")), None);
        assert!(reason(&guard, Actor::Coordinator, shell("roll mission next; make")).is_some());
        assert!(reason(&guard, Actor::Role, shell("roll mission approve")).is_some());
        assert!(reason(&guard, Actor::Stranger("qa".into()), write("/p/src/a")).is_some());
        guard.envelope = None;
        assert_eq!(reason(&guard, Actor::Coordinator, write("/p/src/a")), Some(Reason::Write));
        assert_eq!(reason(&guard, Actor::Coordinator, write("/p/run/a")), None);
    }
}
