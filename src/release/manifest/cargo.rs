//! A Cargo package's or workspace's version: in its manifests, in what members ask of each other,
//! and in the lockfile.

use std::ops::Range;

use anyhow::Result;
use globset::GlobBuilder;
use toml_edit::{Item, TableLike};

use super::{Declaration, Files, item_at, packages, parse_toml, place_in, place_of};

const FILE: &str = "Cargo.toml";
const LOCK: &str = "Cargo.lock";

/// The manifests among `paths` that the workspace lists, or that its root depends on by path.
pub fn members<'a>(files: &Files, paths: &[&'a str]) -> Result<Vec<&'a str>> {
    let Some(root) = parse_toml(files, FILE)? else { return Ok(Vec::new()) };
    let listed = item_at(root.as_item(), &["workspace", "members"]).and_then(Item::as_array);
    let listed = listed.into_iter().flatten().filter_map(|folder| folder.as_str());
    let needed = dependencies(root.as_item()).filter_map(|(_, need)| need.get("path")?.as_str());
    let mut globs = Vec::new();
    for folder in listed.chain(needed) {
        let folder = folder.trim_start_matches("./").trim_end_matches('/');
        let glob = GlobBuilder::new(&format!("{folder}/{FILE}")).literal_separator(true).build()?;
        globs.push(glob.compile_matcher());
    }
    Ok(paths.iter().copied().filter(|path| globs.iter().any(|glob| glob.is_match(path))).collect())
}

/// The members that state a version instead of inheriting one. A release leaves them as they are.
pub fn versioned_members(files: &Files) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for path in files.keys().filter(|path| path.ends_with(FILE) && *path != FILE) {
        let Some(member) = parse_toml(files, path)? else { continue };
        let version = item_at(member.as_item(), &["package", "version"]).and_then(Item::as_str);
        found.extend(version.filter(|version| *version != "0.0.0").map(|_| path.clone()));
    }
    Ok(found)
}

pub fn find(files: &Files) -> Result<Option<Declaration>> {
    let Some(root) = parse_toml(files, FILE)? else { return Ok(None) };
    let place = |keys| place_of(root.raw(), item_at(root.as_item(), keys)?);
    let (own, shared) =
        (place(&["package", "version"]), place(&["workspace", "package", "version"]));
    let Some(first) = own.or(shared.clone()) else { return Ok(None) };
    let mut found = Declaration::at(FILE, root.raw(), first.clone());
    let old = found.written.clone();
    let shared = shared.filter(|range| root.raw()[range.clone()] == old);
    found.places.extend(
        shared.clone().filter(|range| *range != first).map(|range| (FILE.to_owned(), range)),
    );

    let mut manifests = Vec::new();
    for path in files.keys().filter(|path| path.ends_with(FILE)) {
        manifests.extend(parse_toml(files, path)?.map(|manifest| (path, manifest)));
    }
    let names = manifests.iter().filter_map(|(path, manifest)| {
        let package = manifest.get("package")?;
        let version = package.get("version")?;
        let inherits = shared.is_some() && version.get("workspace").is_some();
        (inherits || (*path == FILE && version.is_str())).then_some(package.get("name")?.as_str()?)
    });
    let names: Vec<&str> = names.collect();
    for (path, manifest) in &manifests {
        let places = dependencies(manifest.as_item()).filter_map(|(key, need)| {
            let name = need.get("package").and_then(Item::as_str).unwrap_or(key);
            need.get("path").filter(|_| names.contains(&name))?;
            requirement_in(manifest.raw(), need.get("version")?)
        });
        found.places.extend(places.map(|range| ((*path).clone(), range)));
    }

    let Some(lock) = parse_toml(files, LOCK)? else { return Ok(Some(found)) };
    for package in packages(lock.as_item()).filter(|package| !package.contains_key("source")) {
        let is_own =
            package.get("name").and_then(Item::as_str).is_some_and(|name| names.contains(&name));
        let version = package.get("version").filter(|_| is_own);
        let mut places = Vec::from_iter(version.and_then(|version| place_of(lock.raw(), version)));
        // A name that two packages share is followed by the version.
        for need in package.get("dependencies").and_then(Item::as_array).into_iter().flatten() {
            if let Some((name, version)) = need.as_str().and_then(|need| need.split_once(' '))
                && let Some(span) = need.span().filter(|_| names.contains(&name) && version == old)
            {
                places.push(span.end - 1 - old.len()..span.end - 1);
            }
        }
        found.places.extend(places.into_iter().map(|range| (LOCK.to_owned(), range)));
    }
    Ok(Some(found))
}

/// The number in `1.2`, `=1.2.3` or `^1`. A range that someone spelt out is left to them.
fn requirement_in(text: &str, item: &Item) -> Option<Range<usize>> {
    let number = item.as_str()?.trim_start_matches(['=', '^', '~', ' ']);
    let is_plain = number.starts_with(|c: char| c.is_ascii_digit()) && !number.contains([',', '*']);
    place_in(text, item, number).filter(|_| is_plain)
}

fn dependencies(manifest: &Item) -> impl Iterator<Item = (&str, &Item)> {
    let targets = manifest.get("target").and_then(Item::as_table_like).into_iter();
    let targets = targets.flat_map(TableLike::iter).map(|(_, target)| target);
    let owners = [manifest].into_iter().chain(manifest.get("workspace")).chain(targets);
    let tables = owners.flat_map(|owner| {
        let kinds = ["dependencies", "dev-dependencies", "build-dependencies"];
        kinds.into_iter().filter_map(|kind| owner.get(kind)?.as_table_like())
    });
    tables.flat_map(TableLike::iter)
}
