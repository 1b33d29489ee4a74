//! A task written down for routing.
