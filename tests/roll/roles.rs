//! Roles, lenses and what `roll setup` gives to a client.

mod brains;
mod in_the_loop;
mod lenses;
mod setup;
