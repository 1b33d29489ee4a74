//! Looks at the pull requests of the cards that no driver has, for `/roll` commands and other news.

use std::collections::HashMap;
use std::time::Instant;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};

use crate::engine::Engine;
use crate::engine::landing;
use crate::engine::open_cycle::{OpenCycle, is_fatal};
use crate::error::describe;
use crate::forge::HostClient;
use crate::forge::host::PullState;
use crate::ids::CardId;
use crate::lang::{Message, msg};
use crate::ledger::event::{Awaited, Event};
use crate::ledger::{About, CycleRow};

/// Of the cards whose cycles have ended, only so many are listened to, and for so long.
const MOST_ENDED: usize = 10;
const ENDED_FOR: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Those are looked at only in every so many rounds, to spare the host's quota.
const ENDED_EVERY: u32 = 6;

#[derive(Default)]
pub(super) struct Listener {
    last_round: Option<Instant>,
    rounds: u32,
    /// Each waiting pull request's state and objections, as last seen.
    seen: HashMap<CardId, (PullState, Vec<u64>)>,
    /// Why the last round failed. The same fault is noted once.
    fault: Option<Message>,
}

impl Listener {
    /// Listens once in a run, and at every `poll` in one that stays. Returns the cards with news.
    pub fn listen(
        &mut self,
        engine: &Engine,
        is_in_hand: impl Fn(&CardId) -> bool,
    ) -> Result<Vec<CardId>> {
        let (runtime, mut news) = (&*engine.runtime, Vec::new());
        let Some(client) = &engine.base.forge.hosted else { return Ok(news) };
        let is_due = |last: Instant| runtime.options.stay && last.elapsed() >= client.settings.poll;
        if !self.last_round.is_none_or(is_due) {
            return Ok(news);
        }
        let fault = match self.go_round(engine, client, is_in_hand, &mut news) {
            Err(error) if is_fatal(&error) => return Err(error),
            result => result.err().map(|error| describe(&error)),
        };
        if let Some(fault) = fault.as_ref().filter(|fault| self.fault.as_ref() != Some(fault)) {
            runtime.note(About::Loop, msg!("could not read the pull requests: {fault}"))?;
        }
        (self.last_round, self.rounds, self.fault) = (Some(Instant::now()), self.rounds + 1, fault);
        Ok(news)
    }

    fn go_round(
        &mut self,
        engine: &Engine,
        client: &HostClient,
        is_in_hand: impl Fn(&CardId) -> bool,
        news: &mut Vec<CardId>,
    ) -> Result<()> {
        let (workspace, ledger) = (&engine.runtime.workspace, &engine.runtime.ledger);
        let (mut ended, mut result) = (0, Ok(()));
        let most_ended = if self.rounds.is_multiple_of(ENDED_EVERY) { MOST_ENDED } else { 0 };
        for entry in ledger.latest_for_each_card("published")? {
            let (Some(card), Event::Published(pull)) = (entry.card, entry.event) else { continue };
            let Some(last) = ledger.cycles_of(&card)?.pop() else { continue };
            if is_in_hand(&card) || last.is_hosted() {
                continue;
            }
            if let Some(end) = last.ended {
                ended += 1;
                if ended > most_ended || Timestamp::now().duration_since(end) > ENDED_FOR {
                    continue;
                }
            }
            // One pull request that cannot be read does not silence the others.
            match self.look_at(engine, client, &last, pull.number) {
                Ok(has_news) => news.extend(has_news.then_some(card)),
                Err(error) => result = Err(error),
            }
        }
        result.and(landing::close_dropped(workspace, ledger, client))
    }

    fn look_at(
        &mut self,
        engine: &Engine,
        client: &HostClient,
        last: &CycleRow,
        number: u64,
    ) -> Result<bool> {
        let (runtime, host) = (&*engine.runtime, &client.host);
        let heard = landing::list_heard(&runtime.ledger, &last.card)?;
        let commands = host.fetch_commands(number, &heard)?;
        let has_commands = !commands.is_empty();
        if has_commands || !heard.is_empty() {
            let mut open = OpenCycle::load(runtime, last.id.clone(), &runtime.stop)?;
            if has_commands {
                // Whether the card has merged decides what the words mean.
                engine.base.fetch()?;
                landing::obey(&mut open, &engine.base, number, commands)?;
            }
            landing::send_replies(&open, client)?;
        }
        if has_commands || !runtime.options.stay || last.awaits != Some(Awaited::Forge) {
            return Ok(has_commands);
        }
        let objections = host.fetch_change_requests(number)?.iter().map(|it| it.id).collect();
        let now = (host.fetch_pull(number)?.state, objections);
        let before = self.seen.insert(last.card.clone(), now.clone());
        Ok(before.unwrap_or((PullState::Open, Vec::new())) != now)
    }
}
