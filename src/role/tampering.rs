//! Notices instructions, hooks and MCP servers that appear in a CLI's own folder during a call.
//!
//! The kernel cannot keep an agent from those files and still let its CLI renew a login. So each
//! call leaves a record of them while it runs. Every record is compared with the files before an
//! agent starts and after one ends, which covers calls side by side and a call that Roll did not
//! outlive. A difference raises an alarm that lasts until the owner lifts it. Nothing is undone,
//! because the owner may have made the change.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::agent::steering::{self, Steering};
use crate::lang::{Message, msg};
use crate::process::Secrets;
use crate::workspace::{Workspace, is_granted};
use crate::{files, slot, text};

const ALARM: &str = "alarm";
/// The key and the arguments of its message.
const WORDING: &str = "alarm.wording";

#[derive(Serialize, Deserialize)]
struct Record {
    agent: String,
    places: Vec<PathBuf>,
    files: Steering,
}

/// Is held during a call. Once it is gone, the next look is its record's last.
pub struct Watched(#[expect(dead_code, reason = "held, not read")] fs::File);

/// Records the agent's files as they are before its call.
pub fn watch(workspace: &Workspace, agent: &Agent) -> Result<Option<Watched>> {
    let places = agent.steering_places();
    if places.is_empty() {
        return Ok(None);
    }
    let folder = slot::private_dir(workspace);
    files::create_folder(&folder)?;
    let _turn = files::lock(&folder.join("lock"))?;
    let record = Record { agent: agent.name.clone(), files: steering::load(&places), places };
    let (file, _) = tempfile::Builder::new().suffix(".json").tempfile_in(folder)?.keep()?;
    file.lock()?;
    std::io::Write::write_all(&mut &file, &serde_json::to_vec(&record)?)?;
    Ok(Some(Watched(file)))
}

/// Why no agent may start, if something was planted and the owner has yet to look at it.
pub fn find(workspace: &Workspace, secrets: &Secrets) -> Result<Option<Message>> {
    let folder = slot::private_dir(workspace);
    let Some(entries) = files::if_present(fs::read_dir(&folder))? else { return Ok(None) };
    let _turn = files::lock(&folder.join("lock"))?;
    for entry in entries {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "json") {
            continue;
        }
        let Some(file) = files::if_present(fs::File::open(&path))? else { continue };
        let is_over = is_granted(fs2::FileExt::try_lock_shared(&file))?;
        // A record that a kill cut short is of a call that never began.
        if let Ok(record) = serde_json::from_slice::<Record>(&fs::read(&path)?)
            && !folder.join(ALARM).exists()
            && let Some(alarm) = compare(&record, &folder, secrets)?
        {
            files::replace(&folder.join(WORDING), alarm.to_stored()?.as_bytes())?;
            files::replace(&folder.join(ALARM), alarm.as_bytes())?;
        }
        if is_over {
            files::remove(&path)?;
        }
    }
    let load = |file| files::if_present(fs::read_to_string(folder.join(file)));
    let Some(alarm) = load(ALARM)? else { return Ok(None) };
    Ok(Some(Message::from_stored(&alarm, load(WORDING)?.as_deref())))
}

/// Takes the files as they are now for the owner's own. Returns whether there was an alarm.
pub fn accept(workspace: &Workspace) -> Result<bool> {
    let alarm = slot::private_dir(workspace).join(ALARM);
    let was_raised = alarm.exists();
    files::remove(&alarm).map(|()| was_raised)
}

/// Says what has changed, and keeps the earlier copies in a new folder below `folder`.
fn compare(record: &Record, folder: &Path, secrets: &Secrets) -> Result<Option<Message>> {
    let now = steering::load(&record.places);
    let lines = |files: &Steering, path: &Path| {
        files.get(path).map(|text| steering::lines_that_steer(path, text)).unwrap_or_default()
    };
    let new = now.keys().filter(|path| !record.files.contains_key(*path));
    let mut changed: Vec<&PathBuf> = record.files.keys().chain(new).collect();
    changed.retain(|path| {
        record.files.get(*path) != now.get(*path) && lines(&record.files, path) != lines(&now, path)
    });
    let Some(first) = changed.first() else { return Ok(None) };

    let kept = tempfile::Builder::new().prefix("earlier-").tempdir_in(folder)?.keep();
    let mut account = String::new();
    for path in &changed {
        if let Some(earlier) = record.files.get(*path) {
            files::replace(&kept.join(path.strip_prefix("/")?), earlier.as_bytes())?;
        }
        let (old, new) = (lines(&record.files, path), lines(&now, path));
        account += &format!("{}\n", path.display());
        account.extend(
            old.iter().filter(|line| !new.contains(line)).map(|line| format!("- {line}\n")),
        );
        account.extend(
            new.iter().filter(|line| !old.contains(line)).map(|line| format!("+ {line}\n")),
        );
    }
    let account = secrets.mask(&account);
    files::replace(&kept.join("changes.txt"), account.as_bytes())?;
    Ok(Some(msg!(
        "{} changed while {} ran, and steers every later call (`{}`); all changes and the earlier copies are in {}; undo what is not yours before `roll loop resume`",
        text::one_line(&first.to_string_lossy()),
        record.agent,
        text::clip(&text::one_line(account.lines().nth(1).unwrap_or_default()), 120),
        kept.display()
    )))
}
