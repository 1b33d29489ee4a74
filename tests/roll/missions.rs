//! `roll mission` and `roll delta`.

mod band;
mod by_hand;
mod delta;
mod hooks;
mod kinds;
mod routing;
mod truth;
mod unattended;
