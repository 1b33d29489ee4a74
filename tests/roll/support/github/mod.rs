//! A stateful stand-in for GitHub's REST API, on loopback, over a real bare repository.
//!
//! Its merges are real, its lists come in pages, and it keeps every exchange, so that they can be
//! checked against GitHub's OpenAPI description.
#![allow(dead_code, unused_imports, clippy::disallowed_methods)]

mod ci;
mod pulls;
mod routes;
mod server;
mod shapes;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

pub use self::ci::{Commit, Job, Source};
pub use self::pulls::{Pull, Review};
pub use self::server::{Exchange, Fault};
use self::server::{Listener, Trigger};
use super::repo::Repo;

pub const TOKEN: &str = "dummy-forge-token";
pub const REPO: &str = "acme/shop";
/// The user whose token this is.
pub const OWNER: &str = "acme";

pub struct GitHub {
    /// The API's address.
    pub url: String,
    /// Where job logs are kept. It answers nothing else.
    pub storage_url: String,
    pub repo: Repo,
    state: Arc<Mutex<State>>,
    _listeners: [Listener; 2],
}

/// What a branch's protection or a ruleset asks for.
#[derive(Clone, Default)]
pub struct Demands {
    pub checks: Vec<&'static str>,
    pub approvals: usize,
    pub queue: bool,
}

#[derive(Clone, Default)]
pub struct Issue {
    pub number: usize,
    pub title: String,
    pub body: String,
    pub author: &'static str,
    pub labels: Vec<&'static str>,
    pub closed: bool,
    pub is_pull: bool,
}

#[derive(Default)]
pub struct Settings {
    pub protection: Option<Demands>,
    pub ruleset: Option<Demands>,
    pub forbidden_methods: Vec<&'static str>,
    /// Each collaborator's permission: `read`, `write` or `admin`.
    pub access: HashMap<&'static str, &'static str>,
    pub token_is_read_only: bool,
    /// Such a token cannot call the Checks API.
    pub token_is_fine_grained: bool,
    /// The repository's `permissions` are the user's, and do not show this.
    pub token_cannot_read_ci: bool,
    /// Every Actions job of a pull request fails without having started.
    pub is_out_of_minutes: bool,
    /// A ruleset restricts creating any branch.
    pub restricts_branches: bool,
    /// An administrator's merge is not held back by the branch's demands.
    pub token_bypasses_rules: bool,
    /// It has no `merge-async`.
    pub is_enterprise_server: bool,
}

type Ci = dyn Fn(&Commit) -> Vec<Job> + Send;

pub struct State {
    pub repo: Repo,
    pub base: String,
    pub settings: Settings,
    /// Number `n` is at index `n - 1`.
    pub pulls: Vec<Pull>,
    pub issues: Vec<Issue>,
    pub exchanges: Vec<Exchange>,
    url: String,
    storage_url: String,
    ci: Box<Ci>,
    base_ci: Box<Ci>,
    polled: Vec<ci::Polled>,
    triggers: Vec<Trigger>,
}

impl GitHub {
    /// Serves `repo`. Until told otherwise, its CI is running at the first look and green after.
    pub fn start(repo: Repo) -> Self {
        let (api, storage) = (server::bind(), server::bind());
        let [url, storage_url] = [&api, &storage].map(|it| format!("http://{}", it.server_addr()));
        let state = Arc::new(Mutex::new(State {
            repo: repo.clone(),
            base: repo.git(["symbolic-ref", "--short", "HEAD"]),
            settings: Settings { access: [(OWNER, "admin")].into(), ..Settings::default() },
            pulls: Vec::new(),
            issues: Vec::new(),
            exchanges: Vec::new(),
            url: url.clone(),
            storage_url: storage_url.clone(),
            ci: Box::new(|commit| {
                vec![if commit.polls < 2 { Job::running("test") } else { Job::passed("test") }]
            }),
            base_ci: Box::new(|_| vec![Job::passed("test")]),
            polled: Vec::new(),
            triggers: Vec::new(),
        }));
        let listeners = [(api, false), (storage, true)]
            .map(|(server, is_storage)| Listener::start(server, state.clone(), is_storage));
        Self { url, storage_url, repo, state, _listeners: listeners }
    }

    /// No request is answered while this is held.
    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    pub fn set(&self, change: impl FnOnce(&mut Settings)) {
        change(&mut self.state().settings);
    }

    /// Decides what CI shows for a pull request's commit, each time that someone looks.
    pub fn ci(&self, jobs: impl Fn(&Commit) -> Vec<Job> + Send + 'static) {
        self.state().ci = Box::new(jobs);
    }

    /// The same for a commit of the base branch, where CI is green until then.
    pub fn base_ci(&self, jobs: impl Fn(&Commit) -> Vec<Job> + Send + 'static) {
        self.state().base_ci = Box::new(jobs);
    }

    /// Spoils the next `request`: its method and path below the repository, where `*` stands for
    /// one part, as in `PUT /pulls/*/merge`. Several faults for one request take turns. A look at
    /// the base's workflow runs does not count.
    pub fn fail(&self, request: &str, fault: Fault) {
        self.state().triggers.push(Trigger::fault(request, fault));
    }

    /// Lets something happen just before the next `request` is answered.
    pub fn before(&self, request: &str, event: impl FnOnce(&mut State) + Send + 'static) {
        self.state().triggers.push(Trigger::event(request, Box::new(event)));
    }

    pub fn pulls(&self) -> Vec<Pull> {
        self.state().pulls.clone()
    }

    /// The exchanges so far that match `request`.
    pub fn received(&self, request: &str) -> Vec<Exchange> {
        self.state().exchanges.iter().filter(|exchange| exchange.is(request)).cloned().collect()
    }

    /// The cards on the base branch, oldest first.
    pub fn merged(&self) -> Vec<String> {
        self.repo.merged(&self.state().base)
    }

    /// A file's text on the base branch.
    pub fn landed(&self, path: &str) -> Option<String> {
        self.repo.show(&self.state().base, path)
    }
}

impl State {
    fn demands(&self) -> impl Iterator<Item = &Demands> {
        self.settings.protection.iter().chain(&self.settings.ruleset)
    }

    fn can_write(&self, login: &str) -> bool {
        matches!(self.settings.access.get(login), Some(&"write" | &"admin"))
    }
}
