//! Which language the owner reads: `--lang`, `ROLL_LANG`, the setting, and then the locale.

mod usage;

use std::env;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;

use super::print;
use super::raw_args::RawArgs;
use crate::config::yaml::Document;
use crate::config::{LANG, machine_file};
use crate::error::describe;
use crate::lang::{self, Lang, msg};
use crate::workspace;

pub use usage::{answer, translate};

static SOURCE: OnceLock<Option<&str>> = OnceLock::new();

/// The flag, variable or setting that named the language, unless it is the default.
pub fn source() -> Option<&'static str> {
    *SOURCE.get()?
}

/// Settles the language before the arguments are parsed, because help and usage errors need it.
pub fn choose(typed: &RawArgs) {
    let mut warnings = Vec::new();
    let mut named = |source: &str, tag: String| {
        let lang = Lang::from_tag(&tag);
        if lang.is_none() {
            warnings.push(msg!(
                "{source} names the language `{tag}`, and Roll speaks only `en` and `zh`"
            ));
        }
        lang
    };
    let mut unread = None;
    let mut from_setting = || {
        // A command that needs Roll's home says itself that there is none.
        let home = workspace::find_home().ok()?;
        load_setting(&home).unwrap_or_else(|error| {
            unread = Some(describe(&error));
            None
        })
    };
    let from_locale = || {
        let mut names = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter();
        let (tag, name) = names.find_map(|name| Some((variable(name)?, name)))?;
        Some((Lang::from_tag(&tag)?, name))
    };
    let (owner, source) = (typed.lang.and_then(Lang::from_tag).zip(Some("--lang")))
        .or_else(|| named("ROLL_LANG", variable("ROLL_LANG")?).zip(Some("ROLL_LANG")))
        .or_else(|| named("config.yaml", from_setting()?).zip(Some("`roll config lang`")))
        .or_else(from_locale)
        .unzip();
    SOURCE.get_or_init(|| source);
    lang::choose(owner.unwrap_or(Lang::En), typed.has("--json"));
    warnings.iter().chain(&unread).for_each(print::warn);
}

/// Reads the value of `--lang`.
pub fn parse(tag: &str) -> Result<Lang, &'static str> {
    Lang::from_tag(tag).ok_or("Roll speaks `en` and `zh`")
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn load_setting(home: &Path) -> Result<Option<String>> {
    let Some(file) = Document::load(&machine_file(home))? else { return Ok(None) };
    file.root().read(LANG, |node| node.text())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_that_cannot_be_read_is_not_taken_for_an_absent_one() {
        let home = tempfile::tempdir().unwrap();
        let load = |text: &str| {
            std::fs::write(machine_file(home.path()), text).unwrap();
            load_setting(home.path())
        };
        assert_eq!(load("lang: zh\n").unwrap().as_deref(), Some("zh"));
        assert_eq!(load("other: 1\n").unwrap(), None);
        for wrong in ["lang: [zh\n", "lang: [zh]\n"] {
            assert!(describe(&load(wrong).unwrap_err()).contains("config.yaml:"), "{wrong}");
        }
    }
}
