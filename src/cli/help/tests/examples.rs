//! The README and the guides say only what is so: their commands parse and their links lead somewhere.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser as _;
use clap::error::{ContextKind, ErrorKind};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::root;
use crate::cli::{Cli, help};

fn pages_in(folder: &str) -> Vec<PathBuf> {
    let files = fs::read_dir(root().join(folder)).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

fn documents() -> Vec<PathBuf> {
    ["", "guide/en", "guide/zh"].into_iter().flat_map(pages_in).collect()
}

#[derive(Default)]
struct Document {
    /// Each command's words, and whether it is in a block, to be run as it stands.
    commands: Vec<(Vec<String>, bool)>,
    links: Vec<String>,
    anchors: Vec<String>,
}

impl Document {
    fn load(path: &Path) -> Self {
        let (text, mut document) = (fs::read_to_string(path).unwrap(), Self::default());
        let (mut heading, mut block) = (None::<String>, None::<(String, String)>);
        for event in Parser::new_ext(&text, Options::ENABLE_TABLES) {
            if let (Some(heading), Event::Text(text) | Event::Code(text)) = (&mut heading, &event) {
                heading.push_str(text);
            }
            match event {
                Event::Start(Tag::Heading { .. }) => heading = Some(String::new()),
                Event::End(TagEnd::Heading(_)) => {
                    let heading = heading.take().unwrap().to_lowercase().replace(' ', "-");
                    let is_kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
                    document.anchors.push(heading.chars().filter(is_kept).collect());
                }
                Event::Start(Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Fenced(kind))) => {
                    block = Some((kind.into_string(), String::new()));
                }
                Event::Text(text) => block.iter_mut().for_each(|(_, code)| code.push_str(&text)),
                Event::End(TagEnd::CodeBlock) => {
                    let Some((kind, code)) = block.take() else { continue };
                    for line in code.replace("\\\n", " ").lines() {
                        match line.strip_prefix("$ ") {
                            Some(line) => document.add(line, true),
                            None if kind == "console" => {}
                            None => document.add(line, kind == "sh"),
                        }
                    }
                }
                Event::Code(code) => document.add(&code, false),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    document.links.push(dest_url.into_string());
                }
                _ => {}
            }
        }
        document
    }

    fn add(&mut self, line: &str, is_whole: bool) {
        let word = regex::Regex::new(r#""[^"]*"|'[^']*'|\S+"#).unwrap();
        let words = word.find_iter(line).map(|word| word.as_str()).take_while(|word| *word != "#");
        let words: Vec<_> = words.collect();
        for command in words.split(|word| ["&&", "||", "|", ";", ">", ">>", "<"].contains(word)) {
            if command.first() == Some(&"roll") {
                self.commands
                    .push((command.iter().map(|&word| word.to_owned()).collect(), is_whole));
            }
        }
    }
}

fn is_placeholder(word: &str) -> bool {
    word.is_empty()
        || word.starts_with(['<', '…'])
        || word.chars().all(|c| c.is_ascii_uppercase() || "_.".contains(c))
}

/// A mention may leave out what is required, and stand a placeholder for a value or a command.
fn check(words: &[String], is_whole: bool) -> Result<(), String> {
    let bare = |word: &String| match word.starts_with(['"', '\'']) {
        true => word[1..].trim_end_matches(['"', '\'']).to_owned(),
        false => word.trim_matches(['[', ']']).split('|').next().unwrap().to_owned(),
    };
    let words: Vec<_> = words.iter().map(bare).collect();
    let error = match Cli::try_parse_from(&words) {
        Ok(_) if words.len() > 2 && words[1] == "help" && !is_placeholder(&words[2]) => {
            return help::find(&words[2..].join(" ")).map(drop).map_err(|error| error.to_string());
        }
        Ok(_) => return Ok(()),
        Err(error) => error,
    };
    let blamed =
        [ContextKind::InvalidValue, ContextKind::InvalidSubcommand, ContextKind::InvalidArg];
    let blamed = blamed.into_iter().find_map(|kind| error.get(kind)).map(ToString::to_string);
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => Ok(()),
        ErrorKind::MissingRequiredArgument
        | ErrorKind::MissingSubcommand
        | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
            if !is_whole =>
        {
            Ok(())
        }
        _ if !is_whole && blamed.is_some_and(|word| is_placeholder(&word)) => Ok(()),
        _ => Err(error.to_string().lines().next().unwrap().to_owned()),
    }
}

#[test]
fn every_command_in_the_documents_parses() {
    let (mut faults, mut count) = (Vec::new(), 0);
    for path in documents().iter().filter(|path| !path.ends_with("reference.md")) {
        for (words, is_whole) in Document::load(path).commands {
            if let Err(why) = check(&words, is_whole) {
                faults.push(format!("{path:?}: {}: {why}", words.join(" ")));
            }
            count += 1;
        }
    }
    assert!(faults.is_empty() && count > 100, "{}", faults.join("\n"));
    assert!(check(&["roll", "loop", "go", "--jbos", "N"].map(String::from), false).is_err());
}

#[test]
fn every_link_and_anchor_in_the_documents_resolves() {
    let mut broken = Vec::new();
    for path in documents() {
        for link in Document::load(&path).links.iter().filter(|link| !link.contains(':')) {
            let decoded = percent_encoding::percent_decode_str(link).decode_utf8().unwrap();
            let (file, anchor) = decoded.split_once('#').unwrap_or((&decoded, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            if !target.exists()
                || !anchor.is_empty() && !Document::load(&target).anchors.contains(&anchor.into())
            {
                broken.push(format!("{path:?}: {link}"));
            }
        }
    }
    assert!(broken.is_empty(), "{}", broken.join("\n"));
}

#[test]
fn the_chinese_guide_has_the_same_pages_with_the_same_commands() {
    let commands = |folder: &str| -> BTreeSet<String> {
        let mut all = BTreeSet::new();
        for path in pages_in(folder) {
            let page = path.file_name().unwrap().display();
            all.insert(page.to_string());
            for (words, _) in Document::load(&path).commands {
                // What is in quotes is a person's own words, in their own language.
                let words = words.iter().map(|word| if word.starts_with('"') { "…" } else { word });
                all.insert(format!("{page}: {}", words.collect::<Vec<_>>().join(" ")));
            }
        }
        all
    };
    let (english, chinese) = (commands("guide/en"), commands("guide/zh"));
    let missing: Vec<_> = english.difference(&chinese).collect();
    let extra: Vec<_> = chinese.difference(&english).collect();
    assert!(
        missing.is_empty() && extra.is_empty(),
        "guide/zh lacks {missing:#?} and adds {extra:#?}"
    );
}
