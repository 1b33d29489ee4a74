//! The voices of a brainstorm, and what keeps each to its own ground.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use super::request::{BrainstormRequest, GRADES};
use crate::role::artifact::slug;

pub const CONTRARIAN: &str = "contrarian-analyst";

/// `voices.yaml` explains the fields.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Voice {
    pub role: String,
    pub prefix: Option<String>,
    pub sees: Vec<String>,
    pub kinds: Vec<String>,
    pub sections: Map<String, Value>,
    pub challenges: Vec<String>,
    banned: Vec<String>,
    pub format: OutputMode,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OutputMode {
    pub title: String,
    /// Each is a heading, and then the kinds of claim that go under it.
    pub parts: Vec<Vec<String>>,
    /// The heading for claims that are retracted or still in dispute.
    pub disputed: Option<String>,
    banned: Vec<String>,
}

pub static VOICES: LazyLock<Vec<Voice>> = LazyLock::new(|| {
    serde_yaml::from_str(include_str!("../../../../skills/missions/brainstorm/voices.yaml"))
        .expect("the built-in voices are valid")
});

impl Voice {
    pub fn of(role: &str) -> Option<&'static Self> {
        let role = if role.ends_with("-scout") { "scout" } else { role };
        VOICES.iter().find(|voice| voice.role == role)
    }

    pub fn challengers(&self) -> Vec<&'static str> {
        let allowed = VOICES.iter().filter(|other| other.challenges.contains(&self.role));
        allowed.map(|other| other.role.as_str()).collect()
    }

    /// What it is held to, as it is told.
    pub fn rules(&self, request: &BrainstormRequest) -> String {
        let mut rules = Vec::new();
        if !self.kinds.is_empty() {
            let mode = request.evidence_mode;
            let grades = GRADES.into_iter().filter(|grade| !mode.allows(grade).is_empty());
            let grades: Vec<_> = grades
                .map(|grade| format!("{grade} ({})", mode.allows(grade).join(", ")))
                .collect();
            rules.push(format!(
                "Write each claim as one list item that starts with its kind, grade and confidence, as in `- [{}, grounded, medium] ...`. The kinds are: {}. The grades, with the confidences that each may have, are: {}.",
                self.kinds[0],
                self.kinds.join(", "),
                grades.join("; "),
            ));
        }
        let banned = self.banned(&request.topic).join("; ");
        if !banned.is_empty() {
            rules.push(format!("Any of these phrases refuses the artifact: {banned}."));
        }
        rules.join("\n\n")
    }

    /// A phrase in the topic is not held against anyone: a brainstorm may be about pricing.
    pub fn banned(&self, topic: &str) -> Vec<&str> {
        let phrases = self.banned.iter().chain(&self.format.banned).map(String::as_str);
        phrases.filter(|phrase| !says(topic, phrase)).collect()
    }
}

/// Whether `text` has the phrase or its plural as whole words, in any case.
pub fn says(text: &str, phrase: &str) -> bool {
    let (text, phrase) = (format!("-{}-", slug(text)), slug(phrase));
    text.contains(&format!("-{phrase}-")) || text.contains(&format!("-{phrase}s-"))
}
