//! The brainstorm: separated analysts, atoms and their dispute.
