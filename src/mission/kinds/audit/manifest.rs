//! `audit-manifest.json`: the parcels of an audit, and the seams between them.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::lang::msg;
use crate::mission::kinds::manifest::{ManifestFile, globs, prose, texts};

pub const FILE: &str = "audit-manifest.json";
/// As much as one auditor can read with care.
pub const MOST_LINES: usize = 8000;

const SHAPE: &str =
    r#"write {"components": [{"id": "api", "owned_paths": ["src/api/**"]}], "boundaries": []}"#;

/// The fields that are not read back are there for people.
#[derive(Debug, Serialize, Deserialize)]
pub struct AuditManifest {
    #[serde(skip_deserializing)]
    pub version: String,
    #[serde(skip_deserializing)]
    pub repo: String,
    #[serde(skip_deserializing)]
    pub language: Option<String>,
    #[serde(skip_deserializing)]
    pub total_source_lines: Option<usize>,
    #[serde(skip_deserializing)]
    pub total_test_lines: Option<usize>,
    pub components: Vec<Component>,
    pub boundaries: Vec<Boundary>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Component {
    #[serde(deserialize_with = "prose")]
    pub id: String,
    #[serde(default, deserialize_with = "prose")]
    pub description: String,
    #[serde(skip_deserializing)]
    pub lines: Option<usize>,
    #[serde(deserialize_with = "globs")]
    pub owned_paths: Vec<String>,
    #[serde(default, deserialize_with = "globs")]
    pub forbidden_paths: Vec<String>,
    #[serde(default, deserialize_with = "texts")]
    pub upstream_deps: Vec<String>,
    #[serde(default, deserialize_with = "texts")]
    pub downstream_consumers: Vec<String>,
    #[serde(default, deserialize_with = "texts")]
    pub public_interfaces: Vec<String>,
    #[serde(default, deserialize_with = "texts")]
    pub test_location: Vec<String>,
    #[serde(default, deserialize_with = "texts")]
    pub risk_hints: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Boundary {
    #[serde(deserialize_with = "prose")]
    pub id: String,
    #[serde(deserialize_with = "prose")]
    pub from: String,
    #[serde(deserialize_with = "prose")]
    pub to: String,
    /// A cluster names its sides here.
    #[serde(deserialize_with = "texts", skip_serializing_if = "Vec::is_empty")]
    pub components: Vec<String>,
    #[serde(deserialize_with = "prose")]
    pub interface: String,
    #[serde(deserialize_with = "prose")]
    pub contract: String,
}

impl Boundary {
    pub fn sides(&self) -> Vec<&str> {
        let sides = [&self.from, &self.to].into_iter().chain(&self.components);
        sides.map(String::as_str).filter(|side| !side.is_empty()).collect()
    }
}

impl AuditManifest {
    pub fn read(saved: &ManifestFile) -> Result<Self> {
        #[derive(Deserialize)]
        struct Clustered {
            boundary_clusters: Option<Vec<Boundary>>,
        }
        let mut manifest: Self = saved.parse(SHAPE)?;
        if manifest.components.is_empty() {
            return Err(saved.wrong("components", "there is no component to audit", SHAPE));
        }
        let mut ids = Vec::new();
        for Component { id, owned_paths, .. } in &manifest.components {
            let what = match id.as_str() {
                "" => msg!("a component has an empty `id`"),
                _ if ids.contains(&id) => msg!("two components are called `{id}`"),
                _ if owned_paths.is_empty() => msg!("`{id}` has no `owned_paths`"),
                _ => {
                    ids.push(id);
                    continue;
                }
            };
            return Err(saved.wrong_value("id", id, what, "give each its own id, and its paths"));
        }
        let hint = "give `from` and `to` the id of a component each";
        for boundary in &manifest.boundaries {
            for (key, side) in [("from", &boundary.from), ("to", &boundary.to)] {
                if side.is_empty() {
                    return Err(saved.wrong("boundaries", msg!("a boundary has no `{key}`"), hint));
                } else if !ids.contains(&side) {
                    let what = msg!("a boundary names `{side}`, which is no component");
                    return Err(saved.wrong_value(key, side, what, hint));
                }
            }
        }
        if let Some(clusters) = saved.parse::<Clustered>(SHAPE)?.boundary_clusters {
            manifest.boundaries = clusters;
        }
        for boundary in manifest.boundaries.iter_mut().filter(|it| it.id.is_empty()) {
            boundary.id = boundary.sides().join("--");
        }
        Ok(manifest)
    }

    pub fn steps(&self) -> usize {
        2 * self.components.len() + self.boundaries.len() + 3
    }
}
