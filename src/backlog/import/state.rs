//! Reads whether a task is open, finished or dropped, from whichever fields say so.

use crate::backlog::words::Term;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum TaskState {
    #[default]
    Live,
    Finished,
    /// It stands for the tasks that have it as their parent.
    Group,
    /// No card, for this reason.
    Dropped(&'static str),
}

const CANCELLED: TaskState = TaskState::Dropped("it was cancelled");

impl TaskState {
    /// Reads a tool's status word. Any that is not known to be an end is live.
    pub fn named(status: &str) -> Self {
        // A tick counts whatever follows it. The `x` of `X-ray` is no tick.
        let is_ticked = status.split_inclusive(|_| true).next().is_some_and(|sign| {
            !sign.starts_with(char::is_alphanumeric) && Term::Finished.is(sign)
        });
        if Term::Dropped.heads(status) {
            CANCELLED
        } else {
            Self::finished_if(is_ticked || Term::Finished.heads(status))
        }
    }

    /// `field` gives a record's values under any of a term's names.
    pub fn of(field: impl Fn(Term) -> Vec<String>) -> Self {
        let named = [Term::Status, Term::Resolution].map(&field).concat();
        let named: Vec<_> = named.iter().map(|status| Self::named(status)).collect();
        let is_set = |term| field(term).iter().any(|value| is_yes(value));
        if field(Term::Type).iter().any(|kind| Term::Epic.is(kind)) {
            Self::Group
        } else if named.contains(&CANCELLED) || is_set(Term::Canceled) {
            CANCELLED
        } else if named.contains(&Self::Finished) || is_set(Term::Completed) {
            Self::Finished
        } else if is_set(Term::Archived) {
            Self::Dropped("it is archived")
        } else {
            Self::Live
        }
    }

    pub fn finished_if(is_finished: bool) -> Self {
        if is_finished { Self::Finished } else { Self::Live }
    }
}

/// Whether a field such as `Completed` or `Archived` says yes: in a word, or with the date.
fn is_yes(value: &str) -> bool {
    let numbers = value.split(|c: char| !c.is_ascii_digit()).filter(|number| !number.is_empty());
    let is_date = numbers.count() >= 2 && value.len() >= 6 && !value.contains('%');
    is_date && !value.starts_with("000")
        || matches!(value, "1" | "100%")
        || TaskState::named(value) != TaskState::Live
        || Term::Archived.is(value)
}
