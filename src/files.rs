//! Reads files as people save them, and replaces them all at once or not at all.

use std::borrow::Cow;
use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use rustix::fs::OFlags;

use crate::error::refuse;
use crate::lang::msg;

pub const MIB: u64 = 1024 * 1024;

/// How a text file is stored, so that an edit can store it the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf8WithBom,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub fn encode(self, text: &str) -> Vec<u8> {
        let units = std::iter::once(0xFEFF).chain(text.encode_utf16());
        match self {
            Self::Utf8 => text.into(),
            Self::Utf8WithBom => format!("\u{FEFF}{text}").into(),
            Self::Utf16Le => units.flat_map(u16::to_le_bytes).collect(),
            Self::Utf16Be => units.flat_map(u16::to_be_bytes).collect(),
        }
    }
}

/// A text file's content without its byte order mark. Line endings are as they were saved.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Text {
    pub text: String,
    pub encoding: Encoding,
}

/// A path for JSON. Serialising a plain one fails when it is not UTF-8.
#[derive(Clone, Debug)]
pub struct LossyPath(pub PathBuf);

impl std::ops::Deref for LossyPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}

impl serde::Serialize for LossyPath {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.to_string_lossy())
    }
}

/// Reads a text file of at most `limit` bytes. `None` means that there is no such file.
pub fn load_text(path: &Path, limit: u64) -> Result<Option<Text>> {
    with_text(path, limit, |text, encoding| Text { text: text.to_owned(), encoding })
}

/// As [`load_text`], for a caller that needs no copy of a large file.
pub fn with_text<T>(
    path: &Path,
    limit: u64,
    read: impl FnOnce(&str, Encoding) -> T,
) -> Result<Option<T>> {
    let Some(bytes) = load_bytes(path, limit)? else { return Ok(None) };
    let (text, encoding) = decode_in_place(&bytes).map_err(|line| {
        let shown = path.display();
        refuse(msg!("{shown}:{line}: this is not UTF-8 text"), "save the file as UTF-8")
    })?;
    Ok(Some(read(&text, encoding)))
}

fn load_bytes(path: &Path, limit: u64) -> Result<Option<Vec<u8>>> {
    let shown = path.display();
    let unreadable = |error: io::Error| {
        refuse(msg!("cannot read {shown}: {error}"), "make it a file that you may read")
    };
    let Some(file) = if_present(File::open(path)).map_err(unreadable)? else { return Ok(None) };
    let metadata = file.metadata().map_err(unreadable)?;
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize);
    if metadata.len() <= limit {
        file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    }
    if metadata.len().max(bytes.len() as u64) > limit {
        let message = msg!("{shown} is larger than the limit of {} MiB", limit.div_ceil(MIB));
        return Err(refuse(message, "move part of it to another file"));
    }
    Ok(Some(bytes))
}

/// On failure, returns the line that could not be decoded.
pub fn decode(bytes: &[u8]) -> Result<Text, usize> {
    decode_in_place(bytes).map(|(text, encoding)| Text { text: text.into_owned(), encoding })
}

fn decode_in_place(bytes: &[u8]) -> Result<(Cow<'_, str>, Encoding), usize> {
    let (text, read_as, is_damaged) = UTF_8.decode(bytes);
    let flaw =
        memchr::memchr(0, text.as_bytes()).or_else(|| is_damaged.then(|| text.find('\u{FFFD}'))?);
    if let Some(at) = flaw {
        return Err(text[..at].split('\n').count());
    }
    let encoding = match read_as {
        _ if read_as == UTF_16LE => Encoding::Utf16Le,
        _ if read_as == UTF_16BE => Encoding::Utf16Be,
        _ if text.len() < bytes.len() => Encoding::Utf8WithBom,
        _ => Encoding::Utf8,
    };
    Ok((text, encoding))
}

/// Replaces the file, or the file that it links to, keeping its permissions. A reader sees the
/// old content or the new, never a part, also after a power cut.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    replace_with(path, content, sync)
}

/// As [`replace`] for a file that Roll can make again. It does not wait for the disk.
pub fn replace_derived(path: &Path, content: &[u8]) -> Result<()> {
    replace_with(path, content, |_| Ok(()))
}

/// Waits until all that was written to the disk of `folder` is on it. For many files, that is much
/// sooner than waiting for each.
pub fn sync_disk(folder: &Path) -> Result<()> {
    #[cfg(target_os = "linux")]
    let synced = File::open(folder).and_then(|folder| Ok(rustix::fs::syncfs(folder)?));
    #[cfg(not(target_os = "linux"))]
    let synced = File::open(folder).map(|_| rustix::fs::sync());
    synced.with_context(|| msg!("cannot write {}", folder.display()))
}

fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        // Some network disks cannot be asked.
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced,
    }
}

fn replace_with(path: &Path, content: &[u8], sync: fn(&File) -> io::Result<()>) -> Result<()> {
    let write = || -> io::Result<()> {
        let target = if_present(fs::canonicalize(path))?.unwrap_or_else(|| path.to_owned());
        let folder = target.parent().filter(|it| *it != Path::new("")).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut draft = tempfile::Builder::new()
            .prefix(&draft_prefix(&target))
            .permissions(fs::Permissions::from_mode(0o666))
            .tempfile_in(folder)?;
        draft.write_all(content)?;
        if let Some(old) = if_present(fs::metadata(&target))? {
            draft.as_file().set_permissions(old.permissions())?;
        }
        sync(draft.as_file())?;
        draft.persist(&target)?;
        sync(&File::open(folder)?)
    };
    write().with_context(|| msg!("cannot write {}", path.display()))
}

/// Removes what a [`replace`] of `path` left when it was killed. Nobody may be replacing it now.
pub fn remove_drafts_of(path: &Path) -> Result<()> {
    let Some(target) = if_present(fs::canonicalize(path))? else { return Ok(()) };
    let prefix = draft_prefix(&target);
    for entry in fs::read_dir(target.parent().unwrap_or(&target))? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            remove(&entry.path())?;
        }
    }
    Ok(())
}

fn draft_prefix(target: &Path) -> String {
    let name = target.file_name().unwrap_or_default().to_string_lossy();
    format!(".roll-draft-{}-", &name[..name.floor_char_boundary(64)])
}

/// Gives one of Roll's own scratch files this content. It is not atomic, and costs a fraction of
/// [`replace`]. Whatever a child may have put there instead, such as a link, is removed.
pub fn overwrite(path: &Path, content: &[u8]) -> Result<File> {
    let open = |new: bool| {
        let flags = (OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32;
        File::options().write(true).create_new(new).custom_flags(flags).open(path)
    };
    let is_plain =
        |file: &File| file.metadata().is_ok_and(|found| found.is_file() && found.nlink() == 1);
    let file = match open(false) {
        Ok(file) if is_plain(&file) => Ok(file),
        _ => remove(path).map(|()| open(true))?,
    };
    let written = file.and_then(|mut file| {
        file.write_all(content)?;
        file.set_len(content.len() as u64).map(|()| file)
    });
    written.with_context(|| msg!("cannot write {}", path.display()))
}

/// Removes a file, a link or a whole folder, if it is there.
pub fn remove(path: &Path) -> Result<()> {
    let remove = || match if_present(fs::symlink_metadata(path))? {
        None => Ok(()),
        Some(found) if !found.is_dir() => fs::remove_file(path),
        // Go's module cache, for one, is made of folders that their owner may not write.
        Some(_) => fs::remove_dir_all(path).or_else(|_| {
            make_writable(path)?;
            fs::remove_dir_all(path)
        }),
    };
    remove().with_context(|| msg!("cannot remove {}", path.display()))
}

/// Lets the owner write this folder and every folder below it.
pub fn make_writable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_writable(&entry.path())?;
        }
    }
    Ok(())
}

/// Waits for the lock at `path`, which is held until the file is dropped or the process ends.
pub fn lock(path: &Path) -> Result<File> {
    let lock = File::create(path).and_then(|file| file.lock().map(|()| file));
    lock.with_context(|| msg!("cannot lock {}", path.display()))
}

/// As [`lock`] for a folder, which it makes. The files that Roll replaces are locked this way,
/// because a lock on one of them would stay with the old file.
pub fn lock_folder(path: &Path) -> Result<File> {
    create_folder(path)?;
    let lock = File::open(path).and_then(|folder| folder.lock().map(|()| folder));
    lock.with_context(|| msg!("cannot lock {}", path.display()))
}

pub fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| msg!("cannot create {}", path.display()))
}

/// A folder's entries, in the order of their names. There are none if it is not a folder.
pub fn list(folder: &Path) -> Result<Vec<DirEntry>> {
    let unreadable = || msg!("cannot read {}", folder.display());
    let listing = if_present(fs::read_dir(folder)).with_context(unreadable)?;
    let entries: io::Result<Vec<_>> = listing.into_iter().flatten().collect();
    let mut entries = entries.with_context(unreadable)?;
    entries.sort_by_cached_key(DirEntry::file_name);
    Ok(entries)
}

/// [`list`] without hidden entries, such as an editor's swap file or `.DS_Store`.
pub fn list_visible(folder: &Path) -> Result<Vec<DirEntry>> {
    let mut entries = list(folder)?;
    entries.retain(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    Ok(entries)
}

/// What can be listed of a folder, in no order. For a search to which a folder that is closed to
/// the owner is as good as an empty one.
pub fn list_readable(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}

/// Everything but folders that is visible in `folder` or below it. Links are not followed.
pub fn walk_visible(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for entry in list_visible(folder)? {
        match entry.file_type()?.is_dir() {
            true => found.extend(walk_visible(&entry.path())?),
            false => found.push(entry.path()),
        }
    }
    Ok(found)
}

/// Where a write to the absolute `path` would land, also through a link to what does not exist
/// yet. `None` means a loop of links.
pub fn resolve(path: &Path) -> Option<PathBuf> {
    /// As many as Linux follows.
    const MOST_LINKS: usize = 40;

    fn walk(real: &mut PathBuf, path: &Path, links: &mut usize) -> Option<()> {
        for part in path.components() {
            match part {
                Component::CurDir => {}
                Component::ParentDir => drop(real.pop()),
                part => match real.join(part).read_link() {
                    Ok(target) => {
                        *links = links.checked_sub(1)?;
                        walk(real, &target, links)?;
                    }
                    Err(_) => real.push(part),
                },
            }
        }
        Some(())
    }

    let (mut real, mut links) = (PathBuf::new(), MOST_LINKS);
    walk(&mut real, path, &mut links)?;
    // On a disk that ignores case, only the system knows how the part that exists is spelt.
    let respelt = real.ancestors().filter(|start| start.is_absolute()).find_map(|start| {
        let (known, rest) = (start.canonicalize().ok()?, real.strip_prefix(start).ok()?);
        Some(known.components().chain(rest.components()).collect())
    });
    Some(respelt.unwrap_or(real))
}

/// Tells "absent" from "could not tell".
pub fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_listing_is_sorted_and_what_is_no_folder_is_empty() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["b", ".swap", "a"] {
            fs::write(folder.path().join(name), "").unwrap();
        }
        let names = |entries: Result<Vec<DirEntry>>| -> Vec<_> {
            entries.unwrap().iter().map(DirEntry::file_name).collect()
        };
        assert_eq!(names(list(folder.path())), [".swap", "a", "b"]);
        assert_eq!(names(list_visible(folder.path())), ["a", "b"]);
        for absent in ["a", "gone"] {
            assert!(list(&folder.path().join(absent)).unwrap().is_empty());
        }
    }

    #[test]
    fn every_encoding_reads_back_and_is_remembered() {
        use Encoding::*;
        for encoding in [Utf8, Utf8WithBom, Utf16Le, Utf16Be] {
            let text = "| US-1 | 文档 | 📋 Todo |\r\n".to_owned();
            assert_eq!(decode(&encoding.encode(&text)), Ok(Text { text, encoding }));
        }
    }

    #[test]
    fn a_file_in_another_encoding_is_refused_with_its_line() {
        assert_eq!(decode(b"one\ncaf\xe9\n"), Err(2));
    }

    #[test]
    fn overwriting_never_writes_through_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let [owners, soft, hard] = ["owners", "soft", "hard"].map(|name| folder.path().join(name));
        fs::write(&owners, "mine").unwrap();
        std::os::unix::fs::symlink(&owners, &soft).unwrap();
        overwrite(&soft, b"new").unwrap();
        fs::hard_link(&owners, &hard).unwrap();
        overwrite(&hard, b"new").unwrap();
        assert_eq!(
            [owners, soft, hard].map(|path| fs::read_to_string(path).unwrap()),
            ["mine", "new", "new"]
        );
    }

    #[test]
    fn a_path_is_resolved_through_what_does_not_exist_yet() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("new", top.join("dangling")).unwrap();
        std::os::unix::fs::symlink("knot", top.join("knot")).unwrap();
        for path in ["new/a", "dangling/a", "absent/../new/./a"] {
            assert_eq!(resolve(&top.join(path)), Some(top.join("new/a")), "{path}");
        }
        assert_eq!(resolve(&top.join("knot/a")), None);
    }

    #[test]
    fn replacing_a_link_changes_its_target() {
        let folder = tempfile::tempdir().unwrap();
        let (real, link) = (folder.path().join("real"), folder.path().join("link"));
        fs::write(&real, "old").unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        replace(&link, b"new").unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(real).unwrap(), "new");
    }
}
