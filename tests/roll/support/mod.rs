//! The world that the scenarios play in. Each module uses a part of it, so some is always unused.
#![allow(dead_code, unused_imports)]

pub mod gitea;
pub mod github;
pub mod openapi;
pub mod repo;
pub mod run;
pub mod script;
pub mod world;

pub use repo::Repo;
pub use run::{Output, Running, until};
pub use script::{Step, accept, build, reject, revise, say};
pub use world::World;
