//! Generates a project after a year of steady work: four cards in five are merged, each with its
//! evidence's ref, and one cycle in five failed.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde_json::Value;
use tempfile::TempDir;

pub const CARDS: usize = 10_000;
pub const COMMITS: usize = 8_000;

const YEAR: i64 = 365 * 86_400;

pub struct Project {
    pub root: PathBuf,
    cards: usize,
    merged: usize,
    now: i64,
    scratch: TempDir,
}

fn id(card: usize) -> String {
    format!("{}-{:03}", if card % 5 == 4 { "FIX" } else { "US" }, card + 1)
}

fn title(card: usize) -> String {
    format!("Let a customer filter the orders of region {card} by their delivery date")
}

fn spec(card: usize) -> String {
    format!(".roll/features/epic-{}/{}/spec.md", card / 500, id(card))
}

impl Project {
    pub fn generate(scale: usize) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let (root, now) = (scratch.path().join("project"), Timestamp::now().as_second());
        fs::create_dir_all(root.join(".roll")).unwrap();
        let project = Self { root, cards: CARDS * scale, merged: COMMITS * scale, now, scratch };
        project.write_history();
        project.write_backlog();
        project.write_ledger();

        let status: Value =
            serde_json::from_slice(&project.output(project.roll(&["status", "--json"]))).unwrap();
        assert_eq!(status["cards"]["done"], project.merged, "{status}");
        assert_eq!(status["cards"]["todo"], project.cards - project.merged, "{status}");
        assert!(status["north"]["fix_tax"].as_f64() > Some(0.0), "{status}");
        project
    }

    pub fn command(&self, program: &str, args: &[&str]) -> Command {
        let git = which::which("git").unwrap();
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.root).env_clear().env("HOME", self.scratch.path());
        command.env("PATH", git.parent().unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        command
    }

    pub fn roll(&self, args: &[&str]) -> Command {
        self.command(env!("CARGO_BIN_EXE_roll"), args)
    }

    fn output(&self, mut command: Command) -> Vec<u8> {
        let output = command.output().unwrap();
        assert!(
            output.status.success(),
            "{command:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    /// When the card was merged, in seconds. The others were made in the same year.
    fn time_of(&self, card: usize) -> i64 {
        let share = match card.checked_sub(self.merged) {
            Some(open) => open as f64 / (self.cards - self.merged) as f64,
            None => card as f64 / self.merged as f64,
        };
        self.now - YEAR + (share * YEAR as f64) as i64
    }

    fn write_history(&self) {
        let mut stream = String::new();
        for card in 0..self.merged {
            let (id, title, time) = (id(card), title(card), self.time_of(card));
            let message = format!(
                "{id}: {title}\n\nAdds the filter to the query and to the form, and tests both.\n\n\
                 Roll-Card: {id}\nRoll-Evidence: {id} {card:040x}\n"
            );
            let head =
                format!("commit refs/heads/main\ncommitter Owner <o@example.com> {time} +0000");
            writeln!(stream, "{head}\ndata {}\n{message}", message.len()).unwrap();
        }
        let file = self.scratch.path().join("stream");
        fs::write(&file, stream).unwrap();
        self.output(self.command("git", &["init", "--quiet", "--initial-branch", "main"]));
        let mut import = self.command("git", &["fast-import", "--quiet"]);
        import.stdin(File::open(file).unwrap());
        self.output(import);

        // Written as `git gc` would leave them, since making each ref would take minutes.
        let commits = self.output(self.command("git", &["rev-list", "--reverse", "main"]));
        let mut refs = Vec::new();
        for (card, commit) in str::from_utf8(&commits).unwrap().lines().enumerate() {
            refs.push((format!("refs/roll/evidence/{}", id(card)), commit));
            refs.extend(
                (card % 250 == 0).then(|| (format!("refs/tags/v1.{}.0", card / 250), commit)),
            );
        }
        refs.sort();
        let packed: String =
            refs.iter().map(|(name, commit)| format!("{commit} {name}\n")).collect();
        let head = "# pack-refs with: peeled fully-peeled sorted \n";
        fs::write(self.root.join(".git/packed-refs"), format!("{head}{packed}")).unwrap();
    }

    /// Beyond the first size, only the specs that a view could open are written, to save time.
    fn write_backlog(&self) {
        let mut backlog = String::from("# Project Backlog\n");
        for card in 0..self.cards {
            if card % 500 == 0 {
                let table = "| Story | Description | Status |\n|---|---|---|";
                writeln!(backlog, "\n## Epic: epic-{}\n\n{table}", card / 500).unwrap();
            }
            let (id, title, spec, time) = (id(card), title(card), spec(card), self.time_of(card));
            let status = if card < self.merged { "✅ Done" } else { "📋 Todo" };
            writeln!(backlog, "| [{id}]({spec}) | {title} | {status} |").unwrap();
            let is_open_fix = card >= self.merged && id.starts_with("FIX");
            if self.cards == CARDS || is_open_fix || time > self.now - 16 * 86_400 {
                let (path, created) = (self.root.join(spec), Timestamp::from_second(time).unwrap());
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                let created = created.strftime("%F");
                fs::write(path, format!("---\nid: {id}\ncreated: {created}\n---\n\n# {title}\n"))
                    .unwrap();
            }
        }
        fs::write(self.root.join(".roll/backlog.md"), backlog).unwrap();
        fs::write(self.root.join(".roll/policy.yaml"), "test: \"true\"\n").unwrap();
    }

    /// Writes each cycle's row and its two calls, as the loop would. The views count and add up
    /// the calls and never open one, so a call's JSON is left out.
    fn write_ledger(&self) {
        self.output(self.roll(&["loop", "cycles"]));
        let mut ledger = Connection::open(self.root.join(".git/roll/ledger.sqlite")).unwrap();
        let change = ledger.transaction().unwrap();
        let cycle = "INSERT INTO cycles (seq, id, card, started, ended, last_seq, outcome, cause, reason,
                         builder, usd, calls, criteria, proven, settled)
                     VALUES (?1, 'c-' || ?1, ?2, ?3 - 300000, ?3, ?1, ?4, ?5, ?6, 'claude', 0.9, 2, 3, 2, ?7)";
        let call = "INSERT INTO events (at, type, card, cycle, usd, data)
                    VALUES (?3, 'answered', ?2, 'c-' || ?1, 0.45, '{}')";
        let mut seq = 0;
        let mut record = |card: usize, time: i64, has_failed: bool| {
            let (id, at, is_settled) = (id(card), time * 1000, card < self.merged);
            let outcome = if has_failed { "failed" } else { "merged" };
            let (cause, reason) = has_failed.then_some(("card", "the tests fail")).unzip();
            seq += 1;
            let values = params![seq, id, at, outcome, cause, reason, is_settled];
            change.prepare_cached(cycle).unwrap().execute(values).unwrap();
            for _ in 0..2 {
                change.prepare_cached(call).unwrap().execute(params![seq, id, at]).unwrap();
            }
        };
        for card in 0..self.merged {
            // Most failures were followed by a merge. One in ten is of a card that is still open.
            match card % 40 {
                0 => record(self.merged + card / 40, self.time_of(card), true),
                nth if nth % 4 == 0 => record(card, self.time_of(card), true),
                _ => {}
            }
            record(card, self.time_of(card), false);
        }
        change.commit().unwrap();
    }
}
