//! The tags that name versions, and which of them count the project's releases.

use std::collections::HashMap;

use anyhow::Result;

use super::{Name, Releaser};
use crate::git::{Tag, names};
use crate::ids::Oid;

/// Here and on origin.
pub(super) struct VersionTags {
    pub ours: Vec<Tag>,
    pub theirs: Vec<Tag>,
}

impl VersionTags {
    /// Origin's come first, since they are the ones that others have seen.
    pub fn all(&self) -> impl DoubleEndedIterator<Item = (Name, &Tag)> {
        self.theirs.iter().chain(&self.ours).filter_map(|tag| Some((Name::parse(&tag.name)?, tag)))
    }

    /// The highest version among `commits`, which are newest first, in the series of `like`, or
    /// else of the `v` and bare tags, or else of the newest tag.
    ///
    /// A bare date is no release of a project that tags its own as `v1.2.3`.
    pub fn highest_in(&self, commits: &[Oid], like: Option<&Name>) -> Option<(Name, Oid)> {
        let ages: HashMap<&Oid, usize> = commits.iter().zip(0..).collect();
        let among = || self.all().filter(|(_, tag)| ages.contains_key(&tag.commit));
        let rank =
            |(name, tag): &(Name, &Tag)| (!name.is_plain(), ages[&tag.commit], name.prefix.len());
        let is_bare_date = |name: &Name| name.prefix.is_empty() && name.starts_with_year();
        let others = among().filter(|(name, _)| !is_bare_date(name));
        let usual = like.cloned().or(others.min_by_key(rank).map(|(name, _)| name));
        let skips_dates = usual.is_some_and(|name| name.prefix == "v" && !name.starts_with_year());
        let tags = || among().filter(|(name, _)| !(skips_dates && is_bare_date(name)));
        let like = like.cloned().or(tags().min_by_key(rank).map(|(name, _)| name))?;
        let series = tags().rev().filter(|(name, _)| name.is_in_series_of(&like));
        let highest = series.max_by(|one, other| one.0.version.cmp(&other.0.version));
        highest.map(|(name, tag)| (name, tag.commit.clone()))
    }

    /// The tag for the same release as `name`, however it is spelt.
    pub fn find(&self, name: &Name) -> Option<(Name, &Tag)> {
        self.all().find(|(other, _)| other.version == name.version && other.is_in_series_of(name))
    }
}

impl Releaser {
    /// Origin's tags are copied to Roll's own refs, and the owner's stay as they are.
    pub(super) fn fetch_tags(&self) -> Result<VersionTags> {
        let (copies, mut theirs) = (names::fetched(names::TAGS), Vec::new());
        if let Some(remote) = &self.forge.remote {
            remote.fetch(&[(format!("{}*", names::TAGS), format!("{copies}*"))])?;
            theirs = self.repo().list_tags_in(&copies)?;
        }
        Ok(VersionTags { ours: self.repo().list_tags_in(names::TAGS)?, theirs })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> Name {
        Name::parse(text).unwrap()
    }

    /// Each tag is on a commit of its own, and the first is the newest.
    fn tagged(names: &[&str]) -> (VersionTags, Vec<Oid>) {
        let commits: Vec<Oid> =
            (1..=names.len()).map(|n| format!("{n:040}").parse().unwrap()).collect();
        let ours = names.iter().zip(&commits).map(|(name, commit)| Tag {
            name: (*name).to_owned(),
            object: commit.clone(),
            commit: commit.clone(),
        });
        (VersionTags { ours: ours.collect(), theirs: Vec::new() }, commits)
    }

    #[test]
    fn an_unrelated_tag_does_not_take_over_the_series() {
        for (names, own, wanted) in [
            (&["deploy-2026.12.25", "v1.2.0"][..], "", "v1.2.0"),
            (&["deploy-2026.12.25", "1.2.0", "v1.1.0"], "", "1.2.0"),
            (&["v9.0.0", "shop-v1.1.0", "shop-v1.0.0"], "shop-v1.0.0", "shop-v1.1.0"),
            (&["shop-1.0.0", "old-3.0.0"], "", "shop-1.0.0"),
            (&["2026.12.25", "v1.2.3"], "", "v1.2.3"),
            (&["1.3.0", "2026.12.25", "v1.2.3"], "v1.2.3", "1.3.0"),
        ] {
            let (tags, commits) = tagged(names);
            let (found, _) = tags.highest_in(&commits, Name::parse(own).as_ref()).unwrap();
            assert_eq!(found, name(wanted));
        }
    }

    #[test]
    fn a_project_that_counts_by_the_calendar_keeps_its_dates() {
        for (names, own) in [
            (["2026.12.25", "2026.11.1"], ""),
            (["2026.12.25", "v2026.11.1"], ""),
            (["2026.12.25", "1.2.3"], ""),
            (["2026.12.25", "v1.2.3"], "2026.12.25"),
        ] {
            let (tags, commits) = tagged(&names);
            let (found, _) = tags.highest_in(&commits, Name::parse(own).as_ref()).unwrap();
            assert_eq!(found, name("2026.12.25"), "{names:?}");
        }
    }

    #[test]
    fn a_version_is_taken_however_its_tag_is_spelt() {
        let (tags, _) = tagged(&["1.3.0", "v1.4", "deploy-1.5.0"]);
        let found = ["v1.3.0", "v1.4.0", "v1.5.0"].map(|it| Some(tags.find(&name(it))?.0));
        assert_eq!(found, [Some(name("1.3.0")), Some(name("v1.4")), None]);
    }
}
