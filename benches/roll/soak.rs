//! soak.

pub fn run() {}
