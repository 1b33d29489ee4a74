//! The TypeScript Roll's settings. Those with a counterpart count where the policy is silent.

use std::time::Duration;

use anyhow::Result;

use super::settings::{MOST_STRIKES, PROFILES, Read};
use super::values::{branch, whole};
use super::{FILE, ForgeKind};
use crate::config::yaml::Node;

pub const LOCAL: &str = ".roll/local.yaml";
pub const AGENTS: &str = ".roll/agents.yaml";

/// The top of each section of its `policy.yaml`.
pub const SECTIONS: [&str; 6] =
    ["loop_safety", "execution_policy", "pick", "acceptance", "model_routing", "budget"];

pub struct Former {
    pub file: &'static str,
    pub key: &'static str,
    /// The key of its counterpart.
    pub now: &'static str,
    pub read: Read,
}

pub const FORMER: &[Former] = &[
    Former {
        file: LOCAL,
        key: "integration_branch",
        now: "base",
        read: |node, policy| {
            let name = branch(node)?;
            policy.base = Some(name.strip_prefix("origin/").unwrap_or(&name).to_owned());
            Ok(())
        },
    },
    Former {
        file: LOCAL,
        key: "publish_mode",
        now: "forge",
        read: |node, policy| {
            policy.forge = node.one_of(&[("remote", None), ("local", Some(ForgeKind::Local))])?;
            Ok(())
        },
    },
    Former {
        file: LOCAL,
        key: "loop_gc.retention_days",
        now: "limits.keep_logs",
        read: |node, policy| {
            policy.limits.keep_logs = Duration::from_hours(24) * whole(node, 0, 3650)?;
            Ok(())
        },
    },
    Former {
        file: FILE,
        key: "loop_safety.max_consecutive_failures",
        now: "limits.pause_after",
        read: |node, policy| {
            policy.limits.pause_after = whole(node, 1, u32::MAX)?.min(MOST_STRIKES);
            Ok(())
        },
    },
    Former {
        file: FILE,
        key: "loop_safety.cycle_wall_timeout_sec",
        now: "limits.agent_timeout",
        read: |node, policy| {
            policy.limits.agent_timeout = seconds(node)?.unwrap_or(policy.limits.agent_timeout);
            Ok(())
        },
    },
    Former {
        file: FILE,
        key: "loop_safety.cycle_no_progress_sec",
        now: "limits.agent_silence",
        read: |node, policy| {
            policy.limits.agent_silence = seconds(node)?;
            Ok(())
        },
    },
    Former { file: FILE, key: "execution_policy.default_profile", now: "profile", read: PROFILE },
    Former { file: AGENTS, key: "execution_policy.default_profile", now: "profile", read: PROFILE },
];

const PROFILE: Read = |node, policy| {
    policy.profile = node.one_of(PROFILES)?;
    Ok(())
};

/// Zero asks for no limit, and gets Roll's own, because everything is bounded.
fn seconds(node: &Node) -> Result<Option<Duration>> {
    let seconds = whole(node, 0, 365 * 86400)?;
    Ok((seconds > 0).then(|| Duration::from_secs(seconds.into())))
}
