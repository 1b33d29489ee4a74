//! Sets and removes a setting. Nothing is written unless the new value is right.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use super::show::Project;
use super::{LANG, Named, machine_file};
use crate::cli::{language, open_without_policy, print};
use crate::config::edit;
use crate::config::policy::{self, Setting};
use crate::error::{Refusal, describe, refuse};
use crate::lang::Lang;
use crate::text;
use crate::workspace::find_home;

pub fn set(named: &Named, words: &[String], json: bool) -> Result<()> {
    let value = match (named, words) {
        (Named::Policy(key), [word])
            if word == "null" && key.setting.key == policy::DailyBudget::KEY =>
        {
            Value::Null
        }
        (Named::Policy(_), [word]) if word == "null" => return unset(named, json),
        (Named::Policy(key), _) => key.value(words)?,
        (Named::Lang, _) => {
            let tag = text::one_line(&words.join(" "));
            let wrong = || refuse(format!("`lang` cannot be `{tag}`"), "use `en` or `zh`");
            Lang::from_tag(&tag).ok_or_else(wrong)?.code().into()
        }
    };
    let ((key, path), written) = (find_place(named)?, edit::written(&value));
    let check = match &*key {
        "sandbox.write" => {
            Some(crate::slot::check_writable as fn(&_, &_) -> Result<std::path::PathBuf>)
        }
        "sandbox.read" => Some(crate::slot::check_readable as _),
        _ => None,
    };
    for (folder, check) in
        value.as_array().into_iter().flatten().filter_map(|it| Some((it, check?)))
    {
        let (value, place) = (folder.as_str().unwrap_or_default().into(), policy::FILE.to_owned());
        check(&open_without_policy()?, &policy::Placed { value, place })?;
    }
    let keys: Vec<_> = key.split('.').collect();
    let changed = edit::rewrite(&path, |text| edit::set(&path, text, &keys, &written))?;
    if json {
        print_json(key, &value, &path, changed)?;
    } else {
        out!("Set `{key}` to {} in {}.", text::one_line(&written), print::path(&path))?;
    }
    tell_consequences(named, &value)
}

pub fn unset(named: &Named, json: bool) -> Result<()> {
    let (key, path) = find_place(named)?;
    let keys: Vec<_> = key.split('.').collect();
    let changed =
        path.try_exists()? && edit::rewrite(&path, |text| edit::unset(&path, text, &keys))?;
    match (json, changed) {
        (true, _) => print_json(key, &Value::Null, &path, changed)?,
        (false, true) => out!("Removed `{key}` from {}.", print::path(&path))?,
        (false, false) => out!("{} does not set `{key}`.", print::path(&path))?,
    }
    tell_consequences(named, &Value::Null)
}

fn find_place(named: &Named) -> Result<(&'static str, PathBuf)> {
    Ok(match named {
        Named::Lang => (LANG, machine_file(&find_home()?)),
        Named::Policy(key) => (key.setting.key, open_without_policy()?.root().join(policy::FILE)),
    })
}

fn print_json(key: &str, value: &Value, path: &Path, changed: bool) -> Result<()> {
    let file = path.to_string_lossy();
    print::json(&json!({ "key": key, "value": value, "file": file, "changed": changed }))
}

/// Says so when the value that holds from now on is not the one that was `written`.
fn tell_consequences(named: &Named, written: &Value) -> Result<()> {
    match named {
        Named::Policy(key) => tell_what_holds(key.setting, written)?,
        Named::Lang if language::source() == Some("ROLL_LANG") => {
            print::warn("ROLL_LANG is set, and it wins over `lang`");
        }
        Named::Lang => {}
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
