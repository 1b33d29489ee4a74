//! Missions: band.
