//! lenses.

pub fn run() {}
