//! The names of things. Each is checked once on the way in, also when it is read from a store.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Text that is not the kind of id that was asked for.
#[derive(Debug, thiserror::Error)]
#[error("`{text}` is not {expected}")]
pub struct InvalidId {
    text: String,
    expected: &'static str,
}

macro_rules! id_type {
    ($(#[$doc:meta])* $name:ident, $expected:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = InvalidId;

            fn try_from(text: String) -> Result<Self, InvalidId> {
                if $is_valid(&text) { Ok(Self(text)) } else { Err(InvalidId { text, expected: $expected }) }
            }
        }

        impl FromStr for $name {
            type Err = InvalidId;

            fn from_str(text: &str) -> Result<Self, InvalidId> {
                Self::try_from(text.to_owned())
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
    CardId,
    "a card ID, such as US-001 or FIX-AUTH-002",
    is_card_id
);

id_type!(
    /// Names one attempt at one card, as in `20260131-095846-12`. Safe in a ref or directory name.
    CycleId,
    "a cycle ID",
    |text: &str| is_words(text, |byte| byte.is_ascii_alphanumeric())
);

id_type!(
    /// Names one run of a mission, as in `20260131-3`. Safe in a directory name.
    RunId,
    "a run ID",
    |text: &str| is_words(text, |byte| byte.is_ascii_alphanumeric())
);

id_type!(
    /// Names a step of a run, as in `fix`, or `audit.parser` for one of many. Safe in a file name.
    StepId,
    "a step ID, such as fix or write-tests",
    |text: &str| text.len() <= LONGEST_ID
        && text.split('.').all(|part| is_words(part, |byte| byte.is_ascii_alphanumeric()))
);

id_type!(
    /// The full name of a git object, SHA-1 or SHA-256.
    Oid,
    "a git object ID",
    |text: &str| matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
);

const LONGEST_ID: usize = 100;

fn is_words(text: &str, is_allowed: fn(u8) -> bool) -> bool {
    text.len() <= LONGEST_ID
        && text.split('-').all(|word| !word.is_empty() && word.bytes().all(is_allowed))
}

/// The grammar is `(US|FIX|REFACTOR|IDEA)(-[A-Z0-9]+)*-\d+[a-z]?`.
fn is_card_id(text: &str) -> bool {
    let Some((stem, last)) = text.rsplit_once('-') else { return false };
    let number = last.strip_suffix(|c: char| c.is_ascii_lowercase()).unwrap_or(last);
    text.len() <= LONGEST_ID
        && CardKind::of(stem).is_some()
        && is_words(stem, |byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
        && is_words(number, |byte| byte.is_ascii_digit())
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

    fn of(id: &str) -> Option<Self> {
        let prefix = id.split('-').next()?;
        Self::ALL.into_iter().find(|kind| kind.prefix() == prefix)
    }
}

impl CardId {
    pub fn kind(&self) -> CardKind {
        CardKind::of(&self.0).expect("the prefix was checked on the way in")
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
