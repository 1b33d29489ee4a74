//! Missions: hooks.
