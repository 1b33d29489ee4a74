//! The clients against the scenarios' fake GitHub, and against a real Gitea.

#[path = "../../../../tests/roll/support/gitea.rs"]
mod gitea;
#[path = "../../../../tests/roll/support/github/mod.rs"]
mod github;
#[allow(dead_code, clippy::disallowed_methods)]
#[path = "../../../../tests/roll/support/repo.rs"]
mod repo;

mod on_gitea;
mod on_github;

use super::CommitMessage;

const BRANCH: &str = "roll/US-001";

fn message(title: &str) -> CommitMessage {
    CommitMessage { title: title.to_owned(), body: "Why\n\nRoll-Card: US-001".to_owned() }
}
