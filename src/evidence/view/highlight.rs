//! Colours source code, with a handful of classes that the stylesheet gives their colours.
//!
//! Grammars are loaded only for a file that has one, and highlighting is a courtesy: past its
//! time, on a very long line or on a grammar's error, the code is shown plain.

use std::sync::LazyLock;
use std::time::Instant;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

use crate::templates::push_escaped;
use crate::text;

const LONGEST_LINE: usize = 400;

/// Endings that name their own grammar.
const OWN: &str = "rs py js json java c cpp cs go rb php sh sql css html xml yaml md lua pl r \
    scala hs ml erl clj groovy tex m mm d bat tcl lisp";

/// Endings and names that borrow one.
const BORROWED: [(&str, &str); 13] = [
    ("js", "mjs cjs jsx ts tsx mts cts"),
    ("cpp", "h cc cxx hh hpp"),
    ("sh", "bash zsh bats"),
    ("yaml", "yml"),
    ("html", "htm vue svelte hbs"),
    ("xml", "svg csproj plist"),
    ("css", "scss less"),
    ("py", "pyi"),
    ("rb", "rake gemspec Gemfile Rakefile"),
    ("groovy", "gradle"),
    ("scala", "kt kts sbt"),
    ("json", "jsonc jsonl"),
    ("make", "mk Makefile makefile GNUmakefile"),
];

static GRAMMARS: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// The first prefix that fits a scope gives its class.
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "c"),
        ("string", "s"),
        ("markup.raw", "s"),
        ("constant", "n"),
        ("keyword.operator", ""),
        ("keyword", "k"),
        ("storage", "k"),
        ("entity", "f"),
        ("markup.heading", "f"),
        ("support", "n"),
    ];
    classes.map(|(name, class)| (Scope::new(name).expect("a valid scope"), class)).to_vec()
});

pub fn grammar_for(path: &str) -> Option<&'static SyntaxReference> {
    let ending = path.rsplit(['.', '/']).next()?;
    let has = |endings: &str| endings.split(' ').any(|known| known == ending);
    let borrowed = BORROWED.iter().find(|(_, endings)| has(endings)).map(|(own, _)| *own);
    let ending = borrowed.or(has(OWN).then_some(ending))?;
    GRAMMARS.find_syntax_by_extension(ending)
}

/// Follows one side of one hunk, line by line.
#[derive(Clone)]
pub struct Highlighter {
    state: Option<(ParseState, ScopeStack)>,
    deadline: Instant,
}

impl Highlighter {
    pub fn new(grammar: Option<&SyntaxReference>, deadline: Instant) -> Self {
        let grammar = grammar.filter(|_| Instant::now() < deadline);
        Self { state: grammar.map(|g| (ParseState::new(g), ScopeStack::new())), deadline }
    }

    pub fn line(&mut self, code: &str) -> String {
        if code.len() > LONGEST_LINE || Instant::now() > self.deadline {
            self.state = None;
        }
        self.coloured(code).unwrap_or_else(|| {
            self.state = None;
            visible(code)
        })
    }

    fn coloured(&mut self, code: &str) -> Option<String> {
        let (parser, scopes) = self.state.as_mut()?;
        let line = format!("{code}\n");
        let Ok(changes) = parser.parse_line(&line, &GRAMMARS) else { return None };
        let mut pieces = Vec::new();
        for (range, change) in ScopeRangeIterator::new(&changes, &line) {
            let Ok(()) = scopes.apply(change) else { return None };
            let piece = line.get(range)?.trim_end_matches('\n');
            if !piece.is_empty() {
                pieces.push((class_of(scopes), piece));
            }
        }
        let joined = pieces.chunk_by(|a, b| a.0 == b.0).map(|run| {
            let text = visible(&run.iter().map(|piece| piece.1).collect::<String>());
            match run[0].0 {
                "" => text,
                class => format!("<span class=\"{class}\">{text}</span>"),
            }
        });
        Some(joined.collect())
    }
}

fn class_of(scopes: &ScopeStack) -> &'static str {
    let class = |scope: &Scope| CLASSES.iter().find(|(prefix, _)| prefix.is_prefix_of(*scope));
    scopes.as_slice().iter().rev().find_map(class).map_or("", |(_, class)| class)
}

/// Escapes code, and spells out the characters that would hide in it or reorder it. A reviewer
/// must see those, so they are not simply dropped.
pub fn visible(code: &str) -> String {
    let mut html = String::with_capacity(code.len());
    for c in code.chars() {
        let hides = matches!(c, '\u{200B}' | '\u{2060}' | '\u{FEFF}')
            || c != '\t' && c.is_control()
            || !c.is_ascii() && text::plain(c.encode_utf8(&mut [0; 4])).is_empty();
        if hides {
            html += &format!("<mark>U+{:04X}</mark>", u32::from(c));
        } else {
            push_escaped(&mut html, c);
        }
    }
    html
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn every_listed_ending_has_a_grammar_and_plain_text_has_none() {
        let borrowed = BORROWED.iter().flat_map(|(_, endings)| endings.split(' '));
        for ending in OWN.split(' ').chain(borrowed) {
            assert!(grammar_for(&format!("a.b/c.{ending}")).is_some(), "{ending}");
        }
        assert!(grammar_for("notes.txt").is_none());
    }

    #[test]
    fn code_is_coloured_until_the_time_is_up() {
        let line = |deadline| Highlighter::new(grammar_for("a.json"), deadline).line(r#"[1, "<"]"#);
        assert_eq!(
            line(Instant::now() + Duration::from_secs(3600)),
            r#"[<span class="n">1</span>, <span class="s">&quot;&lt;&quot;</span>]"#
        );
        assert_eq!(line(Instant::now()), "[1, &quot;&lt;&quot;]");
    }
}
