use std::fs;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::TempDir;

use super::*;
use crate::error::Refusal;
use crate::files::Encoding;

/// A project's root that is `$ROLL_HOME` too.
struct Files(TempDir);

const MACHINE: &str = "agents.yaml";
const PROJECT: &str = ".roll/agents.yaml";

impl Files {
    fn new(files: &[(&str, &str)]) -> Self {
        let this = Self(tempfile::tempdir().unwrap());
        fs::create_dir(this.path(".roll")).unwrap();
        for (name, text) in files {
            fs::write(this.path(name), text).unwrap();
        }
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn load(&self) -> Result<Roster> {
        Roster::load(self.0.path(), self.0.path())
    }

    fn plan(&self) -> Result<migrate::MigrationPlan> {
        migrate::plan(self.0.path(), self.0.path())
    }
}

fn load(machine: &str, project: &str) -> Result<Roster> {
    Files::new(&[(MACHINE, machine), (PROJECT, project)]).load()
}

fn holders(roster: &Roster, role: Role) -> String {
    match roster.binding(role).rule {
        CastingRule::Fixed(choice) => format!("={}", choice.agent),
        CastingRule::Select(select) => {
            select.from.iter().map(|c| c.agent.as_str()).collect::<Vec<_>>().join(" ")
        }
    }
}

#[test]
fn the_first_binding_that_does_not_inherit_decides() {
    let file = |story: &str, plain: &str| {
        format!(
            "roles:\n  execute: {plain}\ndefaults:\n  story:\n    roles:\n      execute: {story}\n  skill:\n    roles: {{execute: agy}}\n"
        )
    };
    let inherit = "{kind: inherit}";
    for (machine, project, wanted) in [
        (file("pi", "kimi"), file("{kind: fixed, agent: claude}", "codex"), "=claude"),
        (file("pi", "kimi"), file(inherit, "{use: codex}"), "=codex"),
        (file("pi", "kimi"), file("{kind: inherit, from: machine}", "codex"), "=pi"),
        (
            file("{inherit: true}", "{select: {from: [kimi, pi]}}"),
            file(inherit, inherit),
            "kimi pi",
        ),
    ] {
        let roster = load(&machine, &project).unwrap();
        assert_eq!(
            (holders(&roster, Role::Execute).as_str(), roster.warnings()),
            (wanted, &[][..])
        );
    }
}

#[test]
fn a_project_adds_to_the_machines_agents_and_cannot_enable_one() {
    let machine = "agents:\n  mine: {command: [run, 2], capabilities: [execute]}\n  pi: {disabled: true}\nwatchdog:\n  role_timeouts:\n    builder: {wall_min: 60, no_progress_min: 5}\n";
    let project = "agents:\n  mine: {capabilities: [evaluate]}\n  pi: {disabled: false}\nroles:\n  design: {kind: select}\nwatchdog:\n  role_timeouts:\n    builder: {wall_min: 0.5}\n";
    let roster = load(machine, project).unwrap();
    let mine = roster.agent("mine").unwrap();
    assert_eq!(
        (mine.adapter, mine.command.join(" "), mine.capabilities.join(" ")),
        (COMMAND, "run 2".into(), "evaluate".into())
    );
    assert!(roster.agent("deepseek").unwrap().disabled);
    assert_eq!(holders(&roster, Role::Design), "mine pi");
    let limits = roster.timeouts(Role::Execute);
    assert_eq!([limits.wall, limits.no_progress].map(|limit| limit.unwrap().as_secs()), [30, 300]);
}

#[test]
fn a_wrong_value_is_refused_with_its_line() {
    for (text, line) in [
        ("\nschema: roll-agents/v2\n", 2),
        ("agents:\n  a:\n    command: [x]\n    adapter: clod\n", 4),
        ("agents:\n  pi:\n  mine: {adapter: command}\n", 3),
        ("agents:\n  mine:\n    command: ./run --fast\n", 3),
        ("agents:\n  mine:\n    command:\n      - x\n      - {a: b}\n", 5),
        ("agents:\n  pi:\n    # why\n    disabled: maybe\n", 4),
        ("agents: [pi]\n", 1),
        ("roles:\n  execute:\n    kind: fixed\n    agent: nobody\n", 4),
        ("roles:\n  execute:\n    kind: fixed\n", 2),
        ("roles:\n  execute:\n    from: [pi]\n    strategy: best\n", 4),
        ("roles:\n  execute: [pi, kimi]\n", 2),
        ("watchdog:\n  role_timeouts:\n    builder:\n      wall_min: 1e300\n", 4),
        ("roles:\n\texecute: pi\n", 2),
    ] {
        let error = load("", text).unwrap_err();
        let message = &error.downcast_ref::<Refusal>().unwrap().message;
        assert!(message.contains(&format!(".roll/agents.yaml:{line}: ")), "{text}{message}");
    }
}

#[test]
fn an_unknown_key_or_listed_agent_is_a_warning_with_the_nearest() {
    let roster = load("", "roles:\n  execute:\n    stratgy: x\n    from: [cluade]\n").unwrap();
    let [key, agent] = roster.warnings() else { panic!("{:?}", roster.warnings()) };
    assert!(
        key.ends_with(":3: unknown key `stratgy` is ignored; the nearest is `strategy`"),
        "{key}"
    );
    assert!(
        agent.ends_with(":4: unknown agent `cluade` is skipped; the nearest is `claude`"),
        "{agent}"
    );
    assert_eq!(holders(&roster, Role::Execute), "cluade");
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let text = "roles:\r\n  execute:\r\n    kind: Fixed\r\n    agent: Claude \r\nsupervisor:\r\n  mode: old: advisory\r\n";
    for encoding in [Encoding::Utf8WithBom, Encoding::Utf16Le] {
        let files = Files::new(&[]);
        fs::write(files.path(PROJECT), encoding.encode(text)).unwrap();
        let roster = files.load().unwrap();
        assert_eq!(holders(&roster, Role::Execute), "=Claude");
        assert_eq!(roster.agent("Claude").unwrap().name, "claude");
    }
}

const OLDER: &str = "# mine\nschema: v4\nrigs:\n  cheap: {agent: pi, model: 'a/b'}\nrouting:\n  hard: {agent: claude}\n  default: cheap\n";

#[test]
fn the_older_schemas_slots_choose_the_builder() {
    let roster = load("", OLDER).unwrap();
    assert_eq!(
        (holders(&roster, Role::Execute).as_str(), roster.warnings()),
        ("pi claude", &[][..])
    );
    let roster =
        load("", "schema: v3\neasy: { agent: kimi }\ndefault: { agent: openai }\n").unwrap();
    assert_eq!(holders(&roster, Role::Execute), "openai kimi");
}

#[test]
fn a_migration_carries_every_older_setting_over_once() {
    let files = Files::new(&[
        (
            "config.yaml",
            "ai_claude: ~/.claude|CLAUDE.md|CLAUDE.md\nai_other: ~/.o\nprimary_agent: openai\n",
        ),
        (PROJECT, OLDER),
        (".roll/pairing.yaml", "capability:\n  kimi: [score]\n  pi: [design]\n"),
        (".roll/local.yaml", "agent: agy\n"),
    ]);
    let plan = files.plan().unwrap();
    assert_eq!((plan.changes.len(), plan.warnings.len()), (5, 1), "{:#?}", plan.changes);
    assert!(!files.path(MACHINE).exists() && files.text(PROJECT) == OLDER);
    plan.apply().unwrap();

    let roster = files.load().unwrap();
    let roles = [Role::Supervise, Role::Execute, Role::Evaluate];
    assert_eq!(roles.map(|role| holders(&roster, role)), ["=codex", "pi claude", "kimi"]);
    assert_eq!(roster.agent("pi").unwrap().models, ["a/b"]);
    assert!(files.text(MACHINE).contains("claude: {adapter: claude}"));
    assert!(
        files.text(PROJECT).starts_with(&OLDER.replace("v4", "roll-agents/v1\nscope: project"))
    );
    assert!(roster.warnings().is_empty() && files.plan().unwrap().changes.is_empty());
}

#[test]
fn a_migration_adds_to_a_file_in_its_own_layout() {
    let head = "schema: roll-agents/v1\nscope: project\n";
    let added = "execute: {kind: fixed, agent: pi}";
    for (before, after) in [
        (
            "defaults:\n    story:  # cards\n        roles:\n            design: kimi\n\n# end\n",
            format!(
                "defaults:\n    story:  # cards\n        roles:\n            design: kimi\n            {added}\n\n# end\n"
            ),
        ),
        ("defaults: {}\n", format!("defaults: {{story: {{roles: {{{added}}}}}}}\n")),
        (
            "defaults:\n  story:\n    roles: {design: kimi}",
            format!("defaults:\n  story:\n    roles: {{design: kimi, {added}}}\n"),
        ),
        ("roles:\n  execute: kimi\n", "roles:\n  execute: kimi\n".to_owned()),
    ] {
        let crlf = |text: &str| format!("{head}{text}").replace('\n', "\r\n");
        let files = Files::new(&[(PROJECT, &crlf(before)), (".roll/local.yaml", "agent: pi\n")]);
        files.plan().unwrap().apply().unwrap();
        assert_eq!(files.text(PROJECT), crlf(&after));
    }
}

#[test]
fn a_migration_does_not_overwrite_an_edit_made_since_its_plan() {
    let files = Files::new(&[(".roll/local.yaml", "agent: pi\n")]);
    let plan = files.plan().unwrap();
    fs::write(files.path(PROJECT), "# new\n").unwrap();
    assert!(plan.apply().unwrap_err().is::<Refusal>());
    assert_eq!(files.text(PROJECT), "# new\n");
}

#[test]
fn any_file_loads_or_is_refused_with_a_line() {
    let keys = [
        "agents", "roles", "defaults", "story", "execute", "pi", "kind", "from", "command",
        "routing", "default", "<<",
    ];
    let values =
        ["", "", "", "fixed", "select", "pi", "[]", "[pi, 3]", "{}", "a: b", "*x", "!t 1", "~"];
    let line =
        (0..4usize, prop::sample::select(keys.to_vec()), prop::sample::select(values.to_vec()));
    let config =
        Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let place = regex::Regex::new(r"^f:[1-9]\d*: ").unwrap();
    proptest!(config, |(lines in prop::collection::vec(line, 0..6))| {
        let text: String = lines.iter().map(|(depth, key, value)| format!("{}{key}: {value}\n", "  ".repeat(*depth))).collect();
        let loaded = Document::parse(Path::new("f"), &text).and_then(|file| read::roster(Path::new("/"), vec![file]));
        if let Err(error) = loaded {
            prop_assert!(error.is::<Refusal>() && place.is_match(&error.to_string()), "{error}");
        }
    });
}

#[test]
fn the_guides_examples_load_without_a_warning() {
    let blocks = include_str!("../../../guide/en/agents.md").split("```yaml\n").skip(1);
    let examples = blocks.map(|block| block.split_once("```").unwrap().0);
    let rosters: Vec<_> = examples
        .filter(|text| text.contains("agents:"))
        .map(|text| load("", text).unwrap())
        .collect();
    assert!(rosters.len() >= 2 && rosters.iter().all(|roster| roster.warnings().is_empty()));
}
