//! The text that a selection adds to a prompt.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use anyhow::Result;

use super::{BASE, KeywordText, Lens, Mode, Selection};
use crate::config::front_matter;
use crate::config::yaml::Node;
use crate::files::{self, MIB};
use crate::lang::Message;
use crate::text;

const LONGEST_BODY: usize = 8 * 1024;
const LONGEST_CONTEXT: usize = 32 * 1024;

#[derive(Clone, Copy)]
pub enum PromptReader<'a> {
    /// An agent that a person has just typed these words to, and who can be asked.
    Session(&'a KeywordText),
    /// A step that nobody watches. It gets the selected lenses' bodies, and no mode.
    Unattended,
}

impl Selection<'_> {
    /// `root` is the project, outside which nothing is read or named.
    pub fn context(&self, root: &Path, audience: PromptReader) -> String {
        let mut parts = Vec::new();
        if let PromptReader::Session(_) = audience {
            parts.push(self.heading());
        }
        let mut section = |title: &str, lines: Vec<String>| {
            if !lines.is_empty() {
                let items = lines.iter().map(|line| format!("\n- {}", text::one_line(line)));
                parts.push(format!("{title}:{}", items.collect::<String>()));
            }
        };
        section("Checklist", self.gather(|lens| lens.quality_bar.clone()));
        let mut named = self.gather(|lens| lens.files.clone());
        named.retain(|file| inside(root, file).is_some());
        section("Files to read first", named);
        let pages = self.gather(|lens| lens.entities.clone());
        section("Decisions on record", pages.iter().filter_map(|page| cite(root, page)).collect());
        match audience {
            PromptReader::Session(words) => {
                if self.mode != Mode::Augment {
                    let advice = |(sign, advice): &(String, String)| format!("{sign}: {advice}");
                    let all = self.gather(|lens| lens.improvements.iter().map(advice).collect());
                    section("Where the request falls short, suggest", all);
                }
                parts.extend(self.nudge(words));
            }
            PromptReader::Unattended => {
                let bodies = self.selected.iter().map(|(lens, _)| notes(&lens.body));
                parts.extend(bodies.filter(|body| !body.is_empty()));
            }
        }
        text::plain(&text::head_and_tail(&parts.join("\n\n"), LONGEST_CONTEXT))
    }

    /// From the most general lens to the most specific, each line once.
    fn gather(&self, of: impl Fn(&Lens) -> Vec<String>) -> Vec<String> {
        let mut seen = HashSet::new();
        let lenses = self.extended.iter().rev().filter_map(|&(_, lens)| lens);
        lenses.flat_map(of).filter(|line| seen.insert(line.clone())).collect()
    }

    fn heading(&self) -> String {
        let described = self.selected.iter().map(|(lens, hits)| {
            let counts =
                hits.each().into_iter().zip(["path", "keyword", "branch pattern", "label"]);
            let counts = counts.filter(|(hits, _)| **hits > 0);
            let counts: Vec<_> = counts.map(|(&n, noun)| text::count(n as usize, noun)).collect();
            format!("{} ({})", lens.name, Message::join(counts, ", "))
        });
        let lenses = match described.collect::<Vec<_>>().join(", ") {
            none if none.is_empty() && self.extended.is_empty() => "none".to_owned(),
            none if none.is_empty() => format!("{BASE} only"),
            some => format!("{some}\nChain: {}", self.extended().join(", ")),
        };
        let mode = match self.mode {
            Mode::Augment => "Use what follows without comment.",
            Mode::Rewrite => {
                "First offer a sharper request, for the user to accept, edit or refuse."
            }
            Mode::Decompose => {
                "First offer a plan for approval: parts that can run side by side, each with its \
                 lens and the paths it owns, and the order in which they merge."
            }
        };
        let reason = self.reason().map_or(String::new(), |reason| format!(" ({reason})"));
        format!("Lenses: {lenses}\nMode: {}{reason}. {mode}", self.mode.name())
    }

    fn nudge(&self, words: &KeywordText) -> Option<String> {
        let topic: Vec<_> = words.longer_than(3).take(4).collect();
        (self.selected.is_empty() && words.count() >= 8 && topic.len() == 4).then(|| {
            let name = topic[..2].join("-").replace('_', "-");
            format!("No lens matched. If this kind of request recurs: `roll lens init {name}`")
        })
    }
}

/// A body with its headings put below the prompt's own. An outline that nobody filled in is empty.
fn notes(body: &str) -> String {
    let is_heading =
        |line: &str| line.starts_with('#') && line.trim_start_matches('#').starts_with(' ');
    if body.lines().all(|line| line.trim().is_empty() || is_heading(line)) {
        return String::new();
    }
    let mut in_code = false;
    let lines = body.lines().map(|line| {
        in_code ^= line.starts_with("```") || line.starts_with("~~~");
        format!("{}{line}", if !in_code && is_heading(line) { "##" } else { "" })
    });
    text::head_and_tail(&lines.collect::<Vec<_>>().join("\n"), LONGEST_BODY)
}

/// Where `named` is, unless it or a link on the way leads out of the project.
pub(super) fn inside(root: &Path, named: &str) -> Option<PathBuf> {
    let file = named.split('#').next().filter(|file| !file.starts_with(['~', '$']))?;
    let root = root.canonicalize().into_iter().next()?;
    let path = root.join(file);
    // A file that is not there yet is judged by the nearest folder that is.
    let (known, real) =
        path.ancestors().find_map(|part| Some((part, part.canonicalize().ok()?)))?;
    let climbs =
        path.components().skip(known.components().count()).any(|c| c == Component::ParentDir);
    (real.starts_with(&root) && !climbs).then_some(path)
}

fn cite(root: &Path, page: &str) -> Option<String> {
    let path = inside(root, page)?;
    Some(match path.is_file().then(|| load_claim(&path)) {
        Some(Ok(Some(claim))) => format!("{page}: {}", text::clip(&claim, 600)),
        Some(Ok(None)) => page.to_owned(),
        Some(Err(_)) => format!("{page} (its front matter cannot be read)"),
        None => format!("{page} (not found)"),
    })
}

fn load_claim(path: &Path) -> Result<Option<String>> {
    let text = files::load_text(path, MIB)?.unwrap_or_default().text;
    let Some((document, _)) = front_matter(path, &text)? else { return Ok(None) };
    document.root().read("core_claim", Node::text)
}
