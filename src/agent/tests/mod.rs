mod faults;
mod launches;
mod sessions;
mod streams;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use super::{ADAPTERS, Agent, Reply};
use crate::config::agents::{ACP, BUILT_IN, COMMAND, Declared, Roster};
use crate::config::prices::Prices;

/// A home folder with a file in each CLI's place. None of them is ever run.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let machine = Self(tempfile::tempdir().unwrap());
        for program in ADAPTERS.map(|adapter| adapter.program).into_iter().chain(["mine"]) {
            if !program.is_empty() {
                let path = machine.write(&format!("bin/{program}"), "");
                fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
            }
        }
        let price =
            "prices:\n  m1: {in: 2, out: 10, cache_read: 1, cache_create: 4, currency: EUR}\n";
        machine.write("prices.yaml", price);
        machine
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        path
    }

    fn agent(&self, adapter: &'static str) -> Agent {
        let command = if adapter == COMMAND { vec!["mine".to_owned()] } else { Vec::new() };
        self.find(&Declared { name: adapter.to_owned(), adapter, command, ..Declared::default() })
    }

    fn find(&self, declared: &Declared) -> Agent {
        let host = super::Machine::new([("HOME", self.path()), ("PATH", &self.path().join("bin"))]);
        Agent::find(&Roster::load(self.path(), self.path()).unwrap(), declared, None, &host)
            .unwrap()
    }

    fn prices(&self) -> Prices {
        Prices::load(self.path()).unwrap()
    }

    fn read(
        &self,
        adapter: &'static str,
        events: &[Value],
        stderr: &str,
        exit: Option<i32>,
    ) -> Reply {
        let mut reader = self.agent(adapter).reader();
        for event in events {
            reader.stdout(&event.to_string());
        }
        for line in stderr.lines() {
            reader.stderr(line);
        }
        reader.finish(exit, &self.prices())
    }
}

#[test]
fn the_settings_know_exactly_the_adapters_that_there_are() {
    assert_eq!(
        ADAPTERS.map(|adapter| adapter.name).to_vec(),
        [&BUILT_IN[..], &[ACP, COMMAND]].concat()
    );
}
