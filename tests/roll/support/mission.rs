//! Scripted agents for missions. Until a scenario says otherwise, every step plays [`done`].

use serde_json::{Value, json};

use super::run::Output;
use super::script::{Part, Step, say};
use super::world::{World, column};

/// Writes an artifact with three items under each heading that the prompt asks for.
const WRITES_ITS_ARTIFACT: &str = r###"{
    echo "# By the $ROLL_ROLE"
    sed -n 's/^Produce: .*a heading for each of: //p' "$PROMPT" | head -n 1 | tr , '\n' |
    while read -r section _; do
        echo "## $section"
        if [ "$section" = findings ]; then echo None.; else printf -- '- %s\n' One Two Three; fi
    done
} > ROLL-ARTIFACT.md"###;

const KINDS: &str =
    "spec code test output packet diff doc reasoning dependency user-intent measurement review";

/// Hands back a sound artifact, an accept and every kind of evidence, and changes nothing.
pub fn done() -> Step {
    let cite = |kind| json!({"kind": kind, "reference": "a", "claim": "b", "status": "supports"});
    let evidence: Vec<Value> = KINDS.split(' ').map(cite).collect();
    say(json!({"outcome": "done", "summary": "Done", "verdict": "accept", "evidence": evidence}))
        .with("unchanged", "Nothing needs to change")
        .runs(WRITES_ITS_ARTIFACT)
}

/// A delivering step that runs `sh`, with a check of its card's one criterion.
pub fn changes(sh: &str, check: &str) -> Step {
    done().then_runs(sh).with("unchanged", Value::Null).check(check)
}

/// [`done`], with this artifact.
pub fn hands(artifact: impl Into<Value>) -> Step {
    done().runs("").with("artifact", json!({"content": artifact.into()}))
}

/// Cannot go on, and takes the mission's branch of this name.
pub fn escalates(trigger: &str, reason: &str) -> Step {
    gives_up("blocked", reason).with("trigger", trigger)
}

/// `outcome` is `partial`, `failed` or `blocked`.
pub fn gives_up(outcome: &str, reason: &str) -> Step {
    done().with("outcome", outcome).with("reason", reason).with("verdict", Value::Null)
}

pub fn rejects(reason: &str) -> Step {
    done().with("verdict", "reject").with("reason", reason).with("gaps", json!([reason]))
}

impl World {
    /// One step of a mission, by its id.
    pub fn step(&self, id: &str) -> Part {
        self.part("step", id)
    }

    /// What the steps of a role play when they have no script of their own. `any` is every role.
    pub fn role(&self, slug: &str) -> Part {
        self.part("any", slug)
    }

    #[track_caller]
    pub fn start_mission(&self, key: &str, task: &str) {
        self.roll(["mission", "run", task, "--mission", key]).ok();
    }

    /// Runs the newest mission as far as it goes.
    #[track_caller]
    pub fn mission_go(&self) -> Output {
        self.roll(["mission", "go"])
    }

    /// One field of each step of the newest mission.
    #[track_caller]
    pub fn steps(&self, field: &str) -> Vec<String> {
        column(&self.json(["mission", "explain"])["steps"], field)
    }
}
