//! Works out from git and the forge what the next release is, and how far it has come.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::manifest::Manifests;
use super::version::{self, Bump, Name};
use super::{Pending, Releaser, read_trailer};
use crate::backlog::Status;
use crate::board::Stores;
use crate::config::policy::SubjectTemplate;
use crate::error::refuse;
use crate::forge::host::PullState;
use crate::git::names;
use crate::ids::{CardId, CardKind, Oid};
use crate::lang::msg;
use crate::process::{Secrets, Stop};
use crate::slot::Slots;
use crate::text;

/// What the owner asks for.
#[derive(Clone, Debug)]
pub enum Wish {
    /// Whatever the cards call for.
    Next,
    Bump(Bump),
    Exactly(Name),
}

impl Wish {
    /// Whether `name`, which follows `last`, is what was asked for.
    pub fn is_met_by(&self, name: &Name, last: Option<&Name>) -> bool {
        match self {
            Self::Next => true,
            Self::Bump(bump) => last.is_some_and(|last| bump.after(&last.version) == name.version),
            Self::Exactly(asked) => {
                asked.version == name.version && (asked.is_plain() || asked.is_in_series_of(name))
            }
        }
    }

    /// Whether it asks for a release of the very commit that `last` is on. A step after a finished
    /// release does not, so a command that is run twice releases once.
    fn promotes(&self, last: &Name) -> bool {
        match self {
            Self::Next => false,
            Self::Bump(_) => !last.version.pre.is_empty(),
            Self::Exactly(asked) => asked.version != last.version,
        }
    }
}

/// A card in a release.
#[derive(Clone, Debug, Serialize)]
pub struct Shipped {
    pub id: CardId,
    pub title: String,
    pub commit: Oid,
}

pub struct Plan {
    pub last: Option<Name>,
    /// `None` when there is nothing to release.
    pub name: Option<Name>,
    /// Oldest first.
    pub cards: Vec<Shipped>,
    /// The base's tip, or the release's own commit once that has landed.
    pub commit: Oid,
    /// Whether only the tag is left to do.
    pub has_landed: bool,
    /// Whether the release that was under way has lost all its cards.
    pub(super) is_called_off: bool,
    pub(super) manifests: Manifests,
}

impl Releaser {
    pub fn plan(&self, wish: &Wish) -> Result<Plan> {
        let (repo, pending) = (self.repo(), self.load_pending()?);
        // The pull request is asked about first, so that the base is at least as new as the answer.
        let state = pending.as_ref().map(|it| self.fetch_pull_of(it)).transpose()?.flatten();
        let pending = pending.filter(|_| state != Some(PullState::Closed));
        let merged = if let Some(PullState::Merged(commit)) = state { Some(commit) } else { None };
        let (tip, mut tags) = (self.forge.fetch_base()?, self.fetch_tags()?);
        let stores = Stores::load(&self.workspace)?;
        let stands = |commit: &Oid| stores.history.stands(commit);

        // A tag that was made here and not yet pushed does not end its release.
        let is_unpushed = |pending: &&Pending| {
            let is_there = tags.theirs.iter().any(|tag| tag.name == pending.name.to_string());
            self.forge.remote.is_some() && !is_there
        };
        let mut landed = None;
        if let Some(Pending { name, .. }) = pending.as_ref().filter(is_unpushed)
            && let Some(at) = tags.ours.iter().position(|tag| tag.name == name.to_string())
        {
            landed = Some((name.clone(), tags.ours.remove(at).commit));
        }
        let like = match (wish, &pending) {
            (Wish::Exactly(name), _) if !name.is_plain() => Some(name.clone()),
            (_, Some(pending)) => Some(pending.name.clone()),
            (_, None) => self.find_own_last(&stores, &tip)?,
        };
        let (last, since) = tags.highest_in(&repo.list_commits(None, &tip)?, like.as_ref()).unzip();
        let is_new = |name: &Name| {
            last.as_ref()
                .is_none_or(|last| name.is_in_series_of(last) && name.version > last.version)
        };
        let pending = pending.filter(|pending| is_new(&pending.name));
        let marked = repo.list_marked(since.as_ref(), &tip, names::RELEASE_TRAILER)?.into_iter();
        let marked =
            marked.filter_map(|(commit, message)| Some((read_trailer(&message)?.0, commit)));
        let merged = pending.as_ref().map(|pending| pending.name.clone()).zip(merged);
        let landed = landed
            .into_iter()
            .chain(merged)
            .chain(marked)
            .find(|(name, commit)| is_new(name) && stands(commit));

        let commit = landed.as_ref().map_or(tip, |(_, commit)| commit.clone());
        let commits = repo.list_commits(since.as_ref(), &commit)?;
        let mut plan = Plan {
            cards: self.list_cards(&stores, &commits)?,
            manifests: Manifests::load(repo, &commit, last.as_ref().map(|last| &last.version))?,
            has_landed: landed.is_some(),
            is_called_off: false,
            name: landed.map(|(name, _)| name),
            last,
            commit,
        };
        if !plan.has_landed {
            // One that the owner began with no card, as a promotion is, has lost nothing.
            if let Some(pending) = &pending
                && plan.cards.is_empty()
                && !self.is_made_on(&pending.commit, &plan.commit)?
            {
                let held = repo.list_commits(since.as_ref(), &pending.commit)?;
                plan.is_called_off = !held.iter().filter(|it| **it != pending.commit).all(stands);
            }
            let pending = pending.filter(|_| !plan.is_called_off);
            let promotes = plan.last.as_ref().is_some_and(|last| wish.promotes(last));
            if !commits.is_empty() || promotes || pending.is_some() {
                plan.name = self.choose(&plan, wish, pending)?;
            }
        }
        if let Some((name, tag)) = plan.name.as_ref().and_then(|name| tags.find(name)) {
            let commit = tag.commit.short();
            return Err(refuse(
                msg!("the tag {name} is taken by {commit}, which is not on the base"),
                "choose another version with `--to`, or delete that tag",
            ));
        }
        Ok(plan)
    }

    /// The newest release that Roll made on the base. Its series is the project's.
    pub(super) fn find_own_last(&self, stores: &Stores, tip: &Oid) -> Result<Option<Name>> {
        let marked = self.repo().list_marked(None, tip, names::RELEASE_TRAILER)?.into_iter();
        let mut standing = marked.filter(|(commit, _)| stores.history.stands(commit));
        Ok(standing.find_map(|(_, message)| Some(read_trailer(&message)?.0)))
    }

    fn choose(&self, plan: &Plan, wish: &Wish, pending: Option<Pending>) -> Result<Option<Name>> {
        let (last, declared) = (plan.last.as_ref(), plan.manifests.declared());
        let (prefix, last) =
            (last.map_or("v", |last| &last.prefix), last.map(|last| &last.version));
        let has_story = plan.cards.iter().any(|card| card.id.kind() == CardKind::Story);
        let usual =
            version::next(last, declared, if has_story { Bump::Minor } else { Bump::Patch });
        let agreed = pending.as_ref().map(|pending| pending.name.clone());
        let name = match (wish, pending) {
            (Wish::Exactly(Name { version, .. }), _)
                if let Some(last) = last
                    && version <= last =>
            {
                return Err(refuse(
                    msg!("{version} is not higher than the last release, {last}"),
                    "give `--to` a higher version",
                ));
            }
            (Wish::Exactly(name), _) => {
                let prefix = if name.is_plain() { prefix } else { &name.prefix };
                return Ok(Some(Name::new(prefix, name.version.clone())));
            }
            (Wish::Bump(bump), _) => {
                let from = last.or(declared).cloned().unwrap_or(semver::Version::new(0, 0, 0));
                Name::new(prefix, version::next(Some(&from), declared, *bump))
            }
            // The version that the owner chose holds, unless cards that came since call for more.
            (Wish::Next, Some(Pending { name, commit })) => {
                let is_enough = name.version >= usual || !name.version.pre.is_empty();
                let holds = is_enough || self.is_made_on(&commit, &plan.commit)?;
                if holds { name } else { Name::new(&name.prefix, usual) }
            }
            (Wish::Next, None) if plan.cards.is_empty() => return Ok(None),
            (Wish::Next, None) => Name::new(prefix, usual),
        };
        if agreed.as_ref() != Some(&name) {
            plan.manifests.require_semver()?;
        }
        Ok(Some(name))
    }

    pub(super) fn is_made_on(&self, commit: &Oid, base: &Oid) -> Result<bool> {
        Ok(self.repo().find_commit(&format!("{commit}^"))?.as_ref() == Some(base))
    }

    /// A person may close the pull request, or merge it without the trailer that would tell of it.
    fn fetch_pull_of(&self, pending: &Pending) -> Result<Option<PullState>> {
        let Some(hosted) = &self.forge.hosted else { return Ok(None) };
        let pull = self.ask(hosted, &Stop::default(), || {
            hosted.host.find_pull(names::RELEASE_BRANCH, &self.forge.base.branch)
        })?;
        Ok(pull.filter(|pull| pull.head == pending.commit).map(|pull| pull.state))
    }

    /// The cards whose standing merges are among `commits`, which are newest first.
    pub(super) fn list_cards(&self, stores: &Stores, commits: &[Oid]) -> Result<Vec<Shipped>> {
        let Stores { backlog, history, facts, .. } = stores;
        let ages: HashMap<&Oid, usize> = commits.iter().zip(0..).collect();
        let ids: BTreeSet<_> =
            history.used_ids().chain(backlog.rows().iter().map(|row| &row.id)).collect();
        let slots = Slots::open_to_look(&self.workspace)?;
        let mut cards = Vec::new();
        for id in ids {
            let row = backlog.row(id);
            let commit = match history.delivery(id, facts.merges.of(id)) {
                Some(delivery) => delivery.revert.is_none().then_some(delivery.commit),
                None => {
                    row.filter(|row| row.status == Status::Done).and(history.mention(id).cloned())
                }
            };
            let Some(commit) = commit.filter(|commit| ages.contains_key(commit)) else { continue };
            let title = match row {
                Some(row) => row.title.clone(),
                None => title_in(
                    &self.repo().load_message(&commit)?,
                    id,
                    &self.workspace.policy.commit_subject,
                )
                .to_owned(),
            };
            cards.push(Shipped { id: id.clone(), title: fit(&title, slots.secrets()), commit });
        }
        cards.sort_by_key(|card| std::cmp::Reverse(ages[&card.commit]));
        Ok(cards)
    }
}

/// An older commit may be from before the policy had its `commit.subject`.
fn title_in<'a>(message: &'a str, card: &CardId, pattern: &SubjectTemplate) -> &'a str {
    let subject = message.lines().next().unwrap_or_default();
    let usual = || SubjectTemplate::default().title_in(card, subject);
    pattern.title_in(card, subject).or_else(usual).unwrap_or(subject)
}

fn fit(title: &str, secrets: &Secrets) -> String {
    text::clip(&secrets.mask(&text::one_line(title)), 300)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> Name {
        Name::parse(text).unwrap()
    }

    #[test]
    fn a_landed_release_meets_only_the_wish_that_leads_to_it() {
        let meets = |wish: Wish| wish.is_met_by(&name("v1.3.0"), Some(&name("v1.2.0")));
        assert!(meets(Wish::Bump(Bump::Minor)) && meets(Wish::Exactly(name("1.3.0"))));
        assert!(!meets(Wish::Bump(Bump::Major)) && !meets(Wish::Exactly(name("shop-1.3.0"))));
    }

    #[test]
    fn a_step_promotes_a_candidate_and_does_not_repeat_a_release() {
        let (step, exact) = (Wish::Bump(Bump::Major), Wish::Exactly(name("2.0.0")));
        for wish in [step, exact] {
            assert!(wish.promotes(&name("v2.0.0-rc.1")) && !wish.promotes(&name("v2.0.0")));
        }
    }
}
