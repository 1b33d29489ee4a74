//! The backlog's behaviour, through real files in a scratch project.

mod adding;
mod editing;
mod fuzz;
mod importing;
mod reading;
mod specs;

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::error::Refusal;
use crate::ids::CardKind;
use crate::model::Brief;

const HEADER: &str = "| ID | Description | Status |\n|---|---|---|\n";

/// Text made of the pieces that mean something in a row or a spec, among any others.
const AWKWARD: &str = "(\\||\\\\|`|```|<!--|-->|&#124;|&#|\\[|\\]|\\(|\\)|depends-on:|Depends on: |US-001|\
    split-from:|task-key:|est_min:|manual-merge|manual merge|agent:|roll:|autofix|✅ Done|verify: |holds: |## AC|- \\[ \\] |\
    ---|deliverable_cmd: |\n|\n  |\r| |[a-z:\"'#]|\\PC|.){1,12}";

fn seeded() -> Config {
    Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    }
}

struct Project(tempfile::TempDir);

impl Project {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(backlog: impl AsRef<[u8]>) -> Self {
        let project = Self::empty();
        project.write(FILE, backlog);
        project
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        files::replace(&self.root().join(path), content.as_ref()).unwrap();
    }

    fn text(&self) -> String {
        fs::read_to_string(self.root().join(FILE)).unwrap()
    }

    fn backlog(&self) -> Backlog {
        Backlog::load(self.root()).unwrap()
    }

    fn row(&self, card: &str) -> Row {
        self.backlog().row(&id(card)).unwrap().clone()
    }

    fn brief(&self, card: &str) -> Result<Brief> {
        load_brief(self.root(), &self.row(card))
    }

    fn add(&self, cards: &[NewCard]) -> Result<Vec<CardId>> {
        add(self.root(), cards, &HashSet::new())
    }
}

fn id(text: &str) -> CardId {
    text.parse().unwrap()
}

fn story(title: &str) -> NewCard {
    NewCard::new(CardKind::Story, title)
}

fn owners(command: &str) -> Check {
    Check { command: command.to_owned(), confirmed: true, holds: false }
}

fn names(ids: &[CardId]) -> String {
    ids.iter().map(CardId::as_str).collect::<Vec<_>>().join(" ")
}

fn criteria(brief: &Brief) -> Vec<&str> {
    brief.criteria.iter().map(|criterion| criterion.text.as_str()).collect()
}

#[track_caller]
fn assert_refused<T: fmt::Debug>(result: Result<T>, words: &str) {
    let Refusal { message, hint } = result.unwrap_err().downcast().unwrap();
    assert!(format!("{message}; {hint}").contains(words), "{message}; {hint}");
}
