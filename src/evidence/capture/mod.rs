//! Captures what a card has to show, before and after its change.
//!
//! Only the "after" is owed. The base may well lack the page or the command, and then a note says
//! why there is no "before".

mod browser;
mod server;

pub use browser::locate as find_browser;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use crate::config::policy;
use crate::ids::Oid;
use crate::lang::{Message, msg};
use crate::ledger::event::Feedback;
use crate::model::{Brief, Capture, CaptureKind, CommandRun, Display, LogName};
use crate::process::{self, Child, Stop};
use crate::slot::{Grants, Job, Logs, Slot, how_it_ended};
use crate::text::{clip, one_line};
use crate::workspace::Workspace;

/// Why a capture that the card owes is missing.
pub enum Shortfall {
    /// The builder can put it right.
    Card(Feedback),
    /// What fails with the change fails without it too.
    Machine(&'static str, CommandRun),
}

/// Why this card could not be captured here, whatever its builder did.
pub fn obstacle(workspace: &Workspace, brief: &Brief) -> Option<Message> {
    let display = &brief.display;
    let lack = if display.urls.is_empty() {
        let lack = "it is a visual card with nothing to capture; give its spec a \
                    `deliverable_url` or a `deliverable_cmd`";
        (display.visual && display.commands.is_empty()).then(|| lack.into())
    } else {
        Pages::plan(workspace, display).err()
    };
    let lack = lack.filter(|_| display.exemption.is_none())?;
    Some(msg!("{lack}, or say in `screenshot_exempt` why it needs no capture"))
}

/// The captures, and what is wrong if one that the card owes is missing.
pub fn take(
    workspace: &Workspace,
    slot: &mut Slot,
    logs: &Logs,
    brief: &Brief,
    base: &Oid,
    commit: &Oid,
) -> Result<(Vec<Capture>, Option<Shortfall>)> {
    // The card may have been edited, or the browser removed, since the cycle began.
    if let Some(obstacle) = obstacle(workspace, brief) {
        anyhow::bail!(crate::error::refuse(
            msg!("{} cannot be captured: {obstacle}", brief.id),
            "put that right, and run `roll loop go` again"
        ));
    }
    let display = &brief.display;
    let pages = match display.urls.is_empty() {
        true => None,
        // An exempt card's pages are still captured where that can be done.
        false => Pages::plan(workspace, display).into_iter().next(),
    };
    let urls = display.urls.iter().filter(|_| pages.is_some()).map(|url| (CaptureKind::Page, url));
    let commands = display.commands.iter().map(|command| (CaptureKind::Terminal, command));
    let targets: Vec<_> = urls.chain(commands).collect();
    if targets.is_empty() {
        return Ok((Vec::new(), None));
    }
    let mut look_at = |revision: &Oid, side: &'static str| -> Result<Vec<Shot>> {
        if let Some(run) =
            slot.set_up_on((revision, revision), logs, &format!("capture-setup-{side}.log"))?
        {
            return Ok(vec![Shot::missed(Part::Setup, how_it_ended(&run), run); targets.len()]);
        }
        let side = Side { workspace, logs, label: side };
        let mut shots = match &pages {
            Some(pages) => server::photograph(&side, slot, pages)?,
            None => Vec::new(),
        };
        for (index, command) in display.commands.iter().enumerate() {
            shots.push(side.record(slot, command, index + 1)?);
        }
        Ok(shots)
    };
    let (afters, befores) = (look_at(commit, "after")?, look_at(base, "before")?);

    let (mut captures, mut shortfall) = (Vec::new(), None);
    for (((kind, target), after), before) in targets.into_iter().zip(afters).zip(befores) {
        let target = slot.secrets().mask(target);
        let is_owed = kind == CaptureKind::Terminal || display.exemption.is_none();
        if let Some(miss) = after.miss.as_ref().filter(|_| is_owed && shortfall.is_none()) {
            shortfall = Some(blame(slot, &target, miss, before.miss.as_ref())?);
        }
        let notes =
            [("Before", &before), ("After", &after)].into_iter().filter_map(|(side, shot)| {
                Some(msg!("{}: {}.", Message::from(side), shot.miss.as_ref()?.words()))
            });
        let note = Some(Message::join(notes, " ")).filter(|note| !note.is_empty());
        captures.push(Capture { kind, target, before: before.file, after: after.file, note });
    }
    Ok((captures, shortfall))
}

fn blame(slot: &Slot, target: &str, after: &Miss, before: Option<&Miss>) -> Result<Shortfall> {
    let what = match (after.part, before.map(|miss| miss.part)) {
        (Part::Setup, Some(Part::Setup)) => "`setup` fails on the base too",
        (Part::Server, Some(Part::Server)) => "`serve` serves nothing on PORT, on the base too",
        // Unless it took the base's picture, nothing shows that it works at all.
        (Part::Browser, Some(_)) => "the browser takes no screenshot",
        _ => {
            let target = clip(&one_line(target), 80);
            let summary = msg!("`{target}` cannot be captured: {}", after.words());
            return Ok(Shortfall::Card(Feedback::new(summary, slot.account_of(&after.run)?)));
        }
    };
    Ok(Shortfall::Machine(what, after.run.clone()))
}

/// What it takes to capture a card's pages.
struct Pages<'a> {
    serve: &'a str,
    browser: PathBuf,
    /// Each starts with a slash.
    paths: Vec<String>,
}

impl<'a> Pages<'a> {
    fn plan(workspace: &'a Workspace, display: &Display) -> Result<Self, Message> {
        let paths = display.urls.iter().map(|url| {
            server::path_of(url).ok_or_else(|| {
                msg!(
                    "its `deliverable_url`, `{}`, is not a page that the project serves over \
                     HTTP; make it a path such as /about",
                    clip(&one_line(url), 80)
                )
            })
        });
        let paths = paths.collect::<Result<_, _>>()?;
        let serve = workspace.policy.serve.as_deref().ok_or_else(|| {
            msg!(
                "it has a `deliverable_url`, and nothing serves it; set `serve` in {} to a \
                 command that listens on $PORT",
                policy::FILE
            )
        })?;
        Ok(Self { serve, browser: browser::find(workspace)?, paths })
    }
}

/// One side of one capture. A command that fails has both a file and a miss.
#[derive(Clone)]
struct Shot {
    file: Option<LogName>,
    miss: Option<Miss>,
}

impl Shot {
    fn missed(part: Part, how: Message, run: CommandRun) -> Self {
        Self { file: None, miss: Some(Miss { part, how, run }) }
    }
}

#[derive(Clone)]
struct Miss {
    part: Part,
    /// As in "answered 404".
    how: Message,
    /// The run whose log says most about it.
    run: CommandRun,
}

#[derive(Clone, Copy)]
enum Part {
    Setup,
    Server,
    Page,
    Browser,
    Command,
}

impl Miss {
    fn words(&self) -> Message {
        let part = match self.part {
            Part::Setup => "`setup`",
            Part::Server => "`serve`",
            Part::Page => "the page",
            Part::Browser => "the browser",
            Part::Command => "the command",
        };
        msg!("{part} {}", self.how)
    }
}

/// The files on one side of the change.
struct Side<'a> {
    workspace: &'a Workspace,
    logs: &'a Logs<'a>,
    label: &'static str,
}

/// What programs look for before they print colours into a pipe.
const COLOURS: [(&str, &str); 7] = [
    ("TERM", "xterm-256color"),
    ("COLUMNS", "100"),
    ("CLICOLOR", "1"),
    ("CLICOLOR_FORCE", "1"),
    ("FORCE_COLOR", "1"),
    ("PY_COLORS", "1"),
    ("CARGO_TERM_COLOR", "always"),
];

impl Side<'_> {
    fn name(&self, stem: &str, extension: &str) -> LogName {
        self.logs.name(&format!("{stem}-{}.{extension}", self.label))
    }

    fn job<'a>(&self, script: &str, tmp: &'a Path, log: &'a Path, stop: &'a Stop) -> Job<'a> {
        Job {
            argv: ["/bin/sh", "-c", script].map(OsString::from).into(),
            env: Vec::new(),
            input: Vec::new(),
            tmp,
            grants: Grants::default(),
            timeout: self.workspace.policy.limits.test_timeout,
            silence: None,
            log,
            stop,
        }
    }

    fn record(&self, slot: &mut Slot, command: &str, number: usize) -> Result<Shot> {
        slot.restore()?;
        let (log, tmp) = (self.name(&format!("command-{number}"), "log"), process::private_tmp()?);
        let path = self.workspace.log_path(&log);
        let script = format!("unset NO_COLOR; {}", slot.secrets().reveal(command));
        let job = Job {
            env: COLOURS.map(|(name, value)| (name.to_owned(), value.into())).into(),
            ..self.job(&script, tmp.path(), &path, self.logs.stop)
        };
        let run = slot.start(job, false, |child| witness(child, command, &log))?;
        self.logs.stop.check()?;
        let miss = Miss { part: Part::Command, how: how_it_ended(&run), run };
        Ok(Shot { file: Some(log), miss: Some(miss).filter(|miss| !miss.run.passed()) })
    }
}

/// Runs a child to its end, whatever brings that about.
fn witness(child: Child, command: &str, log: &LogName) -> Result<CommandRun> {
    let (command, started) = (child.secrets.mask(command), Instant::now());
    let exit = child.run()?.status();
    Ok(CommandRun { command, exit, millis: started.elapsed().as_millis() as u64, log: log.clone() })
}
