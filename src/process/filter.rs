//! Stands between git and a filter, whose script the card may have written.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Bounds, environment, private_tmp, sandbox};
use crate::lang::msg;
use crate::text;

/// The first argument that makes `roll` run a filter.
pub const ARGUMENT: &str = "__filter";

#[derive(Serialize, Deserialize)]
pub struct FilterConfig {
    /// What it may reach besides a private `TMPDIR`. `None` leaves it unconfined.
    pub bounds: Option<Bounds>,
    pub withheld: Vec<String>,
}

impl FilterConfig {
    /// The variable that git has to pass on to a command from [`wrap`].
    pub const VARIABLE: &str = "ROLL_FILTER_ORDERS";
}

/// The setting that runs a filter's `command` through Roll. Git replaces `%f` with a file's name
/// in a filter that runs once for each file, and nothing in a lasting one.
pub fn wrap(command: &str, is_for_one_file: bool) -> Result<String> {
    let roll = match super::own_program()? {
        // Git is the one that follows this path.
        own if own.starts_with("/proc/self") => format!("/proc/{}/exe", std::process::id()),
        own => own.to_string_lossy().into_owned(),
    };
    let (script, name) = match is_for_one_file {
        true => (
            command
                .split("%%")
                .map(|part| part.replace("%f", "\"$1\""))
                .collect::<Vec<_>>()
                .join("%%"),
            "%f",
        ),
        false => (command.to_owned(), ""),
    };
    Ok(format!("{} {ARGUMENT} {} {name}", text::shell_quoted(&roll), text::shell_quoted(&script)))
}

/// Runs `roll __filter SCRIPT [FILE]` on git's own streams.
pub fn main(args: &[OsString]) -> ExitCode {
    match run(args) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("roll: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &[OsString]) -> Result<bool> {
    let ([script, file @ ..], Ok(orders)) = (args, std::env::var(FilterConfig::VARIABLE)) else {
        anyhow::bail!(msg!("{ARGUMENT} is Roll's own"))
    };
    let (FilterConfig { mut bounds, withheld }, tmp) =
        (serde_json::from_str(&orders)?, private_tmp()?);
    bounds.iter_mut().for_each(|bounds| bounds.write.push(tmp.path().to_owned()));
    let filter = || -> Result<bool> {
        let mut command = match &bounds {
            Some(bounds) => sandbox::confined("/bin/sh".as_ref(), bounds)?,
            None => Command::new("/bin/sh"),
        };
        command.arg("-c").arg(script).arg("sh").args(file);
        command.env_clear().envs(environment::inherited(&withheld)).env("TMPDIR", tmp.path());
        Ok(command.status().context("cannot start a filter")?.success())
    };
    // Landlock binds one thread, so this one stays free to remove `tmp`.
    std::thread::scope(|scope| crate::threads::joined(scope.spawn(filter).join()))
}
