//! What the base branch's history says about each card. This is where Done comes from.

use std::collections::HashMap;

use anyhow::{Context, Result};

use super::names::{CARD_TRAILER, EVIDENCE_TRAILER};
use super::objects::{from_library, to_library};
use super::{Repo, Succeed};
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

/// A commit's place in the history, counted from the oldest.
type Place = usize;

#[derive(Default)]
pub struct History {
    commits: Vec<Commit>,
    places: HashMap<Oid, Place>,
    /// The commits that carry each card's trailer.
    trailers: HashMap<CardId, Vec<Place>>,
    /// The commits whose subject names each card.
    mentions: HashMap<CardId, Vec<Place>>,
    /// The commits that revert each commit.
    reverts: HashMap<Place, Vec<Place>>,
}

struct Commit {
    oid: Oid,
    is_merge: bool,
    subject: String,
    is_revert: bool,
    has_trailer: bool,
    evidence: Vec<(CardId, Oid)>,
}

struct Logged {
    oid: Oid,
    is_merge: bool,
    message: String,
}

impl History {
    pub fn tip(&self) -> Option<&Oid> {
        self.commits.last().map(|commit| &commit.oid)
    }

    /// Brings it up to `tip`, reading only the new commits unless the history was rewritten.
    pub fn update(&mut self, repo: &Repo, tip: &Oid) -> Result<()> {
        let new = match self.tip().and_then(|known| repo.walk_back(tip, known)) {
            Some(new) => new,
            None => {
                match self.tip() {
                    Some(known) if repo.has_object(known)? && repo.is_ancestor(known, tip)? => {}
                    _ => *self = Self::default(),
                }
                repo.log(tip.as_str(), self.tip())?
            }
        };
        for commit in new {
            for target in self.push(commit) {
                // Reverting a merge undoes every commit that it brought.
                let merge = &self.commits[target];
                if merge.is_merge {
                    let brought = repo
                        .git()
                        .args(["rev-list", &format!("{0}^1..{0}", merge.oid)])
                        .succeed()?;
                    for oid in brought.text().lines().skip(1) {
                        if let Some(&place) = self.places.get(&oid.parse()?) {
                            self.reverts.entry(place).or_default().push(self.commits.len() - 1);
                        }
                    }
                }
            }
        }
        Ok(())
    }

    pub fn contains(&self, commit: &Oid) -> bool {
        self.places.contains_key(commit)
    }

    /// The card's last merge: a commit with its trailer, or a `recorded` merge of its pull request.
    pub fn delivery(&self, card: &CardId, recorded: &[Oid]) -> Option<Delivery> {
        let recorded = recorded.iter().filter_map(|commit| self.places.get(commit));
        let merges =
            || self.trailers.get(card).into_iter().flatten().chain(recorded.clone()).copied();
        let last = merges().max()?;
        let revert = merges()
            .filter_map(|place| self.standing_revert(place))
            .filter(|&revert| revert > last)
            .max();
        let commit = &self.commits[last];
        Some(Delivery {
            commit: commit.oid.clone(),
            revert: revert.map(|place| self.commits[place].oid.clone()),
            evidence: commit.evidence.iter().find(|(id, _)| id == card).map(|(_, oid)| oid.clone()),
        })
    }

    /// A commit that names the card in its subject, which is enough to back a row that says Done.
    pub fn mention(&self, card: &CardId) -> Option<&Oid> {
        let counts = |&&place: &&Place| {
            let commit = &self.commits[place];
            !commit.is_revert
                && !commit.has_trailer
                && !is_chore(&commit.subject)
                && self.standing_revert(place).is_none()
        };
        self.mentions.get(card)?.iter().rfind(counts).map(|&place| &self.commits[place].oid)
    }

    /// Every ID that a trailer or a subject has used, some more than once.
    pub fn used_ids(&self) -> impl Iterator<Item = &CardId> {
        self.trailers.keys().chain(self.mentions.keys())
    }

    fn standing_revert(&self, place: Place) -> Option<Place> {
        self.reverts
            .get(&place)?
            .iter()
            .copied()
            .rfind(|&revert| self.standing_revert(revert).is_none())
    }

    /// Adds the newest commit, and returns those that it reverts.
    fn push(&mut self, Logged { oid, is_merge, message }: Logged) -> Vec<Place> {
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
            self.trailers.entry(card.clone()).or_default().push(place);
        }
        for card in ids_in(subject) {
            self.mentions.entry(card).or_default().push(place);
        }
        let (subject, evidence) = (subject.to_owned(), evidence_trailers(&message));
        self.places.insert(oid.clone(), place);
        self.commits.push(Commit {
            oid,
            is_merge,
            subject,
            is_revert,
            has_trailer: !cards.is_empty(),
            evidence,
        });
        targets
    }

    /// The commits that "This reverts commit …" lines name.
    fn named_targets(&self, message: &str) -> Vec<Place> {
        let lines = message.lines().filter_map(|line| line.strip_prefix("This reverts commit "));
        let names = lines.filter_map(|rest| rest.split(|c: char| !c.is_ascii_hexdigit()).next());
        let find = |name: &str| match name.parse() {
            Ok(oid) => self.places.get(&oid).copied(),
            Err(_) => self.commits.iter().rposition(|commit| commit.oid.as_str().starts_with(name)),
        };
        names.filter(|name| name.len() >= 7).filter_map(find).collect()
    }

    /// The targets of a revert that names no commit on this branch, as after a squash or a rebase:
    /// the commit whose subject it quotes, or else the last commit of each card that it names.
    fn described_targets(&self, subject: &str) -> Vec<Place> {
        fn unnumbered(subject: &str) -> &str {
            subject
                .rsplit_once(" (#")
                .filter(|_| subject.ends_with(')'))
                .map_or(subject, |(start, _)| start)
        }
        if let Some((quoted, _)) =
            subject.split_once('"').and_then(|(_, rest)| rest.rsplit_once('"'))
        {
            let is_quoted = |commit: &Commit| unnumbered(&commit.subject) == unnumbered(quoted);
            return self.commits.iter().rposition(is_quoted).into_iter().collect();
        }
        let last_of =
            |card: CardId| self.trailers.get(&card).or(self.mentions.get(&card))?.last().copied();
        ids_in(subject)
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

fn is_chore(subject: &str) -> bool {
    let kind = subject.split_once(':').and_then(|(kind, _)| kind.split(['(', '!']).next());
    kind.is_some_and(|kind| kind.eq_ignore_ascii_case("docs") || kind.eq_ignore_ascii_case("chore"))
}

impl Repo {
    pub fn load_message(&self, commit: &Oid) -> Result<String> {
        Ok(self
            .git()
            .args(["log", "-1", "--no-show-signature", "--format=%B", commit.as_str(), "--"])
            .succeed()?
            .text())
    }

    /// How many commits `tip` has that `other` lacks.
    pub fn count_ahead(&self, tip: &Oid, other: &Oid) -> Result<usize> {
        Ok(self
            .git()
            .args(["rev-list", "--count", &format!("{other}..{tip}")])
            .succeed()?
            .text()
            .parse()?)
    }

    /// The commits after `known`, oldest first, if a short straight line leads back to it.
    fn walk_back(&self, tip: &Oid, known: &Oid) -> Option<Vec<Logged>> {
        self.fast(|repo| {
            let (mut at, known, mut new) = (to_library(tip)?, to_library(known)?, Vec::new());
            while at != known {
                let commit = repo.find_commit(at)?;
                anyhow::ensure!(commit.parent_count() == 1 && new.len() < 100);
                let message = String::from_utf8_lossy(commit.message_bytes()).into_owned();
                new.push(Logged { oid: from_library(at)?, is_merge: false, message });
                at = commit.parent_id(0)?;
            }
            new.reverse();
            Ok(new)
        })
    }

    fn log(&self, tip: &str, known: Option<&Oid>) -> Result<Vec<Logged>> {
        let git =
            self.git().args(["log", "-z", "--topo-order", "--reverse", "--no-show-signature"]);
        let git = git.args(["--encoding=UTF-8", "--format=%H %P%n%B", tip]);
        let log = git.args(known.map(|known| format!("^{known}"))).arg("--").succeed()?;
        let parse = |record: &[u8]| {
            let record = String::from_utf8_lossy(record);
            let (names, message) =
                record.split_once('\n').context("an unexpected record from git log")?;
            let mut names = names.split_whitespace();
            let oid = names.next().unwrap_or_default().parse()?;
            Ok(Logged { oid, is_merge: names.count() > 1, message: message.to_owned() })
        };
        super::fields(&log.stdout).map(parse).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn oid(place: usize) -> Oid {
        format!("{place:08}{}", "a".repeat(32)).parse().unwrap()
    }

    fn history(messages: &[&str]) -> History {
        let mut history = History::default();
        for (place, message) in messages.iter().enumerate() {
            history.push(Logged {
                oid: oid(place),
                is_merge: false,
                message: (*message).to_owned(),
            });
        }
        history
    }

    /// `Some(true)` for a standing merge, `Some(false)` for a reverted one.
    fn stands(messages: &[&str]) -> Option<bool> {
        history(messages)
            .delivery(&"US-1".parse().unwrap(), &[])
            .map(|found| found.revert.is_none())
    }

    const MERGE: &str = "US-1: Add it (#4)\n\nRoll-Card: US-1\n";

    fn revert(place: usize) -> String {
        format!("Undo\n\nThis reverts commit {}.\n", oid(place))
    }

    #[test]
    fn only_a_real_trailer_delivers() {
        assert_eq!(stands(&[MERGE]), Some(true));
        assert_eq!(stands(&["Roll-Card: US-1"]), None);
        assert_eq!(stands(&["Notes\n\nRoll-Card: US-1\n\nis how a trailer looks"]), None);
        assert_eq!(stands(&["Other\n\nRoll-Card: US-10"]), None);
    }

    #[test]
    fn a_revert_stands_until_it_is_reverted_or_the_card_lands_again() {
        assert_eq!(stands(&[MERGE, &revert(0)]), Some(false));
        assert_eq!(stands(&[MERGE, &revert(0), &revert(1)]), Some(true));
        assert_eq!(stands(&[MERGE, &revert(0), &revert(1), &revert(2)]), Some(false));
        assert_eq!(stands(&[MERGE, &revert(0), MERGE]), Some(true));
    }

    #[test]
    fn a_revert_counts_however_it_was_made() {
        for revert in [
            "Revert \"US-1: Add it\" (#5)\n\nReverts acme/shop#4",
            "revert: US-1 broke the login",
            "Undo\n\nThis reverts commit 00000000aa (US-1: Add it, 2026-01-01).",
            "Revert \"US-1: Add it (#4)\"\n\nRoll-Card: US-1",
        ] {
            assert_eq!(stands(&[MERGE, revert]), Some(false), "{revert}");
        }
    }

    #[test]
    fn a_subject_backs_a_done_row_only_when_it_delivers_that_card() {
        let backs =
            |messages: &[&str]| history(messages).mention(&"US-1".parse().unwrap()).is_some();
        for good in ["US-1: add", "feat(US-1): add", "完成US-1", "Merge branch 'me/US-1-add-login'"]
        {
            assert!(backs(&[good]), "{good}");
        }
        for bad in [
            "US-10: add",
            "US-1b",
            "US-1-2",
            "BUS-1",
            "docs: US-1",
            "chore(x): US-1",
            "Revert US-1",
        ] {
            assert!(!backs(&[bad]), "{bad}");
        }
        assert!(!backs(&["US-2: follow up US-1\n\nRoll-Card: US-2"]));
        assert!(!backs(&["US-1: add", &revert(0)]));
    }
}
