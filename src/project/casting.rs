//! Who would hold a role if the loop cast it now.

use anyhow::Result;

use crate::agent::Agent;
use crate::backlog::Backlog;
use crate::config::agents::Roster;
use crate::engine::load_standing;
use crate::ids::{CardId, Role};
use crate::ledger::Ledger;
use crate::role::cast::{self, CastRequest, Placement, RankedAgent, ReviewMode};
use crate::workspace::Workspace;

pub struct Preview {
    /// The error says why nobody can hold it.
    pub holder: Result<Agent>,
    /// From the best down, and then the skipped ones.
    pub candidates: Vec<RankedAgent>,
    /// For a reviewer, the builder of whom it has to be independent.
    pub builder: Option<Result<Agent>>,
}

pub fn preview(
    workspace: &Workspace,
    roster: &Roster,
    ledger: &Ledger,
    role: Role,
    card: Option<&CardId>,
    review: ReviewMode,
) -> Result<Preview> {
    let standing = &load_standing(ledger, roster, &workspace.policy.limits)?;
    let seed = card.map_or("", CardId::as_str);
    let mut placement = Placement::default();
    if let Some(card) = card {
        let named = Backlog::load(workspace.root())?.row(card).and_then(|row| row.agent.clone());
        placement = Placement::load(roster, ledger, card, named.as_deref())?;
    }
    let building = CastRequest { role: Role::Execute, seed, builder: None, review, standing };
    let mut builder = None;
    if role == Role::Evaluate {
        // A reviewer is cast against whoever has built the card, or else whoever would.
        let open = card.map_or(Ok(None), |card| ledger.open_cycle_of(card))?;
        builder = Some(match open.and_then(|cycle| cycle.builder) {
            Some(name) => cast::cast_named(roster, &name, None),
            None => cast::cast_for(roster, &building, &placement).map(|casting| casting.agent),
        });
    }
    let wanted = CastRequest { role, builder: builder.iter().flatten().next(), ..building };
    Ok(Preview {
        holder: cast::cast_for(roster, &wanted, &placement).map(|casting| casting.agent),
        candidates: cast::candidates_for(roster, &wanted, &placement),
        builder,
    })
}
