//! `roll attest audit`.

use anyhow::Result;
use console::style;

use crate::cli::output::{Format, View};
use crate::cli::{Exit, print};
use crate::evidence::audit::{Audit, CardFault, audit};
use crate::lang::{self, Message, msg};
use crate::text;
use crate::workspace::Workspace;

/// Check that every Done card has the evidence that its merge names
#[derive(clap::Args)]
#[group(id = "audit")]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub fn run(workspace: &Workspace, args: Args) -> Result<Exit> {
    let cards = super::load_cards(workspace, None)?;
    args.format.show(&audit(workspace, &cards.subjects)?)
}

impl View for Audit {
    fn draw(&self) -> Result<()> {
        for CardFault { card, fault } in &self.findings {
            let kind = style(lang::say(fault.kind.name())).red().to_string();
            out!("{}  {}", style(card).bold(), lang::colon(&kind, &print::said(&fault.detail)))?;
        }
        let apart = [(self.claimed, "on an agent's own claim"), (self.legacy, "legacy")];
        let apart = apart.iter().filter(|(number, _)| *number > 0);
        let apart = apart.map(|(number, what)| msg!(", {number} {}", Message::from(*what)));
        let apart = Message::join(apart, "");
        let sound = text::count(self.witnessed, "card");
        let found = text::count(self.findings.len(), "finding");
        Ok(out!("{sound} with sound evidence{apart}; {found}.")?)
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(!self.ok)
    }
}
