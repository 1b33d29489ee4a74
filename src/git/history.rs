//! What the base branch's history says about each card. This is where Done comes from.
//!
//! Every answer follows from the tip alone, whether the commits were read at once, a few at a
//! time or from the cache.

mod cache;
mod log;
#[cfg(test)]
mod tests;

use std::hash::{DefaultHasher, Hasher};
use std::sync::OnceLock;

use anyhow::Result;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use jiff::Timestamp;
use smallvec::SmallVec;

use self::log::Logged;
use super::Repo;
use super::names::{CARD_TRAILER, EVIDENCE_TRAILER};
use crate::ids::{CardId, Oid};

/// A card's last merge.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delivery {
    pub commit: Oid,
    /// The revert that undoes it, unless that was reverted in turn.
    pub revert: Option<Oid>,
    /// What its `Roll-Evidence` trailer names.
    pub evidence: Option<Oid>,
}

/// The newest version tag on the base.
pub struct Release<'a> {
    pub tag: String,
    /// The commits that came after it.
    pub later: HashSet<&'a Oid>,
}

/// A commit's place in the history, counted from the oldest. What a merge brought comes just
/// before that merge.
type Place = usize;

#[derive(Default)]
pub struct History {
    commits: Vec<Commit>,
    /// Made when it is first needed, which for most commands is never.
    places: OnceLock<HashMap<Oid, Place>>,
    /// Oldest first. The cards are in the order of their first commits, which is much the order in
    /// which a backlog asks for them.
    namings: IndexMap<CardId, SmallVec<[Naming; 1]>, foldhash::fast::RandomState>,
    /// The commits that revert each commit.
    reverts: HashMap<Place, Vec<Place>>,
    /// Stands for where a shallow clone's history was cut off when it was read.
    horizon: u64,
    was_updated: bool,
}

#[derive(Debug, PartialEq)]
struct Commit {
    oid: Oid,
    /// When it was committed, in seconds since 1970.
    time: i64,
    /// From [`digest_subject`], so that a revert can be matched to the subject that it quotes.
    subject: u64,
    is_chore: bool,
    is_merge: bool,
    is_revert: bool,
    has_trailer: bool,
}

/// How one commit names one card.
#[derive(Debug, Default, PartialEq)]
struct Naming {
    place: Place,
    /// It has the card's trailer.
    delivers: bool,
    /// Its subject has the card's ID.
    mentions: bool,
    evidence: Option<Oid>,
}

impl History {
    /// As an earlier command left it. It says nothing of today until it is updated.
    pub fn load_cached(repo: &Repo) -> Self {
        cache::load(repo).unwrap_or_default()
    }

    pub fn tip(&self) -> Option<&Oid> {
        self.commits.last().map(|commit| &commit.oid)
    }

    /// Brings it up to `tip`, reading only the new commits unless the history was rewritten.
    pub fn update(&mut self, repo: &Repo, tip: &Oid) -> Result<()> {
        let is_first = !self.was_updated;
        if is_first && self.commits.is_empty() {
            *self = Self::load_cached(repo);
        }
        let horizon = repo.load_horizon()?;
        let new = match self.tip().filter(|_| self.horizon == horizon) {
            Some(known) => repo.log_after(known, tip, |commit| self.contains(commit))?,
            None => None,
        };
        let new = match new {
            Some(new) => new,
            None => {
                *self = Self { horizon, ..Self::default() };
                repo.log_all(tip)?
            }
        };
        self.was_updated = true;
        // The loop updates after every merge, and should not pay for a write each time.
        let should_save = is_first && !new.is_empty();
        // Half of a commit's effects would be a wrong answer, so an error forgets everything.
        self.extend(repo, new).inspect_err(|_| *self = Self::default())?;
        if should_save {
            // On a full or read-only disk the answer is the same, only slower the next time.
            drop(cache::save(repo, self));
        }
        Ok(())
    }

    fn extend(&mut self, repo: &Repo, new: Vec<Logged>) -> Result<()> {
        self.commits.reserve(new.len());
        for commit in new {
            for target in self.push(commit) {
                // Reverting a merge undoes every commit that it brought.
                if self.commits[target].is_merge {
                    for oid in repo.list_brought_by(&self.commits[target].oid)? {
                        if let Some(place) = self.place_of(&oid) {
                            self.reverts.entry(place).or_default().push(self.commits.len() - 1);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub fn contains(&self, commit: &Oid) -> bool {
        self.place_of(commit).is_some()
    }

    /// Whether `commit` is here, is no revert and has not been reverted.
    pub fn stands(&self, commit: &Oid) -> bool {
        self.place_of(commit).is_some_and(|place| {
            !self.commits[place].is_revert && self.standing_revert(place).is_none()
        })
    }

    /// The card's last merge: a commit with its trailer, or a `recorded` merge of its pull request.
    pub fn delivery(&self, card: &CardId, recorded: &[Oid]) -> Option<Delivery> {
        let namings = self.namings(card);
        let by_trailer = namings.iter().filter(|naming| naming.delivers).map(|naming| naming.place);
        let merges = by_trailer.chain(recorded.iter().filter_map(|commit| self.place_of(commit)));
        let last = merges.clone().max()?;
        let reverts = merges.filter_map(|place| self.standing_revert(place));
        let revert = reverts.filter(|&revert| revert > last).max();
        let naming = namings.iter().find(|naming| naming.place == last);
        Some(Delivery {
            commit: self.commits[last].oid.clone(),
            revert: revert.map(|place| self.commits[place].oid.clone()),
            evidence: naming.and_then(|naming| naming.evidence.clone()),
        })
    }

    /// A commit that names the card in its subject, which is enough to back a row that says Done.
    pub fn mention(&self, card: &CardId) -> Option<&Oid> {
        let counts = |naming: &&Naming| {
            let commit = &self.commits[naming.place];
            naming.mentions
                && !commit.is_revert
                && !commit.has_trailer
                && !commit.is_chore
                && self.standing_revert(naming.place).is_none()
        };
        self.namings(card).iter().rfind(counts).map(|naming| &self.commits[naming.place].oid)
    }

    /// Whether a commit made before `time` names the card, which is therefore older than that.
    pub fn names_before(&self, card: &CardId, time: Timestamp) -> bool {
        self.namings(card).iter().any(|naming| self.commits[naming.place].time < time.as_second())
    }

    /// Every ID that a trailer or a subject has used.
    pub fn used_ids(&self) -> impl Iterator<Item = &CardId> {
        self.namings.keys()
    }

    pub fn find_release(&self, repo: &Repo) -> Result<Option<Release<'_>>> {
        let mut tags = repo.list_version_tags()?;
        let place = self.commits.iter().rposition(|commit| tags.contains_key(&commit.oid));
        Ok(place.and_then(|place| {
            let later = self.commits[place + 1..].iter().map(|commit| &commit.oid).collect();
            Some(Release { tag: tags.remove(&self.commits[place].oid)?, later })
        }))
    }

    fn namings(&self, card: &CardId) -> &[Naming] {
        self.namings.get(card).map_or(&[], SmallVec::as_slice)
    }

    fn place_of(&self, commit: &Oid) -> Option<Place> {
        let index = || self.commits.iter().map(|commit| commit.oid.clone()).zip(0..).collect();
        self.places.get_or_init(index).get(commit).copied()
    }

    fn standing_revert(&self, place: Place) -> Option<Place> {
        self.reverts
            .get(&place)?
            .iter()
            .copied()
            .rfind(|&revert| self.standing_revert(revert).is_none())
    }

    /// Adds the newest commit, and returns those that it reverts.
    fn push(&mut self, Logged { oid, parents, time, message }: Logged) -> Vec<Place> {
        let place = self.commits.len();
        let subject = message.lines().next().unwrap_or_default().trim();
        let says_revert = subject
            .split(|c: char| !c.is_alphabetic())
            .next()
            .is_some_and(|word| word.eq_ignore_ascii_case("revert"));
        let mut targets = self.named_targets(&message);
        if targets.is_empty() && says_revert {
            targets = self.described_targets(subject);
        }
        let is_revert = says_revert || !targets.is_empty();
        for &target in &targets {
            self.reverts.entry(target).or_default().push(place);
        }

        let cards: Vec<CardId> =
            trailer_values(&message, CARD_TRAILER).flat_map(str::parse).collect();
        // A revert may quote the trailers of what it undoes. A card's own commit starts with its ID.
        for card in cards.iter().filter(|card| !is_revert || subject.starts_with(card.as_str())) {
            self.name(card.clone(), place).delivers = true;
        }
        for card in ids_in(subject) {
            self.name(card, place).mentions = true;
        }
        for (card, evidence) in evidence_trailers(&message) {
            self.name(card, place).evidence.get_or_insert(evidence);
        }
        if let Some(places) = self.places.get_mut() {
            places.insert(oid.clone(), place);
        }
        let (is_merge, has_trailer) = (parents.len() > 1, !cards.is_empty());
        let (subject, is_chore) = (digest_subject(subject), is_chore(subject));
        self.commits.push(Commit {
            oid,
            time,
            subject,
            is_chore,
            is_merge,
            is_revert,
            has_trailer,
        });
        targets
    }

    fn name(&mut self, card: CardId, place: Place) -> &mut Naming {
        let namings = self.namings.entry(card).or_default();
        if namings.last().is_none_or(|last| last.place != place) {
            namings.push(Naming { place, ..Naming::default() });
        }
        namings.last_mut().expect("one was just added")
    }

    /// The commits that "This reverts commit …" lines name.
    fn named_targets(&self, message: &str) -> Vec<Place> {
        let lines = message.lines().filter_map(|line| line.strip_prefix("This reverts commit "));
        let names = lines.filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
        let find = |name: &str| match name.parse() {
            Ok(oid) => self.place_of(&oid),
            Err(_) => self.commits.iter().rposition(|commit| commit.oid.as_str().starts_with(name)),
        };
        names.filter(|name| name.len() >= 7).filter_map(find).collect()
    }

    /// The targets of a revert that names no commit on this branch, as after a squash or a rebase:
    /// the commit whose subject it quotes, or else the last commit of each card that it names.
    fn described_targets(&self, subject: &str) -> Vec<Place> {
        let (before, rest) = subject.split_once('"').unwrap_or((subject, ""));
        let (quoted, after) = rest.rsplit_once('"').unwrap_or(("", rest));
        let digest = digest_subject(quoted);
        let is_quoted = |commit: &Commit| commit.subject == digest;
        if let Some(place) = self.commits.iter().rposition(is_quoted).filter(|_| !quoted.is_empty())
        {
            return vec![place];
        }
        let last_of = |card: CardId| {
            let namings = self.namings(&card).iter();
            let last = namings.clone().rfind(|naming| naming.delivers);
            last.or_else(|| namings.clone().rfind(|naming| naming.mentions)).map(|last| last.place)
        };
        ids_in(before)
            .chain(ids_in(after))
            .filter_map(last_of)
            .filter(|&place| !self.commits[place].is_revert)
            .collect()
    }
}

/// What a message's `Roll-Evidence` trailers name.
pub fn evidence_trailers(message: &str) -> Vec<(CardId, Oid)> {
    let parse = |value: &str| {
        let (card, oid) = value.split_once(' ')?;
        card.parse().ok().zip(oid.trim().parse().ok())
    };
    trailer_values(message, EVIDENCE_TRAILER).filter_map(parse).collect()
}

/// As for git, trailers are in the last paragraph, and never in the first.
fn trailer_values<'a>(message: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let message = message.trim_end();
    let last = message.lines().rev().take_while(|line| !line.trim().is_empty());
    let has_body = message.lines().any(|line| line.trim().is_empty());
    last.filter(move |_| has_body).filter_map(move |line| {
        let (name, value) = line.split_once(':')?;
        name.eq_ignore_ascii_case(key).then_some(value.trim())
    })
}

/// The IDs that stand in `subject` as whole words. A branch's name may go on after one, as in
/// `US-001-add-login`.
fn ids_in(subject: &str) -> impl Iterator<Item = CardId> {
    let words = subject.split(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '-' | '_')));
    words.filter(|word| word.contains('-')).filter_map(|word| {
        let word = word.trim_matches('-');
        let lowercase_tail = word
            .match_indices('-')
            .map(|(at, _)| at)
            .find(|&at| word[at + 1..].starts_with(|c: char| c.is_ascii_lowercase()));
        word[..lowercase_tail.unwrap_or(word.len())].parse().ok()
    })
}

/// The same with and without the number of a pull request at the end.
fn digest_subject(subject: &str) -> u64 {
    let numbered = subject.rsplit_once(" (#").filter(|_| subject.ends_with(')'));
    digest(numbered.map_or(subject, |(start, _)| start))
}

fn digest(text: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(text.as_bytes());
    hasher.finish()
}

fn is_chore(subject: &str) -> bool {
    let kind = subject.split_once(':').and_then(|(kind, _)| kind.split(['(', '!']).next());
    kind.is_some_and(|kind| kind.eq_ignore_ascii_case("docs") || kind.eq_ignore_ascii_case("chore"))
}
