//! views.

pub fn run() {}
