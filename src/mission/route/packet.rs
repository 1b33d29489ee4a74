//! A packet: one piece of work written down for routing.

mod review;

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

pub use self::review::{Checks, PacketReview, PacketVerdict, Recorded, load_recorded};
use crate::error::refuse;
use crate::files::{self, MIB};
use crate::lang::msg;
use crate::mission::parse_word;
use crate::model::Brief;
use crate::role::document::{self, Section, slug};
use crate::text;

/// Each section with the question that a new packet asks there.
const SECTIONS: [(&str, &str); 14] = [
    ("Task ID", ""),
    ("Title", "The work, in one line."),
    ("Requested Outcome", "What is true when this is finished?"),
    ("User Intent", "Who wants it, and why?"),
    ("Scope", "What may change?"),
    ("Non-Goals", "What is left out on purpose?"),
    ("Inputs", "The files to start from, one path to a line."),
    ("Constraints", "What must stay as it is?"),
    ("Deliverable Type", "Plan, Design, Code, Test, Copy or Review."),
    ("Assigned Role", "Leave this empty to have it routed."),
    ("Upstream Dependencies", "What must be finished first?"),
    ("Done Definition", "How can a reviewer tell that it is done?"),
    ("Open Questions", "What is not decided yet?"),
    ("Packet Type", ""),
];

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::IntoStaticStr, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum PacketType {
    Feature,
    Integration,
    Identity,
}

impl PacketType {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Packet {
    /// The words that say what is wanted.
    pub task: String,
    /// The words that say what is not. They can rule a role out, and never call one in.
    pub limits: String,
    /// What its last verdict asks for. The steps are told, and routing does not read them.
    pub corrections: Vec<String>,
    pub declared_type: Option<PacketType>,
    pub deliverables: Vec<String>,
    pub assigned_role: Option<String>,
    /// The paths under Inputs.
    pub inputs: Vec<String>,
}

impl Packet {
    pub fn of_task(task: &str) -> Self {
        Self { task: task.to_owned(), ..Self::default() }
    }

    pub fn of_card(brief: &Brief) -> Self {
        let mut packet = Self::of_task(&brief.title);
        for section in document::read_markdown(&brief.spec).walk() {
            let part = if is_limit(&section.name) { &mut packet.limits } else { &mut packet.task };
            *part += &format!("\n{}", section.body_source.trim());
        }
        packet
    }

    pub fn load(path: &Path) -> Result<Self> {
        let Some(file) = files::load_text(path, MIB)? else {
            let hint = "`roll mission packet new feature` writes one";
            return Err(refuse(msg!("{}: no such file", path.display()), hint));
        };
        Self::parse(path, &file.text)
    }

    /// Any Markdown will do: text under other headings, or under none, is part of the task.
    pub fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut packet = Self::default();
        for section in document::read_markdown(text).walk() {
            let Section { name, title: heading, line, .. } = section;
            let body = section.body_source.trim();
            match name.as_str() {
                "task-id" | "upstream-dependencies" | "open-questions" => {}
                "packet-type" | "assigned-role" if body.is_empty() => {}
                "packet-type" => {
                    let kind = parse_word(body).map_err(|_| {
                        let (path, kind) = (path.display(), text::clip(&text::one_line(body), 40));
                        let message = msg!("{path}:{line}: `{kind}` is not a packet type");
                        refuse(message, "write feature, integration or identity")
                    });
                    packet.declared_type = Some(kind?);
                }
                "assigned-role" => packet.assigned_role = Some(slug(body)),
                "deliverable-type" => {
                    packet.deliverables = slug(body).split('-').map(String::from).collect()
                }
                "inputs" => packet.inputs.extend(paths_in(body)),
                _ if is_limit(name) => packet.limits += &format!("{body}\n"),
                _ if SECTIONS.iter().any(|(known, _)| slug(known) == *name) => {
                    packet.task += &format!("{body}\n")
                }
                _ => packet.task += &format!("{heading}\n{body}\n"),
            }
        }
        packet.task = packet.task.trim().to_owned();
        if packet.task.is_empty() {
            let message = msg!("{}:1: the packet does not say what is wanted", path.display());
            return Err(refuse(message, "fill in Title and Requested Outcome"));
        }
        Ok(packet)
    }

    /// What a run's steps are told: the task, its corrections, and then what is left out of it.
    pub fn whole_task(&self) -> String {
        let mut task = self.task.clone();
        if !self.corrections.is_empty() {
            task += &format!("\n\nRequired corrections:\n- {}", self.corrections.join("\n- "));
        }
        match self.limits.trim() {
            "" => task,
            limits => format!("{task}\n\nNon-goals and constraints:\n{limits}"),
        }
    }

    /// Makes a verdict part of the work: its corrections join the task, and its next owner takes it.
    pub fn apply(&mut self, review: &PacketReview) {
        self.corrections.clone_from(&review.corrections);
        if let Some(owner) = &review.next_owner {
            self.assigned_role = Some(slug(owner));
        }
    }

    /// The inputs that are in none of these folders.
    pub fn missing_inputs(&self, folders: &[&Path]) -> Vec<String> {
        let is_missing = |path: &&String| !folders.iter().any(|folder| folder.join(path).exists());
        self.inputs.iter().filter(is_missing).cloned().collect()
    }
}

fn is_limit(section: &str) -> bool {
    ["non-goals", "nongoals", "constraints", "out-of-scope"].contains(&section)
}

/// The words that look like a file: with an extension, or a folder's closing slash.
fn paths_in(text: &str) -> impl Iterator<Item = String> {
    let words = text.split(|c: char| c.is_whitespace() || "`()[]<>\",;".contains(c));
    let paths = words.filter(|word| !word.contains("://") && !word.contains('*'));
    let paths = paths.filter_map(|word| word.split([':', '#']).next());
    let is_path = |word: &&str| {
        let is_kind = |kind: &str| kind.starts_with(char::is_alphabetic) && kind.len() <= 5;
        let is_file =
            word.rsplit_once('.').is_some_and(|(stem, kind)| stem.len() > 1 && is_kind(kind));
        is_file || (word.len() > 1 && word.ends_with('/'))
    };
    paths
        .map(|word| word.trim_end_matches('.'))
        .filter(is_path)
        .map(|path| text::one_line(&path.replace('\\', "/")))
}

/// Writes a new packet, and gives its id and its file. It never replaces one.
pub fn create(
    folder: &Path,
    kind: PacketType,
    title: Option<&str>,
    date: jiff::civil::Date,
) -> Result<(String, PathBuf)> {
    let title = title.map(text::one_line);
    let name: String = slug(title.as_deref().unwrap_or_default()).chars().take(50).collect();
    let name = if name.is_empty() { kind.name() } else { name.trim_end_matches('-') };
    let mut id = format!("{date}-{name}");
    let mut number = 1;
    loop {
        let path = folder.join(format!("{id}.md"));
        let text = draft(&id, kind, title.as_deref());
        match File::create_new(&path).and_then(|mut file| file.write_all(text.as_bytes())) {
            Ok(()) => return Ok((id, path)),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => number += 1,
            Err(error) => return Err(error).context(msg!("cannot write {}", path.display())),
        }
        id = format!("{date}-{name}-{number}");
    }
}

/// The questions are comments, so that routing never reads them.
fn draft(id: &str, kind: PacketType, title: Option<&str>) -> String {
    let section = |&(heading, question): &(&str, &str)| match (heading, title) {
        ("Task ID", _) => format!("## {heading}\n{id}\n"),
        ("Packet Type", _) => format!("## {heading}\n{}\n", kind.name()),
        ("Title", Some(title)) => format!("## {heading}\n{title}\n"),
        _ => format!("## {heading}\n<!-- {question} -->\n"),
    };
    SECTIONS.iter().map(section).collect::<Vec<_>>().join("\n")
}
