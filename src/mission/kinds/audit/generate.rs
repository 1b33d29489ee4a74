//! Slices a project into parcels that one auditor can read, and picks the seams between them.
//!
//! Parcels follow the folders, since those are how the authors think of their code. Every parcel
//! costs two paid steps and every seam one, so small folders share a parcel, and only the seams
//! that carry the most are kept.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::imports::{self, Imports};
use super::manifest::{AuditManifest, Boundary, Component, MOST_LINES};
use super::sources::{Sources, ancestors, is_one_of, join, language, split, stem};
use crate::evidence::inspect::TestFiles;
use crate::text;

/// Folders that hold modules, and whose own names say nothing.
const CONTAINERS: &str = "src lib dist build packages crates apps internal pkg cmd main java";
const MOST_SEAMS: usize = 12;
const SEAMS_OF_ONE: usize = 3;
/// A lone file smaller than this is no component.
const LARGE_FILE: usize = 500;
/// So few lines go with a neighbour even if they have nothing to do with it.
const SCRAPS: usize = 200;

struct Parcel<'a> {
    /// The folder or the file that it is named after.
    place: String,
    files: Vec<&'a str>,
    /// It is what the folder's larger parts left over.
    is_rest: bool,
}

struct Slicer<'a> {
    lines: BTreeMap<&'a str, usize>,
    imports: Imports<'a>,
    total: usize,
}

pub fn generate(repo: &str, sources: &Sources, tests: &TestFiles) -> AuditManifest {
    let size = |(path, text): (_, &String)| (String::as_str(path), text.lines().count());
    let (test_lines, lines): (BTreeMap<_, _>, BTreeMap<_, _>) =
        sources.code.iter().map(size).partition(|(path, _)| tests.contains(path));
    let slicer = Slicer { total: lines.values().sum(), lines, imports: imports::find(sources) };
    let code: Vec<&str> = slicer.lines.keys().copied().collect();
    let mut parcels = slicer.slice("", code.clone());
    parcels.sort_by(|a, b| a.place.cmp(&b.place));
    let ids = name(&parcels);
    let owners: BTreeMap<&str, usize> = (parcels.iter().enumerate())
        .flat_map(|(at, parcel)| parcel.files.iter().map(move |&file| (file, at)))
        .collect();
    // The files imported across each pair of parcels, once for each file that imports them.
    let mut links: BTreeMap<(usize, usize), Vec<&str>> = BTreeMap::new();
    let mut seam_links = links.clone();
    for &(from, to) in &slicer.imports {
        if let Some((&a, &b)) = owners.get(from).zip(owners.get(to)).filter(|(a, b)| a != b) {
            links.entry((a, b)).or_default().push(to);
            // A stray file that a parcel took in, such as an index, does not speak for it.
            if from.starts_with(&parcels[a].place) {
                seam_links.entry((a, b)).or_default().push(to);
            }
        }
    }
    let test_files: Vec<&str> = test_lines.keys().copied().collect();
    let tested: Vec<_> = test_files.iter().map(|test| slicer.tested_by(test, &owners)).collect();
    let everything: Vec<&str> = sources.code.keys().map(String::as_str).collect();

    let component = |(at, parcel): (usize, &Parcel)| {
        let others = code.iter().filter(|file| owners[*file] != at);
        let owned_paths = cover(&parcel.files, others.copied());
        let is_below = |file: &&str| {
            owned_paths.iter().filter_map(|it| it.strip_suffix("**")).any(|it| file.starts_with(it))
        };
        let left_out: Vec<_> = sources.left_out.iter().map(|it| &**it).filter(is_below).collect();
        // A test that belongs to no one parcel may drive any of them from outside.
        let (mine, not): (Vec<_>, Vec<_>) =
            (test_files.iter().zip(&tested)).partition(|(_, of)| of.is_none_or(|of| of == at));
        let mine: Vec<&str> = mine.into_iter().map(|(test, _)| *test).collect();
        let not_mine = not.into_iter().map(|(test, _)| *test).chain(code.iter().copied());
        let mut test_location = cover(&mine, not_mine);
        if test_location.len() > 12 {
            test_location = cover(&mine, code.iter().copied());
        }
        if parcel.files.iter().any(|file| sources.code[*file].contains("#[cfg(test)]")) {
            test_location.extend(owned_paths.iter().cloned());
        }
        let uses: Vec<usize> = links.keys().filter(|it| it.0 == at).map(|it| it.1).collect();
        let used = links.iter().filter(|((_, to), _)| *to == at);
        let mut risk_hints: Vec<String> =
            (uses.iter().filter(|&&to| links.contains_key(&(to, at))))
                .map(|&other| format!("It and {} import each other.", ids[other]))
                .collect();
        for file in parcel.files.iter().filter(|file| slicer.lines[**file] > 1000) {
            risk_hints.push(format!("{file} has {} lines.", slicer.lines[file]));
        }
        if test_location.is_empty() {
            risk_hints.push("No tests were found for it.".to_owned());
        }
        Component {
            id: ids[at].clone(),
            description: describe(parcel),
            lines: Some(slicer.size(&parcel.files)),
            forbidden_paths: cover(&left_out, everything.iter().copied()),
            upstream_deps: uses.iter().map(|&to| ids[to].clone()).collect(),
            downstream_consumers: used.clone().map(|((from, _), _)| ids[*from].clone()).collect(),
            public_interfaces: most_used(used.flat_map(|(_, files)| files).copied().collect()),
            owned_paths,
            test_location,
            risk_hints,
        }
    };
    let mut languages: BTreeMap<&str, usize> = BTreeMap::new();
    for (file, lines) in &slicer.lines {
        *languages.entry(language(file).unwrap_or("?")).or_default() += lines;
    }
    AuditManifest {
        version: "1.0.0".to_owned(),
        repo: repo.to_owned(),
        language: languages.into_iter().max_by_key(|it| it.1).map(|it| it.0.to_owned()),
        total_source_lines: Some(slicer.total),
        total_test_lines: Some(test_lines.values().sum()),
        components: parcels.iter().enumerate().map(component).collect(),
        boundaries: seams(&seam_links, &parcels, &ids),
    }
}

impl<'a> Slicer<'a> {
    fn size(&self, files: &[&str]) -> usize {
        files.iter().map(|file| self.lines[file]).sum()
    }

    /// Less than this does not earn a parcel of its own.
    fn floor(&self) -> usize {
        (self.total / 20).min((self.total / 100).clamp(1000, MOST_LINES / 2))
    }

    fn slice(&self, folder: &str, files: Vec<&'a str>) -> Vec<Parcel<'a>> {
        // `cart.rs` goes with `cart/`, and `cart.c` with `cart.h`.
        let mut modules: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        let mut rest = Vec::new();
        for file in files {
            match file.strip_prefix(folder).filter(|it| folder.is_empty() || it.starts_with('/')) {
                Some(inside) => {
                    let folder = inside.trim_start_matches('/').split_once('/');
                    modules.entry(folder.map_or(stem(file), |it| it.0)).or_default().push(file);
                }
                None => rest.push(file),
            }
        }
        let mut parcels = Vec::new();
        for (name, files) in modules {
            let (place, size) = (join(folder, name), self.size(&files));
            let is_folder = files.iter().any(|file| file.starts_with(&format!("{place}/")));
            let holds_modules = folder.is_empty() && is_one_of(CONTAINERS, name);
            if size
                < if is_folder {
                    self.floor()
                } else {
                    (self.total / 12).clamp(LARGE_FILE, MOST_LINES)
                }
            {
                rest.extend(files);
            } else if is_folder && (size > MOST_LINES || holds_modules || size * 4 > self.total * 3)
            {
                parcels.extend(self.slice(&place, files));
            } else {
                parcels.push(Parcel { place, files, is_rest: false });
            }
        }
        self.place_rest(folder, rest, &mut parcels);
        parcels
    }

    /// A folder's small parts share parcels, or join the neighbour that they have most to do with.
    fn place_rest(&self, folder: &str, rest: Vec<&'a str>, parcels: &mut Vec<Parcel<'a>>) {
        let size = self.size(&rest);
        let ties = |parcel: &Parcel| {
            let joins = |a, b| rest.contains(a) && parcel.files.contains(b);
            self.imports.iter().filter(|(a, b)| joins(a, b) || joins(b, a)).count()
        };
        if size < self.floor().max(1)
            && let Some(host) = (parcels.iter_mut())
                .filter(|parcel| self.size(&parcel.files) + size <= MOST_LINES)
                .filter(|parcel| size < SCRAPS || ties(parcel) > 0)
                .max_by_key(|parcel| (ties(parcel), Reverse(self.size(&parcel.files))))
        {
            return host.files.extend(rest);
        }
        let share = size.div_ceil(size.div_ceil(MOST_LINES).max(1)).max(1);
        let (mut filled, is_rest) = (share, !parcels.is_empty());
        for file in rest {
            if filled >= share || filled + self.lines[file] > MOST_LINES {
                parcels.push(Parcel { place: folder.to_owned(), files: Vec::new(), is_rest });
                filled = 0;
            }
            filled += self.lines[file];
            parcels.last_mut().into_iter().for_each(|parcel| parcel.files.push(file));
        }
    }

    /// The parcel that a test is for: the one that it imports most, or else the one around it.
    fn tested_by(&self, test: &'a str, owners: &BTreeMap<&str, usize>) -> Option<usize> {
        let below = |folder: &str| -> BTreeSet<usize> {
            let folder = format!("{folder}/");
            let files = owners.range(folder.as_str()..);
            files.take_while(|(file, _)| file.starts_with(&folder)).map(|(_, &at)| at).collect()
        };
        let around = ancestors(test).map(below).find(|parcels| !parcels.is_empty());
        if let Some(parcels) = around.filter(|parcels| parcels.len() == 1) {
            return parcels.first().copied();
        }
        // A test that imports a package's front door may be about anything behind it.
        let imported = self.imports.range((test, "")..).take_while(|(from, _)| *from == test);
        let imported = imported.filter(|(_, to)| !is_one_of("index lib __init__", stem(to)));
        let imported: Vec<usize> = imported.filter_map(|(_, to)| owners.get(to).copied()).collect();
        imported.iter().copied().max_by_key(|at| imported.iter().filter(|it| *it == at).count())
    }
}

/// The shortest names that tell the parcels apart.
fn name(parcels: &[Parcel]) -> Vec<String> {
    let ending = |parcel: &Parcel, length: usize| {
        let telling = parcel.place.split('/').filter(|part| !is_one_of(CONTAINERS, part));
        let parts: Vec<_> = telling.map(|part| part.trim_start_matches('.')).collect();
        match parts[parts.len().saturating_sub(length)..].join("-") {
            _ if parcel.place.is_empty() => "root".to_owned(),
            name if parcel.is_rest && name.is_empty() => format!("{}-rest", split(&parcel.place).1),
            name if parcel.is_rest => format!("{name}-rest"),
            name if !name.is_empty() => name,
            _ => split(&parcel.place).1.to_owned(),
        }
    };
    let mut ids: Vec<String> = Vec::new();
    for parcel in parcels {
        let is_clear = |&length: &usize| {
            let mut others = parcels.iter().filter(|other| other.place != parcel.place);
            others.all(|other| ending(other, length) != ending(parcel, length))
        };
        // Beside `cli-rest`, a bare `mission` would not say that it is the one in `cli`.
        let is_whole = |other: &Parcel| other.is_rest && other.place == split(&parcel.place).0;
        let shortest = if parcels.iter().any(is_whole) { 2 } else { 1 };
        let name = ending(parcel, (shortest..4).find(is_clear).unwrap_or(4));
        let names = [name.clone()].into_iter().chain((2..).map(|n| format!("{name}-{n}")));
        let mut free = names.filter(|name| !ids.contains(name));
        ids.extend(free.next());
    }
    ids
}

fn describe(parcel: &Parcel) -> String {
    match (&parcel.files[..], parcel.place.as_str()) {
        ([file], _) => (*file).to_owned(),
        (files, "") => format!("{} files outside the other components", files.len()),
        (files, place) => format!("{} files, in or beside {place}", files.len()),
    }
}

/// The fewest globs that match `files` and none of `others`.
fn cover<'a>(files: &[&str], others: impl Iterator<Item = &'a str>) -> Vec<String> {
    let shared: BTreeSet<&str> = others.flat_map(ancestors).chain([""]).collect();
    let glob = |file: &&str| match ancestors(file).filter(|it| !shared.contains(it)).last() {
        Some(folder) => format!("{}/**", globset::escape(folder)),
        None => globset::escape(file),
    };
    files.iter().map(glob).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The five that are named most often, and of equals the first by path.
fn most_used(mut files: Vec<&str>) -> Vec<String> {
    files.sort();
    text::commonest(files).into_iter().take(5).map(|(file, _)| file.to_owned()).collect()
}

/// One for each pair that matters. A cycle counts double, and an import of what everything
/// imports counts little, as do a folder's odds and ends, so that helpers do not take every place.
fn seams(
    links: &BTreeMap<(usize, usize), Vec<&str>>,
    parcels: &[Parcel],
    ids: &[String],
) -> Vec<Boundary> {
    let count = |from, to| links.get(&(from, to)).map_or(0, Vec::len);
    let weight = |from, to| {
        count(from, to) as f64 / (links.keys().filter(|link| link.1 == to).count().max(1) as f64)
    };
    let score = |&(a, b): &(usize, usize)| {
        let factor = match count(b, a) {
            _ if parcels[a].is_rest || parcels[b].is_rest => 0.25,
            0 => 1.0,
            _ => 2.0,
        };
        (weight(a, b) + weight(b, a)) * factor
    };
    let heavier = links.keys().filter(|&&(a, b)| (count(a, b), b) > (count(b, a), a));
    let mut pairs: Vec<_> = heavier.map(|pair| (score(pair), *pair)).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let most = ids.len().min(MOST_SEAMS);
    if pairs.len() > most {
        let mut seen = vec![0; ids.len()];
        pairs.retain(|&(_, (a, b))| {
            let has_room = seen[a].max(seen[b]) < SEAMS_OF_ONE;
            [a, b].into_iter().for_each(|at| seen[at] += usize::from(has_room));
            has_room
        });
    }
    let boundary = |(_, (a, b)): (f64, (usize, usize))| {
        let (from, to, there, back) = (ids[a].clone(), ids[b].clone(), count(a, b), count(b, a));
        Boundary {
            id: format!("{from}--{to}"),
            interface: most_used(links[&(a, b)].clone()).join(", "),
            contract: format!("Imports from {from} to {to}: {there}. The other way: {back}."),
            from,
            to,
            components: Vec::new(),
        }
    };
    pairs.into_iter().take(most).map(boundary).collect()
}

#[cfg(test)]
mod tests {
    use super::{Parcel, name};

    #[test]
    fn a_part_of_a_sliced_folder_is_named_after_it() {
        let places = [("src", true), ("src/git", false), ("src/cli", true), ("src/cli/run", false)];
        let parcels = places.map(|(place, is_rest)| Parcel {
            place: place.to_owned(),
            files: Vec::new(),
            is_rest,
        });
        assert_eq!(name(&parcels), ["src-rest", "git", "cli-rest", "cli-run"]);
    }
}
