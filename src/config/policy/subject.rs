//! `commit.subject`: the first line of the commit that a card lands as.

use std::sync::LazyLock;

use anyhow::Result;
use regex::{Captures, Regex};

use crate::config::yaml::Node;
use crate::ids::{CardId, CardKind};
use crate::lang::msg;
use crate::text;

const USUAL: &str = "{id}: {title}";
const BLANKS: [&str; 4] = ["id", "title", "lower_title", "type"];
const MOST_COLUMNS: usize = 200;

static BLANK: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"\{([^{}]*)\}"));

/// One line that has `{id}`, and no blank that Roll does not know.
#[derive(Clone, Debug, PartialEq)]
pub struct SubjectTemplate(String);

impl Default for SubjectTemplate {
    fn default() -> Self {
        Self(USUAL.to_owned())
    }
}

impl SubjectTemplate {
    pub(super) fn read(node: &Node) -> Result<Self> {
        if node.is_map() {
            let hint = msg!("put it in quotes, as in \"{USUAL}\"");
            return Err(node.wrong("is read as a table, because it starts with a brace", hint));
        }
        let pattern = text::one_line(&node.text()?);
        let blanks: Vec<String> =
            BLANK.captures_iter(&pattern).map(|it| it[1].to_owned()).collect();
        if let Some(unknown) = blanks.iter().find(|name| !BLANKS.contains(&name.as_str())) {
            let name = format!("{{{unknown}}}");
            let known = BLANKS.map(|name| format!("{{{name}}}")).join(", ");
            return Err(
                node.wrong(msg!("cannot hold `{name}`"), msg!("use only these blanks: {known}"))
            );
        }
        if !pattern.contains("{id}") {
            let blank = "{id}";
            let hint = msg!("add {}, since the history has to name the card", blank);
            return Err(node.wrong(msg!("cannot be `{pattern}`"), hint));
        }
        Ok(Self(pattern))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// A long title is cut, so that what follows it stays.
    pub fn of(&self, card: &CardId, title: &str) -> String {
        let room = MOST_COLUMNS.saturating_sub(self.fill(card, "").len()).max(20);
        let title = text::clip(&text::one_line(title), room);
        match self.fill(card, &title) {
            // The history would read it as undoing some other commit.
            subject if subject.to_lowercase().starts_with("revert") => {
                Self::default().fill(card, &title)
            }
            subject => subject,
        }
    }

    /// The title in a subject that [`Self::of`] made.
    pub fn title_in<'a>(&self, card: &CardId, subject: &'a str) -> Option<&'a str> {
        let frame = self.fill(card, "\n");
        let (before, after) = frame.split_once('\n')?;
        let title = subject.strip_prefix(before)?;
        // A host adds the pull request's number after it.
        if after.is_empty() { Some(title) } else { Some(title.rsplit_once(after)?.0) }
    }

    fn fill(&self, card: &CardId, title: &str) -> String {
        let fill = |blank: &Captures| match (&blank[1], card.kind()) {
            ("id", _) => card.to_string(),
            ("title", _) => title.to_owned(),
            ("lower_title", _) => {
                let (first, rest) = title.split_at(title.find(' ').unwrap_or(title.len()));
                format!("{}{rest}", first.to_lowercase())
            }
            (_, CardKind::Fix) => "fix".to_owned(),
            (_, CardKind::Refactor) => "refactor".to_owned(),
            (_, CardKind::Story | CardKind::Idea) => "feat".to_owned(),
        };
        BLANK.replace_all(&self.0, fill).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subject(pattern: &str, card: &str, title: &str) -> String {
        SubjectTemplate(pattern.to_owned()).of(&card.parse().unwrap(), title)
    }

    #[test]
    fn the_blanks_are_filled_once_and_the_id_outlasts_a_long_title() {
        let pattern = "{type}: {lower_title} ({id})";
        assert_eq!(
            subject(pattern, "FIX-1", "Keep {id} in JSON"),
            "fix: keep {id} in JSON (FIX-1)"
        );
        assert_eq!(subject("{type}({id}): {title}", "US-1", "A\nb"), "feat(US-1): A b");
        let long = subject(pattern, "REFACTOR-1", &"word ".repeat(100));
        assert!(long.ends_with("… (REFACTOR-1)") && long.chars().count() <= MOST_COLUMNS, "{long}");
    }

    #[test]
    fn a_title_cannot_make_the_commit_a_revert() {
        assert_eq!(subject("{title} ({id})", "US-1", "Revert US-2"), "US-1: Revert US-2");
    }

    #[test]
    fn the_title_can_be_read_back() {
        let (pattern, card) =
            (SubjectTemplate("{type}: {title} ({id})".into()), "US-1".parse().unwrap());
        assert_eq!(pattern.title_in(&card, "feat: Add (a) (US-1) (#7)"), Some("Add (a)"));
        assert_eq!(pattern.title_in(&card, "US-1: Add"), None);
    }
}
