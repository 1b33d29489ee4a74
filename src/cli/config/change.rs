//! Sets and removes a setting. Nothing is written unless the new value is right.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use super::SettingKey;
use super::show::Project;
use crate::cli::output::{Format, View};
use crate::cli::{Exit, language, open_without_policy, print};
use crate::config::policy::{self, Setting};
use crate::config::{LANG, edit, machine_file};
use crate::error::{Refusal, describe, refuse};
use crate::files::LossyPath;
use crate::lang::{Lang, msg};
use crate::workspace::find_home;
use crate::{slot, text};

pub fn set(named: &SettingKey, words: &[String], format: Format) -> Result<Exit> {
    let value = match (named, words) {
        (SettingKey::Policy(key), [word])
            if word == "null" && key.setting.key == policy::DailyBudget::KEY =>
        {
            Value::Null
        }
        (SettingKey::Policy(_), [word]) if word == "null" => return unset(named, format),
        (SettingKey::Policy(key), _) => key.value(words)?,
        (SettingKey::Lang, _) => {
            let tag = text::one_line(&words.join(" "));
            let wrong = || refuse(msg!("`lang` cannot be `{tag}`"), "use `en` or `zh`");
            Lang::from_tag(&tag).ok_or_else(wrong)?.code().into()
        }
    };
    let ((key, path), written) = (find_place(named)?, edit::written(&value));
    check_folders(key, &value)?;
    let keys: Vec<_> = key.split('.').collect();
    let changed = edit::rewrite(&path, |text| edit::set(&path, text, &keys, &written))?;
    let edited =
        SettingChange { key, value, file: LossyPath(path), changed, written: Some(written) };
    let exit = format.show(&edited)?;
    tell_consequences(named, &edited.value)?;
    Ok(exit)
}

/// Refuses a folder that children may not be given.
fn check_folders(key: &str, value: &Value) -> Result<()> {
    let check = match key {
        "sandbox.write" => slot::check_writable,
        "sandbox.read" => slot::check_readable,
        _ => return Ok(()),
    };
    let workspace = open_without_policy()?;
    for folder in value.as_array().into_iter().flatten().filter_map(Value::as_str) {
        check(
            &workspace,
            &policy::Placed { value: folder.into(), place: policy::FILE.to_owned() },
        )?;
    }
    Ok(())
}

pub fn unset(named: &SettingKey, format: Format) -> Result<Exit> {
    let (key, path) = find_place(named)?;
    let keys: Vec<_> = key.split('.').collect();
    let changed =
        path.try_exists()? && edit::rewrite(&path, |text| edit::unset(&path, text, &keys))?;
    let edited =
        SettingChange { key, value: Value::Null, file: LossyPath(path), changed, written: None };
    let exit = format.show(&edited)?;
    tell_consequences(named, &edited.value)?;
    Ok(exit)
}

fn find_place(named: &SettingKey) -> Result<(&'static str, PathBuf)> {
    Ok(match named {
        SettingKey::Lang => (LANG, machine_file(&find_home()?)),
        SettingKey::Policy(key) => {
            (key.setting.key, open_without_policy()?.root().join(policy::FILE))
        }
    })
}

#[derive(Serialize)]
struct SettingChange {
    key: &'static str,
    value: Value,
    file: LossyPath,
    changed: bool,
    /// The value as the file has it. `None` when the key was removed.
    #[serde(skip)]
    written: Option<String>,
}

impl View for SettingChange {
    fn draw(&self) -> Result<()> {
        let (key, file) = (self.key, print::path(&self.file));
        match &self.written {
            Some(written) => out!("Set `{key}` to {} in {}.", text::one_line(written), file)?,
            None if self.changed => out!("Removed `{key}` from {}.", file)?,
            None => out!("{} does not set `{key}`.", file)?,
        }
        Ok(())
    }
}

/// Says so when the value that holds from now on is not the one that was `written`.
fn tell_consequences(named: &SettingKey, written: &Value) -> Result<()> {
    match named {
        SettingKey::Policy(key) => tell_what_holds(key.setting, written)?,
        SettingKey::Lang if language::source() == Some("ROLL_LANG") => {
            print::warn("ROLL_LANG is set, and it wins over `lang`");
        }
        SettingKey::Lang => {}
    }
    Ok(())
}

fn tell_what_holds(setting: &Setting, written: &Value) -> Result<()> {
    let workspace = open_without_policy()?;
    if workspace.loop_is_alive()? {
        tell!("The running loop keeps the settings that it started with.");
    }
    match Project::load(workspace) {
        // Another value in the file is wrong, and it is put right in its turn.
        Err(error) if error.is::<Refusal>() => print::warn(describe(&error)),
        project => {
            let shown = project?.show(setting)?;
            if shown.value != *written {
                tell!("It is now {} ({}).", shown.value_in_a_line(), shown.source());
            }
        }
    }
    Ok(())
}
