//! Acts on what the owner has asked for while the run goes on.

use anyhow::Result;

use super::Scheduler;
use crate::engine::cycles;
use crate::engine::runtime::Runtime;
use crate::ids::CardId;
use crate::ledger::event::Event;

impl Scheduler<'_> {
    /// Acts on what the owner has said, here or on a pull request. Returns whether there was any.
    pub(super) fn take_news(&mut self) -> Result<bool> {
        let is_busy = |card: &CardId| self.in_hand.contains_key(card);
        let cards = match self.steps {
            Some(_) => Vec::new(),
            None => self.listener.listen(self.engine, is_busy)?,
        };
        cards.iter().for_each(|card| self.wake(card));
        Ok(self.take_requests()? || !cards.is_empty())
    }

    /// Lets this run take the card again.
    fn wake(&mut self, card: &CardId) {
        if self.in_hand.contains_key(card) {
            self.woken.insert(card.clone());
        } else {
            self.memory.set_down.remove(card);
            self.cancelled.remove(card);
        }
    }

    /// Acts on what other commands have asked for. Returns whether a card may have become ready.
    fn take_requests(&mut self) -> Result<bool> {
        let requests = self.runtime.ledger.requests_after(self.seen)?;
        for entry in &requests {
            self.seen = entry.seq;
            match (&entry.event, &entry.card) {
                (Event::Approved { .. } | Event::Pardoned, Some(card))
                    if self.in_hand.contains_key(card) => {}
                (
                    Event::Approved { .. }
                    | Event::Pardoned
                    | Event::OwnerSpoke { .. }
                    | Event::UndoRequested { .. },
                    Some(card),
                ) => self.wake(card),
                (Event::CancelRequested, Some(card)) => {
                    self.cancelled.insert(card.clone());
                    match self.in_hand.get(card) {
                        Some(stop) => stop.raise(),
                        None => self.cancel(card)?,
                    }
                }
                _ => {}
            }
        }
        Ok(!requests.is_empty())
    }

    pub(super) fn cancel(&mut self, card: &CardId) -> Result<()> {
        let Runtime { workspace, ledger, .. } = self.runtime;
        self.memory.set_down.insert(card.clone());
        ledger.open_cycle_of(card)?.map_or(Ok(()), |cycle| {
            cycles::drop_cycle(workspace, ledger, &cycle.id, "cancelled by the owner")
        })
    }
}
