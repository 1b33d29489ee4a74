//! Reads paths, diffs and test logs for what an exit status does not say.
//!
//! Everything here is a pure function of text. It knows each ecosystem's habits and no project's
//! own, so it points things out and stays quiet when it cannot tell.

pub mod diff;
mod runners;
mod test_command;
mod test_files;
mod weakened;

pub use runners::ran_no_tests;
pub use test_files::TestFiles;
pub use weakened::weakenings;
