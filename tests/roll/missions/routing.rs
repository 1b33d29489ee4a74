//! Missions: routing.
