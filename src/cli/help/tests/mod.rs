mod examples;
mod reference;

use std::path::Path;

use unicode_width::UnicodeWidthStr;

use super::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn every_command_is_in_one_group() {
    let root = commands();
    let mut grouped = GROUPS.iter().flat_map(|(_, names)| *names);
    assert_eq!(grouped.find(|name| root.find_subcommand(name).is_none()), None);
    for command in root.get_subcommands().filter(|command| !command.is_hide_set()) {
        let groups = GROUPS.iter().filter(|(_, names)| names.contains(&command.get_name()));
        assert_eq!(groups.count(), 1, "{}", command.get_name());
    }
}

#[test]
fn every_command_and_argument_says_what_it_is() {
    let (root, mut silent) = (commands(), Vec::new());
    for command in manual::below(&root) {
        let name = command.get_bin_name().unwrap();
        silent.extend(command.get_about().is_none().then(|| name.to_owned()));
        let args =
            command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_help().is_none());
        silent.extend(args.map(|arg| format!("{name} {arg}")));
    }
    assert!(silent.is_empty(), "{silent:#?}");
}

fn plain(markdown: &str, columns: usize) -> String {
    console::strip_ansi_codes(&markdown::render(markdown, columns).join("\n")).replace('`', "")
}

#[test]
fn a_page_is_wrapped_and_its_tables_are_aligned() {
    let page = "# Top\n\nSee [the loop](loop.md#x),\nnow.\n\n1. one two three four five six\n   - inner\n2. b\n\n\
                | Key | Use |\n|-|-|\n| 中文 | one two three four five six |\n\n```sh\nroll   next\n```\n";
    let expected = "Top\n===\n\nSee the loop (roll help\nloop), now.\n\n1. one two three four\n   five six\n   - inner\n2. b\n\n\
                    Key   Use\n----  ------------------\n中文  one two three four\n      five six\n\n    roll   next";
    assert_eq!(plain(page, 24), expected);
    assert_eq!(plain("一二三四，五\n六 Roll", 8), "一二三\n四，五六\nRoll");
}

#[test]
fn no_page_overflows_a_terminal() {
    for file in GUIDES.iter().flat_map(Dir::files) {
        let page = file.contents_utf8().unwrap();
        let narrow = plain(page, 80);
        // Code is never wrapped.
        let overflows =
            |line: &&str| line.width() > 80 && !page.replace('`', "").contains(line.trim());
        assert_eq!(narrow.lines().find(overflows), None, "{:?}", file.path());
    }
}
