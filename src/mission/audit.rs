//! The deep audit: its manifest, and the components and boundaries in it.
