//! The swarm: its manifest, and the one owner of each file.
