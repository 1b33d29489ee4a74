//! Says where a run stands, and what the owner does next.

use anyhow::Result;
use console::style;
use serde::Serialize;

use crate::cli::output::View;
use crate::cli::{Exit, print};
use crate::lang::{self, t};
use crate::mission::run::view::{self, Explanation};
use crate::mission::{By, Guidance, Run, RunState, RunStep, Runs, StepState};
use crate::text;

/// What most commands end with: the run, and its active step's guidance.
#[derive(Serialize)]
pub struct Position<'a> {
    #[serde(flatten)]
    explanation: Explanation<'a>,
    guidance: Option<Guidance>,
    /// What the command has just done, for a person.
    #[serde(skip)]
    news: Vec<String>,
    #[serde(skip)]
    pub run: &'a Run,
    #[serde(skip)]
    runs: &'a Runs,
}

impl<'a> Position<'a> {
    pub fn of(runs: &'a Runs, run: &'a Run) -> Result<Self> {
        let active = run.active().find(|step| step.part.is_none());
        let guidance = active.map(|step| runs.guidance(run, &step.id)).transpose()?;
        Ok(Self { explanation: view::explain(run), guidance, news: Vec::new(), run, runs })
    }

    pub fn after(self, news: Vec<String>) -> Self {
        Self { news, ..self }
    }
}

impl View for Position<'_> {
    fn draw(&self) -> Result<()> {
        if !self.news.is_empty() {
            out!("{}\n", self.news.join("\n"))?;
        }
        show(self.runs, self.run)
    }

    /// A run that has ended short of complete is a fault.
    fn exit(&self) -> Exit {
        Exit::fault_if(matches!(self.run.state(), RunState::Partial | RunState::Failed))
    }
}

fn show(runs: &Runs, run: &Run) -> Result<()> {
    let (id, done, total) = (&run.id, view::completed(run), run.steps.len());
    if run.is_on_hold() {
        return Ok(out!("The run {id} is paused. `roll mission resume` goes on with it.")?);
    }
    if let Some(step) = run.active().next() {
        return match (&step.part, step.by) {
            (Some(_), _) => {
                Ok(out!("The part {} goes on in the run {}.", step.id, run.child(step)?)?)
            }
            (_, Some(By::Agent)) => Ok(out!(
                "An agent has {}. If nothing is running, `roll mission go` carries on.",
                step.id
            )?),
            _ => show_guidance(runs, run, step),
        };
    }
    if let Some(step) = run.awaiting() {
        if run.note(Some(&step.id), "approval").is_some() {
            out!("An edit has voided an earlier approval.")?;
        }
        list(
            t!("The run {id} waits for your approval of"),
            &paths(runs, view::to_approve(run, step)),
        )?;
        return Ok(out!("Read it, then run `roll mission approve`.")?);
    }
    if let Some(step) = run.ready().next() {
        let (number, own) = (run.number(&step.id), &step.id);
        return Ok(out!("Step {number} ({own}) is ready. `roll mission next` begins it.")?);
    }
    match run.state() {
        RunState::Completed => {
            out!("The run {id} is complete. `roll mission report {id}` lists what it made.")?;
            if run.steps.iter().all(|step| !step.delivers && step.part.is_none()) {
                out!("It only reports: none of its steps may change a file.")?;
            }
        }
        RunState::Partial => {
            out!("The run {id} has ended as partial, with {done} of {total} steps complete.")?
        }
        RunState::Failed => {
            out!("The run {id} has failed, with {done} of {total} steps complete.")?
        }
        RunState::Planning | RunState::Running | RunState::Paused => {
            out!("The run {id} cannot go on by itself.")?
        }
    }
    for step in run.steps.iter().filter(|step| step.is_stuck_itself()) {
        let (number, own, state) = (run.number(&step.id), &step.id, state(step.state));
        let reason = text::one_line(step.shown_reason().as_deref().unwrap_or("?"));
        out!("Step {number} ({own}) is {state}: {}", print::near(&reason))?;
        let last = run.escalations.last().map(|(_, it)| it);
        if let Some(it) = last.filter(|it| it.step.as_ref() == Some(&step.name))
            && !run.steps.iter().any(|step| step.answers_to(&it.to))
        {
            out!(
                "It calls for {0}. `roll mission replan dependency-discovered <why> --step {number} --add {0}` adds that step.",
                it.to
            )?;
        }
        match &step.part {
            Some(_) => {
                out!("Put that right in its own run: `roll mission explain {}`.", run.child(step)?)?
            }
            None => out!("Put that right, then run `roll mission retry {number}`.")?,
        }
    }
    Ok(())
}

pub fn state(state: StepState) -> String {
    lang::say(state.to_string())
}

pub fn paths<'a>(runs: &Runs, paths: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    paths.into_iter().map(|path| print::path(&runs.workspace.root().join(path))).collect()
}

fn show_guidance(runs: &Runs, run: &Run, step: &RunStep) -> Result<()> {
    let told = runs.guidance(run, &step.id)?;
    let (number, own, role) = (told.number, &told.step, &told.role);
    let (done, total) = (view::completed(run), told.of);
    out!("{}", style(t!("Step {number} ({own}), for {role}; {done}/{total} complete")).bold())?;
    list(t!("Task"), std::slice::from_ref(&told.task))?;
    list(t!("This step"), std::slice::from_ref(&told.brief))?;
    list(t!("Feedback"), told.feedback.as_slice())?;
    list(t!("Work from"), &paths(runs, told.inputs.iter().map(|input| input.path.as_str())))?;
    list(t!("Produce"), std::slice::from_ref(&told.produces))?;
    let sections = told.sections.iter().map(|section| match section.least {
        0 => section.name.clone(),
        least => t!("{} (at least {least})", section.name),
    });
    list(t!("Headings"), &[sections.collect::<Vec<_>>().join(", ")])?;
    match told.scope.as_deref() {
        Some([]) => list(t!("Write only"), &[t!("its artifact")])?,
        scope => list(t!("Write only"), scope.unwrap_or_default())?,
    }
    list(t!("Done when"), &told.done_when)?;
    list(t!("Stop when"), &told.stop_when)?;
    let triggers = told.triggers.iter().map(|it| format!("{} -> {}", it.trigger, it.to));
    list(t!("Escalations"), &triggers.collect::<Vec<_>>())?;
    out!("\n`roll role show {role}` has the role's instructions.")?;
    if told.delivers {
        out!(
            "Its change goes through a card: `roll idea` makes one, and `roll loop go` delivers it."
        )?;
        out!("Then run `roll mission complete <file> --card <ID>`.")?;
    } else if told.reviews {
        out!("Then run `roll mission complete <file> --verdict accept|revise|reject|blocked`.")?;
    } else {
        out!("Then run `roll mission complete <file>`.")?;
    }
    Ok(())
}

/// One item goes beside its label, and more go below it. With none there is no label.
pub fn list(label: String, items: &[String]) -> Result<()> {
    let items = items.iter().filter(|item| !item.trim().is_empty());
    let items: Vec<_> = items.map(|item| text::plain(item.trim())).collect();
    let hang = |lead: &str, item: &str| {
        let leads = [lead].into_iter().chain(std::iter::repeat("    "));
        let lines = leads.zip(item.lines()).map(|(lead, line)| print::hanging(lead, line));
        lines.collect::<Vec<_>>().join("\n")
    };
    let lead = t!("{label}: ");
    match &items[..] {
        [] => {}
        [one] => out!("{}", hang(&lead, one))?,
        many => {
            out!("{}", lead.trim_end())?;
            many.iter().try_for_each(|item| out!("{}", hang("  - ", item)))?;
        }
    }
    Ok(())
}
