//! The append-only record of what happened to each card.

pub mod record;
