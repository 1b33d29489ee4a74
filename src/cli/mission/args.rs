//! The arguments that several of the `roll mission` commands take.

use std::sync::Arc;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::cli::open_workspace;
use crate::error::refuse;
use crate::lang::msg;
use crate::mission::{NamedVariant, Run, RunStep, Runs, parse_word, words};

#[derive(clap::Args)]
pub struct RunSelector {
    /// The run; by default the newest unfinished one
    pub id: Option<String>,
}

#[derive(clap::Args)]
pub struct StepSelector {
    /// Refuse unless this step, by number or id, is the active one
    #[arg(long)]
    pub step: Option<String>,
    /// The run; by default the newest unfinished one
    #[arg(long, value_name = "ID")]
    pub run: Option<String>,
}

impl StepSelector {
    pub fn find<'a>(&self, run: &'a Run) -> Result<&'a RunStep> {
        let id = &run.id;
        match &self.step {
            Some(step) => run.find_step(step),
            None if run.is_on_hold() && run.active().next().is_none() => {
                let hint = msg!("run `roll mission resume {id}`");
                Err(refuse(msg!("the run {id} is paused"), hint))
            }
            None => run.active().next().ok_or_else(|| {
                let message = msg!("no step of the run {id} is active");
                refuse(message, "`roll mission next` begins one, or says what stands in the way")
            }),
        }
    }
}

/// The words of a reason, which may not be empty.
pub fn sentence(words: &[String]) -> Result<String> {
    match words.join(" ").trim() {
        "" => Err(refuse("the reason is empty", "say why, for whoever reads the run later")),
        sentence => Ok(sentence.to_owned()),
    }
}

/// Parses one of an enum's words, and lists them in the help.
pub fn one_of<T: NamedVariant>() -> impl TypedValueParser<Value = T> {
    let choices = words::<T>().into_iter().map(|(word, _)| word);
    PossibleValuesParser::new(choices).try_map(|typed| parse_word::<T>(&typed))
}

pub fn open_runs() -> Result<Runs> {
    Runs::open(&Arc::new(open_workspace()?))
}
