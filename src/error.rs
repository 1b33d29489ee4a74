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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::{self, Lang, msg};

    #[test]
    fn an_error_is_translated_with_its_place_causes_and_hint() {
        let say = |error| lang::speaking(Lang::Zh, || lang::say(describe(&error)));
        let (path, line) = ("a b.md", 3);
        let place = msg!("{path}:{line}: {}", msg!("cannot read {}", path));
        let error = refuse("the tests fail", "run `roll init`").context(place);
        assert_eq!(
            describe(&error),
            "a b.md:3: cannot read a b.md: the tests fail; run `roll init`"
        );
        assert_eq!(say(error), "a b.md:3: 无法读取 a b.md：测试失败；运行 `roll init`");
        let error = anyhow::anyhow!("got 1, wanted 2").context("the tests fail");
        assert_eq!(say(error), "测试失败：got 1, wanted 2");
    }
}
