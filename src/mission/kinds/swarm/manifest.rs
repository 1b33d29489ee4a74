//! `swarm-manifest.json`: who owns which files, and which stages to run.
//!
//! Patterns may overlap, but every file has at most one owner: tests come first, then frontend,
//! bridge, a project's own domains, backend and infra.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::lang::{Message, msg};
use crate::mission::kinds::audit::sources::{Sources, ancestors, is_one_of};
use crate::mission::kinds::manifest::{ManifestFile, globs, prose};
use crate::role::contract::WriteScope;

pub const FILE: &str = "swarm-manifest.json";
/// In the order that they run.
pub const STAGES: [&str; 6] = ["health-a", "health-b", "health-c", "feature", "treatment", "final"];

const SHAPE: &str = r#"write {"domains": [{"id": "backend", "role": "swarm-backend-agent", "patterns": ["src/**"]}], "stages": ["health-a"]}"#;
const TESTS: &str = "**/{test,tests,__tests__,e2e,testdata}/** spec/** **/*.{test,spec}.* \
    **/*_test.* **/test_*.py **/{tests.rs,conftest.py}";
const FRONTEND: &str = "**/*.{tsx,jsx,vue,svelte,astro,css,scss,html} \
    **/{components,pages,ui,renderer,frontend}/**";
const BRIDGE: &str = "**/{bridge,ipc,preload,adapters,protocol}/** **/{bridge,ipc,preload}.*";
const NOT_PRODUCT: &str = "test tests __tests__ e2e spec scripts docs doc examples benches ci";

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SwarmManifest {
    #[serde(skip_deserializing)]
    pub version: String,
    #[serde(default, deserialize_with = "prose")]
    pub repo: String,
    #[serde(default, deserialize_with = "prose")]
    pub repo_type: String,
    pub domains: Vec<Domain>,
    pub stages: Vec<SwarmStage>,
    #[serde(default)]
    pub exclusive_ownership: Ownership,
    /// What the build gate runs before the project's test command. Absent, it is detected.
    pub checks: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Domain {
    #[serde(deserialize_with = "prose")]
    pub id: String,
    pub role: String,
    #[serde(deserialize_with = "globs")]
    pub patterns: Vec<String>,
    #[serde(skip_deserializing)]
    pub agent_slot: usize,
}

/// One of [`STAGES`], written as its name or as an object with that `id`.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value")]
pub struct SwarmStage(pub String);

impl TryFrom<Value> for SwarmStage {
    type Error = Message;

    fn try_from(written: Value) -> Result<Self, Message> {
        let names = [&written, &written["id"], &written["stage"], &written["name"]];
        let name = names.into_iter().find_map(Value::as_str).ok_or("a stage has no `id`")?;
        let name = name.trim().to_lowercase().replace(['_', ' '], "-");
        match STAGES.contains(&name.as_str()) {
            true => Ok(Self(name)),
            false => Err(msg!("`{name}` is none of the stages {}", STAGES.join(", "))),
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Ownership {
    pub mode: Option<String>,
    pub max_agents_per_wave: Option<usize>,
}

impl SwarmManifest {
    pub fn read(saved: &ManifestFile) -> Result<Self> {
        let manifest: Self = saved.parse(SHAPE)?;
        let (count, ownership) = (manifest.domains.len(), &manifest.exclusive_ownership);
        if !(1..=10).contains(&count) {
            let what = msg!("a swarm has 1 to 10 domains, and this has {count}");
            return Err(saved.wrong("domains", what, SHAPE));
        }
        if manifest.stages.iter().all(|stage| stage.0 == "final") {
            return Err(saved.wrong("stages", "there is no stage with work in it", SHAPE));
        }
        if ownership.mode.as_ref().is_some_and(|mode| !mode.trim().eq_ignore_ascii_case("strict")) {
            return Err(saved.wrong("mode", "ownership is always strict", "write \"strict\""));
        }
        if ownership.max_agents_per_wave.is_some_and(|most| most < count) {
            let what = msg!("a wave has an agent for each of the {count} domains");
            let hint =
                "raise `maxAgentsPerWave`; `jobs` in .roll/policy.yaml says how many run at once";
            return Err(saved.wrong("maxAgentsPerWave", what, hint));
        }
        let (mut ids, mut taken) = (BTreeSet::new(), BTreeSet::<&String>::new());
        for Domain { id, patterns, .. } in &manifest.domains {
            if id.is_empty() || !ids.insert(id) {
                let what = msg!("the id `{id}` does not tell one domain from the others");
                return Err(saved.wrong_value("id", id, what, "give each domain its own id"));
            }
            if !(1..=20).contains(&patterns.len()) {
                let what = msg!("`{id}` needs 1 to 20 `patterns`");
                return Err(saved.wrong_value("id", id, what, "list the globs of its files"));
            }
            if let Some(shared) = patterns.iter().find(|pattern| taken.contains(pattern)) {
                let what = msg!("the pattern `{shared}` is in two domains");
                return Err(saved.wrong(shared, what, "leave it in one"));
            }
            taken.extend(patterns);
        }
        Ok(manifest)
    }

    /// The manifest as it was when a run started, from that run's input.
    pub fn of_run(input: &Value) -> Result<Self> {
        Ok(Self::deserialize(input)?)
    }

    pub fn has_stage(&self, name: &str) -> bool {
        self.stages.iter().any(|stage| stage.0 == name)
    }

    fn by_precedence(&self) -> Vec<&Domain> {
        let rank = |domain: &&Domain| {
            let order = ["tests", "frontend", "bridge", "", "backend", "infra"];
            order.iter().position(|id| domain.id.eq_ignore_ascii_case(id)).unwrap_or(3)
        };
        let mut domains: Vec<&Domain> = self.domains.iter().collect();
        domains.sort_by_key(rank);
        domains
    }

    /// Tells the owner of a path.
    pub fn owners<'a>(&'a self) -> Result<impl Fn(&str) -> Option<&'a str>> {
        let mut sets = Vec::new();
        for domain in self.by_precedence() {
            sets.push((domain.id.as_str(), WriteScope::new(&domain.patterns)?));
        }
        Ok(move |path: &str| sets.iter().find(|(_, set)| set.holds(path)).map(|&(id, _)| id))
    }

    /// A domain's write scope: its patterns, less those of the domains that come before it.
    pub fn scope(&self, domain: &Domain) -> Vec<String> {
        let before = self.by_precedence().into_iter().take_while(|other| other.id != domain.id);
        let taken = before.flat_map(|other| &other.patterns).map(|pattern| format!("!{pattern}"));
        domain.patterns.iter().cloned().chain(taken).collect()
    }

    /// `files` is all that git tracks.
    pub fn generate(repo: &str, files: &[String], sources: &Sources) -> Self {
        let repo_type = repo_type(files, sources);
        let words = |globs: &str| globs.split(' ').map(str::to_owned).collect::<Vec<_>>();
        let product = |path: &String| match ancestors(path).filter(|it| !it.is_empty()).last() {
            Some(top) if top.starts_with('.') || is_one_of(NOT_PRODUCT, top) => None,
            Some(top) => Some(format!("{}/**", globset::escape(top))),
            None if path.contains(".config.") || path.starts_with('.') => None,
            None => Some(format!("*.{}", path.rsplit_once('.')?.1)),
        };
        let mut backend =
            Vec::from_iter(BTreeSet::from_iter(sources.code.keys().filter_map(product)));
        if !(1..=20).contains(&backend.len()) {
            backend = words("**/*.{rs,js,mjs,cjs,ts,py,go,java,kt,c,h,cc,cpp,cs,rb,php,swift}");
        }
        let domains = [
            ("backend", backend, true),
            ("bridge", words(BRIDGE), repo_type == "desktop"),
            ("frontend", words(FRONTEND), matches!(repo_type, "desktop" | "web")),
            ("tests", words(TESTS), true),
            ("infra", words("**"), true),
        ];
        let domains = domains.into_iter().filter(|(.., wanted)| *wanted).enumerate();
        let domains: Vec<Domain> = domains
            .map(|(agent_slot, (id, patterns, _))| Domain {
                id: id.to_owned(),
                role: format!("swarm-{id}-agent"),
                patterns,
                agent_slot,
            })
            .collect();
        let stages = STAGES.into_iter().filter(|stage| *stage != "treatment");
        Self {
            version: "1.0".to_owned(),
            repo: repo.to_owned(),
            repo_type: repo_type.to_owned(),
            exclusive_ownership: Ownership {
                mode: Some("strict".to_owned()),
                max_agents_per_wave: Some(domains.len()),
            },
            domains,
            stages: stages.map(|stage| SwarmStage(stage.to_owned())).collect(),
            checks: Some(detect_checks(files, sources)),
        }
    }
}

/// One that is no JSON says nothing here, and npm will say why.
fn package_json(sources: &Sources) -> Value {
    let parsed = sources.settings.get("package.json").map(|text| serde_json::from_str(text));
    parsed.and_then(Result::ok).unwrap_or(Value::Null)
}

fn repo_type(files: &[String], sources: &Sources) -> &'static str {
    let package = package_json(sources);
    let setting = |name: &str| sources.settings.get(name).map_or("", String::as_str);
    let has = |starts: &str| {
        files.iter().any(|file| starts.split(' ').any(|start| file.starts_with(start)))
    };
    let uses = |names: &str| {
        let lists = [&package["dependencies"], &package["devDependencies"]];
        names.split(' ').any(|name| lists.iter().any(|list| list.get(name).is_some()))
    };
    let is_workspace =
        package.get("workspaces").is_some() || setting("Cargo.toml").contains("\nmembers");
    if is_workspace || has("lerna.json pnpm-workspace.yaml go.work") {
        "monorepo"
    } else if has("src-tauri/ tauri.conf.") || uses("electron @tauri-apps/api") {
        "desktop"
    } else if has(
        "next.config. nuxt.config. vite.config. astro.config. svelte.config. angular.json",
    ) || uses("react vue svelte next nuxt astro solid-js @angular/core")
    {
        "web"
    } else if uses("@modelcontextprotocol/sdk") || setting("Cargo.toml").contains("\nrmcp") {
        "mcp"
    } else {
        "cli"
    }
}

/// The project's lint and type checks.
pub fn detect_checks(files: &[String], sources: &Sources) -> Vec<String> {
    let has = |name: &str| files.iter().any(|file| file == name);
    let is_set_up = |start| files.iter().any(|file| file.starts_with(start));
    let package = package_json(sources);
    let locks = [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun")];
    let runner = locks.into_iter().find(|(lock, _)| has(lock)).map_or("npm", |(_, runner)| runner);
    let scripts = ["lint", "typecheck", "type-check"].into_iter();
    let scripts = scripts.filter(|name| package["scripts"].get(name).is_some());
    let python = sources.settings.get("pyproject.toml");
    let has_ruff = python.is_some_and(|text| text.contains("[tool.ruff"));
    let others = [
        // Clippy checks the types as well.
        ("cargo clippy --all-targets -- -D warnings", has("Cargo.toml")),
        ("ruff check .", has_ruff || has("ruff.toml") || has(".ruff.toml")),
        ("golangci-lint run", has("go.mod") && is_set_up(".golangci.")),
        ("go vet ./...", has("go.mod")),
    ];
    let others = others.into_iter().filter(|(_, applies)| *applies).map(|(run, _)| run.to_owned());
    scripts.map(|name| format!("{runner} run {name}")).chain(others).collect()
}
