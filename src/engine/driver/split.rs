//! What happens to a card that its builder finds too big.

use anyhow::Result;

use super::Driver;
use crate::ledger::event::Event;
use crate::ledger::record::{Cause, Failure};

impl Driver<'_> {
    pub(super) fn split(&mut self) -> Result<()> {
        let reason = format!(
            "the builder finds it too big: {}",
            self.cycle.summary.as_deref().unwrap_or_default()
        );
        self.record(Event::Failing { failure: Failure { cause: Cause::Card, reason }, block: true })
    }
}
