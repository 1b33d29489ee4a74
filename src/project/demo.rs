//! The sample project that `roll demo` delivers.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::sample;
use crate::backlog::{self, Backlog};
use crate::board::Stores;
use crate::config::policy;
use crate::error::refuse;
use crate::evidence::view::latest_page;
use crate::git::Repo;
use crate::ids::CardId;
use crate::lang::msg;
use crate::process::Confinement;
use crate::workspace::Workspace;
use crate::{files, templates};

/// The project's own identity, so that the demo needs no git settings and signs nothing.
const GIT_SETTINGS: [(&str, &str); 6] = [
    ("user.name", "Roll demo"),
    ("user.email", "demo@localhost"),
    ("commit.gpgsign", "false"),
    ("core.hooksPath", ".git/hooks"),
    ("core.autocrlf", "false"),
    ("core.excludesFile", "/dev/null"),
];

/// The answer that the recording goes on from.
pub const ANSWER: &str = "Stop with an error";

pub struct DemoQuestion {
    pub card: CardId,
    /// Whether every other card has merged.
    pub is_all_that_is_left: bool,
}

/// Makes the project below `folder`, with Roll's slots beside it so that one folder holds it all.
pub fn create(folder: Option<&Path>) -> Result<Workspace> {
    let folder = match folder {
        None => tempfile::Builder::new().prefix("roll-demo-").tempdir()?.keep(),
        Some(folder)
            if folder.is_file()
                || folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) =>
        {
            return Err(refuse(
                msg!("{} is not an empty folder", folder.display()),
                "name a new one, or none",
            ));
        }
        Some(folder) => std::path::absolute(folder)?,
    };
    let root = folder.join("tally");
    let top = templates::builtin_folder("demo").context("the demo is not in this build")?;
    for (path, content) in sample::list_files(top)? {
        let path = root.join(path);
        files::replace(&path, content)?;
        if content.starts_with(b"#!") {
            fs::set_permissions(path, Permissions::from_mode(0o755))?;
        }
    }
    if Confinement::available().is_none() {
        let path = root.join(policy::FILE);
        let policy = fs::read_to_string(&path)? + "sandbox: {mode: off}\n";
        files::replace(&path, policy.as_bytes())?;
    }
    Repo::create(&root, "main", &GIT_SETTINGS, "Start a till that adds up baskets")?;
    Workspace::open(&root, folder.join("roll-home"))
}

pub fn list_pages(workspace: &Workspace) -> Result<Vec<PathBuf>> {
    let mut pages = Vec::new();
    for row in Backlog::load(workspace.root())?.rows().iter().filter(|row| row.status.is_finished())
    {
        let folder = backlog::card_folder(
            workspace.root(),
            &backlog::load_brief(workspace.root(), row)?.epic,
            &row.id,
        );
        pages.extend(Some(latest_page(&folder, &row.id)).filter(|page| page.exists()));
    }
    Ok(pages)
}

pub fn find_question(workspace: &Workspace) -> Result<Option<DemoQuestion>> {
    let stores = Stores::load(workspace)?;
    let board = stores.board();
    let unfinished = board.cards().iter().filter(|card| !card.state.is_finished()).count();
    let asked = board.cards().iter().find(|card| card.question().is_some());
    Ok(asked.map(|card| DemoQuestion {
        card: card.row.id.clone(),
        is_all_that_is_left: unfinished == 1,
    }))
}
