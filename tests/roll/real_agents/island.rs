//! A network namespace with nothing in it but loopback and the mock model.
//!
//! A CLI that runs here can reach no provider, whatever its defaults are. macOS has no such
//! namespace, so there the tests take turns at one port, and a proxy that is not there takes the
//! rest.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};

use crate::support::{Output, Running, World};

pub const MODEL_URL: &str = "http://127.0.0.1:8080";

const HAS_NAMESPACES: bool = cfg!(target_os = "linux");

/// Without namespaces, whoever holds this has the port.
static PORT: Mutex<()> = Mutex::new(());

pub struct Island<'a> {
    world: &'a World,
    /// The mock model, which keeps the namespace alive.
    model: Child,
    _turn: Option<MutexGuard<'static, ()>>,
}

impl<'a> Island<'a> {
    /// `rules` are the mock model's, as tests/support/mock_model.py describes them.
    pub fn start(world: &'a World, rules: Value) -> Self {
        let script = world.top.join("model.json");
        fs::write(&script, json!({"rules": rules}).to_string()).unwrap();
        let turn = (!HAS_NAMESPACES).then(|| PORT.lock());
        let mut model = python()
            .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/mock_model.py"))
            .args([script.as_os_str(), "--log".as_ref(), world.top.join("requests").as_os_str()])
            .args(["--port", MODEL_URL.rsplit(':').next().unwrap()])
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let stdout = model.stdout.take().unwrap();
        let island = Self { world, model, _turn: turn };
        let port = BufReader::new(stdout).lines().next();
        assert!(port.is_some(), "the mock model did not start");
        if HAS_NAMESPACES {
            let network = |process: &str| fs::read_link(format!("/proc/{process}/ns/net")).unwrap();
            assert_ne!(network(&island.model.id().to_string()), network("self"));
        } else {
            world.set_env("HTTPS_PROXY", "http://127.0.0.1:9");
            world.set_env("NO_PROXY", "127.0.0.1");
        }
        island
    }

    /// As [`World::roll`], inside the namespace.
    #[track_caller]
    pub fn roll<'b>(&self, args: impl IntoIterator<Item = &'b str>) -> Output {
        self.launch(args).finish()
    }

    /// The same, in the background.
    pub fn launch<'b>(&self, args: impl IntoIterator<Item = &'b str>) -> Running {
        if !HAS_NAMESPACES {
            return self.world.start(args);
        }
        let mut inside = self.world.command_of(tool("nsenter"));
        inside
            .args(unless_root(&["--user", "--preserve-credentials"]))
            .args(["--net", "--target", &self.model.id().to_string(), "--"])
            .arg(env!("CARGO_BIN_EXE_roll"))
            .args(args);
        Running::start(inside)
    }

    #[track_caller]
    pub fn go_once(&self) -> Output {
        self.roll(["loop", "go", "--foreground", "--max-cycles", "1"])
    }

    /// The paths of the requests that held `words`.
    pub fn asked(&self, words: &str) -> Vec<String> {
        let log = fs::read_to_string(self.world.top.join("requests")).unwrap();
        let path = |line| serde_json::from_str::<Value>(line).unwrap()["path"].to_string();
        log.lines().filter(|line| line.contains(words)).map(path).collect()
    }
}

impl Drop for Island<'_> {
    fn drop(&mut self) {
        self.model.kill().unwrap();
        self.model.wait().unwrap();
    }
}

/// Python, in a namespace of its own where there are any.
fn python() -> Command {
    if !HAS_NAMESPACES {
        return Command::new(tool("python3"));
    }
    let mut python = Command::new(tool("unshare"));
    python
        .args(unless_root(&["--map-root-user"]))
        .args(["--net", "sh", "-c", r#""$0" link set lo up && exec "$@""#])
        .args([tool("ip"), tool("python3")]);
    python
}

fn unless_root<'a>(flags: &'a [&'a str]) -> &'a [&'a str] {
    if rustix::process::geteuid().is_root() { &[] } else { flags }
}

/// `ip` is often in a folder that only root has on `PATH`.
fn tool(name: &str) -> PathBuf {
    which::which(name)
        .or_else(|_| which::which_in(name, Some("/usr/sbin:/sbin"), "/"))
        .unwrap_or_else(|_| panic!("`{name}` is not installed"))
}
