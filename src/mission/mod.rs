//! Work that is larger than a card: a graph of role steps with checked hand-offs.
//!
//! A mission is data ([`definition`]). A [`Run`] is the fold of its events, and [`run::decide`] turns a
//! request into more of them. [`Runs`] does what touches the world. What only some missions need
//! is named in their files and reached through [`kinds`].

/// Declares an enum that is written as a word, in files, in JSON and on the screen alike.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($(#[$about])* #[serde(rename = $word)] $variant,)*
        }

        impl $crate::mission::Word for $name {
            const ALL: &[(&str, Self)] = &[$(($word, Self::$variant),)*];
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut all = <Self as $crate::mission::Word>::ALL.iter();
                f.pad(all.find(|(_, each)| each == self).map_or("", |(word, _)| word))
            }
        }
    };
}

pub trait Word: Copy + 'static {
    const ALL: &[(&str, Self)];
}

/// Reads a word as a person might type it.
pub fn parse_word<T: Word>(typed: &str) -> Result<T, String> {
    let typed = crate::role::artifact::slug(typed);
    T::ALL.iter().find(|(word, _)| *word == typed).map(|&(_, it)| it).ok_or_else(|| {
        let words: Vec<_> = T::ALL.iter().map(|&(word, _)| word).collect();
        format!("use one of: {}", words.join(", "))
    })
}

pub mod artifact;
pub mod definition;
pub mod go;
pub mod host;
pub mod kinds;
pub mod page;
pub mod route;
pub mod run;
pub mod runs;

pub use artifact::hand_back::HandBack;
pub use definition::catalog::Catalog;
pub use definition::{Item, Mission, Part, Step, free_id};
pub use kinds::{Gate, GateOutcome, StepContext};
pub use run::decide::Request;
pub use run::{By, Delivered, InterventionKind, Output, Run, RunState, RunStep, StepState};
pub use runs::complete::{Completion, Submission};
pub use runs::guidance::Guidance;
pub use runs::{NewRun, Runs};
