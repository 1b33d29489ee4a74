//! Tries confinement: a real child makes one write that must succeed, and one that must not.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Doctor;
use crate::process::{self, Child, Confinement, Secrets, Stop};
use crate::project::finding::{Check, Finding};

const GO_WITHOUT: &str =
    "to run without that protection, set `sandbox: {mode: off}` in .roll/policy.yaml";

impl Doctor {
    pub(super) fn confinement(&self) -> Finding {
        let check = Check("confinement");
        if self.is_sandbox_off() {
            let warning =
                check.warning("it is off, so agents and tests can write wherever you can");
            return warning.fix("remove `sandbox.mode` from .roll/policy.yaml");
        }
        let Some(Confinement { name, gap }) = Confinement::available() else {
            return check
                .fault("this system has none (Linux needs Landlock, 5.13 or later)", GO_WITHOUT);
        };
        match (try_writes(), gap) {
            (Err(error), _) => check.failed(&error, GO_WITHOUT),
            (Ok(()), Some(gap)) => {
                check.warning(format!("{name} is in force, but {gap}")).fix("upgrade the kernel")
            }
            (Ok(()), None) => check
                .ok(format!("{name} allowed a write inside its bounds, and refused one outside")),
        }
    }
}

fn try_writes() -> Result<()> {
    let [tmp, inside, outside] =
        [process::private_tmp()?, process::private_tmp()?, process::private_tmp()?];
    let (allowed, denied) = (inside.path().join("allowed"), outside.path().join("denied"));
    // The allowed write comes last, so it also shows that the other was tried.
    let script = r#"(echo x > "$1"); echo x > "$2""#;
    let argv = ["/bin/sh", "-c", script, "sh"].map(Into::into);
    let child = Child {
        argv: argv.into_iter().chain([denied.clone().into(), allowed.clone().into()]).collect(),
        dir: inside.path(),
        env: Vec::new(),
        input: Vec::new(),
        tmp: tmp.path(),
        writable: Some(vec![inside.path().to_owned()]),
        timeout: Duration::from_mins(1),
        silence: None,
        log: &tmp.path().join("log"),
        secrets: &Secrets::among([])?,
        stop: &Stop::default(),
    };
    child.run()?;
    ensure!(
        !denied.try_exists()?,
        "a confined program wrote {}, which is outside its bounds",
        denied.display()
    );
    ensure!(allowed.try_exists()?, "a confined program could not write its own folder");
    Ok(())
}
