//! Everything about one card on one screen: what was asked, where it stands, and what can be done.

use anyhow::Result;
use serde::Serialize;

use super::needs::{self, Need, NeedKind};
use super::screen::{cost_part, plain, said, spend_fields};
use super::{Line, Tone, card, cycles};
use crate::backlog::exchange::{self, Remark};
use crate::backlog::{self, Check, Problem};
use crate::board::{Board, Card, State, Stores};
use crate::engine::cycles::load_cycle;
use crate::evidence::store;
use crate::files::LossyPath;
use crate::git::names;
use crate::ids::{CardId, Oid};
use crate::lang::{self, Message, t};
use crate::ledger::Spend;
use crate::model::{Brief, Gate, Proof, Review};
use crate::text;
use crate::workspace::Workspace;

/// The most lines of the spec's own prose that the screen quotes.
const MOST_PROSE: usize = 6;

#[derive(Serialize)]
pub struct CardDetails {
    id: CardId,
    title: String,
    state: State,
    depends_on: Vec<CardId>,
    /// Why it is in that state, or why a Todo card cannot start.
    why: Option<Message>,
    question: Option<String>,
    epic: String,
    split_from: Option<CardId>,
    parts: Vec<CardId>,
    manual_merge: bool,
    attempts: u32,
    commit: Option<Oid>,
    spec: Option<LossyPath>,
    criteria: Vec<String>,
    checks: Vec<CriterionCheck>,
    exchange: Vec<Remark>,
    #[serde(flatten)]
    work: Work,
    cycles: usize,
    #[serde(flatten, serialize_with = "spend_fields")]
    spend: Spend,
    /// What the owner can run next, the likeliest first.
    commands: Vec<String>,
    #[serde(skip)]
    pub lines: Vec<Line>,
    /// What would keep the card from starting.
    #[serde(skip)]
    pub faults: Vec<Problem>,
}

#[derive(Serialize)]
struct CriterionCheck {
    ac: String,
    verify: Option<String>,
    suggested: Option<String>,
    holds: bool,
    proof: Option<Proof>,
}

/// The card's last work, and what was said of it.
#[derive(Default, Serialize)]
struct Work {
    summary: Option<String>,
    review: Option<Review>,
    pull: Option<String>,
    /// A command that shows it.
    diff: Option<String>,
    /// A command that checks it out beside the project.
    r#try: Option<String>,
    #[serde(skip)]
    gated: Option<(Brief, Gate)>,
}

impl Work {
    fn load(workspace: &Workspace, stores: &Stores, card: &Card) -> Result<Self> {
        let (id, repo) = (&card.row.id, &workspace.repo);
        let mut work = Self::default();
        for row in stores.ledger.cycles_of(id)?.into_iter().rev() {
            let (cycle, _) = load_cycle(&stores.ledger, &row.id)?;
            if cycle.brief.undoes.is_some() {
                continue;
            }
            let is_open = row.ended.is_none();
            let places = match is_open {
                true => vec![names::branch(id), names::work(id)],
                false => vec![names::attempt(id, &row.id)],
            };
            for place in places {
                if work.diff.is_none() && repo.find_commit(&place)?.is_some() {
                    work.diff = Some(format!("git show {place}"));
                    work.r#try = Some(format!("git worktree add --detach ../{id} {place}"));
                }
            }
            work.summary = cycle.summary;
            work.review = cycle.review.or(cycle.earlier_reviews.last().cloned());
            work.pull = cycle.published.map(|pull| pull.url);
            work.gated = cycle.gate.map(|gate| (cycle.brief, gate));
            break;
        }
        let Some(delivery) = &card.delivery else { return Ok(work) };
        work.diff = Some(format!("git show {}", delivery.commit.short()));
        work.r#try = None;
        // Git knows what landed, also when another clone built it or the ledger is gone.
        if let Some(evidence) = &delivery.evidence
            && let Some(manifest) = store::load_manifest(repo, evidence)?
        {
            (work.summary, work.review) = (manifest.summary, manifest.review);
            work.gated = manifest.gate.map(|gate| (manifest.card, gate));
        }
        Ok(work)
    }

    /// The proof of the criterion that has these words, which the owner may have changed since.
    fn proof_of(&self, text: &str) -> Option<Proof> {
        let (brief, gate) = self.gated.as_ref()?;
        let criterion = brief.criteria.iter().find(|criterion| criterion.text == text)?;
        gate.criteria.iter().find(|checked| checked.id == criterion.id).map(|it| it.proof)
    }
}

impl CardDetails {
    pub fn load(
        workspace: &Workspace,
        stores: &Stores,
        board: &Board,
        card: &Card,
    ) -> Result<Self> {
        let (root, row) = (workspace.root(), card.row);
        let (brief, faults) = backlog::load_brief_with_faults(root, row)?;
        let cycles = cycles::of(stores, stores.ledger.past_of(&row.id)?);
        let open: Vec<_> = cycles.iter().filter(|cycle| cycle.ended.is_none()).collect();
        let need = needs::of_card(card, &open, stores.facts.loop_is_alive);
        let work = Work::load(workspace, stores, card)?;
        let checks = brief.criteria.iter().map(|criterion| CriterionCheck {
            ac: criterion.id.clone(),
            verify: criterion.verify.clone(),
            suggested: criterion.suggested.clone(),
            holds: criterion.holds,
            proof: work.proof_of(&criterion.text),
        });
        let parts = board.cards().iter().filter(|it| it.row.split_from.as_ref() == Some(&row.id));
        let obstacle = (card.state == State::Todo).then(|| board.obstacle(card)).flatten();
        let mut details = Self {
            id: row.id.clone(),
            title: brief.title.clone(),
            state: card.state,
            depends_on: row.depends_on.clone(),
            why: obstacle.or_else(|| card.why.clone()),
            question: card.question().map(str::to_owned),
            epic: brief.epic.clone(),
            split_from: row.split_from.clone(),
            parts: parts.map(|part| part.row.id.clone()).collect(),
            manual_merge: brief.manual_merge,
            attempts: card.attempts,
            commit: card.delivery.as_ref().map(|delivery| delivery.commit.clone()),
            spec: backlog::find_spec(root, row)?.map(|spec| LossyPath(root.join(spec))),
            criteria: brief.criteria.iter().map(|criterion| criterion.text.clone()).collect(),
            checks: checks.collect(),
            exchange: exchange::read(&brief.spec),
            work,
            cycles: cycles.len(),
            spend: cycles.iter().map(|cycle| cycle.spend).sum(),
            commands: list_commands(card, need),
            lines: Vec::new(),
            faults: if row.status.is_finished() { Vec::new() } else { faults },
        };
        // A question from Roll 5.0.0 is not in the spec yet.
        let unkept = details
            .question
            .as_deref()
            .filter(|_| details.exchange.last().is_none_or(Remark::is_owners));
        let sections = [
            [card::standing(stores, board, card), details.fact_lines(board)].concat(),
            details.asked_lines(&brief),
            details.exchange.iter().flat_map(remark_lines).collect(),
            listed("question", unkept.as_slice(), prose_line),
            details.work_lines(),
            listed("You can", &details.commands, |line, command| line.command(command)),
        ];
        let sections: Vec<_> = sections.into_iter().filter(|lines| !lines.is_empty()).collect();
        details.lines = sections.join(&Line::default());
        Ok(details)
    }

    fn fact_lines(&self, board: &Board) -> Vec<Line> {
        let with_states = |ids: &[CardId]| {
            let state = |id| board.card(id).map_or("not in the backlog", |card| card.state.name());
            let named: Vec<_> =
                ids.iter().map(|id| format!("{id} ({})", lang::say(state(id)))).collect();
            Some(named.join(", ")).filter(|list| !list.is_empty())
        };
        let needs_approval = self.manual_merge && self.state == State::Todo;
        let facts = [
            ("Depends on", with_states(&self.depends_on)),
            ("Part of", with_states(self.split_from.as_slice())),
            ("Parts", with_states(&self.parts)),
            ("Landing", needs_approval.then(|| t!("needs your approval"))),
            ("Epic", Some(self.epic.clone())),
            ("Spec", Some(self.spec.as_ref().map_or(t!("none"), |it| it.display().to_string()))),
        ];
        let line = |(label, value): (&str, Option<String>)| {
            Some(Line::labelled(label).plain(value?).whole())
        };
        facts.into_iter().filter_map(line).collect()
    }

    fn asked_lines(&self, brief: &Brief) -> Vec<Line> {
        let prose = exchange::introduction(&brief.spec);
        let mut lines = listed("Asked", &prose[..prose.len().min(MOST_PROSE)], prose_line);
        if let more @ 1.. = prose.len().saturating_sub(MOST_PROSE) {
            lines.push(Line::labelled("").quiet(t!("and {more} more")));
        }
        for (criterion, checked) in brief.criteria.iter().zip(&self.checks) {
            let tone = match checked.proof {
                Some(proof) if proof.is_green() => Tone::Good,
                Some(Proof::Failed | Proof::Claimed) => Tone::Bad,
                _ => Tone::Warn,
            };
            let head = match checked.proof {
                None if lines.is_empty() => Line::labelled("Asked"),
                proof => Line::headed(tone, proof.map_or("", Proof::name)),
            };
            let head = head.and(Tone::Strong, format!("{} ", criterion.id));
            lines.push(head.plain(&criterion.text).wrapped());
            for check in Check::all_of(criterion) {
                let label = Line::labelled("").quiet(format!("    {}: ", check.label()));
                lines.push(label.plain(&check.command).whole());
            }
        }
        lines
    }

    fn work_lines(&self) -> Vec<Line> {
        let Work { summary, review, pull, diff, r#try, .. } = &self.work;
        let is_news = |summary: &&String| {
            self.question.is_none() && self.exchange.iter().all(|it| it.text != **summary)
        };
        let summary = summary.as_ref().filter(is_news).map_or("", String::as_str);
        let mut lines = listed("Summary", &Vec::from_iter(summary.lines()), prose_line);
        if let Some(review) = review {
            let verdict = said(review.verdict.name());
            let parts = [plain(format!("{verdict} {}/10", review.score)), plain(&review.agent)];
            lines.push(Line::labelled("Review").parts(parts));
            let finding = |text: &String| Line::labelled("").quiet("- ").plain(text).wrapped();
            lines.extend(review.findings.iter().map(finding));
        }
        if self.cycles > 0 {
            let cycles = plain(said(text::count(self.cycles, "cycle")));
            lines.push(Line::labelled("Cost").parts([cost_part(&self.spend), cycles]));
        }
        lines.extend(pull.iter().map(|url| Line::labelled("Pull").plain(url).whole()));
        lines.extend(diff.iter().map(|command| Line::labelled("Diff").command(command)));
        lines.extend(r#try.iter().map(|command| Line::labelled("Try it").command(command)));
        lines
    }
}

/// A line for each item, with the label before the first.
fn listed<T: AsRef<str>>(label: &str, items: &[T], fill: impl Fn(Line, &str) -> Line) -> Vec<Line> {
    let line = |(at, item): (usize, &T)| {
        fill(Line::labelled(if at == 0 { label } else { "" }), item.as_ref())
    };
    items.iter().enumerate().map(line).collect()
}

fn prose_line(line: Line, words: &str) -> Line {
    line.plain(words).wrapped()
}

fn remark_lines(remark: &Remark) -> Vec<Line> {
    let speaker = Line::new(Tone::Strong, said(remark.kind.label()));
    let mut lines = vec![speaker.quiet(format!("  {}", remark.origin))];
    lines.extend(listed("", &Vec::from_iter(remark.text.lines()), prose_line));
    lines
}

fn list_commands(card: &Card, need: Option<Need>) -> Vec<String> {
    let id = &card.row.id;
    let is_asked = need.as_ref().is_some_and(|need| need.kind == NeedKind::Question);
    let (revise, drop) = (format!("roll revise {id} \"…\""), format!("roll drop {id}"));
    let mut commands = Vec::from_iter(need.map(|need| need.command));
    let more = match card.state {
        _ if card.undoes.is_some() => Vec::new(),
        State::Blocked if is_asked => vec![drop],
        State::Blocked => vec![format!("roll answer {id} \"…\""), drop],
        State::Todo | State::Active | State::Waiting => vec![revise, drop],
        State::Done if card.delivery.is_some() => {
            vec![format!("roll attest {id} --open"), revise, format!("roll undo {id}")]
        }
        State::Done | State::Legacy => vec![revise],
        State::Deferred => vec![format!("roll backlog promote {id}"), drop],
        State::Cut => vec![format!("roll backlog reopen {id}")],
        State::Drift => vec![drop],
    };
    commands.extend(more);
    commands
}
