//! The words with which a mission's file asks for what only some missions need. `kinds` carries
//! them out.

use serde::{Deserialize, Serialize};
use strum::{Display, IntoStaticStr, VariantArray};

/// `input:` is read once, as a run starts.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Input {
    AuditManifest,
    SwarmManifest,
    BrainstormRequest,
}

/// `when:` decides from the run's input whether a step is in its plan.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Condition {
    /// A brainstorm sends no scouts.
    Analysts,
    /// A brainstorm is at least this deep.
    #[serde(rename = "depth-2")]
    #[strum(serialize = "depth-2")]
    Depth2,
    #[serde(rename = "depth-3")]
    #[strum(serialize = "depth-3")]
    Depth3,
    /// A swarm's manifest has this stage.
    HealthA,
    HealthB,
    HealthC,
    Feature,
    Treatment,
}

/// `for_each:` names what a step is repeated for.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ItemSource {
    Components,
    Boundaries,
    Domains,
    Scouts,
    /// The tasks of the plan before it.
    Tasks,
}

/// `checks:` are rules for what a step hands in, beyond its sections.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ArtifactRule {
    /// Each finding has a severity and a file.
    Findings,
    /// A swarm's report recommends shipping only what is fit to ship.
    Advice,
    /// A brainstorm's artifact fits into its graph.
    Atoms,
    /// A plan has tasks, and each lists its files.
    Tasks,
}

/// `shows:` is what a step is told.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StepInput {
    /// The task, and the artifact of every step that leads to it.
    Upstream,
    /// The task, and only the artifacts of the steps that it names.
    Needs,
    /// Only the reports of a boundary's own components.
    Sides,
    /// A swarm's open findings.
    Findings,
    /// Its part of a brainstorm's request, and the graph so far.
    Atoms,
}

/// `before:` is passed as a step begins, and `gate:` as it completes.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum StepGate {
    /// The owner's word, which the steps after it wait for.
    Approval,
    /// The project's test command passes on the base.
    Checks,
    /// So do a swarm's lint and type checks.
    Build,
    /// The step's role, tools, scope and gate are valid, and are stored.
    Envelope,
}

/// `until:` ends a loop.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, IntoStaticStr, VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Until {
    /// The step's verdict is an accept.
    Accepted,
    /// No finding of a swarm is open at this severity or worse.
    NothingHigh,
    NothingCritical,
    /// As `accepted`, but the run is partial if something high is still open.
    Swept,
    /// A brainstorm's judge accepts or rejects.
    Judged,
    /// The review is clean, has reached its cap or has changed nothing. It is only advice.
    Reviewed,
}

impl ItemSource {
    /// Whether its items are known only once the step's needs are met.
    pub fn is_late(self) -> bool {
        match self {
            Self::Components | Self::Boundaries | Self::Domains | Self::Scouts => false,
            Self::Tasks => true,
        }
    }
}
