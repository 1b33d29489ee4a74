//! `status`, `north` and `idea` on a large project, against one `git log --format=%s` of it.
//!
//! Warm, `status` should take at most 0.6 of that log, and the others no longer than it. Cold, which is without the history's cache, at
//! most three times as long. Each should stay under 50 MB, and grow no faster than the project.

mod project;

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use self::project::Project;

const COMMANDS: [&[&str]; 3] = [&["status"], &["north"], &["idea", "Export the orders as CSV"]];

pub fn run() {
    let small = measure(1, 15);
    let large = measure(10, 3);
    println!("views: ten times the size takes");
    for (command, (small, large)) in COMMANDS.iter().zip(small.into_iter().zip(large)) {
        println!("  {:7} {:.1}x as long, warm", command[0], large.div_duration_f64(small));
    }
}

/// Returns each command's warm time.
fn measure(scale: usize, rounds: usize) -> [Duration; 3] {
    let project = Project::generate(scale);
    let (cards, commits) = (project::CARDS * scale, project::COMMITS * scale);
    println!("views: {cards} cards, {commits} commits, {cards} cycles; the best of {rounds} runs");
    let forget = || fs::remove_file(project.root.join(".git/roll/history.cache")).unwrap();
    let log = || time(project.command("git", &["log", "--format=%s"]));
    COMMANDS.map(|args| {
        let roll = || time(project.roll(args));
        let (mut baseline, mut warm, mut cold) = (Duration::MAX, Duration::MAX, Duration::MAX);
        // In turns, so that a busy moment weighs on all three alike.
        for _ in 0..rounds {
            baseline = baseline.min(log());
            warm = warm.min(roll());
            forget();
            cold = cold.min(roll());
        }
        let warm_memory = peak_memory(&project, args);
        forget();
        let cold_memory = peak_memory(&project, args);
        let shown = |took: Duration| {
            format!("{:4} ms {:.2}x", took.as_millis(), took.div_duration_f64(baseline))
        };
        println!(
            "  {:7} git log {:4} ms   warm {} {warm_memory:>6}   cold {} {cold_memory:>6}",
            args[0],
            baseline.as_millis(),
            shown(warm),
            shown(cold),
        );
        warm
    })
}

fn time(mut command: Command) -> Duration {
    let started = Instant::now();
    let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    let took = started.elapsed();
    assert!(status.success(), "{command:?}: {status}");
    took
}

/// That of Roll or of its `git` child, whichever is larger. Unknown without GNU time.
fn peak_memory(project: &Project, args: &[&str]) -> String {
    let timed = [&["-f", "%M", env!("CARGO_BIN_EXE_roll")], args].concat();
    let kilobytes = project.command("/usr/bin/time", &timed).output().ok().and_then(|output| {
        String::from_utf8_lossy(&output.stderr).lines().last()?.parse::<u64>().ok()
    });
    kilobytes.map_or_else(
        || {
            time(project.roll(args));
            "? MB".to_owned()
        },
        |kilobytes| format!("{} MB", (kilobytes * 1024).div_ceil(1_000_000)),
    )
}
