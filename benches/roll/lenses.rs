//! `roll lens intake` with 100 lenses, against the four git calls that it needs.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const ROUNDS: usize = 200;
const GIT_CALLS: [&str; 4] = [
    "rev-parse --abbrev-ref HEAD",
    "diff --name-only -z",
    "diff --name-only -z --cached",
    "diff --name-only -z HEAD~1 HEAD",
];

/// Runs it in the project below `home`, and returns what it printed.
fn output<'a>(home: &Path, program: &str, args: impl IntoIterator<Item = &'a str>) -> String {
    let mut command = Command::new(program);
    command.args(args).current_dir(home.join("project")).env_clear();
    command.env("HOME", home).env("PATH", std::env::var_os("PATH").unwrap());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

pub fn run() {
    let scratch = tempfile::tempdir().unwrap();
    let (home, project) = (scratch.path(), scratch.path().join("project"));
    let write = |path: String, text: &str| {
        fs::create_dir_all(project.join(&path).parent().unwrap()).unwrap();
        fs::write(project.join(path), text).unwrap();
    };
    let git = |args: &str| output(home, "git", args.split(' '));
    fs::write(home.join(".gitconfig"), "[user]\nname = Owner\nemail = owner@example.com\n")
        .unwrap();
    (0..500).for_each(|n| write(format!("src/part{}/file{n}.rs", n % 100), "one\n"));
    for n in 0..100 {
        let lens = include_str!("../../skills/lenses/security.md")
            .replace("name: security", &format!("name: lens{n}"))
            .replace("**/auth/*", &format!("src/part{n}/*"));
        write(format!("roles/lens{n}.md"), &lens);
    }
    git("init -q");
    git("add .");
    git("commit -qm Start");
    write("src/part1/file1.rs".to_owned(), "committed\n");
    git("commit -qam Change");
    write("src/part2/file2.rs".to_owned(), "edited\n");
    // Git reads a file again for as long as it is no older than the index.
    std::thread::sleep(Duration::from_millis(1100));
    git("status");

    let args = ["lens", "intake", "--prompt", "show the refund on the invoice page"];
    let intake = || output(home, env!("CARGO_BIN_EXE_roll"), args);
    assert!(intake().starts_with("Lenses: lens1 (1 path), lens2 (1 path)\n"));
    let time = |work: &dyn Fn()| {
        let started = Instant::now();
        work();
        started.elapsed().as_secs_f64() * 1000.0
    };
    let round = |_| (time(&|| drop(intake())), time(&|| drop(GIT_CALLS.map(git))));
    let (ours, gits): (Vec<_>, Vec<_>) = (0..ROUNDS).map(round).unzip();
    let [ours, gits] = [ours, gits].map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    println!(
        "lenses: intake {ours:.1} ms with 100 lenses and 500 files, git's four calls {gits:.1} ms, \
         ratio {:.2} (at most 2; medians of {ROUNDS})",
        ours / gits
    );
}
