//! `rigs`.
