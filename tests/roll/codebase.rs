//! Rules that this repository keeps for itself.

mod circles;
mod layers;
mod rules;
