//! Scenarios: browser.
