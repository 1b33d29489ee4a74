//! Has a designer turn a requirement into a plan of cards. It writes no card.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::agent::{Agent, Fault};
use crate::backlog::{self, Backlog, NewCard, Status};
use crate::config::agents::Roster;
use crate::config::prices::Prices;
use crate::error::refuse;
use crate::forge::Base;
use crate::ids::{CardId, CardKind, Role};
use crate::ledger::event::{Answer, Ask, Event};
use crate::ledger::{About, Ledger};
use crate::model::{Cause, Failure};
use crate::process::{Ending, Stop};
use crate::role::cast::{self, ReviewMode, Wanted};
use crate::role::design::{self, Task};
use crate::role::hand_back::{self, Problem};
use crate::role::prompt::Reminder;
use crate::role::{Assignment, CallResult, Caller, Prompt};
use crate::slot::{Logs, Purpose, Slots};
use crate::workspace::Workspace;
use crate::{engine, files, text};

const SCHEMA: &str = "roll.plan.v1";

/// What the owner may want to see while they wait.
pub enum News<'a> {
    Warning(&'a str),
    Asking(&'a Agent),
    Activity(&'a str),
    Answered(&'a Event),
}

/// Returns the file that keeps the plan, for [`load_plan`]. A plan that cannot be used is asked
/// for once more. Every call is in the ledger, so that it counts as spend.
pub fn ask(
    workspace: &Arc<Workspace>,
    requirement: &str,
    agent: Option<&str>,
    stop: &Stop,
    show: &mut dyn FnMut(News),
) -> Result<PathBuf> {
    let tip = Base::find(workspace)?.tip(&workspace.repo)?;
    let (backlog, ledger) = (Backlog::load(workspace.root())?, workspace.open_ledger()?);
    // A backlog that would take no card is better found before a designer is paid.
    backlog::preview(workspace.root(), &[], &HashSet::new())?;
    let roster = &Roster::load(workspace.root(), &workspace.home)?;
    roster.warnings().iter().for_each(|warning| show(News::Warning(warning)));
    let agent = &match agent {
        Some(name) => cast::cast_named(roster, name, None)?,
        None => cast_designer(roster, &ledger)?,
    };
    let (prices, slots) = (&Prices::load(&workspace.home)?, Slots::open(workspace)?);
    let caller = Caller { workspace, roster, prices, secrets: slots.secrets() };
    let folder = format!(
        "logs/design/{}-{}",
        Timestamp::now().strftime("%Y%m%d-%H%M%S"),
        std::process::id()
    );

    let budget = engine::Budget::new(&workspace.policy.limits, None, 1)?;
    let mut reminder: Option<Reminder> = None;
    loop {
        let call = if reminder.is_none() { 1 } else { 2 };
        let task = Task::Requirement(requirement);
        let Prompt { text, lenses, mask } =
            design::prompt(workspace, &task, &backlog, &tip, reminder.as_ref())?;
        let Some(share) = budget.share(&ledger, (&agent.name, Role::Design), true, stop)? else {
            let why = budget.why_spent(&ledger)?.unwrap_or_default();
            return Err(refuse(why, "raise `limits.budget_usd` in .roll/policy.yaml"));
        };
        let (agent, prompt) = (&agent.masked(&mask), text.as_str());
        let assignment = Assignment {
            role: Role::Design,
            agent,
            card: None,
            prompt,
            cap: share.cap,
            step: None,
        };
        let heard = slots.with(Purpose::Read, &tip, |slot| {
            let logs = Logs { prefix: format!("{folder}/{call}-"), stop };
            crate::role::prompt::prepare_reader(slot, (&tip, &tip), &logs)?;
            let ask = Ask { lenses, ..caller.prepare(&assignment, slot, &logs)? };
            show(News::Asking(agent));
            caller.call(&assignment, &ask, slot, stop, &mut |doing, _| show(News::Activity(doing)))
        })?;
        let (answer, log) =
            (interpret(workspace, agent, &heard), workspace.log_path(&heard.call.log));
        let answered = Event::Answered { call: Box::new(heard.call), answer: answer.clone() };
        show(News::Answered(&ledger.append(About::Loop, answered)?.event));
        let why = match answer {
            Answer::Other { hand_back } => {
                let path = workspace.state_dir().join(&folder).join("plan.json");
                let plan = json!({ "schema": SCHEMA, "cards": hand_back["cards"] });
                return files::replace(&path, &serde_json::to_vec_pretty(&plan)?).map(|()| path);
            }
            Answer::Malformed { problem, said } if call == 1 => {
                reminder = Some(Reminder { problem, said });
                continue;
            }
            Answer::Malformed { problem, .. } => format!("gave no usable plan, twice: {problem}"),
            Answer::Failed { failure, .. } => failure.reason,
            Answer::OverBudget => "reached the budget (`limits.budget_usd`)".to_owned(),
            _ => "was stopped".to_owned(),
        };
        bail!(
            "the designer ({}) {why}. No card was added. Its log is {}",
            agent.name,
            log.display()
        );
    }
}

fn cast_designer(roster: &Roster, ledger: &Ledger) -> Result<Agent> {
    let (standing, review) = (&engine::load_standing(ledger)?, ReviewMode::Auto);
    let wanted = Wanted { role: Role::Design, seed: "", builder: None, review, standing };
    Ok(cast::cast(roster, &wanted)?.agent)
}

fn interpret(workspace: &Workspace, agent: &Agent, heard: &CallResult) -> Answer {
    let failed =
        |cause, reason| Answer::Failed { failure: Failure { cause, reason }, if_worked: false };
    let after = text::duration(Duration::from_millis(heard.call.millis));
    match (heard.ending, &heard.reply.fault) {
        (Ending::Stopped, _) => Answer::Interrupted,
        (_, Some(Fault::Budget(_))) => Answer::OverBudget,
        (_, Some(fault @ Fault::Login(_))) => {
            failed(Cause::Env, format!("is {fault}; {}", agent.login_hint()))
        }
        (Ending::TimedOut | Ending::Silent, _) => {
            failed(Cause::Unknown, format!("ran out of time after {after}"))
        }
        (_, Some(fault)) => failed(Cause::Unknown, format!("failed: {fault}")),
        (Ending::Dismissed, None) => failed(Cause::Unknown, "was ended".to_owned()),
        (Ending::Exited(_), None) => {
            let said = &heard.reply.text;
            let plan =
                hand_back::parse(said).and_then(|plan| check(workspace, &plan).map(|_| plan));
            plan.map_or_else(
                |problem| Answer::Malformed { problem, said: text::head_and_tail(said, 8000) },
                |hand_back| Answer::Other { hand_back },
            )
        }
    }
}

/// The cards of a plan that the backlog would take, and whose dependencies could be met.
fn check(workspace: &Workspace, plan: &Value) -> Result<Vec<NewCard>, Problem> {
    let (root, cards) = (workspace.root(), design::read_plan(plan)?);
    let backlog = backlog::preview(root, &cards, &HashSet::new()).and_then(|_| Backlog::load(root));
    let backlog = backlog.map_err(|error| format!("{error:#}"))?;
    let named = cards.iter().flat_map(|card| &card.depends_on);
    let ids = named.filter(|name| cards.iter().all(|card| card.key != **name));
    let mut rows = ids.flat_map(|name| CardId::from_typed(name)).filter_map(|id| backlog.row(&id));
    match rows.find(|row| row.status == Status::Cut || row.id.kind() == CardKind::Idea) {
        Some(row) => Err(format!("a card depends on {}, which is never built", row.id)),
        None => Ok(cards),
    }
}

/// Reads a kept plan, which the owner may have edited.
pub fn load_plan(workspace: &Workspace, path: &Path) -> Result<Vec<NewCard>> {
    let (shown, fix) = (path.display(), "correct the plan, or have a new one made");
    let file = files::load_text(path, 8 * files::MIB)?;
    let file = file.ok_or_else(|| {
        refuse(format!("there is no plan at {shown}"), "name the file that `roll design` kept")
    })?;
    let plan: Value = serde_json::from_str(&file.text)
        .map_err(|error| refuse(format!("{shown}:{}: {error}", error.line()), fix))?;
    if plan.get("schema").is_some_and(|schema| schema != SCHEMA) {
        bail!(refuse(format!("{shown} is not a plan of the schema {SCHEMA}"), fix));
    }
    check(workspace, &plan).map_err(|problem| refuse(format!("{shown}: {problem}"), fix))
}
