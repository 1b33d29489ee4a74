//! Finds the owner's keys, logins, browser profiles and histories, which children may not read.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use anyhow::Result;
use regex::Regex;

use super::Bounds;
use crate::{files, text};

const PLACES: &str = include_str!("../../policy/closed.yaml");

const USUAL_FOLDERS: [(&str, &str); 3] = [
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// Resolved paths, which need not exist.
#[derive(Clone, Debug, Default)]
pub struct CredentialStores {
    pub closed: Vec<PathBuf>,
    /// What `setup` may read of them, to install private packages.
    pub for_setup: Vec<PathBuf>,
}

impl CredentialStores {
    pub fn find() -> Self {
        let groups: BTreeMap<&str, Vec<&str>> =
            serde_yaml::from_str(PLACES).expect("a test reads policy/closed.yaml");
        let (mut closed, mut for_setup) = (BTreeSet::new(), locate(".ssh/known_hosts"));
        for (group, places) in groups {
            for path in places.into_iter().flat_map(locate) {
                match group {
                    "settings" if !holds_login(&path) => continue,
                    "settings" | "registries" => for_setup.push(path.clone()),
                    "keys" | "forges" | "clouds" => closed.extend(linked_files(&path)),
                    _ => {}
                }
                closed.insert(path);
            }
        }
        Self { closed: closed.into_iter().collect(), for_setup }
    }
}

/// Where an entry of the list is on this machine.
pub fn locate(place: &str) -> Vec<PathBuf> {
    let home = env::home_dir().filter(|home| home.is_absolute());
    let paths: Vec<PathBuf> = match place.strip_prefix('$') {
        None => home.iter().map(|home| home.join(place)).collect(),
        Some(place) => {
            let (variable, rest) = place.split_once('/').unwrap_or((place, ""));
            let usual = USUAL_FOLDERS.iter().find(|(name, _)| *name == variable);
            let usual = usual.zip(home.as_ref()).map(|((_, folder), home)| home.join(folder));
            let named = env::var_os(variable).unwrap_or_default();
            let tops = env::split_paths(&named).filter(|path| path.is_absolute()).chain(usual);
            tops.map(|top| top.components().chain(Path::new(rest).components()).collect()).collect()
        }
    };
    // A history is often sent to `/dev/null`, and a variable may name the home folder itself.
    let is_a_store = |path: &PathBuf| {
        !path.starts_with("/dev") && !home.as_ref().is_some_and(|home| home.starts_with(path))
    };
    let resolved = |path: PathBuf| match path.exists() {
        true => files::resolve(&path),
        false => Some(path),
    };
    paths.into_iter().filter_map(resolved).filter(is_a_store).collect()
}

/// Variables that lead toolchains past the settings which `bounds` hides, since some stop at a file
/// that they cannot read. npm gets a copy in `tmp`, with the owner's registries and no login.
pub fn stand_ins(bounds: &Bounds, tmp: &Path) -> Result<Vec<(String, OsString)>> {
    let hidden = |places: &[&str]| {
        let mut paths = places.iter().flat_map(|place| locate(place));
        paths.find(|path| path.is_file()).filter(|path| bounds.hides(path))
    };
    let mut variables = Vec::new();
    if hidden(&["$NETRC", ".netrc"]).is_some() {
        variables.push(("NETRC".to_owned(), "/dev/null".into()));
    }
    if let Some(owners) = hidden(&["$npm_config_userconfig", "$NPM_CONFIG_USERCONFIG", ".npmrc"]) {
        let (settings, copy) = (fs::read_to_string(owners)?, tmp.join("npmrc"));
        let kept: String = settings.split_inclusive('\n').filter(|line| !is_login(line)).collect();
        files::overwrite(&copy, kept.as_bytes())?;
        let names = ["npm_config_userconfig", "NPM_CONFIG_USERCONFIG"];
        variables.extend(names.map(|name| (name.to_owned(), copy.clone().into())));
    }
    Ok(variables)
}

/// The files that the links in `folder` lead to, as a manager of dotfiles leaves them.
fn linked_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = files::list_readable(folder).map(|entry| entry.path());
    entries.filter(|path| path.is_symlink() && path.is_file()).flat_map(fs::canonicalize)
}

fn holds_login(settings: &Path) -> bool {
    fs::read_to_string(settings).is_ok_and(|text| text.lines().any(is_login))
}

/// Whether a line of npm's or Docker's settings holds a login, and not a variable that has one.
fn is_login(line: &str) -> bool {
    static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
        text::pattern(
            r#"(?-u)(_auth|_authToken|_password)\s*=\s*"?[\w+/]|"(auth|identitytoken)"\s*:\s*"\w"#,
        )
    });
    LOGIN.is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_reads_and_closes_nothing_that_holds_the_home_folder() {
        let (stores, home) = (CredentialStores::find(), env::home_dir().unwrap());
        assert!(stores.closed.iter().any(|path| path.ends_with(".netrc")));
        assert!(!stores.closed.iter().any(|path| home.starts_with(path)));
    }

    #[test]
    fn settings_are_a_login_only_when_they_hold_one() {
        assert!(is_login("//npm.example/:_authToken=abc") && is_login(r#" "auth": "bWU6eA==""#));
        for line in
            ["registry=https://npm.example", "//x/:_authToken=${NPM_TOKEN}", r#""auths": {}"#]
        {
            assert!(!is_login(line), "{line}");
        }
    }
}
