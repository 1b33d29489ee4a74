//! Keeps a [`History`] on disk, so that the next command need not read every commit again.
//!
//! The file is used only if this version of Roll wrote it and its checksum holds. Anything else is
//! the same as no file. After the first line, it has a line for each commit, for each card and for
//! each reverted commit.

use std::fmt::Write;
use std::hash::BuildHasher;
use std::path::PathBuf;

use anyhow::Result;
use foldhash::quality::FixedState;
use smallvec::SmallVec;

use super::{Commit, History, Naming};
use crate::files;
use crate::git::Repo;

/// The number goes up with any change to the layout, or to what a commit is taken to mean.
const FORMAT: &str = concat!("roll-history/2 ", env!("CARGO_PKG_VERSION"));

pub(super) fn path(repo: &Repo) -> PathBuf {
    repo.common_dir().join("roll/history.cache")
}

pub(super) fn load(repo: &Repo) -> Option<History> {
    decode(&std::fs::read_to_string(path(repo)).ok()?)
}

pub(super) fn save(repo: &Repo, history: &History) -> Result<()> {
    files::replace_derived(&path(repo), encode(history)?.as_bytes())
}

fn seal(body: &str) -> String {
    format!("{FORMAT} {:016x}\n", FixedState::default().hash_one(body))
}

pub(super) fn encode(history: &History) -> Result<String> {
    let History { commits, namings, reverts, horizon, .. } = history;
    let flag = |is_set: bool, letter: char| if is_set { letter } else { '-' };
    let mut text = format!("{horizon}\t{}\t{}\n", commits.len(), namings.len());
    for Commit { oid, time, subject, is_chore, is_merge, is_revert, has_trailer } in commits {
        let flags = [(is_chore, 'c'), (is_merge, 'm'), (is_revert, 'r'), (has_trailer, 't')];
        text.extend(flags.map(|(is_set, letter)| flag(*is_set, letter)));
        writeln!(text, "{subject:016x}{time}\t{oid}")?;
    }
    for (card, namings) in namings {
        text += card.as_str();
        for Naming { place, delivers, mentions, evidence } in namings {
            write!(text, "\t{place}\t{}{}", flag(*delivers, 'd'), flag(*mentions, 's'))?;
            text += evidence.as_ref().map_or("", |evidence| evidence.as_str());
        }
        text.push('\n');
    }
    for (target, reverts) in reverts {
        write!(text, "{target}")?;
        reverts.iter().try_for_each(|revert| write!(text, "\t{revert}"))?;
        text.push('\n');
    }
    text.insert_str(0, &seal(&text));
    Ok(text)
}

pub(super) fn decode(text: &str) -> Option<History> {
    let (first, body) = text.split_at(text.find('\n')? + 1);
    if first != seal(body) {
        return None;
    }
    let mut lines = body.split_terminator('\n');
    let (horizon, counts) = lines.next()?.split_once('\t')?;
    let (commits, cards) = counts.split_once('\t')?;
    let (commits, cards): (usize, usize) = (commits.parse().ok()?, cards.parse().ok()?);
    let place = |field: &str| field.parse().ok().filter(|&place: &usize| place < commits);

    let mut history = History { horizon: horizon.parse().ok()?, ..History::default() };
    history.commits.reserve(commits.min(body.len()));
    for _ in 0..commits {
        let (flags, rest) = lines.next()?.split_at_checked(4)?;
        let flags: [u8; 4] = flags.as_bytes().try_into().ok()?;
        let [is_chore, is_merge, is_revert, has_trailer] = flags.map(|flag| flag != b'-');
        let (subject, rest) = rest.split_at_checked(16)?;
        let (subject, (time, oid)) =
            (u64::from_str_radix(subject, 16).ok()?, rest.split_once('\t')?);
        let (oid, time) = (oid.parse().ok()?, time.parse().ok()?);
        history.commits.push(Commit {
            oid,
            time,
            subject,
            is_chore,
            is_merge,
            is_revert,
            has_trailer,
        });
    }
    history.namings.reserve(cards.min(body.len()));
    for _ in 0..cards {
        let mut fields = lines.next()?.split('\t');
        let (card, mut namings) = (fields.next()?.parse().ok()?, SmallVec::new());
        while let Some(at) = fields.next() {
            let (flags, evidence) = fields.next()?.split_at_checked(2)?;
            namings.push(Naming {
                place: place(at)?,
                delivers: flags.starts_with('d'),
                mentions: flags.ends_with('s'),
                evidence: if evidence.is_empty() { None } else { Some(evidence.parse().ok()?) },
            });
        }
        history.namings.insert(card, namings);
    }
    for line in lines {
        let mut places = line.split('\t').map(place);
        history.reverts.insert(places.next()??, places.collect::<Option<_>>()?);
    }
    Some(history)
}
