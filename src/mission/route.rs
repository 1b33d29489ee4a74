//! Chooses a mission, a pack or a chain of roles for a task.
