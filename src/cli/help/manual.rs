//! Every command in one man page.

use anyhow::Result;
use clap::{Arg, Command};
use clap_mangen::Man;

use crate::lang::t;

/// The commands below this one that are not hidden, each before its own.
pub fn below(command: &Command) -> Vec<&Command> {
    let visible = command.get_subcommands().filter(|command| !command.is_hide_set());
    visible.flat_map(|command| [command].into_iter().chain(below(command))).collect()
}

/// As in `-y, --yes`, `--for <TIME>` or `[ID]...`.
pub fn spelling(arg: &Arg) -> String {
    match (arg.get_short(), arg.get_long()) {
        (Some(short), Some(_)) => format!("-{short}, {arg}"),
        _ => arg.to_string(),
    }
}

pub fn meaning(arg: &Arg) -> String {
    arg.get_help().map(ToString::to_string).unwrap_or_default()
}

/// Every command takes these, so they are told once, at the top.
pub fn is_shared(arg: &Arg) -> bool {
    matches!(arg.get_long(), Some("help" | "lang" | "no-color"))
}

/// One page for all the commands, where clap_mangen would make one for each.
pub fn man_page(root: &Command) -> Result<String> {
    let (mut page, top) = (Vec::new(), Man::new(root.clone()).title("ROLL"));
    top.render_title(&mut page)?;
    top.render_name_section(&mut page)?;
    top.render_synopsis_section(&mut page)?;
    top.render_options_section(&mut page)?;
    let mut page = String::from_utf8(page)? + ".SH COMMANDS\n";
    for command in below(root) {
        let hide = |arg: Arg| if is_shared(&arg) { arg.hide(true) } else { arg };
        let (mut part, man) = (Vec::new(), Man::new(command.clone().mut_args(hide)));
        man.render_synopsis_section(&mut part)?;
        man.render_description_section(&mut part)?;
        man.render_options_section(&mut part)?;
        let part = String::from_utf8(part)?;
        page += &format!(".SS \"{}\"\n", command.get_bin_name().unwrap_or_default());
        for line in part.lines().filter(|line| !line.contains(".ds Aq")) {
            match line {
                ".SH DESCRIPTION" => page += ".PP\n",
                _ if line.starts_with(".SH ") => {}
                _ => page.extend([line, "\n"]),
            }
        }
    }
    Ok(page + &format!(".SH \"SEE ALSO\"\n{}\n", t!("`roll help` lists the pages of the guide.")))
}
