//! Evidence for the tests to draw: one card, in the states that a reader meets.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{Context, MergeState};
use crate::evidence::manifest::{Evidence, Manifest, Moment, SCHEMA};
use crate::ids::{Oid, Role};
use crate::lang::{Message, msg};
use crate::model::*;

const DIFF: &str = r#"diff --git a/src/basket.py b/src/basket.py
index 3b18e51..9c1f2aa 100644
--- a/src/basket.py
+++ b/src/basket.py
@@ -12,6 +12,11 @@ class Basket:
     def add(self, item: Item) -> None:
         self.items.append(item)
 
-    def total(self) -> int:
-        return sum(item.cents for item in self.items)
+    def total(self, code: str | None = None) -> int:
+        """The price in whole cents, after the discount."""
+        cents = sum(item.cents for item in self.items)
+        if code is None:
+            return cents
+        # Round down, so that the customer never pays for a fraction.
+        return cents * (100 - discounts.percent(code)) // 100
 
diff --git a/docs/price list.md b/docs/价格 表.md
similarity index 100%
rename from docs/price list.md
rename to docs/价格 表.md
diff --git a/static/tag.png b/static/tag.png
new file mode 100644
index 0000000..5d1c7e0
Binary files /dev/null and b/static/tag.png differ
"#;

const RED: &str = "\x1b[31mF\x1b[0m\n\x1b[1m>   assert basket.total(\"SPRING10\") == 360\n\
    \x1b[31mE   TypeError: total() takes 1 positional argument\x1b[0m\n\
    \x1b[31m1 failed\x1b[0m, 11 deselected in 0.06s\n";
const GREEN: &str = "\x1b[32m.\x1b[0m\n\x1b[32m1 passed\x1b[0m, 11 deselected in 0.03s\n";

pub fn oid(seed: &str) -> Oid {
    seed.repeat(40)[..40].parse().unwrap()
}

fn at(seconds: i64) -> Timestamp {
    "2026-03-04T02:14:07Z".parse::<Timestamp>().unwrap() + SignedDuration::from_secs(seconds)
}

pub fn keep(evidence: &mut Evidence, name: &str, content: impl Into<Vec<u8>>) -> LogName {
    let name = LogName(format!("cycles/1/{name}"));
    evidence.files.insert(name.clone(), content.into());
    name
}

pub fn run(evidence: &mut Evidence, name: &str, command: &str, exit: i32, log: &str) -> CommandRun {
    let log = keep(evidence, &format!("{name}.log"), log);
    CommandRun { command: command.to_owned(), exit: Some(exit), millis: 840, log }
}

pub fn gate(evidence: &mut Evidence) -> &mut Gate {
    evidence.manifest.gate.as_mut().unwrap()
}

pub fn call(role: Role, agent: &str, model: Option<&str>, cost: Option<Money>) -> Call {
    let tokens = Tokens { input: 9_200, cache_read: 184_000, cache_write: 0, output: 6_140 };
    Call {
        role,
        agent: agent.to_owned(),
        adapter: agent.to_owned(),
        model: model.map(str::to_owned),
        started: at(0),
        millis: 134_000,
        tokens: model.map(|_| tokens),
        cost,
        estimate_usd: None,
        billing: Billing::Metered,
        plan: Vec::new(),
        session: None,
        prompt: LogName("prompt.md".to_owned()),
        log: LogName("agent.log".to_owned()),
        step_call: None,
        lenses: Vec::new(),
    }
}

pub fn context(standing: MergeState) -> Context {
    Context {
        standing,
        evidence_id: oid("e7c04b1"),
        pull: None,
        commit_url: None,
        later: vec![],
        faults: vec![],
    }
}

pub fn merged() -> Context {
    Context {
        pull: Some((42, "https://forge.example/shop/pull/42".to_owned())),
        commit_url: Some("https://forge.example/shop/commit/9f3a61c".to_owned()),
        later: vec![Moment { at: at(395), text: "Merged into `main`".into() }],
        ..context(MergeState::Merged { commit: oid("9f3a61c") })
    }
}

/// Two proven criteria, accepted by another vendor's agent.
pub fn clean() -> Evidence {
    let criterion = |id: &str, text: &str| Criterion {
        id: id.to_owned(),
        text: text.to_owned(),
        verify: None,
        suggested: None,
        holds: false,
    };
    let moments = [
        (0, "Picked, on `main`"),
        (134, "The builder handed back its work"),
        (151, "The tests and both checks passed"),
        (285, "The reviewer accepted"),
    ];
    let manifest = Manifest {
        schema: SCHEMA.to_owned(),
        roll_version: "5.0.0".to_owned(),
        card: Brief {
            depends_on: Vec::new(),
            is_reopened: false,
            undoes: None,
            id: "US-014".parse().unwrap(),
            title: "Apply a discount code at checkout".to_owned(),
            epic: "checkout".to_owned(),
            labels: Vec::new(),
            write_scope: Vec::new(),
            agent: None,
            spec: "A customer with a code pays less.\n".to_owned(),
            criteria: vec![
                criterion("AC1", "The code `SPRING10` takes 10% off the total"),
                criterion("AC2", "A discount is rounded to whole cents"),
            ],
            manual_merge: false,
            display: Display::default(),
            issue: None,
        },
        cycle: "20260304-021407-1".parse().unwrap(),
        attempt: 1,
        revisions: 0,
        started: at(0),
        recorded: at(290),
        base: oid("41d8be2"),
        tree: Some(oid("b52e907")),
        failure: None,
        summary: Some("`Basket.total` takes an optional code, and stays in integers.".to_owned()),
        gate: None,
        review: Some(Review {
            agent: "codex".to_owned(),
            verdict: Verdict::Accept,
            score: 9.0,
            findings: vec!["`discounts.percent` reads the table on every call.".to_owned()],
            independence: Independence::OtherVendor,
        }),
        earlier_reviews: vec![],
        review_off: false,
        calls: vec![
            call(Role::Execute, "claude", Some("large-1"), Some(Money::usd(0.62))),
            call(Role::Evaluate, "codex", Some("medium-2"), Some(Money::usd(0.11))),
        ],
        timeline: moments.map(|(s, text)| Moment { at: at(s), text: text.into() }).to_vec(),
        confinement: Some("Landlock".to_owned()),
        notice: None,
    };
    let mut evidence = Evidence { manifest, diff: DIFF.to_owned(), files: BTreeMap::new() };
    let checks = [("AC1", "spring", Author::Owner), ("AC2", "rounding", Author::Builder)];
    let criteria = checks.map(|(id, filter, author)| {
        let command = format!("pytest -q tests/test_basket.py -k {filter}");
        CriterionResult {
            proof: Proof::Proven,
            author: Some(author),
            before: Some(run(&mut evidence, &format!("{id}-before"), &command, 1, RED)),
            after: Some(run(&mut evidence, &format!("{id}-after"), &command, 0, GREEN)),
            basis: Some(Basis::Test),
            ..CriterionResult::claimed(id)
        }
    });
    evidence.manifest.gate = Some(Gate {
        test: Some(run(&mut evidence, "test", "pytest -q", 0, "12 passed in 0.41s\n")),
        criteria: criteria.to_vec(),
        ..Gate::of(oid("b52e907"))
    });
    evidence
}

/// Everything that can be doubtful about work that still merges.
pub fn doubtful() -> Evidence {
    let mut evidence = clean();
    let flaky = run(&mut evidence, "flaky", "pytest -q", 1, RED);
    let before =
        keep(&mut evidence, "total-before.txt", "Tea     1.50\nCake    2.50\nTotal   4.00\n");
    let after =
        "Tea     1.50\nCake    2.50\n\x1b[32m-10%   -0.40\x1b[0m\n\x1b[1mTotal   3.60\x1b[0m\n";
    let after = keep(&mut evidence, "total-after.txt", after);
    let gate = gate(&mut evidence);
    gate.flaky = Some(flaky);
    gate.criteria[1].proof = Proof::Passes;
    gate.criteria[1].before = gate.criteria[1].after.clone();
    gate.criteria.push(CriterionResult {
        proof: Proof::Unverified,
        note: Some("It needs the payment provider's live account.".into()),
        ..CriterionResult::claimed("AC3")
    });
    let (path, what) =
        ("tests/test_basket.py".to_owned(), msg!("removes {}", crate::text::count(2, "assertion")));
    gate.weakened.push(Weakening { path, what });
    gate.captures.push(Capture {
        kind: CaptureKind::Terminal,
        target: "shop total --code SPRING10".to_owned(),
        before: Some(before),
        after: Some(after),
        note: None,
    });
    let manifest = &mut evidence.manifest;
    let (id, text) = ("AC3".to_owned(), "The receipt shows the discount".to_owned());
    manifest.card.criteria.push(Criterion { id, text, ..Criterion::default() });
    manifest.card.display.outward.push("The code works in the live shop".to_owned());
    let review = manifest.review.as_mut().unwrap();
    (review.agent, review.independence) = ("claude".to_owned(), Independence::SameAgent);
    manifest.earlier_reviews.push(Review {
        verdict: Verdict::Revise,
        score: 5.5,
        ..review.clone()
    });
    manifest.revisions = 1;
    let yuan = Money { amount: 3.5, currency: "CNY".to_owned() };
    manifest.calls.push(call(Role::Execute, "kimi", Some("small-3"), Some(yuan)));
    manifest.calls.push(call(Role::Evaluate, "mine", None, None));
    manifest.confinement = None;
    manifest.notice = Some("The agents in this cycle were replayed from a script.".to_owned());
    evidence
}

/// The test command is red, so the gate reached no criterion.
pub fn failed() -> Evidence {
    let mut evidence = clean();
    gate(&mut evidence).test = Some(run(&mut evidence, "test", "pytest -q", 1, RED));
    gate(&mut evidence).criteria.clear();
    let manifest = &mut evidence.manifest;
    let reason = "`pytest -q` still failed after 2 revisions".to_owned();
    manifest.failure = Some(Failure { cause: Cause::Card, reason: Message::verbatim(reason) });
    (manifest.review, manifest.revisions) = (None, 2);
    manifest.calls.truncate(1);
    manifest.timeline.truncate(2);
    evidence
}
