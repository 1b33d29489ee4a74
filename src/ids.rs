//! The names of things. Each is checked once on the way in, also when it is read from a store.

use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

use crate::lang::msg;

/// Text that is not the kind of id that was asked for.
#[derive(Debug, thiserror::Error)]
#[error("{}", msg!("`{text}` is not {expected}"))]
pub struct InvalidId {
    text: String,
    expected: &'static str,
}

macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident($text:ty), $expected:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name($text);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<Self, InvalidId> {
                text.parse()
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                match $is_valid(text) {
                    true => Ok(Self(text.into())),
                    false => Err(InvalidId { text: text.to_owned(), expected: $expected }),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

id_type!(
    /// Names a card, as in `US-AUTH-001` or `FIX-150b`. Safe in a branch or directory name.
    CardId(CompactString),
    "a card ID, such as US-001 or FIX-AUTH-002",
    is_card_id
);

id_type!(
    /// Names one attempt at one card, as in `20260131-095846-12`. Safe in a ref or directory name.
    CycleId(CompactString),
    "a cycle ID",
    |text: &str| is_words(text, |byte| byte.is_ascii_alphanumeric())
);

id_type!(
    /// Names one run of a mission, as in `20260131-3`. Safe in a directory name.
    RunId(CompactString),
    "a run ID",
    |text: &str| is_words(text, |byte| byte.is_ascii_alphanumeric())
);

id_type!(
    /// Names a step of a run, as in `fix`, or `audit.parser` for one of many. Safe in a file name.
    StepId(CompactString),
    "a step ID, such as fix or write-tests",
    |text: &str| text.len() <= LONGEST_ID
        && text.split('.').all(|part| is_words(part, |byte| byte.is_ascii_alphanumeric()))
);

id_type!(
    /// The full name of a git object, SHA-1 or SHA-256.
    Oid(Arc<str>),
    "a git object ID",
    |text: &str| matches!(text.len(), 40 | 64) && is_hex(text)
);

const LONGEST_ID: usize = 100;

/// Without a branch for each digit, which is several times as fast on a history's worth of IDs.
fn is_hex(text: &str) -> bool {
    text.bytes().fold(true, |is_hex, byte| is_hex & byte.is_ascii_hexdigit())
}

fn is_words(text: &str, is_allowed: fn(u8) -> bool) -> bool {
    text.len() <= LONGEST_ID
        && text.split('-').all(|word| !word.is_empty() && word.bytes().all(is_allowed))
}

/// The grammar is `(US|FIX|REFACTOR|IDEA)(-[A-Z0-9]+)*-\d+[a-z]?`.
fn is_card_id(text: &str) -> bool {
    let Some(rest) = text.strip_prefix(CardKind::by_initial(text).prefix()) else { return false };
    let mut words = rest.as_bytes().split(|&byte| byte == b'-');
    let (Some([]), Some([number @ .., b'a'..=b'z'] | number)) = (words.next(), words.next_back())
    else {
        return false;
    };
    let is_allowed = |byte: &u8| byte.is_ascii_uppercase() || byte.is_ascii_digit();
    text.len() <= LONGEST_ID
        && !number.is_empty()
        && number.iter().all(u8::is_ascii_digit)
        && words.all(|word| !word.is_empty() && word.iter().all(is_allowed))
}

/// What sort of work a card is. The order is the order of picking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CardKind {
    Fix,
    Story,
    Refactor,
    Idea,
}

impl CardKind {
    pub const ALL: [Self; 4] = [Self::Fix, Self::Story, Self::Refactor, Self::Idea];

    pub fn prefix(self) -> &'static str {
        match self {
            Self::Fix => "FIX",
            Self::Story => "US",
            Self::Refactor => "REFACTOR",
            Self::Idea => "IDEA",
        }
    }

    /// The only kind that an ID with this first letter can be of.
    fn by_initial(id: &str) -> Self {
        match id.as_bytes().first() {
            Some(b'F') => Self::Fix,
            Some(b'U') => Self::Story,
            Some(b'R') => Self::Refactor,
            _ => Self::Idea,
        }
    }
}

impl CardId {
    pub fn kind(&self) -> CardKind {
        CardKind::by_initial(&self.0)
    }

    /// Reads an ID as a person might type it, in any case.
    pub fn from_typed(typed: &str) -> Result<Self, InvalidId> {
        let typed = typed.trim();
        let (stem, last) = typed.rsplit_once('-').unwrap_or((typed, ""));
        Self::try_from(format!("{}-{}", stem.to_ascii_uppercase(), last.to_ascii_lowercase()))
            .map_err(|error| InvalidId { text: typed.to_owned(), ..error })
    }
}

impl Oid {
    pub fn short(&self) -> &str {
        &self.0[..8]
    }
}

/// The job that an agent is cast for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Supervise,
    Design,
    Execute,
    Evaluate,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Supervise, Self::Design, Self::Execute, Self::Evaluate];

    /// The name in `agents.yaml` and in `ROLL_ROLE`.
    pub fn key(self) -> &'static str {
        match self {
            Self::Supervise => "supervise",
            Self::Design => "design",
            Self::Execute => "execute",
            Self::Evaluate => "evaluate",
        }
    }

    /// What people call its holder.
    pub fn holder(self) -> &'static str {
        match self {
            Self::Supervise => "supervisor",
            Self::Design => "designer",
            Self::Execute => "builder",
            Self::Evaluate => "reviewer",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn card_ids_follow_the_grammar() {
        for good in ["US-1", "US-AUTH-001", "FIX-150b", "FIX-GH-13", "REFACTOR-2FA-07", "IDEA-9"] {
            assert_eq!(good.parse::<CardId>().unwrap().as_str(), good);
        }
        for bad in ["", "US", "US-", "US-b", "US--1", "us-1", "BUG-1", "US-1bb", "US-../x-1"] {
            assert!(bad.parse::<CardId>().is_err(), "{bad}");
        }
    }

    #[test]
    fn a_typed_id_may_have_any_case() {
        assert_eq!(CardId::from_typed(" fix-auth-150B ").unwrap().as_str(), "FIX-AUTH-150b");
    }
}
