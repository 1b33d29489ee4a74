//! `roll --help`, `roll help`, `roll completions` and `roll man`.
//!
//! All of them are drawn from clap's commands or from the guide, and only when they are asked for.

mod manual;
mod markdown;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use clap::error::ErrorKind;
use clap::{Arg, Command, CommandFactory};
use console::style;
use include_dir::{Dir, include_dir};

use super::{Cli, Exit, language, print};
use crate::error::refuse;
use crate::lang::{self, Lang, msg, t};
use crate::text;

static GUIDES: [Dir; 2] =
    [include_dir!("$CARGO_MANIFEST_DIR/guide/en"), include_dir!("$CARGO_MANIFEST_DIR/guide/zh")];

/// The pages to read first. The others follow by name.
const FIRST_PAGES: [&str; 8] = [
    "installing",
    "getting-started",
    "backlog",
    "loop",
    "proof",
    "evidence",
    "watching",
    "talking-back",
];

const GROUPS: [(&str, &[&str]); 8] = [
    ("Every day", &["init", "idea", "loop", "status", "attest", "next"]),
    ("Talking back", &["inbox", "show", "answer", "revise", "undo", "drop"]),
    ("Planning the work", &["backlog", "design", "story"]),
    ("Larger work", &["mission", "delta"]),
    ("Looking closer", &["north", "supervisor", "test"]),
    ("Who does the work", &["agent", "role", "lens"]),
    ("Set-up and upkeep", &["config", "setup", "doctor", "release", "update"]),
    ("Learning Roll", &["demo", "help", "completions", "man"]),
];

/// Read a page of the guide, or a command's help
#[derive(clap::Args)]
pub struct Args {
    /// A page or a command. With none, it lists the pages
    name: Vec<String>,
}

/// Print the script that completes Roll's commands in your shell
///
/// For bash, put `source <(roll completions bash)` in ~/.bashrc. For zsh, save it as `_roll` in a
/// folder on `fpath`. For fish, save it as ~/.config/fish/completions/roll.fish.
#[derive(clap::Args)]
pub struct Completions {
    /// Your shell
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

/// Print the man page
///
/// Save it as roll.1 in a `man1` folder on your `MANPATH`.
#[derive(clap::Args)]
pub struct Man {}

/// Every command, in the language that is being spoken.
fn commands() -> Command {
    let mut root = Cli::command();
    root.build();
    language::translate(root)
}

pub fn overview() -> Result<Exit> {
    let (root, columns) = (commands(), columns());
    let about =
        |command: &Command| command.get_about().map(ToString::to_string).unwrap_or_default();
    let mut sections: Vec<(String, Vec<_>)> = Vec::new();
    for (heading, names) in GROUPS {
        let commands = names.iter().filter_map(|name| root.find_subcommand(name));
        let rows = commands.map(|command| (command.get_name().to_owned(), about(command)));
        sections.push((lang::say(heading), rows.collect()));
    }
    let options = root.get_arguments().map(|arg| (manual::spelling(arg), manual::meaning(arg)));
    sections.push((t!("Options"), options.collect()));

    print_lines(markdown::render(&about(&root), columns))?;
    out!("\n{}", style(t!("Usage: roll [OPTIONS] <COMMAND>")).bold())?;
    for (heading, rows) in sections {
        out!("\n{}", style(heading).bold().underlined())?;
        print_lines(listed(&rows, columns))?;
    }
    out!()?;
    let start = t!(
        "New here? `roll demo` delivers three cards in a sample project, with no agent or key. `roll help` lists the guide, and `roll COMMAND --help` explains a command."
    );
    print_lines(markdown::render(&start, columns))
}

pub fn run(Args { name }: Args) -> Result<Exit> {
    let (name, columns) = (name.join(" ").to_lowercase(), columns());
    if name.trim().is_empty() {
        let title =
            |page: &str| page.lines().next().unwrap_or("").trim_start_matches("# ").to_owned();
        let rows: Vec<_> =
            pages().into_iter().map(|(name, page)| (name.to_owned(), title(page))).collect();
        out!("{}", style(t!("The guide")).bold().underlined())?;
        print_lines(listed(&rows, columns))?;
        out!()?;
        let how =
            t!("`roll help NAME` shows a page or a command, and `roll --help` lists the commands.");
        return print_lines(markdown::render(&how, columns));
    }
    match find(&name)? {
        Topic::Command(mut command) if lang::current() == Lang::En => command.print_long_help()?,
        Topic::Command(_) => {
            let words = ["roll"].into_iter().chain(name.split_whitespace()).chain(["--help"]);
            let args: Vec<OsString> = words.map(Into::into).collect();
            language::answer(Cli::command(), &args, &clap::Error::new(ErrorKind::DisplayHelp))?;
        }
        Topic::Page(page) => {
            print_lines(markdown::render(page, columns))?;
            if Cli::command().find_subcommand(&name).is_some() {
                out!()?;
                print_lines(markdown::render(
                    &t!("For the command itself, see `roll {name} --help`."),
                    columns,
                ))?;
            }
        }
    }
    Ok(Exit::Success)
}

enum Topic {
    Page(&'static str),
    Command(Box<Command>),
}

/// Where a page and a command have one name, it is the page.
fn find(name: &str) -> Result<Topic> {
    let (words, pages, root) = (name.split_whitespace().collect::<Vec<_>>(), pages(), commands());
    let file = words.join("-");
    if let Some((_, page)) = pages.iter().find(|(name, _)| *name == file.trim_end_matches(".md")) {
        return Ok(Topic::Page(page));
    }
    if let Some(command) = words.iter().try_fold(&root, |above, word| above.find_subcommand(word)) {
        return Ok(Topic::Command(Box::new(command.clone())));
    }
    let commands = manual::below(&root);
    let commands =
        commands.iter().filter_map(|command| command.get_bin_name()?.strip_prefix("roll "));
    let name = text::clip(&text::one_line(name), 80);
    let nearest = text::nearest(&name, pages.iter().map(|&(name, _)| name).chain(commands));
    let nearest = nearest.unwrap_or_default();
    Err(refuse(
        msg!("there is no page or command `{name}`"),
        msg!("the nearest is `roll help {nearest}`; `roll help` lists the pages"),
    ))
}

/// Each page's name and text, in reading order.
fn pages() -> Vec<(&'static str, &'static str)> {
    let [english, chinese] = &GUIDES;
    let page = |file: &'static include_dir::File| {
        let translated = chinese.get_file(file.path()).filter(|_| lang::current() == Lang::Zh);
        Some((
            file.path().to_str()?.strip_suffix(".md")?,
            translated.unwrap_or(file).contents_utf8()?,
        ))
    };
    let mut pages: Vec<_> = english.files().filter_map(page).collect();
    pages.sort_by_key(|&(name, _)| {
        (FIRST_PAGES.iter().position(|first| *first == name).unwrap_or(usize::MAX), name)
    });
    pages
}

pub fn completions(Completions { shell }: Completions) -> Result<Exit> {
    // The generator panics when it cannot write, as into a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(
        shell,
        &mut without_hidden(&language::translate(Cli::command())),
        "roll",
        &mut script,
    );
    io::stdout().write_all(&script)?;
    Ok(Exit::Success)
}

/// The generator offers hidden flags too, and clap cannot remove one, so the tree is made again.
fn without_hidden(command: &Command) -> Command {
    let name: &'static str = command.get_name().to_owned().leak();
    let args = command.get_arguments().filter(|arg| !arg.is_hide_set()).map(|arg| {
        let bare = Arg::new(arg.get_id()).short(arg.get_short()).action(arg.get_action().clone());
        let long = arg.get_long().map(|long| &*long.to_owned().leak());
        (long.into_iter().fold(bare, Arg::long).global(arg.is_global_set()))
            .help(manual::meaning(arg))
            .value_parser(arg.get_value_parser().clone())
            .value_hint(arg.get_value_hint())
    });
    let below = command.get_subcommands().filter(|command| !command.is_hide_set());
    Command::new(name)
        .about(command.get_about().cloned().unwrap_or_default())
        .version(env!("CARGO_PKG_VERSION"))
        .disable_version_flag(true)
        .disable_help_subcommand(true)
        .args(args)
        .subcommands(below.map(without_hidden))
}

pub fn man() -> Result<Exit> {
    io::stdout().write_all(manual::man_page(&commands())?.as_bytes())?;
    Ok(Exit::Success)
}

fn columns() -> usize {
    print::terminal_columns().map_or(100, |columns| columns.clamp(20, 100))
}

/// Names, each with what it is beside it.
fn listed(rows: &[(String, String)], columns: usize) -> Vec<String> {
    let width = rows.iter().map(|(name, _)| name.len()).fold(11, usize::max) + 2;
    let mut lines = Vec::new();
    for (name, about) in rows {
        for (at, line) in
            markdown::render(about, columns.saturating_sub(width + 2)).iter().enumerate()
        {
            let name = if at == 0 { name.as_str() } else { "" };
            lines.push(format!("  {}{line}", lang::pad(&style(name).bold().to_string(), width)));
        }
    }
    lines
}

fn print_lines(lines: Vec<String>) -> Result<Exit> {
    out!("{}", lines.join("\n"))?;
    Ok(Exit::Success)
}
