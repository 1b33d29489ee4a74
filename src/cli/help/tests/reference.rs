//! Generates the guide's `reference.md` from clap.

use std::fs;

use clap::{Arg, Command};

use super::root;
use crate::cli::help::commands;
use crate::cli::help::manual::{below, is_shared, meaning, spelling};
use crate::lang::{self, Lang};

struct Words {
    head: &'static str,
    headings: &'static str,
    default: &'static str,
}

const ENGLISH: Words = Words {
    head: "# Command reference

This page is generated from Roll's own help. Results go to standard output, and everything else to
standard error. The exit status is 0 for success, 1 when a card did not merge or a check found a
fault, and 2 for wrong usage or configuration. These options go with any command, except that
`--version` stands alone.",
    headings: "| Argument | Meaning |",
    default: "default:",
};

const CHINESE: Words = Words {
    head: "# 命令参考

本页由 Roll 自身的帮助生成。结果写到标准输出，其余内容写到标准错误。退出状态：0 表示成功，1 表示有卡片未合并或检查发现了问题，2 表示用法或配置有误。下列选项可用于任何命令，只有 `--version` 须单独使用。",
    headings: "| 参数 | 含义 |",
    default: "默认：",
};

#[test]
fn the_command_reference_is_up_to_date() {
    for (lang, words) in [(Lang::En, ENGLISH), (Lang::Zh, CHINESE)] {
        let path = root().join(format!("guide/{}/reference.md", lang.code()));
        let page = lang::speaking(lang, || reference(&commands(), &words));
        if std::env::var_os("ROLL_TEST_UPDATE").is_some() {
            fs::write(&path, &page).unwrap();
        }
        let is_fresh = fs::read_to_string(&path).unwrap() == page;
        assert!(
            is_fresh,
            "{path:?} is stale: run `ROLL_TEST_UPDATE=1 cargo test --bins reference`"
        );
    }
}

/// The text of `reference.md`.
fn reference(root: &Command, words: &Words) -> String {
    let text = |text: &str| {
        // Outside code, these would be taken for markup.
        let escape = |(at, part): (usize, &str)| match at % 2 {
            0 => part.replace('<', "\\<").replace('*', "\\*"),
            _ => part.to_owned(),
        };
        text.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
    };
    let row = |arg: &Arg| {
        let mut notes = vec![text(&meaning(arg))];
        let choices = arg.get_possible_values().into_iter().filter(|it| !it.is_hide_set());
        let choices: Vec<_> = choices.map(|it| format!("`{}`", it.get_name())).collect();
        if arg.get_action().takes_values() {
            notes.extend((!choices.is_empty()).then(|| format!("({})", choices.join(", "))));
            let defaults = arg.get_default_values().iter();
            notes.extend(defaults.map(|it| format!("[{} `{}`]", words.default, it.display())));
        }
        format!(
            "| `{}` | {} |\n",
            spelling(arg).replace('|', "\\|"),
            notes.join(" ").replace('|', "\\|")
        )
    };
    let table = |args: Vec<&Arg>| match args.is_empty() {
        true => String::new(),
        false => format!(
            "\n{}\n| --- | --- |\n{}",
            words.headings,
            args.into_iter().map(row).collect::<String>()
        ),
    };
    let mut page = format!("{}\n{}", words.head, table(root.get_arguments().collect()));
    for command in below(root) {
        let name = command.get_bin_name().unwrap_or_default();
        let about = command.get_long_about().or(command.get_about()).map(ToString::to_string);
        let level = "#".repeat(name.split(' ').count().min(3));
        let usage = command.clone().render_usage().to_string();
        let usage: Vec<_> =
            usage.lines().filter_map(|line| Some(&line[line.find("roll")?..])).collect();
        let args = command.get_arguments().filter(|arg| !arg.is_hide_set() && !is_shared(arg));
        page += &format!(
            "\n{level} {name}\n\n{}\n\n```text\n{}\n```\n{}",
            text(&about.unwrap_or_default()),
            usage.join("\n"),
            table(args.collect())
        );
    }
    page
}
