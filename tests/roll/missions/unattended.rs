//! Missions: unattended.
