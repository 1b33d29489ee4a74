//! Finds the pages of a project's docs, conventions and skills that mix English and Chinese.
//!
//! Only prose counts. Each language borrows the other's names and terms, so a line is English or
//! Chinese only when it has the small words that sentences are made with.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::{Doctor, attempt};
use crate::error::describe;
use crate::files::{self, MIB};
use crate::lang::{Lang, msg};
use crate::project::finding::{HealthCheck, HealthFinding};
use crate::text;

/// Searched to any depth, besides the pages at the top of the project.
const FOLDERS: [&str; 13] = [
    "doc",
    "docs",
    "guide",
    "conventions",
    "skills",
    "roles",
    ".roll/conventions",
    ".roll/roles",
    ".roll/skills",
    ".roll/templates",
    ".claude/agents",
    ".claude/commands",
    ".claude/skills",
];

/// A page that holds this is bilingual on purpose.
const EXEMPTION: &str = "<!-- roll:bilingual -->";

const SMALL_ENGLISH_WORDS: &str = "a an and are as at be before by can do does for from has have if \
    in is it must never not of on or should that the then this to was we when will with you your";
const SMALL_CHINESE_WORDS: &str = "的了是在不和与或请要会把被将为这那你我们先再都也就，。；！？";

/// Quotations, addresses and paths, which any page may have in either language.
static NOT_PROSE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r#""[^"]*"|“[^”]*”|「[^」]*」|《[^》]*》|[\w&&[:ascii:]]+[/@][[:graph:]]+"#)
});

static HTML_PROSE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"^\s*<(p|li|td|h[1-6]|div|summary)\b"));
static MARKUP: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"<a\b.*?</a>|<code\b.*?</code>|<[^>]*>"));

impl Doctor {
    pub fn mixed_languages(&self) -> Vec<HealthFinding> {
        let check = HealthCheck("pages");
        match &self.workspace {
            Ok(workspace) => attempt(check, "make it a folder that you may read", || {
                audit(check, workspace.root())
            }),
            Err(error) => {
                let why = describe(error);
                vec![check.unknown(msg!("no project was checked: {why}"))]
            }
        }
    }
}

fn audit(check: HealthCheck, root: &Path) -> Result<Vec<HealthFinding>> {
    let (pages, mut findings) = (list_pages(root)?, Vec::new());
    for path in &pages {
        let name = path.strip_prefix(root)?.to_string_lossy();
        let page = match files::load_text(path, 4 * MIB) {
            Ok(page) => page.unwrap_or_default().text,
            Err(error) => {
                findings.push(check.unknown(describe(&error)).about(&name));
                continue;
            }
        };
        for (line, lang) in strays(&page) {
            let warning = check.warning(match lang {
                Lang::En => "this is English, on a page that is mostly Chinese",
                Lang::Zh => "this is Chinese, on a page that is mostly English",
            });
            findings
                .push(warning.at(&name, line).fix("translate it, or give it a page of its own"));
        }
    }
    if findings.is_empty() {
        let pages = text::count(pages.len(), "page");
        findings.push(check.ok(msg!("no languages are mixed in {pages}")));
    }
    Ok(findings)
}

/// Links are not followed. A changelog is left out, because it quotes the cards' titles.
fn list_pages(root: &Path) -> Result<Vec<PathBuf>> {
    let mut pages = Vec::new();
    let mut folders = Vec::from(FOLDERS.map(|folder| root.join(folder)));
    folders.retain(|folder| !folder.is_symlink());
    folders.push(root.to_owned());
    while let Some(folder) = folders.pop() {
        for entry in files::list_visible(&folder)? {
            let kind = entry.file_type()?;
            let name = entry.file_name().to_string_lossy().to_lowercase();
            if name.starts_with("changelog") || name == "node_modules" {
                continue;
            }
            if kind.is_dir() && folder != root {
                folders.push(entry.path());
            } else if kind.is_file()
                && [".md", ".mdx", ".markdown"].iter().any(|it| name.ends_with(it))
            {
                pages.push(entry.path());
            }
        }
    }
    pages.sort();
    Ok(pages)
}

/// The first line of each passage that is not in the page's main language, with its own language.
fn strays(page: &str) -> Vec<(usize, Lang)> {
    if Parser::new(page).any(
        |it| matches!(it, Event::Html(html) | Event::InlineHtml(html) if html.contains(EXEMPTION)),
    ) {
        return Vec::new();
    }
    let prose = prose_by_line(page);
    let lines_in = |is_in: fn(&str) -> bool| -> Vec<usize> {
        prose.iter().filter(|(_, text)| is_in(text)).map(|(line, _)| *line).collect()
    };
    let (english, chinese) = (lines_in(is_english), lines_in(is_chinese));
    // With as many lines of each, the language that comes first is the main one.
    let is_mainly_english = (english.len(), chinese.first()) >= (chinese.len(), english.first());
    // Terse English, such as a list of rules, may have no small word at all.
    let words = prose.values().flat_map(|text| text.split(|c: char| !c.is_ascii_alphabetic()));
    let characters = prose.values().flat_map(|text| text.chars()).filter(|&c| is_han(c)).count();
    let is_terse = english.is_empty() && words.filter(|word| word.len() > 1).count() > characters;
    let (lines, lang) =
        if is_mainly_english || is_terse { (chinese, Lang::Zh) } else { (english, Lang::En) };
    let passages = lines.chunk_by(|line, next| line + 1 == *next);
    passages.map(|passage| (passage[0], lang)).collect()
}

/// Each line's text without front matter, code, markup, links and quotations. An alert, as in
/// `> [!NOTE]`, is no quotation.
fn prose_by_line(page: &str) -> BTreeMap<usize, String> {
    let line_ends: Vec<usize> = page.match_indices('\n').map(|(at, _)| at).collect();
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_GFM | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let (mut lines, mut hidden) = (BTreeMap::<usize, String>::new(), 0);
    for (event, range) in Parser::new_ext(page, options).into_offset_iter() {
        let line = line_ends.partition_point(|&end| end < range.start) + 1;
        match event {
            Event::Start(tag) if holds_no_prose(tag.to_end()) => hidden += 1,
            Event::End(tag) if holds_no_prose(tag) => hidden -= 1,
            Event::Start(Tag::TableCell) => lines.entry(line).or_default().push('|'),
            Event::Text(text) if hidden == 0 => lines.entry(line).or_default().push_str(&text),
            Event::Html(html) if hidden == 0 && HTML_PROSE.is_match(&html) => {
                lines.entry(line).or_default().push_str(&MARKUP.replace_all(&html, " "));
            }
            _ => {}
        }
    }
    for text in lines.values_mut() {
        *text = NOT_PROSE.replace_all(text, " ").into_owned();
    }
    lines
}

fn holds_no_prose(tag: TagEnd) -> bool {
    use TagEnd::{BlockQuote, CodeBlock, Image, Link, MetadataBlock};
    matches!(tag, BlockQuote(None) | CodeBlock | Image | Link | MetadataBlock(_))
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{3400}'..='\u{9FFF}')
}

/// Whether it has a run of four words or more that is no name or title.
fn is_english(line: &str) -> bool {
    line.split(|c: char| is_han(c) || "|、，。；：（）".contains(c)).any(|run| {
        let words = run
            .split_whitespace()
            .map(|word| word.trim_matches(|c: char| c.is_ascii_punctuation()));
        let words: Vec<&str> = words.filter(|word| word.starts_with(char::is_alphabetic)).collect();
        let lower_case = words.iter().filter(|word| word.starts_with(char::is_lowercase)).count();
        let has_small_word = SMALL_ENGLISH_WORDS.split_whitespace().any(|it| words.contains(&it));
        words.len() >= 4 && lower_case >= 3 && has_small_word
    })
}

/// Whether it has a sentence, or more characters in a row than a name has.
fn is_chinese(line: &str) -> bool {
    let is_japanese = line.contains(|c| matches!(c, '\u{3040}'..='\u{30FF}'));
    let runs = || line.split(|c| !is_han(c)).map(|run| run.chars().count());
    let has_small_word = line.contains(|c| SMALL_CHINESE_WORDS.contains(c));
    let is_sentence = has_small_word && runs().sum::<usize>() >= 5;
    !is_japanese && (is_sentence || runs().any(|length| length > 12))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ENGLISH: &str = "Run the tests before you commit.\n\nIt takes a minute or so.\n\n";
    const CHINESE: &str = "提交之前请先运行测试。\n\n这大约需要一分钟。\n\n";

    #[test]
    fn a_passage_in_the_other_language_is_named_once_by_its_first_line() {
        let page = format!("{ENGLISH}{ENGLISH}不要跳过任何检查，\n也不要修改它们。\n");
        assert_eq!(strays(&page), [(9, Lang::Zh)]);
        let page =
            format!("{CHINESE}- 注意 Never **skip** the `lint` step.\n").replace('\n', "\r\n");
        assert_eq!(strays(&page), [(5, Lang::En)]);
        assert_eq!(strays("这是一个记账的工具。\nThis is a tool for books.\n"), [(2, Lang::En)]);
        assert_eq!(strays(&format!("{EXEMPTION}\n\n{ENGLISH}{CHINESE}")), []);
    }

    #[test]
    fn alerts_html_and_terse_rules_are_prose() {
        let stray = "不要跳过任何检查。";
        for (more, line) in [
            (format!("> [!NOTE]\n> {stray}"), 6),
            (format!("<p align=\"center\">{stray}</p>"), 5),
            (format!("Write `{EXEMPTION}` there.\n\n{stray}"), 7),
        ] {
            assert_eq!(strays(&format!("{ENGLISH}{more}\n")), [(line, Lang::Zh)], "{more}");
        }
        let rules = "- Use tabs\n- Keep commits small\n- Prefer early returns\n- Avoid globals\n";
        assert_eq!(strays(&format!("{rules}- {stray}\n")), [(5, Lang::Zh)]);
    }

    #[test]
    fn code_names_links_and_quotations_are_not_prose() {
        for chinese in [
            "",
            "Type `这是一段代码，不是正文` there.",
            "```\n这是一段代码，不是正文。\n```",
            "Thanks to 张三, 欧阳修 and 阿里巴巴集团.",
            "[这是中文版的说明](README.zh.md) | 简体中文",
            "It prints \"找不到这个文件，请重试\".",
            "> 这是别人说过的一句话。",
            "<!-- 这是一条不显示的注释。 -->",
        ] {
            assert_eq!(strays(&format!("{ENGLISH}{chinese}\n")), [], "{chinese}");
        }
        for english in [
            "",
            "运行 `this is not a sentence` 即可。",
            "我们使用 Visual Studio Code 和 The Lord of the Rings 主题。",
            "先执行 git pull，再执行 npm run build 和 cargo test。",
            "详见 https://example.com/how-to/do-it-in-a-day 和 docs/a/the/of.md。",
            "| in | on | to | of |\n|-|-|-|-|",
        ] {
            assert_eq!(strays(&format!("{CHINESE}{english}\n")), [], "{english}");
        }
        assert_eq!(
            strays(&format!("---\ndescription: Use it when the tests fail\n---\n{CHINESE}")),
            []
        );
    }

    #[test]
    fn rolls_own_pages_keep_to_one_language_each() {
        let findings = audit(HealthCheck("pages"), Path::new(env!("CARGO_MANIFEST_DIR"))).unwrap();
        assert!(findings.iter().all(|finding| finding.subject.is_none()), "{findings:#?}");
    }
}
