//! The one table of the policy's keys. The parser and `roll config` both go by it.

use anyhow::Result;
use serde_json::{Value, json};

use super::values::{
    branch, command, globs, inside_project, name_of, percent, placed, repository, share, some_time,
    span, time, url, whole,
};
use super::{
    DailyBudget, ForgeKind, MOST_JOBS, MergeBy, Placed, Policy, Profile, Require, SubjectTemplate,
};
use crate::config::yaml::Node;
use crate::glob::{Anchoring, Globs};

pub struct Setting {
    /// With a dot after its section, as in `limits.attempts`.
    pub key: &'static str,
    pub(super) read: Read,
    /// The value as the file would say it, or null when there is none.
    pub show: fn(&Policy) -> Value,
}

/// Checks a value, and puts it in the policy.
pub(super) type Read = fn(&Node, &mut Policy) -> Result<()>;

/// Takes the key, the policy's field, how to read a node into it, and how to show it.
macro_rules! setting {
    ($key:literal, $($field:ident).+, $read:expr) => {
        setting!($key, $($field).+, $read, |value| value)
    };
    ($key:literal, $($field:ident).+, $read:expr, $show:expr) => {
        Setting {
            key: $key,
            read: |node, policy| {
                policy.$($field).+ = call($read, node)?.into();
                Ok(())
            },
            show: |policy| json!(call($show, &policy.$($field).+)),
        }
    };
}

/// Gives a closure in the table the type of its argument.
fn call<A, B>(function: impl FnOnce(A) -> B, argument: A) -> B {
    function(argument)
}

const FORGES: &[(&str, Option<ForgeKind>)] = &[
    ("auto", None),
    ("local", Some(ForgeKind::Local)),
    ("git", Some(ForgeKind::Git)),
    ("github", Some(ForgeKind::Github)),
    ("gitea", Some(ForgeKind::Gitea)),
];
pub(super) const PROFILES: &[(&str, Profile)] = &[
    ("standard", Profile::Standard),
    ("verified", Profile::Verified),
    ("designed", Profile::Designed),
];
const LEVELS: &[(&str, Require)] = &[("passes", Require::Passes), ("proven", Require::Proven)];
const MERGES: &[(&str, MergeBy)] = &[
    ("squash", MergeBy::Squash),
    ("merge", MergeBy::Merge),
    ("rebase", MergeBy::Rebase),
    ("manual", MergeBy::Manual),
];
const CI: &[(&str, bool)] = &[("required", true), ("none", false)];
const SANDBOX_OFF: &[(&str, bool)] = &[("on", false), ("off", true)];

/// The ledger is asked for no more failures in a row than this.
pub const MOST_STRIKES: u32 = 100;

#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    setting!("test", test, command),
    setting!("setup", setup, command),
    setting!("setup_on", setup_on, paths, |named| named.as_ref().map(Globs::written)),
    setting!("keep", keep, paths, Globs::written),
    setting!("serve", serve, command),
    setting!("base", base, branch),
    setting!("forge", forge, |node| node.one_of(FORGES), |kind| name_of(FORGES, kind)),
    setting!("jobs", jobs, |node| whole(node, 1, MOST_JOBS)),
    setting!("gates", gates, |node| whole(node, 1, MOST_JOBS)),
    setting!("copy", copy, |node| placed(node, inside_project), |paths| unplaced(paths)),
    setting!("protect", protect, paths, |named| {
named.as_ref().map_or(json!(super::PROTECTED), |named| json!(named.written()))
}),
    setting!("profile", profile, |node| node.one_of(PROFILES), |it| name_of(PROFILES, it)),
    setting!("write_status", write_status, Node::flag),
    setting!("notify", notify, command),
    setting!("notice", notice, Node::text),
    setting!("limits.attempts", limits.attempts, |node| whole(node, 1, 1000)),
    setting!("limits.revisions", limits.revisions, |node| whole(node, 0, 1000)),
    setting!("limits.pause_after", limits.pause_after, |node| whole(node, 1, MOST_STRIKES)),
    setting!("limits.agent_timeout", limits.agent_timeout, some_time, time),
    setting!("limits.agent_silence", limits.agent_silence, some_time, |it| it.as_ref().map(time)),
    setting!("limits.agent_tokens", limits.agent_tokens, |node| whole(node, 1, u32::MAX).map(u64::from)),
    setting!("limits.test_timeout", limits.test_timeout, some_time, time),
    setting!("limits.test_silence", limits.test_silence, some_time, |it| it.as_ref().map(time)),
    setting!("limits.wait", limits.wait, span, time),
    setting!("limits.budget_usd", limits.budget, budget, |budget| budget.usd().map(amount)),
    setting!("limits.unpriced_usd", limits.unpriced_usd, Node::number, |usd| amount(*usd)),
    setting!("limits.reserve", limits.reserve, share, percent),
    setting!("limits.file_mb", limits.file_mb, |node| whole(node, 1, 100_000)),
    setting!("limits.new_files", limits.new_files, |node| whole(node, 1, 10_000_000)),
    setting!("limits.lease", limits.lease, some_time, time),
    setting!("limits.keep_logs", limits.keep_logs, span, time),
    setting!("commit.subject", commit_subject, SubjectTemplate::read, SubjectTemplate::as_str),
    setting!("evidence.require", evidence.require, |node| node.one_of(LEVELS), |it| name_of(LEVELS, it)),
    setting!("evidence.test_files", evidence.test_files, globs),
    setting!("evidence.browser", evidence.browser, Node::name),
    setting!("sandbox.mode", sandbox.off, is_off, |off| name_of(SANDBOX_OFF, off)),
    setting!("sandbox.write", sandbox.write, |node| placed(node, folder), |paths| unplaced(paths)),
    setting!("sandbox.read", sandbox.read, |node| placed(node, folder), |paths| unplaced(paths)),
    setting!("sandbox.env", sandbox.env, variables),
    setting!("github.repo", github.repo, repository),
    setting!("github.api_url", github.url, url),
    setting!("github.merge", github.merge, |node| node.one_of(MERGES), |by| name_of(MERGES, by)),
    setting!("github.ci", github.ci_required, |node| node.one_of(CI), |ci| name_of(CI, ci)),
    setting!("github.ignore_checks", github.ignore_checks, Node::texts),
    setting!("github.poll", github.poll, some_time, time),
    setting!("gitea.repo", gitea.repo, repository),
    setting!("gitea.url", gitea.url, url),
    setting!("gitea.merge", gitea.merge, |node| node.one_of(MERGES), |by| name_of(MERGES, by)),
    setting!("gitea.ci", gitea.ci_required, |node| node.one_of(CI), |ci| name_of(CI, ci)),
    setting!("gitea.ignore_checks", gitea.ignore_checks, Node::texts),
    setting!("gitea.poll", gitea.poll, some_time, time),
];

impl Setting {
    pub fn named(key: &str) -> Option<&'static Self> {
        SETTINGS.iter().find(|setting| setting.key == key)
    }
}

impl ForgeKind {
    pub fn name(self) -> &'static str {
        name_of(FORGES, &Some(self))
    }
}

fn paths(node: &Node) -> Result<Globs> {
    Ok(Globs::new(&globs(node)?, Anchoring::Broad)?)
}

fn budget(node: &Node) -> Result<DailyBudget> {
    if node.is_null() { Ok(DailyBudget::Unlimited) } else { node.number().map(DailyBudget::Set) }
}

fn is_off(node: &Node) -> Result<bool> {
    node.flag().map(|on| !on).or_else(|_| node.one_of(SANDBOX_OFF))
}

fn folder(node: &Node) -> Result<std::path::PathBuf> {
    Ok(node.name()?.into())
}

fn variables(node: &Node) -> Result<Vec<String>> {
    let variable = |item: &Node| match item.name()? {
        name if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => Ok(name),
        // What follows an `=` may be the secret itself.
        _ => Err(item.wrong("can hold only names", "write a variable's name, such as DB_PASSWORD")),
    };
    node.items().iter().map(variable).collect()
}

fn unplaced<T>(list: &[Placed<T>]) -> Vec<&T> {
    list.iter().map(|item| &item.value).collect()
}

/// `20`, and not `20.0`.
fn amount(usd: f64) -> Value {
    if usd == usd as u64 as f64 { json!(usd as u64) } else { json!(usd) }
}
