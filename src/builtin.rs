//! The roles, lenses and skills that are compiled into the binary.

use include_dir::{Dir, include_dir};

static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");

/// Each role's name and file.
pub fn roles() -> impl Iterator<Item = (&'static str, &'static str)> {
    pages("roles")
}

/// Each starter lens's name and file.
pub fn lenses() -> impl Iterator<Item = (&'static str, &'static str)> {
    pages("lenses")
}

/// Each mission's key and file.
pub fn missions() -> impl Iterator<Item = (&'static str, &'static str)> {
    pages("missions")
}

/// Each pack's key and file.
pub fn packs() -> impl Iterator<Item = (&'static str, &'static str)> {
    pages("packs")
}

/// Each skill's name and `SKILL.md`.
pub fn skills() -> impl Iterator<Item = (&'static str, &'static str)> {
    SKILLS.dirs().filter_map(|folder| {
        let file = SKILLS.get_file(folder.path().join("SKILL.md"))?;
        Some((folder.path().to_str()?, file.contents_utf8()?))
    })
}

fn pages(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = SKILLS.get_dir(folder).into_iter().flat_map(Dir::files);
    files.filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)))
}
