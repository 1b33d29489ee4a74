//! Reads `policy/rules.yaml` and `policy/rules-inventory.yaml`, and holds them against a repository.

use std::collections::BTreeSet;
use std::fs;

use globset::{Glob, GlobSet, GlobSetBuilder};
use regex::Regex;
use serde::Deserialize;

use crate::support::Repo;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Registry {
    version: u32,
    pub gates: Gates,
    pub rules: Vec<Rule>,
    doc_surfaces: Vec<Surface>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Gates {
    pub doc_drift: Gate,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Gate {
    Soft,
    Hard,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub id: String,
    kind: String,
    pub statement: String,
    pub statement_zh: String,
    owner_domain: String,
    severity: String,
    pub enforcement: Vec<Tie>,
    pub verification: Vec<Tie>,
    docs: Vec<Tie>,
}

/// Text that ties a file to a rule.
#[derive(Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub struct Tie {
    pub path: String,
    marker: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Surface {
    id: String,
    paths: Vec<String>,
    docs: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inventory {
    version: u32,
    coverage_sets: Vec<CoverageSet>,
    candidates: Vec<Candidate>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CoverageSet {
    id: String,
    purpose: String,
    roots: Vec<String>,
    include: Vec<String>,
    exclude: Vec<String>,
    allow_overlap_with: Vec<String>,
}

#[derive(Deserialize)]
struct Candidate {
    path: String,
    marker: String,
    #[serde(flatten)]
    class: Class,
}

#[derive(Deserialize)]
#[serde(tag = "classification", rename_all = "kebab-case")]
enum Class {
    Registered { rule_id: String },
    OutOfScope { reason: String },
}

pub fn load(repo: &Repo) -> (Registry, Inventory) {
    let registry: Registry = serde_yaml::from_str(&repo.read("policy/rules.yaml")).unwrap();
    let inventory: Inventory =
        serde_yaml::from_str(&repo.read("policy/rules-inventory.yaml")).unwrap();
    assert_eq!((registry.version, inventory.version), (2, 1));
    (registry, inventory)
}

impl Registry {
    pub fn faults(&self, repo: &Repo) -> Vec<String> {
        let (mut faults, mut seen) = (Vec::new(), BTreeSet::new());
        let grammar =
            Regex::new(r"^(I\d+ invariant|RL-[A-Z]+-\d{3} redline) (block|alert) \w").unwrap();
        for rule @ Rule { id, kind, severity, owner_domain, .. } in &self.rules {
            if !seen.insert(id)
                || !grammar.is_match(&format!("{id} {kind} {severity} {owner_domain}"))
            {
                faults.push(format!(
                    "{id} is there twice, or its id, kind, severity or domain is wrong"
                ));
            }
            for (name, ties) in [
                ("enforcement", &rule.enforcement),
                ("verification", &rule.verification),
                ("docs", &rule.docs),
            ] {
                faults.extend(ties.is_empty().then(|| format!("{id} has no {name}")));
                for Tie { path, marker } in ties {
                    let pattern = match name {
                        // An ignored test proves nothing to whoever runs `cargo test`.
                        "verification" => format!(r"#\[test\]\s+fn {marker}\("),
                        _ => whole(marker),
                    };
                    if !holds(repo, path, &pattern) {
                        faults.push(format!("{id}'s {name} is stale: {path} has no `{marker}`"));
                    }
                }
            }
        }
        faults
    }

    /// The surfaces whose code has changed since any of their pages last did.
    pub fn drift(&self, repo: &Repo) -> Vec<String> {
        let git = |args: &[&str], globs: &[String]| {
            let specs: Vec<_> = globs.iter().map(|glob| format!(":(glob){glob}")).collect();
            repo.git(args.iter().copied().chain(["--"]).chain(specs.iter().map(String::as_str)))
        };
        let drifts = self.doc_surfaces.iter().filter_map(|Surface { id, paths, docs }| {
            let written = git(&["rev-list", "-1", "HEAD"], docs);
            let since =
                if written.is_empty() { "HEAD".to_owned() } else { format!("{written}..HEAD") };
            let commits = git(&["rev-list", "--count", &since], paths);
            (commits != "0")
                .then(|| format!("{id}: {commits} commit(s) since {} changed", docs.join(" or ")))
        });
        drifts.collect()
    }
}

impl Inventory {
    pub fn faults(&self, repo: &Repo, registry: &Registry) -> Vec<String> {
        let mut faults = Vec::new();
        let covered: Vec<_> = self.coverage_sets.iter().map(|set| (set, set.files(repo))).collect();
        for (set, files) in &covered {
            faults.extend(files.is_empty().then(|| format!("{} covers no file", set.id)));
            for file in
                files.iter().filter(|file| self.candidates.iter().all(|it| it.path != **file))
            {
                faults.push(format!("{file} is not classified. {}", set.purpose));
            }
            for (other, theirs) in &covered {
                let is_allowed = other.id == set.id || set.allow_overlap_with.contains(&other.id);
                if !is_allowed && !files.is_disjoint(theirs) {
                    faults.push(format!("{} overlaps {} without saying so", set.id, other.id));
                }
            }
        }
        for Candidate { path, marker, class } in &self.candidates {
            let tie = Tie { path: path.clone(), marker: marker.clone() };
            let enforces =
                |id| registry.rules.iter().any(|it| it.id == id && it.enforcement.contains(&tie));
            faults.extend(match class {
                _ if !covered.iter().any(|(_, files)| files.contains(path)) => {
                    Some(format!("{path} is in no coverage set"))
                }
                _ if !holds(repo, path, &whole(marker)) => {
                    Some(format!("{path} has no `{marker}`"))
                }
                Class::Registered { rule_id } if !enforces(rule_id.as_str()) => {
                    Some(format!("{path} is registered to {rule_id}, which does not name it"))
                }
                Class::OutOfScope { reason } if reason.is_empty() => {
                    Some(format!("{path} has no reason"))
                }
                Class::Registered { .. } | Class::OutOfScope { .. } => None,
            });
        }
        faults
    }
}

impl CoverageSet {
    fn files(&self, repo: &Repo) -> BTreeSet<String> {
        let (include, exclude) = (globs(&self.include), globs(&self.exclude));
        let mut open: Vec<_> = self.roots.iter().map(|root| repo.path.join(root)).collect();
        let mut files = BTreeSet::new();
        while let Some(path) = open.pop() {
            let name = path.strip_prefix(&repo.path).unwrap().to_str().unwrap();
            if path.is_dir() {
                open.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
            } else if path.exists() && include.is_match(name) && !exclude.is_match(name) {
                files.insert(name.to_owned());
            }
        }
        files
    }
}

fn globs(patterns: &[String]) -> GlobSet {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        set.add(Glob::new(pattern).unwrap());
    }
    set.build().unwrap()
}

/// So that `fn gate` is not found in `fn gate_holds`.
fn whole(marker: &str) -> String {
    format!(r"{}\b", regex::escape(marker))
}

fn holds(repo: &Repo, path: &str, pattern: &str) -> bool {
    repo.path.join(path).is_file() && Regex::new(pattern).unwrap().is_match(&repo.read(path))
}
