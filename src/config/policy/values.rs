//! Reads and checks the kinds of value that settings have.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::Placed;
use crate::config::parse_duration;
use crate::config::yaml::Node;
use crate::glob::{Anchoring, Globs};
use crate::lang::msg;

/// A blank command is no command: as a test it would pass everything.
pub fn command(node: &Node) -> Result<Option<String>> {
    Ok(Some(node.text()?.trim().to_owned()).filter(|command| !command.is_empty()))
}

pub fn branch(node: &Node) -> Result<String> {
    let name = node.name()?;
    if name.contains([' ', '~', '^', ':', '?', '*', '[', '\\']) || name.contains("..") {
        return Err(node.wrong(msg!("cannot be `{name}`"), "write the name of a branch"));
    }
    Ok(name)
}

pub fn whole(node: &Node, least: u32, most: u32) -> Result<u32> {
    let text = node.text()?;
    let number = text.trim().parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| {
        node.wrong(msg!("cannot be `{text}`"), msg!("write a whole number from {least} to {most}"))
    })
}

/// A part of a whole, as `20%`, `0.2` or `20`. A bare `1` could mean either, and is refused.
pub fn share(node: &Node) -> Result<f64> {
    let text = node.text()?;
    let digits = text.trim().strip_suffix('%');
    let share = match digits.unwrap_or(&text).trim().parse::<f64>() {
        Ok(number) if digits.is_some() || number > 1.0 && number.fract() == 0.0 => number / 100.0,
        Ok(number) => number,
        Err(_) => f64::NAN,
    };
    if !(0.0..1.0).contains(&share) {
        let hint = "write a percentage below 100, such as 20%";
        return Err(node.wrong(msg!("cannot be `{text}`"), hint));
    }
    Ok(share)
}

/// The reverse of [`share`].
pub fn percent(share: &f64) -> String {
    format!("{}%", (share * 1e6).round() / 1e4)
}

pub fn span(node: &Node) -> Result<Duration> {
    let text = node.text()?;
    parse_duration(&text).map_err(|_| {
        node.wrong(msg!("cannot be `{text}`"), "write a length of time, such as 30s, 45m or 6h")
    })
}

pub fn some_time(node: &Node) -> Result<Duration> {
    Some(span(node)?)
        .filter(|span| !span.is_zero())
        .ok_or_else(|| node.wrong("cannot be zero", "write a length of time, such as 45m"))
}

pub fn placed<T>(node: &Node, read: impl Fn(&Node) -> Result<T>) -> Result<Vec<Placed<T>>> {
    node.items().iter().map(|item| Ok(Placed { value: read(item)?, place: item.place() })).collect()
}

pub fn inside_project(node: &Node) -> Result<PathBuf> {
    let name = node.name()?;
    let path: PathBuf =
        Path::new(&name).components().filter(|part| *part != Component::CurDir).collect();
    let is_plain =
        path.components().all(|part| matches!(part, Component::Normal(name) if name != ".git"));
    if !is_plain || path.as_os_str().is_empty() {
        return Err(node
            .wrong(msg!("cannot hold `{name}`"), "write a path inside the project, such as .env"));
    }
    Ok(path)
}

pub fn globs(node: &Node) -> Result<Vec<String>> {
    let glob = |item: &Node| {
        let glob = item.text()?.trim().to_owned();
        match Globs::new(&[&glob], Anchoring::Broad) {
            Ok(_) => Ok(glob),
            Err(error) => {
                Err(item
                    .wrong(msg!("holds a broken pattern: {error}"), "write a glob, such as src/**"))
            }
        }
    };
    node.items().iter().map(glob).collect()
}

pub fn repository(node: &Node) -> Result<String> {
    let name = node.name()?;
    let is_part = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    match name.split_once('/') {
        Some((owner, repo)) if is_part(owner) && is_part(repo) => Ok(name),
        _ => Err(node.wrong(msg!("cannot be `{name}`"), "write it as owner/name")),
    }
}

pub fn url(node: &Node) -> Result<String> {
    match node.name()? {
        url if url.starts_with("https://") || url.starts_with("http://") => {
            Ok(url.trim_end_matches('/').to_owned())
        }
        url => Err(node.wrong(msg!("cannot be `{url}`"), "write a URL that starts with https://")),
    }
}

/// The reverse of [`Node::one_of`].
pub fn name_of<T: PartialEq>(choices: &[(&'static str, T)], chosen: &T) -> &'static str {
    choices.iter().find(|(_, choice)| choice == chosen).map_or("?", |&(name, _)| name)
}

/// The reverse of [`span`], as in `1h30m`.
pub fn time(span: &Duration) -> String {
    let (mut left, mut text) = (span.as_nanos().div_ceil(1_000_000), String::new());
    for (unit, millis) in
        [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)]
    {
        if left >= millis {
            text += &format!("{}{unit}", left / millis);
            left %= millis;
        }
    }
    if text.is_empty() { "0s".to_owned() } else { text }
}
