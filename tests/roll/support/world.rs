//! A throwaway project: a real git repository, a backlog, and scripted agents.
//!
//! `roll` runs with a cleared environment, a scratch `HOME`, and a `PATH` that holds only basic
//! tools, so it can find no agent, login or token of this machine.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use super::github::{self, GitHub};
use super::repo::Repo;
use super::run::{Output, Running, write_script};
use super::script::{Part, accept, build};

/// Red when `BROKEN` exists, or `left.flag` and `right.flag` together.
const TEST_SH: &str = r#"if [ -e BROKEN ]; then echo "assertion failed: $(cat BROKEN)"; exit 1; fi
if [ -e left.flag ] && [ -e right.flag ]; then echo "left and right clash"; exit 1; fi
echo "all fine"
"#;

const TOOLS: &str = "git sh awk basename cat chmod cp cut date dirname env find grep head kill ln ls \
                     mkdir mktemp mv ps rm sed seq sleep sort tail tee touch tr uname wc yes";

pub const BACKLOG: &str = ".roll/backlog.md";

/// Until a scenario says otherwise, a builder writes `<ID>.txt` and a reviewer accepts.
pub struct World {
    /// The owner's checkout.
    pub repo: Repo,
    pub base: String,
    /// Holds all of this world's folders.
    pub top: PathBuf,
    /// Outside the checkout. Agents may write here, as `$NOTES`.
    pub notes: PathBuf,
    pub home: PathBuf,
    /// The whole of `PATH`.
    pub bin: PathBuf,
    env: Mutex<BTreeMap<String, OsString>>,
    policy: Mutex<Map<String, Value>>,
    _scratch: TempDir,
}

/// Arranging.
impl World {
    /// A project with one commit, a test command and an empty backlog.
    pub fn new() -> Self {
        Self::on_branch("main")
    }

    pub fn with_card(id: &str) -> Self {
        let world = Self::new();
        world.card(id).add();
        world
    }

    pub fn on_branch(base: &str) -> Self {
        let mut world = Self::empty();
        world.base = base.to_owned();
        let files = [("test.sh", TEST_SH), ("README.md", "one\n"), (".gitignore", "*.local\n")];
        Repo::init(&world.repo.path, base).commit("Start", &files);
        let table = "| Story | Description | Status |\n|-------|-------------|--------|\n";
        world.repo.write(BACKLOG, format!("# Project Backlog\n\n## Epic: core\n\n{table}"));
        world.configure(json!({"test": "sh test.sh", "sandbox": {"write": [world.notes]}}));

        let agent = world.top.join("agent.sh");
        fs::write(&agent, include_str!("agent.sh")).unwrap();
        world.cast(json!(["sh", agent, world.notes]));
        let writes_a_file = build(r#"echo "$ROLL_CARD" > "$ROLL_CARD.txt""#);
        world.builder("any").plays([writes_a_file.check("test -f {card}.txt")]);
        world.reviewer("any").plays([accept()]);
        world.role("any").plays([super::mission::done()]);
        world
    }

    /// An empty folder that is not a repository, on a machine with git and no agent.
    pub fn empty() -> Self {
        let scratch = tempfile::Builder::new().prefix("roll-test-").tempdir().unwrap();
        let top = scratch.path().canonicalize().unwrap();
        let folders = ["project", "notes", "home", "bin", "tmp"];
        let [project, notes, home, bin, tmp] = folders.map(|name| {
            fs::create_dir(top.join(name)).unwrap();
            top.join(name)
        });
        let identity = "[user]\n\tname = Owner\n\temail = owner@example.com\n";
        fs::write(home.join(".gitconfig"), identity).unwrap();
        let (env, policy) = Default::default();
        let (repo, base) = (Repo { path: project }, "main".to_owned());
        let world = Self { repo, base, top, notes, home, bin, env, policy, _scratch: scratch };
        world.set_env("PATH", &world.bin);
        world.set_env("HOME", &world.home);
        // A Roll that a scenario kills leaves its temporary folder behind.
        world.set_env("TMPDIR", tmp);
        world.set_env("LANG", "C.UTF-8");
        world.set_env("GIT_CONFIG_NOSYSTEM", "1");
        world.set_env("GIT_CEILING_DIRECTORIES", &world.top);
        TOOLS.split(' ').flat_map(which::which).for_each(|tool| world.install(&tool));
        world
    }

    /// Puts a program on `PATH`.
    pub fn install(&self, program: &Path) {
        std::os::unix::fs::symlink(program, self.bin.join(program.file_name().unwrap())).unwrap();
    }

    /// Puts a shell script on `PATH`.
    pub fn program(&self, name: &str, script: &str) -> PathBuf {
        let path = self.bin.join(name);
        write_script(&path, script);
        path
    }

    /// Moves to a time zone where it is about noon, so that no day ends during the scenario.
    pub fn set_noon(&self) {
        let hour = jiff::Timestamp::now().as_second() / 3600 % 24;
        self.set_env("TZ", format!("NOON{}", hour - 12));
    }

    pub fn set_env(&self, name: &str, value: impl Into<OsString>) {
        self.env.lock().insert(name.to_owned(), value.into());
    }

    pub fn unset_env(&self, name: &str) {
        self.env.lock().remove(name);
    }

    /// Sets keys of `.roll/policy.yaml`. A table is merged into the one there, and null removes.
    pub fn configure(&self, keys: Value) {
        let mut policy = self.policy.lock();
        for (key, value) in keys.as_object().unwrap().clone() {
            match (policy.get_mut(&key), value) {
                (Some(Value::Object(old)), Value::Object(new)) => old.extend(new),
                (_, Value::Null) => drop(policy.shift_remove(&key)),
                (_, value) => drop(policy.insert(key, value)),
            }
        }
        let lines = policy.iter().map(|(key, value)| format!("{key}: {value}\n"));
        self.repo.write(".roll/policy.yaml", lines.collect::<String>());
    }

    /// Binds every role to this `command`.
    pub fn cast(&self, command: Value) {
        let agent = json!({"adapter": "command", "command": command});
        let agents = format!(
            "schema: roll-agents/v1
scope: project
agents:
  maker: {agent}
  judge: {agent}
defaults:
  story:
    roles:
      design: {{kind: fixed, agent: maker}}
      execute: {{kind: fixed, agent: maker}}
      evaluate: {{kind: fixed, agent: judge}}
"
        );
        self.repo.write(".roll/agents.yaml", agents);
    }

    pub fn card(&self, id: &str) -> NewCard<'_> {
        NewCard {
            repo: &self.repo,
            id: id.to_owned(),
            title: "Add a file".to_owned(),
            criteria: vec!["The file exists".to_owned()],
            tags: String::new(),
            text: String::new(),
            status: "📋 Todo".to_owned(),
        }
    }

    /// The card `any` stands for every card that has no script of its own.
    pub fn part(&self, card: &str, role: &str) -> Part {
        Part { notes: self.notes.clone(), name: format!("{card}.{role}") }
    }

    pub fn builder(&self, card: &str) -> Part {
        self.part(card, "execute")
    }

    pub fn reviewer(&self, card: &str) -> Part {
        self.part(card, "evaluate")
    }

    /// Gives the project a bare repository as its origin.
    pub fn origin(&self) -> Repo {
        self.repo.publish(&self.top.join("origin.git"))
    }

    /// Moves the project to a fake GitHub.
    pub fn github(&self) -> GitHub {
        let hub = GitHub::start(self.origin());
        self.set_env("GH_TOKEN", github::TOKEN);
        let keys = json!({"repo": github::REPO, "api_url": hub.url, "poll": "50ms"});
        self.configure(json!({"forge": "github", "github": keys}));
        hub
    }
}

/// Acting.
impl World {
    /// Any program, in the checkout and with this world's environment, not yet started.
    pub fn command_of(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.repo.path).stdin(Stdio::null());
        command.env_clear().envs(self.env.lock().iter());
        command
    }

    /// Runs shell as the owner would, until a command fails.
    #[track_caller]
    pub fn sh(&self, script: &str) -> Output {
        let mut shell = self.command_of("/bin/sh");
        shell.args(["-ec", script]);
        Running::start(shell).finish()
    }

    /// Runs `roll` until its n-th crash point, or to its end with 0.
    #[track_caller]
    pub fn crash_at<'a>(&self, point: usize, args: impl IntoIterator<Item = &'a str>) -> Output {
        let mut command = self.command(args);
        command.env("ROLL_CRASH_AT", point.to_string());
        Running::start(command).finish()
    }

    /// Lets go whoever runs [`wait_for`](super::wait_for) with this name.
    pub fn leave_note(&self, name: &str) {
        fs::write(self.notes.join(name), "").unwrap();
    }

    /// `roll` with these arguments, not yet started.
    pub fn command<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Command {
        let mut command = self.command_of(env!("CARGO_BIN_EXE_roll"));
        command.args(args);
        command
    }

    pub fn start<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Running {
        Running::start(self.command(args))
    }

    #[track_caller]
    pub fn roll<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Output {
        self.start(args).finish()
    }

    /// Starts the loop in the background.
    pub fn start_loop(&self) -> Running {
        self.start(["loop", "go", "--foreground"])
    }

    /// Runs the loop to its end.
    #[track_caller]
    pub fn go(&self) -> Output {
        self.go_with([])
    }

    #[track_caller]
    pub fn go_with<'a>(&self, flags: impl IntoIterator<Item = &'a str>) -> Output {
        self.roll(["loop", "go", "--foreground"].into_iter().chain(flags))
    }

    /// Runs a single cycle.
    #[track_caller]
    pub fn go_once(&self) -> Output {
        self.go_with(["--max-cycles", "1"])
    }
}

/// Observing.
impl World {
    /// What a command prints with `--json`, whatever its exit status.
    #[track_caller]
    pub fn json<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Value {
        self.roll(args.into_iter().chain(["--json"])).json()
    }

    /// The cards on the local base branch, oldest first.
    pub fn merged(&self) -> Vec<String> {
        self.repo.merged(&self.base)
    }

    /// The files on the local base branch.
    pub fn files(&self) -> Vec<String> {
        self.repo.files(&self.base)
    }

    /// A file's text on the local base branch.
    pub fn landed(&self, path: &str) -> Option<String> {
        self.repo.show(&self.base, path)
    }

    /// Each card's state, in the backlog's order.
    pub fn states(&self) -> Vec<String> {
        column(&self.json(["backlog"])["cards"], "state")
    }

    /// One field of every cycle, oldest first.
    pub fn cycles(&self, field: &str) -> Vec<String> {
        column(&self.json(["loop", "cycles"])["cycles"], field)
    }

    pub fn proofs(&self, card: &str) -> Vec<String> {
        column(&self.json(["attest", card])["criteria"], "proof")
    }

    /// The card's review page.
    pub fn page(&self, card: &str) -> String {
        self.repo.read(self.json(["attest", card])["page"].as_str().unwrap())
    }

    /// The card's line in the backlog.
    pub fn row(&self, card: &str) -> String {
        let starts = [format!("| [{card}]"), format!("| {card} ")];
        let is_its_row = |row: &&str| starts.iter().any(|start| row.starts_with(start));
        self.repo.read(BACKLOG).lines().find(is_its_row).expect(card).to_owned()
    }

    /// The living processes that have this world's `HOME`, each as its id and its command line.
    pub fn processes(&self) -> Vec<String> {
        let mark = format!("HOME={}", self.home.display());
        if !cfg!(target_os = "linux") {
            let table = Command::new("ps").args(["-axEww", "-o", "pid=,command="]).output();
            let table = String::from_utf8_lossy(&table.unwrap().stdout).into_owned();
            return table.lines().filter(|row| row.contains(&mark)).map(str::to_owned).collect();
        }
        // One that cannot be read has ended meanwhile, or is another user's.
        let describe = |folder: fs::DirEntry| {
            let read = |name| fs::read_to_string(folder.path().join(name)).ok();
            read("environ")?.split('\0').find(|variable| *variable == mark)?;
            Some(format!(
                "{} {}",
                folder.file_name().display(),
                read("cmdline")?.replace('\0', " ")
            ))
        };
        fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
    }

    /// A file that an agent wrote to `$NOTES`, if it has.
    pub fn note(&self, name: &str) -> Option<String> {
        let path = self.notes.join(name);
        path.exists().then(|| fs::read_to_string(path).unwrap())
    }
}

/// One field of each object in a list. What is not a string is given as JSON.
#[track_caller]
pub fn column(list: &Value, field: &str) -> Vec<String> {
    let cells = list.as_array().expect("a list").iter().map(|item| &item[field]);
    cells.map(|cell| cell.as_str().map_or_else(|| cell.to_string(), str::to_owned)).collect()
}

#[must_use = "a card is written by `add`"]
pub struct NewCard<'a> {
    repo: &'a Repo,
    id: String,
    title: String,
    criteria: Vec<String>,
    tags: String,
    text: String,
    status: String,
}

impl NewCard<'_> {
    pub fn title(self, title: &str) -> Self {
        Self { title: title.to_owned(), ..self }
    }

    pub fn criteria(self, criteria: &[&str]) -> Self {
        Self { criteria: criteria.iter().map(|&text| text.to_owned()).collect(), ..self }
    }

    pub fn after(self, dependency: &str) -> Self {
        self.tag(&format!("depends-on:{dependency}"))
    }

    pub fn tag(self, tag: &str) -> Self {
        Self { tags: format!("{} `{tag}`", self.tags), ..self }
    }

    /// The spec's prose.
    pub fn text(self, text: &str) -> Self {
        Self { text: format!("{text}\n\n"), ..self }
    }

    pub fn status(self, status: &str) -> Self {
        Self { status: status.to_owned(), ..self }
    }

    pub fn add(self) {
        let Self { repo, id, title, criteria, tags, text, status } = self;
        let spec = format!(".roll/features/core/{id}/spec.md");
        let items: String = criteria.iter().map(|text| format!("- [ ] {text}\n")).collect();
        let head = format!("---\nid: {id}\n---\n\n# {id}\n\n{text}");
        repo.write(&spec, format!("{head}## Acceptance Criteria\n\n{items}"));
        let row = format!("| [{id}]({spec}) | {title}{tags} | {status} |\n");
        repo.write(BACKLOG, repo.read(BACKLOG) + &row);
    }
}
