//! Landing through a remote: plain git, GitHub and Gitea.

mod clones;
mod commit_rules;
mod gitea;
mod github;
mod handover;
mod pushing;
