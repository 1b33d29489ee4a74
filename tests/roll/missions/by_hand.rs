//! Missions: by_hand.
