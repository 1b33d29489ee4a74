//! The world that the scenarios play in. Each module uses a part of it, so some is always unused.
#![allow(dead_code, unused_imports)]

pub mod gitea;
pub mod github;
pub mod mission;
pub mod openapi;
pub mod repo;
pub mod run;
pub mod script;
pub mod tools;
pub mod world;

pub use repo::Repo;
pub use run::{Output, Running, until, write_script};
pub use script::{Step, accept, build, meet, reject, revise, say, wait_for};
pub use world::{BACKLOG, World, column};

/// Fails unless this file of the project holds `fresh`. With `ROLL_TEST_UPDATE` set, it writes it.
#[track_caller]
pub fn generated(path: &str, fresh: &str) {
    let file = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("ROLL_TEST_UPDATE").is_some() {
        std::fs::write(&file, fresh).unwrap();
    }
    let is_current = std::fs::read_to_string(&file).is_ok_and(|held| held == fresh);
    assert!(is_current, "{path} is stale; run `ROLL_TEST_UPDATE=1 cargo test`");
}
