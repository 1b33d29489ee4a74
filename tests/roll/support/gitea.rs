//! A real Gitea on loopback, for as long as the value lives. It needs `gitea`, bash and curl.
#![allow(dead_code, clippy::disallowed_methods)]

use std::collections::HashMap;
use std::fs::{self, Permissions};
use std::net::{TcpListener, UdpSocket};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::repo::Repo;

pub struct Gitea {
    pub url: String,
    /// `owner/name`.
    pub repo: String,
    pub token: String,
    pid: Pid,
    _data: TempDir,
    _claim: UdpSocket,
}

/// Gitea takes seconds to bind its port, so it gets one from below those that the system hands out.
/// Holding the UDP port of that number keeps the other tests, of any process, from choosing it too.
fn claim_port() -> (u16, UdpSocket) {
    let claim = |port| {
        let claim = UdpSocket::bind(("127.0.0.1", port)).ok()?;
        TcpListener::bind(("127.0.0.1", port)).is_ok().then_some((port, claim))
    };
    (23000..24000).find_map(claim).expect("a free port")
}

impl Gitea {
    /// Starts one with an empty repository.
    pub fn start() -> Self {
        let data = tempfile::tempdir().unwrap();
        // Under root the server runs as `nobody`, who has to reach its folder.
        fs::set_permissions(data.path(), Permissions::from_mode(0o755)).unwrap();
        let (port, claim) = claim_port();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/start-gitea.sh");
        let mut start = Command::new("bash");
        let output = start.arg(script).arg(data.path().join("gitea")).arg(port.to_string());
        let output = output.output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        let printed = String::from_utf8(output.stdout).unwrap();
        let values: HashMap<&str, &str> =
            printed.lines().filter_map(|it| it.split_once('=')).collect();
        Self {
            url: values["GITEA_URL"].to_owned(),
            repo: values["GITEA_REPO"].to_owned(),
            token: values["GITEA_TOKEN"].to_owned(),
            pid: Pid::from_raw(values["GITEA_PID"].parse().unwrap()).unwrap(),
            _data: data,
            _claim: claim,
        }
    }

    /// Becomes the origin of `project`, with git's own login for it, and takes its `main`.
    pub fn adopt(&self, project: &Repo) {
        project.git(["remote", "add", "origin", &format!("{}/{}.git", self.url, self.repo)]);
        project.git([
            "config",
            "http.extraHeader",
            &format!("Authorization: token {}", self.token),
        ]);
        project.git(["push", "-q", "-u", "origin", "main"]);
        // Until it has taken in the first push, most of the API answers 404.
        let deadline = Instant::now() + Duration::from_secs(60);
        while self.call("GET", "", Value::Null)["empty"] == true {
            assert!(Instant::now() < deadline, "Gitea never saw the push");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Calls the API below the repository, as its owner.
    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: Value) -> Value {
        self.call_as(None, method, &format!("/repos/{}{path}", self.repo), body)
    }

    /// Calls the API below its root, as `user` or else as the repository's owner.
    #[track_caller]
    pub fn call_as(&self, user: Option<&str>, method: &str, path: &str, body: Value) -> Value {
        let mut curl = Command::new("curl");
        curl.args(["-q", "-sS", "--fail-with-body", "--noproxy", "*", "-m", "60", "-X", method]);
        curl.args(["-H", &format!("Authorization: token {}", self.token)]);
        curl.args(user.into_iter().flat_map(|user| ["-H".to_owned(), format!("Sudo: {user}")]));
        if !body.is_null() {
            curl.args(["-H", "Content-Type: application/json", "-d", &body.to_string()]);
        }
        let output = curl.arg(format!("{}/api/v1{path}", self.url)).output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success(), "{method} {path}: {text}");
        if text.is_empty() { Value::Null } else { serde_json::from_str(&text).unwrap() }
    }

    /// Reports on a commit, as a CI service would.
    pub fn report(&self, sha: &str, context: &str, state: &str, description: &str) {
        let status = json!({"context": context, "state": state, "description": description});
        self.call("POST", &format!("/statuses/{sha}"), status);
    }

    /// Adds a user with `permission` on the repository.
    pub fn invite(&self, user: &str, permission: &str) {
        let account = json!({
            "username": user, "email": format!("{user}@example.invalid"),
            "password": "dummy-password-1", "must_change_password": false,
        });
        self.call_as(None, "POST", "/admin/users", account);
        self.call("PUT", &format!("/collaborators/{user}"), json!({"permission": permission}));
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let killed = kill_process(self.pid, Signal::KILL);
        assert!(killed.is_ok() || std::thread::panicking(), "Gitea had already ended");
    }
}
