use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use tempfile::TempDir;

use super::*;
use crate::error::describe;

struct World {
    folder: TempDir,
    roster: Roster,
    standing: Standing,
    review: ReviewMode,
}

impl World {
    fn new(installed: &[&str], yaml: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        for name in ["bin", ".roll"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        for path in installed.iter().map(|name| root.join("bin").join(name)) {
            fs::write(&path, "").unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
        }
        fs::write(root.join(".roll/agents.yaml"), yaml).unwrap();
        let roster = Roster::load(root, root).unwrap();
        Self { folder, roster, standing: Standing::default(), review: ReviewMode::Auto }
    }

    fn cast(&self, role: Role, seed: &str, builder: Option<&Agent>) -> Result<Casting> {
        let wanted =
            CastRequest { role, seed, builder, review: self.review, standing: &self.standing };
        let host = Machine::new([("PATH", self.folder.path().join("bin"))]);
        Field::survey(&self.roster, self.roster.binding(role), &wanted, &host).cast(role)
    }

    fn builder(&self) -> Result<Agent> {
        Ok(self.cast(Role::Execute, "US-1", None)?.agent)
    }

    fn reviewer(&self) -> Result<(String, Independence)> {
        let builder = self.builder()?;
        let reviewer = self.cast(Role::Evaluate, "US-1", Some(&builder))?.agent;
        Ok((reviewer.name.clone(), independence(&builder, &reviewer)))
    }
}

fn refusal<T: std::fmt::Debug>(result: Result<T>) -> String {
    let error = result.unwrap_err();
    assert!(error.is::<crate::error::Refusal>());
    describe(&error).to_string()
}

fn select(strategy: &str) -> World {
    let yaml =
        format!("roles:\n  execute: {{from: [agy, pi, kimi, codex], strategy: {strategy}}}\n");
    World::new(&["pi", "kimi", "codex"], &yaml)
}

#[test]
fn with_no_settings_the_clis_on_path_build_and_review() {
    let world = World::new(&["codex", "claude"], "");
    assert_eq!(world.builder().unwrap().name, "claude");
    assert_eq!(world.reviewer().unwrap(), ("codex".to_owned(), Independence::OtherVendor));
    let alone = World::new(&["codex"], "");
    assert_eq!(alone.reviewer().unwrap(), ("codex".to_owned(), Independence::SameAgent));
}

#[test]
fn with_no_agent_installed_the_refusal_says_how_to_get_one() {
    let said = refusal(World::new(&[], "").builder());
    assert!(
        said.contains("not installed: claude, codex") && said.contains("npm install -g"),
        "{said}"
    );
}

#[test]
fn a_select_binding_passes_over_the_absent_and_the_unavailable_and_says_why() {
    let mut world = select("first-available");
    world.standing.unavailable.insert("pi".to_owned(), "logged out".into());
    let casting = world.cast(Role::Execute, "US-1", None).unwrap();
    let listed: Vec<_> =
        casting.candidates.iter().map(|c| (c.name.as_str(), c.rank, c.why.as_str())).collect();
    assert_eq!(
        listed,
        [
            ("kimi", Some(1), "in the order listed"),
            ("codex", Some(2), "in the order listed"),
            ("agy", None, "`agy` is not on PATH"),
            ("pi", None, "logged out"),
        ]
    );
    world
        .standing
        .unavailable
        .extend(["kimi", "codex"].map(|name| (name.to_owned(), "at its limit".into())));
    let said = refusal(world.builder());
    assert!(said.contains("agents.yaml:2: no agent can be the builder (pi: logged out"), "{said}");
}

#[test]
fn a_fixed_binding_is_never_replaced() {
    let yaml = "roles:\n  execute: {kind: fixed, agent: kimi, model: k}\n";
    let mut world = World::new(&["claude", "kimi"], yaml);
    world.standing.unavailable.insert("kimi".to_owned(), "logged out".into());
    world.standing.previous_builder = Some("kimi".to_owned());
    let casting = world.cast(Role::Execute, "US-1", None).unwrap();
    assert_eq!(
        (casting.agent.name.as_str(), casting.agent.model.as_deref(), casting.fixed),
        ("kimi", Some("k"), true)
    );

    let said = refusal(World::new(&["claude"], yaml).builder());
    assert!(
        said.contains("agents.yaml:2: the builder is `kimi`, but `kimi` is not on PATH"),
        "{said}"
    );
    let disabled = World::new(&["kimi"], &format!("{yaml}agents:\n  kimi: {{disabled: true}}\n"));
    assert!(refusal(disabled.builder()).contains("disabled"));
}

#[test]
fn each_strategy_has_its_own_order() {
    let first = |strategy| {
        let mut world = select(strategy);
        for (name, second) in [("pi", 30), ("kimi", 10), ("codex", 20)] {
            let at = Timestamp::from_second(second).unwrap();
            world.standing.last_used.insert((Role::Execute, name.to_owned()), at);
        }
        world.standing.recent_faults.insert("kimi".to_owned(), 1);
        world.builder().unwrap().name
    };
    assert_eq!(
        ["first-available", "least-recent", "health-aware"].map(first),
        ["pi", "kimi", "codex"]
    );
}

#[test]
fn a_seeded_draw_repeats_for_one_card_and_spreads_over_many() {
    let world = select("seeded-random");
    let draw =
        |card: u32| world.cast(Role::Execute, &format!("US-{card}"), None).unwrap().agent.name;
    assert!((0..30).map(draw).eq((0..30).map(draw)));
    assert_eq!((0..30).map(draw).collect::<HashSet<_>>().len(), 3);
}

#[test]
fn the_previous_builder_goes_last_only_where_builders_take_turns() {
    let first = |strategy| {
        let mut world = select(strategy);
        world.standing.previous_builder = Some("pi".to_owned());
        world.builder().unwrap().name
    };
    assert_eq!(["first-available", "ladder", "health-aware"].map(first), ["pi", "pi", "kimi"]);
}

#[test]
fn an_agent_that_speaks_acp_is_cast_after_those_with_adapters_of_their_own() {
    let world = World::new(&["qwen", "codex"], "");
    assert_eq!(world.builder().unwrap().name, "codex");
    assert_eq!(world.reviewer().unwrap(), ("qwen".to_owned(), Independence::OtherVendor));
    for (entry, adapter) in [
        ("qwen: {model: m}", "acp"),
        ("fast: {adapter: qwen}", "acp"),
        ("any: {adapter: acp, command: [qwen, --acp]}", "acp"),
        ("qwen: {command: [qwen, -p]}", "command"),
    ] {
        let world = World::new(&["qwen"], &format!("agents:\n  {entry}\n"));
        assert_eq!(world.builder().unwrap().adapter(), adapter, "{entry}");
    }
}

#[test]
fn the_vendor_is_the_models_and_not_the_clis() {
    let yaml = "agents:\n  claude:\n  pi: {model: router/claude-opus-5}\n  opencode: {model: openai/deepseek-v4}\n";
    let mut world = World::new(&["claude", "pi"], yaml);
    assert_eq!(world.reviewer().unwrap(), ("pi".to_owned(), Independence::OtherAgent));
    world.review = ReviewMode::Hetero;
    assert!(refusal(world.reviewer()).contains("pi: it has the builder's vendor"));
    let world = World::new(&["claude", "pi", "opencode"], yaml);
    assert_eq!(world.reviewer().unwrap(), ("opencode".to_owned(), Independence::OtherVendor));
}

#[test]
fn an_unknown_vendor_is_not_another_vendor() {
    let yaml = |vendor| {
        format!(
            "agents:\n  mine: {{command: [./bin/mine], vendor: {vendor}}}\nroles: {{execute: claude, evaluate: mine}}\n"
        )
    };
    for (vendor, is_allowed) in [("null", false), ("acme", true)] {
        let mut world = World::new(&["claude", "mine"], &yaml(vendor));
        world.review = ReviewMode::Hetero;
        assert_eq!(world.reviewer().is_ok(), is_allowed);
    }
}

#[test]
fn self_review_is_the_builder_whatever_the_binding() {
    let mut world = World::new(&["claude", "codex"], "roles: {evaluate: codex}\n");
    world.review = ReviewMode::SelfReview;
    assert_eq!(world.reviewer().unwrap(), ("claude".to_owned(), Independence::SameAgent));
}

#[test]
fn capabilities_and_avoid_narrow_the_field() {
    let agents =
        "agents:\n  claude: {capabilities: [evaluate]}\n  codex: {capabilities: [execute]}\n";
    let world = World::new(&["claude", "codex"], agents);
    assert_eq!(world.builder().unwrap().name, "codex");
    assert_eq!(world.cast(Role::Design, "", None).unwrap().agent.name, "codex");
    let world = World::new(&["claude"], "roles:\n  evaluate: {kind: select, avoid: [execute]}\n");
    assert!(refusal(world.reviewer()).contains("claude: it is the builder"));
}

#[test]
fn a_relative_program_is_the_projects() {
    let yaml =
        "agents:\n  mine: {adapter: command, command: [./bin/mine]}\nroles: {execute: mine}\n";
    let world = World::new(&["mine"], yaml);
    assert_eq!(world.builder().unwrap().program(), world.folder.path().join("bin/mine"));
    assert!(
        refusal(World::new(&[], yaml).builder()).contains("/bin/mine is not an executable file")
    );
}
