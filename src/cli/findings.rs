//! Prints what checks found, a line for each, with its fix below it.

use anyhow::Result;
use console::{measure_text_width, style};

use super::print;
use crate::lang::{self, t};
use crate::project::finding::{Health, HealthFinding};

const STATE_WIDTH: usize = 9;

pub fn show(findings: &[HealthFinding]) -> Result<()> {
    let name = |HealthFinding { check, subject, .. }: &HealthFinding| match subject {
        Some(subject) => format!("{} {subject}", lang::say(check)),
        None => lang::say(check),
    };
    let width = findings.iter().map(|finding| measure_text_width(&name(finding))).max();
    let width = width.unwrap_or(0).min(24);
    for finding in findings {
        let state = match finding.state {
            Health::Ok => style(t!("ok")).green(),
            Health::Unknown => style("?".to_owned()).dim(),
            Health::Warning => style(t!("warning")).yellow(),
            Health::Fault => style(t!("fault")).red().bold(),
        };
        let (state, name) =
            (lang::pad(&state.to_string(), STATE_WIDTH), lang::pad(&name(finding), width));
        let detail = print::near(&lang::say(&finding.detail));
        out!("{}", print::hanging(&format!("{state}{name}  "), &detail))?;
        if let Some(fix) = &finding.fix {
            let indent = " ".repeat(STATE_WIDTH + width + 2);
            let lead = format!("{indent}{} ", style(t!("fix:")).cyan());
            out!("{}", print::hanging(&lead, &print::near(&lang::say(fix))))?;
        }
    }
    Ok(())
}
