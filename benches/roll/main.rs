//! Benchmarks of the real binary. Each prints a ratio to a baseline that it measures in the same run.
//!
//! `cargo bench` runs all but the soak, and `cargo bench -- NAME` runs those that are named.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod cards;
mod lenses;
mod soak;
mod views;

fn main() {
    let named: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let all: [(&str, fn()); 8] = [
        ("cards", cards::run),
        ("mutants", cards::with_mutants),
        ("jobs", cards::in_parallel),
        ("queue", cards::in_the_queue),
        ("age", cards::with_age),
        ("views", views::run),
        ("lenses", lenses::run),
        ("soak", soak::run),
    ];
    for (name, run) in all {
        if named.iter().any(|wanted| wanted == name) || (named.is_empty() && name != "soak") {
            run();
        }
    }
}
