//! Drives the state machine through a model of the world with seeded faults and kills.
//!
//! The model keeps its own account of what was tested, reviewed, paid for and merged.

use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, from_value, json};

use super::*;
use crate::lang::Message;
use crate::ledger::event::{Awaited, GateResult};
use crate::model::Verdict;

/// Far more than any run needs: the dice run out, and then nothing more goes wrong.
const MOST_STEPS: usize = 1000;

struct Model {
    dice: std::vec::IntoIter<u8>,
    rules: Rules,
    /// As stored, so that a restart also shows that each event reads back.
    ledger: Vec<String>,
    cycle: Cycle,
    ids: u32,
    /// What the agent that was last started left behind: its answer, and whether it changed files.
    left: Option<(Answer, bool)>,
    green: HashSet<Oid>,
    /// Whether the diff as it stands was accepted.
    accepted: bool,
    /// How many builds it may still be charged for: the first, and one for each feedback.
    owed: u32,
    builds: u32,
    conflicts: u32,
    questions: u32,
    merges: Vec<Oid>,
}

pub(in crate::engine) fn make<T: serde::de::DeserializeOwned>(value: Value) -> T {
    from_value(value).unwrap()
}

pub(in crate::engine) fn oid(number: u32) -> Oid {
    format!("{number:040x}").parse().unwrap()
}

pub(in crate::engine) fn started(base: Oid) -> Event {
    let display = crate::model::Display::default();
    let brief = json!({"id": "US-1", "title": "", "epic": "", "spec": "", "criteria": [], "manual_merge": false, "display": display});
    Event::Started { attempt: 1, base, brief: make(brief), continues: None, branch: None }
}

fn failure(cause: Cause) -> Failure {
    Failure { cause, reason: "it broke".into() }
}

impl Model {
    fn new(dice: Vec<u8>, revisions: u32) -> Self {
        let started = started(oid(0));
        Self {
            dice: dice.into_iter(),
            rules: Rules {
                revisions,
                test: "test".to_owned(),
                require: Require::Passes,
                design: false,
                review: true,
            },
            ledger: vec![json!(started).to_string()],
            cycle: Cycle::replay([&started]).unwrap(),
            ids: 0,
            left: None,
            green: HashSet::new(),
            accepted: false,
            owed: 1,
            builds: 0,
            conflicts: 0,
            questions: 0,
            merges: Vec::new(),
        }
    }

    /// Zero is always the throw at which all goes well.
    fn throw(&mut self, sides: u8) -> u8 {
        self.dice.next().unwrap_or(0) % sides
    }

    fn new_work(&mut self) -> Option<Work> {
        self.ids += 2;
        Some(Work { commit: oid(self.ids - 1), tree: oid(self.ids) })
    }

    /// `None` when Roll was killed just before the event, or just after it.
    fn record(&mut self, event: Event) -> Option<()> {
        let fate = self.throw(12);
        (fate != 10).then_some(())?;
        match &event {
            Event::Saved { work, .. } => self.accepted &= *work == self.cycle.work,
            Event::Gated { result: GateResult::Red(_), .. } | Event::SentBack(_) => self.owed += 1,
            Event::Rebased { conflicts, .. } if !conflicts.is_empty() => {
                (self.owed, self.accepted) = (self.owed + 1, false);
                self.conflicts += 1;
            }
            Event::Waiting { on: Awaited::Answer, .. } => {
                (self.owed, self.questions) = (self.owed + 1, self.questions + 1)
            }
            _ => {}
        }
        self.ledger.push(json!(event).to_string());
        self.cycle.apply(&event);
        (fate != 11).then_some(())
    }

    fn restart(&mut self) {
        let events = self.ledger.iter().map(|event| serde_json::from_str(event).unwrap());
        let replayed = Cycle::replay(&events.collect::<Vec<Event>>()).unwrap();
        assert_eq!(replayed.next(&self.rules), self.cycle.next(&self.rules));
        self.cycle = replayed;
    }

    fn ask(&mut self, role: Role) -> Option<()> {
        self.left = None;
        let ask = json!({"role": role, "agent": "a", "adapter": "command", "slot": "s", "prompt": "p", "log": "l", "skipped": []});
        self.record(Event::Asking(make(ask)))?;
        let built = |outcome| {
            make(json!({"type": "built", "outcome": outcome, "summary": "", "checks": []}))
        };
        let reviewed = |verdict| {
            make(
                json!({"type": "reviewed", "agent": "a", "verdict": verdict, "score": 5, "findings": [], "independence": "other_agent"}),
            )
        };
        let answer = match (self.throw(16), role) {
            (15, _) => Answer::Failed { failure: failure(Cause::Unknown), if_worked: true },
            (14 | 13, _) => Answer::Malformed { problem: "".into(), said: String::new() },
            (12, _) => Answer::Unavailable { why: "".into(), until: None },
            (11, _) => Answer::Interrupted,
            (10, Role::Execute) => built("blocked"),
            (_, Role::Execute) => built("done"),
            (10, _) => reviewed("reject"),
            (7..=9, _) => reviewed("revise"),
            _ => reviewed("accept"),
        };
        match &answer {
            Answer::Built(_) => {
                self.owed = self.owed.checked_sub(1).expect("a build was paid for twice");
                self.builds += 1;
            }
            Answer::Reviewed(review) => {
                assert!(!self.accepted, "a review was paid for twice");
                self.accepted = review.verdict == Verdict::Accept;
                self.owed += u32::from(review.verdict == Verdict::Revise);
            }
            _ => {}
        }
        self.left = Some((answer, self.throw(6) != 5));
        Some(())
    }

    fn perform(&mut self, step: Step) -> Option<()> {
        let event = match step {
            Step::Build => return self.ask(Role::Execute),
            Step::Review(work) => {
                assert!(self.green.contains(&work.tree), "a reviewer was paid for a red tree");
                return self.ask(Role::Evaluate);
            }
            Step::Collect(ask) => {
                let call = json!({"role": ask.role, "agent": "a", "adapter": "command", "started": "2026-01-01T00:00:00Z", "millis": 1, "prompt": "p", "log": "l"});
                let answer = self.left.clone().map_or(Answer::Interrupted, |(answer, _)| answer);
                Event::Answered { call: make(call), answer }
            }
            Step::Save(_) => {
                let changed = self.left.as_ref().is_some_and(|(_, changed)| *changed);
                let work = if changed { self.new_work() } else { self.cycle.work.clone() };
                Event::Saved { work, set_aside: Vec::new() }
            }
            Step::Gate(work) => {
                let result = match self.throw(12) {
                    11 => GateResult::Broken(failure(Cause::Env)),
                    8..=10 => GateResult::Red(Feedback::new("red", "")),
                    _ => GateResult::Passed,
                };
                self.green.remove(&work.tree);
                self.green.extend((result == GateResult::Passed).then(|| work.tree.clone()));
                let test = json!({"command": "test", "exit": 0, "millis": 1, "log": "l"});
                let gate = json!({"tree": work.tree, "test": test, "criteria": [], "weakened": [], "captures": []});
                Event::Gated { gate: make(gate), result }
            }
            Step::AskOwner(reason) => {
                Event::Waiting { reason: Message::verbatim(reason), on: Awaited::Answer }
            }
            Step::Land(work) => self.land(work),
            Step::Confirm(commit) => Event::Ended(End::Merged { commit }),
            Step::Fail { failure, .. } => Event::Ended(End::Failed(failure)),
            Step::Design | Step::Split | Step::Ended(_) => {
                unreachable!("the model never leads to {step:?}")
            }
        };
        self.record(event)
    }

    fn land(&mut self, work: Work) -> Event {
        assert!(self.green.contains(&work.tree), "a tree that has not passed was offered");
        assert!(self.accepted, "a diff that was not accepted was offered");
        // As the driver does, it looks at git before it repeats anything.
        if let Some(commit) = self.merges.last() {
            assert_eq!(*commit, work.commit, "the work changed after its merge");
            return Event::Merged { commit: commit.clone() };
        }
        match self.throw(8) {
            7 => Event::SentBack(Feedback::new("CI is red", "")),
            moved @ 4..=6 => {
                let conflicts = Vec::from_iter((moved == 6).then(|| "a.txt".to_owned()));
                Event::Rebased {
                    base: oid(self.ids),
                    work: self.new_work(),
                    conflicts,
                    landed: Vec::new(),
                }
            }
            _ => {
                self.merges.push(work.commit.clone());
                Event::Merged { commit: work.commit }
            }
        }
    }

    fn run(&mut self) -> End {
        for _ in 0..MOST_STEPS {
            match self.cycle.next(&self.rules) {
                Step::Ended(end) => return end,
                step => self.perform(step).unwrap_or_else(|| self.restart()),
            }
        }
        panic!("the cycle does not end");
    }
}

#[test]
fn under_any_faults_and_kills_a_cycle_ends_within_its_limits_and_only_proven_work_merges() {
    let config = Config {
        cases: 2000,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    };
    let merged = std::cell::Cell::new(0);
    let inputs = (prop::collection::vec(any::<u8>(), 0..120), 0..4_u32);
    let result = TestRunner::new(config).run(&inputs, |(dice, revisions)| {
        let mut model = Model::new(dice, revisions);
        match model.run() {
            End::Merged { commit } => prop_assert_eq!(&model.merges, &[commit]),
            _ => prop_assert!(model.merges.is_empty()),
        }
        let free = model.questions + model.conflicts.min(MOST_CONFLICTS);
        prop_assert!(model.builds <= 1 + revisions + free);
        merged.set(merged.get() + model.merges.len());
        Ok(())
    });
    result.unwrap();
    assert!((200..1800).contains(&merged.get()), "the faults are too rare or too many: {merged:?}");
}

#[test]
fn conflicts_use_no_revision_and_have_a_bound_of_their_own() {
    let mut model = Model::new(Vec::new(), 0);
    for count in 1..=MOST_CONFLICTS + 1 {
        let (conflicts, landed) = (vec!["a.txt".to_owned()], vec!["US-2: Rename it".to_owned()]);
        let work = model.new_work();
        model.cycle.apply(&Event::Rebased { base: oid(0), work, conflicts, landed });
        assert_eq!(model.cycle.next(&model.rules) == Step::Build, count <= MOST_CONFLICTS);
    }
    assert!(model.cycle.feedback.unwrap().detail.contains("US-2: Rename it"));
}
