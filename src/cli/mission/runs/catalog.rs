//! `roll mission list`, `show` and `validate`, which work in any folder.

use anyhow::Result;
use serde::Serialize;

use super::position;
use crate::cli::output::{self, Format, View};
use crate::cli::role::find_project;
use crate::cli::{Exit, print};
use crate::error::describe;
use crate::ids::StepId;
use crate::lang::{self, Message, t};
use crate::mission::definition::Branch;
use crate::mission::definition::words::{Condition, ItemSource, StepGate, Until};
use crate::mission::route::Packs;
use crate::mission::{Catalog, Mission, StepDefinition};
use crate::text;

fn open() -> Result<Catalog> {
    Catalog::find(find_project()?.as_deref())
}

#[derive(Serialize)]
struct MissionList<'a> {
    missions: Vec<MissionView<'a>>,
}

pub fn list(format: Format) -> Result<Exit> {
    let (missions, problems) = open()?.load_all()?;
    problems.iter().for_each(|problem| print::warn(describe(problem)));
    format.show(&MissionList { missions: missions.iter().map(MissionView::of).collect() })
}

impl View for MissionList<'_> {
    fn draw(&self) -> Result<()> {
        let row = |mission: &Mission| {
            let grows = mission.steps.iter().any(|step| step.for_each.is_some());
            [
                mission.key.clone(),
                mission.pack.clone().unwrap_or_default(),
                format!("{}{}", mission.steps.len(), if grows { "+" } else { "" }),
                text::one_line(&lang::say_if_built_in(&mission.description)),
            ]
        };
        let rows = self.missions.iter().map(|view| row(view.mission));
        output::table(["MISSION", "PACK", "STEPS", "DESCRIPTION"], rows)
    }
}

/// A mission under the names that its file uses.
#[derive(Serialize)]
struct MissionView<'a> {
    key: &'a str,
    description: &'a str,
    pack: Option<&'a str>,
    steps: Vec<StepView<'a>>,
    escalations: &'a [Branch],
    stop_when: &'a [String],
    partial: &'a str,
    limits: LimitsView,
    #[serde(skip)]
    mission: &'a Mission,
}

#[derive(Serialize)]
struct StepView<'a> {
    id: &'a StepId,
    role: &'a str,
    produces: &'a str,
    needs: &'a [StepId],
    for_each: Option<ItemSource>,
    when: Option<Condition>,
    delivers: bool,
    scope: Option<&'a [String]>,
    before: &'a [StepGate],
    gate: &'a [StepGate],
    r#loop: Option<LoopView<'a>>,
}

#[derive(Serialize)]
struct LoopView<'a> {
    until: Until,
    max: u32,
    to: &'a [StepId],
}

#[derive(Serialize)]
struct LimitsView {
    turns: u32,
    usd: f64,
    timeout_seconds: u64,
    loops: u32,
}

pub fn show(key: &str, format: Format) -> Result<Exit> {
    format.show(&MissionView::of(&open()?.load(key)?))
}

impl<'a> MissionView<'a> {
    fn of(mission: &'a Mission) -> Self {
        let step = |step: &'a StepDefinition| StepView {
            id: &step.id,
            role: &step.role,
            produces: &step.produces,
            needs: &step.needs,
            for_each: step.for_each,
            when: step.when,
            delivers: step.delivers,
            scope: step.scope.as_deref(),
            before: &step.before,
            gate: &step.gates,
            r#loop: step.repeat.as_ref().map(|it| LoopView {
                until: it.until,
                max: it.max,
                to: &it.to,
            }),
        };
        let limits = mission.limits;
        Self {
            key: &mission.key,
            description: &mission.description,
            pack: mission.pack.as_deref(),
            steps: mission.steps.iter().map(step).collect(),
            escalations: &mission.escalations,
            stop_when: &mission.stop_when,
            partial: &mission.partial,
            limits: LimitsView {
                turns: limits.turns,
                usd: limits.usd,
                timeout_seconds: limits.timeout.as_secs(),
                loops: limits.loops,
            },
            mission,
        }
    }
}

impl View for MissionView<'_> {
    fn draw(&self) -> Result<()> {
        let mission = self.mission;
        out!(
            "{}: {}\n",
            mission.key,
            text::one_line(&lang::say_if_built_in(&mission.description))
        )?;
        let row = |step: &StepDefinition| {
            let needs: Vec<_> = step.needs.iter().map(|need| need.as_str()).collect();
            [
                step.id.to_string(),
                step.role.clone(),
                step.produces.clone(),
                needs.join(", "),
                terms(step),
            ]
        };
        output::table(["STEP", "ROLE", "PRODUCES", "NEEDS", ""], mission.steps.iter().map(row))?;
        if !mission.escalations.is_empty() {
            out!()?;
            let rows = mission.escalations.iter();
            let rows =
                rows.map(|it| [&it.trigger, &it.from, &it.to, &it.action].map(String::clone));
            output::table(["TRIGGER", "FROM", "TO", "ACTION"], rows)?;
        }
        out!()?;
        position::list(t!("Stop when"), &mission.stop_when)?;
        out!("If it ends early: {}", text::one_line(&lang::say_if_built_in(&mission.partial)))?;
        let (turns, loops) = (mission.limits.turns, mission.limits.loops);
        let (usd, time) =
            (text::dollars(Some(mission.limits.usd)), text::duration(mission.limits.timeout));
        out!(
            "Each step has {turns} turns, {usd} and {time}, and may send work back {loops} times."
        )?;
        Ok(())
    }
}

fn terms(step: &StepDefinition) -> String {
    let mut terms = Vec::new();
    terms.extend(step.when.map(|condition| t!("when {condition}")));
    terms.extend(step.for_each.map(|source| t!("for each of the {source}")));
    terms.extend(step.before.iter().map(|gate| t!("first {gate}")));
    terms.extend(step.delivers.then(|| t!("delivers a card")));
    terms
        .extend(step.repeat.as_ref().map(|it| t!("until {}, at most {} rounds", it.until, it.max)));
    terms.extend(step.gates.iter().map(|gate| t!("then {gate}")));
    terms.join("; ")
}

#[derive(Serialize)]
struct Validation {
    missions: Vec<Validity>,
}

#[derive(Serialize)]
struct Validity {
    key: String,
    valid: bool,
    problem: Option<Message>,
}

pub fn validate(key: Option<&str>, format: Format) -> Result<Exit> {
    let catalog = open()?;
    let keys = key.map_or_else(|| catalog.keys(), |key| Ok(vec![catalog.key(key)?]))?;
    let packs = Packs::load(find_project()?.as_deref())?;
    let check =
        |key: &str| catalog.load(key)?.pack.map_or(Ok(()), |pack| packs.get(&pack).map(drop));
    let validity = |key: String| {
        let problem = check(&key).err().map(|error| describe(&error));
        Validity { key, valid: problem.is_none(), problem }
    };
    format.show(&Validation { missions: keys.into_iter().map(validity).collect() })
}

impl View for Validation {
    fn draw(&self) -> Result<()> {
        let row = |Validity { key, problem, .. }: &Validity| {
            [key.clone(), problem.as_ref().map_or(t!("valid"), lang::say)]
        };
        output::table(["MISSION", "STATUS"], self.missions.iter().map(row))
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.missions.iter().any(|mission| !mission.valid))
    }
}
