//! What the scripted agents do and say.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

/// One call of an agent: it runs some shell in its slot, prints something, and exits.
///
/// The shell has `$NOTES`, a folder that it may write. `{card}` in what it prints is the card's ID.
#[derive(Clone, Debug)]
pub struct Step {
    sh: String,
    said: Value,
    exit: u8,
}

/// A builder that runs `sh` and says that it is done, with a check of `AC1` that always passes.
pub fn build(sh: &str) -> Step {
    say(json!({"outcome": "done", "summary": "Built"})).runs(sh).check("true")
}

pub fn accept() -> Step {
    say(json!({"verdict": "accept", "score": 9, "findings": []}))
}

pub fn revise(finding: &str) -> Step {
    say(json!({"verdict": "revise", "score": 3, "findings": [{"text": finding}]}))
}

pub fn reject(finding: &str) -> Step {
    revise(finding).with("verdict", "reject")
}

/// An agent that only prints: a string as it is, and anything else as JSON.
pub fn say(said: impl Into<Value>) -> Step {
    Step { sh: String::new(), said: said.into(), exit: 0 }
}

/// Shell that goes on once `count` callers have reached the meeting called `name`.
pub fn meet(name: &str, count: usize) -> String {
    format!(
        r#"touch "$NOTES/{name}.$ROLL_CARD$PORT"
        until [ "$(ls "$NOTES" | grep -c '^{name}\.')" -ge {count} ]; do sleep 0.02; done"#
    )
}

/// Shell that goes on once the scenario has written the note called `name`.
pub fn wait_for(name: &str) -> String {
    format!(r#"until [ -e "$NOTES/{name}" ]; do sleep 0.02; done"#)
}

impl Step {
    pub fn runs(self, sh: &str) -> Self {
        Self { sh: sh.to_owned(), ..self }
    }

    /// Runs `sh` after what it runs already.
    pub fn then_runs(self, sh: &str) -> Self {
        Self { sh: format!("{}\n{sh}", self.sh), ..self }
    }

    /// Names the check of the first criterion.
    pub fn check(self, run: &str) -> Self {
        self.with("checks", json!([{"ac": "AC1", "run": run}]))
    }

    /// Sets a field of the hand-back.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.said[key] = value.into();
        self
    }

    pub fn exits(self, exit: u8) -> Self {
        Self { exit, ..self }
    }
}

/// One role's part on one card.
pub struct Part {
    pub(super) notes: PathBuf,
    /// As in `US-001.execute`.
    pub(super) name: String,
}

impl Part {
    /// What it does on its first call, its second, and so on. The last step repeats.
    pub fn plays(&self, steps: impl IntoIterator<Item = Step>) {
        let plan = self.notes.join("plan").join(&self.name);
        if plan.exists() {
            fs::remove_dir_all(&plan).unwrap();
        }
        fs::create_dir_all(&plan).unwrap();
        for (call, Step { sh, said, exit }) in steps.into_iter().enumerate() {
            let said = said.as_str().map_or_else(|| said.to_string(), str::to_owned);
            for (kind, text) in [("sh", sh), ("say", said), ("exit", exit.to_string())] {
                fs::write(plan.join(format!("{call}.{kind}")), text + "\n").unwrap();
            }
        }
    }

    /// What it was told, one entry a call.
    pub fn prompts(&self) -> Vec<String> {
        let paths = (0..).map(|call| self.notes.join(format!("{}.{call}.prompt", self.name)));
        let kept = paths.take_while(|path| path.exists());
        kept.map(|path| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned()).collect()
    }

    pub fn calls(&self) -> usize {
        self.prompts().len()
    }
}
