//! Finds the tracked files that one of the owner's commands runs, so that a card cannot change what
//! judges it, or what runs unconfined.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::Repo;
use crate::ids::Oid;
use crate::text;

/// No real script loads more, and a longer file is a bundle or a binary.
const MOST_SCRIPTS: usize = 100;
const LONGEST_SCRIPT: usize = 256 * 1024;

impl Repo {
    /// A command's arguments as paths, and the files of `revision` that those load. It reads
    /// them as text, so a name that a script puts together is missed.
    pub fn find_scripts(&self, revision: &Oid, arguments: &[String]) -> Result<BTreeSet<PathBuf>> {
        let whole = arguments.iter().map(|word| word.rsplit('=').next().unwrap_or(word));
        let whole =
            whole.filter(|word| !word.starts_with('-') && !word.contains('\n') && word.len() < 256);
        let mut found: BTreeSet<PathBuf> =
            whole.filter_map(|word| self.inside(Path::new(word))).collect();
        let mut wanted = Vec::from_iter(found.clone());
        wanted.extend(self.loaded_by(&arguments.join(" "), Path::new("")));

        let mut tried = BTreeSet::new();
        while let Some(path) = wanted.pop().filter(|_| found.len() < MOST_SCRIPTS) {
            if tried.insert(path.clone())
                && let Some(content) = self.load_file(revision, &path.to_string_lossy())?
            {
                let script = str::from_utf8(&content).ok().filter(|it| it.len() <= LONGEST_SCRIPT);
                let folder = path.parent().unwrap_or(&path);
                wanted.extend(self.loaded_by(script.unwrap_or_default(), folder));
                found.insert(path);
            }
        }
        Ok(found)
    }

    /// The paths that a script in `folder` may load: what it runs or imports, and the files beside
    /// it that it names. Any other file that it names may be the card's work, which it is to judge.
    fn loaded_by(&self, script: &str, folder: &Path) -> Vec<PathBuf> {
        static LOADING: LazyLock<Regex> = LazyLock::new(|| {
            text::pattern(
                r#"(?m-u)(?:^|[\s;&|(])(?:(?:source|\.|-m|(?:ba|z)?sh|python3?|node|ruby|perl|exec|import|from|require)[ \t(]+["']?([\w./][\w./-]*)|(\./[\w./-]+))"#,
            )
        });
        let mut paths = Vec::new();
        for found in LOADING.captures_iter(script) {
            let name = found.get(1).or(found.get(2)).map_or("", |name| name.as_str());
            let module = name.trim_start_matches('.').replace('.', "/");
            let spellings = [
                name.to_owned(),
                format!("{name}.js"),
                format!("{module}.py"),
                format!("{module}/__main__.py"),
            ];
            paths.extend(spellings.iter().flat_map(|name| [name.into(), folder.join(name)]));
        }
        let beside = text::command_words(script)
            .filter_map(|word| Path::new(word).file_name().filter(|_| word.contains('.')));
        let is_own_folder = !folder.as_os_str().is_empty();
        paths.extend(beside.filter(|_| is_own_folder).map(|name| folder.join(name)));
        paths.iter().filter_map(|path| self.inside(path)).collect()
    }

    /// `path` from the top of the repository, unless it leads out of it.
    fn inside(&self, path: &Path) -> Option<PathBuf> {
        let mut inside = PathBuf::new();
        for part in path.strip_prefix(&self.root).unwrap_or(path).components() {
            match part {
                Component::Normal(name) => inside.push(name),
                Component::CurDir => {}
                Component::ParentDir if inside.pop() => {}
                _ => return None,
            }
        }
        inside.file_name().is_some().then_some(inside)
    }
}
