//! Reads paths, diffs, commands and source text for what an exit status does not say.
//!
//! Everything here is a pure function of text. It knows each ecosystem's habits and no project's
//! own, so it points things out and stays quiet when it cannot tell.

pub mod diff;
mod fit;
pub mod inline_tests;
mod invocation;
pub mod language;
pub mod mutants;
pub mod source;
mod test_command;
mod test_files;
mod weakened;

pub use fit::fit;
pub use invocation::Invocation;
pub use test_command::{TestCommand, is_settings};
pub use test_files::TestFiles;
pub use weakened::{count_skips, count_tests, weakenings};
