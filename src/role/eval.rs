//! Asks a role the questions of a suite, and scores its answers.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail};
use parking_lot::Mutex;
use regex::{Regex, RegexBuilder};
use serde::{Deserialize, Serialize};

use super::launch::RoleSession;
use super::library::parse_json;
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::{Message, msg};
use crate::text;

pub struct Case {
    pub id: String,
    question: String,
    expect: Vec<Regex>,
    expect_all: bool,
    reject: Vec<Regex>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCase {
    id: String,
    q: String,
    expect: Vec<String>,
    expect_all: Option<bool>,
    reject: Option<Vec<String>>,
    #[serde(rename = "note")]
    _note: Option<String>,
}

pub fn load_suite(path: &Path) -> Result<Vec<Case>> {
    let file = files::load_text(path, 4 * MIB)?.ok_or_else(|| {
        refuse(msg!("there is no suite at {}", path.display()), "name one with `--suite`")
    })?;
    let mut cases: Vec<Case> = Vec::new();
    for (above, line) in file.text.lines().map(str::trim).enumerate() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let wrong = |what: Message, hint| {
            refuse(msg!("{}:{}: {}", path.display(), above + 1, what.edit(text::one_line)), hint)
        };
        let WrittenCase { id, q, expect, expect_all, reject, .. } = parse_json(line, path, above)?;
        if id.is_empty() || q.trim().is_empty() || expect.is_empty() {
            return Err(wrong(msg!("`id`, `q` or `expect` is empty"), "fill in all three"));
        } else if cases.iter().any(|case| case.id == id) {
            return Err(wrong(msg!("duplicate id `{id}`"), "give each case its own"));
        }
        let compile = |patterns: Vec<String>| -> Result<Vec<Regex>> {
            let one = |pattern: &String| RegexBuilder::new(pattern).case_insensitive(true).build();
            let all = patterns.iter().map(one).collect::<Result<_, _>>();
            all.map_err(|error| wrong(msg!("{error}"), "write it in RE2 syntax"))
        };
        let (expect, reject) = (compile(expect)?, compile(reject.unwrap_or_default())?);
        cases.push(Case { id, question: q, expect, expect_all: expect_all == Some(true), reject });
    }
    Ok(cases)
}

impl Case {
    /// Why the answer fails, if it does.
    fn fault(&self, answer: &str) -> Option<Message> {
        let missing = self.expect.iter().filter(|pattern| !pattern.is_match(answer));
        let missing: Vec<_> = missing.map(Regex::as_str).collect();
        let is_met = missing.is_empty() || (!self.expect_all && missing.len() < self.expect.len());
        match self.reject.iter().find(|pattern| pattern.is_match(answer)) {
            Some(pattern) => Some(msg!("it says /{pattern}/")),
            None => (!is_met).then(|| msg!("it lacks /{}/", missing.join("/, /"))),
        }
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Score {
    pub id: String,
    pub passes: u32,
    pub runs: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fails: Vec<Message>,
    /// The start of the first answer that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
}

pub struct Trial<'a> {
    pub session: &'a RoleSession,
    pub folder: &'a Path,
    pub suffix: &'a str,
    pub runs: u32,
    pub jobs: u32,
    pub timeout: Duration,
}

impl Trial<'_> {
    /// The worst case first.
    pub fn run(&self, cases: &[Case]) -> Vec<Score> {
        let blank =
            |case: &Case| Score { id: case.id.clone(), runs: self.runs, ..Score::default() };
        let scores = Mutex::new(cases.iter().map(blank).collect::<Vec<_>>());
        let queue = Mutex::new((0..self.runs).flat_map(|_| cases.iter().enumerate()));
        let next = || queue.lock().next();
        let work = || {
            while let Some((at, case)) = next() {
                let (fault, answer) = match self.ask(case) {
                    Ok(answer) => (case.fault(&answer), Some(answer)),
                    Err(error) => {
                        (Some(crate::error::with_causes(&error).edit(text::one_line)), None)
                    }
                };
                let score = &mut scores.lock()[at];
                score.passes += u32::from(fault.is_none());
                if fault.is_some() && score.answer.is_none() {
                    score.answer = answer.map(|all| all[..all.floor_char_boundary(600)].to_owned());
                }
                score.fails.extend(fault);
            }
        };
        std::thread::scope(|scope| (0..self.jobs).for_each(|_| drop(scope.spawn(work))));
        let mut scores = scores.into_inner();
        scores.sort_by_key(|score| score.passes);
        scores
    }

    fn ask(&self, case: &Case) -> Result<String> {
        let tool = self.session.asking(&format!("{}{}", case.question, self.suffix));
        let output = tool.dir(self.folder).timeout(self.timeout).keep(MIB as usize).output()?;
        if !output.succeeded() {
            let said = text::one_line(&format!("{} {}", output.stderr, output.text()));
            bail!(msg!("the tool failed: {}", text::clip(&said, 200)));
        }
        Ok(output.text().trim().to_owned())
    }
}

/// The share of runs that passed, and the share of cases that passed every run.
pub fn rates(scores: &[Score]) -> (f64, f64) {
    let mean = |of: fn(&Score) -> f64| scores.iter().map(of).sum::<f64>() / scores.len() as f64;
    (
        mean(|score| f64::from(score.passes) / f64::from(score.runs)),
        mean(|score| f64::from(score.passes == score.runs)),
    )
}
