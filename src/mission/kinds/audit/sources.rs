//! Picks out the code that a project's authors maintain from all that git tracks.
//!
//! Vendored, generated and built files are left out. A published package often ships nothing but
//! its build, and then that build is its code, counted once however many flavours it comes in.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::git::Repo;
use crate::ids::Oid;

/// Text by path from the top of the project.
pub type Texts = BTreeMap<String, String>;

const LANGUAGES: [(&str, &str); 14] = [
    ("Rust", "rs"),
    ("JavaScript", "js jsx mjs cjs vue svelte"),
    ("TypeScript", "ts tsx mts cts"),
    ("Python", "py"),
    ("Go", "go"),
    ("Java", "java"),
    ("Kotlin", "kt"),
    ("C", "c h"),
    ("C++", "cc cpp cxx hpp"),
    ("C#", "cs"),
    ("Ruby", "rb"),
    ("PHP", "php"),
    ("Swift", "swift"),
    ("Shell", "sh bash"),
];
/// Files that say what an import means, and how the project is checked.
const SETTINGS: &str =
    "Cargo.toml package.json go.mod tsconfig.json jsconfig.json pyproject.toml .gitattributes";
const FOREIGN: &str = "node_modules vendor vendored third_party third-party bower_components .roll \
    .yarn .venv site-packages generated __generated__";
const GENERATED_NAMES: &str = ".min. .bundle. .generated. .gen. .pb. _pb2. _pb2_grpc.";
const OUTPUT: &str = "dist build out esm cjs umd";
/// Folders that tell one build of a module from another.
const FLAVOURS: &str =
    "src lib dist build out esm esm5 es es5 es6 cjs commonjs umd types typings module";

#[derive(Default)]
pub struct Sources {
    /// Tests included.
    pub code: Texts,
    pub settings: Texts,
    /// Code that nobody maintains here.
    pub left_out: BTreeSet<String>,
}

pub fn is_one_of(words: &str, word: &str) -> bool {
    words.split(' ').any(|known| known == word)
}

/// The folder, empty at the top, and the name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// A file's name up to its first dot.
pub fn stem(path: &str) -> &str {
    let name = split(path).1.trim_start_matches('.');
    name.split('.').next().unwrap_or(name)
}

/// The folders that hold `path`, the nearest first and the top last.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.rmatch_indices('/').map(|(at, _)| &path[..at]).chain([""])
}

/// Follows `relative` from `folder`.
pub fn join(folder: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            part => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn language(path: &str) -> Option<&'static str> {
    let extension = split(path).1.rsplit_once('.')?.1;
    LANGUAGES.iter().find(|(_, known)| is_one_of(known, extension)).map(|&(name, _)| name)
}

/// The files that agents will see: those of `HEAD`, or of the checkout before its first commit.
pub fn list_tracked(repo: &Repo) -> Result<(Oid, Vec<String>)> {
    let tree = repo.find_commit("HEAD")?.map_or_else(|| repo.snapshot_checkout(), Ok)?;
    let files = repo.list_files(&tree)?.into_iter().filter(|(_, entry)| entry.is_file());
    Ok((tree, files.filter_map(|(path, _)| path.into_os_string().into_string().ok()).collect()))
}

impl Sources {
    pub fn load(repo: &Repo) -> Result<Self> {
        let (tree, paths) = list_tracked(repo)?;
        let mut texts = Texts::new();
        for path in paths {
            if language(&path).is_some() || is_one_of(SETTINGS, split(&path).1) {
                let bytes = if is_foreign(&path) { None } else { repo.load_file(&tree, &path)? };
                let text = String::from_utf8_lossy(bytes.as_deref().unwrap_or_default());
                texts.insert(path, text.trim_start_matches('\u{feff}').replace("\r\n", "\n"));
            }
        }
        Ok(Self::pick(texts))
    }

    pub fn pick(texts: Texts) -> Self {
        let (code, settings) = texts.into_iter().partition(|(path, _)| language(path).is_some());
        let mut sources = Self { code, settings, left_out: BTreeSet::new() };
        let marked = sources.marked_in_attributes();
        sources.leave_out(|_, path, text| {
            is_foreign(path) || is_generated(path, text) || marked.iter().any(|m| m.is_match(path))
        });
        let mut sizes: BTreeMap<(String, bool), usize> = BTreeMap::new();
        for (path, text) in &sources.code {
            let (package, inside) = sources.in_package(path);
            // Beside a `src/`, a build is a build however large it is.
            let lines = if inside.starts_with("src/") { 1 << 24 } else { text.lines().count() };
            *sizes.entry((package.to_owned(), is_output(inside))).or_default() += lines;
        }
        sources.leave_out(|sources, path, _| {
            let (package, inside) = sources.in_package(path);
            let size = |built| sizes.get(&(package.to_owned(), built)).copied().unwrap_or(0);
            is_output(inside) && size(false) >= size(true)
        });
        sources.leave_out_twins();
        sources
    }

    fn leave_out(&mut self, is_unwanted: impl Fn(&Self, &str, &str) -> bool) {
        let unwanted = self.code.iter().filter(|(path, text)| is_unwanted(self, path, text));
        let unwanted: Vec<String> = unwanted.map(|(path, _)| path.clone()).collect();
        self.left_out.extend(unwanted);
        self.code.retain(|path, _| !self.left_out.contains(path));
    }

    /// Of `src/a.ts`, `lib/a.js`, `dist/esm/a.js` and `a.d.ts`, one stays.
    fn leave_out_twins(&mut self) {
        let module = |sources: &Self, path: &str| {
            let (package, inside) = sources.in_package(path);
            let (folder, name) = split(inside);
            let folders = folder.split('/').skip_while(|part| is_one_of(FLAVOURS, part));
            let name = name.rsplit_once('.').map_or(name, |(name, _)| name.trim_end_matches(".d"));
            let module = format!("{package}:{}/{name}", folders.collect::<Vec<_>>().join("/"));
            let declares = [".d.ts", ".d.mts", ".d.cts"].iter().any(|end| path.ends_with(end));
            let is_plain = language(path) == Some("JavaScript");
            let rank = (declares, is_output(inside), is_plain, inside.contains("cjs"), path.len());
            language(path).is_some_and(|name| name.ends_with("Script")).then_some((module, rank))
        };
        let mut best = BTreeMap::new();
        for path in self.code.keys() {
            if let Some((module, rank)) = module(self, path) {
                let kept = best.entry(module).or_insert((rank, path.clone()));
                *kept = kept.clone().min((rank, path.clone()));
            }
        }
        self.leave_out(|sources, path, _| {
            module(sources, path).is_some_and(|(module, (declares, built, is_plain, ..))| {
                let ((.., best_is_plain, _, _), best) = &best[&module];
                let is_beside = split(best).0 == split(path).0;
                let is_compiled = is_plain && !best_is_plain && !path.contains("src/");
                best != path && (built || is_beside && is_plain || is_compiled || declares)
            })
        });
    }

    /// The folder of the npm package that holds `path`, and the rest of the path.
    fn in_package<'a>(&self, path: &'a str) -> (&'a str, &'a str) {
        let is_package = |folder: &&str| {
            self.settings.contains_key(&join(folder, "package.json"))
                && !folder.split('/').any(|part| is_one_of(OUTPUT, part))
        };
        let package = ancestors(path).find(is_package).unwrap_or("");
        (package, path[package.len()..].trim_start_matches('/'))
    }

    fn marked_in_attributes(&self) -> Vec<globset::GlobMatcher> {
        let marks = "linguist-generated linguist-generated=true linguist-vendored \
            linguist-vendored=true";
        let lines = self.settings.get(".gitattributes").into_iter().flat_map(|text| text.lines());
        let glob = |line: &str| {
            let mut words = line.split_whitespace();
            let pattern = words.next().filter(|_| words.any(|word| is_one_of(marks, word)))?;
            let depth = if pattern.contains('/') { "" } else { "**/" };
            // As in git, a pattern that makes no sense matches nothing.
            globset::Glob::new(&format!("{depth}{}", pattern.trim_start_matches('/'))).ok()
        };
        lines.filter_map(glob).map(|glob| glob.compile_matcher()).collect()
    }
}

fn is_foreign(path: &str) -> bool {
    split(path).0.split('/').any(|folder| is_one_of(FOREIGN, folder))
}

fn is_output(inside_package: &str) -> bool {
    inside_package.split_once('/').is_some_and(|(first, _)| is_one_of(OUTPUT, first))
}

fn is_generated(path: &str, text: &str) -> bool {
    let says_so = |line: &str| {
        let line = line.trim_start().to_lowercase();
        line.starts_with(['/', '#', '*'])
            && (line.contains("@generated")
                || line.contains("generated") && line.contains("do not edit"))
    };
    let is_minified = text.len() > 5000 && text.len() > 500 * text.lines().count();
    GENERATED_NAMES.split(' ').any(|mark| split(path).1.contains(mark))
        || text.lines().take(5).any(says_so)
        || is_minified
}
