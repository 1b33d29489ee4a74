//! Where a card lands.

pub mod host;
