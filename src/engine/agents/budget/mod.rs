//! What may still be spent, in this run and in any 24 hours, and each call's share of it.

mod reservations;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use parking_lot::{Condvar, Mutex};

use self::reservations::{Grant, MoneyRequest, Reservations, Ticket, is_spent};
use crate::config::policy::{DailyBudget, Limits};
use crate::ids::Role;
use crate::lang::{Message, msg};
use crate::ledger::event::{Answer, Event};
use crate::ledger::{Ledger, Seq};
use crate::model::{Billing, Call};
use crate::process::Stop;
use crate::role::Cap;
use crate::text;

const DAY: SignedDuration = SignedDuration::from_hours(24);

pub struct Budget {
    /// `--budget`.
    run: Option<f64>,
    /// The ledger's last entry before this run.
    began: Seq,
    daily: DailyBudget,
    unpriced_usd: f64,
    jobs: u32,
    accounts: Mutex<Accounts>,
    returned: Condvar,
}

#[derive(Default)]
struct Accounts {
    /// The recent calls that have ended, up to the ledger's entry `read`.
    charges: Vec<Charge>,
    read: Option<Seq>,
    reservations: Reservations,
    remarks: HashSet<String>,
}

struct Charge {
    seq: Seq,
    at: Timestamp,
    by: (String, Role),
    /// Its cost, or failing that an estimate from its tokens.
    usd: Option<f64>,
    is_notional: bool,
}

/// Money that is set aside for one call, until this is dropped. Record the call's cost first.
pub struct Share<'b> {
    /// `None` when there is no budget.
    pub cap: Option<Cap>,
    /// Whether the cap is everything that is left.
    is_all: bool,
    held: Option<(&'b Budget, Ticket)>,
}

impl Share<'_> {
    /// Whether a call that stopped at this cap could have more: it was only a part of what is left,
    /// or the CLI counted notional dollars toward it.
    pub fn leaves_more(&self, call: &Call) -> bool {
        let is_notional = call.billing == Billing::Subscription;
        !self.is_all
            || is_notional && self.cap.is_some_and(|cap| cap.is_for_cli && !cap.counts_notional)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        if let Some((budget, ticket)) = self.held {
            budget.accounts.lock().reservations.give_back(ticket);
            budget.returned.notify_all();
        }
    }
}

impl Budget {
    /// A budget for the run stands in for the default one, and not for one that the owner set.
    pub fn new(limits: &Limits, run_usd: Option<f64>, jobs: u32, ledger: &Ledger) -> Result<Self> {
        let is_replaced = run_usd.is_some() && limits.budget == DailyBudget::Default;
        Ok(Self {
            run: run_usd,
            began: ledger.last_seq()?,
            daily: if is_replaced { DailyBudget::Unlimited } else { limits.budget },
            unpriced_usd: limits.unpriced_usd,
            jobs,
            accounts: Mutex::default(),
            returned: Condvar::new(),
        })
    }

    /// For a call that has a small limit of its own, and has to work when the budget is spent.
    pub fn unlimited(self) -> Self {
        Self { run: None, daily: DailyBudget::Unlimited, ..self }
    }

    /// What the owner should know of how this call is counted. Each remark is made once.
    pub fn remark_on(&self, call: &Call) -> Option<Message> {
        let (agent, has_budget) = (&call.agent, self.run.is_some() || self.daily.usd().is_some());
        let remark = match (call.billing, call.usd().or(call.estimate_usd)) {
            (Billing::Overage, _) => {
                msg!("{agent} is past its plan's allowance, so its calls are now billed")
            }
            (billing, Some(_))
                if !has_budget
                    || call.usd().is_some()
                    || billing == Billing::Subscription && !self.is_owners() =>
            {
                return None;
            }
            (_, Some(_)) => msg!(
                "{agent}'s model has no price in dollars, so the budget counts a high estimate; `roll config prices` says how to add one"
            ),
            (_, None) if self.is_owners() => msg!(
                "an agent's cost is unknown, so the budget counts {} for each such call (`limits.unpriced_usd`)",
                text::dollars(Some(self.unpriced_usd))
            ),
            (_, None) if has_budget => msg!(
                "an agent's cost is unknown, so the default budget cannot see it; `--budget`, `--max-cycles` and `--for` still bound a run"
            ),
            (_, None) => return None,
        };
        self.accounts.lock().remarks.insert(remark.to_string()).then_some(remark)
    }

    /// Whether the owner set it. Then notional dollars count, and so do calls of unknown cost.
    fn is_owners(&self) -> bool {
        self.run.is_some() || matches!(self.daily, DailyBudget::Set(_))
    }

    /// Says which budget is spent, if one is.
    pub fn why_spent(&self, ledger: &Ledger) -> Result<Option<Message>> {
        let [run, daily] = self.left(&mut self.accounts.lock(), ledger)?;
        Ok(if run.is_some_and(is_spent) {
            Some(msg!("this run's budget is spent"))
        } else {
            daily.filter(|left| is_spent(*left)).map(|_| {
                msg!(
                    "the budget of {} for any 24 hours is spent (`limits.budget_usd`)",
                    text::dollars(self.daily.usd())
                )
            })
        })
    }

    /// What the budgets allow now, in words. There are none when there is no budget.
    pub fn describe(&self, ledger: &Ledger) -> Result<Vec<Message>> {
        let [run, daily] = self.left(&mut self.accounts.lock(), ledger)?;
        let run = run.map(|left| msg!("{} for this run", text::dollars(Some(left))));
        let daily = daily.map(|left| {
            let [left, all] = [Some(left.max(0.0)), self.daily.usd()].map(text::dollars);
            msg!("{left} left of {all} in any 24 hours (`limits.budget_usd`)")
        });
        Ok(run.into_iter().chain(daily).collect())
    }

    /// Waits for a share for one call, or returns `None` if the budget is spent. With `wants_all`,
    /// it waits for the other calls to end.
    pub fn share(
        &self,
        ledger: &Ledger,
        (agent, role): (&str, Role),
        wants_all: bool,
        stop: &Stop,
    ) -> Result<Option<Share<'_>>> {
        let mut accounts = self.accounts.lock();
        loop {
            let Some(left) =
                self.left(&mut accounts, ledger)?.into_iter().flatten().reduce(f64::min)
            else {
                return Ok(Some(Share { cap: None, is_all: true, held: None }));
            };
            let last =
                accounts.charges.iter().rfind(|charge| charge.by.0 == agent && charge.by.1 == role);
            let need =
                MoneyRequest { expected_usd: last.map_or(0.0, |last| self.weigh(last)), wants_all };
            let counts_notional = self.is_owners();
            let is_for_cli = counts_notional || !last.is_some_and(|last| last.is_notional);
            match accounts.reservations.take(left, self.jobs, need) {
                Grant::Spent => return Ok(None),
                Grant::Wait => {
                    stop.check()?;
                    self.returned.wait_for(&mut accounts, Duration::from_millis(100));
                }
                Grant::Share { ticket, cap_usd, is_all } => {
                    let cap = Some(Cap { usd: cap_usd, counts_notional, is_for_cli });
                    return Ok(Some(Share { cap, is_all, held: Some((self, ticket)) }));
                }
            }
        }
    }

    /// What is left of the run's budget, and of the daily one.
    fn left(&self, accounts: &mut Accounts, ledger: &Ledger) -> Result<[Option<f64>; 2]> {
        if self.run.is_none() && self.daily.usd().is_none() {
            return Ok([None, None]);
        }
        let day_ago = Timestamp::now() - DAY;
        accounts.catch_up(ledger, self.began, day_ago)?;
        let is_this_runs = |charge: &Charge| charge.seq > self.began;
        let is_recent = |charge: &Charge| charge.at >= day_ago;
        accounts
            .charges
            .retain(|charge| is_recent(charge) || self.run.is_some() && is_this_runs(charge));
        let spent = |counts: &dyn Fn(&Charge) -> bool| -> f64 {
            accounts.charges.iter().filter(|it| counts(it)).map(|it| self.weigh(it)).sum()
        };
        Ok([
            self.run.map(|usd| usd - spent(&is_this_runs)),
            self.daily.usd().map(|usd| usd - spent(&is_recent)),
        ])
    }

    fn weigh(&self, charge: &Charge) -> f64 {
        match self.is_owners() {
            true => charge.usd.unwrap_or(self.unpriced_usd),
            false => charge.usd.filter(|_| !charge.is_notional).unwrap_or(0.0),
        }
    }
}

impl Accounts {
    /// Reads the calls that have ended since it last looked. Only those from before the run, which
    /// `began` after that entry, are chosen by their time.
    fn catch_up(&mut self, ledger: &Ledger, began: Seq, day_ago: Timestamp) -> Result<()> {
        let mut entries = Vec::new();
        if self.read.is_none() {
            entries = ledger.answers_after(0, day_ago)?;
            entries.retain(|entry| entry.seq <= began);
        }
        let read = self.read.get_or_insert(began);
        entries.extend(ledger.answers_after(*read, Timestamp::MIN)?);
        for entry in entries {
            *read = entry.seq.max(*read);
            let Event::Answered { call, answer } = entry.event else { continue };
            let usd = call.usd().or(call.estimate_usd);
            // A call that its vendor turned away is not one of unknown cost.
            if usd.is_some() || !matches!(answer, Answer::Unavailable { .. }) {
                let Call { agent, role, billing, .. } = *call;
                let is_notional = billing == Billing::Subscription;
                self.charges.push(Charge {
                    seq: entry.seq,
                    at: entry.at,
                    by: (agent, role),
                    usd,
                    is_notional,
                });
            }
        }
        Ok(())
    }
}
