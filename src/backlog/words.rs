//! The words of `policy/task-words.yaml`, which says what each [`Term`] means.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

/// Something that each language has its own words for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Term {
    Title,
    Key,
    Number,
    Description,
    Criteria,
    Type,
    Labels,
    Priority,
    Parent,
    BlockedBy,
    Blocks,
    Inward,
    Outward,
    Status,
    Resolution,
    Completed,
    Canceled,
    Archived,
    Finished,
    Dropped,
    Epic,
    Fix,
    Refactor,
    Story,
    Aside,
    Given,
    Step,
}

static WORDS: LazyLock<HashMap<Term, Vec<String>>> = LazyLock::new(|| {
    let languages: serde_yaml::Mapping =
        serde_yaml::from_str(include_str!("../../policy/task-words.yaml"))
            .expect("the words are valid");
    let mut all: HashMap<Term, Vec<String>> = HashMap::new();
    for language in languages.values() {
        for (term, words) in
            HashMap::<Term, Vec<String>>::deserialize(language).expect("the words are valid")
        {
            let known = all.entry(term).or_default();
            for word in words.iter().map(|word| fold(word)) {
                known.extend((!known.contains(&word)).then_some(word));
            }
        }
    }
    all
});

impl Term {
    /// Its words in every language, the best first, as [`fold`] leaves them.
    pub fn words(self) -> &'static [String] {
        WORDS.get(&self).map_or(&[], Vec::as_slice)
    }

    /// Whether `text` is one of its words.
    pub fn is(self, text: &str) -> bool {
        text.len() < 200 && self.words().contains(&fold(text))
    }

    /// Whether `text` is one of its words and then perhaps a remark, as in `Done (in 1.2)`.
    pub fn heads(self, text: &str) -> bool {
        let text = text.trim_start_matches(|c: char| c.is_ascii() && !c.is_ascii_alphabetic());
        let head = text.split(['(', '（', '[', ':', '：', '—', '–']).next().unwrap_or(text);
        self.is(text) || self.is(head.split(" - ").next().unwrap_or(head))
    }

    /// Whether the first word of `text` is one of its words.
    pub fn starts(self, text: &str) -> bool {
        text.split_whitespace().next().is_some_and(|word| self.is(word))
    }
}

/// The letters and digits of `text`, in lower case and without accents. Text that has none, such as
/// a tick, stands for its first sign.
pub fn fold(text: &str) -> String {
    let letters = text.nfd().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase);
    Some(String::from_iter(letters))
        .filter(|letters| !letters.is_empty())
        .unwrap_or_else(|| text.trim().chars().take(1).collect())
}
