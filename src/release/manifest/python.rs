//! A Python package's version: in `pyproject.toml` and `uv.lock`, in setuptools' files, and as
//! `__version__`.

use anyhow::Result;

use super::{Declaration, Files, item_at, packages, parse_toml, place_of};
use crate::text::pattern;

const MODULES: [&str; 5] =
    ["__init__.py", "__about__.py", "__version__.py", "_version.py", "version.py"];

/// Those of a commit's `paths` that may assign the package's version.
pub fn sources<'a>(paths: &[&'a str]) -> Vec<&'a str> {
    if !["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|name| paths.contains(name)) {
        return Vec::new();
    }
    let is_source = |path: &&str| match path.trim_start_matches("src/").split_once('/') {
        Some((package, module)) => MODULES.contains(&module) && !package.starts_with("test"),
        None => path.ends_with(".py") || *path == "setup.cfg",
    };
    paths.iter().copied().filter(is_source).collect()
}

pub fn find_in_sources(files: &Files) -> Vec<Declaration> {
    let assigned = |name: &str| {
        pattern(&format!(r#"(?m){name}\s*(?::\s*str\s*)?=\s*["']([0-9][\w.+-]*)["']"#))
    };
    let (in_setup, in_module) =
        (assigned(r"\b(?:version|VERSION|__version__)"), assigned("^__version__"));
    let in_settings =
        pattern(r"(?m)^\[metadata\].*\n(?:(?:[^\[\n].*)?\n)*?version\s*[=:]\s*([0-9][\w.+-]*)");
    let declared = files.iter().filter_map(|(path, file)| {
        let form = match path.as_str() {
            "setup.py" => &in_setup,
            "setup.cfg" => &in_settings,
            _ => path.ends_with(".py").then_some(&in_module)?,
        };
        Some(Declaration::at(path, &file.text, form.captures(&file.text)?.get(1)?.range()))
    });
    let mut declared: Vec<_> = declared.collect();
    declared.sort_by_key(|one| !one.file.starts_with("setup."));
    declared
}

pub fn find(files: &Files) -> Result<Option<Declaration>> {
    const FILE: &str = "pyproject.toml";
    let Some(project) = parse_toml(files, FILE)? else { return Ok(None) };
    let keys = [&["project", "version"][..], &["tool", "poetry", "version"]];
    let mut places =
        keys.iter().filter_map(|keys| place_of(project.raw(), item_at(project.as_item(), keys)?));
    let Some(first) = places.next() else { return Ok(None) };
    let mut found = Declaration::at(FILE, project.raw(), first);
    found.places.extend(places.map(|range| (FILE.to_owned(), range)));
    if let Some(lock) = parse_toml(files, "uv.lock")? {
        let is_here = |package: &&toml_edit::Table| {
            let source = |kind| package.get("source")?.get(kind)?.as_str();
            source("editable").or(source("virtual")) == Some(".")
        };
        let own = packages(lock.as_item()).filter(is_here);
        let places = own.filter_map(|package| place_of(lock.raw(), package.get("version")?));
        found.places.extend(places.map(|range| ("uv.lock".to_owned(), range)));
    }
    Ok(Some(found))
}
