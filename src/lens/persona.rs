//! Wording that tells an agent who to be, in place of what to do.

use std::sync::LazyLock;

use regex::Regex;

use crate::lang::{Message, msg};
use crate::text::pattern;

/// A complaint, if `text` gives the agent a character to play. That adds no skill.
pub fn persona_in(text: &str) -> Option<Message> {
    static PERSONA: LazyLock<Regex> = LazyLock::new(|| {
        let phrases = r"(?i-u)\b(act(ing)? as|you('re| are) an?|pretend to be|as an expert|world-class|years of experience)\b";
        pattern(phrases)
    });
    let phrase = PERSONA.find(text)?.as_str();
    Some(msg!("\"{phrase}\" is persona wording; describe the job instead"))
}
