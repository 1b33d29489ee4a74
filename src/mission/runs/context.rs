//! What the rules of a mission are given to judge, and what a gate answers.

use serde_json::Value;

use super::Runs;
use crate::lang::Message;
use crate::mission::{Run, RunStep, StepHandBack};

/// A step, in its run.
pub struct StepContext<'a> {
    pub runs: &'a Runs,
    pub run: &'a Run,
    pub step: &'a RunStep,
}

/// What a step is handing in.
pub struct HandIn<'a> {
    pub text: &'a str,
    pub hand_back: &'a StepHandBack,
}

pub enum GateOutcome {
    /// What it found is kept as a note on the step, under the gate's name.
    Open(Option<Value>),
    /// The step fails, for this reason.
    Halt(Message),
}
