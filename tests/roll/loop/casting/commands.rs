//! `roll agent`, `roll delta rigs` and `roll config`.

use std::fs;

use serde_json::{Value, json};

use super::fakes::{calls, claude, claude_fails, codex, codex_fails, part, values_of, world_with};
use crate::support::world::column;
use crate::support::{World, build, say};

const AGENTS: &str = ".roll/agents.yaml";

#[test]
fn the_list_tells_what_is_installed_and_starts_nothing() {
    let world = world_with(&["claude", "codex"]);
    world.repo.write(AGENTS, "agents: {codex: {disabled: true}}\n");

    let agents = &world.json(["agent", "list"])["agents"];

    assert_eq!(column(agents, "name")[..3], ["codex", "claude", "kimi"]);
    assert_eq!(column(agents, "state")[..3], ["disabled", "installed", "not_installed"]);
    world.roll(["agent"]).ok().says("anthropic").says("npm install -g @moonshot-ai/kimi-code");
    assert!(calls(&world).is_empty());
}

#[test]
fn the_casting_that_is_shown_and_set_is_the_one_that_the_loop_uses() {
    let world = world_with(&["claude", "codex"]);
    let holders = || column(&world.json(["agent", "cast"])["roles"], "agent")[2..].to_vec();
    assert_eq!(holders(), ["claude", "codex"]);
    world.repo.write(AGENTS, "# Ours\nroles:\n  execute: claude # for now\n");

    world.roll(["agent", "cast", "builder", "openai", "--model", "m-1"]).ok();

    let edited = "# Ours\nroles:\n  execute: {kind: fixed, agent: codex, model: m-1} # for now\n";
    assert_eq!(world.repo.read(AGENTS), edited);
    assert_eq!(holders(), ["codex", "claude"]);
    world.roll(["agent", "cast"]).ok().says("fixed (.roll/agents.yaml:3)");
    world.go().ok();
    assert_eq!(calls(&world), ["codex.execute", "claude.evaluate"]);
    assert_eq!(values_of(&world, "-m"), ["m-1"]);
}

#[test]
fn a_casting_that_cannot_work_is_refused_or_warned_of() {
    let world = world_with(&[]);
    world.roll(["agent", "cast"]).exits(1).says("no agent can be the builder");

    world.roll(["agent", "cast", "execute", "cluade"]).exits(2).says("the nearest is `claude`");
    world.roll(["agent", "cast", "chef", "claude"]).exits(2).says("the roles are");
    assert!(!world.repo.path.join(AGENTS).exists());

    world.roll(["agent", "cast", "execute", "pi"]).ok().says("`pi` is not on PATH");
    world.roll(["agent", "cast", "execute", "kimi", "--machine"]).ok().says("still decides");
    assert!(fs::read_to_string(world.home.join(AGENTS)).unwrap().contains("agent: kimi"));
}

#[test]
fn a_migration_can_be_tried_first_and_is_done_once() {
    let world = world_with(&["codex"]);
    world.repo.write(".roll/local.yaml", "agent: codex\n");

    let tried = world.json(["agent", "migrate", "--dry-run"]);
    assert!(!world.repo.path.join(AGENTS).exists());

    assert_eq!(world.json(["agent", "migrate"])["changes"], tried["changes"]);
    assert_eq!(world.json(["agent", "cast", "execute"])["roles"][0]["binding"], "fixed");
    world.roll(["agent", "migrate"]).ok().says("nothing to migrate");
}

fn states(rigs: &Value) -> Vec<String> {
    column(&rigs["rigs"], "state")
}

#[test]
fn only_a_refresh_pays_for_a_probe_and_its_answer_is_kept() {
    let world = world_with(&["claude", "codex"]);
    let leak = world.repo.path.join("leak");
    let tries_to_write = format!("touch '{}' 2>/dev/null", leak.display());
    part(&world, "claude", "probe").plays([say(json!({"loggedIn": true})).runs(&tries_to_write)]);
    part(&world, "claude", "supervise").plays([claude("ready").runs(&tries_to_write)]);
    part(&world, "codex", "probe").plays([say("")]);
    part(&world, "codex", "supervise").plays([codex_fails("unexpected status 401 Unauthorized")]);

    world.roll(["delta", "rigs"]).ok().says("costs money");
    assert_eq!(states(&world.json(["delta", "rigs"])), ["unknown", "unknown"]);
    assert!(calls(&world).iter().all(|call| call.ends_with(".probe")));

    let refresh = world.roll(["delta", "rigs", "--refresh", "--json"]).exits(1);
    assert_eq!(states(&refresh.says("costs money").json()), ["ready", "logged_out"]);
    assert_eq!(world.json(["delta", "rigs"]), refresh.json());
    assert_eq!(calls(&world).iter().filter(|call| call.ends_with(".supervise")).count(), 2);
    assert_eq!(world.json(["status"])["spend_usd"], 0.5);
    assert!(!leak.exists());

    part(&world, "claude", "probe").plays([say(json!({"loggedIn": false})).exits(1)]);
    assert_eq!(states(&world.json(["delta", "rigs"]))[0], "logged_out");

    world.repo.write(".git/roll/rigs.json", r#"{"schema": "roll-rigs/v9", "rigs": []}"#);
    world.roll(["delta", "rigs"]).exits(2).says("rigs.json").says("roll-rigs/v9");
}

#[test]
fn each_configured_model_is_a_rig_of_its_own() {
    let world = world_with(&["claude", "codex"]);
    let agents = "agents: {claude: {models: [big, gone]}, pi: {}, kimi: {disabled: true}}\n\
                  roles: {execute: claude, evaluate: {agent: codex, model: m-1}}\n";
    world.repo.write(AGENTS, agents);
    part(&world, "claude", "probe").plays([say("")]);
    part(&world, "codex", "probe").plays([say("")]);
    part(&world, "claude", "supervise")
        .plays([claude("ready"), claude_fails(404, "No such model")]);
    part(&world, "codex", "supervise").plays([codex("ready")]);

    let rigs = world.json(["delta", "rigs", "--refresh"]);

    assert_eq!(column(&rigs["rigs"], "model"), ["big", "gone", "null", "m-1"]);
    assert_eq!(states(&rigs), ["ready", "failing", "not_installed", "ready"]);
    assert_eq!(values_of(&world, "--model"), ["big", "gone"]);
}

#[test]
fn prices_have_sources_and_need_no_project() {
    let world = World::empty();
    fs::create_dir(world.home.join(".roll")).unwrap();
    let own = "source: my invoice\nprices: {mine: {in: 2, out: 8, currency: CNY}}\n";
    fs::write(world.home.join(".roll/prices.yaml"), own).unwrap();

    world.roll(["config", "prices"]).ok().says("claude-opus-5").says("my invoice, as of ?");
    let price = &world.json(["config", "prices", "acme/mine"])["prices"][0];
    assert_eq!((&price["output"], &price["currency"]), (&json!(8.0), &json!("CNY")));
    world.roll(["config", "prices", "mind"]).exits(2).says("the nearest is `mine`");
}

#[test]
fn tuning_suggests_the_builder_that_delivers_for_less_and_changes_nothing() {
    let world = World::new();
    world.roll(["config", "tune"]).ok().says("nothing to go on");
    for (builder, cost, first) in [("judge", 1.0, 1), ("maker", 3.0, 6)] {
        world.roll(["agent", "cast", "execute", builder]).ok();
        (first..first + 5).for_each(|number| world.card(&format!("US-{number}")).add());
        world.builder("any").plays([build(r#"touch "$ROLL_CARD""#).with("cost_usd", cost)]);
        world.go_with(["--review", "off"]).ok();
    }
    world.repo.git(["revert", "--no-edit", "HEAD"]);
    let before = world.repo.read(AGENTS);

    let tuned = world.json(["config", "tune"]);

    assert_eq!(column(&tuned["builders"], "merged"), ["5", "4"]);
    assert_eq!(tuned["builders"][1]["cost_per_merged"], json!({"amount": 3.75, "currency": "USD"}));
    assert_eq!(column(&tuned["suggestions"], "agent"), ["judge"]);
    world.roll(["config", "tune"]).ok().says("roll agent cast execute judge");
    assert_eq!(world.repo.read(AGENTS), before);
}
