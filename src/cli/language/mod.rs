//! Which language the owner reads: `--lang`, `ROLL_LANG`, the setting, and then the locale.

mod usage;

use std::env;
use std::sync::OnceLock;

use anyhow::Result;

use super::line::Line;
use super::print;
use crate::config::yaml::Document;
use crate::lang::{self, Lang};
use crate::workspace;

pub use usage::{answer, translate};

static SOURCE: OnceLock<Option<&str>> = OnceLock::new();

/// The flag, variable or setting that named the language, unless it is the default.
pub fn source() -> Option<&'static str> {
    *SOURCE.get()?
}

/// Settles the language before the arguments are parsed, because help and usage errors need it.
pub fn choose(line: &Line) {
    let mut warnings = Vec::new();
    let mut named = |source: &str, tag: String| {
        let lang = Lang::from_tag(&tag);
        if lang.is_none() {
            warnings.push(format!(
                "{source} names the language `{tag}`, and Roll speaks only `en` and `zh`"
            ));
        }
        lang
    };
    let from_locale = || {
        let mut names = ["LC_ALL", "LC_MESSAGES", "LANG"].into_iter();
        let (tag, name) = names.find_map(|name| Some((variable(name)?, name)))?;
        Some((Lang::from_tag(&tag)?, name))
    };
    let (owner, source) = (line.lang.and_then(Lang::from_tag).zip(Some("--lang")))
        .or_else(|| named("ROLL_LANG", variable("ROLL_LANG")?).zip(Some("ROLL_LANG")))
        .or_else(|| named("config.yaml", load_setting()?).zip(Some("`roll config lang`")))
        .or_else(from_locale)
        .unzip();
    SOURCE.get_or_init(|| source);
    lang::choose(owner.unwrap_or(Lang::En), line.has("--json"));
    warnings.iter().for_each(print::warn);
}

/// Reads the value of `--lang`.
pub fn parse(tag: &str) -> Result<Lang, &'static str> {
    Lang::from_tag(tag).ok_or("Roll speaks `en` and `zh`")
}

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// A file that cannot be read is reported by `roll config`, and must not stop every command.
fn load_setting() -> Option<String> {
    let file = Document::load(&workspace::find_home().ok()?.join("config.yaml")).ok()??;
    file.root().get("lang")?.text().ok()
}
