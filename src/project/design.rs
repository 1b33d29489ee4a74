//! Has a designer turn a requirement into a plan of cards. It writes no card.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::agent::Agent;
use crate::backlog::{self, Backlog, NewCard, Status};
use crate::config::agents::Roster;
use crate::config::policy::Limits;
use crate::engine::Runtime;
use crate::engine::agents::{Agents, CallRequest, CallSubject, Called, Requester};
use crate::error::refuse;
use crate::forge::Base;
use crate::ids::{CardId, CardKind, Role};
use crate::lang::{Message, msg};
use crate::ledger::event::{Answer, Ask, Event};
use crate::ledger::{About, Ledger};

use crate::process::Stop;
use crate::role::CallResult;
use crate::role::cast::{self, CastRequest, ReviewMode};
use crate::role::design::{self, DesignTask};
use crate::role::hand_back::{self, Problem};
use crate::role::prompt::Reminder;
use crate::slot::{Logs, Purpose, Slot};
use crate::workspace::Workspace;
use crate::{engine, files, text};

const SCHEMA: &str = "roll.plan.v1";

pub struct DesignPlan {
    /// Absent from a plan that was written by hand.
    pub requirement: Option<String>,
    pub notes: Vec<String>,
    pub cards: Vec<NewCard>,
    pub epic: Option<String>,
}

impl DesignPlan {
    /// Files the cards under the epic that the owner named or else, with a requirement, a new one.
    pub fn file_under(&mut self, root: &Path, named: Option<&str>) -> Result<()> {
        self.epic = match &self.requirement {
            Some(requirement) => Some(backlog::choose_epic(root, named, requirement)?),
            None => named.map(str::to_owned),
        };
        self.cards.iter_mut().for_each(|card| card.epic.clone_from(&self.epic));
        Ok(())
    }

    /// The requirement is kept first, so that no loop sees one of the cards without it.
    pub fn add(&self, workspace: &Workspace) -> Result<Vec<CardId>> {
        if let (Some(epic), Some(requirement)) = (&self.epic, &self.requirement) {
            backlog::keep_requirement(workspace.root(), epic, requirement, &self.notes)?;
        }
        backlog::add(workspace.root(), &self.cards, &crate::board::load_used_ids(workspace)?)
    }
}

/// What the owner may want to see while they wait.
pub enum News<'a> {
    Warning(&'a Message),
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
    let backlog = Backlog::load(workspace.root())?;
    // A backlog that would take no card is better found before a designer is paid.
    backlog::preview(workspace.root(), &[], &HashSet::new())?;
    let runtime = Arc::new(Runtime::open(workspace, stop.clone())?);
    let agents = Agents::open(&runtime)?;
    agents.roster().warnings().iter().for_each(|warning| show(News::Warning(warning)));
    let agent = &match agent {
        Some(name) => cast::cast_named(agents.roster(), name, None)?,
        None => cast_designer(agents.roster(), &runtime.ledger, &runtime.workspace.policy.limits)?,
    };
    let folder = format!(
        "logs/design/{}-{}",
        Timestamp::now().strftime("%Y%m%d-%H%M%S"),
        std::process::id()
    );

    let mut designer = Designer { runtime: &runtime, agent, show, log: PathBuf::new() };
    let mut reminder: Option<Reminder> = None;
    loop {
        let call = if reminder.is_none() { 1 } else { 2 };
        let task = DesignTask::Requirement(requirement);
        let prompt = design::prompt(workspace, &task, &backlog, &tip, reminder.as_ref())?;
        let (masked, logs) =
            (agent.masked(&prompt.mask), Logs { prefix: format!("{folder}/{call}-"), stop });
        let request = CallRequest {
            role: Role::Design,
            subject: CallSubject::Command,
            agent: &masked,
            skipped: &[],
            prompt: &prompt.text,
            lenses: &prompt.lenses,
            most_usd: None,
            timeout: None,
            wants_all: true,
            logs: &logs,
        };
        let called = runtime.slots.with(Purpose::Read, &tip, |slot| {
            crate::role::prompt::prepare_reader(slot, (&tip, &tip), &logs)?;
            agents.call(&request, slot, &mut designer)
        })?;
        if matches!(called, Called::BudgetSpent) {
            let why = agents.why_budget_is_spent()?.unwrap_or_default();
            return Err(refuse(why, "raise `limits.budget_usd` in .roll/policy.yaml"));
        }
        let log = designer.log.display();
        let why = match called.into_answer() {
            Answer::Other { hand_back } => {
                let path = workspace.state_dir().join(&folder).join("plan.json");
                let plan = json!({
                    "schema": SCHEMA,
                    "requirement": requirement,
                    "notes": hand_back["notes"],
                    "cards": hand_back["cards"],
                });
                return files::replace(&path, &serde_json::to_vec_pretty(&plan)?).map(|()| path);
            }
            Answer::Malformed { problem, said } if call == 1 => {
                reminder = Some(Reminder { problem, said });
                continue;
            }
            Answer::Failed { failure, .. } => {
                bail!(msg!(
                    "{reason}. No card was added. Its log is {log}",
                    reason = failure.reason
                ))
            }
            Answer::Malformed { problem, .. } => msg!("gave no usable plan, twice: {problem}"),
            Answer::Unavailable { why: fault, .. } => msg!("failed: {fault}"),
            Answer::OverBudget => msg!("reached the budget (`limits.budget_usd`)"),
            _ => msg!("was stopped"),
        };
        bail!(msg!("the designer ({}) {why}. No card was added. Its log is {}", agent.name, log));
    }
}

/// The command's side of a call.
struct Designer<'a> {
    runtime: &'a Runtime,
    agent: &'a Agent,
    show: &'a mut dyn FnMut(News),
    /// The log of the latest call.
    log: PathBuf,
}

impl Requester for Designer<'_> {
    fn begin(&mut self, ask: &Ask, _: &mut Slot) -> Result<()> {
        self.log = self.runtime.workspace.log_path(&ask.log);
        (self.show)(News::Asking(self.agent));
        Ok(())
    }

    fn show(&mut self, activity: &str, _: Option<f64>) {
        (self.show)(News::Activity(activity));
    }

    fn read(&mut self, result: &CallResult, _: Option<&Slot>) -> Result<Answer, Problem> {
        let said = &result.reply.text;
        let plan = hand_back::parse(said)
            .and_then(|plan| check(&self.runtime.workspace, &plan).map(|_| plan));
        Ok(match plan {
            Ok(hand_back) => Answer::Other { hand_back },
            // A plan is long, and to correct it the designer needs its start too.
            Err(problem) => Answer::Malformed { problem, said: text::head_and_tail(said, 8000) },
        })
    }

    fn end(&mut self, result: CallResult, answer: Answer, _: Option<&mut Slot>) -> Result<Answer> {
        let answered = Event::Answered { call: Box::new(result.call), answer: answer.clone() };
        (self.show)(News::Answered(&self.runtime.ledger.append(About::Loop, answered)?.event));
        Ok(answer)
    }
}

fn cast_designer(roster: &Roster, ledger: &Ledger, limits: &Limits) -> Result<Agent> {
    let (standing, review) = (&engine::load_standing(ledger, roster, limits)?, ReviewMode::Auto);
    let wanted = CastRequest { role: Role::Design, seed: "", builder: None, review, standing };
    Ok(cast::cast(roster, &wanted)?.agent)
}

/// A plan whose cards the backlog would take, and whose dependencies could be met.
fn check(workspace: &Workspace, plan: &Value) -> Result<DesignPlan, Problem> {
    let (root, cards) = (workspace.root(), design::read_plan(plan)?);
    design::check_syntax(&cards)?;
    let requirement = plan["requirement"].as_str().filter(|text| !text.trim().is_empty());
    let (requirement, notes) = (requirement.map(str::to_owned), design::read_notes(plan)?);
    let backlog = backlog::preview(root, &cards, &HashSet::new()).and_then(|_| Backlog::load(root));
    let backlog = backlog.map_err(|error| crate::error::with_causes(&error))?;
    let named = cards.iter().flat_map(|card| &card.depends_on);
    let ids = named.filter(|name| cards.iter().all(|card| card.key != **name));
    let mut rows = ids.flat_map(|name| CardId::from_typed(name)).filter_map(|id| backlog.row(&id));
    match rows.find(|row| row.status == Status::Cut || row.id.kind() == CardKind::Idea) {
        Some(row) => Err(msg!("a card depends on {}, which is never built", row.id)),
        None => Ok(DesignPlan { requirement, notes, cards, epic: None }),
    }
}

/// Reads a kept plan, which the owner may have edited.
pub fn load_plan(workspace: &Workspace, path: &Path) -> Result<DesignPlan> {
    let (shown, fix) = (path.display(), "correct the plan, or have a new one made");
    let file = files::load_text(path, 8 * files::MIB)?;
    let file = file.ok_or_else(|| {
        refuse(msg!("there is no plan at {shown}"), "name the file that `roll design` kept")
    })?;
    let plan: Value = serde_json::from_str(&file.text)
        .map_err(|error| refuse(msg!("{shown}:{}: {error}", error.line()), fix))?;
    if plan.get("schema").is_some_and(|schema| schema != SCHEMA) {
        bail!(refuse(msg!("{shown} is not a plan of the schema {SCHEMA}"), fix));
    }
    check(workspace, &plan).map_err(|problem| refuse(msg!("{shown}: {problem}"), fix))
}
