//! Finds secrets in text, and masks them in whatever Roll stores, shows or sends.
//!
//! Some are known by value, from the environment and the owner's files, and others by their shape.
//! A mask names its secret, as in `[masked:DB_PASSWORD]`. So a recorded command that happened to
//! hold one can be run again, by whoever could read that secret anyway.

mod judge;
mod settings;
mod shapes;
#[cfg(test)]
mod tests;

pub(super) use judge::looks_secret;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};
use anyhow::{Context, Result};
use parking_lot::Mutex;

use self::judge::{Strength, password_in_url, sounds_secret, strength};

use crate::text;

pub(super) const FORGE_TOKENS: [&str; 5] =
    ["GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN"];

/// The most random-looking strings that are taken from files, where a data set may have millions.
const MOST_GUESSES: usize = 5000;

/// Who could read a secret without Roll's help.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Audience {
    /// No child at all, so its mask is never undone.
    Roll,
    /// Not a test. Its mask is undone only in the owner's own commands.
    Owner,
    Tests,
}

#[derive(Clone, Debug)]
struct KnownSecret {
    name: String,
    value: String,
    audience: Audience,
    /// Whether it was found under a name or in a place that says it is a secret.
    is_certain: bool,
}

/// Collects the values for [`Secrets`].
#[derive(Default)]
pub struct Gatherer {
    known: Vec<KnownSecret>,
    /// Each text to look for, with its place in `known` and how much of its start is only context.
    forms: HashMap<String, (usize, usize)>,
    /// How many values have had each name.
    names: HashMap<String, usize>,
    guesses: usize,
}

#[derive(Debug)]
pub struct Secrets {
    known: Vec<KnownSecret>,
    /// For each of `finder`'s patterns, as in [`Gatherer::forms`].
    forms: Vec<(usize, usize)>,
    finder: AhoCorasick,
    /// The tokens that this process has masked for their shape, by their masks.
    shaped: Mutex<HashMap<String, String>>,
}

/// A secret in some text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SecretMatch {
    pub at: Range<usize>,
    /// Its variable, its file or its kind.
    pub name: String,
    /// Whether it is known to be one of the owner's, and does not only look like a secret.
    pub is_certain: bool,
}

impl Gatherer {
    /// Takes the secrets in a named value, such as a variable.
    pub fn variable(&mut self, name: &str, value: &str, audience: Audience) {
        if FORGE_TOKENS.contains(&name) || audience == Audience::Roll {
            return self.keep(name, value, Audience::Roll, true, "");
        }
        if let Some(password) = password_in_url(value) {
            let before = value.find(&format!(":{password}@")).map_or("", |at| &value[..=at]);
            self.weigh(&format!("{name}.password"), password, audience, before);
        }
        let is_a_path = value.starts_with('/') && std::path::Path::new(value).exists();
        if !sounds_secret(name) || is_a_path {
            return;
        }
        if value.trim_start().starts_with(['{', '[']) || value.trim().contains('\n') {
            return self.file(name, value, audience);
        }
        let (value, context) = (value.trim(), format!("{name}="));
        match judge::is_a_label(name, value) {
            true if strength(value) == Strength::Placeholder => {}
            true => self.keep(name, value, audience, false, &context),
            false => self.weigh(name, value, audience, &context),
        }
    }

    /// Takes the secrets in a file of any shape.
    pub fn file(&mut self, name: &str, content: &str, audience: Audience) {
        for (key, value) in settings::pairs(content) {
            self.variable(&key, &value, audience);
        }
        // Output is masked a line at a time, so each line of a key is a secret of its own.
        for line in shapes::private_keys(content.as_bytes()) {
            self.keep(name, &content[line], audience, true, "");
        }
        for secret in settings::unnamed(name, content) {
            self.weigh(name, secret, audience, &format!("{name}="));
        }
        for guess in settings::random_strings(content).take(MOST_GUESSES - self.guesses) {
            self.guesses += 1;
            self.keep(name, guess, audience, false, "");
        }
    }

    /// An ordinary word is a secret only after `context`, or masks would shred every text.
    fn weigh(&mut self, name: &str, value: &str, audience: Audience, context: &str) {
        match strength(value) {
            Strength::Placeholder => {}
            Strength::Word => self.keep(name, value, audience, false, context),
            Strength::Distinct => self.keep(name, value, audience, true, ""),
        }
    }

    fn keep(
        &mut self,
        name: &str,
        value: &str,
        audience: Audience,
        is_certain: bool,
        context: &str,
    ) {
        let plain = format!("{context}{value}");
        if let Some((index, _)) = self.forms.get(&plain) {
            let known = &mut self.known[*index];
            let is_a_forges = known.audience.min(audience) == Audience::Roll;
            known.audience =
                if is_a_forges { Audience::Roll } else { known.audience.max(audience) };
            known.is_certain |= is_certain;
            return;
        }
        if value.len() < judge::SHORTEST {
            return;
        }
        let mut name: String =
            name.chars().filter(|c| c.is_alphanumeric() || "_.-".contains(*c)).collect();
        let count = self.names.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count > 1 {
            name += &format!(".{count}");
        }
        let in_json = serde_json::Value::from(value).to_string();
        for form in [plain, format!("{context}{}", &in_json[1..in_json.len() - 1])] {
            self.forms.insert(form, (self.known.len(), context.len()));
        }
        self.known.push(KnownSecret { name, value: value.to_owned(), audience, is_certain });
    }

    /// `own_commands` are the owner's, whose secrets are theirs to give to a test.
    pub fn finish(mut self, own_commands: &[&str]) -> Result<Secrets> {
        for known in self.known.iter_mut().filter(|known| known.audience == Audience::Owner) {
            if own_commands.iter().any(|command| command.contains(&known.value)) {
                known.audience = Audience::Tests;
            }
        }
        let (texts, forms): (Vec<_>, _) = self.forms.into_iter().unzip();
        let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(texts);
        let finder = finder.context("too many secrets")?;
        Ok(Secrets { known: self.known, forms, finder, shaped: Mutex::default() })
    }
}

impl Secrets {
    /// Those among named values, and whatever has a secret's shape.
    pub fn among(variables: impl IntoIterator<Item = (String, String)>) -> Result<Self> {
        let mut gatherer = Gatherer::default();
        for (name, value) in variables {
            gatherer.variable(&name, &value, Audience::Tests);
        }
        gatherer.finish(&[])
    }

    /// Every secret in `bytes`, in order and without overlaps.
    pub fn find(&self, bytes: &[u8]) -> Vec<SecretMatch> {
        let known = self.finder.find_iter(bytes).filter_map(|found| {
            let (index, context) = self.forms[found.pattern()];
            let KnownSecret { name, is_certain, .. } = &self.known[index];
            let is_part_of_a_word =
                context > 0 && bytes.get(found.end()).is_some_and(u8::is_ascii_alphanumeric);
            let at = found.start() + context..found.end();
            (!is_part_of_a_word).then(|| SecretMatch {
                at,
                name: name.clone(),
                is_certain: *is_certain,
            })
        });
        let mut all: Vec<SecretMatch> = known.collect();
        let starts: HashSet<usize> = all.iter().map(|found| found.at.start).collect();
        for (at, kind) in shapes::find(bytes) {
            let name = match starts.contains(&at.start) {
                true => String::new(),
                false => self.remember(kind, &bytes[at.clone()]),
            };
            all.push(SecretMatch { at, name, is_certain: false });
        }
        // The sort is stable, so a known value stays ahead of its own shape.
        all.sort_by_key(|found| found.at.start);
        all.dedup_by(|later, earlier| {
            let overlaps = later.at.start < earlier.at.end;
            if overlaps {
                earlier.at.end = earlier.at.end.max(later.at.end);
                earlier.is_certain |= later.is_certain;
            }
            overlaps
        });
        all
    }

    /// Names a token that was found by its shape. A builder's check may hold a made-up one.
    fn remember(&self, kind: &str, token: &[u8]) -> String {
        let name = format!("{kind}.{}", &text::sha256(token)[..4]);
        let mut shaped = self.shaped.lock();
        if shaped.len() < MOST_GUESSES {
            shaped.insert(mask_of(&name), String::from_utf8_lossy(token).into_owned());
        }
        name
    }

    pub fn mask_bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let (mut masked, mut from) = (Vec::new(), 0);
        for SecretMatch { at, name, .. } in self.find(bytes) {
            masked.extend([&bytes[from..at.start], mask_of(&name).as_bytes()].concat());
            from = at.end;
        }
        if from == 0 { bytes.into() } else { [&masked[..], &bytes[from..]].concat().into() }
    }

    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask_bytes(text.as_bytes())).into_owned()
    }

    /// Puts back into a recorded command the values that a test may have.
    pub fn reveal(&self, command: &str) -> String {
        if !command.contains("[masked:") {
            return command.to_owned();
        }
        let open = self.known.iter().filter(|known| known.audience == Audience::Tests);
        let known = open.map(|known| (mask_of(&known.name), known.value.clone()));
        let shaped = self.shaped.lock().clone();
        let shaped = shaped.into_iter().filter(|(_, token)| !self.finder.is_match(token));
        known
            .chain(shaped)
            .fold(command.to_owned(), |text, (mask, value)| text.replace(&mask, &value))
    }

    /// The last place where unfinished output can be cut without cutting a secret in two.
    pub(super) fn safe_cut(&self, bytes: &[u8]) -> usize {
        let cut = bytes.len().saturating_sub(self.finder.max_pattern_len().max(shapes::LONGEST));
        let around = self.find(bytes).into_iter().find(|found| found.at.contains(&cut));
        around.map_or(cut, |found| found.at.end)
    }

    /// How much of these whole lines can be masked now. A private key has to wait for its end.
    pub(super) fn settled_length(lines: &[u8]) -> usize {
        shapes::start_of_open_key(lines).unwrap_or(lines.len())
    }
}

fn mask_of(name: &str) -> String {
    format!("[masked:{name}]")
}
