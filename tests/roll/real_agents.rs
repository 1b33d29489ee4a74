//! Scenarios: real_agents.
