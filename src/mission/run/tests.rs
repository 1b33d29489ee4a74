//! The state machine, with no disk and no agent.

use std::path::Path;

use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::decide::decide;
use super::moves::LoopAction;
use super::replan::{Replan, ReplanCause};
use super::{RunEvent, Start, recovery};
use crate::config::yaml::Document;
use crate::error::describe;
use crate::lang::Message;
use crate::mission::definition::plan;
use crate::mission::*;
use crate::role::library::Library;

fn catalog() -> (tempfile::TempDir, Catalog) {
    let brain = tempfile::tempdir().unwrap();
    let roles = Library::find(None, Some(brain.path().to_owned())).unwrap();
    (brain, Catalog { roles })
}

fn parse(body: &str) -> anyhow::Result<Mission> {
    let text = format!("schema: roll-mission/v1\nstop_when: Done.\npartial: Some.\n{body}");
    Mission::read("own", &Document::parse(Path::new("own.yaml"), &text)?.root(), &catalog().1.roles)
}

/// A run, and the events that it was made from.
#[derive(Clone)]
struct Story {
    first: Run,
    run: Run,
    events: Vec<RunEvent>,
}

impl Story {
    fn of(mission: Mission) -> Self {
        let start = Start { steps: mission.steps.clone(), mission, ..Start::default() };
        let run = Run::new("1".parse().unwrap(), Timestamp::UNIX_EPOCH, start);
        Self { first: run.clone(), run, events: Vec::new() }
    }

    fn builtin(key: &str) -> Self {
        Self::of(catalog().1.load(key).unwrap())
    }

    fn ask(&mut self, request: RunRequest) -> anyhow::Result<()> {
        let events = decide(&self.run, request)?;
        let dated = events.iter().map(|event| (Timestamp::UNIX_EPOCH, event.clone()));
        self.run = self.run.clone().after(dated).unwrap();
        self.events.extend(events);
        Ok(())
    }

    fn hand_in(&mut self, step: &str, said: &Value) -> anyhow::Result<()> {
        let hand_back = StepHandBack::parse(&said.to_string()).unwrap();
        let turn = match hand_back.is_clear() {
            true => LoopAction::Leave("accepted".into()),
            false => LoopAction::Again { to: Vec::new(), reason: hand_back.why() },
        };
        let (path, sha256, warnings, forced) = Default::default();
        let output = HandedIn {
            path,
            sha256,
            document: None,
            hand_back,
            warnings,
            forced,
            delivery: None,
            order: 0,
        };
        self.ask(RunRequest::HandIn {
            step: step.parse()?,
            output: output.into(),
            turn: Some(turn),
        })
    }

    /// Does the first ready step.
    fn step(&mut self, said: Value) -> &mut Self {
        let step = self.run.ready().next().expect("a ready step").id.clone();
        self.ask(RunRequest::Begin { step: step.clone(), by: By::Agent, tree: None }).unwrap();
        self.hand_in(step.as_str(), &said).unwrap();
        self
    }

    fn done(&mut self, steps: usize) -> &mut Self {
        (0..steps).fold(self, |story, _| story.step(json!({"outcome": "done"})))
    }

    fn states(&self) -> String {
        let states: Vec<_> = self.run.steps.iter().map(|step| step.state.to_string()).collect();
        format!("{}: {}", self.run.state(), states.join(" "))
    }
}

const GRAPH: &str = "steps:
  - {id: plan, role: spec-writer, gate: approval}
  - {id: left, role: backend-engineer, delivers: true}
  - {id: right, role: frontend-developer, needs: plan}
  - {id: check, role: qa, needs: left, loop: {until: accepted, max: 2, to: left, then: sum}}
  - {id: polish, role: docs-architect}
  - {id: sum, role: synthesizer, needs: [polish, right], despite_gaps: true}
  - {id: review, role: critic-reviewer}
escalations:
  - {trigger: vague, from: backend-engineer, to: plan, action: Say more.}
";

fn approved_graph() -> Story {
    let mut story = Story::of(parse(GRAPH).unwrap());
    assert_eq!(story.done(1).run.ready().count(), 0, "nothing passes an approval by itself");
    story.ask(RunRequest::Approve { step: "plan".parse().unwrap(), sha256: "1".into() }).unwrap();
    story
}

#[test]
fn every_built_in_mission_is_valid() {
    let (missions, problems) = catalog().1.load_all().unwrap();
    assert_eq!(problems.iter().map(describe).collect::<Vec<_>>(), [""; 0]);
    assert!(missions.len() >= 6);
}

#[test]
fn every_escalation_of_the_plain_missions_goes_back_or_stops_and_the_run_can_still_end() {
    let keys = "feature-ship bugfix treatment docs-release security-hardening research-launch";
    for mut story in keys.split(' ').map(Story::builtin) {
        for branch in story.run.mission.escalations.clone() {
            let (mut story, steps) = (story.clone(), &story.run.steps);
            let from = steps.iter().position(|step| step.answers_to(&branch.from)).unwrap();
            let to = steps[..=from].iter().rposition(|step| step.answers_to(&branch.to));
            story.done(from).step(json!({"outcome": "blocked", "trigger": branch.trigger}));
            assert_eq!(story.run.escalations[0].1.action, branch.action);
            if to.is_none() {
                assert_eq!(story.run.state(), RunState::Paused, "{branch:?}");
                story.ask(RunRequest::Retry(steps[from].id.clone())).unwrap();
            }
            assert_eq!(
                story.done(steps.len() - to.unwrap_or(from)).run.state(),
                RunState::Completed
            );
        }
        let steps = story.run.steps.len();
        assert_eq!(story.done(steps).run.state(), RunState::Completed);
    }
}

#[test]
fn work_goes_back_three_times_and_then_the_run_is_partial() {
    let mut story = Story::builtin("bugfix");
    let reject = json!({"verdict": "reject", "reason": "No test", "findings": [{"text": "a.rs"}]});
    story.done(1);
    for _ in 0..3 {
        story.done(2).step(reject.clone());
        assert_eq!(story.states(), "running: completed pending pending pending");
        assert!(story.run.steps[1].feedback.as_ref().unwrap().contains("No test\n- a.rs"));
    }
    // The reviewer's loops are not the tester's.
    story.done(1).step(json!({"outcome": "failed", "trigger": "Regression"}));
    assert_eq!(
        story.done(2).step(reject).states(),
        "partial: completed completed completed partial"
    );
}

#[test]
fn trouble_that_the_mission_does_not_name_follows_the_general_rules() {
    for (said, to, states) in [
        (
            json!({"outcome": "blocked", "reason": "Unclear requirements"}),
            "product-strategist",
            "running: pending pending pending pending pending",
        ),
        (
            json!({"outcome": "blocked", "trigger": "technical_infeasibility"}),
            "backend-engineer",
            "running: completed completed pending pending pending",
        ),
        (
            json!({"verdict": "blocked", "reason": "The API is down"}),
            "orchestrator",
            "paused: completed completed completed completed blocked",
        ),
        (
            json!({"verdict": "reject", "trigger": "role-mismatch"}),
            "orchestrator",
            "paused: completed completed completed completed blocked",
        ),
    ] {
        let mut story = Story::builtin("feature-ship");
        assert_eq!(story.done(4).step(said).states(), states);
        assert_eq!(story.run.escalations[0].1.to, to);
    }
}

#[test]
fn a_rerouted_step_keeps_its_place_in_the_escalations() {
    let mut story = Story::builtin("bugfix");
    for (step, role) in [("fix", "frontend-developer"), ("test", "backend-engineer")] {
        let (step, role, reason) = (step.parse().unwrap(), role.into(), "Why not".into());
        story.ask(RunRequest::Reroute { step, role, reason }).unwrap();
    }
    story.done(3).step(json!({"verdict": "reject"}));
    assert_eq!(story.states(), "running: completed pending pending pending");
    story.step(json!({"outcome": "blocked", "trigger": "wrong-diagnosis"}));
    assert_eq!(story.states(), "running: pending pending pending pending");
}

#[test]
fn a_loop_at_its_cap_skips_ahead() {
    let (mut story, revise) = (approved_graph(), json!({"verdict": "revise"}));
    assert_eq!(story.run.ready().count(), 2);
    story.done(2).step(revise.clone()).done(1).step(revise).done(2);
    assert_eq!(
        story.states(),
        "completed: completed completed completed completed skipped completed completed"
    );
    assert_eq!(story.run.steps[1].earlier.len(), 1);
}

#[test]
fn a_step_that_goes_on_despite_a_gap_leaves_the_run_partial_until_the_gap_is_retried() {
    let mut story = approved_graph();
    story.done(1).step(json!({"outcome": "failed"})).done(4);
    assert_eq!(story.run.state(), RunState::Partial);
    story.ask(RunRequest::Retry("right".parse().unwrap())).unwrap();
    assert_eq!(
        story.states(),
        "paused: completed completed pending completed completed pending pending"
    );
}

#[test]
fn a_gate_that_steps_far_apart_share_is_passed_once_by_the_last() {
    let steps =
        "steps: [{role: qa, passes: a}, {role: audit, passes: b}, {id: c, role: qa, passes: a}]";
    let mut story = Story::of(parse(steps).unwrap());
    assert_eq!(story.done(2).run.gates_passed(), ["b"]);
    assert_eq!(story.done(1).run.gates_passed(), ["a", "b"]);
}

#[test]
fn copies_pair_up_and_a_step_with_no_items_hands_its_needs_on() {
    let mut steps = parse(GRAPH).unwrap().steps;
    let item = |id: &str| Item { id: id.to_owned(), ..Item::default() };
    for (name, items) in
        [("left", vec!["a/b", "A B"]), ("check", vec!["a/b", "A B"]), ("polish", vec![])]
    {
        let step = steps.iter().find(|step| step.id.as_str() == name).unwrap().clone();
        plan::fan_out(&mut steps, &step, items.into_iter().map(item).collect()).unwrap();
    }
    let needs = |id: &str| {
        let step = steps.iter().find(|step| step.id.as_str() == id).unwrap();
        steps.iter().filter(|it| step.waits_on(it)).map(|it| it.id.as_str()).collect::<Vec<_>>()
    };
    assert_eq!(needs("check.a-b-2"), ["left.a-b-2"]);
    assert_eq!(needs("sum"), ["right", "check.a-b", "check.a-b-2"]);
}

#[test]
fn a_wrong_mission_file_is_refused_with_its_line() {
    for (body, said) in [
        ("steps: []", "own.yaml:1: the file has no `steps`"),
        (
            "steps:\n- role: qa\n  gates: approval",
            "own.yaml:6: `steps.gates` is not a known key; the nearest is `gate`",
        ),
        (
            "steps:\n- role: tester",
            "own.yaml:5: `steps.role` cannot be used: there is no role `tester`",
        ),
        ("steps:\n- role: qa\n- role: qa", "own.yaml:6: `steps` has two steps called `qa`"),
        (
            "steps:\n- {role: qa, needs: audit}\n- role: audit",
            "own.yaml:5: `steps` has a cycle of needs among: qa, audit",
        ),
        (
            "steps:\n- {role: qa, needs: q}",
            "names `q` in `qa`, and no step is called that; the nearest is `qa`",
        ),
        (
            "steps:\n- {role: qa, loop: {until: accepted, max: 2, to: audit}}\n- role: audit",
            "which does not lead to it",
        ),
        (
            "steps:\n- {role: qa, loop: {until: accepted, max: 0}}",
            "`steps.loop.max` must be a whole number",
        ),
        ("steps:\n- {role: qa, scope: ['a/[']}", "`steps.scope` is wrong"),
        (
            "steps:\n- role: qa\nescalations:\n- {trigger: t, from: audit, to: qa, action: a}",
            "own.yaml:7: `escalations.from` is outside the chain",
        ),
    ] {
        let error = describe(&parse(body).unwrap_err());
        assert!(error.contains(said), "{error}");
    }
}

#[test]
fn an_accept_needs_each_kind_of_evidence_and_nothing_against_it() {
    let (_brain, catalog) = catalog();
    let role = catalog.roles.load("critic-reviewer").unwrap();
    let step = StepDefinition::of_role("review".parse().unwrap(), &role);
    let errors = |more: Value, statuses: [&str; 2]| {
        let cite = |(kind, status)| json!({"kind": kind, "reference": "a", "claim": "b", "status": status});
        let evidence: Value = ["spec", "reasoning"].into_iter().zip(statuses).map(cite).collect();
        let mut said =
            json!({"verdict": "Accept with notes", "summary": "Fine", "evidence": evidence});
        said.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        StepHandBack::parse(&said.to_string())
            .unwrap()
            .check(&step, &role.contract, &["verdict".into()])
            .0
            .iter()
            .map(Message::as_str)
            .collect::<Vec<_>>()
            .join("; ")
    };
    let good = ["supports", "partial"];
    assert_eq!(errors(json!({"gaps": null}), good), "");
    assert_eq!(
        errors(json!({}), ["missing", "supports"]),
        "the hand-back cites no `spec` evidence"
    );
    assert_eq!(errors(json!({}), ["supports", "contradicts"]), "the evidence contradicts: b");
    let loose = json!({
        "gate": "none", "scope": [], "trigger": "", "artifact": "a.md", "confidence": 0.9,
        "gaps": "One", "risks": [{"text": "Two"}], "findings": "N/A", "verdict": "Approved",
    });
    assert_eq!(errors(loose, ["Supports", "partial"]), "");
    assert!(errors(json!({"artifact": {"type": "plan"}}), good).contains("names a `plan`"));
    assert!(errors(json!({"verdict": "no"}), good).contains("needs a `reason`"));
    assert!(errors(json!({"gate": "verify_pass"}), good).contains("not this step's"));
    assert!(errors(json!({"verdict": "reject"}), good).contains("needs a `reason`"));
    assert!(
        errors(json!({"verdict": null, "outcome": "done"}), good).contains("needs a `verdict`")
    );
}

#[test]
fn only_a_trigger_that_is_known_and_leads_upstream_sends_finished_work_back() {
    let mut story = Story::builtin("feature-ship");
    story.done(3);
    let sends_back = |trigger: &str| {
        let said = StepHandBack::parse(&json!({"outcome": "done", "trigger": trigger}).to_string());
        recovery::sends_back(&story.run, &story.run.steps[3], &said.unwrap())
    };
    assert_eq!(["Untestable", "missing-info"].map(sends_back), [true; 2]);
    assert_eq!(["", "none", "regression", "owner-ambiguity"].map(sends_back), [false; 4]);
    story.step(json!({"outcome": "done", "trigger": "missing-info"}));
    assert_eq!(story.states(), "running: pending pending pending pending pending");
}

fn hand_backs() -> [Value; 8] {
    [
        json!({"outcome": "done"}),
        json!({"verdict": "accept"}),
        json!({"verdict": "revise"}),
        json!({"verdict": "reject"}),
        json!({"outcome": "blocked", "trigger": "vague"}),
        json!({"outcome": "blocked"}),
        json!({"outcome": "partial"}),
        json!({"outcome": "failed"}),
    ]
}

fn play(story: &mut Story, (kind, a, b): (u8, usize, usize)) -> anyhow::Result<()> {
    let pick = |at: usize| story.run.steps[at % story.run.steps.len()].step.clone();
    let (step, other, reason) = (pick(a).id, pick(b), Message::verbatim("Because"));
    let ready = story.run.ready().nth(a % 2).map_or(step.clone(), |step| step.id.clone());
    let active = story.run.active().next().map_or(step.clone(), |step| step.id.clone());
    let awaiting = story.run.awaiting().map_or(step.clone(), |step| step.id.clone());
    story.ask(match kind {
        0..10 => RunRequest::Begin { step: ready, by: By::Agent, tree: None },
        10..17 => return story.hand_in(active.as_str(), &hand_backs()[0]),
        17..20 => return story.hand_in(active.as_str(), &hand_backs()[b % 8]),
        20..23 => RunRequest::Approve { step: awaiting, sha256: reason.to_string() },
        23 => RunRequest::Release(step),
        24 => RunRequest::Pause,
        25..28 => RunRequest::Resume,
        28..31 => RunRequest::Retry(step),
        31 => RunRequest::Block { step, reason },
        32 => RunRequest::Reopen { step, reason },
        33 => RunRequest::Reroute { step, role: other.role, reason },
        34 => RunRequest::Escalate {
            from: "qa".into(),
            to: other.role,
            trigger: "t".into(),
            action: reason.to_string(),
        },
        _ => {
            let cause = words::<ReplanCause>()[b % 6].1;
            let add = StepDefinition { needs: Vec::new(), repeat: None, ..other.clone() };
            let (add, after) = ((a % 2 == 0).then_some(add), (a % 3 > 0).then_some(other.id));
            RunRequest::Replan(
                Replan { cause, text: reason.to_string(), step: Some(step), add, after }.into(),
            )
        }
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn whatever_is_asked_a_run_stays_sound(moves in prop::collection::vec((0..37u8, 0..60usize, 0..60usize), 0..80)) {
        let mut story = Story::of(parse(GRAPH).unwrap());
        for each in moves {
            if let Err(error) = play(&mut story, each) {
                prop_assert!(error.is::<crate::error::Refusal>(), "{error:#}");
            }
            let run = &story.run;
            for (at, step) in run.steps.iter().enumerate() {
                prop_assert_eq!(run.number(&step.id), at, "ids are unique");
                prop_assert!(run.needs_of(step).iter().all(|need| run.number(&need.id) < at));
                prop_assert!(step.state != StepState::Completed || step.output.is_some());
                prop_assert!(step.approval.is_none() || step.state == StepState::Completed);
            }
            for step in run.active() {
                let is_met = |need: &&RunStep| need.state.is_through() || step.despite_gaps;
                prop_assert!(run.needs_of(step).iter().all(is_met), "{}", story.states());
                prop_assert!(!run.upstream(&step.id).iter().any(|it| it.awaits_approval()));
            }
            let can_move = run.active().chain(run.ready()).chain(run.awaiting()).next().is_some();
            prop_assert!(!(can_move && run.state().is_finished()));
            prop_assert!(can_move || run.state() != RunState::Running, "{}", story.states());
        }
        let stored = story.events.iter().map(|event| serde_json::to_string(event).unwrap());
        let read = stored.map(|json| (Timestamp::UNIX_EPOCH, serde_json::from_str(&json).unwrap()));
        prop_assert_eq!(story.first.after(read).unwrap(), story.run);
    }

    #[test]
    fn whatever_the_agents_say_a_run_comes_to_rest(says in prop::collection::vec(0..5usize, 1..9)) {
        let mut story = Story::of(parse(GRAPH).unwrap());
        for said in says.iter().cycle().take(100) {
            if let Some(step) = story.run.awaiting().map(|step| step.id.clone()) {
                story.ask(RunRequest::Approve { step, sha256: "1".into() }).unwrap();
            }
            if story.run.ready().next().is_some() {
                story.step(hand_backs()[*said].clone());
            }
        }
        prop_assert!(story.run.state() != RunState::Running, "{}", story.states());
    }
}
