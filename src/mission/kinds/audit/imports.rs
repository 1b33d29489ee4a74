//! Finds which of a project's files import which.
//!
//! Comments and strings are taken out first, so only code counts. An import that names no file of
//! the project is a dependency from outside, and is dropped.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::sources::{Sources, ancestors, join, language, split, stem};

/// Pairs of a file and one that it imports.
pub type Imports<'a> = BTreeSet<(&'a str, &'a str)>;

macro_rules! pattern {
    ($($part:expr),+) => {{
        static PATTERN: LazyLock<Regex> =
            LazyLock::new(|| crate::text::pattern(&[$($part),+].join("|")));
        &*PATTERN
    }};
}

const COMMENT: &str = r"//.*|/\*(?s:.)*?\*/";
const QUOTED: &str = r#""(?:\\(?s:.)|[^"\\\n])*"|'(?:\\(?s:.)|[^'\\\n])*'"#;
const TRIPLE: &str = r#""""(?s:\\.|.)*?"""|'''(?s:\\.|.)*?'''"#;

pub fn is_read(language: &str) -> bool {
    matches!(language, "Rust" | "JavaScript" | "TypeScript" | "Python" | "Go" | "Java")
}

pub fn find(sources: &Sources) -> Imports<'_> {
    let project = Project::index(sources);
    let mut imports = Imports::new();
    for (path, text) in &sources.code {
        let found = match language(path) {
            Some("Rust") => project.rust(path, text),
            Some("JavaScript" | "TypeScript") => project.script(path, text),
            Some("Python") => project.python(path, text),
            Some("Go") => project.go(text),
            Some("Java") => project.java(text),
            _ => Vec::new(),
        };
        imports.extend(found.into_iter().filter(|to| to != path).map(|to| (path.as_str(), to)));
    }
    imports
}

/// Code with a blank for each comment and `"0"`, `"1"` and so on for its literals, and those.
fn strip<'a>(text: &'a str, tokens: &Regex) -> (String, Vec<&'a str>) {
    let mut literals = Vec::new();
    let code = tokens.replace_all(text, |found: &Captures| {
        let token = &text[found.get_match().range()];
        if token.starts_with(['/', '#']) {
            return " ".to_owned();
        }
        literals.push(token.trim_matches(['"', '\'', '`']));
        format!("\"{}\"", literals.len() - 1)
    });
    (code.into_owned(), literals)
}

/// The literals that stand in `code`.
fn literals_in<'a>(code: &str, literals: &[&'a str]) -> Vec<&'a str> {
    let numbers = pattern!(r#""(\d+)""#).captures_iter(code);
    numbers.filter_map(|found| literals.get(found[1].parse::<usize>().ok()?).copied()).collect()
}

/// `a::{b, c::{d, e}}` is `a::b`, `a::c::d` and `a::c::e`.
fn expand_use(tree: &str) -> Vec<String> {
    let (mut paths, mut open, mut path) = (Vec::new(), vec![String::new()], String::new());
    for c in pattern!(r"\sas\s+\w+", r"\s", "r#").replace_all(tree, "").chars().chain([',']) {
        let whole = || format!("{}{path}", open.last().map_or("", String::as_str));
        match c {
            '{' => open.push(whole()),
            ',' | '}' if !path.is_empty() => paths.push(whole()),
            ',' | '}' => {}
            _ => {
                path.push(c);
                continue;
            }
        }
        path.clear();
        open.truncate(open.len().saturating_sub(usize::from(c == '}')));
    }
    paths
}

struct Project<'a> {
    sources: &'a Sources,
    /// The folder of each crate, npm package and Go module, by its file's name and its own.
    packages: BTreeMap<(&'a str, String), &'a str>,
    /// From `paths` in a tsconfig: its folder, a prefix, and what the prefix stands for.
    aliases: Vec<(&'a str, &'a str, String)>,
    python_roots: BTreeSet<&'a str>,
    java_classes: BTreeMap<String, &'a str>,
}

impl<'a> Project<'a> {
    fn index(sources: &'a Sources) -> Self {
        let (mut packages, mut aliases) = (BTreeMap::new(), Vec::new());
        for (path, text) in &sources.settings {
            let (folder, file) = split(path);
            let first = |pattern: &Regex| Some(pattern.captures(text)?[1].to_owned());
            let name = match file {
                "Cargo.toml" => first(pattern!(r#"(?ms)^\[package\].*?^name\s*=\s*"([^"]+)"#))
                    .map(|name| name.replace('-', "_")),
                "package.json" => first(pattern!(r#""name"\s*:\s*"([^"]+)"#)),
                "go.mod" => first(pattern!(r"(?m)^module\s+(\S+)")),
                _ => {
                    let base = first(pattern!(r#""baseUrl"\s*:\s*"([^"]*)"#)).unwrap_or_default();
                    let paths = pattern!(r#""([^"*]+)\*?"\s*:\s*\[\s*"([^"*]*)"#);
                    let below = text.split_once("\"paths\"").map_or("", |(_, below)| below);
                    for found in paths.captures_iter(below.split('}').next().unwrap_or(below)) {
                        let (_, [prefix, target]) = found.extract();
                        aliases.push((folder, prefix, join(&join(folder, &base), target)));
                    }
                    None
                }
            };
            packages.extend(name.map(|name| ((file, name), folder)));
        }
        let mut python_roots = BTreeSet::from(["", "src"]);
        let mut java_classes = BTreeMap::new();
        for (path, text) in &sources.code {
            if split(path).1 == "__init__.py" {
                let is_outside = |dir: &&str| !sources.code.contains_key(&join(dir, "__init__.py"));
                python_roots.extend(ancestors(path).find(is_outside));
            } else if language(path) == Some("Java")
                && let Some(package) = pattern!(r"(?m)^\s*package\s+([\w.]+)\s*;").captures(text)
            {
                java_classes.insert(format!("{}.{}", &package[1], stem(path)), path.as_str());
            }
        }
        Self { sources, packages, aliases, python_roots, java_classes }
    }

    /// The first file that is `path` with one of these endings.
    fn file(&self, path: &str, endings: &str) -> Option<&'a str> {
        let find = |end| self.sources.code.get_key_value(&join("", &format!("{path}{end}")));
        endings.split(' ').find_map(find).map(|(path, _)| path.as_str())
    }

    /// The package that `import` is or is below, as its folder and the rest of the import.
    fn package<'i>(&self, kind: &'a str, import: &'i str) -> Option<(&'a str, &'i str)> {
        [import].into_iter().chain(ancestors(import)).find_map(|name| {
            Some((*self.packages.get(&(kind, name.to_owned()))?, &import[name.len()..]))
        })
    }

    fn rust(&self, path: &str, text: &str) -> Vec<&'a str> {
        let tokens = pattern!(
            r"//.*|/\*(?s:/\*.*?\*/|.)*?\*/",
            r####"(?-u:\b)[bc]?r(?s:"[^"]*"|#".*?"#|##".*?"##|###".*?"###)"####,
            r#""(?:\\(?s:.)|[^"\\])*"|'(?:\\.[^'\n]*|[^'\\\n])'"#
        );
        let (code, _) = strip(text, tokens);
        let is_top = matches!(stem(path), "mod" | "lib" | "main");
        let own = if is_top { split(path).0 } else { path.trim_end_matches(".rs") };
        let root = ancestors(path).find(|folder| self.file(folder, "/lib.rs /main.rs").is_some());
        let items =
            pattern!(r"\buse\s([^;]+);", r"\bmod\s+(\w+)\s*([;{])", r"\b(\w+(?:::\w+)+)", "[{}]");
        // The module that each open brace is in, since `super` in `mod tests {}` is this file.
        let mut open = vec![own.to_owned()];
        let mut found = Vec::new();
        for item in items.captures_iter(&code) {
            let here = open.last().map_or(own, String::as_str).to_owned();
            let named = match (item.get(1).or(item.get(4)), item.get(2), &item[0]) {
                (Some(tree), ..) => expand_use(tree.as_str()),
                (_, Some(module), _) if &item[3] == ";" => vec![module.as_str().to_owned()],
                (_, _, "}") => {
                    open.pop();
                    continue;
                }
                (_, module, _) => {
                    open.push(join(&here, module.map_or("", |module| module.as_str())));
                    continue;
                }
            };
            found.extend(named.iter().filter_map(|name| self.rust_module(name, &here, root)));
        }
        found
    }

    fn rust_module(&self, name: &str, here: &str, root: Option<&str>) -> Option<&'a str> {
        let module = |path: &str| self.file(path, ".rs /mod.rs /lib.rs /main.rs");
        let name = name.trim_start_matches("::").replace("::", "/");
        let (first, rest) = name.split_once('/').unwrap_or((&name, ""));
        let target = match first {
            "crate" => join(root?, rest),
            "self" | "super" => join(here, &name.replace("super/", "../")),
            _ if module(&join(here, first)).is_some() => join(here, &name),
            _ => join(&join(self.package("Cargo.toml", first)?.0, "src"), rest),
        };
        [target.as_str()].into_iter().chain(ancestors(&target)).find_map(module)
    }

    fn script(&self, path: &str, text: &str) -> Vec<&'a str> {
        const TEMPLATE: &str = r"`(?:\\(?s:.)|\$\{[^{}]*\}|[^`\\])*`";
        // A slash starts a regular expression where no value has ended.
        const EXPRESSION: &str = r"(?:[=(,:!&|?]|return)[ \t]*/(?:\\.|\[(?:\\.|[^\]\n])*\]|[^/*\n\\])(?:\\.|\[(?:\\.|[^\]\n])*\]|[^/\n\\])*/";
        let (code, literals) = strip(text, pattern!(COMMENT, QUOTED, TEMPLATE, EXPRESSION));
        let imports = pattern!(r#"(?:^|[^.\w$])(?:from|import|(?:import|require)\s*\()\s*"\d+""#);
        let names = imports.find_iter(&code).flat_map(|it| literals_in(it.as_str(), &literals));
        names.filter_map(|name| self.script_module(path, name)).collect()
    }

    fn script_module(&self, from: &str, name: &str) -> Option<&'a str> {
        let module = |path: String| {
            // TypeScript imports `./a.js` and means `./a.ts`.
            let bare = pattern!(r"\.[cm]?jsx?$").replace(&path, "");
            let endings = " .ts .tsx .js .jsx .mjs .cjs .mts .cts .d.ts";
            self.file(&path, "")
                .or_else(|| self.file(&bare, endings))
                .or_else(|| self.file(&join(&path, "index"), endings))
        };
        if name.starts_with('.') {
            return module(join(split(from).0, name));
        }
        let mut aliases = self.aliases.iter().filter(|(folder, ..)| from.starts_with(folder));
        let aliased = aliases
            .find_map(|(_, prefix, target)| module(join(target, name.strip_prefix(prefix)?)));
        aliased.or_else(|| {
            let (folder, rest) = self.package("package.json", name)?;
            let below = |rest| {
                let places = ["src", "", "lib", "dist"].into_iter();
                places.filter_map(move |at| module(join(&join(folder, at), rest))).next()
            };
            let inside = |path: &&String| path.starts_with(&format!("{folder}/"));
            let any = || self.sources.code.keys().find(inside).map(String::as_str);
            below(rest).or_else(|| below("")).or_else(any)
        })
    }

    fn python(&self, path: &str, text: &str) -> Vec<&'a str> {
        let (code, _) = strip(text, pattern!("#.*", TRIPLE, QUOTED));
        let code = code.replace("\\\n", " ");
        let imports = pattern!(r"(?m)^[ \t]*(?:from +(\.*)([\w.]*) +)?import *(\([^)]*| [^\n;]+)");
        let module = |path: &str| self.file(path, ".py /__init__.py");
        let folder = split(path).0;
        // A script sees the files beside it, and a module of a package does not.
        let beside = Some(folder).filter(|_| self.file(folder, "/__init__.py").is_none());
        let mut found = Vec::new();
        for import in imports.captures_iter(&code) {
            let [dots, from] = [1, 2].map(|group| import.get(group).map_or("", |it| it.as_str()));
            let roots: Vec<&str> = match dots.len() {
                0 => beside.into_iter().chain(self.python_roots.iter().copied()).collect(),
                up => ancestors(path).nth(up - 1).into_iter().collect(),
            };
            for name in import[3].split([',', '(']).filter_map(|it| it.split_whitespace().next()) {
                let name = format!("{from}/{name}").replace('.', "/");
                let name = name.trim_start_matches('/');
                let names = [name].into_iter().chain(ancestors(name));
                let mut names = names.filter(|name| !name.is_empty() || !dots.is_empty());
                found.extend(
                    names.find_map(|name| roots.iter().find_map(|root| module(&join(root, name)))),
                );
            }
        }
        found
    }

    /// A package is a folder, for which its first file stands.
    fn go(&self, text: &str) -> Vec<&'a str> {
        let (code, literals) = strip(text, pattern!(COMMENT, QUOTED, "`[^`]*`"));
        let imports = pattern!(r"(?m)^\s*import\b\s*(?:\([^)]*|.*)").find_iter(&code);
        let package = |name: &str| {
            let folder = self.package("go.mod", name).map(|(module, rest)| join(module, rest))?;
            let files = self.sources.code.range(folder.clone()..).map(|(path, _)| path.as_str());
            files.take_while(|path| path.starts_with(&folder)).find(|path| {
                split(path).0 == folder && path.ends_with(".go") && !path.ends_with("_test.go")
            })
        };
        imports.flat_map(|it| literals_in(it.as_str(), &literals)).filter_map(package).collect()
    }

    fn java(&self, text: &str) -> Vec<&'a str> {
        let (code, _) = strip(text, pattern!(COMMENT, TRIPLE, QUOTED));
        let class = |import: Captures| {
            let name = &import[1];
            let outer = name.rmatch_indices('.').map(|(at, _)| &name[..at]);
            let named = [name].into_iter().chain(outer).find_map(|it| self.java_classes.get(it));
            let any = || {
                let package = name.strip_suffix('*')?;
                let next = self.java_classes.range(package.to_owned()..).next();
                next.filter(|(class, _)| class.starts_with(package)).map(|(_, path)| path)
            };
            named.or_else(any).copied()
        };
        let imports = pattern!(r"\bimport\s+(?:static\s+)?([\w.*]+)\s*;");
        imports.captures_iter(&code).filter_map(class).collect()
    }
}
