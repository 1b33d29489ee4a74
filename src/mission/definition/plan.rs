//! Turns a mission's steps into a run's: drops those that do not apply, and fans others out.

use anyhow::Result;
use serde_json::Value;

use super::{id_word, numbered};
use crate::error::refuse;
use crate::lang::msg;
use crate::mission::{Item, Mission, StepDefinition};

pub const MOST_STEPS: usize = 500;

pub fn lay_out(mission: &Mission, input: &Value) -> Result<Vec<StepDefinition>> {
    let mut steps = mission.steps.clone();
    for step in &mission.steps {
        let applies = step.when.map_or(Ok(true), |condition| condition.holds(input))?;
        let items = match step.for_each {
            _ if !applies => Vec::new(),
            Some(source) if !source.is_late() => source.items(input)?,
            _ => continue,
        };
        fan_out(&mut steps, step, items)?;
    }
    if steps.is_empty() {
        let message = msg!("no step of `{}` applies here", mission.key);
        return Err(refuse(message, "see its steps with `roll mission show`"));
    }
    Ok(steps)
}

/// Replaces `step` with a copy for each item. With no items, what needed it inherits its needs.
pub fn fan_out(
    steps: &mut Vec<StepDefinition>,
    step: &StepDefinition,
    items: Vec<Item>,
) -> Result<()> {
    let Some(at) = steps.iter().position(|each| each.id == step.id) else { return Ok(()) };
    if steps.len() + items.len() > MOST_STEPS + 1 {
        let message = msg!("`{}` would make a run of more than {MOST_STEPS} steps", step.id);
        return Err(refuse(message, "merge some of its items"));
    }
    let original = steps.remove(at);
    if items.is_empty() {
        for other in steps.iter_mut().filter(|other| other.needs.contains(&original.id)) {
            other.needs.retain(|need| *need != original.id && !original.needs.contains(need));
            other.needs.extend(original.needs.iter().cloned());
        }
    }
    for (place, item) in (at..).zip(items) {
        let mut copy = original.clone();
        copy.id = numbered(&format!("{}.{}", original.name, id_word(&item.id)), steps)?;
        if original.in_order && place > at {
            copy.needs.push(steps[place - 1].id.clone());
        }
        copy.role = item.role.clone().unwrap_or(copy.role);
        copy.scope = item.scope.clone().or(copy.scope);
        copy.item = Some(item);
        steps.insert(place, copy);
    }
    Ok(())
}

/// Puts the stand-in back for the copies of `step`, whose items are no longer known.
pub fn fold_in(steps: &mut Vec<StepDefinition>, step: &StepDefinition, mission: &Mission) {
    let Some(at) = steps.iter().position(|each| each.name == step.name) else { return };
    let Some(original) = mission.steps.iter().find(|each| each.id == step.name) else { return };
    let stand_in = StepDefinition { needs: steps[at].needs.clone(), ..original.clone() };
    let copies: Vec<_> = steps.extract_if(.., |each| each.name == step.name).collect();
    for need in steps.iter_mut().flat_map(|each| &mut each.needs) {
        if copies.iter().any(|copy| copy.id == *need) {
            *need = stand_in.id.clone();
        }
    }
    steps.insert(at, stand_in);
}
