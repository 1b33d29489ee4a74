//! Finds what the lenses miss: prompts that none matched, and faults that reviewers keep finding.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::events::IntakeEvent;
use super::{BASE, Registry, pattern};
use crate::error::Refusal;
use crate::git::Repo;
use crate::ids::CardId;
use crate::ledger::event::{Answer, Event};
use crate::ledger::{self, Ledger};
use crate::text;

/// Comparing findings is quadratic, so only this many of the latest answers are read.
const MOST_ANSWERS: u32 = 2000;

const FILLER: &str = "add also and any are been but can could does each for from has have here into \
    its line more must need not now only should still than that the their then there this use was \
    were what when where which while will with would you";

#[derive(Debug, PartialEq, Serialize)]
pub struct Usage {
    pub lens: String,
    pub fires: usize,
    pub sessions: usize,
    pub mean_words: f64,
}

/// Prompts that no lens matched, and that share a keyword.
#[derive(Debug, PartialEq, Serialize)]
pub struct Cluster {
    pub name: String,
    pub keywords: Vec<String>,
    pub prompts: usize,
}

pub struct ReviewFinding {
    pub card: CardId,
    pub text: String,
    /// The lenses that its reviewer had.
    pub lenses: Vec<String>,
}

/// A line for a checklist.
#[derive(Debug, PartialEq, Serialize)]
pub struct ChecklistLine {
    pub line: String,
    pub lens: String,
    pub cards: Vec<String>,
}

/// The busiest lens first.
pub fn usage(intakes: &[IntakeEvent]) -> Vec<Usage> {
    let names = intakes.iter().flat_map(|one| &one.lenses_selected).map(String::as_str);
    let of_lens = |lens: &str| {
        let fired =
            intakes.iter().filter(|one| one.lenses_selected.iter().any(|name| name == lens));
        let fired: Vec<_> = fired.collect();
        let words: f64 = fired.iter().map(|one| one.prompt_word_count as f64).sum();
        Usage {
            lens: lens.to_owned(),
            fires: fired.len(),
            sessions: fired.iter().map(|one| &one.session).collect::<HashSet<_>>().len(),
            mean_words: words / fired.len() as f64,
        }
    };
    text::commonest(names.collect()).into_iter().map(|(name, _)| of_lens(name)).collect()
}

pub fn clusters(intakes: &[IntakeEvent], least: usize) -> Vec<Cluster> {
    let unrouted: Vec<_> = intakes.iter().filter(|one| one.lenses_selected.is_empty()).collect();
    let (mut taken, mut clusters) = (HashSet::new(), Vec::new());
    let all_keywords = unrouted.iter().flat_map(|one| one.keywords()).collect();
    for (keyword, _) in text::commonest(all_keywords).into_iter().take(20) {
        let fits = |one: &&&IntakeEvent| {
            !taken.contains(&one.prompt_digest) && one.keywords().contains(&keyword)
        };
        let members: Vec<_> = unrouted.iter().filter(fits).collect();
        if members.len() < least.max(2) {
            continue;
        }
        taken.extend(members.iter().map(|one| &one.prompt_digest));
        let others = members.iter().flat_map(|one| one.keywords()).filter(|word| *word != keyword);
        let others = text::commonest(others.collect()).into_iter().map(|(word, _)| word);
        let keywords = [keyword].into_iter().chain(others).take(3);
        // They end up in a command for the owner to paste.
        let keywords: Vec<_> = keywords.flat_map(pattern::tokens).map(str::to_lowercase).collect();
        let name: String = keywords.join("-").replace('_', "-").chars().take(40).collect();
        clusters.push(Cluster { name, keywords, prompts: members.len() });
    }
    clusters.retain(|cluster| !cluster.name.is_empty());
    clusters.sort_by_key(|cluster| Reverse(cluster.prompts));
    clusters
}

/// A folder outside git, or a project where no loop has run, has none.
pub fn load_project_findings(root: &Path, since: Timestamp) -> Result<Vec<ReviewFinding>> {
    let folder = match Repo::discover(root) {
        Err(error) if error.is::<Refusal>() => return Ok(Vec::new()),
        repo => repo?.common_dir().join("roll"),
    };
    match folder.join(ledger::FILE).exists() {
        true => load_findings(&Ledger::open(&folder)?, since),
        false => Ok(Vec::new()),
    }
}

pub fn load_findings(ledger: &Ledger, since: Timestamp) -> Result<Vec<ReviewFinding>> {
    let mut findings = Vec::new();
    for entry in ledger.latest("answered", MOST_ANSWERS)?.into_iter().rev() {
        if let (Event::Answered { call, answer: Answer::Reviewed(review) }, Some(card)) =
            (entry.event, entry.card)
            && entry.at >= since
        {
            let finding =
                |text| ReviewFinding { card: card.clone(), text, lenses: call.lenses.clone() };
            findings.extend(review.findings.into_iter().map(finding));
        }
    }
    Ok(findings)
}

/// A line for each finding that came up on at least `least` cards, and that no checklist has yet.
pub fn proposals(
    findings: &[ReviewFinding],
    registry: &Registry,
    least: usize,
) -> Vec<ChecklistLine> {
    let mut groups: Vec<(BTreeSet<String>, Vec<&ReviewFinding>)> = Vec::new();
    for finding in findings {
        let gist = gist(&finding.text);
        match groups.iter_mut().find(|(first, _)| alike(first, &gist)) {
            Some((_, members)) => members.push(finding),
            None => groups.push((gist, vec![finding])),
        }
    }
    let listed = registry.own().filter(|lens| lens.is_active()).flat_map(|lens| &lens.quality_bar);
    let listed: Vec<_> = listed.map(|line| gist(line)).collect();
    groups.retain(|(first, _)| !listed.iter().any(|line| alike(first, line)));
    let propose = |(_, members): &(_, Vec<&ReviewFinding>)| {
        let cards: BTreeSet<_> = members.iter().map(|one| one.card.to_string()).collect();
        let shortest = members.iter().min_by_key(|one| one.text.len())?;
        let is_shared = |lens: &&String| members.iter().all(|one| one.lenses.contains(lens));
        let lens = shortest.lenses.iter().find(is_shared).map_or(BASE, String::as_str);
        (cards.len() >= least.max(2)).then(|| ChecklistLine {
            line: format!("Check for this: {}", text::clip(&text::one_line(&shortest.text), 200)),
            lens: lens.to_owned(),
            cards: cards.into_iter().collect(),
        })
    };
    let mut proposals: Vec<_> = groups.iter().filter_map(propose).collect();
    proposals.sort_by_key(|proposal| Reverse(proposal.cards.len()));
    proposals
}

/// What a finding is about, without the file that it was found in or the endings of its words.
fn gist(finding: &str) -> BTreeSet<String> {
    let lower = finding.to_lowercase();
    let is_place = |word: &&str| word.trim_end_matches(['.', ',', ':']).contains(['/', '.']);
    let words = lower.split_whitespace().filter(|word| !is_place(word)).flat_map(pattern::tokens);
    let words = words.filter(|word| word.len() > 2 && !FILLER.split(' ').any(|one| one == *word));
    let stems = words.map(|word| {
        let stem = ["ing", "ed", "es", "s", "e"].iter().find_map(|end| word.strip_suffix(end));
        stem.filter(|stem| stem.len() > 2).unwrap_or(word).to_owned()
    });
    // Scripts without spaces are compared by pairs of characters.
    let wide: Vec<_> = lower.chars().filter(|c| !c.is_ascii() && c.is_alphabetic()).collect();
    stems.chain(wide.windows(2).map(String::from_iter)).collect()
}

/// They share two words or more, and at least half of their mean size.
fn alike(one: &BTreeSet<String>, other: &BTreeSet<String>) -> bool {
    let shared = one.intersection(other).count();
    shared >= 2 && shared * 4 >= one.len() + other.len()
}
