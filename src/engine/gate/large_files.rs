//! Sends back what nobody meant to commit: a huge file, a core dump, a folder of dependencies.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use super::candidate::{Candidate, Stage};
use crate::config::policy::Limits;
use crate::files::MIB;
use crate::lang::msg;
use crate::ledger::event::{Feedback, GateResult};
use crate::model::Gate;
use crate::slot::{Logs, Slot};
use crate::text;

/// Tools fill these. A test's fixture may have such a folder too, but a small one.
const GENERATED: [&str; 6] =
    ["node_modules", "bower_components", "site-packages", "__pycache__", ".gradle", ".terraform"];

pub(super) fn check(candidate: &mut Candidate, _: &mut Slot, _: &Logs, gate: &mut Gate) -> Stage {
    let workspace = candidate.workspace;
    let changes = workspace.repo.changes(candidate.base, &gate.tree)?;
    let moved: HashSet<_> =
        changes.iter().flat_map(|change| &change.old).map(|old| &old.oid).collect();
    let written = changes.iter().filter_map(|change| Some((change, change.new.as_ref()?)));
    let written: Vec<_> =
        written.filter(|(_, new)| !new.is_submodule() && !moved.contains(&new.oid)).collect();
    let sizes =
        workspace.repo.blob_sizes(&Vec::from_iter(written.iter().map(|(_, new)| &new.oid)))?;
    let files = written.iter().zip(sizes).map(|((change, _), bytes)| AddedFile {
        path: &change.path,
        bytes,
        is_new: change.old.is_none(),
    });
    let too_large = find_too_large(files, &workspace.policy.limits);
    Ok(too_large.first().map(|first| {
        GateResult::Red(Feedback::new(
            msg!("it would commit {first}"),
            format!(
                "These look like strays. Delete each, or add it to .gitignore:\n- {}\n\n\
                     If the card really needs one, hand back `blocked` and ask the owner to raise \
                     `limits.file_mb` or `limits.new_files`.",
                text::head_and_tail(&too_large.join("\n- "), 8 * 1024)
            ),
        ))
    }))
}

struct AddedFile<'a> {
    path: &'a Path,
    bytes: u64,
    is_new: bool,
}

/// Each file or folder that is too large, by name and size.
fn find_too_large<'a>(files: impl Iterator<Item = AddedFile<'a>>, limits: &Limits) -> Vec<String> {
    let name = |path: &Path| text::one_line(&path.to_string_lossy());
    let (largest, most) = (u64::from(limits.file_mb) * MIB, limits.new_files as usize);
    let (mut too_large, mut folders) = (Vec::new(), BTreeMap::<PathBuf, (usize, u64)>::new());
    for AddedFile { path, bytes, is_new } in files {
        if bytes > largest || is_new && is_core_dump(path) && bytes > largest / 50 {
            too_large.push(format!("{} ({})", name(path), size(bytes)));
        } else if is_new {
            for folder in path.ancestors().skip(1) {
                let (count, total) = folders.entry(folder.to_owned()).or_default();
                (*count, *total) = (*count + 1, *total + bytes);
            }
        }
    }
    let is_generated = |folder: &Path| GENERATED.iter().any(|name| folder.ends_with(name));
    folders.retain(|folder, (count, total)| {
        *count > most || *total > 2 * largest || is_generated(folder) && *count > most / 20
    });
    // A folder is as large as what it holds, so name the deepest, or the one that a tool made.
    let tops = folders.keys().filter(|folder| is_generated(folder)).cloned().collect::<Vec<_>>();
    folders.retain(|folder, _| !tops.iter().any(|top| folder != top && folder.starts_with(top)));
    for (folder, (count, total)) in &folders {
        if !folders.keys().any(|other| other != folder && other.starts_with(folder)) {
            let folder = if folder.as_os_str().is_empty() { ".".to_owned() } else { name(folder) };
            too_large.push(format!(
                "{folder}/ ({}, {})",
                text::count(*count, "file"),
                size(*total)
            ));
        }
    }
    too_large
}

fn is_core_dump(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_pid = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    name == "core" || name.strip_prefix("core.").is_some_and(is_pid) || name.ends_with(".hprof")
}

fn size(bytes: u64) -> String {
    if bytes < MIB { format!("{} KB", bytes.div_ceil(1024)) } else { format!("{} MB", bytes / MIB) }
}
