//! `roll doctor`.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::output::{self, Format, View};
use super::{Exit, findings, language, open_without_policy, print};
use crate::files::LossyPath;
use crate::lang::{self, Lang, Message, msg};
use crate::project::doctor::Doctor;
use crate::project::doctor::protection::Residue;
use crate::project::finding::{Health, HealthCheck, HealthFinding, has_fault};

const MOST_SHOWN: usize = 20;

/// Check the set-up, and say how to fix each fault. It runs your tests, and pays no agent
#[derive(clap::Args)]
#[command(mut_arg("json", output::inherited))]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    /// Do not run `setup` and the tests
    #[arg(long)]
    quick: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Check only the roles, and each coding client's skills and conventions
    Skills,
    /// Check only the programs that Roll runs
    Tools,
    /// Check the language in force, and find mixed languages in docs, conventions and skills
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
            let (doctor, say) = (Doctor::here()?, |line: &Message| tell!("{}", lang::say(line)));
            [doctor.everything(), check_language(), doctor.test_command(args.quick, &say)?].concat()
        }
        Some(Command::Skills) => Doctor::here()?.skills(),
        Some(Command::Tools) => Doctor::here()?.tools(),
        Some(Command::Language) => [check_language(), Doctor::here()?.mixed_languages()].concat(),
        Some(Command::RepairProtection { yes }) => return repair(yes, args.format),
    };
    args.format.show(&Diagnosis { schema: "roll.doctor.v1", ok: !has_fault(&found), checks: found })
}

#[derive(Serialize)]
struct Diagnosis {
    schema: &'static str,
    ok: bool,
    checks: Vec<HealthFinding>,
}

impl View for Diagnosis {
    fn draw(&self) -> Result<()> {
        findings::show(&self.checks)?;
        let [faults, warnings, unknown] = [Health::Fault, Health::Warning, Health::Unknown]
            .map(|state| self.checks.iter().filter(|finding| finding.state == state).count());
        Ok(out!("\nFaults: {faults}. Warnings: {warnings}. Unknown: {unknown}.")?)
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(!self.ok)
    }
}

fn check_language() -> Vec<HealthFinding> {
    let (check, code) = (HealthCheck("language"), lang::owner().code());
    let chosen = check.ok(match language::source() {
        Some(source) => msg!("it is `{code}`, from {source}"),
        None => msg!("it is `{code}`, the default"),
    });
    let mut names = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter();
    let locale = names.find_map(language::variable).unwrap_or("C".to_owned());
    let check = HealthCheck("locale");
    let shown = match lang::owner() {
        _ if locale.to_lowercase().replace('-', "").contains("utf8") => {
            check.ok(msg!("{locale} can show every character"))
        }
        Lang::En => {
            check.ok(msg!("{locale} can show English, though perhaps not every card's title"))
        }
        Lang::Zh => check
            .warning(msg!("{locale} is not UTF-8, so Chinese may be garbled"))
            .fix("set LC_ALL to a UTF-8 locale, such as zh_CN.UTF-8"),
    };
    vec![chosen, shown]
}

fn repair(yes: bool, format: Format) -> Result<Exit> {
    let residue = Residue::find(&open_without_policy()?.repo)?;
    let lossy = |path: &PathBuf| LossyPath(path.clone());
    let plan = RepairPlan {
        writable: residue.modes.iter().map(|(path, _)| lossy(path)).collect(),
        remove: residue.locks.iter().chain(&residue.note).map(lossy).collect(),
        skipped: residue.skipped.iter().map(lossy).collect(),
    };
    format.show_early(&plan)?;
    let question = "Go ahead, if the TypeScript Roll is no longer running here?";
    let is_needed = !residue.is_empty();
    let repaired = is_needed && (yes || format.confirm(question)?);
    if repaired {
        residue.repair()?;
    }
    format.show(&Repair { schema: "roll.repair-protection.v1", repaired, plan, is_needed })
}

#[derive(Serialize)]
struct RepairPlan {
    writable: Vec<LossyPath>,
    remove: Vec<LossyPath>,
    skipped: Vec<LossyPath>,
}

impl View for RepairPlan {
    fn draw(&self) -> Result<()> {
        for path in self.writable.iter().take(MOST_SHOWN) {
            out!("To make writable: {}", print::path(path))?;
        }
        if let more @ 1.. = self.writable.len().saturating_sub(MOST_SHOWN) {
            out!("To make writable as well: {more} more, which `--json` lists")?;
        }
        for path in &self.remove {
            out!("To remove: {}", print::path(path))?;
        }
        for path in self.skipped.iter().take(MOST_SHOWN) {
            out!("To leave, as it is a link or outside the repository: {}", print::path(path))?;
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct Repair {
    schema: &'static str,
    repaired: bool,
    #[serde(flatten)]
    plan: RepairPlan,
    #[serde(skip)]
    is_needed: bool,
}

impl View for Repair {
    fn draw(&self) -> Result<()> {
        if self.repaired {
            out!("Done.")?;
        } else if self.is_needed {
            tell!("Nothing was changed. `--yes` does it without asking.");
        } else {
            out!("There is nothing to repair.")?;
        }
        Ok(())
    }

    fn exit(&self) -> Exit {
        Exit::fault_if(self.is_needed && !self.repaired)
    }
}
