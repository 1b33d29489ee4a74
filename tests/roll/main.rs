//! Scenarios that drive the real binary, one module to a topic.
#![allow(clippy::unwrap_used, clippy::disallowed_methods)]

mod support;

mod attest;
mod awkward_input;
mod bad_input;
mod browser;
mod casting;
mod clones;
#[cfg(debug_assertions)]
mod crash;
mod delivery;
mod demo;
mod doctor;
mod exact_change;
mod gitea;
mod github;
mod github_addresses;
mod github_openapi;
mod github_outages;
mod github_proxy;
mod health;
mod intake;
mod languages;
mod layers;
mod ledger;
mod leftovers;
mod manual;
mod missions;
mod moving;
mod parallel;
mod real_agents;
mod release;
mod repositories;
mod roles;
mod rules;
mod second_thoughts;
mod settings;
mod stored;
mod toolchains;
mod unattended;
mod update;
mod whereabouts;
