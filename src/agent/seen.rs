//! What is known of a call so far. Adapters write to it, in the same terms for every CLI.

use std::path::PathBuf;
use std::time::SystemTime;

use jiff::Timestamp;
use serde_json::Value;

use super::fault::tidy;
use super::journal::Journal;
use super::{Fault, Signal};
use crate::model::{Billing, Money, PlanWindow, Session, Tokens};
use crate::text;

/// A message keeps its end, where the hand-back is.
pub(super) const LONGEST_TEXT: usize = 1024 * 1024;

/// The first refusal of a login may be a token that the CLI is about to renew.
const MOST_LOGIN_RETRIES: u32 = 2;
/// More than any CLI makes before it gives up by itself.
const MOST_RETRIES: u32 = 15;

#[derive(Default)]
pub(super) struct StreamState {
    pub text: String,
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    /// The CLI's own figure.
    pub cost: Option<Money>,
    pub billing: Billing,
    /// Whether a cloud or a gateway bills it, although the CLI has no key of its own.
    pub is_metered: bool,
    pub plan: Vec<PlanWindow>,
    /// The call's session, which has no id until the CLI names it.
    pub session: Session,
    /// The session as it stood before the call, if the call resumes it.
    pub earlier: Option<Session>,
    pub worked: bool,
    /// Whether the CLI said that the run was over.
    pub closed: bool,
    /// The run failed, whatever its exit status.
    pub failure: Option<Fault>,
    /// The cause, should the run fail or be ended before the model next answers.
    pub last_fault: Option<Fault>,
    /// When the limit that the CLI last reported ends.
    pub resets: Option<Timestamp>,
    /// The message whose tokens were counted last, for a CLI that repeats them.
    pub counted: Option<String>,
    /// The first thing that the CLI's own sandbox or permissions refused.
    pub refusal: Option<String>,
    /// The commands and edits that were let through.
    pub actions: u64,
    /// Whether refusals are what the call was set up for.
    pub read_only: bool,
    /// How many tools the model has called, and how many of those calls the CLI did not carry out.
    pub tools_called: u64,
    pub tools_refused: u64,
    /// What the CLI said of the first call that it did not carry out.
    pub tool_error: Option<String>,
    /// The CLI's state folder.
    pub home: Option<PathBuf>,
    /// Where and when the CLI was started, if that was by this process.
    pub start: Option<(PathBuf, SystemTime)>,
    pub journal: Option<Journal<StreamState>>,
    retries: u32,
}

impl StreamState {
    /// Reads what the CLI's own record has gained. One that cannot be read is not tried again.
    pub fn catch_up(&mut self) {
        let Some(mut journal) = self.journal.take() else { return };
        if let Some(home) = &self.home {
            journal.locate(home);
        }
        if journal.read_on(self).is_ok() {
            self.journal = Some(journal);
        }
    }

    /// The model answered, so whatever went wrong before has passed.
    pub fn progress(&mut self) {
        (self.worked, self.last_fault, self.failure, self.retries) = (true, None, None, 0);
    }

    /// A whole message, which replaces the one before.
    pub fn say(&mut self, message: &str) -> Option<Signal> {
        self.text.clear();
        self.say_more(message);
        activity(message.lines().find(|line| !line.trim().is_empty())?)
    }

    pub fn say_more(&mut self, piece: &str) {
        self.progress();
        push_keeping_end(&mut self.text, piece, LONGEST_TEXT);
    }

    /// Words that come before a tool call are not the final message.
    pub fn use_tool(&mut self, tool: &str, input: &Value) -> Option<Signal> {
        self.progress();
        self.text.clear();
        self.tools_called += 1;
        // Some CLIs pass the arguments as JSON inside a string.
        let parsed = input.as_str().map(serde_json::from_str::<Value>);
        let input = if let Some(Ok(parsed)) = &parsed { parsed } else { input };
        let keys = [
            "command",
            "pattern",
            "file_path",
            "filePath",
            "path",
            "CommandLine",
            "TargetFile",
            "AbsolutePath",
            "url",
            "query",
            "description",
        ];
        match keys.into_iter().find_map(|key| input[key].as_str()) {
            Some(subject) => activity(&format!("{tool}: {subject}")),
            None => activity(tool),
        }
    }

    /// A tool's call came to nothing. A command that ran and failed is not that.
    pub fn refuse_tool(&mut self, why: &str) {
        self.tools_refused += 1;
        self.tool_error.get_or_insert_with(|| tidy(why));
    }

    /// Why the model saw nothing but its prompt, although it asked to.
    pub fn why_blind(&self) -> Option<String> {
        self.tool_error.clone().filter(|_| self.tools_refused >= self.tools_called)
    }

    pub fn name_model(&mut self, model: &Value) {
        if let Some(model) = model.as_str().filter(|model| (1..200).contains(&model.len())) {
            self.model = Some(text::one_line(model));
        }
    }

    /// An id that could be read as a flag or a path is left out, since it will be an argument.
    pub fn name_session(&mut self, id: &Value) {
        let is_plain = |id: &&str| {
            id.len() < 200
                && id.starts_with(|first: char| first.is_ascii_alphanumeric())
                && id.chars().all(|c| c.is_ascii_alphanumeric() || "-_.:".contains(c))
        };
        if let Some(id) = id.as_str().filter(is_plain) {
            id.clone_into(&mut self.session.id);
        }
    }

    pub fn earlier_tokens(&self) -> Tokens {
        self.earlier.as_ref().and_then(|earlier| earlier.tokens).unwrap_or_default()
    }

    /// Takes a count for the whole session. One that has gone down is the call's own.
    pub fn take_session_tokens(&mut self, total: Tokens) {
        self.tokens = Some(total.since(self.earlier_tokens()).unwrap_or(total));
        self.session.tokens = Some(total);
    }

    /// Takes a cost for the whole session. Once one has gone down, they are the call's own.
    pub fn take_session_cost(&mut self, total: Money) {
        let mut own = total.clone();
        if let Some(earlier) = &mut self.earlier {
            earlier.cost.take_if(|it| it.currency != total.currency || it.amount > total.amount);
            own.amount -= earlier.cost.as_ref().map_or(0.0, |cost| cost.amount);
        }
        (self.cost, self.session.cost) = (Some(own), Some(total));
    }

    /// Takes the newest word on one window of the plan.
    pub fn note_window(&mut self, name: &str, used: Option<f64>, warned: bool, resets: &Value) {
        const MOST_WINDOWS: usize = 8;
        let name = tidy(name);
        let resets = resets.as_i64().and_then(|second| Timestamp::from_second(second).ok());
        self.plan.retain(|window| window.name != name);
        if self.plan.len() < MOST_WINDOWS {
            self.plan.push(PlanWindow { name, used, warned, resets });
        }
    }

    pub fn add_tokens(&mut self, more: Option<Tokens>) {
        let Some(more) = more else { return };
        let sum = self.tokens.get_or_insert_default();
        sum.input = sum.input.saturating_add(more.input);
        sum.cache_read = sum.cache_read.saturating_add(more.cache_read);
        sum.cache_write = sum.cache_write.saturating_add(more.cache_write);
        sum.output = sum.output.saturating_add(more.output);
    }

    /// A CLI that has no price for a model says 0, so 0 is not taken as a cost.
    pub fn add_dollars(&mut self, amount: &Value) {
        if let Some(amount) = amount.as_f64().filter(|&amount| amount > 0.0) {
            self.cost.get_or_insert(Money::usd(0.0)).amount += amount;
        }
    }

    /// The CLI is trying again after `fault`.
    pub fn retry(&mut self, fault: Fault) -> Option<Signal> {
        self.retries = self.retries.saturating_add(1);
        let most = if matches!(fault, Fault::Login(_)) { MOST_LOGIN_RETRIES } else { MOST_RETRIES };
        let signal = match self.retries >= most {
            true => Some(Signal::GiveUp),
            false => activity(&format!("retrying; {fault}")),
        };
        self.last_fault = Some(fault);
        signal
    }
}

/// The words with which a CLI's own sandbox or approvals kept a command from starting.
pub(super) fn find_refusal(output: &str) -> Option<String> {
    let signs = ["bwrap: ", "sandbox-exec: ", "approval request failed"];
    let at = signs.into_iter().find_map(|sign| output.find(sign))?;
    output[at..].split(['\\', '"', '\n']).next().map(tidy)
}

pub(super) fn activity(doing: &str) -> Option<Signal> {
    let line = text::one_line(&doing[..doing.floor_char_boundary(1024)]);
    (!line.is_empty()).then(|| Signal::Activity(text::clip(&line, 160)))
}

/// Lets `kept` grow a little past `limit` between cuts, so that many small pieces stay cheap.
pub(super) fn push_keeping_end(kept: &mut String, piece: &str, limit: usize) {
    let (piece, most) = (text::tail(piece, limit), limit + limit / 8);
    if kept.len() + piece.len() > most {
        keep_end(kept, limit - piece.len());
    } else if kept.len() > limit / 8 {
        // Doubling would leave the allocator holding several times the limit for each job.
        kept.reserve_exact(most - kept.len());
    }
    kept.push_str(piece);
}

pub(super) fn keep_end(kept: &mut String, limit: usize) {
    kept.drain(..kept.len() - text::tail(kept, limit).len());
}

/// A field's text, or nothing.
pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or("")
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Reads the counts at these keys: input, cache read, cache write, output.
pub(super) fn tokens(usage: &Value, keys: [&str; 4]) -> Option<Tokens> {
    let counts = keys.map(|key| usage[key].as_u64());
    let [input, cache_read, cache_write, output] = counts.map(|count| count.unwrap_or(0));
    counts.iter().any(Option::is_some).then_some(Tokens { input, cache_read, cache_write, output })
}

/// [`tokens`] for a CLI whose input count includes the cached ones.
pub(super) fn tokens_with_cached_input(usage: &Value, keys: [&str; 4]) -> Option<Tokens> {
    let all = tokens(usage, keys)?;
    Some(Tokens {
        input: all.input.saturating_sub(all.cache_read).saturating_sub(all.cache_write),
        ..all
    })
}
