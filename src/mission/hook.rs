//! Answers Claude Code's hooks.
