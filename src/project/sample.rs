//! The projects that are compiled in: the demo and the scaffolds.

use anyhow::Result;
use include_dir::{Dir, DirEntry};

/// Each file's content, with the path that it has in a project. Some are stored with `dot-` for a
/// leading dot or with `.in` added, so that they do not act on Roll's own tree.
pub fn list_files(top: &'static Dir) -> Result<Vec<(String, &'static [u8])>> {
    let (mut found, mut folders) = (Vec::new(), vec![top]);
    while let Some(folder) = folders.pop() {
        for entry in folder.entries() {
            match entry {
                DirEntry::Dir(folder) => folders.push(folder),
                DirEntry::File(file) => {
                    let path = file.path().strip_prefix(top.path())?.to_string_lossy();
                    found
                        .push((path.trim_end_matches(".in").replace("dot-", "."), file.contents()));
                }
            }
        }
    }
    Ok(found)
}
