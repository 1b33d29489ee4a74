//! Proofs, and the pages that show them.

mod attest;
mod browser;
mod proof;
