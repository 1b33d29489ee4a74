//! Turns the files of `roll-agents/v1`, and of the schemas before it, into a roster.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::{
    ACP, AgentChoice, BUILT_IN, Binding, COMMAND, CastingRule, Declared, Model, Roster, Select,
    Strategy, acp, built_in, known_names,
};
use crate::config::yaml::{Document, Node};
use crate::ids::Role;
use crate::lang::msg;
use crate::text;

pub(super) const SCHEMA: &str = "roll-agents/v1";
const KEYS: [&str; 8] =
    ["schema", "scope", "inherits", "agents", "models", "roles", "defaults", "watchdog"];
const OLDER_KEYS: [&str; 5] =
    ["rigs", "routing", "execution_profiles", "execution_policy", "supervisor"];
const OLDER_SLOTS: [&str; 4] = ["default", "easy", "hard", "fallback"];
/// The TypeScript Roll wrote these. They change nothing, and get no warning.
const IGNORED_KEYS: [&str; 5] =
    ["home", "convention", "context_tokens", "cost_class", "no_state_change_min"];
const SCOPES: [&str; 6] = ["machine", "project", "story", "skill", "review", "score"];
const ROLES: [(&str, Role); 4] = [
    ("supervise", Role::Supervise),
    ("design", Role::Design),
    ("execute", Role::Execute),
    ("evaluate", Role::Evaluate),
];

/// Later documents override earlier ones.
pub(super) fn roster(root: &Path, documents: Vec<Document>) -> Result<Roster> {
    let mut roster = Roster { root: root.to_owned(), ..Roster::default() };
    let files: Vec<Node> = documents.iter().map(Document::root).collect();
    let mut entries = Vec::new();
    for file in &files {
        check_header(file)?;
        for entry in file.entries_of("agents")? {
            declare(&mut roster.declared, &entry)?;
            entries.push(entry);
        }
        for entry in file.entries_of("models")? {
            roster.models.insert(entry.key().to_owned(), model(&entry)?);
        }
        file.read("watchdog", |watchdog| read_watchdog(&mut roster, watchdog))?;
    }
    // Either file may say how an agent starts, and a binding may name the other file's agents.
    for entry in entries.iter().rev() {
        settle_adapter(&mut roster.declared, entry)?;
    }
    for file in &files {
        bind(&mut roster, file)?;
    }
    roster.warnings = documents.iter().flat_map(Document::take_warnings).collect();
    Ok(roster)
}

pub(super) fn check_header(file: &Node) -> Result<()> {
    file.expect_keys(&[&KEYS[..], &OLDER_KEYS, &OLDER_SLOTS].concat())?;
    if let Some(schema) = file.get("schema") {
        let name = schema.text()?;
        let is_older = matches!(name.trim_start_matches('v'), "1" | "2" | "3" | "4");
        if name != SCHEMA && !is_older {
            let hint = msg!("write `schema: {SCHEMA}`, or update Roll");
            return Err(schema.wrong(msg!("is `{name}`, which this Roll cannot read"), hint));
        }
    }
    for key in ["scope", "inherits"] {
        file.read(key, scope)?;
    }
    Ok(())
}

fn scope(node: &Node) -> Result<&'static str> {
    node.one_of(&SCOPES.map(|name| (name, name)))
}

fn words(node: &Node) -> Result<Vec<String>> {
    node.items().iter().map(|item| Ok(item.name()?.to_lowercase())).collect()
}

fn declare(agents: &mut Vec<Declared>, entry: &Node) -> Result<()> {
    let keys =
        ["adapter", "command", "args", "capabilities", "model", "models", "vendor", "disabled"];
    entry.expect_keys_besides(&keys, &IGNORED_KEYS)?;
    let name = entry.key();
    if name.is_empty() || text::one_line(name) != name {
        return Err(entry.wrong("is no name for an agent", "use letters, digits and `-`"));
    }
    let known = agents.iter().position(|agent| agent.name.eq_ignore_ascii_case(name));
    let index = known.unwrap_or_else(|| {
        agents.push(Declared { name: name.to_owned(), ..Declared::default() });
        agents.len() - 1
    });
    let agent = &mut agents[index];

    if let Some(adapter) = entry.read("adapter", adapter)? {
        if !agent.adapter.is_empty() && agent.adapter != adapter {
            // Another CLI's program, flags and models would mean nothing to this one.
            let disabled = agent.disabled;
            *agent = Declared { name: name.to_owned(), disabled, ..Declared::default() };
        }
        agent.adapter = adapter;
    }
    let names = |node: &Node| node.items().iter().map(Node::name).collect();
    for (list, written) in [
        (&mut agent.command, entry.read("command", command)?),
        (&mut agent.args, entry.read("args", arguments)?),
        (&mut agent.capabilities, entry.read("capabilities", words)?),
        (&mut agent.models, entry.read("models", names)?),
    ] {
        if let Some(written) = written {
            *list = written;
        }
    }
    if let Some(model) = entry.read("model", Node::name)? {
        agent.models.retain(|other| *other != model);
        agent.models.insert(0, model);
    }
    agent.vendor = entry.read("vendor", Node::name)?.or(agent.vendor.take());
    agent.disabled |= entry.read("disabled", Node::flag)? == Some(true);
    Ok(())
}

fn adapter(node: &Node) -> Result<&'static str> {
    match built_in(&node.name()?) {
        Some(adapter) => Ok(adapter),
        None => {
            let all: Vec<_> = known_names().chain([ACP, COMMAND]).map(|n| (n, n)).collect();
            node.one_of(&all)
        }
    }
}

/// No shell splits these, so several words in one string are a mistake.
fn arguments(node: &Node) -> Result<Vec<String>> {
    let arguments = node.texts()?;
    if !node.is_list() && arguments.iter().any(|text| text.contains(char::is_whitespace)) {
        return Err(node.wrong("must be a list", "give each word its own item, as in `[a, --b]`"));
    }
    if arguments.iter().any(|text| text.contains('\0')) {
        return Err(node.wrong("holds a NUL character", "remove it"));
    }
    Ok(arguments)
}

fn command(node: &Node) -> Result<Vec<String>> {
    let command = arguments(node)?;
    if command.first().is_none_or(|program| program.trim().is_empty()) {
        return Err(node.wrong("names no program", "write it as `[./my-agent, --flag]`"));
    }
    Ok(command)
}

fn settle_adapter(agents: &mut [Declared], entry: &Node) -> Result<()> {
    for agent in agents.iter_mut().filter(|agent| agent.name.eq_ignore_ascii_case(entry.key())) {
        if agent.adapter.is_empty() {
            let is_preset = agent.command.is_empty() && acp::preset(&agent.name).is_some();
            agent.adapter = built_in(&agent.name).unwrap_or(if is_preset { ACP } else { COMMAND });
        }
        if agent.adapter == ACP && agent.command.is_empty() {
            agent.preset = agent.preset.or(acp::preset(&agent.name));
        } else if !BUILT_IN.contains(&agent.adapter)
            && let Some(preset) = acp::preset(agent.adapter)
        {
            (agent.adapter, agent.preset) = (ACP, Some(preset));
        }
        let has_program = BUILT_IN.contains(&agent.adapter)
            || agent.preset.is_some()
            || !agent.command.is_empty();
        if !has_program && !agent.disabled {
            let hint = msg!(
                "add `command: [./my-agent]`, or set `adapter:` to one of: {}",
                known_names().collect::<Vec<_>>().join(", ")
            );
            return Err(entry.wrong("does not say what to run", hint));
        }
    }
    Ok(())
}

fn model(entry: &Node) -> Result<Model> {
    entry.expect_keys_besides(&["provider", "capabilities"], &IGNORED_KEYS)?;
    Ok(Model {
        provider: entry.read("provider", Node::name)?,
        capabilities: entry.read("capabilities", words)?.unwrap_or_default(),
    })
}

fn read_watchdog(roster: &mut Roster, watchdog: &Node) -> Result<()> {
    let holders =
        [("builder", Role::Execute), ("evaluator", Role::Evaluate), ("designer", Role::Design)];
    watchdog.expect_keys(&["role_timeouts"])?;
    let Some(all) = watchdog.get("role_timeouts") else { return Ok(()) };
    all.expect_keys(&holders.map(|(name, _)| name))?;
    for (holder, role) in holders {
        let Some(node) = all.get(holder) else { continue };
        let limits = roster.timeouts.entry(role).or_default();
        let fields = [("wall_min", &mut limits.wall), ("no_progress_min", &mut limits.no_progress)];
        node.expect_keys_besides(&fields.each_ref().map(|(key, _)| *key), &IGNORED_KEYS)?;
        for (key, field) in fields {
            *field = node.read(key, minutes)?.or(*field);
        }
    }
    Ok(())
}

fn minutes(node: &Node) -> Result<Duration> {
    const YEAR: f64 = 365.0 * 24.0 * 60.0;
    match node.number()? {
        minutes if minutes > 0.0 && minutes <= YEAR => Ok(Duration::from_secs_f64(minutes * 60.0)),
        _ => Err(node.wrong("must be more than 0, and a year at most", "write it in minutes")),
    }
}

/// What a file says about a role.
enum RoleEntry {
    Inherit { from_machine: bool },
    Rule(CastingRule),
}

/// Applies one file's bindings, from the weakest to the strongest.
fn bind(roster: &mut Roster, file: &Node) -> Result<()> {
    let inherited = roster.bindings.clone();
    if let Some((place, from)) = older_routing(file)? {
        let from =
            from.into_iter().filter(|choice| is_known(roster, &place, &choice.agent)).collect();
        let select = Select { from, ..Select::default() };
        if !select.from.is_empty() {
            let binding = Binding { rule: CastingRule::Select(select), place: Some(place.place()) };
            roster.bindings.insert(Role::Execute, binding);
        }
    }

    let mut tables = vec![(file.get("roles"), true)];
    if let Some(defaults) = file.get("defaults") {
        defaults.expect_keys(&SCOPES)?;
        for scope in SCOPES.into_iter().filter_map(|scope| defaults.get(scope)) {
            scope.expect_keys(&["roles"])?;
            tables.push((scope.get("roles"), scope.key() == "story"));
        }
    }
    for (table, applies) in tables {
        let Some(table) = table else { continue };
        table.expect_keys(&ROLES.map(|(name, _)| name))?;
        for (name, role) in ROLES {
            let Some(node) = table.get(name) else { continue };
            let binding = match binding(roster, &node)? {
                _ if !applies => continue,
                RoleEntry::Inherit { from_machine: false } => continue,
                RoleEntry::Inherit { from_machine: true } => inherited.get(&role).cloned(),
                RoleEntry::Rule(rule) => Some(Binding { rule, place: Some(node.place()) }),
            };
            roster.bindings.remove(&role);
            roster.bindings.extend(binding.map(|binding| (role, binding)));
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
enum Kind {
    Inherit,
    Fixed,
    Select,
}

fn binding(roster: &Roster, node: &Node) -> Result<RoleEntry> {
    if !node.is_map() && !node.is_list() {
        return match node.name()?.as_str() {
            "inherit" => Ok(RoleEntry::Inherit { from_machine: false }),
            _ => fixed(roster, node, None),
        };
    }
    let kinds = [("inherit", Kind::Inherit), ("fixed", Kind::Fixed), ("select", Kind::Select)];
    let agent = node.get("agent").or_else(|| node.get("use"));
    let pool = node.get("select");
    let inherits = node.read("inherit", Node::flag)? == Some(true);
    let kind = match node.read("kind", |kind| kind.one_of(&kinds))? {
        Some(kind) => kind,
        None if inherits => Kind::Inherit,
        None if agent.is_some() => Kind::Fixed,
        None if pool.is_some() || SELECT_KEYS.iter().any(|key| node.get(key).is_some()) => {
            Kind::Select
        }
        None => {
            let hint = "write `{kind: fixed, agent: claude}` or `{kind: select, from: [claude]}`";
            return Err(node.wrong("does not say who holds the role", hint));
        }
    };
    match kind {
        Kind::Inherit => {
            node.expect_keys(&["kind", "inherit", "from"])?;
            Ok(RoleEntry::Inherit { from_machine: node.read("from", scope)? == Some("machine") })
        }
        Kind::Fixed => {
            node.expect_keys(&["kind", "inherit", "agent", "use", "model"])?;
            let agent = agent.ok_or_else(|| node.wrong("names no agent", "add `agent: NAME`"))?;
            fixed(roster, &agent, node.read("model", Node::name)?)
        }
        Kind::Select => {
            match &pool {
                Some(pool) => {
                    node.expect_keys(&["kind", "inherit", "select"])?;
                    pool.expect_keys(&SELECT_KEYS)?;
                }
                None => node.expect_keys(&[&["kind", "inherit"], &SELECT_KEYS[..]].concat())?,
            }
            Ok(RoleEntry::Rule(CastingRule::Select(select(roster, pool.as_ref().unwrap_or(node))?)))
        }
    }
}

fn fixed(roster: &Roster, name: &Node, model: Option<String>) -> Result<RoleEntry> {
    let agent = name.name()?;
    if roster.agent(&agent).is_none() {
        let nearest = text::nearest(&agent, roster.names()).unwrap_or_default();
        let hint = msg!("the nearest is `{nearest}`; declare any other under `agents:`");
        return Err(name.wrong(msg!("is `{agent}`, and there is no such agent"), hint));
    }
    Ok(RoleEntry::Rule(CastingRule::Fixed(AgentChoice { agent, model })))
}

const SELECT_KEYS: [&str; 4] = ["from", "require", "avoid", "strategy"];

fn select(roster: &Roster, node: &Node) -> Result<Select> {
    let strategies = [
        ("first-available", Strategy::FirstAvailable),
        ("least-recent", Strategy::LeastRecent),
        ("seeded-random", Strategy::SeededRandom),
        ("health-aware", Strategy::HealthAware),
        ("ladder", Strategy::Ladder),
    ];
    let mut from = Vec::new();
    for item in node.get("from").iter().flat_map(Node::items) {
        let agent = item.name()?;
        // It stays in the list, or a list of misspellings would be empty, which means everyone.
        is_known(roster, &item, &agent);
        from.push(AgentChoice { agent, model: None });
    }
    let roles = |node: &Node| node.items().iter().map(|role| role.one_of(&ROLES)).collect();
    Ok(Select {
        from,
        require: node.read("require", words)?.unwrap_or_default(),
        avoid: node.read("avoid", roles)?.unwrap_or_default(),
        strategy: node.read("strategy", |name| name.one_of(&strategies))?.unwrap_or_default(),
    })
}

/// Warns when it is not.
fn is_known(roster: &Roster, node: &Node, name: &str) -> bool {
    let known = roster.agent(name).is_some();
    if !known {
        let nearest = text::nearest(name, roster.names()).unwrap_or_default();
        node.warn(msg!("unknown agent `{name}` is skipped; the nearest is `{nearest}`"));
    }
    known
}

/// The builders that the older schemas' slots name, and the first slot. A slot stands at the top
/// of the file or under `routing`, and holds a rig's name, an agent's name or `{agent, model}`.
pub(super) fn older_routing<'a>(file: &Node<'a>) -> Result<Option<(Node<'a>, Vec<AgentChoice>)>> {
    let routing = file.get("routing");
    let slot = |name| routing.as_ref().and_then(|all| all.get(name)).or_else(|| file.get(name));
    let slots: Vec<Node> = OLDER_SLOTS.into_iter().filter_map(slot).collect();
    let mut choices: Vec<AgentChoice> = Vec::new();
    for slot in &slots {
        let mut rig = slot.get("rig").unwrap_or_else(|| slot.clone());
        if !rig.is_map() {
            let name = rig.name()?;
            rig = file.get("rigs").and_then(|rigs| rigs.get(&name)).unwrap_or(rig);
        }
        let agent = if rig.is_map() { rig.read("agent", Node::name)? } else { Some(rig.name()?) };
        let model = rig.read("model", Node::text)?.filter(|model| !model.is_empty());
        if let Some(agent) = agent.filter(|name| choices.iter().all(|seen| seen.agent != *name)) {
            choices.push(AgentChoice { agent, model });
        }
    }
    Ok(slots.into_iter().next().map(|first| (first, choices)))
}
