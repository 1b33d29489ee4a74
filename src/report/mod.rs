//! Read-only views of the three stores.
