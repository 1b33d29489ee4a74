//! The smallest project of each kind that has a passing test.

use std::path::Path;

use anyhow::{Context, Result};

use super::Toolchain;
use crate::project::sample;
use crate::templates;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scaffold {
    /// Tests in sh, for a project in any language
    Shell,
    Rust,
    Node,
    Python,
    Go,
}

impl Scaffold {
    pub(super) fn toolchain(self) -> Toolchain {
        let (name, test) = match self {
            Self::Shell => ("Shell", "sh test.sh"),
            Self::Rust => ("Rust", "cargo test"),
            Self::Node => ("Node", "npm test"),
            Self::Python => ("Python", "python3 -m unittest discover"),
            Self::Go => ("Go", "go test ./..."),
        };
        Toolchain { name: name.to_owned(), test: Some(test.to_owned()), ..Toolchain::default() }
    }

    /// Each file's path and text, for a project in the folder `root`.
    pub(super) fn files(self, root: &Path) -> Result<Vec<(String, String)>> {
        let name = package_name(root);
        let folder = format!("scaffolds/{}", self.toolchain().name.to_lowercase());
        let top =
            templates::builtin_folder(&folder).context("that scaffold is not in this build")?;
        let mut found = vec![("README.md".to_owned(), format!("# {name}\n"))];
        for (path, content) in sample::list_files(top)? {
            found.push((path, String::from_utf8_lossy(content).replace("@name@", &name)));
        }
        Ok(found)
    }
}

/// A name that Cargo, npm, pip and Go all take.
fn package_name(root: &Path) -> String {
    let folder = root.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = folder.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { "app".to_owned() }
}
