//! Work on a project as a whole, outside any card's cycle.

pub mod cards;
pub mod casting;
pub mod demo;
pub mod design;
pub mod doctor;
pub mod finding;
pub mod inbox;
pub mod init;
pub mod next;
pub mod rigs;
mod sample;
pub mod setup;
pub mod trial;
pub mod update;
