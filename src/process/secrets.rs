//! Masks the values of secret-looking variables in whatever Roll stores.
//!
//! A mask names its variable, as in `[masked:DB_PASSWORD]`. So a recorded command that happened
//! to hold a secret can be run again by whoever has the same secret, and by nobody else.

use std::borrow::Cow;
use std::collections::HashMap;

use anyhow::{Context, Result};
use regex::bytes::{Captures, Regex};

/// Shorter values are flags and numbers, and masking them would shred every log.
const SHORTEST: usize = 6;

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// From each value to its mask.
    masks: HashMap<Vec<u8>, String>,
    /// From each mask to the value as it was given.
    values: Vec<(String, String)>,
    pattern: Option<Regex>,
}

impl Secrets {
    /// Picks the secrets out of named values, such as the environment's.
    pub fn among(variables: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let mut secrets = Self::default();
        for (name, value) in variables {
            if let Some(password) = password_in_url(&value) {
                secrets.add(&format!("{name}.password"), password);
            }
            let is_a_file = value.starts_with('/') && std::path::Path::new(&value).exists();
            if sounds_secret(&name) && !is_a_file {
                // Output is masked a line at a time, so each line of a key is a secret of its own.
                for (index, line) in value.lines().map(str::trim).enumerate() {
                    let suffix = if index == 0 { String::new() } else { format!(".{index}") };
                    secrets.add(&format!("{name}{suffix}"), line);
                }
            }
        }
        let mut values: Vec<_> = secrets.masks.keys().map(|v| String::from_utf8_lossy(v)).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        if !values.is_empty() {
            let escaped: Vec<_> = values.iter().map(|value| regex::escape(value)).collect();
            secrets.pattern = Some(Regex::new(&escaped.join("|")).context("too many secrets")?);
        }
        Ok(secrets)
    }

    /// The `name=value` and `name: value` lines of a settings file, as in `.env`, YAML or JSON.
    pub fn settings_in(text: &str) -> impl Iterator<Item = (String, String)> {
        text.lines().filter_map(|line| {
            let (name, value) = line
                .split_once('=')
                .filter(|(name, _)| !name.contains(": "))
                .or_else(|| line.split_once(':'))?;
            let name = name.split_whitespace().next_back()?.trim_matches(['"', '\'', '{']);
            let value = value.trim();
            let value = match value.chars().next()? {
                quote @ ('"' | '\'') => value[1..].rsplit_once(quote).map_or(&value[1..], |v| v.0),
                _ => value.split(" #").next()?.trim_end(),
            };
            Some((name.to_owned(), value.to_owned()))
        })
    }

    fn add(&mut self, name: &str, value: &str) {
        if value.len() < SHORTEST || self.masks.contains_key(value.as_bytes()) {
            return;
        }
        let name: String =
            name.chars().filter(|c| c.is_alphanumeric() || "_.".contains(*c)).collect();
        let mask = format!("[masked:{name}]");
        let in_json = serde_json::Value::from(value).to_string();
        for form in [value, &in_json[1..in_json.len() - 1]] {
            self.masks.insert(form.into(), mask.clone());
        }
        self.values.push((mask, value.to_owned()));
    }

    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let Some(pattern) = &self.pattern else { return bytes.into() };
        pattern.replace_all(bytes, |found: &Captures| self.masks[&found[0]].clone())
    }

    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask_bytes(text.as_bytes())).into_owned()
    }

    /// Puts the values back into a recorded command.
    pub fn reveal(&self, command: &str) -> String {
        self.values.iter().fold(command.to_owned(), |text, (mask, value)| text.replace(mask, value))
    }

    /// The last place where unfinished output can be cut without cutting a secret in two.
    pub(super) fn safe_cut(&self, bytes: &[u8]) -> usize {
        let longest = self.masks.keys().map(Vec::len).max().unwrap_or(0);
        let cut = bytes.len().saturating_sub(longest);
        let mut found = self.pattern.iter().flat_map(|pattern| pattern.find_iter(bytes));
        found.find(|secret| secret.range().contains(&cut)).map_or(cut, |secret| secret.end())
    }
}

/// Whether a variable is one to keep from tests.
pub(super) fn looks_secret(name: &str, value: &str) -> bool {
    sounds_secret(name) && !value.is_empty() || password_in_url(value).is_some()
}

fn sounds_secret(name: &str) -> bool {
    const ENDINGS: [&str; 8] =
        ["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "CREDENTIALS", "KEY"];
    const WORDS: [&str; 6] = ["PASS", "PAT", "DSN", "AUTH", "SALT", "COOKIE"];
    let name = name.to_ascii_uppercase();
    let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphabetic()).collect();
    !name.starts_with("GIT_CONFIG_KEY")
        && name != "SSH_AUTH_SOCK"
        && (name.ends_with("_PWD")
            || words
                .iter()
                .any(|w| WORDS.contains(w) || ENDINGS.iter().any(|end| w.ends_with(end))))
}

fn password_in_url(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn secrets(file: &str) -> Secrets {
        Secrets::among(Secrets::settings_in(file)).unwrap()
    }

    #[test]
    fn secrets_are_found_however_a_settings_file_spells_them() {
        let secrets = secrets(
            "export API_KEY='first-one' # note\r\nDATABASE_URL=postgres://me:second-one@db/x\n\
             \"clientSecret\": \"third=one\",\npassword: fourth-one\nNAME=not-secret\nTOKEN=1\n",
        );
        assert_eq!(
            secrets.mask("first-one second-one third=one fourth-one not-secret 1"),
            "[masked:API_KEY] [masked:DATABASE_URL.password] [masked:clientSecret] \
             [masked:password] not-secret 1"
        );
    }

    #[test]
    fn a_masked_command_can_run_again() {
        let secrets = secrets("DB_PASSWORD=postgres");
        let recorded = secrets.mask("cargo test postgres");
        assert!(!recorded.contains("postgres"));
        assert_eq!(secrets.reveal(&recorded), "cargo test postgres");
    }

    #[test]
    fn a_secret_is_masked_inside_a_json_stream() {
        assert_eq!(secrets(r"TOKEN=back\slash").mask(r#""back\\slash""#), r#""[masked:TOKEN]""#);
    }

    #[test]
    fn an_authors_name_is_no_secret() {
        assert!(
            !sounds_secret("GIT_AUTHOR_NAME") && !sounds_secret("PWD") && !sounds_secret("PATH")
        );
    }
}
