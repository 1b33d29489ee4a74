//! A key and a value as they are typed on the command line.

use anyhow::Result;
use serde_json::Value;

use super::Policy;
use super::settings::{SETTINGS, Setting};
use crate::config::yaml::Document;
use crate::error::refuse;
use crate::lang::msg;
use crate::text;

pub struct Key {
    pub setting: &'static Setting,
}

impl Key {
    /// In any case, and with `-` for `_`. `others` are the caller's own keys, for the hint.
    pub fn find(typed: &str, others: &[&'static str]) -> Result<Self> {
        let key = typed.trim().to_lowercase().replace('-', "_");
        if let Some(setting) = Setting::named(&key) {
            return Ok(Self { setting });
        }
        let typed = text::short(typed);
        let key = text::clip(&key, 80);
        let names = SETTINGS.iter().map(|setting| setting.key).chain(others.iter().copied());
        let distance = |name: &&str| {
            let ways = name.split('.').chain([*name]);
            ways.map(|way| strsim::damerau_levenshtein(&key, way)).min()
        };
        let nearest = names.min_by_key(distance).unwrap_or_default();
        Err(refuse(
            msg!("there is no setting `{typed}`"),
            msg!("the nearest is `{nearest}`; `roll config --list` shows them all"),
        ))
    }

    /// Checks the words as the parser would, and returns the value for the file.
    pub fn value(&self, words: &[String]) -> Result<Value> {
        let key = self.setting.key;
        let is_list = self.read(serde_yaml::Value::Sequence(Vec::new())).is_ok();
        let value = self.read(match words {
            [list] if is_list => split_list(list).into(),
            [word] => word.as_str().into(),
            _ if is_list => words.into(),
            _ => return Err(refuse(msg!("`{key}` takes one value"), "put it in quotes")),
        })?;
        match value {
            Value::Null => Err(refuse(
                msg!("`{key}` cannot be empty"),
                msg!("`roll config unset {key}` removes it"),
            )),
            value => Ok(value),
        }
    }

    fn read(&self, value: serde_yaml::Value) -> Result<Value> {
        let (document, mut policy) = (Document::typed(self.setting.key, value), Policy::default());
        for node in document.root().entries()? {
            (self.setting.read)(&node, &mut policy)?;
        }
        Ok((self.setting.show)(&policy))
    }
}

/// Reads `[a, b]` or `a,b`. A comma between braces is a part of a glob.
pub fn split_list(list: &str) -> Vec<String> {
    if let Ok(items) = crate::config::yaml::from_str(list) {
        return items;
    }
    let inside = list.trim().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let mut depth = 0;
    let is_gap = |c: char| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    let items =
        inside.unwrap_or(list).split(is_gap).map(|item| item.trim().trim_matches(['"', '\'']));
    items.filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
