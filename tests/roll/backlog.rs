//! Writing, importing and designing cards.

mod commands;
mod design;
mod requirement;
