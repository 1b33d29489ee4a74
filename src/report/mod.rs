//! Read-only views of the three stores.
//!
//! Each is computed when it is asked for. A view serialises to its JSON and gives [`Line`]s for a
//! terminal, and prints nothing itself.

pub mod card;
pub mod card_details;
pub mod ci;
mod clock;
pub mod cycle;
pub mod cycles;
pub mod live;
pub mod logs;
pub mod morning;
pub mod needs;
pub mod north;
pub mod runs;
pub mod screen;
pub mod status;
pub mod warnings;

pub use clock::Clock;
pub use screen::{Line, Tone, plain, said, table};
