//! `roll mission list`, `show` and `validate`, which work in any folder.

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::role::find_project;
use crate::cli::{Exit, print};
use crate::error::describe;
use crate::lang::{self, t};
use crate::mission::route::Packs;
use crate::mission::{Catalog, Mission, Step};
use crate::text;

fn open() -> Result<Catalog> {
    Catalog::find(find_project()?.as_deref())
}

pub fn list(json: bool) -> Result<Exit> {
    let (missions, problems) = open()?.load_all()?;
    problems.iter().for_each(|problem| print::warn(describe(problem)));
    if json {
        print::json(&json!({"missions": missions.iter().map(as_json).collect::<Value>()}))?;
        return Ok(Exit::Success);
    }
    let row = |mission: &Mission| {
        let grows = mission.steps.iter().any(|step| step.for_each.is_some());
        [
            mission.key.clone(),
            mission.pack.clone().unwrap_or_default(),
            format!("{}{}", mission.steps.len(), if grows { "+" } else { "" }),
            print::said(&mission.description),
        ]
    };
    print::table(["MISSION", "PACK", "STEPS", "DESCRIPTION"], missions.iter().map(row))?;
    Ok(Exit::Success)
}

pub fn show(key: &str, json: bool) -> Result<Exit> {
    let mission = open()?.load(key)?;
    if json {
        return print::json(&as_json(&mission)).map(|()| Exit::Success);
    }
    out!("{}: {}\n", mission.key, print::said(&mission.description))?;
    let row = |step: &Step| {
        let needs: Vec<_> = step.needs.iter().map(|need| need.as_str()).collect();
        [
            step.id.to_string(),
            step.role.clone(),
            step.produces.clone(),
            needs.join(", "),
            terms(step),
        ]
    };
    print::table(["STEP", "ROLE", "PRODUCES", "NEEDS", ""], mission.steps.iter().map(row))?;
    if !mission.escalations.is_empty() {
        out!()?;
        let rows = mission.escalations.iter();
        let rows = rows.map(|it| [&it.trigger, &it.from, &it.to, &it.action].map(String::clone));
        print::table(["TRIGGER", "FROM", "TO", "ACTION"], rows)?;
    }
    out!()?;
    super::position::list(t!("Stop when"), &mission.stop_when)?;
    out!("If it ends early: {}", print::said(&mission.partial))?;
    let (turns, loops) = (mission.limits.turns, mission.limits.loops);
    let (usd, time) =
        (text::dollars(Some(mission.limits.usd)), text::duration(mission.limits.timeout));
    out!("Each step has {turns} turns, {usd} and {time}, and may send work back {loops} times.")?;
    Ok(Exit::Success)
}

fn terms(step: &Step) -> String {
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

fn as_json(mission: &Mission) -> Value {
    let step = |step: &Step| {
        let repeat =
            step.repeat.as_ref().map(|it| json!({"until": it.until, "max": it.max, "to": it.to}));
        json!({
            "id": step.id, "role": step.role, "produces": step.produces, "needs": step.needs,
            "for_each": step.for_each, "when": step.when, "delivers": step.delivers,
            "scope": step.scope, "before": step.before, "gate": step.gates, "loop": repeat,
        })
    };
    let limits = mission.limits;
    json!({
        "key": mission.key,
        "description": mission.description,
        "pack": mission.pack,
        "steps": mission.steps.iter().map(step).collect::<Value>(),
        "escalations": mission.escalations,
        "stop_when": mission.stop_when,
        "partial": mission.partial,
        "limits": {"turns": limits.turns, "usd": limits.usd, "timeout_seconds": limits.timeout.as_secs(), "loops": limits.loops},
    })
}

pub fn validate(key: Option<&str>, json: bool) -> Result<Exit> {
    let catalog = open()?;
    let keys = key.map_or_else(|| catalog.keys(), |key| Ok(vec![catalog.key(key)?]))?;
    let packs = Packs::load(find_project()?.as_deref())?;
    let check =
        |key: &str| catalog.load(key)?.pack.map_or(Ok(()), |pack| packs.get(&pack).map(drop));
    let problem = |key: &String| check(key).err().map(|error| describe(&error));
    let results: Vec<_> = keys.iter().map(|key| (key, problem(key))).collect();
    if json {
        let result = |(key, problem): &(_, Option<String>)| json!({"key": key, "valid": problem.is_none(), "problem": problem});
        print::json(&json!({"missions": results.iter().map(result).collect::<Value>()}))?;
    } else {
        let row = |(key, problem): &(&String, Option<String>)| {
            let status = problem.as_ref().map_or(t!("valid"), |it| print::near(&lang::say(it)));
            [key.to_string(), status]
        };
        print::table(["MISSION", "STATUS"], results.iter().map(row))?;
    }
    Ok(Exit::fault_if(results.iter().any(|(_, problem)| problem.is_some())))
}
