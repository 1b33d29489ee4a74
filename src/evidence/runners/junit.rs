//! The JUnit XML that Maven and Gradle leave in each module's output folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use roxmltree::{Document, Node};

use super::fault::JVM;
use super::log::{Account, OutputSpan};
use super::{TestOutcome, TestTally, jvm};
use crate::files::{self, MIB, list_readable};

/// Each runner's folders of reports, within a module.
const FOLDERS: [(&str, &str); 3] = [
    (jvm::MAVEN.name, "target/surefire-reports"),
    (jvm::MAVEN.name, "target/failsafe-reports"),
    (jvm::GRADLE.name, "build/test-results"),
];
const BUILD_FILES: [&str; 5] =
    ["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
/// How far below a build's top its modules are looked for.
const DEEPEST_MODULE: usize = 4;

pub struct JunitReport {
    pub runner: &'static str,
    /// Relative to the slot.
    module: PathBuf,
    path: PathBuf,
}

/// The reports that were written since `start`. With `-q` a run that passes prints nothing, so
/// they are looked for whatever the log says, in a build at the top of the slot or just below it.
/// Where a folder cannot be listed, the log's counts stand.
pub fn find(dir: &Path, start: SystemTime) -> Vec<JunitReport> {
    let mut reports = Vec::new();
    // Each folder, with how many levels below it are searched.
    let mut queue = vec![(PathBuf::new(), 1, false)];
    while let Some((module, mut levels, mut is_in_build)) = queue.pop() {
        let folder = dir.join(&module);
        if !is_in_build && BUILD_FILES.iter().any(|name| folder.join(name).exists()) {
            (levels, is_in_build) = (DEEPEST_MODULE, true);
        }
        for (runner, place) in FOLDERS.into_iter().filter(|_| is_in_build) {
            let paths = written_since(&folder.join(place), start).into_iter();
            reports.extend(paths.map(|path| JunitReport { runner, module: module.clone(), path }));
        }
        if levels > 0 {
            let names = list_readable(&folder).filter(is_folder).map(|entry| entry.file_name());
            let others = ["src", "target", "build", "node_modules"];
            let names = names.filter(|name| {
                !name.as_encoded_bytes().starts_with(b".")
                    && !others.iter().any(|other| name == other)
            });
            queue.extend(names.map(|name| (module.join(name), levels - 1, is_in_build)));
        }
    }
    reports.sort_by(|a, b| a.path.cmp(&b.path));
    reports
}

fn is_folder(entry: &fs::DirEntry) -> bool {
    entry.file_type().is_ok_and(|kind| kind.is_dir())
}

/// Gradle has a subfolder for each task.
fn written_since(folder: &Path, start: SystemTime) -> Vec<PathBuf> {
    let (tasks, files): (Vec<_>, Vec<_>) = list_readable(folder).partition(is_folder);
    let entries =
        files.into_iter().chain(tasks.iter().flat_map(|task| list_readable(&task.path())));
    let is_new = |file: fs::Metadata| file.is_file() && file.modified().is_ok_and(|at| at >= start);
    let is_report = |entry: &fs::DirEntry| {
        let name = entry.file_name().to_string_lossy().into_owned();
        name.starts_with("TEST-") && name.ends_with(".xml") && entry.metadata().is_ok_and(is_new)
    };
    entries.filter(is_report).map(|entry| entry.path()).collect()
}

impl JunitReport {
    /// A report that is unreadable or unfinished, as when the run was killed, is a cut.
    pub fn read(&self, dir: &Path, tally: &mut TestTally) {
        let Ok(Some(xml)) = files::load_text(&self.path, 64 * MIB) else { return tally.cut() };
        let Ok(document) = Document::parse(&xml.text) else { return tally.cut() };
        let slot = OutputSpan::new("", dir);
        for case in document.descendants().filter(|node| node.has_tag_name("testcase")) {
            let [class, title] = ["classname", "name"].map(|key| case.attribute(key).unwrap_or(""));
            let name = format!("{class}.{}", title.trim_end_matches("()"));
            let file = self.file_of(&slot, class);
            let is_class = ["", "classMethod", "initializationError", "executionError", class];
            match outcome(case) {
                TestOutcome::Failed(fault) if is_class.contains(&title) => {
                    tally.stand_in(class, file, fault);
                }
                outcome => tally.test(&name, file, outcome),
            }
        }
    }

    fn file_of(&self, slot: &OutputSpan, class: &str) -> Option<String> {
        let class = class.split('$').next()?.replace('.', "/");
        let languages =
            [("java", "java"), ("kotlin", "kt"), ("groovy", "groovy"), ("scala", "scala")];
        languages.into_iter().find_map(|(language, ending)| {
            slot.file(self.module.join(format!("src/test/{language}/{class}.{ending}")).to_str()?)
        })
    }
}

fn outcome(case: Node) -> TestOutcome {
    let child =
        |names: &[&str]| case.children().find(|node| names.contains(&node.tag_name().name()));
    let Some(failure) = child(&["failure", "error"]) else {
        return if child(&["skipped"]).is_some() {
            TestOutcome::Skipped
        } else {
            TestOutcome::Passed
        };
    };
    let texts = [failure.attribute("type"), failure.attribute("message"), failure.text()];
    let lines = texts.into_iter().flatten().flat_map(str::lines);
    let lines: Vec<_> = lines.filter(|line| !line.starts_with("\tat ")).collect();
    TestOutcome::Failed(JVM.judge(&Account { lines: &lines, is_whole: true }))
}
