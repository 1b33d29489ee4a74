//! A child's output on disk: masked, and bounded however much it prints.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::{Secrets, Stream};
use crate::files::{self, MIB};
use crate::lang::msg;

/// A log that passes `LARGEST` keeps its first `HEAD` and its last `TAIL` bytes.
const LARGEST: u64 = 16 * MIB;
const HEAD: u64 = 2 * MIB;
const TAIL: u64 = 4 * MIB;

/// A longer line is handed on in pieces.
const LONGEST_LINE: usize = 2 * MIB as usize;

pub(super) struct Log<'a> {
    path: PathBuf,
    file: Option<File>,
    secrets: &'a Secrets,
    /// The line that is still being printed.
    pending: Vec<u8>,
    written: u64,
    size: u64,
}

impl<'a> Log<'a> {
    /// The file is made when there is something to write.
    pub fn new(path: PathBuf, secrets: &'a Secrets) -> Self {
        Self { path, file: None, secrets, pending: Vec::new(), written: 0, size: 0 }
    }

    /// Takes more output, and returns the lines that it completes, masked.
    pub fn push(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        self.pending.extend(bytes);
        let cut = match bytes.iter().rposition(|&byte| byte == b'\n') {
            Some(newline) => {
                let lines = self.pending.len() - bytes.len() + newline + 1;
                Secrets::settled_length(&self.pending[..lines])
            }
            None if self.pending.len() > LONGEST_LINE => self.secrets.safe_cut(&self.pending),
            None => 0,
        };
        self.release(cut)
    }

    /// Returns the last line, if it had no newline.
    pub fn finish(&mut self) -> io::Result<Vec<u8>> {
        self.release(self.pending.len())
    }

    fn release(&mut self, length: usize) -> io::Result<Vec<u8>> {
        if length == 0 {
            return Ok(Vec::new());
        }
        let masked = self.secrets.mask_bytes(&self.pending[..length]).into_owned();
        self.pending.drain(..length);
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(
                File::options()
                    .read(true)
                    .write(true)
                    .create(true)
                    .truncate(true)
                    .open(&self.path)?,
            ),
        };
        file.write_all(&masked)?;
        self.written += masked.len() as u64;
        self.size += masked.len() as u64;
        if self.size > LARGEST {
            let mut tail = vec![0; TAIL as usize];
            file.read_exact_at(&mut tail, self.size - TAIL)?;
            file.set_len(HEAD)?;
            file.seek(SeekFrom::End(0))?;
            file.write_all(gap(self.written - HEAD - TAIL).as_bytes())?;
            file.write_all(&tail)?;
            self.size = file.stream_position()?;
        }
        Ok(masked)
    }
}

fn gap(bytes: u64) -> String {
    format!("\n[… {bytes} bytes left out …]\n")
}

/// About `limit` bytes of a log: a quarter from its start and the rest from its end. A child
/// that printed nothing has no file.
pub fn load_excerpt(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let load = || -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let Some(mut file) = files::if_present(File::open(path))? else { return Ok(bytes) };
        let size = file.metadata()?.len();
        if size > limit {
            (&mut file).take(limit / 4).read_to_end(&mut bytes)?;
            bytes.extend(gap(size - limit).as_bytes());
            file.seek(SeekFrom::Start(size - (limit - limit / 4)))?;
        }
        file.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    load().with_context(|| msg!("cannot read {}", path.display()))
}

/// An excerpt of a watched child's standard error, and then one of its standard output.
pub fn load_both_streams(log: &Path) -> Result<String> {
    let [errors, output] = [&errors_of(log), log].map(|path| load_excerpt(path, 128 * 1024));
    Ok(String::from_utf8_lossy(&[errors?, output?].concat()).into_owned())
}

/// Hands a watched child's saved output to `watch` again. Returns its exit status if it had
/// ended by itself, and `None` if it was cut short.
pub fn replay(log: &Path, watch: &mut dyn FnMut(Stream, &str)) -> Result<Option<i32>> {
    let mut replay = || -> io::Result<Option<i32>> {
        for (stream, path) in [(Stream::Out, log.to_owned()), (Stream::Err, errors_of(log))] {
            let Some(file) = files::if_present(File::open(path))? else { continue };
            for line in BufReader::new(file).split(b'\n') {
                watch(stream, &String::from_utf8_lossy(&line?));
            }
        }
        let receipt = files::if_present(std::fs::read_to_string(receipt_of(log)))?;
        // An empty receipt was being written when the machine stopped.
        Ok(receipt.and_then(|status| status.parse().ok()))
    };
    replay().with_context(|| msg!("cannot read {}", log.display()))
}

/// Where a watched child's standard error is kept.
pub fn errors_of(log: &Path) -> PathBuf {
    log.with_extension("err")
}

pub(super) fn receipt_of(log: &Path) -> PathBuf {
    log.with_extension("exit")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write(chunks: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let secrets = Secrets::among([("TOKEN".into(), "hunter2-hunter2".into())]).unwrap();
        let mut log = Log::new(folder.path().join("a.log"), &secrets);
        for chunk in chunks {
            log.push(&chunk).unwrap();
        }
        log.finish().unwrap();
        std::fs::read(folder.path().join("a.log")).unwrap()
    }

    #[test]
    fn a_secret_split_between_reads_is_masked() {
        assert_eq!(write(["a hunter2-".into(), "hunter2 b".into()]), b"a [masked:TOKEN] b");
    }

    #[test]
    fn a_secret_at_the_cut_in_an_endless_line_is_masked() {
        let kept = write([vec![b'x'; LONGEST_LINE - 3], "hunter2-".into(), "hunter2".into()]);
        assert!(kept.ends_with(b"x[masked:TOKEN]"));
    }

    #[test]
    fn a_flood_keeps_its_start_and_its_end() {
        let flood = std::iter::repeat_n([&[0xFF; 65535][..], b"\n"].concat(), 400);
        let kept = write([b"first\n".into()].into_iter().chain(flood).chain([b"last".into()]));
        assert!(kept.starts_with(b"first\n") && kept.ends_with(b"last"));
        assert!(kept.len() as u64 <= LARGEST);
    }
}
