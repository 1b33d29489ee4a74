//! The owner's patterns for paths in the project.
//!
//! They have one syntax: `*`, `**`, `?`, `[a-z]` and `{a,b}`, and a pattern that matches a folder
//! matches all that is in it. Settings differ only in their [`Anchoring`].

use std::path::Path;

use globset::{Error, GlobBuilder, GlobSet};

/// Which paths a pattern reaches.
#[derive(Clone, Copy, PartialEq)]
pub enum Anchoring {
    /// From the top of the project, with `*` inside one folder. A pattern also matches the path
    /// that it spells, as `[id].tsx` does.
    Exact,
    /// As in `.gitignore`: a pattern without a slash matches at any depth.
    AnyDepth,
    /// `*` crosses folders and case is ignored, for a list on which a miss is the worse mistake.
    Broad,
}

#[derive(Clone, Debug, Default)]
pub struct Globs {
    written: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn new(patterns: &[impl AsRef<str>], reach: Anchoring) -> Result<Self, Error> {
        let written: Vec<String> = patterns.iter().map(|it| it.as_ref().to_owned()).collect();
        let mut set = GlobSet::builder();
        for pattern in &written {
            let has_slash = pattern.trim_end_matches('/').contains('/');
            let bare = pattern.trim_start_matches("./").trim_matches('/');
            let readings = match reach {
                Anchoring::Exact => vec![bare.to_owned(), globset::escape(bare)],
                Anchoring::AnyDepth if !has_slash => vec![format!("**/{bare}")],
                Anchoring::AnyDepth | Anchoring::Broad => vec![bare.to_owned()],
            };
            for glob in readings.into_iter().flat_map(|glob| [glob.clone(), glob + "/**"]) {
                let mut glob = GlobBuilder::new(&glob);
                glob.literal_separator(reach != Anchoring::Broad)
                    .case_insensitive(reach == Anchoring::Broad);
                set.add(glob.build()?);
            }
        }
        Ok(Self { written, set: set.build()? })
    }

    pub fn is_match(&self, path: impl AsRef<Path>) -> bool {
        self.set.is_match(path)
    }

    pub fn is_empty(&self) -> bool {
        self.written.is_empty()
    }

    /// The patterns as the owner wrote them.
    pub fn written(&self) -> &[String] {
        &self.written
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_reaches_differ_only_in_depth_case_and_literal_names() {
        for (pattern, path, expected) in [
            ("./src/", "src/a/b.rs", [true, true, true]),
            ("*.{rs,go}", "a.go", [true, true, true]),
            ("*.rs", "src/a.rs", [false, true, true]),
            ("src/*.rs", "src/a/b.rs", [false, false, true]),
            ("a.rs", "src/a.rs", [false, true, false]),
            ("/a.rs", "src/a.rs", [false, false, false]),
            ("Makefile", "makefile", [false, false, true]),
            ("[id].tsx", "[id].tsx", [true, false, false]),
        ] {
            let matches = |reach| Globs::new(&[pattern], reach).unwrap().is_match(path);
            let found = [Anchoring::Exact, Anchoring::AnyDepth, Anchoring::Broad].map(matches);
            assert_eq!(found, expected, "{pattern} {path}");
        }
    }
}
