//! Runs the hooks that a commit's message goes through, confined like any other.

use anyhow::Result;

use super::hooks::is_executable;
use super::{Logs, Shell, Slot, Slots};
use crate::lang::{Message, msg};
use crate::{files, process, text};

/// In the order in which `git commit` runs them.
pub const MESSAGE_HOOKS: [&str; 2] = ["prepare-commit-msg", "commit-msg"];

/// Some checkers look for the message here, whatever path they are given.
const FILE: &str = "COMMIT_EDITMSG";
const LONGEST_MESSAGE: u64 = 64 * 1024;

impl Slots {
    /// Whether the owner's own commits go through either.
    pub fn has_message_hook(&self) -> bool {
        MESSAGE_HOOKS.iter().any(|name| is_executable(&self.shared.hooks_folder().join(name)))
    }
}

impl Slot {
    /// Returns the message as the hook left it. The inner error is why the hook refuses it.
    pub fn run_message_hook(
        &mut self,
        name: &str,
        message: &str,
        logs: &Logs,
    ) -> Result<Result<String, Message>> {
        let Some(hook) = self.hook_command(name)? else { return Ok(Ok(message.to_owned())) };
        let path = self.git_dir().join(FILE);
        let file = text::shell_quoted(&path.to_string_lossy());
        // As for `git commit -m`: the message is given, and no editor opens.
        let source = if name == MESSAGE_HOOKS[0] { "message" } else { "" };
        // The message is not in the command, where a masked secret would be put back.
        let draft = process::private_tmp()?;
        let given = draft.path().join(FILE);
        files::replace(&given, message.as_bytes())?;
        let given = text::shell_quoted(&given.to_string_lossy());
        let command = format!("cat {given} > {file} && GIT_EDITOR=: {hook} -- {file} {source}");
        let run = self.run_shell(&command, logs, &format!("{name}.log"), Shell::Hook)?;
        if !run.passed() {
            let said = process::load_excerpt(&self.shared.workspace.log_path(&run.log), 4096)?;
            let said = text::clip(&text::one_line(&String::from_utf8_lossy(&said)), 600);
            let said =
                if said.is_empty() { msg!("it gave no reason") } else { Message::verbatim(said) };
            return Ok(Err(match self.denial_in(&run)? {
                Some(denial) => msg!("{said} ({denial})"),
                None => said,
            }));
        }
        // Through a link, the hook could have Roll read what it may not read itself.
        let left = match path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            true => files::load_text(&path, LONGEST_MESSAGE)?,
            false => None,
        };
        let left = left.map(|file| self.secrets().mask(&text::plain(&file.text)));
        Ok(left.filter(|it| !it.trim().is_empty()).ok_or_else(|| msg!("it left no message")))
    }
}
