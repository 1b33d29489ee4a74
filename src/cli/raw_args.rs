//! The command line as it was typed, for what must be settled before clap reads it.

use std::ffi::OsString;

use clap::CommandFactory;

use super::Cli;

/// The arguments before any `--`, each with its place on the command line.
#[derive(Default)]
pub struct RawArgs<'a> {
    /// A flag's value is a word too, except that of `--lang`, which can come before a command.
    pub words: Vec<(usize, &'a str)>,
    /// Each without its `=value`.
    pub flags: Vec<(usize, &'a str)>,
    /// The value of the last `--lang`.
    pub lang: Option<&'a str>,
}

impl<'a> RawArgs<'a> {
    pub fn read(args: &'a [OsString]) -> Self {
        let mut line = Self::default();
        for (at, arg) in args.iter().enumerate().skip(1).take_while(|(_, arg)| *arg != "--") {
            let arg = arg.to_str().unwrap_or("?");
            if arg.starts_with('-') {
                line.flags.push((at, arg.split_once('=').map_or(arg, |(flag, _)| flag)));
                line.lang = arg.strip_prefix("--lang=").or(line.lang);
            } else if args[at - 1] == "--lang" {
                line.lang = Some(arg);
            } else {
                line.words.push((at, arg));
            }
        }
        line
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.iter().any(|(_, typed)| *typed == flag)
    }

    pub fn wants_help(&self) -> bool {
        self.has("-h") || self.has("--help")
    }

    /// Whether it is a command that Claude Code runs as a hook.
    pub fn is_hook(&self) -> bool {
        matches!(
            self.words[..],
            [(_, "lens"), (_, "intake"), ..] | [(_, "mission"), (_, "hook"), ..]
        )
    }
}

/// Where a command takes either arguments or a subcommand, clap looks for the subcommand only
/// before the first flag. So `attest --json audit` becomes `attest audit --json`.
pub fn subcommand_first(mut args: Vec<OsString>) -> Vec<OsString> {
    if let Some((command, subcommand)) = find_late_subcommand(&RawArgs::read(&args)) {
        args[command + 1..=subcommand].rotate_right(1);
    }
    args
}

/// The places of such a command and of its subcommand, if flags stand between them.
fn find_late_subcommand(line: &RawArgs) -> Option<(usize, usize)> {
    // After any other flag, a word may be that flag's value.
    const ANYWHERE: [&str; 5] = ["--lang", "--no-color", "--json", "--project", "--global"];
    let other = line.flags.iter().find(|(_, flag)| !ANYWHERE.contains(flag));
    let count = line.words.partition_point(|(at, _)| other.is_none_or(|(end, _)| at < end));
    let pairs = line.words[..count].windows(2).map(|pair| (pair[0], pair[1]));
    // Most lines are spared the building of the tree of commands.
    if pairs.clone().all(|((at, _), (next, _))| next == at + 1) {
        return None;
    }
    let root = Cli::command();
    let mut command = &root;
    for ((at, name), (next, word)) in pairs {
        command = command.find_subcommand(name)?;
        if command.is_args_conflicts_with_subcommands_set() {
            return command.find_subcommand(word).map(|_| (at, next));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn split(typed: &str) -> Vec<OsString> {
        typed.split(' ').map(OsString::from).collect()
    }

    #[test]
    fn a_flag_may_come_before_a_subcommand() {
        for (typed, meant) in [
            ("roll attest --lang zh --json audit", "roll attest audit --lang zh --json"),
            (
                "roll --lang=zh config --project set jobs 3",
                "roll --lang=zh config set --project jobs 3",
            ),
            ("roll mission run --json list", "roll mission run list --json"),
            ("roll mission --json run --lang en show", "roll mission --json run show --lang en"),
        ] {
            let args = subcommand_first(split(typed));
            assert_eq!(args, split(meant));
            assert!(Cli::try_parse_from(args).is_ok(), "{typed}");
        }
    }

    #[test]
    fn an_argument_is_never_taken_for_a_subcommand() {
        for typed in [
            "roll attest --json US-001",
            "roll attest --json -- audit",
            "roll idea --json audit",
            "roll mission run --json tidy the list",
            "roll mission run --json --pack list tidy",
        ] {
            assert_eq!(subcommand_first(split(typed)), split(typed));
        }
    }

    #[test]
    fn a_hook_is_known_whatever_flags_come_before_it() {
        let is_hook = |typed| RawArgs::read(&split(typed)).is_hook();
        assert!(is_hook("roll --lang zh lens intake --wrong"));
        assert!(is_hook("roll mission --json hook"));
        assert!(!is_hook("roll idea mission hook"));
    }

    #[test]
    fn the_last_language_before_the_two_dashes_counts() {
        let args = split("roll --lang en test --lang=zh -- --lang en --json");
        let line = RawArgs::read(&args);
        assert_eq!((line.lang, line.has("--json")), (Some("zh"), false));
    }
}
