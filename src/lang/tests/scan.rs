//! Finds every string in the sources that can reach a person.
//!
//! It reads tokens, not syntax, because most strings are inside macros.

use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use regex::Regex;

use crate::lang::pattern::{Pattern, Piece};

/// Their words are other programs', or are only examples.
const ENGLISH: [&str; 4] =
    ["src/backlog/check.rs", "src/evidence/runners/", "src/evidence/view/samples.rs", "src/lang/"];

/// The keys of data files whose words are for the owner. The rest of a mission is its prompts.
const SHOWN_DATA: [(&str, &str); 4] = [
    ("templates/demo/dot-roll/policy.yaml", "notice:"),
    ("skills/missions", "description:"),
    ("skills/missions", "partial:"),
    ("skills/packs", "description:"),
];

/// A literal that these are given is a key.
const SHOWING: &str = "msg t out tell say said table refuse context bail anyhow ensure \
    error warn wrong fault fix warning unknown note or_note command arg";

/// Their first argument is a format string, and the rest fill it.
const FORMATTING: &str = "msg t out tell";

/// Functions whose one-word results are shown.
const LABELLING: &str = "name label holder";

pub struct Found {
    pub file: String,
    pub line: usize,
    pub english: String,
    /// False where only its use can tell, as for a lone word or an entry in a table.
    pub is_shown: bool,
    /// Why it can never be translated where it stands.
    pub misplaced: Option<Misplaced>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Misplaced {
    /// It is in a page's template, outside the `t` helper.
    Bare,
    /// It is the format string of a `format!`, which keeps no key.
    Flat,
    /// It is a literal argument, which the compiler writes into the format string.
    Inlined,
}

pub fn files_below(path: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(path) else { return vec![path.to_owned()] };
    let mut files: Vec<_> = entries.flat_map(|entry| files_below(&entry.unwrap().path())).collect();
    files.sort();
    files
}

pub fn scan(root: &Path) -> Vec<Found> {
    let mut found = Vec::new();
    for path in ["src", "templates/pages"].iter().flat_map(|top| files_below(&root.join(top))) {
        let file = path.strip_prefix(root).unwrap().to_str().unwrap();
        let is_test = file.contains("/tests/") || file.ends_with("/tests.rs");
        if is_test || ENGLISH.iter().any(|english| file.starts_with(english)) {
            continue;
        }
        found.extend(scan_file(file, &fs::read_to_string(&path).unwrap()));
    }
    for (top, key) in SHOWN_DATA {
        for path in files_below(&root.join(top)) {
            let mut data = Scan { file: path.strip_prefix(root).unwrap().to_str().unwrap(), found };
            for (line, text) in (1..).zip(fs::read_to_string(&path).unwrap().lines()) {
                if let Some(words) = text.strip_prefix(key) {
                    data.add(line, words.trim().trim_matches('"'), true);
                }
            }
            found = data.found;
        }
    }
    found
}

pub fn scan_file(file: &str, source: &str) -> Vec<Found> {
    let mut scan = Scan { file, found: Vec::new() };
    if file.ends_with(".rs") {
        let is_screen = ["src/cli/", "src/report/"].iter().any(|top| file.starts_with(top));
        scan.code(source.parse().expect(file), Place { is_screen, ..Place::default() });
    } else if file.ends_with(".html.hbs") {
        scan.page(source);
    }
    scan.found
}

#[derive(Clone, Copy, Default)]
struct Place<'a> {
    /// The function or macro whose arguments these are.
    callee: &'a str,
    function: &'a str,
    /// In a type that clap makes help from.
    is_clap: bool,
    /// In an enum whose variants strum names.
    is_named: bool,
    /// In a module that lays out screens, where a word after a tone is a label.
    is_screen: bool,
}

struct Scan<'a> {
    file: &'a str,
    found: Vec<Found>,
}

impl Scan<'_> {
    fn add(&mut self, line: usize, english: &str, is_shown: bool) {
        let (file, english) = (self.file.to_owned(), english.trim().to_owned());
        self.found.push(Found { file, line, english, is_shown, misplaced: None });
    }

    fn code(&mut self, stream: TokenStream, place: Place) {
        let tokens: Vec<_> = stream.into_iter().collect();
        let texts: Vec<_> = tokens.iter().map(text_of).collect();
        let texts: Vec<_> = texts.iter().map(String::as_str).collect();
        let (mut docs, mut item, mut is_test) = (Vec::new(), place, false);
        for (at, token) in tokens.iter().enumerate() {
            let (before, after) = (&texts[..at], &texts[at + 1..]);
            let line = token.span().start().line;
            match token {
                TokenTree::Group(attribute) if before.ends_with(&["#"]) => {
                    let inside: Vec<_> = attribute.stream().into_iter().collect();
                    match (text_of(&inside[0]).as_str(), &inside[1..]) {
                        ("doc", [_, doc]) => docs.extend(string(doc).map(|doc| (line, doc))),
                        ("cfg", [when]) => is_test |= when.to_string() == "(test)",
                        ("derive", [traits]) => {
                            let clap = ["Parser", "Args", "Subcommand", "ValueEnum"];
                            item.is_clap |= clap.iter().any(|it| traits.to_string().contains(it));
                            item.is_named |= traits.to_string().contains("IntoStaticStr");
                        }
                        ("error" | "command" | "arg", _) if !is_test => {
                            self.code(attribute.stream(), Place::default());
                        }
                        _ => {}
                    }
                    continue;
                }
                _ if texts[at] == "#" || before.ends_with(&["#", "!"]) => continue,
                _ if is_test => {}
                TokenTree::Group(variants) if item.is_named && texts[at] == "{}" => {
                    self.variants(variants);
                }
                TokenTree::Group(group) => self.group(group, before, item),
                TokenTree::Ident(_) if before.ends_with(&["fn"]) => item.function = texts[at],
                _ => {
                    if let Some(english) = string(token) {
                        self.add(line, &english, is_shown(&english, before, after, place));
                        let found = self.found.last_mut().unwrap();
                        found.misplaced = match (before, after) {
                            ([], _) if place.callee == "format" => Some(Misplaced::Flat),
                            ([.., "," | "="], [] | [",", ..])
                                if is_one_of(place.callee, FORMATTING) =>
                            {
                                Some(Misplaced::Inlined)
                            }
                            _ => None,
                        };
                    }
                }
            }
            if item.is_clap {
                self.help(&docs);
            }
            docs.clear();
            if matches!(texts[at], ";" | "{}") || is_test && texts[at] == "," {
                (item, is_test) = (place, false);
            }
        }
    }

    fn group(&mut self, group: &Group, before: &[&str], place: Place) {
        let callee = match (group.delimiter(), before) {
            (_, [.., name, "!"]) => name,
            (Delimiter::Parenthesis, [.., name, ":", ":", "new"] | [.., name]) => name,
            (Delimiter::Bracket, [] | ["&"]) => place.callee,
            _ => "",
        };
        if callee == "count"
            && let Some(noun) = group.stream().into_iter().filter_map(|it| string(&it)).last()
            && !noun.contains('/')
        {
            self.add(group.span().start().line, &format!("{{}} {noun}(s)"), true);
        } else {
            // As an attribute these are clap's, and as a method a command line's.
            let is_method = is_one_of(callee, "arg command") && before.len() > 1;
            let callee = if is_method { "" } else { callee };
            self.code(group.stream(), Place { callee, ..place });
        }
    }

    /// strum's name for a variant of one word is that word in lower case.
    fn variants(&mut self, variants: &Group) {
        for token in variants.stream() {
            if let TokenTree::Ident(name) = token {
                self.add(name.span().start().line, &name.to_string().to_lowercase(), false);
            }
        }
    }

    /// clap joins the lines of a paragraph, and may drop its full stop.
    fn help(&mut self, docs: &[(usize, String)]) {
        for paragraph in docs.split(|(_, line)| line.trim().is_empty()) {
            let lines: Vec<_> = paragraph.iter().map(|(_, line)| line.trim()).collect();
            if let Some((line, _)) = paragraph.first() {
                self.add(*line, lines.join(" ").trim_end_matches('.'), true);
            }
        }
    }

    fn page(&mut self, source: &str) {
        let line = |at: usize| source[..at].split('\n').count();
        for call in Regex::new(r#"[{(]t "([^"]*)""#).unwrap().captures_iter(source) {
            self.add(line(call.get_match().start()), &call[1], true);
        }
        let markup = r"(?s)\{\{!--.*?--\}\}|\{\{.*?\}\}+|<(code|style)>.*?</(code|style)>|<[^>]*>|&\w+;|\b(Roll|UTC)\b";
        let read_aloud = r#"(?:alt|title|aria-label)="([^"{]+)""#;
        let blank = |markup: &regex::Captures| "\n".repeat(markup[0].matches('\n').count()) + " ";
        let text = Regex::new(markup).unwrap().replace_all(source, blank);
        let read_aloud = Regex::new(read_aloud).unwrap();
        let labels = read_aloud.captures_iter(source).map(|label| label.get(1).unwrap());
        let labels = labels.map(|label| (line(label.start()), label.as_str()));
        for (line, english) in (1..).zip(text.lines()).chain(labels) {
            if !words(english).is_empty() {
                let (file, english) = (self.file.to_owned(), english.trim().to_owned());
                let misplaced = Some(Misplaced::Bare);
                self.found.push(Found { file, line, english, is_shown: true, misplaced });
            }
        }
    }
}

fn text_of(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => "{}".to_owned(),
        TokenTree::Group(_) => "()".to_owned(),
        token => token.to_string(),
    }
}

fn string(token: &TokenTree) -> Option<String> {
    let TokenTree::Literal(_) = token else { return None };
    Some(syn::parse2::<syn::LitStr>(token.clone().into()).ok()?.value())
}

fn is_one_of(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

/// The words of a format string, without its holes, code, flags and paths.
fn words(english: &str) -> Vec<String> {
    let piece = |piece| if let Piece::Words(words) = piece { words } else { "\0".to_owned() };
    let text: String = Pattern::parse(english).0.into_iter().map(piece).collect();
    let prose = text.split('`').step_by(2).flat_map(str::split_whitespace);
    let bare = prose.map(|word| word.trim_matches(|c| "\0()[].,:;!?\"'…>".contains(c)));
    let is_word = |word: &&str| {
        let is_letter = |c: char| c.is_ascii_alphabetic() || matches!(c, '\'' | '-');
        word.len() > 1 && !word.starts_with('-') && word.chars().all(is_letter)
    };
    bare.filter(is_word).map(str::to_owned).collect()
}

fn is_shown(english: &str, before: &[&str], after: &[&str], place: Place) -> bool {
    let is_compared = matches!(before, [.., "=" | "!", "="] | [.., "()" | "", "|"])
        || matches!(after, ["=", ">" | "=", ..] | ["|" | "if", ..]);
    let is_command =
        english.trim_start().starts_with("roll ") && !english.contains([',', ':', ';']);
    let is_default = before.ends_with(&["default_value", "="]);
    if words(english).is_empty() || is_compared || is_command || is_default {
        return false;
    }
    let is_key = is_one_of(place.callee, SHOWING)
        && (english.contains(' ') || before.is_empty() && is_one_of(place.callee, FORMATTING))
        || place.is_screen && place.callee == "labelled";
    let is_label = is_one_of(place.function, LABELLING)
        && before.ends_with(&["=", ">"])
        && !after.starts_with(&["."]);
    let is_heading = place.callee == "table";
    let has_tone = place.is_screen && matches!(before, [.., "Tone", ":", ":", _, ","]);
    is_key || is_label || is_heading || has_tone
}
