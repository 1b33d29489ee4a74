//! What an audit found.
