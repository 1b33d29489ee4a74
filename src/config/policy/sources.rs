//! The files that a policy is read from, and which line of them decides each setting.

use std::path::Path;

use anyhow::Result;

use super::former::{self, AGENTS, FORMER, Former, LOCAL};
use super::settings::{Read, SETTINGS, Setting};
use super::{DailyBudget, FILE, Policy, Profile, Require};
use crate::config::yaml::{Document, Node};
use crate::files::{self, MIB};

pub struct PolicyFiles {
    files: Vec<(&'static str, Document)>,
    /// Those that are not YAML, and have nothing that would count.
    skipped: Vec<&'static str>,
}

impl PolicyFiles {
    pub fn load(root: &Path) -> Result<Self> {
        let own = Document::load(&root.join(FILE))?.map(|document| (FILE, document));
        let mut sources = Self { files: own.into_iter().collect(), skipped: Vec::new() };
        for name in [LOCAL, AGENTS] {
            let path = root.join(name);
            let Some(file) = files::load_text(&path, MIB)? else { continue };
            // A mistake in one of these stops every command only if it may hide a setting.
            let counts = FORMER.iter().filter(|former| former.file == name).any(|former| {
                former.key.rsplit('.').next().is_some_and(|key| file.text.contains(key))
            });
            if name == AGENTS && !counts {
                continue;
            }
            match Document::parse(&path, &file.text) {
                Ok(document) => sources.files.push((name, document)),
                Err(error) if counts => return Err(error),
                Err(_) => sources.skipped.push(name),
            }
        }
        Ok(sources)
    }

    #[cfg(test)]
    pub(super) fn of(files: &[(&'static str, &str)]) -> Result<Self> {
        let parse = |&(name, text): &(&'static str, &str)| {
            Ok((name, Document::parse(Path::new(name), text)?))
        };
        Ok(Self { files: files.iter().map(parse).collect::<Result<_>>()?, skipped: Vec::new() })
    }

    pub fn read(&self) -> Result<Policy> {
        let mut policy = Policy::default();
        if let Some(own) = self.file(FILE) {
            check_keys(&own.root())?;
            policy.warnings = own.take_warnings();
        }
        for setting in SETTINGS {
            if let Some((node, read)) = self.find(setting) {
                read(&node, &mut policy)?;
            }
        }
        if policy.profile == Profile::Verified {
            policy.evidence.require = Require::Proven;
        }
        Ok(Policy { unused: self.unused(), ..policy })
    }

    /// The value that decides `setting` in `policy`, which was read from these files.
    pub fn origin(&self, setting: &Setting, policy: &Policy) -> Option<Node<'_>> {
        let is_overruled = setting.key == "evidence.require" && policy.profile == Profile::Verified;
        let setting = if is_overruled { Setting::named("profile")? } else { setting };
        Some(self.find(setting)?.0)
    }

    fn file(&self, name: &str) -> Option<&Document> {
        self.files.iter().find(|(file, _)| *file == name).map(|(_, document)| document)
    }

    fn node(&self, file: &str, key: &str) -> Option<Node<'_>> {
        let root = self.file(file)?.root();
        key.split('.').try_fold(root, |node, key| node.get(key))
    }

    fn find(&self, setting: &Setting) -> Option<(Node<'_>, Read)> {
        let former = |former: &Former| Some((self.node(former.file, former.key)?, former.read));
        // For any other key, null is as good as absent.
        let no_budget = || {
            let limits = self.node(FILE, "limits").filter(|_| setting.key == DailyBudget::KEY)?;
            limits.entries().ok()?.into_iter().find(|node| node.key() == "budget_usd")
        };
        (self.node(FILE, setting.key).or_else(no_budget).map(|node| (node, setting.read)))
            .or_else(|| FORMER.iter().filter(|it| it.now == setting.key).find_map(former))
    }

    /// The TypeScript Roll's keys that have no counterpart, or whose counterpart is set.
    fn unused(&self) -> Vec<String> {
        let mut unused: Vec<String> = self.skipped.iter().map(|&name| name.to_owned()).collect();
        for (file, document) in self.files.iter().filter(|(file, _)| *file != AGENTS) {
            let honoured = || FORMER.iter().filter(|former| former.file == *file);
            let is_old = |top: &Node| *file == LOCAL || former::SECTIONS.contains(&top.key());
            for top in document.root().entries().into_iter().flatten().filter(is_old) {
                let section = format!("{}.", top.key());
                let mut keys = match top.entries() {
                    Ok(inner) if honoured().any(|former| former.key.starts_with(&section)) => {
                        inner.iter().map(|inner| format!("{section}{}", inner.key())).collect()
                    }
                    _ => vec![top.key().to_owned()],
                };
                keys.retain(|key| {
                    !honoured().any(|it| it.key == key && self.node(FILE, it.now).is_none())
                });
                unused.extend(keys);
            }
        }
        unused
    }
}

/// Warns of each key that is in no table, and refuses a section that is not a map.
fn check_keys(top: &Node) -> Result<()> {
    let section_of = |setting: &Setting| setting.key.split_once('.').map_or(setting.key, |it| it.0);
    let known: Vec<_> = SETTINGS.iter().map(section_of).collect();
    top.expect_keys_besides(&known, &former::SECTIONS)?;
    for entry in top.entries()? {
        let inside = |setting: &Setting| setting.key.strip_prefix(entry.key())?.strip_prefix('.');
        let known: Vec<_> = SETTINGS.iter().filter_map(inside).collect();
        if !known.is_empty() {
            entry.expect_keys(&known)?;
        }
    }
    Ok(())
}
