//! Puts logs and screenshots on the page, within its size. The whole files lie beside it.

use base64::Engine;
use serde_json::{Value, json};

use super::folder::FileLayout;
use super::verdict::PageTone;
use super::{figures, terminal};
use crate::evidence::manifest::Evidence;
use crate::evidence::store::PNG_SIGNATURE;
use crate::lang::{self, t};
use crate::model::{Capture, CaptureKind, CommandRun, LogName};
use crate::text;

const LONGEST_LOG: usize = 32 * 1024;
/// What each log still gets when the page's room for logs is used up.
const SHORTEST_LOG: usize = 512;
const ROOM_FOR_LOGS: usize = 1024 * 1024;
const ROOM_FOR_IMAGES: usize = 12 * 1024 * 1024;

pub struct Outputs<'a> {
    evidence: &'a Evidence,
    kept: &'a FileLayout<'a>,
    room_for_logs: usize,
    room_for_images: usize,
}

impl<'a> Outputs<'a> {
    pub fn new(evidence: &'a Evidence, kept: &'a FileLayout<'a>) -> Self {
        Self { evidence, kept, room_for_logs: ROOM_FOR_LOGS, room_for_images: ROOM_FOR_IMAGES }
    }

    /// A run whose failure is bad news.
    pub fn run(&mut self, title: &str, run: &CommandRun) -> Value {
        self.run_in(if run.passed() { PageTone::Good } else { PageTone::Bad }, title, run)
    }

    pub fn run_in(&mut self, tone: PageTone, title: &str, run: &CommandRun) -> Value {
        json!({
            "title": title,
            "command": run.command,
            "passed": run.passed(),
            "outcome": outcome(run),
            "tone": tone,
            "time": figures::millis(run.millis),
            "log": self.log(&run.log),
        })
    }

    pub fn capture(&mut self, capture: &Capture) -> Value {
        let sides =
            [("Before", &capture.before), ("After", &capture.after)].map(|(title, name)| {
                let content = match (name, capture.kind) {
                    (None, _) => json!({ "note": "Not captured." }),
                    (Some(name), CaptureKind::Page) => self.image(name),
                    (Some(name), CaptureKind::Terminal) => self.log(name),
                };
                json!({ "title": title, "content": content })
            });
        json!({
            "target": capture.target,
            "is_page": capture.kind == CaptureKind::Page,
            "note": capture.note.as_ref().map(lang::say),
            "sides": sides,
        })
    }

    fn log(&mut self, name: &LogName) -> Value {
        let Some(bytes) = self.evidence.files.get(name) else {
            return json!({ "note": "The output is missing from the evidence." });
        };
        let whole = String::from_utf8_lossy(bytes);
        let limit = (self.room_for_logs / 8).clamp(SHORTEST_LOG, LONGEST_LOG);
        let html = terminal::to_html(&text::head_and_tail(&whole, limit));
        self.room_for_logs = self.room_for_logs.saturating_sub(html.len());
        if whole.len() > limit {
            json!({ "text_html": html, "note": t!("Shortened. See {} beside this page.", self.path(name)) })
        } else if html.trim().is_empty() {
            json!({ "note": "No output." })
        } else {
            json!({ "text_html": html })
        }
    }

    fn image(&mut self, name: &LogName) -> Value {
        let note = match self.evidence.files.get(name) {
            None => t!("The screenshot is missing from the evidence."),
            Some(bytes) if bytes.len() > self.room_for_images => {
                t!("Too large for this page. See {} beside this page.", self.path(name))
            }
            Some(bytes) => match png(bytes) {
                Some(png) => {
                    self.room_for_images -= bytes.len();
                    return json!({ "png": png });
                }
                None => t!("The screenshot is not a PNG file."),
            },
        };
        json!({ "note": note })
    }

    fn path(&self, name: &LogName) -> &str {
        self.kept.path(name).unwrap_or("?")
    }
}

pub fn outcome(run: &CommandRun) -> String {
    match run.exit {
        Some(0) => "Passed".to_owned(),
        Some(status @ (126 | 127)) => t!("Could not run, exit {status}"),
        Some(status) => t!("Failed, exit {status}"),
        None => t!("Timed out"),
    }
}

/// The Base64 of `bytes`, if they are a PNG file.
pub fn png(bytes: &[u8]) -> Option<String> {
    let encode = || base64::engine::general_purpose::STANDARD.encode(bytes);
    bytes.starts_with(PNG_SIGNATURE).then(encode)
}
