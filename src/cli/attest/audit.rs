//! `roll attest audit`.

use anyhow::Result;
use console::style;
use serde_json::json;

use super::cards::{Cards, Subject};
use super::show::short;
use crate::backlog::{self, Row, Status};
use crate::board::State;
use crate::cli::{Exit, print};
use crate::error::{Refusal, describe};
use crate::evidence::find::{self, Fault, FaultKind};
use crate::evidence::view;
use crate::ids::CardId;
use crate::lang;
use crate::workspace::Workspace;
use crate::{files, text};

/// Check that every Done card has the evidence that its merge names
#[derive(clap::Args)]
#[group(id = "audit")]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// How many cards of each sort are sound, and what is wrong with the others.
pub struct Audit {
    witnessed: usize,
    claimed: usize,
    legacy: usize,
    pub findings: Vec<(CardId, Fault)>,
}

pub fn audit(workspace: &Workspace) -> Result<Audit> {
    let cards = Cards::load(workspace)?;
    let backlog = files::load_text(&workspace.root().join(backlog::FILE), 64 * files::MIB)?;
    let lines: Vec<&str> = backlog.iter().flat_map(|file| file.text.lines()).collect();
    let (mut witnessed, mut claimed, mut legacy, mut findings) = (0, 0, 0, Vec::new());
    for subject in &cards.subjects {
        let (faults, sound) = match (&subject.delivery, &subject.row) {
            (Some(delivery), _) if delivery.revert.is_some() => continue,
            (Some(delivery), _) => {
                (find::find(&workspace.repo, &subject.id, Some(delivery))?.faults, &mut witnessed)
            }
            _ if subject.state == State::Legacy => (Vec::new(), &mut legacy),
            (None, Some(row)) if row.status == Status::Done && !subject.is_split => {
                let line = lines.get(row.line.saturating_sub(1)).unwrap_or(&"");
                (debts(workspace, subject, row, line)?, &mut claimed)
            }
            (None, _) => continue,
        };
        *sound += usize::from(faults.is_empty());
        findings.extend(faults.into_iter().map(|fault| (subject.id.clone(), fault)));
    }
    Ok(Audit { witnessed, claimed, legacy, findings })
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Exit> {
    let Audit { witnessed, claimed, legacy, findings } = audit(workspace)?;
    if args.json {
        let each = findings.iter().map(|(card, Fault { kind, detail })| {
            json!({ "card": card, "kind": kind, "detail": detail })
        });
        let debtors = findings.iter().filter(|(_, fault)| fault.kind == FaultKind::EvidenceDebt);
        print::json(&json!({
            "ok": findings.is_empty(),
            "witnessed": witnessed,
            "claimed": claimed,
            "legacy": legacy,
            "evidence_debt": debtors.map(|(card, _)| card).collect::<Vec<_>>(),
            "findings": each.collect::<Vec<_>>(),
        }))?;
    } else {
        for (card, Fault { kind, detail }) in &findings {
            let kind = style(lang::say(kind.name())).red().to_string();
            out!("{}  {}", style(card).bold(), lang::colon(&kind, &print::said(detail)))?;
        }
        let apart = [(claimed, "on an agent's own claim"), (legacy, "legacy")];
        let apart = apart.iter().filter(|(number, _)| *number > 0);
        let apart: String = apart.map(|(number, what)| format!(", {number} {what}")).collect();
        let (sound, found) =
            (text::count(witnessed, "card"), text::count(findings.len(), "finding"));
        out!("{sound} with sound evidence{apart}; {found}.")?;
    }
    Ok(Exit::fault_if(!findings.is_empty()))
}

/// What a Done card that Roll did not merge owes. The TypeScript Roll's evidence settles it, if
/// that is whole and that tool did not itself note a debt in the row.
fn debts(workspace: &Workspace, subject: &Subject, row: &Row, line: &str) -> Result<Vec<Fault>> {
    let debt = |why: &str| {
        let fix = format!("to take it on your word, run `roll backlog accept {}`", row.id);
        FaultKind::EvidenceDebt.because(format!("{why}; {fix}"))
    };
    let old = backlog::load_brief(workspace.root(), row).and_then(|brief| {
        view::load_old(&backlog::card_folder(workspace.root(), &brief.epic, &row.id), &brief)
    });
    let old = match old {
        Err(error) if error.is::<Refusal>() => return Ok(vec![debt(&describe(&error))]),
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
        FaultKind::Dangling.because(format!("ac-map.json names {}, which is gone", short(path)))
    });
    Ok(why.map(debt).into_iter().chain(dangling).collect())
}
