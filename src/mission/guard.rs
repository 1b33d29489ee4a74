//! Decides whether a step may use a tool.
