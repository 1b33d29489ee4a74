//! A criterion's check, and the four labels that a spec writes one under.

use crate::model::Criterion;

/// A shell command that checks a criterion.
#[derive(Clone, Debug, PartialEq)]
pub struct Check {
    pub command: String,
    /// The owner wrote it, or saw it and agreed. Otherwise it counts as a builder's.
    pub confirmed: bool,
    /// It passes before the card too, and has to go on passing.
    pub holds: bool,
}

impl Check {
    pub(super) const VERIFY: Self = Self { command: String::new(), confirmed: true, holds: false };
    const HOLDS: Self = Self { command: String::new(), confirmed: true, holds: true };
    const SUGGESTED: Self = Self { command: String::new(), confirmed: false, holds: false };
    const SUGGESTED_HOLDS: Self = Self { command: String::new(), confirmed: false, holds: true };

    /// A check of each kind, without a command.
    pub(super) const KINDS: [Self; 4] =
        [Self::VERIFY, Self::HOLDS, Self::SUGGESTED, Self::SUGGESTED_HOLDS];

    pub fn label(&self) -> &'static str {
        match (self.confirmed, self.holds) {
            (true, false) => "verify",
            (true, true) => "holds",
            (false, false) => "suggested-check",
            (false, true) => "suggested-holds",
        }
    }

    /// The checks of `criterion`, the owner's first.
    pub fn all_of(criterion: &Criterion) -> impl Iterator<Item = Self> {
        [(true, &criterion.verify), (false, &criterion.suggested)].into_iter().filter_map(
            |(confirmed, command)| {
                Some(Self { command: command.clone()?, confirmed, holds: criterion.holds })
            },
        )
    }
}

/// The criterion that these lines of a spec make. The owner's lines say what kind it is, and it
/// only holds if none of them asks for something new.
pub(super) fn criterion(id: String, text: String, checks: &[Check]) -> Criterion {
    let (owners, designers): (Vec<_>, Vec<_>) = checks.iter().partition(|check| check.confirmed);
    let binding = if owners.is_empty() { &designers } else { &owners };
    Criterion {
        id,
        text,
        holds: !binding.is_empty() && binding.iter().all(|check| check.holds),
        verify: all_must_pass(&owners),
        suggested: all_must_pass(&designers),
    }
}

fn all_must_pass(checks: &[&Check]) -> Option<String> {
    // A comment or a here-document would swallow a bracket on its last line.
    let enclosed = |check: &&Check| match check.command.contains(['#', '\n']) {
        true => format!("({}\n)", check.command),
        false => format!("({})", check.command),
    };
    match checks {
        [] => None,
        [only] => Some(only.command.clone()),
        _ => Some(checks.iter().map(enclosed).collect::<Vec<_>>().join(" && ")),
    }
}
