//! The log of which lenses each prompt was given, in the place and the format that role-x uses.
//!
//! It holds a digest of each prompt, and none of its text unless the owner has opted in.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{KeywordText, Mode, PerSignal, Selection};
use crate::files::{self, MIB};
use crate::lang::msg;
use crate::text::sha256;

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct IntakeEvent {
    pub ts: Timestamp,
    pub event: String,
    pub session: Option<String>,
    pub prompt_digest: String,
    pub prompt_word_count: usize,
    pub lenses_selected: Vec<String>,
    pub lenses_extended: Vec<String>,
    pub mode: Mode,
    pub mode_escalation_reason: Option<String>,
    pub signals_matched: PerSignal<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompt_sanitized: Option<Value>,
}

impl IntakeEvent {
    pub fn new(prompt: &str, words: &KeywordText, session: String, selection: &Selection) -> Self {
        Self {
            ts: Timestamp::now(),
            event: "intake".to_owned(),
            session: Some(session),
            prompt_digest: format!("sha256:{}", sha256(prompt.as_bytes())),
            prompt_word_count: words.count(),
            lenses_selected: selection.selected(),
            lenses_extended: selection.extended(),
            mode: selection.mode,
            mode_escalation_reason: selection.reason(),
            signals_matched: selection.hits(),
            prompt_sanitized: None,
        }
    }

    /// The keywords that were captured from its prompt.
    pub fn keywords(&self) -> Vec<&str> {
        let list = self.prompt_sanitized.as_ref().and_then(|kept| kept["value"].as_array());
        list.into_iter().flatten().filter_map(Value::as_str).collect()
    }
}

pub struct EventLog {
    pub path: PathBuf,
}

impl EventLog {
    pub fn find(named: Option<PathBuf>) -> Result<Self> {
        let usual = || Some(std::env::home_dir()?.join(".config/broomva/role/events.jsonl"));
        Ok(Self { path: named.or_else(usual).context("there is no home folder for the lens log")? })
    }

    /// The file in which the owner opts in to captured text.
    pub fn config(&self) -> PathBuf {
        self.path.with_file_name("config.json")
    }

    /// What the owner lets the log keep of a prompt.
    pub fn capture(&self, prompt: &str, words: &KeywordText) -> Result<Option<Value>> {
        let Some(file) = files::load_text(&self.config(), MIB)? else { return Ok(None) };
        let config: Value = serde_json::from_str(&file.text)
            .with_context(|| msg!("{} is ignored", self.config().display()))?;
        let size = |key: &str, usual| config[key].as_u64().map_or(usual, |size| size as usize);
        Ok((config["capture_sanitized_prompt"] == true).then(|| {
            if config["sanitization_strategy"] == "first_chars" {
                let start = prompt.chars().take(size("sanitization_first_chars", 80));
                json!({ "strategy": "first_chars", "value": start.collect::<String>() })
            } else {
                let first = words.longer_than(2).take(size("sanitization_top_n_keywords", 5));
                json!({ "strategy": "keywords", "value": first.collect::<Vec<_>>() })
            }
        }))
    }

    pub fn append(&self, intake: &IntakeEvent) -> Result<()> {
        let append = || -> Result<()> {
            files::create_folder(self.path.parent().unwrap_or(Path::new(".")))?;
            let mut options = File::options();
            let mut file =
                options.read(true).append(true).create(true).mode(0o600).open(&self.path)?;
            let mut last = *b"\n";
            if let Some(at) = file.metadata()?.len().checked_sub(1) {
                file.read_exact_at(&mut last, at)?;
            }
            // One write keeps two sessions' lines apart, and a torn line must not swallow this one.
            let mend = if last == *b"\n" { "" } else { "\n" };
            Ok(file.write_all(format!("{mend}{}\n", serde_json::to_string(intake)?).as_bytes())?)
        };
        append().with_context(|| msg!("cannot write {}", self.path.display()))
    }

    /// Lines that are not intakes are skipped.
    pub fn load_since(&self, since: Timestamp) -> Result<Vec<IntakeEvent>> {
        let unreadable = || msg!("cannot read {}", self.path.display());
        let file = files::if_present(File::open(&self.path)).with_context(unreadable)?;
        let mut intakes = Vec::new();
        for line in file.into_iter().flat_map(|file| BufReader::new(file).split(b'\n')) {
            let line = line.with_context(unreadable)?;
            let line = line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&line);
            let read = serde_json::from_slice::<IntakeEvent>(line).into_iter();
            intakes.extend(read.filter(|intake| intake.event == "intake" && intake.ts >= since));
        }
        Ok(intakes)
    }

    /// Whether `hours` have passed since this last said yes.
    pub fn take_turn(&self, hours: f64) -> Result<bool> {
        let stamp = self.path.with_file_name("coverage-stamp");
        let last =
            files::if_present(stamp.metadata())?.map(|found| found.modified()).transpose()?;
        let is_recent = |age: std::time::Duration| age.as_secs_f64() < hours * 3600.0;
        if last.is_some_and(|last| last.elapsed().is_ok_and(is_recent)) {
            return Ok(false);
        }
        files::replace(&stamp, b"").map(|()| true)
    }
}
