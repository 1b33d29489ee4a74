//! Sizes and contents of files by their object ids, for looking over a change.

use anyhow::{Result, bail};

use super::objects::to_library;
use super::{Repo, Succeed};
use crate::ids::Oid;
use crate::lang::msg;

impl Repo {
    /// The size of each blob in bytes, without reading any.
    pub fn blob_sizes(&self, blobs: &[&Oid]) -> Result<Vec<u64>> {
        let known = self.fast(|repo| {
            let store = repo.odb()?;
            blobs.iter().map(|blob| Ok(store.read_header(to_library(blob)?)?.0 as u64)).collect()
        });
        if let Some(known) = known {
            return Ok(known);
        }
        let question: String = blobs.iter().map(|blob| format!("{blob}\n")).collect();
        let git = self.git().args(["cat-file", "--batch-check=%(objectsize)"]).input(question);
        git.succeed()?.text().lines().map(|size| Ok(size.parse()?)).collect()
    }

    pub fn load_blob(&self, blob: &Oid) -> Result<Vec<u8>> {
        match self.fast(|repo| Ok(repo.find_blob(to_library(blob)?)?.content().to_vec())) {
            Some(content) => Ok(content),
            None => Ok(self.git().args(["cat-file", "blob", blob.as_str()]).succeed()?.stdout),
        }
    }

    /// Whether any file of a commit holds this line of text. It goes to git by a pipe, because
    /// other users can list a command's arguments.
    pub fn holds_text(&self, commit: &Oid, text: &[u8]) -> Result<bool> {
        let grep =
            self.git().args(["grep", "--quiet", "--fixed-strings", "-f", "-", commit.as_str()]);
        let answer = grep.input(text).output()?;
        match answer.status {
            Some(status @ (0 | 1)) => Ok(status == 0),
            _ => bail!(msg!("git failed: {}", answer.stderr)),
        }
    }
}
