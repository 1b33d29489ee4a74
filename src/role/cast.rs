//! Casting.
