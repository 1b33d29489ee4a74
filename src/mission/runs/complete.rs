//! Completes a step, for a person and for an agent alike.
//!
//! Nothing advances until the artifact, the hand-back and the changes have all been checked.
//! `force` overrules those checks, on the record. Nothing overrules git: a step that delivers
//! is complete when its card's merge is on the base, or when it says that it changed nothing.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::LARGEST_ARTIFACT;
use super::context::HandIn;
use super::gates::pass;
use crate::board::{State, Stores};
use crate::error::refuse;
use crate::files;
use crate::git::Change;
use crate::ids::{CardId, RunId, StepId};
use crate::lang::{Message, msg};
use crate::mission::artifact::verdict::{self, ArtifactVerdict, VerdictReading};
use crate::mission::run::RunEvent;
use crate::mission::run::decide::{self, RunRequest};
use crate::mission::run::moves::expect;
use crate::mission::run::moves::moved;
use crate::mission::{
    By, Delivered, HandedIn, Run, RunStep, Runs, StepContext, StepHandBack, StepState,
};
use crate::role::artifact::{self, slug};
use crate::role::contract::{Contract, WriteScope};
use crate::text::sha256;

#[derive(Default)]
pub struct Submission {
    /// A step that could not do its work may have none.
    pub artifact: Option<String>,
    /// The file that it was read from, from the top of the project.
    pub source: Option<PathBuf>,
    /// A person may leave it out, and then no evidence is asked for.
    pub hand_back: Option<StepHandBack>,
    /// The summary and the verdict, when there is no hand-back.
    pub note: Option<String>,
    pub verdict: Option<ArtifactVerdict>,
    /// What the step changed in the project, apart from its artifact.
    pub changes: Vec<Change>,
    pub card: Option<CardId>,
    /// It delivers nothing, whatever has changed meanwhile.
    pub no_change: bool,
    pub force: bool,
}

pub enum Completion {
    /// What is wrong. Nothing has advanced.
    Refused(Vec<Message>),
    /// The step is complete, stuck or sent back, as its hand-back decided.
    Taken { run: Box<Run>, warnings: Vec<Message> },
}

impl Runs {
    pub fn complete(&self, id: &RunId, step: &StepId, given: Submission) -> Result<Completion> {
        let run = &self.settle(id)?;
        let step = expect(run, step, &[StepState::Active])?;
        if step.part.is_some() {
            let hint = msg!("complete the steps of its run, {}", run.child(step)?);
            return Err(refuse(msg!("`{}` is a run of its own", step.id), hint));
        }
        let (contract, context) = (self.contract(step)?, StepContext { runs: self, run, step });
        let text = given.artifact.as_deref().unwrap_or_default();
        let hand_back = given.hand_back.clone().unwrap_or_else(|| StepHandBack {
            verdict: given.verdict.or(verdict::stated_in(text).verdict().filter(|_| step.reviews)),
            ..StepHandBack::done(given.note.as_deref().unwrap_or_default())
        });
        let handed = HandIn { text, hand_back: &hand_back };
        let (forced, mut warnings) = self.inspect(&context, &contract, &given, &handed)?;
        if !forced.is_empty() && !given.force {
            return Ok(Completion::Refused(forced));
        }

        let (mut delivery, mut events, mut halt, mut turn) = (None, Vec::new(), None, None);
        if hand_back.is_finished() {
            if step.delivers {
                match self.find_delivery(run, step, &given)? {
                    Ok(found) => delivery = Some(found),
                    Err(problem) => return Ok(Completion::Refused(vec![problem])),
                }
            }
            (events, halt) = pass(&step.gates, &context)?;
            turn = step.repeat.as_ref().map(|it| it.until.judge(&context, &handed)).transpose()?;
        }
        warnings.extend(delivery.as_ref().and_then(|it| why_nothing_is_new(run, step, it)));
        let mut output = HandedIn {
            path: String::new(),
            sha256: sha256(text.as_bytes()),
            document: document(&contract, given.source.as_deref())?,
            hand_back: hand_back.clone(),
            warnings: warnings.clone(),
            forced,
            delivery,
            order: 0,
        };
        self.change(id, |now| {
            if expect(now, &step.id, &[StepState::Active])?.attempt != step.attempt {
                let message = msg!("`{}` began again while it was being checked", step.id);
                return Err(refuse(
                    message,
                    "look at `roll mission explain`, and hand it in again",
                ));
            }
            let kept = if given.artifact.is_some() {
                text.to_owned()
            } else {
                hand_back.why().to_string()
            };
            output.path = self.store(now, step, &kept)?;
            let (step, output) = (step.id.clone(), Box::new(output));
            events.extend(match halt {
                Some(reason) => {
                    let failed = moved(&step, StepState::Failed, reason);
                    vec![RunEvent::HandedIn { step, output }, failed]
                }
                None => decide::decide(now, RunRequest::HandIn { step, output, turn })?,
            });
            Ok(events)
        })?;
        Ok(Completion::Taken { run: Box::new(self.settle(id)?), warnings })
    }

    /// Why [`Self::complete`] would refuse an agent's hand-in, short of its delivery.
    pub fn objections(
        &self,
        run: &Run,
        step: &RunStep,
        given: &Submission,
    ) -> Result<Vec<Message>> {
        let Some(hand_back) = &given.hand_back else { return Ok(Vec::new()) };
        let handed = HandIn { text: given.artifact.as_deref().unwrap_or_default(), hand_back };
        let context = StepContext { runs: self, run, step };
        Ok(self.inspect(&context, &self.contract(step)?, given, &handed)?.0)
    }

    /// Takes the artifact from `file`, and the changes from the owner's checkout. Neither that
    /// file nor those in `also_own` count as changes.
    pub fn complete_by_hand(
        &self,
        run: &Run,
        step: &StepId,
        file: &Path,
        mut given: Submission,
        also_own: &[PathBuf],
    ) -> Result<Completion> {
        let id = &run.id;
        if run.is_on_hold() {
            let hint = msg!("run `roll mission resume {id}`");
            return Err(refuse(msg!("the run {id} is paused"), hint));
        }
        if given.card.is_some() && !run.step(step)?.delivers {
            let (number, id) = (run.number(step), step);
            let message = msg!("step {number} ({id}) delivers no card");
            return Err(refuse(message, "leave `--card` out"));
        }
        let content = files::load_text(file, LARGEST_ARTIFACT)?.ok_or_else(|| {
            refuse(msg!("there is no file {}", file.display()), "name the step's artifact")
        })?;
        let (repo, root) = (&self.workspace.repo, self.workspace.root().canonicalize()?);
        let inside = |path: &Path| {
            let path = path.canonicalize()?;
            Ok::<_, anyhow::Error>(path.strip_prefix(&root).map(Path::to_owned).ok())
        };
        (given.artifact, given.source) = (Some(content.text), inside(file)?);
        let mut own = vec![given.source.clone()];
        for path in also_own {
            own.push(inside(path)?);
        }
        if let Some(tree) = &run.step(step)?.tree
            && repo.has_object(tree)?
        {
            given.changes = repo.changes(tree, &repo.snapshot_checkout()?)?;
            given.changes.retain(|change| {
                !change.path.starts_with(".roll") && !own.contains(&Some(change.path.clone()))
            });
        }
        self.complete(&run.id, step, given)
    }

    /// The errors and the warnings.
    fn inspect(
        &self,
        context: &StepContext,
        contract: &Contract,
        given: &Submission,
        handed: &HandIn,
    ) -> Result<(Vec<Message>, Vec<Message>)> {
        let (step, said) = (context.step, handed.hand_back);
        let (mut errors, mut warnings) = match given.hand_back {
            Some(_) => said.check(step, contract, &self.artifact_names(step)?),
            None => Default::default(),
        };
        let is_done = said.is_finished();
        if is_done && handed.text.trim().is_empty() {
            errors.push(msg!("the {} is missing or empty", step.produces));
        } else if is_done {
            if let Some(artifact) = &contract.artifact {
                let checked = artifact::check(artifact, handed.text);
                errors.extend(checked.errors);
                warnings.extend(checked.warnings);
            }
            for rule in &step.checks {
                errors.extend(rule.check(context, handed)?);
            }
            let (needs, words) = (context.run.needs_of(step), slug(handed.text));
            if let [need] = needs[..]
                && !words.contains(&slug(&need.produces))
            {
                warnings.push(msg!("it does not mention the {} that it follows", need.produces));
            }
            if step.reviews {
                check_verdict(given, handed, &mut errors, &mut warnings);
            }
        }
        // The owner's checkout holds their other work too, so there only a stated scope is binding.
        let is_binding = step.by == Some(By::Agent) || contract.write_scope.is_some();
        let violations = contract.violations(&given.changes)?;
        if is_binding {
            errors.extend(violations)
        } else {
            warnings.extend(violations)
        }
        Ok((errors, warnings))
    }

    /// What git shows for a step that delivers, or why that is not enough.
    fn find_delivery(
        &self,
        run: &Run,
        step: &RunStep,
        given: &Submission,
    ) -> Result<Result<Delivered, Message>> {
        let Some(id) = given.card.as_ref().or(step.card.as_ref().filter(|_| !given.no_change))
        else {
            // A person's new Markdown notes are not a change to the product.
            let is_note = |change: &&Change| {
                let kind = change.path.extension().and_then(|kind| kind.to_str());
                step.by == Some(By::Hand)
                    && change.old.is_none()
                    && matches!(kind, Some("md" | "markdown"))
            };
            return Ok(match given.changes.iter().find(|change| !is_note(change)) {
                Some(change) if !given.no_change => Err(msg!(
                    "{} has changed, and a change counts only once its card is merged: name the card with `--card`, or pass `--no-change` if this step delivers none",
                    change.path.display()
                )),
                _ => Ok(Delivered::Nothing),
            });
        };
        let stores = Stores::load(&self.workspace)?;
        let board = stores.board();
        let card = board.find(id.as_str())?;
        let merge = card.delivery.as_ref().map(|it| &it.commit).or(stores.history.mention(id));
        let Some(commit) = merge.filter(|_| card.state == State::Done) else {
            let state = card.state.name();
            return Ok(Err(msg!(
                "{id} is {state}, and git shows no merge of it: `roll loop go --cards {id}` delivers it"
            )));
        };
        let delivered = Delivered::Merged { card: id.clone(), commit: commit.clone() };
        let is_old = run.base.as_ref().map(|base| self.workspace.repo.is_ancestor(commit, base));
        Ok(if is_old.transpose()? == Some(true) {
            Err(msg!("{id} was merged before this run started, so it is not this step's work"))
        } else {
            Ok(delivered)
        })
    }
}

/// Compares what a review's artifact says with the verdict that is handed in. Only an accept is
/// refused, because refusing a no would invite a yes in its place.
fn check_verdict(
    given: &Submission,
    handed: &HandIn,
    errors: &mut Vec<Message>,
    warnings: &mut Vec<Message>,
) {
    match (verdict::stated_in(handed.text), handed.hand_back.verdict) {
        (VerdictReading::Stated(stated), Some(ArtifactVerdict::Accept))
            if stated != ArtifactVerdict::Accept =>
        {
            errors.push(msg!(
                "the artifact's verdict reads as `{stated}`, and it is handed in as `accept`"
            ));
        }
        (VerdictReading::Stated(ArtifactVerdict::Accept), Some(given))
            if given != ArtifactVerdict::Accept =>
        {
            warnings.push(msg!(
                "the artifact's verdict reads as `accept`, and `{given}` is what counts"
            ));
        }
        // The owner's `--verdict` settles what the words leave open.
        (VerdictReading::Qualified, None | Some(ArtifactVerdict::Accept))
            if given.verdict.is_none() =>
        {
            errors.push(
                msg!("its verdict says more than yes; write only `accept`, `revise`, `reject` or `blocked` there"),
            );
        }
        (_, None) if given.hand_back.is_none() => {
            warnings.push(msg!("it states no verdict, so none is recorded"));
        }
        _ => {}
    }
}

/// The warning for a delivery that adds nothing to the run.
fn why_nothing_is_new(run: &Run, step: &RunStep, delivery: &Delivered) -> Option<Message> {
    let is_same = |output: &HandedIn| output.delivery.as_ref() == Some(delivery);
    match delivery {
        Delivered::Nothing => Some(msg!("it delivered no change to the repository")),
        Delivered::Merged { card, .. } if step.earlier.iter().any(is_same) => {
            Some(msg!("{card} is the card of an earlier round, so nothing new was delivered"))
        }
        Delivered::Merged { card, .. } => {
            let other = run.steps.iter().find(|other| other.outputs().any(is_same))?;
            Some(msg!("{card} is already the card of `{}`, so nothing new was delivered", other.id))
        }
        Delivered::Undone { .. } => None,
    }
}

/// The artifact's own file, when that is one of the project's documents and not a scratch file.
fn document(contract: &Contract, source: Option<&Path>) -> Result<Option<String>> {
    let Some((path, globs)) = source.zip(contract.write_scope.as_ref()) else { return Ok(None) };
    let scope = WriteScope::new(globs)?;
    Ok(path.to_str().filter(|path| scope.holds(path)).map(str::to_owned))
}
