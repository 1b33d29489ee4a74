//! Each agent, its login, and whether the loop's roles can be cast.

use super::{Doctor, attempt};
use crate::agent::Outdated;
use crate::config::agents::Roster;
use crate::config::policy::Profile;
use crate::config::prices::Prices;
use crate::engine::check_casting;
use crate::lang::msg;
use crate::process::Confinement;
use crate::project::finding::{HealthCheck, HealthFinding};
use crate::project::rigs::{self, Rig, RigState};
use crate::role::cast::ReviewMode;

const ASK: &str = "`roll delta rigs --refresh` asks each model, which costs a little";

impl Doctor {
    pub(super) fn agents(&self) -> Vec<HealthFinding> {
        let (check, workspace) = (HealthCheck("agents"), self.workspace());
        let roster = attempt(check, "correct agents.yaml", || {
            let nowhere = tempfile::tempdir()?;
            let roster =
                Roster::load(workspace.map_or(nowhere.path(), |it| it.root()), &self.home)?;
            let profile = workspace.map_or(Profile::Standard, |workspace| workspace.policy.profile);
            let mut found = vec![match check_casting(&roster, ReviewMode::Auto, profile) {
                Ok(()) => check.ok("every role of the loop has one"),
                Err(error) => check.failed(&error, "see `roll agent`"),
            }];
            found.extend(roster.warnings().iter().map(|warning| check.warning(warning)));
            let confined = !self.is_sandbox_off() && Confinement::available().is_some();
            let state_dir = workspace.map(|workspace| workspace.state_dir());
            let rigs = rigs::look(&roster, state_dir.as_deref(), confined).or_else(|error| {
                found.push(check.failed(&error, ASK));
                rigs::look(&roster, None, confined)
            })?;
            found.extend(rigs.iter().map(judge));
            let agents = rigs.chunk_by(|one, other| one.agent == other.agent);
            found.extend(agents.filter_map(|models| judge_version(&models[0])));
            Ok(found)
        });
        let check = HealthCheck("prices");
        let prices = attempt(check, "correct that file, or remove it", || {
            Ok(Prices::load(&self.home)?
                .warnings()
                .iter()
                .map(|warning| check.warning(warning))
                .collect())
        });
        [roster, prices].concat()
    }
}

fn judge_version(rig: &Rig) -> Option<HealthFinding> {
    let (check, Outdated { is_too_old, why, hint }) =
        (HealthCheck("agent"), rig.outdated.as_ref()?);
    let finding = if *is_too_old { check.fault(why, *hint) } else { check.warning(why).fix(*hint) };
    Some(finding.about(&rig.agent))
}

fn judge(rig: &Rig) -> HealthFinding {
    let (check, why) = (HealthCheck("agent"), &rig.why);
    let finding = match (rig.state, rig.asked.map(|asked| format!("{asked:.0}"))) {
        (RigState::Ready, Some(asked)) => check.ok(msg!("its model answered at {asked}")),
        (RigState::Ready | RigState::Unknown, _) => check.unknown(why),
        // An old answer may no longer hold.
        (_, Some(asked)) => {
            check.warning(msg!("when its model was asked at {asked}: {why}")).fix(ASK)
        }
        (RigState::LoggedOut, None) => check.fault("it is logged out", why),
        (RigState::NotInstalled, None) => {
            let (why, fix) =
                why.split_at_joint("; ").unwrap_or((why.clone(), "see `roll agent`".into()));
            check.fault(why, fix)
        }
        (RigState::Limited | RigState::Failing, None) => check.fault(why, "see `roll agent`"),
    };
    finding.about(
        rig.model.as_ref().map_or(rig.agent.clone(), |model| format!("{}:{model}", rig.agent)),
    )
}
