//! Tells from a sentence, in English or Chinese, what kind of card it asks for, and turns an IDEA
//! into such a card.

use std::collections::HashSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::add::add_chosen;
use super::brief::DEFAULT_EPIC;
use super::words::Term;
use super::{Check, NewCard, NewCriterion, Status, load_brief, set_status};
use crate::error::refuse;
use crate::ids::{CardId, CardKind};
use crate::lang::msg;

#[rustfmt::skip]
const FIX: &[&str] = &[
    "fix", "fixes", "bug", "bugs", "broken", "breaks", "broke", "crash", "crashes", "crashed", "crashing",
    "error", "errors", "fails", "failed", "failing", "regression", "doesn't", "does not", "can't", "cannot",
    "not working", "wrong", "incorrect", "incorrectly", "exception", "throws", "panics", "hangs", "freezes",
    "leak", "leaks", "stale", "typo", "报错", "错误", "崩溃", "失败", "挂了", "异常", "卡死", "不工作", "无法",
    "修复", "回归", "坏了", "丢失", "泄漏", "不对", "闪退", "修正",
];

#[rustfmt::skip]
const REFACTOR: &[&str] = &[
    "refactor", "refactoring", "restructure", "reorganize", "reorganise", "clean up", "cleanup", "tidy",
    "deduplicate", "decouple", "dead code", "tech debt", "technical debt", "重构", "重構", "解耦", "技术债",
];

/// Words that settle the kind when the sentence starts with them: "Add an error page" is no fix.
#[rustfmt::skip]
const OPENINGS: [(CardKind, &[&str]); 3] = [
    (CardKind::Fix, &["fix", "bug", "bugfix", "hotfix", "repair", "修复", "修正"]),
    (CardKind::Refactor, &["refactor", "restructure", "clean up", "tidy", "simplify", "重构", "重構", "简化"]),
    (CardKind::Story, &[
        "add", "support", "implement", "create", "allow", "let", "show", "as a", "as an", "feat", "feature",
        "新增", "添加", "增加", "支持", "实现",
    ]),
];

/// FIX, REFACTOR or US: always a kind that the loop picks.
pub fn classify(sentence: &str) -> CardKind {
    let lower = sentence.to_lowercase().replace('’', "'");
    let is_gap =
        |c: char| c.is_ascii() && !c.is_ascii_alphanumeric() && c != '\'' || c.is_whitespace();
    let text = lower.split(is_gap).filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    // Chinese has no spaces, so only English words need a boundary.
    let is_at = |word: &str, at: usize| {
        let is_letter = |c: char| c.is_ascii_alphanumeric();
        !word.is_ascii()
            || !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter)
    };
    let opens = |word: &&str| text.starts_with(word) && is_at(word, 0);
    let has = |word: &&str| text.match_indices(word).any(|(at, _)| is_at(word, at));
    match OPENINGS.iter().find(|(_, words)| words.iter().any(opens)) {
        // "Support page crashes" opens like a story.
        Some((CardKind::Story, _)) if ["crashes", "is broken", "is wrong"].iter().any(has) => {
            CardKind::Fix
        }
        Some((kind, _)) => *kind,
        None if FIX.iter().any(has) => CardKind::Fix,
        None if REFACTOR.iter().any(has) => CardKind::Refactor,
        None => CardKind::Story,
    }
}

/// Copies an IDEA, which the loop never picks, to a card that it does, and cuts the IDEA. Returns
/// the new card, which is the same one if it is asked again. `used` is as for [`add`](super::add).
pub fn promote_idea(root: &Path, idea: &CardId, used: &HashSet<CardId>) -> Result<CardId> {
    let (added, earlier) = add_chosen(root, used, false, |backlog, _| {
        let row = backlog.require(idea)?;
        let origin = Some(idea.to_string());
        if let Some(earlier) = backlog.rows().iter().find(|row| row.imported == origin) {
            return Ok((Vec::new(), Some(earlier.id.clone())));
        }
        if idea.kind() != CardKind::Idea || row.status.is_finished() {
            bail!(refuse(msg!("{idea} is not an open idea"), "`roll backlog` lists them"));
        }
        if let Some(fault) = &row.fault {
            bail!(refuse(fault, "`roll backlog lint` has the fix"));
        }
        let brief = load_brief(root, row)?;
        let criteria = brief.criteria.iter().map(|criterion| NewCriterion {
            check: Check::all_of(criterion).next(),
            text: criterion.text.clone(),
        });
        let card = NewCard {
            description: brief.spec,
            criteria: criteria.collect(),
            depends_on: row.depends_on.iter().map(CardId::to_string).collect(),
            epic: Some(brief.epic).filter(|epic| epic != DEFAULT_EPIC),
            manual_merge: brief.manual_merge,
            agent: brief.agent.clone(),
            display: brief.display,
            write_scope: brief.write_scope,
            imported: origin,
            ..NewCard::new(classify(&brief.title), brief.title)
        };
        Ok((vec![card], None))
    })?;
    set_status(root, |row| (row.id == *idea && !row.status.is_finished()).then_some(Status::Cut))?;
    Ok(earlier.unwrap_or_else(|| added[0].clone()))
}

/// The kind that a tracker's label or issue type stands for.
pub(super) fn kind_of_label(label: &str) -> Option<CardKind> {
    let name = label.rsplit([':', '/']).next()?;
    let kinds = [
        (Term::Fix, CardKind::Fix),
        (Term::Refactor, CardKind::Refactor),
        (Term::Story, CardKind::Story),
    ];
    kinds.into_iter().find_map(|(term, kind)| term.is(name).then_some(kind))
}
