//! The merge queue, as the cards' threads share it: they wait in it, and it stops outdated gates.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::order::{Departure, Forecast, QueueOrder, Ticket, Turn};
use crate::ids::Oid;
use crate::process::{Stop, Stopped};

/// How long a waiting card goes without looking at its [`Stop`].
const GLANCE: Duration = Duration::from_millis(100);

pub struct MergeQueue {
    state: Mutex<State>,
    changed: Condvar,
}

struct State {
    order: QueueOrder,
    /// What ends each gate that was started ahead of its card's turn.
    gates: HashMap<Ticket, Stop>,
}

/// A card's place in the queue, which it gives up when this is dropped.
pub(super) struct QueuePlace<'q> {
    queue: &'q MergeQueue,
    ticket: Ticket,
}

impl MergeQueue {
    /// At most `window` cards are gated at once. With 1, each is gated only in its turn.
    pub fn new(window: usize) -> Self {
        let state = State { order: QueueOrder::new(window), gates: HashMap::new() };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub(super) fn join(&self) -> QueuePlace<'_> {
        QueuePlace { queue: self, ticket: self.state.lock().order.join() }
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock();
        change(&mut state);
        let State { order, gates } = &mut *state;
        for (_, outdated) in gates.extract_if(|ticket, _| !order.holds(*ticket)) {
            outdated.raise();
        }
        self.changed.notify_all();
    }
}

impl QueuePlace<'_> {
    /// Waits until there is a tree to gate on, and returns it. `None` means that the card is first.
    pub fn wait(&self, stop: &Stop) -> Result<Option<Oid>, Stopped> {
        let mut state = self.queue.state.lock();
        loop {
            stop.check()?;
            match state.order.turn(self.ticket) {
                Turn::First => return Ok(None),
                Turn::GateOn(tree) => return Ok(Some(tree)),
                Turn::Wait => _ = self.queue.changed.wait_for(&mut state, GLANCE),
            }
        }
    }

    /// The card would make `tree` of `on`. `gate` is raised as soon as `on` is no longer expected.
    pub fn forecast(&self, on: &Oid, tree: &Oid, gate: &Stop) {
        self.queue.change(|state| {
            state
                .order
                .forecast(self.ticket, Forecast { on: on.clone(), tree: Some(tree.clone()) });
            state.gates.insert(self.ticket, gate.clone());
        });
    }

    /// The card would not land on `on`, so those behind it go on without it.
    pub fn stand_aside(&self, on: &Oid) {
        let forecast = Forecast { on: on.clone(), tree: None };
        self.queue.change(|state| state.order.forecast(self.ticket, forecast));
    }

    /// The first card has seen that the base's tree is `base`, and would make `tree` of it.
    pub fn lead(&self, base: Oid, tree: Oid) {
        self.queue.change(|state| state.order.lead(self.ticket, base, tree));
    }

    pub fn leave(self, departure: Departure) {
        self.queue.change(|state| state.order.leave(self.ticket, departure));
    }
}

impl Drop for QueuePlace<'_> {
    fn drop(&mut self) {
        self.queue.change(|state| state.order.leave(self.ticket, Departure::Other));
    }
}
