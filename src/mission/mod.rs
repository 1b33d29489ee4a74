//! Work that is larger than a card: a graph of role steps with checked hand-offs.

pub mod audit;
pub mod band;
pub mod brainstorm;
pub mod delta;
pub mod finding;
pub mod go;
pub mod guard;
pub mod hook;
pub mod packet;
pub mod page;
pub mod route;
pub mod scaffold;
pub mod swarm;
