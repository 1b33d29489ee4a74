//! The programs that Roll itself runs.

use super::Doctor;
use crate::evidence::capture::find_browser;
use crate::git::Repo;
use crate::lang::{Message, msg};
use crate::project::finding::{HealthCheck, HealthFinding};

impl Doctor {
    pub fn tools(&self) -> Vec<HealthFinding> {
        let git = match Repo::check_version() {
            Ok(version) => HealthCheck("git").ok(Message::verbatim(version)),
            Err(error) => HealthCheck("git").failed(&error, "install git and put it on PATH"),
        };
        let shell = match which::which("/bin/sh") {
            Ok(path) => HealthCheck("shell").ok(Message::verbatim(path.to_string_lossy())),
            Err(_) => HealthCheck("shell")
                .fault("there is no /bin/sh to run tests with", "install a POSIX shell there"),
        };
        vec![git, shell, self.browser()]
    }

    fn browser(&self) -> HealthFinding {
        let (check, workspace) = (HealthCheck("browser"), self.workspace());
        let named = workspace.and_then(|workspace| workspace.policy.evidence.browser.as_deref());
        let root = workspace.map_or(self.home.as_path(), |workspace| workspace.root());
        let fix = "install Chromium, or give its path as `evidence.browser` in .roll/policy.yaml";
        match (find_browser(named, root), named) {
            (Some(path), _) => check.ok(Message::verbatim(path.to_string_lossy())),
            (None, Some(name)) => {
                check.fault(msg!("`evidence.browser` is `{name}`, which is not there"), fix)
            }
            (None, None) => check
                .warning("there is none on PATH, so a card that needs a screenshot cannot start")
                .fix(fix),
        }
    }
}
