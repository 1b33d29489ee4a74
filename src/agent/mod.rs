//! An adapter for each coding CLI.
