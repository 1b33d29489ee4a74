//! Missions: kinds.
