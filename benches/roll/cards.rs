//! What the loop itself costs for each card, against plain git doing the least that it could.
//!
//! The baseline is a shell loop that adds a worktree, writes a file, commits, runs the test, merges
//! and removes the worktree. Roll does all of that, and also reviews, proves and keeps evidence.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

/// Each ratio is the median of this many rounds, in which the two sides take turns.
const ROUNDS: usize = 5;

/// A builder's work, which also sets `check`.
const EDIT: &str = r#"n=${ROLL_CARD#US-}; file=d0/f$((n % 100)).txt; echo "$ROLL_CARD" >"$file"; check="grep -qx $ROLL_CARD $file""#;

const BASELINE: &str = r#"
set -e
for n in $(seq "$1" "$2"); do
  ROLL_CARD=US-$n
  git worktree add -q -b "card-$n" ../worktree main
  (cd ../worktree && eval "$3" && git add -A && git commit -q -m "$ROLL_CARD" && sh test.sh)
  git merge -q --ff-only "card-$n"
  git worktree remove ../worktree
done
"#;

struct Project {
    top: tempfile::TempDir,
    root: PathBuf,
    /// How many cards the baseline has delivered.
    delivered: usize,
}

impl Project {
    /// `files` small files, a hundred to a folder, and a backlog of `cards`.
    fn new(files: usize, cards: usize) -> Self {
        Self::with_builder(files, cards, EDIT)
    }

    fn with_builder(files: usize, cards: usize, work: &str) -> Self {
        let top = tempfile::tempdir().unwrap();
        let root = top.path().join("project");
        let write = |path: &str, text: &str| {
            fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            fs::write(root.join(path), text).unwrap();
        };
        for file in 0..files {
            write(&format!("d{}/f{}.txt", file / 100, file % 100), &format!("file {file}\n"));
        }
        write("test.sh", "exit 0\n");
        write(".gitignore", "/.roll/\n");
        write(".roll/policy.yaml", "test: sh test.sh\n");
        let mut backlog = "| ID | Description | Status |\n|---|---|---|\n".to_owned();
        (1..=cards).for_each(|n| writeln!(backlog, "| US-{n} | Edit a file | 📋 Todo |").unwrap());
        write(".roll/backlog.md", &backlog);

        let checks = r#"[{\"ac\": \"AC1\", \"run\": \"$check\"}]"#;
        let builder = format!(r#"{work}; echo "{{\"outcome\": \"done\", \"checks\": {checks}}}""#);
        let reviewer = r#"echo '{"verdict": "accept", "score": 9, "findings": []}'"#;
        let agent = |script: &str| serde_json::json!({ "adapter": "command", "command": ["sh", "-c", script] });
        let fixed = |agent: &str| serde_json::json!({ "kind": "fixed", "agent": agent });
        let agents = serde_json::json!({
            "schema": "roll-agents/v1",
            "agents": { "builder": agent(&builder), "reviewer": agent(reviewer) },
            "roles": { "execute": fixed("builder"), "evaluate": fixed("reviewer") },
        });
        write(".roll/agents.yaml", &agents.to_string());

        let project = Self { top, root, delivered: 0 };
        let start = "git init -q -b main && git config user.name Owner && git config user.email o@example.com \
                     && git config gc.auto 0 && git add -A && git commit -q -m Start && git gc -q";
        project.seconds("sh", &["-c", start]);
        project
    }

    fn seconds(&self, program: &str, args: &[&str]) -> f64 {
        let mut command = Command::new(program);
        command.args(args).current_dir(&self.root).env_clear().env("HOME", self.top.path());
        command.env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
        let started = Instant::now();
        let output = command.stdin(Stdio::null()).output().unwrap();
        assert!(output.status.success(), "{program}: {}", String::from_utf8_lossy(&output.stderr));
        started.elapsed().as_secs_f64()
    }

    /// The time of a whole `roll loop go`, from its start to its summary.
    fn roll(&self, cards: usize, jobs: usize) -> f64 {
        let (cards, jobs) = (cards.to_string(), jobs.to_string());
        self.seconds(
            env!("CARGO_BIN_EXE_roll"),
            &["loop", "go", "--foreground", "--max-cycles", &cards, "--jobs", &jobs],
        )
    }

    fn baseline(&mut self, cards: usize) -> f64 {
        let (first, last) =
            ((self.delivered + 1).to_string(), (self.delivered + cards).to_string());
        self.delivered += cards;
        self.seconds("sh", &["-c", BASELINE, "sh", &first, &last, EDIT])
    }

    fn count_done(&self) -> usize {
        fs::read_to_string(self.root.join(".roll/backlog.md")).unwrap().matches("✅ Done").count()
    }
}

/// Times two things in turn, and returns the round whose ratio is the median.
fn compare(mut one: impl FnMut() -> f64, mut other: impl FnMut() -> f64) -> (f64, f64) {
    let mut rounds: Vec<(f64, f64)> = (0..ROUNDS).map(|_| (one(), other())).collect();
    rounds.sort_by(|a, b| (a.0 / a.1).total_cmp(&(b.0 / b.1)));
    rounds[ROUNDS / 2]
}

fn per_card(files: usize, cards: usize, target: f64) {
    let (project, mut plain) = (Project::new(files, 2 + ROUNDS * cards), Project::new(files, 0));
    project.roll(2, 1);
    plain.baseline(1);
    let few = if files > 1000 { 3 } else { cards };
    let (roll, git) =
        compare(|| project.roll(cards, 1) / cards as f64, || plain.baseline(few) / few as f64);
    assert_eq!(project.count_done(), 2 + ROUNDS * cards);
    println!(
        "per card, {files} files, {cards} cards a run: {:.1} ms against {:.1} ms, {:.2} x the baseline (at most {target})",
        roll * 1e3,
        git * 1e3,
        roll / git
    );
}

/// A card that adds a function, whose check only a mutant can prove, against one that edits a line.
pub fn with_mutants() {
    const CARDS: usize = 20;
    // A script that an agent's command names is protected, so the name is put together.
    let adds = r#"lib=functions; n=${ROLL_CARD#US-}; printf 'f%s() {\n  echo $(($1 * 2))\n}\n' $n >>$lib.sh; check=". ./$lib.sh; test \$(f$n 3) = 6""#;
    let [mutated, plain] =
        [adds, EDIT].map(|work| Project::with_builder(100, 2 + ROUNDS * CARDS, work));
    mutated.roll(2, 1);
    plain.roll(2, 1);
    let per_card = |project: &Project| project.roll(CARDS, 1) / CARDS as f64;
    let (with, without) = compare(|| per_card(&mutated), || per_card(&plain));
    let is_by_mutant = r#""$0" attest US-9 --json | grep -q '"basis": *"mutant"'"#;
    mutated.seconds("sh", &["-c", is_by_mutant, env!("CARGO_BIN_EXE_roll")]);
    println!(
        "per card, proven by a mutant: {:.1} ms against {:.1} ms, {:.2} x a plain card (at most 2.5)",
        with * 1e3,
        without * 1e3,
        with / without
    );
}

pub fn in_parallel() {
    let seconds = |jobs| {
        let project = Project::with_builder(100, 24, &format!("sleep 4; {EDIT}"));
        let seconds = project.roll(24, jobs);
        assert_eq!(project.count_done(), 24);
        seconds
    };
    let (eight, one) = (seconds(8), seconds(1));
    println!(
        "24 cards of 4 s, 8 jobs: {eight:.1} s against {one:.1} s, {:.2} x as fast (at least 7)",
        one / eight
    );
}

/// Every card passes once on the base that it was built on, and once more in the merge queue.
pub fn in_the_queue() {
    const CARDS: usize = 8;
    const TEST_SECONDS: f64 = 3.0;
    let project = Project::new(100, CARDS);
    let policy = format!("test: sleep {TEST_SECONDS}\ngates: {CARDS}\n");
    fs::write(project.root.join(".roll/policy.yaml"), policy).unwrap();
    let seconds = project.roll(CARDS, CARDS);
    assert_eq!(project.count_done(), CARDS);
    println!(
        "8 cards, 8 jobs, 8 gates, a test of 3 s: {seconds:.1} s, {:.2} test lengths (at most 3.0)",
        seconds / TEST_SECONDS
    );
}

pub fn with_age() {
    const BATCH: usize = 20;
    let (young, old) = (Project::new(100, 2100), Project::new(100, 2100));
    young.roll(BATCH, 1);
    old.roll(2000, 1);
    let (late, early) =
        compare(|| old.roll(BATCH, 1) / BATCH as f64, || young.roll(BATCH, 1) / BATCH as f64);
    assert_eq!(old.count_done(), 2100);
    println!(
        "per card, after 2,000: {:.1} ms against {:.1} ms after 20, {:.2} x (at most 1.3)",
        late * 1e3,
        early * 1e3,
        late / early
    );
}

pub fn run() {
    per_card(100, 40, 1.8);
    per_card(10_000, 20, 0.35);
    per_card(10_000, 2, 0.3);
}
