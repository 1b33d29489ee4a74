//! What people read: views, help, settings and languages.

mod health;
mod languages;
mod manual;
mod moving;
mod settings;
