//! A module uses only those that `main.rs` declares below it.

use std::fs;
use std::path::{Path, PathBuf};

pub fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|file| file.exists())),
    }
}

#[test]
fn no_module_uses_one_above_it() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let main = fs::read_to_string(src.join("main.rs")).unwrap();
    let modules: Vec<&str> =
        main.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    assert!(modules.len() > 10);

    let uses = regex::Regex::new(r"crate::(\w+|\{[^}]*\})").unwrap();
    for (depth, module) in modules.iter().enumerate() {
        let top = Some(src.join(format!("{module}.rs"))).filter(|file| file.exists());
        for file in sources(&src.join(module)).into_iter().chain(top) {
            for found in uses.captures_iter(&fs::read_to_string(&file).unwrap()) {
                let mut names = found[1]
                    .split(['{', '}', ','])
                    .filter_map(|name| name.trim().split("::").next());
                let above = names.find(|name| modules[..depth].contains(name));
                assert_eq!(above, None, "{} reaches up", file.display());
            }
        }
    }
}

#[test]
fn only_the_command_line_uses_clap() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    // The audit of translations has a sample of clap's derive in a string.
    let is_exempt =
        |file: &PathBuf| ["cli", "lang/tests"].iter().any(|it| file.starts_with(src.join(it)));
    let uses_clap = regex::Regex::new(r"\bclap\w*::").unwrap();
    let mut files = sources(&src);
    assert!(files.len() > 100);
    files.retain(|file| !is_exempt(file) && uses_clap.is_match(&fs::read_to_string(file).unwrap()));
    assert!(files.is_empty(), "implement clap's traits for these in src/cli: {files:#?}");
}

#[test]
fn the_architecture_pages_list_the_modules_in_their_order() {
    let top = Path::new(env!("CARGO_MANIFEST_DIR"));
    let main = fs::read_to_string(top.join("src/main.rs")).unwrap();
    let modules: Vec<&str> =
        main.lines().filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).collect();
    for language in ["en", "zh"] {
        let page =
            fs::read_to_string(top.join(format!("guide/{language}/architecture.md"))).unwrap();
        let rows = page.lines().skip_while(|line| !line.starts_with("| `cli` |"));
        let cells = rows.map_while(|row| row.split('|').nth(1));
        let listed: Vec<&str> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
        assert_eq!(listed, modules, "{language}");
    }
}
