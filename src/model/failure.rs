//! Why a cycle failed, and whose fault that is.

use serde::{Deserialize, Serialize};

use crate::lang::Message;

/// Whose fault a failed cycle is. Only `Card` uses up a card's attempts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Cause {
    Card,
    Env,
    Harness,
    Unknown,
}

impl Cause {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub reason: Message,
}
