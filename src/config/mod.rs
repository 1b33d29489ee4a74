//! Settings, read once into typed values.

pub mod agents;
pub mod prices;
