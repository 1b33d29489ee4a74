//! Finds a card's spec, and makes the brief that a cycle works from.

use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::front::Front;
use super::spec::Spec;
use super::{Problem, Row, markdown, quote};
use crate::files::{self, MIB};
use crate::ids::{CardId, CardKind};
use crate::lang::msg;
use crate::model::{Brief, Criterion};

pub(super) const FEATURES: &str = ".roll/features";
pub(super) const DEFAULT_EPIC: &str = "uncategorized";
pub(super) const SPEC_LIMIT: u64 = 8 * MIB;

pub fn card_folder(root: &Path, epic: &str, id: &CardId) -> PathBuf {
    root.join(FEATURES).join(epic).join(id.as_str())
}

/// A card needs no spec: without one, its title is its one criterion. Refuses a card that is still
/// to be built, if Roll could not obey all that it says.
pub fn load_brief(root: &Path, row: &Row) -> Result<Brief> {
    let (brief, faults) = load_brief_with_faults(root, row)?;
    match faults.first().filter(|_| !row.status.is_finished()) {
        Some(fault) => Err(fault.refusal()),
        None => Ok(brief),
    }
}

/// As much of the brief as can be read, and what would keep the card from starting.
pub fn load_brief_with_faults(root: &Path, row: &Row) -> Result<(Brief, Vec<Problem>)> {
    let source = SpecFile::load(root, row)?;
    let located = |problem: Problem| problem.in_file(&source.path).refusal();
    let spec = source.parse(&row.id).map_err(located)?;
    let display = spec.display().map_err(located)?;
    let titles = [Some(row.title.clone()), spec.front.value("title")];
    let title = titles.into_iter().flatten().find(|title| !title.is_empty());
    let title = title.map_or_else(|| row.id.to_string(), |title| crate::text::one_line(&title));
    let named = || spec.front.value("epic").or_else(|| row.section.as_deref().map(str::to_owned));
    let epic = source.epic.clone().unwrap_or_else(|| epic_name(&named().unwrap_or_default()));
    let manual_merge = row.manual_merge || spec.manual_merge;
    let faults = source.faults(root, row, &spec);
    let mut criteria = spec.criteria;
    if criteria.is_empty() {
        // A fix's title names the fault, which is the opposite of what should come true.
        let text = match row.id.kind() {
            CardKind::Fix => format!("This fault is gone: {title}"),
            _ => title.clone(),
        };
        criteria.push(Criterion { id: "AC1".to_owned(), text, ..Criterion::default() });
    }
    let brief = Brief {
        id: row.id.clone(),
        title,
        epic,
        spec: spec.body.replace("\r\n", "\n").replace('\r', "\n"),
        criteria,
        manual_merge,
        display,
        issue: issue_number(&row.id),
        labels: spec.front.values("labels"),
        write_scope: spec.front.values("write_scope"),
        agent: row.agent.clone(),
        depends_on: row.depends_on.clone(),
        is_reopened: row.overrules.is_some(),
        undoes: None,
    };
    Ok((brief, faults))
}

/// Where the card's spec is, below the project's folder.
pub fn find_spec(root: &Path, row: &Row) -> Result<Option<PathBuf>> {
    Ok(Some(SpecFile::load(root, row)?).filter(SpecFile::exists).map(|source| source.path))
}

/// The 13 of `FIX-GH-13`.
pub(super) fn issue_number(id: &CardId) -> Option<u64> {
    let (_, rest) = id.as_str().split_once('-')?;
    rest.strip_prefix("GH-")?.parse().ok()
}

/// Makes any name one safe path component.
pub(super) fn epic_name(name: &str) -> String {
    let name = name.to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    let slug = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let slug = slug[..slug.floor_char_boundary(60)].trim_end_matches('-');
    if slug.is_empty() { DEFAULT_EPIC } else { slug }.to_owned()
}

/// The file that describes a card. Both `path` and `text` are empty when there is none.
#[derive(Default)]
pub(super) struct SpecFile {
    /// Below the project's folder.
    pub path: PathBuf,
    pub text: String,
    /// The folder below `features/` that the card is in.
    pub epic: Option<String>,
}

impl SpecFile {
    pub fn load(root: &Path, row: &Row) -> Result<Self> {
        let found = match follow_link(root, row)? {
            Some(path) => Some(path),
            None => search(root, row)?,
        };
        let Some(path) = found else { return Ok(Self::default()) };
        let below = path.parent().and_then(|folder| folder.strip_prefix(FEATURES).ok());
        let epic = below.and_then(|below| below.iter().next()?.to_str()).map(str::to_owned);
        let full = root.join(&path);
        if !is_file(&full)? {
            return Ok(Self { epic, ..Self::default() });
        }
        let real = |path: &Path| {
            fs::canonicalize(path).with_context(|| msg!("cannot resolve {}", path.display()))
        };
        // `.roll` may itself be a link, to a repository of its own.
        let target = real(&full)?;
        if !target.starts_with(real(root)?) && !target.starts_with(real(&root.join(".roll"))?) {
            return Err(leads_outside(row, &path.to_string_lossy()));
        }
        let text = files::load_text(&full, SPEC_LIMIT)?.map_or_else(String::new, |file| file.text);
        Ok(Self { path, text, epic })
    }

    pub fn exists(&self) -> bool {
        !self.path.as_os_str().is_empty()
    }

    pub fn parse(&self, id: &CardId) -> Result<Spec<'_>, Problem> {
        let named = Front::parse(&self.text)?.value("id").and_then(|id| markdown::card_id(&id));
        let is_own = named.as_ref() == Some(id)
            || self.path.ends_with(format!("{id}/spec.md"))
            || self.path.ends_with(format!("{id}.md"));
        Spec::parse(&self.text, Some(id).filter(|_| !is_own))
    }

    /// What the row and its `spec` say that Roll could not obey.
    pub fn faults(&self, root: &Path, row: &Row, spec: &Spec) -> Vec<Problem> {
        let (id, mut faults) = (&row.id, spec.faults.clone());
        for field in spec.front.fields("depends_on") {
            let values = field.values().join(" ");
            let named = values.split([' ', ',']).filter_map(markdown::card_id);
            faults.extend(named.filter(|other| !row.depends_on.contains(other)).map(|other| {
                let what = msg!("{id} would not wait for {other}, because only its row can say so");
                Problem::new(field.line, what, msg!("add `depends-on:{other}` to the row"))
            }));
        }
        let mut faults: Vec<_> = faults.into_iter().map(|it| it.in_file(&self.path)).collect();
        // A link may also be to some other file, such as the code that the card is about.
        let is_broken =
            |link: &String| ["", ".roll"].iter().all(|top| !root.join(top).join(link).is_file());
        if let Some(link) = link_path(row).filter(|link| !self.exists() && is_broken(link)) {
            let what = msg!("{id} has no criteria, because there is no spec at {}", quote(&link));
            faults.push(Problem::new(row.line, what, "correct the link, or write the spec"));
        }
        faults.into_iter().map(|fault| fault.about(id)).collect()
    }
}

/// The path in a row's link, unless that is to a web page or to a place in the backlog.
pub(super) fn link_path(row: &Row) -> Option<String> {
    let link = row.link.as_deref()?;
    let link = link.split(" \"").next()?.trim_matches(['<', '>']).split('#').next()?;
    (!link.is_empty() && !link.contains("://")).then(|| percent_decoded(link).replace('\\', "/"))
}

fn percent_decoded(link: &str) -> String {
    let mut pieces = link.split('%');
    let mut bytes = Vec::from(pieces.next().unwrap_or(""));
    for piece in pieces {
        match piece.split_at_checked(2).map(|(hex, rest)| (u8::from_str_radix(hex, 16), rest)) {
            Some((Ok(byte @ 1..), rest)) => bytes.extend([byte].into_iter().chain(rest.bytes())),
            _ => bytes.extend("%".bytes().chain(piece.bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Roll writes links from the project's folder. An editor completes them from the backlog's.
fn follow_link(root: &Path, row: &Row) -> Result<Option<PathBuf>> {
    let Some(link) = link_path(row) else { return Ok(None) };
    let relative = Path::new(&link).strip_prefix(root).unwrap_or(Path::new(&link));
    let relative = relative
        .strip_prefix("/")
        .ok()
        .filter(|path| path.starts_with(".roll"))
        .unwrap_or(relative);
    let from_root = normalized(relative);
    let from_backlog = normalized(&Path::new(".roll").join(relative));
    for path in from_root.iter().chain(&from_backlog) {
        let is_text = path.extension().is_some_and(|extension| {
            ["md", "markdown", "txt"].iter().any(|known| extension.eq_ignore_ascii_case(known))
        });
        let folder_form = path.with_extension("").join("spec.md");
        let is_own = path.file_stem().is_some_and(|stem| stem == row.id.as_str());
        if (is_own || !is_text) && is_file(&root.join(&folder_form))? {
            return Ok(Some(folder_form));
        }
        if is_text && is_file(&root.join(path))? {
            return Ok(Some(path.clone()));
        }
    }
    from_root.map(|_| None).ok_or_else(|| leads_outside(row, &link))
}

/// `None` when the path leaves the folder that it starts in.
fn normalized(path: &Path) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(name) => normal.push(name),
            Component::CurDir => {}
            Component::ParentDir if normal.pop() => {}
            _ => return None,
        }
    }
    Some(normal)
}

fn leads_outside(row: &Row, link: &str) -> anyhow::Error {
    let what = msg!("the spec of {}, {}, is outside the project", row.id, quote(link));
    Problem::new(row.line, what, msg!("move it below {FEATURES}/, and link to it there")).refusal()
}

/// Looks in each epic for the card's folder or its older flat file, and lists no epic's cards. A
/// folder with no spec in it still says which epic the card is in.
fn search(root: &Path, row: &Row) -> Result<Option<PathBuf>> {
    let id = &row.id;
    let epics: Vec<_> = names_in(&root.join(FEATURES))?;
    let under = |epic: &String, name: &str| Path::new(FEATURES).join(epic).join(name);
    let synced = issue_number(id).map(|number| format!("GH-{number}.md"));
    for name in [format!("{id}/spec.md"), format!("{id}.md")].into_iter().chain(synced) {
        let mut found: Option<PathBuf> = None;
        for path in epics.iter().map(|epic| under(epic, &name)) {
            if is_file(&root.join(&path))?
                && let Some(other) = found.replace(path.clone())
            {
                let what = msg!("{id} has two specs, {} and {}", other.display(), path.display());
                return Err(Problem::new(row.line, what, "remove one of them").refusal());
            }
        }
        if found.is_some() {
            return Ok(found);
        }
    }
    let mut folders = epics.iter().map(|epic| under(epic, id.as_str()));
    Ok(folders.find(|folder| root.join(folder).is_dir()).map(|folder| folder.join("spec.md")))
}

/// The names in a folder, sorted, less hidden ones. There are none if it is not a folder.
pub(super) fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = files::list_visible(folder)?;
    Ok(entries.iter().map(|entry| entry.file_name().to_string_lossy().into_owned()).collect())
}

fn is_file(path: &Path) -> Result<bool> {
    let found = files::if_present(fs::metadata(path));
    Ok(found.with_context(|| msg!("cannot read {}", path.display()))?.is_some_and(|m| m.is_file()))
}
