//! Reads a stretch of `packed-refs`.
//!
//! Libgit2 would parse and sort every packed ref to list a few, and each delivered card adds one.
//! The file is sorted, so a binary search finds them.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::files;
use crate::ids::Oid;

/// A stretch this short is read from its start.
const SHORT: u64 = 8 * 1024;

/// The packed refs whose names start with `prefix`.
pub(super) fn list(common: &Path, prefix: &str) -> Result<Vec<(String, Oid)>> {
    let Some(file) = files::if_present(File::open(common.join("packed-refs")))? else {
        return Ok(Vec::new());
    };
    let (mut low, mut high) = (0, file.metadata()?.len());
    let (mut file, mut header) = (BufReader::new(file), String::new());
    file.read_line(&mut header)?;
    ensure!(header.contains(" sorted"), "packed-refs");
    while high - low > SHORT {
        let middle = low.midpoint(high);
        match rows_after(&mut file, middle)?.next().transpose()? {
            Some((name, _)) if name.as_str() < prefix => low = middle,
            _ => high = middle,
        }
    }
    let mut found = Vec::new();
    for row in rows_after(&mut file, low)? {
        match row? {
            (name, oid) if name.starts_with(prefix) => found.push((name, oid)),
            (name, _) if name.as_str() > prefix => break,
            _ => {}
        }
    }
    Ok(found)
}

/// The refs on the lines after the one that `place` is in.
fn rows_after(
    file: &mut BufReader<File>,
    place: u64,
) -> Result<impl Iterator<Item = Result<(String, Oid)>>> {
    file.seek(SeekFrom::Start(place))?;
    file.skip_until(b'\n')?;
    // Such a line names the commit of the tag above it.
    let lines = file.lines().filter(|line| !line.as_ref().is_ok_and(|it| it.starts_with('^')));
    Ok(lines.map(|line| {
        let line = line?;
        let (oid, name) = line.split_once(' ').context("packed-refs")?;
        Ok((name.to_owned(), oid.parse()?))
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_what_a_scan_finds() {
        let (folder, oid) = (tempfile::tempdir().unwrap(), "a".repeat(40));
        let sizes = [("heads", 1), ("roll", 900), ("roll-x", 3), ("tags", 400), ("z", 1)];
        let names = sizes.map(|(top, count)| (0..count).map(move |n| format!("refs/{top}/é{n}")));
        let mut names: Vec<String> = names.into_iter().flatten().collect();
        names.sort();
        let rows: String = names.iter().map(|name| format!("{oid} {name}\n^{oid}\n")).collect();
        let file = folder.path().join("packed-refs");
        std::fs::write(&file, format!("# pack-refs with: peeled sorted \n{rows}")).unwrap();

        for top in ["a", "heads", "notes", "roll", "roll-x", "tags", "z", "zz"] {
            let prefix = format!("refs/{top}/");
            let found = list(folder.path(), &prefix).unwrap().into_iter().map(|(name, _)| name);
            assert!(found.eq(names.iter().filter(|it| it.starts_with(&prefix)).cloned()), "{top}");
        }
        std::fs::write(&file, rows).unwrap();
        assert!(list(folder.path(), "refs/").is_err(), "only git reads one that may be unsorted");
    }
}
