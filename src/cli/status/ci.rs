//! `roll status ci`.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use serde_json::json;

use crate::cli::{Exit, print, view};
use crate::error::refuse;
use crate::forge::ci::Ci;
use crate::forge::host::HostError;
use crate::forge::{Base, Forge, HostClient, readiness};
use crate::git::names;
use crate::ids::{CardId, Oid};
use crate::lang::{self, t};
use crate::report::{Line, Tone};
use crate::text;
use crate::workspace::Workspace;

/// Ask the forge what CI says of the base, or of a card's pull request
///
/// Exits 0 only when it has passed.
#[derive(clap::Args)]
pub struct Args {
    /// A card, for its pull request
    id: Option<String>,
    /// Wait until CI has passed or failed
    #[arg(long)]
    wait: bool,
    /// With --wait, the most seconds to wait
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,
}

pub fn run(workspace: &Workspace, args: &Args, as_json: bool) -> Result<Exit> {
    let hosted = HostClient::find(workspace)?;
    Forge::refresh(workspace)?;
    let base = Base::find(workspace)?;
    let (subject, commit) = match &args.id {
        Some(typed) => find_pull(&hosted, &base, typed)?,
        None => (base.branch.clone(), base.tip(&workspace.repo)?),
    };
    let deadline =
        Instant::now() + Duration::from_secs(if args.wait { args.timeout.into() } else { 0 });
    let ci = loop {
        let (answer, left) = (
            hosted.fetch_ci(&commit, &base.branch),
            deadline.saturating_duration_since(Instant::now()),
        );
        let pause = match answer {
            Ok(Ci::Absent | Ci::Running(_) | Ci::Missing(_)) | Err(HostError::Unavailable(_))
                if !left.is_zero() =>
            {
                hosted.settings.poll
            }
            Err(HostError::Limited { wait }) if wait < left => wait,
            Err(HostError::Refused(why)) => bail!(refuse(why, "put that right, and ask again")),
            answer => break answer?,
        };
        std::thread::sleep(pause.min(left));
    };

    let (tone, state, details) = match &ci {
        Ci::Passed => (Tone::Good, "passed", Vec::new()),
        Ci::Failed(jobs) => {
            (Tone::Bad, "failed", jobs.iter().map(|job| job.name.clone()).collect())
        }
        Ci::Running(names) | Ci::Missing(names) => (Tone::Warn, "running", names.clone()),
        Ci::NeedsPerson(names) => {
            let why = readiness::needs_person(names);
            (Tone::Warn, "needs_person", vec![lang::say(&why).into_owned()])
        }
        Ci::Absent => (Tone::Warn, "absent", Vec::new()),
    };
    if as_json {
        print::json(
            &json!({ "subject": subject, "commit": commit, "ci": state, "details": details }),
        )?;
    } else {
        let words = match ci {
            Ci::Absent => t!("CI has not reported"),
            Ci::NeedsPerson(_) => t!("CI needs a person"),
            Ci::Running(_) | Ci::Missing(_) => t!("CI is running"),
            Ci::Passed => t!("CI passed"),
            Ci::Failed(_) => t!("CI failed"),
        };
        let head = Line::new(tone, words).plain(t!(" on {subject}, {}", commit.short()));
        let details =
            details.iter().map(|detail| Line::new(Tone::Plain, "  ").plain(detail).wrapped());
        view::listing([head].into_iter().chain(details).collect())?;
    }
    if args.wait && matches!(ci, Ci::Absent | Ci::Running(_) | Ci::Missing(_)) {
        print::warn(format!(
            "gave up after {}; a larger `--timeout` waits longer",
            text::count(args.timeout as usize, "second")
        ));
    }
    Ok(Exit::fault_if(ci != Ci::Passed))
}

fn find_pull(hosted: &HostClient, base: &Base, typed: &str) -> Result<(String, Oid)> {
    let card = CardId::from_typed(typed)
        .map_err(|error| refuse(error.to_string(), "`roll backlog` lists the cards"))?;
    let pull = hosted.host.find_pull(&names::branch(&card), &base.branch)?;
    let pull = pull.ok_or_else(|| {
        refuse(format!("{card} has no pull request"), format!("see `roll supervisor why {card}`"))
    })?;
    Ok((format!("#{}", pull.number), pull.head))
}
