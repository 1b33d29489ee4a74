//! The last step of a release: the tag, on the commit that git shows on the base.

use anyhow::{Context, Result, bail};

use super::{Name, Plan, Releaser, read_trailer};
use crate::git::{Push, Pushed, names};
use crate::lang::msg;

impl Releaser {
    /// Whether the landed commit holds the very files that passed the tests. It may not after a
    /// person's merge, or one by the forge's queue.
    pub fn landed_as_tested(&self, plan: &Plan) -> Result<bool> {
        let repo = self.repo();
        let tested = match read_trailer(&repo.load_message(&plan.commit)?) {
            Some((_, tree)) => Some(tree),
            None => self.load_pending()?.map(|it| repo.tree_of(&it.commit)).transpose()?,
        };
        Ok(tested == Some(repo.tree_of(&plan.commit)?))
    }

    pub fn tag(&self, plan: &Plan, name: &Name) -> Result<()> {
        let (repo, reference) = (self.repo(), format!("{}{name}", names::TAGS));
        // Until the tag is pushed, this is what tells the next run that the release is not over.
        if self.load_pending()?.is_none_or(|pending| pending.name != *name) {
            self.set_pending(name, &plan.commit)?;
        }
        self.delete_branch(name)?;
        if repo.find_ref(&reference)?.is_none() {
            let message = format!("Release {name}\n\n{}", plan.plain_notes());
            repo.annotate(&name.to_string(), &plan.commit, &message)
                .with_context(|| msg!("cannot make the tag {name}"))?;
        }
        if let Some(remote) = &self.forge.remote {
            let to = Some(repo.find_ref(&reference)?.context("the new tag has gone")?);
            match remote.push(&[Push { name: reference, to, expected: Some(None) }])? {
                Pushed::Done => {}
                Pushed::Raced => bail!(msg!(
                    "someone else has just pushed the tag {name}; check it with `roll release verify {name}`"
                )),
                Pushed::Declined(why) => bail!(msg!(
                    "origin declined the tag {name}; allow it, and run `roll release` again: {why}"
                )),
            }
        }
        self.clear_pending(None)
    }

    /// Forgets a release that was finished by a run that was killed, or by another clone, and one
    /// that is called off.
    pub fn forget_finished(&self, plan: &Plan) -> Result<()> {
        let is_over =
            |name: &Name| plan.last.as_ref().is_some_and(|last| last.version >= name.version);
        match self.load_pending()? {
            Some(pending) if plan.is_called_off || is_over(&pending.name) => {
                self.clear_pending(None)
            }
            Some(_) | None => Ok(()),
        }
    }
}
