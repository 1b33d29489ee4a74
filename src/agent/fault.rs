//! Why a call failed. Only a CLI's own error events are read for this, never the model's words.

use std::fmt;
use std::sync::LazyLock;

use jiff::{Timestamp, ZonedDateTime};
use regex::Regex;

use super::reset;
use crate::lang::{Message, msg};
use crate::text::{self, pattern_in_any_case as pattern};

#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    Login(String),
    UsageLimit {
        message: String,
        resets: Option<Timestamp>,
    },
    /// The provider cannot be reached, or is failing.
    Network(String),
    /// No such model, no credit, a stub in the CLI's place, a sandbox that refused every command.
    Setup(Message),
    /// The CLI stopped at the cap that it was given.
    Budget(Message),
    Other(Message),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = match self {
            Self::Login(message) => msg!("not logged in: {message}"),
            Self::UsageLimit { message, resets: None } => msg!("usage limit: {message}"),
            Self::UsageLimit { message, resets: Some(resets) } => {
                msg!("usage limit until {resets:.0}: {message}")
            }
            Self::Network(message) => msg!("cannot reach the model: {message}"),
            Self::Setup(message) => msg!("not set up: {message}"),
            Self::Budget(message) => msg!("budget spent: {message}"),
            Self::Other(message) => message.clone(),
        };
        message.fmt(f)
    }
}

/// A number is a status only where the words around it say so: ports and sizes are numbers too.
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"(?:^|\b(?:status(?: ?code)?|http|error|code)\W{1,4})([45][0-9]{2})(?:[^\w.]|\.?$|\. )"#,
    )
});
static NO_CREDIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "credit balance|insufficient[ _](quota|balance|credits?|funds)|billing_error|out of credits\
         |quota exceeded\\. check your plan",
    )
});
static LIMIT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(usage|rate|session|weekly|daily)[ _-]?limit|hit your .{0,20}(limit|spend cap)|out of extra usage\
         |too many requests|resource_exhausted|quota",
    )
});
static LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"not (logged|signed) in|(log|sign)[ -]?in (again|first|required)|please (log|sign) ?in|/login\b|authenticat|unauthori[sz]ed|auth_error|no credential|auth method|(invalid|incorrect|missing|no)[ _](x-)?api[ _-]?key|api[ _]key (is )?(not |missing|invalid)|_API_KEY\b|token (has |is |was )?(expired|revoked)|refresh token",
    )
});
static SETUP: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "model_not_found|(unknown|invalid|no such|unsupported) (model|provider)|no model\
         |model.{0,80}(not found|not exist|not supported|not configured|not available)\
         |(unknown|unexpected|unrecognized) (option|argument|flag|command)|trust|permission denied|EACCES|read-only file system",
    )
});
static NETWORK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"connect|network|unreachable|timed? ?out|fetch failed|\bE(CONN|NOTFOUND|AI_AGAIN)|\bdns\b|certificate|overloaded|high demand|at capacity|server[ _]error|service unavailable|bad gateway",
    )
});

/// An error's text, made fit for one line of a report.
pub(super) fn tidy(message: &str) -> String {
    let start = &message[..message.floor_char_boundary(4096)];
    text::clip(&text::one_line(start), 400)
}

impl Fault {
    /// Sorts an error by its HTTP status, where the event or the text has one, else by its words.
    pub(super) fn classify(status: Option<u64>, said: &str) -> Self {
        let said = said[..said.floor_char_boundary(8192)].trim();
        let written = || STATUS.captures(said).and_then(|found| found[1].parse().ok());
        let message = tidy(said);
        let limit = |message| Self::UsageLimit {
            message,
            resets: reset::find(said, &ZonedDateTime::now()),
        };
        match status.or_else(written) {
            // Providers send this as 400, 402 or 429, and no wait mends it.
            _ if NO_CREDIT.is_match(said) => Self::Setup(Message::verbatim(message)),
            Some(401) => Self::Login(message),
            Some(429) => limit(message),
            Some(402 | 404) => Self::Setup(Message::verbatim(message)),
            Some(408 | 500..=599) => Self::Network(message),
            _ if LIMIT.is_match(said) => limit(message),
            Some(403) => Self::Login(message),
            _ if LOGIN.is_match(said) => Self::Login(message),
            _ if SETUP.is_match(said) => Self::Setup(Message::verbatim(message)),
            None if NETWORK.is_match(said) => Self::Network(message),
            _ => Self::Other(Message::verbatim(message)),
        }
    }

    /// Like [`Self::classify`], for an error that the CLI thinks will pass.
    pub(super) fn passing(status: Option<u64>, said: &str) -> Self {
        match Self::classify(status, said) {
            Self::Other(message) => Self::Network(message.to_string()),
            fault => fault,
        }
    }
}
