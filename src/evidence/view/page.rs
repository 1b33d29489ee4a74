//! The data that `pages/review.html` is drawn from.
//!
//! A field whose name ends in `_html` is markup made here from escaped text. Every other field is
//! plain text, which the template escapes.

use serde_json::{Value, json};

use super::changes::Changes;
use super::folder::FileLayout;
use super::outputs::Outputs;
use super::verdict::{self, Badge, Concern, PageTone};
use super::{Context, MergeState, figures};
use crate::evidence::manifest::{Evidence, Manifest};
use crate::evidence::tester::list_names;
use crate::ids::Oid;
use crate::lang::{self, t};
use crate::model::{Author, Basis, Call, Criterion, Money, Proof, Review};
use crate::templates::escape_html;
use crate::text::{clip, count, head_and_tail};

const LONGEST_PROSE: usize = 16 * 1024;
const LONGEST_LIST: usize = 200;
/// With more criteria than this, only the failed ones start with their output showing.
const MOST_UNFOLDED: usize = 3;

pub fn data(evidence: &Evidence, context: &Context, kept: &FileLayout) -> Value {
    let (manifest, card) = (&evidence.manifest, &evidence.manifest.card);
    let gate = manifest.gate.as_ref();
    let changes = Changes::of(&evidence.diff);
    let mut outputs = Outputs::new(evidence, kept);
    let tests = tests(manifest, &mut outputs);
    let criteria = verdict::proofs(manifest).into_iter();
    let criteria: Vec<_> = criteria.map(|(c, p)| criterion(manifest, c, p, &mut outputs)).collect();
    let captures = gate.iter().flat_map(|gate| &gate.captures);
    let captures: Vec<_> = captures.map(|capture| outputs.capture(capture)).collect();
    let reviews = manifest.earlier_reviews.iter().rev();
    let faults = context.faults.iter().map(|fault| Concern {
        tone: PageTone::Bad,
        text: t!("This record fails its audit: {fault}."),
        anchor: "record",
    });
    let weakened = gate.iter().flat_map(|gate| &gate.weakened).take(LONGEST_LIST);
    let weakened = weakened.map(|sign| json!({ "path": sign.path, "what": lang::say(&sign.what) }));
    json!({
        "card": {
            "id": card.id,
            "title": clip(&card.title, 400),
            "epic": card.epic,
            "spec": head_and_tail(card.spec.trim(), 4 * LONGEST_PROSE),
        },
        "date": figures::date_and_time(manifest.recorded),
        "notice": manifest.notice.as_deref().map(lang::say_if_built_in),
        "verdict": standing(manifest, context),
        "concerns": faults.chain(verdict::concerns(manifest)).collect::<Vec<_>>(),
        "facts": facts(manifest, &changes),
        "criteria": criteria,
        "outward": card.display.outward.iter().map(|claim| prose(claim)).collect::<Vec<_>>(),
        "tests": tests,
        "changed_behaviour": (gate.iter().flat_map(|gate| &gate.old_tests))
            .flat_map(|old| &old.changed).take(LONGEST_LIST).collect::<Vec<_>>(),
        "weakened": weakened.collect::<Vec<_>>(),
        "captures": captures,
        "exemption": card.display.exemption,
        "summary_html": manifest.summary.as_deref().map(prose),
        "changes": changes,
        "review": manifest.review.as_ref().map(review),
        "review_off": manifest.review_off,
        "earlier_reviews": reviews.map(review).collect::<Vec<_>>(),
        "calls": manifest.calls.iter().map(call).collect::<Vec<_>>(),
        "cost": figures::total_cost(&manifest.calls),
        "timeline": timeline(manifest, context),
        "record": {
            "cycle": manifest.cycle,
            "attempt": manifest.attempt,
            "revisions": revisions(manifest),
            "base": manifest.base,
            "tree": gate.map(|gate| &gate.tree).or(manifest.tree.as_ref()),
            "was_gated": gate.is_some(),
            "evidence": context.evidence_id,
            "confinement": manifest.confinement,
            "version": manifest.roll_version,
        },
    })
}

/// Escapes a person's or an agent's text, and sets what is between backticks as code.
pub fn prose(text: &str) -> String {
    let html = escape_html(&head_and_tail(text.trim(), LONGEST_PROSE));
    let pieces: Vec<_> = html.split('`').collect();
    if pieces.len() % 2 == 0 || html.contains("``") {
        return html;
    }
    let set = |pair: &[&str]| match pair {
        [words, code] => t!("{words}<code>{code}</code>"),
        last => last.concat(),
    };
    pieces.chunks(2).map(set).collect()
}

/// Only a web address becomes a link: any other scheme could run or open something.
pub fn web_address(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let is_web = ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    (is_web && !rest.contains(|c: char| c.is_whitespace() || c.is_control())).then_some(url)
}

fn standing(manifest: &Manifest, context: &Context) -> Value {
    let commit = match &context.standing {
        MergeState::Merged { commit } | MergeState::Reverted { commit, .. } => Some(commit),
        MergeState::Waiting(_) | MergeState::NotMerged => None,
    };
    let failure = manifest.failure.as_ref().filter(|_| context.standing == MergeState::NotMerged);
    let whole_reason = match &context.standing {
        MergeState::Waiting(reason) => Some(reason),
        _ => failure.map(|failure| &failure.reason),
    };
    let more = whole_reason.and_then(|reason| reason.trim().split_once('\n'));
    let mut badge = Badge::of_standing(manifest, &context.standing);
    if !context.faults.is_empty() {
        badge.tone = badge.tone.min(PageTone::Warn);
    }
    json!({
        "badge": badge,
        "headline": verdict::headline(manifest, &context.standing),
        "tally": verdict::tally(manifest),
        "reason_html": verdict::reason(manifest, &context.standing).as_deref().map(prose),
        "more": more.map(|(_, more)| head_and_tail(more.trim_matches('\n'), LONGEST_PROSE)),
        "blame": failure.map(verdict::blame),
        "commit": commit.map(Oid::short),
        "commit_url": context.commit_url.as_deref().and_then(web_address),
        "pull": context.pull.as_ref().map(|(n, url)| json!({ "number": n, "url": web_address(url) })),
    })
}

fn facts(manifest: &Manifest, changes: &Changes) -> Value {
    let fact = |name: &str, anchor: &str, value: &str, detail: &str| {
        json!({
            "name": lang::say(name),
            "anchor": anchor,
            "value": lang::say(value),
            "detail": lang::say(detail),
        })
    };
    let gate = manifest.gate.as_ref();
    let (tests, tests_detail) = match gate.and_then(|gate| Some((gate.test.as_ref()?, &gate.flaky)))
    {
        None => ("Not run", String::new()),
        Some((run, flaky)) => {
            let passed = if flaky.is_some() { "Flaky" } else { "Passed" };
            let failed = if run.exit.is_some() { "Failed" } else { "Timed out" };
            (if run.passed() { passed } else { failed }, t!("in {}", figures::millis(run.millis)))
        }
    };
    let (review, review_detail) = match &manifest.review {
        Some(review) => {
            (Badge::of_review(review).label, t!("{}/10 from {}", review.score, review.agent))
        }
        None if manifest.review_off => ("Off", "--review off".to_owned()),
        None => ("None", String::new()),
    };
    let (added, removed) = (changes.added, changes.removed);
    let lines = match changes.cut {
        true => t!("at least +{added} −{removed} lines"),
        false => t!("+{added} −{removed} lines"),
    };
    let time = figures::between(manifest.started, manifest.recorded);
    let tries = match revisions(manifest) {
        None => t!("attempt {}", manifest.attempt),
        Some(revisions) => t!("attempt {}, {revisions}", manifest.attempt),
    };
    let calls = count(manifest.calls.len(), "agent call");
    json!([
        fact("Tests", "tests", tests, &tests_detail),
        fact("Review", "review", review, &review_detail),
        fact("Change", "change", &changes.extent, &lines),
        fact("Time", "timeline", &time, &tries),
        fact("Cost", "agents", &figures::total_cost(&manifest.calls), &lang::say(calls)),
    ])
}

fn revisions(manifest: &Manifest) -> Option<String> {
    (manifest.revisions > 0).then(|| lang::say(count(manifest.revisions as usize, "revision")))
}

fn criterion(manifest: &Manifest, criterion: &Criterion, proof: Proof, out: &mut Outputs) -> Value {
    let checked = verdict::checked(manifest, criterion);
    let before = checked.and_then(|checked| checked.before.as_ref());
    let after = checked.and_then(|checked| checked.after.as_ref());
    let meaning = match proof {
        Proof::Proven => match checked.and_then(|checked| checked.basis) {
            Some(Basis::Test) => "A test ran and failed without the change, and passes with it.",
            Some(Basis::Mutant) => {
                "Passes with the change, and fails when one line of it is made wrong."
            }
            Some(Basis::Behaviour) => {
                "Runs the changed code. Fails without the change, passes with it."
            }
            Some(Basis::Data) => {
                "Checks a document or data. Fails without the change, passes with it."
            }
            None => "Fails without the change, passes with it.",
        },
        Proof::Holds => "Has to stay true, and passes before and after the change.",
        Proof::Present => "Shows that something is there, not that it works.",
        Proof::Passes if before.is_some_and(|run| run.passed()) => {
            "Passes without the change too, so it shows little."
        }
        Proof::Passes => "Passes, but was not seen to fail without the change.",
        Proof::Unverified => "Cannot be checked here.",
        Proof::Claimed if checked.is_none() => "The cycle ended before this was checked.",
        Proof::Claimed => "Has no check, and no reason was given.",
        Proof::Failed => "Fails with the change.",
    };
    let author = match checked.and_then(|checked| checked.author) {
        Some(Author::Builder) => Some("builder"),
        Some(Author::Owner) => Some("owner"),
        None => criterion.verify.as_ref().filter(|_| after.is_none()).map(|_| "owner"),
    };
    let after_tone = match proof {
        Proof::Proven | Proof::Holds => PageTone::Good,
        Proof::Failed => PageTone::Bad,
        Proof::Present | Proof::Passes | Proof::Unverified | Proof::Claimed => PageTone::Plain,
    };
    let mutant = checked.and_then(|checked| checked.mutant.as_ref());
    let mut before = before.map(|run| out.run_in(PageTone::Plain, "Before", run));
    let mut after_run = after.map(|run| out.run_in(after_tone, "After", run));
    // A check in which no test ran exits 0, yet did not pass. The note says so.
    let not_passed = match proof {
        Proof::Proven | Proof::Present if mutant.is_none() => before.as_mut(),
        Proof::Failed => after_run.as_mut(),
        _ => None,
    };
    if let Some(run) = not_passed.filter(|run| run["passed"] == true) {
        run["outcome"] = "Exit 0, but not a pass".into();
    }
    let runs = [before, after_run];
    json!({
        "id": criterion.id,
        "text_html": prose(&criterion.text),
        "badge": Badge::of_proof(proof),
        "meaning": meaning,
        "note_html": checked.and_then(|checked| checked.note.as_ref()).map(|note| prose(&lang::say(note))),
        "command": after.map(|run| &run.command).or(criterion.verify.as_ref()),
        "author": author,
        "shared_with": manifest.gate.as_ref().map(|gate| gate.list_sharing(&criterion.id).join(", ")),
        "noticed_by_html": checked.map(|checked| prose(&list_names(&checked.noticed_by))),
        "mutant": mutant.map(|mutant| json!({
            "path": mutant.path,
            "line": mutant.line,
            "original": mutant.original,
            "mutated": mutant.mutated,
            "run": out.run_in(PageTone::Plain, "On the mutant", &mutant.run),
        })),
        "runs": runs.into_iter().flatten().collect::<Vec<_>>(),
        "unfolded": proof == Proof::Failed || manifest.card.criteria.len() <= MOST_UNFOLDED,
    })
}

fn tests(manifest: &Manifest, outputs: &mut Outputs) -> Vec<Value> {
    let Some(gate) = &manifest.gate else { return Vec::new() };
    let runs = [
        gate.hook.as_ref().map(|run| outputs.run("Pre-commit hook", run)),
        gate.flaky.as_ref().map(|run| outputs.run_in(PageTone::Warn, "Flaky run", run)),
        gate.test.as_ref().map(|run| outputs.run("Test command", run)),
        gate.old_tests.as_ref().map(|old| {
            let tone = if old.run.passed() { PageTone::Good } else { PageTone::Warn };
            outputs.run_in(tone, "Old tests on the new code", &old.run)
        }),
    ];
    runs.into_iter().flatten().collect()
}

fn review(review: &Review) -> Value {
    json!({
        "agent": review.agent,
        "badge": Badge::of_review(review),
        "score": review.score.to_string(),
        "independence": verdict::independence(review),
        "findings": review.findings.iter().take(LONGEST_LIST).map(|f| prose(f)).collect::<Vec<_>>(),
    })
}

fn call(call: &Call) -> Value {
    let tokens = call.tokens.map(|tokens| {
        let read =
            tokens.input.saturating_add(tokens.cache_read).saturating_add(tokens.cache_write);
        t!("{} in, {} out", figures::compact(read), figures::compact(tokens.output))
    });
    json!({
        "role": call.role.holder(),
        "agent": call.agent,
        "model": call.model.clone().unwrap_or_else(|| t!("(model: ?)")),
        "time": figures::millis(call.millis),
        "tokens": tokens.as_deref().unwrap_or("?"),
        "cost": Money::show(call.cost.as_ref()),
        "lenses": call.lenses.join(", "),
    })
}

fn timeline(manifest: &Manifest, context: &Context) -> Vec<Value> {
    let mut last_day = String::new();
    let moments = manifest.timeline.iter().chain(&context.later).map(|moment| {
        let day = figures::date(moment.at);
        let is_new_day = std::mem::replace(&mut last_day, day.clone()) != day;
        json!({
            "at": moment.at,
            "day": is_new_day.then_some(day),
            "time": moment.at.strftime("%H:%M:%S").to_string(),
            "text_html": prose(&clip(&lang::say(&moment.text), 600)),
        })
    });
    moments.collect()
}
