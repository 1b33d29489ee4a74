//! clap's help and usage errors in Chinese. In English, clap speaks for itself.

use std::error::Error as _;
use std::ffi::OsString;
use std::io;
use std::num::{ParseFloatError, ParseIntError};

use clap::builder::{PossibleValue, PossibleValuesParser, StyledStr};
use clap::error::{ContextKind, ErrorKind};
use clap::{Arg, Command};
use console::{measure_text_width, style};

use crate::cli::{Exit, print};
use crate::lang::{self, Lang, t};
use crate::text;

/// The widest that help gets, as in English.
const COLUMNS: usize = 100;

/// Shows the help that `args` ask for, or says what is wrong with them.
pub fn answer(command: Command, args: &[OsString], error: &clap::Error) -> io::Result<Exit> {
    match error.kind() {
        ErrorKind::DisplayVersion => error.print()?,
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            let again = translate(command).try_get_matches_from(args).err();
            let help = again.as_ref().unwrap_or(error).render();
            if error.use_stderr() {
                tell!("{}", laid_out(&help, console::colors_enabled_stderr()));
            } else {
                out!("{}", laid_out(&help, console::colors_enabled()))?;
            }
        }
        _ => explain(error),
    }
    Ok(if error.use_stderr() { Exit::Refused } else { Exit::Success })
}

/// A command tree in the language that is being spoken, for showing help and not for reading values.
pub fn translate(mut command: Command) -> Command {
    if lang::current() == Lang::En {
        return command;
    }
    if let Some(about) = command.get_about().map(paragraphs) {
        command = command.about(about);
    }
    if let Some(about) = command.get_long_about().map(paragraphs) {
        command = command.long_about(about);
    }
    if let Some(after) = command.get_after_help().map(paragraphs) {
        command = command.after_help(after);
    }
    // clap cannot wrap text that has no spaces.
    command.term_width(0).mut_args(translated_argument).mut_subcommands(translate)
}

fn translated_argument(mut arg: Arg) -> Arg {
    if let Some(help) = arg.get_help().map(paragraphs) {
        arg = arg.help(help);
    }
    if let Some(help) = arg.get_long_help().map(paragraphs) {
        arg = arg.long_help(help);
    }
    let values = arg.get_possible_values();
    if values.iter().all(|value| value.get_help().is_none()) {
        return arg;
    }
    let value = |value: PossibleValue| match value.get_help().map(paragraphs) {
        Some(help) => value.help(help),
        None => value,
    };
    arg.value_parser(PossibleValuesParser::new(values.into_iter().map(value)))
}

fn paragraphs(help: &StyledStr) -> String {
    let help = help.to_string();
    help.split("\n\n").map(lang::say).collect::<Vec<_>>().join("\n\n")
}

/// Replaces the words that clap adds, and wraps each description below itself.
fn laid_out(help: &StyledStr, has_colour: bool) -> String {
    let words = [
        ("Usage:", t!("Usage:")),
        ("Commands:", t!("Commands:")),
        ("Arguments:", t!("Arguments:")),
        ("Options:", t!("Options:")),
        ("Possible values:", t!("Possible values:")),
        ("possible values: ", t!("possible values: ")),
        ("default: ", t!("default: ")),
        ("aliases: ", t!("aliases: ")),
        ("alias: ", t!("aliases: ")),
        ("Print help (see more with '--help')", t!("Print help (see more with '--help')")),
        ("Print help (see a summary with '-h')", t!("Print help (see a summary with '-h')")),
        ("Print help", t!("Print help")),
        (
            "Print this message or the help of the given subcommand(s)",
            t!("Print this message or the help of the given subcommand(s)"),
        ),
    ];
    let help = if has_colour { help.ansi().to_string() } else { help.to_string() };
    let help = words.iter().fold(help, |help, (english, words)| help.replace(english, words));
    let help = help.replace("： ", "：");
    let columns = print::terminal_columns().map_or(COLUMNS, |columns| columns.min(COLUMNS));
    let wrapped = |line: &str| {
        if measure_text_width(line) <= columns {
            return line.to_owned();
        }
        let (name, description) = line.split_at(line.rfind("  ").map_or(0, |gap| gap + 2));
        let indent = measure_text_width(name);
        let rows = lang::wrap(description, columns.saturating_sub(indent).max(20));
        format!("{name}{}", rows.join(&format!("\n{:indent$}", "")))
    };
    help.trim_end().lines().map(wrapped).collect::<Vec<_>>().join("\n")
}

fn explain(error: &clap::Error) {
    let fact = |kind| error.get(kind).map(|fact| text::one_line(&fact.to_string()));
    let known = |kind| fact(kind).unwrap_or_default();
    let (arg, value) = (known(ContextKind::InvalidArg), known(ContextKind::InvalidValue));
    let command = known(ContextKind::InvalidSubcommand);
    let message = match error.kind() {
        ErrorKind::InvalidValue if value.is_empty() => t!("`{arg}` needs a value"),
        ErrorKind::InvalidValue | ErrorKind::TooManyValues => t!("`{arg}` does not take `{value}`"),
        ErrorKind::ValueValidation => {
            lang::colon(&t!("`{arg}` does not take `{value}`"), &why_invalid(error))
        }
        ErrorKind::UnknownArgument => t!("`{arg}` was not expected here"),
        ErrorKind::InvalidSubcommand => t!("there is no command `{command}`"),
        ErrorKind::MissingSubcommand => t!("`{command}` needs a subcommand"),
        ErrorKind::MissingRequiredArgument => t!("these must be given: {arg}"),
        ErrorKind::NoEquals => t!("`{arg}` takes its value after `=`"),
        ErrorKind::TooFewValues | ErrorKind::WrongNumberOfValues => {
            t!("`{arg}` has the wrong number of values")
        }
        ErrorKind::ArgumentConflict => {
            let given = if arg.is_empty() { command } else { arg };
            match fact(ContextKind::PriorArg) {
                Some(other) if other == given => t!("`{given}` can be given only once"),
                Some(other) => t!("`{given}` cannot be used with `{other}`"),
                None => t!("`{given}` cannot be used with the other arguments"),
            }
        }
        ErrorKind::InvalidUtf8 => t!("an argument is not valid UTF-8"),
        _ => error.to_string(),
    };
    print::labelled(style(t!("error:")).red(), &message);

    let nearest =
        [ContextKind::SuggestedSubcommand, ContextKind::SuggestedArg, ContextKind::SuggestedValue];
    let choices = fact(ContextKind::ValidValue).or(fact(ContextKind::ValidSubcommand));
    let hint = match (nearest.into_iter().find_map(fact), choices.filter(|it| !it.is_empty())) {
        (_, Some(choices)) => t!("choose from: {choices}"),
        (Some(nearest), None) => t!("did you mean `{nearest}`?"),
        (None, None) => t!("`--help` shows the usage"),
    };
    print::labelled(style(t!("hint:")).cyan(), &hint);
    if let Some(usage) = error.get(ContextKind::Usage) {
        tell!("\n{}", usage.to_string().replace("Usage:", &t!("Usage:")));
    }
}

fn why_invalid(error: &clap::Error) -> String {
    let Some(why) = error.source() else { return String::new() };
    match why.to_string().split_once(" is not in ") {
        Some((_, range)) => t!("it must be in the range {range}"),
        None if why.is::<ParseIntError>() => t!("it must be a whole number"),
        None if why.is::<ParseFloatError>() => t!("it must be a number"),
        None => print::said(why),
    }
}
