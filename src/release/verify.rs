//! Checks a release that has been made against git and origin.

use anyhow::Result;

use super::manifest::Manifests;
use super::{Name, Plan, Releaser, notes};
use crate::board::Stores;
use crate::git::Tag;
use crate::lang::msg;
use crate::project::finding::{HealthCheck, HealthFinding};

impl Releaser {
    /// Also returns the release, if its tag is on the base, so that its cards can be checked.
    pub fn verify(
        &self,
        typed: &Name,
        must_be_latest: bool,
    ) -> Result<(Vec<HealthFinding>, Option<Plan>)> {
        let (repo, check) = (self.repo(), HealthCheck("tag"));
        let (tip, tags) = (self.forge.base.tip(repo)?, self.fetch_tags()?);
        let on_base = repo.list_commits(None, &tip)?;
        let stores = Stores::load(&self.workspace)?;
        let own = self.find_own_last(&stores, &tip)?;
        let series = own.or_else(|| Some(tags.highest_in(&on_base, None)?.0));
        let series = series.as_ref().filter(|_| typed.is_plain()).unwrap_or(typed);
        let meant = Name::new(&series.prefix, typed.version.clone());
        let found = tags.all().find(|(name, _)| name == typed);
        let Some((name, tag)) = found.or_else(|| tags.find(&meant)) else {
            let fix = "`git tag` lists the releases, and `roll release` makes or finishes one";
            return Ok((vec![check.fault(msg!("there is no tag for {typed}"), fix)], None));
        };
        let (commit, branch) = (tag.commit.short(), &self.forge.base.branch);
        if !on_base.contains(&tag.commit) {
            let fault = msg!("{name} is {commit}, which is not on {branch}");
            return Ok((
                vec![check.fault(fault, "merge that commit, or make a new release")],
                None,
            ));
        }
        let mut findings = vec![match tag.object == tag.commit {
            true => check.warning(msg!("{name} is {commit}, on {branch}, and is not annotated")),
            false => check.ok(msg!("{name} is {commit}, on {branch}")),
        }];
        if self.forge.remote.is_some() {
            let [ours, theirs] =
                [&tags.ours, &tags.theirs].map(|all| all.iter().find(|it| it.name == tag.name));
            findings.push(compare(&name, ours, theirs));
        }
        if let Some((latest, _)) = tags.highest_in(&on_base, Some(&name)).filter(|_| must_be_latest)
        {
            findings.push(match latest.version > name.version {
                true => HealthCheck("latest").fault(
                    msg!("{latest} is newer"),
                    "add `--no-latest` to verify an older release",
                ),
                false => HealthCheck("latest").ok("no release is newer"),
            });
        }

        let before = repo.list_commits(None, &tag.commit)?;
        let (last, since) = tags.highest_in(&before[1..], Some(&name)).unzip();
        let commits = repo.list_commits(since.as_ref(), &tag.commit)?;
        let plan = Plan {
            cards: self.list_cards(&stores, &commits)?,
            manifests: Manifests::load(repo, &tag.commit, Some(&name.version))?,
            commit: tag.commit.clone(),
            has_landed: true,
            is_called_off: false,
            name: Some(name.clone()),
            last,
        };
        let (check, version) = (HealthCheck("version"), &name.version);
        let differing = plan.manifests.differing(version);
        findings.extend(differing.iter().map(|(file, written)| {
            check.fault(
                msg!("{file} says {written} at the tag {name}"),
                "make a new release with `roll release`",
            )
        }));
        if differing.is_empty() && plan.manifests.declared().is_some() {
            findings.push(check.ok(msg!("the project's files say {version}")));
        }
        findings.extend(plan.warnings(repo)?.iter().map(|warning| check.warning(warning)));
        let (file, changelog) = plan.load_changelog(repo)?;
        findings.push(match notes::has_section(&changelog.text, version) {
            true => HealthCheck("notes").ok(msg!("{file} has a section for {version}")),
            false => HealthCheck("notes").warning(msg!("{file} has no section for {version}")),
        });
        Ok((findings, Some(plan)))
    }
}

fn compare(name: &Name, ours: Option<&Tag>, theirs: Option<&Tag>) -> HealthFinding {
    let check = HealthCheck("origin");
    match (ours, theirs) {
        (_, None) => {
            check.fault(msg!("origin has no tag {name}"), msg!("run `git push origin {name}`"))
        }
        (Some(ours), Some(theirs)) if ours.commit != theirs.commit => check.fault(
            msg!("your tag {name} and origin's are on different commits"),
            msg!("to take origin's, run `git fetch --force origin tag {name}`"),
        ),
        (_, Some(_)) => check.ok(msg!("origin has {name}")),
    }
}
