//! How sure a role is of its work, or the router of a route.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

impl Confidence {
    /// The word for a figure from 0 to 1.
    pub fn of(figure: f64) -> Self {
        match figure {
            0.7.. => Self::High,
            0.3.. => Self::Medium,
            _ => Self::Low,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }
}
