//! Takes tasks from other tools' files, which it recognises by their content.
//!
//! Every task becomes a card or is listed as skipped, and importing again adds only what is new.
//! No imported text becomes a command.

mod bmad;
mod checklist;
mod documents;
mod identity;
mod order;
mod records;
mod spreadsheet;
mod state;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use anyhow::{Result, bail};

use self::state::TaskState;
use super::add::add_chosen;
use super::brief::names_in;
use super::markdown::{self, LineKind, Lines};
use super::spec::Spec;
use super::{Backlog, NewCard, NewCriterion, Problem, SIZE_LIMIT, Status, quote};
use crate::error::refuse;
use crate::files;
use crate::ids::{CardId, CardKind};
use crate::lang::{Message, msg};
use crate::text::{clip, one_line};

#[derive(Clone, Debug, Default)]
pub struct ImportOptions {
    pub dry_run: bool,
    /// Do not chain a list that has only an order.
    pub parallel: bool,
    pub epic: Option<String>,
}

/// What an import or a sync did, or would do.
#[derive(Clone, Debug, PartialEq)]
pub struct Intake {
    pub format: &'static str,
    pub added: Vec<Added>,
    pub skipped: Vec<Skipped>,
    /// Dependencies that were left out, and other things for the owner to know.
    pub warnings: Vec<Message>,
    /// The statuses in the file that were taken as open, and how many new cards had each.
    pub open_statuses: BTreeMap<String, usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Added {
    pub id: CardId,
    pub title: String,
    pub status: Status,
    pub depends_on: Vec<CardId>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Skipped {
    /// One line of plain text.
    pub what: Message,
    pub why: Message,
    /// The card that it is already.
    pub card: Option<CardId>,
}

impl Skipped {
    fn new(what: impl std::fmt::Display, why: impl Into<Message>) -> Self {
        Self { what: msg!("{what}").edit(one_line), why: why.into(), card: None }
    }

    pub(super) fn known(what: &str, id: &CardId) -> Self {
        Self { card: Some(id.clone()), ..Self::new(what, msg!("it is {id} already")) }
    }
}

impl Intake {
    pub(super) fn new(
        format: &'static str,
        cards: &[NewCard],
        ids: Vec<CardId>,
        skipped: Vec<Skipped>,
        warnings: Vec<Message>,
    ) -> Self {
        let by_key: HashMap<_, _> = cards.iter().map(|card| &card.key).zip(&ids).collect();
        let id_of = |name: &String| {
            by_key.get(name).map(|&id| id.clone()).or_else(|| markdown::card_id(name))
        };
        let added = cards.iter().zip(&ids).map(|(card, id)| Added {
            id: id.clone(),
            title: one_line(&card.title),
            status: card.status.clone(),
            depends_on: card.depends_on.iter().filter_map(id_of).collect(),
        });
        Self { format, added: added.collect(), skipped, warnings, open_statuses: BTreeMap::new() }
    }
}

/// The tasks of one file, whatever its format.
#[derive(Debug, Default)]
struct List {
    format: &'static str,
    /// What the file calls itself.
    name: String,
    /// Whether its ids name the same tasks in every export, as a tracker's do.
    has_lasting_ids: bool,
    /// Whether its order is a dependency.
    is_ordered: bool,
    tasks: Vec<Task>,
    skipped: Vec<Skipped>,
    warnings: Vec<Message>,
}

#[derive(Clone, Debug, Default)]
struct Task {
    /// Its id in the file, if it has one.
    key: String,
    title: String,
    description: String,
    criteria: Vec<String>,
    state: TaskState,
    /// The file's own word for its state, if it has one.
    status: String,
    /// The boxes below it that are not ticked.
    open_steps: Vec<Task>,
    /// Where in the list the finished task is that it was a step of.
    step_of: Option<usize>,
    kind: Option<CardKind>,
    depends_on: Vec<String>,
    /// The key of the group that it is in.
    parent: Option<String>,
    /// In an ordered list, neighbours with the same stage may run together.
    stage: Option<String>,
    /// The ID that it keeps, if that is free.
    id: Option<CardId>,
    manual_merge: bool,
}

impl List {
    /// Makes a task of each step that is still open below a finished one.
    fn lift_open_steps(&mut self) {
        for mut task in std::mem::take(&mut self.tasks) {
            let steps = std::mem::take(&mut task.open_steps);
            let steps = if task.state == TaskState::Finished { steps } else { Vec::new() };
            task.criteria.retain(|text| steps.iter().all(|step| step.title != *text));
            let context = format!("The rest of this is finished: {}", task.title);
            let (whole, description) = (self.tasks.len(), task.description.clone());
            self.tasks.push(task);
            self.tasks.extend(steps.into_iter().map(|step| Task {
                description: paragraphs([&context, &step.description, &description]),
                step_of: Some(whole),
                ..step
            }));
        }
    }
}

/// `file` may also be a folder of Backlog.md tasks. `used` is as for [`add`](super::add).
pub fn import(
    root: &Path,
    file: &Path,
    options: &ImportOptions,
    used: &HashSet<CardId>,
) -> Result<Intake> {
    let mut list = load_list(file)?;
    list.lift_open_steps();
    for task in &mut list.tasks {
        task.title = one_line(&task.title);
        if task.title.is_empty() && matches!(task.state, TaskState::Live | TaskState::Finished) {
            task.state = TaskState::Dropped("it has no title");
        }
    }
    let place = identity::place(root, file)?;
    let (ids, chosen) = add_chosen(root, used, options.dry_run, |backlog, taken| {
        let chosen = choose(&list, &place, backlog, taken, options);
        Ok((chosen.cards.clone(), chosen))
    })?;
    let ImportChoice { cards, skipped, warnings, open_statuses } = chosen;
    Ok(Intake { open_statuses, ..Intake::new(list.format, &cards, ids, skipped, warnings) })
}

fn load(path: &Path) -> Result<String> {
    match files::load_text(path, SIZE_LIMIT)? {
        Some(found) => Ok(found.text.replace("\r\n", "\n").replace('\r', "\n")),
        None => Err(refuse(msg!("there is no file {}", path.display()), "check the path")),
    }
}

fn load_list(file: &Path) -> Result<List> {
    let list = if file.is_dir() {
        let mut list = documents::task_files();
        for name in names_in(file)?.iter().filter(|name| name.ends_with(".md")) {
            let path = file.join(name);
            match documents::task_file(&load(&path)?).map_err(|p| p.in_file(&path).refusal())? {
                Some(task) => list.tasks.push(task),
                None => list.skipped.push(Skipped::new(name, "it is not a task")),
            }
        }
        Some(list)
    } else {
        let text = load(file)?;
        match bmad::read(file, &text)? {
            Some(list) => Some(list),
            None => recognise(file, &text).map_err(|problem| problem.in_file(file).refusal())?,
        }
    };
    match list {
        Some(list) if !list.tasks.is_empty() => Ok(list),
        Some(List { skipped, .. }) if !skipped.is_empty() => bail!(refuse(
            msg!(
                "found no tasks in {}: {} is skipped because {}",
                file.display(),
                quote(&skipped[0].what),
                skipped[0].why
            ),
            "export the list again, with a title for each task",
        )),
        _ => bail!(refuse(
            msg!("found no tasks in {}", file.display()),
            "import a checklist, a task tool's file, or a CSV with rows below a Title or Summary column; for prose, run `roll design --from-file`",
        )),
    }
}

fn recognise(file: &Path, text: &str) -> Result<Option<List>, Problem> {
    if let Some(list) = records::read(text)? {
        return Ok(Some(list));
    }
    // A spreadsheet's cells may hold checklists, and a task file's criteria are one.
    if let Some(list) = spreadsheet::read(text)? {
        return Ok(Some(list));
    }
    if let Some(task) = documents::task_file(text)? {
        return Ok(Some(List { tasks: vec![task], ..documents::task_files() }));
    }
    match documents::roll_backlog(file, text) {
        Some(list) => Ok(Some(list)),
        None => checklist::read(text),
    }
}

#[derive(Default)]
struct ImportChoice {
    cards: Vec<NewCard>,
    skipped: Vec<Skipped>,
    warnings: Vec<Message>,
    open_statuses: BTreeMap<String, usize>,
}

fn choose(
    list: &List,
    place: &str,
    backlog: &Backlog,
    taken: &HashSet<CardId>,
    options: &ImportOptions,
) -> ImportChoice {
    let known = identity::EarlierImports::new(list, place, backlog);
    let order = order::TaskOrder::new(list, options.parallel);
    let (skipped, warnings) = (list.skipped.clone(), list.warnings.clone());
    let mut chosen = ImportChoice { skipped, warnings, ..ImportChoice::default() };
    // A step is a criterion of the card that its task became while that was open.
    let is_built_here =
        |id: &&CardId| backlog.row(id).is_some_and(|row| row.status != Status::Legacy);
    let card = |at: usize| {
        known.card(at).or_else(|| known.card(list.tasks[at].step_of?).filter(is_built_here))
    };
    let name = |at: usize| card(at).map_or_else(|| format!("task {at}"), CardId::to_string);
    let mut kept_ids = HashSet::new();
    for (at, task) in list.tasks.iter().enumerate() {
        let label = format!("{} {}", task.key, task.title);
        let skipped = match (task.state, card(at)) {
            (TaskState::Dropped(why), _) => Some(Skipped::new(&label, why)),
            (TaskState::Group, _) => Some(Skipped::new(&label, "it only groups other tasks")),
            (_, Some(id)) => Some(Skipped::known(&label, id)),
            (TaskState::Live | TaskState::Finished, None) => None,
        };
        if let Some(skipped) = skipped {
            chosen.skipped.push(skipped);
            continue;
        }
        let mut depends_on: Vec<_> = order.waits_for[at].iter().map(|&other| name(other)).collect();
        for (key, why) in &order.left_out[at] {
            match known.earlier(key) {
                Some(id) if *why == order::NOT_IN_FILE => depends_on.push(id.to_string()),
                _ => chosen.warnings.push(msg!(
                    "{} does not wait for {}, {why}",
                    quote(&label),
                    quote(key)
                )),
            }
        }
        let status = clip(&one_line(&task.status), 40);
        if task.state == TaskState::Live && !status.is_empty() {
            *chosen.open_statuses.entry(status).or_default() += 1;
        }
        let criteria = task.criteria.iter().filter(|text| !one_line(text).is_empty());
        chosen.cards.push(NewCard {
            key: name(at),
            id: task.id.clone().filter(|id| !taken.contains(id) && kept_ids.insert(id.clone())),
            description: task.description.clone(),
            criteria: criteria.map(NewCriterion::unchecked).collect(),
            depends_on,
            epic: options.epic.clone(),
            status: if task.state == TaskState::Finished { Status::Legacy } else { Status::TODO },
            manual_merge: task.manual_merge,
            imported: Some(known.tag(at).to_owned()),
            ..NewCard::new(task.kind.unwrap_or(CardKind::Story), &task.title)
        });
    }
    chosen
}

/// The criteria in a description: its `Acceptance Criteria`, or else its outermost boxes.
pub(super) fn criteria_in(description: &str) -> Vec<String> {
    let listed = Spec::parse(description, None).into_iter().flat_map(|spec| spec.criteria);
    let mut criteria: Vec<_> = listed.map(|criterion| criterion.text).collect();
    if criteria.is_empty() {
        let lines =
            Lines::new(description).filter(|line| line.kind == LineKind::Text && line.indent() < 2);
        let boxes =
            lines.filter_map(|line| markdown::item(line.text)).filter(|item| item.mark.is_some());
        criteria.extend(boxes.map(|item| one_line(item.text)));
    }
    criteria.retain(|text| !text.is_empty());
    criteria
}

/// The criteria in a field that holds nothing else: its list items, or else its lines.
fn criteria_field(text: &str) -> Vec<String> {
    let mut criteria: Vec<String> = Vec::new();
    let mut in_item = false;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        match (markdown::item(line), criteria.last_mut()) {
            (None, Some(last)) if in_item && line.starts_with([' ', '\t']) => {
                last.extend([" ", line.trim()])
            }
            (item, _) => {
                in_item = item.is_some();
                criteria.push(item.map_or(line.trim(), |item| item.text).to_owned());
            }
        }
    }
    criteria
}

/// Joins the parts that have text into one description.
fn paragraphs<S: AsRef<str>>(parts: impl IntoIterator<Item = S>) -> String {
    let parts: Vec<_> = parts.into_iter().map(|part| part.as_ref().trim().to_owned()).collect();
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}
