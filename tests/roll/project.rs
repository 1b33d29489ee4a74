//! Commands that work on a project as a whole.

mod demo;
mod doctor;
mod init;
mod locations;
mod release;
mod repositories;
mod update;
