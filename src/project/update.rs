//! Finds out how this binary was installed, and so how it is upgraded.
//!
//! Only cargo's own record of this very binary names a source. Roll assumes no registry and no URL.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use url::Url;

use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::msg;
use crate::text;

const CRATES_IO: [&str; 2] =
    ["registry+https://github.com/rust-lang/crates.io-index", "sparse+https://index.crates.io/"];

pub enum Installed {
    Cargo(Cargo),
    /// By cargo, from a tag or a commit that the owner chose. `pin` is the option, as in `--tag v5`.
    Pinned {
        cargo: Cargo,
        pin: String,
    },
    /// It holds the formula.
    Homebrew(String),
    /// It is in the `target` folder of this checkout, or of one that cannot be told.
    Built(Option<PathBuf>),
    /// From an archive, or by some other package manager.
    Copied,
}

pub struct Cargo {
    /// Those of `cargo`, which install the newest version from the same source in the same place.
    pub arguments: Vec<OsString>,
    /// For `--path`.
    pub folder: Option<PathBuf>,
}

/// `.crates2.json`, beside cargo's `bin`.
#[derive(Deserialize)]
struct Listing {
    installs: BTreeMap<String, Install>,
}

#[derive(Deserialize)]
struct Install {
    bins: Vec<String>,
    profile: Option<String>,
    target: Option<String>,
}

impl Installed {
    /// `program` has no link in it.
    pub fn find(program: &Path) -> Result<Self> {
        let folder = program.parent().unwrap_or(program);
        if let Some(root) = folder.parent().filter(|_| folder.ends_with("bin"))
            && let Some(found) = find_in_listing(root, program)?
        {
            return Ok(found);
        }
        let is_keg = |up: &&Path| up.parent().is_some_and(|above| above.ends_with("Cellar"));
        if let Some(formula) = program.ancestors().find(is_keg).and_then(Path::file_name) {
            return Ok(Self::Homebrew(formula.display().to_string()));
        }
        if folder.join("deps").is_dir() {
            let checkout = folder.ancestors().find(|up| up.join("Cargo.toml").is_file());
            return Ok(Self::Built(checkout.map(Path::to_owned)));
        }
        Ok(Self::Copied)
    }
}

fn find_in_listing(root: &Path, program: &Path) -> Result<Option<Installed>> {
    let path = root.join(".crates2.json");
    let Some(file) = files::load_text(&path, 16 * MIB)? else { return Ok(None) };
    let listing: Listing = serde_json::from_str(&file.text).map_err(|error| {
        let message = msg!("{}:{}: {error}", path.display(), error.line());
        refuse(message, "run the `cargo install` command that first installed Roll")
    })?;
    // A record of another version is of a binary that this one was copied over.
    let own = concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"), " (");
    Ok(listing.installs.iter().find_map(|(package, install)| {
        install.bins.iter().find(|name| program.ends_with(name))?;
        read_source(package.strip_prefix(own)?.strip_suffix(')')?, install, root)
    }))
}

/// `None` for a kind of source that Roll does not know.
fn read_source(source: &str, install: &Install, root: &Path) -> Option<Installed> {
    let (kind, address) = source.split_once('+')?;
    let (mut url, mut folder, mut pin) = (Url::parse(address).ok()?, None, None);
    let mut arguments: Vec<OsString> = vec!["install".into(), "--locked".into()];
    let mut add = |option: &str, value: OsString| arguments.extend([option.into(), value]);
    match kind {
        _ if CRATES_IO.contains(&source) => add("--registry", "crates-io".into()),
        "registry" => add("--index", address.into()),
        "sparse" => add("--index", source.into()),
        "path" => add("--path", folder.insert(url.to_file_path().ok()?).clone().into()),
        "git" => {
            let reference = url.query_pairs().into_owned().next();
            url.set_query(None);
            url.set_fragment(None);
            add("--git", url.as_str().into());
            if let Some((key, name)) = reference {
                pin = (key != "branch").then(|| format!("--{key} {name}"));
                add(&format!("--{key}"), name.into());
            }
        }
        _ => return None,
    }
    add("--root", root.into());
    if let Some(profile) = install.profile.as_ref().filter(|profile| *profile != "release") {
        add("--profile", profile.into());
    }
    if let Some(target) = &install.target {
        add("--target", target.into());
    }
    arguments.extend(folder.is_none().then(|| env!("CARGO_PKG_NAME").into()));
    let cargo = Cargo { arguments, folder };
    Some(match pin {
        Some(pin) => Installed::Pinned { cargo, pin },
        None => Installed::Cargo(cargo),
    })
}

impl Cargo {
    /// The command as the owner would type it.
    pub fn shown(&self) -> String {
        let word = |argument: &OsString| {
            text::shell_word(&text::one_line(&without_login(&argument.to_string_lossy())))
        };
        format!("cargo {}", self.arguments.iter().map(word).collect::<Vec<_>>().join(" "))
    }
}

/// A token may stand in a web address, as its user or as its password.
fn without_login(word: &str) -> String {
    let Some((scheme, rest)) = word.split_once("://").filter(|(scheme, _)| scheme.contains("http"))
    else {
        return word.to_owned();
    };
    let host =
        rest.split('/').next().and_then(|authority| authority.rfind('@')).map_or(0, |at| at + 1);
    format!("{scheme}://{}", &rest[host..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(source: &str) -> Option<String> {
        let install =
            Install { bins: Vec::new(), profile: Some("release".to_owned()), target: None };
        match read_source(source, &install, Path::new("/r"))? {
            Installed::Cargo(cargo) | Installed::Pinned { cargo, .. } => {
                Some(cargo.shown().replace("cargo install --locked ", ""))
            }
            _ => None,
        }
    }

    #[test]
    fn an_upgrade_comes_from_where_the_binary_came_from() {
        for (source, wanted) in [
            (CRATES_IO[0], "--registry crates-io --root /r roll"),
            (
                "sparse+https://example.com/i/",
                "--index sparse+https://example.com/i/ --root /r roll",
            ),
            (
                "git+https://me:secret@example.com/a#0f",
                "--git https://example.com/a --root /r roll",
            ),
            (
                "git+ssh://git@example.com/a?branch=x%2Fy#0f",
                "--git ssh://git@example.com/a --branch x/y --root /r roll",
            ),
            (
                "git+https://example.com/a?tag=v5#0f",
                "--git https://example.com/a --tag v5 --root /r roll",
            ),
            ("path+file:///my%20code/roll", "--path '/my code/roll' --root /r"),
        ] {
            assert_eq!(command(source).as_deref(), Some(wanted));
        }
        assert_eq!(command("directory+file:///vendor"), None);
    }
}
