//! A long run with faulty agents, a full merge queue and random kills, after which git and the
//! backlog must agree.
//!
//! `ROLL_SOAK_CARDS` lowers the number of cards from 1,000. There is a kill for every five.

use std::collections::HashSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

const SEED: u64 = 0x5eed;
const MOST_MEMORY_MB: f64 = 50.0;

/// The cards that `soak.sh` never gets right.
fn is_hopeless(number: u64) -> bool {
    number % 20 < 4
}

struct Soak {
    top: tempfile::TempDir,
    root: PathBuf,
    notes: PathBuf,
    peak_kb: Option<u64>,
}

impl Soak {
    fn new(cards: u64) -> Self {
        let top = tempfile::tempdir().unwrap();
        let [root, notes, _] = ["project/.roll", "notes", "tmp"].map(|name| {
            fs::create_dir_all(top.path().join(name)).unwrap();
            top.path().join(name.trim_end_matches("/.roll"))
        });
        let write = |path: &str, text: &str| fs::write(root.join(path), text).unwrap();
        write("../.gitconfig", "[user]\nname = Owner\nemail = owner@example.com\n");
        write("../agent.sh", include_str!("soak.sh"));
        write("../notes/begun", "");
        let note_tree = format!("git rev-parse HEAD^{{tree}} >>{}/passed", notes.display());
        write("test.sh", &format!("[ ! -e BROKEN ] && {note_tree}\n"));
        let rows: String =
            (1..=cards).map(|n| format!("| US-{n} | Card {n} | 📋 Todo |\n")).collect();
        write(".roll/backlog.md", &format!("| Story | Description | Status |\n|-|-|-|\n{rows}"));
        let policy = json!({"test": "sh test.sh", "jobs": 4, "gates": 4, "limits": {"pause_after": 5}, "sandbox": {"write": [notes]}});
        write(".roll/policy.yaml", &policy.to_string());
        let command = json!(["sh", top.path().join("agent.sh"), notes, root]);
        let (agent, role) = (
            json!({"adapter": "command", "command": command}),
            |name| json!({"kind": "fixed", "agent": name}),
        );
        let agents = json!({
            "schema": "roll-agents/v1",
            "scope": "project",
            "agents": {"maker": agent, "judge": agent},
            "defaults": {"story": {"roles": {"execute": role("maker"), "evaluate": role("judge")}}},
        });
        write(".roll/agents.yaml", &agents.to_string());
        // Only these, so that no agent of this machine can be found.
        fs::create_dir(top.path().join("bin")).unwrap();
        for tool in ["git", "sh", "cat", "mkdir", "rm", "sleep", "yes", "head"] {
            let link = top.path().join("bin").join(tool);
            std::os::unix::fs::symlink(which::which(tool).unwrap(), link).unwrap();
        }
        let soak = Self { top, root, notes, peak_kb: None };
        for args in ["init -q -b main", "add test.sh", "commit -q -m Start"] {
            soak.read("git", args);
        }
        soak
    }

    fn command(&self, program: &str, args: &str) -> Command {
        let (mut command, top) = (Command::new(program), self.top.path());
        command.args(args.split(' ')).current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command.env("HOME", top).env("PATH", top.join("bin")).env("TMPDIR", top.join("tmp"));
        command.env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    fn read(&self, program: &str, args: &str) -> String {
        let output = self.command(program, args).output().unwrap();
        assert!(output.status.success(), "{program} {args}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Runs the loop. With `kill`, kills it this long after that many cards have been begun.
    fn go(&mut self, kill: Option<(u64, Duration)>) -> ExitStatus {
        let log = File::create(self.top.path().join("loop.log")).unwrap();
        let mut command = self.command(env!("CARGO_BIN_EXE_roll"), "loop go --foreground");
        let mut worker = command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        loop {
            self.peak_kb = self.peak_kb.max(peak_kb_of(worker.id()));
            if let Some(status) = worker.try_wait().unwrap() {
                return status;
            }
            let begun = self.notes.join("begun").metadata().unwrap().len();
            if let Some((_, delay)) = kill.filter(|(cards, _)| begun >= *cards) {
                sleep(delay);
                self.peak_kb = self.peak_kb.max(peak_kb_of(worker.id()));
                worker.kill().unwrap();
                return worker.wait().unwrap();
            }
            sleep(Duration::from_millis(10));
        }
    }

    fn check(&self, cards: u64) -> usize {
        let log = fs::read_to_string(self.top.path().join("loop.log")).unwrap();
        let sorted = |text: String| {
            let mut words: Vec<String> = text.split_whitespace().map(str::to_owned).collect();
            words.sort();
            words
        };
        let good =
            sorted((1..=cards).filter(|n| !is_hopeless(*n)).map(|n| format!("US-{n} ")).collect());
        let merged = self.read("git", "log --format=%(trailers:key=Roll-Card,valueonly) main");
        assert_eq!(sorted(merged), good, "a card was lost, doubled or merged unearned\n{log}");
        assert_eq!(sorted(self.read("git", "ls-tree --name-only main:cards")), good);
        assert_eq!(self.read("git", "log --format=%h main -- BROKEN .roll"), "");
        let passed = fs::read_to_string(self.notes.join("passed")).unwrap();
        let passed: HashSet<&str> = passed.lines().collect();
        let landed = self.read("git", "log --format=%T --grep=^Roll-Card: main");
        assert_eq!(landed.lines().find(|tree| !passed.contains(tree)), None, "it never passed");
        assert_eq!(self.read("git", "status --porcelain"), "?? .roll/\n");
        assert_eq!(self.read("git", "for-each-ref refs/heads/roll refs/roll/work"), "");

        let listed = self.read(env!("CARGO_BIN_EXE_roll"), "backlog --json");
        let listed: Value = serde_json::from_str(&listed).unwrap();
        let backlog = fs::read_to_string(self.root.join(".roll/backlog.md")).unwrap();
        assert_eq!(backlog.lines().count() as u64, cards + 2);
        for (number, row) in (1..).zip(backlog.lines().skip(2)) {
            let state = if is_hopeless(number) { "blocked" } else { "done" };
            assert_eq!(listed["cards"][number as usize - 1]["state"], state, "{row}");
            assert_eq!(row.contains("✅ Done"), state == "done", "{row}");
        }
        good.len()
    }
}

/// The most memory that the process has held. Only Linux tells.
fn peak_kb_of(pid: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))?
        .split_whitespace()
        .next()?
        .parse()
        .ok()
}

pub fn run() {
    let cards = std::env::var("ROLL_SOAK_CARDS")
        .map_or(1000, |count| count.parse().expect("ROLL_SOAK_CARDS is a number"));
    let mut state = SEED;
    let mut below = |limit: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) % limit
    };
    // No kill falls in the last two fifths, so that one worker lives long enough to show a leak.
    let mut kills: Vec<_> = (0..cards / 5)
        .map(|_| (1 + below(cards * 3 / 5), Duration::from_millis(below(400))))
        .collect();
    kills.sort();

    let (mut soak, started) = (Soak::new(cards), Instant::now());
    let killed = kills.into_iter().filter(|kill| soak.go(Some(*kill)).code().is_none()).count();
    soak.go(None);
    let merged = soak.check(cards);
    let peak = soak.peak_kb.map(|kb| kb as f64 * 1024.0 / 1e6);
    println!(
        "soak: {cards} cards and {killed} kills in {:.0?}; {merged} merged once each and the rest \
         blocked; the worker's peak memory was {} MB",
        started.elapsed(),
        peak.map_or("?".to_owned(), |peak| format!("{peak:.1}"))
    );
    assert_eq!(killed as u64, cards / 5, "a run ended before its kill");
    assert!(cfg!(debug_assertions) || peak.is_none_or(|peak| peak < MOST_MEMORY_MB));
}
