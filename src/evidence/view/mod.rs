//! Draws evidence for people.
