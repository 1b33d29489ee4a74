//! What an adapter is, and the pieces that adapters build a command line from.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use super::seen::StreamState;
use super::{Agent, Launch, Machine, Request, Signal};
use crate::files;

#[derive(Debug)]
pub(super) struct Adapter {
    pub name: &'static str,
    pub program: &'static str,
    /// Whose models it runs unless told otherwise.
    pub vendor: Option<&'static str>,
    /// Hints for the owner.
    pub install: &'static str,
    pub login: &'static str,
    /// The folders that it writes. One is `None` when there is no home to put it in.
    pub state: fn(&Machine) -> Vec<Option<PathBuf>>,
    /// Adds to a launch that has the program, and the prompt on standard input.
    pub launch: fn(&Agent, &Request, &mut Launch) -> Result<()>,
    pub resumes: Resumes,
    /// Reads one JSON line of standard output. `None` for a program that prints plain text.
    pub event: Option<ReadEvent>,
    pub stderr: fn(&mut StreamState, &str) -> Option<Signal>,
    pub probe: fn(&Agent) -> Option<Question>,
}

/// Where a CLI can go on with an earlier session.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Resumes {
    Never,
    /// Only where the session began, since it would go on working there.
    InItsFolder,
    Anywhere,
}

type ReadEvent = fn(&mut StreamState, &Value) -> Option<Signal>;

/// A probe's arguments, and how to read its answer.
pub(super) type Question = (Vec<String>, ReadProbe);

/// Takes the exit status, then standard output and standard error.
pub(super) type ReadProbe = fn(i32, &str, &str) -> LoginState;

/// A command that tells whether a CLI has credentials. It cannot tell whether they still work.
#[derive(Clone, Debug)]
pub struct Probe {
    pub argv: Vec<OsString>,
    /// As in [`Launch`].
    pub state: Vec<PathBuf>,
    pub(super) read: ReadProbe,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoginState {
    Present,
    Absent,
    Unknown,
}

impl Probe {
    /// `exit` is `None` when Roll ended it.
    pub fn read(&self, exit: Option<i32>, stdout: &str, stderr: &str) -> LoginState {
        exit.map_or(LoginState::Unknown, |exit| (self.read)(exit, stdout, stderr))
    }
}

impl LoginState {
    pub(super) fn from_flag(present: Option<bool>) -> Self {
        match present {
            Some(true) => Self::Present,
            Some(false) => Self::Absent,
            None => Self::Unknown,
        }
    }
}

pub(super) fn probe(args: &[&str], read: ReadProbe) -> Option<Question> {
    Some((args.iter().map(|&arg| arg.to_owned()).collect(), read))
}

/// The JSON that a probe printed, or null.
pub(super) fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or(Value::Null)
}

/// Linux refuses an argument of 128 KiB.
const LONGEST_ARGUMENT: usize = 100_000;

impl Launch {
    pub(super) fn args(&mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) {
        self.argv.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
    }

    pub(super) fn option(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.args([name.as_ref(), value.as_ref()]);
    }

    /// Removes the first `name VALUE` or `name=VALUE`, and returns the value.
    pub(super) fn take_option(&mut self, name: &str) -> Option<String> {
        let joined = format!("{name}=");
        let is_it = |arg: &OsString| arg == name || arg.to_string_lossy().starts_with(&joined);
        let at = self.argv.iter().position(is_it)?;
        match self.argv.remove(at).to_string_lossy().strip_prefix(&joined) {
            Some(value) => Some(value.to_owned()),
            None => (at < self.argv.len()).then(|| self.argv.remove(at).to_string_lossy().into()),
        }
    }

    pub(super) fn set(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.push((name.to_owned(), value.into()));
    }

    /// The model under `flag`, then the owner's `args`.
    pub(super) fn choices(&mut self, agent: &Agent, flag: &str) {
        if let Some(model) = &agent.model {
            self.option(flag, model);
        }
        self.args(&agent.args);
    }

    /// For a CLI that has no way to ignore the hooks, plugins and settings of the folder that it
    /// starts in. It starts in an empty one instead, and the prompt says where the project is.
    pub(super) fn start_outside(&mut self, request: &Request) -> Result<PathBuf> {
        let empty = request.tmp.join("roll-empty");
        files::remove(&empty)?;
        files::create_folder(&empty)?;
        let enter = ["/bin/sh", "-c", r#"cd "$0" && exec "$@""#].map(OsString::from);
        self.argv.splice(..0, enter.into_iter().chain([empty.clone().into()]));
        let note = format!(
            "The project is in {}, not in your working directory. Paths below are relative to it.\n\n",
            request.dir.display()
        );
        self.stdin.splice(..0, note.into_bytes());
        self.elsewhere = Some(empty.clone());
        Ok(empty)
    }

    /// For a resumed session, which may remember another slot, and files that have changed since.
    pub(super) fn say_where_the_work_is(&mut self, request: &Request) {
        let note = format!(
            "You have worked on this card earlier in this session. That work is now in {}: use no other copy of the project, whatever paths you used before. Files may have changed since you read them.\n\n",
            request.dir.display()
        );
        self.stdin.splice(..0, note.into_bytes());
    }

    /// Names the session to go on in, if there is one.
    pub(super) fn resume(&mut self, agent: &Agent, flag: &str) {
        if let Some(session) = &agent.session {
            self.option(flag, &session.id);
        }
    }

    /// For a CLI that does not read standard input. A prompt that cannot be an argument goes in a
    /// file, and the argument says to read it.
    pub(super) fn prompt_as_argument(&mut self, request: &Request) -> Result<()> {
        let prompt = String::from_utf8(std::mem::take(&mut self.stdin))?;
        let looks_like_a_flag_or_command = prompt.starts_with(['-', '/']);
        if prompt.len() <= LONGEST_ARGUMENT
            && !prompt.contains('\0')
            && !looks_like_a_flag_or_command
        {
            self.args([prompt]);
            return Ok(());
        }
        let path = request.tmp.join("roll-prompt.md");
        // An earlier child may have left a link here.
        files::remove(&path)?;
        files::replace(&path, prompt.replace('\0', "\u{FFFD}").as_bytes())?;
        let path = path.display();
        self.args([format!(
            "Your task is in {path}. Read that file to its last line, then do it."
        )]);
        Ok(())
    }
}
