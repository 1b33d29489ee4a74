//! Confinement by Landlock.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use caps::{CapSet, Capability};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, RulesetStatus, Scope, path_beneath_rules,
};
use rustix::fs::{Mode, OFlags};

use super::{Bounds, Confinement};

/// With any of these, root's child could read Roll's own environment in `/proc`.
const PRYING: [Capability; 3] =
    [Capability::CAP_SYS_ADMIN, Capability::CAP_SYS_PTRACE, Capability::CAP_PERFMON];

impl Confinement {
    pub fn available() -> Option<Self> {
        let strict = || Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
        if strict().scope(Scope::Signal).and_then(Ruleset::create).is_ok() {
            return Some(Self { name: "Landlock", gap: None });
        }
        let levels = [
            (ABI::V3, "before Linux 6.12 it cannot stop a signal to your other processes"),
            (ABI::V2, "before Linux 6.2 it cannot stop signals, or a file from being truncated"),
            (
                ABI::V1,
                "before Linux 5.19 it allows signals, truncation and no rename between folders",
            ),
        ];
        let works = |abi| {
            strict().handle_access(AccessFs::from_write(abi)).and_then(Ruleset::create).is_ok()
        };
        let (_, gap) = levels.into_iter().find(|(abi, _)| works(*abi))?;
        Some(Self { name: "Landlock", gap: Some(gap) })
    }
}

/// Confines the calling thread, and returns a command that inherits that.
pub(in crate::process) fn confined(program: &OsStr, bounds: &Bounds) -> Result<Command> {
    // Later versions add rights over ioctls and sockets, which tests of real services need.
    let access = AccessFs::from_write(ABI::V3) | AccessFs::ReadFile;
    let rules = Ruleset::default().handle_access(access)?.scope(Scope::Signal)?.create()?;
    let mut rules = rules.add_rules(path_beneath_rules(bounds.writable(), access))?;

    let is_there = |path: &&PathBuf| path.symlink_metadata().is_ok();
    let closed: Vec<&Path> = bounds.closed.iter().filter(is_there).map(PathBuf::as_path).collect();
    allow_reading(&mut rules, Path::new("/"), &closed)?;
    // A place that is not there has nothing to read.
    for place in bounds.read.iter().flat_map(fs::canonicalize) {
        allow_reading(&mut rules, &place, &closed)?;
    }
    let status = rules.restrict_self()?;
    anyhow::ensure!(status.ruleset != RulesetStatus::NotEnforced, "Landlock is not enforced");
    drop_prying().context("cannot drop root's capabilities")?;
    Ok(Command::new(program))
}

/// Allows `path` less the closed places below it. Landlock has no rule that denies, so on the way
/// down to each of those, every sibling gets a rule of its own.
fn allow_reading(rules: &mut RulesetCreated, path: &Path, closed: &[&Path]) -> Result<()> {
    let is_below = |place: &&Path| *place != path && place.starts_with(path);
    let below: Vec<&Path> = closed.iter().copied().filter(is_below).collect();
    if below.is_empty() {
        // A link is judged by where it leads, and what has just been removed needs no rule.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        if let Ok(place) = rustix::fs::open(path, flags, Mode::empty()) {
            rules.add_rule(PathBeneath::new(place, AccessFs::ReadFile))?;
        }
        return Ok(());
    }
    let entries: Vec<PathBuf> = match fs::read_dir(path) {
        Ok(entries) => entries.flatten().map(|entry| entry.path()).collect(),
        // A folder that may be entered and not listed, as `/home` is on some shared machines.
        Err(_) => {
            let steps = below.iter().flat_map(|place| place.ancestors());
            let steps = steps.filter(|step| step.parent() == Some(path)).map(Path::to_owned);
            steps.collect::<std::collections::BTreeSet<_>>().into_iter().collect()
        }
    };
    let mut open = entries.iter().filter(|entry| !below.contains(&entry.as_path()));
    open.try_for_each(|entry| allow_reading(rules, entry, &below))
}

/// Landlock has set `no_new_privs`, so no program gets them back.
fn drop_prying() -> Result<()> {
    for set in [CapSet::Effective, CapSet::Permitted] {
        let mut held = caps::read(None, set)?;
        if PRYING.iter().any(|capability| held.contains(capability)) {
            held.retain(|capability| !PRYING.contains(capability));
            caps::set(None, set, &held)?;
        }
    }
    Ok(())
}
