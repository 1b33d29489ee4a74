//! With the sandbox off, notices changes that appear in the owner's checkout while an agent runs.
//!
//! It never undoes one, because the owner may have made it.

use anyhow::Result;

use crate::engine::breaker;
use crate::engine::runtime::Runtime;
use crate::git::{Change, names};
use crate::ids::Oid;
use crate::lang::msg;
use crate::{files, text};

/// The checkout at one moment.
pub(super) struct CheckoutState {
    head: Oid,
    tree: Oid,
    /// How its files differ from `head`.
    edits: Vec<Change>,
}

/// `None` when confinement makes looking needless.
pub(super) fn look_at_checkout(runtime: &Runtime) -> Result<Option<CheckoutState>> {
    if runtime.slots.confinement().is_some() {
        return Ok(None);
    }
    let (repo, _still) = (&runtime.workspace.repo, runtime.lock_checkout());
    let Some(head) = repo.find_ref("HEAD")? else { return Ok(None) };
    let tree = repo.snapshot_checkout()?;
    Ok(Some(CheckoutState { edits: repo.changes(&head, &tree)?, head, tree }))
}

/// If the checkout has changed since `before`, keeps a copy and pauses the loop.
pub(super) fn check_for_leak(
    runtime: &Runtime,
    before: Option<CheckoutState>,
    card: &str,
    cycle: &str,
) -> Result<()> {
    let Some((before, after)) = before.zip(look_at_checkout(runtime)?) else { return Ok(()) };
    let appeared = after.edits.iter().filter(|edit| !before.edits.contains(edit));
    let is_gone = |edit: &&Change| {
        after.head == before.head && after.edits.iter().all(|other| other.path != edit.path)
    };
    let vanished = before.edits.iter().filter(is_gone);
    let paths: Vec<String> =
        appeared.chain(vanished).map(|edit| edit.path.display().to_string()).collect();
    if paths.is_empty() {
        return Ok(());
    }
    let repo = &runtime.workspace.repo;
    // The parent keeps the owner's own edits as they were, in case the agent overwrote one.
    let mut parent = before.head.clone();
    if !before.edits.is_empty() {
        parent =
            repo.record(&before.tree, &[&parent], "Uncommitted edits before the agent ran\n")?;
    }
    let commit = repo.record(
        &after.tree,
        &[&parent],
        &format!("Changes that appeared while {card}'s agent ran\n"),
    )?;
    let name = format!("leaked-{cycle}-{}", commit.short());
    repo.set_ref(&names::head(&format!("rescue/{name}")), &commit)?;
    let note = format!(
        "# Changes in the checkout during {card}\n\n\
             These files changed in your checkout while an agent ran without a sandbox. The agent may\n\
             have done it, or you may have. Roll has left them as they are.\n\n{}\n\
             `git show rescue/{name}` shows the changes. When the checkout is as you want it,\n\
             run `roll loop resume`.\n",
        paths.iter().map(|path| format!("- {}\n", text::one_line(path))).collect::<String>()
    );
    files::replace(
        &runtime.workspace.root().join(format!(".roll/loop/quarantine/{name}.md")),
        note.as_bytes(),
    )?;
    breaker::pause(
        runtime,
        msg!(
            "{} changed in your checkout while an agent ran; a copy is on the branch rescue/{name}",
            text::clip(&paths.join(", "), 200)
        ),
    )
}
