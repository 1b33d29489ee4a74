//! How the values of arguments are spelled, for the types that several commands take and for the
//! enums of the modules below, which know nothing of clap.

use clap::ValueEnum;
use clap::builder::PossibleValue;
use jiff::Timestamp;

use crate::config::parse_duration;
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::lens::Mode;
use crate::project::init::Scaffold;
use crate::release::Bump;
use crate::role::cast::ReviewMode;

/// Reads a `--since`: a span back from now, or `all`.
pub fn since(text: &str) -> Result<Timestamp, Message> {
    if text.trim().eq_ignore_ascii_case("all") {
        return Ok(Timestamp::MIN);
    }
    let span = parse_duration(text).map_err(|wrong| msg!("{wrong}; or say `all`"))?;
    Timestamp::now().checked_sub(span).map_err(|error| msg!("{error}"))
}

/// Reads a role by its key, as in `execute`, or by its holder, as in `builder`.
pub fn role(typed: &str) -> Result<Role, Message> {
    let is_named = |role: &Role| {
        [role.key(), role.holder()].iter().any(|name| name.eq_ignore_ascii_case(typed))
    };
    let known = || msg!("the roles are {}", Role::ALL.map(Role::key).join(", "));
    Role::ALL.into_iter().find(is_named).ok_or_else(known)
}

impl ValueEnum for ReviewMode {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Auto, Self::Hetero, Self::SelfReview, Self::Off]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let (name, help) = match self {
            Self::Auto => (
                "auto",
                "Another vendor's agent where there is one, else another agent, else the builder's",
            ),
            Self::Hetero => {
                ("hetero", "Only another vendor's agent. With none, the run does not start")
            }
            Self::SelfReview => ("self", "The builder's agent, in a fresh context"),
            Self::Off => ("off", "No review"),
        };
        Some(PossibleValue::new(name).help(help))
    }
}

impl ValueEnum for Mode {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Augment, Self::Rewrite, Self::Decompose]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let help = match self {
            Self::Augment => "Use it without comment",
            Self::Rewrite => "Offer a sharper prompt first",
            Self::Decompose => "Offer a plan in parts first",
        };
        Some(PossibleValue::new(self.name()).help(help))
    }
}

impl ValueEnum for Bump {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Patch, Self::Minor, Self::Major]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::Patch => "patch",
            Self::Minor => "minor",
            Self::Major => "major",
        }))
    }
}

impl ValueEnum for Scaffold {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Shell, Self::Rust, Self::Node, Self::Python, Self::Go]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(match self {
            Self::Shell => {
                PossibleValue::new("shell").help("Tests in sh, for a project in any language")
            }
            Self::Rust => PossibleValue::new("rust"),
            Self::Node => PossibleValue::new("node"),
            Self::Python => PossibleValue::new("python"),
            Self::Go => PossibleValue::new("go"),
        })
    }
}
