//! Takes over the TypeScript Roll's `runs.jsonl`, so that its history and spend carry over.
//!
//! The runs go in a table of their own, which the loop never reads. So none of them can use up a
//! card's attempts, trip the breaker or be resumed. The file is only read, and each run counts once.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use rusqlite::{OptionalExtension, TransactionBehavior, params};
use serde_json::Value;

use super::Ledger;
use crate::files::{self, MIB};
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::model::{Cause, Money};
use crate::{error, text};

const RUNS: &str = ".roll/loop/runs.jsonl";

const SIZE_LIMIT: u64 = 256 * MIB;

/// The lines that are warned of one by one.
const MOST_NAMED: usize = 3;

#[derive(Debug, PartialEq)]
struct OldRun {
    id: String,
    card: Option<CardId>,
    started: Timestamp,
    ended: Timestamp,
    /// An outcome's name, or `idle`.
    outcome: &'static str,
    cause: Option<Cause>,
    reason: Option<String>,
    builder: Option<String>,
    cost: Option<Money>,
}

impl Ledger {
    /// Imports the project's `runs.jsonl` unless it was read at this size. Returns warnings.
    pub fn import_runs(&self, root: &Path) -> Result<Vec<Message>> {
        let path = root.join(RUNS);
        let found = files::if_present(fs::metadata(&path));
        let Some(found) = found.with_context(|| msg!("cannot read {}", path.display()))? else {
            return Ok(Vec::new());
        };
        let bytes = found.len().cast_signed();
        let query = "SELECT bytes FROM imports WHERE file = ?";
        if self.with(|db| db.query_row(query, [RUNS], |row| row.get(0)).optional())? == Some(bytes)
        {
            return Ok(Vec::new());
        }
        let text = match files::load_text(&path, SIZE_LIMIT) {
            Ok(file) => file.map_or_else(String::new, |file| file.text),
            // Old history is no reason to hide today's.
            Err(error) => {
                return Ok(vec![msg!("nothing is imported: {}", error::describe(&error))]);
            }
        };
        let (mut runs, mut warnings) = (Vec::new(), Vec::new());
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.trim().is_empty()) {
            match read(line) {
                Ok(run) => runs.extend(run),
                Err(what) => warnings.push(msg!(
                    "{}:{number}: {what}, so it is not imported; mend the line to have it counted",
                    path.display()
                )),
            }
        }
        if let more @ 1.. = warnings.len().saturating_sub(MOST_NAMED) {
            warnings.truncate(MOST_NAMED);
            warnings.push(msg!("{} of that file cannot be read", text::count(more, "more line")));
        }
        self.keep(&runs, bytes)?;
        Ok(warnings)
    }

    /// A later line about a run takes the place of an earlier one.
    fn keep(&self, runs: &[OldRun], bytes: i64) -> Result<()> {
        self.with(|db| {
            let change = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let insert = "INSERT OR REPLACE INTO imported VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
            for run in runs {
                let other = run.cost.as_ref().filter(|cost| cost.in_usd().is_none());
                change.prepare_cached(insert)?.execute(params![
                    run.id,
                    run.card.as_ref().map(CardId::as_str),
                    run.started.as_millisecond(),
                    run.ended.as_millisecond(),
                    run.outcome,
                    run.cause.map(Cause::name),
                    run.reason,
                    run.builder,
                    run.cost.as_ref().and_then(Money::in_usd),
                    other.map(|cost| cost.amount),
                    other.map(|cost| &cost.currency),
                ])?;
            }
            change.execute("INSERT OR REPLACE INTO imports VALUES (?, ?)", params![RUNS, bytes])?;
            change.commit()
        })
    }
}

/// `None` for an idle run that cost nothing.
fn read(line: &str) -> Result<Option<OldRun>, &'static str> {
    let run: Value = serde_json::from_str(line).map_err(|_| "this is not JSON")?;
    let word = |key: &str| {
        let word = text::clip(&text::one_line(run[key].as_str()?), 200);
        Some(word).filter(|word| !word.is_empty())
    };
    let amount = |key: &str| run[key].as_f64().filter(|amount| *amount >= 0.0);

    let ended = read_time(&run["ts"]).ok_or("this run has no `ts` that is a time")?;
    let took = amount("duration_sec").map_or(0, |seconds| seconds as i64);
    let status = word("status").or_else(|| word("outcome")).ok_or("this run has no `status`")?;
    let outcome = match (status.to_lowercase().as_str(), word("outcome").as_deref()) {
        ("idle" | "idle_no_work", _) => "idle",
        // These say that the work was finished. Some were merged later, and only git knows which.
        ("done" | "merged" | "published" | "built" | "local" | "orphan" | "needs_review", _)
        | (_, Some("delivered" | "published_pending_merge")) => "merged",
        _ => "failed",
    };
    let cause = match word("failure_class").as_deref() {
        Some("card") => Cause::Card,
        Some("env") => Cause::Env,
        Some("harness") => Cause::Harness,
        _ => Cause::Unknown,
    };
    let cost = amount("cost_usd").or_else(|| amount("cost_effective_usd"));
    let cost = cost.filter(|_| run["usage_unknown"] != true).map(|amount| Money {
        amount,
        currency: word("cost_currency").map_or("USD".to_owned(), |code| code.to_uppercase()),
    });
    if outcome == "idle" && cost.as_ref().is_none_or(|cost| cost.amount == 0.0) {
        return Ok(None);
    }
    let card = run["story_id"].as_str().filter(|id| !id.is_empty()).or(run["built"][0].as_str());
    let card = card.and_then(|id| CardId::from_typed(id).ok());
    let unnamed =
        || format!("{}-{}", ended.as_millisecond(), card.as_ref().map_or("run", CardId::as_str));
    Ok(Some(OldRun {
        id: word("cycle_id").or_else(|| word("run_id")).unwrap_or_else(unnamed),
        card,
        started: ended.checked_sub(SignedDuration::from_secs(took)).unwrap_or(ended),
        ended,
        outcome,
        cause: (outcome == "failed").then_some(cause),
        reason: Some(match word("root_cause_key") {
            Some(key) => format!("{status}: {key}"),
            None => status,
        }),
        builder: word("agent"),
        cost,
    }))
}

/// ISO text, or milliseconds, or seconds when it is below 10^12.
fn read_time(value: &Value) -> Option<Timestamp> {
    match (value.as_str(), value.as_i64()) {
        (Some(text), _) => text.trim().parse().ok(),
        (_, Some(seconds @ ..1_000_000_000_000)) => Timestamp::from_second(seconds).ok(),
        (_, milliseconds) => Timestamp::from_millisecond(milliseconds?).ok(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn run(mut fields: Value) -> Option<OldRun> {
        fields["ts"] = json!("2026-03-01T10:00:00+08:00");
        read(&fields.to_string()).unwrap()
    }

    #[test]
    fn a_cost_is_in_the_currency_that_the_run_names() {
        let cost = |fields| run(fields).unwrap().cost;
        assert_eq!(cost(json!({"status": "done", "cost_usd": 2})), Some(Money::usd(2.0)));
        let yuan = cost(json!({"status": "done", "cost_usd": 7, "cost_currency": "cny"})).unwrap();
        assert_eq!((yuan.in_usd(), yuan.currency.as_str()), (None, "CNY"));
        assert_eq!(cost(json!({"status": "done", "cost_usd": 0, "usage_unknown": true})), None);
    }

    #[test]
    fn a_failure_without_a_class_is_not_guessed_at() {
        assert_eq!(run(json!({"status": "gave_up"})).unwrap().cause, Some(Cause::Unknown));
        assert_eq!(run(json!({"status": "idle"})), None);
    }

    #[test]
    fn a_time_may_be_text_seconds_or_milliseconds() {
        let times = [json!("2026-03-01T02:00:00Z"), json!(1772330400), json!(1772330400000_i64)];
        for time in times {
            assert_eq!(read_time(&time).unwrap().as_second(), 1772330400);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(8),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_run_starts_after_it_ends_or_costs_less_than_nothing(
            ts: i64, took: f64, cost: f64, status: String, shift in 0..40,
        ) {
            let line = json!({"ts": ts >> shift, "duration_sec": took, "cost_usd": cost, "status": status});
            if let Ok(Some(run)) = read(&line.to_string()) {
                prop_assert!(run.started <= run.ended);
                prop_assert!(run.cost.is_none_or(|cost| cost.amount >= 0.0));
            }
        }
    }
}
