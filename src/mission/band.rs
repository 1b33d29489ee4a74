//! The band mission: envelopes, approvals and the review cap.
