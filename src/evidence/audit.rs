//! Checks that every Done card has the evidence that its merge names.

use anyhow::Result;
use serde::Serialize;

use super::cards::AttestedCard;
use super::find::{self, EvidenceFault, FaultKind};
use super::view;
use crate::backlog::{self, Row, Status};
use crate::board::State;
use crate::error::{Refusal, describe};
use crate::files;
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::text::short;
use crate::workspace::Workspace;

/// How many cards of each sort are sound, and what is wrong with the others.
#[derive(Default, Serialize)]
pub struct Audit {
    pub ok: bool,
    /// Merged by Roll, with evidence in git.
    pub witnessed: usize,
    /// Done by the TypeScript Roll, with its evidence whole.
    pub claimed: usize,
    pub legacy: usize,
    pub evidence_debt: Vec<CardId>,
    pub findings: Vec<CardFault>,
}

#[derive(Serialize)]
pub struct CardFault {
    pub card: CardId,
    #[serde(flatten)]
    pub fault: EvidenceFault,
}

pub fn audit(workspace: &Workspace, subjects: &[AttestedCard]) -> Result<Audit> {
    let backlog = files::load_text(&workspace.root().join(backlog::FILE), 64 * files::MIB)?;
    let lines: Vec<&str> = backlog.iter().flat_map(|file| file.text.lines()).collect();
    let mut audit = Audit::default();
    for subject in subjects {
        let (faults, sound) = match (&subject.delivery, &subject.row) {
            (Some(delivery), _) if delivery.revert.is_some() => continue,
            (Some(delivery), _) => {
                let found = find::find(&workspace.repo, &subject.id, Some(delivery))?;
                (found.faults, &mut audit.witnessed)
            }
            _ if subject.state == State::Legacy => (Vec::new(), &mut audit.legacy),
            (None, Some(row)) if row.status == Status::Done && !subject.is_split => {
                let line = lines.get(row.line.saturating_sub(1)).unwrap_or(&"");
                (debts(workspace, subject, row, line)?, &mut audit.claimed)
            }
            (None, _) => continue,
        };
        *sound += usize::from(faults.is_empty());
        for fault in faults {
            if fault.kind == FaultKind::EvidenceDebt {
                audit.evidence_debt.push(subject.id.clone());
            }
            audit.findings.push(CardFault { card: subject.id.clone(), fault });
        }
    }
    audit.ok = audit.findings.is_empty();
    Ok(audit)
}

/// What a Done card that Roll did not merge owes. The TypeScript Roll's evidence settles it, if
/// that is whole and that tool did not itself note a debt in the row.
fn debts(
    workspace: &Workspace,
    subject: &AttestedCard,
    row: &Row,
    line: &str,
) -> Result<Vec<EvidenceFault>> {
    let debt = |why: Message| {
        let fix = msg!("to take it on your word, run `roll backlog accept {}`", row.id);
        FaultKind::EvidenceDebt.because(msg!("{why}; {fix}"))
    };
    let old = backlog::load_brief(workspace.root(), row).and_then(|brief| {
        view::load_old(&backlog::card_folder(workspace.root(), &brief.epic, &row.id), &brief)
    });
    let old = match old {
        Err(error) if error.is::<Refusal>() => return Ok(vec![debt(describe(&error))]),
        old => old?,
    };
    let status = line.trim_end().trim_end_matches('|').rsplit('|').next().unwrap_or(line);
    let why = match &old {
        _ if status.contains("evidence_debt") => Some("its row says so"),
        _ if subject.state == State::Drift => Some("its row says Done, and git shows no merge"),
        None => Some("it is Done, with no evidence of any kind"),
        Some(old) if !old.has_map => Some("its old evidence has no ac-map.json"),
        Some(_) => None,
    };
    let dangling = old.iter().flat_map(|old| &old.dangling).map(|path| {
        FaultKind::Dangling.because(msg!("ac-map.json names {}, which is gone", short(path)))
    });
    Ok(why.map(Message::from).map(debt).into_iter().chain(dangling).collect())
}
