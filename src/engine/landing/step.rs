//! What landing does next, as a pure function of the cycle and of what is known of the world.

use crate::engine::cycle::Cycle;
use crate::ids::Oid;
use crate::lang::Message;

/// A base that moves this often while a card is gated is left for a quieter time.
const MOST_RACES: u32 = 100;

/// What has been found out since the cycle's last event.
#[derive(Clone, Debug, Default)]
pub(super) struct LandingFacts {
    /// Why the owner has to approve the work, if they have to.
    pub needs_approval: Option<Message>,
    /// Whether the forge lands by pull request.
    pub by_pull_request: bool,
    pub pull: PullNews,
    /// Whether the card is first in the merge queue.
    pub is_first: bool,
    /// The base's tip, unless the card has waited for anything since it was fetched.
    pub tip: Option<Oid>,
    /// How often the card has found the base or its branch moved, in this run.
    pub races: u32,
}

/// What following the published pull request has shown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum PullNews {
    #[default]
    None,
    /// CI is green on its head, and nobody objects.
    Ready,
    /// It cannot become ready on its old base.
    Outdated,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum LandStep {
    /// Leave the card until the owner approves it, for this reason.
    AwaitApproval(Message),
    /// Wait to be first in the merge queue, and meanwhile gate on those ahead.
    Queue,
    /// Fetch the base, and see that the card is still wanted and still this clone's.
    Refresh,
    /// Merge the work onto this tip. The cycle then gates it again.
    Rebase(Oid),
    /// Leave the card for a later run, because it loses every race.
    GiveWay,
    /// Move the base to the card's commit.
    Advance,
    /// Push the card's commit, and open or update its pull request.
    Publish,
    FollowPull,
    MergePull,
}

/// For a cycle whose work has passed its gate and its review. The base is moved, or a merge asked
/// for, only by the first in the queue, and only when the tip is the very base of that gate.
pub(super) fn next_step(cycle: &Cycle, facts: &LandingFacts) -> LandStep {
    if let Some(why) = &facts.needs_approval {
        return LandStep::AwaitApproval(why.clone());
    }
    if facts.races > MOST_RACES {
        return LandStep::GiveWay;
    }
    let (goal, needs_turn) = match (facts.by_pull_request, cycle.is_published(), facts.pull) {
        (false, ..) => (LandStep::Advance, true),
        // CI runs outside the queue, so that one card's wait holds up no other.
        (true, false, _) => (LandStep::Publish, false),
        (true, true, PullNews::None) => return LandStep::FollowPull,
        (true, true, PullNews::Outdated) => (LandStep::FollowPull, false),
        (true, true, PullNews::Ready) => (LandStep::MergePull, true),
    };
    match &facts.tip {
        _ if needs_turn && !facts.is_first => LandStep::Queue,
        None => LandStep::Refresh,
        Some(tip) if *tip != cycle.base => LandStep::Rebase(tip.clone()),
        Some(_) => goal,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::cycle::tests::{oid, started};
    use crate::ledger::event::{Event, LandingCommit, Published};

    fn cycle() -> Cycle {
        Cycle::replay([&started(oid(0))]).unwrap()
    }

    fn published() -> Cycle {
        let mut cycle = cycle();
        cycle.apply(&Event::Committed(LandingCommit { commit: oid(5), evidence: oid(6) }));
        cycle.apply(&Event::Published(Published { number: 1, url: String::new(), head: oid(5) }));
        cycle
    }

    #[test]
    fn a_card_queues_then_looks_at_the_base_and_lands_only_on_the_one_it_was_gated_on() {
        let step = |is_first, tip| {
            next_step(&cycle(), &LandingFacts { is_first, tip, ..LandingFacts::default() })
        };
        assert_eq!(step(false, Some(oid(0))), LandStep::Queue);
        assert_eq!(step(true, None), LandStep::Refresh);
        assert_eq!(step(true, Some(oid(1))), LandStep::Rebase(oid(1)));
        assert_eq!(step(true, Some(oid(0))), LandStep::Advance);
    }

    #[test]
    fn nothing_leaves_the_machine_before_an_approval_that_is_needed() {
        for by_pull_request in [false, true] {
            let needs_approval = Some("why".into());
            let ready =
                LandingFacts { is_first: true, tip: Some(oid(0)), ..LandingFacts::default() };
            let facts = LandingFacts { needs_approval, by_pull_request, ..ready };
            assert_eq!(next_step(&cycle(), &facts), LandStep::AwaitApproval("why".into()));
        }
    }

    #[test]
    fn a_pull_request_waits_for_ci_outside_the_queue_and_merges_only_when_ready_and_first() {
        let step = |cycle: &Cycle, pull, is_first, tip| {
            let tip = Some(oid(tip));
            next_step(
                cycle,
                &LandingFacts {
                    by_pull_request: true,
                    pull,
                    is_first,
                    tip,
                    ..LandingFacts::default()
                },
            )
        };
        assert_eq!(step(&cycle(), PullNews::None, false, 0), LandStep::Publish);
        let cycle = &published();
        assert_eq!(step(cycle, PullNews::None, true, 0), LandStep::FollowPull);
        assert_eq!(step(cycle, PullNews::Outdated, true, 0), LandStep::FollowPull);
        assert_eq!(step(cycle, PullNews::Outdated, false, 1), LandStep::Rebase(oid(1)));
        assert_eq!(step(cycle, PullNews::Ready, false, 0), LandStep::Queue);
        assert_eq!(step(cycle, PullNews::Ready, true, 1), LandStep::Rebase(oid(1)));
        assert_eq!(step(cycle, PullNews::Ready, true, 0), LandStep::MergePull);
    }

    #[test]
    fn green_ci_on_an_earlier_commit_merges_nothing() {
        let mut cycle = published();
        cycle.apply(&Event::Committed(LandingCommit { commit: oid(7), evidence: oid(8) }));
        let first = LandingFacts { is_first: true, tip: Some(oid(0)), ..LandingFacts::default() };
        let facts = LandingFacts { by_pull_request: true, pull: PullNews::Ready, ..first };
        assert_eq!(next_step(&cycle, &facts), LandStep::Publish);
    }

    #[test]
    fn a_card_that_loses_every_race_gives_way() {
        let facts = LandingFacts { races: MOST_RACES + 1, ..LandingFacts::default() };
        assert_eq!(next_step(&cycle(), &facts), LandStep::GiveWay);
    }
}
