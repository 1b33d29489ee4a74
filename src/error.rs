//! The error that the owner can put right.

use crate::lang::Message;

/// Wrong usage, input or configuration. It ends the command with exit status 2, wherever it sits
/// in an `anyhow` chain.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    /// What is wrong. When a file is at fault, it starts with `path:line:`.
    pub message: Message,
    /// The edit or the command that fixes it.
    pub hint: Message,
}

/// Makes a [`Refusal`], ready for `Err` or `bail!`.
pub fn refuse(message: impl Into<Message>, hint: impl Into<Message>) -> anyhow::Error {
    Refusal { message: message.into(), hint: hint.into() }.into()
}

/// One line with the error's causes and, if it has one, its hint.
pub fn describe(error: &anyhow::Error) -> Message {
    let hint = error.downcast_ref::<Refusal>().map(|refusal| refusal.hint.clone());
    Message::join([with_causes(error)].into_iter().chain(hint), "; ")
}

/// The error and its causes, without a hint.
pub fn with_causes(error: &anyhow::Error) -> Message {
    Message::join(error.chain().map(|cause| Message::of(&cause)), ": ")
}

/// Whether the disk is full, by Roll's own account or by git's.
pub fn is_disk_full(error: &anyhow::Error) -> bool {
    let says_so = |cause: &(dyn std::error::Error + 'static)| {
        let text = cause.to_string();
        text.contains("No space left on device") || text.contains("Disk quota exceeded")
    };
    error.chain().any(says_so)
}
