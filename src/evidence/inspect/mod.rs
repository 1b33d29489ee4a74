//! Reads a change and a log for what an exit status does not say.
