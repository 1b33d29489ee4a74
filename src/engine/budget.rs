//! What may still be spent, in this run and today. Only costs that are known count.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Engine;

/// A billionth absorbs the rounding in a sum of prices.
pub(super) fn is_spent(left_usd: f64) -> bool {
    left_usd < 1e-9
}

impl Engine {
    /// What is left of the tighter budget. `None` when there is no budget.
    pub(super) fn budget_left(&self) -> Result<Option<f64>> {
        Ok(self.tighter_budget()?.map(|(left, _)| left))
    }

    /// Says which budget is spent, if one is.
    pub(super) fn spent_budget(&self) -> Result<Option<String>> {
        let spent = self.tighter_budget()?.filter(|(left, _)| is_spent(*left));
        Ok(spent.map(|(_, name)| format!("{name} is spent")))
    }

    fn tighter_budget(&self) -> Result<Option<(f64, &'static str)>> {
        let left =
            |budget: f64, since| self.ledger.spend(since).map(|spend| budget - spend.known_usd);
        let midnight = || Timestamp::now().to_zoned_datetime(TimeZone::system()).start_of_day();
        let run = self.options.budget_usd.map(|budget| left(budget, self.started)).transpose()?;
        let day = self.workspace.policy.limits.budget_usd;
        let day = day.map(|budget| left(budget, midnight()?.timestamp())).transpose()?;
        let both = [run.zip(Some("this run's budget")), day.zip(Some("today's budget"))];
        Ok(both.into_iter().flatten().min_by(|one, other| one.0.total_cmp(&other.0)))
    }
}
