//! Rules that this repository keeps for itself.

mod layers;
mod rules;
