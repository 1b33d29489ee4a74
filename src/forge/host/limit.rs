//! Keeps every thread within a host's rate limits.

use std::time::{Duration, Instant};

use http::{HeaderMap, StatusCode};
use jiff::Timestamp;

/// GitHub asks for this pause when it names none, and for twice as long each time after.
const FIRST_PAUSE: Duration = Duration::from_secs(60);
/// A quota lasts an hour, so a longer pause means that a clock is wrong.
const LONGEST_PAUSE: Duration = Duration::from_secs(3600);
const SECOND: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Limit {
    until: Option<Instant>,
    refusals_in_a_row: u32,
    /// Whether the host has shown that it counts requests. A private one may not.
    is_metered: bool,
}

impl Limit {
    /// What is left of the pause that the host asked for.
    pub fn pause(&self) -> Option<Duration> {
        self.until?.checked_duration_since(Instant::now())
    }

    /// The time to leave between two writes.
    pub fn write_gap(&self) -> Duration {
        if self.is_metered { SECOND } else { Duration::ZERO }
    }

    /// Takes note of a reply, and returns the pause if the reply is a rate limit.
    pub fn note(&mut self, status: StatusCode, headers: &HeaderMap, why: &str) -> Option<Duration> {
        let header = |name: &str| headers.get(name)?.to_str().ok();
        let date = |name: &str| Some(jiff::fmt::rfc2822::parse(header(name)?).ok()?.timestamp());
        self.is_metered |= header("x-ratelimit-limit").is_some();

        let is_spent = header("x-ratelimit-remaining") == Some("0");
        let names_a_pause = header("retry-after").is_some();
        let is_limit = match status {
            StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::FORBIDDEN => is_spent || names_a_pause || why.contains("rate limit"),
            StatusCode::SERVICE_UNAVAILABLE => names_a_pause,
            _ => false,
        };
        if !is_limit {
            self.refusals_in_a_row = 0;
            return None;
        }

        // The host's own clock, since ours may be wrong.
        let now = date("date").unwrap_or_else(Timestamp::now).as_second();
        let number = |name: &str| header(name)?.trim().parse::<i64>().ok();
        let asked =
            number("retry-after").or_else(|| Some(date("retry-after")?.as_second() - now)).or_else(
                || Some(number("x-ratelimit-reset").filter(|_| is_spent)?.saturating_sub(now)),
            );
        let pause = match asked {
            Some(seconds) => Duration::from_secs(seconds.max(1).unsigned_abs()),
            None => FIRST_PAUSE * 2u32.pow(self.refusals_in_a_row.min(6)),
        };
        let pause = pause.min(LONGEST_PAUSE);
        self.refusals_in_a_row += 1;
        self.until = self.until.max(Some(Instant::now() + pause));
        Some(pause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn note(limit: &mut Limit, status: u16, headers: &[(&str, &str)], why: &str) -> Option<u64> {
        let date = ("date", "Thu, 01 Jan 1970 00:01:40 GMT");
        let headers = headers.iter().chain([&date]);
        let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
        let pause = limit.note(status.try_into().unwrap(), &headers.collect(), why);
        pause.map(|pause| pause.as_secs())
    }

    #[test]
    fn the_pause_is_the_one_that_the_host_names() {
        let limit = &mut Limit::default();
        let spent = [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "400")];
        assert_eq!(note(limit, 403, &spent, ""), Some(300));
        assert_eq!(note(limit, 429, &[("retry-after", "7")], ""), Some(7));
        let date = [("retry-after", "Thu, 01 Jan 1970 00:02:00 GMT")];
        assert_eq!(note(limit, 503, &date, ""), Some(20));
        assert!(limit.pause().unwrap() > Duration::from_secs(200), "the longest pause stands");
    }

    #[test]
    fn an_unnamed_pause_doubles_until_a_request_gets_through() {
        let limit = &mut Limit::default();
        let why = "You have exceeded a secondary rate limit";
        assert_eq!([0, 1, 2].map(|_| note(limit, 403, &[], why).unwrap()), [60, 120, 240]);
        assert_eq!(note(limit, 403, &[], "Resource not accessible"), None);
        assert_eq!(note(limit, 429, &[], ""), Some(60));
    }
}
