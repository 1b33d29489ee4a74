//! What Roll witnessed: checks, proofs, the manifest in git, and the page drawn from it.

pub mod inspect;
pub mod manifest;
pub mod view;
