//! Sets a project up for missions, and checks that it is.
