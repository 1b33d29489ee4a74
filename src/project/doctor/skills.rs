//! Whether the roles load, and whether each coding client has this Roll's skills and conventions.

use anyhow::Result;

use super::{Doctor, attempt};
use crate::lang::{Message, msg};
use crate::project::finding::{HealthCheck, HealthFinding};
use crate::project::setup::{Client, FileOutcome, SetupRecord, find_clients};
use crate::role::build::RoleBundle;
use crate::role::check_loop;
use crate::role::library::Library;

const CHECK_ROLES: &str = "see `roll role check --all`";

impl Doctor {
    pub fn skills(&self) -> Vec<HealthFinding> {
        let (roles, skills) = (HealthCheck("roles"), HealthCheck("skills"));
        let mut found = attempt(roles, CHECK_ROLES, || self.roles(roles));
        found.extend(attempt(skills, "run `roll setup`", || {
            let record = SetupRecord::load(&self.home)?;
            let mut clients = find_clients()?;
            clients.retain(|client| client.is_installed && !record.declined.contains(client.name));
            if clients.is_empty() {
                return Ok(vec![
                    skills.ok("no coding client is installed and chosen, so none needs them"),
                ]);
            }
            let synced = |client: &Client| {
                synced(skills, &record, client)
                    .into_iter()
                    .map(|found| found.about(client.name))
                    .collect::<Vec<_>>()
            };
            Ok(clients.iter().flat_map(synced).collect())
        }));
        found
    }

    fn roles(&self, check: HealthCheck) -> Result<Vec<HealthFinding>> {
        let library = Library::find(self.workspace().map(|workspace| workspace.root()), None)?;
        let (names, scratch, mut found) = (library.names(true)?, tempfile::tempdir()?, Vec::new());
        for name in &names {
            let examine = || -> Result<Option<Message>> {
                let role = library.load(name)?;
                RoleBundle::make(&role, scratch.path()).map(|_| role.over_budget())
            };
            found.extend(match examine() {
                Ok(long) => long.map(|long| check.warning(long).fix("shorten it").about(name)),
                Err(error) => Some(check.failed(&error, CHECK_ROLES).about(name)),
            });
        }
        if found.is_empty() {
            found.push(check.ok(msg!("all {} load, with their skills", names.len())));
        }
        // The loop's own check adds the lenses. What it says of a role has been said above.
        let of_loop = self.workspace().map(|workspace| check_loop(workspace)).transpose();
        let of_loop = of_loop.map_or_else(
            |error| vec![check.failed(&error, CHECK_ROLES)],
            |warnings| warnings.iter().flatten().map(|warning| check.warning(warning)).collect(),
        );
        for finding in of_loop {
            found.extend(found.iter().all(|said| said.detail != finding.detail).then_some(finding));
        }
        Ok(found)
    }
}

fn synced(check: HealthCheck, record: &SetupRecord, client: &Client) -> Vec<HealthFinding> {
    let (mut found, mut outcomes) = (Vec::new(), Vec::new());
    let only_skills = record.is_set_up() && !record.has_conventions();
    for wanted in client.wanted(!only_skills) {
        match record.preview(client, &wanted) {
            Ok(FileOutcome::Kept) => {
                let warning = check.warning(msg!("{} is your own version", wanted.path.display()));
                found.push(warning.fix("keep it, or replace it with `roll setup --force`"));
            }
            Ok(outcome) => outcomes.push(outcome),
            Err(error) => found.push(check.failed(&error, "run `roll setup`")),
        }
    }
    let fix = if only_skills { "run `roll setup skills`" } else { "run `roll setup`" };
    if outcomes.contains(&FileOutcome::Updated) {
        found.push(check.warning("its skills or conventions are another Roll's").fix(fix));
    } else if outcomes.contains(&FileOutcome::Added) {
        found.push(check.warning("it lacks some of Roll's skills and conventions").fix(fix));
    } else if found.is_empty() {
        found.push(check.ok("everything that was synced is current"));
    }
    found
}
