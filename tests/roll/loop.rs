//! A card's way through the loop.

mod card_changes;
mod casting;
#[cfg(debug_assertions)]
mod crash;
mod delivery;
mod exact_change;
mod ledger;
mod odd_input;
mod parallel;
mod preflight;
mod queue;
mod talk;
mod unattended;
