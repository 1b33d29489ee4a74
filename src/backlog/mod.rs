//! The cards, as the owner wrote them.
