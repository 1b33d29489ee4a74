//! Turns the paths into the owner's checkout that a child would inherit into paths into its slot.
//!
//! An active virtualenv, direnv's `PATH` and an editable install all lead there. Through any of
//! them a gate would test the owner's files, and pass a card that broke its own.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::{files, process, shell};

/// These say that an environment is active, and tools fail when the one they name is not there.
const ACTIVE: [&str; 3] = ["VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME"];

/// An editable install's own files are small, and a larger one is something else.
const LARGEST_POINTER: u64 = 64 * 1024;

pub(super) struct Redirects {
    root: PathBuf,
    /// The owner's variables that lead into the checkout, with it spelt as `root`.
    variables: Vec<(String, String)>,
}

impl Redirects {
    /// `commands` are the policy's, which may name a Python by its path.
    pub fn find<'a>(root: &Path, commands: impl Iterator<Item = &'a String>) -> Self {
        let text = |(name, value): (OsString, OsString)| {
            name.into_string().ok().zip(value.into_string().ok())
        };
        let mut variables: Vec<(String, String)> =
            process::inherited(&[]).filter_map(text).collect();
        for (_, value) in &mut variables {
            *value = value.split(':').map(|part| respell(part, root)).collect::<Vec<_>>().join(":");
        }
        let named = commands.flat_map(|command| shell::commands(command));
        let named = named
            .filter_map(|command| Some(Path::new(&command.unwrapped()[0]).parent()?.to_owned()));
        let path = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&path)
            .chain(named)
            .chain(env::home_dir().map(|home| home.join(".local/bin")));
        let outside = folders.filter(|folder| folder.is_absolute() && !folder.starts_with(root));
        let mut editable: Vec<String> = outside.flat_map(|bin| list_editable(&bin, root)).collect();
        if !editable.is_empty() {
            let own = variables.iter().position(|(name, _)| name == "PYTHONPATH");
            editable.splice(..0, own.map(|own| variables.remove(own).1));
            variables.push(("PYTHONPATH".to_owned(), editable.join(":")));
        }
        // A repository of dotfiles is the home folder, which stays where it is.
        let is_home = env::home_dir().is_some_and(|home| home.starts_with(root));
        variables.retain(|(_, value)| !is_home && moved(value, root, Path::new("/")) != *value);
        Self { root: root.to_owned(), variables }
    }

    /// The variables to set for a child in `slot`. Adds to `withheld` those that it must not get.
    pub fn to(&self, slot: &Path, withheld: &mut Vec<String>) -> Vec<(String, OsString)> {
        let mut set = Vec::new();
        for (name, value) in &self.variables {
            let value = moved(value, &self.root, slot);
            if ACTIVE.contains(&name.as_str()) && !Path::new(&value).exists() {
                withheld.push(name.clone());
            } else if !withheld.contains(name) {
                set.push((name.clone(), value.into()));
            }
        }
        set
    }
}

/// `part` by its real name, if it reaches the checkout through a link.
fn respell(part: &str, root: &Path) -> String {
    let path = Some(Path::new(part)).filter(|path| path.is_absolute() && !path.starts_with(root));
    let real = path.and_then(files::resolve).filter(|real| real.starts_with(root));
    real.map_or_else(|| part.to_owned(), |real| real.display().to_string())
}

/// `value` with `to` wherever it names `from` as a whole folder.
fn moved(value: &str, from: &Path, to: &Path) -> String {
    let (from, to) = (from.to_string_lossy(), to.to_string_lossy());
    let is_name = |c: char| c.is_alphanumeric() || "-_.".contains(c);
    let (mut result, mut done) = (String::new(), 0);
    for (at, _) in value.match_indices(from.as_ref()) {
        if !value[..at].ends_with(is_name) && !value[at + from.len()..].starts_with(is_name) {
            result.extend([&value[done..at], &to]);
            done = at + from.len();
        }
    }
    result + &value[done..]
}

/// The folders of the checkout that the Python in `bin` imports from. What cannot be read here
/// cannot be imported by a child either.
fn list_editable(bin: &Path, root: &Path) -> Vec<String> {
    let list = |folder: PathBuf| files::list_readable(&folder).map(|entry| entry.path());
    let prefix = bin.parent().unwrap_or(bin);
    let prefixes: Vec<PathBuf> = match bin.ends_with("shims") {
        true => list(prefix.join("versions")).chain(list(prefix.join("installs/python"))).collect(),
        false => vec![prefix.to_owned()],
    };
    let is_named = |path: &Path, start: &str| {
        path.file_name().is_some_and(|name| name.to_string_lossy().starts_with(start))
    };
    let pythons = prefixes.into_iter().flat_map(|prefix| list(prefix.join("lib")));
    let pythons = pythons.filter(|folder| is_named(folder, "python"));
    let sites =
        pythons.flat_map(|folder| ["site-packages", "dist-packages"].map(|site| folder.join(site)));
    let pointers = sites.flat_map(list).filter(|file| {
        let is_pointer = file.extension().is_some_and(|ending| ending == "pth")
            || is_named(file, "__editable__");
        is_pointer && file.metadata().is_ok_and(|found| found.len() < LARGEST_POINTER)
    });
    let texts = pointers.filter_map(|file| fs::read_to_string(file).ok());
    let folders = texts.flat_map(|text| import_folders(&text)).map(|folder| respell(&folder, root));
    folders.filter(|folder| Path::new(folder).starts_with(root)).collect()
}

/// A `.pth` file lists folders to import from. Setuptools' finder maps each package to its own.
fn import_folders(pointer: &str) -> Vec<String> {
    let listed = pointer.lines().filter(|line| line.starts_with('/')).map(str::trim);
    let mapping = pointer.lines().filter(|line| line.starts_with("MAPPING"));
    let mapped = mapping.flat_map(|line| line.split('\'')).filter(|word| word.starts_with('/'));
    let mapped = mapped.filter_map(|package| Some(package.rsplit_once('/')?.0));
    listed.chain(mapped).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_checkout_itself_is_moved() {
        let value = "/a/shop/bin:/a/shop-tools:/b/a/shop:/a/shop sqlite:////a/shop/db";
        assert_eq!(
            moved(value, Path::new("/a/shop"), Path::new("/s")),
            "/s/bin:/a/shop-tools:/b/a/shop:/s sqlite:////s/db"
        );
    }

    #[test]
    fn both_kinds_of_editable_install_are_read() {
        assert_eq!(import_folders("import os\n/a/shop/src\n"), ["/a/shop/src"]);
        let finder = "MAPPING: dict[str, str] = {'till': '/a/shop/till'}\n";
        assert_eq!(import_folders(finder), ["/a/shop"]);
    }
}
