//! Who makes an agent's model. Two CLIs that run one vendor's models share its blind spots.

use crate::config::agents::{Declared, Roster};

/// Each vendor, with the words that its models' names start with.
const FAMILIES: [(&str, &[&str]); 10] = [
    ("anthropic", &["claude", "opus", "sonnet", "haiku", "fable"]),
    ("openai", &["gpt", "codex", "o1", "o3", "o4"]),
    ("google", &["gemini", "gemma"]),
    ("deepseek", &["deepseek"]),
    ("moonshot", &["kimi", "moonshot"]),
    ("xai", &["grok"]),
    ("alibaba", &["qwen"]),
    ("zhipu", &["glm"]),
    ("minimax", &["minimax"]),
    ("mistral", &["mistral", "codestral", "devstral"]),
];

/// The owner's word comes first, then the model's name, its declared provider, and the CLI's habit.
pub(super) fn of(
    roster: &Roster,
    declared: &Declared,
    model: Option<&str>,
    usual: Option<&str>,
) -> Option<String> {
    let provider = || roster.model(model?)?.provider.as_deref();
    let name = declared.vendor.as_deref().or_else(|| family(model?)).or_else(provider).or(usual)?;
    Some(family(name).unwrap_or(name).to_lowercase())
}

fn family(model: &str) -> Option<&'static str> {
    // What stands before a slash is who serves the model, as in `openai/deepseek-chat`.
    let name = model.rsplit('/').next()?.to_lowercase();
    name.split(|c: char| !c.is_ascii_alphanumeric()).find_map(|word| {
        let is_ours = |start: &&str| word.starts_with(start);
        FAMILIES.iter().find(|(_, starts)| starts.iter().any(is_ours)).map(|&(vendor, _)| vendor)
    })
}
