//! Versions, the tags that name them, and which comes next.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use semver::Version;

use crate::git::names;
use crate::text::pattern;

/// A version with what its tag puts before it, such as `v` or `shop-v`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub prefix: String,
    pub version: Version,
    /// As it is written, which for an old tag may be `v1.4`.
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bump {
    Patch,
    Minor,
    Major,
}

impl Name {
    pub fn new(prefix: &str, version: Version) -> Self {
        Self { prefix: prefix.to_owned(), text: format!("{prefix}{version}"), version }
    }

    /// `None` for a tag that names no version, and for text that git would not take as a tag.
    pub fn parse(text: &str) -> Option<Self> {
        static WHOLE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"^((?:[A-Za-z@][A-Za-z0-9_@/-]*?)??)([0-9]+\.[0-9]+\.[0-9]+(?:[-+].+)?)$")
        });
        static SHORT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(v?)([0-9]+\.[0-9]+)$"));
        let (found, missing) = match WHOLE.captures(text) {
            Some(found) => (found, ""),
            None => (SHORT.captures(text)?, ".0"),
        };
        let version = format!("{}{missing}", &found[2]).parse().ok()?;
        let is_valid = names::is_tag(text);
        is_valid.then(|| Self { prefix: found[1].to_owned(), version, text: text.to_owned() })
    }

    /// Whether its prefix is `v` or nothing, and so names no series.
    pub fn is_plain(&self) -> bool {
        matches!(self.prefix.as_str(), "" | "v")
    }

    /// As in `2026.12.25`.
    pub fn starts_with_year(&self) -> bool {
        self.version.major >= 2000
    }

    /// Whether both count the releases of one thing. Projects do add or drop the `v`.
    pub fn is_in_series_of(&self, other: &Self) -> bool {
        let stem = |name: &Self| name.prefix.trim_end_matches('v').to_owned();
        stem(self) == stem(other)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Bump {
    /// A pre-release is followed by the version that it leads up to, if that is step enough.
    pub fn after(self, last: &Version) -> Version {
        let &Version { major, minor, patch, .. } = last;
        let is_done = last.pre.is_empty();
        match self {
            Self::Major if is_done || (minor, patch) != (0, 0) => {
                Version::new(major.saturating_add(1), 0, 0)
            }
            Self::Minor if is_done || patch != 0 => Version::new(major, minor.saturating_add(1), 0),
            Self::Patch if is_done => Version::new(major, minor, patch.saturating_add(1)),
            Self::Major | Self::Minor | Self::Patch => Version::new(major, minor, patch),
        }
    }
}

/// The version that the cards call for. One that the owner has already written into the project's
/// files is never gone back on, and is the first release.
pub fn next(last: Option<&Version>, declared: Option<&Version>, bump: Bump) -> Version {
    let declared = declared.map(|it| Version::new(it.major, it.minor, it.patch));
    let declared = declared.filter(|it| *it != Version::new(0, 0, 0));
    last.map(|last| bump.after(last)).max(declared).unwrap_or(Version::new(0, 1, 0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_tag_is_a_prefix_and_a_version() {
        for (tag, prefix, version) in [
            ("v1.2.3", "v", "1.2.3"),
            ("11.2.3", "", "11.2.3"),
            ("v1.4", "v", "1.4.0"),
            ("s3-sync-v10.0.1-rc.1", "s3-sync-v", "10.0.1-rc.1"),
            ("@acme/shop@2.0.0", "@acme/shop@", "2.0.0"),
        ] {
            let name = Name::parse(tag).expect(tag);
            assert_eq!((&*name.prefix, &*name.version.to_string()), (prefix, version));
            assert_eq!(name.to_string(), tag);
        }
        for tag in
            ["", "v2", "deploy-1.5", "1.2.3.4", "-1.2.3", "a//1.2.3", "1.2.3-a.lock", "2026.01.05"]
        {
            assert_eq!(Name::parse(tag), None, "{tag}");
        }
    }

    #[test]
    fn the_next_version_follows_the_last_tag_and_the_files() {
        let version = |text: &str| text.parse::<Version>().ok();
        for (last, declared, bump, wanted) in [
            ("1.2.3", "1.2.3", Bump::Patch, "1.2.4"),
            ("1.2.3", "", Bump::Minor, "1.3.0"),
            ("1.2.3", "0.0.0", Bump::Major, "2.0.0"),
            ("1.2.3", "2.0.0-dev", Bump::Patch, "2.0.0"),
            ("2.0.0-rc.1", "2.0.0-rc.1", Bump::Minor, "2.0.0"),
            ("2.0.1-rc.1", "", Bump::Minor, "2.1.0"),
            ("", "0.3.1", Bump::Minor, "0.3.1"),
            ("", "0.0.0", Bump::Patch, "0.1.0"),
        ] {
            let found = next(version(last).as_ref(), version(declared).as_ref(), bump);
            assert_eq!(found.to_string(), wanted, "after {last}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn the_next_tag_is_higher_and_reads_back(
            tag in r"(v|[a-z][a-z0-9]{0,3}-v?|)[0-9]\.[0-9]\.[0-9](-rc\.[1-9])?",
            bump in prop::sample::select(vec![Bump::Patch, Bump::Minor, Bump::Major]),
        ) {
            let last = Name::parse(&tag).unwrap();
            let new = Name::new(&last.prefix, bump.after(&last.version));
            prop_assert!(new.version > last.version);
            prop_assert_eq!(Name::parse(&new.to_string()), Some(new));
        }
    }
}
