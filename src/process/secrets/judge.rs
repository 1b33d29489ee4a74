//! Tells a secret's name from any other, and a secret's value from an ordinary word.

use super::shapes::{is_token, looks_random};

/// Shorter values are flags and numbers.
pub const SHORTEST: usize = 6;

/// A word that ends in one of these names a secret, as `PGPASSWORD` does.
const ENDINGS: [&str; 8] =
    ["token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "key"];
const WORDS: [&str; 9] =
    ["pass", "pwd", "pat", "dsn", "auth", "authorization", "salt", "cookie", "webhook"];

/// A name with one of these is about a secret, as `TOKEN_LIMIT` is, or about what anyone may know.
const LAST_WORDS: [&str; 30] = [
    "limit",
    "max",
    "min",
    "size",
    "length",
    "count",
    "ttl",
    "timeout",
    "expiry",
    "expires",
    "lifetime",
    "file",
    "path",
    "dir",
    "sock",
    "name",
    "type",
    "mode",
    "method",
    "provider",
    "prefix",
    "domain",
    "host",
    "port",
    "region",
    "endpoint",
    "url",
    "uri",
    "enabled",
    "algorithm",
];
const INNOCENT: [&str; 6] = ["public", "publishable", "monkey", "hotkey", "turkey", "keyboard"];

/// What templates and local set-ups put where a secret would be.
const PLACEHOLDERS: [&str; 40] = [
    "admin",
    "api",
    "change",
    "changeit",
    "changeme",
    "db",
    "default",
    "dev",
    "development",
    "disabled",
    "enabled",
    "example",
    "guest",
    "here",
    "insecure",
    "key",
    "local",
    "localhost",
    "mariadb",
    "me",
    "minioadmin",
    "mongo",
    "my",
    "mysql",
    "pass",
    "password",
    "placeholder",
    "postgres",
    "production",
    "rabbitmq",
    "redis",
    "replace",
    "root",
    "secret",
    "super",
    "test",
    "testing",
    "token",
    "user",
    "your",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Placeholder,
    /// A word or a number that other text may hold by chance.
    Word,
    Distinct,
}

/// Whether a variable is one to keep from tests.
pub fn looks_secret(name: &str, value: &str) -> bool {
    let is_flag = ["", "0", "1", "true", "false"].contains(&value);
    sounds_secret(name) && !is_flag || password_in_url(value).is_some() || is_token(value)
}

pub fn sounds_secret(name: &str) -> bool {
    let words = words_of(name);
    let Some(last) = words.last().map(String::as_str) else { return false };
    let has = |list: &[&str]| words.iter().any(|word| list.contains(&word.as_str()));
    let is_secret =
        has(&WORDS) || words.iter().any(|word| ENDINGS.iter().any(|end| word.ends_with(end)));
    // Whoever has a webhook's address can use it.
    let is_about_one = LAST_WORDS.contains(&last) && !(has(&["webhook"]) && last == "url");
    is_secret
        && !is_about_one
        && !has(&INNOCENT)
        && !name.starts_with("GIT_CONFIG_KEY")
        && name != "PWD"
}

/// Whether these are plain words under a name that is often no secret's, as in `SORT_KEY=created_at`.
pub fn is_a_label(name: &str, value: &str) -> bool {
    let is_telling = ["token", "secret", "pass", "pwd", "api", "access", "private", "master"];
    let is_prose = value.chars().all(|c| c.is_alphabetic() || " _-.,:".contains(c));
    let name = name.to_lowercase();
    is_prose
        && !looks_random(value.as_bytes())
        && !is_telling.iter().any(|word| name.contains(word))
}

pub fn is_public(name: &str) -> bool {
    words_of(name).iter().any(|word| INNOCENT.contains(&word.as_str()))
}

/// The words of `snake_case` or `camelCase`, in lower case.
fn words_of(name: &str) -> Vec<String> {
    let (mut spaced, mut last) = (String::new(), ' ');
    for c in name.chars() {
        spaced.extend((last.is_ascii_lowercase() && c.is_ascii_uppercase()).then_some(' '));
        spaced.push(if c.is_ascii_alphabetic() { c.to_ascii_lowercase() } else { ' ' });
        last = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

pub fn strength(value: &str) -> Strength {
    let words = words_of(value);
    let is_filler =
        |word: &String| PLACEHOLDERS.contains(&word.as_str()) || word.bytes().all(|b| b == b'x');
    let digits = value.bytes().filter(u8::is_ascii_digit).count();
    let is_reference = value.starts_with("${") || value.starts_with("$(") || value.starts_with('<');
    let is_word = value.chars().all(|c| c.is_ascii_alphabetic()) && words.len() == 1;
    let is_number = value.chars().all(|c| c.is_ascii_digit() || c == '.');
    if is_number {
        if digits < 16 { Strength::Word } else { Strength::Distinct }
    } else if value.len() < SHORTEST
        || is_reference
        || value.is_ascii() && digits <= 4 && words.iter().all(is_filler)
    {
        Strength::Placeholder
    } else if is_word && value.len() < 16 {
        Strength::Word
    } else {
        Strength::Distinct
    }
}

pub fn password_in_url(value: &str) -> Option<&str> {
    let authority = value.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}
