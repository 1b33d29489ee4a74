//! Writes a role out as the files that a CLI is started with.
//!
//! A build is named by its content and never changed, so a running session keeps what it began with.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use serde_json::json;

use super::library::{self, Definition};
use crate::builtin;
use crate::error::refuse;
use crate::lang::msg;
use crate::text::sha256;
use crate::{files, text};

const KEPT_FOR: Duration = Duration::from_hours(30 * 24);

pub struct RoleBundle {
    pub folder: PathBuf,
    pub prompt: String,
    /// Each skill's folder, by name.
    pub skills: BTreeMap<String, PathBuf>,
    pub settings: Option<PathBuf>,
    pub mcp: Option<PathBuf>,
    state: PathBuf,
}

/// Where builds are kept.
pub fn find_state() -> Result<PathBuf> {
    let state = library::xdg("XDG_STATE_HOME", ".local/state");
    Ok(state.context("there is no home folder for builds; set XDG_STATE_HOME")?.join("role"))
}

impl RoleBundle {
    pub fn make(role: &Definition, state: &Path) -> Result<Self> {
        let (settings, mcp) = (role.find_json("settings.json")?, role.find_json("mcp.json")?);
        let skills = role.skill_names().iter();
        let skills = skills.map(|name| Ok((name.clone(), place_skill(role, name, state)?)));
        let skills = skills.collect::<Result<BTreeMap<_, _>>>()?;
        let prompt = role.system_prompt();
        let name = format!("role-{}", role.name);
        let manifest =
            json!({ "name": name, "version": "0.1.0", "description": role.description() });
        let hash = sha256(format!("{prompt}\0{manifest}\0{skills:?}").as_bytes());
        let home = state.join(&role.name);
        let (builds, folder) = (home.join("builds"), home.join("builds").join(&hash[..16]));

        let write = || -> Result<()> {
            files::create_folder(&builds)?;
            let scratch = tempfile::Builder::new().prefix(".draft-").tempdir_in(&builds)?;
            if !folder.is_dir() {
                let draft = scratch.path().join("build");
                let plugin = draft.join("plugin");
                files::replace(&draft.join("system.md"), prompt.as_bytes())?;
                let manifest = format!("{manifest:#}\n");
                files::replace(&plugin.join(".claude-plugin/plugin.json"), manifest.as_bytes())?;
                files::create_folder(&plugin.join("skills"))?;
                for (name, target) in &skills {
                    symlink(target, plugin.join("skills").join(name))?;
                }
                // Whoever won the race wrote the same files.
                fs::rename(draft, &folder)
                    .or_else(|lost| folder.is_dir().then_some(()).ok_or(lost))?;
            }
            // Its age counts from its last use.
            File::open(&folder)?.set_modified(SystemTime::now())?;
            symlink(&folder, scratch.path().join("current"))?;
            fs::rename(scratch.path().join("current"), home.join("current"))?;
            prune(&builds)
        };
        write().with_context(|| msg!("cannot build in {}", home.display()))?;
        Ok(Self { folder, prompt, skills, settings, mcp, state: state.to_owned() })
    }

    /// Keeps a file that only one CLI needs.
    pub(super) fn keep(&self, name: &str, content: &str) -> Result<PathBuf> {
        keep(&self.state, name, content)
    }
}

fn keep(state: &Path, name: &str, content: &str) -> Result<PathBuf> {
    let path = state.join(".files").join(&sha256(content.as_bytes())[..16]).join(name);
    if !path.is_file() {
        files::replace(&path, content.as_bytes())?;
    }
    Ok(path)
}

enum Skill {
    Folder(PathBuf),
    BuiltIn(&'static str),
}

/// A skill's instructions, for a prompt that has to hold them itself.
pub(super) fn load_skill(role: &Definition, name: &str) -> Result<String> {
    let (path, text, note) = match find_skill(role, name)? {
        Skill::BuiltIn(text) => (PathBuf::from(name), text.to_owned(), String::new()),
        Skill::Folder(folder) => {
            let path = folder.join("SKILL.md");
            let text = files::load_text(&path, files::MIB)?.unwrap_or_default().text;
            (path, text, format!("\n\nIts other files are in {}.", folder.display()))
        }
    };
    let body = crate::config::front_matter(&path, &text)?.map_or(text.as_str(), |(_, body)| body);
    Ok(body.trim().to_owned() + &note)
}

/// A built-in skill is written out, so that there is a folder to link to.
fn place_skill(role: &Definition, name: &str, state: &Path) -> Result<PathBuf> {
    Ok(match find_skill(role, name)? {
        Skill::Folder(folder) => folder,
        Skill::BuiltIn(text) => {
            let mut file = keep(state, &format!("{name}/SKILL.md"), text)?;
            file.pop();
            file
        }
    })
}

fn find_skill(role: &Definition, name: &str) -> Result<Skill> {
    let wrong = |what: &str, hint| {
        let file = role.folder.join("role.json");
        refuse(msg!("{}: the skill `{}` {what}", file.display(), text::one_line(name)), hint)
    };
    if matches!(name, "" | "." | "..") || name.contains(['/', '\\']) {
        return Err(wrong("is not a name", "put its folder's parent in `skill_paths`"));
    }
    let mut folders = role.skill_paths.iter().map(|path| path.join(name));
    if let Some(folder) = folders.find(|folder| folder.join("SKILL.md").is_file()) {
        return Ok(Skill::Folder(folder.components().collect()));
    }
    let (_, text) = builtin::skills().find(|(skill, _)| *skill == name).ok_or_else(|| {
        wrong(
            "is missing",
            "a folder of that name, with a SKILL.md, must be in one of `skill_paths`",
        )
    })?;
    Ok(Skill::BuiltIn(text))
}

fn prune(builds: &Path) -> Result<()> {
    for entry in fs::read_dir(builds)? {
        let entry = entry?;
        let used =
            files::if_present(entry.metadata())?.map(|found| found.modified()).transpose()?;
        if used.is_some_and(|used| used.elapsed().is_ok_and(|age| age > KEPT_FOR)) {
            files::remove(&entry.path())?;
        }
    }
    Ok(())
}
