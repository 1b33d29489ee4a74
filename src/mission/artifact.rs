//! What a step hands in: its document, with the findings and the verdict in it, and its hand-back.

pub mod entries;
pub mod finding;
pub mod hand_back;
pub mod verdict;
