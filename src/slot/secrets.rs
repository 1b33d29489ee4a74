//! Gathers the secrets that Roll can know by value: the environment's, those in `copy` files, and
//! those in the checkout's `.env` files.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::files::{self, MIB};
use crate::lang::msg;
use crate::process::{Audience, Gatherer, Secrets};
use crate::workspace::Workspace;

/// How much is read of one file, and of them all, smallest first. Settings are small.
const MOST_OF_A_FILE: u64 = 4 * MIB;
const MOST_OF_ALL: u64 = 32 * MIB;

/// How many of the checkout's folders are searched for `.env` files, those nearest its top first.
const MOST_FOLDERS: usize = 2000;
const NOT_THE_OWNERS: [&str; 6] = ["node_modules", "target", "vendor", "venv", "dist", "build"];

pub(super) fn load(
    workspace: &Workspace,
    copies: &[PathBuf],
    forge_token: Option<(String, String)>,
) -> Result<Secrets> {
    let (root, policy, mut gatherer) = (workspace.root(), &workspace.policy, Gatherer::default());
    for (name, value) in std::env::vars_os() {
        let name = name.to_string_lossy();
        let is_given = policy.sandbox.env.iter().any(|given| *given == name);
        let audience = if is_given { Audience::Tests } else { Audience::Owner };
        gatherer.variable(&name, &value.to_string_lossy(), audience);
    }
    if let Some((name, token)) = forge_token {
        gatherer.variable(&name, &token, Audience::Roll);
    }

    let copied = copies.iter().map(|path| (path.clone(), Audience::Tests));
    let others = find_env_files(root).into_iter().map(|path| (path, Audience::Owner));
    let sized = copied.chain(others).filter_map(|(path, audience)| {
        let found = path.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((found.len().min(MOST_OF_A_FILE), path, audience))
    });
    let (mut sized, mut total) = (sized.collect::<Vec<_>>(), 0);
    sized.sort();
    for (size, path, audience) in sized {
        total += size;
        if total > MOST_OF_ALL {
            break;
        }
        let content = match load_start(&path) {
            // Nor can a child read it.
            Err(error)
                if audience == Audience::Owner
                    && error.kind() == std::io::ErrorKind::PermissionDenied =>
            {
                continue;
            }
            content => content.with_context(|| msg!("cannot read {}", path.display()))?,
        };
        gatherer.file(&path.file_name().unwrap_or_default().to_string_lossy(), &content, audience);
    }
    let commands = [&policy.test, &policy.setup, &policy.serve];
    gatherer.finish(&commands.into_iter().flatten().map(String::as_str).collect::<Vec<_>>())
}

/// The start of a file as text, or nothing of a binary one.
fn load_start(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MOST_OF_A_FILE).read_to_end(&mut bytes)?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    Ok(if text.contains('\0') { String::new() } else { text.into_owned() })
}

fn find_env_files(root: &Path) -> Vec<PathBuf> {
    let (mut folders, mut found, mut next) = (vec![root.to_owned()], Vec::new(), 0);
    while next < folders.len().min(MOST_FOLDERS) {
        // A folder that cannot be listed, such as a container's volume, hides its files from all.
        for entry in files::list_readable(&folders[next]) {
            let name = entry.file_name().to_string_lossy().into_owned();
            if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                found.extend(is_env_file(&name).then(|| entry.path()));
            } else if !name.starts_with('.') && !NOT_THE_OWNERS.contains(&name.as_str()) {
                folders.push(entry.path());
            }
        }
        next += 1;
    }
    found
}

fn is_env_file(name: &str) -> bool {
    let is_template =
        [".example", ".sample", ".template", ".dist"].iter().any(|it| name.contains(it));
    (name.starts_with(".env") || name.ends_with(".env") || name == ".dev.vars") && !is_template
}
