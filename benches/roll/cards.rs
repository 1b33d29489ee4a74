//! cards.

pub fn run() {}
