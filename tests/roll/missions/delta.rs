//! Missions: delta.
