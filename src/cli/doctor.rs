//! `roll doctor`.

use anyhow::Result;
use serde_json::json;

use super::{Exit, findings, language, open_without_policy, print};
use crate::lang::{self, Lang};
use crate::project::doctor::Doctor;
use crate::project::doctor::protection::Residue;
use crate::project::finding::{Check, Finding, State, has_fault};

const MOST_SHOWN: usize = 20;

/// Check the set-up, and say how to fix each fault. It runs your tests, and pays no agent
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Do not run `setup` and the tests
    #[arg(long)]
    quick: bool,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check only the roles, and each coding client's skills and conventions
    Skills,
    /// Check only the programs that Roll runs
    Tools,
    /// Say which language is in force and why, and whether the locale can show it
    Language,
    /// Make a checkout writable that the TypeScript Roll left read-only
    RepairProtection {
        /// Do it without asking
        #[arg(long, short)]
        yes: bool,
    },
}

pub fn run(args: Args) -> Result<Exit> {
    let found = match args.command {
        None => {
            let (doctor, say) = (Doctor::here()?, |line: &str| tell!("{}", lang::say(line)));
            [doctor.everything(), check_language(), doctor.test_command(args.quick, &say)?].concat()
        }
        Some(Command::Skills) => Doctor::here()?.skills(),
        Some(Command::Tools) => Doctor::here()?.tools(),
        Some(Command::Language) => check_language(),
        Some(Command::RepairProtection { yes }) => return repair(yes, args.json),
    };
    if args.json {
        print::json(
            &json!({ "schema": "roll.doctor.v1", "ok": !has_fault(&found), "checks": found }),
        )?;
    } else {
        findings::show(&found)?;
        let [faults, warnings, unknown] = [State::Fault, State::Warning, State::Unknown]
            .map(|state| found.iter().filter(|finding| finding.state == state).count());
        out!("\nFaults: {faults}. Warnings: {warnings}. Unknown: {unknown}.")?;
    }
    Ok(Exit::fault_if(has_fault(&found)))
}

fn check_language() -> Vec<Finding> {
    let (check, code) = (Check("language"), lang::owner().code());
    let chosen = check.ok(match language::source() {
        Some(source) => format!("it is `{code}`, from {source}"),
        None => format!("it is `{code}`, the default"),
    });
    let mut names = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter();
    let locale = names.find_map(language::variable).unwrap_or("C".to_owned());
    let check = Check("locale");
    let shown = match lang::owner() {
        _ if locale.to_lowercase().replace('-', "").contains("utf8") => {
            check.ok(format!("{locale} can show every character"))
        }
        Lang::En => {
            check.ok(format!("{locale} can show English, though perhaps not every card's title"))
        }
        Lang::Zh => check
            .warning(format!("{locale} is not UTF-8, so Chinese may be garbled"))
            .fix("set LC_ALL to a UTF-8 locale, such as zh_CN.UTF-8"),
    };
    vec![chosen, shown]
}

fn repair(yes: bool, as_json: bool) -> Result<Exit> {
    let workspace = open_without_policy()?;
    let residue = Residue::find(&workspace.repo)?;
    if !as_json {
        show(&residue)?;
    }
    let question = "Go ahead, if the TypeScript Roll is no longer running here?";
    let goes_ahead = !residue.is_empty() && (yes || (!as_json && print::confirm(question)?));
    if goes_ahead {
        residue.repair()?;
    }
    if as_json {
        let removed = residue.locks.iter().chain(&residue.note);
        print::json(&json!({
            "schema": "roll.repair-protection.v1",
            "repaired": goes_ahead,
            "writable": residue.modes.iter().map(|(path, _)| path.to_string_lossy()).collect::<Vec<_>>(),
            "remove": removed.map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
            "skipped": residue.skipped.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        }))?;
    } else if goes_ahead {
        out!("Done.")?;
    } else if residue.is_empty() {
        out!("There is nothing to repair.")?;
    } else {
        tell!("Nothing was changed. `--yes` does it without asking.");
    }
    Ok(Exit::fault_if(!goes_ahead && !residue.is_empty()))
}

fn show(residue: &Residue) -> Result<()> {
    for (path, _) in residue.modes.iter().take(MOST_SHOWN) {
        out!("To make writable: {}", print::path(path))?;
    }
    if let more @ 1.. = residue.modes.len().saturating_sub(MOST_SHOWN) {
        out!("To make writable as well: {more} more, which `--json` lists")?;
    }
    for path in residue.locks.iter().chain(&residue.note) {
        out!("To remove: {}", print::path(path))?;
    }
    for path in residue.skipped.iter().take(MOST_SHOWN) {
        out!("To leave, as it is a link or outside the repository: {}", print::path(path))?;
    }
    Ok(())
}
