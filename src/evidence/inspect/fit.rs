//! Fits a diff into a size, so that no large file can crowd out a small change that matters.

use super::diff;
use super::language::Language;
use super::test_command::is_settings;
use super::test_files::TestFiles;
use crate::shell::file_name;

const HEADER: &str = "diff --git ";

/// What a file keeps when there is no room for it: its name, and how it changed.
const SHORTEST: usize = 256;

/// Generated files, by the end of their names.
const GENERATED: [&str; 12] = [
    ".lock",
    ".lockb",
    ".lockfile",
    "-lock.json",
    "-lock.yaml",
    ".lock.json",
    "shrinkwrap.json",
    "go.sum",
    ".min.js",
    ".min.css",
    ".map",
    ".pb.go",
];

/// `whole` in about `bytes`: code and tests first, then documents and data, then lockfiles. The
/// files of one rank share what room is left, and each cut is marked.
pub fn fit(whole: &str, tests: &TestFiles, bytes: usize) -> String {
    let starts = whole.match_indices(HEADER).map(|(at, _)| at);
    let mut starts: Vec<usize> =
        starts.filter(|&at| at == 0 || whole[..at].ends_with('\n')).collect();
    starts.push(whole.len());
    let sections = starts.windows(2).map(|ends| &whole[ends[0]..ends[1]]);
    let mut files: Vec<(u8, &str)> =
        sections.map(|section| (rank(section, tests), section)).collect();
    files.sort_by_key(|(rank, _)| *rank);

    let (mut fitted, mut left_out) = (String::new(), 0);
    for peers in files.chunk_by(|one, next| one.0 == next.0) {
        let room = bytes.saturating_sub(fitted.len());
        let share = fair_share(peers.iter().map(|(_, section)| section.len()).collect(), room);
        for (_, section) in peers {
            let kept = &section[..section.floor_char_boundary(share.max(SHORTEST))];
            match kept.rsplit_once('\n') {
                // Even the names of all the files would be too long.
                _ if fitted.len() > bytes + bytes / 4 => left_out += section.len(),
                Some((lines, _)) if kept.len() < section.len() => {
                    fitted +=
                        &format!("{lines}\n[… {} bytes left out …]\n", section.len() - lines.len());
                }
                _ => fitted += section,
            }
        }
    }
    if left_out > 0 {
        fitted += &format!("[… {left_out} bytes left out …]\n");
    }
    fitted
}

fn rank(section: &str, tests: &TestFiles) -> u8 {
    let header = section.split("\n@@").next().unwrap_or(section);
    let path = diff::parse(header).pop().map(|file| file.path).unwrap_or_default();
    let is_script = !file_name(&path).contains('.');
    if GENERATED.iter().any(|ending| path.ends_with(ending)) {
        3
    } else if Language::of(&path, b"").is_some() || is_script || is_settings(&path) {
        0
    } else if tests.contains(&path) {
        1
    } else {
        2
    }
}

/// The most that each of `sizes` may have for all to fit in `room`.
fn fair_share(mut sizes: Vec<usize>, mut room: usize) -> usize {
    sizes.sort_unstable();
    for (done, size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - done);
        if *size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(path: &str, lines: usize) -> String {
        format!("diff --git a/{path} b/{path}\n@@ -1 +1 @@\n{}", "+123456789\n".repeat(lines))
    }

    fn fitted(diff: &str) -> Vec<(String, bool)> {
        let fitted = fit(diff, &TestFiles::new(None).unwrap(), 10_000);
        assert!(fitted.len() < 13_000, "{}", fitted.len());
        diff::parse(&fitted).into_iter().map(|file| (file.path, file.cut)).collect()
    }

    #[test]
    fn small_code_stays_whole_behind_any_large_file_and_lockfiles_come_last() {
        let sizes = [("Cargo.lock", 9000), ("a.csv", 9000), ("big.rs", 9000), ("tests/z.py", 200)];
        let diff: String = sizes.map(|(path, lines)| file(path, lines)).concat();
        let expected =
            [("big.rs", true), ("tests/z.py", false), ("a.csv", true), ("Cargo.lock", true)];
        assert_eq!(fitted(&diff), expected.map(|(path, cut)| (path.to_owned(), cut)));
    }

    #[test]
    fn very_many_files_are_bounded_too() {
        let diff: String = (0..5000).map(|number| file(&format!("{number}.txt"), 1)).collect();
        assert_eq!(fitted(&diff).last().map(|(_, cut)| *cut), Some(true));
    }
}
