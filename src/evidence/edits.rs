//! A card's change, sorted into tests, code and the rest, and the trees that can be made of it.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;

use super::inspect::diff::{self, FileDiff};
use super::inspect::language::{Family, Language};
use super::inspect::mutants::{self, Mutation};
use super::inspect::{Invocation, TestFiles, count_skips, fit, inline_tests, is_settings, source};
use super::runners::Test;
use crate::files::MIB;
use crate::git::{Change, Repo, TreeEntry};
use crate::ids::Oid;
use crate::workspace::Workspace;

const LONGEST_DIFF: usize = 2 * MIB as usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A test, or its data.
    Test,
    Code(Language),
    /// A document, data or settings.
    Other,
}

pub struct File {
    pub path: String,
    pub kind: FileKind,
    pub change: Change,
    /// The texts of a test or of code. One is empty where there is no such file.
    pub old: String,
    pub new: String,
}

/// What a card did to one test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    Added,
    Rewritten,
    /// It got a mark that keeps it from running.
    Skipped,
    Deleted,
    LeftAlone,
}

/// Paths to set or remove in a tree.
pub type TreeEdits = Vec<(PathBuf, Option<TreeEntry>)>;

pub struct Edits<'a> {
    pub repo: &'a Repo,
    pub base: &'a Oid,
    pub tree: &'a Oid,
    pub tests: TestFiles,
    pub files: Vec<File>,
    pub diff: Vec<FileDiff<'a>>,
}

impl File {
    fn is_rust(&self) -> bool {
        matches!(self.kind, FileKind::Code(language) if language.family == Family::Rust)
    }

    /// The tests in its old and in its new text.
    pub fn test_texts(&self) -> [String; 2] {
        [&self.old, &self.new].map(|text| match self.kind {
            FileKind::Test => text.clone(),
            _ if self.is_rust() => inline_tests::split(text).1,
            _ => String::new(),
        })
    }

    /// Whether the card changed more of it than comments and inline tests.
    pub fn changes_behaviour(&self) -> bool {
        let FileKind::Code(language) = self.kind else { return false };
        let essence = |text: &String| match self.is_rust() {
            true => language.essence(&inline_tests::split(text).0),
            false => language.essence(text),
        };
        // As when a script is made executable.
        self.old == self.new || essence(&self.old) != essence(&self.new)
    }

    /// The old code with the new inline tests, if those differ.
    fn old_with_new_tests(&self) -> Option<String> {
        let is_edited = self.change.old.is_some() && self.change.new.is_some();
        (self.is_rust() && is_edited).then(|| inline_tests::transplant(&self.old, &self.new))?
    }

    pub fn as_it_is(&self) -> (PathBuf, Option<TreeEntry>) {
        (self.change.path.clone(), self.change.new.clone())
    }

    pub fn as_it_was(&self) -> (PathBuf, Option<TreeEntry>) {
        (self.change.path.clone(), self.change.old.clone())
    }
}

impl<'a> Edits<'a> {
    pub fn load(
        workspace: &'a Workspace,
        [base, tree]: [&'a Oid; 2],
        diff: &'a str,
    ) -> Result<Self> {
        let (repo, mut files) = (&*workspace.repo, Vec::new());
        let tests = TestFiles::new(workspace.policy.evidence.test_files.as_deref())?;
        for change in repo.changes(base, tree)? {
            let path = change.path.to_string_lossy().into_owned();
            let is_test = tests.contains(&path);
            let may_be_code = Language::of(&path, b"#!").is_some();
            let text = |revision, entry: &Option<TreeEntry>| -> Result<String> {
                let is_wanted =
                    (is_test || may_be_code) && entry.as_ref().is_some_and(TreeEntry::is_file);
                Ok(is_wanted
                    .then(|| load_text(repo, revision, &path))
                    .transpose()?
                    .flatten()
                    .unwrap_or_default())
            };
            let (old, new) = (text(base, &change.old)?, text(tree, &change.new)?);
            let language =
                [&new, &old].into_iter().find_map(|text| Language::of(&path, text.as_bytes()));
            let kind = if is_test {
                FileKind::Test
            } else {
                language.map_or(FileKind::Other, FileKind::Code)
            };
            files.push(File { path, kind, change, old, new });
        }
        // A Rust module that only tests can see is a test, whatever its name.
        let declared: String = files
            .iter()
            .filter(|file| file.is_rust())
            .map(|file| inline_tests::split(&file.new).1)
            .collect();
        for file in files.iter_mut().filter(|file| file.is_rust()) {
            let module = file.change.path.file_stem().unwrap_or_default().display();
            if declared.contains(&format!("mod {module};")) {
                file.kind = FileKind::Test;
            }
        }
        Ok(Self { repo, base, tree, tests, files, diff: diff::parse(diff) })
    }

    /// What `command` runs in `revision`.
    pub fn follow(&self, command: &str, revision: &Oid) -> Result<Invocation> {
        follow(self.repo, command, revision)
    }

    pub fn changes_code(&self) -> bool {
        self.files.iter().any(|file| matches!(file.kind, FileKind::Code(_)))
    }

    pub fn diff_of(&self, file: &File) -> Option<&FileDiff<'a>> {
        self.diff.iter().find(|diff| diff.path == file.path)
    }

    /// The lines that the card added to the test files that `command` names, or else to any.
    pub fn added_test_text(&self, command: &str) -> String {
        let is_named = |file: &&File| {
            let module = file.path.trim_end_matches(".py").replace('/', ".");
            file.kind == FileKind::Test
                && (command.contains(&file.path) || source::has_word(command, &module))
        };
        let names_any = self.files.iter().any(|file| is_named(&file));
        let mut added = String::new();
        for [old, new] in
            self.files.iter().filter(|file| !names_any || is_named(file)).map(File::test_texts)
        {
            let old: HashSet<&str> = old.lines().collect();
            added.extend(
                new.lines().filter(|line| !old.contains(line)).flat_map(|line| [line, "\n"]),
            );
        }
        added
    }

    /// What the card did to `test`, and the test's text now, if it is in a file that changed.
    pub fn find_test(&self, test: &Test) -> (Touch, Option<String>) {
        let home = test.file.as_ref().map(|path| self.files.iter().find(|file| file.path == *path));
        // A test may have moved, from its own file to any other.
        let files: Vec<&File> = match home {
            Some(None) => Vec::new(),
            home => home.flatten().into_iter().chain(&self.files).collect(),
        };
        let texts: Vec<_> = files.iter().map(|file| (&file.path, file.test_texts())).collect();
        for spelling in source::spellings(&test.name) {
            let [old, new] = [0, 1].map(|side| {
                texts.iter().find_map(|(path, texts)| {
                    Some((*path, source::find_test(&texts[side], spelling)?))
                })
            });
            let skips = |(path, text): &(&String, String)| count_skips(path, text.lines());
            let touch = match (&old, &new) {
                (None, None) => continue,
                (None, Some(_)) => Touch::Added,
                (Some(_), None) => Touch::Deleted,
                (Some(old), Some(new)) if old.1 == new.1 => Touch::LeftAlone,
                (Some(old), Some(new)) if skips(new) > skips(old) => Touch::Skipped,
                (Some(_), Some(_)) => Touch::Rewritten,
            };
            return (touch, new.map(|(_, text)| text));
        }
        // A test whose name is computed cannot be found, and is as new as its file.
        let is_new = home.flatten().is_some_and(|file| file.change.old.is_none());
        (if is_new { Touch::Added } else { Touch::LeftAlone }, None)
    }

    pub fn is_the_cards(&self, test: &Test) -> bool {
        matches!(self.find_test(test).0, Touch::Added | Touch::Rewritten)
    }

    /// The edit that gives `file` this text.
    pub fn holding(&self, file: &File, text: &str) -> Result<(PathBuf, Option<TreeEntry>)> {
        let blob = self.repo.write_blob(text.as_bytes())?;
        let entry = file.change.new.as_ref().or(file.change.old.as_ref());
        Ok((file.change.path.clone(), entry.map(|entry| entry.holding(blob))))
    }

    pub fn edit(&self, revision: &Oid, edits: &TreeEdits) -> Result<Oid> {
        match edits.is_empty() {
            true => self.repo.tree_of(revision),
            false => self.repo.edit_tree(Some(revision), edits),
        }
    }
}

/// The change as one check sees it. The new scripts that the check runs count as its tests.
pub struct CheckScope<'a> {
    pub edits: &'a Edits<'a>,
    /// The changed code that the check is meant to judge.
    code: Vec<(&'a File, Language)>,
    tests: Vec<&'a File>,
}

impl<'a> CheckScope<'a> {
    pub fn of(edits: &'a Edits<'a>, check: &Invocation) -> Self {
        let (mut code, mut tests) = (Vec::new(), Vec::new());
        for file in &edits.files {
            let is_new_script = file.change.old.is_none() && check.scripts.contains(&file.path);
            match file.kind {
                _ if is_new_script => tests.push(file),
                FileKind::Test => tests.push(file),
                FileKind::Code(language) => code.push((file, language)),
                FileKind::Other => {}
            }
        }
        Self { edits, code, tests }
    }

    pub fn code(&self) -> impl Iterator<Item = (&'a File, Language)> {
        self.code.iter().copied()
    }

    /// The documents, data and settings that the card changed.
    pub fn others(&self) -> impl Iterator<Item = &'a File> {
        self.edits.files.iter().filter(|file| file.kind == FileKind::Other)
    }

    /// The functions, types and exports that the base lacks.
    pub fn new_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (file, language) in self.code() {
            let masked = language.mask(&inline_tests::split(&file.new).0);
            names.extend(masked.lines().filter_map(source::defined_by).map(str::to_owned));
        }
        let olds: Vec<String> =
            self.code().map(|(file, language)| language.mask(&file.old)).collect();
        names.retain(|name| !olds.iter().any(|old| source::has_word(old, name)));
        names
    }

    /// The base plus the card's tests.
    pub fn old_code(&self) -> Result<Oid> {
        self.edits.edit(self.edits.base, &self.laid_tests()?)
    }

    /// That, plus the card's documents and data, and with `settings` the rest but for its code.
    pub fn old_code_with_data(&self, settings: bool) -> Result<Oid> {
        let mut edits = self.laid_tests()?;
        edits.extend(
            self.others().filter(|file| settings || !is_settings(&file.path)).map(File::as_it_is),
        );
        self.edits.edit(self.edits.base, &edits)
    }

    /// The card's tree with the old code, and the new code's text in comments below it. A check
    /// that passes there does not care what the code does.
    pub fn decoy(&self) -> Result<Oid> {
        let mut edits = TreeEdits::new();
        for (file, Language { comment, .. }) in self.code() {
            let mut text = file.old_with_new_tests().unwrap_or_else(|| file.old.clone());
            text.extend(file.new.lines().flat_map(|line| ["\n", comment, " ", line]));
            edits.push(self.edits.holding(file, &(text + "\n"))?);
        }
        self.edits.edit(self.edits.tree, &edits)
    }

    /// The card's tree, in which none of the changed code can be loaded.
    pub fn poisoned(&self) -> Result<Oid> {
        let present = self.code().filter(|(file, _)| file.change.new.is_some());
        let edits =
            present.map(|(file, language)| self.edits.holding(file, &language.poison(&file.new)));
        self.edits.edit(self.edits.tree, &edits.collect::<Result<_>>()?)
    }

    /// At most `most` mutants, each with its tree. `tests` is the text that is meant to notice one.
    pub fn mutants(&self, tests: &str, most: usize) -> Result<Vec<(Mutation, Oid)>> {
        // Text that was not UTF-8 could not be written back as it was.
        let code = self.code().filter(|(file, _)| !file.new.contains(char::REPLACEMENT_CHARACTER));
        let added: Vec<_> = code
            .filter_map(|(file, language)| {
                Some((file, language, self.edits.diff_of(file)?.added_numbers()))
            })
            .collect();
        let edited: Vec<_> = (added.iter())
            .map(|(file, language, added)| mutants::ChangedFile {
                path: &file.path,
                language: *language,
                text: &file.new,
                added,
            })
            .collect();
        let mut all = Vec::new();
        for mutation in mutants::list(&edited, tests, most) {
            for (file, ..) in added.iter().filter(|(file, ..)| file.path == mutation.path) {
                let edit = self.edits.holding(file, &mutation.apply(&file.new))?;
                all.push((mutation.clone(), self.edits.edit(self.edits.tree, &vec![edit])?));
            }
        }
        Ok(all)
    }

    fn laid_tests(&self) -> Result<TreeEdits> {
        let mut edits: TreeEdits = self.tests.iter().map(|file| file.as_it_is()).collect();
        for (file, _) in self.code() {
            edits.extend(
                file.old_with_new_tests()
                    .map(|text| self.edits.holding(file, &text))
                    .transpose()?,
            );
        }
        Ok(edits)
    }
}

/// The diff that is stored as evidence, with code and tests first.
pub fn load_diff(workspace: &Workspace, base: &Oid, tree: &Oid) -> Result<String> {
    let tests = TestFiles::new(workspace.policy.evidence.test_files.as_deref())?;
    Ok(fit(&workspace.repo.diff(base, tree)?, &tests, LONGEST_DIFF))
}

/// What `command` runs in `revision`.
pub fn follow(repo: &Repo, command: &str, revision: &Oid) -> Result<Invocation> {
    let is_in_tree = |path: &str| !path.is_empty() && !path.starts_with("..");
    Invocation::of(command, &|path| {
        if is_in_tree(path) { load_text(repo, revision, path) } else { Ok(None) }
    })
}

pub fn load_text(repo: &Repo, revision: &Oid, path: &str) -> Result<Option<String>> {
    Ok(repo.load_file(revision, path)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
}
