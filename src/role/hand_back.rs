//! Reads the JSON object that ends an agent's final message.
//!
//! Only that object counts. One earlier in the text may be an example, a draft or a quote from
//! the diff, and anything doubtful is an error that the agent is asked to put right.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::lang::{Message, msg};
use crate::ledger::event::{BuildOutcome, HandBack, ProposedCheck};
use crate::model::Verdict;
use crate::text;

const LONGEST: usize = 256 * 1024;

/// What is wrong, in words that both the agent and the owner are shown.
pub type Problem = Message;

pub fn parse<T: DeserializeOwned>(message: &str) -> Result<T, Problem> {
    serde_json::from_str(split(message)?.1).map_err(problem)
}

pub(super) fn problem(error: serde_json::Error) -> Problem {
    Message::verbatim(text::clip(&text::one_line(&error.to_string()), 200))
}

/// What a message says before its object, and the object.
pub fn split(message: &str) -> Result<(&str, &str), Problem> {
    let mut end = message.trim_end();
    if let Some(fence) =
        ['`', '~'].into_iter().find(|&fence| end.ends_with(&String::from_iter([fence; 3])))
    {
        end = end.trim_end_matches(fence).trim_end();
    }
    let (whole, is_fenced) = (end, end.len() < message.trim_end().len());
    let end = text::tail(end, LONGEST);
    let starts = end.rmatch_indices('{').map(|(at, _)| &end[at..]).take(2000);
    let mut readings =
        starts.map(|text| serde_json::from_str::<serde::de::IgnoredAny>(text).map(|_| text));
    let object =
        readings.find_map(Result::ok).ok_or("the message does not end with a JSON object")?;
    if readings.any(|outer| outer.is_err_and(|error| error.is_eof())) {
        return Err(msg!("the last JSON object is not closed"));
    }
    let before = whole[..whole.len() - object.len()].trim_end();
    let unfenced = before.trim_end_matches("json").trim_end_matches(['`', '~']);
    Ok((if is_fenced { unfenced.trim_end() } else { before }, object))
}

/// What a `command` agent says that its call cost.
pub fn cost_usd(message: &str) -> Option<f64> {
    let object = parse::<serde_json::Value>(message).ok()?;
    object["cost_usd"].as_f64().filter(|cost| cost.is_finite() && *cost >= 0.0)
}

pub fn of_builder(message: &str) -> Result<HandBack, Problem> {
    #[derive(Deserialize)]
    struct Raw {
        outcome: BuildOutcome,
        summary: Option<String>,
        checks: Option<Vec<RawCheck>>,
        #[serde(default)]
        warnings: serde_json::Value,
    }
    #[derive(Deserialize)]
    struct RawCheck {
        #[serde(flatten)]
        check: ProposedCheck,
        #[serde(flatten)]
        unknown: serde_json::Map<String, serde_json::Value>,
    }
    let said: Raw = parse(message)?;
    let filled = |text: Option<String>| {
        text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
    };
    let mut checks: Vec<ProposedCheck> = Vec::new();
    for RawCheck { check, unknown } in said.checks.unwrap_or_default() {
        // `US-001:AC2`, `ac 2` and `2` all mean AC2.
        let number =
            check.ac.trim().rsplit(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        let check = ProposedCheck {
            ac: format!("AC{}", number.trim_start_matches('0')),
            run: filled(check.run),
            unverified: filled(check.unverified),
        };
        if let Some(key) =
            unknown.keys().next().filter(|_| check.run.is_none() && check.unverified.is_none())
        {
            let (ac, key) = (check.ac, text::clip(&text::one_line(key), 40));
            return Err(msg!("the check for {ac} has `{key}`, and needs `run` or `unverified`"));
        }
        if check.run.as_ref().is_some_and(|run| run.len() > 16 * 1024 || run.contains('\0')) {
            return Err(msg!("the check for {} is not a short shell command", check.ac));
        }
        match checks.iter_mut().find(|earlier| earlier.ac == check.ac) {
            // Two checks for one criterion must both hold.
            Some(earlier) => {
                earlier.run = match (earlier.run.take(), check.run) {
                    (Some(first), Some(second)) => Some(format!("({first}\n) && ({second}\n)")),
                    (first, second) => first.or(second),
                };
            }
            None => checks.push(check),
        }
    }
    let summary = text::head_and_tail(said.summary.unwrap_or_default().trim(), 8 * 1024);
    Ok(HandBack { outcome: said.outcome, summary, checks, warnings: read_warnings(&said.warnings) })
}

/// Warnings stop nothing, so no shape of them is worth asking the builder again for.
fn read_warnings(said: &serde_json::Value) -> Vec<String> {
    const MOST: usize = 10;
    let items = said.as_array().map_or(std::slice::from_ref(said), Vec::as_slice);
    let texts = items.iter().filter_map(|item| item.get("text").unwrap_or(item).as_str());
    let filled = texts.map(str::trim).filter(|text| !text.is_empty());
    filled.take(MOST).map(|text| text::head_and_tail(text, 2 * 1024)).collect()
}

#[derive(Debug, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    pub score: f64,
    pub findings: Vec<String>,
}

pub fn of_reviewer(message: &str) -> Result<Judgement, Problem> {
    #[derive(Deserialize)]
    struct Raw {
        verdict: Verdict,
        score: f64,
        findings: Option<Vec<Finding>>,
    }
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "each finding must be an object with a `text`")]
    enum Finding {
        Object { text: String },
        Bare(String),
    }
    let said: Raw = parse(message)?;
    if !(0.0..=10.0).contains(&said.score) {
        return Err(msg!("the score {} is not from 0 to 10", said.score));
    }
    let findings = said.findings.unwrap_or_default().into_iter();
    let findings =
        findings.map(|(Finding::Object { text } | Finding::Bare(text))| text.trim().to_owned());
    Ok(Judgement {
        verdict: said.verdict,
        score: said.score,
        findings: findings.filter(|text| !text.is_empty()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const ACCEPT: &str =
        r#"{"verdict": "accept", "score": 9, "findings": [{"text": "a } and a {"}]}"#;

    #[test]
    fn the_object_may_be_bare_or_fenced() {
        for message in
            [ACCEPT.to_owned(), format!("Fine {{so}}.\r\n```json\r\n{ACCEPT}\r\n```\r\n")]
        {
            assert_eq!(of_reviewer(&message).unwrap().findings, ["a } and a {"]);
        }
    }

    #[test]
    fn a_check_under_an_unknown_key_is_asked_for_again() {
        let with = |keys: &str| {
            of_builder(&format!(r#"{{"outcome": "done", "checks": [{{"ac": "AC1", {keys}}}]}}"#))
        };
        assert!(
            with(r#""command": "make""#).unwrap_err().contains("has `command`, and needs `run`")
        );
        assert_eq!(
            with(r#""run": "make", "note": "x""#).unwrap().checks[0].run.as_deref(),
            Some("make")
        );
    }

    #[test]
    fn anything_but_a_well_formed_accept_is_not_one() {
        for message in [
            &format!("{ACCEPT}\nOn second thought, no."),
            &format!("{ACCEPT}\n{{\"verdict\": \"rej"),
            &format!("{{\"example\": {ACCEPT}}}"),
            &format!("{{\"verdict\": \"reject\", \"score\": 1, \"not_this\": {ACCEPT}"),
            r#"{"verdict": "accept"}"#,
            r#"{"verdict": "accept", "score": 11}"#,
            r#"{"verdict": "reject", "verdict": "accept", "score": 5}"#,
            r#"{"verdict": "accept|revise", "score": 5}"#,
            "",
        ] {
            assert!(of_reviewer(message).is_err(), "{message}");
        }
    }

    #[test]
    fn a_criterion_may_be_named_loosely_and_a_blank_check_is_none() {
        let said = r#"{"outcome": "done", "checks": [{"ac": "US-1:ac02", "run": "x"}, {"ac": "1", "run": " "}]}"#;
        let checks = of_builder(said).unwrap().checks;
        assert_eq!(
            (checks[0].ac.as_str(), checks[1].ac.as_str(), &checks[1].run),
            ("AC2", "AC1", &None)
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn only_the_last_object_counts(before in r#"[{}"\\:, a\n`]{0,40}"#) {
            let message = format!("{before}{ACCEPT}{before}\nSo:\n{{\"verdict\": \"revise\", \"score\": 2}}");
            prop_assert_eq!(of_reviewer(&message).unwrap().verdict, Verdict::Revise);
        }
    }
}
