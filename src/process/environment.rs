//! The part of the owner's environment that a child inherits.

use std::env;
use std::ffi::OsString;

use super::secrets::{FORGE_TOKENS, looks_secret};

/// Variables that would lead a child out of its slot, or make it take itself for a nested agent.
const SIGNPOSTS: [&str; 10] = [
    "CLAUDECODE",
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "CARGO_TARGET_DIR",
    "OLDPWD",
    "ROLL_CARD",
    "ROLL_ROLE",
];

/// The owner's environment, without `withheld` and without forge tokens under any name.
pub fn inherited(withheld: &[String]) -> impl Iterator<Item = (OsString, OsString)> {
    let tokens: Vec<String> =
        FORGE_TOKENS.iter().flat_map(env::var).filter(|token| token.len() >= 8).collect();
    env::vars_os().filter(move |(name, value)| {
        let never = FORGE_TOKENS.into_iter().chain(SIGNPOSTS);
        !never.chain(withheld.iter().map(String::as_str)).any(|other| name == other)
            && !tokens.iter().any(|token| value.to_string_lossy().contains(token))
    })
}

/// The names of the secret-looking variables that a child could inherit.
pub fn secret_variables() -> Vec<String> {
    let named = inherited(&[]).filter_map(|(name, value)| Some((name.into_string().ok()?, value)));
    // Nothing reaches the network without its proxy, even if that has a password.
    let is_proxy = |name: &str| name.to_ascii_uppercase().ends_with("_PROXY");
    let secret = named
        .filter(|(name, value)| !is_proxy(name) && looks_secret(name, &value.to_string_lossy()));
    secret.map(|(name, _)| name).collect()
}
