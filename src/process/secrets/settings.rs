//! Reads values out of a file of settings without knowing its format: `.env`, JSON, YAML, TOML,
//! INI, XML, source code, `.netrc`, `.pgpass`, or a key alone.

use std::sync::LazyLock;

use regex::Regex;

use super::judge::{is_public, sounds_secret};
use super::shapes::looks_random;
use crate::text;

/// Longer values are documents, whose own settings are found one by one.
const LONGEST_VALUE: usize = 4096;

/// Each name with its value.
pub fn pairs(content: &str) -> Vec<(String, String)> {
    const QUOTED: &str = r#""(?<double>(?:[^"\\\n]|\\.)*)"|'(?<single>[^'\n]*)'"#;
    static FORMS: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        let name = r"(?<name>[A-Za-z_][A-Za-z0-9_.-]*)";
        [
            // One to a line, where a bare value runs to the line's end.
            format!(r#"(?mR)^[ \t#;-]*(?:export |set )?(?:[^ =\n]*:)?{name}[ \t]*(?:=|: )[ \t]*(?<bare>[^"' \t\r\n].*?)(?:[ \t]+#.*|[ \t]*)$"#),
            format!(r#"{name}["'\]]*[ \t]*(?:=>|[=:]|["'],)[ \t]*(?:{QUOTED})"#),
            // Among others, as in a URL's query or a connection string.
            format!(r#"[?&; ]{name}=(?<bare>[^&;"' \t\r\n]+)"#),
            format!(r#"(?:<|(?:key|name)="){name}(?:>|" value=")(?<bare>[^<"\n]+)"#),
            r"(?:^|[ \t\n])(?<name>password)[ \t]+(?<bare>[^ \t\r\n=:]\S*)".to_owned(),
        ]
        .map(|form| text::pattern(&form))
    });
    let found = FORMS.iter().flat_map(|form| form.captures_iter(content)).filter_map(|found| {
        let value = match found.name("double") {
            Some(escaped) => serde_json::from_str(&format!("\"{}\"", escaped.as_str()))
                .unwrap_or_else(|_| escaped.as_str().to_owned()),
            None => found.name("single").or(found.name("bare"))?.as_str().to_owned(),
        };
        let name = &found["name"];
        let may_hold_one = sounds_secret(name) || value.contains("://");
        (may_hold_one && value.len() <= LONGEST_VALUE.min(content.len() - 1))
            .then(|| (name.to_owned(), value))
    });
    found.collect()
}

/// The secrets that have no name: a file's only word, and the passwords of `.pgpass` or of a list
/// of URLs.
pub fn unnamed<'a>(file: &str, content: &'a str) -> Vec<&'a str> {
    let whole = content.trim();
    let is_one_word =
        !whole.contains(char::is_whitespace) && !whole.trim_end_matches('=').contains(['=', ':']);
    if is_one_word {
        let is_a_key = sounds_secret(file)
            || whole.len() >= 16 && whole.contains(|c: char| c.is_ascii_digit());
        return Vec::from_iter(
            (is_a_key && whole.len() <= LONGEST_VALUE && !is_public(file)).then_some(whole),
        );
    }
    let password = |line: &'a str| match file.contains("pgpass") {
        true => line.splitn(5, ':').nth(4),
        false => super::judge::password_in_url(line),
    };
    content.lines().filter_map(|line| password(line.trim())).collect()
}

/// What looks like a key whatever its name, unless its line says that it is public.
pub fn random_strings(content: &str) -> impl Iterator<Item = &str> {
    let lines =
        content.lines().filter(|line| !is_public(line.split(['=', ':']).next().unwrap_or(line)));
    let words = lines
        .flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+".contains(c)));
    words.filter(|word| (20..=LONGEST_VALUE).contains(&word.len()) && looks_random(word.as_bytes()))
}
