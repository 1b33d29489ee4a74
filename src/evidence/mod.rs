//! What Roll witnessed: checks, proofs, the manifest in git, and the page drawn from it.

pub mod attest;
pub mod audit;
pub mod capture;
pub mod cards;
pub mod check;
pub mod edits;
pub mod find;
pub mod inspect;
pub mod manifest;
pub mod old_tests;
pub mod page;
pub mod proof;
pub mod runners;
pub mod store;
pub mod tester;
pub mod verify;
pub mod view;
