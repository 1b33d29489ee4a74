//! Takes a screenshot with headless Chromium, which may write only a folder of its own.

use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::{Part, Shot, Side, witness};
use crate::config::policy;
use crate::evidence::store::{LARGEST_IMAGE, PNG_SIGNATURE};
use crate::lang::{Message, msg};
use crate::process::{self, Bounds, Child, Secrets};
use crate::slot::{self, how_it_ended};
use crate::workspace::Workspace;
use crate::{files, text};

const USUAL: [&str; 8] = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "chrome",
    "chrome-headless-shell",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
];

const FLAGS: [&str; 13] = [
    "--headless",
    // Its own sandbox writes to /proc, which Roll's confinement forbids.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--password-store=basic",
    "--use-mock-keychain",
    "--hide-scrollbars",
    "--window-size=1280,800",
    // Scripts get five seconds of the page's own time, and a page that never settles gets 30.
    "--virtual-time-budget=5000",
    "--timeout=30000",
];

const LONGEST_RUN: Duration = Duration::from_mins(2);

/// The browser, or what to do about there being none.
pub fn find(workspace: &Workspace) -> Result<PathBuf, Message> {
    let named = workspace.policy.evidence.browser.as_deref();
    locate(named, workspace.root()).ok_or_else(|| match named {
        Some(name) => {
            let (name, file) = (text::one_line(name), policy::FILE);
            msg!("its browser, `{name}`, is not there; correct `evidence.browser` in {file}")
        }
        None => {
            msg!(
                "it needs a screenshot, and there is no browser on PATH; install Chromium, or \
                 set `evidence.browser` in {}",
                policy::FILE
            )
        }
    })
}

/// The browser that is `named`, or else the first of the usual ones that is there.
pub fn locate(named: Option<&str>, root: &Path) -> Option<PathBuf> {
    let usual = USUAL.into_iter().filter(|_| named.is_none());
    let find = |name| which::which_in(name, std::env::var_os("PATH"), root);
    named.into_iter().chain(usual).flat_map(find).next()
}

pub struct Browser<'a> {
    program: &'a Path,
    secrets: &'a Secrets,
    withheld: &'a [String],
    bounds: Option<Bounds>,
}

impl<'a> Browser<'a> {
    /// One that is confined if `server` is.
    pub fn beside(server: &Child<'a>, program: &'a Path) -> Self {
        let bounds = server.bounds.as_ref().map(|servers| Bounds {
            write: Vec::new(),
            closed: servers.closed.clone(),
            read: slot::program_files(server.dir, [program]),
        });
        Self { program, secrets: server.secrets, withheld: server.withheld, bounds }
    }

    pub fn shoot(&self, side: &Side, url: &str, number: usize) -> Result<Shot> {
        let tmp = process::private_tmp()?;
        let (picture, log) =
            (tmp.path().join("page.png"), side.name(&format!("browser-{number}"), "log"));
        let own = [
            format!("--user-data-dir={}", tmp.path().join("profile").display()),
            format!("--screenshot={}", picture.display()),
            url.to_owned(),
        ];
        let arguments = FLAGS.into_iter().map(OsString::from).chain(own.map(OsString::from));
        let homes = ["CHROME_CONFIG_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"];
        let child = Child {
            argv: std::iter::once(self.program.into()).chain(arguments).collect(),
            dir: tmp.path(),
            env: homes.map(|name| (name.to_owned(), tmp.path().into())).into(),
            input: Vec::new(),
            tmp: tmp.path(),
            withheld: self.withheld,
            bounds: self.bounds.clone(),
            timeout: LONGEST_RUN,
            silence: None,
            log: &side.workspace.log_path(&log),
            secrets: self.secrets,
            stop: side.logs.stop,
            keepers: None,
        };
        let run = witness(child, &self.program.to_string_lossy(), &log)?;
        side.logs.stop.check()?;

        let mut bytes = Vec::new();
        if let Some(file) = files::if_present(File::open(&picture))? {
            file.take(LARGEST_IMAGE + 1).read_to_end(&mut bytes)?;
        }
        if !bytes.starts_with(PNG_SIGNATURE) || bytes.len() as u64 > LARGEST_IMAGE {
            let how = msg!("{}, and left no picture that can be kept", how_it_ended(&run));
            return Ok(Shot::missed(Part::Browser, how, run));
        }
        let name = side.name(&format!("page-{number}"), "png");
        files::replace(&side.workspace.log_path(&name), &bytes)?;
        Ok(Shot { file: Some(name), miss: None })
    }
}
