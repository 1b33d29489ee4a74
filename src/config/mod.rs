//! Settings, read once into typed values.

pub mod agents;
pub mod edit;
mod front_matter;
pub mod policy;
pub mod prices;
pub mod yaml;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub use self::front_matter::{FrontMatter, front_matter};
use crate::lang::{Message, msg};

/// The one setting that belongs to the machine, and not to a project.
pub const LANG: &str = "lang";

/// The file that holds [`LANG`].
pub fn machine_file(home: &Path) -> PathBuf {
    home.join("config.yaml")
}

/// Reads a span such as `100ms`, `45m` or `1h30m`. A bare number is minutes.
pub fn parse_duration(text: &str) -> Result<Duration, Message> {
    const LONGEST: f64 = 3650.0 * 86400.0;
    let wrong = || msg!("`{text}` is not a length of time, such as 30s, 45m or 6h");
    let mut rest = text.trim();
    let mut seconds = 0.0;
    loop {
        let (number, after) = rest
            .split_at(rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len()));
        let after = after.trim_start();
        let (unit, after) =
            after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
        let unit = match unit.to_lowercase().as_str() {
            "ms" => 0.001,
            "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
            "" if seconds > 0.0 || !after.is_empty() => return Err(wrong()),
            "" | "m" | "min" | "mins" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86400.0,
            "w" | "week" | "weeks" => 7.0 * 86400.0,
            _ => return Err(wrong()),
        };
        seconds += unit * number.parse::<f64>().map_err(|_| wrong())?;
        rest = after.trim_start();
        if seconds > LONGEST {
            return Err(msg!("`{text}` is longer than ten years"));
        }
        if rest.is_empty() {
            return Ok(Duration::from_secs_f64(seconds));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_read_as_people_write_them() {
        for (text, millis) in
            [("100ms", 100), ("2 S", 2000), ("1.5m", 90_000), ("2", 120_000), ("1h 30m", 5_400_000)]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "soon", "-1s", "1x", "1h30", "1.2.3s", "99999999999999d", "1,5h"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
