//! A release's notes, and their place in a changelog. A card's title stays text in both.

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};
use semver::Version;

use super::{Name, Plan, Shipped};
use crate::evidence::view::inert;
use crate::ids::CardKind;

impl Plan {
    /// Markdown, for the changelog and the pull request.
    pub fn notes(&self) -> String {
        self.list(|heading| format!("### {heading}\n\n"), |title| inert(title, 400))
    }

    /// For the tag.
    pub fn plain_notes(&self) -> String {
        self.list(|heading| format!("{heading}\n"), str::to_owned)
    }

    /// The cards by kind, with each heading and each title as these give it.
    pub fn list(&self, head: fn(&str) -> String, show: fn(&str) -> String) -> String {
        let heading = |card: &Shipped| match card.id.kind() {
            CardKind::Story => "Added",
            CardKind::Refactor | CardKind::Idea => "Changed",
            CardKind::Fix => "Fixed",
        };
        let section = |name| {
            let cards = self.cards.iter().filter(|card| heading(card) == name);
            // With the ID first, no title starts a line.
            let items: String =
                cards.map(|card| format!("- {}: {}\n", card.id, show(&card.title))).collect();
            (!items.is_empty()).then(|| head(name) + &items)
        };
        ["Added", "Changed", "Fixed"].into_iter().filter_map(section).collect::<Vec<_>>().join("\n")
    }
}

struct Heading<'a> {
    level: HeadingLevel,
    start: usize,
    end: usize,
    text: &'a str,
}

impl Heading<'_> {
    /// Only its first word names a release: "Require TLS 1.3" does not.
    fn version(&self) -> Option<Version> {
        let words = self.text.split(|c: char| c.is_whitespace() || "#[]():,*`".contains(c));
        let mut words = words.filter(|word| word.contains(char::is_alphanumeric)).peekable();
        words.next_if(|word| ["version", "release"].contains(&word.to_lowercase().as_str()));
        Name::parse(words.next()?).map(|name| name.version)
    }
}

fn headings(changelog: &str) -> Vec<Heading<'_>> {
    let found =
        Parser::new(changelog).into_offset_iter().filter_map(|(event, range)| match event {
            Event::Start(Tag::Heading { level, .. }) => {
                Some(Heading { level, start: range.start, end: range.end, text: &changelog[range] })
            }
            _ => None,
        });
    found.collect()
}

pub fn has_section(changelog: &str, version: &Version) -> bool {
    headings(changelog).iter().any(|heading| heading.version().as_ref() == Some(version))
}

/// Adds a section above the newest one, unless the owner has written it already. What they wrote
/// under "Unreleased" becomes its start.
pub fn add_section(changelog: &str, version: &Version, day: &str, notes: &str) -> String {
    if has_section(changelog, version) {
        return changelog.to_owned();
    }
    let changelog = if changelog.trim().is_empty() { "# Changelog\n" } else { changelog };
    let (all, newline) =
        (headings(changelog), if changelog.contains("\r\n") { "\r\n" } else { "\n" });
    let newest = all.iter().find(|heading| heading.version().is_some());
    let unreleased = all
        .iter()
        .take_while(|heading| heading.version().is_none())
        .find(|heading| heading.text.to_lowercase().contains("unreleased"));
    let first = newest.or(all.iter().find(|heading| heading.level == HeadingLevel::H2));
    let start = unreleased.map(|heading| heading.end).or(first.map(|heading| heading.start));
    let start = start.unwrap_or(changelog.len());
    let end = unreleased.map_or(start, |above| {
        let ends = |next: &&Heading| {
            next.start >= start && (next.level <= above.level || next.version().is_some())
        };
        all.iter().find(ends).map_or(changelog.len(), |next| next.start)
    });
    let title = match newest.or(unreleased).map(|heading| heading.text) {
        Some(like) if like.contains("# [") => format!("## [{version}] - {day}"),
        Some(like) if like.contains("# v") => format!("## v{version} - {day}"),
        _ => format!("## {version} - {day}"),
    };
    let notes = notes.trim_end().replace('\n', newline);
    let blocks = [&changelog[..start], &title, &changelog[start..end], &notes];
    let blocks = blocks.map(|block| block.trim_matches(['\r', '\n']));
    let blocks: Vec<&str> = blocks.into_iter().filter(|block| !block.trim().is_empty()).collect();
    let rest = &changelog[end..];
    blocks.join(&newline.repeat(2)) + &newline.repeat(if rest.is_empty() { 1 } else { 2 }) + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn added(changelog: &str) -> String {
        add_section(changelog, &Version::new(1, 1, 0), "DAY", "### Added\n\n- US-1: a\n")
    }

    #[test]
    fn a_section_goes_above_the_newest_in_the_files_own_style() {
        assert_eq!(added(""), "# Changelog\n\n## 1.1.0 - DAY\n\n### Added\n\n- US-1: a\n");
        assert_eq!(
            added("# Log\r\n\r\n```\r\n## 9.0.0\r\n```\r\n\r\n## v1.0.0\r\nold"),
            "# Log\r\n\r\n```\r\n## 9.0.0\r\n```\r\n\r\n## v1.1.0 - DAY\r\n\r\n### Added\r\n\r\n- US-1: a\r\n\r\n## v1.0.0\r\nold"
        );
    }

    #[test]
    fn unreleased_notes_become_the_releases_own() {
        assert_eq!(
            added("## [Unreleased]\n\n- mine\n\n## [1.0.0] - then\n"),
            "## [Unreleased]\n\n## [1.1.0] - DAY\n\n- mine\n\n### Added\n\n- US-1: a\n\n## [1.0.0] - then\n"
        );
    }

    #[test]
    fn only_a_headings_first_word_names_a_release() {
        let names_it = |heading| has_section(heading, &Version::new(1, 3, 0));
        for heading in
            ["## [1.3.0](x) - day", "# Version 1.3", "Release v1.3.0\n---", "## 🚀 1.3.0"]
        {
            assert!(names_it(heading), "{heading}");
        }
        for heading in ["### Require TLS 1.3", "## 1.2.0 (before 1.3.0)", "## Release of 1.3.0"] {
            assert!(!names_it(heading), "{heading}");
        }
    }

    #[test]
    fn a_section_is_never_added_twice() {
        let once = added("# Changelog\n\n## 1.1.0-rc.1\n");
        assert!(once.contains("## 1.1.0 - DAY"));
        assert_eq!(added(&once), once);
    }
}
