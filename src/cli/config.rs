//! `roll config`.

mod change;
mod prices;
mod show;
mod tune;

pub(super) use prices::load_prices;
pub(super) use show::notice_once;

use anyhow::Result;

use super::Exit;
use super::output::{self, Format};
use crate::config::LANG;
use crate::config::policy::Key;
use crate::error::refuse;
use crate::lang::msg;

/// Show or change a setting, and see what models cost
///
/// With no key, it lists every setting and where its value comes from. A new value is checked
/// before it is written, and the file keeps its comments. `lang` (en or zh) belongs to the machine,
/// and every other setting to the project.
#[derive(clap::Args)]
#[command(args_conflicts_with_subcommands = true, allow_negative_numbers = true)]
#[command(mut_arg("json", output::inherited))]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// A setting, as in `limits.attempts`
    key: Option<String>,
    /// Its new value, or the items of a list
    value: Vec<String>,
    /// List every setting, which is the default
    #[arg(long, short, conflicts_with = "key")]
    list: bool,
    /// Remove the setting, so that it has its default
    #[arg(long, visible_alias = "unset", requires = "key", conflicts_with = "value")]
    reset: bool,
    /// Only the project's settings, in .roll/policy.yaml
    #[arg(long, global = true, conflicts_with = "global")]
    project: bool,
    /// Only the machine's settings, in $ROLL_HOME/config.yaml
    #[arg(long, global = true)]
    global: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List every setting with its value and its source
    List,
    /// Print a setting's value
    Get {
        /// A setting, as in `limits.attempts`
        key: String,
    },
    /// Check a value and write it
    #[command(allow_negative_numbers = true)]
    Set {
        /// A setting, as in `limits.attempts`
        key: String,
        /// Its new value, or the items of a list
        #[arg(required = true)]
        value: Vec<String>,
    },
    /// Remove the setting, so that it has its default
    Unset {
        /// A setting, as in `limits.attempts`
        key: String,
    },
    /// List the prices by which tokens become a cost, with their dates and sources
    Prices {
        /// Show only the price that this model gets
        model: Option<String>,
    },
    /// Suggest a builder from each one's delivery rate and cost per merged card; changes nothing
    Tune {
        /// How far back to look
        #[arg(long, default_value_t = 90, value_parser = clap::value_parser!(u16).range(1..))]
        days: u16,
    },
}

enum SettingKey {
    Lang,
    Policy(Key),
}

pub fn run(args: Args) -> Result<Exit> {
    let command = args.command.unwrap_or(match args.key {
        None => Command::List,
        Some(key) if args.reset => Command::Unset { key },
        Some(key) if args.value.is_empty() => Command::Get { key },
        Some(key) => Command::Set { key, value: args.value },
    });
    let find = |key: &str| find(key, args.project, args.global);
    let format = args.format;
    match command {
        Command::List => format.show(&show::list(args.project, args.global)?),
        Command::Get { key } => format.show(&show::get(&find(&key)?)?),
        Command::Set { key, value } => change::set(&find(&key)?, &value, format),
        Command::Unset { key } => change::unset(&find(&key)?, format),
        Command::Prices { model } => prices::run(model, format),
        Command::Tune { days } => format.show(&tune::load(days)?),
    }
}

fn find(typed: &str, in_project: bool, on_machine: bool) -> Result<SettingKey> {
    if typed.eq_ignore_ascii_case(LANG) {
        return match in_project {
            true => Err(refuse("`lang` is a setting of the machine", "leave out `--project`")),
            false => Ok(SettingKey::Lang),
        };
    }
    let key = Key::find(typed, &[LANG, "list", "get", "set", "unset", "prices", "tune"])?;
    if on_machine {
        let key = key.setting.key;
        return Err(refuse(msg!("`{key}` is a setting of each project"), "leave out `--global`"));
    }
    Ok(SettingKey::Policy(key))
}
