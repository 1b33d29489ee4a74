//! Host-guided delivery.
