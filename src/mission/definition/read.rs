//! Reads a mission's file. What it returns can be run; anything else is refused with its line.

use anyhow::Result;

use super::plan::MOST_STEPS;
use super::words::StepInput;
use super::{AtCap, Branch, Loop, Mission, StepDefinition, StepLimits};
use crate::config::parse_duration;
use crate::config::yaml::Node;
use crate::error::Refusal;
use crate::ids::StepId;
use crate::lang::{Message, msg};
use crate::mission::{NamedVariant, StepGate, words};
use crate::role::artifact::slug;
use crate::role::contract::Contract;
use crate::role::library::{Definition, Library};
use crate::text;

const SCHEMA: &str = "roll-mission/v1";

const KEYS: &str = "schema description pack cues input limits steps escalations stop_when partial";
const STEP_KEYS: &str = "id role produces sections task needs for_each in_order when stage scope \
    delivers reviews despite_gaps shows checks before gate approves passes loop";

impl Mission {
    pub fn read(key: &str, top: &Node, roles: &Library) -> Result<Self> {
        only_keys(top, KEYS)?;
        let schema = required(top, "schema", msg!("start it with `schema: {SCHEMA}`"))?;
        if !schema.text()?.trim().eq_ignore_ascii_case(SCHEMA) {
            let hint = msg!("this Roll reads `{SCHEMA}`; correct it, or upgrade Roll");
            return Err(schema.wrong("names a format that is not known", hint));
        }
        let steps = read_steps(&required(top, "steps", "list at least one step")?, roles)?;
        let branches = top.get("escalations").map_or(Vec::new(), |list| list.items());
        let branches = branches.iter().map(|node| read_branch(node, &steps, roles));
        let stop_when = required(top, "stop_when", "say when the mission is over")?;
        let partial = required(top, "partial", "say what stands when a run ends early")?;
        Ok(Self {
            key: key.to_owned(),
            description: top.read("description", prose)?.unwrap_or_default(),
            pack: top.read("pack", Node::name)?.map(|pack| slug(&pack)),
            cues: list(top, "cues", prose)?,
            input: top.read("input", word)?,
            limits: top.read("limits", read_limits)?.unwrap_or_default(),
            escalations: branches.collect::<Result<_>>()?,
            steps,
            stop_when: stop_when.items().iter().map(prose).collect::<Result<_>>()?,
            partial: prose(&partial)?,
        })
    }
}

fn read_limits(node: &Node) -> Result<StepLimits> {
    only_keys(node, "turns usd timeout loops")?;
    let span = |node: &Node| match parse_duration(&node.text()?) {
        Ok(span) if !span.is_zero() => Ok(span),
        _ => Err(node.wrong("is not a length of time", "write one such as 30s, 10m or 1h")),
    };
    let usual = StepLimits::default();
    Ok(StepLimits {
        turns: node.read("turns", count)?.unwrap_or(usual.turns),
        usd: node.read("usd", Node::number)?.unwrap_or(usual.usd),
        timeout: node.read("timeout", span)?.unwrap_or(usual.timeout),
        loops: node.read("loops", count)?.unwrap_or(usual.loops),
    })
}

fn read_steps(list: &Node, roles: &Library) -> Result<Vec<StepDefinition>> {
    let nodes = list.items();
    if nodes.len() > MOST_STEPS {
        return Err(list.wrong(msg!("has more than {MOST_STEPS} steps"), "split the mission"));
    }
    let mut steps: Vec<StepDefinition> = Vec::new();
    for node in &nodes {
        let step = read_step(node, steps.last(), roles)?;
        if steps.iter().any(|earlier| earlier.id == step.id) {
            let what = msg!("has two steps called `{}`", step.id);
            return Err(node.wrong(what, "give each its own `id`"));
        }
        steps.push(step);
    }
    for (node, step) in nodes.iter().zip(&steps) {
        check_names(node, step, &steps)?;
    }
    let mut waiting: Vec<_> = nodes.iter().zip(steps).collect();
    let (mut places, mut sorted) = (Vec::new(), Vec::<StepDefinition>::new());
    while let Some((stuck, _)) = waiting.first() {
        let is_met = |need: &StepId| sorted.iter().any(|step| step.id == *need);
        let Some(at) = waiting.iter().position(|(_, step)| step.needs.iter().all(is_met)) else {
            let names: Vec<_> = waiting.iter().map(|(_, step)| step.id.as_str()).collect();
            let what = msg!("has a cycle of needs among: {}", names.join(", "));
            return Err(stuck.wrong(what, "remove one of the `needs`; use `loop` to go back"));
        };
        let (node, step) = waiting.remove(at);
        places.push(node);
        sorted.push(step);
    }
    for (node, step) in places.into_iter().zip(&sorted) {
        check_directions(node, step, &sorted)?;
    }
    Ok(sorted)
}

fn read_step(
    node: &Node,
    above: Option<&StepDefinition>,
    roles: &Library,
) -> Result<StepDefinition> {
    only_keys(node, STEP_KEYS)?;
    let named = required(node, "role", "add `role:` with one that `roll role ls --all` lists")?;
    let role = read_role(&named, roles)?;
    let own = node.read("id", id)?.map_or_else(|| super::free_id(&role.name, &[]), Ok)?;
    let usual = StepDefinition::of_role(own, &role);
    let flag = |key| Ok::<_, anyhow::Error>(node.read(key, Node::flag)?.unwrap_or(false));
    let needs = match node.get("needs") {
        Some(_) => list(node, "needs", id)?,
        None => above.map(|step| step.id.clone()).into_iter().collect(),
    };
    let before = list(node, "before", word)?;
    if before.contains(&StepGate::Approval) {
        return Err(
            node.wrong("has `approval` under `before`", "make it the `gate` of a step above")
        );
    }
    Ok(StepDefinition {
        produces: node.read("produces", Node::name)?.unwrap_or(usual.produces.clone()),
        sections: node.read("sections", Node::texts)?,
        task: node.read("task", prose)?,
        needs,
        for_each: node.read("for_each", word)?,
        in_order: flag("in_order")?,
        when: node.read("when", word)?,
        stage: node.read("stage", Node::name)?,
        scope: node.read("scope", read_scope)?,
        delivers: flag("delivers")?,
        reviews: node.read("reviews", Node::flag)?.unwrap_or(usual.reviews),
        despite_gaps: flag("despite_gaps")?,
        shows: node.read("shows", word)?.unwrap_or(StepInput::Upstream),
        checks: list(node, "checks", word)?,
        before,
        gates: list(node, "gate", word)?,
        approves: node.read("approves", id)?,
        passes: node.read("passes", Node::name)?,
        repeat: node.read("loop", |node| read_loop(node, &usual.id))?,
        ..usual
    })
}

fn read_role(node: &Node, roles: &Library) -> Result<Definition> {
    roles.load(&node.name()?).map_err(|error| match error.downcast::<Refusal>() {
        Ok(Refusal { message, hint }) => node.wrong(msg!("cannot be used: {message}"), hint),
        Err(error) => error,
    })
}

fn read_scope(node: &Node) -> Result<Vec<String>> {
    let globs = node.texts()?;
    let contract = Contract { write_scope: Some(globs.clone()), ..Contract::default() };
    contract.check().map_err(|why| node.wrong(msg!("is wrong: {why}"), "correct the glob"))?;
    Ok(globs)
}

fn read_loop(node: &Node, own: &StepId) -> Result<Loop> {
    only_keys(node, "until max to then")?;
    let to = list(node, "to", id)?;
    Ok(Loop {
        until: word(&required(node, "until", "say what ends it, as in `until: accepted`")?)?,
        max: count(&required(node, "max", "give the most rounds, as in `max: 3`")?)?,
        to: if to.is_empty() { vec![own.clone()] } else { to },
        then: match node.read("then", id)? {
            Some(then) if then.as_str() == "next" => AtCap::Next,
            Some(then) if then.as_str() != "partial" => AtCap::SkipTo(then),
            _ => AtCap::Partial,
        },
    })
}

/// The steps that `step` goes back to or is bound to, and the one that it may skip ahead to.
fn references(step: &StepDefinition) -> (impl Iterator<Item = &StepId>, Option<&StepId>) {
    let ahead = match &step.repeat {
        Some(Loop { then: AtCap::SkipTo(ahead), .. }) => Some(ahead),
        _ => None,
    };
    (step.repeat.iter().flat_map(|repeat| &repeat.to).chain(&step.approves), ahead)
}

fn check_names(node: &Node, step: &StepDefinition, steps: &[StepDefinition]) -> Result<()> {
    let (back, ahead) = references(step);
    let mut named = step.needs.iter().chain(back).chain(ahead);
    let Some(unknown) = named.find(|name| steps.iter().all(|step| step.id != **name)) else {
        return Ok(());
    };
    let nearest = text::nearest(unknown.as_str(), steps.iter().map(|step| step.id.as_str()));
    let hint = msg!("the nearest is `{}`", nearest.unwrap_or_default());
    Err(node.wrong(msg!("names `{unknown}` in `{}`, and no step is called that", step.id), hint))
}

fn check_directions(node: &Node, step: &StepDefinition, sorted: &[StepDefinition]) -> Result<()> {
    let leads_to = |from: &StepId, to: &StepId| {
        let mut reached = vec![from];
        for step in sorted {
            if step.needs.iter().any(|need| reached.contains(&need)) {
                reached.push(&step.id);
            }
        }
        reached.contains(&to)
    };
    let (mut back, ahead) = references(step);
    let own = &step.id;
    if let Some(other) = back.find(|other| !leads_to(other, own)) {
        let what = msg!("has `{own}` refer back to `{other}`, which does not lead to it");
        return Err(node.wrong(what, "name a step that it needs, directly or through others"));
    }
    match ahead.filter(|other| *other == own || !leads_to(own, other)) {
        Some(other) => Err(node.wrong(
            msg!("has `{own}` skip ahead to `{other}`, which does not follow it"),
            "write `partial`, `next` or a step that needs it",
        )),
        None => Ok(()),
    }
}

fn read_branch(node: &Node, steps: &[StepDefinition], roles: &Library) -> Result<Branch> {
    only_keys(node, "trigger from to action")?;
    let part = |key| required(node, key, "an escalation has a trigger, from, to and action");
    let is_inside = |word: &str| steps.iter().any(|step| step.answers_to(word));
    let (from, to) = (part("from")?, part("to")?);
    if !is_inside(&from.name()?) {
        return Err(from.wrong("is outside the chain", "name one of the steps, or its role"));
    }
    Ok(Branch {
        trigger: slug(&part("trigger")?.name()?),
        from: from.name()?,
        to: if is_inside(&to.name()?) { to.name()? } else { read_role(&to, roles)?.name },
        action: prose(&part("action")?)?,
    })
}

/// A misspelt `gate` or `delivers` would quietly drop a safeguard, so no key is ignored.
fn only_keys(node: &Node, known: &str) -> Result<()> {
    let entries = node.entries()?;
    let known = || known.split_whitespace();
    entries.iter().find(|entry| known().all(|key| key != entry.key())).map_or(Ok(()), |entry| {
        let nearest = text::nearest(entry.key(), known()).unwrap_or_default();
        Err(entry.wrong("is not a known key", msg!("the nearest is `{nearest}`")))
    })
}

fn required<'a>(node: &Node<'a>, key: &str, hint: impl Into<Message>) -> Result<Node<'a>> {
    let found = node.get(key).filter(|value| !value.items().is_empty());
    found.ok_or_else(|| node.wrong(msg!("has no `{key}`"), hint))
}

fn list<T>(node: &Node, key: &str, read: fn(&Node) -> Result<T>) -> Result<Vec<T>> {
    node.get(key).iter().flat_map(Node::items).map(|item| read(&item)).collect()
}

fn word<T: NamedVariant>(node: &Node) -> Result<T> {
    node.one_of(&words::<T>())
}

fn prose(node: &Node) -> Result<String> {
    let text = node.text()?.trim().to_owned();
    if text.is_empty() { Err(node.wrong("is empty", "write a sentence")) } else { Ok(text) }
}

fn id(node: &Node) -> Result<StepId> {
    let id = Some(slug(&node.text()?)).filter(|id| id.len() <= 50).map(|id| id.parse());
    match id {
        Some(Ok(id)) => Ok(id),
        _ => Err(node.wrong("is no step id", "use up to 50 ASCII letters, digits and hyphens")),
    }
}

fn count(node: &Node) -> Result<u32> {
    match node.text()?.trim().parse() {
        Ok(count @ 1..=1000) => Ok(count),
        _ => Err(node.wrong("must be a whole number from 1 to 1000", "write digits with no unit")),
    }
}
